//! Tables that are made of other tables alone. Unlike a table nested by `layout!`, such a struct has no
//! hidden field, and the names of its rows are joined by `_`.

use super::Layout;
use super::declaration::Declared;

/// The rows for parts that follow one another.
pub(crate) const fn in_turn<const N: usize>(
    mut parts: [Declared; N],
    layouts: [&Layout<'_>; N],
) -> [Declared; N] {
    let (mut index, mut offset) = (0, 0);
    while index < N {
        let width = layouts[index].size() as u32 * 8;
        parts[index].field = parts[index].field.placed(offset, width);
        (index, offset) = (index + 1, offset + width);
    }
    parts
}

/// Declares a table whose fields are whole tables of one order.
macro_rules! composite {
    (
        $(#[$meta:meta])*
        pub struct $Table:ident as $label:literal {
            $($(#[$part_meta:meta])* $part:ident : $Part:ty,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $Table {
            $($(#[$part_meta])* pub $part: $Part,)*
        }

        impl $Table {
            /// The packed size in bytes.
            pub const SIZE: usize = 0 $(+ <$Part>::SIZE)*;

            /// The rows of all the parts.
            pub const LAYOUT: &'static $crate::table::Layout<'static> = {
                use $crate::table::__private::Declared;
                const ORDER: $crate::table::Order = [$(<$Part>::LAYOUT.order()),*][0];
                const PARTS: &[Declared] = &$crate::table::in_turn(
                    [$(Declared::at(0, 0).named::<$Part>(stringify!($part))),*],
                    [$(<$Part>::LAYOUT),*],
                );
                const ROWS: &[$crate::table::Field<'_>] = $crate::__flatten!((PARTS, ORDER, "_"));
                &match $crate::table::Layout::new($label, Self::SIZE, ORDER, ROWS) {
                    Ok(layout) => layout.with_defaults(
                        $crate::table::__private::nests_defaults(PARTS),
                        |buf| Self::default().pack(buf),
                    ),
                    Err(_) => panic!("the parts do not make a table"),
                }
            };

            /// Writes all the parts to the start of `buf` and returns their size.
            ///
            /// # Errors
            ///
            /// If `buf` is short or a value is too wide for its field. Nothing is written then.
            #[inline]
            pub fn pack(&self, buf: &mut [u8]) -> $crate::Result<usize> {
                $crate::table::Table::pack(self, buf)
            }

            /// Reads all the parts from the start of `bytes`.
            ///
            /// # Errors
            ///
            /// If `bytes` is short.
            #[inline]
            pub fn unpack(bytes: &[u8]) -> $crate::Result<Self> {
                $crate::table::Table::unpack(bytes)
            }
        }

        #[allow(unused_assignments, reason = "the cursor also moves past the last part")]
        impl $crate::table::Table for $Table {
            const LAYOUT: &'static $crate::table::Layout<'static> = $Table::LAYOUT;
            const ZERO: Self = Self { $($part: <$Part>::ZERO),* };
            const DEFAULT: Self = Self { $($part: <$Part>::DEFAULT),* };

            #[inline]
            fn check(&self) -> $crate::Result<()> {
                let mut at = 0;
                $(
                    self.$part.check().map_err(|error| error.at(at))?;
                    at += <$Part>::SIZE;
                )*
                Ok(())
            }

            #[inline]
            fn unpack(mut bytes: &[u8]) -> $crate::Result<Self> {
                <Self as $crate::table::Table>::require(bytes)?;
                $(
                    let $part = <$Part>::load(bytes);
                    bytes = bytes.get(<$Part>::SIZE..).unwrap_or_default();
                )*
                Ok(Self { $($part),* })
            }

            #[inline]
            fn store(&self, mut buf: &mut [u8]) {
                $(
                    self.$part.store(buf);
                    buf = buf.get_mut(<$Part>::SIZE..).unwrap_or_default();
                )*
            }
        }

        $crate::__nestable!($Table);
    };
}
pub(crate) use composite;
