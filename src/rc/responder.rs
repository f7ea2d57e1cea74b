//! The end that carries requests out.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::config::{Choice, Config, Role};
use super::end::{Arrival, End, Port};
use super::fields::{Fields, opcode_at};
use super::message::{self, Open};
use super::psn::{Psn, span};
use super::work::{ATOMIC_SIZE, Completion, Status};
use crate::Result;
use crate::header::{Opcode, Operation, Reth, Selectivity, Syndrome, psn};
use crate::packet::Packet;
use crate::packet::rules::MAX_MESSAGE;

/// A correct responder for RC or UC, with one region of memory and a queue of receive buffers.
#[derive(Clone, Debug)]
pub struct Responder {
    config: Config,
    mtu: u32,
    port: Port,
    memory: Vec<u8>,
    is_key_valid: bool,
    due: Psn,
    msn: u32,
    /// A gap draws one NAK, or each packet behind it would send the requester back.
    has_refused: bool,
    has_failed: bool,
    open: Option<Open>,
    /// Where the open WRITE goes on, and what the open SEND has brought.
    write_at: usize,
    received: Vec<u8>,
    receives: VecDeque<Receive>,
    /// The latest requests that had answers of their own, for their duplicates.
    saved: VecDeque<Saved>,
    responses: VecDeque<Response>,
    completions: VecDeque<Completion>,
}

#[derive(Clone, Copy, Debug)]
struct Receive {
    id: u64,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Saved {
    first: Psn,
    end: Psn,
    opcode: Opcode,
    original: u64,
}

#[derive(Clone, Debug)]
struct Response {
    psn: Psn,
    msn: u32,
    body: Body,
}

#[derive(Clone, Debug)]
enum Body {
    Ack,
    Nak(Syndrome),
    Atomic(u64),
    /// `sent` bytes of it have gone. Its next packet is a Middle or a Last if it `goes_on`.
    Read {
        data: Vec<u8>,
        sent: usize,
        goes_on: bool,
        is_new: bool,
    },
}

/// A message that has been carried out to its end.
pub(crate) struct Executed {
    pub(crate) operation: Operation,
    pub(crate) len: usize,
}

const INVALID: Syndrome = Syndrome::NAK_INVALID_REQUEST;

impl Responder {
    /// One that has had no packet, and has no receive buffer.
    ///
    /// # Errors
    ///
    /// If a value of `config` is out of its range.
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            mtu: config.check()?,
            port: Port::new(config, Role::Responder)?,
            memory: vec![0; config.memory_len],
            is_key_valid: true,
            due: Psn::new(config.first_psn),
            msn: 0,
            has_refused: false,
            has_failed: false,
            open: None,
            write_at: 0,
            received: Vec::new(),
            receives: VecDeque::new(),
            saved: VecDeque::new(),
            responses: VecDeque::new(),
            completions: VecDeque::new(),
            config: config.clone(),
        })
    }

    /// Adds a buffer of `len` bytes, for one SEND or one WRITE with immediate.
    pub fn post_receive(&mut self, id: u64, len: usize) {
        self.receives.push_back(Receive { id, len });
        if self.has_failed {
            self.flush();
        }
    }

    /// The next receive that has ended.
    pub fn poll_completion(&mut self) -> Option<Completion> {
        self.completions.pop_front()
    }

    /// The memory, which starts at the address `va`.
    pub fn memory(&self) -> &[u8] {
        &self.memory
    }

    /// The same, to fill before it is read.
    pub fn memory_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }

    /// Whether a fatal NAK has ended the connection.
    pub const fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub(crate) const fn due(&self) -> Psn {
        self.due
    }

    pub(crate) fn has_receive(&self) -> bool {
        !self.receives.is_empty()
    }

    #[inline]
    pub(crate) fn take(&mut self, packet: &Packet<'_>) -> Option<Executed> {
        match self.port.admit(&self.config, packet) {
            _ if self.has_failed => None,
            Arrival::Whole(request) if self.config.is_reliable() => self.take_reliably(&request),
            Arrival::Whole(request) => self.take_unreliably(&request),
            Arrival::Malformed(psn) => {
                let is_due = self.config.is_reliable() && psn == self.due.on_wire();
                if is_due && self.config.has(Choice::RefuseMalformed) {
                    self.fail(INVALID);
                }
                None
            }
            Arrival::Dropped => None,
        }
    }

    fn take_reliably(&mut self, request: &Fields<'_>) -> Option<Executed> {
        let psn = self.due.nearest(request.psn);
        if psn < self.due {
            self.answer_duplicate(psn, request);
            return None;
        }
        if psn > self.due {
            if !self.has_refused {
                self.respond(self.due, Body::Nak(Syndrome::NAK_PSN_SEQUENCE_ERROR));
            }
            self.has_refused = true;
            return None;
        }
        self.has_refused = false;
        match self.execute(request) {
            Ok(executed) => return executed,
            Err(nak) if nak.rnr_wait().is_some() => {
                self.has_refused = !self.config.has(Choice::NakAfterRnr);
                self.respond(psn, Body::Nak(nak));
            }
            Err(nak) => self.fail(nak),
        }
        None
    }

    /// After a gap or a fault, all is dropped up to the start of a message, whose PSN is adopted.
    fn take_unreliably(&mut self, request: &Fields<'_>) -> Option<Executed> {
        let psn = self.due.nearest(request.psn);
        if psn != self.due || request.opcode.starts_message() {
            self.open = None;
        }
        self.due = psn;
        self.execute(request).inspect_err(|_| self.open = None).ok().flatten()
    }

    /// Carries out the packet that is due, or gives the NAK that refuses it.
    #[inline]
    fn execute(&mut self, request: &Fields<'_>) -> Result<Option<Executed>, Syndrome> {
        let message =
            message::assemble(self.open, request.opcode, request.len(), request.total(), self.mtu);
        let message = message.map_err(|_| INVALID)?;
        let operation = request.opcode.operation().ok_or(INVALID)?;
        if message.is_doomed() && !self.config.has(Choice::RefuseFullWriteLate) {
            return Err(INVALID);
        }
        if request.takes_receive() && self.receives.is_empty() {
            return Err(Syndrome::rnr_nak(self.config.rnr_timer).unwrap_or(INVALID));
        }

        let mut len = message.len as usize;
        let answer = match operation {
            Operation::Send => self.receive(request).map(|()| None)?,
            Operation::RdmaWrite => self.write(request).map(|()| None)?,
            _ => {
                len = request.target.dma_length as usize;
                Some(self.serve(operation, request)?)
            }
        };
        let first = self.due;
        self.due +=
            if operation == Operation::RdmaReadRequest { span(len as u32, self.mtu) } else { 1 };
        self.open = message.unfinished();
        if self.open.is_none() {
            self.msn = psn::add(self.msn, 1);
            self.complete_receive(operation, len, request.immediate);
        }
        match answer {
            Some(answer) => self.answer(first, request.opcode, answer),
            None if request.ack_req || self.config.has(Choice::AckUnasked) => {
                self.acknowledge(first)
            }
            None => {}
        }
        Ok(self.open.is_none().then_some(Executed { operation, len }))
    }

    fn receive(&mut self, request: &Fields<'_>) -> Result<(), Syndrome> {
        if request.opcode.starts_message() {
            self.received.clear();
        }
        let room = self.receives.front().map_or(0, |it| it.len);
        if self.received.len() + request.payload.len() > room {
            if self.config.is_reliable() {
                self.fail_receive(Status::LOC_LEN_ERR);
            }
            let is_operation_error = self.config.has(Choice::OverflowIsOperationError);
            return Err(if is_operation_error {
                Syndrome::NAK_REMOTE_OPERATIONAL_ERROR
            } else {
                INVALID
            });
        }
        match request.invalidate {
            Some(key) if key != self.config.r_key => return Err(Syndrome::NAK_REMOTE_ACCESS_ERROR),
            Some(_) => self.is_key_valid = false,
            None => {}
        }
        self.received.extend_from_slice(request.payload);
        Ok(())
    }

    #[inline]
    fn write(&mut self, request: &Fields<'_>) -> Result<(), Syndrome> {
        if request.opcode.starts_message() {
            self.write_at = self.locate_data(&request.target)?.start;
        }
        // The assembler has held the message to the length that was located.
        let end = self.write_at + request.payload.len();
        self.memory.get_mut(self.write_at..end).ok_or(INVALID)?.copy_from_slice(request.payload);
        self.write_at = end;
        Ok(())
    }

    /// Carries out a request that has an answer of its own.
    fn serve(&mut self, operation: Operation, request: &Fields<'_>) -> Result<Body, Syndrome> {
        let nothing = Body::Read { data: Vec::new(), sent: 0, goes_on: false, is_new: true };
        let mut target = request.target;
        match operation {
            Operation::RdmaReadRequest => {
                let data = self.memory[self.locate_data(&target)?].to_vec();
                return Ok(Body::Read { data, sent: 0, goes_on: false, is_new: true });
            }
            Operation::Flush => {
                if request.flush.selectivity == Selectivity::REGION {
                    target = Reth { va: self.config.va, dma_length: 0, ..target };
                }
                return self.locate(&target).map(|_| nothing);
            }
            _ if !target.va.is_multiple_of(ATOMIC_SIZE.into()) => return Err(INVALID),
            _ => {}
        }
        let range = self.locate(&target)?;
        let word: &mut [u8; 8] = self.memory[range].first_chunk_mut().ok_or(INVALID)?;
        let original = u64::from_le_bytes(*word);
        *word = match operation {
            Operation::FetchAdd => original.wrapping_add(request.swap_or_add).to_le_bytes(),
            Operation::CompareSwap if original == request.compare => {
                request.swap_or_add.to_le_bytes()
            }
            Operation::CompareSwap => *word,
            _ => *request.payload.first_chunk().ok_or(INVALID)?,
        };
        Ok(if operation == Operation::AtomicWrite { nothing } else { Body::Atomic(original) })
    }

    /// The same as `locate`, but that a READ or a WRITE of no bytes is not checked (C9-88).
    #[inline]
    fn locate_data(&self, target: &Reth) -> Result<Range<usize>, Syndrome> {
        match target.dma_length as usize {
            0 => Ok(0..0),
            len if len > MAX_MESSAGE => Err(INVALID),
            _ => self.locate(target),
        }
    }

    #[inline]
    fn locate(&self, target: &Reth) -> Result<Range<usize>, Syndrome> {
        let start = target.va.wrapping_sub(self.config.va);
        let end = start.saturating_add(target.dma_length.into());
        let has_key = self.is_key_valid && target.r_key == self.config.r_key;
        if !has_key || end > self.memory.len() as u64 {
            return Err(Syndrome::NAK_REMOTE_ACCESS_ERROR);
        }
        Ok(start as usize..end as usize)
    }

    /// Nothing is carried out twice, but a READ is served again from the memory as it is now.
    fn answer_duplicate(&mut self, psn: Psn, request: &Fields<'_>) {
        let operation = request.opcode.operation();
        if matches!(operation, Some(Operation::Send | Operation::RdmaWrite)) {
            let is_own = self.config.has(Choice::AckDuplicatesOwnPsn);
            if request.ack_req || !self.config.has(Choice::IgnoreUnaskedDuplicates) {
                self.acknowledge(if is_own { psn } else { self.due - 1 });
            }
            return;
        }
        let is_it = |it: &&Saved| it.opcode == request.opcode && (it.first..it.end).contains(&psn);
        let Some(&Saved { first, end, original, .. }) = self.saved.iter().find(is_it) else {
            return;
        };
        let data = match operation {
            Some(Operation::CompareSwap | Operation::FetchAdd) => {
                return self.respond(psn, Body::Atomic(original));
            }
            Some(Operation::RdmaReadRequest) => match self.locate_data(&request.target) {
                Ok(range) if psn + span(range.len() as u32, self.mtu) <= end => {
                    self.memory[range].to_vec()
                }
                _ => return,
            },
            _ => Vec::new(),
        };
        let goes_on = psn > first && self.config.has(Choice::ContinueResumedRead);
        self.respond(psn, Body::Read { data, sent: 0, goes_on, is_new: false });
    }

    #[inline]
    fn acknowledge(&mut self, mut psn: Psn) {
        if !self.config.is_reliable() {
            return;
        }
        if self.config.has(Choice::CoalesceAcks)
            && let Some(Response { psn: earlier, body: Body::Ack, .. }) = self.responses.back()
        {
            psn = psn.max(*earlier);
            self.responses.pop_back();
        }
        self.respond(psn, Body::Ack);
    }

    fn answer(&mut self, first: Psn, opcode: Opcode, body: Body) {
        if self.saved.len() == usize::from(self.config.rd_atomic) {
            self.saved.pop_front();
        }
        let original = if let Body::Atomic(original) = body { original } else { 0 };
        self.saved.push_back(Saved { first, end: self.due, opcode, original });
        self.respond(first, body);
    }

    #[inline]
    fn respond(&mut self, psn: Psn, body: Body) {
        self.responses.push_back(Response { psn, msn: self.msn, body });
    }

    #[inline]
    fn complete_receive(&mut self, operation: Operation, len: usize, immediate: Option<u32>) {
        let is_send = operation == Operation::Send;
        if (is_send || immediate.is_some())
            && let Some(Receive { id, .. }) = self.receives.pop_front()
        {
            let data = if is_send { std::mem::take(&mut self.received) } else { Vec::new() };
            self.completions.push_back(Completion {
                id,
                status: Status::SUCCESS,
                len,
                immediate,
                data,
            });
        }
    }

    fn fail_receive(&mut self, status: Status) {
        let failed = self.receives.pop_front().map(|it| Completion {
            id: it.id,
            status,
            ..Default::default()
        });
        self.completions.extend(failed);
    }

    fn fail(&mut self, nak: Syndrome) {
        self.has_failed = true;
        self.respond(self.due, Body::Nak(nak));
        self.flush();
    }

    fn flush(&mut self) {
        while self.has_receive() {
            self.fail_receive(Status::WR_FLUSH_ERR);
        }
    }
}

impl End for Responder {
    #[inline]
    fn handle_packet(&mut self, _now: Duration, packet: &Packet<'_>) {
        self.take(packet);
    }

    fn poll_transmit(&mut self, _now: Duration) -> Option<&[u8]> {
        let Response { psn, msn, body } = self.responses.pop_front()?;
        let mut fields = Fields::answer(Opcode::RC_ACKNOWLEDGE, psn.on_wire(), Syndrome::ACK, msn);
        if self.config.has(Choice::GiveCredits) {
            let credits = self.receives.len().try_into().unwrap_or(u32::MAX);
            fields.aeth.syndrome = Syndrome::ack_with_credits(credits);
        }
        match body {
            Body::Ack => {}
            Body::Nak(nak) => fields.aeth.syndrome = nak,
            Body::Atomic(original) => {
                fields = Fields { opcode: Opcode::RC_ATOMIC_ACKNOWLEDGE, original, ..fields }
            }
            Body::Read { data, sent, goes_on, is_new } => {
                let end = data.len().min(sent + self.mtu as usize);
                let is_last = end == data.len();
                fields.opcode = opcode_at(Opcode::RC_RDMA_READ_RESPONSE_ONLY, !goes_on, is_last);
                if is_new && !is_last && self.config.has(Choice::CountReadAtEnd) {
                    fields.aeth.msn = psn::sub(msn, 1);
                }
                let frame =
                    self.port.pack(&self.config, &Fields { payload: &data[sent..end], ..fields });
                if !is_last {
                    let body = Body::Read { data, sent: end, goes_on: true, is_new };
                    self.responses.push_front(Response { psn: psn + 1, msn, body });
                }
                return frame;
            }
        }
        self.port.pack(&self.config, &fields)
    }
}
