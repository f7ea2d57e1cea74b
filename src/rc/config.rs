//! What the two ends of a connection have agreed on, and what each may choose for itself.

use std::time::Duration;

use crate::header::{Bth, Mtu, Reth, Syndrome, Transport, p_key};
use crate::packet::Envelope;
use crate::{Error, ErrorKind, Result};

/// The most bytes of a responder's memory.
pub(crate) const LARGEST_MEMORY: usize = 1 << 30;
/// The most that a count of three bits can say. For RNR retries it means that there is no limit.
pub(crate) const MOST_RETRIES: u8 = 7;

/// One connection, in which requests go one way. Start from [`new`](Self::new), and change the fields that
/// matter to you.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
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
    /// The PSN of the first request: 0 by default.
    pub first_psn: u32,
    /// 1024 bytes by default.
    pub mtu: Mtu,
    /// The key of the responder's memory: 0x1234 by default.
    pub r_key: u32,
    /// The address of that memory: 0x1000 by default.
    pub va: u64,
    /// Its size: 16 KiB by default, and at most 1 GiB. It starts as zeros.
    pub memory_len: usize,
    /// The most READs and atomics that may be open, and how many the responder can answer again: 16 by default.
    pub rd_atomic: u8,
    /// How long the requester waits for an answer: 1 ms by default. Zero turns the timer off.
    pub timeout: Duration,
    /// How often it then sends again, up to 7, which is the default.
    pub retry: u8,
    /// The same after RNR NAKs. The default of 7 means without end.
    pub rnr_retry: u8,
    /// The code of the wait that an RNR NAK asks for. The default of 12 is 0.64 ms.
    pub rnr_timer: u8,
    /// The most packets that our requester sends while none is acknowledged: 64 by default.
    pub window: u32,
    /// The longest that an end takes to react, which only [`Rules`](super::Rules) look at: 100 µs by default.
    pub latency: Duration,
    /// Where our own ends take the less usual of two legal ways. By default they take none.
    pub choices: Vec<Choice>,
}

/// One of the two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The end that sends requests.
    Requester,
    /// The end that carries them out.
    Responder,
}

macro_rules! choices {
    ($($(#[$doc:meta])* $Choice:ident = $name:literal,)*) => {
        /// Something that is legal either way. [`Rules`](super::Rules) accept an end with any of these.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Choice {
            $($(#[$doc])* $Choice,)*
        }

        impl Choice {
            /// Every choice.
            pub const ALL: &'static [Self] = &[$(Self::$Choice),*];

            /// Its name, such as `coalesce-acks`.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

choices! {
    /// The responder merges the ACKs that wait to be sent.
    CoalesceAcks = "coalesce-acks",
    /// It acknowledges new packets that did not ask.
    AckUnasked = "ack-unasked",
    /// It ignores a duplicate that does not ask for an ACK.
    IgnoreUnaskedDuplicates = "ignore-unasked-duplicates",
    /// Its ACKs give the number of its receive buffers.
    GiveCredits = "give-credits",
    /// Its MSN counts a READ only in the last response.
    CountReadAtEnd = "count-read-at-end",
    /// It acknowledges a duplicate with that packet's PSN, and not the latest.
    AckDuplicatesOwnPsn = "ack-duplicates-own-psn",
    /// It answers a resumed READ with a Middle or a Last, as if it had not been interrupted.
    ContinueResumedRead = "continue-resumed-read",
    /// It sends one sequence NAK for the packets behind an RNR NAK.
    NakAfterRnr = "nak-after-rnr",
    /// It writes a First or a Middle that fills the `dma_length`, and refuses the next packet.
    RefuseFullWriteLate = "refuse-full-write-late",
    /// It calls a SEND that is too long for its buffer an operation error, and not an invalid request.
    OverflowIsOperationError = "overflow-is-operation-error",
    /// It refuses a packet that has a reserved opcode or lacks headers, and does not drop it.
    RefuseMalformed = "refuse-malformed",
    /// The requester asks for an ACK in every packet.
    AskEveryPacket = "ask-every-packet",
    /// It waits for its timer when an answer shows that an earlier one is missing.
    WaitForTimer = "wait-for-timer",
    /// It counts a NAK, or an answer that skips another, against its retries.
    CountNaks = "count-naks",
    /// It fails a request whose response is of the wrong kind or length, and does not drop that.
    FailOnBadResponse = "fail-on-bad-response",
}

impl Config {
    /// An RC connection with the defaults.
    pub fn new(envelope: Envelope) -> Self {
        Self {
            envelope,
            transport: Transport::RC,
            requester_qp: 0x12,
            responder_qp: Bth::default().dest_qp,
            p_key: p_key::DEFAULT,
            first_psn: 0,
            mtu: Mtu::MTU_1024,
            r_key: 0x1234,
            va: 0x1000,
            memory_len: 16 << 10,
            rd_atomic: 16,
            timeout: Duration::from_millis(1),
            retry: MOST_RETRIES,
            rnr_retry: MOST_RETRIES,
            rnr_timer: 12,
            window: 64,
            latency: Duration::from_micros(100),
            choices: Vec::new(),
        }
    }

    /// The MTU in bytes, if every value is within its range.
    pub(crate) fn check(&self) -> Result<u32> {
        let wrong = |kind, field| Error::new(kind, &"connection").in_field(field);
        if ![Transport::RC, Transport::UC].contains(&self.transport) {
            return Err(
                wrong(ErrorKind::Unsupported, &"transport").values(self.transport.0.into(), 0)
            );
        }
        if self.memory_len > LARGEST_MEMORY {
            return Err(
                wrong(ErrorKind::TooLong, &"memory_len").lengths(self.memory_len, LARGEST_MEMORY)
            );
        }
        if self.va.checked_add(self.memory_len as u64).is_none() {
            return Err(Reth::va.invalid(ErrorKind::Unsupported, self.va));
        }
        for (count, field) in [(self.retry, &"retry"), (self.rnr_retry, &"rnr_retry")] {
            if count > MOST_RETRIES {
                return Err(
                    wrong(ErrorKind::TooWide, field).values(count.into(), MOST_RETRIES.into())
                );
            }
        }
        for (count, field) in [(self.rd_atomic.into(), &"rd_atomic"), (self.window, &"window")] {
            if count == 0 {
                return Err(wrong(ErrorKind::Unsupported, field));
            }
        }
        if !self.admits(Role::Responder, self.p_key) {
            return Err(wrong(ErrorKind::Unsupported, &"p_key").values(self.p_key.into(), 0));
        }
        Syndrome::rnr_nak(self.rnr_timer)
            .map_err(|error| error.in_header(&"connection").in_field(&"rnr_timer"))?;
        Bth::psn.check(self.first_psn)?;
        for (qp, field) in
            [(self.requester_qp, &"requester_qp"), (self.responder_qp, &"responder_qp")]
        {
            Bth::dest_qp
                .check(qp)
                .map_err(|error| error.in_header(&"connection").in_field(field))?;
        }
        Ok(self.mtu.bytes()? as u32)
    }

    #[inline]
    pub(crate) const fn p_key_of(&self, role: Role) -> u16 {
        match role {
            Role::Requester => self.p_key,
            Role::Responder => self.p_key | p_key::FULL_MEMBER,
        }
    }

    /// Whether the end in this role takes a packet with this P_Key.
    #[inline]
    pub(crate) const fn admits(&self, role: Role, p_key: u16) -> bool {
        p_key::matches(p_key, self.p_key_of(role))
    }

    pub(crate) fn has(&self, choice: Choice) -> bool {
        self.choices.contains(&choice)
    }

    pub(crate) fn is_reliable(&self) -> bool {
        self.transport == Transport::RC
    }

    pub(crate) const fn qp_of(&self, role: Role) -> u32 {
        match role {
            Role::Requester => self.requester_qp,
            Role::Responder => self.responder_qp,
        }
    }

    /// That of the packets which this end sends.
    pub(crate) fn envelope_of(&self, role: Role) -> Envelope {
        match role {
            Role::Requester => self.envelope,
            Role::Responder => self.envelope.reply(),
        }
    }
}

impl Role {
    /// The other end.
    #[must_use]
    pub const fn peer(self) -> Self {
        match self {
            Self::Requester => Self::Responder,
            Self::Responder => Self::Requester,
        }
    }

    /// `requester` or `responder`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Requester => "requester",
            Self::Responder => "responder",
        }
    }
}
