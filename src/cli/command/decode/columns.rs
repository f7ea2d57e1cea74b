//! `decode --fields`.

use std::io::{self, Write};

use anyhow::{Result, ensure};

use super::decoded::{crc_word, seconds};
use crate::capture::Frame;
use crate::cli::json::Cell;
use crate::cli::tables::Tables;
use crate::flow::Address;
use crate::inspect::{FieldNameIn, FieldValue};
use crate::named::{framing_name, has_vcrc};
use crate::packet::Packet;
use crate::tunnel::Tunnel;

#[derive(Clone, Copy)]
pub(super) enum Column<'d> {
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
    Field(FieldNameIn<'d>),
    OuterField(FieldNameIn<'d>),
}

impl<'d> Column<'d> {
    pub(super) fn parse(name: &str, tables: &'d Tables, is_bare: bool) -> Result<Self> {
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
        let column = match others.iter().find(|(other, _)| *other == name) {
            Some((_, column)) => *column,
            None => match tables.field(name, &others.map(|(other, _)| other))? {
                field if field.label().is_outer => Self::OuterField(field),
                field => Self::Field(field),
            },
        };
        let is_in_mad = match column {
            Self::Field(field) => field.slot().is_none(),
            _ => matches!(column, Self::Frame | Self::Payload | Self::PayloadLen),
        };
        ensure!(is_in_mad || !is_bare, "{name}: a bare MAD has no packet around it");
        Ok(column)
    }
}

pub(super) fn write(
    out: &mut impl Write,
    columns: &[Column<'_>],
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
                write_field(out, frame.inner().and_then(|inner| name.find_in_frame(&inner.ok()?)))
            }
            Column::Field(name) => write_field(out, name.find(packet)),
        }?;
    }
    out.write_all(b"\n")
}

#[inline]
fn write_field(out: &mut impl Write, found: Option<FieldValue<'_>>) -> io::Result<()> {
    found.map_or(Ok(()), |found| Cell(found.field(), found.value()).write(out))
}
