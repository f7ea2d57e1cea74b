//! The Rust types that a row can have.

use core::net::{Ipv4Addr, Ipv6Addr};

use super::Format;
use super::bits::Place;
use super::writer::Writer;

/// A type that a row of [`layout!`](crate::layout) can have.
///
/// These are `bool`, `u8` to `u64`, `[u8; N]`, [`Ipv4Addr`], [`Ipv6Addr`],
/// [`Mac`](crate::header::Mac), [`Gid`](crate::header::Gid), and whatever
/// [`codes!`](crate::codes) and [`flags!`](crate::flags) make. Only they implement this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a row",
    note = "use `bool`, an unsigned integer, `[u8; N]`, an address, or `codes!` or `flags!`"
)]
pub trait FieldType: Copy + Eq + core::hash::Hash + core::fmt::Debug + 'static {
    #[doc(hidden)]
    const BITS: u32;
    #[doc(hidden)]
    const FORMAT: Format;
    #[doc(hidden)]
    const ZERO: Self;
    #[doc(hidden)]
    const CODES: &'static [(u64, &'static str)] = &[];

    #[doc(hidden)]
    fn load(place: &Place, bytes: &[u8]) -> Self;

    /// The value of an integer, for range checks. Bytes always fit and give 0.
    #[doc(hidden)]
    fn to_bits(self) -> u64;

    #[doc(hidden)]
    #[inline(always)]
    fn replace(self, place: &Place, buf: &mut [u8]) {
        place.replace(buf, self.to_bits());
    }

    #[doc(hidden)]
    #[inline(always)]
    fn append(self, width: u32, writer: &mut Writer<'_>) {
        writer.int(self.to_bits(), width);
    }
}

impl FieldType for bool {
    const BITS: u32 = 1;
    const FORMAT: Format = Format::Decimal;
    const ZERO: Self = false;

    #[inline(always)]
    fn load(place: &Place, bytes: &[u8]) -> Self {
        place.load(bytes) != 0
    }

    #[inline(always)]
    fn to_bits(self) -> u64 {
        self as u64
    }
}

macro_rules! integer_types {
    ($($Int:ty),*) => {$(
        impl FieldType for $Int {
            const BITS: u32 = <$Int>::BITS;
            const FORMAT: Format = Format::Decimal;
            const ZERO: Self = 0;

            #[inline(always)]
            fn load(place: &Place, bytes: &[u8]) -> Self {
                // A table whose row is wider than its type does not compile.
                place.load(bytes) as $Int
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integer_types!(u8, u16, u32, u64);

/// Implements [`FieldType`] for a type that is `$len` bytes in memory order.
macro_rules! byte_string_type {
    ($(const $N:ident,)? $Type:ty, $len:expr, $format:ident, $zero:expr) => {
        impl $(<const $N: usize>)? $crate::table::FieldType for $Type {
            const BITS: u32 = $len as u32 * 8;
            const FORMAT: $crate::table::Format = $crate::table::Format::$format;
            const ZERO: Self = $zero;

            #[inline(always)]
            fn load(place: &$crate::table::__private::Place, bytes: &[u8]) -> Self {
                Self::from(place.load_bytes::<$len>(bytes))
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                0
            }

            #[inline(always)]
            fn replace(self, place: &$crate::table::__private::Place, buf: &mut [u8]) {
                place.replace_bytes::<$len>(buf, self.octets());
            }

            #[inline(always)]
            fn append(self, _: u32, writer: &mut $crate::table::__private::Writer<'_>) {
                writer.array::<$len>(self.octets());
            }
        }
    };
}
pub(crate) use byte_string_type;

/// Lets plain arrays share the implementation for addresses.
trait Octets: Sized {
    #[inline(always)]
    fn octets(self) -> Self {
        self
    }
}
impl<const N: usize> Octets for [u8; N] {}

byte_string_type!(const N, [u8; N], N, Bytes, [0; N]);
byte_string_type!(Ipv4Addr, 4, Ipv4, Ipv4Addr::UNSPECIFIED);
byte_string_type!(Ipv6Addr, 16, Ipv6, Ipv6Addr::UNSPECIFIED);
