//! The records of a golden file: pairs of digits and comments, and nothing else.

use std::io::Read;
use std::ops::Range;

use super::cut::is_one_frame;
use super::number;
use super::scan::Comment;
use crate::frame::guess::Guesser;
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::lines::Lines;

const LONGEST_RECORD: usize = 64 << 20;

/// A line of a golden file, and the places of its words of hex.
#[derive(Debug)]
pub(crate) struct SourceLine {
    pub(crate) text: String,
    pub(crate) words: Vec<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Parser {
    /// The line that ends the marker. Nothing up to there is data.
    pub(super) marker_line: u64,
    pub(super) bytes: Vec<u8>,
    /// The lines that have been read, for one who rewrites them.
    pub(super) kept: Option<Vec<SourceLine>>,
    pub(super) comment: Comment,
}

impl Parser {
    /// Reads a record into `bytes`, and returns its first line. It ends with a blank line or, if
    /// there is a `guesser`, with a first line that is a whole frame.
    pub(super) fn read(
        &mut self,
        lines: &mut Lines<impl Read>,
        guesser: Option<Guesser<'_>>,
    ) -> Result<Option<u64>> {
        self.read_up_to(LONGEST_RECORD, lines, guesser)
    }

    pub(super) fn read_up_to(
        &mut self,
        longest: usize,
        lines: &mut Lines<impl Read>,
        guesser: Option<Guesser<'_>>,
    ) -> Result<Option<u64>> {
        let mut first_line = None;
        self.bytes.clear();
        while let Some(mut line) = lines.next()? {
            while line.goes_on
                && line.text.len() <= 4 * longest
                && let Some(more) = lines.next()?
            {
                line.text += &more.text;
                line.goes_on = more.goes_on;
            }
            let is_in_comment = matches!(self.comment, Comment::Block(_));
            let is_blank = !is_in_comment && line.text.trim().is_empty();
            let mut words = Vec::new();
            if line.number > self.marker_line {
                self.read_line(&line.text, line.number, &mut words)?;
            }
            if line.goes_on || self.bytes.len() > longest {
                let cause = format!("a record is limited to {} MiB", longest >> 20);
                return Err(ErrorKind::TooLong.at(line.number, cause));
            }
            if let Some(kept) = &mut self.kept {
                kept.push(SourceLine { text: line.text, words });
            }
            if first_line.is_none() && !self.bytes.is_empty() {
                first_line = Some(line.number);
                if guesser.is_some_and(|guesser| is_one_frame(guesser, &self.bytes)) {
                    return Ok(first_line);
                }
            } else if first_line.is_some() && is_blank {
                return Ok(first_line);
            }
        }
        self.comment.require_closed().map(|()| first_line)
    }

    fn read_line(&mut self, text: &str, line: u64, words: &mut Vec<Range<usize>>) -> Result<()> {
        let mut at = self.comment.skip(text, 0, line);
        while at < text.len() {
            let rest = &text.as_bytes()[at..];
            let len = rest.iter().take_while(|byte| !b" \t#/".contains(byte)).count();
            at = match rest {
                [b' ' | b'\t', ..] => at + 1,
                [b'#', ..] | [b'/', b'/' | b'*', ..] => self.comment.open(text, at, line),
                _ if number::pairs(&rest[..len], &mut self.bytes) => {
                    words.extend(self.kept.is_some().then_some(at..at + len));
                    at + len
                }
                _ => {
                    let word = quote(&text[at..at + len.max(1)]);
                    let cause = "a golden file holds only pairs of hex digits and comments";
                    return Err(Error::at(line, format!("{cause}, and not {word}")));
                }
            };
        }
        Ok(())
    }
}
