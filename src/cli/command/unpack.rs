//! `ibpack unpack`, and how every command shows one table.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::cli::args::Unpack;
use crate::cli::input::Input;
use crate::cli::json::Table;
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::mad::{self, Class, Smp};
use crate::named::descriptor;
use crate::table::{Layout, Value};

pub fn run(args: &Unpack, out: &mut Stdout) -> Result<()> {
    let tables = Tables::load(&args.files)?;
    let layout = tables.layout(&args.layout)?;
    let mut input = Input::open(&args.input, args.words.options(&tables).table(layout), out)?;
    write_all(out, layout, &mut input, args.json)
}

/// Shows each descriptor. A run of bytes can hold several, but no part of one.
pub fn write_all(
    out: &mut Stdout,
    layout: &Layout<'_>,
    input: &mut Input,
    json: bool,
) -> Result<()> {
    let mut is_first = true;
    while let Some(run) = input.next_record()? {
        for descriptor in split(layout, run)? {
            if !is_first && !json {
                writeln!(out)?;
            }
            write_one(out, layout, descriptor, json, "")?;
            is_first = false;
        }
    }
    ensure!(!is_first, "{} holds no record", input.tally.name);
    Ok(())
}

fn split<'a>(layout: &Layout<'_>, run: &'a [u8]) -> Result<Vec<&'a [u8]>> {
    if is_smp_data(layout, run) {
        return Ok(vec![run]);
    }
    let mut descriptors = Vec::new();
    let mut rest = run;
    while !rest.is_empty() {
        let len = match descriptor::packed_len(layout, rest) {
            len if descriptors.is_empty() => len?,
            len => len
                .with_context(|| format!("{} bytes are not a whole number of tables", run.len()))?,
        };
        // A tail's padding may have been left off.
        let (descriptor, after) = rest.split_at(len.min(rest.len()));
        descriptors.push(descriptor);
        rest = after;
    }
    Ok(descriptors)
}

/// Whether the bytes are the data of an SMP, which `smpdump` prints whole however short the attribute is.
fn is_smp_data(layout: &Layout<'_>, run: &[u8]) -> bool {
    let is_attribute = || matches!(mad::home_of(layout), Some((Class::SUBNET, _)));
    let is_one =
        |rest: &[u8]| Value::Bytes(rest).is_zero() || !run.len().is_multiple_of(layout.size());
    run.len() * 8 == Smp::data.field().width() as usize
        && run.get(layout.size()..).is_some_and(is_one)
        && is_attribute()
}

/// Shows the descriptor that is exactly `bytes`.
pub fn write_one(
    out: &mut Stdout,
    layout: &Layout<'_>,
    bytes: &[u8],
    json: bool,
    indent: &str,
) -> Result<()> {
    let name = layout.name();
    let mut rows = descriptor::rows(layout, bytes)?;
    let after_rows = descriptor::after_rows(layout, bytes)?;
    if json {
        return Ok(out.json(&Table::new(name, rows, after_rows))?);
    }
    rows.try_for_each(|(field, value)| {
        writeln!(out, "{indent}{name}.{field} = {}", field.display(value))
    })?;
    for (field, bytes) in after_rows {
        writeln!(out, "{indent}{name}.{field} = {}", Value::Bytes(bytes))?;
    }
    Ok(())
}
