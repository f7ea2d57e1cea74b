//! `ibpack flows`.

mod cut;
mod text;
mod threads;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::cut::Cut;
use crate::capture::Source;
use crate::cli::args;
use crate::cli::chart::Chart;
use crate::cli::input::Input;
use crate::cli::output::{Status, Stdout};
use crate::cli::output_file::{self, cannot_write};
use crate::cli::tables::Tables;
use crate::file::{Format, Output};
use crate::flow::{Flow, Selection, Summary};
use crate::survey::plural;

pub fn run(args: &args::Flows, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.report.read.dialect)?;
    let options = args.report.read.packet_options(&tables)?;
    let inputs = args.report.read.dialect.paths().chain([&args.report.input]);
    ensure!(args.svg.is_none() || args.svg != args.output, "--svg and -o name the same file");
    let cut =
        args.output.as_ref().map(|path| Cut::new(&args.report.input, path, inputs.clone(), out));
    let cut = cut.transpose()?;
    let mut input = match &cut {
        Some(cut) => cut.open(options, out)?,
        None => Input::open(&args.report.input, options, out)?,
    };
    let svg = args.svg.as_ref().map(|path| create_svg(path, inputs, out)).transpose()?;
    let mut chart = svg.as_ref().map(|_| Chart::default());
    let mut selection = args.qp.map(Selection::new);
    let (summary, read) = threads::follow(args, &mut input, chart.as_mut(), selection.as_mut());
    // A capture that ends early still gets the report of what came before.
    let has_only_pauses = input.tally.counts.packets == 0 && !summary.pauses.is_empty();
    let read = read.and_then(|()| if has_only_pauses { Ok(()) } else { input.tally.finish(out) });

    let picked = selection.as_mut().map(|selection| selection.pick(&summary.flows));
    let is_shown = |index: usize| picked.as_ref().is_none_or(|picked| picked[index]);
    let shown = Vec::from_iter(summary.flows.iter().enumerate().filter(|(it, _)| is_shown(*it)));
    let flows = Vec::from_iter(shown.iter().map(|(_, flow)| *flow));
    if let Some(qp) = args.qp
        && flows.is_empty()
    {
        read?;
        bail!("{}: no connection has the queue pair {qp:#x}", input.tally.name);
    }
    if flows.iter().any(|flow| flow.violation_count > 0) {
        out.raise(Status::Found);
    }
    mention(args, &summary, out);
    if let (Some(path), Some(mut file), Some(chart)) = (&args.svg, svg, chart)
        && !flows.is_empty()
    {
        let picture = chart.draw(&input.tally.name, &shown)?;
        file.write_all(picture.as_bytes())
            .and_then(|()| file.commit())
            .with_context(|| cannot_write(path))?;
    }
    if let (Some(cut), Some(selection)) = (cut, selection) {
        let takes_stdout = cut.takes_stdout();
        cut.write(selection, &tables, options, input.tally.counts.frames, out)?;
        if takes_stdout {
            return read;
        }
    }
    let written = report(args, &flows, &summary, out);
    read.and_then(|()| Ok(written?))
}

/// Says what has been left out, or has had no effect.
fn mention(args: &args::Flows, summary: &Summary, out: &Stdout) {
    if summary.strays > 0 {
        let strays = plural(summary.strays, "packet");
        out.note(format_args!(
            "left out {strays} with a wrong ICRC or length and no flow; --ignore-icrc follows such packets"
        ));
    }
    for [one, other] in &args.pair {
        let is_it = |flow: &Flow| flow.dest_qp == *one && flow.peer_qp == Some(*other);
        if !summary.flows.iter().any(is_it) {
            out.note(format_args!("no two flows have been paired as {one:#x}:{other:#x}"));
        }
    }
    if args.report.json && !args.pauses && !summary.pauses.is_empty() {
        out.note("the input has pause frames, which --pauses lists");
    }
}

fn report(
    args: &args::Flows,
    flows: &[&Flow],
    summary: &Summary,
    out: &mut Stdout,
) -> std::io::Result<()> {
    match (args.report.json, args.pauses) {
        (true, true) => summary.pauses.iter().try_for_each(|pauses| out.json(pauses)),
        (true, false) => flows.iter().try_for_each(|flow| out.json(&flow.record())),
        (false, true) if summary.pauses.is_empty() => writeln!(out, "No pause frame."),
        (false, true) => text::write(out, &[], &summary.pauses, true),
        (false, false) => text::write(out, flows, &summary.pauses, args.all),
    }
}

/// `flows --svg a.pcap b.pcap` is easily typed, so nothing but a picture is ever replaced.
fn create_svg<'a>(
    path: &Path,
    inputs: impl Iterator<Item = &'a PathBuf>,
    out: &Stdout,
) -> Result<Output> {
    /// An XML declaration, a document type and a comment may come before the element.
    const LOOKED_AT: u64 = 1024;
    let is_named_so = Format::named_by(path).is_none_or(|format| format == Format::Svg);
    ensure!(is_named_so, "{}: the picture is SVG, and the name says otherwise", cannot_write(path));
    let holds_no_more = || -> Result<bool> {
        let mut start = Vec::new();
        Source::new(File::open(path)?)?.take(LOOKED_AT).read_to_end(&mut start)?;
        let start = String::from_utf8_lossy(&start);
        let start = start.trim_start_matches('\u{feff}').trim_start();
        Ok(start.is_empty() || (start.starts_with('<') && start.contains("<svg")))
    };
    let is_free =
        !path.is_file() || Output::descriptor(path).is_some() || holds_no_more().unwrap_or(false);
    ensure!(is_free, "{}: it holds something other than a picture", cannot_write(path));
    output_file::create(path, inputs, out)
}
