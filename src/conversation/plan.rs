//! Chooses the messages, cuts them into requests and plants the fault.

use std::ops::Range;

use super::choices::{Choices, Random};
use super::{Connection, Fault};
use crate::header::{Operation, Transport};
use crate::{Error, ErrorKind, Result};

/// Within a long message, one packet in this many asks for an ACK.
const ACK_EVERY: usize = 8;
/// Each payload starts at one of this many places in the pool.
const STARTS: usize = 4096;
pub(super) const ATOMIC_SIZE: usize = 8;

/// One request packet.
#[derive(Clone, Debug)]
pub(super) struct Request {
    /// Its PSN, counted from the first and on past the wrap.
    pub(super) at: i64,
    /// How many PSNs it takes.
    pub(super) span: i64,
    pub(super) operation: Operation,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    pub(super) wants_ack: bool,
    /// Where its payload is in the pool.
    pub(super) payload: Range<usize>,
    pub(super) va: u64,
    pub(super) r_key: u32,
    /// The length of the whole message.
    pub(super) total: usize,
    /// What to swap in or to add, and what to compare with.
    pub(super) operands: [u64; 2],
    pub(super) immediate: Option<u32>,
}

impl Request {
    /// Whether only a response of its own completes it.
    pub(super) fn needs_an_answer(&self) -> bool {
        !matches!(self.operation, Operation::Send | Operation::RdmaWrite)
    }
}

pub(super) struct Plan {
    pub(super) requests: Vec<Request>,
    /// The bytes that all payloads are cut from.
    pub(super) pool: Vec<u8>,
    /// An extra packet, and the request before which it comes. Its `at` counts from the PSN that is due.
    pub(super) stray: Option<(usize, Request)>,
}

struct Planner<'a, C> {
    connection: &'a Connection,
    choices: &'a mut C,
    operations: Vec<Operation>,
    mtu: usize,
    requests: Vec<Request>,
}

impl Plan {
    pub(super) fn new(connection: &Connection, choices: &mut impl Choices) -> Result<Self> {
        let (mtu, longest) = (connection.mtu.bytes()?, connection.longest()?);
        let is_possible = |operation: &Operation| match operation {
            Operation::Send | Operation::RdmaWrite => true,
            Operation::RdmaReadRequest => connection.transport == Transport::RC,
            Operation::CompareSwap | Operation::FetchAdd => {
                connection.transport == Transport::RC && atomic_places(connection) > 0
            }
            _ => false,
        };
        let operations = Vec::from_iter(connection.operations.iter().copied().filter(is_possible));
        let (fewest, most) = connection.messages.clone().into_inner();
        if operations.is_empty() || fewest > most {
            let field = if operations.is_empty() { &"operations" } else { &"messages" };
            return Err(Error::new(ErrorKind::NoChoice, &"connection").in_field(field));
        }
        if connection.fault.is_some() && connection.memory_len < 3 * mtu {
            let error = Error::short(&"connection", connection.memory_len, 3 * mtu);
            return Err(error.in_field(&"memory_len"));
        }
        let count =
            (fewest + choices.index(most - fewest + 1)).max(connection.fault.is_some().into());
        let (faulty, mut random) = (choices.index(count), Random(choices.below(1 << 16)));
        let words = (longest.max(4 * mtu) + STARTS).div_ceil(8);
        let pool = Vec::from_iter((0..words).map(|_| random.next().to_le_bytes())).into_flattened();

        let (mut planner, mut stray) =
            (Planner { connection, choices, operations, mtu, requests: Vec::new() }, None);
        for index in 0..count {
            match connection.fault.filter(|_| index == faulty) {
                Some(fault) => stray = planner.plant(fault),
                None => planner.add_any(longest),
            }
        }
        let (mut requests, mut at) = (planner.requests, 0);
        for request in &mut requests {
            (request.at, at) = (at, at + request.span);
        }
        Ok(Self { requests, pool, stray })
    }
}

/// How many aligned words the memory has.
fn atomic_places(connection: &Connection) -> usize {
    connection.memory_len.saturating_sub(connection.va.wrapping_neg() as usize % ATOMIC_SIZE)
        / ATOMIC_SIZE
}

impl<C: Choices> Planner<'_, C> {
    fn add_any(&mut self, longest: usize) {
        let operation = self.operations[self.choices.index(self.operations.len())];
        let longest = if operation == Operation::Send {
            longest
        } else {
            longest.min(self.connection.memory_len)
        };
        // Receivers go wrong most often at lengths near a multiple of the MTU.
        let len = match self.choices.below(4) {
            0 => (self.choices.index(longest / self.mtu + 1) * self.mtu + self.choices.index(3))
                .saturating_sub(1),
            _ => self.choices.index(longest + 1),
        };
        self.add(operation, len.min(longest));
    }

    /// Adds a right message, and gives the place of its first request.
    fn add(&mut self, operation: Operation, len: usize) -> usize {
        let Self { connection, choices, mtu, requests, .. } = self;
        let is_atomic = matches!(operation, Operation::CompareSwap | Operation::FetchAdd);
        let (va, total) = if is_atomic {
            let place = choices.index(atomic_places(connection)) * ATOMIC_SIZE;
            (connection.va.next_multiple_of(ATOMIC_SIZE as u64) + place as u64, ATOMIC_SIZE)
        } else {
            let room = connection.memory_len.saturating_sub(len);
            (
                connection.va
                    + if choices.below(8) == 7 { room } else { choices.index(room + 1) } as u64,
                len,
            )
        };
        // Memory starts as zeros, so a comparison with 0 is the one that can succeed.
        let operands = if is_atomic { [choices.below(u64::MAX), choices.below(2)] } else { [0; 2] };
        let (start, packets) = (choices.index(STARTS), total.div_ceil(*mtu).max(1));
        let mut request = Request {
            at: 0,
            span: 1,
            operation,
            is_first: true,
            is_last: true,
            wants_ack: connection.transport == Transport::RC,
            payload: start..start,
            va,
            r_key: connection.r_key,
            total,
            operands,
            immediate: None,
        };
        let place = requests.len();
        if request.needs_an_answer() {
            request.span = packets as i64;
            requests.push(request);
            return place;
        }
        let immediate =
            (connection.immediates && choices.below(4) == 3).then(|| choices.below(1 << 32) as u32);
        requests.extend((0..packets).map(|index| {
            let is_last = index + 1 == packets;
            Request {
                is_first: index == 0,
                is_last,
                wants_ack: request.wants_ack && (is_last || (index + 1).is_multiple_of(ACK_EVERY)),
                payload: start + index * *mtu..start + len.min((index + 1) * *mtu),
                immediate: immediate.filter(|_| is_last),
                ..request.clone()
            }
        }));
        place
    }

    /// One of the connection's operations that is among `wanted`, or else a WRITE.
    fn choose(&mut self, wanted: impl Fn(&Operation) -> bool) -> Operation {
        let fitting = Vec::from_iter(self.operations.iter().copied().filter(wanted));
        fitting.get(self.choices.index(fitting.len())).copied().unwrap_or(Operation::RdmaWrite)
    }

    /// Adds a message with the fault. For a wrong PSN, it adds a right one and gives the stray packet.
    fn plant(&mut self, fault: Fault) -> Option<(usize, Request)> {
        use Operation::{RdmaWrite, Send};
        let (connection, mtu) = (self.connection, self.mtu);
        let operation = match fault {
            Fault::WrongTotal => RdmaWrite,
            Fault::OutsideWindow | Fault::WrongKey => self.choose(|it| *it != Send),
            _ => self.choose(|it| matches!(it, Send | RdmaWrite)),
        };
        // Three packets: a First, a Middle and a Last.
        let len = 2 * mtu + 1 + self.choices.index(mtu);
        let first = self.add(operation, len);
        let mut single = |operation| {
            let len = 1 + self.choices.index(mtu);
            self.add(operation, len);
            self.requests.pop()
        };
        match fault {
            Fault::MissingFirst => drop(self.requests.remove(first)),
            Fault::MissingLast => self.requests[first + 2] = single(operation)?,
            Fault::Interleaved => {
                let other = single(if operation == Send { RdmaWrite } else { Send })?;
                self.requests.insert(first + 1, other);
            }
            Fault::ShortMiddle => {
                self.requests[first + 1].payload.end -= 1 + self.choices.index(mtu - 1)
            }
            Fault::WrongTotal => {
                // Both lengths lie within the memory, so that the total alone is wrong.
                let other = 1 + self.choices.index(3 * mtu - 1);
                let request = &mut self.requests[first];
                (request.va, request.total) = (connection.va, other + usize::from(other >= len));
            }
            Fault::OutsideWindow => {
                let (request, end) =
                    (&mut self.requests[first], connection.va + connection.memory_len as u64);
                let step = if request.total == ATOMIC_SIZE { ATOMIC_SIZE } else { 1 } as u64;
                // A receiver's bounds check is most likely to be wrong by exactly one byte.
                let reach = if self.choices.below(2) == 0 { 1 } else { request.total as u64 };
                let over = 1 + self.choices.below(reach);
                let va = match self.choices.below(4) {
                    0 => connection.va.wrapping_sub(over),
                    1 => over.wrapping_neg(),
                    _ => (end - request.total as u64).wrapping_add(over).wrapping_add(step - 1),
                };
                request.va = va / step * step;
            }
            Fault::WrongKey => self.requests[first].r_key ^= 1 << self.choices.below(32),
            Fault::StalePsn | Fault::FuturePsn => {
                let stray = single(operation)?;
                let reach = if self.choices.below(2) == 0 { 4 } else { (1 << 23) - 1 };
                let distance = 1 + self.choices.below(reach) as i64;
                return Some((
                    first,
                    Request {
                        at: if fault == Fault::StalePsn { -distance } else { distance },
                        ..stray
                    },
                ));
            }
        }
        None
    }
}
