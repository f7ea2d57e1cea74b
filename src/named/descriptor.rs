//! One table by the names of its rows, with any tail that follows it.

use super::error::{Result, error, require};
use super::names::unknown_row;
use super::value::{Given, OwnedValue};
use crate::inspect;
use crate::nic::Tail;
use crate::table::{Field, Layout, Value};

/// The table with these fields, and its defaults for the others. A name may have the table's before it.
pub fn pack(layout: &Layout<'_>, fields: &[(impl AsRef<str>, Given<'_>)]) -> Result<Vec<u8>> {
    let tail = inspect::tail(layout);
    let mut bytes = vec![0; layout.size()];
    layout.pack_defaults(&mut bytes)?;
    let mut has_length = false;
    let mut after_rows = Vec::new();
    for (name, value) in fields {
        let name = name.as_ref();
        let bare = name.strip_prefix(layout.name()).and_then(|name| name.strip_prefix('.'));
        let name = if layout.row(name).is_some() { name } else { bare.unwrap_or(name) };
        // Some tables spell a part of themselves with an underscore, as in `ctrl_opcode`.
        match layout.row(name).or_else(|| layout.row(&name.replace('.', "_"))) {
            Some(row) => {
                layout.set(row, &mut bytes, OwnedValue::of_row(layout, row, value)?.value())?;
                has_length |= tail.is_some_and(|tail| *tail.length_field() == layout.fields()[row]);
            }
            None if tail.is_some() => after_rows.push((name, value)),
            None => return Err(unknown_row(layout, name)),
        }
    }
    if let Some(tail) = tail {
        append_tail(layout, &tail, &mut bytes, &after_rows, has_length)?;
    }
    Ok(bytes)
}

/// A length that was assigned stays as given, even if it is wrong.
fn append_tail(
    layout: &Layout<'_>,
    tail: &Tail,
    bytes: &mut Vec<u8>,
    given: &[(&str, &Given<'_>)],
    has_length: bool,
) -> Result<()> {
    let data = match given.iter().rfind(|(name, _)| *name == tail.name()) {
        Some((name, value)) => value
            .any_bytes()
            .map_err(|error| error.within(format_args!("{}.{name}", layout.name())))?,
        None => Vec::new(),
    };
    let length_row = layout.fields().iter().position(|field| field == tail.length_field());
    if !has_length && let Some(row) = length_row {
        layout
            .set(row, bytes, Value::Int(data.len() as u64))
            .map_err(|error| error!(Value, "{}", layout.explain(error)))?;
    }
    bytes.extend(&data);
    let end = bytes.len();
    let size = tail.packed_len(data.len());
    for (name, value) in given.iter().filter(|(name, _)| *name != tail.name()) {
        if *name != format!("reserved_{}", end * 8) {
            return Err(unknown_row(layout, name));
        }
        bytes.splice(end.., value.fixed_bytes(size - end).map_err(|error| error.within(name))?);
    }
    bytes.resize(size, 0);
    Ok(())
}

/// The size of the descriptor at the start of `bytes`, with the padding after any tail.
pub fn packed_len(layout: &Layout<'_>, bytes: &[u8]) -> Result<usize> {
    let size = layout.size();
    let have = bytes.len();
    require!(
        have >= size,
        Value,
        "{}: needs {size} bytes, but there are only {have}",
        layout.name()
    );
    inspect::tail(layout).map_or(Ok(size), |tail| Ok(tail.packed_len(tail.locate(bytes)?.len())))
}

/// The rows that a dump shows: those with a name, and reserved ones that are not zero.
pub fn rows<'a, 'b>(
    layout: &Layout<'a>,
    bytes: &'b [u8],
) -> Result<impl Iterator<Item = (&'a Field<'a>, Value<'b>)> + use<'a, 'b>> {
    let rows = layout.values(bytes).map_err(|error| error!(Value, "{}", layout.explain(error)))?;
    Ok(rows.filter(|(field, value)| field.name().is_some() || !value.is_zero()))
}

/// The tail of the descriptor that is exactly `bytes`, and then what follows unless that is zero.
pub fn after_rows<'a>(layout: &Layout<'_>, bytes: &'a [u8]) -> Result<Vec<(String, &'a [u8])>> {
    let mut after_rows = Vec::new();
    let mut end = layout.size();
    if let Some(tail) = inspect::tail(layout) {
        let range = tail.locate(bytes)?;
        end = range.end;
        after_rows.push((tail.name().to_owned(), &bytes[range]));
    }
    let rest = bytes.get(end..).filter(|rest| !Value::Bytes(rest).is_zero());
    after_rows.extend(rest.map(|rest| (format!("reserved_{}", end * 8), rest)));
    Ok(after_rows)
}
