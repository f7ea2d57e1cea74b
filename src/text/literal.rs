//! Bytes as source code spells them: arrays of numbers, and strings with escapes.

use super::word::{
    self, has_words, is_decimal, is_hex, starts_a_comment, unsized_digits, word_end,
};
use super::{Error, Result, quote};

/// An array whose elements are still coming. It can run over many lines.
#[derive(Debug)]
pub(super) struct Array {
    pub(super) line: u64,
    /// What came before it on its line. A logger puts the start of that on its other lines too.
    pub(super) prefix: String,
    /// Whether it stands alone or is assigned, and so is no list in a sentence.
    is_declared: bool,
    /// Whether some of its bytes have been handed on.
    pub(super) is_started: bool,
    /// Whether a later line has held nothing but its elements.
    pub(super) has_taken_a_line: bool,
    /// Each element as it reads in decimal and in hex. Only the whole array says which is meant.
    readings: [Vec<u8>; 2],
    is_hex: bool,
    pub(super) count: usize,
    /// The first element that is no byte, for each reading.
    faults: [Option<Error>; 2],
    /// The digits of the first element, if words of that size are wanted.
    word_digits: Option<usize>,
    has_words: bool,
}

/// Why reading an array has stopped.
pub(super) enum Step {
    /// At the end of the line, or at a comment.
    Paused,
    Closed,
    /// At something that is no element.
    Broken,
}

pub(super) fn is_assignment(prefix: &str) -> bool {
    prefix.contains("= ") || prefix.contains(" =")
}

impl Array {
    pub(super) fn new(line: u64, prefix: &str, opener: u8) -> Self {
        Self {
            line,
            prefix: prefix.into(),
            is_declared: opener != b'(' && (is_assignment(prefix) || !has_words(prefix)),
            is_started: false,
            has_taken_a_line: false,
            readings: Default::default(),
            is_hex: false,
            count: 0,
            faults: [None, None],
            word_digits: None,
            has_words: false,
        }
    }

    /// Reads elements from `at` on, and says why and where it stopped.
    pub(super) fn read(
        &mut self,
        text: &str,
        mut at: usize,
        line: u64,
        lsb_first: bool,
    ) -> (Step, usize) {
        loop {
            let rest = text[at..].trim_start_matches([' ', '\t', ',']);
            let rest = ["(byte)", "(char)", "(uint8_t)"]
                .iter()
                .find_map(|cast| rest.strip_prefix(cast))
                .map_or(rest, str::trim_start);
            at = text.len() - rest.len();
            let digits = at + usize::from(rest.starts_with('-'));
            // The scanner has to agree that a comment starts here, or it would hand the array back.
            let may_be_prose = line == self.line && self.count < 2 && !is_assignment(&self.prefix);
            if rest.is_empty() || rest.starts_with("/*") || starts_a_comment(text, at, may_be_prose)
            {
                return (Step::Paused, at);
            }
            if rest.starts_with([']', '}', ')']) {
                return (Step::Closed, at + 1);
            }
            let end = word_end(text, digits);
            // The `b` of `b'...'` is no hex digit.
            let is_string = matches!(rest.as_bytes(), [b'b' | b'B', b'\'' | b'"', ..]);
            if end == digits || is_string || !self.push(&text[at..end], line, lsb_first) {
                return (Step::Broken, at);
            }
            at = end;
        }
    }

    /// Whether the array is data, when `after` follows it and `least` elements make a packet.
    pub(super) fn is_data(&self, least: usize, after: &str) -> bool {
        // In `[1,0]<stderr>:` it is a prefix.
        let is_alone =
            !has_words(after.split(['[', '{', ',', ';', '#', '/']).next().unwrap_or(after));
        self.is_started
            || self.len() >= least.max(2)
            || (self.is_declared && is_alone && self.count > 1)
    }

    /// The type in the declaration, if it is wider than a byte and each element has given one byte.
    pub(super) fn wide_type(&self) -> Option<&str> {
        let mut names = self.prefix.split(|c: char| !c.is_ascii_alphanumeric());
        names
            .find(|name| is_wide_type(name))
            .filter(|_| is_assignment(&self.prefix) && !self.has_words)
    }

    /// Adds a word, if it is a number that could be an element.
    fn push(&mut self, word: &str, line: u64, lsb_first: bool) -> bool {
        let suffixes = ["_u8", "u8", "_U8", "U8", "u", "U"];
        let number = suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
        let mut bytes = Vec::new();
        let readings = match unsized_digits(number) {
            Some(digits) if lsb_first && *self.word_digits.get_or_insert(digits.len()) > 2 => {
                let is_alike = self.word_digits == Some(digits.len());
                [is_alike && word::decode(number, true, &mut bytes); 2]
                    .map(|ok| ok.then_some(&bytes[..]))
            }
            Some(digits) => {
                bytes.extend(u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 2));
                [(!bytes.is_empty()).then_some(&bytes[..]); 2]
            }
            None if number.contains('\'') && word::decode(number, lsb_first, &mut bytes) => {
                [Some(&bytes[..]); 2]
            }
            // Java prints a byte above 127 as a negative number.
            None if number.starts_with('-') => {
                bytes.extend(number.parse().map(i8::cast_unsigned));
                [(!bytes.is_empty()).then_some(&bytes[..]), None]
            }
            None if (1..=3).contains(&number.len()) && is_hex(number) => {
                // Python prints a list in decimal. Rust's `{:02x?}` prints one in hex, with no prefix.
                self.is_hex |= !is_decimal(number) || (number.len() > 1 && number.starts_with('0'));
                let readings = [10, 16].map(|radix| u8::from_str_radix(number, radix).ok());
                bytes.extend(readings.map(Option::unwrap_or_default));
                [0, 1].map(|at| readings[at].map(|_| &bytes[at..=at]))
            }
            None => return false,
        };
        self.has_words |= readings[0].is_some_and(|bytes| bytes.len() > 1);
        for (at, reading) in readings.into_iter().enumerate() {
            match reading {
                Some(bytes) => self.readings[at].extend(bytes),
                None => {
                    let fault = || Error::at(line, format!("{} is not a byte", quote(word)));
                    self.faults[at].get_or_insert_with(fault);
                    self.readings[at].push(0);
                }
            }
        }
        self.count += 1;
        true
    }

    pub(super) fn not_closed(&self) -> Error {
        Error::at(self.line, "this array is not closed")
    }

    pub(super) fn len(&self) -> usize {
        self.readings[usize::from(self.is_hex)].len()
    }

    /// Takes the bytes so far.
    pub(super) fn take(&mut self) -> Result<Vec<u8>> {
        let (reading, readings) = (usize::from(self.is_hex), std::mem::take(&mut self.readings));
        self.faults[reading]
            .take()
            .map_or_else(|| Ok(readings.into_iter().nth(reading).unwrap_or_default()), Err)
    }
}

fn is_wide_type(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let family = ["16", "32", "64", "128"].iter().find_map(|bits| name.strip_suffix(bits));
    family.is_some_and(|family| {
        matches!(family, "u" | "i" | "s" | "be" | "le" | "int" | "uint" | "word")
    }) || matches!(&*name, "short" | "int" | "long")
}

/// The length of what a logger has put before `line`, if it put the same before `first`. Numbers
/// and the width of spaces may differ.
pub(super) fn common_prefix(first: &str, line: &str) -> usize {
    let shape = |word: &str| word.replace(|c: char| c.is_ascii_digit(), "");
    let (mut theirs, mut len) = (first.split_whitespace(), 0);
    for word in line.split_whitespace() {
        let (start, first) =
            (word.as_ptr().addr() - line.as_ptr().addr(), theirs.next().map(shape));
        if first != Some(shape(word)) || word.ends_with(',') {
            // A prefix that ends with a colon can touch what follows it.
            let label = &word[..word.rfind(':').map_or(0, |colon| colon + 1)];
            let is_shared =
                !label.is_empty() && first.is_some_and(|it| it.starts_with(&shape(label)));
            return if is_shared { start + label.len() } else { len };
        }
        len = start + word.len();
    }
    len
}

/// The inside of the string that `text` starts, if it is closed.
pub(super) fn string(text: &str) -> Option<&str> {
    let (mut bytes, mark) = (text.bytes().enumerate().skip(1), text.as_bytes()[0]);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            _ if byte == mark => return Some(&text[1..at]),
            _ => {}
        }
    }
    None
}

/// Whether the inside of a string has an escape that gives a byte by its number.
pub(super) fn has_byte_escapes(inside: &str) -> bool {
    let mut escapes = inside.split("\\\\").flat_map(|piece| piece.split('\\').skip(1));
    escapes.any(|escape| {
        matches!(escape.as_bytes(), [b'x' | b'X', ..] | [b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', ..])
    })
}

/// The bytes of the inside of a string.
pub(super) fn unescape(mut inside: &str, line: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while !inside.is_empty() {
        let number = |len: usize, from, radix| {
            let digits = inside.get(from..len).filter(|digits| is_hex(digits))?;
            Some((u8::from_str_radix(digits, radix).ok()?, len))
        };
        let found = match *inside.as_bytes() {
            [b'\\', b'x' | b'X', ..] => number(4, 2, 16),
            [b'\\', b'0'..=b'7', ..] => (2..=4).rev().find_map(|len| number(len, 1, 8)),
            [b'\\', mark @ (b'\\' | b'"' | b'\''), ..] => Some((mark, 2)),
            [b'\\', letter, ..] => b"abtnvfr"
                .iter()
                .zip(7..)
                .find(|(known, _)| **known == letter)
                .map(|(_, byte)| (byte, 2)),
            [byte, ..] => byte.is_ascii().then_some((byte, 1)),
            [] => None,
        };
        let (byte, len) =
            found.ok_or_else(|| Error::at(line, format!("{} is not hex", quote(inside))))?;
        bytes.push(byte);
        inside = &inside[len..];
    }
    Ok(bytes)
}
