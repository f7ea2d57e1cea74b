//! What a conversation is made from, and what it is.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Result;
use crate::header::{Mtu, Operation, Transport};
use crate::packet::Envelope;
use crate::rc::{Config, Role};

/// What a receiver expects, and what is to happen on the way to it. Start from [`new`](Self::new), and
/// change the fields that matter to you.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Connection {
    /// The envelope of the requests. Responses get its [`reply`](Envelope::reply).
    pub envelope: Envelope,
    /// RC, or UC, which has only SENDs and WRITEs and no responses.
    pub transport: Transport,
    /// The queue pair that responses go to: 0x12 by default.
    pub requester_qp: u32,
    /// The queue pair that requests go to: 0x11 by default.
    pub responder_qp: u32,
    /// The requester's P_Key, which is that of the default partition unless you change it. The
    /// responder is always a full member of the partition, since two limited members cannot talk.
    pub p_key: u16,
    /// The PSN that the responder expects first. With `None`, the default, each conversation
    /// [chooses its own](Conversation::first_psn), often just before the wrap.
    pub first_psn: Option<u32>,
    /// The PSN that the requester expects first. Only a handshake shows it.
    pub responder_psn: u32,
    /// 1024 bytes by default.
    pub mtu: Mtu,
    /// The key of the responder's memory: 0x1234 by default.
    pub r_key: u32,
    /// The address of that memory: 0x1000 by default.
    pub va: u64,
    /// Its size: 16 KiB by default. It starts as zeros.
    pub memory_len: usize,
    /// Those to choose from: `Send`, `RdmaWrite`, `RdmaReadRequest`, `CompareSwap` and `FetchAdd` by default.
    /// There are `Flush` and `AtomicWrite` too.
    pub operations: Vec<Operation>,
    /// Whether a SEND or a WRITE may have an immediate, which is the default.
    pub immediates: bool,
    /// How many messages there are: 1 to 16 by default. A fault can add one, or end them early.
    pub messages: RangeInclusive<usize>,
    /// The longest message, which is otherwise four MTUs. A fault can need a longer one.
    pub max_len: Option<usize>,
    /// The probability that the network loses a packet, in either direction.
    pub loss: f64,
    /// The probability that it delivers a request twice.
    pub repeat: f64,
    /// The probability that it lets later requests overtake one.
    pub reorder: f64,
    /// The probability that the responder has no receive buffer ready. Leave it at 0 for a receiver that
    /// always has one.
    pub rnr: f64,
    /// Whether a REQ, a REP and an RTU come first.
    pub handshake: bool,
    /// The one fault to plant.
    pub fault: Option<Fault>,
}

macro_rules! faults {
    ($($(#[$doc:meta])* $Fault:ident = $name:literal,)*) => {
        /// A breach of the protocol, in packets whose CRCs and lengths are correct. On RC, each one
        /// except `StalePsn` and `FuturePsn` gets a NAK that ends the conversation. On UC, the message is dropped.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Fault {
            $($(#[$doc])* $Fault,)*
        }

        impl Fault {
            /// Every fault.
            pub const ALL: &'static [Self] = &[$(Self::$Fault),*];

            /// The name that the command line uses, such as `missing-first`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Fault => $name,)*
                }
            }
        }
    };
}

faults! {
    /// A message starts with its Middle, which has the PSN that is due.
    MissingFirst = "missing-first",
    /// A message starts where the Last of another is due.
    MissingLast = "missing-last",
    /// A packet of another operation stands inside a message.
    Interleaved = "interleaved",
    /// A Middle has less than an MTU.
    ShortMiddle = "short-middle",
    /// A WRITE's packets do not come to its `dma_length`.
    WrongTotal = "wrong-total",
    /// Some or all of an access lies outside the memory.
    OutsideWindow = "outside-window",
    /// An access has another key.
    WrongKey = "wrong-key",
    /// An extra packet has a PSN that is past. On RC it must not be carried out.
    StalePsn = "stale-psn",
    /// An extra packet has a PSN that is not yet due. On RC it must not be carried out.
    FuturePsn = "future-psn",
}

/// Which way a packet goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// To the responder.
    Request,
    /// From the responder.
    Response,
}

/// One packet of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sent {
    /// Which way it goes.
    pub direction: Direction,
    /// When it passes the tap, counted from the start.
    pub time: Duration,
    /// The frame, which starts with the link of the envelope's framing.
    pub bytes: Vec<u8>,
}

/// A message that a right responder has carried out to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// What it did.
    pub operation: Operation,
    /// How many bytes it moved.
    pub len: usize,
    /// What a SEND delivered. It is empty for other operations.
    pub data: Vec<u8>,
    /// The immediate, if it had one.
    pub immediate: Option<u32>,
}

/// The packets of a connection, and what a right responder ends up with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conversation {
    /// The PSN that the responder has to expect first.
    pub first_psn: u32,
    /// Both directions' packets, in order.
    pub packets: Vec<Sent>,
    /// The messages that it has completed, in order. On RC, their number is its MSN.
    pub completed: Vec<Completion>,
    /// Its memory. A WRITE that fails partway leaves what its earlier packets wrote, and an atomic reads
    /// and writes a little-endian number.
    pub memory: Vec<u8>,
    /// The fault that was planted.
    pub fault: Option<Fault>,
}

impl Direction {
    pub(super) const fn of(sender: Role) -> Self {
        match sender {
            Role::Requester => Self::Request,
            Role::Responder => Self::Response,
        }
    }
}

impl Connection {
    /// An RC connection on a perfect network, with no fault and no handshake.
    pub fn new(envelope: Envelope) -> Self {
        use Operation::{CompareSwap, FetchAdd, RdmaReadRequest, RdmaWrite, Send};
        let Config {
            transport, requester_qp, responder_qp, p_key, mtu, r_key, va, memory_len, ..
        } = Config::new(envelope);
        Self {
            envelope,
            transport,
            requester_qp,
            responder_qp,
            p_key,
            first_psn: None,
            responder_psn: 0,
            mtu,
            r_key,
            va,
            memory_len,
            operations: vec![Send, RdmaWrite, RdmaReadRequest, CompareSwap, FetchAdd],
            immediates: true,
            messages: 1..=16,
            max_len: None,
            loss: 0.0,
            repeat: 0.0,
            reorder: 0.0,
            rnr: 0.0,
            handshake: false,
            fault: None,
        }
    }

    pub(super) fn longest(&self) -> Result<usize> {
        Ok(self.max_len.unwrap_or(4 * self.mtu.bytes()?))
    }
}
