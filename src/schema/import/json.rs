//! Reads tables from JSON.

use std::collections::HashSet;

use serde_json::{Deserializer, Value};
use serde_path_to_error::Segment;

use crate::schema::model::{Table, is_built_in, row_label};

/// Reads tables that follow one another, or arrays of them.
pub(in crate::schema) fn read(
    text: &str,
    is_loaded: impl Fn(&str) -> bool,
) -> Result<Vec<Table>, String> {
    let mut tables = Vec::new();
    let mut names = HashSet::new();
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
                let line = text[..before].matches('\n').count() + 1;
                match value["name"].as_str().unwrap_or_default() {
                    "" => format!("line {line}: {cause}"),
                    name => format!("line {line}: table `{name:.64}`: {cause}"),
                }
            })?);
        }
    }
    if tables.is_empty() { Err("there is no table".into()) } else { Ok(tables) }
}

fn read_table(value: &Value) -> Result<Table, String> {
    let table = serde_path_to_error::deserialize::<_, Table>(value).map_err(|error| {
        let place = match Vec::from_iter(error.path())[..] {
            [Segment::Map { key }, Segment::Seq { index }, ref rest @ ..] if key == "fields" => {
                let name = value[key][*index]["name"].as_str().unwrap_or_default();
                format!("{}: {}", row_label(*index, name), key_label(rest))
            }
            ref path => key_label(path),
        };
        format!("{place}{:.200}", error.inner().to_string())
    })?;
    table.checked()
}

fn key_label(path: &[&Segment]) -> String {
    match path {
        [Segment::Map { key }, ..] => format!("`{key:.64}`: "),
        _ => String::new(),
    }
}
