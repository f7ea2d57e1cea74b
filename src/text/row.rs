//! One run of hex on a line, with what stands around it: a prefix, an address, and a text column or
//! a remark.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use super::word::{self, has_words, is_decimal, is_hex, unsized_digits, word_end};
use super::{Error, Result};

/// The most bytes in a row that has a text column. It is xxd's limit.
const WIDEST_ROW: usize = 256;
const LONGEST_ADDRESS: usize = "0x0000000000000000".len();
/// A row with this much data is more than a number in a sentence.
pub(crate) const SUBSTANTIAL: usize = 4;

/// The number before a row's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address<'t> {
    pub(crate) digits: &'t str,
    /// Whether it could as well be the first word of the data.
    pub(crate) is_doubtful: bool,
    /// Whether only its width or the space after it sets it apart from the data.
    pub(crate) is_unmarked: bool,
}

/// What the rows so far say about the next one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    /// The digits of the last address, or 0 if the rows have none.
    pub(crate) address_len: usize,
    /// Whether a decimal number, such as a time, comes first.
    pub(crate) is_numbered: bool,
    pub(crate) has_text: bool,
    /// The characters and the bytes in the first word.
    pub(crate) word_size: (usize, usize),
}

#[derive(Debug)]
pub(crate) struct Row<'t> {
    pub(crate) prefix: &'t str,
    pub(crate) address: Option<Address<'t>>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) words: usize,
    /// Where the data is on the line.
    pub(crate) span: Range<usize>,
    /// All that follows the data, unless that is a text column.
    pub(crate) remark: &'t str,
    pub(crate) style: Style,
}

/// A word of a run: its place on the line, and how many bytes the run has up to its end.
#[derive(Clone, Copy)]
struct Word {
    start: usize,
    end: usize,
    filled: usize,
}

/// Words of hex with only separators between them.
pub(crate) struct Run<'t> {
    line: &'t str,
    words: Vec<Word>,
    bytes: Vec<u8>,
}

impl<'t> Run<'t> {
    /// The run whose first word starts at `start`, if that word is hex.
    pub(crate) fn at(line: &'t str, mut start: usize, lsb_first: bool) -> Option<Self> {
        let mut run = Self { line, words: Vec::new(), bytes: Vec::new() };
        loop {
            let end = word_end(line, start);
            // A word with a colon after it is a label, unless a line of pairs was wrapped there.
            let is_label = (line[end..].starts_with(':') && !line[start..end].contains(':'))
                || (line[start..].starts_with("0x") && is_symbol(&line[end..]));
            let is_label = is_label && end - start <= LONGEST_ADDRESS;
            if is_label || !word::decode(&line[start..end], lsb_first, &mut run.bytes) {
                return (!run.words.is_empty()).then_some(run);
            }
            run.words.push(Word { start, end, filled: run.bytes.len() });
            start = next_word(line, end);
            // Two strings with a comma between them are two things.
            if line[end..start].contains(',') && line[end..start].contains(['"', '\'']) {
                return Some(run);
            }
        }
    }

    pub(crate) fn end(&self) -> usize {
        self.words.last().map_or(0, |word| word.end)
    }

    /// The place of each word on the line, and its bytes.
    pub(crate) fn words(&self) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let starts = std::iter::once(0).chain(self.words.iter().map(|word| word.filled));
        let words = self.words.iter().zip(starts);
        words.map(|(word, start)| (word.start..word.end, &self.bytes[start..word.filled]))
    }

    fn text(&self, index: usize) -> &'t str {
        self.words.get(index).map_or("", |word| &self.line[word.start..word.end])
    }

    /// The width of the space before a word.
    fn gap(&self, index: usize) -> usize {
        let Some([before, word]) = self.words.get(index.wrapping_sub(1)..=index) else { return 0 };
        self.line[before.end..word.start].chars().map(|c| if c == '\t' { 4 } else { 1 }).sum()
    }

    fn drop_first_word(&mut self) {
        let filled = self.words.remove(0).filled;
        self.bytes.drain(..filled);
        self.words.iter_mut().for_each(|word| word.filled -= filled);
    }

    /// Sorts out the run and the text from `from` up to it. `open` is the style of the rows before.
    pub(crate) fn into_row(
        mut self,
        from: usize,
        open: Option<Style>,
        number: u64,
        lsb_first: bool,
    ) -> Result<Row<'t>> {
        let mut style = Style::default();
        let (mut prefix, mut address) = split_address(&self.line[from..self.words[0].start], open);
        if address.is_none() && self.words.len() > 1 {
            address = self.first_word_as_address(open);
            style.is_numbered = address.is_none() && self.starts_with_a_number(prefix, open);
            if address.is_some() || style.is_numbered {
                self.drop_first_word();
            }
            if style.is_numbered {
                prefix = &self.line[from..self.words[0].start];
            }
        }
        // No tool gives an address to a whole packet in one word.
        if address.is_some() && self.words.len() == 1 && self.bytes.len() > 32 {
            (prefix, address) = (&self.line[from..self.words[0].start], None);
        }

        let text = self.text_column(open.is_some_and(|open| open.has_text), &self.bytes);
        let count = text.or_else(|| address.and(self.wide_gap())).unwrap_or(self.words.len());
        style.has_text = text.is_some() || count < self.words.len();
        if text.is_none() && self.text_column(false, &self.swapped()).is_some() {
            let advice = if lsb_first { "leave out" } else { "dump single bytes, or give" };
            let cause = "the text column shows the bytes of each word in the other order";
            return Err(Error::at(number, format!("{cause}: {advice} --lsb-first")));
        }
        self.words.truncate(count);
        self.bytes.truncate(self.words[count - 1].filled);
        let remark = if style.has_text { "" } else { &self.line[self.end()..] };
        self.check(address, remark, number, lsb_first)?;

        style.address_len = address.map_or(0, |address| address.digits.len());
        style.is_numbered = has_words(prefix) && is_decimal(prefix.trim());
        style.word_size = (self.text(0).len(), self.words[0].filled);
        let is_doubtful = !style.has_text && address.is_some_and(|address| address.is_doubtful);
        let address = address.map(|address| Address { is_doubtful, ..address });
        let span = self.words[0].start..self.end();
        Ok(Row { prefix, address, bytes: self.bytes, words: count, span, remark, style })
    }

    /// An address without a colon stands out by its width, or by the space after it.
    fn first_word_as_address(&self, open: Option<Style>) -> Option<Address<'t>> {
        let digits = unsized_digits(self.text(0)).unwrap_or(self.text(0));
        let singles = (1..).take_while(|&index| self.text(index).len() == 2).take(8).count();
        let is_apart = self.gap(1) > self.gap(2) && self.words.len() > 2;
        let is_zero = digits.bytes().all(|digit| digit == b'0');
        let goes_on = open.is_some_and(|open| open.address_len == digits.len());
        let starts = (4..=16).contains(&digits.len())
            && looks_like_an_address(self.text(0))
            && (singles == 8 || (is_zero && (singles > 0 || is_apart)));
        let is_doubtful = !goes_on && singles < 8 && !is_apart;
        (is_hex(digits) && (goes_on || starts)).then_some(Address {
            digits,
            is_doubtful,
            is_unmarked: true,
        })
    }

    /// Whether the first word is a time or a count, as in `1200 02 00 00 ...`.
    fn starts_with_a_number(&self, prefix: &str, open: Option<Style>) -> bool {
        let (first, len) = (self.text(0), self.bytes.len() - self.words[0].filled);
        let is_uniform = (2..self.words.len()).all(|at| self.text(at).len() == self.text(1).len());
        let stands_out = first.len() != self.text(1).len() && first.len() < 16 && is_uniform;
        is_decimal(first)
            && !first.starts_with('0')
            && match open {
                Some(open) if open.is_numbered => true,
                Some(open) if open.address_len == 0 && !has_words(prefix) => false,
                _ => stands_out && len >= 8,
            }
    }

    /// How many words come before a column that shows `bytes` as characters, if there is one. Its
    /// own start can look like hex, and pasting can squeeze away the space before it.
    fn text_column(&self, is_expected: bool, bytes: &[u8]) -> Option<usize> {
        let is_likely = is_expected || !self.line[self.end()..].trim().is_empty();
        let words = (1..).zip(&self.words).take_while(|(_, word)| word.filled <= WIDEST_ROW);
        let mut borders =
            words.filter(|(count, _)| is_likely || self.gap(*count) > self.gap(1).min(4));
        let rest = |word: &Word| after_spelling(&bytes[..word.filled], &self.line[word.end..]);
        // A logger may close its own string after the column, with `\n"`.
        let is_all = |rest: &str| !has_words(rest.split('\\').next().unwrap_or(rest));
        let before_a_remark = |(count, word): &(usize, &Word)| {
            is_expected && self.gap(*count) > self.gap(1) && word.filled > 8 && rest(word).is_some()
        };
        let whole = borders.clone().find(|(_, word)| rest(word).is_some_and(is_all));
        whole.or_else(|| borders.find(before_a_remark)).map(|(count, _)| count)
    }

    /// How many words come before a gap that is too wide to be between groups.
    fn wide_gap(&self) -> Option<usize> {
        // Some dumps widen the gap a little after every four or eight single bytes.
        let is_grouping = |at: usize| at.is_multiple_of(4) && self.text(at).len() == 2;
        let widest = |at| self.gap(1) * if is_grouping(at) { 3 } else { 1 };
        (2..self.words.len()).find(|&at| self.gap(at) > widest(at))
    }

    fn swapped(&self) -> Vec<u8> {
        let (mut bytes, mut start) =
            (self.bytes[..self.bytes.len().min(2 * WIDEST_ROW)].to_vec(), 0);
        for word in self.words.iter().take_while(|word| word.filled <= WIDEST_ROW) {
            bytes[std::mem::replace(&mut start, word.filled)..word.filled].reverse();
        }
        bytes
    }

    /// Refuses a row that is damaged, or that can be read in two ways.
    fn check(
        &self,
        address: Option<Address<'_>>,
        remark: &str,
        number: u64,
        lsb_first: bool,
    ) -> Result<()> {
        let start = next_word(self.line, self.end());
        let next = &self.line[start..word_end(self.line, start)];
        let last = self.text(self.words.len() - 1);
        if (address.is_some() || self.words.len() > 2)
            && remark.len() == self.line.len() - self.end()
            && start - self.end() <= self.gap(1).max(1)
            && next.len().abs_diff(last.len()) <= 1
            && word::is_nearly_hex(next)
        {
            return Err(word::not_hex(number, next));
        }
        // hexdump, od and debuggers show words in the order of the machine's memory.
        let is_wide = self.words[0].filled > 1;
        let shows_memory = |address: Address<'_>| {
            address.digits.len() == 7 || unsized_digits(self.text(0)).is_some()
        };
        if is_wide && !lsb_first && self.words.len() > 1 && address.is_some_and(shows_memory) {
            let advice = "use `hexdump -C`, `od -Ax -tx1` or `x/xb`, or give --lsb-first";
            return Err(Error::at(
                number,
                format!("this dump shows words, whose bytes may be swapped: {advice}"),
            ));
        }
        Ok(())
    }

    /// Whether some words are numbers such as `0x0` and `0x11223344`, which leave out their zeros.
    pub(crate) fn has_mixed_widths(&self) -> bool {
        let widths = (0..self.words.len()).filter_map(|at| unsized_digits(self.text(at)));
        let mut widths =
            widths.filter(|digits| !digits.contains(['x', 'X'])).map(|digits| digits.len().max(2));
        widths.next().is_some_and(|first| widths.any(|width| width != first))
    }
}

/// Where the next word of a run would start, after one that ends at `end`.
fn next_word(line: &str, end: usize) -> usize {
    let is_separator = |at: &usize| b" \t,;+\"'".contains(&line.as_bytes()[*at]);
    (end..line.len())
        .take_while(|at| is_separator(at) && word_end(line, *at) == *at)
        .last()
        .map_or(end, |at| at + 1)
}

/// Whether `text` starts as a debugger's name for an address does, as in ` <buf+8>:`.
fn is_symbol(text: &str) -> bool {
    let near = &text.as_bytes()[..text.len().min(WIDEST_ROW)];
    text.starts_with(" <") && near.windows(2).any(|pair| pair == b">:")
}

/// A time, a line number or a process id is a decimal number without zeros before it.
fn looks_like_an_address(word: &str) -> bool {
    word.starts_with('0') || !is_decimal(word) || word.len() >= 8
}

/// Finds an address at the end of a prefix, as in `[5.3] 00000010: `, `0x4028 <buf+8>: ` or `0000020 `.
pub(crate) fn split_address(prefix: &str, open: Option<Style>) -> (&str, Option<Address<'_>>) {
    let marked = prefix.trim_end_matches([' ', '\t', ':', '|', '-', ']']);
    let marked = match marked.strip_suffix('>').and_then(|rest| rest.rsplit_once(" <")) {
        Some((before_symbol, _)) => before_symbol,
        None => marked,
    };
    let before = marked.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let label = &marked[before.len()..];
    let digits = unsized_digits(label).unwrap_or(label);
    let has_colon = prefix[marked.len()..].contains(':');
    let stands_alone = has_colon && !has_words(before);
    let goes_on = open.is_some_and(|open| {
        open.address_len == digits.len() || (stands_alone && (1..4).contains(&open.address_len))
    });
    let starts = match digits.len() {
        1..4 => stands_alone && digits.bytes().all(|digit| digit == b'0'),
        _ => looks_like_an_address(label),
    };
    // The end of a time, as in `5.000010`, is no address.
    let is_a_word = !before.ends_with(['.', ',', '_', '-']) && (1..=16).contains(&digits.len());
    if is_a_word && is_hex(digits) && (goes_on || starts) {
        return (before, Some(Address { digits, is_doubtful: false, is_unmarked: false }));
    }
    (prefix, None)
}

/// What follows in `text`, if it starts by showing `bytes` as characters, as a dump does.
fn after_spelling<'t>(bytes: &[u8], text: &'t str) -> Option<&'t str> {
    let text = Some(text.trim_start()).filter(|text| !text.is_empty())?;
    let read = |text: &'t str, spaces_as_dots: bool| {
        let mut shown = text.chars();
        let mut bytes = bytes.iter().filter(|&&byte| byte != b' ' || spaces_as_dots);
        let agrees = bytes.all(|&byte| match shown.find(|c| !c.is_whitespace()) {
            Some(c) if byte.is_ascii_graphic() => c.eq_ignore_ascii_case(&byte.into()),
            shown => shown.is_some_and(|c| c == '.' || !c.is_ascii()),
        });
        agrees.then_some(shown.as_str())
    };
    let starts = text.strip_prefix(['|', '>']).into_iter().chain([text]);
    starts
        .flat_map(|text| [read(text, false), read(text, true)])
        .flatten()
        .min_by_key(|it| it.len())
}

/// What the prefixes of one dump have in common: their words without the numbers, and their last
/// mark. It is 0 for a prefix without words.
pub(crate) fn shape(prefix: &str) -> u64 {
    if !has_words(prefix) {
        return 0;
    }
    let mut hasher = DefaultHasher::new();
    let is_number = |word: &&str| is_hex(word) || word.contains(|c: char| c.is_ascii_digit());
    let words = prefix.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !is_number(word)).for_each(|word| hasher.write(word.as_bytes()));
    // This tells `tap.cc:88] ` from `tap.cc:`, which is followed by a number and not by data.
    hasher.write_u8(prefix.trim_end().bytes().last().filter(u8::is_ascii_punctuation).unwrap_or(0));
    hasher.finish() | 1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The address, with a `?` if it is doubtful, and the number of bytes.
    fn row(line: &str, open: Option<Style>) -> String {
        let (start, _) = line.match_indices('^').next().unwrap_or((0, ""));
        let line = line.replace('^', "");
        match Run::at(&line, start, false).unwrap().into_row(0, open, 1, false) {
            Ok(Row { address: Some(it), bytes, .. }) => {
                format!("{}{} {}", it.digits, if it.is_doubtful { "?" } else { "" }, bytes.len())
            }
            Ok(row) => row.bytes.len().to_string(),
            Err(_) => "refused".into(),
        }
    }

    #[test]
    fn the_first_row_shows_whether_it_has_an_address() {
        for (line, expected) in [
            ("0000 11 22", "0000? 2"),
            ("0000  11 22", "0000 2"),
            ("0000\t11  22", "0000 2"),
            ("0000  1122", "4"),
            ("0000 11 22 33 44 55 66 77", "0000? 7"),
            ("0000 11 22 33 44 55 66 77 88", "0000 8"),
            ("0000 41 42  AB", "0000 2"),
            ("1a00 11 22 33 44 55 66 77 88", "1a00 8"),
            ("12000000 11 22 33 44 55 66 77 88", "12000000 8"),
            ("1200 11 22 33 44 55 66 77 88", "8"),
            ("1200 11 22 33 44 55 66 7788", "10"),
            ("0120 112233 445566 778899", "11"),
            ("1234567890123456 11 22 33 44 55 66 77 88", "1234567890123456 8"),
            ("1234567890123456 1122 3344 5566 7788", "16"),
            ("0: ^11 22", "0 2"),
            ("5: ^11 22", "2"),
            ("rank 0: ^11 22", "2"),
            ("0 ^11 22", "2"),
        ] {
            assert_eq!(row(line, None), expected, "{line}");
        }
    }

    #[test]
    fn later_rows_follow_the_style_of_the_first() {
        let addressed = |address_len| Some(Style { address_len, ..Style::default() });
        assert_eq!(row("0010 11 22", addressed(4)), "0010 2");
        assert_eq!(row("1200: ^11 22", addressed(4)), "1200 2");
        assert_eq!(row("10: ^11 22", addressed(1)), "10 2");
        assert_eq!(row("rank 10: ^11 22", addressed(1)), "2");
        assert_eq!(row("10: ^11 22", addressed(4)), "2");
        let timed = "1200 11 22 33 44 55 66 77 88";
        assert_eq!(row(timed, addressed(0)), "10", "after bare rows, the first word is data");
        assert_eq!(
            [row(&format!("rx ^{timed}"), addressed(0)), row(timed, addressed(8))],
            ["8", "8"]
        );
    }

    #[test]
    fn data_ends_at_a_wide_gap_or_at_damage() {
        for (line, expected) in [
            ("0000: ^11 22 33 44  55 66", "0000 6"),
            ("0000: ^11 22 33 44   55 66", "0000 6"),
            ("0000: ^11 22 33 44    55 66", "0000 4"),
            ("0000: ^11 22 33  44", "0000 3"),
            ("0000: ^1122 3344 5566 7788  99aa", "0000 8"),
            ("0000: ^11 2z", "refused"),
            ("11 22 33 4z", "refused"),
            ("11 22 3z", "2"),
            ("11 22 33   4z", "3"),
            ("0000000 ^1122 3344", "refused"),
            ("0000000 ^1122", "0000000 2"),
            ("1122,3344", "4"),
            ("1122\" \"3344", "4"),
            ("1122\", \"3344", "2"),
            ("0x11 0x22 <x>", "2"),
            ("0x11 0x22 x>: ", "2"),
            ("0x11 0x22 <x>: ", "1"),
        ] {
            assert_eq!(row(line, None), expected, "{line}");
        }
        let word = |len| row(&format!("0000: ^{}", "11".repeat(len)), None);
        assert_eq!([word(32), word(33)], ["0000 32", "33"]);
    }
}
