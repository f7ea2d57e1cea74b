//! A table as one line of JSON.

use std::collections::HashSet;

use serde_json::{Deserializer, Value};

use super::is_built_in;
use super::owned::{LARGEST_TABLE, MOST_FIELDS, OwnedField, OwnedTable, check_name, reserved_rows};
use crate::inspect;
use crate::table::{Field, Format, Layout, Order};

const ORDERS: [(Order, &str); 3] = [
    (Order::Network, "network"),
    (Order::LittleEndian, "little-endian"),
    (Order::DwordLsbFirst, "dword-lsb-first"),
];

const FORMATS: [(Format, &str); 10] = [
    (Format::Decimal, "decimal"),
    (Format::Hex, "hex"),
    (Format::Signed, "signed"),
    (Format::Code, "code"),
    (Format::Flags, "flags"),
    (Format::Bytes, "bytes"),
    (Format::Text, "text"),
    (Format::Mac, "mac"),
    (Format::Ipv4, "ipv4"),
    (Format::Ipv6, "ipv6"),
];

fn name_of<T: PartialEq>(names: &[(T, &'static str)], value: &T) -> &'static str {
    names.iter().find(|(known, _)| known == value).map_or("", |(_, name)| name)
}

/// A table as one line of JSON, without a line end. [`Schema::load`](super::Schema::load) reads it.
///
/// ```
/// assert_eq!(
///     ibpack::schema::json(ibpack::header::Ieth::LAYOUT),
///     r#"{"name":"ieth","size":4,"order":"network","fields":[{"name":"r_key","offset":0,"width":32}]}"#
/// );
/// ```
pub fn json(layout: &Layout<'_>) -> String {
    let (name, size, order) =
        (Value::from(layout.name()), layout.size(), name_of(&ORDERS, &layout.order()));
    let fields = layout.fields().iter().filter_map(write_field).collect::<Vec<_>>().join(",");
    let mut line =
        format!(r#"{{"name":{name},"size":{size},"order":"{order}","fields":[{fields}]"#);
    let gaps = layout.fields().split(|row| row.name().is_some());
    let breaks: Vec<_> = gaps.flat_map(|rows| breaks(layout.order(), rows)).collect();
    if !breaks.is_empty() {
        line += &format!(r#","reserved":{}"#, Value::from(breaks));
    }
    if let Some(tail) = inspect::tail(layout) {
        line += &format!(r#","tail":"{}""#, tail.name());
    }
    line + "}"
}

/// Where the reserved rows of one gap start, unless reading would put them there anyway.
fn breaks(order: Order, rows: &[Field<'_>]) -> Vec<u32> {
    let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Vec::new() };
    let usual = reserved_rows(order, first.offset(), last.offset() + last.width());
    let starts = rows.iter().map(Field::offset);
    if usual.map(|row| row.offset()).eq(starts.clone()) { Vec::new() } else { starts.collect() }
}

fn write_field(field: &Field<'_>) -> Option<String> {
    let (name, offset, width) = (Value::from(field.name()?), field.offset(), field.width());
    let mut text = format!(r#"{{"name":{name},"offset":{offset},"width":{width}"#);
    if field.format() != Field::new("", offset, width).format() {
        text += &format!(r#","format":"{}""#, name_of(&FORMATS, &field.format()));
    }
    let codes: Vec<_> = field
        .codes()
        .filter(|(value, _)| value.unbounded_shr(width) == 0)
        .map(|(value, name)| format!(r#"[{},{value}]"#, Value::from(name)))
        .collect();
    if !codes.is_empty() {
        text += &format!(r#","codes":[{}]"#, codes.join(","));
    }
    Some(text + "}")
}

/// Reads tables that follow one another, or arrays of them.
pub(super) fn read(
    text: &str,
    is_loaded: impl Fn(&str) -> bool,
) -> Result<Vec<OwnedTable>, String> {
    let (mut tables, mut names) = (Vec::new(), HashSet::new());
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    while let (start, Some(value)) = (values.byte_offset(), values.next()) {
        let value = value.map_err(|error| format!("this is not JSON: {error}"))?;
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            let table = read_table(value).and_then(|table| match &*table.name {
                name if is_built_in(name) => {
                    Err("a built-in table or a part of a packet has this name".into())
                }
                name if is_loaded(name) || !names.insert(name.to_owned()) => {
                    Err("an earlier table has this name".into())
                }
                _ => Ok(table),
            });
            tables.push(table.map_err(|cause| {
                let before = text.len() - text[start..].trim_start().len();
                let name = shown(value).map_or(String::new(), |name| format!("table `{name}`: "));
                format!("line {}: {name}{cause}", text[..before].matches('\n').count() + 1)
            })?);
        }
    }
    if tables.is_empty() { Err("there is no table".into()) } else { Ok(tables) }
}

/// The name of a table or a row, short enough for a message.
fn shown(object: &Value) -> Option<String> {
    object["name"]
        .as_str()
        .filter(|name| !name.is_empty())
        .map(|name| name.chars().take(64).collect())
}

/// A misspelt key would otherwise change a table in silence.
fn check_keys(object: &Value, known: &[&str]) -> Result<(), String> {
    let mut keys = object.as_object().into_iter().flat_map(|object| object.keys());
    let unknown = keys.find(|key| !known.contains(&key.as_str()));
    unknown
        .map_or(Ok(()), |key| Err(format!("`{key:.64}` is none of the keys {}", known.join(", "))))
}

fn read_name(object: &Value) -> Result<String, String> {
    let name = object["name"].as_str().ok_or("`name` is missing, or is no string")?;
    check_name(name).map(|()| name.into())
}

fn number(object: &Value, key: &str, least: u32, most: u32) -> Result<u32, String> {
    let number = object[key].as_u64().and_then(|number| u32::try_from(number).ok());
    let wrong = || format!("`{key}` must be a whole number from {least} to {most}");
    number.filter(|number| (least..=most).contains(number)).ok_or_else(wrong)
}

fn choice<T: Copy>(object: &Value, key: &str, names: &[(T, &str)]) -> Result<T, String> {
    let found = names.iter().find(|(_, name)| object[key] == *name).map(|(value, _)| *value);
    let all = || names.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", ");
    found.ok_or_else(|| format!("`{key}` must be one of {}", all()))
}

fn list<'a>(object: &'a Value, key: &str) -> Result<&'a [Value], String> {
    match &object[key] {
        Value::Null if key != "fields" => Ok(&[]),
        Value::Array(list) if list.len() <= MOST_FIELDS => Ok(list),
        _ => Err(format!("`{key}` must be a list of at most {MOST_FIELDS}")),
    }
}

fn read_table(object: &Value) -> Result<OwnedTable, String> {
    check_keys(object, &["name", "size", "order", "fields", "reserved", "tail"])?;
    let (name, size) = (read_name(object)?, number(object, "size", 1, LARGEST_TABLE)?);
    let order = choice(object, "order", &ORDERS)?;
    let fields = (1..).zip(list(object, "fields")?).map(|(number, field)| {
        let row = || shown(field).map_or(format!("{number}"), |name| format!("`{name}`"));
        read_field(field).map_err(|cause| format!("row {}: {cause}", row()))
    });
    let mut fields = fields.collect::<Result<Vec<_>, _>>()?;
    fields.sort_by_key(|field| field.offset);
    let breaks =
        list(object, "reserved")?.iter().map(|offset| u32::try_from(offset.as_u64()?).ok());
    let breaks = breaks.collect::<Option<_>>().ok_or("`reserved` must be a list of bit offsets")?;
    let table = OwnedTable { name, size, order, fields, breaks };
    table.check().map(|()| table)
}

fn read_field(object: &Value) -> Result<OwnedField, String> {
    check_keys(object, &["name", "offset", "width", "format", "codes"])?;
    let mut names = HashSet::new();
    let (name, bits) = (read_name(object)?, LARGEST_TABLE * 8);
    let (offset, width) = (number(object, "offset", 0, bits)?, number(object, "width", 1, bits)?);
    let codes = list(object, "codes")?.iter().map(|pair| {
        let name =
            pair[0].as_str().filter(|name| check_name(name).is_ok() && names.insert(*name))?;
        Some((pair[1].as_u64().filter(|value| value.unbounded_shr(width) == 0)?, name.to_owned()))
    });
    let codes: Vec<_> = codes
        .collect::<Option<_>>()
        .ok_or("each of `codes` must be a new name and a number that fits")?;
    let format = match object["format"] {
        Value::Null => (!codes.is_empty()).then_some(Format::Code),
        _ => Some(choice(object, "format", &FORMATS)?),
    };
    Ok(OwnedField { name, offset, width, format, codes })
}
