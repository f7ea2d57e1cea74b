//! The model as a tree, for languages that have structs and arrays.
//!
//! The names of the rows give the tree, so that a table has one wherever it came from. Rows whose names
//! make no regular struct or array stay as they are, each a member of its own.

use std::collections::HashMap;
use std::ops::Range;

use super::model::{Code, Nested, Row, Table};
use crate::table::{Field, Format};

/// The most structs and arrays within one another. Deeper rows stay flat.
const DEEPEST: usize = 24;

/// Members that cover every bit of a table, or of a struct within one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Record<'t> {
    /// Its name, if it is a table by itself.
    pub(super) table: Option<&'t str>,
    pub(super) width: u32,
    pub(super) members: Vec<Member<'t>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Member<'t> {
    pub(super) name: String,
    pub(super) doc: &'t str,
    /// Counted from the start of its record.
    pub(super) offset: u32,
    pub(super) shape: Shape<'t>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape<'t> {
    Integer { width: u32, is_signed: bool, codes: &'t [Code] },
    Bytes { len: u32 },
    Record(Record<'t>),
    Array { len: u32, element: Box<Shape<'t>> },
}

impl<'t> Shape<'t> {
    fn of_row(row: &'t Row) -> Self {
        if row.is_bytes() {
            return Self::Bytes { len: row.width / 8 };
        }
        let is_signed = row.format() == Format::Signed;
        Self::Integer { width: row.width, is_signed, codes: &row.codes }
    }

    fn of_reserved(row: &Field<'_>) -> Self {
        if row.is_bytes() {
            return Self::Bytes { len: row.width() / 8 };
        }
        Self::Integer { width: row.width(), is_signed: false, codes: &[] }
    }

    pub(super) fn width(&self) -> u32 {
        match self {
            Self::Integer { width, .. } | Self::Record(Record { width, .. }) => *width,
            Self::Bytes { len } => len * 8,
            Self::Array { len, element } => len * element.width(),
        }
    }

    /// What is left without any arrays.
    pub(super) fn innermost(&self) -> &Self {
        if let Self::Array { element, .. } = self { element.innermost() } else { self }
    }
}

impl<'t> From<&'t Table> for Record<'t> {
    fn from(table: &'t Table) -> Self {
        let nested = table.nested.iter().map(|nested| (nested.name.as_str(), nested)).collect();
        let all = Rows { rows: &table.fields, shared: 0, depth: 0 };
        let members = Grouper { table, nested }.members(all, 0..table.size * 8);
        Self { table: Some(&table.name), width: table.size * 8, members }
    }
}

/// Neighbouring rows whose names start alike.
#[derive(Clone, Copy)]
struct Rows<'t> {
    rows: &'t [Row],
    /// The bytes of their names that have been dealt with.
    shared: usize,
    depth: usize,
}

impl<'t> Rows<'t> {
    fn rest(self, row: &'t Row) -> &'t str {
        &row.name[self.shared..]
    }

    /// The start that the names share.
    fn path(self) -> &'t str {
        &self.rows[0].name[..self.shared]
    }

    /// From the first row through the last.
    fn bits(self) -> Range<u32> {
        self.rows[0].offset..self.rows[self.rows.len() - 1].end()
    }

    fn all_start_with(self, mark: char) -> bool {
        self.depth < DEEPEST && self.rows.iter().all(|row| self.rest(row).starts_with(mark))
    }

    /// The runs of rows whose names go on with the same `piece`.
    fn split(self, piece: fn(&str) -> &str) -> Vec<Self> {
        let runs = self.rows.chunk_by(|row, next| piece(self.rest(row)) == piece(self.rest(next)));
        let run = |rows: &'t [Row]| {
            let shared = self.shared + piece(self.rest(&rows[0])).len();
            Self { rows, shared, depth: self.depth + 1 }
        };
        runs.map(run).collect()
    }

    /// The elements, if the rows are an array: numbered from 0, alike and evenly spaced.
    fn elements(self) -> Option<Vec<Self>> {
        if !self.all_start_with('[') {
            return None;
        }
        let elements = self.split(|name| name.split_inclusive(']').next().unwrap_or_default());
        let first = elements[0];
        let stride = elements.get(1).map_or(0, |second| second.bits().start - first.bits().start);
        let is_regular = elements.iter().zip(0_u64..).all(|(element, index)| {
            let is_copy = |(row, original): (&'t Row, &'t Row)| {
                element.rest(row) == first.rest(original)
                    && u64::from(row.offset - original.offset) == index * u64::from(stride)
                    && row.holds_the_same_as(original)
            };
            element.path()[self.shared..] == format!("[{index}]")
                && element.rows.len() == first.rows.len()
                && element.rows.iter().zip(first.rows).all(is_copy)
        });
        is_regular.then_some(elements)
    }
}

fn covers(outer: &Range<u32>, inner: &Range<u32>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

struct Grouper<'t> {
    table: &'t Table,
    nested: HashMap<&'t str, &'t Nested>,
}

impl<'t> Grouper<'t> {
    /// The members of the record that takes up `bits`.
    fn members(&self, rows: Rows<'t>, bits: Range<u32>) -> Vec<Member<'t>> {
        let runs = rows.split(|name| name.split(['.', '[']).next().unwrap_or_default());
        let mut uses = HashMap::<&str, usize>::new();
        for run in &runs {
            *uses.entry(run.path()).or_default() += 1;
        }
        let mut members = Vec::new();
        let mut end = bits.start;
        let mut add = |member: Member<'t>, end: &mut u32| {
            members.extend(self.reserved(*end..member.offset, bits.start));
            *end = member.offset + member.shape.width();
            members.push(Member { offset: member.offset - bits.start, ..member });
        };
        for (index, run) in runs.iter().enumerate() {
            let room = end..runs.get(index + 1).map_or(bits.end, |next| next.bits().start);
            let name = &run.path()[rows.shared..];
            if !name.is_empty()
                && uses[run.path()] == 1
                && let Some(member) = self.member(name, *run, room)
            {
                add(member, &mut end);
                continue;
            }
            for row in run.rows {
                let name = rows.rest(row).into();
                let shape = Shape::of_row(row);
                add(Member { name, doc: &row.doc, offset: row.offset, shape }, &mut end);
            }
        }
        members.extend(self.reserved(end..bits.end, bits.start));
        members
    }

    fn reserved(&self, gap: Range<u32>, start: u32) -> impl Iterator<Item = Member<'t>> + use<'t> {
        self.table.reserved_in(gap).into_iter().map(move |row| {
            let offset = row.offset() - start;
            Member {
                name: format!("reserved_{offset}"),
                doc: "",
                offset,
                shape: Shape::of_reserved(&row),
            }
        })
    }

    /// The one member that the rows make within `room`, with its offset in the table.
    fn member(&self, name: &str, rows: Rows<'t>, room: Range<u32>) -> Option<Member<'t>> {
        let bits = self.extent(rows, room.end).filter(|bits| covers(&room, bits))?;
        let first = &rows.rows[0];
        let doc = match rows.rest(first).find('.') {
            Some(dot) => self.nested.get(&first.name[..rows.shared + dot]).map_or("", |it| &it.doc),
            None => &first.doc,
        };
        Some(Member { name: name.into(), doc, offset: bits.start, shape: self.shape(rows, bits)? })
    }

    /// The bits of a member, with the reserved ones at its ends. It ends at `limit` or before.
    fn extent(&self, rows: Rows<'t>, limit: u32) -> Option<Range<u32>> {
        if let Some(nested) = self.nested.get(rows.path()) {
            return Some(nested.offset..nested.offset + nested.width);
        }
        let Some(elements) = rows.elements() else { return Some(rows.bits()) };
        let [first, second, ..] = elements[..] else { return self.extent(elements[0], limit) };
        let stride = second.bits().start - first.bits().start;
        let width = stride.checked_mul(elements.len() as u32)?;
        // Where the table does not say, the gaps between the elements are at their ends if there is room.
        let latest = limit.checked_sub(width)?;
        let start = self.extent(first, latest + stride)?.start.min(latest);
        Some(start..start + width)
    }

    /// What the rows are, if they are one thing that takes up `bits`.
    fn shape(&self, rows: Rows<'t>, bits: Range<u32>) -> Option<Shape<'t>> {
        let width = bits.end - bits.start;
        let alignment = self.table.order.alignment();
        if !covers(&bits, &rows.bits()) {
            return None;
        }
        if let [row] = rows.rows
            && rows.rest(row).is_empty()
        {
            return (row.width == width).then(|| Shape::of_row(row));
        }
        if rows.all_start_with('.') {
            let is_aligned = (bits.start | width).is_multiple_of(alignment);
            let nested = self.nested.get(rows.path()).filter(|it| is_aligned && it.width == width);
            let table = nested.and_then(|nested| nested.table.as_deref());
            let members = self.members(Rows { shared: rows.shared + 1, ..rows }, bits);
            return Some(Shape::Record(Record { table, width, members }));
        }
        let elements = rows.elements()?;
        let len = elements.len() as u32;
        let stride = width / len;
        let is_even =
            elements.get(1).is_none_or(|it| it.bits().start - rows.bits().start == stride);
        // A long gap is kept as bytes, which have to be aligned in every element.
        if !is_even || stride * len != width || (stride > 64 && !stride.is_multiple_of(alignment)) {
            return None;
        }
        let element = self.shape(elements[0], bits.start..bits.start + stride)?;
        Some(Shape::Array { len, element: Box::new(element) })
    }
}
