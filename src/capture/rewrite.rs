//! Copies an input with some of its frames changed.

use std::io::{Read, Write};

use super::{Error, Format, Frame, Reader, Result};
use crate::checksum::{fill_fcs, has_right_fcs};
use crate::inspect;
use crate::packet::{DialectRef, Link, Packet};
use crate::pcap::blocks::{Blocks, Container};
use crate::text::{self, SourceLine};

const FCS_SIZE: usize = 4;
/// The least size of an Ethernet frame with its FCS. A shorter one has none.
const SHORTEST_WITH_FCS: usize = 64;

impl<R: Read> Reader<R> {
    /// Copies the whole input to `out`. `edit` gets each frame, and a copy of its bytes to change.
    ///
    /// A capture keeps its format and every other byte, and a golden file keeps its comments. Other
    /// text becomes a line of hex for each frame. In a frame that has changed, the Ethernet FCS and
    /// pcapng's hash are made true again.
    ///
    /// # Errors
    ///
    /// If a frame has been read already, or if reading, writing or `edit` fails.
    pub fn rewrite<E: From<Error>>(
        self,
        mut out: impl Write,
        mut edit: impl FnMut(Frame<'_>, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.frames != 0 {
            return Err(Error::new("an input is rewritten from its start").into());
        }
        let edit = |frame: Frame<'_>, has_fcs: bool, new: &mut [u8]| {
            edit(frame, new).map(|()| keep_fcs(frame, has_fcs, new))
        };
        match self.format {
            Format::Capture(blocks) => {
                rewrite_capture(blocks, self.dialect.dialect(), &mut out, edit)
            }
            Format::Text(reader) => rewrite_text(*reader, &mut out, edit),
        }
    }
}

/// An FCS is known by the capture's word, or else by having been right.
fn keep_fcs(old: Frame<'_>, is_declared: bool, new: &mut [u8]) {
    if old.link != Ok(Link::Ethernet) || old.bytes == new {
        return;
    }
    let has_room = old.inner().and_then(Result::ok).is_none_or(|inner| {
        let (packet, after_packet) = (inner.packet(), old.bytes.len() - inner.offset());
        after_packet - packet.as_bytes().len() + packet.trailer().len() >= FCS_SIZE
    });
    let has_fcs = (is_declared && new.len() >= SHORTEST_WITH_FCS) || has_right_fcs(old.bytes);
    if has_room && has_fcs {
        fill_fcs(new);
    }
}

fn rewrite_capture<E: From<Error>>(
    mut blocks: Blocks<impl Read>,
    dialect: DialectRef<'_>,
    out: &mut impl Write,
    mut edit: impl FnMut(Frame<'_>, bool, &mut [u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut new, mut number) = (Vec::new(), 0);
    while let Some((range, record)) = blocks.next_block()? {
        let old = &blocks.buffer[range];
        old.clone_into(&mut new);
        if let Some(record) = record {
            number += 1;
            edit(
                record.frame(number, dialect, old),
                record.has_fcs,
                &mut new[record.range.clone()],
            )?;
        }
        if let Container::PcapNg(section) = &blocks.container
            && new != old
        {
            section.rehash(&mut new, old);
        }
        out.write_all(&new).map_err(Error::from)?;
    }
    Ok(())
}

fn rewrite_text<E: From<Error>>(
    mut reader: text::Reader<impl Read>,
    out: &mut impl Write,
    mut edit: impl FnMut(Frame<'_>, bool, &mut [u8]) -> Result<(), E>,
) -> Result<(), E> {
    let is_golden = reader.marker().is_some();
    reader.take_source_lines();
    for number in 1.. {
        let Some((frame, record)) = reader.next_frame(number)? else { break };
        let mut new = record.bytes.to_vec();
        let start = record.bytes.len() - frame.bytes.len();
        edit(frame, false, &mut new[start..])?;
        if is_golden {
            let changed = Frame { bytes: &new[start..], ..frame }.packet();
            let remarks = frame.packet().zip(changed).map(changed_remarks).unwrap_or_default();
            write_lines(out, reader.take_source_lines(), &hex(&new), &remarks)?;
        } else {
            // Blank lines keep a cut packet from being joined to its neighbours when read back.
            writeln!(out, "{}{}", if number > 1 { "\n" } else { "" }, hex(&new))
                .map_err(Error::from)?;
        }
    }
    Ok(write_lines(out, reader.take_source_lines(), "", &[])?)
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// What blessing wrote in the comments of the old packet, beside what it would write for the new.
fn changed_remarks((old, new): (Packet<'_>, Packet<'_>)) -> Vec<[String; 2]> {
    let mut remarks = vec![[old, new].map(|packet| format!(", {}\n", packet.verify()))];
    for fields in inspect::fields(&old).zip(inspect::fields(&new)).map(<[_; 2]>::from) {
        if fields[0].name() == fields[1].name() && fields[0].value() != fields[1].value() {
            let shown = fields
                .map(|field| (field.field(), field.field().display(field.value()).to_string()));
            let endings = [" ", "\n"]
                .map(|end| shown.each_ref().map(|(row, value)| format!(" {row}={value}{end}")));
            remarks.extend(endings.into_iter().chain([fields.map(|field| format!(" {field}\n"))]));
        }
    }
    remarks
}

/// Writes lines of a golden file with these `digits` in the place of their own.
fn write_lines(
    out: &mut impl Write,
    lines: Vec<SourceLine>,
    digits: &str,
    remarks: &[[String; 2]],
) -> Result<()> {
    let mut digits = digits.bytes();
    for line in lines {
        let (code, comment) = line.text.split_at(line.words.last().map_or(0, |word| word.end));
        let mut new_code = code.as_bytes().to_vec();
        for (at, digit) in line.words.iter().cloned().flatten().zip(&mut digits) {
            if !new_code[at].eq_ignore_ascii_case(&digit) {
                new_code[at] = digit;
            }
        }
        let mut comment = format!("{comment}\n");
        if new_code != code.as_bytes() || code.is_empty() {
            comment = remarks.iter().fold(comment, |it, [old, new]| it.replacen(old, new, 1));
        }
        out.write_all(&[&new_code, comment.as_bytes()].concat())?;
    }
    Ok(())
}
