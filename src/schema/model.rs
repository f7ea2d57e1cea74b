//! The table model: fields with their docs and codes, and the tables nested among them.
//!
//! Every importer makes one, every export reads one, and it is what JSON holds.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::error::Error;
use crate::header::{Slot, part};
use crate::table::{
    Field, Format, Layout, Order, Origin, OwnedLayout, check_places, display_with, is_free,
};
use crate::{ErrorKind, inspect};

/// The most bytes in one table.
pub(super) const LARGEST_TABLE: u32 = 1 << 20;
/// The most fields in one table. With a reserved row after each, an error can still tell them apart.
pub(super) const MOST_FIELDS: usize = 16_384;
pub(super) const LONGEST_NAME: usize = 256;

// A misspelt key would change a table in silence, so the structs refuse those that they do not know.

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    pub(super) name: String,
    pub(super) size: u32,
    #[serde(with = "OrderName")]
    pub(super) order: Order,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "String::is_empty")]
    pub(super) doc: String,
    /// In the order of their bits, once checked. The bits between them are reserved.
    pub(super) fields: Vec<Row>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub(super) nested: Vec<Nested>,
    /// The offsets at which reserved rows start, where a gap is not cut in the usual way.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) reserved: BTreeSet<u32>,
    /// Written for a built-in descriptor of varying length. No imported table has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredRow", into = "StoredRow")]
pub(super) struct Row {
    pub(super) name: String,
    pub(super) offset: u32,
    pub(super) width: u32,
    /// `None` for the one that the width or the codes imply.
    format: Option<Shown>,
    pub(super) codes: Vec<Code>,
    /// Of an array, only the first element has one.
    pub(super) doc: String,
}

/// A name for a value or for a bit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Code {
    pub(super) name: String,
    pub(super) value: u64,
    pub(super) doc: String,
}

/// A row as JSON has it. Its readers take each code for a pair, so the codes' docs stand apart.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a row")]
struct StoredRow {
    name: String,
    offset: u32,
    width: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Shown>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    codes: Vec<(String, u64)>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "BTreeMap::is_empty")]
    code_docs: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "String::is_empty")]
    doc: String,
}

impl From<Row> for StoredRow {
    fn from(row: Row) -> Self {
        let Row { name, offset, width, format, codes, doc } = row;
        let documented = codes.iter().filter(|code| !code.doc.is_empty());
        let code_docs = documented.map(|code| (code.name.clone(), code.doc.clone())).collect();
        let codes = codes.into_iter().map(|code| (code.name, code.value)).collect();
        Self { name, offset, width, format, codes, code_docs, doc }
    }
}

impl TryFrom<StoredRow> for Row {
    type Error = String;

    fn try_from(row: StoredRow) -> Result<Self, String> {
        let StoredRow { name, offset, width, format, codes, mut code_docs, doc } = row;
        let codes = codes.into_iter().map(|(name, value)| {
            let doc = code_docs.remove(&name).unwrap_or_default();
            Code { name, value, doc }
        });
        let codes = codes.collect();
        match code_docs.into_keys().next() {
            Some(other) => {
                Err(format!("`code_docs` has `{other:.64}`, which is none of its `codes`"))
            }
            None => Ok(Self { name, offset, width, format, codes, doc }),
        }
    }
}

/// What the names of rows do not tell of a struct within a table. Its rows are `<name>.<field>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a nested table")]
pub(super) struct Nested {
    /// Of an array, only the first element is listed.
    pub(super) name: String,
    /// Reserved bits at either end count.
    pub(super) offset: u32,
    pub(super) width: u32,
    /// The name that it has as a table of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) table: Option<String>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "String::is_empty")]
    pub(super) doc: String,
}

impl Nested {
    /// The same struct, when the one that holds it is itself the member `outer` at bit `offset`.
    pub(super) fn within(&self, outer: &str, offset: u32) -> Self {
        Self {
            name: format!("{outer}.{}", self.name),
            offset: offset + self.offset,
            ..self.clone()
        }
    }

    /// `rows` are in the order of their bits.
    fn check(&self, rows: &[Row], bits: u32) -> Result<(), String> {
        self.table.as_deref().map_or(Ok(()), check_name)?;
        let Some(end) = self.offset.checked_add(self.width).filter(|end| *end <= bits) else {
            return Err(format!("it ends after the table's {bits} bits"));
        };
        let before = |bit| rows.partition_point(|row| row.offset < bit);
        let inside = &rows[before(self.offset)..before(end)];
        let is_own = |row: &Row| {
            row.end() <= end
                && row.name.strip_prefix(&self.name).is_some_and(|it| it.starts_with('.'))
        };
        if inside.is_empty() || !inside.iter().all(is_own) {
            return Err("its bits must hold rows that are named after it, and no others".into());
        }
        Ok(())
    }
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
        Self { name, offset, width, format: None, codes: Vec::new(), doc: String::new() }
    }

    pub(super) fn moved(self, by_bits: u32) -> Self {
        Self { offset: self.offset + by_bits, ..self }
    }

    /// The row of a field that has a name, without its docs.
    pub(super) fn of(field: &Field<'_>) -> Option<Self> {
        let mut row = Self::new(field.name()?.into(), field.offset(), field.width());
        if field.format() != row.format() {
            row.format = Some(Shown(field.format()));
        }
        let fitting = field.codes().filter(|(value, _)| value.unbounded_shr(field.width()) == 0);
        let code =
            |(value, name): (u64, &str)| Code { name: name.into(), value, doc: String::new() };
        row.codes = fitting.map(code).collect();
        Some(row)
    }

    pub(super) fn format(&self) -> Format {
        self.field(&[]).format()
    }

    pub(super) fn is_bytes(&self) -> bool {
        self.field(&[]).is_bytes()
    }

    /// Whether the two could be elements of one array.
    pub(super) fn holds_the_same_as(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Code, &Code)| a.name == b.name && a.value == b.value;
        self.width == other.width
            && self.format() == other.format()
            && self.codes.len() == other.codes.len()
            && self.codes.iter().zip(&other.codes).all(is_same)
    }

    pub(super) const fn end(&self) -> u32 {
        self.offset + self.width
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
        for Code { name, value, .. } in &self.codes {
            check_name(name).map_err(|cause| format!("code `{name:.64}`: {cause}"))?;
            if !names.insert(name) || value.unbounded_shr(self.width) != 0 {
                return Err(format!(
                    "code `{name:.64}`: each of `codes` must be a new name and a number that fits"
                ));
            }
        }
        Ok(())
    }
}

impl Table {
    /// A table with nothing but its fields.
    pub(super) const fn new(name: String, size: u32, order: Order, fields: Vec<Row>) -> Self {
        Self {
            name,
            size,
            order,
            doc: String::new(),
            fields,
            nested: Vec::new(),
            reserved: BTreeSet::new(),
            tail: None,
        }
    }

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
        for nested in &self.nested {
            let checked = nested.check(&self.fields, bits);
            checked.map_err(|cause| format!("nested `{:.64}`: {cause}", nested.name))?;
        }
        Ok(self)
    }

    pub(super) fn to_layout(&self) -> OwnedLayout {
        let codes = self
            .fields
            .iter()
            .map(|row| row.codes.iter().map(|code| (code.value, code.name.as_str())).collect());
        let codes = Vec::from_iter(codes);
        let rows = self.all_rows(&codes);
        let imported = AssertUnwindSafe(Arc::new(self.clone()) as Arc<_>);
        let mut layout = Layout::compiled(&self.name, self.size as usize, self.order, &rows);
        layout.origin = Origin::File(&imported);
        OwnedLayout::from(&layout)
    }

    /// The reserved rows that fill a gap between fields.
    pub(super) fn reserved_in<'a>(&self, gap: Range<u32>) -> Vec<Field<'a>> {
        let mut rows = Vec::new();
        let mut start = gap.start.min(gap.end);
        for end in self.reserved.range(start..gap.end).copied().chain([gap.end]) {
            rows.extend(reserved_rows(self.order, start, end));
            start = end;
        }
        rows
    }

    /// The fields, and between them the reserved rows under the names that they display as.
    pub(super) fn with_reserved(&self) -> Vec<Row> {
        let mut fields = self.fields.iter();
        let row = |row: &Field<'_>| match row.name() {
            Some(_) => fields.next().cloned(),
            None => Some(Row::new(row.to_string(), row.offset(), row.width())),
        };
        self.all_rows(&[]).iter().filter_map(row).collect()
    }

    /// The fields with the reserved rows between them. `codes` has those of each field in turn, as far as it goes.
    fn all_rows<'a>(&'a self, codes: &'a [Vec<(u64, &'a str)>]) -> Vec<Field<'a>> {
        let mut rows = Vec::new();
        let mut end = 0;
        let mut codes = codes.iter().map(Vec::as_slice);
        for field in self.fields.iter().map(Some).chain([None]) {
            let start = field.map_or(self.size * 8, |field| field.offset);
            rows.extend(self.reserved_in(end..start));
            rows.extend(field.map(|field| field.field(codes.next().unwrap_or_default())));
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
