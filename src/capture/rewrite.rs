//! Copies an input with some of its frames changed.

use std::collections::VecDeque;
use std::io::{Read, Write};

use super::{Error, Format, Frame, Reader, Result, text_frame};
use crate::checksum::{fill_fcs, has_right_fcs};
use crate::inspect;
use crate::packet::{DialectRef, Link, Packet};
use crate::pcap::blocks::{Blocks, Container};
use crate::text;
use crate::text::word::is_hex;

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
            Format::Text(reader) => rewrite_text(*reader, self.dialect.dialect(), &mut out, edit),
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
    dialect: DialectRef<'_>,
    out: &mut impl Write,
    mut edit: impl FnMut(Frame<'_>, bool, &mut [u8]) -> Result<(), E>,
) -> Result<(), E> {
    let is_golden = reader.marker().is_some();
    reader.kept = is_golden.then(VecDeque::new);
    for number in 1.. {
        let Some((frame, record)) = text_frame(&mut reader, number, dialect)? else { break };
        let (mut new, start) = (record.bytes.to_vec(), record.bytes.len() - frame.bytes.len());
        edit(frame, false, &mut new[start..])?;
        if is_golden {
            let changed = Frame { bytes: &new[start..], ..frame }.packet();
            let remarks = frame.packet().zip(changed).map(changed_remarks).unwrap_or_default();
            let (first_line, old, new) = (record.line, hex(record.bytes), hex(&new));
            replace_digits(&mut reader, out, first_line, [&old, &new], &remarks)?;
        } else {
            // Blank lines keep a cut packet from being joined to its neighbours when read back.
            writeln!(out, "{}{}", if number > 1 { "\n" } else { "" }, hex(&new))
                .map_err(Error::from)?;
        }
    }
    let mut rest = reader.kept.iter().flatten();
    Ok(rest.try_for_each(|line| writeln!(out, "{}", line.text)).map_err(Error::from)?)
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

/// Writes a golden file's lines through the end of one record, whose digits change from `old` to `new`.
fn replace_digits(
    reader: &mut text::Reader<impl Read>,
    out: &mut impl Write,
    first_line: u64,
    [old, new]: [&str; 2],
    remarks: &[[String; 2]],
) -> Result<()> {
    let mut digits = old.chars().zip(new.chars()).peekable();
    let mut in_block = false;
    while digits.peek().is_some() {
        let not_plain =
            || Error::new("only a golden file of plain pairs of digits can be rewritten");
        let line = reader.kept.as_mut().and_then(VecDeque::pop_front).ok_or_else(not_plain)?;
        let (code, comment, has_more) = split_comment(&line.text, &mut in_block);
        let is_pairs = |word: &str| word.len().is_multiple_of(2) && is_hex(word);
        // An earlier line that the reader took for prose can hold the same digits.
        let is_data = line.number >= first_line;
        if is_data && (has_more || !code.split_whitespace().all(is_pairs)) {
            return Err(not_plain());
        }
        let replace = |c: char| match c.is_ascii_hexdigit() && is_data {
            true => digits
                .next()
                .filter(|(old, _)| old.eq_ignore_ascii_case(&c))
                .map(|(old, new)| if old == new { c } else { new }),
            false => Some(c),
        };
        let new_code =
            code.chars().map(replace).collect::<Option<String>>().ok_or_else(not_plain)?;
        let mut comment = format!("{comment}{}", if line.goes_on { "" } else { "\n" });
        if new_code != code || code.is_empty() {
            comment =
                remarks.iter().fold(comment, |comment, [old, new]| comment.replacen(old, new, 1));
        }
        write!(out, "{new_code}{comment}")?;
    }
    Ok(())
}

/// Splits a line where its comment starts, and says whether more than a comment follows a `*/`.
/// `in_block` carries an open `/*` from one line to the next.
fn split_comment<'t>(line: &'t str, in_block: &mut bool) -> (&'t str, &'t str, bool) {
    let code_len = if *in_block { 0 } else { line.find(['#', '/']).unwrap_or(line.len()) };
    let (code, comment) = line.split_at(code_len);
    if !*in_block && !comment.starts_with("/*") {
        return (code, comment, false);
    }
    let after = comment.split_once("*/").map(|(_, after)| after.trim_start());
    *in_block = after.is_none();
    (code, comment, after.is_some_and(|after| !after.is_empty() && !after.starts_with('#')))
}
