//! A row's value when its Rust type is not known, and how values are shown.

use core::fmt::{self, Write};
use core::net::{Ipv4Addr, Ipv6Addr};

use super::bits::sign_extend;
use super::{Field, Format};

/// The value of any row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An integer, a flag or a code.
    Int(u64),
    /// An address or other bytes, in memory order.
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Int(int) => *int == 0,
            Self::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        }
    }
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::Int(0)
    }
}

/// Shows `0x` and hex digits: without leading zeros for an integer, and two a byte for bytes.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int:#x}"),
            Self::Bytes(bytes) => {
                f.write_str("0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}

impl<'a> Field<'a> {
    /// Shows a value of this row for people: codes by name, addresses as usual, and text with its
    /// control characters escaped.
    pub fn display<'b>(&self, value: Value<'b>) -> impl fmt::Display + use<'a, 'b> {
        let (format, codes, width) = (self.format(), self.codes, self.width());
        display_with(move |f| match (format, value) {
            (Format::Decimal, Value::Int(int)) | (Format::Hex, Value::Int(int @ 0..=9)) => {
                write!(f, "{int}")
            }
            (Format::Signed, Value::Int(int)) => write!(f, "{}", sign_extend(int, width)),
            (Format::Code, Value::Int(int)) => write_code(f, int, codes),
            (Format::Flags, Value::Int(int)) => write_flags(f, int, codes),
            (Format::Text, Value::Bytes(bytes)) => write_text(f, bytes),
            (Format::Mac, Value::Bytes([first, rest @ ..])) => {
                write!(f, "{first:02x}")?;
                rest.iter().try_for_each(|byte| write!(f, ":{byte:02x}"))
            }
            (Format::Ipv4, Value::Bytes(&[a, b, c, d])) => {
                write!(f, "{}", Ipv4Addr::new(a, b, c, d))
            }
            (Format::Ipv6, Value::Bytes(bytes)) => match <[u8; 16]>::try_from(bytes) {
                Ok(octets) => write!(f, "{}", Ipv6Addr::from(octets)),
                Err(_) => write!(f, "{value}"),
            },
            _ => write!(f, "{value}"),
        })
    }
}

/// Writes a code's name, or its number if it has none.
pub fn write_code(f: &mut fmt::Formatter<'_>, value: u64, codes: &[(u64, &str)]) -> fmt::Result {
    match codes.iter().find(|(code, _)| *code == value) {
        Some((_, name)) => f.pad(name),
        None => write!(f, "{value:#x}"),
    }
}

/// Writes the names of the bits that are set, and then any bits without a name.
pub fn write_flags(f: &mut fmt::Formatter<'_>, value: u64, bits: &[(u64, &str)]) -> fmt::Result {
    let (mut unnamed, mut separator) = (value, "");
    for (bit, name) in bits.iter().filter(|(bit, _)| *bit != 0 && value & bit == *bit) {
        write!(f, "{separator}{name}")?;
        (unnamed, separator) = (unnamed & !bit, "|");
    }
    match (value, unnamed) {
        (0, _) => f.write_char('0'),
        (_, 0) => Ok(()),
        _ => write!(f, "{separator}{unnamed:#x}"),
    }
}

/// Writes untrusted text in quotes, so that no byte of it can steer a terminal.
fn write_text(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let filler = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
    f.write_char('"')?;
    for chunk in bytes.get(..bytes.len() - filler).unwrap_or_default().utf8_chunks() {
        write!(f, "{}", chunk.valid().escape_debug())?;
        chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
    }
    f.write_char('"')
}

/// Makes a closure printable.
pub(crate) fn display_with<F>(write: F) -> impl fmt::Display
where
    F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result,
{
    struct With<F>(F);
    impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for With<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            (self.0)(f)
        }
    }
    With(write)
}
