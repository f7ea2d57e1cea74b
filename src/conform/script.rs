//! One run as data: the messages, and what is done to their packets. A packet is named by its message and its index
//! there, so that a script still makes sense when a part of it is taken out.

use crate::header::{Mtu, Opcode, Syndrome, Transport};
use crate::rc::{Choice, Work};

/// Where a script has the memory. A device's own address and key are put in when it is played.
pub(super) const VA: u64 = 0x1000;
/// The right key. Any other says which bits of the device's key are flipped.
pub(super) const KEY: u32 = 0x1234;
/// A mishap that never ends.
pub(super) const ALWAYS: u8 = u8::MAX;

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) transport: Transport,
    pub(super) mtu: Mtu,
    pub(super) first_psn: u32,
    /// Unless it is the suite's own.
    pub(super) p_key: Option<u16>,
    pub(super) rd_atomic: u8,
    pub(super) retry: u8,
    pub(super) rnr_retry: u8,
    /// Unless it is one that suits the device's latency.
    pub(super) rnr_timer: Option<u8>,
    pub(super) memory_len: usize,
    pub(super) messages: Vec<Work>,
    pub(super) steps: Vec<Step>,
    pub(super) peer: Peer,
}

/// How a requester's peer behaves.
#[derive(Clone, Debug, Default)]
pub(super) struct Peer {
    pub(super) choices: Vec<Choice>,
    /// It answers at once, and does not first wait for the requester to fall silent.
    pub(super) is_eager: bool,
    pub(super) posting: Posting,
    /// How far its memory lies above [`VA`].
    pub(super) offset: i64,
    /// At the end it waits for longer than the timeout.
    pub(super) lingers: bool,
}

/// When a requester is given each message.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Posting {
    #[default]
    AtOnce,
    /// When the one before it is complete.
    OneByOne,
    /// When the answers so far have arrived, whatever those say.
    Staggered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub(super) message: usize,
    pub(super) index: i64,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// Gives a responder a buffer of this size.
    Receive(usize),
    /// Sends the packet to a responder. If it is hurried, the next follows before the responder has reacted.
    Request { twist: Twist, asks: bool, is_hurried: bool },
    /// Befalls a requester's packet, or the response with its PSN, the first so many times.
    Mishap(Mishap, u8),
}

/// How a packet differs from the right one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Twist {
    None,
    /// Its PSN is this much later.
    Shift(i64),
    /// It has another opcode, with that one's headers.
    Opcode(Opcode),
    /// It has another opcode, and keeps its own headers.
    BareOpcode(Opcode),
    /// Its payload has this length.
    Len(usize),
    /// Its `dma_length` is this.
    Total(u32),
    /// Its address is this, wherever the memory is.
    Va(u64),
    /// These bits of its key are flipped.
    OtherKey(u32),
    /// It asks for a solicited event, and has the MigReq bit that adapters set.
    Solicited,
    /// Its AETH has this syndrome.
    Syndrome(Syndrome),
    /// Its payload is inverted.
    OtherData,
    /// Its pad is not zeros.
    DirtyPad,
    BadIcrc,
    /// These bits of its queue pair are flipped.
    OtherQp(u32),
    /// These bits of its P_Key are flipped.
    OtherPKey(u16),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mishap {
    LoseRequest,
    /// The same, and a sequence NAK says so whether or not another packet follows.
    LoseAndNak,
    RepeatRequest,
    /// It finds no receive buffer.
    NotReady,
    /// It finds an empty one.
    NoRoom,
    LoseResponse,
    RepeatResponse,
    /// The response comes after the next one.
    DelayResponse,
    /// The response comes now, and again after this many others.
    EchoResponse(u8),
    /// A twisted response comes in its place.
    TwistResponse(Twist),
}

impl Script {
    /// An MTU in a script is always one of the five.
    pub(super) fn mtu(&self) -> u32 {
        self.mtu.bytes().unwrap_or(1) as u32
    }

    /// How many PSNs come before the packet.
    pub(super) fn offset_of(&self, step: &Step) -> i64 {
        self.messages[..step.message].iter().map(|work| work.span(self.mtu())).sum::<i64>()
            + step.index
    }
}
