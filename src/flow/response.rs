//! Follows the READ responses that a flow carries, which are numbered in the peer's sequence.

use std::ops::Range;

use super::message::{self, Message};
use super::order::{Arrival, Order, Span};
use super::point::Sort;
use super::rate;
use super::report::Flow;
use super::requests::Requests;
use super::step::Step;
use super::violation::{Proof, Violation};
use crate::rc::psn::Psn;

#[derive(Clone, Debug, Default)]
pub(super) struct ReadResponses {
    order: Order,
    message: Message,
    /// Whether the latest new response leaves its READ unfinished.
    is_open: bool,
    packets: u64,
    bytes: u64,
    /// A READ whose data has ended early. A requester may ask again for a part, so the rest may yet come.
    short: Option<Box<Short>>,
}

#[derive(Clone, Debug)]
struct Short {
    violation: Violation,
    rest: Range<Psn>,
}

/// PSNs that should have come before a response.
struct Missing {
    psns: Range<Psn>,
    count: u64,
}

impl ReadResponses {
    /// `asker` is the other direction, if it has been found.
    #[inline]
    pub(super) fn add(&mut self, step: &Step, asker: Option<&Requests>, flow: &mut Flow) -> Sort {
        let psn = self.order.place(step.psn);
        let next = self.order.next().unwrap_or(psn);
        let mut sort = Sort::Data;
        if psn < next {
            if self.order.add_earlier(psn..psn + 1, step.moment.time, flow) == Arrival::Again {
                self.order.add_repeat(psn);
                self.message = Message::default();
                return sort;
            }
        } else {
            self.order.advance(psn, Span::ONE);
            if psn > next
                && let Some(missing) = self.missing(step, next..psn, asker, flow.mtu)
            {
                self.order.open_gap(missing.psns, missing.count, psn, step.moment, flow);
                sort = Sort::Gap;
            }
            self.judge(step, psn, psn == next, asker, flow);
            self.is_open = !step.opcode.ends_message();
        }
        let len = u64::from(step.len.unwrap_or(0));
        self.packets += 1;
        self.bytes += len;
        flow.bytes += len;
        sort
    }

    /// Which of the `skipped` PSNs were data. Those of the peer's other requests lie there too.
    #[inline]
    fn missing(
        &self,
        step: &Step,
        skipped: Range<Psn>,
        asker: Option<&Requests>,
        mtu: Option<u32>,
    ) -> Option<Missing> {
        if let Some(asker) = asker {
            // The two count past the wrap from different starts.
            let shift = asker.order.place(step.psn) - skipped.end;
            let mut parts =
                asker.history.asked_among(skipped.start + shift..skipped.end + shift, mtu);
            if let Some(last) = parts.next() {
                let mut count = last.end - last.start;
                let mut start = last.start;
                for part in parts {
                    count += part.end - part.start;
                    start = part.start;
                }
                return Some(Missing {
                    psns: start - shift..last.end - shift,
                    count: count.unsigned_abs(),
                });
            }
        }
        let psns = match (self.is_open, step.opcode.starts_message()) {
            (true, false) => skipped,
            (true, true) => skipped.start..skipped.start + 1,
            (false, false) => skipped.end - 1..skipped.end,
            (false, true) => return None,
        };
        Some(Missing { count: (psns.end - psns.start).unsigned_abs(), psns })
    }

    #[inline]
    fn judge(
        &mut self,
        step: &Step,
        psn: Psn,
        is_next: bool,
        asker: Option<&Requests>,
        flow: &mut Flow,
    ) {
        let mut total = None;
        let mut was_asked_again = false;
        if let Some(asker) = asker
            && let place = asker.order.place(step.psn)
            && let Some(fetch) = asker.history.fetch_from(place)
        {
            was_asked_again = fetch.was_asked_again;
            if fetch.psn == place {
                total = fetch.read().map(|reth| reth.dma_length);
            }
        }
        if let Some(short) = self.short.take() {
            if short.rest.contains(&psn) {
                was_asked_again = true;
            } else {
                flow.add_violation(short.violation);
            }
        }
        // The answer to a READ that is asked for again can start and end at any packet.
        let is_adjacent = is_next && !step.opcode.starts_message() && !was_asked_again;
        let total = if was_asked_again { None } else { total };
        match (self.message.add(step, total, is_adjacent, flow), flow.mtu) {
            (Err(proof @ Proof::Total { so_far, total }), Some(mtu))
                if so_far < u64::from(total) =>
            {
                let rest = psn + 1..psn + 1 + crate::rc::psn::span(total - so_far as u32, mtu);
                self.short = Some(Box::new(Short { violation: Violation::new(step, proof), rest }));
            }
            (judged, _) => message::report(step, judged, flow),
        }
    }

    /// Notes that the peer asks again for `count` PSNs from this one on.
    pub(super) fn ask_again(&mut self, on_wire: u32, count: i64) {
        let psn = self.order.place(on_wire);
        self.order.resend(psn..psn + count);
        self.short.take_if(|short| short.rest.start < psn + count && psn < short.rest.end);
    }

    /// `were_received` says that the peer has gone on as if it had all the data.
    pub(super) fn finish(&mut self, were_received: bool, flow: &mut Flow) {
        self.order.finish(flow);
        if let Some(short) = self.short.take() {
            flow.add_violation(short.violation);
        }
        if were_received {
            flow.missed_bytes += rate::estimate(self.order.unseen, self.packets, self.bytes);
        }
    }
}
