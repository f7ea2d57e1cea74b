//! Finds the data on each line: runs of hex, arrays and strings, among prose and comments.

use super::dump::Dumps;
use super::literal::{self, Array, Step};
use super::row::{Row, Run, SUBSTANTIAL};
use super::word::{self, has_words, is_decimal, starts_a_comment, word_end};
use super::{Error, Result, SMALLEST_PACKET, quote};
use crate::lines::{Line, PIECE};

/// A word this long that is nearly hex is damaged data, wherever it stands.
const LONG_WORD: usize = 48;
/// The most numbers, such as a time and a length, that stand in columns before a packet.
const MOST_COLUMNS: usize = 6;
/// The most of a line that counts as the prefix of what follows it.
const LONGEST_PREFIX: usize = 512;

#[derive(Debug)]
pub(super) struct Scanner {
    pub(super) dumps: Dumps,
    lsb_first: bool,
    array: Option<Array>,
    /// The line on which a `/*` was opened, until it is closed.
    comment: Option<u64>,
    /// Whether the last data was a string with escapes, which any string right after it goes on.
    in_strings: bool,
    /// The last line that ended with a string without escapes, which was not read as bytes.
    plain_string: Option<u64>,
}

/// What has been seen on a line since its start, or since its last array, string or comment.
#[derive(Default)]
struct Stretch<'t> {
    start: usize,
    rows: Vec<Row<'t>>,
    has_prose: bool,
    /// Whether prose came last. A `#` is then part of a prefix, and starts no comment.
    in_prose: bool,
    /// The first word that is neither prose nor hex.
    damaged: Option<&'t str>,
    /// Whether a dissector has shown the start of a long field, which is no packet.
    has_elision: bool,
}

impl<'t> Stretch<'t> {
    fn prefix_start(&self, text: &str, at: usize) -> usize {
        let earliest = self.start.max(at.saturating_sub(LONGEST_PREFIX));
        (earliest..at).find(|&at| text.is_char_boundary(at)).unwrap_or(at)
    }

    fn add_prose(&mut self) {
        (self.has_prose, self.in_prose) = (true, true);
    }
}

impl Scanner {
    pub(super) const fn new(dumps: Dumps, lsb_first: bool) -> Self {
        Self { dumps, lsb_first, array: None, comment: None, in_strings: false, plain_string: None }
    }

    /// Reads a line, and returns how much of it is done. That is all of it, unless it goes on.
    pub(super) fn scan(&mut self, line: &Line) -> Result<usize> {
        let text = if line.goes_on { without_last_word(&line.text) } else { &line.text };
        self.dumps.line = line.number;
        let mut at = match (&self.array, self.comment) {
            (Some(array), _) => literal::common_prefix(&array.prefix, text),
            (None, Some(_)) => 0,
            (None, None) => self.dumps.read_marks(text)?,
        };
        let mut stretch = Stretch { start: at, ..Stretch::default() };
        while let Some(&byte) = text.as_bytes().get(at) {
            let (rest, may_comment) = (&text.as_bytes()[at..], !stretch.in_prose);
            at = if self.comment.is_some() || (may_comment && rest.starts_with(b"/*")) {
                let from = at + if self.comment.is_some() { 0 } else { 2 };
                let end = text[from..].find("*/").map(|end| from + end + 2);
                self.comment = self.comment.or(Some(line.number)).filter(|_| end.is_none());
                self.end_stretch(text, &mut stretch, at, end.unwrap_or(text.len()))?
            } else if may_comment && starts_a_comment(text, at, stretch.has_prose) {
                if line.goes_on {
                    return Err(self.too_long("comment"));
                }
                // Among prose or in brackets, the mark may be no more than part of a prefix.
                if stretch.has_prose {
                    self.require_no_data(&text[at..])?;
                }
                if let Some(after) = after_brackets(text, at) {
                    self.require_fewer_than(2 * SUBSTANTIAL, after)?;
                }
                self.end_stretch(text, &mut stretch, at, text.len())?
            } else if let Some(array) = self.array.take() {
                self.read_array(array, text, at, &mut stretch)?
            } else if word_end(text, at) > at && !is_byte_string(text, at) {
                self.read_word(text, at, &mut stretch)?
            } else if matches!(byte, b'[' | b'{' | b'(') {
                let array =
                    Array::new(line.number, &text[stretch.prefix_start(text, at)..at], byte);
                self.read_array(array, text, at + 1, &mut stretch)?
            } else if matches!(byte, b'"' | b'\'') && starts_a_string(&text[..at]) {
                match literal::string(&text[at..]) {
                    Some(inside) => self.read_string(inside, text, at, &mut stretch)?,
                    // The rest of the string is in the next piece of the line.
                    None if line.goes_on && at > 0 => {
                        return self.end_stretch(text, &mut stretch, at, at);
                    }
                    None if line.goes_on => return Err(self.too_long("string")),
                    None if literal::has_byte_escapes(&text[at..]) && rest.len() > LONG_WORD => {
                        return Err(Error::at(line.number, "this string is not closed"));
                    }
                    None => at + 1,
                }
            } else {
                stretch.in_prose &= byte != b';';
                // The letter of an escape such as `\n` is no word.
                let is_escape = matches!(rest, [b'\\', b'n' | b'r' | b't', ..]);
                at + if is_escape { 2 } else { text[at..].chars().next().map_or(1, char::len_utf8) }
            };
        }
        self.end_stretch(text, &mut stretch, at, at)
    }

    /// Requires that nothing is left open at the end of the input.
    pub(super) fn finish(&mut self) -> Result<()> {
        let is_lost =
            |array: &&Array| array.is_data(self.dumps.least, "") || self.holds_rows(array);
        let array = self.array.as_ref().filter(is_lost);
        match (self.comment, array) {
            (Some(line), _) => Err(Error::at(line, "this comment is not closed")),
            (_, Some(array)) => Err(array.not_closed()),
            _ => self.dumps.close(),
        }
    }

    /// Whether a stray bracket has taken what may be the next rows of a dump.
    fn holds_rows(&self, array: &Array) -> bool {
        array.has_taken_a_line && self.dumps.is_in_bare_rows()
    }

    fn too_long(&self, what: &str) -> Error {
        Error::at(self.dumps.line, format!("a {what} is limited to {} MiB", PIECE >> 20))
    }

    /// Refuses to skip text that holds enough numbers to be a packet.
    fn require_no_data(&self, skipped: &str) -> Result<()> {
        self.require_fewer_than(SMALLEST_PACKET, skipped)
    }

    fn require_fewer_than(&self, bytes: usize, skipped: &str) -> Result<()> {
        let Some(data) = word::find_data(skipped, bytes) else { return Ok(()) };
        let cause = "looks like data, but is not spelt or placed so that it can be read";
        Err(Error::at(self.dumps.line, format!("{} {cause}", quote(data))))
    }

    /// Whether `after` holds a whole frame in one word, behind no more than a few decimal columns.
    fn has_frame_after_columns(&self, after: &str) -> bool {
        let columns = after.split([' ', '\t', ',', ';', '"']).filter(|word| !word.is_empty());
        let word = columns.take(MOST_COLUMNS).find(|word| word.len() >= 16 || !is_decimal(word));
        let mut bytes = Vec::new();
        word.is_some_and(|word| {
            word.len() >= 2 * SMALLEST_PACKET && word::decode(word, self.lsb_first, &mut bytes)
        }) && self.dumps.starts_a_frame(&bytes)
    }

    /// Reads a word, or the whole run that it starts.
    fn read_word<'t>(
        &mut self,
        text: &'t str,
        at: usize,
        stretch: &mut Stretch<'t>,
    ) -> Result<usize> {
        let (line, end) = (self.dumps.line, word_end(text, at));
        let (word, after) = (&text[at..end], &text[end..]);
        let is_first = !stretch.has_prose && stretch.rows.is_empty() && stretch.damaged.is_none();
        let is_number = is_decimal(word) && word.len() < 16;
        let is_bracketed =
            is_number && is_first && after.starts_with([']', ')', '>']) && has_words(after);
        if is_number && self.has_frame_after_columns(after) {
            stretch.add_prose();
            return Ok(end);
        }
        // The `b` of `b"..."` belongs to its string.
        if after.starts_with(['"', '\'']) && starts_a_string(&text[..end]) {
            return Ok(end);
        }
        let Some(run) = Run::at(text, at, self.lsb_first).filter(|_| !is_bracketed) else {
            let is_numbering = is_number
                && is_first
                && (word == "0" || !word.starts_with('0'))
                && has_words(after);
            let is_elided = stretch.has_prose && is_elision(after);
            if !word::is_nearly_hex(word)
                || after.starts_with(':')
                || (is_first && after.trim_start().starts_with('|'))
                || is_bracketed
                || is_elided
                || (is_numbering && !self.dumps.is_in_bare_rows())
            {
                stretch.has_elision |= is_elided;
                stretch.add_prose();
            } else if word.len() >= LONG_WORD {
                return Err(word::not_hex(line, word));
            } else {
                stretch.damaged.get_or_insert(word);
            }
            return Ok(end);
        };
        let (end, has_mixed_widths) = (run.end(), run.has_mixed_widths());
        let from = stretch.prefix_start(text, at);
        let row = run.into_row(from, self.dumps.style(), line, self.lsb_first)?;
        if has_mixed_widths && row.address.is_none() && !stretch.has_prose {
            return Err(Error::at(
                line,
                "these numbers differ in width, so the bytes that each fills are not known",
            ));
        }
        stretch.in_prose = false;
        // What follows the data of a dump's row is its text column, whatever it looks like.
        let is_dump = row.style.has_text || row.address.is_some();
        let is_plain =
            row.bytes.len() >= SUBSTANTIAL || (row.style.has_text && row.address.is_some());
        if is_dump && (is_plain || self.dumps.is_next(&row)) {
            let column = if row.style.has_text { row.bytes.len() } else { 0 };
            let after = text[row.span.end..].trim_start();
            self.require_no_data(&text[stretch.start..row.span.start])?;
            self.require_no_data(
                &after[after.char_indices().nth(column).map_or(after.len(), |(at, _)| at)..],
            )?;
            *stretch = Stretch { start: text.len(), ..Stretch::default() };
            self.in_strings = false;
            return self.dumps.add_row(row, false).map(|()| text.len());
        }
        stretch.damaged = stretch.damaged.filter(|_| row.address.is_none());
        // A dissector shows the first bytes of a long field, and those are no packet.
        if stretch.has_prose && is_elision(row.remark) && !self.dumps.starts_a_frame(&row.bytes) {
            stretch.has_elision = true;
        } else {
            check_operator(row.remark, line)?;
            stretch.rows.push(row);
        }
        Ok(end)
    }

    /// Reads the elements of what may be an array, from `from` on.
    fn read_array(
        &mut self,
        mut array: Array,
        text: &str,
        from: usize,
        stretch: &mut Stretch<'_>,
    ) -> Result<usize> {
        let (line, least, count) = (self.dumps.line, self.dumps.least, array.count);
        let (step, at) = array.read(text, from, line, self.lsb_first);
        let rest = &text[at..];
        match step {
            Step::Paused => {
                // Data before the bracket, if there is any, comes first, and is no logger's prefix.
                if line == array.line && !stretch.has_prose && !stretch.rows.is_empty() {
                    array.prefix.clear();
                }
                self.end_stretch(text, stretch, from, at)?;
                if array.len() >= PIECE / 8 {
                    self.add_elements(&mut array)?;
                }
                array.has_taken_a_line |= line != array.line && array.count > count;
                self.array = Some(array);
                Ok(at)
            }
            Step::Closed if array.is_data(least, rest) => {
                check_operator(rest, line)?;
                self.end_stretch(text, stretch, from, at)?;
                self.add_elements(&mut array)?;
                self.dumps.close().map(|()| at)
            }
            Step::Broken if array.count >= least.max(2) => Err(word::not_hex(
                line,
                rest.split([' ', ',', ']', '}', ')']).next().unwrap_or(rest),
            )),
            Step::Broken if self.holds_rows(&array) => Err(array.not_closed()),
            // It was no array, so its words are read again as any others.
            Step::Closed | Step::Broken => Ok(from),
        }
    }

    fn add_elements(&mut self, array: &mut Array) -> Result<()> {
        let is_start = !std::mem::replace(&mut array.is_started, true);
        let (bytes, wide_type) = (array.take()?, array.wide_type().filter(|_| is_start));
        if let Some(name) = wide_type.filter(|_| !self.dumps.starts_a_frame(&bytes)) {
            let cause = "holds words, and does not say in which order their bytes go";
            return Err(Error::at(array.line, format!("an array of {} {cause}", quote(name))));
        }
        self.in_strings = false;
        self.dumps.add_elements(array.line, &bytes, is_start)
    }

    /// Reads a string with escapes. One that holds hex needs nothing but stepping into.
    fn read_string(
        &mut self,
        inside: &str,
        text: &str,
        at: usize,
        stretch: &mut Stretch<'_>,
    ) -> Result<usize> {
        let (line, end) = (self.dumps.line, at + inside.len() + 2);
        let goes_on = self.in_strings && !stretch.has_prose;
        let is_sure = || {
            !stretch.has_prose || literal::is_assignment(&text[stretch.prefix_start(text, at)..at])
        };
        if !goes_on && !literal::has_byte_escapes(inside) {
            let after = text[end..].trim_start_matches([' ', '\t', '\\', '+']);
            let is_last = after.is_empty() || starts_a_comment(after, 0, false);
            let is_packet = inside.len() >= 2 * SMALLEST_PACKET && word::is_hex(inside);
            if is_last && !is_packet && is_sure() {
                self.plain_string = Some(line);
            }
            return Ok(at + 1);
        }
        let (bytes, after) = (literal::unescape(inside, line)?, &text[end..]);
        check_operator(after, line)?;
        let is_adjacent = !stretch.has_prose && self.plain_string.take() == Some(line - 1);
        if is_adjacent && !self.dumps.starts_a_frame(&bytes) {
            let cause = "this string has no `\\x`, so it is not known whether it starts the next line's bytes";
            return Err(Error::at(line - 1, cause));
        }
        // A debugger abbreviates a string with `'\000' <repeats 12 times>` and the like.
        if after.trim_start_matches([',', ' ']).starts_with('<') && after.contains('>') {
            return Err(Error::at(line, format!("{} is not hex", quote(after))));
        }
        let is_sure = is_sure();
        self.end_stretch(text, stretch, at, end)?;
        self.dumps.add_string(bytes, goes_on, is_sure)?;
        self.in_strings = !after.trim_start().starts_with([',', ')', ';']);
        Ok(end)
    }

    /// Hands on the rows of a stretch that ends at `end`, and starts the next one at `next`.
    fn end_stretch(
        &mut self,
        text: &str,
        stretch: &mut Stretch<'_>,
        end: usize,
        next: usize,
    ) -> Result<usize> {
        let Stretch { mut rows, has_prose, damaged, start, has_elision, .. } =
            std::mem::replace(stretch, Stretch { start: next, ..Stretch::default() });
        if let Some(word) = damaged.filter(|_| !has_prose) {
            return Err(word::not_hex(self.dumps.line, word));
        }
        // Among prose, a short run is the row only for want of a longer one.
        let longest = rows.iter().map(|row| row.bytes.len()).max().unwrap_or(0);
        if has_prose && longest >= self.dumps.least {
            rows.retain(|row| row.bytes.len() >= self.dumps.least);
        } else if has_prose {
            rows = Vec::from_iter(rows.into_iter().rfind(|row| row.bytes.len() == longest));
        }
        if has_prose && !has_elision {
            let mut from = start;
            for span in rows.iter().map(|row| row.span.clone()).chain(std::iter::once(end..end)) {
                self.require_no_data(text.get(from..span.start).unwrap_or_default())?;
                from = span.end;
            }
        }
        if has_prose && rows.is_empty() && end > start {
            self.dumps.add_prose()?;
        }
        self.in_strings &= rows.is_empty() && !has_prose;
        rows.into_iter().try_for_each(|row| self.dumps.add_row(row, !has_prose))?;
        Ok(next)
    }
}

/// What follows the brackets that stand around `at`, if they open and close on this line.
fn after_brackets(text: &str, at: usize) -> Option<&str> {
    text[..at]
        .bytes()
        .rfind(|byte| b"[{(]})".contains(byte))
        .filter(|last| b"[{(".contains(last))?;
    let mut depth = 1;
    let end = text[at..].bytes().position(|byte| {
        depth += i32::from(b"[{(".contains(&byte)) - i32::from(b"]})".contains(&byte));
        depth == 0
    })?;
    Some(&text[at + end..])
}

/// Whether a quotation mark after `before` opens a string, and is no apostrophe.
fn starts_a_string(before: &str) -> bool {
    let word = before.bytes().rev().take(3).take_while(u8::is_ascii_alphanumeric).count();
    matches!(&before[before.len() - word..], "" | "b" | "B")
}

/// Whether the mark at `at` is that of Python's `b'h0'`, and not of Verilog's `'h0`.
fn is_byte_string(text: &str, at: usize) -> bool {
    text[at..].starts_with('\'') && text[..at].ends_with(['b', 'B'])
}

fn is_elision(after: &str) -> bool {
    after.starts_with("...") || after.starts_with('…')
}

/// Refuses a literal that is multiplied, since its bytes would be more than it shows.
fn check_operator(after: &str, line: u64) -> Result<()> {
    let operator = after.trim_start_matches(['"', '\'', ')', ' ']);
    match operator.strip_prefix('*') {
        Some(count) if count.trim_start().starts_with(|c: char| c.is_ascii_digit()) => {
            Err(Error::at(line, format!("{} is not hex", quote(operator))))
        }
        _ => Ok(()),
    }
}

/// Leaves out what may be the start of a word, unless all of the text is one word of pairs.
fn without_last_word(text: &str) -> &str {
    let near_end = text.rfind([' ', '\t', ',', ':']).map(|at| at + 1);
    let start = near_end.unwrap_or(0);
    let end =
        if text.len() - start < PIECE / 2 { start } else { start + (text.len() - start) / 4 * 4 };
    text.get(..end).unwrap_or(text)
}
