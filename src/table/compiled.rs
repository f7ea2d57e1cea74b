//! What every table that is compiled in can do.

use super::Layout;
use crate::{Error, Result};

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
    #[cfg_attr(not(debug_assertions), inline(always))]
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
    #[cfg_attr(not(debug_assertions), inline(always))]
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
    #[cfg_attr(not(debug_assertions), inline(always))]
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
