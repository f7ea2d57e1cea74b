//! `ibpack diff`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::cli::args::Diff;
use crate::cli::input::{Found, Input, MAD_WRAPPER};
use crate::cli::output::{Status, Stdout};
use crate::cli::tables::Tables;
use crate::cli::unknown::Unknowns;
use crate::compare::{Change, Comparison, Difference, Record};

#[derive(Serialize)]
struct Line<'a> {
    change: &'a str,
    expected_frame: Option<u64>,
    actual_frame: Option<u64>,
    differences: &'a [Difference],
}

pub fn run(args: &Diff, out: &mut Stdout) -> Result<()> {
    let stdin = Path::new("-");
    ensure!(
        args.expected != stdin || args.actual != stdin,
        "only one of the two can be standard input"
    );
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let options = args.read.options(&tables);
    let expected = Input::open(&args.expected, options, out)?.of_mads(args.read.has_mads());
    let table = expected.table(&tables)?;
    let actual =
        Input::open(&args.actual, table.map_or(options, |layout| options.table(layout)), out)?;
    let mut inputs = [expected, actual.of_mads(args.read.has_mads())];

    let names = |names: &[String]| {
        Vec::from_iter(names.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()))
    };
    let mut comparison =
        table.map_or_else(Comparison::default, Comparison::table).dialect(&tables.dialect);
    comparison = comparison.ignore(names(&args.ignore)).relative(names(&args.relative));
    if args.by_flow {
        comparison = comparison.by_flow();
    }
    if args.allow_unknown {
        comparison = comparison.allow_unknown();
    }
    if args.read.has_mads() {
        comparison = comparison.ignore(MAD_WRAPPER);
    }

    let mut unknowns = Unknowns::new(args.allow_unknown, !args.json);
    let notes = out.clone();
    let mut next = |side: usize| match table {
        Some(_) => next_record(&mut inputs[side]),
        None => next_packet(&mut inputs[side], &notes),
    };
    let [old, new] = comparison.stream(&mut next, &mut |change| {
        let place = place(&change, table.is_some());
        if change.unknown.is_some() && change.differences.is_empty() {
            return Ok(unknowns.add(out, format!("{place}{change}").trim_end())?);
        }
        out.raise(Status::Found);
        Ok(if args.json { write_json(out, &change) } else { write!(out, "{place}{change}") }?)
    })?;
    if old != new && !args.json {
        writeln!(out, "packet count: {old} -> {new}")?;
    }
    unknowns.finish(out, "compared");
    Ok(())
}

fn next_record(input: &mut Input) -> Result<Option<Record<'static>>> {
    let bytes = input.next_record()?.map(<[u8]>::to_vec);
    Ok(bytes.map(|bytes| Record {
        bytes: bytes.into(),
        link: None,
        frame: None,
        may_be_cut: false,
    }))
}

/// A frame that may be RDMA is compared by its bytes, and only other traffic is passed over.
fn next_packet(input: &mut Input, out: &Stdout) -> Result<Option<Record<'static>>> {
    let is_golden = input.reader.marker().is_some();
    loop {
        let read = input.with_next_frame(|frame, found| match found {
            Found::OtherTraffic => Ok(None),
            _ => Ok(Some(Record::of_frame(frame, is_golden))),
        })?;
        match read {
            Some(None) => {}
            Some(record) => return Ok(record),
            None => break,
        }
    }
    input.tally.require_packets()?;
    input.tally.mention(out, input.tally.counts.notable());
    Ok(None)
}

/// A packet goes by its actual place, unless it has none.
fn place(change: &Change, is_table: bool) -> String {
    let number = change.actual.or(change.expected).unwrap_or(0) + 1;
    match change.frames {
        [Some(expected), Some(actual)] => {
            format!("packet {number} (frames {expected} and {actual})")
        }
        [Some(frame), None] | [None, Some(frame)] if !is_table => {
            format!("packet {number} (frame {frame})")
        }
        _ => format!("record {number}"),
    }
}

fn write_json(out: &Stdout, change: &Change) -> io::Result<()> {
    let number =
        |frame: Option<u64>, index: Option<usize>| frame.or(index.map(|index| index as u64 + 1));
    let expected_frame = number(change.frames[0], change.expected);
    let actual_frame = number(change.frames[1], change.actual);
    let kind = match (expected_frame, actual_frame) {
        (_, None) => "missing",
        (None, _) => "added",
        _ => "changed",
    };
    out.json(&Line { change: kind, expected_frame, actual_frame, differences: &change.differences })
}
