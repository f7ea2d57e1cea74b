//! Reads hex as people paste it.
//!
//! The golden files, the command line and a fuzz target each include this module, so it names
//! nothing else in the crate.

mod bare;
mod code;
mod marker;
mod rows;

use std::borrow::Cow;
use std::fmt;

pub use marker::{Marker, Subject};

/// The most text in one input.
pub const MAX_TEXT: usize = 128 << 20;
/// The most bytes in one input, once folded rows are expanded.
pub const MAX_BYTES: usize = 64 << 20;

/// Why the text was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}

/// The packets of one input.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Dump {
    /// The heading, if the input is a golden file.
    pub marker: Option<Marker>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Dump {
    pub fn packet(&self, index: usize) -> Option<&[u8]> {
        let start = index.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before))?;
        self.bytes.get(*start..*self.ends.get(index)?)
    }

    pub fn packets(&self) -> impl Iterator<Item = &[u8]> {
        (0..).map_while(|index| self.packet(index))
    }
}

/// Text from UTF-8, or from UTF-16 with a byte-order mark, with every line ending as `\n`.
pub fn decode_text(input: &[u8]) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let text = match input {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        _ => String::from_utf8_lossy(input),
    };
    // Joined files have marks in the middle too, and DOS editors end a file with Ctrl-Z.
    let text = text.replace(['\u{feff}', '\u{1a}'], "");
    without_colours(&text).replace("\r\n", "\n").replace('\r', "\n")
}

/// Newer versions of xxd and dmesg colour their output, and a saved terminal log keeps the codes.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split('\u{1b}');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |plain, piece| {
        let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
        let after = piece
            .strip_prefix('[')
            .and_then(|code| code.trim_start_matches(is_parameter).strip_prefix('m'));
        plain + after.unwrap_or(piece)
    })
}

/// Reads every packet. `is_whole` says whether some bytes are a packet by themselves, which decides
/// if bare lines are one packet each or are joined.
pub fn read(input: &[u8], is_whole: &dyn Fn(&[u8]) -> bool) -> Result<Dump, Error> {
    if input.len() > MAX_TEXT {
        let message = format!("hex input is limited to {} MiB of text", MAX_TEXT >> 20);
        return Err(Error { line: 1, message });
    }
    let text = decode_text(input);
    let marker = Marker::parse(&text)?;
    // In a golden file only blank lines end a packet.
    let is_whole = if marker.is_some() { &|_: &[u8]| false } else { is_whole };
    let mut reader = Reader {
        dump: Dump { marker, ..Dump::default() },
        is_whole,
        line_ends: Vec::new(),
        rows: None,
        interruption: None,
    };
    let locate = |fault: Fault<'_>| Error {
        line: text[..fault.at.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count() + 1,
        message: fault.message,
    };
    let mut rest = text.as_str();
    while !rest.is_empty() {
        rest = reader.step(rest).map_err(locate)?;
    }
    reader.end_packet().map_err(locate)?;
    Ok(reader.dump)
}

/// An error at a piece of the text.
struct Fault<'t> {
    at: &'t str,
    message: String,
}

fn fault<T>(at: &str, message: String) -> Result<T, Fault<'_>> {
    Err(Fault { at, message })
}

/// A piece of the input, short and safe enough to print.
fn quote(text: &str) -> String {
    let shown: String = text.chars().take(24).flat_map(char::escape_debug).collect();
    let more = if text.chars().nth(24).is_some() { "..." } else { "" };
    format!("`{shown}{more}`")
}

struct Reader<'t, 'w> {
    dump: Dump,
    is_whole: &'w dyn Fn(&[u8]) -> bool,
    /// Where each bare line of the present packet ends.
    line_ends: Vec<usize>,
    /// Set while the present packet is a dump with offsets.
    rows: Option<rows::Rows<'t>>,
    /// Text right after bare lines that were not whole. If more follow, it was no title.
    interruption: Option<&'t str>,
}

impl<'t> Reader<'t, '_> {
    /// Reads one line, or one array or block comment, and returns what is left.
    fn step(&mut self, text: &'t str) -> Result<&'t str, Fault<'t>> {
        let (line, rest) = text.split_once('\n').unwrap_or((text, &text[text.len()..]));
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        if line.is_empty() {
            self.interruption = None;
            // Offsets say for themselves whether the packet goes on.
            if self.rows.is_none() {
                self.end_packet()?;
            }
            return Ok(rest);
        }
        let from_line = &text[line.as_ptr().addr() - text.as_ptr().addr()..];
        if let Some(after) = code::skip_comment(from_line)? {
            return Ok(after);
        }
        if self.read_row(line)? {
            return Ok(rest);
        }
        if let Some((bytes, after)) = code::array(from_line)? {
            self.end_packet()?;
            self.append(line, &bytes)?;
            self.end_packet()?;
            return Ok(after);
        }
        if let Some(literal) = code::strings(line)? {
            if literal.is_declared {
                self.end_packet()?;
            }
            self.bare_line(line, &literal.bytes)?;
        } else if let Some(bytes) = bare::line(line)? {
            self.bare_line(line, &bytes)?;
        } else if self.rows.is_none() {
            let open = &self.dump.bytes[self.packet_start()..];
            if !open.is_empty() && !self.lines_are_whole() && !(self.is_whole)(open) {
                self.interruption = Some(line);
            }
            self.end_packet()?;
        }
        Ok(rest)
    }

    /// Reads a line of a dump with offsets, if it is one.
    fn read_row(&mut self, line: &'t str) -> Result<bool, Fault<'t>> {
        let Some(row) = rows::parse(line, self.rows.as_ref())? else { return Ok(false) };
        if row.starts_a_packet() || self.rows.is_none() {
            self.end_packet()?;
            self.interruption = None;
        }
        let start = self.packet_start();
        let ends = row.ends_a_packet();
        self.rows.get_or_insert_default().take(row, &mut self.dump.bytes, start)?;
        if ends {
            self.end_packet()?;
        }
        Ok(true)
    }

    fn bare_line(&mut self, line: &'t str, bytes: &[u8]) -> Result<(), Fault<'t>> {
        if let Some(text) = self.interruption {
            return fault(text, format!("{} is not hex, and is inside a packet", quote(text)));
        }
        if self.rows.is_some() {
            self.end_packet()?;
        }
        self.append(line, bytes)?;
        self.line_ends.push(self.dump.bytes.len());
        Ok(())
    }

    fn append(&mut self, line: &'t str, bytes: &[u8]) -> Result<(), Fault<'t>> {
        require_room(line, self.dump.bytes.len() + bytes.len())?;
        self.dump.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn packet_start(&self) -> usize {
        self.dump.ends.last().copied().unwrap_or(0)
    }

    fn lines_are_whole(&self) -> bool {
        let starts = std::iter::once(self.packet_start()).chain(self.line_ends.iter().copied());
        let mut lines =
            starts.zip(&self.line_ends).map(|(start, &end)| &self.dump.bytes[start..end]);
        !self.line_ends.is_empty() && lines.all(self.is_whole)
    }

    fn end_packet(&mut self) -> Result<(), Fault<'t>> {
        if let Some(rows) = self.rows.take() {
            rows.finish()?;
        }
        if self.lines_are_whole() {
            self.dump.ends.append(&mut self.line_ends);
        } else if self.dump.bytes.len() > self.packet_start() {
            self.dump.ends.push(self.dump.bytes.len());
        }
        self.line_ends.clear();
        Ok(())
    }
}

fn require_room(line: &str, total: usize) -> Result<(), Fault<'_>> {
    if total > MAX_BYTES {
        return fault(line, format!("hex input is limited to {} MiB of bytes", MAX_BYTES >> 20));
    }
    Ok(())
}
