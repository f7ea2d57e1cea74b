//! Tables that are made of other tables, with the parts' names flattened.

use super::{Field, Layout};

/// A composite's parts, each with the prefix that its rows get.
pub(crate) type Parts = &'static [(&'static str, &'static Layout<'static>)];

/// Room for the names of a composite's rows. More would fail to compile.
pub(crate) const NAME_BYTES: usize = 1024;

/// Every row's flattened name, end to end, since a constant cannot allocate them one by one.
pub(crate) const fn names(mut parts: Parts) -> [u8; NAME_BYTES] {
    const fn append<'a>(free: &'a mut [u8], text: &str) -> &'a mut [u8] {
        let (used, free) = free.split_at_mut(text.len());
        used.copy_from_slice(text.as_bytes());
        free
    }
    let mut names = [0; NAME_BYTES];
    let mut free: &mut [u8] = &mut names;
    while let [(prefix, layout), later @ ..] = parts {
        let mut rows = layout.fields();
        while let [row, rest @ ..] = rows {
            free = append(append(free, prefix), row.name);
            rows = rest;
        }
        parts = later;
    }
    names
}

/// The `N` rows of all the parts, named from the result of [`names`].
pub(crate) const fn rows<const N: usize>(mut parts: Parts, mut names: &[u8]) -> [Field<'_>; N] {
    let (mut rows, mut index, mut bits) = ([Field::reserved(0, 0); N], 0, 0);
    while let [(prefix, layout), later @ ..] = parts {
        let mut own = layout.fields();
        while let [row, rest @ ..] = own {
            let (name, unused) = names.split_at(prefix.len() + row.name.len());
            rows[index] = match (str::from_utf8(name), row.name()) {
                (Ok(name), Some(_)) => row.moved(name, bits),
                _ => row.moved("", bits),
            };
            (names, own, index) = (unused, rest, index + 1);
        }
        bits += layout.size() as u32 * 8;
        parts = later;
    }
    rows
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
                use $crate::table::{Field, Layout, composite::{NAME_BYTES, Parts, names, rows}};
                const PARTS: Parts = &[$((concat!(stringify!($part), "_"), <$Part>::LAYOUT)),*];
                const NAMES: &[u8; NAME_BYTES] = &names(PARTS);
                const ROWS: &[Field<'_>; 0 $(+ <$Part>::LAYOUT.fields().len())*] = &rows(PARTS, NAMES);
                &match Layout::new($label, Self::SIZE, PARTS[0].1.order(), ROWS) {
                    Ok(layout) => layout,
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
    };
}
pub(crate) use composite;
