//! What each request obliges a responder to do, and what it allows.

use std::mem;

use super::debts::{Codes, Data, Kind};
use super::state::{Answered, Filled, Gap, Judge, remember};
use crate::header::{Operation, Reth, Selectivity};
use crate::packet::rules::MAX_MESSAGE;
use crate::rc::fields::Fields;
use crate::rc::message::{self, Open};
use crate::rc::psn::{Psn, span};
use crate::rc::rules::catalogue::Rule;
use crate::rc::rules::resend::is_part_of_read;
use crate::rc::work::{ATOMIC_SIZE, Completion, needs_answer};

impl Judge {
    pub(in crate::rc::rules) fn take_request(&mut self, request: &Fields<'_>) {
        let Some(operation) = request.opcode.operation() else { return };
        if self.failure.is_some() {
            return self.exercised.add(Rule::ActiveAfterFailure);
        }
        self.serial += 1;
        let psn = self.due.nearest(request.psn);
        if !self.config.is_reliable() {
            if psn != self.due || request.opcode.starts_message() {
                self.open = None;
            }
            self.due = psn;
        }
        match psn.cmp(&self.due) {
            std::cmp::Ordering::Less => self.take_duplicate(psn, operation, request),
            std::cmp::Ordering::Equal => self.take_due(operation, request),
            std::cmp::Ordering::Greater => match mem::replace(&mut self.gap, Gap::Silence) {
                Gap::Nak => self.owe(self.due, Kind::SequenceNak, Some(Rule::MissingSequenceNak)),
                Gap::NakOrSilence => self.owe(self.due, Kind::SequenceNak, None),
                Gap::Silence => self.exercised.add(Rule::FalseSequenceNak),
            },
        }
    }

    /// A packet that makes no sense may be dropped or refused.
    pub(in crate::rc::rules) fn take_malformed(&mut self, psn: u32) {
        if self.failure.is_none() {
            self.serial += 1;
            self.allow_refusal(self.due.nearest(psn), Codes::ANY);
        }
    }

    fn allow_refusal(&mut self, psn: Psn, codes: Codes) {
        self.owe(psn, Kind::Refusal { codes, due: self.due }, None);
    }

    fn take_due(&mut self, operation: Operation, request: &Fields<'_>) {
        self.gap = Gap::Nak;
        // A NAK that had not left yet is of no use now.
        self.debts.iter_mut().filter(|it| it.is_nak()).for_each(|debt| debt.rule = None);

        let message =
            message::assemble(self.open, request.opcode, request.len(), request.total(), self.mtu)
                .ok();
        let faults = self.reasons_to_refuse(operation, request, message);
        let codes =
            Codes { invalid: faults.invalid || self.may_refuse(operation, message), ..faults };
        let lacks_receive = request.takes_receive() && self.receives.len() == self.filled.len();
        match message {
            _ if lacks_receive => self.take_unready(operation, request, codes),
            Some(message) if faults.is_empty() => {
                if codes.invalid {
                    self.allow_refusal(self.due, codes);
                }
                self.accept(operation, request, message);
            }
            _ if self.config.is_reliable() => {
                self.owe(self.due, Kind::Refusal { codes, due: self.due }, Some(faults.rule()));
                self.failure = Some(self.due);
            }
            _ => {
                self.is_overrun |= codes.operation;
                self.open = None;
            }
        }
    }

    /// Whether a request may be refused as invalid, though it need not be.
    fn may_refuse(&self, operation: Operation, message: Option<Open>) -> bool {
        let open_answers =
            self.debts.iter().filter(|it| it.rule == Some(Rule::MissingAnswer)).count();
        message.is_some_and(|it| it.is_doomed())
            || (needs_answer(operation) && open_answers >= self.config.rd_atomic.into())
    }

    /// Which of several faults a responder finds first is its own affair.
    fn reasons_to_refuse(
        &self,
        operation: Operation,
        request: &Fields<'_>,
        message: Option<Open>,
    ) -> Codes {
        let mut codes = Codes { invalid: message.is_none(), ..Codes::default() };
        let target = &request.target;
        match operation {
            Operation::Send => {
                let so_far = self.open.map_or(0, |it| it.len) + u64::from(request.len());
                let buffer = self.receives.get(self.filled.len());
                codes.operation = buffer.is_some_and(|it| so_far > it.len as u64);
                codes.invalid |= codes.operation;
                if request.invalidate.is_some_and(|key| key != self.config.r_key) {
                    codes = Codes::ANY;
                }
            }
            Operation::RdmaWrite | Operation::RdmaReadRequest => {
                let is_checked = request.opcode.starts_message() && target.dma_length > 0;
                codes.invalid |= is_checked && target.dma_length as usize > MAX_MESSAGE;
                codes.access = is_checked && self.offset_of(target).is_none();
            }
            Operation::Flush if request.flush.selectivity == Selectivity::REGION => {
                codes.access = self
                    .offset_of(&Reth { va: self.config.va, dma_length: 0, ..*target })
                    .is_none();
            }
            _ => {
                codes.invalid |=
                    operation != Operation::Flush && !target.va.is_multiple_of(ATOMIC_SIZE.into());
                codes.access = self.offset_of(target).is_none();
            }
        }
        codes
    }

    /// Where a range starts in the memory, if its key is valid and all of it is there.
    fn offset_of(&self, target: &Reth) -> Option<usize> {
        let offset = usize::try_from(target.va.checked_sub(self.config.va)?).ok()?;
        let fits = self.config.memory_len.checked_sub(offset)? >= target.dma_length as usize;
        (fits && self.is_key_valid && target.r_key == self.config.r_key).then_some(offset)
    }

    /// Where the payload of a valid packet of a WRITE goes.
    fn place_of(&self, request: &Fields<'_>) -> usize {
        if request.opcode.starts_message() {
            self.offset_of(&request.target).unwrap_or(0)
        } else {
            self.write_at
        }
    }

    fn take_unready(&mut self, operation: Operation, request: &Fields<'_>, codes: Codes) {
        if !codes.is_empty() {
            self.allow_refusal(self.due, codes);
        } else if operation == Operation::RdmaWrite {
            self.memory.write_perhaps(self.serial, self.place_of(request), request.payload);
        }
        self.owe(self.due, Kind::RnrNak, Some(Rule::MissingRnrNak));
        self.gap = Gap::NakOrSilence;
        if !self.config.is_reliable() {
            self.open = None;
        }
    }

    fn accept(&mut self, operation: Operation, request: &Fields<'_>, message: Open) {
        let psn = self.due;
        self.exercised.add(Rule::FalseRefusal);
        self.due += if operation == Operation::RdmaReadRequest {
            span(request.target.dma_length, self.mtu)
        } else {
            1
        };
        self.open = message.unfinished();
        self.note_cause_of_ack();

        match operation {
            Operation::Send => {
                self.sent_data.truncate(message.len as usize - request.payload.len());
                self.sent_data.extend(request.payload);
                self.is_key_valid &= request.invalidate.is_none();
            }
            Operation::RdmaWrite => {
                let place = self.place_of(request);
                match message.is_doomed() && !self.config.is_reliable() {
                    true => self.memory.write_perhaps(self.serial, place, request.payload),
                    false => self.memory.write(self.serial, place, request.payload),
                }
                self.write_at = place + request.payload.len();
            }
            _ => self.serve(psn, operation, request),
        }
        if request.ack_req && !needs_answer(operation) {
            self.owe(psn, Kind::Ack, Some(Rule::MissingAck));
        }
        if self.open.is_none() {
            self.end_message(operation == Operation::Send, message.len as usize, request.immediate);
        }
    }

    fn serve(&mut self, first: Psn, operation: Operation, request: &Fields<'_>) {
        let start = self.offset_of(&request.target).unwrap_or(0);
        let word = self.memory.bytes[start..].first_chunk().map_or(0, |it| u64::from_le_bytes(*it));
        match operation {
            Operation::FetchAdd => {
                self.memory.write(
                    self.serial,
                    start,
                    &word.wrapping_add(request.swap_or_add).to_le_bytes(),
                );
            }
            Operation::CompareSwap if word == request.compare => {
                self.memory.write(self.serial, start, &request.swap_or_add.to_le_bytes());
            }
            Operation::AtomicWrite => self.memory.write(self.serial, start, request.payload),
            _ => {}
        }
        let Fields { opcode, target, .. } = *request;
        let answered =
            Answered { first, end: self.due, opcode, target, original: word, serial: self.serial };
        self.owe(first, self.answer(first, request, Some(&answered)), Some(Rule::MissingAnswer));
        remember(&mut self.answered, answered);
    }

    /// The answer to a request, which is or repeats `earlier` if that is known.
    fn answer(&self, psn: Psn, request: &Fields<'_>, earlier: Option<&Answered>) -> Kind {
        let len = match request.opcode.operation() {
            Some(Operation::CompareSwap | Operation::FetchAdd) => {
                return Kind::Atomic(earlier.map(|it| it.original));
            }
            Some(Operation::RdmaReadRequest) => request.target.dma_length,
            _ => 0,
        };
        Kind::Data(Data {
            start: request.target.va.wrapping_sub(self.config.va) as usize,
            len,
            starts: earlier.is_some_and(|it| it.first == psn).then_some(true),
            stops_short: earlier.is_none_or(|it| psn + span(len, self.mtu) < it.end),
            read_since: earlier.map_or(self.serial, |it| it.serial),
        })
    }

    fn end_message(&mut self, is_send: bool, len: usize, immediate: Option<u32>) {
        self.messages += 1;
        remember(&mut self.message_ends, self.due);
        if (is_send || immediate.is_some())
            && let Some(receive) = self.receives.get(self.filled.len())
        {
            let data = if is_send { mem::take(&mut self.sent_data) } else { Vec::new() };
            let completion =
                Completion { id: receive.id, len, immediate, data, ..Default::default() };
            self.filled.push_back(Filled {
                completion,
                is_send,
                since: self.now,
                serial: self.serial,
            });
            self.exercised.add(Rule::MissingCompletion);
        }
    }

    fn note_cause_of_ack(&mut self) {
        self.ack_causes += 1;
        self.last_cause = self.now;
    }

    fn take_duplicate(&mut self, psn: Psn, operation: Operation, request: &Fields<'_>) {
        // The requester has gone back, so hfi1 is ready to report the gap anew (rc.c, rc_rcv_error).
        if self.gap == Gap::Silence {
            self.gap = Gap::NakOrSilence;
        }
        let was_accepted = psn >= Psn::new(self.config.first_psn);
        if !needs_answer(operation) {
            self.note_cause_of_ack();
            self.oldest = self.oldest.min(psn);
            if request.ack_req {
                self.owe(psn, Kind::AckOfDuplicate, was_accepted.then_some(Rule::DuplicateIgnored));
            }
            return;
        }
        // It will ask again for all that follows, so a responder may break those answers off.
        self.debts
            .iter_mut()
            .filter(|it| it.is_answer() && it.psn >= psn)
            .for_each(|debt| debt.rule = None);

        let is_read = operation == Operation::RdmaReadRequest;
        let is_repeated = |it: &Answered| {
            it.opcode == request.opcode
                && match is_read {
                    true => is_part_of_read(&it.target, &request.target, psn - it.first, self.mtu),
                    false => it.first == psn,
                }
        };
        let age = self.answered.iter().rev().position(is_repeated);
        let earlier = age.map(|age| self.answered[self.answered.len() - 1 - age]);
        let is_readable =
            !is_read || request.target.dma_length == 0 || self.offset_of(&request.target).is_some();
        if earlier.is_none() || !is_readable {
            self.allow_refusal(psn, Codes::ANY);
        }
        if earlier.is_some() || is_readable {
            let is_kept = is_readable && age.is_some_and(|age| age < self.config.rd_atomic.into());
            self.owe(
                psn,
                self.answer(psn, request, earlier.as_ref()),
                is_kept.then_some(Rule::DuplicateIgnored),
            );
        }
    }
}
