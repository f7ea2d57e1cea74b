//! Follows the READ responses that a flow carries, which are numbered in the peer's sequence.

use std::ops::Range;

use super::message::{Message, Step};
use super::order::{Arrival, Order};
use super::{Event, Flow, Gaps};

#[derive(Clone, Debug, Default)]
pub(super) struct ReadResponses {
    order: Order,
    message: Message,
    /// Whether the latest new response leaves its READ unfinished.
    is_open: bool,
}

impl ReadResponses {
    /// The PSNs between the latest response and this one. Those of the peer's other requests lie there too.
    #[inline]
    pub(super) fn skipped(&self, psn: u32) -> Range<i64> {
        let at = self.order.position(psn);
        self.order.next().unwrap_or(at)..at
    }

    /// `asked` is how many of the [skipped](Self::skipped) PSNs the peer is known to have asked data for.
    pub(super) fn add(&mut self, step: &Step, asked: u64, flow: &mut Flow) -> Event {
        let (skipped, is_start) = (self.skipped(step.psn), step.opcode.starts_message());
        let (at, between) = (skipped.end, u64::try_from(skipped.end - skipped.start).unwrap_or(0));
        let missing = match (self.is_open, is_start) {
            (true, false) if asked == 0 => between,
            (is_open, _) => asked.max(u64::from(is_open || !is_start)).min(between),
        };
        if missing == 0 && between > 0 {
            self.order.set_span(at - 1, [1; 2]);
        }
        match self.order.add(at, [1; 2], &mut flow.gaps) {
            Arrival::Again => {
                self.message = Message::default();
                return Event::Other;
            }
            Arrival::Late => {}
            Arrival::Next | Arrival::Ahead(_) => {
                // A READ that is resumed can start anew at any packet.
                self.message.add(step, between == 0 && !is_start, flow);
                self.is_open = !step.opcode.ends_message();
            }
        }
        flow.bytes += u64::from(step.len.unwrap_or(0));
        flow.missing_psns += missing;
        if missing == 0 { Event::Other } else { Event::Gap }
    }

    pub(super) fn finish(&mut self, verdicts: &mut Gaps) {
        self.order.finish(verdicts);
    }
}
