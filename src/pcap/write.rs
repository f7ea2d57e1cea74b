//! Writes new packets as a pcap file.

use std::io::Write;
use std::time::Duration;

use super::classic;
use super::link::{ERF, ERF_INFINIBAND, ETHERNET, Erf, RAW_IP};
use crate::frame::{Error, Result};
use crate::packet::Link;

const VERSION: [u16; 2] = [2, 4];
const SNAP_LEN: u32 = 256 << 10;
const ERF_VARYING_LENGTH: u8 = 0x04;

/// Writes a pcap file with times in microseconds. Give it a buffered writer.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    link_type: u16,
}

impl<W: Write> Writer<W> {
    /// Writes the file's header. Native InfiniBand goes inside ERF records, since Wireshark does
    /// not open it otherwise.
    ///
    /// # Errors
    ///
    /// If writing fails, or `link` is not Ethernet, InfiniBand or IP.
    pub fn new(mut out: W, link: Link) -> Result<Self> {
        let link_type = match link {
            Link::Ethernet => ETHERNET,
            Link::InfiniBand => ERF,
            Link::Ip => RAW_IP,
            other => return Err(Error::new(format!("a capture has no link type for `{other}`"))),
        };
        out.write_all(&classic::MICROSECONDS.to_le_bytes())?;
        out.write_all(VERSION.map(u16::to_le_bytes).as_flattened())?;
        out.write_all([0, 0, SNAP_LEN, link_type.into()].map(u32::to_le_bytes).as_flattened())?;
        Ok(Self { out, link_type })
    }

    /// Adds a frame that was seen at `time` since 1970, which is rounded down to a microsecond.
    ///
    /// # Errors
    ///
    /// If writing fails, the frame is too long for a record, or the time is past the year 2105.
    pub fn write(&mut self, frame: &[u8], time: Duration) -> Result<()> {
        let too_long =
            || Error::new(format!("a frame of {} bytes is too long for a capture", frame.len()));
        let seconds = u32::try_from(time.as_secs());
        let seconds =
            seconds.map_err(|_| Error::new("a capture holds no time past the year 2105"))?;
        let (micros, mut erf) = (time.subsec_micros(), [0; Erf::SIZE]);
        let prefix = if self.link_type == ERF {
            let rlen = u16::try_from(Erf::SIZE + frame.len()).map_err(|_| too_long())?;
            let timestamp = u64::from(seconds) << 32 | ((u64::from(micros) << 32) / 1_000_000);
            let header = Erf {
                timestamp: timestamp.to_le_bytes(),
                kind: ERF_INFINIBAND,
                flags: ERF_VARYING_LENGTH,
                rlen,
                wlen: rlen - Erf::SIZE as u16,
                ..Default::default()
            };
            header.pack(&mut erf).map_err(|error| Error::new(error.to_string()))?
        } else {
            0
        };
        let len = u32::try_from(prefix + frame.len())
            .ok()
            .filter(|&len| len <= SNAP_LEN)
            .ok_or_else(too_long)?;
        self.out.write_all([seconds, micros, len, len].map(u32::to_le_bytes).as_flattened())?;
        self.out.write_all(&erf[..prefix])?;
        Ok(self.out.write_all(frame)?)
    }

    /// The writer that was given.
    pub fn into_inner(self) -> W {
        self.out
    }
}
