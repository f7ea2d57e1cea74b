//! Puts the PSNs of a flow's requests, or of its READ responses, in order, and works out whose loss each gap was.

use std::collections::VecDeque;
use std::ops::Range;

use super::incident::{Cause, Incident, IncidentKind};
use super::psn_set::PsnSet;
use super::report::Flow;
use super::step::{Moment, Time};
use crate::rc::psn::Psn;

/// The most gaps whose verdicts are open. Past that, the oldest is judged by what has been seen so far.
const OPEN_GAPS: usize = 128;
/// A capture can start just after a packet that was overtaken or lost, but not much later.
pub(super) const NEAR: i64 = 1 << 10;

/// How a packet stands to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    Next,
    /// After some that are missing.
    Ahead,
    /// Not seen before, though later ones have been.
    Late,
    Again,
}

/// How many PSNs a request takes. For a READ that depends on the MTU, which may not be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) fewest: i64,
    pub(super) most: i64,
}

impl Span {
    pub(super) const ONE: Self = Self { fewest: 1, most: 1 };
}

#[derive(Clone, Debug)]
struct Gap {
    missing: Range<Psn>,
    count: u64,
    /// The packet that showed it.
    shown_by: Psn,
    shown: Moment,
    filled: Time,
    was_resent: bool,
    /// Whether `shown_by` has come again.
    is_shown_again: bool,
    came_twice: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    /// From the first packet seen up to the next that is due.
    seen: Option<Range<Psn>>,
    /// How much later the next may be, after a READ whose MTU is not known.
    slack: i64,
    /// The receiver has all that comes before this.
    received: Option<Psn>,
    gaps: VecDeque<Gap>,
    holes: PsnSet,
    /// The PSNs of judged gaps that never came, and those of them that were acknowledged.
    pub(super) unseen: u64,
    pub(super) unseen_but_received: u64,
}

impl Order {
    /// What a packet's PSN stands for.
    #[inline]
    pub(super) fn place(&self, on_wire: u32) -> Psn {
        self.next().or(self.received).map_or(Psn::new(on_wire), |near| near.nearest(on_wire))
    }

    #[inline]
    pub(super) fn seen(&self) -> Option<Range<Psn>> {
        self.seen.clone()
    }

    /// The PSN that is due next, once there has been a packet.
    #[inline]
    pub(super) fn next(&self) -> Option<Psn> {
        self.seen.as_ref().map(|seen| seen.end)
    }

    /// The latest that the next can be.
    #[inline]
    pub(super) fn farthest_next(&self) -> Option<Psn> {
        self.next().map(|next| next + self.slack)
    }

    #[inline]
    pub(super) const fn is_exact(&self) -> bool {
        self.slack == 0
    }

    #[inline]
    pub(super) const fn received(&self) -> Option<Psn> {
        self.received
    }

    /// Says that the latest packet has this PSN and span.
    #[inline]
    pub(super) fn advance(&mut self, psn: Psn, span: Span) {
        let first = self.seen.as_ref().map_or(psn, |seen| seen.start);
        self.seen = Some(first..psn + span.fewest);
        self.slack = span.most - span.fewest;
    }

    #[inline]
    pub(super) fn add(&mut self, psn: Psn, span: Span, now: Moment, flow: &mut Flow) -> Arrival {
        let next = self.next().unwrap_or(psn);
        if psn < next {
            return self.add_earlier(psn..psn + span.fewest, now.time, flow);
        }
        let missing = next + self.slack..psn;
        self.advance(psn, span);
        if missing.is_empty() {
            return Arrival::Next;
        }
        let count = (missing.end - missing.start).unsigned_abs();
        self.open_gap(missing, count, psn, now, flow);
        Arrival::Ahead
    }

    /// `count` of the PSNs in `missing` should have come before `shown_by`.
    pub(super) fn open_gap(
        &mut self,
        missing: Range<Psn>,
        count: u64,
        shown_by: Psn,
        shown: Moment,
        flow: &mut Flow,
    ) {
        flow.missing_psns += count;
        self.holes.insert(missing.clone());
        let filled = Time::default();
        self.gaps.push_back(Gap {
            missing,
            count,
            shown_by,
            shown,
            filled,
            was_resent: false,
            is_shown_again: false,
            came_twice: false,
        });
        if self.gaps.len() > OPEN_GAPS {
            self.judge_oldest(flow);
        }
    }

    pub(super) fn add_earlier(&mut self, psns: Range<Psn>, now: Time, flow: &mut Flow) -> Arrival {
        if let Some(seen) = &mut self.seen
            && (seen.start - NEAR..seen.start).contains(&psns.start)
        {
            self.holes.insert(psns.start..seen.start);
            seen.start = psns.start;
        }
        if !self.holes.contains(psns.start) {
            return Arrival::Again;
        }
        self.holes.remove(psns.clone(), drop);
        if let Some(gap) = self.gap_up_to(psns.start)
            && gap.missing.contains(&psns.start)
        {
            gap.filled = now;
            flow.lose(gap.shown.time, now);
        }
        Arrival::Late
    }

    /// Notes that these PSNs have turned out to be those of a READ that came late.
    pub(super) fn fill(&mut self, psns: Range<Psn>) {
        self.holes.remove(psns, drop);
    }

    /// The first gap that a packet with this PSN or a later one showed.
    fn gap_up_to(&mut self, psn: Psn) -> Option<&mut Gap> {
        self.gaps.get_mut(self.gaps.partition_point(|gap| gap.shown_by < psn))
    }

    /// Notes that a PSN has come again, and is no mirror's copy.
    pub(super) fn add_repeat(&mut self, psn: Psn) {
        let received = self.received;
        let Some(gap) = self.gap_up_to(psn) else { return };
        if gap.shown_by == psn {
            // A receiver drops what follows a gap, so going back sends that again.
            gap.was_resent |= received <= Some(psn);
            gap.is_shown_again = true;
        }
        // What was lost comes once before that, as the resend. What was held up comes twice.
        gap.came_twice |= gap.missing.contains(&psn) && !gap.is_shown_again;
    }

    /// Notes that the receiver has all that comes before this PSN.
    #[inline]
    pub(super) fn acknowledge_before(&mut self, psn: Psn) {
        self.received = self.received.max(Some(psn));
    }

    /// Notes that these PSNs are asked for or sent again, and says whether any was in a gap.
    pub(super) fn resend(&mut self, psns: Range<Psn>) -> bool {
        let first = self.gaps.partition_point(|gap| gap.missing.end <= psns.start);
        let mut is_in_a_gap = false;
        for gap in self.gaps.range_mut(first..).take_while(|gap| gap.missing.start < psns.end) {
            gap.was_resent = true;
            is_in_a_gap = true;
        }
        is_in_a_gap
    }

    fn judge_oldest(&mut self, flow: &mut Flow) {
        let Some(gap) = self.gaps.pop_front() else { return };
        let received = self.received.unwrap_or(gap.missing.start);
        let mut unseen = 0;
        let mut unacknowledged = 0;
        self.holes.remove(gap.missing.clone(), |hole| {
            unseen += (hole.end - hole.start).unsigned_abs();
            unacknowledged += (hole.end - hole.start.max(received)).max(0).unsigned_abs();
        });
        self.unseen += unseen.min(gap.count);
        self.unseen_but_received += unseen - unacknowledged;
        let (cause, verdicts) = match (unseen, unacknowledged) {
            _ if gap.was_resent => (Cause::Network, &mut flow.gaps.network),
            (0, _) => (Cause::Reordered, &mut flow.gaps.reordered),
            (_, 0) => (Cause::Capture, &mut flow.gaps.capture),
            _ => (Cause::Unknown, &mut flow.gaps.unknown),
        };
        *verdicts += 1;
        flow.events.push(Incident {
            count: Some(gap.count),
            came_twice: gap.came_twice,
            lost: gap.filled.since(gap.shown.time),
            ..Incident::new(IncidentKind::Gap, gap.shown, Some(gap.missing.start)).because(cause)
        });
    }

    pub(super) fn finish(&mut self, flow: &mut Flow) {
        while !self.gaps.is_empty() {
            self.judge_oldest(flow);
        }
    }
}
