//! Finds the rows of dumps in lines of text, and puts those that a mailer wrapped together again.

use super::ROW;
use super::heading::tag;
use crate::text::row::{Run, Style, split_address};
use crate::text::word::{self, has_words, is_hex, word_end};

/// The digits in the address of a row.
const ADDRESS_LEN: usize = 8;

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
#[derive(Debug)]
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
        let (mut rows, mut before) = (Vec::new(), self.wrapped.take());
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
        let (len, most) = (self.bytes.len(), super::dump::LARGEST);
        (len == 0 || !len.is_multiple_of(ROW))
            && len.is_multiple_of(self.word_size)
            && len < most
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
        let parts = self.bytes.chunks(if is_divisible { ROW } else { len.max(1) });
        parts.filter(move |_| is_data).map(|part| Row {
            line: self.line,
            tag: self.tag.clone(),
            offset: self.offset,
            bytes: part.first_chunk().copied().unwrap_or_default(),
            len: part.len(),
        })
    }
}

fn stretches(line: u64, text: &str) -> Vec<Stretch> {
    let (mut found, mut at, mut last_end) = (Vec::new(), 0, 0);
    while at < text.len() {
        if !text.as_bytes()[at].is_ascii_alphanumeric() {
            at += 1;
            continue;
        }
        let Some(run) = Run::at(text, at, false) else {
            at = word_end(text, at).max(at + 1);
            continue;
        };
        let mut words = run.words().peekable();
        while let Some((first, bytes)) = words.next() {
            let (word_size, mut end, mut bytes) = (bytes.len(), first.end, bytes.to_vec());
            if !matches!(word_size, 1 | 4) || first.len() != 2 * word_size {
                continue;
            }
            // A column of text stands further off than the next word would.
            while let Some((span, more)) = words.next_if(|(span, _)| {
                span.len() == first.len()
                    && (word_size > 1 || bytes.len() != ROW || span.start == end + 1)
            }) {
                bytes.extend(more);
                end = span.end;
            }
            end += take_joined_word(&text[end..], word_size, &mut bytes);
            let before = &text[last_end.min(first.start)..first.start];
            let (prefix, offset) =
                if word_size == 1 { split_offset(before) } else { (before, None) };
            let is_first = last_end == 0;
            if word_size > 1
                || offset.is_some()
                || bytes.len() > 2
                || (is_first && !has_words(before))
            {
                found.push(Stretch {
                    line,
                    tag: if is_first { tag(prefix) } else { String::new() },
                    offset,
                    bytes,
                    word_size,
                    starts_line: is_first && !has_words(before),
                    ends_line: text[end..].bytes().all(|byte| byte.is_ascii_whitespace()),
                });
                last_end = end;
            }
        }
        at = run.end().max(last_end);
    }
    // A line can be wrapped right after an address.
    if let (_, offset @ Some(_)) = split_offset(&text[last_end..])
        && text.trim_end().ends_with(':')
    {
        let (tag, bytes) = (String::new(), Vec::new());
        found.push(Stretch {
            line,
            tag,
            offset,
            bytes,
            word_size: 1,
            starts_line: false,
            ends_line: true,
        });
    }
    found
}

fn split_offset(prefix: &str) -> (&str, Option<usize>) {
    match split_address(prefix, Some(Style { address_len: ADDRESS_LEN, ..Style::default() })) {
        (before, Some(address)) if address.digits.len() == ADDRESS_LEN => {
            (before, usize::from_str_radix(address.digits, 16).ok())
        }
        _ => (prefix, None),
    }
}

/// The next message can be joined to the last word of a row. Takes that word from the start of
/// `rest`, and returns the characters used. More digits alone are no message, and count as data.
fn take_joined_word(rest: &str, word_size: usize, bytes: &mut Vec<u8>) -> usize {
    let word = rest.strip_prefix(' ').and_then(|rest| rest.split_at_checked(2 * word_size));
    let Some((digits, after)) = word.filter(|(digits, _)| is_hex(digits)) else { return 0 };
    let is_address =
        word_size == 1 && after.get(..ADDRESS_LEN - 1).is_some_and(|it| it.ends_with(':'));
    if bytes.len() + word_size != ROW || is_address || !word::decode(digits, false, bytes) {
        return 0;
    }
    if is_hex(after.trim_end()) {
        bytes.resize(ROW + after.trim_end().len().div_ceil(2), 0);
    }
    1 + digits.len()
}
