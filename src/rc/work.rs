//! What a user asks of a requester, and what either end reports back.

use std::sync::Arc;

use crate::header::{Operation, Transport};
use crate::packet::rules::MAX_MESSAGE;
use crate::{Error, ErrorKind, Result, codes};

/// The size of the word that an atomic works on.
pub(crate) const ATOMIC_SIZE: u32 = 8;

/// A work request. `va` and `r_key` name memory at the responder, where an atomic works on a little-endian word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of the headers")]
pub enum Work {
    /// Fills the responder's next receive buffer.
    Send { data: Arc<[u8]>, immediate: Option<u32> },
    /// The same, and makes a key of the responder's invalid.
    SendWithInvalidate { data: Arc<[u8]>, r_key: u32 },
    /// With an immediate, it also takes a receive buffer.
    Write { va: u64, r_key: u32, data: Arc<[u8]>, immediate: Option<u32> },
    /// Its completion has the data.
    Read { va: u64, r_key: u32, len: u32 },
    /// Its completion has the word as it was.
    CompareSwap { va: u64, r_key: u32, compare: u64, swap: u64 },
    /// Its completion has the word as it was.
    FetchAdd { va: u64, r_key: u32, add: u64 },
    /// Makes earlier writes to this range globally visible.
    Flush { va: u64, r_key: u32, len: u32 },
    /// Writes one aligned word.
    AtomicWrite { va: u64, r_key: u32, data: [u8; 8] },
}

impl Work {
    /// What it does.
    pub const fn operation(&self) -> Operation {
        match self {
            Self::Send { .. } | Self::SendWithInvalidate { .. } => Operation::Send,
            Self::Write { .. } => Operation::RdmaWrite,
            Self::Read { .. } => Operation::RdmaReadRequest,
            Self::CompareSwap { .. } => Operation::CompareSwap,
            Self::FetchAdd { .. } => Operation::FetchAdd,
            Self::Flush { .. } => Operation::Flush,
            Self::AtomicWrite { .. } => Operation::AtomicWrite,
        }
    }

    pub(crate) fn check(&self, transport: Transport) -> Result<()> {
        let len = if let Self::Read { len, .. } = self { *len as usize } else { self.data().len() };
        if len > MAX_MESSAGE {
            return Err(Error::new(ErrorKind::TooLong, &"work").lengths(len, MAX_MESSAGE));
        }
        if transport == Transport::UC && !matches!(self, Self::Send { .. } | Self::Write { .. }) {
            return Err(Error::new(ErrorKind::NotOnUc, &"work"));
        }
        Ok(())
    }

    /// What its requests carry.
    pub(crate) fn data(&self) -> &[u8] {
        match self {
            Self::Send { data, .. }
            | Self::SendWithInvalidate { data, .. }
            | Self::Write { data, .. } => data,
            Self::AtomicWrite { data, .. } => data,
            _ => &[],
        }
    }
}

/// Whether an ACK does not complete such a request, since it has a response of its own.
pub(crate) const fn needs_answer(operation: Operation) -> bool {
    !matches!(operation, Operation::Send | Operation::RdmaWrite)
}

codes! {
    /// How a work request or a receive ended, numbered as `ibv_wc_status` is.
    pub struct Status(u8) {
        SUCCESS = 0,
        /// The message did not fit the receive buffer.
        LOC_LEN_ERR = 1,
        /// It was cancelled, after an error of another.
        WR_FLUSH_ERR = 5,
        /// The response was of the wrong kind or length.
        BAD_RESP_ERR = 7,
        REM_INV_REQ_ERR = 9,
        REM_ACCESS_ERR = 10,
        REM_OP_ERR = 11,
        RETRY_EXC_ERR = 12,
        RNR_RETRY_EXC_ERR = 13,
    }
}

/// The end of a work request or of a receive. By default it is a success that brought nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Completion {
    /// What it was posted with.
    pub id: u64,
    /// If this is not `SUCCESS`, the other fields mean nothing.
    pub status: Status,
    /// The length of the message that a receive took.
    pub len: usize,
    /// The immediate of that message.
    pub immediate: Option<u32>,
    /// What a SEND or a READ brought, or an atomic's old word.
    pub data: Vec<u8>,
}
