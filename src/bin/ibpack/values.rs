//! How values are spelt on the command line and in JSON.

use std::io::{self, Write};
use std::net::Ipv4Addr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ibpack::header::{Bth, Gid, Mac, Opcode};
use ibpack::inspect::FieldName;
use ibpack::table::{Field, Format, Layout, Value};

use crate::names;

/// Wider integers are strings in JSON, where not every reader keeps 64 bits.
const WIDEST_NUMBER: u32 = 32;

/// A value that a user gave, which is known to fit its field.
pub enum OwnedValue {
    Int(u64),
    Bytes(Vec<u8>),
}

impl OwnedValue {
    /// Reads a value for a field of a packet.
    pub fn of_field(name: FieldName, text: &str) -> Result<Self> {
        Self::parse(name.field(), text).with_context(|| name.to_string())
    }

    /// Reads a value for a row of a table that stands alone.
    pub fn of_row(layout: &Layout<'_>, row: usize, text: &str) -> Result<Self> {
        let field = &layout.fields()[row];
        Self::parse(field, text).with_context(|| format!("{}.{field}", layout.name()))
    }

    fn parse(field: &Field<'_>, text: &str) -> Result<Self> {
        if field.is_bytes() {
            return bytes(field, text).map(Self::Bytes);
        }
        // In hex, a signed field is given by its bits.
        if field.format() == Format::Signed && hex_digits(text).is_none() {
            let number: i64 = text.parse().with_context(|| format!("`{text}` is not a number"))?;
            let bits = number.cast_unsigned() & (u64::MAX >> (64 - field.width()));
            ensure!(
                field.signed(bits) == number,
                "{text} does not fit in {} signed bits",
                field.width()
            );
            return Ok(Self::Int(bits));
        }
        let (int, width) = (integer(field, text)?, field.width());
        ensure!(int.unbounded_shr(width) == 0, "{int} ({int:#x}) does not fit in {width} bits");
        Ok(Self::Int(int))
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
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

pub fn opcode(text: &str) -> Result<Opcode> {
    let code = integer(Bth::opcode.field(), text)?;
    Ok(Opcode(code.try_into().ok().with_context(|| format!("{text} does not fit in 8 bits"))?))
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

fn bytes(field: &Field<'_>, text: &str) -> Result<Vec<u8>> {
    let len = field.width() as usize / 8;
    let is_number = hex_digits(text).is_some() || text.bytes().all(|c| c.is_ascii_digit());
    let not = |what| format!("`{text}` is not {what}");
    Ok(match field.format() {
        Format::Text if hex_digits(text).is_none() => {
            ensure!(text.len() <= len, "the text is longer than {len} bytes");
            text.bytes().chain(std::iter::repeat(0)).take(len).collect()
        }
        _ if is_number => fixed_bytes(text, len)?,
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

/// A number as `len` big-endian bytes, so that `0x…` with all its digits is in memory order.
pub fn fixed_bytes(text: &str, len: usize) -> Result<Vec<u8>> {
    let digits = match hex_digits(text) {
        Some(digits) => digits.to_owned(),
        None => format!("{:x}", number(text)?),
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
    Ok(ibpack::text::bytes(text)?)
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
        // The commonest column, which `Display` would make the slowest.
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
