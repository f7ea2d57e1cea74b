//! The macros for integers whose values or bits have names.

/// Declares integer types with named values, for use in [`layout!`](crate::layout).
///
/// Each is a newtype with constants and not an enum, so a value without a name is kept, and naming
/// it later changes nothing that a `match` catches.
///
/// ```
/// ibpack::codes! {
///     /// What a descriptor asks for.
///     pub struct Verb(u8) {
///         /// Do nothing.
///         NOP = 0,
///         SEND = 0x0a,
///     }
/// }
///
/// assert_eq!(Verb(0x0a), Verb::SEND);
/// assert_eq!(Verb::SEND.name(), Some("SEND"));
/// assert_eq!(Verb(0x7f).to_string(), "0x7f");
/// ```
#[macro_export]
macro_rules! codes {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $Code:ident($Int:ty) { $($constants:tt)* }
    )*) => {$(
        $crate::__named_integer! {
            Code, write_code, $(#[$meta])* $vis struct $Code($Int) { $($constants)* }
        }

        #[allow(dead_code)]
        impl $Code {
            /// The name of the constant with this value, if there is one.
            pub fn name(self) -> ::core::option::Option<&'static str> {
                let mut codes = <Self as $crate::table::FieldType>::CODES.iter();
                codes.find(|code| code.0 == u64::from(self.0)).map(|code| code.1)
            }
        }
    )*};
}

/// Declares integer types with named bits, for use in [`layout!`](crate::layout).
///
/// Bits without a name are kept. `!` sets those too, so use it only to mask with `&`.
///
/// ```
/// ibpack::flags! {
///     /// What a peer may do.
///     pub struct Access(u8) {
///         READ = 0x01,
///         WRITE = 0x02,
///     }
/// }
///
/// let access = Access::READ | Access::WRITE | Access(0x80);
/// assert!(access.contains(Access::WRITE));
/// assert_eq!((access & !Access::READ).to_string(), "WRITE|0x80");
/// ```
#[macro_export]
macro_rules! flags {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $Flags:ident($Int:ty) { $($constants:tt)* }
    )*) => {$(
        $crate::__named_integer! {
            Flags, write_flags, $(#[$meta])* $vis struct $Flags($Int) { $($constants)* }
        }

        #[allow(dead_code)]
        impl $Flags {
            /// Whether every bit of `bits` is set.
            #[inline]
            pub const fn contains(self, bits: Self) -> bool {
                self.0 & bits.0 == bits.0
            }
        }

        impl ::core::ops::BitOr for $Flags {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::core::ops::BitOrAssign for $Flags {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl ::core::ops::BitAnd for $Flags {
            type Output = Self;
            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl ::core::ops::Not for $Flags {
            type Output = Self;
            #[inline]
            fn not(self) -> Self {
                Self(!self.0)
            }
        }
    )*};
}

/// What `codes!` and `flags!` have in common.
#[doc(hidden)]
#[macro_export]
macro_rules! __named_integer {
    (
        $format:ident, $write:ident,
        $(#[$meta:meta])*
        $vis:vis struct $Type:ident($Int:ty) {
            $($(#[$($constant_meta:tt)*])* $NAME:ident = $value:expr),* $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        $vis struct $Type(pub $Int);

        #[allow(dead_code)]
        impl $Type {
            $(
                $(#[$($constant_meta)*])*
                #[doc = concat!("\n\nValue `", stringify!($value), "`.")]
                pub const $NAME: Self = Self($value);
            )*
        }

        impl $crate::table::__private::Element for $Type {}

        impl $crate::table::FieldType for $Type {
            const BITS: u32 = <$Int>::BITS;
            const FORMAT: $crate::table::Format = $crate::table::Format::$format;
            const CLEARED: Self = Self(0);
            const CODES: &'static [(u64, &'static str)] =
                &[$(($Type::$NAME.0 as u64, stringify!($NAME))),*];
            const NOTES: $crate::table::__private::TypeNotes<$crate::table::Layout<'static>> =
                $crate::table::__private::TypeNotes::Codes(&concat!($(
                    "\0", stringify!($NAME), "\0", $($crate::__doc_line!($($constant_meta)*),)*
                )*));

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_place(place: &$crate::table::__private::Place, bytes: &[u8]) -> Self {
                Self($crate::table::FieldType::from_place(place, bytes))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn to_bits(self) -> u64 {
                $crate::table::FieldType::to_bits(self.0)
            }
        }

        impl ::core::fmt::Display for $Type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                let codes = <Self as $crate::table::FieldType>::CODES;
                $crate::table::__private::$write(f, u64::from(self.0), codes)
            }
        }

        impl ::core::fmt::Debug for $Type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::write!(f, "{}({})", stringify!($Type), self)
            }
        }
    };
}
