//! What a flow did.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::message::MtuSource;
use super::record;
use crate::header::{NakCode, Opcode, Transport};
use crate::packet::address::Address;

/// The packets from one address to one queue pair: the sender's requests, and its responses to the
/// peer's. Mirror copies count among `packets` and `mirror_copies`, and nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flow {
    /// The sender.
    #[serde(serialize_with = "record::text")]
    pub src: Address,
    /// The receiver.
    #[serde(serialize_with = "record::text")]
    pub dst: Address,
    /// The receiver's queue pair.
    pub dest_qp: u32,
    /// That of the first packet which is no CNP.
    #[serde(serialize_with = "record::transport")]
    pub transport: Transport,
    /// The sender's own queue pair, if the other direction has been found.
    pub peer_qp: Option<u32>,
    /// The path MTU, if a CM exchange or a long message has shown it.
    pub mtu: Option<u32>,
    /// All of the flow's packets.
    pub packets: u64,
    /// Those that are requests, resent ones included.
    pub requests: u64,
    /// The payload of requests and READ responses, each PSN counted once.
    pub bytes: u64,
    /// The time from the first packet to the last, if they have times.
    #[serde(skip)]
    pub duration: Option<Duration>,
    /// The messages whose last packet was seen. One that was resent counts once.
    pub messages: Messages,
    /// The places where the requests or the READ responses skipped PSNs.
    pub gaps: Gaps,
    /// The PSNs that those gaps had when they were first seen.
    pub missing_psns: u64,
    /// Requests whose PSN had been seen before.
    pub resent: u64,
    /// Sequence NAKs for requests that had been seen in order, and so were lost after the capture point.
    pub lost_past_capture: u64,
    /// How often the requests went back with no NAK to ask for it, as they do when an ACK is late or lost.
    /// It is 0 unless the other direction has been found.
    pub timeouts: u64,
    /// Packets that a mirror has shown a second time.
    pub mirror_copies: u64,
    /// ACKs, atomic ones included.
    pub acks: u64,
    /// NAKs other than RNR NAKs.
    pub naks: u64,
    /// NAKs that say that the receiver is not ready.
    pub rnr_naks: u64,
    /// The frame and the code of the first NAK that ends the connection.
    #[serde(serialize_with = "record::fatal_nak")]
    pub fatal_nak: Option<(u64, NakCode)>,
    /// Congestion notifications.
    pub cnps: u64,
    /// Packets whose IP header has ECN's mark, "congestion experienced".
    pub ecn_marks: u64,
    /// Packets whose BTH has `fecn`, with which an InfiniBand switch marks congestion.
    pub fecn_marks: u64,
    /// Packets whose ICRC is wrong. They are followed all the same, since a mirror can be the cause.
    pub bad_icrcs: u64,
    /// The time from the end of a request to its answer, as the capture point saw it.
    #[serde(rename = "ack_latency_ns")]
    pub ack_latency: Option<Latency>,
    /// The first [`MAX_VIOLATIONS`](Self::MAX_VIOLATIONS) violations.
    pub violations: Vec<Violation>,
    /// How many there are in all.
    pub violation_count: u64,
    #[serde(skip)]
    pub(super) mtu_source: MtuSource,
}

impl Flow {
    /// The most violations of one flow that are kept.
    pub const MAX_VIOLATIONS: usize = 32;

    pub(super) fn new([src, dst]: [Address; 2], dest_qp: u32) -> Self {
        Self {
            src,
            dst,
            dest_qp,
            transport: Transport::CNP,
            peer_qp: None,
            mtu: None,
            packets: 0,
            requests: 0,
            bytes: 0,
            duration: None,
            messages: Messages::default(),
            gaps: Gaps::default(),
            missing_psns: 0,
            resent: 0,
            lost_past_capture: 0,
            timeouts: 0,
            mirror_copies: 0,
            acks: 0,
            naks: 0,
            rnr_naks: 0,
            fatal_nak: None,
            cnps: 0,
            ecn_marks: 0,
            fecn_marks: 0,
            bad_icrcs: 0,
            ack_latency: None,
            violations: Vec::new(),
            violation_count: 0,
            mtu_source: MtuSource::Cm,
        }
    }

    /// The payload's rate, if the flow lasted any time.
    pub fn bits_per_second(&self) -> Option<f64> {
        let seconds = self.duration.filter(|duration| !duration.is_zero())?.as_secs_f64();
        Some(self.bytes as f64 * 8.0 / seconds)
    }

    pub(super) fn add_violation(&mut self, violation: Violation) {
        self.violation_count += 1;
        if self.violations.len() < Self::MAX_VIOLATIONS {
            self.violations.push(violation);
        }
    }
}

/// How many messages there were of each operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the operation that it is named after")]
pub struct Messages {
    pub send: u64,
    pub write: u64,
    pub read: u64,
    pub atomic: u64,
}

/// How many gaps there were, by whose loss they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gaps {
    /// Never filled, but acknowledged: the receiver got what the capture lacks.
    pub capture: u64,
    /// Followed by a sequence NAK, or by a resend from the gap on.
    pub network: u64,
    /// Filled later, with nothing sent again.
    pub reordered: u64,
    /// With nothing after it that tells.
    pub unknown: u64,
}

/// Times from a request to its answer. A request that was resent gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latency {
    /// How many were measured.
    pub samples: u64,
    /// The shortest.
    pub min: Duration,
    /// The longest.
    pub max: Duration,
    total: Duration,
}

impl Latency {
    /// Their mean.
    pub fn mean(&self) -> Duration {
        Duration::try_from_secs_f64(self.total.as_secs_f64() / self.samples as f64)
            .unwrap_or(self.max)
    }

    pub(super) fn with(so_far: Option<Self>, sample: Duration) -> Self {
        let old =
            so_far.unwrap_or(Self { samples: 0, min: sample, max: sample, total: Duration::ZERO });
        let (min, max) = (old.min.min(sample), old.max.max(sample));
        Self { samples: old.samples + 1, min, max, total: old.total.saturating_add(sample) }
    }
}

/// A rule of the protocol that a packet breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ViolationKind {
    /// A Middle or a Last follows the end of a message.
    MissingFirst,
    /// A message starts before one of the same operation has ended.
    MissingLast,
    /// A packet of another operation stands inside a message.
    Interleaved,
    /// A First or a Middle is not one MTU long, a Last is empty, or a packet is above the MTU.
    WrongLength,
    /// The packets of a WRITE or a READ do not come to its `dma_length`.
    WrongTotal,
}

impl ViolationKind {
    /// The name that the command line's JSON uses, such as `missing_first`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::MissingFirst => "missing_first",
            Self::MissingLast => "missing_last",
            Self::Interleaved => "interleaved",
            Self::WrongLength => "wrong_length",
            Self::WrongTotal => "wrong_total",
        }
    }
}

/// One packet that breaks a rule. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The number that the packet was given with.
    pub frame: u64,
    /// The rule.
    pub kind: ViolationKind,
    pub(super) psn: u32,
    pub(super) opcode: Opcode,
    pub(super) previous: Opcode,
    /// The length that was found, and the MTU or the `dma_length`. An MTU that is not known is 0.
    pub(super) lengths: [u64; 2],
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { psn, opcode, previous, lengths: [found, expected], .. } = *self;
        write!(f, "{opcode} with PSN {psn} ")?;
        match self.kind {
            ViolationKind::MissingFirst => write!(f, "has no First: it follows {previous}"),
            ViolationKind::MissingLast => write!(f, "starts a message, but {previous} had no Last"),
            ViolationKind::Interleaved => write!(f, "is inside the message of {previous}"),
            ViolationKind::WrongLength if found == 0 && opcode.ends_message() => {
                f.write_str("is empty")
            }
            ViolationKind::WrongLength if expected == 0 => {
                write!(f, "has {found} bytes, which suits no MTU")
            }
            ViolationKind::WrongLength => write!(f, "has {found} bytes, and the MTU is {expected}"),
            ViolationKind::WrongTotal => {
                write!(f, "brings the message to {found} bytes, and its dma_length is {expected}")
            }
        }
    }
}
