//! The pcap format: one header, and then a record for each frame.

use std::io::{self, Write};
use std::time::Duration;

use super::link::{Record, Stored};
use super::parse::{Endian, Parsed, Stop};

pub(crate) const HEADER_SIZE: usize = 24;
const MICROSECONDS: u32 = 0xa1b2_c3d4;
const NANOSECONDS: u32 = 0xa1b2_3c4d;
/// Each magic number, with the nanoseconds in its unit of time and the size of a record's header.
/// The last is that of a patched libpcap, which some routers still write.
const VARIANTS: [(u32, u32, usize); 3] =
    [(MICROSECONDS, 1000, 16), (NANOSECONDS, 1, 16), (0xa1b2_cd34, 1000, 24)];

const LINK_TYPE_AT: usize = 20;
/// The upper half of the link type can say that frames keep their FCS, and how long it is.
const HAS_FCS_LENGTH: u32 = 1 << 26;
const FCS_LENGTH: u32 = 0xf << 28;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    endian: Endian,
    nanos_per_tick: u32,
    record_header: usize,
    pub(crate) link_type: u16,
    has_fcs: bool,
}

impl Header {
    pub(crate) fn is_at(start: &[u8]) -> bool {
        start.len() >= size_of::<u32>() && Self::parse(start).err() != Some(Stop::Corrupt)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Stop> {
        for endian in Endian::BOTH {
            let found = endian.u32(bytes, 0)?;
            if let Some(&(_, nanos_per_tick, record_header)) =
                VARIANTS.iter().find(|(magic, ..)| *magic == found)
            {
                let word = endian.u32(bytes, LINK_TYPE_AT)?;
                let has_fcs = word & HAS_FCS_LENGTH != 0 && word & FCS_LENGTH != 0;
                let link_type = word as u16;
                return Ok(Self { endian, nanos_per_tick, record_header, link_type, has_fcs });
            }
        }
        Err(Stop::Corrupt)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn parse_record(&self, bytes: &[u8]) -> Parsed {
        let header = bytes.first_chunk::<16>().ok_or(Stop::Needs(self.record_header))?;
        let word = |at| self.endian.u32(header, at);
        let (seconds, ticks, captured, original_len) = (word(0)?, word(4)?, word(8)?, word(12)?);
        let len = self.record_header.saturating_add(captured as usize);
        let block = bytes.get(..len).ok_or(Stop::Needs(len))?;
        let nanos =
            u64::from(seconds) * 1_000_000_000 + u64::from(ticks) * u64::from(self.nanos_per_tick);
        let Self { link_type, has_fcs, .. } = *self;
        let stored = Stored { link_type, has_fcs, range: self.record_header..len, original_len };
        Ok((len, Some(Record::of(stored, block, Some(Duration::from_nanos(nanos))))))
    }
}

pub(super) fn write_header(
    out: &mut impl Write,
    has_nanos: bool,
    link_type: u16,
    snap_len: u32,
    has_fcs: bool,
) -> io::Result<()> {
    const VERSION_2_4: u32 = 2 | 4 << 16;
    /// The length counts pairs of bytes.
    const ETHERNET_FCS: u32 = HAS_FCS_LENGTH | 2 << FCS_LENGTH.trailing_zeros();
    let magic = if has_nanos { NANOSECONDS } else { MICROSECONDS };
    let link = u32::from(link_type) | if has_fcs { ETHERNET_FCS } else { 0 };
    out.write_all([magic, VERSION_2_4, 0, 0, snap_len, link].map(u32::to_le_bytes).as_flattened())
}
