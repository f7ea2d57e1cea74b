//! Hex words with nothing to say where they belong: `0200 0000`, `0x02, 0x00` or `16'h0200`.

use super::grammar::{Form, repetition};
use crate::frame::{ErrorKind, Result};
use crate::text::line::{LEAST_ROW, Line, Role};
use crate::text::number;
use crate::text::token::{Kind, Token, starts_with_ellipsis};
use crate::text::words::Words;

/// The most numbers and marks that stand in columns before a packet, as a time and a length do.
const MOST_COLUMNS: usize = 16;
/// A count has fewer digits than a MAC address.
const LONGEST_COLUMN: usize = 11;
/// A dissector shows no more than this of a long field.
const LONGEST_ELIDED: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Bare {
    words: Words,
    /// The last line whose hex had a number before it, and nothing else.
    numbered_line: u64,
}

impl Form for Bare {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if token.is_count() && self.is_prefix(line, token) {
            line.has_prose = true;
            return Ok(Some(token.end()));
        }
        let Some(mut run) = self.words.read(line, token, false) else { return Ok(None) };
        if !run.is_uniform && !line.has_prose && self.words.differ_in_width(line.text) {
            let cause = "these numbers differ in width, so the bytes that each fills are not known";
            run.fault = Some(ErrorKind::Ambiguous.at(line.number, cause).into());
        }
        if run.words > 1
            && let Some(word) = glued_word(line, token)
        {
            run.fault = Some(number::not_hex(line.number, word).into());
        }
        if let Some(first) = line.first.map(|at| line.token(at))
            && first.is_count()
            && line.token(first.end()).start == token.start
        {
            self.numbered_line = line.number;
        }
        line.past.words += if line.has_prose { 0 } else { run.words as u64 };
        let rest = &line.text[run.end..];
        let is_elided = line.has_prose && starts_with_ellipsis(rest);
        if is_elided && !line.wanted.is_frames {
            line.put_back();
            line.take(Role::Skipped, token.start..run.end);
            return Ok(Some(run.end));
        }
        // No whole packet is this short and a multiple of four.
        let is_elided = is_elided && run.len <= LONGEST_ELIDED && run.len % 4 == 0;
        let fault = run.fault.or_else(|| repetition(line, run.end).map(Box::new));
        line.take(if is_elided { Role::Elided } else { Role::Loose }, token.start..run.end).fault =
            fault;
        Ok(Some(run.end))
    }
}

impl Bare {
    /// Whether a decimal number is a time or a count, as in `10) 0200`, `1200 02 00` or `10,86,0200`.
    fn is_prefix(&mut self, line: &mut Line<'_>, number: Token<'_>) -> bool {
        let next = line.token(number.end());
        if next.kind == Kind::End || number.text.len() >= 2 * LEAST_ROW {
            return false;
        }
        let is_label = next.is_one_of(")]>|") && line.text[next.end()..].starts_with(' ');
        if (line.is_at_start() && is_label && line.token(next.end()).is_word())
            || (line.first == Some(number.start)
                && next.is_word()
                && line.follows(self.numbered_line))
            || (line.wanted.is_frames && has_packet_after_columns(line, number))
        {
            return true;
        }
        let next = if next.text == "," { line.token(next.end()) } else { next };
        let is_in_bare_rows = !line.has_prose && line.follows(line.past.bare_line);
        if is_in_bare_rows || next.text.len() == number.text.len() || number.text.len() % 2 == 1 {
            return false;
        }
        let rest = self.words.read(line, next, false);
        line.put_back();
        rest.is_some_and(|rest| rest.is_uniform && rest.len >= LEAST_ROW)
    }
}

fn has_packet_after_columns<'t>(line: &Line<'t>, first: Token<'t>) -> bool {
    let is_column =
        |it: &Token<'_>| it.is_one_of(",;\"") || (it.is_count() && it.text.len() <= LONGEST_COLUMN);
    let mut tokens = line.tokens(first).take(MOST_COLUMNS);
    tokens.find(|it| !is_column(it)).is_some_and(|it| it.text.len() >= 2 * line.wanted.least)
}

/// The word before a run, if it is the run's first number with a prefix that touches it.
fn glued_word<'t>(line: &Line<'t>, first: Token<'_>) -> Option<&'t str> {
    let width = Some(first.text.len()).filter(|&width| width >= LEAST_ROW)?;
    let word = line.before(first.start).strip_suffix(' ')?.rsplit(' ').next()?;
    let prefix = word.trim_end_matches(|c: char| c.is_ascii_hexdigit());
    (word.len() - prefix.len() == width
        && prefix.ends_with(char::is_alphabetic)
        && !prefix.ends_with("0x"))
    .then_some(word)
}
