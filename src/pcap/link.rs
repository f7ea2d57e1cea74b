//! The link types, and the headers that some put before each frame.

use std::ops::Range;
use std::time::Duration;

use crate::frame::{Frame, Start, Unsupported};
use crate::layout;
use crate::packet::{DialectRef, Link};

pub(crate) const ETHERNET: u16 = 1;
pub(crate) const RAW_IP: u16 = 101;
pub(crate) const ERF: u16 = 197;
const SLL: u16 = 113;
const IPV4: u16 = 228;
const IPV6: u16 = 229;
const INFINIBAND: u16 = 247;
const SLL2: u16 = 276;
/// What some systems write for raw IP.
const RAW_ALIASES: [u16; 2] = [12, 14];

pub(crate) const ERF_INFINIBAND: u8 = 21;
const ERF_ETHERNET: [u8; 4] = [2, 11, 16, 20];
const ERF_ETHERNET_PAD: usize = 2;

layout! {
    /// The header of an ERF record, as ibdump writes it.
    pub(crate) struct Erf: 16 bytes, Network {
        /// Seconds in the upper half and a binary fraction in the lower, little-endian.
        timestamp: [u8; 8] = 0, 64;
        extended: bool     = 64, 1;
        kind: u8           = 65, 7;
        flags: u8          = 72, 8;
        rlen: u16          = 80, 16;
        _                  = 96, 16;
        wlen: u16          = 112, 16;
    }

    struct ErfExtension: 8 bytes, Network {
        more: bool = 0, 1;
        _          = 1, 63;
    }
}

/// What a block of a capture holds.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) link: Result<Link, Unsupported>,
    /// Where the frame is in the block.
    pub(crate) range: Range<usize>,
    pub(crate) time: Option<Duration>,
    /// Whether the capture says that the frame ends with its FCS.
    pub(crate) has_fcs: bool,
    pub(crate) stored: Option<Stored>,
}

/// A record as its file has it, with any header that its link type puts first.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub(crate) link_type: u16,
    /// Whether the frame had its FCS before any snap length cut it.
    pub(crate) has_fcs: bool,
    pub(crate) range: Range<usize>,
    pub(crate) original_len: u32,
}

impl Record {
    pub(crate) const fn without_frame(cause: Unsupported) -> Self {
        Self { link: Err(cause), range: 0..0, time: None, has_fcs: false, stored: None }
    }

    /// Finds the frame in what a block stores.
    #[inline]
    pub(crate) fn of(stored: Stored, block: &[u8], time: Option<Duration>) -> Self {
        let link_type = stored.link_type;
        let range = stored.range.clone();
        let has_fcs = stored.has_fcs && range.len() == stored.original_len as usize;
        let whole = Self { link: Ok(Link::Ethernet), range, time, has_fcs, stored: Some(stored) };
        if link_type == ETHERNET { whole } else { whole.behind_header(link_type, block) }
    }

    fn behind_header(self, link_type: u16, block: &[u8]) -> Self {
        let data = &block[self.range.clone()];
        let start = match link_type {
            INFINIBAND => Link::InfiniBand.into(),
            RAW_IP | IPV4 | IPV6 => Link::Ip.into(),
            _ if RAW_ALIASES.contains(&link_type) => Link::Ip.into(),
            SLL => Start::Sll,
            SLL2 => Start::Sll2,
            ERF => {
                return self
                    .in_erf(data)
                    .unwrap_or(Self { link: Err(Unsupported::TooShort), ..self });
            }
            _ => return Self { link: Err(Unsupported::LinkType(link_type)), ..self },
        };
        match start.locate(data) {
            Some((link, at)) => {
                Self { link: Ok(link), range: self.range.start + at..self.range.end, ..self }
            }
            None => Self { link: Err(Unsupported::TooShort), ..self },
        }
    }

    fn in_erf(&self, data: &[u8]) -> crate::Result<Self> {
        let header = Erf::unpack(data)?;
        let (mut start, mut more) = (Erf::SIZE, header.extended);
        while more {
            more = ErfExtension::more.get(&data[start..])?;
            start += ErfExtension::SIZE;
        }
        let (link, start) = match header.kind {
            ERF_INFINIBAND => (Ok(Link::InfiniBand), start),
            kind if ERF_ETHERNET.contains(&kind) => (Ok(Link::Ethernet), start + ERF_ETHERNET_PAD),
            kind => (Err(Unsupported::ErfType(kind)), start),
        };
        // `rlen` can exceed what was stored, and what was stored can end with filler.
        let end = data.len().min(start + usize::from(header.wlen));
        let range = self.range.start + start.min(end)..self.range.start + end;
        let stamp = u64::from_le_bytes(header.timestamp);
        let nanos = ((stamp & u64::from(u32::MAX)) * 1_000_000_000 + (1 << 31)) >> 32;
        let time =
            if stamp == 0 { self.time } else { Some(Duration::new(stamp >> 32, nanos as u32)) };
        // An ERF record of Ethernet keeps the FCS.
        let has_fcs = range.len() == usize::from(header.wlen);
        Ok(Self { link, has_fcs, range, time, stored: self.stored.clone() })
    }

    /// A cooked header holds the direction and, in its second version, the index of the interface.
    #[inline]
    fn interface(&self, block: &[u8]) -> u32 {
        let Some(Stored { link_type: SLL | SLL2, range, .. }) = &self.stored else { return 0 };
        crc32fast::hash(block.get(range.start..self.range.start).unwrap_or_default())
    }

    #[inline]
    pub(crate) fn frame<'a>(
        &self,
        number: u64,
        dialect: DialectRef<'a>,
        block: &'a [u8],
    ) -> Frame<'a> {
        Frame {
            number,
            time: self.time,
            link: self.link,
            bytes: &block[self.range.clone()],
            line: None,
            interface: self.interface(block),
            dialect,
        }
    }
}
