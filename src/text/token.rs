//! Cuts a line into words and marks.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Decimal digits alone.
    Decimal,
    /// Hex digits alone, with a letter among them.
    Hex,
    Word,
    /// One character that is in no word, or an escape such as `\n`.
    Mark,
    End,
}

/// A word holds the marks that join its parts, so that a time, `02:00` or `8'h02` is one token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) kind: Kind,
}

const IN_WORD: u8 = 1;
const HEX: u8 = 2;
const DECIMAL: u8 = 4;
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'0'..=b'9' => IN_WORD | HEX | DECIMAL,
            b'a'..=b'f' | b'A'..=b'F' => IN_WORD | HEX,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' | b'?' => IN_WORD,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

impl<'t> Token<'t> {
    /// The first token of `line` from `start` on.
    #[inline]
    pub(super) fn at(line: &'t str, mut start: usize) -> Self {
        let bytes = line.as_bytes();
        while matches!(bytes.get(start), Some(b' ' | b'\t')) {
            start += 1;
        }
        let mut end = start;
        let mut shared = HEX | DECIMAL;
        loop {
            while let Some(class) = bytes.get(end).map(|&byte| CLASSES[usize::from(byte)])
                && class != 0
            {
                shared &= class;
                end += 1;
            }
            match joiner_len(bytes, start, end) {
                0 => break,
                len => end += len,
            }
            shared = 0;
        }
        let kind = match shared {
            _ if start == bytes.len() => Kind::End,
            _ if start == end => Kind::Mark,
            0 => Kind::Word,
            HEX => Kind::Hex,
            _ => Kind::Decimal,
        };
        if kind == Kind::Mark {
            end += match bytes[start..] {
                [b'\\', b'n' | b'r' | b't', ..] => 2,
                _ => line[start..].chars().next().map_or(1, char::len_utf8),
            };
        }
        Self { text: &line[start..end], start, kind }
    }

    pub(super) const fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) const fn is_word(&self) -> bool {
        !matches!(self.kind, Kind::Mark | Kind::End)
    }

    pub(super) fn is_one_of(&self, marks: &str) -> bool {
        self.kind == Kind::Mark && marks.as_bytes().contains(&self.text.as_bytes()[0])
    }

    /// Whether it could be a count or a time, which have no zeros before them.
    pub(super) fn is_count(&self) -> bool {
        self.kind == Kind::Decimal && (self.text == "0" || !self.text.starts_with('0'))
    }
}

/// How many bytes at `end` join the word that starts at `start` to more of it.
#[inline]
fn joiner_len(line: &[u8], start: usize, end: usize) -> usize {
    let word = &line[start..end];
    match line[end..] {
        [b'\\', b'x' | b'X', ..] => 2,
        [b'\'', base, digit, ..] if digit.is_ascii_alphanumeric() || digit == b'?' => {
            // In `'b0'`, the mark starts a string.
            let bases: &[u8] = if word.is_empty() { b"hH" } else { b"hHdDbB" };
            2 * usize::from(bases.contains(&base) && word.iter().all(u8::is_ascii_digit))
        }
        _ if word.is_empty() => 0,
        [b'.', b'0'..=b'9', ..] => 1,
        [b'-', next, ..] => usize::from(CLASSES[usize::from(next)] != 0),
        [b':', ..] => colon_len(&line[..start], word, &line[end..]),
        _ => 0,
    }
}

/// A colon joins pairs of digits, and the parts of a time. Any other ends a label, even one that
/// touches the data, as in `log:7:02 00`.
fn colon_len(before: &[u8], word: &[u8], rest: &[u8]) -> usize {
    let is_part = |part: &&[u8]| (1..=2).contains(&part.len());
    let near = &rest[1..rest.len().min(11)];
    let len = near.iter().take_while(|&&it| it == b':' || CLASSES[usize::from(it)] != 0).count();
    let parts = near[..len].split(|&byte| byte == b':').take_while(is_part).take(3).count();
    if word.iter().rev().take(3).any(|&byte| byte == b':') {
        return parts.min(1);
    }
    if let (2, [b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9', ..]) = (parts, rest)
        && word.last().is_some_and(u8::is_ascii_digit)
    {
        return ":00:00".len();
    }
    let is_digit = |byte: &u8| byte.is_ascii_hexdigit() || b"xXzZ?".contains(byte);
    let is_in_label = matches!(before, [.., last, b':'] if last.is_ascii_alphanumeric());
    let least_parts = if is_in_label { 3 } else { 1 };
    usize::from(word.len() == 2 && word.iter().all(is_digit) && parts >= least_parts)
}

/// The runs of letters and digits in `text`.
pub(super) fn plain_words(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Where a part of `text` starts in it.
pub(super) fn place_in(text: &str, part: &[u8]) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// Whether a plain word has a digit, or is all hex but for a letter that gives its radix.
pub(super) fn is_numeric(word: &[u8]) -> bool {
    let is_radix = |byte: &u8| matches!(byte, b'x' | b'X' | b'h' | b'H');
    word.iter().any(u8::is_ascii_digit)
        || word.iter().all(|byte| byte.is_ascii_hexdigit() || is_radix(byte))
}

pub(super) fn starts_with_ellipsis(text: &str) -> bool {
    text.starts_with("...") || text.starts_with('…')
}

/// What the lines of one logger have in common: the set of their words, without the numbers. It is
/// a Bloom filter, and 0 if there are no such words.
pub(super) fn shape(text: &str) -> u64 {
    let hashes = plain_words(text).filter(|word| !is_numeric(word)).map(|word| hash(0, word));
    hashes.fold(0, |set, hash| set | 1 << (hash >> 58) | 1 << (hash >> 52 & 63))
}

pub(super) fn hash<'a>(seed: u64, bytes: impl IntoIterator<Item = &'a u8>) -> u64 {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bytes.into_iter().fold(seed, mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_holds_its_joiners_and_ends_where_a_label_does() {
        for (line, expected) in [
            ("[5.25] x-1", "[ 5.25 ] x-1"),
            ("7:00000000", "7 : 00000000"),
            ("rx:02:00:01:0a 02:xx", "rx : 02:00:01:0a 02:xx"),
            ("log:7:02:00:00:01", "log : 7 : 02:00:00:01"),
            ("log:10:02 00", "log : 10 : 02 00"),
            ("26T04:52:04 4:52:04.5", "26T04:52:04 4:52:04.5"),
            ("8'h02,'h2 'b0'", "8'h02 , 'h2 ' b0 '"),
            ("\\x02\\x00\\n02é", "\\x02\\x00 \\n 02 é"),
        ] {
            let next = |last: &Token<'_>| Some(Token::at(line, last.end()));
            let tokens = std::iter::successors(Some(Token::at(line, 0)), next);
            let texts = tokens.take_while(|it| it.kind != Kind::End).map(|it| it.text);
            assert_eq!(Vec::from_iter(texts).join(" "), expected);
        }
    }

    #[test]
    fn a_shape_leaves_out_numbers() {
        assert_eq!(shape("[1.5] eth0 rx: ff"), shape("rx 22 0xab"));
        assert_ne!(shape("rx"), shape("tx"));
        assert_eq!(shape("[1.5] > 00"), 0);
    }
}
