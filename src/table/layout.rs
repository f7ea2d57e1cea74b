//! A table as data, and packing by interpreting it.

use core::fmt;
use core::ops::Range;

use super::bits::Order;
use super::check::check;
use super::writer::Writer;
use super::{Field, Value};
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<'a> {
    name: &'a str,
    size: usize,
    order: Order,
    fields: &'a [Field<'a>],
}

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
        let layout = Self::compiled(name, size, order, fields);
        match check(&layout) {
            Ok(()) => Ok(layout),
            Err(error) => Err(error),
        }
    }

    /// For the macro, which reports a wrong table by itself.
    #[doc(hidden)]
    pub const fn compiled(name: &'a str, size: usize, order: Order, rows: &'a [Field<'a>]) -> Self {
        Self { name, size, order, fields: rows }
    }

    /// The table's name, such as `bth`.
    pub const fn name(&self) -> &'a str {
        self.name
    }

    #[inline(always)]
    pub(crate) const fn name_ref(&self) -> &&'a str {
        &self.name
    }

    /// The packed size in bytes.
    #[inline(always)]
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

    /// The bytes of a packed table that hold any bit of `field`.
    pub const fn span(&self, field: &Field<'_>) -> Range<usize> {
        self.order.span(field.offset(), field.width())
    }

    /// Reads one row from a packed table at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than the table or there is no such row.
    pub fn get<'b>(&self, row: usize, bytes: &'b [u8]) -> Result<Value<'b>> {
        self.require(bytes)?;
        Ok(self.load(self.order, self.field(row)?, bytes))
    }

    /// Changes one row, and no other bit, in a packed table at the start of `buf`.
    ///
    /// # Errors
    ///
    /// If `buf` is shorter than the table, there is no such row, or the value does not fit it.
    pub fn set(&self, row: usize, buf: &mut [u8], value: Value<'_>) -> Result<()> {
        self.require(buf)?;
        let field = self.field(row)?;
        if !fits(field, value) {
            return Err(self.misfit(row, field, value));
        }
        match value {
            Value::Int(int) => self.order.replace(buf, field.offset(), field.width(), int),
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
    pub fn unpack<'b>(&self, bytes: &'b [u8], values: &mut [Value<'b>]) -> Result<()> {
        self.require(bytes)?;
        self.require_count(values)?;
        // A constant order gives each of the three its own tight loop.
        match self.order {
            Order::Network => self.load_all(Order::Network, bytes, values),
            Order::LittleEndian => self.load_all(Order::LittleEndian, bytes, values),
            Order::DwordLsbFirst => self.load_all(Order::DwordLsbFirst, bytes, values),
        }
        Ok(())
    }

    /// Writes `values`, one for each row, to the start of `buf` and returns the table's size.
    ///
    /// # Errors
    ///
    /// If `buf` is short, `values` has another length than the rows, or a value does not fit its
    /// row. Nothing is written then.
    #[doc(alias = "ib_pack")]
    pub fn pack(&self, values: &[Value<'_>], buf: &mut [u8]) -> Result<usize> {
        self.require(buf)?;
        self.require_count(values)?;
        for (row, (field, &value)) in self.fields.iter().zip(values).enumerate() {
            if !fits(field, value) {
                return Err(self.misfit(row, field, value));
            }
        }
        match self.order {
            Order::Network => self.store_all(Order::Network, values, buf),
            Order::LittleEndian => self.store_all(Order::LittleEndian, values, buf),
            Order::DwordLsbFirst => self.store_all(Order::DwordLsbFirst, values, buf),
        }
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
        self.require(bytes)?;
        let layout = *self;
        Ok(self.fields.iter().map(move |field| (field, layout.load(layout.order, field, bytes))))
    }

    /// The message for an error from this layout, with the names of the table and the row.
    pub fn explain(&self, error: Error) -> impl fmt::Display + use<'a> {
        let (name, field) = (self.name, error.row().and_then(|row| self.fields.get(row)));
        super::display_with(move |f| {
            match field {
                Some(field) => write!(f, "{name}.{field}: "),
                None => write!(f, "{name}: "),
            }?;
            error.write_cause(f)
        })
    }

    #[inline(always)]
    fn load_all<'b>(&self, order: Order, bytes: &'b [u8], values: &mut [Value<'b>]) {
        for (field, value) in self.fields.iter().zip(values) {
            *value = self.load(order, field, bytes);
        }
    }

    #[inline(always)]
    fn store_all(&self, order: Order, values: &[Value<'_>], buf: &mut [u8]) {
        let mut writer = Writer::new(order, buf);
        for (field, &value) in self.fields.iter().zip(values) {
            match value {
                Value::Int(int) => writer.int(int, field.width()),
                Value::Bytes(bytes) => writer.slice(bytes),
            }
        }
        writer.flush();
    }

    #[inline(always)]
    fn load<'b>(&self, order: Order, field: &Field<'_>, bytes: &'b [u8]) -> Value<'b> {
        let offset = field.offset();
        if field.end_in_word <= 64
            && let Some(word) = bytes.as_chunks::<8>().0.get(offset as usize / 64)
        {
            let shift = match order {
                Order::Network => u32::from(field.end_in_word).wrapping_neg(),
                _ => offset,
            };
            return Value::Int(order.decode(*word).wrapping_shr(shift) & field.max);
        }
        if field.is_bytes() {
            let start = offset as usize / 8;
            let end = start + field.width() as usize / 8;
            return Value::Bytes(bytes.get(start..end).unwrap_or_default());
        }
        Value::Int(order.load(bytes, offset, field.width()))
    }

    #[inline(always)]
    fn require(&self, bytes: &[u8]) -> Result<()> {
        if bytes.len() < self.size {
            return Err(Error::short(&"", bytes.len(), self.size));
        }
        Ok(())
    }

    #[inline(always)]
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

#[inline(always)]
fn fits(field: &Field<'_>, value: Value<'_>) -> bool {
    match value {
        Value::Int(int) => !field.is_bytes() && int <= field.max,
        Value::Bytes(bytes) => field.is_bytes() && bytes.len() == field.width() as usize / 8,
    }
}
