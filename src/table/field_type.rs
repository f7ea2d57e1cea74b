//! The Rust types that a row can have.

use core::net::{Ipv4Addr, Ipv6Addr};

use super::bits::{Order, Place, max_value, sign_extend};
use super::notes::TypeNotes;
use super::writer::Writer;
use super::{Field, Format, Layout, Table};
use crate::ErrorKind;

/// A type that a row of [`layout!`](crate::layout) can have.
///
/// These are `bool`, `u8` to `u128`, `i8` to `i64`, [`Ipv4Addr`], [`Ipv6Addr`],
/// [`Mac`](crate::header::Mac), [`Gid`](crate::header::Gid), whatever [`codes!`](crate::codes),
/// [`flags!`](crate::flags) and `layout!` itself make, and arrays of any of them. Only they implement
/// this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a row",
    note = "use `bool`, an integer, an address, `codes!`, `flags!`, a table, or an array of those"
)]
pub trait FieldType: Copy + Eq + core::hash::Hash + core::fmt::Debug + 'static {
    #[doc(hidden)]
    const BITS: u32;
    #[doc(hidden)]
    const FORMAT: Format;
    #[doc(hidden)]
    const CLEARED: Self;
    /// What a row of this type starts from.
    #[doc(hidden)]
    const INITIAL: Self = Self::CLEARED;
    #[doc(hidden)]
    const CODES: &'static [(u64, &'static str)] = &[];
    #[doc(hidden)]
    const NOTES: TypeNotes<Layout<'static>> = TypeNotes::Plain;
    #[doc(hidden)]
    const SHAPE: Shape = Shape::Single(Field::of::<Self>("", 0, Self::BITS));

    #[doc(hidden)]
    fn from_place(place: &Place, bytes: &[u8]) -> Self;

    /// The value of an integer. Bytes give 0.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_bits(self) -> u64 {
        0
    }

    /// An integer that may be wider than 64 bits, for a value in two parts.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_wide_bits(self) -> u128 {
        self.to_bits().into()
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_wide_bits(_bits: u128, _width: u32) -> Self {
        Self::CLEARED
    }

    /// The first value that is too wide for its share of `width` bits.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn misfit(self, width: u32) -> Option<Misfit> {
        let (found, expected) = (self.to_bits(), max_value(width));
        let kind = ErrorKind::TooWide;
        if found > expected { Some(Misfit { bit: 0, kind, found, expected }) } else { None }
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn replace_at(self, place: &Place, buf: &mut [u8]) {
        place.replace(buf, self.to_bits());
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_to(self, width: u32, writer: &mut Writer<'_>) {
        writer.int(self.to_bits(), width);
    }

    /// The same for a row that is declared as an array.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_elements_to(self, width: u32, writer: &mut Writer<'_>) {
        self.append_to(width, writer);
    }
}

impl<'a> Field<'a> {
    /// A row that holds a `T`, such as an address or a [`codes!`](crate::codes) type.
    pub const fn of<T: FieldType>(name: &'a str, offset: u32, width: u32) -> Self {
        let mut row = Self::build(name, offset, width, T::FORMAT, T::BITS);
        row.codes = T::CODES;
        row
    }
}

/// What a type that a row can have is made of.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// An integer or a string of bytes. The row has the type's own width.
    Single(Field<'static>),
    /// A table within a table.
    Table(&'static Layout<'static>),
    /// This many elements, which share the row's width evenly.
    Array(&'static Shape, usize),
}

/// A type whose arrays have a row for each element. An array of `u8` is one row of bytes instead.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the element of a row")]
pub trait Element: FieldType {}

/// A value that does not fit, and the bit at which its place starts within the declared row.
#[derive(Clone, Copy, Debug)]
pub struct Misfit {
    pub(super) bit: u32,
    pub(super) kind: ErrorKind,
    pub(super) found: u64,
    pub(super) expected: u64,
}

impl Misfit {
    /// The first value of a nested table that does not fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_table<H: Table>(table: &H) -> Option<Self> {
        let error = table.check().err()?;
        let (kind, found, expected) = (error.kind(), error.found(), error.expected());
        Some(Self { bit: H::LAYOUT.bit_of(error.field()?), kind, found, expected })
    }
}

impl FieldType for bool {
    const BITS: u32 = 1;
    const FORMAT: Format = Format::Decimal;
    const CLEARED: Self = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_place(place: &Place, bytes: &[u8]) -> Self {
        place.load(bytes) != 0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_bits(self) -> u64 {
        self as u64
    }
}

// A table whose row is wider than its type does not compile, so no cast below loses a bit.

macro_rules! unsigned_types {
    ($($Int:ty),*) => {$(
        impl FieldType for $Int {
            const BITS: u32 = <$Int>::BITS;
            const FORMAT: Format = Format::Decimal;
            const CLEARED: Self = 0;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_place(place: &Place, bytes: &[u8]) -> Self {
                place.load(bytes) as $Int
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn to_bits(self) -> u64 {
                self as u64
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_wide_bits(bits: u128, _: u32) -> Self {
                bits as $Int
            }
        }
    )*};
}
unsigned_types!(u8, u16, u32, u64);

macro_rules! signed_types {
    ($($Int:ty),*) => {$(
        impl FieldType for $Int {
            const BITS: u32 = <$Int>::BITS;
            const FORMAT: Format = Format::Signed;
            const CLEARED: Self = 0;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_place(place: &Place, bytes: &[u8]) -> Self {
                sign_extend(place.load(bytes), place.width()) as $Int
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn to_bits(self) -> u64 {
                i64::from(self).cast_unsigned()
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_wide_bits(bits: u128, width: u32) -> Self {
                sign_extend(bits as u64, width) as $Int
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn misfit(self, width: u32) -> Option<Misfit> {
                let (found, expected) = (self.to_bits(), max_value(width) >> 1);
                let misfit = Misfit { bit: 0, kind: ErrorKind::OutOfRange, found, expected };
                (sign_extend(found, width) != i64::from(self)).then_some(misfit)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn replace_at(self, place: &Place, buf: &mut [u8]) {
                place.replace(buf, self.to_bits() & max_value(place.width()));
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn append_to(self, width: u32, writer: &mut Writer<'_>) {
                writer.int(self.to_bits() & max_value(width), width);
            }
        }
    )*};
}
signed_types!(i8, i16, i32, i64);

/// Above 64 bits, the low 64 and the rest are read and written apart.
impl FieldType for u128 {
    const BITS: u32 = u128::BITS;
    const FORMAT: Format = Format::Decimal;
    const CLEARED: Self = 0;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_place(place: &Place, bytes: &[u8]) -> Self {
        match place.halves() {
            Some([high, low]) => Self::from(high.load(bytes)) << 64 | Self::from(low.load(bytes)),
            None => place.load(bytes).into(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_bits(self) -> u64 {
        self as u64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_wide_bits(self) -> u128 {
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_wide_bits(bits: u128, _: u32) -> Self {
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn misfit(self, width: u32) -> Option<Misfit> {
        let (found, expected) = ((Self::BITS - self.leading_zeros()).into(), width.into());
        let misfit = Misfit { bit: 0, kind: ErrorKind::TooManyBits, found, expected };
        (found > expected).then_some(misfit)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn replace_at(self, place: &Place, buf: &mut [u8]) {
        let Some([high, low]) = place.halves() else { return place.replace(buf, self as u64) };
        high.replace(buf, (self >> 64) as u64);
        low.replace(buf, self as u64);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_to(self, width: u32, writer: &mut Writer<'_>) {
        let Some(upper @ 1..) = width.checked_sub(64) else {
            return writer.int(self as u64, width);
        };
        let (high, low) = (((self >> 64) as u64, upper), (self as u64, 64));
        for (bits, width) in
            if writer.order() == Order::Network { [high, low] } else { [low, high] }
        {
            writer.int(bits, width);
        }
    }
}

/// Implements [`FieldType`] for an address that is `$len` bytes in memory order.
macro_rules! byte_string_type {
    ($Type:ty, $len:expr, $format:ident, $zero:expr) => {
        impl $crate::table::__private::Element for $Type {}

        impl $crate::table::FieldType for $Type {
            const BITS: u32 = $len * 8;
            const FORMAT: $crate::table::Format = $crate::table::Format::$format;
            const CLEARED: Self = $zero;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_place(place: &$crate::table::__private::Place, bytes: &[u8]) -> Self {
                Self::from(place.load_bytes::<$len>(bytes))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn replace_at(self, place: &$crate::table::__private::Place, buf: &mut [u8]) {
                place.replace_bytes::<$len>(buf, self.octets());
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn append_to(self, _: u32, writer: &mut $crate::table::__private::Writer<'_>) {
                writer.array::<$len>(self.octets());
            }
        }
    };
}
pub(crate) use byte_string_type;

byte_string_type!(Ipv4Addr, 4, Ipv4, Ipv4Addr::UNSPECIFIED);
byte_string_type!(Ipv6Addr, 16, Ipv6, Ipv6Addr::UNSPECIFIED);

macro_rules! elements {
    ($($Type:ty),*) => { $(impl Element for $Type {})* };
}
elements!(bool, u16, u32, u64, u128, i8, i16, i32, i64);
