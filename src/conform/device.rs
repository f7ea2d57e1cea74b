//! What is said to a device under test, and what it says back.

use std::time::Duration;

use crate::flags;
use crate::rc::{Completion, Config, Role, Work};

flags! {
    /// The operations that a device has. A case that needs another is unsupported.
    pub struct Operations(u8) {
        /// With and without an immediate.
        SEND = 0x01,
        /// With and without an immediate.
        WRITE = 0x02,
        READ = 0x04,
        COMPARE_SWAP = 0x08,
        FETCH_ADD = 0x10,
        /// SEND with invalidate, of the key of the memory.
        INVALIDATE = 0x20,
        FLUSH = 0x40,
        ATOMIC_WRITE = 0x80,
    }
}

impl Operations {
    /// SEND, WRITE, READ and the two atomics.
    pub const USUAL: Self = Self(0x1f);
    /// Every one.
    pub const ALL: Self = Self(u8::MAX);

    pub(super) const fn of(work: &Work) -> Self {
        match work {
            Work::Send { .. } => Self::SEND,
            Work::SendWithInvalidate { .. } => Self::INVALIDATE,
            Work::Write { .. } => Self::WRITE,
            Work::Read { .. } => Self::READ,
            Work::CompareSwap { .. } => Self::COMPARE_SWAP,
            Work::FetchAdd { .. } => Self::FETCH_ADD,
            Work::Flush { .. } => Self::FLUSH,
            Work::AtomicWrite { .. } => Self::ATOMIC_WRITE,
        }
    }

    /// Each of them alone.
    pub(super) fn each(self) -> impl Iterator<Item = Self> {
        (0..u8::BITS).map(|bit| Self(1 << bit)).filter(move |one| self.contains(*one))
    }

    /// As the protocol spells them, with commas between.
    pub(super) fn words(self) -> String {
        self.to_string().to_lowercase().replace('|', ",")
    }
}

#[derive(Clone, Debug)]
pub enum Command {
    Start(Role, Box<Config>),
    Receive { id: u64, len: usize },
    Post { id: u64, work: Work },
    Packet(Vec<u8>),
    Wait(Duration),
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Ready(Offer),
    Unsupported,
    Packet(Duration, Vec<u8>),
    Complete(Duration, Completion),
    Memory(Vec<u8>),
    /// The last of each reply.
    Ok(Duration),
}

/// What a device has chosen for a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    pub qp: u32,
    pub r_key: u32,
    pub va: u64,
    pub operations: Operations,
    pub timeout: Option<Duration>,
    pub latency: Option<Duration>,
}

/// Why a device could not be judged, as a sentence about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub message: String,
    /// Whether finding it out took long, so that it is not worth a second run.
    pub is_slow: bool,
}

impl Trouble {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self { message: message.to_string(), is_slow: false }
    }
}

/// The most events in one reply.
pub const MOST_EVENTS: usize = 4096;

/// A way to a device.
pub trait Channel {
    /// The reply, whose last event is `Ok`. After trouble, the next command is a `Start`.
    fn ask(&mut self, command: &Command) -> Result<Vec<Event>, Trouble>;

    /// The device has made no sense, and is to be started afresh.
    fn abandon(&mut self) {}
}
