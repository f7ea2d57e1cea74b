//! `ibpack decode`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};

use crate::capture::Frame;
use crate::cli::args::Decode;
use crate::cli::input::Input;
use crate::cli::mirror_note::MirrorNote;
use crate::cli::output::Stdout;
use crate::cli::records::{Reassembly, Records};
use crate::cli::tables::Tables;
use crate::flow::Address;
use crate::header::{Bth, Transport};
use crate::inspect::{self, FieldName, FieldValue, Sections};
use crate::named::summary::{Summary, framing_name, has_vcrc};
use crate::named::value;
use crate::packet::{Packet, Report, Verdict};
use crate::tunnel::{Inner, Tunnel};

const BYTES_PER_LINE: usize = 16;
/// Room for the eight bytes of the widest integer.
const BYTES_COLUMN: usize = 23;

pub fn run(args: &Decode, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.report.read.dialect)?;
    let columns = args.fields.iter().map(|name| Column::parse(name.trim(), &tables));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut input = Input::open(&args.report.input, args.report.read.options(&tables), out)?;
    if let Some(layout) = input.table(&tables)?.filter(|_| columns.is_empty()) {
        return super::unpack::write_all(out, layout, &mut input, args.report.json);
    }
    let (mut mentioned_dc, mut mirror) =
        (args.report.read.dialect.dialect.is_some(), MirrorNote::default());
    let (mut origin, mut reassembly) = (None, Reassembly::default());
    let read = input.for_each_frame(&out.clone(), |frame, packet| {
        origin = origin.or(frame.time);
        let (number, Some(packet)) = (frame.number, packet) else { return Ok(()) };
        if args.qp.is_some_and(|qp| !packet.header().is_ok_and(|bth: Bth| bth.dest_qp == qp)) {
            return Ok(());
        }
        if !mentioned_dc && is_rd_on_roce(packet) {
            mentioned_dc = true;
            out.note("RD opcodes on RoCE are probably Mellanox DC, whose extension headers are misread without --dialect dc");
        }
        let records = reassembly.add(out, number, packet);
        if !columns.is_empty() {
            return Ok(write_columns(&mut *out.lock(), &columns, frame, packet)?);
        }
        let (report, Some(Ok(inner))) = (packet.verify(), frame.inner()) else { return Ok(()) };
        if args.report.json {
            write_json(&mut *out.lock(), frame, &inner, &report, records.as_ref())?;
        } else {
            write_line(out, frame, origin, &inner, &report)?;
            records.iter().try_for_each(|records| records.write_lines(out))?;
        }
        if args.verbose && !args.report.json {
            write_sections(out, &inner, frame.bytes)?;
        }
        mirror.say_once(out, number, &report);
        Ok(())
    });
    reassembly.finish(out);
    read
}

fn is_rd_on_roce(packet: &Packet<'_>) -> bool {
    packet.framing().is_some_and(|framing| !framing.is_native())
        && packet.header::<Bth>().is_ok_and(|bth| bth.opcode.transport() == Transport::RD)
}

fn write_line(
    out: &mut Stdout,
    frame: &Frame<'_>,
    origin: Option<Duration>,
    inner: &Inner<'_>,
    report: &Report<'_>,
) -> io::Result<()> {
    let style = out.style(match report.verdict() {
        Verdict::Good => AnsiColor::Green.on_default(),
        Verdict::Bad => AnsiColor::Red.on_default().bold(),
        _ => AnsiColor::Yellow.on_default(),
    });
    write!(out, "{} ", frame.number)?;
    if let Some((time, origin)) = frame.time.zip(origin) {
        let (sign, since) = (if time < origin { "-" } else { "" }, time.abs_diff(origin));
        write!(out, "{sign}{}.{:06} ", since.as_secs(), since.subsec_micros())?;
    }
    inner.tunnels().try_for_each(|tunnel| write!(out, "[{tunnel}] "))?;
    writeln!(out, "{} {style}{report}{style:#}", Summary(inner.packet()))
}

fn write_sections(out: &mut Stdout, inner: &Inner<'_>, frame: &[u8]) -> io::Result<()> {
    let (dim, bold) = (out.style(Style::new().dimmed()), out.style(AnsiColor::Cyan.on_default()));
    let mut write_rows = |offset: usize, bytes: &[u8], name: String, value: String| {
        for (index, line) in bytes.chunks(BYTES_PER_LINE).enumerate() {
            let hex = line.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
            write!(out, "  {dim}{:04x}{dim:#}  ", offset + index * BYTES_PER_LINE)?;
            match index {
                0 => writeln!(out, "{hex:BYTES_COLUMN$}  {bold}{name}{bold:#}{value}")?,
                _ => writeln!(out, "{hex}")?,
            }
        }
        io::Result::Ok(())
    };
    for section in Sections::from(*inner).iter() {
        if section.layout().is_none() {
            write_rows(section.offset(), section.bytes(), section.to_string(), String::new())?;
        }
        for field in section.fields().filter(FieldValue::is_notable) {
            let value = match field.field().format() {
                crate::table::Format::Bytes => String::new(),
                _ => format!(" = {}", field.field().display(field.value())),
            };
            write_rows(field.span().start, &frame[field.span()], field.name().to_string(), value)?;
        }
    }
    writeln!(out)
}

/// Seconds since 1970, to the nanosecond.
fn seconds(time: Duration) -> String {
    format!("{}.{:09}", time.as_secs(), time.subsec_nanos())
}

fn crc_word(is_right: Option<bool>) -> &'static str {
    is_right.map_or("unknown", |is_right| if is_right { "good" } else { "bad" })
}

fn write_json(
    out: &mut impl Write,
    frame: &Frame<'_>,
    inner: &Inner<'_>,
    report: &Report<'_>,
    records: Option<&Records>,
) -> io::Result<()> {
    let (packet, tunnels) = (&inner.packet(), Vec::from_iter(inner.tunnels().map(Tunnel::name)));
    write!(out, r#"{{"frame":{},"#, frame.number)?;
    if let Some(time) = frame.time {
        write!(out, r#""time":"{}","#, seconds(time))?;
    }
    if !tunnels.is_empty() {
        write!(out, r#""tunnels":{},"#, serde_json::Value::from(tunnels))?;
    }
    write!(out, r#""framing":"{}","fields":{{"#, framing_name(packet))?;
    for (index, field) in inspect::fields(packet).filter(FieldValue::is_notable).enumerate() {
        write!(out, r#"{}"{}":"#, if index == 0 { "" } else { "," }, field.name())?;
        value::write(out, field.field(), field.value(), "\"")?;
    }
    out.write_all(br#"},"payload":""#)?;
    out.write_all(const_hex::encode(packet.payload()).as_bytes())?;
    write!(out, r#"","icrc":"{}""#, crc_word(report.icrc_is_right()))?;
    if has_vcrc(packet) {
        write!(out, r#","vcrc":"{}""#, crc_word(report.vcrc_is_right()))?;
    }
    records.iter().try_for_each(|records| records.write_json(out))?;
    let problems = report.problems().map(
        |problem| serde_json::json!({"kind": problem.kind.name(), "message": problem.to_string()}),
    );
    writeln!(out, r#","problems":{}}}"#, problems.collect::<serde_json::Value>())
}

#[derive(Clone, Copy)]
enum Column {
    Frame,
    Framing,
    Payload,
    Icrc,
    Vcrc,
    Tunnels,
    Time,
    /// 0 for the source, and 1 for the destination.
    Address(usize),
    PayloadLen,
    Field(FieldName),
    OuterField(FieldName),
}

impl Column {
    fn parse(name: &str, tables: &Tables) -> Result<Self> {
        let others = [
            ("frame", Self::Frame),
            ("framing", Self::Framing),
            ("payload", Self::Payload),
            ("icrc", Self::Icrc),
            ("vcrc", Self::Vcrc),
            ("tunnels", Self::Tunnels),
            ("time", Self::Time),
            ("src", Self::Address(0)),
            ("dst", Self::Address(1)),
            ("payload_len", Self::PayloadLen),
        ];
        match others.iter().find(|(other, _)| *other == name) {
            Some((_, column)) => Ok(*column),
            None => tables
                .field(name, &others.map(|(other, _)| other))
                .map(if name.starts_with("outer.") { Self::OuterField } else { Self::Field }),
        }
    }
}

fn write_columns(
    out: &mut impl Write,
    columns: &[Column],
    frame: &Frame<'_>,
    packet: &Packet<'_>,
) -> io::Result<()> {
    for (index, column) in columns.iter().enumerate() {
        if index > 0 {
            out.write_all(b"\t")?;
        }
        match column {
            Column::Frame => out.write_all(itoa::Buffer::new().format(frame.number).as_bytes()),
            Column::Framing => out.write_all(framing_name(packet).as_bytes()),
            Column::Payload => out.write_all(const_hex::encode(packet.payload()).as_bytes()),
            Column::Icrc => out.write_all(crc_word(packet.verify().icrc_is_right()).as_bytes()),
            Column::Vcrc if has_vcrc(packet) => {
                out.write_all(crc_word(packet.verify().vcrc_is_right()).as_bytes())
            }
            Column::Vcrc => Ok(()),
            Column::Time => {
                frame.time.map_or(Ok(()), |time| out.write_all(seconds(time).as_bytes()))
            }
            Column::Address(end) => {
                Address::of(packet).map_or(Ok(()), |ends| write!(out, "{}", ends[*end]))
            }
            Column::PayloadLen => packet.payload_len().map_or(Ok(()), |len| write!(out, "{len}")),
            Column::Tunnels => {
                let tunnels = frame.inner().into_iter().flatten().flat_map(|inner| inner.tunnels());
                out.write_all(Vec::from_iter(tunnels.map(Tunnel::name)).join(",").as_bytes())
            }
            Column::OuterField(name) => {
                (frame.inner().and_then(|inner| name.find_in_frame(&inner.ok()?)))
                    .map_or(Ok(()), |found| value::write(out, found.field(), found.value(), ""))
            }
            Column::Field(name) => name
                .find(packet)
                .map_or(Ok(()), |found| value::write(out, found.field(), found.value(), "")),
        }?;
    }
    out.write_all(b"\n")
}
