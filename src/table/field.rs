//! One row of a table.

use core::fmt;

use super::bits::{max_value, sign_extend};
use super::steps::Steps;

/// What a row holds, which decides how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// An integer shown in decimal: the default up to 16 bits.
    Decimal,
    /// An integer shown in hex: the default above 16 bits.
    Hex,
    /// An integer with names for its values, from [`codes!`](crate::codes).
    Code,
    /// An integer with names for its bits, from [`flags!`](crate::flags).
    Flags,
    /// Bytes shown in hex.
    Bytes,
    /// Bytes that hold untrusted text, filled out with zeros.
    Text,
    /// A MAC address.
    Mac,
    /// An IPv4 address.
    Ipv4,
    /// An IPv6 address or a GID.
    Ipv6,
    /// An integer in two's complement. Its [`Value`](super::Value) holds the row's bits, which
    /// [`Field::signed`] turns into the number.
    Signed,
}

impl Format {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn is_bytes(self) -> bool {
        !matches!(self, Self::Decimal | Self::Hex | Self::Code | Self::Flags | Self::Signed)
    }
}

/// One row of a table: a name, a bit offset and a width.
///
/// It displays as its name, which for a reserved row is `reserved_<bit offset>`.
#[doc(alias = "ib_field")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) codes: &'a [(u64, &'a str)],
    pub(super) max: u64,
    offset: u32,
    width: u32,
    /// The most bits that an integer type holds, or the exact size of a type of bytes.
    pub(super) type_bits: u32,
    format: Format,
    reserved: bool,
    pub(super) steps: Steps,
}

impl<'a> Field<'a> {
    /// A row that holds an integer or, if it is wider than 64 bits, bytes.
    pub const fn new(name: &'a str, offset: u32, width: u32) -> Self {
        let (format, type_bits) =
            if width > 64 { (Format::Bytes, width) } else { (Format::Decimal, 64) };
        Self::build(name, offset, width, format, type_bits)
    }

    /// A row of reserved bits. One that is wider than 64 bits must be whole bytes.
    pub const fn reserved(offset: u32, width: u32) -> Self {
        Self { reserved: true, ..Self::new("", offset, width) }
    }

    pub(super) const fn build(
        name: &'a str,
        offset: u32,
        width: u32,
        format: Format,
        type_bits: u32,
    ) -> Self {
        let format = match format {
            Format::Decimal if width > 16 => Format::Hex,
            other => other,
        };
        let (max, codes) = (max_value(width), &[]);
        let steps = Steps::new(offset, width, format.is_bytes());
        Self { name, codes, max, offset, width, type_bits, format, reserved: false, steps }
    }

    /// Overrides how a row of the macro is shown. A format of the wrong sort fails the table.
    pub(crate) const fn shown_as(self, format: Format) -> Self {
        if format.is_bytes() == self.format.is_bytes() {
            Self { format, ..self }
        } else {
            Self { type_bits: 0, ..self }
        }
    }

    /// The same row with the format and the codes that a file gives it.
    pub(crate) const fn described(self, format: Format, codes: &'a [(u64, &'a str)]) -> Self {
        let type_bits = match format {
            Format::Mac => 48,
            Format::Ipv4 => 32,
            Format::Ipv6 => 128,
            Format::Bytes | Format::Text => self.width,
            _ => 64,
        };
        Self { codes, format, ..Self::build(self.name, self.offset, self.width, format, type_bits) }
    }

    /// A row of the same type somewhere else.
    pub(super) const fn placed(self, offset: u32, width: u32) -> Self {
        let format = if let Format::Hex = self.format { Format::Decimal } else { self.format };
        Self { codes: self.codes, ..Self::build(self.name, offset, width, format, self.type_bits) }
    }

    /// The same row as part of a larger table.
    pub(super) const fn moved(self, by_bits: u32) -> Self {
        let row = self.placed(self.offset + by_bits, self.width);
        Self { reserved: self.reserved, format: self.format, ..row }
    }

    /// The same row, with its name and codes kept somewhere else.
    #[cfg(feature = "owned")]
    pub(super) const fn borrowing<'b>(
        self,
        name: &'b str,
        codes: &'b [(u64, &'b str)],
    ) -> Field<'b> {
        let Self { max, offset, width, type_bits, format, reserved, steps, .. } = self;
        Field { name, codes, max, offset, width, type_bits, format, reserved, steps }
    }

    /// The name, or `None` for a reserved row.
    pub const fn name(&self) -> Option<&'a str> {
        if self.reserved { None } else { Some(self.name) }
    }

    pub(crate) const fn name_ref(&self) -> &&'a str {
        &self.name
    }

    /// The first bit, as the table's [`Order`](super::Order) counts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn offset(&self) -> u32 {
        self.offset
    }

    /// The width in bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn width(&self) -> u32 {
        self.width
    }

    pub(crate) const fn max(&self) -> u64 {
        self.max
    }

    /// How the row is shown.
    pub const fn format(&self) -> Format {
        self.format
    }

    /// Whether the row's [`Value`](super::Value) is bytes and not an integer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn is_bytes(&self) -> bool {
        self.format.is_bytes()
    }

    /// The number that the bits of a [`Signed`](Format::Signed) row stand for.
    pub const fn signed(&self, bits: u64) -> i64 {
        sign_extend(bits, self.width)
    }

    /// The named values of a code, or the named bits of a set of flags.
    pub fn codes(&self) -> impl Iterator<Item = (u64, &'a str)> + use<'a> {
        self.codes.iter().copied()
    }

    pub(crate) const fn code_list(&self) -> &'a [(u64, &'a str)] {
        self.codes
    }

    /// Whether the row displays as `name`.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let offset = || name.strip_prefix("reserved_")?.parse().ok();
        if self.reserved { offset() == Some(self.offset) } else { self.name == name }
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "reserved_{}", self.offset),
        }
    }
}
