//! Makes both directions of a connection: valid, with losses and resends, or with one fault.
//!
//! ```
//! use ibpack::conversation::{Connection, Direction};
//! use ibpack::header::Framing;
//! use ibpack::packet::Envelope;
//!
//! let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
//! (connection.responder_qp, connection.loss) = (0x22, 0.1);
//! let conversation = connection.seeded(7)?;
//! for packet in conversation.packets.iter().filter(|packet| packet.direction == Direction::Request) {
//!     // Give `packet.bytes` to your receiver.
//! }
//! // Its memory must now be `conversation.memory`.
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! The packets are those that a tap at the responder sees: a request that the network loses is not among
//! them, and a response that it loses is. Nothing is sent anywhere.

mod choices;
mod exchange;
mod plan;
mod responder;
mod wire;

use std::ops::RangeInclusive;
use std::time::Duration;

use self::choices::Choices;
pub(crate) use self::choices::Random;
use crate::header::{Bth, Mtu, Operation, Reth, Transport, p_key};
use crate::packet::Envelope;
use crate::{Error, ErrorKind, Result};

/// The most bytes of memory, and the most that the messages of one conversation can come to.
const LARGEST: usize = 1 << 30;
/// What a message counts as at least, for its headers and its answer.
const OVERHEAD: usize = 512;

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
    /// The P_Key of all packets, which is that of the default partition unless you change it.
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
    /// The probability that it lets the next request overtake one.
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

impl Connection {
    /// An RC connection on a perfect network, with no fault and no handshake.
    pub fn new(envelope: Envelope) -> Self {
        use Operation::{CompareSwap, FetchAdd, RdmaReadRequest, RdmaWrite, Send};
        Self {
            envelope,
            transport: Transport::RC,
            requester_qp: 0x12,
            responder_qp: 0x11,
            p_key: p_key::DEFAULT,
            first_psn: None,
            responder_psn: 0,
            mtu: Mtu::MTU_1024,
            r_key: 0x1234,
            va: 0x1000,
            memory_len: 16 << 10,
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

    /// The conversation for a seed. The same seed gives the same bytes.
    ///
    /// # Errors
    ///
    /// If a value is out of its range, no operation suits the transport and the memory, the memory is too
    /// small for the fault, or the memory or all the messages together could be above 1 GiB.
    pub fn seeded(&self, seed: u64) -> Result<Conversation> {
        self.collect(&mut Random(seed))
    }

    /// The same conversation, but each packet goes to `each` and [`packets`](Conversation::packets) stays
    /// empty, so that memory does not grow with resends.
    ///
    /// # Errors
    ///
    /// As for [`seeded`](Self::seeded), or the first that `each` returns.
    pub fn stream<E: From<Error>>(
        &self,
        seed: u64,
        each: impl FnMut(Sent) -> Result<(), E>,
    ) -> Result<Conversation, E> {
        self.converse(&mut Random(seed), each)
    }

    /// The conversation that a fuzzer's bytes choose. When they run out, nothing more goes wrong.
    ///
    /// # Errors
    ///
    /// As for [`seeded`](Self::seeded), whatever the bytes are.
    #[cfg(feature = "arbitrary")]
    pub fn arbitrary(&self, u: &mut arbitrary::Unstructured<'_>) -> Result<Conversation> {
        self.collect(u)
    }

    fn collect(&self, choices: &mut impl Choices) -> Result<Conversation> {
        let mut packets = Vec::new();
        let conversation = self.converse::<Error>(choices, |packet| {
            packets.push(packet);
            Ok(())
        })?;
        Ok(Conversation { packets, ..conversation })
    }

    fn converse<E: From<Error>>(
        &self,
        choices: &mut impl Choices,
        each: impl FnMut(Sent) -> Result<(), E>,
    ) -> Result<Conversation, E> {
        self.check()?;
        // Half of all conversations start so near the wrap that they are likely to cross it.
        let reach = if choices.below(2) == 0 { 16 } else { 1 << 24 };
        let chosen = crate::header::psn::sub(0, 1 + choices.below(reach) as u32);
        let first_psn = self.first_psn.unwrap_or(chosen);
        exchange::run(self, first_psn, &plan::Plan::new(self, choices)?, choices, each)
    }

    fn check(&self) -> Result<()> {
        let wrong = |kind, field| Error::new(kind, &"connection").in_field(field);
        if ![Transport::RC, Transport::UC].contains(&self.transport) {
            return Err(
                wrong(ErrorKind::Unsupported, &"transport").values(self.transport.0.into(), 0)
            );
        }
        let chances = [
            (self.loss, &"loss"),
            (self.repeat, &"repeat"),
            (self.reorder, &"reorder"),
            (self.rnr, &"rnr"),
        ];
        if let Some((_, field)) =
            chances.into_iter().find(|(chance, _)| !(0.0..=1.0).contains(chance))
        {
            return Err(wrong(ErrorKind::NotAProbability, field));
        }
        let longest = self.longest()?.saturating_add(OVERHEAD);
        for (len, field) in [
            (self.memory_len, &"memory_len"),
            (longest.saturating_mul(*self.messages.end()), &"messages"),
        ] {
            if len > LARGEST {
                return Err(wrong(ErrorKind::TooLong, field).lengths(len, LARGEST));
            }
        }
        if self.va.checked_add(self.memory_len as u64).is_none() {
            return Err(Reth::va.invalid(ErrorKind::Unsupported, self.va));
        }
        [self.first_psn.unwrap_or(0), self.responder_psn]
            .into_iter()
            .try_for_each(|psn| Bth::psn.check(psn))?;
        [self.requester_qp, self.responder_qp].into_iter().try_for_each(|qp| Bth::dest_qp.check(qp))
    }

    fn longest(&self) -> Result<usize> {
        Ok(self.max_len.unwrap_or(4 * self.mtu.bytes()?))
    }
}

/// Any framing, transport and MTU, on any network, with or without a fault. The other settings are those of
/// [`Connection::new`].
#[cfg(feature = "arbitrary")]
impl arbitrary::Arbitrary<'_> for Conversation {
    fn arbitrary(u: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Self> {
        let mut it = Connection::new(Envelope::new(*u.choose(crate::header::Framing::ALL)?));
        (it.transport, it.mtu) =
            (*u.choose(&[Transport::RC, Transport::UC])?, Mtu(u.int_in_range(1..=5)?));
        [it.loss, it.repeat, it.reorder, it.rnr] =
            u.arbitrary::<[bool; 4]>()?.map(|it| if it { 0.1 } else { 0.0 });
        (it.handshake, it.fault) = (u.arbitrary()?, u.arbitrary()?);
        it.arbitrary(u).map_err(|_| arbitrary::Error::IncorrectFormat)
    }
}

#[cfg(feature = "arbitrary")]
impl arbitrary::Arbitrary<'_> for Fault {
    fn arbitrary(u: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Self> {
        u.choose(Self::ALL).copied()
    }
}
