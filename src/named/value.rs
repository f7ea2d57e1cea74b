//! The values that users give for fields, and how they are spelt in JSON.

use std::borrow::Cow;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::num::IntErrorKind;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::names;
use crate::header::{Bth, Gid, Mac, Mtu, Opcode};
use crate::inspect::FieldName;
use crate::table::{Field, Format, Layout, Value};

/// Wider integers are strings in JSON, where not every reader keeps 64 bits.
const WIDEST_NUMBER: u32 = 32;

/// A value as a user gave it. The command line gives only text.
#[derive(Clone)]
pub enum Given<'a> {
    Text(Cow<'a, str>),
    Number(i128),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> From<&'a str> for Given<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl Given<'_> {
    pub fn into_owned(self) -> Given<'static> {
        match self {
            Self::Text(text) => Given::Text(text.into_owned().into()),
            Self::Number(number) => Given::Number(number),
            Self::Bytes(bytes) => Given::Bytes(bytes.into_owned().into()),
        }
    }

    /// Exactly `len` bytes. A number is big-endian, so that `0x…` with all its digits is in memory order.
    pub(super) fn fixed_bytes(&self, len: usize) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => fixed_bytes(text, len),
            Self::Number(number @ ..0) => bail!("{number} is negative"),
            Self::Number(number) => fixed_bytes(&format!("{number:#x}"), len),
            Self::Bytes(bytes) if bytes.len() == len => Ok(bytes.to_vec()),
            Self::Bytes(bytes) => {
                bail!("takes exactly {len} bytes, and {} were given", bytes.len())
            }
        }
    }

    /// Any number of bytes.
    pub(super) fn any_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => hex_argument(text),
            Self::Number(_) => bail!("takes bytes, and a number was given"),
            Self::Bytes(bytes) => Ok(bytes.to_vec()),
        }
    }
}

/// A value that is known to fit its field.
pub enum OwnedValue {
    Int(u64),
    Bytes(Vec<u8>),
}

impl OwnedValue {
    /// Reads a value for a field of a packet.
    pub fn of_field(name: FieldName, given: &Given<'_>) -> Result<Self> {
        Self::new(name.field(), given).with_context(|| name.to_string())
    }

    /// Reads a value for a row of a table that stands alone.
    pub fn of_row(layout: &Layout<'_>, row: usize, given: &Given<'_>) -> Result<Self> {
        let field = &layout.fields()[row];
        Self::new(field, given).with_context(|| format!("{}.{field}", layout.name()))
    }

    fn new(field: &Field<'_>, given: &Given<'_>) -> Result<Self> {
        if field.is_bytes() {
            bytes(field, given).map(Self::Bytes)
        } else {
            bits(field, given).map(Self::Int)
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

fn bits(field: &Field<'_>, given: &Given<'_>) -> Result<u64> {
    let (width, is_signed) = (field.width(), field.format() == Format::Signed);
    let (number, is_signed) = match given {
        Given::Number(number) => (*number, is_signed),
        // Hex digits give the raw bits of a signed field.
        Given::Text(text) if is_signed && hex_digits(text).is_none() => {
            (text.parse().with_context(|| format!("`{text}` is not a number"))?, true)
        }
        Given::Text(text) if hex_digits(text).is_some_and(is_above_64_bits) => {
            bail!("{text:.80} does not fit in {width} bits")
        }
        Given::Text(text) => (integer(field, text)?.into(), false),
        Given::Bytes(_) => bail!("takes an integer, and bytes were given"),
    };
    let bits = number as u64 & (u64::MAX >> (64 - width));
    if is_signed {
        ensure!(
            i128::from(field.signed(bits)) == number,
            "{number} does not fit in {width} signed bits"
        );
    } else {
        ensure!(number >= 0, "{number} is negative");
        ensure!(i128::from(bits) == number, "{number} ({number:#x}) does not fit in {width} bits");
    }
    Ok(bits)
}

fn is_above_64_bits(digits: &str) -> bool {
    u64::from_str_radix(digits, 16).is_err_and(|cause| *cause.kind() == IntErrorKind::PosOverflow)
}

fn hex_digits(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

pub fn number(text: &str) -> Result<u64> {
    let (digits, radix) = hex_digits(text).map_or((text, 10), |digits| (digits, 16));
    ensure!(
        !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)),
        "`{text}` is not a number"
    );
    u64::from_str_radix(digits, radix).map_err(|_| anyhow!("{text} does not fit in 64 bits"))
}

pub fn count(text: &str) -> Result<usize> {
    Ok(number(text)?.try_into()?)
}

pub fn opcode(given: Given<'_>) -> Result<Opcode> {
    Ok(Opcode(bits(Bth::opcode.field(), &given)?.try_into()?))
}

fn integer(field: &Field<'_>, text: &str) -> Result<u64> {
    let term = |term: &str| match field.codes().find(|(_, name)| name.eq_ignore_ascii_case(term)) {
        Some((code, _)) => Ok(code),
        None if field.width() == 1 && matches!(term, "true" | "false") => {
            Ok((term == "true").into())
        }
        None if field.codes().next().is_some() && term.starts_with(char::is_alphabetic) => {
            Err(names::unknown("code", term, field.codes().map(|(_, name)| name)))
        }
        None => number(term),
    };
    match field.format() {
        Format::Flags => text.split('|').try_fold(0, |all, one| Ok(all | term(one)?)),
        _ => term(text),
    }
}

fn bytes(field: &Field<'_>, given: &Given<'_>) -> Result<Vec<u8>> {
    let (len, is_text) = (field.width() as usize / 8, field.format() == Format::Text);
    let fill_out = |text: &[u8]| {
        ensure!(text.len() <= len, "the text is longer than {len} bytes");
        Ok(text.iter().copied().chain(std::iter::repeat(0)).take(len).collect())
    };
    let text = match given {
        Given::Text(text) if is_text && hex_digits(text).is_none() => {
            return fill_out(text.as_bytes());
        }
        Given::Bytes(text) if is_text => return fill_out(text),
        Given::Text(text)
            if hex_digits(text).is_none() && !text.bytes().all(|c| c.is_ascii_digit()) =>
        {
            text
        }
        _ => return given.fixed_bytes(len),
    };
    let not = |what| format!("`{text}` is not {what}");
    Ok(match field.format() {
        Format::Mac => text.parse::<Mac>().with_context(|| not("a MAC address"))?.0.into(),
        Format::Ipv4 => {
            text.parse::<Ipv4Addr>().ok().with_context(|| not("an IPv4 address"))?.octets().into()
        }
        Format::Ipv6 => {
            text.parse::<Gid>().ok().with_context(|| not("a GID or an IP address"))?.0.into()
        }
        _ => bail!(not("0x and hex digits")),
    })
}

fn fixed_bytes(text: &str, len: usize) -> Result<Vec<u8>> {
    let digits = match hex_digits(text) {
        Some(digits) => digits.to_owned(),
        None => {
            let looks_like_hex = len >= size_of::<Mac>() && text.len() == 2 * len;
            ensure!(
                !looks_like_hex || text.bytes().all(|digit| digit == b'0'),
                "`{text}` could be decimal or hex; write 0x before hex digits"
            );
            format!("{:x}", number(text)?)
        }
    };
    ensure!(digits.chars().all(|c| c.is_ascii_hexdigit()), "`{text}` is not hex");
    let digits = digits.trim_start_matches('0');
    ensure!(digits.len() <= 2 * len, "{text} does not fit in {len} bytes");
    hex_argument(&format!("{}{digits}", "0".repeat(2 * len - digits.len())))
}

/// Hex of any length, in any form that an input can have.
pub fn hex_argument(text: &str) -> Result<Vec<u8>> {
    if hex_digits(text).unwrap_or(text).trim().is_empty() {
        return Ok(Vec::new());
    }
    Ok(crate::text::bytes(text)?)
}

/// Writes a value as JSON has it, between `quote`s if it is a string there.
pub fn write(
    out: &mut impl Write,
    field: &Field<'_>,
    value: Value<'_>,
    quote: &str,
) -> io::Result<()> {
    match (value, field.format()) {
        (Value::Int(int), Format::Signed) => {
            let quote = if field.width() <= WIDEST_NUMBER { "" } else { quote };
            write!(out, "{quote}{}{quote}", field.signed(int))
        }
        (Value::Int(int), _) if field.width() <= WIDEST_NUMBER => {
            out.write_all(itoa::Buffer::new().format(int).as_bytes())
        }
        // This is the most common column, and `Display` would make it the slowest.
        (Value::Bytes(&[a, b, c, d]), Format::Ipv4) => {
            for (before, octet) in [(quote, a), (".", b), (".", c), (".", d)] {
                out.write_all(before.as_bytes())?;
                out.write_all(itoa::Buffer::new().format(octet).as_bytes())?;
            }
            out.write_all(quote.as_bytes())
        }
        (_, Format::Mac | Format::Ipv4 | Format::Ipv6) => {
            write!(out, "{quote}{}{quote}", field.display(value))
        }
        _ => write!(out, "{quote}{value}{quote}"),
    }
}

pub fn mtu(bytes: usize) -> Result<Mtu> {
    Mtu::from_bytes(bytes).ok().context("an MTU is 256, 512, 1024, 2048 or 4096")
}
