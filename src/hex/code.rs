//! Bytes as source code spells them: arrays, string literals and comments.

use nom::branch::alt;
use nom::bytes::complete::{
    is_not, tag, tag_no_case, take_until, take_while, take_while_m_n, take_while1,
};
use nom::character::complete::{anychar, char, multispace1, none_of, one_of, space0};
use nom::combinator::{map_opt, map_res, opt, peek, recognize, value, verify};
use nom::multi::{many0, many0_count};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::{Fault, bare, fault, quote};

fn comment(text: &str) -> IResult<&str, &str> {
    let to_line_end = recognize((alt((tag("#"), tag("//"))), opt(is_not("\n"))));
    alt((to_line_end, recognize((tag("/*"), take_until("*/"), tag("*/"))))).parse(text)
}

/// What follows a comment that starts `text`, less the end of its line if nothing else is on it.
pub(super) fn skip_comment(text: &str) -> Result<Option<&str>, Fault<'_>> {
    match terminated(comment, (space0, opt(char('\n')))).parse(text) {
        Ok((rest, _)) => Ok(Some(rest)),
        Err(_) if text.starts_with("/*") => fault(text, "this comment is not closed".into()),
        Err(_) => Ok(None),
    }
}

/// The pieces of one line that lie between its comments.
pub(super) fn without_comments(line: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let (piece, after) = text.split_at(text.find(['#', '/']).unwrap_or(text.len()));
        match comment(after) {
            Ok((after, _)) => rest = Some(after),
            Err(_) => return Some(text),
        }
        Some(piece)
    })
}

fn gap(text: &str) -> IResult<&str, usize> {
    many0_count(alt((multispace1, comment))).parse(text)
}

/// What can come before a literal, as in `static uint8_t frame[60] = ` or `x = bytes.fromhex(`.
/// Gives whether there was a declaration.
fn lead_in(text: &str) -> IResult<&str, bool> {
    let declarator = take_while1(|c: char| c.is_alphanumeric() || " \t_[]*&:;<>.,+".contains(c));
    let callee = take_while(|c: char| c.is_alphanumeric() || "_.!:".contains(c));
    let wrappers =
        alt((recognize((callee, char('('))), tag("[]byte"), tag("vec!"), tag("&"), tag("*")));
    let declaration = opt((declarator, char('='))).map(|found| found.is_some());
    terminated(declaration, (space0, many0_count((wrappers, space0)))).parse(text)
}

fn element(text: &str) -> IResult<&str, &str> {
    take_while1(|c: char| c.is_ascii_alphanumeric()).parse(text)
}

/// An array that starts `text`, and what follows it. It can run over many lines.
pub(super) fn array(text: &str) -> Result<Option<(Vec<u8>, &str)>, Fault<'_>> {
    let number = verify(element, |first: &str| {
        first.starts_with(|c: char| c.is_ascii_digit()) || bare::pairs(first).is_some()
    });
    let opener = take_while_m_n(1, 2, |c| matches!(c, '{' | '['));
    let start = (lead_in, opener, gap, peek((number, gap, one_of(",}")))).parse(text);
    let Ok((body, _)) = start else { return Ok(None) };

    let elements = many0(terminated(element, (gap, opt(char(',')), gap))).parse(body);
    let (rest, elements) = elements.unwrap_or((body, Vec::new()));
    let Some(rest) = rest.strip_prefix(['}', ']']) else {
        return match rest.split_whitespace().next() {
            Some(token) => bare::refuse(token),
            None => fault(text, "this array is not closed".into()),
        };
    };
    // Python prints a list in decimal. Rust's `{:02x?}` prints one in hex, with no prefix.
    let is_decimal = |text: &&str| {
        text.bytes().all(|c| c.is_ascii_digit()) && (*text == "0" || !text.starts_with('0'))
    };
    let prefixed =
        |text: &'_ str| text.get(..2).is_some_and(|prefix| prefix.eq_ignore_ascii_case("0x"));
    let radix =
        if elements.iter().filter(|text| !prefixed(text)).all(is_decimal) { 10 } else { 16 };
    let bytes = elements.into_iter().map(|text| {
        let (digits, radix) = if prefixed(text) { (&text[2..], 16) } else { (text, radix) };
        u8::from_str_radix(digits, radix)
            .or_else(|_| fault(text, format!("{} is not a byte", quote(text))))
    });
    let rest = rest.trim_start_matches([',', ';', ')', ']', '}', ' ']);
    Ok(Some((bytes.collect::<Result<_, _>>()?, rest)))
}

/// The bytes of one line of string literals.
pub(super) struct Literal {
    pub(super) bytes: Vec<u8>,
    pub(super) is_declared: bool,
}

fn quoted(text: &str) -> IResult<&str, &str> {
    let (text, mark) = preceded(opt(one_of("bB")), one_of("\"'")).parse(text)?;
    let piece = alt((preceded(char('\\'), anychar), verify(anychar, |&c| c != mark)));
    terminated(recognize(many0_count(piece)), char(mark)).parse(text)
}

fn character(text: &str) -> IResult<&str, u8> {
    let octal = map_res(take_while_m_n(1, 3, |c: char| c.is_digit(8)), |digits| {
        u8::from_str_radix(digits, 8)
    });
    let control = alt((value(b'\n', char('n')), value(b'\r', char('r')), value(b'\t', char('t'))));
    let escape = alt((
        preceded(tag_no_case("x"), bare::pair),
        octal,
        control,
        one_of("\\\"'").map(|c| c as u8),
    ));
    let plain = map_opt(none_of("\\"), |c| u8::try_from(c).ok().filter(u8::is_ascii));
    alt((preceded(char('\\'), escape), plain)).parse(text)
}

/// A line of string literals: with `\x` escapes, or holding hex as `bytes.fromhex` takes it.
pub(super) fn strings(line: &str) -> Result<Option<Literal>, Fault<'_>> {
    let joiner = || take_while(|c: char| c.is_whitespace() || c == '+');
    let parsed = (lead_in, many0(delimited(joiner(), quoted, joiner()))).parse(line);
    let Ok((rest, (is_declared, literals))) = parsed else { return Ok(None) };
    let has_escapes = literals.iter().any(|text| text.contains("\\x") || text.contains("\\X"));
    let mut bytes = Vec::new();
    for &text in &literals {
        if has_escapes {
            match many0(character).parse(text) {
                Ok(("", more)) => bytes.extend(more),
                Ok((bad, _)) => return bare::refuse(bad),
                Err(_) => return bare::refuse(text),
            }
        } else if let Some(more) = bare::line(text)? {
            bytes.extend(more);
        } else {
            return Ok(None);
        }
    }
    if bytes.is_empty() {
        return Ok(None);
    }
    // Anything but punctuation, such as `* 4`, would change the bytes.
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",;)]\\".contains(c));
    if !rest.is_empty() && comment(rest).is_err() {
        return bare::refuse(rest);
    }
    Ok(Some(Literal { bytes, is_declared }))
}
