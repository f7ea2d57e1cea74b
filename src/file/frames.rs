//! Writes new frames in the format that a name asks for.

use std::io::Write;
use std::mem;
use std::time::Duration;

use super::format::Format;
use super::output::Output;
use crate::frame::{Error, Result};
use crate::packet::Link;
use crate::pcap::write::{Flavour, Writer};

/// A pcap's header gives the unit of its times, which this many frames are enough to show.
const ENOUGH_TIMES: usize = 16;
/// The most frames that are held back while none has shown its link. After them it is Ethernet.
const MOST_HELD: usize = 1024;

struct Held {
    link: Option<Link>,
    bytes: Vec<u8>,
    time: Duration,
}

pub struct FrameWriter {
    writer: Writer<Output>,
    is_text: bool,
    /// The first frames, until they have shown what the file's header has to say.
    held: Option<Vec<Held>>,
    link: Option<Link>,
    next_time: Duration,
    written: u64,
}

impl FrameWriter {
    /// A name that claims no format gets pcap.
    pub fn new(out: Output, format: Option<Format>) -> Result<Self> {
        let flavour = match format {
            Some(Format::PcapNg) => Flavour::PcapNg,
            None | Some(Format::Pcap | Format::Text) => Flavour::Microseconds,
            Some(_) => {
                return Err(Error::new("frames are written as .pcap, .pcapng, .hex or .txt"));
            }
        };
        let is_text = format == Some(Format::Text);
        let held = (!is_text).then(Vec::new);
        Ok(Self {
            writer: Writer::unstarted(out, flavour),
            is_text,
            held,
            link: None,
            next_time: Duration::ZERO,
            written: 0,
        })
    }

    /// A frame that does not show its link has that of its neighbours. One without a time comes a
    /// microsecond after the one before it, so that the same frames give the same file.
    pub fn write(
        &mut self,
        link: Option<Link>,
        bytes: &[u8],
        time: Option<Duration>,
    ) -> Result<()> {
        let time = time.unwrap_or(self.next_time);
        self.next_time = time.saturating_add(Duration::from_micros(1));
        let Some(held) = &mut self.held else { return self.put(link, bytes, time) };
        held.push(Held { link, bytes: bytes.into(), time });
        self.link = self.link.or(link);
        if held.len() >= if self.link.is_some() { ENOUGH_TIMES } else { MOST_HELD } {
            self.release()?;
        }
        Ok(())
    }

    /// `link` is that of a capture that got no frame.
    pub fn commit(mut self, link: Option<Link>) -> Result<()> {
        self.link = self.link.or(link);
        self.release()?;
        Ok(self.writer.into_inner().commit()?)
    }

    fn release(&mut self) -> Result<()> {
        let Some(held) = mem::take(&mut self.held) else { return Ok(()) };
        if held.iter().any(|frame| !frame.time.subsec_nanos().is_multiple_of(1000)) {
            self.writer.keep_nanoseconds();
        }
        self.writer.start(self.link.unwrap_or(Link::Ethernet))?;
        held.iter().try_for_each(|frame| self.put(frame.link, &frame.bytes, frame.time))
    }

    fn put(&mut self, link: Option<Link>, bytes: &[u8], time: Duration) -> Result<()> {
        self.link = link.or(self.link);
        if self.is_text {
            return Ok(writeln!(self.writer.out, "{}", const_hex::encode(bytes))?);
        }
        self.written += 1;
        let link = self.link.unwrap_or(Link::Ethernet);
        self.writer.write_on(link, bytes, time).map_err(|cause| match cause.io() {
            Some(_) => cause,
            None => cause.kind().error(format!("frame {}, of `{link}`: {cause}", self.written)),
        })
    }
}
