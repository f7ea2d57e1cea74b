//! Dumps with offsets: xxd, hexdump, od, tcpdump and Wireshark.

use nom::Parser;
use nom::bytes::complete::tag_no_case;
use nom::character::complete::{char, hex_digit1};
use nom::combinator::{all_consuming, opt};
use nom::sequence::preceded;

use super::{Fault, bare, fault, require_room};

/// The most tokens in a row, which bounds the search for its text column.
const MAX_TOKENS: usize = 1024;

pub(super) struct Row<'t> {
    line: &'t str,
    content: Content,
}

enum Content {
    Data {
        offset: usize,
        bytes: Vec<u8>,
        style: Style,
    },
    /// A `*`, which repeats the row before it up to the next offset.
    Fold,
    /// An offset alone, which is the length.
    End {
        offset: usize,
    },
}

/// What the first row of a dump says about the others.
#[derive(Clone, Copy)]
struct Style {
    offset_digits: usize,
    /// The width of an ordinary gap between two groups of digits.
    gap: usize,
    has_text: bool,
}

impl Row<'_> {
    pub(super) fn starts_a_packet(&self) -> bool {
        matches!(self.content, Content::Data { offset: 0, .. })
    }

    pub(super) fn ends_a_packet(&self) -> bool {
        matches!(self.content, Content::End { .. })
    }
}

/// The state of one dump.
#[derive(Default)]
pub(super) struct Rows<'t> {
    style: Option<Style>,
    last_row_len: usize,
    open_fold: Option<&'t str>,
}

impl<'t> Rows<'t> {
    /// Adds a row to the packet that starts at `start` in `all`.
    pub(super) fn take(
        &mut self,
        row: Row<'t>,
        all: &mut Vec<u8>,
        start: usize,
    ) -> Result<(), Fault<'t>> {
        let (offset, bytes) = match row.content {
            Content::Fold => {
                self.open_fold = Some(row.line);
                return Ok(());
            }
            Content::End { offset } => (offset, Vec::new()),
            Content::Data { offset, bytes, style } => {
                self.style.get_or_insert(style);
                (offset, bytes)
            }
        };
        let have = all.len() - start;
        let skipped = offset.checked_sub(have).filter(|&skipped| {
            skipped == 0
                || (self.open_fold.is_some() && skipped.checked_rem(self.last_row_len) == Some(0))
        });
        let Some(skipped) = skipped else {
            return fault(
                row.line,
                format!("a gap in the offsets: found {offset:#x}, expected {have:#x}"),
            );
        };
        require_room(row.line, all.len().saturating_add(skipped).saturating_add(bytes.len()))?;
        for _ in 0..skipped.checked_div(self.last_row_len).unwrap_or(0) {
            all.extend_from_within(all.len() - self.last_row_len..);
        }
        all.extend_from_slice(&bytes);
        (self.last_row_len, self.open_fold) = (bytes.len(), None);
        Ok(())
    }

    pub(super) fn finish(self) -> Result<(), Fault<'t>> {
        match self.open_fold {
            Some(line) => {
                fault(line, "no offset follows this `*`, so its length is unknown".into())
            }
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
struct Token<'t> {
    text: &'t str,
    /// The width of the white space before it.
    gap: usize,
}

fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut rest = line;
    let next = || {
        let (space, after) = rest.split_at(rest.find(|c: char| !c.is_whitespace())?);
        let text;
        (text, rest) = after.split_at(after.find(char::is_whitespace).unwrap_or(after.len()));
        Some(Token { text, gap: space.chars().map(|c| if c == '\t' { 4 } else { 1 }).sum() })
    };
    std::iter::from_fn(next).take(MAX_TOKENS + 1).collect()
}

/// Reads a line, if it belongs to a dump with offsets. `open` is the dump that it may continue.
pub(super) fn parse<'t>(
    line: &'t str,
    open: Option<&Rows<'_>>,
) -> Result<Option<Row<'t>>, Fault<'t>> {
    let style = open.and_then(|rows| rows.style);
    let tokens = tokens(line);
    let Some((first, rest)) = tokens.split_first() else { return Ok(None) };
    if first.text == "*" && rest.is_empty() && style.is_some() {
        return Ok(Some(Row { line, content: Content::Fold }));
    }
    let label = (preceded(opt(tag_no_case("0x")), hex_digit1::<_, ()>), opt(char(':')));
    let Ok((_, (digits, colon))) = all_consuming(label).parse(first.text) else { return Ok(None) };
    let Ok(offset) = usize::from_str_radix(digits, 16) else { return Ok(None) };
    let continues = style.is_some_and(|style| style.offset_digits == digits.len());
    let Some(second) = rest.first().filter(|token| !token.text.starts_with('#')) else {
        return Ok(continues.then_some(Row { line, content: Content::End { offset } }));
    };

    let is_data = |token: &Token<'_>| bare::pairs(token.text).is_some();
    if digits.len() == 7 && offset == 0 && second.text.len() > 2 && is_data(second) {
        return fault(
            line,
            "this dump shows words with their bytes swapped: use `hexdump -C` or `od -Ax -tx1`"
                .into(),
        );
    }
    let single_bytes =
        rest.iter().take_while(|token| token.text.len() == 2 && is_data(token)).count();
    let set_apart = rest.get(1).is_some_and(|third| second.gap > third.gap) && is_data(second);
    let starts = match colon {
        Some(_) => is_data(second) || (offset == 0 && digits.len() >= 4),
        None => {
            (4..=8).contains(&digits.len())
                && (single_bytes >= 8 || (offset == 0 && (single_bytes > 0 || set_apart)))
        }
    };
    if !continues && !starts {
        return Ok(None);
    }
    if tokens.len() > MAX_TOKENS {
        return fault(line, format!("a row with an offset is limited to {MAX_TOKENS} groups"));
    }
    let inherited = style.filter(|_| offset != 0);
    let narrowest = rest.iter().skip(1).map(|token| token.gap).min().filter(|_| rest.len() > 2);
    let gap = inherited.map_or(narrowest.unwrap_or(1), |style| style.gap);
    let data = data_tokens(rest, gap, inherited.is_some_and(|style| style.has_text));
    let mut bytes = Vec::new();
    for token in &rest[..data] {
        bytes.extend(bare::pairs(token.text).map_or_else(|| bare::refuse(token.text), Ok)?);
    }
    let style = Style { offset_digits: digits.len(), gap, has_text: data < rest.len() };
    Ok(Some(Row { line, content: Content::Data { offset, bytes, style } }))
}

/// How many tokens come before the text column.
fn data_tokens(tokens: &[Token<'_>], gap: usize, expect_text: bool) -> usize {
    let hex = tokens.iter().map_while(|token| bare::pairs(token.text)).collect::<Vec<_>>();
    let spells_the_data = |at: usize| at <= hex.len() && is_text_of(&hex[..at], &tokens[at..]);
    let is_border = |at: &usize| {
        let token = tokens[*at];
        // Some dumps widen the gap a little after every four or eight single bytes.
        let is_grouping = token.gap <= 2 * gap
            && at.is_multiple_of(4)
            && token.text.len() == 2
            && *at < hex.len();
        token.text.starts_with(['|', '>', '#'])
            || (token.gap > gap && (!is_grouping || spells_the_data(*at)))
    };
    // Pasting can squeeze the gap away, and then only what the column says gives it away.
    let squeezed = || {
        (1..tokens.len())
            .filter(|_| expect_text || hex.len() < tokens.len())
            .find(|&at| spells_the_data(at))
    };
    let border = (1..tokens.len()).find(is_border);
    border.filter(|&at| at <= hex.len()).or_else(squeezed).or(border).unwrap_or(tokens.len())
}

/// Whether `text` is how a dump would show `data` as characters.
fn is_text_of(data: &[Vec<u8>], text: &[Token<'_>]) -> bool {
    let typed = text.iter().flat_map(|token| token.text.bytes()).map(|c| c.to_ascii_lowercase());
    let show = |byte: &u8| if byte.is_ascii_graphic() { byte.to_ascii_lowercase() } else { b'.' };
    let bytes = data.iter().flatten();
    // tcpdump shows a space as a dot. The others show it as it is, so it is in no token.
    bytes.clone().map(show).eq(typed.clone())
        || bytes.filter(|&&byte| byte != b' ').map(show).eq(typed)
}
