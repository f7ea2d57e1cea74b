//! One line as the forms see it, and the rows that they find on it.

use std::ops::Range;

use super::token::{Token, shape};
use crate::frame::Error;

/// Fewer bytes than this in a line of prose, such as a MAC address, are not data.
pub(super) const LEAST_ROW: usize = 8;
/// How far to either side a place's surroundings are looked at, so that each place costs the same.
const NEAR: usize = 256;

/// What is looked for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wanted {
    /// Less than this cannot be a packet, or a table.
    pub(super) least: usize,
    /// Whether it is frames, whose lengths and CRCs show a wrong reading. Nothing does in a table.
    pub(super) is_frames: bool,
    /// Whether the text has to be data and nothing else.
    pub(super) is_all: bool,
    pub(super) lsb_first: bool,
}

/// How some bytes follow those before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Joint {
    /// Nothing runs on into them.
    Start,
    /// They are more of a dump or an array, which is wrapped without regard to frames.
    Row,
    /// They start a line, where a frame may start too.
    Line,
    /// They come after prose, where a frame ends unless its length runs on.
    Prose,
}

/// What a form says of the text that it took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is data, and the form knows its place.
    Placed(Joint),
    /// It is hex, and what stands around it has to show whether it is data.
    Loose,
    /// The same, but it ends with `...`, so its length alone does not make it data.
    Elided,
    /// It is data only if it is the start of what follows.
    Lead,
    /// It is a frame in the usual byte order, and then in the other.
    Twins,
    /// It has no bytes, and ends those before it.
    End,
    /// It has no bytes for now, and is accounted for.
    Skipped,
}

#[derive(Debug)]
pub(super) struct Row {
    pub(super) role: Role,
    /// The line on which its bytes start.
    pub(super) line: u64,
    /// The text that it takes of this line.
    pub(super) span: Range<usize>,
    /// Its place among the line's bytes.
    pub(super) bytes: Range<usize>,
    /// What is wrong with it, should it be data.
    pub(super) fault: Option<Box<Error>>,
}

/// What the lines before this one held.
#[derive(Debug, Default)]
pub(super) struct Past {
    /// The last line that had more than comments.
    pub(super) text_line: u64,
    pub(super) data_line: u64,
    /// The last line that had nothing but hex.
    pub(super) bare_line: u64,
    /// The length of the last data and the shape of its prefix, if it was loose.
    pub(super) loose: Option<(usize, u64)>,
    /// The words of hex outside prose.
    pub(super) words: u64,
}

#[derive(Debug, Default)]
pub(super) struct Line<'t> {
    pub(super) text: &'t str,
    pub(super) number: u64,
    /// Whether this is only a piece of a long line.
    pub(super) goes_on: bool,
    /// Where the first token that is no comment starts.
    pub(super) first: Option<usize>,
    /// Whether a word has come that is no number.
    pub(super) has_prose: bool,
    pub(super) wanted: Wanted,
    pub(super) past: Past,
    pub(super) rows: Vec<Row>,
    pub(super) bytes: Vec<u8>,
}

impl<'t> Line<'t> {
    #[inline]
    pub(super) fn token(&self, from: usize) -> Token<'t> {
        Token::at(self.text, from)
    }

    pub(super) fn tokens(&self, first: Token<'t>) -> impl Iterator<Item = Token<'t>> {
        std::iter::successors(Some(first), |last| Some(self.token(last.end())))
    }

    /// Whether nothing but blank lines and comments have come since line `number`.
    pub(super) const fn follows(&self, number: u64) -> bool {
        number != 0 && self.past.text_line == number
    }

    /// Whether neither prose nor data has come on this line.
    pub(super) const fn is_at_start(&self) -> bool {
        !self.has_prose && self.bytes.is_empty()
    }

    /// Adds a row with the bytes that have been appended since the last one.
    pub(super) fn take(&mut self, role: Role, span: Range<usize>) -> &mut Row {
        let bytes = self.rows.last().map_or(0, |last| last.bytes.end)..self.bytes.len();
        let index = self.rows.len();
        self.rows.push(Row { role, line: self.number, span, bytes, fault: None });
        &mut self.rows[index]
    }

    /// Forgets the bytes that have been appended since the last row.
    pub(super) fn put_back(&mut self) {
        self.bytes.truncate(self.rows.last().map_or(0, |last| last.bytes.end));
    }

    pub(super) fn before(&self, at: usize) -> &'t str {
        (at.saturating_sub(NEAR)..at).find_map(|from| self.text.get(from..at)).unwrap_or("")
    }

    pub(super) fn after(&self, at: usize) -> &'t str {
        let end = self.text.len().min(at + NEAR);
        (at..=end).rev().find_map(|end| self.text.get(at..end)).unwrap_or("")
    }

    pub(super) fn shape_before(&self, at: usize) -> u64 {
        shape(self.before(at))
    }

    /// Whether what is at `at` is the right side of an assignment.
    pub(super) fn is_assigned(&self, at: usize) -> bool {
        self.before(at).contains("= ") || self.before(at).contains(" =")
    }

    /// Whether a comment starts at `at`, if one may. In `02#00` and `[# 3]`, the mark starts none.
    pub(super) fn has_comment_at(&self, at: usize) -> bool {
        let mark_len = match self.text.as_bytes()[at..] {
            [b'/', b'*', ..] => return true,
            [b'/', b'/', ..] => 2,
            [b'#', ..] => 1,
            _ => return false,
        };
        let before = self.before(at);
        let after = self.after(at + mark_len);
        let is_between_numbers = before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && after.starts_with(|c: char| c.is_ascii_hexdigit())
            && super::token::is_numeric(self.token(at + mark_len).text.as_bytes());
        let is_bracket = |byte: &u8| b"[{()}]".contains(byte);
        let is_in_brackets = matches!(before.bytes().rfind(is_bracket), Some(b'[' | b'{' | b'('))
            && matches!(after.bytes().find(is_bracket), Some(b']' | b'}' | b')'));
        !is_between_numbers && !is_in_brackets
    }
}
