//! Typed access to one field, in place.

use core::fmt;
use core::marker::PhantomData;

use super::bits::{Place, max_value};
use super::{Field, FieldType, Table};
use crate::{Error, ErrorKind, Result};

/// The field of type `T` in table `H`, such as `Bth::psn`.
///
/// [`layout!`](crate::layout) makes one as a constant for each named row.
#[derive(Clone, Copy)]
pub struct Accessor<H, T> {
    field: &'static Field<'static>,
    place: Place,
    types: PhantomData<fn(H) -> T>,
}

impl<H: Table, T: FieldType> Accessor<H, T> {
    /// The row of `H` that starts at bit `offset`.
    #[doc(hidden)]
    pub const fn at(offset: u32) -> Self {
        let (layout, rows) = (H::LAYOUT, H::LAYOUT.fields());
        let mut row = 0;
        while row + 1 < rows.len() && rows[row].offset() != offset {
            row += 1;
        }
        let field = &rows[row];
        let place = Place::new(layout.order(), layout.size(), offset, field.width());
        Self { field, place, types: PhantomData }
    }

    /// The field's row in its table.
    #[inline(always)]
    pub const fn field(&self) -> &'static Field<'static> {
        self.field
    }

    /// Reads the field from a packed table at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table.
    #[inline(always)]
    pub fn get(&self, bytes: &[u8]) -> Result<T> {
        H::require(bytes)?;
        Ok(self.load(bytes))
    }

    /// Changes the field, and no other bit, in a packed table at the start of `buf`.
    ///
    /// # Errors
    ///
    /// If `buf` is shorter than the table or `value` is too wide. Nothing is written then.
    #[inline(always)]
    pub fn set(&self, buf: &mut [u8], value: T) -> Result<()> {
        H::require(buf)?;
        self.check(value)?;
        self.store(buf, value);
        Ok(())
    }

    /// Reads from bytes known to reach the field.
    #[doc(hidden)]
    #[inline(always)]
    pub fn load(&self, bytes: &[u8]) -> T {
        T::load(&self.place, bytes)
    }

    /// Writes a value known to fit.
    #[inline(always)]
    pub(crate) fn store(&self, buf: &mut [u8], value: T) {
        value.replace(&self.place, buf);
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn check(&self, value: T) -> Result<()> {
        self.check_bits(value.to_bits())
    }

    #[inline(always)]
    fn check_bits(&self, bits: u64) -> Result<()> {
        if bits > self.max() {
            return Err(self.error(ErrorKind::TooWide, bits, self.max()));
        }
        Ok(())
    }

    /// Converts a length or a count to the field's type, if it fits the field.
    #[inline(always)]
    pub(crate) fn fit(&self, count: usize) -> Result<T>
    where
        T: TryFrom<usize>,
    {
        self.check_bits(count as u64)?;
        Ok(T::try_from(count).unwrap_or(T::ZERO))
    }

    /// Requires that the field holds the one value that the format allows.
    #[inline(always)]
    pub(crate) fn require(&self, found: T, expected: T) -> Result<()> {
        if found != expected {
            return Err(self.error(ErrorKind::WrongValue, found.to_bits(), expected.to_bits()));
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) const fn max(&self) -> u64 {
        max_value(self.place.width())
    }

    /// An error that blames this field for holding `found`.
    #[inline(always)]
    pub(crate) fn invalid(&self, kind: ErrorKind, found: T) -> Error {
        self.error(kind, found.to_bits(), 0)
    }

    #[inline(always)]
    pub(crate) fn error(&self, kind: ErrorKind, found: u64, expected: u64) -> Error {
        H::LAYOUT.error(self.field, kind, found, expected)
    }
}

impl<H: Table, T> fmt::Debug for Accessor<H, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", H::LAYOUT.name(), self.field)
    }
}
