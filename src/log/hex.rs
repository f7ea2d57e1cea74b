//! The hex of mlx5 dumps, which print words of four bytes, or single bytes after an offset.

/// The digits in the offset of a row.
pub(super) const OFFSET_LEN: usize = 8;

/// Two or eight hex digits, and their place on the line.
pub(super) struct Word {
    pub(super) start: usize,
    pub(super) end: usize,
    value: [u8; 4],
}

impl Word {
    pub(super) fn read(text: &str, start: usize, end: usize) -> Option<Self> {
        let digits = text.get(start..end).filter(|digits| matches!(digits.len(), 2 | 8))?;
        Some(Self { start, end, value: number(digits)?.to_be_bytes() })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.value[self.value.len() - (self.end - self.start) / 2..]
    }

    /// Whether it is part of a time, a name or an address, or is a label.
    fn is_attached(&self, text: &str) -> bool {
        let before = &text.as_bytes()[..self.start];
        let after = &text.as_bytes()[self.end..];
        let has_start = match before {
            [.., last, b'-'] => is_in_name(*last),
            [.., last, b'.'] => is_in_name(*last) && text.as_bytes()[self.start].is_ascii_digit(),
            // A prefix may touch the data, as in `7:00000000`. In `12:00:59` it is not one.
            [.., b':'] if self.bytes().len() == 1 => ends_with_short_number(&text[..self.start]),
            _ => false,
        };
        let has_end = match after {
            [b':', ..] | [b'.', b'0'..=b'9', ..] => true,
            [b'-', next, ..] => next.is_ascii_alphanumeric(),
            _ => false,
        };
        has_start || has_end
    }
}

/// The words of a line that stand by themselves.
pub(super) fn words(text: &str) -> impl Iterator<Item = Word> {
    let mut start = 0;
    text.as_bytes().split(|&byte| !is_in_name(byte)).filter_map(move |name| {
        let word = Word::read(text, start, start + name.len());
        start += name.len() + 1;
        word.filter(|word| !word.is_attached(text))
    })
}

/// Whether two words with this between them are in one row. Two strings of a list are not.
pub(super) fn is_gap(between: &str) -> bool {
    between.bytes().all(|byte| b" \t,;+\"'".contains(&byte))
        && !(between.contains(',') && between.contains(['"', '\'']))
}

/// Takes the offset off the end of a prefix such as `[5.3] 00000010: `.
pub(super) fn split_offset(prefix: &str) -> (&str, Option<usize>) {
    let marked = prefix.trim_end_matches([' ', '\t', ':', '|', '-', ']']);
    let symbol = marked.strip_suffix('>').and_then(|rest| rest.rsplit_once(" <"));
    let marked = symbol.map_or(marked, |(before, _)| before);
    let before = marked.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let label = &marked[before.len()..];
    let digits = label.strip_prefix("0x").or(label.strip_prefix("0X")).unwrap_or(label);
    // The end of a time, as in `5.00000010`, is no offset.
    if digits.len() == OFFSET_LEN
        && !before.ends_with(['.', ',', '_', '-'])
        && let Some(offset) = number(digits)
    {
        return (before, Some(offset as usize));
    }
    (prefix, None)
}

fn number(digits: &str) -> Option<u32> {
    digits.chars().try_fold(0, |value, digit| Some(value << 4 | digit.to_digit(16)?))
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether `text` ends as the start of a time or a MAC address does, with `7:` or `fe:`.
fn ends_with_short_number(text: &str) -> bool {
    let name = text.bytes().rev().skip(1).take_while(|&byte| is_in_name(byte)).take(3);
    (1..=2).contains(&name.clone().count()) && name.into_iter().all(|it| it.is_ascii_hexdigit())
}
