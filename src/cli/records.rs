//! Shows the records of the subnet administrator's tables, which can span many packets.

use std::io::{self, Write};

use super::json::Table;
use super::output::{Status, Stdout};
use crate::mad::{Transfer, TransferError, Transfers};
use crate::named::descriptor;
use crate::packet::Packet;
use crate::survey::plural;
use crate::table::{Field, Layout, Value};

/// Of each sort. A capture whose frames are all cut would otherwise get a note for each.
const MOST_NOTES: u64 = 20;

#[derive(Default)]
pub struct Reassembly {
    transfers: Transfers,
    lost_tables: u64,
    useless_packets: u64,
}

/// A whole table, whose records are known to be whole too.
pub struct Records {
    layout: &'static Layout<'static>,
    transfer: Transfer,
}

impl Reassembly {
    /// The table that this packet completes. What is wrong with a transfer goes into a note.
    pub fn add(&mut self, out: &Stdout, number: u64, packet: &Packet<'_>) -> Option<Records> {
        let records = self.transfers.add(packet).and_then(|transfer| {
            let Some((layout, transfer)) = transfer.and_then(|it| Some((it.layout()?, it))) else {
                return Ok(None);
            };
            transfer.packed_records(layout).map(drop)?;
            Ok(Some(Records { layout, transfer }))
        });
        records.map_err(|error| self.note(out, format_args!("frame {number}: "), &error)).ok()?
    }

    pub fn finish(mut self, out: &Stdout) {
        std::mem::take(&mut self.transfers).finish().for_each(|error| self.note(out, "", &error));
        let unsaid =
            [self.lost_tables, self.useless_packets].map(|it| it.saturating_sub(MOST_NOTES));
        if unsaid != [0, 0] {
            let more = plural(unsaid.iter().sum(), "more error");
            out.note(format_args!("and {more} in management datagrams"));
        }
    }

    fn note(&mut self, out: &Stdout, place: impl std::fmt::Display, error: &TransferError) {
        let count = if error.is_fatal() {
            out.raise(Status::Found);
            &mut self.lost_tables
        } else {
            &mut self.useless_packets
        };
        *count += 1;
        if *count <= MOST_NOTES {
            out.note(format_args!("{place}{error}"));
        }
    }
}

impl Records {
    fn each(&self) -> impl Iterator<Item = impl Iterator<Item = (&Field<'_>, Value<'_>)>> {
        let records = self.transfer.packed_records(self.layout).into_iter().flatten();
        records.flat_map(|record| descriptor::rows(self.layout, record))
    }

    pub fn tables(&self) -> Vec<Table<'_>> {
        self.each().map(|rows| Table::new(self.layout.name(), rows, Vec::new())).collect()
    }

    /// Writes a line for each record, unless they all fit in the packet that was just shown.
    pub fn write_lines(&self, out: &mut impl Write) -> io::Result<()> {
        if self.transfer.data().len() <= self.transfer.first().data().len() {
            return Ok(());
        }
        for (index, mut rows) in self.each().enumerate() {
            write!(out, "  {}[{index}]", self.layout.name())?;
            rows.try_for_each(|(field, value)| write!(out, " {field}={}", field.display(value)))?;
            writeln!(out)?;
        }
        Ok(())
    }
}
