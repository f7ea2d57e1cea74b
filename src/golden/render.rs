//! Writes a golden file: a line for each word of a header, with its fields beside it.

use std::fmt::{self, Write};

use crate::compare::{Record, Subject};
use crate::header::Bth;
use crate::inspect::Section;
use crate::packet::Link;
use crate::table::Format;

const WORD: usize = 4;
const BYTES_PER_LINE: usize = 16;
/// Room for a MAC address, so that most comments line up.
const HEX_COLUMN: usize = 17;

pub(super) struct Records<'a> {
    pub(super) subject: &'a Subject,
    pub(super) link: Link,
    pub(super) records: &'a [Record<'a>],
}

impl fmt::Display for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, Record { bytes, .. }) in (1..).zip(self.records) {
            write!(f, "\n# {} {number}", self.subject.noun())?;
            if let Some(packet) = self.subject.find(self.link, bytes).map(|inner| inner.packet())
                && let (Some(framing), Ok(bth)) = (packet.framing(), packet.header::<Bth>())
            {
                match packet.dialect().opcode_name(bth.opcode) {
                    Some(name) => write!(f, ": {framing} {name}, {}", packet.verify())?,
                    None => write!(f, ": {framing} {}, {}", bth.opcode, packet.verify())?,
                }
            }
            writeln!(f)?;
            self.subject
                .sections(self.link, bytes)
                .iter()
                .try_for_each(|section| write_section(f, &section))?;
        }
        Ok(())
    }
}

fn write_section(f: &mut fmt::Formatter<'_>, section: &Section<'_>) -> fmt::Result {
    if section.layout().is_none() {
        return write_lines(f, section.bytes(), &section.to_string());
    }
    if section.is_in_payload() {
        let mut fields = section.fields().filter(|field| !field.value().is_zero());
        return fields.try_for_each(|field| match field.field().format() {
            Format::Bytes => Ok(()),
            _ => writeln!(f, "#   {field}"),
        });
    }
    // A line ends where the rows so far have filled whole words, and after an address.
    let mut written = 0;
    let mut comment = section.to_string();
    for field in section.fields() {
        let row = field.field();
        match row.format() {
            Format::Bytes if field.is_notable() => write!(comment, " {row}")?,
            _ if field.is_notable() => write!(comment, " {row}={}", row.display(field.value()))?,
            _ => {}
        }
        let end_bit = (row.offset() + row.width()) as usize;
        let end = end_bit / 8;
        if end_bit.is_multiple_of(WORD * 8) || end == section.bytes().len() || row.is_bytes() {
            write_lines(f, &section.bytes()[written..end], &comment)?;
            written = end;
            comment = section.to_string();
        }
    }
    Ok(())
}

fn write_lines(f: &mut fmt::Formatter<'_>, bytes: &[u8], comment: &str) -> fmt::Result {
    for (index, line) in bytes.chunks(BYTES_PER_LINE).enumerate() {
        let hex = line.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
        match index {
            0 => writeln!(f, "{hex:HEX_COLUMN$}  # {comment}")?,
            _ => writeln!(f, "{hex}")?,
        }
    }
    Ok(())
}
