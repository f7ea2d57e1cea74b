//! Spells bytes in rows with any prefix, suffix, separator and radix, whether or not that can be read.

use arbitrary::{Result, Unstructured};

use crate::forms::PREFIXES;

/// What stands before and after each number.
const AFFIXES: &[[&str; 2]] = &[
    ["", ""],
    ["", ""],
    ["", ""],
    ["0x", ""],
    ["0X", ""],
    ["\\x", ""],
    ["\\\\x", ""],
    ["\\", ""],
    ["x", ""],
    ["$", ""],
    ["%", ""],
    ["=", ""],
    ["0b", ""],
    ["0o", ""],
    ["\\u00", ""],
    ["8'h", ""],
    ["'h", ""],
    ["8'd", ""],
    ["8'b", ""],
    ["", "h"],
    ["", "H"],
    ["0x", "u8"],
    ["", "U"],
    ["x\"", "\""],
    ["\"", "\""],
    ["'", "'"],
    ["16#", "#"],
    ["&#x", ";"],
    ["<", ">"],
    ["[", "]"],
    ["(", ")"],
    ["{", "}"],
    ["(byte)0x", ""],
    ["uint8(", ")"],
    ["(uint8_t)", "u8"],
    ["<td>", "</td>"],
    ["-", ""],
];
const SEPARATORS: &[&str] = &[
    "", "", " ", " ", "  ", "\t", ",", ", ", ";", ":", "-", ".", "_", "|", " | ", "/", "\\", "+",
    " & ", "*", "=", "'", "\"", "?", "x", "z", "g", "#", "//", "·", " and ", " then ", "\\n", "::",
    " -> ", "...",
];
/// `@` stands for the number of the row.
const BEFORE: &[&str] = &[
    "",
    "",
    "",
    "rx ",
    "rx: ",
    "rx",
    "data=",
    "row @: ",
    "@ ",
    "@) ",
    "@: ",
    "[@] ",
    "@@@ ",
    "0@0: ",
    "000@0 ",
    "\"",
    "b'",
    "'",
    "[",
    "{",
    "(",
    "x = [",
    "rx # ",
    "rx // ",
    "[# @] ",
    "ls /* ",
    "> ",
    "GID: ",
    "commit ",
    "tdata=",
    "{\"frame\": \"",
    "12:30:0@ ",
    "170000000012345678@ ",
    "skb 0xffff888012345678 ",
    "3f786850e387550fdab836ed7e6dc881de23001b ",
    "123e4567-e89b-12d3-a456-426614174000 ",
    "00 ",
    "10.0.0.@ ",
];
const AFTER: &[&str] = &[
    "",
    "",
    "",
    ",",
    ";",
    " \\",
    "\"",
    "'",
    "]",
    "],",
    "}",
    ")",
    " (",
    " [",
    "...",
    "…",
    "?",
    ":",
    " *",
    " * 2",
    " 0",
    " 1",
    " ff 0",
    " tlast=0",
    " tkeep=00 tlast=1",
    " ok",
    " <- row @",
    " # row @",
    " // done",
    " |........|",
    "x",
    ".",
];

#[derive(Debug)]
pub struct Spelling {
    radix: u32,
    is_upper: bool,
    is_padded: bool,
    /// The bytes in a number.
    word: usize,
    is_little_endian: bool,
    affixes: [String; 2],
    separator: String,
    /// What stands in the place of every fourth separator.
    group_separator: Option<&'static str>,
    /// The bytes in a row.
    width: usize,
    logger: usize,
    before: String,
    after: String,
    /// A line between the rows.
    between: Option<&'static str>,
}

/// One of the known texts, or a few characters at random that start no comment.
fn any_of(u: &mut Unstructured<'_>, known: &[&str], most: usize) -> Result<String> {
    if !u.ratio(1, 5)? {
        return Ok((*u.choose(known)?).into());
    }
    let len = u.int_in_range(0..=most)?;
    let text: Result<String> =
        (0..len).map(|_| u.int_in_range(b' '..=b'~').map(char::from)).collect();
    let text = text?.replace(['#', '/'], "~");
    // A digit that touches a number is a part of that number.
    Ok(text.trim_matches(|c: char| c.is_ascii_hexdigit()).into())
}

impl Spelling {
    pub fn any(u: &mut Unstructured<'_>) -> Result<Self> {
        let word = *u.choose(&[1, 1, 1, 1, 2, 4, 8])?;
        let [before, after] = *u.choose(AFFIXES)?;
        let separator = any_of(u, SEPARATORS, 3)?;
        // Dots and colons in groups are addresses, and words between numbers come without groups.
        let is_glued = separator.is_empty() && [before, after] != ["", ""];
        let may_group = !is_glued
            && !matches!(&*separator, "." | ":")
            && !separator.contains(char::is_alphanumeric);
        let group_separator = *u.choose(&[" ", "  ", " - ", " | ", ", "])?;
        // `qp 00000011 psn 00000007` is prose with two numbers, and no row of eight bytes.
        let has_word =
            separator.contains([' ', ',', ';']) && separator.contains(char::is_alphabetic);
        let least_words = if has_word && word == 4 { 3 } else { 8 / word };
        Ok(Self {
            radix: *u.choose(&[16, 16, 16, 10, 8, 2])?,
            is_upper: u.arbitrary()?,
            // A longer number without its zeros does not show that a row has eight bytes.
            is_padded: word > 1 || separator.is_empty() || u.ratio(2, 3)?,
            word,
            is_little_endian: u.ratio(1, 4)?,
            affixes: [before.into(), after.into()],
            separator,
            group_separator: (may_group && u.ratio(1, 6)?).then_some(group_separator),
            width: word
                * if u.ratio(1, 6)? { 4096 } else { u.int_in_range(least_words..=40 / word)? },
            logger: if u.arbitrary()? { 0 } else { u.choose_index(PREFIXES.len())? },
            before: any_of(u, BEFORE, 12)?,
            after: any_of(u, AFTER, 12)?,
            between: u.ratio(1, 8)?.then_some(*u.choose(&["", "link is up", "queue 12"])?),
        })
    }

    /// Whether a mark stands where it starts a comment, which hides the rest of its line.
    pub fn has_comment(&self) -> bool {
        let pair = self.numbers(&[0; 16]);
        let is_in_number = |mark: &str| {
            pair.match_indices(mark).any(|(at, _)| {
                let touches = |c: char| c.is_ascii_hexdigit();
                !(pair[..at].ends_with(touches) && pair[at + mark.len()..].starts_with(touches))
            })
        };
        is_in_number("#")
            || is_in_number("//")
            || format!("{}{pair}", self.before).contains("/*") && self.before != "ls /* "
    }

    fn numbers(&self, row: &[u8]) -> String {
        let mut text = String::new();
        for (index, word) in row.chunks(self.word).enumerate() {
            let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
            let value = match self.is_little_endian {
                true => word.iter().rev().fold(0, push),
                false => word.iter().fold(0, push),
            };
            let largest = self.digits(u64::MAX >> (64 - 8 * word.len()));
            let width = if self.is_padded { largest.len() } else { 0 };
            text += match self.group_separator {
                _ if index == 0 => "",
                Some(separator) if index % 4 == 0 => separator,
                _ => &self.separator,
            };
            text +=
                &format!("{}{:0>width$}{}", self.affixes[0], self.digits(value), self.affixes[1]);
        }
        text
    }

    fn digits(&self, value: u64) -> String {
        match self.radix {
            16 if self.is_upper => format!("{value:X}"),
            16 => format!("{value:x}"),
            10 => format!("{value}"),
            8 => format!("{value:o}"),
            _ => format!("{value:b}"),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        for (index, row) in bytes.chunks(self.width).enumerate() {
            let numbered = |it: &str| it.replace('@', &index.to_string());
            let logger = PREFIXES[self.logger](index);
            if let Some(between) = self.between.filter(|_| index > 0) {
                text += &format!("{between}\n");
            }
            text += &format!(
                "{logger}{}{}{}\n",
                numbered(&self.before),
                self.numbers(row),
                numbered(&self.after)
            );
        }
        text
    }
}
