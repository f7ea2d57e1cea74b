//! `ibpack flows`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::capture::Source;
use crate::cli::args;
use crate::cli::chart::Chart;
use crate::cli::input::Input;
use crate::cli::output::Status;
use crate::cli::output::Stdout;
use crate::cli::output_file::{self, cannot_write};
use crate::cli::tables::Tables;
use crate::file::{Format, Output};
use crate::flow::record::transport_name;
use crate::flow::{Address, Flow, Flows, Gaps, Messages};
use crate::survey::plural;

pub fn run(args: &args::Flows, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.report.read.dialect)?;
    let mut input =
        Input::open(&args.report.input, args.report.read.packet_options(&tables)?, out)?;
    let inputs = args.report.read.dialect.files.tables.iter().chain([&args.report.input]);
    let svg = args.svg.as_ref().map(|path| create_svg(path, inputs, out)).transpose()?;
    let mut chart = svg.as_ref().map(|_| Chart::default());
    let mut flows = Flows::default();
    let read = input.for_each_frame(out, |frame, packet| {
        let Some(packet) = packet else { return Ok(()) };
        let added = flows.add(frame.number, frame.time, packet);
        let point = added.with_context(|| {
            format!("stopped at frame {}; filter the capture first", frame.number)
        })?;
        chart.iter_mut().zip(point).for_each(|(chart, point)| chart.add(frame, point));
        Ok(())
    });
    // A capture that ends early still gets the report of what came before.
    let flows = flows.finish();
    if flows.iter().any(|flow| flow.violation_count > 0) {
        out.raise(Status::Found);
    }
    if let (Some(path), Some(mut file), Some(chart)) = (&args.svg, svg, chart)
        && !flows.is_empty()
    {
        let picture = chart.draw(&input.tally.name, &flows)?;
        file.write_all(picture.as_bytes())
            .and_then(|()| file.commit())
            .with_context(|| cannot_write(path))?;
    }
    let written = match args.report.json {
        true => flows.iter().try_for_each(|flow| out.json(&flow.record())),
        false => write_table(out, &flows),
    };
    read.and_then(|()| Ok(written?))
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

/// The flow's addresses and queue pair.
pub fn name(flow: &Flow) -> String {
    let lid = if matches!(flow.src, Address::Lid(_)) { "lid " } else { "" };
    format!("{lid}{} > {} qp {:#x}", flow.src, flow.dst, flow.dest_qp)
}

/// Higher for a flow that has more wrong with it.
pub fn trouble(flow: &Flow) -> impl Ord + use<> {
    let losses = flow.gaps.network + flow.naks + flow.rnr_naks + flow.resent;
    (
        flow.violation_count,
        flow.fatal_nak.is_some(),
        losses,
        flow.missing_psns,
        flow.cnps + flow.ecn_marks + flow.fecn_marks,
    )
}

fn findings(flow: &Flow) -> Vec<String> {
    let Gaps { capture, network, reordered, unknown, .. } = flow.gaps;
    let counts = [
        (flow.violation_count, "violation", ""),
        (network, "gap", " from the network"),
        (flow.lost_past_capture, "request", " lost past the capture point"),
        (flow.timeouts, "likely timeout", ""),
        (flow.naks, "NAK", ""),
        (flow.rnr_naks, "RNR NAK", ""),
        (flow.resent, "resend", ""),
        (reordered, "gap", " from reordering"),
        (capture, "gap", " in the capture"),
        (unknown, "gap", " of unknown cause"),
        (flow.missing_psns, "missing PSN", ""),
        (flow.cnps, "CNP", ""),
        (flow.ecn_marks, "ECN mark", ""),
        (flow.fecn_marks, "FECN mark", ""),
        (flow.bad_icrcs, "bad ICRC", ""),
        (flow.mirror_copies, "mirrored duplicate", ""),
    ];
    counts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, rest)| plural(*count, noun) + rest)
        .collect()
}

fn write_table(out: &mut Stdout, flows: &[Flow]) -> std::io::Result<()> {
    let mut flows = Vec::from_iter(flows);
    flows.sort_by_key(|flow| std::cmp::Reverse(trouble(flow)));
    let mut has_findings = false;
    for (flow, findings) in
        flows.iter().map(|flow| (flow, findings(flow))).filter(|(_, it)| !it.is_empty())
    {
        has_findings = true;
        writeln!(out, "{}: {}", name(flow), findings.join(", "))?;
        for violation in &flow.violations {
            writeln!(out, "  frame {}: {violation}", violation.frame)?;
        }
        if let more @ 1.. = flow.violation_count - flow.violations.len() as u64 {
            writeln!(out, "  and {more} more")?;
        }
        if let Some((frame, code)) = flow.fatal_nak {
            writeln!(out, "  frame {frame}: the NAK {code} ends the connection")?;
        }
    }
    if flows.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", if has_findings { "" } else { "No gap, resend, NAK or violation.\n" })?;
    let heading = ["flow", "type", "peer", "mtu", "packets", "messages", "bytes", "Mb/s", "ack µs"]
        .map(String::from);
    let rows = Vec::from_iter([heading].into_iter().chain(flows.into_iter().map(row)));
    let widths: [usize; 9] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|[first, rest @ ..]| {
        write!(out, "{first:0$}", widths[0])?;
        rest.iter()
            .zip(&widths[1..])
            .try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
        writeln!(out)
    })
}

fn row(flow: &Flow) -> [String; 9] {
    let Messages { send, write, read, atomic, .. } = flow.messages;
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let micros = |time: Duration| format!("{:.1}", time.as_secs_f64() * 1e6);
    [
        name(flow),
        transport_name(flow.transport),
        or_dash(flow.peer_qp.map(|qp| format!("{qp:#x}"))),
        or_dash(flow.mtu.map(|mtu| mtu.to_string())),
        flow.packets.to_string(),
        (send + write + read + atomic).to_string(),
        flow.bytes.to_string(),
        or_dash(
            flow.bits_per_second()
                .filter(|_| flow.bytes > 0)
                .map(|rate| format!("{:.1}", rate / 1e6)),
        ),
        or_dash(flow.ack_latency.map(|latency| micros(latency.mean()))),
    ]
}
