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
/// - A type can be another table or an array, whose elements share the width evenly. `[u8; N]` is one
///   row of bytes, unless `Hex` or `Decimal` makes it an array of integers.
/// - `=> value` after a row is its default, in `Default` and wherever a header is left to its defaults.
/// - `..name.lo = bit offset, width;` holds the lower bits of the integer `name`, whose own row then
///   holds the upper ones. `..name.hi` is the reverse.
/// - `_` marks reserved bits. They survive unpacking and packing in a hidden field, so write
///   `..Default::default()` in a struct literal and `..` in a pattern.
/// - Rows come in order and cover every bit once. Rows of bytes, and reserved rows wider than 64
///   bits, are whole bytes. A table that breaks a rule does not compile, and the message names
///   the row.
///
/// The struct gets `SIZE`, `LAYOUT`, `pack`, `unpack`, an [`Accessor`](crate::table::Accessor)
/// named after each field, and [`Table`](crate::table::Table). It is `Copy`, `Eq`, `Hash` and
/// `Debug`, and its `Default` is zeros but for the rows that say otherwise. No row can be called `pack` or `unpack`.
#[macro_export]
macro_rules! layout {
    ($(
        $(#[$($meta:tt)*])*
        $vis:vis struct $Table:ident $(as $label:literal)? : $size:literal bytes, $order:ident
            // Words that only make the struct larger. See `Envelope`.
            $(, @spare $spare:literal)? {$(
            // `$reserved` never matches. It is here so that reserved rows can be repeated over.
            $(_ $(@$reserved:tt)?)?
            $(.. $whole:ident . $part:ident)?
            $($(#[$($field_meta:tt)*])* $field:ident : $Type:ty)?
            = $offset:expr, $width:expr $(, $format:ident)? $(=> $initial:expr)?;
        )*}
    )*) => {$(
        $(#[$($meta)*])*
        #[doc = concat!("\n\n", stringify!($size), " bytes in `", stringify!($order), "` order:")]
        #[doc = "\n| Bit | Width | Field | Default, if not 0 |\n|--:|--:|---|---|"]
        $(#[doc = concat!(
            "| ", stringify!($offset), " | ", stringify!($width), " | "
            $(, "`", stringify!($field), "`")? $($(@$reserved)?, "reserved")?
            $(, "`", stringify!($whole), "_", stringify!($part), "`")?, " | "
            $(, "`", stringify!($initial), "`")?, " |"
        )])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(clippy::manual_non_exhaustive)]
        $vis struct $Table {
            $($(
                $(#[$($field_meta)*])*
                #[doc = concat!("\n\nBit ", stringify!($offset), ", width ", stringify!($width), ".")]
                pub $field: $Type,
            )?)*
            #[doc(hidden)]
            pub _reserved: $crate::table::__private::Reserved<$Table>,
        }

        impl $crate::table::__private::HasReserved for $Table {
            type Bytes = [u8; $crate::table::__private::room(
                &[$($($(@$reserved)? ($offset, $width),)?)*],
                $size,
            )];
            const ZEROS: Self::Bytes = [0; ::core::mem::size_of::<Self::Bytes>()];
            const MASK: &'static [u8] = &$crate::table::__private::mask::<{ ::core::mem::size_of::<<$Table as $crate::table::__private::HasReserved>::Bytes>() }>(
                $crate::table::Order::$order,
                &[$($($(@$reserved)? ($offset, $width),)?)*],
            );
            type Spare = ($([u32; $spare],)?);
            const SPARE: Self::Spare = ($([0; $spare],)?);
        }

        impl $crate::table::__private::Declaration for $Table {
            const ROWS: &'static [$crate::table::__private::Declared] = &[$(
                $crate::table::__private::Declared::at($offset, $width)
                    $(.named::<$Type>(stringify!($field)))?
                    $(.part_of(stringify!($whole), $crate::table::__private::Part::$part))?
                    $(.shown_as($crate::table::Format::$format))?
            ),*];
        }

        #[allow(long_running_const_eval)]
        const _: () = if let ::core::option::Option::Some(complaint) =
            $crate::table::__private::complaint(
                $Table::LAYOUT,
                <$Table as $crate::table::__private::Declaration>::ROWS,
            )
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
                    $crate::__flatten!((
                        <$Table as $crate::table::__private::Declaration>::ROWS,
                        $crate::table::Order::$order,
                        ".",
                    )),
                )
                .with_defaults(
                    !<[&str]>::is_empty(&[$($(stringify!($initial),)?)*])
                        || $crate::table::__private::nests_defaults(
                            <$Table as $crate::table::__private::Declaration>::ROWS,
                        ),
                    |buf| <$Table as $crate::table::Table>::DEFAULT.pack(buf),
                )
                .with_notes({
                    static __NOTES: $crate::table::__private::Notes<$crate::table::Layout<'static>> =
                        $crate::table::__private::Notes {
                            docs: concat!(
                                $($crate::__doc_line!($($meta)*),)*
                                $($(
                                    "\0", stringify!($field), "\0",
                                    $($crate::__doc_line!($($field_meta)*),)*
                                )?)*
                            ),
                            types: &[$($(<$Type as $crate::table::FieldType>::NOTES,)?)*],
                        };
                    &__NOTES
                });

            $($(
                #[doc = concat!("Reads or changes `", stringify!($field), "` in place.")]
                pub const $field: $crate::table::Accessor<Self, $Type> =
                    $crate::table::Accessor::at(
                        <Self as $crate::table::__private::Declaration>::ROWS,
                        &const {
                            let rows = <Self as $crate::table::__private::Declaration>::ROWS;
                            $crate::table::__private::Declared::starting_at(rows, $offset).field()
                        },
                    );
            )?)*

            /// Writes the table to the start of `buf` and returns its size.
            ///
            /// # Errors
            ///
            /// If `buf` is short or a value is too wide for its field. Nothing is written then.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn pack(&self, buf: &mut [u8]) -> $crate::Result<usize> {
                <Self as $crate::table::Table>::pack(self, buf)
            }

            /// Reads the table from the start of `bytes`, reserved bits included.
            ///
            /// # Errors
            ///
            /// If `bytes` is short.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn unpack(bytes: &[u8]) -> $crate::Result<Self> {
                <Self as $crate::table::Table>::unpack(bytes)
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl $crate::table::Table for $Table {
            const LAYOUT: &'static $crate::table::Layout<'static> = $Table::LAYOUT;
            const ZERO: Self = Self {
                $($($field: <$Type as $crate::table::FieldType>::CLEARED,)?)*
                _reserved: $crate::table::__private::Reserved::ZERO,
            };
            const DEFAULT: Self = {
                let mut table = Self {
                    $($($field: <$Type as $crate::table::FieldType>::INITIAL,)?)*
                    _reserved: $crate::table::__private::Reserved::ZERO,
                };
                $($crate::__start_from!(table $(. $field)? $(=> $initial)?);)*
                table
            };

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn check(&self) -> $crate::Result<()> {
                $($(if const { $Table::$field.can_misfit() } {
                    $Table::$field.check(self.$field)?;
                })?)*
                ::core::result::Result::Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn unpack(bytes: &[u8]) -> $crate::Result<Self> {
                <Self as $crate::table::Table>::require(bytes)?;
                // The struct is built directly in the result. Returned from a helper, a small struct would be shifted
                // into one register and out again.
                ::core::result::Result::Ok(Self {
                    $($($field: $Table::$field.load(bytes),)?)*
                    _reserved: $crate::table::__private::Reserved::of(bytes),
                })
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn store(&self, buf: &mut [u8]) {
                let mut writer = self._reserved.writer($crate::table::Order::$order, buf);
                $(
                    $($Table::$field.append(self.$field, false, &mut writer);)?
                    $($Table::$whole.append(self.$whole, true, &mut writer);)?
                    $($(@$reserved)?
                        self._reserved.restore::<{ $crate::table::__private::whole_bytes($width) }>(
                            $offset, $width, &mut writer,
                        );
                    )?
                )*
                writer.flush();
            }
        }

        impl ::core::default::Default for $Table {
            #[inline]
            fn default() -> Self {
                <Self as $crate::table::Table>::DEFAULT
            }
        }

        $crate::__nestable!($Table);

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

/// Gives a row the value that it starts from, if it has one.
#[doc(hidden)]
#[macro_export]
macro_rules! __start_from {
    ($table:ident $(. $field:ident)?) => {};
    ($table:ident . $field:ident => $initial:expr) => {
        $table.$field = $initial
    };
    ($table:ident => $initial:expr) => {
        ::core::compile_error!("only a row with a name and a type can have a value to start from")
    };
}

/// Lets a table be the type of another table's row.
#[doc(hidden)]
#[macro_export]
macro_rules! __nestable {
    ($Table:ident) => {
        impl $crate::table::__private::Element for $Table {}

        impl $crate::table::FieldType for $Table {
            const BITS: u32 = $Table::SIZE as u32 * 8;
            const FORMAT: $crate::table::Format = $crate::table::Format::Bytes;
            const CLEARED: Self = <Self as $crate::table::Table>::ZERO;
            const INITIAL: Self = <Self as $crate::table::Table>::DEFAULT;
            const NOTES: $crate::table::__private::TypeNotes<$crate::table::Layout<'static>> =
                $crate::table::__private::TypeNotes::Table($Table::LAYOUT);
            const SHAPE: $crate::table::__private::Shape =
                $crate::table::__private::Shape::Table($Table::LAYOUT);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from_place(place: &$crate::table::__private::Place, bytes: &[u8]) -> Self {
                <Self as $crate::table::Table>::load(place.nested(bytes))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn misfit(self, _: u32) -> ::core::option::Option<$crate::table::__private::Misfit> {
                $crate::table::__private::Misfit::in_table(&self)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn replace_at(self, place: &$crate::table::__private::Place, buf: &mut [u8]) {
                $crate::table::Table::store(&self, place.nested_mut(buf));
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn append_to(self, _: u32, writer: &mut $crate::table::__private::Writer<'_>) {
                if let ::core::option::Option::Some(target) = writer.take($Table::SIZE) {
                    $crate::table::Table::store(&self, target);
                }
            }
        }
    };
}
