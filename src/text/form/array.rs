//! Arrays of numbers, as languages spell and print them. One can run over many lines.

use std::ops::Range;

use super::grammar::{Form, repetition};
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::text::line::{Joint, LEAST_ROW, Line, Role};
use crate::text::number::{self, unsized_digits};
use crate::text::token::{Kind, Token, plain_words};

/// A long array is handed on in parts of this many bytes.
const PART: usize = 128 << 10;

#[derive(Debug, Default)]
pub(super) struct Arrays(Option<Array>);

#[derive(Debug, Default)]
struct Array {
    first_line: u64,
    last_line: u64,
    /// What came before it on its line. A logger puts the start of that on its other lines too.
    prefix: String,
    /// Whether it stands alone or is assigned, and so is no list in a sentence.
    is_declared: bool,
    /// Whether it has been more than a few numbers after a stray bracket.
    has_rows: bool,
    /// Only the whole array says whether its bare numbers are decimal or hex, so both are kept.
    readings: [Reading; 2],
    is_hex: bool,
    count: usize,
    /// The digits of the first element that has a `0x`.
    word_digits: Option<usize>,
    /// Whether it was read as hex, once a part of it has been handed on.
    started_as_hex: Option<bool>,
}

#[derive(Debug, Default)]
struct Reading {
    bytes: Vec<u8>,
    /// The first element that is no byte, and its line.
    fault: Option<(u64, String)>,
}

impl Form for Arrays {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if let Some(array) = &self.0 {
            let is_new_line = array.last_line != line.number;
            let from = token.start.max(if is_new_line {
                common_prefix(&array.prefix, line.text)
            } else {
                0
            });
            if let Some(end) = self.read_elements(line, from, from)? {
                return Ok(Some(end));
            }
        }
        if !token.is_one_of("[{(") {
            return Ok(None);
        }
        self.0 = Some(Array {
            first_line: line.number,
            prefix: if line.has_prose { line.before(token.start).into() } else { String::new() },
            is_declared: token.text != "(" && (line.is_at_start() || line.is_assigned(token.start)),
            ..Array::default()
        });
        self.read_elements(line, token.start, token.end())
    }

    fn finish(&mut self) -> Result<()> {
        let open = self.0.take().filter(|it| it.has_rows || (it.is_declared && it.count > 1));
        open.map_or(Ok(()), |array| Err(array.not_closed()))
    }
}

impl Arrays {
    /// Reads as much of an array as this line has. If it is none, its words are left to other forms.
    fn read_elements(
        &mut self,
        line: &mut Line<'_>,
        start: usize,
        from: usize,
    ) -> Result<Option<usize>> {
        let Some(array) = &mut self.0 else { return Ok(None) };
        let least = line.wanted.least.max(2);
        let count = array.count;
        let stop = array.read(line, from);
        if stop.kind == Kind::End || line.has_comment_at(stop.start) {
            array.has_rows |= array.count >= least.min(count + LEAST_ROW / 2)
                || line.text[from..stop.start].trim().len() >= 2 * LEAST_ROW;
            array.last_line = line.number;
            match array.readings[0].bytes.len() {
                PART.. => array.hand_on(line, start..stop.start)?,
                _ => drop(line.take(Role::Skipped, start..stop.start)),
            }
            return Ok(Some(stop.start));
        }
        let Some(mut array) = self.0.take() else { return Ok(None) };
        if !stop.is_one_of("]})") {
            return match array.has_rows {
                _ if array.count >= least => Err(number::not_hex(line.number, stop.text)),
                true => Err(array.not_closed()),
                false => Ok(None),
            };
        }
        // In `[1,0]<stderr>:` it is a prefix.
        let remark =
            || line.after(stop.end()).split(['[', '{', ',', ';', '#', '/']).next().unwrap_or("");
        let is_declared =
            array.is_declared && array.count > 1 && plain_words(remark()).next().is_none();
        let reading = &array.readings[usize::from(array.is_hex)];
        let is_data = array.count >= least
            || array.has_rows
            || (reading.bytes.len() >= least && reading.fault.is_none())
            || (is_declared
                && (!line.wanted.is_frames || (array.last_line != 0 && reading.fault.is_some())));
        if !is_data {
            return Ok(None);
        }
        repetition(line, stop.end()).map_or(Ok(()), Err)?;
        array.hand_on(line, start..stop.end())?;
        line.take(Role::End, stop.end()..stop.end());
        Ok(Some(stop.end()))
    }
}

impl Array {
    /// Reads elements from `at` on, and returns the first token that is none.
    fn read<'t>(&mut self, line: &Line<'t>, mut at: usize) -> Token<'t> {
        loop {
            at += usize::from(line.text.as_bytes().get(at) == Some(&b','));
            let token = line.token(at);
            let rest = &line.text[token.start..];
            at = token.end();
            let is_taken = match rest.as_bytes() {
                [b',', ..] => true,
                [b'>', ..] => line.before(token.start).bytes().all(|byte| b"> ".contains(&byte)),
                [b'(', ..] => {
                    let cast = ["(byte)", "(char)", "(uint8_t)"]
                        .into_iter()
                        .find(|it| rest.starts_with(it));
                    cast.inspect(|cast| at = token.start + cast.len()).is_some()
                }
                // Java prints a byte above 127 as a negative number.
                [b'-', b'0'..=b'9', ..] => {
                    at = line.token(at).end();
                    let word = &line.text[token.start..at];
                    self.push(line, word, [word.parse().ok().map(i8::cast_unsigned), None])
                }
                // The `b` of `b'...'` is no hex digit.
                [b'b' | b'B', b'\'' | b'"', ..] => false,
                _ => token.is_word() && self.read_element(line, token.text),
            };
            if !is_taken {
                return token;
            }
        }
    }

    fn read_element(&mut self, line: &Line<'_>, word: &str) -> bool {
        let number = match word.bytes().position(|byte| byte | 0x20 == b'u') {
            Some(at) if matches!(&word[at + 1..], "" | "8") => word[..at].trim_end_matches('_'),
            _ => word,
        };
        let digits = unsized_digits(number);
        let width = digits.map(|digits| *self.word_digits.get_or_insert(digits.len()));
        let has_words = line.wanted.lsb_first && width > Some(2);
        if let Some(digits) = digits.filter(|it| !has_words || width != Some(it.len())) {
            let byte =
                u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 2 && !has_words);
            return self.push(line, word, [byte; 2]);
        }
        if has_words || number.contains('\'') {
            let [decimal, hex] = &mut self.readings;
            let is_hex = number::decode(number, line.wanted.lsb_first, &mut hex.bytes);
            decimal.bytes.extend(&hex.bytes[decimal.bytes.len()..]);
            self.count += usize::from(is_hex);
            return is_hex;
        }
        if !(1..=3).contains(&number.len()) || !number::is_hex(number) {
            return false;
        }
        // Python prints a list in decimal. Rust's `{:02x?}` prints one in hex, with no prefix.
        let has_letter = !number.bytes().all(|digit| digit.is_ascii_digit());
        self.is_hex |= has_letter || (number.len() > 1 && number.starts_with('0'));
        self.push(line, word, [number.parse().ok(), u8::from_str_radix(number, 16).ok()])
    }

    /// Adds an element, as it reads in each radix.
    fn push(&mut self, line: &Line<'_>, word: &str, bytes: [Option<u8>; 2]) -> bool {
        for (reading, byte) in self.readings.iter_mut().zip(bytes) {
            reading.bytes.push(byte.unwrap_or(0));
            if byte.is_none() {
                reading.fault.get_or_insert_with(|| (line.number, word.into()));
            }
        }
        self.count += 1;
        true
    }

    fn not_closed(&self) -> Error {
        ErrorKind::Incomplete.at(self.first_line, "this array is not closed")
    }

    fn hand_on(&mut self, line: &mut Line<'_>, span: Range<usize>) -> Result<()> {
        let reading = &self.readings[usize::from(self.is_hex)];
        match &reading.fault {
            Some((at, word)) if number::has_unknown(word) => {
                return Err(number::not_hex(*at, word));
            }
            Some((at, word)) => {
                return Err(Error::at(*at, format!("{} is not a byte", quote(word))));
            }
            None => {}
        }
        let started_as_hex = self.started_as_hex.replace(self.is_hex);
        if started_as_hex == Some(!self.is_hex) {
            let cause = "this array starts as decimal, and goes on as hex";
            return Err(ErrorKind::Ambiguous.at(line.number, cause));
        }
        // Java and C hold a packet's bytes in an array of `int`, and a wrong reading of one shows.
        let is_packet = line.wanted.is_frames && self.count >= line.wanted.least;
        if !is_packet
            && reading.bytes.len() == self.count
            && let Some(name) = self.wide_type()
        {
            let cause = "holds words, and does not say in which order their bytes go";
            return Err(
                ErrorKind::Ambiguous.at(self.first_line, format!("an array of `{name}` {cause}"))
            );
        }
        line.bytes.extend(&reading.bytes);
        self.readings.iter_mut().for_each(|reading| reading.bytes.clear());
        let joint = if started_as_hex.is_some() { Joint::Row } else { Joint::Start };
        line.take(Role::Placed(joint), span).line = self.first_line;
        Ok(())
    }

    /// The type in the declaration, if it is wider than a byte.
    fn wide_type(&self) -> Option<String> {
        let (declaration, _) = self.prefix.split_once('=')?;
        plain_words(declaration).map(|it| String::from_utf8_lossy(it).to_lowercase()).find(|name| {
            let family = ["16", "32", "64", "128"].iter().find_map(|bits| name.strip_suffix(bits));
            matches!(family, Some("u" | "i" | "s" | "be" | "le" | "int" | "uint" | "word"))
                || matches!(&**name, "short" | "int" | "long")
        })
    }
}

/// The length of what a logger has put before `line`, if it put the same before `first`. Numbers
/// and the width of spaces may differ.
fn common_prefix(first: &str, line: &str) -> usize {
    fn fixed(token: Token<'_>) -> impl Iterator<Item = u8> {
        let is_number = token.text.starts_with("0x");
        token.text.bytes().filter(move |byte| is_number || !byte.is_ascii_digit())
    }
    let mut theirs = Token::at(first, 0);
    let mut len = 0;
    while theirs.kind != Kind::End
        && let ours = Token::at(line, len)
        && fixed(theirs).eq(fixed(ours))
        // An element has a comma and a space after it, unlike the `04,` of a time.
        && !matches!(line.as_bytes()[ours.end()..], [b','] | [b',', b' ', ..])
    {
        len = ours.end();
        theirs = Token::at(first, theirs.end());
    }
    len
}
