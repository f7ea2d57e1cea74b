//! The full names of a packet's fields, and their values.

use core::fmt;
use core::ops::Range;

use super::catalogue::{mad_layouts, outer_layouts};
use crate::header::Slot;
use crate::header::part::OUTER;
use crate::mad::Mad;
use crate::packet::{Dialect, DialectRef, Packet};
use crate::table::{Field, Layout, Value};

/// A section's name, and which of its like it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label<'d> {
    pub(crate) name: &'d str,
    pub(crate) index: usize,
    /// Whether it belongs to what is around the packet.
    pub(crate) is_outer: bool,
}

impl<'d> Label<'d> {
    pub(super) const fn first(name: &'d str) -> Self {
        Self { name, index: 0, is_outer: false }
    }

    /// Each table that a frame can hold, with its label, and whether there can be several of it.
    fn all(dialect: DialectRef<'d>) -> impl Iterator<Item = (Self, &'d Layout<'d>, bool)> + Clone {
        let labelled = |is_outer, repeats| {
            move |layout: &'d Layout<'d>| {
                (Self { is_outer, ..Self::first(layout.name()) }, layout, repeats)
            }
        };
        (Slot::ALL.iter().map(move |slot| (Self::first(slot.name()), dialect.layout(*slot), false)))
            .chain(dialect.own_tables().map(labelled(false, false)))
            .chain(mad_layouts().map(move |layout| labelled(false, true)(layout)))
            .chain(outer_layouts().map(move |layout| labelled(true, true)(layout)))
    }

    /// Each way to read the start of `text` as a table, such as `bth`, `path_record[1]` or
    /// `outer.ipv4`, with what follows it. A table's name can hold a dot, and so can a field's.
    pub(super) fn split<'t>(
        dialect: DialectRef<'d>,
        text: &'t str,
    ) -> impl Iterator<Item = (Self, &'d Layout<'d>, &'t str)> {
        Self::all(dialect).filter_map(move |(label, layout, repeats)| {
            let (index, rest) =
                label.strip_name(text).filter(|(index, _)| repeats || *index == 0)?;
            Some((Self { index, ..label }, layout, rest))
        })
    }

    /// The index and the rest of a `text` that starts with the label's name.
    pub(super) fn strip_name<'t>(&self, text: &'t str) -> Option<(usize, &'t str)> {
        let text = if self.is_outer { text.strip_prefix(OUTER)?.strip_prefix('.')? } else { text };
        let rest = text.strip_prefix(self.name)?;
        match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((index, rest)) => Some((index.parse().ok()?, rest)),
            None => Some((0, rest)),
        }
    }

    /// What follows the label in a `text` that starts with it.
    pub(super) fn strip_from<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.strip_name(text).filter(|(index, _)| *index == self.index).map(|(_, rest)| rest)
    }

    /// The header that the label names, unless that is an outer one.
    pub(super) fn slot(&self) -> Option<Slot> {
        Slot::named(self.name).filter(|_| !self.is_outer)
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_outer {
            write!(f, "{OUTER}.")?;
        }
        f.write_str(self.name)?;
        if self.index == 0 { Ok(()) } else { write!(f, "[{}]", self.index) }
    }
}

/// A name such as `bth.psn`, `vlan2.vid`, `bth.reserved_34`, `path_record[1].dlid` or, for what is
/// around a tunnelled packet, `outer.vxlan.vni`.
pub type FieldName = FieldNameIn<'static>;

/// A [`FieldName`] that borrows its table from a dialect or a packet.
#[derive(Clone, Copy, Debug, Eq)]
pub struct FieldNameIn<'d> {
    pub(super) label: Label<'d>,
    layout: &'d Layout<'d>,
    field: &'d Field<'d>,
    row: usize,
    /// The header that the label names, if that has been looked up.
    slot: Option<Slot>,
}

impl PartialEq for FieldNameIn<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.label, self.row, self.layout) == (other.label, other.row, other.layout)
    }
}

impl<'d> FieldNameIn<'d> {
    pub(super) fn new(label: Label<'d>, layout: &'d Layout<'d>, row: usize) -> Option<Self> {
        Some(Self { label, layout, field: layout.fields().get(row)?, row, slot: None })
    }

    /// Reads a name, if a packet can have such a field.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_in(Dialect::STANDARD, text)
    }

    /// The same for the packets of a dialect.
    pub fn parse_in(dialect: impl Into<DialectRef<'d>>, text: &str) -> Option<Self> {
        Label::split(dialect.into(), text).find_map(|(label, layout, rest)| {
            let name = Self::new(label, layout, layout.row(rest.strip_prefix('.')?)?)?;
            Some(Self { slot: label.slot(), ..name })
        })
    }

    /// Every field that a packet can have, apart from those of later records.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::all_in(Dialect::STANDARD).filter(|name| !name.label.is_outer)
    }

    /// The same for the packets of a dialect, with the fields of what can be around them.
    pub(crate) fn all_in(dialect: impl Into<DialectRef<'d>>) -> impl Iterator<Item = Self> {
        Label::all(dialect.into()).flat_map(|(label, layout, _)| {
            let slot = label.slot();
            (0..layout.fields().len())
                .map_while(move |row| Some(Self { slot, ..Self::new(label, layout, row)? }))
        })
    }

    /// The table that the field is in.
    pub const fn layout(&self) -> &'d Layout<'d> {
        self.layout
    }

    /// The header, unless it is an outer one, a dialect's own or part of a management datagram.
    #[inline]
    pub(crate) fn slot(&self) -> Option<Slot> {
        self.slot.or_else(|| self.label.slot())
    }

    /// The name of the table in the packet, with any index and any `outer.`.
    pub(crate) const fn label(&self) -> Label<'d> {
        self.label
    }

    /// The field's index in that table.
    pub const fn row(&self) -> usize {
        self.row
    }

    /// The field's row.
    pub const fn field(&self) -> &'d Field<'d> {
        self.field
    }

    /// This field of a packet, if the packet has it.
    #[inline]
    pub fn find<'a>(&self, packet: &Packet<'a>) -> Option<FieldValue<'a>>
    where
        'd: 'a,
    {
        let at = match self.slot() {
            Some(slot) => packet.offset_of(slot)?,
            None => self.offset_after_bth(packet)?,
        };
        self.read(packet.as_bytes().get(at..)?, at)
    }

    fn offset_after_bth(&self, packet: &Packet<'_>) -> Option<usize> {
        let is_it = |layout: &Layout<'_>| self.label == Label::first(layout.name());
        if let Some((_, at)) = packet.extensions().find(|(it, _)| is_it(it.layout)) {
            return Some(at);
        }
        let mut tables = Mad::from_packet(packet).ok()?.tables();
        let is_ours = |name, index| self.label == Label { index, ..Label::first(name) };
        let (.., at) = tables.find(|(layout, index, _)| is_ours(layout.name(), *index))?;
        packet.payload_range().start.checked_add(at)
    }

    #[inline]
    pub(super) fn read<'a>(self, table: &'a [u8], table_offset: usize) -> Option<FieldValue<'a>>
    where
        'd: 'a,
    {
        Some(FieldValue { name: self, value: self.layout.get(self.row, table).ok()?, table_offset })
    }
}

impl fmt::Display for FieldNameIn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.label, self.field)
    }
}

/// One field of a packet: its name, value and position. It displays as `bth.psn = 7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldValue<'a> {
    pub(super) name: FieldNameIn<'a>,
    pub(super) value: Value<'a>,
    pub(super) table_offset: usize,
}

impl<'a> FieldValue<'a> {
    /// The full name.
    pub const fn name(&self) -> FieldNameIn<'a> {
        self.name
    }

    /// The row, which gives the bit offset within the header, and the width.
    pub const fn field(&self) -> &'a Field<'a> {
        self.name.field()
    }

    /// The value.
    pub const fn value(&self) -> Value<'a> {
        self.value
    }

    /// Where the field's header starts in the frame.
    pub const fn table_offset(&self) -> usize {
        self.table_offset
    }

    /// The bytes of the frame that hold any bit of the field.
    pub const fn span(&self) -> Range<usize> {
        let span = self.name.layout().span(self.field());
        self.table_offset.wrapping_add(span.start)..self.table_offset.wrapping_add(span.end)
    }

    /// Whether a dump shows the field: it has a name, or is reserved and not zero.
    pub fn is_notable(&self) -> bool {
        self.field().name().is_some() || !self.value.is_zero()
    }
}

impl fmt::Display for FieldValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.field().display(self.value))
    }
}
