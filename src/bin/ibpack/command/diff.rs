//! `ibpack diff`.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use ibpack::inspect::{Diff, Ignore, Sections};
use ibpack::table::Layout;

use crate::input::Input;
use crate::output::Stdout;
use crate::tables::Tables;
use crate::{Status, args, names};

pub fn run(args: &args::Diff, out: &mut Stdout) -> Result<()> {
    let stdin = Path::new("-");
    ensure!(
        args.expected != stdin || args.actual != stdin,
        "only one of the two can be standard input"
    );
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let options = args.read.options(&tables);
    let mut expected = Input::open(&args.expected, options, out)?;
    let table = expected.table(&tables)?;
    let options = table.map_or(options, |layout| options.table(layout));
    let mut actual = Input::open(&args.actual, options, out)?;
    let names: Vec<&str> =
        args.ignore.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    let counts = match table {
        Some(layout) => compare_tables(out, layout, &mut expected, &mut actual, &names)?,
        None => compare_packets(out, &tables, &mut expected, &mut actual, &names)?,
    };
    if counts[0] != counts[1] {
        out.raise(Status::Found);
        writeln!(out, "packet count: {} -> {}", counts[0], counts[1])?;
    }
    Ok(())
}

/// Pairs the RDMA packets in order, and passes over other traffic and the tunnels around them.
fn compare_packets(
    out: &mut Stdout,
    tables: &Tables,
    expected: &mut Input,
    actual: &mut Input,
    names: &[&str],
) -> Result<[u64; 2]> {
    let ignore = Ignore::in_dialect(tables.dialect, names)
        .map_err(|unknown| tables.unknown_field(names[unknown.index], Ignore::PARTS))?;
    let (mut old, mut new) = (Vec::new(), Vec::new());
    while let Some((old_frame, old)) = expected.next_packet(&mut old)?
        && let Some((new_frame, new)) = actual.next_packet(&mut new)?
    {
        let heading =
            format!("packet {} (frames {old_frame} and {new_frame})", actual.counts.packets);
        // With no tunnel, all that can be outside a packet is its own Ethernet header and tags.
        let is_tunnelled = old.tunnels().chain(new.tunnels()).next().is_some();
        let sides = [old, new].map(|it| if is_tunnelled { it.packet().into() } else { it.into() });
        report(out, &heading, sides, ignore)?;
    }
    for input in [&mut *actual, &mut *expected] {
        input.for_each_frame(|_, _| Ok(()))?;
    }
    Ok([expected.counts.packets, actual.counts.packets])
}

fn compare_tables(
    out: &mut Stdout,
    layout: &'static Layout<'static>,
    expected: &mut Input,
    actual: &mut Input,
    names: &[&str],
) -> Result<[u64; 2]> {
    let ignore = Ignore::in_table(layout, names)
        .map_err(|unknown| names::unknown("field", names[unknown.index], layout.fields()))?;
    let mut counts = [0, 0];
    loop {
        let records = [expected.next_record()?, actual.next_record()?];
        counts = [0, 1].map(|side| counts[side] + u64::from(records[side].is_some()));
        match records {
            [Some(old), Some(new)] => {
                let sides = [old, new].map(|bytes| Sections::of_table(layout, bytes));
                report(out, &format!("record {}", counts[0]), sides, ignore)?;
            }
            [None, None] => return Ok(counts),
            _ => {}
        }
    }
}

fn report(
    out: &mut Stdout,
    heading: &str,
    [old, new]: [Sections<'_>; 2],
    ignore: Ignore<'_>,
) -> Result<()> {
    let diff = Diff::new(&old, &new, ignore);
    if !diff.is_empty() {
        out.raise(Status::Found);
        write!(out, "{heading}:\n{diff}")?;
    }
    Ok(())
}
