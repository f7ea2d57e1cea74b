//! A run of hex words, and the column that may show the same bytes as characters.

use super::line::{LEAST_ROW, Line};
use super::number::{self, unsized_digits};
use super::token::{Token, plain_words};
use crate::frame::{Error, ErrorKind};

/// The most words in a row that has a text column: xxd's limit, and a column that looks like hex.
const MOST_WORDS: usize = 256 + 128;
const LONGEST_LABEL: usize = "0x0000000000000000".len();

#[derive(Clone, Copy, Debug)]
struct Word {
    start: usize,
    end: usize,
    /// How many bytes the run has up to its end.
    filled: usize,
}

/// Words whose bytes have been appended to those of the line.
pub(super) struct Run {
    /// Where it ends, with its text column if it has one.
    pub(super) end: usize,
    pub(super) len: usize,
    pub(super) words: usize,
    /// The bytes in the first word.
    pub(super) word_len: usize,
    pub(super) is_uniform: bool,
    pub(super) has_column: bool,
    pub(super) fault: Option<Box<Error>>,
}

/// The reader of runs. It keeps its memory from one to the next.
#[derive(Debug, Default)]
pub(super) struct Words(Vec<Word>);

impl Words {
    /// The run that starts with `first`. In a dump, all after a wide gap is the text column.
    pub(super) fn read(&mut self, line: &mut Line<'_>, first: Token, is_dump: bool) -> Option<Run> {
        let base = line.bytes.len();
        let mut token = first;
        let mut last = first;
        let mut unknown = None;
        let mut words = 0;
        let mut is_uniform = true;
        self.0.clear();
        while token.is_word() && !is_label(line, token) {
            let is_alike = token.text.len() == last.text.len();
            // An unknown digit is told from the `ex` or `az` of prose by the words beside it.
            if words == 1 && unknown.is_some() && !is_alike && last.text.len() < 2 * LEAST_ROW {
                break;
            }
            if !number::decode(token.text, line.wanted.lsb_first, &mut line.bytes) {
                let filled = number::with_unknown_as(token.text, "0");
                let is_likely = is_alike || token.text.len() >= 2 * LEAST_ROW;
                if !(is_likely
                    && filled.is_some_and(|it| number::decode(&it, false, &mut line.bytes)))
                {
                    break;
                }
                unknown.get_or_insert(token);
            }
            if words < MOST_WORDS {
                let filled = line.bytes.len() - base;
                self.0.push(Word { start: token.start, end: token.end(), filled });
            }
            words += 1;
            is_uniform &= is_alike;
            last = token;
            token = next_word(line, last.end());
        }
        let word_len = self.0.first()?.filled;
        let len = line.bytes.len() - base;
        let end = last.end();
        let mut run = Run { end, len, words, word_len, is_uniform, has_column: false, fault: None };
        if words < MOST_WORDS && (is_dump || len >= LEAST_ROW / 2) {
            self.find_column(line, &mut run, is_dump);
            line.bytes.truncate(base + run.len);
        }
        let is_damaged = !run.has_column
            && (is_dump || words > 2)
            && token.is_word()
            && token.start - last.end() <= self.gap(line, 1).max(1)
            && token.text.len() + 1 >= last.text.len()
            // A remark can start as `10ms` does.
            && (word_len > 1 || token.text.len() < 4 || token.text.contains('-'))
            && number::is_nearly_hex(&token.text[..token.text.len().min(last.text.len())])
            && !token.text.contains(['.', ':'])
            && !is_label(line, token);
        let wrong = unknown.filter(|it| !run.has_column || it.end() <= self.0[run.words - 1].end);
        if let Some(word) = wrong.or(is_damaged.then_some(token)) {
            run.fault = Some(number::not_hex(line.number, word.text).into());
        }
        Some(run)
    }

    /// Whether some words are numbers such as `0x0` and `0x11223344`, which leave out their zeros.
    pub(super) fn differ_in_width(&self, text: &str) -> bool {
        let numbers = self.0.iter().filter_map(|word| unsized_digits(&text[word.start..word.end]));
        let mut widths = numbers.filter(|it| number::is_hex(it)).map(|digits| digits.len().max(2));
        widths.next().is_some_and(|first| widths.any(|width| width != first))
    }

    /// The width of the space before a word.
    fn gap(&self, line: &Line<'_>, index: usize) -> usize {
        let Some([before, word]) = self.0.get(index - 1..=index) else { return 0 };
        line.text[before.end..word.start].bytes().map(|it| if it == b'\t' { 4 } else { 1 }).sum()
    }

    /// Ends the run's bytes where a text column starts. That can look like hex itself, and pasting
    /// can squeeze away the space before it.
    fn find_column(&self, line: &Line<'_>, run: &mut Run, is_dump: bool) {
        let bytes = &line.bytes[line.bytes.len() - run.len..];
        let has_rest = !line.text[run.end..].trim_start().is_empty();
        let usual_gap = self.gap(line, 1).max(1);
        // Some dumps widen the gap a little after every four or eight single bytes.
        let wide_gap = (2..run.words).find(|&index| {
            let is_grouping = index % 4 == 0 && self.0[index].end - self.0[index].start == 2;
            self.gap(line, index) > usual_gap * if is_grouping { 3 } else { 1 }
        });
        if !has_rest && wide_gap.is_none() && !is_dump {
            return;
        }
        let shown = |bytes: &[u8]| {
            (1..).zip(&self.0).find_map(|(count, word)| {
                let is_apart = wide_gap == Some(count)
                    || count == run.words
                    || self.gap(line, count) > 2 * usual_gap;
                // Among equal gaps, the last words of `33 33 33` would pass for a column.
                let rest = after_spelling(&bytes[..word.filled], &line.text[word.end..])
                    .filter(|_| is_apart || has_rest || !run.is_uniform)?;
                // A logger may close its own string after the column, with `\n"`.
                let is_all = plain_words(rest.split('\\').next()?).next().is_none();
                let is_sure = is_all || (is_apart && word.filled > LEAST_ROW);
                is_sure.then_some((count, line.text.len() - rest.len()))
            })
        };
        let mut column = shown(bytes);
        if column.is_none() && run.word_len > 1 && run.len <= 2 * MOST_WORDS {
            let mut swapped = bytes.to_vec();
            swapped.chunks_mut(run.word_len).for_each(<[u8]>::reverse);
            let cause = "the text column shows the bytes of each word in the other order";
            run.fault = shown(&swapped).map(|_| ErrorKind::WordOrder.at(line.number, cause).into());
        }
        if column.is_none() && is_dump {
            let count = wide_gap.unwrap_or(run.words);
            let word = self.0[count - 1];
            let rest = line.text[word.end..].trim_start();
            let len = rest.char_indices().nth(word.filled + 2).map_or(rest.len(), |(at, _)| at);
            let is_apart = line.text.len() - rest.len() > word.end + usual_gap && len > 0;
            column = (is_apart || wide_gap.is_some())
                .then_some((count, line.text.len() - rest.len() + len));
        }
        if let Some((count, end)) = column {
            run.words = count;
            run.len = self.0[count - 1].filled;
            run.end = end;
            run.has_column = true;
        }
    }
}

/// A word with a colon after it is a label, unless a line of pairs was wrapped there.
fn is_label(line: &Line<'_>, word: Token<'_>) -> bool {
    line.text.as_bytes().get(word.end()) == Some(&b':')
        && word.text.len() <= LONGEST_LABEL
        && !word.text.contains(':')
}

/// The token after the separators at `at`. It is a mark if they set two strings apart.
#[inline]
fn next_word<'t>(line: &Line<'t>, at: usize) -> Token<'t> {
    let mut token = line.token(at);
    let mut has_comma = false;
    let mut has_quote = false;
    while token.is_one_of(",;+\"'") {
        has_comma |= token.text == ",";
        has_quote |= token.is_one_of("\"'");
        if has_quote && (has_comma || line.text[token.end()..].starts_with('\\')) {
            break;
        }
        token = line.token(token.end());
    }
    token
}

/// What follows in `text`, if after a space it shows `bytes` as characters, as a dump does.
fn after_spelling<'t>(bytes: &[u8], text: &'t str) -> Option<&'t str> {
    let text = Some(text.strip_prefix([' ', '\t'])?.trim_start()).filter(|it| !it.is_empty())?;
    let read = |text: &'t str, spaces_as_dots: bool| {
        let mut shown = text.chars();
        let mut bytes = bytes.iter().filter(|&&byte| byte != b' ' || spaces_as_dots);
        let agrees = bytes.all(|&byte| match shown.find(|c| *c != ' ') {
            Some(c) if byte.is_ascii_graphic() => c.eq_ignore_ascii_case(&byte.into()),
            shown => shown.is_some_and(|c| c == '.' || !c.is_ascii()),
        });
        agrees.then_some(shown.as_str())
    };
    let starts = text.strip_prefix(['|', '>']).into_iter().chain([text]);
    starts.flat_map(|it| [read(it, false), read(it, true)]).flatten().min_by_key(|it| it.len())
}
