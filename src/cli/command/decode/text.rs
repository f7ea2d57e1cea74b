//! A packet as a line, and as its fields beside their bytes.

use std::io::{self, Write};
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};

use super::decoded::Decoded;
use crate::cli::output::Stdout;
use crate::inspect::{FieldValue, Sections};
use crate::mad::Mad;
use crate::named::{mad_summary, summary};
use crate::packet::Verdict;
use crate::table::Format;

const BYTES_PER_LINE: usize = 16;
/// Room for the eight bytes of the widest integer.
const BYTES_COLUMN: usize = 23;

/// `origin` is the time of the first frame.
pub(super) fn write_line(
    out: &mut Stdout,
    decoded: &Decoded<'_>,
    origin: Option<Duration>,
) -> io::Result<()> {
    let Decoded { frame, inner, report, is_bare } = decoded;
    if *is_bare && let Ok(mad) = Mad::from_packet(&inner.packet()) {
        return writeln!(out, "{}{}", frame.number, mad_summary(&mad));
    }
    let style = out.style(match report.verdict() {
        Verdict::Good => AnsiColor::Green.on_default(),
        Verdict::Bad => AnsiColor::Red.on_default().bold(),
        _ => AnsiColor::Yellow.on_default(),
    });
    write!(out, "{} ", frame.number)?;
    if let Some((time, origin)) = frame.time.zip(origin) {
        let sign = if time < origin { "-" } else { "" };
        let since = time.abs_diff(origin);
        write!(out, "{sign}{}.{:06} ", since.as_secs(), since.subsec_micros())?;
    }
    inner.tunnels().try_for_each(|tunnel| write!(out, "[{tunnel}] "))?;
    writeln!(out, "{} {style}{report}{style:#}", summary(&inner.packet()))
}

pub(super) fn write_sections(out: &mut Stdout, decoded: &Decoded<'_>) -> io::Result<()> {
    let dim = out.style(Style::new().dimmed());
    let bold = out.style(AnsiColor::Cyan.on_default());
    let start = if decoded.is_bare { decoded.inner.packet().payload_range().start } else { 0 };
    let mut write_rows = |offset: usize, bytes: &[u8], name: String, value: String| {
        for (index, line) in bytes.chunks(BYTES_PER_LINE).enumerate() {
            let hex = line.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
            write!(out, "  {dim}{:04x}{dim:#}  ", offset - start + index * BYTES_PER_LINE)?;
            match index {
                0 => writeln!(out, "{hex:BYTES_COLUMN$}  {bold}{name}{bold:#}{value}")?,
                _ => writeln!(out, "{hex}")?,
            }
        }
        io::Result::Ok(())
    };
    for section in Sections::from(decoded.inner).iter() {
        if decoded.is_bare && crate::cli::input::MAD_WRAPPER.contains(&section.name()) {
            continue;
        }
        if section.layout().is_none() {
            write_rows(section.offset(), section.bytes(), section.to_string(), String::new())?;
        }
        for field in section.fields().filter(FieldValue::is_notable) {
            let value = match field.field().format() {
                Format::Bytes => String::new(),
                _ => format!(" = {}", field.field().display(field.value())),
            };
            write_rows(
                field.span().start,
                &decoded.frame.bytes[field.span()],
                field.name().to_string(),
                value,
            )?;
        }
    }
    writeln!(out)
}
