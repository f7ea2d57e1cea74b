//! Follows one flow.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::message::{Message, Step};
use super::mirror::Mirror;
use super::order::{Arrival, Order};
use super::response::ReadResponses;
use super::{Event, Flow, Latency};
use crate::header::{AckClass, NakCode, Operation, Reth, Syndrome, Transport};

/// The most requests of one flow that are remembered while they await their answers.
const AWAITED: usize = 64;

/// Stands for the length of a READ that was cut before it. No real one is so long.
pub(super) const UNKNOWN_LENGTH: u32 = u32::MAX;

/// A READ request, and where it lies among the PSNs.
#[derive(Clone, Copy, Debug)]
struct Read {
    at: i64,
    reth: Reth,
}

#[derive(Clone, Debug)]
pub(super) struct Tracker {
    pub(super) flow: Flow,
    pub(super) mirror: Mirror,
    pub(super) order: Order,
    /// The other direction's place among the trackers.
    pub(super) peer: Option<usize>,
    /// The identifiers of the CM exchange that started the flow.
    pub(super) connection: Option<[u32; 2]>,
    /// How many responses have looked for their requests, and the latest of them.
    pub(super) unpaired: (u64, Option<Answer>),
    first_time: Option<Duration>,
    /// The position of the latest new request.
    latest: i64,
    request: Message,
    /// The one with the highest position comes first.
    reads: VecDeque<Read>,
    /// The position and the time of each request that ends a message.
    awaited: VecDeque<(i64, Duration)>,
    /// The latest requests that came with none between them missing, whether new or resent.
    run: Range<i64>,
    /// Whether a NAK has asked for a resend that has not started yet.
    is_refused: bool,
    pub(super) responses: ReadResponses,
}

/// What a response tells the flow whose requests it answers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Answer {
    pub(super) psn: u32,
    pub(super) syndrome: Syndrome,
    pub(super) time: Option<Duration>,
}

/// The fewest and the most PSNs that a READ of this length takes.
fn read_span(len: u32, mtu: Option<u32>) -> [i64; 2] {
    if len == UNKNOWN_LENGTH {
        return [1, 1 << 22];
    }
    [4096, 256].map(|limit| len.div_ceil(mtu.unwrap_or(limit)).max(1).into())
}

impl Tracker {
    pub(super) fn new(flow: Flow) -> Self {
        Self {
            flow,
            mirror: Mirror::default(),
            order: Order::default(),
            peer: None,
            connection: None,
            unpaired: (0, None),
            first_time: None,
            latest: 0,
            request: Message::default(),
            reads: VecDeque::new(),
            awaited: VecDeque::new(),
            run: 0..0,
            is_refused: false,
            responses: ReadResponses::default(),
        }
    }

    #[inline]
    pub(super) fn add_time(&mut self, time: Option<Duration>) {
        if let Some(time) = time {
            let first = *self.first_time.get_or_insert(time);
            self.flow.duration = self.flow.duration.max(Some(time.saturating_sub(first)));
        }
    }

    /// Counts a request whose PSN says nothing, as a datagram's does not.
    #[inline]
    pub(super) fn add_unordered(&mut self, step: &Step) {
        self.flow.requests += 1;
        self.count(step);
    }

    /// `read` is the RETH of a READ request.
    #[inline]
    pub(super) fn add_request(
        &mut self,
        step: &Step,
        read: Option<Reth>,
        time: Option<Duration>,
    ) -> (i64, Event) {
        self.flow.requests += 1;
        let at = self.order.position(step.psn);
        step.learn_mtu(&mut self.flow);
        self.settle_read();
        let (is_resumed, is_exact) =
            (read.is_some_and(|reth| self.resumes(at, &reth)), self.order.is_exact());
        let span = read.map_or([1; 2], |reth| read_span(reth.dma_length, self.flow.mtu));
        let arrival =
            if is_resumed { Arrival::Again } else { self.order.add(at, span, &mut self.flow.gaps) };
        if at < self.run.end && !std::mem::take(&mut self.is_refused) && arrival == Arrival::Again {
            self.flow.timeouts += 1;
        }
        self.run = if at == self.run.end { self.run.start } else { at }..at + span[0];
        match arrival {
            Arrival::Again => {
                self.flow.resent += 1;
                // An ACK could now answer either copy, so it gives no latency.
                self.awaited.retain(|(end, _)| *end < at);
                if at == self.latest {
                    self.request.replace(step.opcode);
                }
                return (at, Event::Resent);
            }
            Arrival::Late => drop(step.check_length(&mut self.flow)),
            Arrival::Next | Arrival::Ahead(_) => {
                self.request.add(step, arrival == Arrival::Next && is_exact, &mut self.flow);
                self.latest = at;
                let is_answered =
                    step.opcode.ends_message() && self.flow.transport != Transport::UC;
                if let Some(time) = time.filter(|_| is_answered && self.awaited.len() < AWAITED) {
                    self.awaited.push_back((at, time));
                }
            }
        }
        if let Some(reth) = read {
            self.reads.insert(self.reads.partition_point(|read| read.at > at), Read { at, reth });
            self.reads.truncate(AWAITED);
        }
        self.count(step);
        let Arrival::Ahead(missing) = arrival else { return (at, Event::Request) };
        self.flow.missing_psns += missing;
        (at, Event::Gap)
    }

    /// If the latest request is a READ, works its span out again with all that is now known.
    #[inline]
    fn settle_read(&mut self) {
        if let Some(read) = self.reads.front().filter(|read| read.at == self.latest) {
            self.order.set_span(read.at, read_span(read.reth.dma_length, self.flow.mtu));
        }
    }

    /// Whether a READ request at `at` asks again for the rest of an earlier one.
    fn resumes(&self, at: i64, request: &Reth) -> bool {
        let end = |reth: &Reth| (reth.r_key, reth.va.wrapping_add(reth.dma_length.into()));
        self.reads.iter().find(|read| read.at <= at).is_some_and(|Read { at: start, reth }| {
            let is_its_rest = end(request) == end(reth) && request.dma_length < reth.dma_length;
            is_its_rest && at < start + read_span(reth.dma_length, self.flow.mtu)[1]
        })
    }

    #[inline]
    fn count(&mut self, step: &Step) {
        self.flow.bytes += u64::from(step.len.unwrap_or(0));
        let (messages, ends) = (&mut self.flow.messages, u64::from(step.opcode.ends_message()));
        match step.opcode.operation() {
            Some(Operation::Send) => messages.send += ends,
            Some(Operation::RdmaWrite) => messages.write += ends,
            Some(Operation::RdmaReadRequest) => messages.read += 1,
            Some(Operation::CompareSwap | Operation::FetchAdd | Operation::AtomicWrite) => {
                messages.atomic += 1
            }
            _ => {}
        }
    }

    /// The length of the READ that this flow asked for with this PSN.
    pub(super) fn read_len(&self, psn: u32) -> Option<u32> {
        let at = self.order.position(psn);
        self.reads
            .iter()
            .find(|read| read.at == at)
            .map(|read| read.reth.dma_length)
            .filter(|len| *len != UNKNOWN_LENGTH)
    }

    /// How many of these PSNs belong to the READs that are remembered.
    pub(super) fn read_psns_among(&self, psns: Range<i64>) -> u64 {
        let start = self.order.position(psns.start as u32);
        let end = start + (psns.end - psns.start);
        let spans = self
            .reads
            .iter()
            .map(|it| it.at..it.at + read_span(it.reth.dma_length, self.flow.mtu)[0]);
        let overlap = |span: Range<i64>| {
            u64::try_from(end.min(span.end) - start.max(span.start)).unwrap_or(0)
        };
        spans.take_while(|span| start < end.min(span.end)).map(overlap).sum()
    }

    /// Counts an acknowledgement of any kind that this flow carries.
    #[inline]
    pub(super) fn add_acknowledgement(&mut self, step: &Step, syndrome: Syndrome) -> Event {
        let flow = &mut self.flow;
        match (syndrome.class(), syndrome.nak_code()) {
            (AckClass::RNR_NAK, _) => flow.rnr_naks += 1,
            (_, Some(code)) => {
                flow.naks += 1;
                flow.fatal_nak = flow
                    .fatal_nak
                    .or((code != NakCode::PSN_SEQUENCE_ERROR).then_some((step.frame, code)));
            }
            _ => {
                flow.acks += 1;
                return Event::Other;
            }
        }
        Event::Nak
    }

    /// Takes in a response to this flow's requests, and gives its position among them.
    #[inline]
    pub(super) fn take_answer(&mut self, Answer { psn, syndrome, time }: Answer) -> i64 {
        let (at, is_ack) = (self.order.position(psn), syndrome.class() == AckClass::ACK);
        // A NAK acknowledges all that comes before its own PSN.
        let received = if is_ack { at } else { at - 1 };
        self.order.acknowledge(received);
        if !is_ack {
            self.mirror.expect_resend();
            self.is_refused = true;
        }
        if syndrome.nak_code() == Some(NakCode::PSN_SEQUENCE_ERROR) {
            self.order.refuse(at);
            self.flow.lost_past_capture += u64::from(self.run.contains(&at));
        }
        while let Some((end, sent)) =
            self.awaited.front().copied().filter(|(end, _)| *end <= received)
        {
            self.awaited.pop_front();
            if let Some(sample) = time.filter(|_| end == at).and_then(|time| time.checked_sub(sent))
            {
                self.flow.ack_latency = Some(Latency::with(self.flow.ack_latency, sample));
            }
        }
        at
    }

    pub(super) fn finish(mut self) -> Flow {
        self.order.finish(&mut self.flow.gaps);
        self.responses.finish(&mut self.flow.gaps);
        if self.peer.is_none() {
            // The NAKs may be in the direction that was not seen.
            self.flow.timeouts = 0;
        }
        self.flow
    }
}
