//! How large WQEs are: a header, and then entries or inline bytes.

use super::{SqBase, SqSendHdr, SqSge};
use crate::nic::UNIT;
use crate::{Error, ErrorKind, Result};

const STATIC_SLOTS: u8 = 8;

const fn with_entries(entries: usize) -> usize {
    entries.saturating_mul(SqSge::SIZE).saturating_add(SqBase::SIZE)
}

/// The `wqe_size` of a send with this many entries.
///
/// # Errors
///
/// If that is too wide for the field.
pub fn wqe_size(entries: usize) -> Result<u8> {
    SqSendHdr::wqe_size.fit(with_entries(entries) / UNIT)
}

/// The `wqe_size` of a send with this many bytes inline.
///
/// # Errors
///
/// If that is too wide for the field.
pub fn inline_wqe_size(len: usize) -> Result<u8> {
    wqe_size(len.div_ceil(SqSge::SIZE))
}

/// The `wqe_size` of a receive. One with no entries is given a single entry of size 0.
///
/// # Errors
///
/// If that is too wide for the field.
pub fn receive_wqe_size(entries: usize) -> Result<u8> {
    wqe_size(entries.max(1))
}

/// The bytes in the largest send WQE of a queue pair that asks for these limits.
#[doc(alias = "bnxt_re_get_wqe_size")]
pub fn largest_send_wqe(max_entries: usize, max_inline: usize) -> usize {
    let round_up = |bytes: usize| bytes.div_ceil(SqBase::SIZE).saturating_mul(SqBase::SIZE);
    match max_inline {
        0 => with_entries(max_entries),
        _ => round_up(with_entries(max_entries).max(max_inline.saturating_add(SqBase::SIZE))),
    }
}

/// How a send ring gives out its slots of 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WqeMode {
    /// Eight for every WQE, which leaves room for six entries or 96 inline bytes.
    Static,
    /// As many as each WQE needs.
    Variable,
}

impl WqeMode {
    /// The slots that a WQE takes in the ring.
    ///
    /// # Errors
    ///
    /// If the WQE is too large for static mode.
    pub fn ring_slots(self, wqe_size: u8) -> Result<u8> {
        match self {
            Self::Variable => Ok(wqe_size),
            Self::Static if wqe_size <= STATIC_SLOTS => Ok(STATIC_SLOTS),
            Self::Static => {
                Err(too_large(usize::from(wqe_size) * UNIT, usize::from(STATIC_SLOTS) * UNIT))
            }
        }
    }

    /// The inline bytes that a new queue pair is granted. Its send WQEs are one header larger.
    ///
    /// # Errors
    ///
    /// If its largest WQE would exceed what `device_max_entries` allows.
    pub fn inline_capacity(
        self,
        max_entries: usize,
        max_inline: usize,
        device_max_entries: usize,
    ) -> Result<usize> {
        let (wanted, limit) =
            (largest_send_wqe(max_entries, max_inline), with_entries(device_max_entries));
        if wanted > limit {
            return Err(too_large(wanted, limit));
        }
        Ok(if self == Self::Static { limit } else { wanted } - SqBase::SIZE)
    }
}

fn too_large(bytes: usize, limit: usize) -> Error {
    let error = Error::new(ErrorKind::TooLong, SqSendHdr::LAYOUT.name_ref());
    error.in_field(SqSendHdr::wqe_size.field().name_ref()).lengths(bytes, limit)
}
