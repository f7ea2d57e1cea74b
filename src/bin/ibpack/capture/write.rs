//! Writes new packets as a pcap file.

use std::io::Write;

use anyhow::{Context, Result};
use ibpack::packet::Link;
use pcap_parser::Linktype;

use super::link::{ERF, ERF_INFINIBAND, Erf};

const MAGIC: u32 = 0xa1b2_c3d4;
const VERSION: [u16; 2] = [2, 4];
const SNAPLEN: u32 = 256 << 10;
const MICROS_PER_SECOND: u64 = 1_000_000;
const ERF_VARYING_LENGTH: u8 = 0x04;

/// Stamps packets a microsecond apart from the epoch, so that the same call gives the same file.
pub struct Writer<W> {
    out: W,
    /// Wireshark cannot open raw InfiniBand, so that goes inside ERF records.
    as_erf: bool,
    count: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, link: Link) -> Result<Self> {
        let as_erf = link == Link::InfiniBand;
        let linktype = if as_erf { ERF } else { Linktype::ETHERNET };
        out.write_all(&MAGIC.to_le_bytes())?;
        out.write_all(VERSION.map(u16::to_le_bytes).as_flattened())?;
        out.write_all(
            [0, 0, SNAPLEN, linktype.0.cast_unsigned()].map(u32::to_le_bytes).as_flattened(),
        )?;
        Ok(Self { out, as_erf, count: 0 })
    }

    pub fn write(&mut self, frame: &[u8]) -> Result<()> {
        let too_long = || format!("a frame of {} bytes is too long for a capture", frame.len());
        let mut erf = [0; Erf::SIZE];
        let prefix = if self.as_erf {
            let rlen = u16::try_from(Erf::SIZE + frame.len()).with_context(too_long)?;
            let header = Erf {
                timestamp: ((self.count << 32) / MICROS_PER_SECOND).to_le_bytes(),
                kind: ERF_INFINIBAND,
                flags: ERF_VARYING_LENGTH,
                rlen,
                wlen: rlen - Erf::SIZE as u16,
                ..Default::default()
            };
            header.pack(&mut erf)?
        } else {
            0
        };
        let len = u32::try_from(prefix + frame.len())
            .ok()
            .filter(|&len| len <= SNAPLEN)
            .with_context(too_long)?;
        let (seconds, micros) = (self.count / MICROS_PER_SECOND, self.count % MICROS_PER_SECOND);
        self.out.write_all(
            [seconds as u32, micros as u32, len, len].map(u32::to_le_bytes).as_flattened(),
        )?;
        self.out.write_all(&erf[..prefix])?;
        self.out.write_all(frame)?;
        self.count += 1;
        Ok(())
    }

    pub fn into_inner(self) -> W {
        self.out
    }
}
