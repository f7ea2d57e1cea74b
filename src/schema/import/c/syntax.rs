//! Parses the body of a struct or a union whose members are arrays of bits.

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till, take_until, take_while, take_while1};
use nom::character::complete::{
    anychar, char, digit1, hex_digit1, multispace1, none_of, oct_digit1, one_of,
};
use nom::combinator::{opt, peek, recognize, rest, value, verify};
use nom::error::ErrorKind;
use nom::multi::{fold_many0, many0, many0_count, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Err, Parser};

/// The most structs, unions or parentheses that can be written within one another.
const DEEPEST: usize = 32;

/// Where parsing stopped.
#[derive(Debug)]
pub(super) struct Stop<'a>(pub(super) &'a str);

impl<'a> nom::error::ParseError<&'a str> for Stop<'a> {
    fn from_error_kind(input: &'a str, _: ErrorKind) -> Self {
        Self(input)
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }

    /// The attempt that came farther knows more of what is wrong.
    fn or(self, other: Self) -> Self {
        if self.0.len() < other.0.len() { self } else { other }
    }
}

type Parsed<'a, T> = nom::IResult<&'a str, T, Stop<'a>>;

#[derive(Debug)]
pub(super) struct Body<'a> {
    pub(super) is_union: bool,
    pub(super) members: Vec<Member<'a>>,
}

/// One declaration, which can name several members or none.
#[derive(Debug)]
pub(super) struct Member<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) names: Vec<(&'a str, Vec<u64>)>,
    /// The comment that starts on the line where it ends.
    pub(super) comment: &'a str,
}

#[derive(Debug)]
pub(super) enum Kind<'a> {
    /// A type such as `u8`, a struct's tag, or a `typedef`.
    Named(&'a str),
    Inline(Body<'a>),
}

fn comment(input: &str) -> Parsed<'_, &str> {
    let block = preceded(tag("/*"), alt((terminated(take_until("*/"), tag("*/")), rest)));
    alt((block, preceded(tag("//"), take_till(|c| c == '\n' || c == '\r')))).parse(input)
}

pub(super) fn space(input: &str) -> Parsed<'_, usize> {
    many0_count(alt((
        multispace1,
        comment,
        take_while1(|c: char| c.is_whitespace() || c == '\u{feff}'),
    )))
    .parse(input)
}

/// The comment that heads what follows `space`: one line, which is all comment, with at most one empty line
/// after it. A longer one is as likely to be a licence.
pub(super) fn heading_comment(space: &str) -> &str {
    let (before, after) = space.split_at(space.trim_end().len());
    let line = before.rsplit_once('\n').map_or("", |(_, line)| line.trim_start());
    match comment(line) {
        Ok(("", text)) if after.matches('\n').count() <= 2 => text,
        _ => "",
    }
}

fn mark<'a>(mark: char) -> impl Parser<&'a str, Output = char, Error = Stop<'a>> {
    preceded(space, char(mark))
}

fn word(input: &str) -> Parsed<'_, &str> {
    take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_').parse(input)
}

pub(super) fn identifier(input: &str) -> Parsed<'_, &str> {
    preceded(space, verify(word, |word: &str| !word.starts_with(char::is_numeric))).parse(input)
}

/// Steps over one piece of any C: a word, a literal, a preprocessor line or a mark.
pub(super) fn token(input: &str) -> Parsed<'_, &str> {
    let continued = alt((tag("\\\r\n"), tag("\\\n"), comment, recognize(none_of("\r\n"))));
    let quoted = |quote: char| {
        let plain = verify(anychar, move |c| *c != quote && *c != '\n');
        recognize((
            char(quote),
            many0_count(alt((preceded(char('\\'), anychar), plain))),
            opt(char(quote)),
        ))
    };
    alt((
        word,
        recognize((char('#'), many0_count(continued))),
        quoted('"'),
        quoted('\''),
        recognize(anychar),
    ))
    .parse(input)
}

pub(super) fn next_token(input: &str) -> Option<(&str, &str)> {
    preceded(space, token).parse(input).ok()
}

fn literal(input: &str) -> Parsed<'_, u64> {
    let digits = alt((
        preceded(tag_no_case("0x"), hex_digit1).map(|digits| (digits, 16)),
        preceded(peek(char('0')), oct_digit1).map(|digits| (digits, 8)),
        digit1.map(|digits| (digits, 10)),
    ));
    // A number that is too large for this is past every limit.
    let number =
        digits.map(|(digits, radix)| u64::from_str_radix(digits, radix).unwrap_or(u64::MAX));
    delimited(space, number, take_while(|c| "uUlL".contains(c))).parse(input)
}

/// Sums, differences and products of numbers.
fn size(input: &str, depth: usize) -> Parsed<'_, u64> {
    let within = |input| {
        if depth < DEEPEST { size(input, depth + 1) } else { Err(Err::Failure(Stop(input))) }
    };
    let product = |input| {
        let factor = || alt((literal, delimited(mark('('), within, mark(')'))));
        let (input, first) = factor().parse(input)?;
        fold_many0(preceded(mark('*'), factor()), move || first, u64::saturating_mul).parse(input)
    };
    let (input, first) = product(input)?;
    let add = |sum: u64, (sign, term)| match sign {
        '+' => sum.saturating_add(term),
        _ => sum.checked_sub(term).unwrap_or(u64::MAX),
    };
    fold_many0((preceded(space, one_of("+-")), product), move || first, add).parse(input)
}

fn declarator(input: &str) -> Parsed<'_, (&str, Vec<u64>)> {
    let length = alt((terminated(|input| size(input, 0), mark(']')), value(0, mark(']'))));
    (identifier, many0(preceded(mark('['), nom::combinator::cut(length)))).parse(input)
}

/// The keyword and the tag, up to and with the opening brace.
pub(super) fn heading(input: &str) -> Parsed<'_, (bool, Option<&str>)> {
    let keyword = identifier.map_opt(|word| ["struct", "union"].iter().position(|it| *it == word));
    terminated((keyword.map(|index| index == 1), preceded(attributes, opt(identifier))), mark('{'))
        .parse(input)
}

/// What a compiler is told about packing, which makes no difference to an array of bytes.
pub(super) fn attributes(input: &str) -> Parsed<'_, usize> {
    let long =
        recognize((tag("__attribute__"), mark('('), mark('('), identifier, mark(')'), mark(')')));
    many0_count(preceded(space, alt((long, tag("__packed"), tag("__extension__"))))).parse(input)
}

/// Linux's way to put an array of no fixed length in a union. Like any such array, it has no bits.
fn flexible_array(input: &str) -> Parsed<'_, &str> {
    let name = verify(identifier, |name: &str| name.ends_with("DECLARE_FLEX_ARRAY"));
    recognize((name, mark('('), take_till(|c| ");".contains(c)), char(')'))).parse(input)
}

fn member(input: &str, depth: usize) -> Parsed<'_, Member<'_>> {
    let input = attributes(input)?.0;
    let (input, kind) = match heading(input) {
        Ok((input, (is_union, _))) => {
            let (input, members) = members(input, depth + 1)?;
            (attributes(input)?.0, Kind::Inline(Body { is_union, members }))
        }
        Err(_) => {
            let qualifier = verify(identifier, |word: &str| {
                ["struct", "union", "const", "volatile", "unsigned"].contains(&word)
            });
            preceded(many0_count(qualifier), identifier).map(Kind::Named).parse(input)?
        }
    };
    let is_inline = matches!(kind, Kind::Inline(_));
    let (input, names) = match mark(';').parse(input) {
        Ok((input, _)) if is_inline => (input, Vec::new()),
        _ => terminated(separated_list1(mark(','), declarator), mark(';')).parse(input)?,
    };
    let after = comment(input.trim_start_matches([' ', '\t']));
    Ok((input, Member { kind, names, comment: after.map_or("", |(_, text)| text) }))
}

/// The members after an opening brace, and the closing brace.
pub(super) fn members(mut input: &str, depth: usize) -> Parsed<'_, Vec<Member<'_>>> {
    let mut members = Vec::new();
    loop {
        input = many0_count(alt((recognize(mark(';')), flexible_array))).parse(input)?.0;
        match mark('}').parse(input) {
            Ok((input, _)) => return Ok((input, members)),
            Err(_) if depth > DEEPEST => return Err(Err::Failure(Stop(input))),
            Err(_) => {}
        }
        let (after, member) = member(input, depth)?;
        members.push(member);
        input = after;
    }
}
