//! A table as data, and packing by interpreting it.

use core::fmt;
use core::ops::Range;

use super::bits::Order;
use super::check::{check_names, check_places};
use super::interpreter::{fits, load, load_all, replace, store_all};
use super::notes::Notes;
#[cfg(feature = "schema")]
use super::notes::Origin;
use super::{Field, Value, display_with};
use crate::{Error, ErrorKind, Result};

/// A table's name, size, bit order and rows.
///
/// Every struct of [`layout!`](crate::layout) has one as its `LAYOUT`. For a format that is known
/// only at run time, build one from your own rows:
///
/// ```
/// use ibpack::table::{Field, Layout, Order, Value};
///
/// let rows = [Field::new("kind", 0, 4), Field::reserved(4, 4), Field::new("queue", 8, 24)];
/// let layout = Layout::new("tag", 4, Order::Network, &rows)?;
///
/// let mut buf = [0; 4];
/// layout.pack(&[Value::Int(9), Value::Int(0), Value::Int(0x12_3456)], &mut buf)?;
/// assert_eq!(buf, [0x90, 0x12, 0x34, 0x56]);
///
/// let error = layout.set(0, &mut buf, Value::Int(16)).unwrap_err();
/// assert_eq!(layout.explain(error).to_string(), "tag.kind: 16 (0x10) does not fit in 4 bits");
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    name: &'a str,
    size: usize,
    order: Order,
    fields: &'a [Field<'a>],
    /// Packs the struct's `Default`, unless that is all zeros.
    pub(super) defaults: Option<PackDefaults>,
    #[cfg(feature = "schema")]
    pub(crate) origin: Origin<'a, Layout<'static>>,
}

pub(super) type PackDefaults = fn(&mut [u8]) -> Result<usize>;

/// Tables are equal if they read bytes in the same way. Their defaults and docs are not compared.
impl PartialEq for Layout<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.size, self.order, self.fields)
            == (other.name, other.size, other.order, other.fields)
    }
}

impl Eq for Layout<'_> {}

impl<'a> Layout<'a> {
    /// A table of `size` bytes.
    ///
    /// # Errors
    ///
    /// Unless the rows are in order, cover every bit once, suit their types and have distinct
    /// names. [`Error::row`] is the index of the row at fault.
    pub const fn new(
        name: &'a str,
        size: usize,
        order: Order,
        fields: &'a [Field<'a>],
    ) -> Result<Self> {
        if let Err(error) = check_places(size, order, fields) {
            return Err(error);
        }
        match check_names(fields, false) {
            Ok(()) => Ok(Self::compiled(name, size, order, fields)),
            Err(error) => Err(error),
        }
    }

    /// For the macro, which reports a wrong table by itself.
    #[doc(hidden)]
    pub const fn compiled(name: &'a str, size: usize, order: Order, rows: &'a [Field<'a>]) -> Self {
        Self {
            name,
            size,
            order,
            fields: rows,
            defaults: None,
            #[cfg(feature = "schema")]
            origin: Origin::Rows,
        }
    }

    /// For the macro: the same table with its docs, if anything can export them.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "schema"), allow(unused_variables))]
    pub const fn with_notes(self, notes: &'static Notes<Layout<'static>>) -> Self {
        Self {
            #[cfg(feature = "schema")]
            origin: Origin::Macro(notes),
            ..self
        }
    }

    /// For the macro: the same table with the defaults that `pack` writes, if it has any.
    #[doc(hidden)]
    pub const fn with_defaults(mut self, has_any: bool, pack: PackDefaults) -> Self {
        self.defaults = if has_any { Some(pack) } else { None };
        self
    }

    /// The same table with the docs that a table of the macro has for rows of the same names.
    #[cfg_attr(not(feature = "schema"), allow(unused_variables))]
    pub(crate) const fn documented_as(self, original: &Layout<'a>) -> Self {
        Self {
            #[cfg(feature = "schema")]
            origin: original.origin,
            ..self
        }
    }

    /// The table's name, such as `bth`.
    pub const fn name(&self) -> &'a str {
        self.name
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn name_ref(&self) -> &&'a str {
        &self.name
    }

    /// The packed size in bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn size(&self) -> usize {
        self.size
    }

    /// How the rows count bits.
    pub const fn order(&self) -> Order {
        self.order
    }

    /// The rows in order, reserved ones included.
    pub const fn fields(&self) -> &'a [Field<'a>] {
        self.fields
    }

    /// The index of the row called `name`, which may be `reserved_<bit offset>`.
    pub fn row(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.is_called(name))
    }

    /// Where the row that an error names starts.
    #[cold]
    pub(super) fn bit_of(&self, name: &str) -> u32 {
        // A value in two parts is named without the `_hi` of its row.
        let is_part = |field: &&Field<'_>| field.name.strip_suffix("_hi") == Some(name);
        let own = self.fields.iter().find(|field| field.name == name);
        own.or_else(|| self.fields.iter().find(is_part)).map_or(0, Field::offset)
    }

    /// The bytes of a packed table that hold any bit of `field`.
    #[inline]
    pub const fn span(&self, field: &Field<'_>) -> Range<usize> {
        self.order.span(field.offset(), field.width())
    }

    /// Reads one row from a packed table at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table or there is no such row.
    #[inline]
    pub fn get<'b>(&self, row: usize, bytes: &'b [u8]) -> Result<Value<'b>> {
        let bytes = self.require(bytes)?;
        Ok(load(self.order, self.field(row)?, bytes))
    }

    /// Changes one row, and no other bit, in a packed table at the start of `buf`.
    ///
    /// # Errors
    ///
    /// If `buf` is shorter than the table, there is no such row, or the value does not fit it.
    #[inline]
    pub fn set(&self, row: usize, buf: &mut [u8], value: Value<'_>) -> Result<()> {
        self.require(buf)?;
        let field = self.field(row)?;
        if !fits(field, value) {
            return Err(self.misfit(row, field, value));
        }
        match value {
            Value::Int(int) => {
                replace(self.order, field, buf.get_mut(..self.size).unwrap_or_default(), int)
            }
            Value::Bytes(bytes) => {
                let target = buf.get_mut(self.span(field)).unwrap_or_default();
                target.iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
            }
        }
        Ok(())
    }

    /// Reads a packed table into `values`: one for each row, reserved rows included.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table, or `values` has another length than the rows.
    #[doc(alias = "ib_unpack")]
    #[inline]
    pub fn unpack<'b>(&self, bytes: &'b [u8], values: &mut [Value<'b>]) -> Result<()> {
        let bytes = self.require(bytes)?;
        self.require_count(values)?;
        load_all(self.order, self.fields, bytes, values);
        Ok(())
    }

    /// Writes `values`, one for each row, to the start of `buf` and returns the table's size.
    ///
    /// # Errors
    ///
    /// If `buf` is short, `values` has another length than the rows, or a value does not fit its
    /// row. In the last case, the table's bytes are left as zeros.
    #[doc(alias = "ib_pack")]
    #[inline]
    pub fn pack(&self, values: &[Value<'_>], buf: &mut [u8]) -> Result<usize> {
        self.require(buf)?;
        self.require_count(values)?;
        let stored = store_all(
            self.order,
            self.fields,
            values,
            buf.get_mut(..self.size).unwrap_or_default(),
        );
        if stored { Ok(self.size) } else { Err(self.abandon(values, buf)) }
    }

    /// Writes the table's defaults to the start of `buf` and returns its size. They are those of its
    /// [`layout!`](crate::layout), and zeros for a table that was made at run time.
    ///
    /// # Errors
    ///
    /// If `buf` is short, or a default is too wide for its row.
    pub fn pack_defaults(&self, buf: &mut [u8]) -> Result<usize> {
        self.require(buf)?;
        if let Some(pack) = self.defaults {
            return pack(buf);
        }
        buf.iter_mut().take(self.size).for_each(|byte| *byte = 0);
        Ok(self.size)
    }

    /// Each row of a packed table at the start of `bytes`, with its value.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table.
    pub fn values<'b>(
        &self,
        bytes: &'b [u8],
    ) -> Result<impl Iterator<Item = (&'a Field<'a>, Value<'b>)> + Clone + use<'a, 'b>> {
        let bytes = self.require(bytes)?;
        let order = self.order;
        Ok(self.fields.iter().map(move |field| (field, load(order, field, bytes))))
    }

    /// Shows a packed table as one `table.field = value` line a row. Reserved rows appear only if
    /// they are not zero.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table.
    pub fn dump<'b>(&self, bytes: &'b [u8]) -> Result<impl fmt::Display + use<'a, 'b>> {
        let (table, values) = (self.name(), self.values(bytes)?);
        Ok(display_with(move |f| {
            let mut rows = values.clone().filter(|(row, v)| row.name().is_some() || !v.is_zero());
            rows.try_for_each(|(row, value)| writeln!(f, "{table}.{row} = {}", row.display(value)))
        }))
    }

    /// The message for an error from this layout, with the names of the table and the row.
    pub fn explain(&self, error: Error) -> impl fmt::Display + use<'a> {
        let (name, field) = (self.name, error.row().and_then(|row| self.fields.get(row)));
        display_with(move |f| {
            match field {
                Some(field) => write!(f, "{name}.{field}: "),
                None => write!(f, "{name}: "),
            }?;
            error.write_cause(f)
        })
    }

    /// Wipes a half-written table, and finds the value that stopped it.
    #[cold]
    fn abandon(&self, values: &[Value<'_>], buf: &mut [u8]) -> Error {
        buf.iter_mut().take(self.size).for_each(|byte| *byte = 0);
        let mut rows = self.fields.iter().zip(values).enumerate();
        let misfit = rows.find(|(_, (field, value))| !fits(field, **value));
        misfit.map_or(Error::new(ErrorKind::WrongType, &""), |(row, (field, value))| {
            self.misfit(row, field, *value)
        })
    }

    /// The bytes of the table itself.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn require<'b>(&self, bytes: &'b [u8]) -> Result<&'b [u8]> {
        bytes.get(..self.size).ok_or(Error::short(&"", bytes.len(), self.size))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn require_count(&self, values: &[Value<'_>]) -> Result<()> {
        if values.len() != self.fields.len() {
            let error = Error::new(ErrorKind::WrongLength, &"");
            return Err(error.lengths(values.len(), self.fields.len()));
        }
        Ok(())
    }

    fn field(&self, row: usize) -> Result<&'a Field<'a>> {
        self.fields.get(row).ok_or(Error::new(ErrorKind::NoSuchField, &"").in_row(row))
    }

    #[cold]
    fn misfit(&self, row: usize, field: &Field<'_>, value: Value<'_>) -> Error {
        let error = |kind| Error::new(kind, &"").in_row(row).at(self.span(field).start);
        match value {
            Value::Int(int) if !field.is_bytes() => {
                error(ErrorKind::TooWide).values(int, field.max)
            }
            Value::Bytes(bytes) if field.is_bytes() => {
                error(ErrorKind::WrongLength).lengths(bytes.len(), field.width() as usize / 8)
            }
            _ => error(ErrorKind::WrongType),
        }
    }
}

impl Layout<'static> {
    /// An error that names this table and `field`.
    #[cold]
    #[inline]
    pub(crate) fn error(
        &'static self,
        field: &'static Field<'static>,
        kind: ErrorKind,
        found: u64,
        expected: u64,
    ) -> Error {
        let error = Error::new(kind, &self.name).in_field(field.name_ref());
        error.values(found, expected).at(self.span(field).start)
    }
}
