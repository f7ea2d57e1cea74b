//! `ibpack verify`.

mod sift;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use crate::cli::args::Verify;
use crate::cli::input::{Found, Input};
use crate::cli::mirror_note::MirrorNote;
use crate::cli::output::{Status, Stdout};
use crate::cli::tables::Tables;
use crate::cli::unknown::Unknowns;
use crate::frame::Frame;
use crate::packet::{Packet, Report, Verdict};
use crate::survey::{Content, cut_at, has_unread_mrc_opcode, plural};

#[derive(Default, Serialize)]
struct Summary {
    frames: u64,
    /// The frames that are known to be RDMA.
    packets: u64,
    good: u64,
    bad: u64,
    unknown: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    skipped: BTreeMap<String, u64>,
}

struct Judge<'a> {
    args: &'a Verify,
    out: Stdout,
    summary: Summary,
    unknowns: Unknowns,
    mirror: MirrorNote,
}

pub fn run(args: &Verify, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.report.read.dialect)?;
    let options = args.report.read.packet_options(&tables)?;
    let mut input = Input::open(&args.report.input, options, out)?;
    let unknowns = Unknowns::new(args.allow_unknown, !args.report.json);
    let mut judge = Judge {
        args,
        out: out.clone(),
        summary: Summary::default(),
        unknowns,
        mirror: MirrorNote::default(),
    };
    let (is_strict, mut sifted) = (args.strict, 0);
    let mut visit = |frame: &Frame<'_>, found: Found<'_, '_>| Ok(judge.frame(frame, found)?);
    let read = if input.is_file && input.reader.is_capture() {
        let is_good = move |packet: &Packet<'_>| {
            report(packet, is_strict).is_good() && !has_unread_mrc_opcode(packet)
        };
        sift::sift(&mut input, tables.dialect.dialect(), is_good, &mut sifted, visit)
    } else {
        loop {
            match input.with_next_frame(&mut visit) {
                Ok(Some(())) => {}
                end => break end.map(drop),
            }
        }
    };
    // A capture that ends early still gets the summary of what came before.
    let Judge { mut summary, unknowns, .. } = judge;
    summary.packets += sifted;
    summary.good += sifted;
    let counts = &input.tally.counts;
    let lacks_dialect =
        counts.packets == 0 && (counts.other_port().is_some() || counts.first_multipath.is_some());
    if summary.packets == 0 || lacks_dialect {
        return read.and_then(|()| input.tally.require_packets());
    }
    summary.frames = counts.frames;
    summary.skipped = counts.skipped();
    if args.report.json {
        out.json(&summary)?;
    } else {
        let Summary { good, bad, unknown, .. } = summary;
        write!(
            out,
            "{}, {}: ",
            plural(summary.frames, "frame"),
            plural(summary.packets, "RDMA packet")
        )?;
        write!(out, "{good} good, {bad} bad, {unknown} unknown")?;
        if !summary.skipped.is_empty() {
            write!(out, "; skipped {counts}")?;
        }
        writeln!(out)?;
    }
    unknowns.finish(out, "checked");
    input.tally.mention(out, counts.notable());
    read
}

#[inline]
fn report<'p>(packet: &Packet<'p>, is_strict: bool) -> Report<'p> {
    if is_strict { packet.verify().strict() } else { packet.verify() }
}

impl Judge<'_> {
    #[inline]
    fn frame(&mut self, frame: &Frame<'_>, found: Found<'_, '_>) -> io::Result<()> {
        match found {
            Found::Packet(packet) => self.packet(frame.number, packet),
            Found::Doubt(doubt) if doubt.verdict() == Verdict::Bad => {
                self.summary.packets += 1;
                self.summary.bad += 1;
                self.fail(frame.number, doubt)
            }
            Found::Doubt(doubt) => match frame.line {
                Some(line) => self.unknown(frame.number, format_args!("{doubt} (line {line})")),
                None => self.unknown(frame.number, doubt),
            },
            Found::OtherTraffic if self.args.strict => match Content::of_frame(frame) {
                Content::Other(it) => {
                    self.fail(frame.number, format_args!("no RDMA packet ({})", it.name()))
                }
                Content::Doubtful(doubt) => self.fail(frame.number, doubt),
            },
            Found::OtherTraffic => Ok(()),
        }
    }

    fn packet(&mut self, number: u64, packet: &Packet<'_>) -> io::Result<()> {
        let report = report(packet, self.args.strict);
        self.summary.packets += 1;
        match report.verdict() {
            Verdict::Good => self.summary.good += 1,
            Verdict::Bad => {
                self.summary.bad += 1;
                report.problems().try_for_each(|problem| self.fail(number, problem))?;
            }
            Verdict::Trimmed => self.unknown(number, "trimmed, so it has no ICRC to check")?,
            _ => {
                let unchecked = "its ICRC cannot be checked without the headers before the BTH";
                self.unknown(number, cut_at(packet).as_deref().unwrap_or(unchecked))?;
            }
        }
        self.mirror.say_once(&self.out, number, &report);
        Ok(())
    }

    fn unknown(&mut self, number: u64, reason: impl Display) -> io::Result<()> {
        self.summary.unknown += 1;
        self.unknowns.add(&mut self.out, format_args!("frame {number}: {reason}"))
    }

    fn fail(&mut self, number: u64, reason: impl Display) -> io::Result<()> {
        self.out.raise(Status::Found);
        if self.args.report.json { Ok(()) } else { writeln!(self.out, "frame {number}: {reason}") }
    }
}
