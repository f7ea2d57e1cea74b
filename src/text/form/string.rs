//! Strings with escapes, as C and Python spell them. Hex within quotes is left to the other forms.

use std::mem;

use super::grammar::{Form, repetition};
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::lines::PIECE;
use crate::text::line::{Joint, LEAST_ROW, Line, Role};
use crate::text::number::{self, is_hex};
use crate::text::token::{Kind, Token};

#[derive(Debug, Default)]
pub(super) struct Strings {
    /// The last line that ended with a string. One that starts the next goes on from it.
    open_line: u64,
    /// The bytes of the open string, if they have not been taken for data so far.
    lead: Option<Vec<u8>>,
    lead_line: u64,
}

impl Form for Strings {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        let Some(quote_at) = opening_quote(line.text, token) else { return Ok(None) };
        let Some(inside) = inside(&line.text[quote_at..]) else { return unclosed(line, token) };
        let end = quote_at + inside.len() + 2;
        let is_adjacent = self.open_line == line.number || line.follows(self.open_line);
        let goes_on = is_adjacent && (line.is_at_start() || self.open_line == line.number);
        let lead = mem::take(&mut self.lead).filter(|_| goes_on);
        let mut next = line.token(end);
        while next.is_one_of("\\+") {
            next = line.token(next.end());
        }
        let is_open = next.kind == Kind::End
            || line.has_comment_at(next.start)
            || opening_quote(line.text, next).is_some();
        let stands_alone = !line.has_prose || line.is_assigned(token.start);
        let is_certain = goes_on && lead.is_none();
        // Every packet has a byte that is not printable, but a table need not.
        let is_table = !line.wanted.is_frames && token.is_word() && !is_hex(inside);
        self.open_line = 0;
        if !(is_certain || has_byte_escapes(inside) || (is_table && stands_alone)) {
            let is_hex = inside.len() >= 2 * LEAST_ROW && is_hex(inside);
            if is_open && (stands_alone || goes_on) && !is_hex {
                self.keep_lead(line, lead, unescape(inside, line.number).unwrap_or_default());
            }
            return Ok(end_of_prefix(token));
        }
        let bytes = unescape(inside, line.number)?;
        repetition(line, end).map_or(Ok(()), Err)?;
        if let Some(lead) = &lead {
            line.bytes.extend(lead);
            line.take(Role::Lead, token.start..token.start).line = self.lead_line;
        }
        let is_sure = !line.has_prose || (stands_alone && !line.wanted.is_frames);
        let role = match goes_on {
            true => Role::Placed(Joint::Line),
            false if is_sure || bytes.len() >= line.wanted.least => Role::Placed(Joint::Prose),
            false => Role::Loose,
        };
        line.bytes.extend(&bytes);
        line.take(role, token.start..end);
        if is_open && role == Role::Loose {
            self.keep_lead(line, None, bytes);
        } else if is_open {
            self.open_line = line.number;
        }
        Ok(Some(end))
    }
}

impl Strings {
    fn keep_lead(&mut self, line: &Line<'_>, earlier: Option<Vec<u8>>, bytes: Vec<u8>) {
        let mut lead = earlier.filter(|lead| lead.len() < PIECE).unwrap_or_default();
        if lead.is_empty() {
            self.lead_line = line.number;
        }
        lead.extend(bytes);
        self.lead = Some(lead);
        self.open_line = line.number;
    }
}

/// Where the quote is, if the token starts a string and is no apostrophe or escaped quote.
fn opening_quote(text: &str, token: Token<'_>) -> Option<usize> {
    let at = match text.as_bytes()[token.start..] {
        [b'b' | b'B', b'\'' | b'"', ..] => token.start + 1,
        [b'\'' | b'"', ..] => token.start,
        _ => return None,
    };
    let is_inside = text[..token.start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '\\');
    (!is_inside).then_some(at)
}

/// The `b` of a string that is no data is no prose either. A word such as `'h2` is left to other forms.
fn end_of_prefix(token: Token<'_>) -> Option<usize> {
    token.text.starts_with(['b', 'B']).then_some(token.end())
}

fn unclosed(line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
    let rest = &line.text[token.start..];
    if line.goes_on && token.start == 0 {
        let cause = format!("a string is limited to {} MiB", PIECE >> 20);
        return Err(ErrorKind::TooLong.at(line.number, cause));
    }
    if line.goes_on {
        // The string is read with the next piece of the line.
        line.text = &line.text[..token.start];
        return Ok(Some(token.start));
    }
    if rest.len() > 6 * LEAST_ROW && has_byte_escapes(rest) {
        return Err(ErrorKind::Incomplete.at(line.number, "this string is not closed"));
    }
    Ok(end_of_prefix(token))
}

/// The inside of the string that `text` starts, if it is closed.
fn inside(text: &str) -> Option<&str> {
    let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    let mut quotes = memchr::memchr_iter(text.as_bytes()[0], text.as_bytes()).skip(1);
    quotes.find(|at| !is_escaped(*at)).map(|end| &text[1..end])
}

/// Whether the inside of a string has an escape that gives a byte by its number.
fn has_byte_escapes(inside: &str) -> bool {
    let mut rest = inside.as_bytes();
    while let Some(at) = memchr::memchr(b'\\', rest) {
        if let [b'x' | b'X', ..] | [b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] = rest[at + 1..] {
            return true;
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    false
}

fn unescape(inside: &str, line: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(inside.len());
    let mut at = 0;
    while at < inside.len() {
        let rest = &inside[at..];
        let octal = |len: usize| Some((u8::from_str_radix(rest.get(1..len)?, 8).ok()?, len));
        let found = match *rest.as_bytes() {
            [b'\\', b'x' | b'X', high, low, ..] if number::pairs(&[high, low], &mut bytes) => {
                at += 4;
                continue;
            }
            [b'\\', b'0'..=b'7', ..] => (2..=4).rev().find_map(octal),
            [b'\\', mark @ (b'\\' | b'"' | b'\''), ..] => Some((mark, 2)),
            [b'\\', letter, ..] => {
                b"abtnvfr".iter().position(|it| *it == letter).map(|index| (7 + index as u8, 2))
            }
            [byte, ..] => byte.is_ascii().then_some((byte, 1)),
            [] => None,
        };
        let Some((byte, len)) = found else {
            return Err(match rest.get(2..4).filter(|_| rest.starts_with("\\x")) {
                Some(digits) => number::not_hex(line, digits),
                None => Error::at(line, format!("{} is not hex", quote(rest))),
            });
        };
        bytes.push(byte);
        at += len;
    }
    Ok(bytes)
}
