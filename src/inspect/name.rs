//! The full names of a packet's fields.

use core::fmt;

use super::FieldValue;
use super::catalogue::mad_layouts;
use crate::header::Slot;
use crate::mad::Mad;
use crate::packet::Packet;
use crate::table::{Field, Layout};

/// A section's name, and which of its like it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label {
    pub(super) name: &'static str,
    pub(super) index: usize,
}

impl Label {
    pub(super) const fn first(name: &'static str) -> Self {
        Self { name, index: 0 }
    }

    /// Reads `bth` or `path_record[1]`, if a packet can hold such a table.
    pub(super) fn parse(text: &str) -> Option<(Self, &'static Layout<'static>)> {
        if let Some(slot) = Slot::named(text) {
            return Some((Self::first(slot.name()), slot.layout()));
        }
        let (name, index) = split_index(text)?;
        let layout = mad_layouts().find(|layout| layout.name() == name)?;
        Some((Self { name: layout.name(), index }, layout))
    }

    /// Whether the label displays as `text`.
    pub(super) fn is_called(&self, text: &str) -> bool {
        split_index(text) == Some((self.name, self.index))
    }
}

fn split_index(text: &str) -> Option<(&str, usize)> {
    match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
        Some((name, index)) => Some((name, index.parse().ok()?)),
        None => Some((text, 0)),
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if self.index == 0 { Ok(()) } else { write!(f, "[{}]", self.index) }
    }
}

/// A name such as `bth.psn`, `vlan2.vid`, `bth.reserved_34` or `path_record[1].dlid`.
#[derive(Clone, Copy, Debug, Eq)]
pub struct FieldName {
    pub(super) label: Label,
    layout: &'static Layout<'static>,
    field: &'static Field<'static>,
    row: usize,
    /// The header that the label names, if that has been looked up.
    slot: Option<Slot>,
}

impl PartialEq for FieldName {
    fn eq(&self, other: &Self) -> bool {
        (self.label, self.row, self.layout) == (other.label, other.row, other.layout)
    }
}

impl FieldName {
    pub(super) fn new(label: Label, layout: &'static Layout<'static>, row: usize) -> Option<Self> {
        Some(Self { label, layout, field: layout.fields().get(row)?, row, slot: None })
    }

    /// Reads a name, if a packet can have such a field.
    pub fn parse(text: &str) -> Option<Self> {
        let (table, field) = text.split_once('.')?;
        let (label, layout) = Label::parse(table)?;
        Some(Self { slot: Slot::named(table), ..Self::new(label, layout, layout.row(field)?)? })
    }

    /// Every field that a packet can have, apart from those of later records.
    pub fn all() -> impl Iterator<Item = Self> {
        let headers = Slot::ALL.iter().map(|slot| (*slot.name(), slot.layout()));
        let tables = headers.chain(mad_layouts().map(|layout| (layout.name(), layout)));
        tables.flat_map(|(name, layout)| {
            (0..).map_while(move |row| Self::new(Label::first(name), layout, row))
        })
    }

    /// The table that the field is in.
    pub const fn layout(&self) -> &'static Layout<'static> {
        self.layout
    }

    /// The field's index in that table.
    pub const fn row(&self) -> usize {
        self.row
    }

    /// The field's row.
    pub const fn field(&self) -> &'static Field<'static> {
        self.field
    }

    /// This field of a packet, if the packet has it.
    #[inline]
    pub fn find<'a>(&self, packet: &Packet<'a>) -> Option<FieldValue<'a>> {
        let at = match self.slot.or_else(|| Slot::named(self.label.name)) {
            Some(slot) => packet.offset_of(slot)?,
            None => self.offset_in_mad(packet)?,
        };
        self.read(packet.as_bytes().get(at..)?, at)
    }

    fn offset_in_mad(&self, packet: &Packet<'_>) -> Option<usize> {
        let mut tables = Mad::from_packet(packet).ok()?.tables();
        let is_ours = |name, index| self.label == Label { name, index };
        let (.., at) = tables.find(|(layout, index, _)| is_ours(layout.name(), *index))?;
        Some(packet.payload_range().start + at)
    }

    #[inline]
    pub(super) fn read<'a>(self, table: &'a [u8], table_offset: usize) -> Option<FieldValue<'a>> {
        Some(FieldValue { name: self, value: self.layout.get(self.row, table).ok()?, table_offset })
    }
}

impl fmt::Display for FieldName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.label, self.field)
    }
}
