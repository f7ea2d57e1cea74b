//! The two lines that start a golden file.

use std::fmt;
use std::io::Read;

use super::word::{is_hex, is_nearly_hex};
use super::{Error, Result, quote};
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

/// Looks for the marker among the comments before the first byte, so that a licence can go above
/// it. It also says whether the text is a transcript: one with no marker, whose numbers are all on
/// lines that start with `#`.
pub(super) fn read_heading(lines: &mut Lines<impl Read>) -> Result<(Option<Marker>, bool)> {
    let (mut len, mut magic_line, mut has_ended) = (0, None, false);
    while len < LONGEST_HEADING
        && !has_ended
        && let Some(line) = lines.read()?
    {
        let (number, text) = (line.number, line.text.trim());
        let marker = match (magic_line, text.strip_prefix(LINK), text.strip_prefix(TABLE)) {
            (Some(_), Some(name), _) => {
                let unknown = || Error::at(number, format!("there is no link {}", quote(name)));
                Some(Marker::Link(Link::from_name(name.trim()).ok_or_else(unknown)?))
            }
            (Some(_), _, Some(name)) => Some(Marker::Table(name.trim().into())),
            _ => None,
        };
        if let Some(version) = text.strip_prefix(MAGIC).filter(|_| magic_line.is_none()) {
            if version != VERSION {
                let cause = format!("needs a later ibpack: this one reads {VERSION}");
                return Err(Error::at(number, format!("golden format {} {cause}", quote(version))));
            }
            magic_line = Some(number);
        }
        // Empty lines count too, since each one takes memory.
        len += text.len() + size_of_val(&line);
        has_ended = !text.is_empty() && !text.starts_with('#') && may_hold_data(text);
        lines.ahead.push_back(line);
        if marker.is_some() {
            return Ok((marker, false));
        }
    }
    match magic_line {
        Some(line) => {
            Err(Error::at(line, "a golden file needs `# link: ` or `# table: ` after this line"))
        }
        None => Ok((None, !has_ended)),
    }
}

fn may_hold_data(line: &str) -> bool {
    let mut words = line.split(|c: char| c.is_whitespace() || ",=:[({\"'".contains(c));
    words.any(|word| !word.is_empty() && (is_hex(word) || is_nearly_hex(word)))
}
