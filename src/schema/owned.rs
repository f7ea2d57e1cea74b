//! A table that owns its names, and lists only its fields.

use std::collections::{BTreeSet, HashSet};

use crate::ErrorKind;
use crate::table::{Field, Format, Layout, Order, OwnedLayout, check_places, is_free};

/// The most bytes in one table.
pub(super) const LARGEST_TABLE: u32 = 1 << 20;
/// The most fields in one table. With a reserved row after each, an error can still tell them apart.
pub(super) const MOST_FIELDS: usize = 16_384;
pub(super) const LONGEST_NAME: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct OwnedField {
    pub(super) name: String,
    pub(super) offset: u32,
    pub(super) width: u32,
    /// `None` for the usual one.
    pub(super) format: Option<Format>,
    pub(super) codes: Vec<(u64, String)>,
}

impl OwnedField {
    pub(super) const fn new(name: String, offset: u32, width: u32) -> Self {
        Self { name, offset, width, format: None, codes: Vec::new() }
    }

    fn row<'a>(&'a self, codes: &'a [(u64, &'a str)]) -> Field<'a> {
        let usual = Field::new(&self.name, self.offset, self.width);
        self.format.map_or(usual, |format| usual.described(format, codes))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct OwnedTable {
    pub(super) name: String,
    pub(super) size: u32,
    pub(super) order: Order,
    /// In the order of their bits. The bits between them are reserved.
    pub(super) fields: Vec<OwnedField>,
    /// The offsets at which a reserved row follows another.
    pub(super) breaks: BTreeSet<u32>,
}

/// Whether a name can hold this. None of these has a meaning to a terminal, or within a JSON string.
pub(super) fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.[]".contains(c)
}

pub(super) fn check_name(name: &str) -> Result<(), String> {
    match name.chars().find(|&c| !is_in_a_name(c)) {
        _ if name.is_empty() => Err("its name is empty".into()),
        _ if name.len() > LONGEST_NAME => Err(format!("a name is limited to {LONGEST_NAME} bytes")),
        Some(c) => Err(format!("a name cannot hold {c:?}")),
        None => Ok(()),
    }
}

impl OwnedTable {
    /// Applies the rules of [`Layout::new`], in time that grows only with the number of rows.
    pub(super) fn check(&self) -> Result<(), String> {
        let (mut names, bits) = (HashSet::new(), self.size * 8);
        for OwnedField { name, offset, width, .. } in &self.fields {
            let end = u64::from(*offset) + u64::from(*width);
            if !is_free(name) || !names.insert(name) {
                return Err(format!("row `{name}` {}", ErrorKind::BadName.table_fault()));
            } else if *width > 64 && !(offset | width).is_multiple_of(self.order.alignment()) {
                let unit = if self.order == Order::DwordLsbFirst { "dword" } else { "byte" };
                return Err(format!(
                    "row `{name}` is wider than 64 bits, and so must start and end on a {unit}"
                ));
            } else if end > bits.into() {
                return Err(format!(
                    "row `{name}` ends at bit {end}, and the table has {bits} bits"
                ));
            }
        }
        if !bits.is_multiple_of(self.order.alignment()) {
            return Err(format!("its {} bytes are not whole dwords", self.size));
        }
        let rows = self.rows(&[]);
        check_places(&Layout::compiled("", self.size as usize, self.order, &rows)).map_err(
            |error| {
                let row = error.row().and_then(|row| rows.get(row)).map(ToString::to_string);
                let (cause, found, expected) =
                    (error.kind().table_fault(), error.found(), error.expected());
                format!("row `{}` {cause} ({found} against {expected})", row.unwrap_or_default())
            },
        )
    }

    pub(super) fn to_layout(&self) -> OwnedLayout {
        let codes = self
            .fields
            .iter()
            .map(|field| field.codes.iter().map(|(value, name)| (*value, name.as_str())).collect());
        let codes = Vec::from_iter(codes);
        let rows = self.rows(&codes);
        OwnedLayout::from(&Layout::compiled(&self.name, self.size as usize, self.order, &rows))
    }

    /// `codes` has those of each field in turn, as far as it goes.
    fn rows<'a>(&'a self, codes: &'a [Vec<(u64, &'a str)>]) -> Vec<Field<'a>> {
        let (mut rows, mut end) = (Vec::new(), 0);
        let mut codes = codes.iter().map(Vec::as_slice);
        for field in self.fields.iter().map(Some).chain([None]) {
            let start = field.map_or(self.size * 8, |field| field.offset);
            for stop in self.breaks.range(end.min(start)..start).copied().chain([start]) {
                rows.extend(reserved_rows(self.order, end, stop));
                end = end.max(stop);
            }
            rows.extend(field.map(|field| field.row(codes.next().unwrap_or_default())));
            end = field.map_or(end, |field| end.max(field.offset + field.width));
        }
        rows
    }
}

/// The fewest reserved rows that cover these bits. One that is wider than 64 bits has to be aligned.
pub(super) fn reserved_rows<'a>(
    order: Order,
    start: u32,
    end: u32,
) -> impl Iterator<Item = Field<'a>> {
    let (unit, is_wide) = (order.alignment(), end.saturating_sub(start) > 64);
    let middle =
        if is_wide { [start.next_multiple_of(unit), end / unit * unit] } else { [start; 2] };
    let spans = [(start, middle[0]), (middle[0], middle[1]), (middle[1], end)];
    spans
        .into_iter()
        .filter(|(start, end)| start < end)
        .map(|(start, end)| Field::reserved(start, end - start))
}
