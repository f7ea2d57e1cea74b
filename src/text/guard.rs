//! Sees all that no form took, and refuses what could hold a packet.
//!
//! It knows no form. A packet in any spelling is a long number, or many numbers with the same
//! text between them, on one line or on several that are alike.

use super::line::{LEAST_ROW, Line};
use super::token::{hash, is_numeric, plain_words};
use crate::frame::{Error, ErrorKind, Result, quote};

/// Rows with the same prefix belong together if they are no more than this many lines apart.
pub(super) const FARTHEST: u64 = 32;
/// The most numbers that spell one value, as the two of `8'h02` or `data[3]=2` do.
const LONGEST_PERIOD: usize = 3;
const UUID: [usize; 5] = [8, 4, 4, 4, 12];

/// A run of hex digits, which also covers those of every lower radix.
struct Number<'t> {
    digits: &'t [u8],
    /// The text since the number before, and a hash of it without its spaces.
    gap: &'t [u8],
    gap_hash: u64,
}

/// The numbers of one line that are most like data.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sighting<'t> {
    /// The bytes that they could hold.
    pub(super) worth: usize,
    /// The characters in the first of them.
    pub(super) width: usize,
    /// A hash of how they start. The values of one clock or one kind of id all start alike.
    pub(super) head: u64,
    pub(super) text: &'t str,
}

impl Sighting<'_> {
    pub(super) fn refusal(&self, line: u64) -> Error {
        let cause = "looks like data, but is not spelt or placed so that it can be read";
        ErrorKind::UnknownForm.at(line, format!("{} {cause}", quote(self.text)))
    }
}

/// How much of a value of `len` bytes is its head: four bytes, or all but the last eight.
pub(super) fn head_len(len: usize) -> usize {
    len.saturating_sub(8).max(4).min(len)
}

pub(super) fn measure(text: &str) -> Sighting<'_> {
    let numbers = numbers(text);
    let mut best = Sighting::default();
    let mut total = 0;
    let mut rows = 0;
    let mut head = 0;
    let most: usize = numbers.iter().map(worth).sum();
    for period in 1..=if most < LEAST_ROW { 1 } else { LONGEST_PERIOD } {
        let mut at = 0;
        while at < numbers.len() {
            let chain = &numbers[at..at + chain_len(&numbers[at..], period)];
            let phase = |first: usize| chain.iter().skip(first).step_by(period).map(worth).sum();
            let worth = (0..period).map(phase).max().unwrap_or(0);
            let is_uuid = chain.iter().map(|it| it.digits.len()).eq(UUID) && chain[1].gap == b"-";
            if worth > best.worth && !is_uuid {
                let text = &text[chain[0].digits.as_ptr().addr() - text.as_ptr().addr()..];
                best = Sighting { worth, width: chain[0].digits.len(), head, text };
            }
            if worth >= LEAST_ROW && !is_uuid {
                let digits = chain.iter().flat_map(|number| number.digits);
                let len = period * 2 * head_len(digits.clone().count() / 2 / period);
                head = hash(head, digits.take(len));
                total += if period == 1 { worth } else { 0 };
                rows += usize::from(period == 1);
            }
            at += if worth >= LEAST_ROW || is_uuid { chain.len() } else { 1 };
        }
    }
    // Two long numbers in a line are a source and a destination. More may be a header each.
    Sighting { worth: if rows > 2 { total.max(best.worth) } else { best.worth }, head, ..best }
}

fn worth(number: &Number<'_>) -> usize {
    (number.digits.len() / 2).max(1)
}

fn numbers(text: &str) -> Vec<Number<'_>> {
    let mut numbers = Vec::new();
    let mut end = 0;
    let words = plain_words(text).filter(|word| is_numeric(word));
    for digits in words.flat_map(|word| word.split(|byte| !byte.is_ascii_hexdigit())) {
        let start = digits.as_ptr().addr() - text.as_ptr().addr();
        let is_radix = matches!(text.as_bytes()[start..], [b'0', b'x' | b'X', ..]);
        if !digits.is_empty() && !is_radix {
            let gap = &text.as_bytes()[end..start];
            let gap_hash = hash(0, gap.iter().filter(|byte| !byte.is_ascii_whitespace()));
            numbers.push(Number { digits, gap, gap_hash });
            end = start + digits.len();
        }
    }
    numbers
}

/// How many of the first numbers are a row, in which the gaps repeat with this period.
fn chain_len(numbers: &[Number<'_>], period: usize) -> usize {
    let has_words = |number: &Number<'_>| number.gap.iter().any(u8::is_ascii_alphabetic);
    // These marks join the parts of a fraction, a time or an address, which end where they do.
    let is_joined = |number: &Number<'_>| matches!(number.gap, b"." | b":");
    let is_linked = |at: usize| {
        let number = &numbers[at];
        let is_regular = at <= period || number.gap_hash == numbers[at - period].gap_hash;
        if period > 1 {
            return is_regular && number.gap != b".";
        }
        // A wider mark may set groups apart, and an escaped string has letters between its escapes.
        let is_group = number.digits.len() == numbers[at - 1].digits.len()
            && number.gap_hash != numbers[at - 1].gap_hash
            && [number, &numbers[at - 1]].iter().all(|it| !is_joined(it) && !has_words(it));
        is_regular || is_group || number.gap.ends_with(b"\\x")
    };
    let len = 1 + (1..numbers.len()).take_while(|&at| is_linked(at)).count();
    let width = numbers[0].digits.len();
    let is_uniform = numbers[..len].iter().all(|number| number.digits.len() == width);
    let is_two_values = len == 2 && width >= 2 * LEAST_ROW && has_words(&numbers[1]);
    if len >= 4 * period || (period == 1 && is_uniform && !is_two_values) { len } else { 1 }
}

/// Adds up the lines that could be the rows of one packet.
#[derive(Debug, Default)]
pub(super) struct Guard(Option<Streak>);

#[derive(Debug)]
struct Streak {
    first_line: u64,
    last_line: u64,
    shape: u64,
    width: usize,
    worth: usize,
    /// The head that all of its lines have, if they have the same.
    head: Option<u64>,
    /// Whether it has been found to be a list of ids.
    is_excused: bool,
    /// The first of its lines that no form could read.
    unread: Option<Error>,
}

/// What a line has added up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tally {
    /// It is too short to count.
    Nothing,
    TooLittle,
    /// The lines from this one on could be a packet, and all of them were read.
    Enough(u64),
    /// The lines from this one on all start alike, as no packet's rows do.
    Ids(u64),
}

impl Guard {
    /// Counts a line that has this shape. `unread` says why it cannot be read, if it cannot.
    pub(super) fn see(
        &mut self,
        line: &Line<'_>,
        seen: Sighting<'_>,
        shape: u64,
        unread: impl FnOnce() -> Option<Error>,
        is_row: bool,
    ) -> Result<Tally> {
        let goes_on = |streak: &Streak| {
            let is_adjacent = line.follows(streak.last_line);
            let is_alike = is_adjacent && streak.width == seen.width && seen.worth >= LEAST_ROW / 2;
            match is_row {
                _ if streak.is_excused && streak.head != Some(seen.head) => false,
                true => {
                    is_alike
                        || (streak.shape == shape && line.number - streak.last_line <= FARTHEST)
                }
                // The last row of a packet can be short.
                false => is_adjacent && streak.shape == shape && seen.worth > 0,
            }
        };
        let streak = match &mut self.0 {
            Some(streak) if goes_on(streak) => streak,
            _ if !is_row => return Ok(Tally::Nothing),
            streak => streak.insert(Streak {
                first_line: line.number,
                last_line: line.number,
                shape,
                width: seen.width,
                worth: 0,
                head: Some(seen.head)
                    .filter(|_| line.wanted.is_frames && seen.worth < line.wanted.least),
                is_excused: false,
                unread: None,
            }),
        };
        streak.last_line = line.number;
        streak.shape = shape;
        streak.worth += seen.worth;
        streak.head = streak
            .head
            .filter(|&head| is_row && head == seen.head && seen.worth < line.wanted.least);
        streak.unread = streak.unread.take().or_else(unread);
        let first_line = streak.first_line;
        if streak.worth < line.wanted.least {
            return Ok(Tally::TooLittle);
        }
        if streak.head.is_some() {
            streak.is_excused = true;
            return Ok(Tally::Ids(first_line));
        }
        self.0.take().and_then(|streak| streak.unread).map_or(Ok(Tally::Enough(first_line)), Err)
    }

    /// Forgets the lines so far, since data has come. Those that could not be read and are like
    /// its lines are kept, because a form may take some rows of a packet by chance.
    pub(super) fn forget(&mut self, short_row_shape: Option<u64>) {
        self.0.take_if(|streak| streak.unread.is_none() || Some(streak.shape) != short_row_shape);
    }
}
