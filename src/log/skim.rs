//! Tells quickly whether some text could hold a finding, so that the rest of a log is not parsed.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick as Needles, MatchKind};

use super::heading::{MARKS, Mark};
use super::words::{EVIDENCE, OPENERS, RETRIES, VENDOR_WORDS};

/// The first address of a dump of single bytes.
const FIRST_ADDRESS: &str = "00000000: ";
/// A word of four bytes, and the space after it.
const STRIDE: usize = 9;

static NEEDLES: LazyLock<Needles> = LazyLock::new(|| {
    let words = EVIDENCE.into_iter().chain(OPENERS).chain(VENDOR_WORDS.map(str::trim_end));
    needles(words.chain([RETRIES, FIRST_ADDRESS]).chain(MARKS.iter().map(|mark| mark.text)))
});
static HEADINGS: LazyLock<Needles> = LazyLock::new(|| needles(MARKS.iter().map(|mark| mark.text)));

#[derive(Debug, Default)]
pub(super) struct Skimmer {
    lower: Vec<u8>,
}

impl Skimmer {
    pub(super) fn may_matter(&mut self, text: &[u8]) -> bool {
        self.lower.clear();
        self.lower.extend(text.iter().map(u8::to_ascii_lowercase));
        has_words(&self.lower) || has_hex_words(&self.lower)
    }
}

pub(super) fn has_words(lower: &[u8]) -> bool {
    NEEDLES.is_match(lower)
}

/// The first heading that starts at or after byte `from`.
pub(super) fn next_heading(lower: &str, from: usize) -> Option<(usize, &'static Mark)> {
    let found = HEADINGS.find_iter(&lower.as_bytes()[from..]);
    found
        .map(|it| (from + it.start(), &MARKS[it.pattern()]))
        .find(|(at, mark)| mark.is_heading(&lower[*at..]))
}

fn needles<'a>(texts: impl Iterator<Item = &'a str>) -> Needles {
    let built = Needles::builder().match_kind(MatchKind::LeftmostFirst).build(texts);
    built.expect("the needles are few and short")
}

/// Whether three words of eight hex digits follow each other.
fn has_hex_words(text: &[u8]) -> bool {
    const LEN: usize = 3 * STRIDE - 1;
    let are_words = |text: &[u8]| {
        let is_word = |word: &[u8]| word.iter().take(STRIDE - 1).all(u8::is_ascii_hexdigit);
        text[STRIDE - 1] == b' ' && text[2 * STRIDE - 1] == b' ' && text.chunks(STRIDE).all(is_word)
    };
    let is_digit = |byte: u8| (byte.wrapping_sub(b'0') < 10) | (byte.wrapping_sub(b'a') < 6);
    // This test of a few bytes has no branch, so the compiler does it for many places at once.
    let is_likely = text.windows(LEN).fold(false, |any, it| {
        let has_spaces = (it[STRIDE - 1] == b' ') & (it[2 * STRIDE - 1] == b' ');
        any | (has_spaces
            & is_digit(it[1])
            & is_digit(it[STRIDE + 3])
            & is_digit(it[LEN - 1])
            & is_digit(it[2 * STRIDE]))
    });
    is_likely && text.windows(LEN).any(are_words)
}
