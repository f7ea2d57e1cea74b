//! Lines of hex with no offsets.

use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while_m_n};
use nom::character::complete::{hex_digit1, one_of};
use nom::combinator::{all_consuming, map_res, opt};
use nom::multi::{many1, separated_list1};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::{Fault, code, fault, quote};

fn digits(text: &str, fewest: usize) -> IResult<&str, u8> {
    let digits = take_while_m_n(fewest, 2, |c: char| c.is_ascii_hexdigit());
    map_res(digits, |digits| u8::from_str_radix(digits, 16)).parse(text)
}

pub(super) fn pair(text: &str) -> IResult<&str, u8> {
    digits(text, 2)
}

/// The bytes of a token that is nothing but pairs of digits.
pub(super) fn pairs(token: &str) -> Option<Vec<u8>> {
    all_consuming(many1(pair)).parse(token).ok().map(|(_, bytes)| bytes)
}

fn token(token: &str) -> Option<Vec<u8>> {
    let prefix = || tag_no_case("0x");
    let mut forms = alt((
        all_consuming(preceded(opt(prefix()), many1(pair))),
        all_consuming(many1(preceded(prefix(), pair))),
        all_consuming(preceded(prefix(), |text| digits(text, 1)).map(|byte| vec![byte])),
        all_consuming(terminated(separated_list1(one_of(":-"), pair), opt(one_of(":-")))),
        all_consuming(many1(preceded(tag_no_case("\\x"), pair))),
    ));
    forms.parse(token).ok().map(|(_, bytes)| bytes)
}

/// Says what is wrong with a token that should have been hex.
pub(super) fn refuse<T>(token: &str) -> Result<T, Fault<'_>> {
    let digits = preceded(opt(tag_no_case("0x")), hex_digit1::<_, ()>);
    let cause = match all_consuming(separated_list1(one_of(":-"), digits)).parse(token) {
        Ok(_) => "has an odd number of hex digits",
        Err(_) => "is not hex",
    };
    fault(token, format!("{} {cause}", quote(token)))
}

/// The bytes of a line, or `None` if it is a title.
pub(super) fn line(line: &str) -> Result<Option<Vec<u8>>, Fault<'_>> {
    let tokens = code::without_comments(line)
        .flat_map(|piece| piece.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';')))
        .filter(|token| !matches!(*token, "" | "\\" | "}" | "]"));
    let mut bytes = Vec::new();
    for text in tokens.clone() {
        match token(text) {
            Some(more) => bytes.extend(more),
            None if is_meant_as_hex(tokens) => return refuse(text),
            None => return Ok(None),
        }
    }
    Ok((!bytes.is_empty()).then_some(bytes))
}

/// Whether a line with a bad token is damaged hex, which is an error, and not a title.
fn is_meant_as_hex<'t>(tokens: impl Iterator<Item = &'t str>) -> bool {
    let (mut nearly_hex, mut all) = (0, 0);
    for token in tokens {
        let digits = token.chars().filter(char::is_ascii_hexdigit).count();
        let marks = token.chars().filter(|c| matches!(c, ':' | '-' | 'x' | 'X' | '\\')).count();
        let is_pair = token.len() <= 2 && digits > 0;
        // A dot in a short token makes it a time or an address.
        let is_dotted = token.contains('.') && (token.len() < 48 || token.contains(':'));
        if is_pair || (digits > 0 && (digits + marks) * 4 >= token.len() * 3 && !is_dotted) {
            nearly_hex += token.len();
        }
        all += token.len();
    }
    nearly_hex * 4 >= all * 3
}
