//! Typed access to one field, in place.

use core::fmt;
use core::marker::PhantomData;

use super::bits::{Place, max_value};
use super::declaration::{Declared, Part};
use super::field_type::{Misfit, Shape};
use super::writer::Writer;
use super::{Field, FieldType, Table};
use crate::{Error, ErrorKind, Result};

/// The field of type `T` in table `H`, such as `Bth::psn`.
///
/// [`layout!`](crate::layout) makes one as a constant for each named row.
#[derive(Clone, Copy)]
pub struct Accessor<H, T> {
    field: &'static Field<'static>,
    place: Place,
    /// The second row of a value in two parts.
    rest: Option<(Part, Place)>,
    types: PhantomData<fn(H) -> T>,
}

impl<H: Table, T: FieldType> Accessor<H, T> {
    /// The one of the declared `rows` of `H` that is `field`. That is a copy, so that a program which
    /// uses one field need not hold all the rows.
    #[doc(hidden)]
    pub const fn at(rows: &[Declared], field: &'static Field<'static>) -> Self {
        const fn place<H: Table>(row: &Declared) -> Place {
            Place::new(H::LAYOUT.order(), H::SIZE, row.field.offset(), row.field.width())
                .holding_elements(matches!(row.shape, Shape::Array(..)))
        }
        let row = Declared::starting_at(rows, field.offset());
        let rest = match row.partner(rows) {
            Some(rest @ Declared { part: Some(part), .. }) => Some((*part, place::<H>(rest))),
            _ => None,
        };
        Self { field, place: place::<H>(row), rest, types: PhantomData }
    }

    /// The field's row in its table. For an array or a nested table, whose rows the layout lists one
    /// by one, this is a row of bytes that spans them all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn field(&self) -> &'static Field<'static> {
        self.field
    }

    /// The places of the upper and the lower part, if the value has two.
    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn parts(&self) -> Option<[&Place; 2]> {
        match &self.rest {
            Some((Part::hi, rest)) => Some([rest, &self.place]),
            Some((Part::lo, rest)) => Some([&self.place, rest]),
            None => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn width(&self) -> u32 {
        match self.parts() {
            Some([high, low]) => high.width().wrapping_add(low.width()),
            None => self.place.width(),
        }
    }

    /// Reads the field from a packed table at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(&self, bytes: &[u8]) -> Result<T> {
        H::require(bytes)?;
        Ok(self.load(bytes))
    }

    /// Changes the field, and no other bit, in a packed table at the start of `buf`.
    ///
    /// # Errors
    ///
    /// If `buf` is shorter than the table or `value` is too wide. Nothing is written then.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set(&self, buf: &mut [u8], value: T) -> Result<()> {
        H::require(buf)?;
        self.check(value)?;
        self.store(buf, value);
        Ok(())
    }

    /// Reads from bytes known to reach the field.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(&self, bytes: &[u8]) -> T {
        let Some([high, low]) = self.parts() else { return T::from_place(&self.place, bytes) };
        let upper = u128::from(high.load(bytes)).wrapping_shl(low.width());
        T::from_wide_bits(upper | u128::from(low.load(bytes)), self.width())
    }

    /// Writes a value known to fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn store(&self, buf: &mut [u8], value: T) {
        let Some(parts @ [high, low]) = self.parts() else {
            return value.replace_at(&self.place, buf);
        };
        high.replace(buf, share(value, Part::hi, parts));
        low.replace(buf, share(value, Part::lo, parts));
    }

    /// Appends the row that declares the field, or else its second row.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append(&self, value: T, is_second: bool, writer: &mut Writer<'_>) {
        match (self.parts(), &self.rest) {
            (Some(parts @ [high, low]), Some((second, _))) => {
                match (*second == Part::hi) == is_second {
                    true => writer.int(share(value, Part::hi, parts), high.width()),
                    false => writer.int(share(value, Part::lo, parts), low.width()),
                }
            }
            _ if self.place.holds_elements() => value.append_elements_to(self.width(), writer),
            _ => value.append_to(self.width(), writer),
        }
    }

    /// Whether the type has values that the row does not. Leaving the other rows out of a check
    /// keeps the compiler from loading them long before they are needed.
    #[doc(hidden)]
    pub const fn can_misfit(&self) -> bool {
        !matches!(T::SHAPE, Shape::Single(_)) || self.width() < T::BITS
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn check(&self, value: T) -> Result<()> {
        let Some(Misfit { bit, kind, found, expected }) = value.misfit(self.width()) else {
            return Ok(());
        };
        let is_single = matches!(T::SHAPE, Shape::Single(_)) && !self.place.holds_elements();
        let field = if is_single { self.field } else { self.row_at(bit) };
        Err(H::LAYOUT.error(field, kind, found, expected))
    }

    /// The layout's row that lies this many bits into an array or a nested table.
    #[cold]
    fn row_at(&self, bit: u32) -> &'static Field<'static> {
        let offset = self.field.offset().wrapping_add(bit);
        H::LAYOUT.fields().iter().find(|row| row.offset() == offset).unwrap_or(self.field)
    }

    /// Converts a length or a count to the field's type, if it fits the field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fit(&self, count: usize) -> Result<T>
    where
        T: TryFrom<usize>,
    {
        if count as u64 > self.max() {
            return Err(self.error(ErrorKind::TooWide, count as u64, self.max()));
        }
        Ok(T::try_from(count).unwrap_or(T::CLEARED))
    }

    /// Requires that the field holds the one value that the format allows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn require(&self, found: T, expected: T) -> Result<()> {
        if found != expected {
            return Err(self.error(ErrorKind::WrongValue, found.to_bits(), expected.to_bits()));
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn max(&self) -> u64 {
        max_value(self.place.width())
    }

    /// An error that blames this field for holding `found`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn invalid(&self, kind: ErrorKind, found: T) -> Error {
        self.error(kind, found.to_bits(), 0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn error(&self, kind: ErrorKind, found: u64, expected: u64) -> Error {
        H::LAYOUT.error(self.field, kind, found, expected)
    }
}

/// The bits of a value that go in one of its two parts.
#[cfg_attr(not(debug_assertions), inline(always))]
fn share(value: impl FieldType, part: Part, [high, low]: [&Place; 2]) -> u64 {
    match part {
        Part::hi => value.to_wide_bits().wrapping_shr(low.width()) as u64 & max_value(high.width()),
        Part::lo => value.to_bits() & max_value(low.width()),
    }
}

impl<H: Table, T> fmt::Debug for Accessor<H, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", H::LAYOUT.name(), self.field)
    }
}
