//! The values that users give for fields.

use std::borrow::Cow;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::num::IntErrorKind;

use super::error::{Result, error, require};
use super::names;
use crate::header::{Bth, Gid, Mac, Mtu, Opcode};
use crate::inspect::FieldNameIn;
use crate::packet::DialectRef;
use crate::table::{Field, Format, Layout, Value};

/// A row of up to this many bytes is one value, such as a GID, whose first bytes mean nothing alone.
/// A longer one is a list, such as a route, that is filled from its start.
const LONGEST_VALUE: usize = 16;

/// A value for a field. Integers, strings, bytes, addresses and opcodes convert into it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Given<'a> {
    /// What one types on the command line: a number, a code's name, an address or hex digits.
    Text(Cow<'a, str>),
    /// A number. In a row of up to 16 bytes it is big-endian.
    Number(i128),
    /// Bytes in wire order, as many as the row has unless it holds text.
    Bytes(Cow<'a, [u8]>),
    /// One of Python's integers that is wider still, big-endian and without leading zeros.
    #[doc(hidden)]
    Wide(Vec<u8>),
}

macro_rules! conversions {
    ($($($Type:ty),* => |$it:ident| $given:expr;)*) => {$($(
        impl<'a> From<$Type> for Given<'a> {
            fn from($it: $Type) -> Self {
                $given
            }
        }
    )*)*};
}

conversions! {
    &'a str, String => |text| Self::Text(text.into());
    &'a [u8], Vec<u8> => |bytes| Self::Bytes(bytes.into());
    bool, u8, u16, u32, u64, i32, i64 => |number| Self::Number(number.into());
    Ipv4Addr, Ipv6Addr, Mac, Gid => |address| Self::Text(address.to_string().into());
    Opcode => |opcode| opcode.0.into();
}

impl<'a, const N: usize> From<&'a [u8; N]> for Given<'a> {
    fn from(bytes: &'a [u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl Given<'_> {
    #[doc(hidden)]
    pub fn into_owned(self) -> Given<'static> {
        match self {
            Self::Text(text) => text.into_owned().into(),
            Self::Number(number) => Given::Number(number),
            Self::Bytes(bytes) => bytes.into_owned().into(),
            Self::Wide(bytes) => Given::Wide(bytes),
        }
    }

    /// The value of a row of `len` bytes.
    pub(super) fn fixed_bytes(&self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = match self {
            // Zero is the same from either end.
            Self::Number(0) => return Ok(vec![0; len]),
            Self::Text(text) if matches!(&**text, "0" | "0x0") => return Ok(vec![0; len]),
            Self::Number(number) => return big_endian(*number, len),
            Self::Wide(bytes) => bytes.clone(),
            _ => self.any_bytes()?,
        };
        let is_start = len > LONGEST_VALUE || Value::Bytes(&bytes).is_zero();
        if matches!(self, Self::Text(_)) && is_start && (1..len).contains(&bytes.len()) {
            bytes.resize(len, 0);
        }
        require!(
            bytes.len() == len,
            Value,
            "takes exactly {len} bytes, and {} were given",
            bytes.len()
        );
        Ok(bytes)
    }

    pub(super) fn array<const N: usize>(&self) -> Result<[u8; N]> {
        let bytes = self.fixed_bytes(N)?;
        Ok(std::array::from_fn(|at| bytes[at]))
    }

    /// Any number of bytes.
    pub(super) fn any_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => hex(text),
            Self::Number(_) | Self::Wide(_) => {
                Err(error!(Value, "takes bytes, and a number was given"))
            }
            Self::Bytes(bytes) => Ok(bytes.to_vec()),
        }
    }
}

fn big_endian(number: i128, len: usize) -> Result<Vec<u8>> {
    require!(number >= 0, Value, "{number} is negative");
    let bytes = number.to_be_bytes();
    let unused = LONGEST_VALUE.checked_sub(len);
    let unused = unused.ok_or_else(|| {
        error!(Value, "takes {len} bytes, and a number does not say where in them it lies")
    })?;
    require!(
        Value::Bytes(&bytes[..unused]).is_zero(),
        Value,
        "{number:#x} does not fit in {len} bytes"
    );
    Ok(bytes[unused..].into())
}

/// Pairs of hex digits, in groups that may each have `0x`.
fn hex(text: &str) -> Result<Vec<u8>> {
    let group = |group: &str| {
        const_hex::decode(hex_digits(group).unwrap_or(group))
            .map_err(|_| error!(Value, "`{text:.80}` is not hex with two digits for each byte"))
    };
    Ok(text.split([' ', ':', ',', '_']).map(group).collect::<Result<Vec<_>>>()?.concat())
}

/// A field of a packet, and its value.
pub(super) type Assignment<'d> = (FieldNameIn<'d>, OwnedValue);

/// A value that is known to fit its field.
#[derive(Clone, Debug)]
pub(super) enum OwnedValue {
    Int(u64),
    /// So many of these bytes. Python gives several for each packet, which should not allocate.
    Address(usize, [u8; LONGEST_VALUE]),
    Bytes(Vec<u8>),
}

impl OwnedValue {
    /// Reads a value for a field of a packet.
    pub(super) fn of_field(name: FieldNameIn<'_>, given: &Given<'_>) -> Result<Self> {
        Self::new(name.field(), given).map_err(|error| error.within(name))
    }

    /// Reads a value for a row of a table that stands alone.
    pub(super) fn of_row(layout: &Layout<'_>, row: usize, given: &Given<'_>) -> Result<Self> {
        let field = &layout.fields()[row];
        Self::new(field, given)
            .map_err(|error| error.within(format_args!("{}.{field}", layout.name())))
    }

    fn new(field: &Field<'_>, given: &Given<'_>) -> Result<Self> {
        if field.is_bytes() { bytes(field, given) } else { bits(field, given).map(Self::Int) }
    }

    pub(super) fn value(&self) -> Value<'_> {
        match self {
            Self::Int(int) => Value::Int(*int),
            Self::Address(len, bytes) => Value::Bytes(&bytes[..*len]),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }

    fn address<const N: usize>(address: [u8; N]) -> Self {
        let mut bytes = [0; LONGEST_VALUE];
        bytes[..N].copy_from_slice(&address);
        Self::Address(N, bytes)
    }
}

fn bits(field: &Field<'_>, given: &Given<'_>) -> Result<u64> {
    let width = field.width();
    let mut is_signed = field.format() == Format::Signed;
    let number = match given {
        Given::Number(number) => *number,
        Given::Text(text) if is_signed && hex_digits(text).is_none() => {
            text.parse().map_err(|_| error!(Value, "`{text}` is not a number"))?
        }
        Given::Text(text) => {
            require!(
                !hex_digits(text).is_some_and(is_above_64_bits),
                Value,
                "{text:.80} does not fit in {width} bits"
            );
            // Hex digits give the raw bits of a signed field.
            is_signed = false;
            integer(field, text)?.into()
        }
        Given::Wide(_) => return Err(error!(Value, "the number does not fit in {width} bits")),
        Given::Bytes(_) => return Err(error!(Value, "takes an integer, and bytes were given")),
    };
    let bits = number as u64 & (u64::MAX >> (64 - width));
    if is_signed {
        require!(
            i128::from(field.signed(bits)) == number,
            Value,
            "{number} does not fit in {width} signed bits"
        );
    } else {
        require!(number >= 0, Value, "{number} is negative");
        require!(
            i128::from(bits) == number,
            Value,
            "{number} ({number:#x}) does not fit in {width} bits"
        );
    }
    Ok(bits)
}

fn is_above_64_bits(digits: &str) -> bool {
    u64::from_str_radix(digits, 16).is_err_and(|cause| *cause.kind() == IntErrorKind::PosOverflow)
}

fn hex_digits(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

pub(crate) fn number(text: &str) -> Result<u64> {
    let (digits, radix) = hex_digits(text).map_or((text, 10), |digits| (digits, 16));
    require!(
        !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)),
        Value,
        "`{text}` is not a number"
    );
    u64::from_str_radix(digits, radix).map_err(|_| error!(Value, "{text} does not fit in 64 bits"))
}

pub(crate) fn count(text: &str) -> Result<usize> {
    number(text)?.try_into().map_err(|_| error!(Value, "{text} is too large"))
}

pub fn opcode(dialect: DialectRef<'_>, given: Given<'_>) -> Result<Opcode> {
    let field = dialect.bth().fields().first().unwrap_or(Bth::opcode.field());
    Ok(Opcode(bits(field, &given)? as u8))
}

pub fn mtu(bytes: usize) -> Result<Mtu> {
    Mtu::from_bytes(bytes).map_err(|_| error!(Value, "an MTU is 256, 512, 1024, 2048 or 4096"))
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

fn bytes(field: &Field<'_>, given: &Given<'_>) -> Result<OwnedValue> {
    let len = field.width() as usize / 8;
    let fill_out = |mut text: Vec<u8>| {
        require!(text.len() <= len, Value, "the text is longer than {len} bytes");
        text.resize(len, 0);
        Ok(OwnedValue::Bytes(text))
    };
    let text = match (given, field.format()) {
        (Given::Text(text), Format::Text) if hex_digits(text).is_none() => {
            return fill_out(text.as_bytes().into());
        }
        (Given::Text(_) | Given::Bytes(_), Format::Text) => return fill_out(given.any_bytes()?),
        (Given::Text(text), _)
            if hex_digits(text).is_none() && !text.bytes().all(|c| c.is_ascii_hexdigit()) =>
        {
            text
        }
        _ => return given.fixed_bytes(len).map(OwnedValue::Bytes),
    };
    let not = |what| error!(Value, "`{text}` is not {what}");
    match field.format() {
        Format::Mac => text
            .parse()
            .map(|mac: Mac| OwnedValue::address(mac.0))
            .map_err(|_| not("a MAC address")),
        Format::Ipv4 => text
            .parse()
            .map(|ip: Ipv4Addr| OwnedValue::address(ip.octets()))
            .map_err(|_| not("an IPv4 address")),
        Format::Ipv6 => text
            .parse()
            .map(|gid: Gid| OwnedValue::address(gid.0))
            .map_err(|_| not("a GID or an IP address")),
        _ => given.fixed_bytes(len).map(OwnedValue::Bytes),
    }
}
