//! The two lines that start a golden file.

use std::fmt;
use std::io::Read;

use super::guard::measure;
use super::line::LEAST_ROW;
use super::token::{plain_words, shape};
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::lines::Lines;
use crate::packet::Link;

const MAGIC: &str = "# ibpack golden ";
const VERSION: &str = "1";
const LINK: &str = "# link: ";
const TABLE: &str = "# table: ";
/// The most text of comments that is searched for the marker.
const LONGEST_HEADING: usize = 1 << 20;

/// What a golden file holds. It displays as the two lines that say so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Marker {
    /// Frames that start with this link.
    Link(Link),
    /// Records of the table with this name.
    Table(String),
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(link) => writeln!(f, "{MAGIC}{VERSION}\n{LINK}{link}"),
            Self::Table(name) => writeln!(f, "{MAGIC}{VERSION}\n{TABLE}{name}"),
        }
    }
}

/// What the start of a text says about all of it.
#[derive(Debug, Default)]
pub(super) struct Heading {
    pub(super) marker: Option<Marker>,
    /// The line that ends the marker.
    pub(super) marker_line: u64,
    /// Whether no data has come but behind `#`, as in a simulator's transcript, where it is a prefix.
    pub(super) is_transcript: bool,
}

/// Looks ahead as far as the first data, so that a licence can go above the marker.
pub(super) fn read_heading(lines: &mut Lines<impl Read>, least: usize) -> Result<Heading> {
    let mut len = 0;
    let mut magic_line = None;
    let mut worth = 0;
    while len < LONGEST_HEADING
        && worth < least
        && let Some(line) = lines.read()?
    {
        let marker_line = line.number;
        let text = line.text.trim();
        let marker = match (magic_line, text.strip_prefix(LINK), text.strip_prefix(TABLE)) {
            (Some(_), Some(name), _) => {
                let unknown =
                    || Error::at(marker_line, format!("there is no link {}", quote(name)));
                Some(Marker::Link(Link::from_name(name.trim()).ok_or_else(unknown)?))
            }
            (Some(_), _, Some(name)) => Some(Marker::Table(name.trim().into())),
            _ => None,
        };
        if let Some(version) = text.strip_prefix(MAGIC).filter(|_| magic_line.is_none()) {
            if version != VERSION {
                let need = format!("needs a later ibpack: this one reads {VERSION}");
                let cause = format!("golden format {} {need}", quote(version));
                return Err(ErrorKind::Unsupported.at(marker_line, cause));
            }
            magic_line = Some(marker_line);
        }
        // Empty lines count too, since each one takes memory.
        len += text.len() + size_of_val(&line);
        worth += data_in(text.split('#').next().unwrap_or(""), least);
        lines.ahead.push_back(line);
        if marker.is_some() {
            return Ok(Heading { marker, marker_line, is_transcript: false });
        }
    }
    let cause = "a golden file needs `# link: ` or `# table: ` after this line";
    let heading = Heading { is_transcript: worth < least, ..Heading::default() };
    magic_line.map_or(Ok(heading), |line| Err(Error::at(line, cause)))
}

/// How many bytes of data a line could hold. One of nothing but numbers counts as `enough`.
fn data_in(line: &str, enough: usize) -> usize {
    if shape(line) == 0 && plain_words(line).any(|word| word.iter().all(u8::is_ascii_hexdigit)) {
        return enough;
    }
    Some(measure(line).worth).filter(|&worth| worth >= LEAST_ROW.min(enough)).unwrap_or(0)
}
