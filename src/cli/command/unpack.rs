//! `ibpack unpack`, and how every command shows one table.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::cli::args::Unpack;
use crate::cli::input::Input;
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::named::{descriptor, value};
use crate::table::{Field, Layout, Value};

pub fn run(args: &Unpack, out: &mut Stdout) -> Result<()> {
    let layout = Tables::load(&args.files)?.layout(&args.layout)?;
    let mut input = Input::open(&args.input, args.words.options().table(layout), out)?;
    write_all(out, layout, &mut input, args.json)
}

/// Shows each descriptor. A run of bytes can hold several, but no part of one.
pub fn write_all(
    out: &mut Stdout,
    layout: &Layout<'_>,
    input: &mut Input,
    json: bool,
) -> Result<()> {
    let (mut separator, mut is_empty) = ("", true);
    while let Some(run) = input.next_record()? {
        let (mut rest, mut descriptors) = (run, Vec::new());
        while !rest.is_empty() {
            let len = descriptor::packed_len(layout, rest);
            let len = if descriptors.is_empty() {
                len?
            } else {
                len.with_context(|| {
                    format!("{} bytes are not a whole number of tables", run.len())
                })?
            };
            // A tail's padding may have been left off.
            let (descriptor, after) = rest.split_at(len.min(rest.len()));
            descriptors.push(descriptor);
            rest = after;
        }
        for descriptor in descriptors {
            out.write_all(separator.as_bytes())?;
            write_one(out, layout, descriptor, json, "")?;
            separator = if json { "" } else { "\n" };
            is_empty = false;
        }
    }
    ensure!(!is_empty, "{} holds no record", input.tally.name);
    Ok(())
}

/// Shows the descriptor that is exactly `bytes`.
pub fn write_one(
    out: &mut Stdout,
    layout: &Layout<'_>,
    bytes: &[u8],
    json: bool,
    indent: &str,
) -> Result<()> {
    let (rows, after_rows) =
        (descriptor::rows(layout, bytes)?, descriptor::after_rows(layout, bytes)?);
    let mut after_rows = after_rows.iter().map(|(field, bytes)| (field, Value::Bytes(bytes)));
    let name = layout.name();
    if !json {
        rows.into_iter().try_for_each(|(field, value)| {
            writeln!(out, "{indent}{name}.{field} = {}", field.display(value))
        })?;
        return Ok(after_rows
            .try_for_each(|(field, value)| writeln!(out, "{indent}{name}.{field} = {value}"))?);
    }
    write_json(out, name, rows, after_rows)
}

/// Shows some rows of a table as one object, and then any values that belong to no row.
pub fn write_json<'a, 'b, 'c>(
    out: &mut Stdout,
    name: &str,
    rows: impl Iterator<Item = (&'a Field<'a>, Value<'b>)>,
    mut after_rows: impl Iterator<Item = (&'c String, Value<'c>)>,
) -> Result<()> {
    write!(out, r#"{{"layout":"{name}","fields":{{"#)?;
    for (index, (field, value)) in rows.enumerate() {
        write!(out, r#"{}"{field}":"#, if index == 0 { "" } else { "," })?;
        value::write(out, field, value, "\"")?;
    }
    after_rows.try_for_each(|(field, value)| write!(out, r#","{field}":"{value}""#))?;
    Ok(writeln!(out, "}}}}")?)
}
