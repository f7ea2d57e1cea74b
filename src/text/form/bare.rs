//! Hex words with nothing to say where they belong: `0200 0000`, `0x02, 0x00` or `16'h0200`.

use super::Form;
use crate::frame::{ErrorKind, Result};
use crate::text::line::{LEAST_ROW, Line, Role};
use crate::text::token::{Kind, Token};
use crate::text::words::Words;

/// The most numbers, such as a time and a length, that stand in columns before a packet.
const MOST_COLUMNS: usize = 6;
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
        if token.start > line.first {
            let first = line.token(line.first);
            if first.is_count() && line.token(first.end()).start == token.start {
                self.numbered_line = line.number;
            }
        }
        let rest = &line.text[run.end..];
        let is_elided = line.has_prose && (rest.starts_with("...") || rest.starts_with('…'));
        let role = match is_elided {
            true if !line.wanted.is_frames => Role::Skipped,
            // No whole packet is this short and a multiple of four.
            true if run.len <= LONGEST_ELIDED && run.len % 4 == 0 => Role::Elided,
            _ => Role::Loose,
        };
        if role == Role::Skipped {
            line.put_back();
        }
        let fault = run.fault.or_else(|| super::repetition(line, run.end).map(Box::new));
        let row = line.take(role, token.start..run.end);
        row.words = run.words;
        row.width = token.text.len();
        row.fault = fault.filter(|_| role != Role::Skipped);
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
        let is_first = !line.has_prose && line.bytes.is_empty();
        let is_label = next.is_one_of(")]>|") && line.text[next.end()..].starts_with(' ');
        if is_first && is_label && line.token(next.end()).is_word() {
            return true;
        }
        if number.start == line.first && next.is_word() && line.follows(self.numbered_line) {
            return true;
        }
        if line.wanted.is_frames && has_packet_after_columns(line, number) {
            return true;
        }
        let is_in_bare_rows = !line.has_prose && line.follows(line.past.bare_line);
        if is_in_bare_rows || next.text.len() == number.text.len() || number.text.len() % 2 == 1 {
            return false;
        }
        let rest = self.words.read(line, next, false);
        line.put_back();
        rest.is_some_and(|rest| rest.is_uniform && rest.len >= LEAST_ROW)
    }
}

fn has_packet_after_columns<'t>(line: &Line<'t>, mut token: Token<'t>) -> bool {
    for _ in 0..MOST_COLUMNS {
        if !token.is_count() || token.text.len() > LONGEST_COLUMN {
            break;
        }
        token = line.token(token.end());
        for _ in 0..3 {
            if token.is_one_of(",;\"") {
                token = line.token(token.end());
            }
        }
    }
    token.text.len() >= 2 * line.wanted.least
}
