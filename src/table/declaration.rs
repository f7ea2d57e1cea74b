//! How a declared row becomes the rows of a layout.
//!
//! A [`Layout`](super::Layout) is flat. A nested table gives it rows such as `outer.inner`, an array gives it
//! `name[3]`, and a value in two parts gives it `name_hi` and `name_lo`.

use super::field_type::Shape;
use super::{Field, FieldType, Format, Order, same};

/// Which part of a value a second row holds.
#[allow(non_camel_case_types, reason = "users write these as `..addr.lo`")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The upper bits.
    hi,
    /// The lower bits.
    lo,
}

/// One row as the macro was given it.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub(super) field: Field<'static>,
    pub(super) shape: Shape,
    /// The format that the row's last word asks for.
    format: Option<Format>,
    /// What this row holds of a value that another row declares.
    pub(super) part: Option<Part>,
}

/// The rows of a table as the macro was given them.
pub trait Declaration {
    /// In the order of their bits.
    const ROWS: &'static [Declared];
}

impl Declared {
    /// A row of reserved bits.
    pub const fn at(offset: u32, width: u32) -> Self {
        let field = Field::reserved(offset, width);
        Self { field, shape: Shape::Single(field), format: None, part: None }
    }

    /// The one of `rows` that starts at bit `offset`.
    pub const fn starting_at(rows: &[Self], offset: u32) -> &Self {
        let mut index = 0;
        while index + 1 < rows.len() && rows[index].field.offset() != offset {
            index += 1;
        }
        &rows[index]
    }

    /// The row as a layout would list it.
    pub const fn field(&self) -> Field<'static> {
        self.field
    }

    /// Gives the row its name and type.
    pub const fn named<T: FieldType>(self, identifier: &'static str) -> Self {
        let field = Field::of::<T>(plain(identifier), self.field.offset(), self.field.width());
        Self { field, shape: T::SHAPE, ..self }
    }

    /// Makes the row a part of the value that another row declares.
    pub const fn part_of(self, identifier: &'static str, part: Part) -> Self {
        let field = Field::new(plain(identifier), self.field.offset(), self.field.width());
        Self { field, shape: Shape::Single(field), part: Some(part), ..self }
    }

    /// Overrides how the row is shown. On an array of `u8`, a format for integers makes each element
    /// a row of its own.
    pub const fn shown_as(self, format: Format) -> Self {
        let is_row_of_integers = matches!(self.field.format(), Format::Bytes) && !format.is_bytes();
        let shape = match self.shape {
            Shape::Single(field) if is_row_of_integers && self.field.name().is_some() => {
                Shape::Array(&u8::SHAPE, field.type_bits as usize / 8)
            }
            shape => shape,
        };
        Self { field: self.field.shown_as(format), shape, format: Some(format), ..self }
    }

    /// The other row of a value in two parts.
    pub(super) const fn partner<'a>(&self, mut rows: &'a [Self]) -> Option<&'a Self> {
        while let [row, rest @ ..] = rows {
            if row.part.is_some() != self.part.is_some() && same(row.field.name, self.field.name) {
                return Some(row);
            }
            rows = rest;
        }
        None
    }
}

const fn plain(identifier: &str) -> &str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at(2).1,
        _ => identifier,
    }
}

/// The name of a row, as a chain of pieces, since a constant cannot allocate it.
#[derive(Clone, Copy)]
struct Path<'a> {
    before: Option<&'a Path<'a>>,
    text: &'a str,
}

impl Path<'_> {
    const fn then<'a>(&'a self, text: &'a str) -> Path<'a> {
        Path { before: Some(self), text }
    }
}

/// Flattens a declaration. It runs three times: to measure, to spell the names, and to make the rows
/// that borrow those names.
#[derive(Debug)]
pub struct Flattener<'a> {
    order: Order,
    /// What goes between the name of a nested table and those of its rows.
    separator: &'static str,
    has_parts: bool,
    /// Filled as far as they reach.
    names: &'a mut [u8],
    rows: &'a mut [Field<'static>],
    spelt: &'static [u8],
    name_bytes: usize,
    count: usize,
}

impl Flattener<'_> {
    /// The bytes of all the names that have to be spelt, and the number of rows.
    pub const fn measure(table: Source) -> (usize, usize) {
        Self::run(table, &mut [], &mut [], &[])
    }

    /// Those names, end to end.
    pub const fn names<const N: usize>(table: Source) -> [u8; N] {
        let mut names = [0; N];
        if N > 0 {
            Self::run(table, &mut names, &mut [], &[]);
        }
        names
    }

    /// The rows.
    pub const fn rows<const N: usize>(table: Source, names: &'static [u8]) -> [Field<'static>; N] {
        let mut rows = [Field::reserved(0, 0); N];
        Self::run(table, &mut [], &mut rows, names);
        rows
    }

    const fn run(
        (declared, order, separator): Source,
        names: &mut [u8],
        rows: &mut [Field<'static>],
        spelt: &'static [u8],
    ) -> (usize, usize) {
        let (has_parts, name_bytes, count) = (has_parts(declared), 0, 0);
        let mut out =
            Flattener { order, separator, has_parts, names, rows, spelt, name_bytes, count };
        let mut left = declared;
        while let [row, rest @ ..] = left {
            out.declared(row, declared);
            left = rest;
        }
        (out.name_bytes, out.count)
    }

    const fn declared(&mut self, row: &Declared, all: &[Declared]) {
        let (field, path) = (row.field, Path { before: None, text: row.field.name });
        let (offset, width) = (field.offset(), field.width());
        if self.has_parts
            && let Some(partner) = row.partner(all)
        {
            let is_high =
                matches!((row.part, partner.part), (Some(Part::hi), _) | (_, Some(Part::lo)));
            let name = path.then(if is_high { "_hi" } else { "_lo" });
            return self.emit(&name, Field::new("", offset, width));
        }
        match row.shape {
            Shape::Single(_) if field.is_bytes() || width <= 64 => self.keep(field),
            shape => self.member(&path, &shape, row.format, offset, width),
        }
    }

    const fn member(
        &mut self,
        path: &Path<'_>,
        shape: &Shape,
        format: Option<Format>,
        offset: u32,
        width: u32,
    ) {
        match *shape {
            Shape::Single(field) if field.is_bytes() || width <= 64 => {
                let field = field.placed(offset, width);
                self.emit(
                    path,
                    if let Some(format) = format { field.shown_as(format) } else { field },
                );
            }
            // A value has 64 bits at most, unless its bytes spell the number.
            Shape::Single(_) => match self.order {
                Order::Network if (offset | width).is_multiple_of(8) => {
                    self.emit(path, Field::new("", offset, width));
                }
                Order::Network => {
                    self.emit(&path.then("_hi"), Field::new("", offset, width - 64));
                    self.emit(&path.then("_lo"), Field::new("", offset + width - 64, 64));
                }
                _ => {
                    self.emit(&path.then("_lo"), Field::new("", offset, 64));
                    self.emit(&path.then("_hi"), Field::new("", offset + 64, width - 64));
                }
            },
            Shape::Table(layout) => {
                let (path, mut rows) = (path.then(self.separator), layout.fields());
                while let [row, rest @ ..] = rows {
                    let moved = row.moved(offset);
                    match row.name() {
                        Some(name) => self.emit(&path.then(name), moved),
                        None => self.keep(moved),
                    }
                    rows = rest;
                }
            }
            Shape::Array(element, len) => {
                let mut index = 0;
                while index < len {
                    let (mut buf, each) = ([0; 24], width / len as u32);
                    let name = path.then(subscript(index, &mut buf));
                    self.member(&name, element, format, offset + index as u32 * each, each);
                    index += 1;
                }
            }
        }
    }

    const fn emit(&mut self, path: &Path<'_>, mut field: Field<'static>) {
        let start = self.name_bytes;
        self.spell(path);
        if let Some((name, _)) = self.spelt.split_at_checked(self.name_bytes)
            && let Ok(name) = str::from_utf8(name.split_at(start).1)
        {
            field.name = name;
        }
        self.keep(field);
    }

    const fn spell(&mut self, path: &Path<'_>) {
        if let Some(before) = path.before {
            self.spell(before);
        }
        let start = self.name_bytes;
        self.name_bytes += path.text.len();
        if let Some((name, _)) = self.names.split_at_mut_checked(self.name_bytes) {
            name.split_at_mut(start).1.copy_from_slice(path.text.as_bytes());
        }
    }

    const fn keep(&mut self, field: Field<'static>) {
        if self.count < self.rows.len() {
            self.rows[self.count] = field;
        }
        self.count += 1;
    }
}

/// The rows to flatten, their order, and what follows the name of a nested table.
pub type Source = (&'static [Declared], Order, &'static str);

pub(super) const fn has_parts(mut rows: &[Declared]) -> bool {
    while let [Declared { part: None, .. }, rest @ ..] = rows {
        rows = rest;
    }
    !rows.is_empty()
}

/// Whether a table that is nested in these rows has defaults.
pub const fn nests_defaults(mut rows: &[Declared]) -> bool {
    while let [row, rest @ ..] = rows {
        let mut shape = &row.shape;
        while let Shape::Array(element, _) = shape {
            shape = element;
        }
        if matches!(shape, Shape::Table(layout) if layout.defaults.is_some()) {
            return true;
        }
        rows = rest;
    }
    false
}

/// Writes `[index]` at the end of `buf`.
const fn subscript(mut index: usize, buf: &mut [u8; 24]) -> &str {
    let mut at = buf.len() - 1;
    buf[at] = b']';
    while at == buf.len() - 1 || index > 0 {
        at -= 1;
        (buf[at], index) = (b'0' + (index % 10) as u8, index / 10);
    }
    buf[at - 1] = b'[';
    match str::from_utf8(buf.split_at(at - 1).1) {
        Ok(text) => text,
        Err(_) => "",
    }
}

/// The rows of a [`Source`], as a `&'static [Field]`.
#[doc(hidden)]
#[macro_export]
macro_rules! __flatten {
    ($source:expr) => {{
        use $crate::table::__private::{Flattener as __Flattener, Source as __Source};
        const __SOURCE: __Source = $source;
        #[allow(long_running_const_eval)]
        const __SIZES: (usize, usize) = __Flattener::measure(__SOURCE);
        #[allow(long_running_const_eval)]
        const __NAMES: &[u8; __SIZES.0] = &__Flattener::names(__SOURCE);
        // A constant would be copied into each unit of code that uses it, and every copy of its
        // pointers would have to be relocated when the program starts.
        #[allow(long_running_const_eval)]
        static __ROWS: [$crate::table::Field<'static>; __SIZES.1] =
            __Flattener::rows(__SOURCE, __NAMES);
        &__ROWS
    }};
}
