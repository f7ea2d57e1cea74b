//! Writes frames as a pcap or pcapng file.

use std::io::{Read, Write};
use std::time::Duration;

use super::blocks::Blocks;
use super::link::{ERF, ERF_INFINIBAND, ETHERNET, Erf, RAW_IP};
use super::{classic, pcapng};
use crate::frame::{Error, ErrorKind, Frame, Result};
use crate::packet::{Dialect, DialectRef, Link};

const SNAP_LEN: u32 = 256 << 10;
const ERF_VARYING_LENGTH: u8 = 0x04;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    Microseconds,
    Nanoseconds,
    PcapNg,
}

/// What a file says once about many frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Interface {
    link_type: u16,
    has_fcs: bool,
}

/// Writes a capture. Give it a buffered writer.
#[derive(Debug)]
pub struct Writer<W> {
    pub(crate) out: W,
    flavour: Flavour,
    link: Link,
    interfaces: Vec<Interface>,
}

impl<W: Write> Writer<W> {
    /// Starts a pcap file, with times in microseconds. Native InfiniBand goes inside ERF records,
    /// since Wireshark does not open it otherwise.
    ///
    /// # Errors
    ///
    /// If writing fails, or `link` is not Ethernet, InfiniBand or IP.
    pub fn new(out: W, link: Link) -> Result<Self> {
        let mut writer = Self::unstarted(out, Flavour::Microseconds);
        writer.start(link).map(|()| writer)
    }

    /// Starts a pcapng file, with times in nanoseconds.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn pcapng(out: W, link: Link) -> Result<Self> {
        let mut writer = Self::unstarted(out, Flavour::PcapNg);
        writer.start(link).map(|()| writer)
    }

    /// Adds a frame that was seen at `time` since 1970, which is rounded down to the file's unit.
    ///
    /// # Errors
    ///
    /// If writing fails, the frame is too long for a record, or the time is past the year 2105.
    pub fn write(&mut self, frame: &[u8], time: Duration) -> Result<()> {
        self.write_on(self.link, frame, time)
    }

    /// The writer that was given.
    pub fn into_inner(self) -> W {
        self.out
    }

    pub(crate) const fn unstarted(out: W, flavour: Flavour) -> Self {
        Self { out, flavour, link: Link::Ethernet, interfaces: Vec::new() }
    }

    /// This has to come before the start.
    pub(crate) fn keep_nanoseconds(&mut self) {
        if self.flavour == Flavour::Microseconds {
            self.flavour = Flavour::Nanoseconds;
        }
    }

    pub(crate) fn start(&mut self, link: Link) -> Result<()> {
        self.link = link;
        self.declare(interface(link)?).map(drop)
    }

    pub(crate) fn write_on(&mut self, link: Link, frame: &[u8], time: Duration) -> Result<()> {
        if link != Link::InfiniBand {
            return self.record(interface(link)?, [&[], frame], None, time);
        }
        let rlen = u16::try_from(Erf::SIZE + frame.len()).map_err(|_| too_long(frame.len()))?;
        let nanos = match self.flavour {
            Flavour::Microseconds => time.subsec_micros() * 1000,
            _ => time.subsec_nanos(),
        };
        let timestamp = time.as_secs() << 32 | ((u64::from(nanos) << 32) / 1_000_000_000);
        let header = Erf {
            timestamp: timestamp.to_le_bytes(),
            kind: ERF_INFINIBAND,
            flags: ERF_VARYING_LENGTH,
            rlen,
            wlen: rlen - Erf::SIZE as u16,
            ..Default::default()
        };
        let mut erf = [0; Erf::SIZE];
        header.pack(&mut erf).map_err(|error| Error::new(error.to_string()))?;
        self.record(interface(link)?, [&erf, frame], None, time)
    }

    /// Copies every record of a capture, with its link type, its time and its original length.
    pub(crate) fn copy(&mut self, capture: impl Read) -> Result<()> {
        self.copy_if(capture, Dialect::STANDARD.into(), u64::MAX, |_| true)
    }

    /// The same for those of the first `frames` that are `wanted`.
    pub(crate) fn copy_if(
        &mut self,
        capture: impl Read,
        dialect: DialectRef<'_>,
        frames: u64,
        mut wanted: impl FnMut(&Frame<'_>) -> bool,
    ) -> Result<()> {
        self.keep_nanoseconds();
        let mut blocks = Blocks::new(capture);
        for number in 1..=frames {
            let Some((record, block)) = blocks.next_record()? else { break };
            let is_wanted = wanted(&record.frame(number, dialect, block));
            let (Some(stored), true) = (record.stored, is_wanted) else { continue };
            let interface = Interface { link_type: stored.link_type, has_fcs: stored.has_fcs };
            let time = record.time.unwrap_or_default();
            self.record(interface, [&[], &block[stored.range]], Some(stored.original_len), time)?;
        }
        Ok(())
    }

    /// The index of an interface, which is written out if it is new.
    fn declare(&mut self, interface: Interface) -> Result<usize> {
        if let Some(index) = self.interfaces.iter().position(|known| *known == interface) {
            return Ok(index);
        }
        let Interface { link_type, has_fcs } = interface;
        let is_first = self.interfaces.is_empty();
        if self.flavour == Flavour::PcapNg {
            if is_first {
                pcapng::write_section(&mut self.out)?;
            }
            pcapng::write_interface(&mut self.out, link_type, SNAP_LEN, has_fcs)?;
        } else if is_first {
            let has_nanos = self.flavour == Flavour::Nanoseconds;
            classic::write_header(&mut self.out, has_nanos, link_type, SNAP_LEN, has_fcs)?;
        } else {
            return Err(Error::new("these frames are of two links, which only a .pcapng can hold"));
        }
        self.interfaces.push(interface);
        Ok(self.interfaces.len() - 1)
    }

    fn record(
        &mut self,
        interface: Interface,
        pieces: [&[u8]; 2],
        original_len: Option<u32>,
        time: Duration,
    ) -> Result<()> {
        let len = pieces[0].len() + pieces[1].len();
        if len > SNAP_LEN as usize {
            return Err(too_long(len));
        }
        let Ok(seconds) = u32::try_from(time.as_secs()) else {
            return Err(Error::new("a capture holds no time past the year 2105"));
        };
        let index = self.declare(interface)?;
        let original_len = original_len.unwrap_or(len as u32);
        let ticks = match self.flavour {
            Flavour::Microseconds => time.subsec_micros(),
            Flavour::Nanoseconds => time.subsec_nanos(),
            Flavour::PcapNg => {
                return Ok(pcapng::write_packet(&mut self.out, index, time, original_len, pieces)?);
            }
        };
        let header = [seconds, ticks, len as u32, original_len].map(u32::to_le_bytes);
        self.out.write_all(header.as_flattened())?;
        Ok(pieces.into_iter().try_for_each(|piece| self.out.write_all(piece))?)
    }
}

fn interface(link: Link) -> Result<Interface> {
    let link_type = match link {
        Link::Ethernet => ETHERNET,
        Link::InfiniBand => ERF,
        Link::Ip => RAW_IP,
        other => return Err(Error::new(format!("a capture has no link type for `{other}`"))),
    };
    Ok(Interface { link_type, has_fcs: false })
}

fn too_long(len: usize) -> Error {
    ErrorKind::TooLong.error(format!("a frame of {len} bytes is too long for a capture"))
}
