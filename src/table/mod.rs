//! The table engine: a bit position is written once, and everything else follows from it.
//!
//! ```
//! ibpack::layout! {
//!     /// A header of your own.
//!     pub struct Tag: 4 bytes, Network {
//!         /// Whether the queue is meant.
//!         valid: bool = 0, 1;     // bit offset, width
//!         _           = 1, 7;
//!         /// Queue number.
//!         queue: u32  = 8, 24;
//!     }
//! }
//!
//! let mut buf = [0; Tag::SIZE];
//! Tag { valid: true, queue: 0x12_3456, ..Default::default() }.pack(&mut buf)?;
//! assert_eq!(buf, [0x80, 0x12, 0x34, 0x56]);
//!
//! Tag::queue.set(&mut buf, 7)?;
//! assert_eq!(Tag::unpack(&buf)?.queue, 7);
//! assert!(Tag::queue.set(&mut buf, 1 << 24).is_err());
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! [`layout!`](crate::layout) compiles a table in. [`Layout::new`] builds one at run time.

mod accessor;
mod array;
mod bits;
mod check;
mod codes;
mod complaint;
mod composite;
mod diagram;
mod field;
mod field_type;
#[cfg(feature = "owned")]
mod intern;
mod layout;
mod layout_macro;
#[cfg(feature = "owned")]
mod owned;
mod reserved;
mod shape;
#[cfg(test)]
mod tests;
mod value;
mod writer;

pub use accessor::Accessor;
pub use bits::Order;
pub use field::{Field, Format};
pub use field_type::FieldType;
pub use layout::Layout;
#[cfg(feature = "owned")]
pub use owned::OwnedLayout;
pub use value::Value;

#[cfg(feature = "schema")]
pub(crate) use check::{check_places, is_free};
pub(crate) use composite::{composite, in_turn};
pub(crate) use field_type::byte_string_type;
pub(crate) use shape::same;
pub(crate) use value::display_with;

use crate::{Error, Result};

/// What the macros expand to. Outside the compatibility promise.
#[doc(hidden)]
pub mod __private {
    pub use super::bits::Place;
    pub use super::complaint::complaint;
    pub use super::field_type::{Element, Misfit};
    pub use super::reserved::{HasReserved, Reserved, room, stored_len};
    pub use super::shape::{Declaration, Declared, Flattener, Part, Shape, Source, nests_defaults};
    pub use super::value::{write_code, write_flags};
    pub use super::writer::Writer;
}

/// A struct made by [`layout!`](crate::layout), for code that works with any table.
///
/// Only the macro implements this trait.
pub trait Table: Copy + Default + Eq + core::fmt::Debug + 'static {
    /// The table's rows.
    const LAYOUT: &'static Layout<'static>;
    /// The packed size in bytes.
    const SIZE: usize = Self::LAYOUT.size();
    /// The value with no bit set.
    const ZERO: Self;
    /// What [`Default`] gives, for use in a `const`: the values that the rows state, and otherwise zeros.
    const DEFAULT: Self;

    /// Writes the table to the start of `buf` and returns its size.
    ///
    /// # Errors
    ///
    /// If `buf` is short or a value is too wide for its field. Nothing is written then.
    #[doc(alias = "ib_pack")]
    #[inline(always)]
    fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        Self::require(buf)?;
        self.check()?;
        self.store(buf);
        Ok(Self::SIZE)
    }

    /// Reads the table from the start of `bytes`, reserved bits included.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    #[doc(alias = "ib_unpack")]
    fn unpack(bytes: &[u8]) -> Result<Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn require(bytes: &[u8]) -> Result<()> {
        if bytes.len() < Self::SIZE {
            return Err(short_buffer(Self::LAYOUT, bytes.len()));
        }
        Ok(())
    }

    /// Finds the first value that is too wide.
    #[doc(hidden)]
    fn check(&self) -> Result<()>;

    /// Reads from bytes known to be enough.
    #[doc(hidden)]
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        Self::unpack(bytes).unwrap_or(Self::ZERO)
    }

    /// Writes checked values to a buffer known to be long enough.
    #[doc(hidden)]
    fn store(&self, buf: &mut [u8]);
}

#[cold]
#[inline]
fn short_buffer(layout: &'static Layout<'static>, found: usize) -> Error {
    Error::short(layout.name_ref(), found, layout.size())
}

/// Marks a branch as the unusual one, so that the usual path is laid out straight.
#[cold]
#[inline]
pub(crate) const fn rarely() {}
