//! Measures how much data a text could hold, whatever its form.
//!
//! A packet in any spelling is a long number, or a chain of numbers with like text between them.

use super::line::LEAST_ROW;
use super::token::{hash, is_numeric, place_in, plain_words, shape};
use crate::frame::{Error, ErrorKind, quote};

/// The most numbers that spell one value, as the two of `8'h02` or `data[3]=2` do.
const LONGEST_PERIOD: usize = 5;
/// A chain has at least this many values, or one fewer if they are long.
const MANY: usize = 4;
/// The digits of a long number.
const LONG: usize = 8;
const UUID: [usize; 5] = [8, 4, 4, 4, 12];

/// A run of hex digits, which also covers those of every lower radix.
#[derive(Clone, Copy)]
struct Number<'t> {
    digits: &'t [u8],
    /// The text since the number before.
    gap: &'t [u8],
    /// Like gaps have the same letters. A lone `.` or `:` joins the parts of a time or an address.
    link: u64,
}

/// The numbers of a text that are most like data.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting<'t> {
    /// The bytes that they could hold. Less than a row counts as 1.
    pub(super) worth: usize,
    /// A hash of how they start, if they could be ids. Those of one kind all start alike.
    pub(super) head: Option<u64>,
    /// The whole text, and where they start in it.
    text: &'t str,
    start: usize,
}

impl Sighting<'_> {
    pub(super) fn prefix(&self) -> u64 {
        shape(&self.text[..self.start])
    }

    pub(super) fn refusal(&self, line: u64) -> Error {
        let cause = "looks like data, but is not spelt or placed so that it can be read";
        ErrorKind::UnknownForm.at(line, format!("{} {cause}", quote(&self.text[self.start..])))
    }
}

pub(super) fn measure(text: &str) -> Sighting<'_> {
    let numbers = numbers(text);
    let mut best = Sighting { worth: numbers.len().min(1), head: Some(0), text, start: 0 };
    let mut parts = Vec::new();
    let mut see = |values: &[Number<'_>], worth: usize, is_id: bool| {
        if worth >= LEAST_ROW.max(best.worth) {
            best.worth = worth;
            best.start = place_in(text, values[0].digits);
        }
        if worth >= LEAST_ROW {
            let heads = values.iter().take(MANY).flat_map(|it| head(it.digits));
            best.head = best.head.filter(|_| is_id).map(|seed| hash(seed, heads));
            parts.extend((worth > LEAST_ROW).then_some(worth));
        }
    };
    for period in 1..=LONGEST_PERIOD {
        let mut rest = &numbers[..];
        while rest.len() > (MANY - 2) * period {
            let is_linked = |&at: &usize| rest[at].link == rest[at - period].link;
            let chain =
                &rest[..1 + period + (period + 1..rest.len()).take_while(is_linked).count()];
            rest = &rest[chain.len() - period..];
            if chain.len() > (MANY - 2) * period
                && (period == 1 || is_of_parts(chain))
                && !is_counting(chain)
            {
                let worth = (0..period).map(|first| worth(&chain[first..], period)).max();
                let is_address = period == 1 && matches!(chain[1].gap, b"." | b":");
                see(chain, worth.unwrap_or(0), is_address || chain.len() < MANY * period);
            }
        }
    }
    // Two long numbers are a row too. Those of under eight bytes need one width, and no names.
    let longs = Vec::from_iter(numbers.into_iter().filter(|it| it.digits.len() >= LONG));
    let is_pair = |one: &Number<'_>, next: &Number<'_>| {
        let between =
            &text[place_in(text, one.digits) + one.digits.len()..place_in(text, next.digits)];
        let width = one.digits.len();
        width.min(next.digits.len()) >= 2 * LONG
            || between.bytes().all(|it| it.is_ascii_alphabetic() || it == b'\'')
            || (width == next.digits.len() && !has_name(between))
    };
    for row in longs.chunk_by(is_pair) {
        let widest = row.iter().map(|it| it.digits.len() / 2).max().unwrap_or(0);
        // They may be a source and a destination, so it takes more than them to be a packet.
        let as_words = (widest * row.len()).min(3 * LEAST_ROW).max(widest);
        see(row, as_words.max(worth_as_headers(row)), true);
    }
    // Several rows in a line may be a header each.
    if parts.len() > 2 {
        best.worth = parts.iter().sum();
    }
    best
}

fn numbers(text: &str) -> Vec<Number<'_>> {
    let mut numbers = Vec::with_capacity(16);
    let mut end = 0;
    // A byte such as `ff` may touch the letters that set it apart.
    let has_byte = |word: &[u8]| {
        word.len() <= 5 && word.windows(2).any(|it| it.iter().all(u8::is_ascii_hexdigit))
    };
    let words = plain_words(text).filter(|word| is_numeric(word) || has_byte(word));
    for digits in words.flat_map(|word| word.split(|byte| !byte.is_ascii_hexdigit())) {
        let start = place_in(text, digits);
        let is_radix = matches!(text.as_bytes()[start..], [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit());
        if digits.is_empty() || (is_radix && !text[..start].ends_with(['x', 'X'])) {
            continue;
        }
        let gap = &text.as_bytes()[end..start];
        let is_letter = |byte: &&u8| matches!(byte.to_ascii_lowercase(), b'g'..=b'w' | b'y' | b'z');
        let link = match gap {
            b"." | b":" => hash(0, gap),
            // An escaped string has letters between its escapes.
            [.., b'\\', b'x'] => 0,
            _ => gap.iter().filter(is_letter).fold(0, |set, letter| set | 1 << (letter % 32)),
        };
        numbers.push(Number { digits, gap, link });
        end = start + digits.len();
        if let Some(last) = numbers.last_chunk::<{ UUID.len() }>()
            && last.iter().map(|it| it.digits.len()).eq(UUID)
        {
            numbers.truncate(numbers.len() - UUID.len());
        }
    }
    numbers
}

/// The digits that ids of one kind share. Zeros before a number say little, so it then takes more.
fn head(digits: &[u8]) -> &[u8] {
    let len = if digits.starts_with(b"0000") { digits.len().saturating_sub(LONG) } else { 0 };
    &digits[..len.max(LONG).min(digits.len())]
}

/// The bytes in every `period`th number of a chain, if those are enough to be the values of a row.
fn worth(chain: &[Number<'_>], period: usize) -> usize {
    let widths = chain.iter().step_by(period).map(|number| number.digits.len());
    let is_row = widths.len() >= MANY - usize::from(widths.clone().all(|width| width >= LONG));
    if is_row { widths.map(|width| (width / 2).max(1)).sum() } else { 0 }
}

/// The bytes in long numbers, if three have lengths that differ and that no word has, as the headers of a packet do.
fn worth_as_headers(row: &[Number<'_>]) -> usize {
    let widths = row.iter().map(|number| number.digits.len() / 2);
    let odd = Vec::from_iter(widths.clone().filter(|width| !width.is_power_of_two()));
    if odd.len() > 2 && odd.iter().any(|width| *width != odd[0]) { widths.sum() } else { 0 }
}

/// Whether each value of a chain has several parts, and is no fraction or IP address in a list.
fn is_of_parts(chain: &[Number<'_>]) -> bool {
    let mut gaps = chain[1..].iter().map(|number| number.gap);
    let is_list = gaps.clone().any(|gap| gap.iter().any(|it| b" \t,;".contains(it)));
    chain[2..].iter().any(|it| it.link != chain[1].link)
        && !(is_list && gaps.any(|gap| gap == b"."))
}

/// Whether nearly all of a chain counts up by one, as a list of ranks or of columns does.
fn is_counting(chain: &[Number<'_>]) -> bool {
    let value = |number: &Number<'_>| str::from_utf8(number.digits).ok()?.parse::<u16>().ok();
    let is_step = |pair: &[Number<'_>]| {
        value(&pair[0]).is_some_and(|it| it.checked_add(1) == value(&pair[1]))
    };
    chain.len() >= LEAST_ROW
        && chain.windows(2).filter(|pair| !is_step(pair)).nth(chain.len().min(16) / 4).is_none()
}

/// Whether a word stands by itself in the text between two numbers, as in ` lkey=` or `, psn 0x`.
fn has_name(between: &str) -> bool {
    let words = between.split([' ', '\t', ',', ';']).skip(1);
    let mut names = words.filter_map(|word| word.trim_matches('"').split(['=', ':', '"']).next());
    names
        .any(|name| name.len() > 1 && name.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_'))
}
