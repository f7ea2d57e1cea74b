//! Tells quickly whether some text could hold a finding, so that the rest of a log is not parsed.

use aho_corasick::{AhoCorasick as Needles, MatchKind};

use super::heading::{MARKS, Mark};
use super::words::{EVIDENCE, OPENERS};

/// Besides the evidence for a status, one of these is in each error in words.
const WORDS: [&str; 4] = ["synd", "vendor_err", "vendor err", "vend_err"];
/// The first address of a dump of single bytes.
const FIRST_ADDRESS: &str = "00000000: ";
/// A word of four bytes, and the space after it.
const STRIDE: usize = 9;

#[derive(Debug)]
pub(super) struct Skimmer {
    needles: Needles,
    marks: Needles,
    lower: Vec<u8>,
}

impl Skimmer {
    pub(super) fn new() -> Self {
        let marks = MARKS.iter().map(|mark| mark.text);
        let words = EVIDENCE.into_iter().chain(OPENERS).chain(WORDS).chain([FIRST_ADDRESS]);
        Self {
            needles: needles(words.chain(marks.clone())),
            marks: needles(marks),
            lower: Vec::new(),
        }
    }

    pub(super) fn may_matter(&mut self, text: &[u8]) -> bool {
        self.lower.clear();
        self.lower.extend(text.iter().map(u8::to_ascii_lowercase));
        self.has_words(&self.lower) || has_hex_words(&self.lower)
    }

    pub(super) fn has_words(&self, lower: &[u8]) -> bool {
        self.needles.is_match(lower)
    }

    /// The first heading that starts at or after byte `from`.
    pub(super) fn next_heading(&self, lower: &str, from: usize) -> Option<(usize, &'static Mark)> {
        let found = self.marks.find_iter(&lower.as_bytes()[from..]);
        found
            .map(|it| (from + it.start(), &MARKS[it.pattern()]))
            .find(|(at, mark)| mark.is_heading(&lower[*at..]))
    }
}

fn needles<'a>(texts: impl Iterator<Item = &'a str>) -> Needles {
    let built = Needles::builder().match_kind(MatchKind::LeftmostFirst).build(texts);
    built.expect("the needles are few and short")
}

/// Whether three words of eight hex digits follow each other.
fn has_hex_words(text: &[u8]) -> bool {
    let after = |skipped: usize| text.get(skipped..).unwrap_or_default();
    // This test has no branch, so it is done for many places at once.
    let places = after(STRIDE - 1).iter().zip(after(2 * STRIDE - 1)).zip(after(STRIDE));
    let places = places.zip(after(2 * STRIDE - 2)).zip(after(STRIDE + 3));
    let is_likely = places.fold(false, |any, ((((&first, &second), a), b), c)| {
        let is_digit = |byte: &u8| (byte.wrapping_sub(b'0') < 10) | (byte.wrapping_sub(b'a') < 6);
        any | ((first == b' ') & (second == b' ') & is_digit(a) & is_digit(b) & is_digit(c))
    });
    let is_word = |word: &[u8]| word.iter().take(STRIDE - 1).all(u8::is_ascii_hexdigit);
    is_likely
        && text.windows(3 * STRIDE - 1).any(|it| {
            ((it[STRIDE - 1] == b' ') & (it[2 * STRIDE - 1] == b' '))
                && it.chunks(STRIDE).all(is_word)
        })
}
