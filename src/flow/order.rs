//! Puts the PSNs of a flow's requests, or of its READ responses, in order, and works out whose loss each gap was.
//!
//! A PSN is followed past its wrap as a *position*, whose low 24 bits are the PSN.

use std::collections::VecDeque;
use std::ops::Range;

use super::Gaps;
use crate::header::psn;

/// The most gaps whose verdicts are open, and the most runs of PSNs that are awaited. Past that, the
/// oldest is judged by what has been seen so far.
const OPEN: usize = 128;
/// A capture can start just after a packet that was overtaken, but not much later.
const FARTHEST_OVERTAKEN: i64 = 1 << 10;

/// How a request stands to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    Next,
    /// After this many that are missing.
    Ahead(u64),
    /// Not seen before, though later ones have been.
    Late,
    Again,
}

#[derive(Clone, Debug)]
struct Gap {
    missing: Range<i64>,
    was_resent: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    /// From the first request seen up to the next that is due.
    seen: Option<Range<i64>>,
    /// How much later the next may be, after a READ whose MTU is not known.
    slack: i64,
    acknowledged: Option<i64>,
    gaps: VecDeque<Gap>,
    holes: VecDeque<Range<i64>>,
}

/// The position of a PSN that is nearest to `near`.
#[inline]
fn position(psn: u32, near: i64) -> i64 {
    near + i64::from(psn::distance(near as u32, psn))
}

impl Order {
    #[inline]
    pub(super) fn position(&self, psn: u32) -> i64 {
        position(psn, self.seen.as_ref().map_or(psn.into(), |seen| seen.end))
    }

    /// The position that is due next, once there has been a packet.
    pub(super) fn next(&self) -> Option<i64> {
        self.seen.as_ref().map(|seen| seen.end)
    }

    /// Whether it is known just which PSN is due next.
    pub(super) const fn is_exact(&self) -> bool {
        self.slack == 0
    }

    /// Whether a response with this PSN could answer these requests.
    pub(super) fn covers(&self, psn: u32, is_sequence_nak: bool) -> bool {
        let reach =
            |seen: &Range<i64>| seen.start..seen.end + self.slack + i64::from(is_sequence_nak);
        self.seen.as_ref().is_some_and(|seen| reach(seen).contains(&self.position(psn)))
    }

    /// Says that the latest request, which starts at `at`, takes from `fewest` to `most` PSNs.
    #[inline]
    pub(super) fn set_span(&mut self, at: i64, [fewest, most]: [i64; 2]) {
        self.seen = Some(self.seen.as_ref().map_or(at, |seen| seen.start)..at + fewest);
        self.slack = most - fewest;
    }

    #[inline]
    pub(super) fn add(&mut self, at: i64, span: [i64; 2], verdicts: &mut Gaps) -> Arrival {
        let Some(seen) = self.seen.as_ref().filter(|seen| at != seen.end).cloned() else {
            self.set_span(at, span);
            return Arrival::Next;
        };
        if at < seen.end {
            return self.add_earlier(at..at + span[0], seen);
        }
        let missing = seen.end + self.slack..at;
        self.set_span(at, span);
        if missing.is_empty() {
            return Arrival::Next;
        }
        self.gaps.push_back(Gap { missing: missing.clone(), was_resent: false });
        self.holes.push_back(missing.clone());
        while self.gaps.len() > OPEN {
            self.judge_oldest(verdicts);
        }
        Arrival::Ahead(missing.end.abs_diff(missing.start))
    }

    fn add_earlier(&mut self, span: Range<i64>, seen: Range<i64>) -> Arrival {
        if (seen.start - FARTHEST_OVERTAKEN..seen.start).contains(&span.start) {
            self.seen = Some(span.start..seen.end);
            self.holes.push_front(span.start..seen.start);
        }
        let Some(index) = self.holes.iter().position(|hole| hole.contains(&span.start)) else {
            // A receiver drops what follows a gap, so going back sends that again.
            let is_open = |gap: &&mut Gap| self.acknowledged < Some(gap.missing.end);
            let after =
                self.gaps.iter_mut().filter(|gap| gap.missing.end == span.start).find(is_open);
            after.into_iter().for_each(|gap| gap.was_resent = true);
            return Arrival::Again;
        };
        let hole = self.holes.remove(index).unwrap_or_default();
        for rest in [span.end..hole.end, hole.start..span.start] {
            if !rest.is_empty() && self.holes.len() < 4 * OPEN {
                self.holes.insert(index, rest);
            }
        }
        Arrival::Late
    }

    /// Notes that the receiver has all up to and with this position.
    #[inline]
    pub(super) fn acknowledge(&mut self, at: i64) {
        self.acknowledged = self.acknowledged.max(Some(at));
    }

    /// Notes a sequence NAK for this position. The requester will send all from there on again.
    pub(super) fn refuse(&mut self, at: i64) {
        let later = self.gaps.iter_mut().filter(|gap| gap.missing.contains(&at));
        later.for_each(|gap| gap.was_resent = true);
    }

    fn judge_oldest(&mut self, verdicts: &mut Gaps) {
        let Some(Gap { missing, was_resent }) = self.gaps.pop_front() else { return };
        let mut last_missing = None;
        while let Some(hole) = self.holes.front().filter(|hole| hole.start < missing.end).cloned() {
            self.holes.pop_front();
            last_missing = Some(hole.end - 1).filter(|_| hole.start >= missing.start);
        }
        *match last_missing {
            _ if was_resent => &mut verdicts.network,
            None => &mut verdicts.reordered,
            Some(_) if self.acknowledged >= last_missing => &mut verdicts.capture,
            Some(_) => &mut verdicts.unknown,
        } += 1;
    }

    pub(super) fn finish(&mut self, verdicts: &mut Gaps) {
        while !self.gaps.is_empty() {
            self.judge_oldest(verdicts);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds a request of one PSN at each position.
    fn add(order: &mut Order, positions: impl IntoIterator<Item = i64>) -> Vec<Arrival> {
        positions.into_iter().map(|at| order.add(at, [1, 1], &mut Gaps::default())).collect()
    }

    fn after(positions: &[i64]) -> Order {
        let mut order = Order::default();
        add(&mut order, positions.iter().copied());
        order
    }

    fn verdicts(mut order: Order) -> [u64; 4] {
        let mut gaps = Gaps::default();
        order.finish(&mut gaps);
        [gaps.capture, gaps.network, gaps.reordered, gaps.unknown]
    }

    #[test]
    fn a_gap_is_the_captures_only_once_its_last_psn_is_acknowledged() {
        for (acknowledged, expected) in [(12, [0, 0, 0, 1]), (13, [1, 0, 0, 0])] {
            let mut order = after(&[10, 14]);
            order.acknowledge(acknowledged);
            assert_eq!(verdicts(order), expected);
        }
    }

    #[test]
    fn each_gap_has_its_own_verdict() {
        // 11 comes late, 13 is asked for again, and nothing more is heard of 15.
        let mut order = after(&[10, 12, 14, 16, 11]);
        order.refuse(13);
        assert_eq!(verdicts(order), [0, 1, 1, 1]);
        // Going back sends 12 again, which tells only until 12 has been acknowledged.
        for (acknowledged, expected) in [(11, [0, 1, 0, 0]), (12, [0, 0, 1, 0])] {
            let mut order = after(&[10, 12, 11]);
            order.acknowledge(acknowledged);
            assert_eq!(add(&mut order, [12]), [Arrival::Again]);
            assert_eq!(verdicts(order), expected);
        }
    }

    #[test]
    fn a_psn_before_the_first_is_late_only_if_it_is_near() {
        let expected = [Arrival::Late, Arrival::Late, Arrival::Again];
        assert_eq!(add(&mut after(&[5000]), [3976, 4000, 4000]), expected);
        assert_eq!(add(&mut after(&[5000]), [3975]), [Arrival::Again]);
    }

    #[test]
    fn a_gap_that_is_filled_in_hundreds_of_pieces_is_followed_in_bounded_memory() {
        let mut order = after(&[0, 1000]);
        let evens_then_odds = (2..1000).step_by(2).chain((1..1000).step_by(2));
        assert!(add(&mut order, evens_then_odds).iter().all(|it| *it == Arrival::Late));
        assert_eq!(verdicts(order), [0, 0, 1, 0]);

        let mut order = after(&[0, 10_000]);
        add(&mut order, (2..10_000).step_by(2));
        assert_eq!(order.holes.len(), 512);
    }

    #[test]
    fn the_oldest_gap_is_judged_when_too_many_are_open() {
        let (mut order, mut gaps) = (Order::default(), Gaps::default());
        for count in 0..=130_u64 {
            order.add(2 * count as i64, [1, 1], &mut gaps);
            assert_eq!(gaps.unknown, count.saturating_sub(128));
        }
    }

    #[test]
    fn a_read_of_unknown_length_leaves_room_after_it() {
        let mut order = Order::default();
        order.add(10, [2, 5], &mut Gaps::default());
        assert!(!order.is_exact());
        let covered = |is_nak| (0..20).filter(|&psn| order.covers(psn, is_nak)).collect::<Vec<_>>();
        assert_eq!(covered(false), [10, 11, 12, 13, 14]);
        assert_eq!(covered(true), [10, 11, 12, 13, 14, 15]);
        assert_eq!(add(&mut order.clone(), [15]), [Arrival::Next]);
        assert_eq!(add(&mut order, [17]), [Arrival::Ahead(2)]);
        assert!(order.is_exact());
    }
}
