//! Arrays of numbers, as languages spell and print them. One can run over many lines.

use std::mem;

use super::Form;
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::text::line::{Joint, LEAST_ROW, Line, Role};
use crate::text::number::{self, is_hex, unsized_digits};
use crate::text::token::{Kind, Token, plain_words};

/// A long array is handed on in parts of this many bytes.
const PART: usize = 128 << 10;

#[derive(Debug, Default)]
pub(super) struct Arrays {
    open: Option<Array>,
    least: usize,
}

#[derive(Debug, Default)]
struct Array {
    first_line: u64,
    last_line: u64,
    /// What came before it on its line. A logger puts the start of that on its other lines too.
    prefix: String,
    /// Whether it stands alone or is assigned, and so is no list in a sentence.
    is_declared: bool,
    /// Only the whole array says in which of the two radixes its bare numbers are.
    decimal: Reading,
    hex: Reading,
    is_hex: bool,
    count: usize,
    /// The most elements that one line has had.
    widest: usize,
    /// The digits of the first element, if words of that size are wanted.
    word_digits: Option<usize>,
    has_words: bool,
    /// Whether it was read as hex, once a part of it has been handed on.
    started_as_hex: Option<bool>,
}

#[derive(Debug, Default)]
struct Reading {
    bytes: Vec<u8>,
    /// The first element that is no byte.
    fault: Option<Error>,
}

impl Form for Arrays {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        self.least = line.wanted.least.max(2);
        if let Some(array) = self.open.take() {
            let is_new_line = array.last_line != line.number;
            let skipped = if is_new_line { common_prefix(&array.prefix, line.text) } else { 0 };
            let from = skipped.max(token.start);
            if let Some(end) = self.read_elements(array, line, from, from)? {
                return Ok(Some(end));
            }
        }
        if !token.is_one_of("[{(") {
            return Ok(None);
        }
        let is_alone = !line.has_prose && line.bytes.is_empty();
        let array = Array {
            first_line: line.number,
            prefix: if line.has_prose { line.before(token.start).into() } else { String::new() },
            is_declared: token.text != "(" && (is_alone || line.is_assigned(token.start)),
            ..Array::default()
        };
        self.read_elements(array, line, token.start, token.end())
    }

    fn finish(&mut self) -> Result<()> {
        match self.open.take() {
            Some(array) if array.has_rows(self.least) || (array.is_declared && array.count > 1) => {
                Err(array.not_closed())
            }
            _ => Ok(()),
        }
    }
}

impl Arrays {
    /// Reads as much of an array as this line has. If it is none, its words are left to other forms.
    fn read_elements(
        &mut self,
        mut array: Array,
        line: &mut Line<'_>,
        start: usize,
        from: usize,
    ) -> Result<Option<usize>> {
        let count = array.count;
        let stop = array.read(line, from);
        let is_one_line = array.first_line == line.number && array.last_line == 0;
        let is_paused = stop.kind == Kind::End || line.has_comment_at(stop.start);
        let is_closed = stop.is_one_of("]})");
        if is_paused || is_closed {
            array.widest = array.widest.max(array.count - count);
        }
        if is_paused {
            match array.hex.bytes.len() {
                PART.. => array.hand_on(line, start..stop.start)?,
                _ => drop(line.take(Role::Skipped, start..stop.start)),
            }
            array.last_line = line.number;
            self.open = Some(array);
            return Ok(Some(stop.start));
        }
        if !is_closed && array.count >= self.least {
            return Err(number::not_hex(line.number, stop.text));
        }
        if !is_closed {
            return if array.has_rows(self.least) { Err(array.not_closed()) } else { Ok(None) };
        }
        // In `[1,0]<stderr>:` it is a prefix.
        let remark = line.after(stop.end()).split(['[', '{', ',', ';', '#', '/']).next();
        let is_declared = array.is_declared
            && array.count > 1
            && plain_words(remark.unwrap_or("")).next().is_none();
        let len = array.hex.bytes.len();
        let is_data = array.count >= self.least
            || (len >= self.least && (is_declared || array.reading().fault.is_none()))
            || (is_declared && !line.wanted.is_frames)
            || (!is_one_line && array.widest >= LEAST_ROW);
        if !is_data {
            let fault = array.reading().fault.take();
            return fault.filter(|_| is_declared && !is_one_line).map_or(Ok(None), Err);
        }
        super::repetition(line, stop.end()).map_or(Ok(()), Err)?;
        array.hand_on(line, start..stop.end())?;
        line.take(Role::End, stop.end()..stop.end());
        Ok(Some(stop.end()))
    }
}

impl Array {
    /// Reads elements from `at` on, and returns the first token that is none.
    fn read<'t>(&mut self, line: &Line<'t>, mut at: usize) -> Token<'t> {
        loop {
            let token = line.token(at);
            let rest = &line.text[token.start..];
            at = token.end();
            let is_taken = match token.text {
                "," => true,
                ">" => line.text[..token.start].bytes().rev().all(|byte| b"> ".contains(&byte)),
                "(" => {
                    let casts = ["(byte)", "(char)", "(uint8_t)"];
                    let cast = casts.into_iter().find(|cast| rest.starts_with(cast));
                    cast.inspect(|cast| at = token.start + cast.len()).is_some()
                }
                // Java prints a byte above 127 as a negative number.
                "-" if line.token(at).kind == Kind::Decimal => {
                    at = line.token(at).end();
                    let word = &line.text[token.start..at];
                    self.push(line, word, word.parse().ok().map(i8::cast_unsigned), None)
                }
                // The `b` of `b'...'` is no hex digit.
                "b" | "B" if rest[1..].starts_with(['\'', '"']) => false,
                word => token.is_word() && self.read_element(line, word),
            };
            if !is_taken {
                return token;
            }
        }
    }

    fn read_element(&mut self, line: &Line<'_>, word: &str) -> bool {
        let suffixes = ["_u8", "u8", "_U8", "U8", "u", "U"];
        let number = suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
        let digits = unsized_digits(number);
        if let Some(digits) = digits {
            let width = *self.word_digits.get_or_insert(digits.len());
            if !(line.wanted.lsb_first && width > 2 && width == digits.len()) {
                let is_byte = digits.len() <= 2 && (width <= 2 || !line.wanted.lsb_first);
                let byte = u8::from_str_radix(digits, 16).ok().filter(|_| is_byte);
                // A word counts for its bytes, so that a short array of them is refused.
                self.hex.bytes.resize(self.hex.bytes.len() + digits.len().max(2) / 2 - 1, 0);
                return self.push(line, word, byte, byte);
            }
        }
        if digits.is_some() || number.contains('\'') {
            let start = self.hex.bytes.len();
            if !number::decode(number, line.wanted.lsb_first, &mut self.hex.bytes) {
                return false;
            }
            self.decimal.bytes.extend_from_slice(&self.hex.bytes[start..]);
            self.has_words |= self.hex.bytes.len() > start + 1;
            self.count += 1;
            return true;
        }
        if !(1..=3).contains(&number.len()) || !is_hex(number) {
            return false;
        }
        // Python prints a list in decimal. Rust's `{:02x?}` prints one in hex, with no prefix.
        let has_letter = !number.bytes().all(|digit| digit.is_ascii_digit());
        self.is_hex |= has_letter || (number.len() > 1 && number.starts_with('0'));
        self.push(line, word, number.parse().ok(), u8::from_str_radix(number, 16).ok())
    }

    /// Adds an element, as it reads in each radix.
    fn push(&mut self, line: &Line<'_>, word: &str, decimal: Option<u8>, hex: Option<u8>) -> bool {
        for (reading, byte) in [(&mut self.decimal, decimal), (&mut self.hex, hex)] {
            reading.bytes.push(byte.unwrap_or(0));
            if byte.is_none() && reading.fault.is_none() {
                reading.fault = Some(match number::has_unknown(word) {
                    true => number::not_hex(line.number, word),
                    false => Error::at(line.number, format!("{} is not a byte", quote(word))),
                });
            }
        }
        self.count += 1;
        true
    }

    const fn reading(&mut self) -> &mut Reading {
        if self.is_hex { &mut self.hex } else { &mut self.decimal }
    }

    /// Whether the lines that it has taken could be more than a few numbers after a stray bracket.
    const fn has_rows(&self, least: usize) -> bool {
        self.count >= least || self.widest >= LEAST_ROW / 2
    }

    fn not_closed(&self) -> Error {
        ErrorKind::Incomplete.at(self.first_line, "this array is not closed")
    }

    fn hand_on(&mut self, line: &mut Line<'_>, span: std::ops::Range<usize>) -> Result<()> {
        let reading = mem::take(self.reading());
        reading.fault.map_or(Ok(()), Err)?;
        let started_as_hex = self.started_as_hex.replace(self.is_hex);
        if started_as_hex.is_some_and(|was_hex| was_hex != self.is_hex) {
            let cause = "this array starts as decimal, and goes on as hex";
            return Err(ErrorKind::Ambiguous.at(line.number, cause));
        }
        // Java and C hold a packet's bytes in an array of `int`, and a wrong reading of one shows.
        let is_packet = line.wanted.is_frames && self.count >= line.wanted.least;
        if let Some(name) = self.wide_type().filter(|_| !is_packet && !self.has_words) {
            let cause = "holds words, and does not say in which order their bytes go";
            let cause = format!("an array of {} {cause}", quote(&name));
            return Err(ErrorKind::Ambiguous.at(self.first_line, cause));
        }
        self.decimal.bytes.clear();
        self.hex.bytes.clear();
        line.bytes.extend(reading.bytes);
        let joint = if started_as_hex.is_some() { Joint::Row } else { Joint::Start };
        line.take(Role::Placed(joint), span).line = self.first_line;
        Ok(())
    }

    /// The type in the declaration, if it is wider than a byte.
    fn wide_type(&self) -> Option<String> {
        let (declaration, _) = self.prefix.split_once('=').filter(|_| self.is_declared)?;
        let mut names =
            plain_words(declaration).map(|it| String::from_utf8_lossy(it).to_lowercase());
        names.find(|name| {
            let family = ["16", "32", "64", "128"].iter().find_map(|bits| name.strip_suffix(bits));
            matches!(family, Some("u" | "i" | "s" | "be" | "le" | "int" | "uint" | "word"))
                || matches!(&**name, "short" | "int" | "long")
        })
    }
}

/// The length of what a logger has put before `line`, if it put the same before `first`. Numbers
/// and the width of spaces may differ.
fn common_prefix(first: &str, line: &str) -> usize {
    let fixed = |token: Token<'_>| token.text.replace("0x", "#").replace(char::is_numeric, "");
    let mut theirs = Token::at(first, 0);
    let mut ours = Token::at(line, 0);
    let mut len = 0;
    while theirs.kind != Kind::End && (theirs.text == ours.text || fixed(theirs) == fixed(ours)) {
        let next = Token::at(line, ours.end());
        // An element has a comma and a space after it, unlike the `04,` of a time.
        if ours.kind == Kind::End
            || (next.text == "," && line.get(next.end()..=next.end()).is_none_or(|it| it == " "))
        {
            break;
        }
        len = ours.end();
        ours = next;
        theirs = Token::at(first, theirs.end());
    }
    len
}
