//! Offers the tokens of each line to the forms, and steps over comments.

use std::mem;

use super::form::{self, Form};
use super::line::{LEAST_ROW, Line, Role, Row, Wanted};
use super::number;
use super::runs::Runs;
use super::token::{Kind, Token, starts_with_ellipsis};
use crate::frame::{Error, ErrorKind, Result};

/// The marks that can stand around a short row on a line that is data and nothing else.
const PLAIN_MARKS: &str = ",;\"'+\\>|)}";

/// A bit for each mark. Those outside ASCII share the bits of the control characters.
type MarkSet = u128;

/// The comment that has not ended, if there is one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Comment {
    #[default]
    None,
    /// It ends with this line.
    Line(u64),
    /// It started on this line, and ends with `*/`.
    Block(u64),
}

impl Comment {
    /// Where it ends, in the text of line `number` from `at` on.
    pub(super) fn skip(&mut self, text: &str, at: usize, number: u64) -> usize {
        let end = match *self {
            Self::Block(_) => text[at..].find("*/").map(|end| at + end + 2),
            Self::Line(line) if line == number => None,
            _ => Some(at),
        };
        end.inspect(|_| *self = Self::None).unwrap_or(text.len())
    }

    /// Opens the comment whose mark is at `at`, and returns where it ends on this line.
    pub(super) fn open(&mut self, text: &str, at: usize, number: u64) -> usize {
        let is_block = text[at..].starts_with("/*");
        *self = if is_block { Self::Block(number) } else { Self::Line(number) };
        self.skip(text, at + 1 + usize::from(is_block), number)
    }

    pub(super) fn require_closed(self) -> Result<()> {
        let Self::Block(line) = self else { return Ok(()) };
        Err(ErrorKind::Incomplete.at(line, "this comment is not closed"))
    }
}

#[derive(Debug)]
pub(super) struct Scanner {
    forms: [Box<dyn Form>; 6],
    comment: Comment,
    /// The marks that are not plain on the last line of nothing but hex, and how many bytes it had.
    last_bare: (MarkSet, usize),
    /// The last line without its text. The next one takes over its past and its memory.
    last: Line<'static>,
}

impl Scanner {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self {
            forms: form::all(),
            comment: Comment::None,
            last_bare: (0, 0),
            last: Line { wanted, ..Line::default() },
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
        if text.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'>')) {
            if self.last.number != number && !matches!(self.comment, Comment::Block(_)) {
                runs.add_blank();
            }
            return Ok(text.len());
        }
        let last = mem::take(&mut self.last);
        let mut line = Line { text, number, goes_on, first: None, has_prose: false, ..last };
        line.rows.clear();
        line.bytes.clear();
        let is_bare = self.read_tokens(&mut line, runs)?;
        if line.first.is_some() {
            runs.add(&mut line, is_bare)?;
            line.past.text_line = number;
        }
        let done = line.text.len();
        self.last = Line { text: "", ..line };
        Ok(done)
    }

    /// Finds the rows of a line, and returns whether it is loose hex and nothing else.
    fn read_tokens(&mut self, line: &mut Line<'_>, runs: &Runs) -> Result<bool> {
        let mut at = self.comment.skip(line.text, 0, line.number);
        if at > 0 {
            line.take(Role::Skipped, 0..at);
        }
        let mut damaged = None;
        let mut other_marks: MarkSet = 0;
        // After prose, a `#` is part of a prefix and starts no comment.
        let mut is_in_prose = false;
        'tokens: while let token = line.token(at)
            && token.kind != Kind::End
        {
            if !is_in_prose && line.has_comment_at(token.start) {
                at = self.comment.open(line.text, token.start, line.number);
                line.take(Role::Skipped, token.start..at);
                continue;
            }
            line.first.get_or_insert(token.start);
            if let Some(end) = number::end_of_gid(line.text, token.start) {
                line.take(Role::Skipped, token.start..end);
                line.has_prose = true;
                at = end;
                continue;
            }
            let count = line.rows.len();
            for form in &mut self.forms {
                if let Some(end) = form.read(line, token)? {
                    let is_sure =
                        |row: &Row| row.role != Role::Loose || row.bytes.len() >= LEAST_ROW;
                    is_in_prose = line.has_prose && !line.rows[count..].iter().any(is_sure);
                    at = end;
                    continue 'tokens;
                }
            }
            at = token.end();
            if line.wanted.is_all && starts_with_ellipsis(&line.text[token.start..]) {
                return Err(ErrorKind::Incomplete.at(line.number, "some bytes are left out here"));
            } else if token.kind == Kind::Mark {
                let is_other = !token.is_one_of(PLAIN_MARKS);
                let mark = token.text.chars().next().map_or(0, u32::from);
                other_marks |= MarkSet::from(is_other) << if mark < 128 { mark } else { mark % 32 };
                is_in_prose &= token.text != ";";
            } else if !line.has_prose
                && number::is_nearly_hex(token.text)
                && !line.token(at).is_one_of(":|")
            {
                damaged.get_or_insert(token);
            } else {
                line.has_prose = true;
                is_in_prose = true;
            }
        }
        if let Some(word) = damaged.filter(|_| !line.has_prose) {
            require_prefix(line, word)?;
            line.has_prose = true;
        }
        if line.wanted.is_all && line.has_prose {
            let cause = if line.bytes.is_empty() {
                "this is not hex"
            } else {
                "there is more than hex here"
            };
            return Err(Error::at(line.number, cause));
        }
        // The short last row of a packet has the marks of the row before it.
        let (marks, len) = self.last_bare;
        let is_last_row = || {
            line.past.bare_line + 1 == line.number
                && other_marks & !marks == 0
                && (len < line.wanted.least || runs.cutter.lacking() > 0)
        };
        let is_bare = !line.has_prose
            && line.rows.iter().all(|row| row.role == Role::Loose || row.bytes.is_empty())
            && (other_marks == 0
                || line.bytes.len() >= LEAST_ROW.min(line.wanted.least)
                || is_last_row());
        if is_bare {
            self.last_bare = (other_marks, line.bytes.len());
        }
        Ok(is_bare)
    }

    /// Requires that nothing is left open at the end of the input.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.comment.require_closed()?;
        self.forms.iter_mut().try_for_each(|form| form.finish())
    }
}

/// Refuses a line that would be hex but for one word, unless that is a count before the data.
fn require_prefix(line: &Line<'_>, word: Token<'_>) -> Result<()> {
    let mut data = line.rows.iter().filter(|row| !row.bytes.is_empty());
    let is_first = data.clone().all(|row| row.span.start > word.start);
    let has_packet = line.wanted.is_frames && data.any(|row| row.bytes.len() >= line.wanted.least);
    let is_prefix = word.is_count()
        && !line.wanted.is_all
        && is_first
        && (has_packet || !line.follows(line.past.bare_line));
    if is_prefix { Ok(()) } else { Err(number::not_hex(line.number, word.text)) }
}
