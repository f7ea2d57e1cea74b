//! Opens an INPUT, tells its format from its content, and hands out its frames.

mod counts;
mod source;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use ibpack::packet::{Link, Packet};
use ibpack::table::Layout;

use self::counts::FrameCounts;
pub use self::source::Source;
use crate::capture::{self, Content};
use crate::guess;
use crate::hex::{self, Subject};

enum Format {
    Capture(capture::Reader<Box<dyn Read>>),
    Hex { dump: hex::Dump, link: Option<Link>, frame: Vec<u8> },
}

/// The frames of a capture or of hex.
pub struct Input {
    name: String,
    format: Format,
    counts: FrameCounts,
}

/// One block of a capture, or one frame of hex.
pub struct Item<'a> {
    pub bytes: &'a mut [u8],
    /// The frame's number, link and place in `bytes`, if it is an RDMA packet.
    pub packet: Option<(u64, Link, std::ops::Range<usize>)>,
}

impl Input {
    /// `busy_stdout` says that results will be printed all along, where a progress bar would garble them.
    pub fn open(path: &Path, link: Option<Link>, busy_stdout: bool) -> Result<Self> {
        let source = Source::open(path, busy_stdout)?;
        let name = source.name.clone();
        let format = if source.is_capture {
            Format::Capture(capture::Reader::new(source.reader))
        } else {
            let dump = source.read_hex(&|bytes| guess::is_whole(link, bytes))?;
            let recorded = dump.marker.as_ref().filter(|marker| marker.subject == Subject::Link);
            let recorded = recorded.map(|marker| {
                Link::from_name(&marker.name)
                    .with_context(|| format!("{name}: unknown link {:?}", marker.name))
            });
            Format::Hex { link: link.or(recorded.transpose()?), dump, frame: Vec::new() }
        };
        Ok(Self { name, format, counts: FrameCounts::default() })
    }

    /// The hex, if that is what the input is.
    pub fn as_hex(&self) -> Option<&hex::Dump> {
        match &self.format {
            Format::Hex { dump, .. } => Some(dump),
            Format::Capture(_) => None,
        }
    }

    /// The table and its records, if the input is a golden file that holds a table and not packets.
    pub fn as_table(&self) -> Result<Option<(&'static Layout<'static>, &hex::Dump)>> {
        let Some(dump) = self.as_hex() else { return Ok(None) };
        let Some(marker) = dump.marker.as_ref().filter(|marker| marker.subject == Subject::Table)
        else {
            return Ok(None);
        };
        let unknown = || {
            format!("{} holds the table {:?}, which is not one of ibpack's", self.name, marker.name)
        };
        Ok(Some((ibpack::inspect::layout(&marker.name).with_context(unknown)?, dump)))
    }

    pub fn next_item(&mut self) -> Result<Option<Item<'_>>> {
        let (bytes, content) = match &mut self.format {
            Format::Capture(reader) => {
                match reader.next_block().with_context(|| self.name.clone())? {
                    Some(block) => (block.bytes, block.content),
                    None => return Ok(None),
                }
            }
            Format::Hex { dump, link, frame } => {
                let Some(bytes) = dump.packet(self.counts.frames as usize) else { return Ok(None) };
                let Some(link) = link.or_else(|| guess::link(bytes)) else {
                    let number = self.counts.frames + 1;
                    bail!(
                        "{}: frame {number} could start with Ethernet or with an LRH: say which with --link",
                        self.name
                    );
                };
                bytes.clone_into(frame);
                (frame.as_mut_slice(), Some(Content::Frame(link, 0..bytes.len())))
            }
        };
        let packet = content.and_then(|content| self.counts.count(content, bytes));
        Ok(Some(Item { bytes, packet }))
    }

    /// Calls `visit` with the next RDMA packet and its frame number, unless there is none.
    pub fn with_next_packet<T>(
        &mut self,
        visit: impl FnOnce(u64, Packet<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        while let Some(item) = self.next_item()? {
            if let Some((number, link, range)) = item.packet {
                return visit(number, Packet::parse(link, &item.bytes[range])?).map(Some);
            }
        }
        Ok(None)
    }

    pub fn for_each_packet(
        &mut self,
        mut visit: impl FnMut(u64, Packet<'_>) -> Result<()>,
    ) -> Result<()> {
        while self.with_next_packet(&mut visit)?.is_some() {}
        self.finish()
    }

    /// Records so far, RDMA or not.
    pub fn frames(&self) -> u64 {
        self.counts.frames
    }

    /// Fails if there was no RDMA packet, and mentions what was skipped that may have held some.
    pub fn finish(&self) -> Result<()> {
        if self.counts.packets > 0 {
            self.counts
                .doubtful()
                .for_each(|skipped| crate::note(format_args!("{}: skipped {skipped}", self.name)));
            return Ok(());
        }
        let hint = match &self.format {
            Format::Hex { link: None, .. } => " (if it does not start with Ethernet, give --link)",
            _ => "",
        };
        Err(anyhow!("{}: no RDMA packet; it holds {}{hint}", self.name, self.counts))
    }
}
