//! Tells a queue pair that starts a new connection without CM from one that resends or skips PSNs.
//!
//! The request that shows the break does not tell which it is. The MSN of its answer does, since a new connection
//! counts its messages from zero. So the packets of both directions are held back until then.

use std::time::Duration;

use super::history::Likeness;
use super::order::NEAR;
use super::point::{Place, Sort};
use super::step::{Role, Step};
use super::tracker::Tracker;
use crate::header::{AckClass, Operation, psn};
use crate::rc::psn::Psn;

/// No window is as wide as this, so no sender goes back so far.
const FAR: i64 = 1 << 16;
/// A network reorders or repeats no packet by more PSNs than this.
const STRAGGLING: i64 = 64;
/// It takes longer than this to destroy a queue pair and connect another.
const SHORTEST_BREAK: Duration = Duration::from_millis(1);
/// The most packets that are held back.
const MOST_HELD: usize = 256;

/// What the held packets turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    SameConnection,
    /// A new one. It `is_answered` if the same two flows carry it.
    NewConnection {
        is_answered: bool,
    },
}

#[derive(Debug)]
pub(super) struct Suspicion {
    /// The flow whose requests have broken off.
    pub(super) flow: usize,
    /// The packets since, each with its flow.
    pub(super) held: Vec<(usize, Step)>,
    first: Psn,
    highest: Psn,
    messages: u32,
    /// Whether some request is not what its PSN was before.
    differs: bool,
    is_answered: bool,
}

/// Whether a request is worth holding back.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_suspect(tracker: &Tracker, step: &Step) -> bool {
    let Some(next) = tracker.requests.order.next() else { return false };
    next.on_wire() != step.psn && breaks_off(tracker, step, next)
}

fn breaks_off(tracker: &Tracker, step: &Step, next: Psn) -> bool {
    let requests = &tracker.requests;
    let psn = next.nearest(step.psn);
    let is_next = psn > next && Some(psn) <= requests.order.farthest_next();
    let is_at_the_start = requests.order.seen().is_some_and(|seen| psn <= seen.start);
    !is_next
        && ((psn - next).abs() > FAR
            || requests.is_settled()
            || (is_at_the_start && next - psn > STRAGGLING && !step.is_reliable())
            || differs(tracker, step, psn))
}

fn differs(tracker: &Tracker, step: &Step, psn: Psn) -> bool {
    let requests = &tracker.requests;
    Some(psn) < requests.order.next()
        && matches!(
            requests.history.compare(step, psn, tracker.flow.mtu),
            Likeness::Altered(_) | Likeness::Other(_)
        )
}

/// Whether an answer looks like one to a new connection, and not to the requests of `asker`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_foreign(asker: &Tracker, answer: &Step) -> bool {
    let requests = &asker.requests;
    let (Some(aeth), Some(msn)) = (answer.aeth, requests.progress.msn) else { return false };
    requests.is_settled() && (aeth.msn < msn || !requests.could_draw(answer))
}

impl Suspicion {
    pub(super) fn new(flow: usize, tracker: &Tracker, step: &Step) -> Self {
        let first = tracker.requests.order.place(step.psn);
        let held = Vec::new();
        Self { flow, held, first, highest: first, messages: 0, differs: false, is_answered: false }
    }

    /// Holds a packet of the flow `index`, and gives its place if the connection is the same.
    pub(super) fn hold(&mut self, index: usize, step: &Step, old: &Tracker) -> Place {
        self.held.push((index, *step));
        let psn = old.requests.order.place(step.psn);
        let mut place = Place { flow: index, psn: None, sort: Sort::Other };
        if step.role == Role::Request && index == self.flow {
            self.highest = self.highest.max(psn);
            self.messages += u32::from(step.opcode.ends_message());
            self.differs |= differs(old, step, psn);
            place.psn = Some(psn);
            place.sort = match old.requests.order.next() {
                Some(next) if psn < next => Sort::Resent,
                _ if self.held.len() == 1 => Sort::Gap,
                _ => Sort::Request,
            };
        } else if step.role == Role::Request {
            place.sort = Sort::Request;
        } else if step.role == Role::Answer && index != self.flow {
            let is_nak = step.aeth.is_some_and(|aeth| aeth.syndrome.class() != AckClass::ACK);
            place = Place {
                flow: self.flow,
                psn: Some(psn),
                sort: if is_nak { Sort::Nak } else { Sort::Ack },
            };
        }
        place
    }

    /// The verdict, if the latest packet that is held gives one.
    pub(super) fn judge(&mut self, old: &Tracker) -> Option<Verdict> {
        let &(index, step) = self.held.last()?;
        if step.role == Role::Answer && index != self.flow {
            self.is_answered = true;
            if let Some(verdict) = self.judge_answer(&step, old) {
                return Some(verdict);
            }
        }
        (self.held.len() >= MOST_HELD).then(|| self.judge_at_last(old))
    }

    fn judge_answer(&self, answer: &Step, old: &Tracker) -> Option<Verdict> {
        let msn = answer.aeth?.msn;
        let seen = old.requests.order.seen()?;
        let leap = self.first - seen.end;
        let new = Verdict::NewConnection { is_answered: true };
        let psn = self.first.nearest(answer.psn);
        let is_for_the_held = (self.first - NEAR..=self.highest + NEAR).contains(&psn);
        let may_be_from_zero = msn <= self.messages + 1;
        if is_for_the_held && (leap < -FAR || (leap > FAR && may_be_from_zero)) {
            return Some(new);
        }
        let has_fallen = old.requests.progress.msn.is_some_and(|last| {
            let has_wrapped = (0..=leap + NEAR).contains(&psn::distance(last, msn).into());
            msn < last && !has_wrapped
        });
        if !has_fallen {
            return Some(Verdict::SameConnection);
        }
        // The answer to a duplicate READ or atomic may keep its old MSN (`hfi1_rc_rcv` in Linux's rc.c).
        let is_rerun = answer.is(Operation::Acknowledge) && self.first <= seen.start;
        (is_for_the_held && (self.differs || leap > 0 || is_rerun)).then_some(new)
    }

    /// The verdict when no answer has given one.
    pub(super) fn judge_at_last(&self, old: &Tracker) -> Verdict {
        let requests = &old.requests;
        let (Some(seen), Some((_, step))) = (requests.order.seen(), self.held.first()) else {
            return Verdict::SameConnection;
        };
        let leap = self.first - seen.end;
        let goes_on_as_before = self.held.iter().any(|(index, it)| {
            *index == self.flow && it.role == Role::Request && it.psn == seen.end.on_wire()
        });
        let quiet = step.moment.time.since(requests.last_time());
        let follows_a_break = quiet.is_some_and(|quiet| quiet >= SHORTEST_BREAK);
        let was_acknowledged = requests.order.received() > Some(self.first);
        let is_new = if leap.abs() > FAR {
            !goes_on_as_before && (leap < 0 || (follows_a_break && requests.is_settled()))
        } else if step.is_reliable() {
            self.differs && follows_a_break && was_acknowledged && leap < -1
        } else {
            self.first <= seen.start && (leap < -STRAGGLING || (self.differs && follows_a_break))
        };
        match is_new && !self.is_answered {
            true => Verdict::NewConnection { is_answered: false },
            false => Verdict::SameConnection,
        }
    }
}
