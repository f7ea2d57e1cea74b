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

// Text passes one way: lines, tokens, rows (`scan` and `form`), runs of bytes (`runs`), and frames
// (`cut`). What no form takes is measured by `guard`, and added up by `streak`. Rows that are data
// only as a part of a frame are kept by `waiting`, each setting in a `strand`.
#[cfg(test)]
mod beat_tests;
mod bus;
mod cut;
#[cfg(test)]
mod cut_tests;
mod form;
mod golden;
mod guard;
#[cfg(test)]
mod limit_tests;
mod line;
mod marker;
mod number;
#[cfg(test)]
mod prose_tests;
mod runs;
mod scan;
mod strand;
mod streak;
#[cfg(test)]
mod tests;
mod token;
mod verilog;
mod waiting;
mod words;

use std::io::{self, Read};

pub use self::bus::write_beats;
pub(crate) use self::golden::SourceLine;
pub use self::marker::Marker;
pub use crate::frame::{Error, ErrorKind, Options, Start};

use self::cut::Cutter;
use self::form::dump;
use self::line::Wanted;
use self::marker::Heading;
use self::runs::Runs;
use self::scan::Scanner;
use crate::frame::guess::{Guesser, SMALLEST_PACKET};
use crate::frame::{Contents, Frame, Result, Unsupported};
use crate::lines::{Lines, PIECE};
use crate::packet::OwnedDialect;

/// One frame, or one run of tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The line on which it starts.
    pub line: u64,
    /// Its bytes, of which there is at least one.
    pub bytes: &'a [u8],
    /// What it starts with, if a CRC has shown that.
    pub(crate) start: Option<Start>,
}

/// The records of a text, one at a time.
#[derive(Debug)]
pub struct Reader<R> {
    lines: Lines<R>,
    heading: Heading,
    golden: golden::Parser,
    scanner: Scanner,
    runs: Runs,
    /// What is left of a long line, unless the last piece ended one.
    unread: Option<String>,
    has_ended: bool,
    /// The least that is data, until a record has come.
    needed: Option<usize>,
    /// An error that is given once the records before it have been.
    failure: Option<Error>,
}

impl<R: Read> Reader<R> {
    /// Reads as far as it takes to tell whether the text is a golden file.
    ///
    /// # Errors
    ///
    /// If reading fails, or the text is a golden file of a later version.
    pub fn new(source: R, options: Options<impl Into<OwnedDialect>>) -> Result<Self> {
        let mut options = options.into_owned();
        let least = match (options.contents, options.guesser()) {
            (Contents::Tables(size, _), _) => size.clamp(1, SMALLEST_PACKET),
            (_, guesser) => guesser.map_or(1, Guesser::least_len),
        };
        let mut lines = Lines::new(source);
        let heading = marker::read_heading(&mut lines, least)?;
        match (&mut options.contents, &heading.marker) {
            (Contents::Frames(start @ None), Some(Marker::Link(link))) => {
                *start = Some((*link).into())
            }
            (Contents::Frames(_), Some(Marker::Table(_))) => {
                options.contents = Contents::Tables(1, None)
            }
            _ => {}
        }
        let is_frames = options.guesser().is_some();
        let wanted = Wanted { least, is_frames, is_all: false, lsb_first: options.lsb_first };
        Ok(Self {
            lines,
            golden: golden::Parser { marker_line: heading.marker_line, ..Default::default() },
            heading,
            scanner: Scanner::new(wanted),
            runs: Runs::new(Cutter::new(options)),
            unread: None,
            needed: Some(least),
            has_ended: false,
            failure: None,
        })
    }

    /// What the text holds, if it is a golden file.
    pub const fn marker(&self) -> Option<&Marker> {
        self.heading.marker.as_ref()
    }

    /// The next record, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If reading fails, or the text is damaged, can be read in two ways, or has no hex and is no
    /// golden file. Nothing follows an error.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.next_with_options()?.map(|(record, _)| record))
    }

    /// The next record as a frame with this number, and the record itself.
    pub(crate) fn next_frame(&mut self, number: u64) -> Result<Option<(Frame<'_>, Record<'_>)>> {
        let Some((record, options)) = self.next_with_options()? else { return Ok(None) };
        let place = match options.guesser() {
            None => Err(Unsupported::Table),
            Some(guesser) => {
                let start = record.start.or(guesser.given);
                let start = start.map_or_else(|| guess_start(guesser, record), Ok)?;
                start.locate(record.bytes).ok_or(Unsupported::TooShort)
            }
        };
        let link = place.map(|(link, _)| link);
        let bytes = &record.bytes[place.map_or(0, |(_, at)| at)..];
        let dialect = options.dialect.dialect();
        Ok(Some((
            Frame {
                number,
                time: None,
                link,
                bytes,
                line: Some(record.line),
                interface: 0,
                dialect,
            },
            record,
        )))
    }

    /// The next record, and the options as a golden file's marker has completed them.
    fn next_with_options(&mut self) -> Result<Option<(Record<'_>, &Options<OwnedDialect>)>> {
        if self.heading.marker.is_some() {
            let options = &self.runs.cutter.options;
            let line = if self.has_ended {
                Ok(None)
            } else {
                self.golden.read(&mut self.lines, options.guesser())
            };
            self.has_ended = !matches!(line, Ok(Some(_)));
            let bytes = &self.golden.bytes;
            return Ok(line?.map(|line| (Record { line, bytes, start: None }, options)));
        }
        let piece = loop {
            if let Some(piece) = self.runs.cutter.pop() {
                break piece;
            }
            if self.has_ended {
                let no_data = self.needed.take().map(|least| self.no_data(least));
                return self.failure.take().or(no_data).map_or(Ok(None), Err);
            }
            self.failure = self.read_line().err();
            self.has_ended |= self.failure.is_some();
        };
        self.needed = None;
        let cutter = &self.runs.cutter;
        let record =
            Record { line: piece.line, bytes: &cutter.bytes[piece.range], start: piece.start };
        Ok(Some((record, &cutter.options)))
    }

    fn no_data(&self, least: usize) -> Error {
        match self.runs.longest_passed {
            _ if self.lines.is_at_start() => ErrorKind::NoData.error("this is empty"),
            (0, _) => ErrorKind::NoData.error("this is text with no hex in it"),
            (len, line) => {
                let need = format!("at least {least} bytes of hex are needed");
                ErrorKind::NoData
                    .at(line, format!("{need}, and the longest run in this text has {len}"))
            }
        }
    }

    /// The lines of a golden file that have been read since the last call, which starts their keeping.
    pub(crate) fn take_source_lines(&mut self) -> Vec<SourceLine> {
        self.golden.kept.replace(Vec::new()).unwrap_or_default()
    }

    fn read_line(&mut self) -> Result<()> {
        let Some(mut line) = self.lines.next()? else {
            self.has_ended = true;
            return self.scanner.finish().and_then(|()| self.runs.finish());
        };
        if line.is_binary {
            return Err(Error::new("this is binary, and is neither pcap nor pcapng"));
        }
        match self.unread.take() {
            Some(unread) => line.text.insert_str(0, &unread),
            None if self.heading.is_transcript && line.text.starts_with('#') => {
                line.text.replace_range(..1, "");
            }
            None if dump::may_be_ruler(&line.text) && self.is_dump_next()? => return Ok(()),
            None => {}
        }
        let text = if line.goes_on { without_last_word(&line.text) } else { &line.text };
        let done = self.scanner.scan(text, line.number, line.goes_on, &mut self.runs)?;
        self.unread = line.goes_on.then(|| line.text.split_off(done));
        Ok(())
    }

    fn is_dump_next(&mut self) -> io::Result<bool> {
        while self.lines.ahead.len() < 2
            && let Some(next) = self.lines.read()?
        {
            self.lines.ahead.push_back(next);
        }
        Ok(self.lines.ahead.iter().take(2).any(|next| next.text.trim_start().starts_with("0000")))
    }
}

fn guess_start(guesser: Guesser<'_>, record: Record<'_>) -> Result<Start> {
    let guess = guesser.guess(record.bytes);
    let cause = "this frame could start with Ethernet or with an LRH";
    if guess.is_tied { Err(ErrorKind::UnknownLink.at(record.line, cause)) } else { Ok(guess.start) }
}

/// Leaves out what may be the start of a word, unless all of the text is one word of pairs.
fn without_last_word(text: &str) -> &str {
    let start = text.rfind([' ', '\t', ',', ':']).map_or(0, |at| at + 1);
    let len = text.len() - start;
    text.get(..if len < PIECE / 2 { start } else { start + len / 4 * 4 }).unwrap_or(text)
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
    let text = if number::is_time(text) { &text.replace(':', "") } else { text };
    let options = Options { contents: Contents::Tables(1, None), ..Options::default() };
    let mut reader = Reader::new(text.as_bytes(), options)?;
    reader.heading = Heading::default();
    reader.scanner = Scanner::new(Wanted { least: 1, is_all: true, ..Wanted::default() });
    let mut bytes = Vec::new();
    while let Some(record) = reader.next_record()? {
        bytes.extend(record.bytes);
    }
    Ok(bytes)
}
