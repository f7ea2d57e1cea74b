//! The macro that turns a table into a struct.

/// Declares tables. Each becomes a plain struct that packs and unpacks as fast as shifts do.
///
/// ```
/// use ibpack::header::Mac;
///
/// ibpack::layout! {
///     /// The doorbell of an imaginary adapter.
///     pub struct Doorbell as "acme.doorbell": 12 bytes, LittleEndian {
///         /// Queue to look at.
///         queue: u32  = 0, 20;
///         _           = 20, 11;
///         arm: bool   = 31, 1;
///         key: u16    = 32, 16, Hex;
///         peer: Mac   = 48, 48;
///     }
/// }
///
/// let mut buf = [0; Doorbell::SIZE];
/// Doorbell { queue: 0x1_0203, arm: true, ..Default::default() }.pack(&mut buf)?;
/// assert_eq!(buf[..4], [0x03, 0x02, 0x01, 0x80]);
/// # Ok::<(), ibpack::Error>(())
/// ```
///
/// - The heading gives the size and an [`Order`](crate::table::Order). `as "name"` is the name in
///   errors and dumps, which is otherwise the struct's.
/// - A row is `name: Type = bit offset, width;` with any [`FieldType`](crate::table::FieldType).
///   A last word of `Hex`, `Decimal` or `Text` overrides its [`Format`](crate::table::Format).
/// - `_` marks reserved bits. They survive unpacking and packing in a hidden field, so write
///   `..Default::default()` in a struct literal and `..` in a pattern.
/// - Rows come in order and cover every bit once. Rows of bytes, and reserved rows wider than 64
///   bits, are whole bytes. A table that breaks a rule does not compile, and the message names
///   the row.
///
/// The struct gets `SIZE`, `LAYOUT`, `pack`, `unpack`, an [`Accessor`](crate::table::Accessor)
/// named after each field, and [`Table`](crate::table::Table). It is `Copy`, `Eq`, `Hash` and
/// `Debug`, and its `Default` is all zeros. No row can be called `pack` or `unpack`.
#[macro_export]
macro_rules! layout {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $Table:ident $(as $label:literal)? : $size:literal bytes, $order:ident {$(
            // `$reserved` never matches. It is here so that reserved rows can be repeated over.
            $(_ $(@$reserved:tt)?)?
            $($(#[$field_meta:meta])* $field:ident : $Type:ty)?
            = $offset:expr, $width:expr $(, $format:ident)?;
        )*}
    )*) => {$(
        $(#[$meta])*
        #[doc = concat!("\n\n", stringify!($size), " bytes in `", stringify!($order), "` order:")]
        #[doc = "\n| Bit | Width | Field |\n|--:|--:|---|"]
        $(#[doc = concat!(
            "| ", stringify!($offset), " | ", stringify!($width), " | "
            $(, "`", stringify!($field), "`")? $($(@$reserved)?, "reserved")?, " |"
        )])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(clippy::manual_non_exhaustive)]
        $vis struct $Table {
            $($(
                $(#[$field_meta])*
                #[doc = concat!("\n\nBit ", stringify!($offset), ", width ", stringify!($width), ".")]
                pub $field: $Type,
            )?)*
            #[doc(hidden)]
            pub _reserved: $crate::table::__private::Reserved<$Table>,
        }

        impl $crate::table::__private::HasReserved for $Table {
            type Bytes = [u8; $crate::table::__private::room(
                0 $($($(@$reserved)? + $crate::table::__private::stored_len($width))?)*,
                $size,
            )];
            const ZEROS: Self::Bytes = [0; ::core::mem::size_of::<Self::Bytes>()];
        }

        const _: () = if let ::core::option::Option::Some(complaint) =
            $crate::table::__private::complaint($Table::LAYOUT)
        {
            ::core::panic!("{}", complaint.as_str())
        };

        #[allow(non_upper_case_globals, dead_code)]
        impl $Table {
            /// The packed size in bytes.
            pub const SIZE: usize = $size;

            /// The table's rows.
            pub const LAYOUT: &'static $crate::table::Layout<'static> =
                &$crate::table::Layout::compiled(
                    [$($label,)? stringify!($Table)][0],
                    $size,
                    $crate::table::Order::$order,
                    &[$(
                        $crate::table::Field::reserved($offset, $width)
                            $(.named::<$Type>(stringify!($field)))?
                            $(.shown_as($crate::table::Format::$format))?
                    ),*],
                );

            $($(
                #[doc = concat!("Reads or changes `", stringify!($field), "` in place.")]
                pub const $field: $crate::table::Accessor<Self, $Type> =
                    $crate::table::Accessor::at($offset);
            )?)*

            /// Writes the table to the start of `buf` and returns its size.
            ///
            /// # Errors
            ///
            /// If `buf` is short or a value is too wide for its field. Nothing is written then.
            #[inline(always)]
            pub fn pack(&self, buf: &mut [u8]) -> $crate::Result<usize> {
                <Self as $crate::table::Table>::pack(self, buf)
            }

            /// Reads the table from the start of `bytes`, reserved bits included.
            ///
            /// # Errors
            ///
            /// If `bytes` is short.
            #[inline(always)]
            pub fn unpack(bytes: &[u8]) -> $crate::Result<Self> {
                <Self as $crate::table::Table>::unpack(bytes)
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl $crate::table::Table for $Table {
            const LAYOUT: &'static $crate::table::Layout<'static> = $Table::LAYOUT;

            // Unoptimised builds keep these three out of line, where they compile much faster.
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn check(&self) -> $crate::Result<()> {
                $($($Table::$field.check(self.$field)?;)?)*
                ::core::result::Result::Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn unpack(bytes: &[u8]) -> $crate::Result<Self> {
                <Self as $crate::table::Table>::require(bytes)?;
                let (mut kept, mut at) = ($crate::table::__private::Reserved::<Self>::ZERO, 0_usize);
                $($($(@$reserved)?
                    kept.keep::<{ $crate::table::__private::stored_len($width) }>(
                        &mut at,
                        &const {
                            let order = $crate::table::Order::$order;
                            $crate::table::__private::Place::new(order, $size, $offset, $width)
                        },
                        bytes,
                    );
                )?)*
                // Built right in the result. Returned from a helper, a small struct would be shifted
                // into one register and out again.
                ::core::result::Result::Ok(Self {
                    $($($field: $Table::$field.load(bytes),)?)*
                    _reserved: kept,
                })
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn store(&self, buf: &mut [u8]) {
                let order = $crate::table::Order::$order;
                let mut writer = $crate::table::__private::Writer::new(order, buf);
                let mut at = 0_usize;
                $(
                    $($crate::table::FieldType::append(self.$field, $width, &mut writer);)?
                    $($(@$reserved)?
                        self._reserved.restore::<{ $crate::table::__private::stored_len($width) }>(
                            &mut at, $width, &mut writer,
                        );
                    )?
                )*
                writer.flush();
            }
        }

        impl ::core::default::Default for $Table {
            #[inline]
            fn default() -> Self {
                Self {
                    $($($field: <$Type as $crate::table::FieldType>::ZERO,)?)*
                    _reserved: $crate::table::__private::Reserved::ZERO,
                }
            }
        }

        impl ::core::fmt::Debug for $Table {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                let mut out = f.debug_struct(stringify!($Table));
                $($(out.field($Table::$field.field().name().unwrap_or(""), &self.$field);)?)*
                if self._reserved != $crate::table::__private::Reserved::ZERO {
                    out.field("reserved", &self._reserved);
                }
                out.finish()
            }
        }
    )*};
}
