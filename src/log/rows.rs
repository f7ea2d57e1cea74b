//! Finds the rows of dumps in lines of text, and puts those that a mailer wrapped together again.

use super::heading::tag;
use super::hex::{self, OFFSET_LEN, Word, split_offset};

/// The bytes in one row of a dump.
pub(super) const ROW: usize = 16;
/// The bytes in the largest WQE, which is larger than any CQE.
pub(super) const LARGEST: usize = 1024;

/// One row, or what may be a damaged one.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) line: u64,
    /// The [`tag`] of its prefix.
    pub(super) tag: String,
    pub(super) offset: Option<usize>,
    pub(super) bytes: [u8; ROW],
    /// How many bytes it really had.
    pub(super) len: usize,
}

/// Words of one size that follow each other.
#[derive(Debug, Default)]
struct Stretch {
    line: u64,
    tag: String,
    offset: Option<usize>,
    bytes: Vec<u8>,
    /// 1 or 4.
    word_size: usize,
    starts_line: bool,
    ends_line: bool,
}

#[derive(Debug, Default)]
pub(super) struct Rows {
    /// What ended the last line in the middle of a row.
    wrapped: Option<Stretch>,
}

impl Rows {
    pub(super) fn is_idle(&self) -> bool {
        self.wrapped.is_none()
    }

    /// The rows that end on this line.
    pub(super) fn read(&mut self, line: u64, text: &str) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut before = self.wrapped.take();
        for mut stretch in stretches(line, text) {
            match before.take() {
                Some(mut start) if start.goes_on_in(&stretch) => {
                    start.bytes.append(&mut stretch.bytes);
                    stretch = Stretch { ends_line: stretch.ends_line, ..start };
                }
                start => rows.extend(start.iter().flat_map(Stretch::rows)),
            }
            if stretch.ends_line && stretch.is_wrapped() {
                self.wrapped = Some(stretch);
            } else {
                rows.extend(stretch.rows());
            }
        }
        rows.extend(before.iter().flat_map(Stretch::rows));
        rows
    }

    pub(super) fn end(&mut self) -> Vec<Row> {
        self.wrapped.take().iter().flat_map(Stretch::rows).collect()
    }
}

impl Stretch {
    fn is_wrapped(&self) -> bool {
        let is_alone = self.word_size == 1 && self.offset.is_none();
        let len = self.bytes.len();
        (len == 0 || !len.is_multiple_of(ROW))
            && len.is_multiple_of(self.word_size)
            && len < LARGEST
            && !is_alone
    }

    /// A whole row never goes on from the line before, which would shift it.
    fn goes_on_in(&self, next: &Self) -> bool {
        next.starts_line
            && next.word_size == self.word_size
            && next.offset.is_none()
            && (next.bytes.len() != ROW || self.bytes.is_empty())
    }

    /// Whole rows if it divides into them, and one of the wrong length if not.
    fn rows(&self) -> impl Iterator<Item = Row> {
        let len = self.bytes.len();
        let is_divisible = len.is_multiple_of(ROW) && self.offset.is_none();
        // One word is a number, and so are a few pairs of digits without an address.
        let is_data =
            len > self.word_size && (self.word_size > 1 || self.offset.is_some() || len == ROW);
        let data = if is_data { &self.bytes[..] } else { &[] };
        data.chunks(if is_divisible { ROW } else { len.max(1) }).map(|part| Row {
            line: self.line,
            tag: self.tag.clone(),
            offset: self.offset,
            bytes: part.first_chunk().copied().unwrap_or_default(),
            len: part.len(),
        })
    }
}

fn stretches(line: u64, text: &str) -> Vec<Stretch> {
    let mut found = Vec::new();
    let mut last_end = 0;
    let mut words = hex::words(text).peekable();
    while let Some(first) = words.next() {
        let word_size = first.bytes().len();
        let mut bytes = first.bytes().to_vec();
        let mut end = first.end;
        while let Some(word) = words.next_if(|word| {
            // A column of text stands further off than the next word would.
            let is_column = word_size == 1 && bytes.len() == ROW && word.start > end + 1;
            word.bytes().len() == word_size && hex::is_gap(&text[end..word.start]) && !is_column
        }) {
            bytes.extend(word.bytes());
            end = word.end;
        }
        end += take_joined_word(&text[end..], word_size, &mut bytes);
        let before = &text[last_end.min(first.start)..first.start];
        let (prefix, offset) = if word_size == 1 { split_offset(before) } else { (before, None) };
        let is_first = last_end == 0;
        let starts_line = is_first && !before.contains(|c: char| c.is_ascii_alphanumeric());
        if word_size > 1 || offset.is_some() || bytes.len() > 2 || starts_line {
            let tag = if is_first { tag(prefix) } else { String::new() };
            let ends_line = text[end..].trim_ascii_start().is_empty();
            found.push(Stretch { line, tag, offset, bytes, word_size, starts_line, ends_line });
            last_end = end;
        }
    }
    // A line can be wrapped right after an offset.
    if text.trim_end().ends_with(':')
        && let (_, offset @ Some(_)) = split_offset(&text[last_end..])
    {
        found.push(Stretch { line, offset, word_size: 1, ends_line: true, ..Stretch::default() });
    }
    found
}

/// The next message can be joined to the last word of a row. Takes that word from the start of
/// `rest`, and returns the characters used. More digits alone are no message, and count as data.
fn take_joined_word(rest: &str, word_size: usize, bytes: &mut Vec<u8>) -> usize {
    let end = 1 + 2 * word_size;
    if bytes.len() + word_size != ROW || !rest.starts_with(' ') {
        return 0;
    }
    let Some(word) = Word::read(rest, 1, end) else { return 0 };
    if word_size == 1 && rest.as_bytes().get(1 + OFFSET_LEN) == Some(&b':') {
        return 0;
    }
    bytes.extend(word.bytes());
    let after = rest[end..].trim_end();
    if after.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        bytes.resize(ROW + after.len().div_ceil(2), 0);
    }
    end
}
