//! A right responder: what it carries out, and what it answers.

use std::collections::HashMap;
use std::ops::Range;

use super::plan::{ATOMIC_SIZE, Request};
use super::{Completion, Connection};
use crate::header::{Operation, Syndrome, Transport};

/// The code for a wait of 0.64 ms.
const RNR_TIMER: u8 = 12;

/// What a responder answers with. A PSN is counted as [`Request::at`] is.
#[derive(Clone, Debug)]
pub(super) enum Response {
    Acknowledge(i64, Syndrome),
    /// All the responses to one READ, with the memory that they carry.
    Data(i64, Range<usize>),
    Atomic(i64, u64),
}

/// A SEND or a WRITE that has begun.
struct Open {
    operation: Operation,
    data: Vec<u8>,
    len: usize,
    /// The memory that a WRITE has yet to fill.
    unfilled: Range<usize>,
}

pub(super) struct Responder<'a> {
    connection: &'a Connection,
    mtu: usize,
    pub(super) memory: Vec<u8>,
    pub(super) completed: Vec<Completion>,
    pub(super) expected: i64,
    /// Whether a NAK has ended the connection.
    pub(super) has_failed: bool,
    /// A gap gets one NAK, and what follows it is dropped.
    has_refused: bool,
    open: Option<Open>,
    /// What each atomic returned, for its duplicates.
    atomics: HashMap<i64, u64>,
}

impl<'a> Responder<'a> {
    pub(super) fn new(connection: &'a Connection, mtu: usize) -> Self {
        Self {
            connection,
            mtu,
            memory: vec![0; connection.memory_len],
            completed: Vec::new(),
            expected: 0,
            has_failed: false,
            has_refused: false,
            open: None,
            atomics: HashMap::new(),
        }
    }

    /// `is_unready` is asked if the request needs a receive buffer.
    pub(super) fn receive(
        &mut self,
        request: &Request,
        payload: &[u8],
        is_unready: impl FnOnce() -> bool,
    ) -> Option<Response> {
        if self.connection.transport == Transport::UC {
            // After a gap, and inside a message, all is dropped up to the start of the next.
            if request.at != self.expected || request.is_first {
                self.open = None;
            }
            self.expected = request.at + 1;
            return self.carry_out(request, payload).ok().and(None);
        }
        if request.at < self.expected {
            return self.answer_again(request);
        }
        let takes_a_buffer = match request.operation {
            Operation::Send => request.is_first,
            _ => request.immediate.is_some(),
        };
        let refusal = if request.at > self.expected {
            Some(Syndrome::NAK_PSN_SEQUENCE_ERROR).filter(|_| !self.has_refused)?
        } else if takes_a_buffer && is_unready() {
            Syndrome::rnr_nak(RNR_TIMER).ok()?
        } else {
            match self.carry_out(request, payload) {
                Ok(response) => {
                    (self.expected, self.has_refused) = (self.expected + request.span, false);
                    let ack = request
                        .wants_ack
                        .then_some(Response::Acknowledge(request.at, Syndrome::ACK));
                    return response.or(ack);
                }
                Err(fatal) => {
                    self.has_failed = true;
                    fatal
                }
            }
        };
        self.has_refused = true;
        Some(Response::Acknowledge(self.expected, refusal))
    }

    /// A duplicate is not carried out again, but for a READ.
    fn answer_again(&self, request: &Request) -> Option<Response> {
        Some(match request.operation {
            Operation::RdmaReadRequest => Response::Data(request.at, self.locate(request).ok()?),
            _ if request.needs_an_answer() => {
                Response::Atomic(request.at, *self.atomics.get(&request.at)?)
            }
            _ => Response::Acknowledge(self.expected - 1, Syndrome::ACK),
        })
    }

    fn carry_out(
        &mut self,
        request: &Request,
        payload: &[u8],
    ) -> Result<Option<Response>, Syndrome> {
        let (operation, len) = (request.operation, payload.len());
        let mut open = match (self.open.take(), request.is_first) {
            (None, true) => {
                let unfilled =
                    if operation == Operation::Send { 0..0 } else { self.locate(request)? };
                let data = Vec::with_capacity(if operation == Operation::Send {
                    request.total
                } else {
                    0
                });
                Open { operation, data, len: 0, unfilled }
            }
            (Some(open), false) if open.operation == operation => open,
            _ => return Err(Syndrome::NAK_INVALID_REQUEST),
        };
        let target = open.unfilled.clone();
        let is_right = match (operation, request.is_last) {
            (Operation::RdmaWrite, true) => len == target.len(),
            (Operation::RdmaWrite, false) => len == self.mtu && len < target.len(),
            (_, is_last) => is_last || len == self.mtu,
        };
        if !is_right {
            return Err(Syndrome::NAK_INVALID_REQUEST);
        }
        open.len += if request.needs_an_answer() { target.len() } else { len };
        let mut response = None;
        match operation {
            Operation::Send => open.data.extend_from_slice(payload),
            Operation::RdmaWrite => {
                self.memory[target][..len].copy_from_slice(payload);
                open.unfilled.start += len;
            }
            Operation::RdmaReadRequest => response = Some(Response::Data(request.at, target)),
            _ => response = Some(self.atomic(request, target)),
        }
        if request.is_last {
            self.completed.push(Completion {
                operation,
                len: open.len,
                data: open.data,
                immediate: request.immediate,
            });
        } else {
            self.open = Some(open);
        }
        Ok(response)
    }

    fn atomic(&mut self, request: &Request, target: Range<usize>) -> Response {
        let (word, [operand, compare]) = (&mut self.memory[target], request.operands);
        let old = u64::from_le_bytes(word.first_chunk().copied().unwrap_or([0; ATOMIC_SIZE]));
        let new = match request.operation {
            Operation::FetchAdd => old.wrapping_add(operand),
            _ if old == compare => operand,
            _ => old,
        };
        word.copy_from_slice(&new.to_le_bytes());
        self.atomics.insert(request.at, old);
        Response::Atomic(request.at, old)
    }

    /// The memory that a request names, if its key is right and all of it is there.
    fn locate(&self, request: &Request) -> Result<Range<usize>, Syndrome> {
        let start = request
            .va
            .checked_sub(self.connection.va)
            .and_then(|start| usize::try_from(start).ok());
        let range = start.and_then(|start| Some(start..start.checked_add(request.total)?));
        let is_allowed = |range: &Range<usize>| {
            range.end <= self.memory.len() && request.r_key == self.connection.r_key
        };
        range.filter(is_allowed).ok_or(Syndrome::NAK_REMOTE_ACCESS_ERROR)
    }
}
