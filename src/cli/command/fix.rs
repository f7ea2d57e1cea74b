//! `ibpack fix`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::capture::{Error, Reader};
use crate::cli::args::Fix;
use crate::cli::input::{Input, ReadAs, Tally};
use crate::cli::output::Stdout;
use crate::cli::output_file::{self, cannot_write};
use crate::cli::tables::Tables;
use crate::file::{Format, FrameWriter, Output};
use crate::named::{Setting, names, repair};
use crate::packet::Link;
use crate::pcap::write::{Flavour, Writer};
use crate::survey::plural;

struct Repairs<'d> {
    settings: Vec<Setting<'d>>,
    changed: u64,
    left: u64,
}

pub fn run(args: &Fix, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let options = args.read.packet_options(&tables)?;
    let settings = args.set.iter().map(|text| setting(text, &tables)).collect::<Result<_>>()?;
    let mut repairs = Repairs { settings, changed: 0, left: 0 };
    let Input { reader, mut tally, .. } = Input::open(&args.input, options, out)?;
    ensure!(
        !would_lose_its_form(&args.output, options),
        "{}: it is text whose form would be lost, since fix writes a line of hex for each frame. Name a new file",
        cannot_write(&args.output)
    );
    let mut output = output_file::create(&args.output, args.read.dialect.paths(), out)?;
    let own = match reader.is_capture() {
        true if reader.is_pcapng => Format::PcapNg,
        true => Format::Pcap,
        false => Format::Text,
    };
    // A file that is repaired in place keeps its format, whatever it is called.
    let is_in_place = output_file::is_same_file(&args.input, &args.output);
    let wanted = if is_in_place { own } else { Format::named_by(&args.output).unwrap_or(own) };

    let not_written = || format!("{} was not written", args.output.display());
    if wanted == own {
        repairs.rewrite(reader, &mut tally, &mut output).with_context(not_written)?;
        tally.finish(out)?;
        output.commit().with_context(|| cannot_write(&args.output))?;
    } else {
        let mut repaired = BufWriter::new(tempfile::tempfile()?);
        repairs.rewrite(reader, &mut tally, &mut repaired).with_context(not_written)?;
        tally.finish(out)?;
        let mut repaired = repaired.into_inner()?;
        repaired.rewind()?;
        let converted = convert(repaired, options.lsb_first(false), [own, wanted], output);
        converted.with_context(|| cannot_write(&args.output))?;
        if own == Format::PcapNg {
            out.note("the output has the frames alone, without pcapng's comments and other blocks");
        }
    }

    for setting in repairs.settings.iter().filter(|setting| !setting.was_used) {
        out.note(format_args!("no whole packet has {}", setting.name));
    }
    let left = match repairs.left {
        0 => String::new(),
        left => {
            format!(
                ", and left {left} that are cut or trimmed, or have no usable length or no defined ICRC"
            )
        }
    };
    out.note(format_args!("changed {}{left}", plural(repairs.changed, "packet")));
    Ok(())
}

fn setting<'t>(text: &str, tables: &'t Tables) -> Result<Setting<'t>> {
    let (name, value) = names::assignment(text)?;
    Ok(Setting::new(tables.field(name, &[])?, &value.into())?)
}

impl Repairs<'_> {
    fn rewrite(
        &mut self,
        reader: Reader<impl Read>,
        tally: &mut Tally,
        out: impl Write,
    ) -> Result<()> {
        let rewritten = reader.rewrite(out, |frame, bytes| {
            let inner = frame.inner().and_then(Result::ok);
            tally.counts.count(&frame, inner.map(|it| it.packet()).as_ref());
            let Some(inner) = inner else { return Ok(()) };
            ensure!(
                inner.link() != Link::Bth,
                "an ICRC cannot be repaired without the headers before the BTH"
            );
            self.left += u64::from(!repair(&inner, bytes, &mut self.settings)?);
            self.changed += u64::from(*bytes != *frame.bytes);
            Ok(())
        });
        rewritten.context(tally.name.clone())
    }
}

/// Whether a file is text that holds frames, and more than the lines that rewriting it would leave.
fn would_lose_its_form(path: &Path, options: ReadAs<'_>) -> bool {
    let check = || -> Result<bool, Error> {
        let mut reader = Reader::open(path, options)?;
        if reader.is_capture() || reader.marker().is_some() {
            return Ok(false);
        }
        let text = BufReader::new(crate::capture::Source::new(File::open(path)?)?);
        let is_blank =
            |line: &io::Result<Vec<u8>>| line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty());
        let mut lines = text.split(b'\n').filter(|line| !is_blank(line));
        while let Some(frame) = reader.next_frame()? {
            let line = lines.next().transpose()?.unwrap_or_default();
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            // The header of a cooked capture comes before the frame.
            if !const_hex::decode(line.trim_ascii()).is_ok_and(|line| line.ends_with(frame.bytes)) {
                return Ok(true);
            }
        }
        Ok(lines.next().is_some())
    };
    // Text that the reader refuses at some line has data in a form of its own too.
    let holds_data =
        |error: Error| error.line().is_some() && error.kind() != crate::capture::ErrorKind::NoData;
    path.is_file() && Output::descriptor(path).is_none() && check().unwrap_or_else(holds_data)
}

fn convert(file: File, options: ReadAs<'_>, [from, to]: [Format; 2], output: Output) -> Result<()> {
    if from != Format::Text && matches!(to, Format::Pcap | Format::PcapNg) {
        let flavour = if to == Format::Pcap { Flavour::Nanoseconds } else { Flavour::PcapNg };
        let mut writer = Writer::unstarted(output, flavour);
        writer.copy(file)?;
        return Ok(writer.into_inner().commit()?);
    }
    let mut writer = FrameWriter::new(output, Some(to))?;
    let mut reader = Reader::new(file, options)?;
    while let Some(frame) = reader.next_frame()? {
        let link = frame.link.ok();
        let is_kept = matches!(link, Some(Link::Ethernet | Link::InfiniBand | Link::Ip));
        ensure!(is_kept, "frame {} has a link that this format would lose", frame.number);
        writer.write(link, frame.bytes, frame.time)?;
    }
    Ok(writer.commit(None)?)
}
