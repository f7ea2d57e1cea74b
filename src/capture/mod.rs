//! Reads the frames of a capture or of pasted text, and writes captures.
//!
//! ```
//! use ibpack::capture::{Options, Reader, Writer};
//! use ibpack::header::{Bth, Framing, Opcode};
//! use ibpack::packet::{Builder, Envelope, Link};
//!
//! let send = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7))?;
//! let mut writer = Writer::new(Vec::new(), Link::Ethernet)?;
//! writer.write(&send.to_vec(b"hello")?, std::time::Duration::from_secs(5))?;
//! let file = writer.into_inner();
//!
//! let mut reader = Reader::new(&file[..], Options::default())?;
//! while let Some(frame) = reader.next_frame()? {
//!     let packet = frame.packet().expect("it is RDMA");
//!     assert_eq!((frame.number, packet.payload()), (1, &b"hello"[..]));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The format is told from the content: pcap, pcapng or [text], gzipped or not. Frames
//! are read one at a time, so memory does not grow with the input and a live pipe is answered at once.

#[cfg(feature = "cli")]
mod batch;
mod rewrite;
mod source;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use crate::pcap::write::Writer;
#[cfg(feature = "cli")]
pub(crate) use batch::Batch;
pub(crate) use source::Source;

pub use crate::frame::{Error, ErrorKind, Frame, Options, Unsupported};

use crate::frame::Result;
use crate::packet::{Link, OwnedDialect};
use crate::pcap::blocks::Blocks;
use crate::text::{self, Marker};

/// The frames of a capture or of text.
#[derive(Debug)]
pub struct Reader<R> {
    format: Format<R>,
    pub(crate) is_pcapng: bool,
    frames: u64,
    dialect: OwnedDialect,
}

#[derive(Debug)]
enum Format<R> {
    Capture(Blocks<Source<R>>),
    Text(Box<text::Reader<Source<R>>>),
}

impl Reader<File> {
    /// Opens a file.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn open(path: impl AsRef<Path>, options: Options<impl Into<OwnedDialect>>) -> Result<Self> {
        Self::new(File::open(path)?, options)
    }
}

impl<R: Read> Reader<R> {
    /// Reads as far as it takes to tell the format. Of the options, only the dialect bears on a capture.
    ///
    /// # Errors
    ///
    /// If reading fails, or the input is compressed with something other than gzip.
    pub fn new(input: R, options: Options<impl Into<OwnedDialect>>) -> Result<Self> {
        let source = Source::new(input)?;
        let options = options.into_owned();
        let dialect = options.dialect.clone();
        let is_pcapng = source.is_pcapng();
        let format = match source.is_capture() {
            true => Format::Capture(Blocks::new(source)),
            false => Format::Text(Box::new(text::Reader::new(source, options)?)),
        };
        Ok(Self { format, is_pcapng, frames: 0, dialect })
    }

    /// Whether the input is pcap or pcapng, and not text.
    pub const fn is_capture(&self) -> bool {
        matches!(self.format, Format::Capture(_))
    }

    /// What the input holds, if it is a golden file.
    pub fn marker(&self) -> Option<&Marker> {
        match &self.format {
            Format::Capture(_) => None,
            Format::Text(reader) => reader.marker(),
        }
    }

    /// The next frame, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If reading fails, a capture is corrupt or ends within a record, or text is
    /// [refused](text::Reader::next_record).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>> {
        let (number, dialect) = (self.frames + 1, self.dialect.dialect());
        let frame = match &mut self.format {
            Format::Capture(blocks) => match blocks.next_plain_record() {
                Some((range, time)) => {
                    self.frames = number;
                    let (link, bytes) = (Ok(Link::Ethernet), &blocks.buffer[range]);
                    return Ok(Some(Frame {
                        number,
                        time,
                        link,
                        bytes,
                        line: None,
                        interface: 0,
                        dialect,
                    }));
                }
                None => blocks
                    .next_record()?
                    .map(|(record, block)| record.frame(number, dialect, block)),
            },
            Format::Text(reader) => reader.next_frame(number)?.map(|(frame, _)| frame),
        };
        self.frames += u64::from(frame.is_some());
        Ok(frame)
    }
}
