//! The rules that a capture can prove to be broken.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::step::Step;
use crate::header::{Opcode, Reth};
use crate::rc::Rule;
use crate::rc::message::Flaw;

/// A rule of the protocol that a packet breaks: those of [`Rule`] that survive all that a capture can lack.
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
    /// A PSN is used again for another request.
    PsnReused,
    /// A READ is resumed with an address, a key or a length that does not belong to the PSN.
    ReadResumedWrongly,
    /// A request is resent before its RNR wait is over.
    RnrWaitIgnored,
}

impl ViolationKind {
    /// The rule, with its sentence and its source.
    pub const fn rule(self) -> Rule {
        match self {
            Self::MissingFirst => Rule::MissingFirst,
            Self::MissingLast => Rule::MissingLast,
            Self::Interleaved => Rule::Interleaved,
            Self::WrongLength => Rule::WrongLength,
            Self::WrongTotal => Rule::WrongTotal,
            Self::PsnReused => Rule::PsnReused,
            Self::ReadResumedWrongly => Rule::ReadResumedWrongly,
            Self::RnrWaitIgnored => Rule::RnrWaitIgnored,
        }
    }

    /// The name that the command line's JSON uses, such as `missing_first`.
    pub const fn name(self) -> &'static str {
        self.rule().name()
    }
}

/// What shows a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    Order {
        flaw: Flaw,
        previous: Opcode,
    },
    Length {
        len: u32,
        mtu: Option<u32>,
    },
    Total {
        so_far: u64,
        total: u32,
    },
    /// The PSN was that of this other request, or of the same with other operands.
    Reused {
        earlier: Opcode,
    },
    Resumed {
        read_psn: u32,
        read: Reth,
        va: u64,
        len: u32,
    },
    Early {
        after: Duration,
        wait: Duration,
    },
}

/// One packet that breaks a rule. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The number that the packet was given with.
    pub frame: u64,
    /// The rule.
    pub kind: ViolationKind,
    psn: u32,
    opcode: Opcode,
    proof: Proof,
}

impl Violation {
    #[cold]
    pub(super) const fn new(step: &Step, proof: Proof) -> Self {
        let kind = match proof {
            Proof::Order { flaw: Flaw::MissingFirst, .. } => ViolationKind::MissingFirst,
            Proof::Order { flaw: Flaw::MissingLast, .. } => ViolationKind::MissingLast,
            Proof::Order { .. } => ViolationKind::Interleaved,
            Proof::Length { .. } => ViolationKind::WrongLength,
            Proof::Total { .. } => ViolationKind::WrongTotal,
            Proof::Reused { .. } => ViolationKind::PsnReused,
            Proof::Resumed { .. } => ViolationKind::ReadResumedWrongly,
            Proof::Early { .. } => ViolationKind::RnrWaitIgnored,
        };
        Self { frame: step.moment.frame, kind, psn: step.psn, opcode: step.opcode, proof }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { psn, opcode, proof, .. } = *self;
        write!(f, "{opcode} with PSN {psn} ")?;
        match proof {
            Proof::Order { flaw: Flaw::MissingFirst, previous } => {
                write!(f, "has no First: it follows {previous}")
            }
            Proof::Order { flaw: Flaw::MissingLast, previous } => {
                write!(f, "starts a message, but {previous} had no Last")
            }
            Proof::Order { previous, .. } => write!(f, "is inside the message of {previous}"),
            Proof::Length { len: 0, .. } if opcode.ends_message() => f.write_str("is empty"),
            Proof::Length { len, mtu: None } => write!(f, "has {len} bytes, which suits no MTU"),
            Proof::Length { len, mtu: Some(mtu) } => {
                write!(f, "has {len} bytes, and the MTU is {mtu}")
            }
            Proof::Total { so_far, total } => {
                write!(f, "brings the message to {so_far} bytes, and its dma_length is {total}")
            }
            Proof::Reused { earlier } if earlier == opcode => {
                f.write_str("comes again with another length, address, key or operand")
            }
            Proof::Reused { earlier } => write!(f, "uses a PSN that {earlier} has taken"),
            Proof::Resumed { read_psn, read, va, len } => write!(
                f,
                "asks for {len} bytes at {va:#x}, which is not its part of the READ with PSN \
                 {read_psn} of {} bytes at {:#x} and key {:#x}",
                read.dma_length, read.va, read.r_key
            ),
            Proof::Early { after, wait } => {
                write!(f, "is resent {after:?} after an RNR NAK that asks for {wait:?}")
            }
        }
    }
}

impl Serialize for Violation {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record {
            frame: u64,
            kind: &'static str,
            message: String,
        }
        Record { frame: self.frame, kind: self.kind.name(), message: self.to_string() }
            .serialize(out)
    }
}
