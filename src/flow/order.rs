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
