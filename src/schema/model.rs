//! A table that owns its names and lists only its fields. Every importer makes one, and it is what JSON holds.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::error::Error;
use crate::header::{Slot, part};
use crate::table::{
    Field, Format, Layout, Order, OwnedLayout, check_places, display_with, is_free,
};
use crate::{ErrorKind, inspect};

/// The most bytes in one table.
pub(super) const LARGEST_TABLE: u32 = 1 << 20;
/// The most fields in one table. With a reserved row after each, an error can still tell them apart.
pub(super) const MOST_FIELDS: usize = 16_384;
pub(super) const LONGEST_NAME: usize = 256;

// A misspelt key would change a table in silence, so both structs refuse those that they do not know.

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    pub(super) name: String,
    pub(super) size: u32,
    #[serde(with = "OrderName")]
    pub(super) order: Order,
    /// In the order of their bits, once checked. The bits between them are reserved.
    pub(super) fields: Vec<Row>,
    /// The offsets at which reserved rows start, where a gap is not cut in the usual way.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) reserved: BTreeSet<u32>,
    /// Written for a built-in descriptor of varying length. No imported table has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a row")]
pub(super) struct Row {
    pub(super) name: String,
    pub(super) offset: u32,
    pub(super) width: u32,
    /// `None` for the one that the width or the codes imply.
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Shown>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    codes: Vec<(String, u64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Order", rename_all = "kebab-case")]
enum OrderName {
    Network,
    LittleEndian,
    DwordLsbFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Shown(#[serde(with = "FormatName")] Format);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Format", rename_all = "lowercase")]
enum FormatName {
    Decimal,
    Hex,
    Signed,
    Code,
    Flags,
    Bytes,
    Text,
    Mac,
    Ipv4,
    Ipv6,
}

/// Takes `null` for an empty list.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    source: D,
) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

/// Reads the names that JSON has: `network`, `little-endian` and `dword-lsb-first`.
impl FromStr for Order {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        OrderName::deserialize(StrDeserializer::<ValueError>::new(name)).map_err(Error::invalid)
    }
}

/// Whether a name is that of a built-in table, or of a part of a packet.
pub(super) fn is_built_in(name: &str) -> bool {
    // Files that are older than MRC's tables may have their own, which then take the names.
    (inspect::layout(name).is_some() && !inspect::is_mrc_layout(name))
        || Slot::named(name).is_some()
        || part::is_part(name)
        || name.starts_with("outer.")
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

pub(super) fn check_limits(bits: u64, fields: u64) -> Result<(), String> {
    if bits > u64::from(LARGEST_TABLE) * 8 {
        return Err(format!("a table is limited to {} MiB", LARGEST_TABLE >> 20));
    }
    if fields > MOST_FIELDS as u64 {
        return Err(format!("a table is limited to {MOST_FIELDS} fields"));
    }
    Ok(())
}

/// A row in a message: by its name, or else by its number.
pub(super) fn row_label(index: usize, name: &str) -> String {
    if name.is_empty() { format!("row {}", index + 1) } else { format!("row `{name:.64}`") }
}

impl Row {
    pub(super) const fn new(name: String, offset: u32, width: u32) -> Self {
        Self { name, offset, width, format: None, codes: Vec::new() }
    }

    pub(super) fn moved(self, by_bits: u32) -> Self {
        Self { offset: self.offset + by_bits, ..self }
    }

    fn of(field: &Field<'_>) -> Option<Self> {
        let mut row = Self::new(field.name()?.into(), field.offset(), field.width());
        if field.format() != row.field(&[]).format() {
            row.format = Some(Shown(field.format()));
        }
        let fitting = field.codes().filter(|(value, _)| value.unbounded_shr(field.width()) == 0);
        row.codes = fitting.map(|(value, name)| (name.into(), value)).collect();
        Some(row)
    }

    fn field<'a>(&'a self, codes: &'a [(u64, &'a str)]) -> Field<'a> {
        let usual = Field::new(&self.name, self.offset, self.width);
        match self.format {
            Some(Shown(format)) => usual.described(format, codes),
            None if self.codes.is_empty() => usual,
            None => usual.described(Format::Code, codes),
        }
    }

    /// Requires what does not depend on the rest of the table.
    fn check(&self) -> Result<(), String> {
        check_name(&self.name)?;
        if self.width == 0 {
            return Err("`width` must be at least 1".into());
        }
        let mut names = HashSet::new();
        let is_right = self.codes.iter().all(|(name, value)| {
            check_name(name).is_ok() && names.insert(name) && value.unbounded_shr(self.width) == 0
        });
        if !is_right {
            return Err("each of `codes` must be a new name and a number that fits".into());
        }
        Ok(())
    }
}

impl Table {
    /// Sorts the fields and applies the rules of [`Layout::new`], without comparing each name with each other.
    pub(super) fn checked(mut self) -> Result<Self, String> {
        check_name(&self.name)?;
        check_limits(u64::from(self.size) * 8, self.fields.len().max(self.reserved.len()) as u64)?;
        if self.size == 0 {
            return Err("`size` must be at least 1".into());
        }
        let bits = self.size * 8;
        let alignment = self.order.alignment();
        let mut names = HashSet::new();
        for (index, row @ Row { name, offset, width, .. }) in self.fields.iter().enumerate() {
            row.check().map_err(|cause| format!("{}: {cause}", row_label(index, name)))?;
            let end = u64::from(*offset) + u64::from(*width);
            let fault = if !is_free(name) || !names.insert(name) {
                ErrorKind::BadName.table_fault().into()
            } else if *width > 64 && !(offset | width).is_multiple_of(alignment) {
                let unit = if self.order == Order::DwordLsbFirst { "dword" } else { "byte" };
                format!("is wider than 64 bits, and so must start and end on a {unit}")
            } else if end > bits.into() {
                format!("ends at bit {end}, and the table has {bits} bits")
            } else {
                continue;
            };
            return Err(format!("row `{name}` {fault}"));
        }
        if !bits.is_multiple_of(alignment) {
            return Err(format!("its {} bytes are not whole dwords", self.size));
        }
        self.fields.sort_by_key(|row| row.offset);
        let rows = self.all_rows(&[]);
        check_places(self.size as usize, self.order, &rows).map_err(|error| {
            let row = error.row().and_then(|row| rows.get(row)).map(ToString::to_string);
            let cause = display_with(|f| error.write_cause(f));
            format!("row `{}` {cause}", row.unwrap_or_default())
        })?;
        Ok(self)
    }

    pub(super) fn to_layout(&self) -> OwnedLayout {
        let codes = self
            .fields
            .iter()
            .map(|row| row.codes.iter().map(|(name, value)| (*value, name.as_str())).collect());
        let codes = Vec::from_iter(codes);
        let rows = self.all_rows(&codes);
        OwnedLayout::from(&Layout::compiled(&self.name, self.size as usize, self.order, &rows))
    }

    /// The fields with the reserved rows between them. `codes` has those of each field in turn, as far as it goes.
    fn all_rows<'a>(&'a self, codes: &'a [Vec<(u64, &'a str)>]) -> Vec<Field<'a>> {
        let mut rows = Vec::new();
        let mut end = 0;
        let mut codes = codes.iter().map(Vec::as_slice);
        for field in self.fields.iter().map(Some).chain([None]) {
            let start = field.map_or(self.size * 8, |field| field.offset);
            for stop in self.reserved.range(end.min(start)..start).copied().chain([start]) {
                rows.extend(reserved_rows(self.order, end, stop));
                end = end.max(stop);
            }
            rows.extend(field.map(|field| field.field(codes.next().unwrap_or_default())));
            end = field.map_or(end, |field| end.max(field.offset + field.width));
        }
        rows
    }
}

impl From<&Layout<'_>> for Table {
    fn from(layout: &Layout<'_>) -> Self {
        let mut reserved = BTreeSet::new();
        for gap in layout.fields().split(|row| row.name().is_some()) {
            let (Some(first), Some(last)) = (gap.first(), gap.last()) else { continue };
            let usual = reserved_rows(layout.order(), first.offset(), last.offset() + last.width());
            let starts = gap.iter().map(Field::offset);
            if usual.map(|row| row.offset()).ne(starts.clone()) {
                reserved.extend(starts);
            }
        }
        Self {
            name: layout.name().into(),
            size: layout.size() as u32,
            order: layout.order(),
            fields: layout.fields().iter().filter_map(Row::of).collect(),
            reserved,
            tail: inspect::tail(layout).map(|tail| tail.name().into()),
        }
    }
}

/// The fewest reserved rows that cover these bits. One that is wider than 64 bits has to be aligned.
fn reserved_rows<'a>(order: Order, start: u32, end: u32) -> impl Iterator<Item = Field<'a>> {
    let (unit, is_wide) = (order.alignment(), end.saturating_sub(start) > 64);
    let middle =
        if is_wide { [start.next_multiple_of(unit), end / unit * unit] } else { [start; 2] };
    let spans = [(start, middle[0]), (middle[0], middle[1]), (middle[1], end)];
    spans
        .into_iter()
        .filter(|(start, end)| start < end)
        .map(|(start, end)| Field::reserved(start, end - start))
}
