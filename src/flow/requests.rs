//! Follows the requests of one flow, and the answers to them.

use std::ops::Range;

use super::history::{Fetch, History, Likeness};
use super::incident::{Cause, Incident, IncidentKind};
use super::message::{self, Message};
use super::note::NoteKind;
use super::order::{Arrival, NEAR, Order, Span};
use super::point::Sort;
use super::progress::{Progress, Reach, Refusal};
use super::rate;
use super::report::{Flow, Latency, Outcome};
use super::rnr::Waits;
use super::rounds::{Pass, Rounds, Standing};
use super::step::{Moment, Step, Time};
use super::timeouts::Hearing;
use crate::header::{AckClass, NakCode, Operation, Syndrome};
use crate::rc::psn::Psn;

#[derive(Clone, Debug, Default)]
pub(super) struct Requests {
    pub(super) order: Order,
    pub(super) history: History,
    pub(super) progress: Progress,
    message: Message,
    /// The PSN of the latest new request.
    latest: Psn,
    /// The latest requests that came with none between them missing, whether new or resent.
    run: Range<Psn>,
    /// The packet before: its PSN, its time, and whether its PSN had been passed.
    previous: Psn,
    previous_time: Time,
    is_behind: bool,
    /// Whether a READ has come late while the MTU was not known.
    has_late_read: bool,
    /// The PSNs of the requests that have been seen, and their payload.
    psns: u64,
    bytes: u64,
    /// The first answer that is ahead of the requests, until they catch up.
    ahead: Option<Moment>,
    /// A sequence NAK for a PSN that is nowhere near the requests.
    stray_nak: Option<Refusal>,
    /// Most flows never need it.
    recovery: Option<Box<Recovery>>,
}

#[derive(Clone, Debug, Default)]
struct Recovery {
    rounds: Rounds,
    waits: Waits,
}

/// A request's PSNs, and what it turned out to be.
pub(super) struct Added {
    pub(super) psns: Range<Psn>,
    pub(super) sort: Sort,
}

impl Requests {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, step: &Step, flow: &mut Flow) -> Added {
        let psn = self.order.place(step.psn);
        let span = Fetch::of(step, psn).map_or(Span::ONE, |fetch| fetch.span(flow.mtu));
        let psns = psn..psn + span.fewest;
        self.settle_read(flow.mtu);
        let is_exact = self.order.is_exact();
        if self.ahead.is_some() {
            self.catch_up(psn, flow);
        }
        let arrival = match !is_exact && self.history.resumes_latest(step, psn, flow.mtu) {
            true => Arrival::Again,
            false => self.order.add(psn, span, step.moment, flow),
        };
        let sort = match arrival {
            Arrival::Next | Arrival::Ahead => {
                let total = if step.is(Operation::RdmaWrite) { step.reth } else { None };
                let total = total.map(|reth| reth.dma_length);
                let is_adjacent = arrival == Arrival::Next && is_exact;
                message::report(step, self.message.add(step, total, is_adjacent, flow), flow);
                self.latest = psn;
                self.is_behind = false;
                self.count_new(step, psns.clone(), flow);
                if arrival == Arrival::Next { Sort::Request } else { Sort::Gap }
            }
            Arrival::Late if self.history.resumes(step, psn, flow.mtu) => {
                self.add_again(step, psns.clone(), flow)
            }
            Arrival::Late => self.add_late(step, psns.clone(), flow),
            Arrival::Again => self.add_again(step, psns.clone(), flow),
        };
        if sort != Sort::Other {
            flow.requests += 1;
            if psn != self.run.end {
                self.run.start = psn;
            }
            self.run.end = psns.end;
            self.previous = psn;
            self.previous_time = step.moment.time;
        }
        Added { psns, sort }
    }

    /// Works out the spans of READs again, with all that is now known.
    #[inline]
    fn settle_read(&mut self, mtu: Option<u32>) {
        if !self.order.is_exact()
            && let Some(read) = self.history.fetch_from(self.latest)
        {
            self.order.advance(read.psn, read.span(mtu));
        }
        if self.has_late_read && mtu.is_some() {
            self.settle_late_reads(mtu);
        }
    }

    #[cold]
    fn settle_late_reads(&mut self, mtu: Option<u32>) {
        self.has_late_read = false;
        self.history.fetched(mtu).for_each(|psns| self.order.fill(psns));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count_new(&mut self, step: &Step, psns: Range<Psn>, flow: &mut Flow) {
        self.history.add(step, psns.start, self.progress.done);
        self.psns += (psns.end - psns.start).unsigned_abs();
        self.bytes += u64::from(step.len.unwrap_or(0));
        count_message(step, flow);
    }

    #[cold]
    fn add_late(&mut self, step: &Step, psns: Range<Psn>, flow: &mut Flow) -> Sort {
        message::report(step, message::check_length(step, flow), flow);
        self.has_late_read |= flow.mtu.is_none() && step.is(Operation::RdmaReadRequest);
        self.step_back(step, psns.start, flow.mtu);
        if self.recovery().rounds.awaits(psns.start) {
            self.order.resend(psns.clone());
        }
        self.count_new(step, psns, flow);
        Sort::Request
    }

    #[cold]
    fn add_again(&mut self, step: &Step, psns: Range<Psn>, flow: &mut Flow) -> Sort {
        let psn = psns.start;
        match self.history.compare(step, psn, flow.mtu) {
            Likeness::Same => {}
            Likeness::Copy => {
                flow.mirror_copies += 1;
                return Sort::Other;
            }
            Likeness::Unseen => return self.add_late(step, psns, flow),
            Likeness::OtherPayload => {
                flow.add_note(step.moment.frame, NoteKind::PayloadChanged, || {
                    format!("{} with PSN {psn} is resent with other bytes", step.opcode)
                });
            }
            Likeness::Altered(proof) => message::report(step, Err(proof), flow),
            Likeness::Other(proof) => {
                message::report(step, Err(proof), flow);
                if Some(psns.end) >= self.order.next() {
                    self.message.replace(step.opcode);
                }
                self.count_new(step, psns, flow);
                return Sort::Request;
            }
        }
        flow.resent += 1;
        self.order.add_repeat(psn);
        self.step_back(step, psn, flow.mtu);
        let sent = self.history.time_of(psn, flow.mtu);
        self.history.add_resend(step, psn, flow.mtu);
        if psn == self.latest
            && let Some(read) = self.history.fetch_over(psn, flow.mtu)
        {
            self.order.advance(psn, read.span(flow.mtu));
        }
        let next = self.order.farthest_next().unwrap_or(psns.end);
        let recovery = self.recovery.get_or_insert_default();
        recovery.waits.add_resend(step, psn, sent, flow);
        if recovery.rounds.continues(psn) {
            recovery.rounds.explain(psn, &mut self.progress);
        } else {
            recovery.rounds.begin(next, &mut self.progress, flow);
        }
        recovery.rounds.add(psns);
        Sort::Resent
    }

    /// Starts a pass if the PSNs step back here, or if more of a silence lies here than where they did.
    fn step_back(&mut self, step: &Step, psn: Psn, mtu: Option<u32>) {
        if self.progress.reopens(psn) {
            self.history.reopen();
        }
        let first = self.order.seen().map_or(psn, |seen| seen.start);
        let done = self.progress.done.unwrap_or(first);
        let fetch = self.history.fetch_over(psn, mtu);
        let standing = match fetch {
            _ if Some(psn) == self.progress.last_rnr => Standing::Refused,
            _ if psn > done => Standing::Later,
            _ if psn == done => Standing::Oldest,
            Some(_) if done > psn + 1 => Standing::Skippable,
            _ => Standing::Answered,
        };
        let pass = Pass {
            moment: step.moment,
            psn,
            sent: self.history.time_of(psn, mtu),
            last_request: self.previous_time,
            last_answer: self.progress.last_answer,
            prompt: self.progress.prompt_for(psn),
            standing,
            is_repeat: psn == self.previous,
        };
        let is_a_step_back = psn < self.run.end || !self.is_behind;
        self.is_behind = true;
        let rounds = &mut self.recovery().rounds;
        let is_quieter =
            |earlier: &Pass| earlier.prompt.is_none() && pass.quiet() > earlier.quiet();
        if is_a_step_back || rounds.pass().is_some_and(is_quieter) {
            rounds.start_pass(pass);
        }
    }

    fn recovery(&mut self) -> &mut Recovery {
        self.recovery.get_or_insert_default()
    }

    /// A mirror can show an answer just before its request, so only a later request shows that some are lacking.
    #[cold]
    fn catch_up(&mut self, psn: Psn, flow: &mut Flow) {
        if Some(psn) > self.order.farthest_next() {
            self.note_unseen(flow);
        } else if Some(psn + 1) >= self.order.received() {
            self.ahead = None;
        }
    }

    fn note_unseen(&mut self, flow: &mut Flow) {
        let (Some(answer), Some(next)) = (self.ahead.take(), self.order.farthest_next()) else {
            return;
        };
        if self.order.received() > Some(next) {
            flow.add_note(answer.frame, NoteKind::UnseenAcknowledged, || {
                format!("the receiver acknowledges PSN {next}, which the capture lacks")
            });
        }
    }

    /// Takes in an answer to these requests, and gives its place among them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_answer(&mut self, step: &Step, flow: &mut Flow) -> Psn {
        self.settle_read(flow.mtu);
        let psn = self.order.place(step.psn);
        let syndrome = step.aeth.map_or(Syndrome::ACK, |aeth| aeth.syndrome);
        let is_ack = syndrome.class() == AckClass::ACK;
        if !is_ack && !self.add_nak(step, syndrome, psn, flow) {
            return psn;
        }
        // A NAK acknowledges all that comes before its own PSN.
        let received = if is_ack { psn + 1 } else { psn };
        if self.order.received() < Some(received) {
            if is_ack {
                self.time_answer(psn, step.moment.time, flow);
                self.progress.is_not_ready = false;
            }
            if self.order.farthest_next().is_some_and(|next| received > next) {
                self.ahead.get_or_insert(step.moment);
            }
            self.order.acknowledge_before(received);
            self.progress.msn = step.aeth.map(|aeth| aeth.msn).or(self.progress.msn);
        }
        let seen = self.order.seen().unwrap_or(received..received);
        let due = self.history.due(self.progress.done.unwrap_or(seen.start), flow.mtu);
        let reach = Reach { received, is_own_answer: is_ack && !step.is(Operation::Acknowledge) };
        self.progress.advance(reach, due, seen.end, step.moment);
        self.progress.last_answer = step.moment.time;
        psn
    }

    /// An answer could be for either sending of a request that was resent, so that gives no latency.
    #[inline]
    fn time_answer(&self, psn: Psn, now: Time, flow: &mut Flow) {
        if let Some(sent) = self.history.sent(psn)
            && sent.opcode.ends_message()
            && !sent.was_resent
            && now >= sent.time
            && let Some(sample) = now.since(sent.time)
        {
            Latency::add(&mut flow.ack_latency, sample);
        }
    }

    /// Says whether the NAK is about these requests at all.
    #[cold]
    fn add_nak(&mut self, step: &Step, syndrome: Syndrome, psn: Psn, flow: &mut Flow) -> bool {
        let frame = step.moment.frame;
        let next = self.order.farthest_next().unwrap_or(psn);
        if let Some(wait) = syndrome.rnr_wait() {
            self.progress.add_rnr_nak(psn, next, frame);
            self.recovery().waits.start(step.moment, psn, wait, flow);
            return true;
        }
        match syndrome.nak_code() {
            Some(NakCode::PSN_SEQUENCE_ERROR)
                if self.progress.done.is_none() && !self.is_near(psn) =>
            {
                self.stray_nak.get_or_insert(Refusal { psn, frame });
                return false;
            }
            Some(NakCode::PSN_SEQUENCE_ERROR) => {
                self.recovery().waits.add_sequence_nak(step.moment.time);
                let is_new = self.progress.add_sequence_nak(psn, next, frame);
                let was_missing = self.order.resend(psn..psn + 1);
                if is_new && !was_missing && self.run.contains(&psn) {
                    flow.lost_past_capture += 1;
                }
            }
            Some(code) if !self.progress.has_failed => {
                self.progress.has_failed = true;
                let incident = Incident::new(IncidentKind::FatalNak, step.moment, Some(psn));
                flow.events.push(incident.because(Cause::Code(code)));
            }
            Some(_) => {}
            None => return false,
        }
        true
    }

    fn is_near(&self, psn: Psn) -> bool {
        let (Some(seen), Some(next)) = (self.order.seen(), self.order.farthest_next()) else {
            return true;
        };
        (seen.start - NEAR..next + NEAR).contains(&psn)
    }

    /// Whether an answer could be for these requests. A sequence NAK can name one that was lost before them.
    pub(super) fn could_draw(&self, answer: &Step) -> bool {
        let (Some(seen), Some(next)) = (self.order.seen(), self.order.farthest_next()) else {
            return false;
        };
        let psn = self.order.place(answer.psn);
        match answer.is_sequence_nak() {
            true => (seen.start - NEAR..=next).contains(&psn),
            false => (seen.start..next).contains(&psn),
        }
    }

    /// Whether every request has had its answer.
    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.progress.done >= self.order.next()
    }

    /// Whether nothing more is to be expected of the requests so far.
    #[inline]
    pub(super) fn is_settled(&self) -> bool {
        self.order.received() >= self.order.next() || self.progress.has_failed
    }

    /// The time of the latest request or answer.
    pub(super) fn last_time(&self) -> Time {
        self.previous_time.max(self.progress.last_answer)
    }

    pub(super) fn forget_silences(&mut self, flow: &mut Flow) {
        self.recovery.iter_mut().for_each(|it| it.rounds.forget_silences(flow));
    }

    /// Gives the time of the answer that acknowledges requests past the last in the capture, if one does.
    pub(super) fn finish(&mut self, hearing: Hearing, is_reliable: bool, flow: &mut Flow) -> Time {
        self.settle_read(flow.mtu);
        let Some(seen) = self.order.seen() else {
            flow.outcome = self.progress.has_failed.then_some(Outcome::Failed).or(flow.outcome);
            return Time::default();
        };
        self.order.finish(flow);
        self.note_unseen(flow);
        self.note_last_nak(seen.start, flow);
        let mut recovery = self.recovery.take().unwrap_or_default();
        let is_unanswered = recovery.rounds.is_unanswered(self.progress.done);
        let has_gone_on = recovery.rounds.end() < Some(seen.end);
        // With no answer in the capture, a sender that goes on has heard more than it shows.
        let hearing =
            if hearing == Hearing::Nothing && has_gone_on { Hearing::Unsure } else { hearing };
        recovery.rounds.finish(hearing, flow);
        recovery.waits.finish(flow);
        let outcome = match hearing {
            _ if self.progress.has_failed => Outcome::Failed,
            _ if self.is_complete() => Outcome::Complete,
            _ if self.progress.is_not_ready => Outcome::NotReady,
            Hearing::Unsure => Outcome::Open,
            _ if is_unanswered => Outcome::Unanswered,
            _ => Outcome::Open,
        };
        flow.outcome = is_reliable.then_some(outcome);

        let next = self.order.farthest_next().unwrap_or(seen.end);
        let past_the_last = self.order.received().map_or(0, |received| received - next);
        let past_the_last = if past_the_last <= NEAR { past_the_last.max(0) } else { 0 };
        let missed = self.order.unseen_but_received + past_the_last.unsigned_abs();
        flow.missed_bytes += rate::estimate(missed, self.psns, self.bytes);
        if past_the_last > 0 { self.progress.last_answer } else { Time::default() }
    }

    /// Says so if the receiver is left asking for a PSN.
    fn note_last_nak(&self, first: Psn, flow: &mut Flow) {
        let is_open = |nak: &Refusal| self.order.received() <= Some(nak.psn);
        let Some(nak) = self.progress.refusal.or(self.stray_nak).filter(is_open) else { return };
        let psn = nak.psn;
        if self.progress.is_not_ready || self.progress.has_failed {
            return;
        }
        if psn < first || self.progress.refusal.is_none() {
            flow.add_note(nak.frame, NoteKind::UnexpectedPsn, || {
                format!("the receiver expects PSN {psn}, and the requests start at {first}")
            });
        } else if self.progress.prompt.is_some() && !self.is_behind {
            flow.add_note(nak.frame, NoteKind::NakPending, || {
                format!("the receiver asks for PSN {psn} again, and no resend follows")
            });
        }
    }
}

/// Counts the payload of a request, and its message if it ends one.
#[inline]
pub(super) fn count_message(step: &Step, flow: &mut Flow) {
    flow.bytes += u64::from(step.len.unwrap_or(0));
    let messages = &mut flow.messages;
    let count = match step.opcode.operation() {
        Some(Operation::Send) => &mut messages.send,
        Some(Operation::RdmaWrite) => &mut messages.write,
        Some(Operation::RdmaReadRequest) => &mut messages.read,
        Some(Operation::CompareSwap | Operation::FetchAdd | Operation::AtomicWrite) => {
            &mut messages.atomic
        }
        Some(Operation::Flush) => &mut messages.flush,
        _ => return,
    };
    *count += u64::from(step.opcode.ends_message());
}
