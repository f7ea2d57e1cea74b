//! What a responder owes, or may send, for the requests that it has had.

use std::fmt;
use std::time::Duration;

use super::memory::Serial;
use crate::header::NakCode;
use crate::rc::psn::Psn;
use crate::rc::rules::catalogue::Rule;

#[derive(Clone, Debug)]
pub(super) struct Debt {
    /// That of the next packet which pays it.
    pub(super) psn: Psn,
    pub(super) kind: Kind,
    /// The rule that is broken if it is not paid. Without one, it only may be.
    pub(super) rule: Option<Rule>,
    pub(super) since: Duration,
    pub(super) serial: Serial,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// Any response that covers the PSN.
    Ack,
    /// The same, or any ACK at all.
    AckOfDuplicate,
    SequenceNak,
    RnrNak,
    /// `due` is the PSN that was due then. Once that is acknowledged, the responder has chosen not to refuse.
    Refusal {
        codes: Codes,
        due: Psn,
    },
    /// The old word, unless that is no longer known.
    Atomic(Option<u64>),
    Data(Data),
}

/// The rest of the responses to a READ, or the empty one that answers a FLUSH or an ATOMIC WRITE.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Data {
    pub(super) start: usize,
    pub(super) len: u32,
    /// Whether the next is a First or an Only, unless either way is legal.
    pub(super) starts: Option<bool>,
    /// Whether it stops short of the READ that it repeats, so that its last packet may be a Middle.
    pub(super) stops_short: bool,
    /// The request from which on the memory may have been read.
    pub(super) read_since: Serial,
}

/// The fatal NAKs that would be right.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Codes {
    pub(super) invalid: bool,
    pub(super) access: bool,
    pub(super) operation: bool,
}

impl Codes {
    pub(super) const ANY: Self = Self { invalid: true, access: true, operation: true };

    fn each(self) -> impl Iterator<Item = NakCode> {
        let all = [
            (self.invalid, NakCode::INVALID_REQUEST),
            (self.access, NakCode::REMOTE_ACCESS_ERROR),
            (self.operation, NakCode::REMOTE_OPERATIONAL_ERROR),
        ];
        all.into_iter().filter_map(|(is_right, code)| is_right.then_some(code))
    }

    pub(super) fn has(self, code: NakCode) -> bool {
        self.each().any(|it| it == code)
    }

    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// The rule that is broken if none is sent.
    pub(super) const fn rule(self) -> Rule {
        if self.invalid { Rule::InvalidRequestTaken } else { Rule::AccessNotRefused }
    }
}

impl Debt {
    pub(super) const fn is_nak(&self) -> bool {
        matches!(self.kind, Kind::SequenceNak | Kind::RnrNak | Kind::Refusal { .. })
    }

    pub(super) const fn is_answer(&self) -> bool {
        matches!(self.kind, Kind::Atomic(_) | Kind::Data(_))
    }

    /// The start and the length of the data that it is for.
    pub(super) const fn range(&self) -> Option<(usize, u32)> {
        match &self.kind {
            Kind::Data(data) => Some((data.start, data.len)),
            _ => None,
        }
    }

    /// What is left of a READ's answer once a packet of it has come.
    pub(super) fn rest(&self, mtu: u32, now: Duration) -> Option<Self> {
        let Kind::Data(data) = &self.kind else { return None };
        let len = data.len.checked_sub(mtu).filter(|len| *len > 0)?;
        let start = data.start.saturating_add(mtu as usize);
        let kind = Kind::Data(Data { start, len, starts: Some(false), ..*data });
        Some(Self { psn: self.psn + 1, since: now, kind, ..*self })
    }
}

impl fmt::Display for Debt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Ack => f.write_str("an ACK"),
            Kind::AckOfDuplicate => f.write_str("another ACK"),
            Kind::SequenceNak => f.write_str("a sequence NAK"),
            Kind::RnrNak => f.write_str("an RNR NAK"),
            Kind::Refusal { codes, .. } => {
                write!(
                    f,
                    "the NAK {}",
                    Vec::from_iter(codes.each().map(|it| it.to_string())).join(" or ")
                )
            }
            Kind::Atomic(_) => f.write_str("an atomic's answer"),
            Kind::Data(_) => f.write_str("a READ response"),
        }?;
        write!(f, " for PSN {}", self.psn)
    }
}
