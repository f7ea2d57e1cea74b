//! Chooses the messages, and the fault.

use super::settings::{Connection, Fault};
use crate::header::{Operation, Transport};
use crate::rc::Work;
use crate::rc::dice::Dice;
use crate::rc::work::ATOMIC_SIZE;
use crate::{Error, ErrorKind, Result};

/// Each payload starts at one of this many places in the pool.
const STARTS: usize = 4096;
const WORD: usize = ATOMIC_SIZE as usize;

/// A fault that no work request can express.
pub(super) enum Twist {
    /// The packet with this index in the message is changed, each time that it is sent.
    Packet(i64, Change),
    /// An extra packet comes before the message, this far from the PSN that is due.
    Stray(i64, Work),
}

pub(super) enum Change {
    IntoMiddle,
    IntoOnly(Work),
    Shorten(usize),
    Total(u32),
}

pub(super) struct Plan<'a> {
    connection: &'a Connection,
    operations: Vec<Operation>,
    mtu: usize,
    pub(super) longest: usize,
    /// The bytes that all payloads are cut from.
    pool: Vec<u8>,
    /// How many messages are still to come, and how many will be when the faulty one has.
    left: usize,
    left_after_fault: usize,
}

impl<'a> Plan<'a> {
    pub(super) fn new(connection: &'a Connection, dice: &mut Dice) -> Result<Self> {
        let mtu = connection.mtu.bytes()?;
        let is_possible = |operation: &Operation| match operation {
            Operation::Send | Operation::RdmaWrite => true,
            _ if connection.transport != Transport::RC => false,
            Operation::RdmaReadRequest | Operation::Flush => true,
            Operation::CompareSwap | Operation::FetchAdd | Operation::AtomicWrite => {
                words(connection) > 0
            }
            _ => false,
        };
        let operations = Vec::from_iter(connection.operations.iter().copied().filter(is_possible));
        if operations.is_empty() || connection.messages.is_empty() {
            let field = if operations.is_empty() { &"operations" } else { &"messages" };
            return Err(Error::new(ErrorKind::NoChoice, &"connection").in_field(field));
        }
        if connection.fault.is_some() && connection.memory_len < 3 * mtu {
            return Err(
                Error::short(&"connection", connection.memory_len, 3 * mtu).in_field(&"memory_len")
            );
        }
        let fewest = *connection.messages.start();
        let count = fewest + dice.index(connection.messages.end() - fewest + 1);
        let left = count.max(connection.fault.is_some().into());
        let longest = connection.longest()?;
        let pool = dice.bytes(longest.max(3 * mtu) + STARTS);
        Ok(Self {
            connection,
            operations,
            mtu,
            longest,
            pool,
            left,
            left_after_fault: dice.index(left),
        })
    }

    pub(super) fn next(&mut self, dice: &mut Dice) -> Option<(Work, Option<Twist>)> {
        self.left = self.left.checked_sub(1)?;
        if let Some(fault) = self.connection.fault
            && self.left == self.left_after_fault
        {
            return Some(self.faulty(fault, dice));
        }
        let operation = self.operations[dice.index(self.operations.len())];
        let room =
            if operation == Operation::Send { usize::MAX } else { self.connection.memory_len };
        let len = dice.length(self.longest.min(room), self.mtu);
        let va = self.address(operation, len, dice);
        Some((self.work(operation, va, self.connection.r_key, len, dice), None))
    }

    /// An address at which the access lies within the memory.
    fn address(&self, operation: Operation, len: usize, dice: &mut Dice) -> u64 {
        let Connection { va, memory_len, .. } = *self.connection;
        if is_on_word(operation) {
            return va.next_multiple_of(WORD as u64)
                + (dice.index(words(self.connection)) * WORD) as u64;
        }
        let room = memory_len.saturating_sub(len);
        va + if dice.below(8) == 7 { room } else { dice.index(room + 1) } as u64
    }

    fn work(&self, operation: Operation, va: u64, r_key: u32, len: usize, dice: &mut Dice) -> Work {
        let start = dice.index(STARTS);
        let data = || self.pool[start..start + len].into();
        let has_immediate = self.connection.immediates && dice.below(4) == 3;
        let immediate = has_immediate.then(|| dice.below(1 << 32) as u32);
        match operation {
            Operation::Send => Work::Send { data: data(), immediate },
            Operation::RdmaWrite => Work::Write { va, r_key, data: data(), immediate },
            Operation::RdmaReadRequest => Work::Read { va, r_key, len: len as u32 },
            Operation::Flush => Work::Flush { va, r_key, len: len as u32 },
            Operation::FetchAdd => Work::FetchAdd { va, r_key, add: dice.next() },
            // Memory starts as zeros, so a comparison with 0 is the one that can succeed.
            Operation::CompareSwap => {
                Work::CompareSwap { va, r_key, compare: dice.below(2), swap: dice.next() }
            }
            _ => Work::AtomicWrite { va, r_key, data: dice.next().to_le_bytes() },
        }
    }

    /// A message of three packets, or an atomic, with the fault.
    fn faulty(&self, fault: Fault, dice: &mut Dice) -> (Work, Option<Twist>) {
        use Operation::{RdmaWrite, Send};
        let is_fitting = |operation: &Operation| match fault {
            Fault::WrongTotal => *operation == RdmaWrite,
            Fault::OutsideWindow | Fault::WrongKey => *operation != Send,
            _ => matches!(operation, Send | RdmaWrite),
        };
        let fitting = Vec::from_iter(self.operations.iter().copied().filter(is_fitting));
        let operation = fitting.get(dice.index(fitting.len())).copied().unwrap_or(RdmaWrite);
        let len = 2 * self.mtu + 1 + dice.index(self.mtu);
        let mut va = self.address(operation, len, dice);
        let mut r_key = self.connection.r_key;
        let single = |operation, dice: &mut Dice| {
            let len = 1 + dice.index(self.mtu);
            self.work(operation, self.address(operation, len, dice), r_key, len, dice)
        };

        let twist = match fault {
            Fault::MissingFirst => Some(Twist::Packet(0, Change::IntoMiddle)),
            Fault::MissingLast => Some(Twist::Packet(2, Change::IntoOnly(single(operation, dice)))),
            Fault::Interleaved => {
                let other = single(if operation == Send { RdmaWrite } else { Send }, dice);
                Some(Twist::Packet(1, Change::IntoOnly(other)))
            }
            Fault::ShortMiddle => {
                Some(Twist::Packet(1, Change::Shorten(1 + dice.index(self.mtu - 1))))
            }
            Fault::WrongTotal => {
                // Both lengths lie within the memory, so that the total alone is wrong.
                va = self.connection.va;
                let other = 1 + dice.index(3 * self.mtu - 1);
                Some(Twist::Packet(0, Change::Total((other + usize::from(other >= len)) as u32)))
            }
            Fault::OutsideWindow => {
                va = self.address_outside(operation, len, dice);
                None
            }
            Fault::WrongKey => {
                r_key ^= 1 << dice.below(32);
                None
            }
            Fault::StalePsn | Fault::FuturePsn => {
                let reach = if dice.below(2) == 0 { 4 } else { (1 << 23) - 1 };
                let distance = 1 + dice.below(reach) as i64;
                Some(Twist::Stray(
                    if fault == Fault::StalePsn { -distance } else { distance },
                    single(operation, dice),
                ))
            }
        };
        (self.work(operation, va, r_key, len, dice), twist)
    }

    fn address_outside(&self, operation: Operation, len: usize, dice: &mut Dice) -> u64 {
        let Connection { va, memory_len, .. } = *self.connection;
        let len = if is_on_word(operation) { WORD } else { len } as u64;
        let step = if is_on_word(operation) { len } else { 1 };
        // A receiver's bounds check is most likely to be wrong by exactly one byte.
        let reach = if dice.below(2) == 0 { 1 } else { len };
        let over = 1 + dice.below(reach);
        let outside = match dice.below(4) {
            0 => va.wrapping_sub(over),
            1 => over.wrapping_neg(),
            _ => (va + memory_len as u64 - len).wrapping_add(over).wrapping_add(step - 1),
        };
        outside / step * step
    }
}

fn is_on_word(operation: Operation) -> bool {
    matches!(operation, Operation::CompareSwap | Operation::FetchAdd | Operation::AtomicWrite)
}

/// How many aligned words the memory has.
fn words(connection: &Connection) -> usize {
    connection.memory_len.saturating_sub(connection.va.wrapping_neg() as usize % WORD) / WORD
}
