//! `ibpack diff`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ibpack::inspect::{Diff, Ignore, Sections};
use ibpack::table::Layout;

use crate::input::Input;
use crate::output::Stdout;
use crate::{Outcome, args, hex, names};

pub fn run(args: &args::Diff, out: &mut Stdout) -> Result<Outcome> {
    let stdin = Path::new("-");
    ensure!(
        args.expected != stdin || args.actual != stdin,
        "only one of the two can be standard input"
    );
    let mut expected = Input::open(&args.expected, args.hex.link, true)?;
    let mut actual = Input::open(&args.actual, args.hex.link, true)?;
    let names: Vec<&str> =
        args.ignore.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    let (counts, differing) = match expected.as_table()? {
        Some((layout, dump)) => {
            let other = actual.as_hex().context("a table can only be compared with hex")?;
            compare_tables(out, layout, [dump, other], &names)?
        }
        None => compare_packets(out, &mut expected, &mut actual, &names)?,
    };
    if counts[0] != counts[1] {
        writeln!(out, "packet count: {} -> {}", counts[0], counts[1])?;
    }
    Ok(if differing || counts[0] != counts[1] { Outcome::Found } else { Outcome::Fine })
}

/// Pairs the RDMA packets in order, and passes over other traffic.
fn compare_packets(
    out: &mut Stdout,
    expected: &mut Input,
    actual: &mut Input,
    names: &[&str],
) -> Result<([usize; 2], bool)> {
    let ignore = Ignore::in_packets(names)
        .map_err(|unknown| names::unknown_field(names[unknown.index], Ignore::PARTS))?;
    let (mut counts, mut differing) = ([0, 0], false);
    let mut compare_next = || {
        expected.with_next_packet(|old_frame, old| {
            counts[0] += 1;
            actual.with_next_packet(|new_frame, new| {
                counts[1] += 1;
                let heading =
                    format_args!("packet {} (frames {old_frame} and {new_frame})", counts[0]);
                differing |= report(out, heading, [old.into(), new.into()], ignore)?;
                Ok(())
            })
        })
    };
    while compare_next()?.is_some() {}
    actual.for_each_packet(|_, _| {
        counts[1] += 1;
        Ok(())
    })?;
    expected.finish()?;
    Ok((counts, differing))
}

fn compare_tables(
    out: &mut Stdout,
    layout: &'static Layout<'static>,
    dumps: [&hex::Dump; 2],
    names: &[&str],
) -> Result<([usize; 2], bool)> {
    let ignore = Ignore::in_table(layout, names)
        .map_err(|unknown| names::unknown("field", names[unknown.index], layout.fields()))?;
    let mut differing = false;
    for (number, (old, new)) in (1..).zip(dumps[0].packets().zip(dumps[1].packets())) {
        let sides = [old, new].map(|bytes| Sections::of_table(layout, bytes));
        differing |= report(out, format_args!("record {number}"), sides, ignore)?;
    }
    Ok((dumps.map(|dump| dump.packets().count()), differing))
}

fn report(
    out: &mut Stdout,
    heading: std::fmt::Arguments<'_>,
    [old, new]: [Sections<'_>; 2],
    ignore: Ignore<'_>,
) -> Result<bool> {
    let diff = Diff::new(&old, &new, ignore);
    let differs = !diff.is_empty();
    if differs {
        write!(out, "{heading}:\n{diff}")?;
    }
    Ok(differs)
}
