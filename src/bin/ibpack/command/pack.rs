//! `ibpack pack`.

use anyhow::{Context, Result, anyhow, ensure};
use ibpack::inspect;
use ibpack::nic::Tail;
use ibpack::table::{Layout, Value};

use crate::args::Pack;
use crate::names;
use crate::output::{Stdout, write_hex_line};
use crate::tables::Tables;
use crate::values::{self, OwnedValue};

pub fn run(args: &Pack, out: &mut Stdout) -> Result<()> {
    let layout = Tables::load(&args.files)?.layout(&args.layout)?;
    let tail = inspect::tail(layout);
    let mut bytes = vec![0; layout.size()];
    let (mut assigned, mut after_rows) = (Vec::new(), Vec::new());
    for text in &args.assignments {
        let (name, value) = names::assignment(text)?;
        let name = name
            .strip_prefix(layout.name())
            .and_then(|name| name.strip_prefix('.'))
            .filter(|_| layout.row(name).is_none())
            .unwrap_or(name);
        match layout.row(name) {
            Some(row) => {
                layout.set(row, &mut bytes, OwnedValue::of_row(layout, row, value)?.value())?;
                assigned.push(&layout.fields()[row]);
            }
            None if tail.is_some() => after_rows.push((name, value)),
            None => return Err(unknown(layout, name)),
        }
    }
    if let Some(tail) = tail {
        append_tail(
            layout,
            &tail,
            &mut bytes,
            &after_rows,
            assigned.contains(&tail.length_field()),
        )?;
    }
    write_hex_line(out, &bytes)?;
    Ok(())
}

/// A length that was assigned stays as given, even if it is wrong.
fn append_tail(
    layout: &Layout<'_>,
    tail: &Tail,
    bytes: &mut Vec<u8>,
    given: &[(&str, &str)],
    has_length: bool,
) -> Result<()> {
    let data = given.iter().rfind(|(name, _)| *name == tail.name()).map_or("", |(_, value)| value);
    let data =
        values::hex_argument(data).with_context(|| format!("{}.{}", layout.name(), tail.name()))?;
    if let Some(row) = layout
        .fields()
        .iter()
        .position(|field| field == tail.length_field())
        .filter(|_| !has_length)
    {
        layout
            .set(row, bytes, Value::Int(data.len() as u64))
            .map_err(|error| anyhow!("{}", layout.explain(error)))?;
    }
    bytes.extend(&data);
    let (end, size) = (bytes.len(), tail.packed_len(data.len()));
    for (name, value) in given.iter().filter(|(name, _)| *name != tail.name()) {
        ensure!(*name == format!("reserved_{}", end * 8), unknown(layout, name));
        bytes.splice(
            end..,
            values::fixed_bytes(value, size - end).with_context(|| name.to_string())?,
        );
    }
    bytes.resize(size, 0);
    Ok(())
}

fn unknown(layout: &Layout<'_>, name: &str) -> anyhow::Error {
    let tail = inspect::tail(layout).map(|tail| tail.name().to_owned());
    names::unknown("field", name, layout.fields().iter().map(ToString::to_string).chain(tail))
}
