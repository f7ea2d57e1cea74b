//! Finds where a packet lies in a frame.

use super::classify::{check_roce_v2, classify, with_usual_offsets};
use crate::header::{Bth, Opcode};
use crate::packet::const_offsets::Offsets;
use crate::packet::link::Link;
use crate::packet::offsets::HeaderOffsets;
use crate::packet::rules::claimed_end;
use crate::packet::slices::from;
use crate::{Error, ErrorKind, Result};

/// No length field can say more than this of a packet from its BTH on.
const LONGEST_BARE: usize = u16::MAX as usize;

/// All that parsing finds out. It is returned in one register.
#[derive(Clone, Copy)]
pub(in crate::packet) struct Place {
    pub(super) offsets: HeaderOffsets,
    pub(super) opcode: Opcode,
    /// The byte after the ICRC, or 0 if the length field is cut off or leaves no room for the BTH
    /// and the ICRC. It may lie past the bytes.
    pub(super) end: u32,
}

const _: () = assert!(size_of::<Option<Place>>() == size_of::<u64>());

impl Place {
    /// The place of any packet, which may also be sent to `port`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of(link: Link, bytes: &[u8], port: u16) -> Result<Self> {
        match Self::of_usual(link, bytes, port) {
            Some(place) => Ok(place),
            None => Self::of_any(link, bytes, port),
        }
    }

    /// The place of a packet that has usual offsets, and is not cut in its BTH.
    #[inline(never)]
    fn of_usual(link: Link, bytes: &[u8], port: u16) -> Option<Self> {
        with_usual_offsets!(link, bytes, |offsets| return Self::at(offsets, bytes, port));
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(offsets: impl Offsets, bytes: &[u8], port: u16) -> Option<Self> {
        if bytes.len() >= offsets.bth() + Bth::SIZE
            && let Ok(checked) = check_roce_v2(*offsets, bytes, port)
            && checked.bth() == offsets.bth()
        {
            return Some(Self::claimed(*offsets, bytes));
        }
        None
    }

    #[inline(never)]
    fn of_any(link: Link, bytes: &[u8], port: u16) -> Result<Self> {
        if link == Link::Bth && bytes.len() > LONGEST_BARE {
            let error = Error::new(ErrorKind::TooLong, &"packet");
            return Err(error.lengths(bytes.len(), LONGEST_BARE));
        }
        Ok(Self::claimed(check_roce_v2(classify(link, bytes)?, bytes, port)?, bytes))
    }

    /// The place that the first length field claims.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn claimed(offsets: HeaderOffsets, bytes: &[u8]) -> Self {
        Self::ending_at(offsets, bytes, claimed_end(&offsets, bytes).unwrap_or(0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::packet) fn ending_at(offsets: HeaderOffsets, bytes: &[u8], end: usize) -> Self {
        let opcode = Bth::opcode.load(from(bytes, offsets.bth()));
        let end = if end < offsets.least_end() { 0 } else { end.try_into().unwrap_or(0) };
        Self { offsets, opcode, end }
    }
}
