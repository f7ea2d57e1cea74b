//! Reads bytes as people paste them: hex dumps, source literals and logs.
//!
//! ```
//! use ibpack::text::{Options, Reader};
//!
//! let log = "[ 5.1] eth0: link up\n[ 5.2] 00000000: 80 01 00 00 00 00 00 01\n";
//! let options = Options::default().table(ibpack::header::Deth::LAYOUT);
//! let mut reader = Reader::new(log.as_bytes(), options)?;
//! let record = reader.next_record()?.expect("there is one");
//! assert_eq!((record.line, record.bytes), (2, &[0x80, 1, 0, 0, 0, 0, 0, 1][..]));
//! # Ok::<(), ibpack::text::Error>(())
//! ```
//!
//! Data is never dropped in silence: it ends up in a record, or in an error that gives its line.
//! Text that can be read in two ways is refused. Memory does not grow with the input. For the
//! packets of text or of a capture alike, use `capture::Reader`.

// Text passes through these modules in this order.
mod scan;

mod dump;

mod split;

mod bus;
mod literal;
mod marker;
pub(crate) mod row;
mod start;
#[cfg(test)]
mod tests;
pub(crate) mod word;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem;

pub use bus::{BeatJoiner, write_beats};
pub use marker::Marker;

pub use crate::frame::{Error, ErrorKind, Options, Start};

use self::dump::Dumps;
use self::scan::Scanner;
use self::split::{Splitter, Unit};
use self::start::Reading;
use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::frame::{Contents, Result, quote};
use crate::header::{Bth, Lrh};
use crate::lines::{Line, Lines};
use crate::packet::OwnedDialect;

const SMALLEST_PACKET: usize = Lrh::SIZE + Bth::SIZE + ICRC_SIZE + VCRC_SIZE;

/// One frame, or one run of tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The line on which it starts.
    pub line: u64,
    /// Its bytes, of which there is at least one.
    pub bytes: &'a [u8],
    /// Whether only a length field set it apart from the record before it.
    pub(crate) is_adjoining: bool,
}

/// The records of a text, one at a time.
#[derive(Debug)]
pub struct Reader<R> {
    lines: Lines<R>,
    scanner: Scanner,
    marker: Option<Marker>,
    /// Whether every line starts with `#`, as in a simulator's transcript, so that it is a prefix.
    is_transcript: bool,
    /// What is left of a long line.
    unread: String,
    has_ended: bool,
    /// An error that is given once the records before it have been.
    failure: Option<Error>,
    has_records: bool,
    /// Every line so far, for one who rewrites them.
    pub(crate) kept: Option<VecDeque<Line>>,
}

impl<R: Read> Reader<R> {
    /// Reads as far as it takes to tell whether the text is a golden file.
    ///
    /// # Errors
    ///
    /// If reading fails, or the text is a golden file of a later version.
    pub fn new(source: R, options: Options<impl Into<OwnedDialect>>) -> Result<Self> {
        let unit = match options.contents {
            Contents::Frames(start) => Unit::Frame(start),
            Contents::Tables(size, tail) => Unit::Tables(size, tail),
        };
        Self::of_unit(source, unit, options.lsb_first)
    }

    fn of_unit(source: R, unit: Unit, lsb_first: bool) -> Result<Self> {
        let mut lines = Lines::new(source);
        let (marker, is_transcript) = marker::read_heading(&mut lines)?;
        let (unit, least) = match (unit, &marker) {
            (Unit::Bytes, _) => (Unit::Bytes, 1),
            (Unit::Frame(given), Some(Marker::Link(link))) => {
                (Unit::Recorded(given.or(Some((*link).into()))), SMALLEST_PACKET)
            }
            (unit @ Unit::Tables(size, _), None) => (unit, size.min(SMALLEST_PACKET)),
            (_, Some(_)) => (Unit::Recorded(None), SMALLEST_PACKET),
            (unit, None) => (unit, SMALLEST_PACKET),
        };
        let scanner = Scanner::new(Dumps::new(Splitter::new(unit), least), lsb_first);
        Ok(Self {
            lines,
            scanner,
            marker,
            is_transcript,
            unread: String::new(),
            has_ended: false,
            failure: None,
            has_records: false,
            kept: None,
        })
    }

    /// What the text holds, if it is a golden file.
    pub const fn marker(&self) -> Option<&Marker> {
        self.marker.as_ref()
    }

    /// The next record, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If reading fails, or the text is damaged, can be read in two ways, or has no hex and is no
    /// golden file. Nothing follows an error.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let piece = loop {
            if let Some(piece) = self.scanner.dumps.splitter.pop() {
                break piece;
            }
            if self.has_ended {
                return self.failure.take().map_or(Ok(None), Err);
            }
            self.failure = self.read_line().err();
            self.has_ended |= self.failure.is_some();
        };
        self.has_records = true;
        let bytes = &self.scanner.dumps.splitter.bytes[piece.range];
        Ok(Some(Record { line: piece.line, bytes, is_adjoining: piece.is_adjoining }))
    }

    /// What was given or recorded as the start of every frame.
    pub(crate) fn start(&self) -> Option<Start> {
        match self.scanner.dumps.splitter.unit {
            Unit::Frame(start) | Unit::Recorded(start) => start,
            _ => None,
        }
    }

    pub(crate) fn holds_tables(&self) -> bool {
        matches!(self.scanner.dumps.splitter.unit, Unit::Tables(..) | Unit::Recorded(None))
    }

    fn read_line(&mut self) -> Result<()> {
        let Some(mut line) = self.lines.next()? else { return self.finish() };
        if line.is_binary {
            return Err(Error::new("this is binary, and is neither pcap nor pcapng"));
        }
        self.kept.iter_mut().for_each(|kept| kept.push_back(line.clone()));
        if !self.unread.is_empty() {
            line.text.insert_str(0, &mem::take(&mut self.unread));
        } else if self.is_transcript && line.text.starts_with('#') {
            line.text.remove(0);
        }
        if !self.is_ruler(&line)? {
            self.unread = line.text.split_off(self.scanner.scan(&line)?);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.has_ended = true;
        self.scanner.finish()?;
        let dumps = &self.scanner.dumps;
        if self.has_records || self.marker.is_some() || !dumps.splitter.bytes.is_empty() {
            return Ok(());
        }
        Err(match dumps.passed_over {
            Some((line, len)) => {
                let need = format!("at least {} bytes of hex are needed", dumps.least);
                Error::at(line, format!("{need}, and the longest run in this text has {len}"))
            }
            None if dumps.line == 0 => Error::new("this is empty"),
            None => Error::new("this is text with no hex in it"),
        })
    }

    /// Whether a line numbers the columns of the dump below it, as PowerShell's first line does.
    fn is_ruler(&mut self, line: &Line) -> io::Result<bool> {
        let Some((before, _)) = line.text.split_once("00 01 02 03 04 05 06 07") else {
            return Ok(false);
        };
        if before.is_empty() || before.contains(|c: char| c.is_ascii_digit()) {
            return Ok(false);
        }
        while self.lines.ahead.len() < 2
            && let Some(next) = self.lines.read()?
        {
            self.lines.ahead.push_back(next);
        }
        let is_offset_0 = |word: &str| {
            word.len() >= 4 && word.trim_end_matches(':').bytes().all(|byte| byte == b'0')
        };
        Ok(self
            .lines
            .ahead
            .iter()
            .take(2)
            .any(|next| next.text.split_whitespace().next().is_some_and(is_offset_0)))
    }
}

/// What a frame starts with, as far as its bytes tell.
pub(crate) fn guess_start(record: &Record<'_>) -> Result<Start> {
    match Reading::best(None, record.bytes) {
        (reading, false) => Ok(reading.start),
        _ => Err(Error::at(
            record.line,
            "this frame could start with Ethernet or with an LRH: say which with --link",
        )),
    }
}

/// All the bytes of a short text that holds nothing else, such as an argument.
///
/// ```
/// assert_eq!(ibpack::text::bytes("0x68, 0x69")?, b"hi");
/// # Ok::<(), ibpack::text::Error>(())
/// ```
///
/// # Errors
///
/// If there is no hex or anything but hex, or the text can be read in two ways.
pub fn bytes(text: &str) -> Result<Vec<u8>> {
    // An argument holds no timestamps, so nothing in it is skipped as one.
    let text = if word::is_date_or_time(text) { &text.replace(':', "") } else { text };
    let mut reader = Reader::of_unit(text.as_bytes(), Unit::Bytes, false)?;
    let mut bytes = Vec::new();
    while let Some(record) = reader.next_record()? {
        bytes.extend(record.bytes);
    }
    Ok(bytes)
}
