//! Offers the tokens of each line to the forms, and steps over comments.

use std::mem;

use super::form::{self, Form};
use super::line::{LEAST_ROW, Line, Past, Role, Row, Wanted};
use super::number;
use super::runs::Runs;
use super::token::{Kind, Token};
use crate::frame::{Error, ErrorKind, Result};

/// The marks that can stand around a short row on a line that is data and nothing else.
const PLAIN_MARKS: &str = ",;\"'+\\>|)}";

/// A comment that has not ended.
#[derive(Clone, Copy, Debug)]
pub(super) enum Comment {
    /// It ends with this line.
    Line(u64),
    /// It started on this line, and ends with `*/`.
    Block(u64),
}

impl Comment {
    /// Where the comment that is `open` ends, in the text of line `number` from `at` on.
    pub(super) fn skip(open: &mut Option<Self>, text: &str, at: usize, number: u64) -> usize {
        let end = match *open {
            Some(Self::Block(_)) => text[at..].find("*/").map(|end| at + end + 2),
            Some(Self::Line(line)) if line == number => None,
            _ => Some(at),
        };
        end.inspect(|_| *open = None).unwrap_or(text.len())
    }

    /// Opens the comment whose mark is at `at`, and returns where it ends on this line.
    pub(super) fn open(open: &mut Option<Self>, text: &str, at: usize, number: u64) -> usize {
        let is_block = text[at..].starts_with("/*");
        *open = Some(if is_block { Self::Block(number) } else { Self::Line(number) });
        Self::skip(open, text, at + 1 + usize::from(is_block), number)
    }

    pub(super) fn require_closed(open: Option<Self>) -> Result<()> {
        let Some(Self::Block(line)) = open else { return Ok(()) };
        Err(ErrorKind::Incomplete.at(line, "this comment is not closed"))
    }
}

#[derive(Debug)]
pub(super) struct Scanner {
    forms: [Box<dyn Form>; 6],
    wanted: Wanted,
    comment: Option<Comment>,
    past: Past,
    rows: Vec<Row>,
    bytes: Vec<u8>,
}

/// What no form took of a line.
#[derive(Default)]
struct Rest<'t> {
    /// The first word that is neither prose nor hex.
    damaged: Option<Token<'t>>,
    has_other_marks: bool,
    /// Whether prose came last. A `#` is then part of a prefix, and starts no comment.
    is_in_prose: bool,
}

impl Scanner {
    pub(super) fn new(wanted: Wanted) -> Self {
        let past = Past::default();
        Self {
            forms: form::all(),
            wanted,
            comment: None,
            past,
            rows: Vec::new(),
            bytes: Vec::new(),
        }
    }

    /// Reads a line, and returns how much of it is done. That is all of it, unless it goes on.
    pub(super) fn scan(
        &mut self,
        text: &str,
        number: u64,
        goes_on: bool,
        runs: &mut Runs,
    ) -> Result<usize> {
        let is_blank = text.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'>'));
        if is_blank
            && self.past.text_line != number
            && self.comment.is_none_or(|it| matches!(it, Comment::Line(_)))
        {
            runs.add_blank();
            return Ok(text.len());
        }
        let Self { wanted, past, ref mut rows, ref mut bytes, .. } = *self;
        rows.clear();
        bytes.clear();
        let first = usize::MAX;
        let mut line =
            Line { text, number, goes_on, first, has_prose: false, wanted, past, rows, bytes };
        let mut rest = Rest::default();
        let mut at = Comment::skip(&mut self.comment, text, 0, number);
        if at > 0 {
            line.take(Role::Skipped, 0..at);
        }
        'tokens: while let token = line.token(at)
            && token.kind != Kind::End
        {
            if !rest.is_in_prose && line.has_comment_at(token.start) {
                at = Comment::open(&mut self.comment, line.text, token.start, number);
                line.take(Role::Skipped, token.start..at);
                continue;
            }
            line.first = line.first.min(token.start);
            let count = line.rows.len();
            for form in &mut self.forms {
                if let Some(end) = form.read(&mut line, token)? {
                    let is_sure =
                        |row: &Row| row.role != Role::Loose || row.bytes.len() >= LEAST_ROW;
                    rest.is_in_prose = line.has_prose && !line.rows[count..].iter().any(is_sure);
                    at = end;
                    continue 'tokens;
                }
            }
            rest.add(&mut line, token);
            at = token.end();
        }
        if line.first != usize::MAX {
            let is_bare = rest.is_bare(&mut line)?;
            runs.add(&mut line, is_bare)?;
            self.past = Past { text_line: number, ..line.past };
        }
        Ok(line.text.len())
    }

    /// Requires that nothing is left open at the end of the input.
    pub(super) fn finish(&mut self) -> Result<()> {
        Comment::require_closed(mem::take(&mut self.comment))?;
        self.forms.iter_mut().try_for_each(|form| form.finish())
    }
}

impl<'t> Rest<'t> {
    fn add(&mut self, line: &mut Line<'_>, token: Token<'t>) {
        if token.kind == Kind::Mark {
            self.has_other_marks |= !token.is_one_of(PLAIN_MARKS);
            self.is_in_prose &= token.text != ";";
        } else if !line.has_prose
            && number::is_nearly_hex(token.text)
            && !line.token(token.end()).is_one_of(":|")
        {
            self.damaged.get_or_insert(token);
        } else {
            line.has_prose = true;
            self.is_in_prose = true;
        }
    }

    /// Whether the line is loose hex and nothing else. One that would be, but for a word, is refused.
    fn is_bare(&self, line: &mut Line<'_>) -> Result<bool> {
        if let Some(word) = self.damaged.filter(|_| !line.has_prose) {
            let mut data = line.rows.iter().filter(|row| !row.bytes.is_empty());
            let is_first = data.clone().all(|row| row.span.start > word.start);
            let is_prefix = !line.follows(line.past.bare_line)
                || (line.wanted.is_frames && data.any(|row| row.bytes.len() >= line.wanted.least));
            if !(word.is_count() && is_first && is_prefix) {
                return Err(number::not_hex(line.number, word.text));
            }
            line.has_prose = true;
        }
        if line.wanted.is_all && line.has_prose {
            let has_hex = !line.bytes.is_empty();
            let cause = if has_hex { "there is more than hex here" } else { "this is not hex" };
            return Err(Error::at(line.number, cause));
        }
        let is_loose = |row: &Row| row.role == Role::Loose || row.bytes.is_empty();
        Ok(!line.has_prose
            && line.rows.iter().all(is_loose)
            && (!self.has_other_marks || line.bytes.len() >= LEAST_ROW.min(line.wanted.least)))
    }
}
