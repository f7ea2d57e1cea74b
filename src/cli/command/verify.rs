//! `ibpack verify`.

use std::io::Write;

use anyhow::Result;

use crate::capture::Frame;
use crate::cli::Status;
use crate::cli::args::Verify;
use crate::cli::input::Input;
use crate::cli::mirror_note::MirrorNote;
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::named::counts::kind_of;
use crate::named::plural;
use crate::packet::{Report, Verdict};

pub fn run(Verify { report: args, strict }: &Verify, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let mut input = Input::open(&args.input, args.read.options(&tables), out)?;
    let (mut good, mut bad, mut unknown) = (0_u64, 0_u64, 0_u64);
    let mut mirror = MirrorNote::default();
    let read = input.for_each_frame(|frame, packet| {
        if !strict && packet.is_some_and(|packet| packet.verify().is_good()) {
            good += 1;
            return Ok(());
        }
        let report =
            packet.map(|packet| if *strict { packet.verify().strict() } else { packet.verify() });
        let verdict = report.map(|report| report.verdict());
        match verdict {
            Some(Verdict::Good) => good += 1,
            Some(Verdict::Bad) => bad += 1,
            Some(_) => unknown += 1,
            None => {}
        }
        if verdict == Some(Verdict::Bad) || (*strict && verdict != Some(Verdict::Good)) {
            out.raise(Status::Found);
            if !args.json {
                write_reasons(out, frame, report)?;
            }
        }
        report.iter().for_each(|report| mirror.say_once(out, frame.number, report));
        Ok(())
    });
    // A capture that ends early still gets the summary of what came before.
    let (frames, packets) = (input.counts.frames, good + bad + unknown);
    let written = if packets > 0 && args.json {
        let skipped = format!(r#","skipped":{}"#, serde_json::json!(input.counts.skipped()));
        let skipped = if frames > packets { &skipped } else { "" };
        writeln!(
            out,
            r#"{{"frames":{frames},"packets":{packets},"good":{good},"bad":{bad},"unknown":{unknown}{skipped}}}"#
        )
    } else if packets > 0 {
        let skipped =
            if frames > packets { format!("; skipped {}", input.counts) } else { String::new() };
        let (frames, packets) = (plural(frames, "frame"), plural(packets, "RDMA packet"));
        writeln!(out, "{frames}, {packets}: {good} good, {bad} bad, {unknown} unknown{skipped}")
    } else {
        Ok(())
    };
    read.and_then(|()| Ok(written?))
}

fn write_reasons(
    out: &mut Stdout,
    frame: &Frame<'_>,
    report: Option<Report<'_>>,
) -> std::io::Result<()> {
    let (number, packet) = (frame.number, frame.packet());
    let len = packet.map_or(0, |packet| packet.as_bytes().len());
    match (report, packet) {
        (Some(report), _) if report.verdict() == Verdict::Bad => {
            report.problems().try_for_each(|problem| writeln!(out, "frame {number}: {problem}"))
        }
        (Some(report), _) if report.verdict() == Verdict::Unchecked => {
            writeln!(
                out,
                "frame {number}: its ICRC cannot be checked without the headers before the BTH"
            )
        }
        (_, Some(packet)) => match packet.wire_len() {
            Some(whole) => writeln!(out, "frame {number}: cut at {len} of {whole} bytes"),
            None => writeln!(out, "frame {number}: cut at {len} bytes"),
        },
        (_, None) => writeln!(out, "frame {number}: no RDMA packet ({})", kind_of(frame)),
    }
}
