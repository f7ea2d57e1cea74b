//! Cuts a packet or a descriptor into named runs of bytes, and those into fields.

use core::fmt;
use core::ops::Range;

use super::FieldName;
use super::name::Label;
use crate::header::{Ipv4, Slot};
use crate::mad::Mad;
use crate::packet::{Link, Packet};
use crate::table::{Field, Layout, Value};

pub(super) const IPV4_OPTIONS: &str = "ipv4_options";
pub(super) const PARTIAL: &str = "partial";
pub(super) const PAYLOAD: &str = "payload";
pub(super) const PAD: &str = "pad";
pub(super) const ICRC: &str = "icrc";
pub(super) const VCRC: &str = "vcrc";
pub(super) const TRAILER: &str = "trailer";
const UNPARSED: &str = "bytes";

/// A named run of bytes: a table, or something without fields.
///
/// Those without are `ipv4_options`, `payload`, `pad`, `icrc`, `vcrc`, `trailer`, a descriptor's
/// tail, `partial` for a header that is not whole, and `bytes` for a frame that is not RDMA.
/// It displays as its name, with an index such as `[1]` on a record after the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section<'a> {
    pub(super) label: Label,
    layout: Option<&'static Layout<'static>>,
    offset: usize,
    bytes: &'a [u8],
    nested: bool,
}

impl<'a> Section<'a> {
    /// The name without any index, such as `vlan2` or `payload`.
    pub const fn name(&self) -> &'static str {
        self.label.name
    }

    /// The table, if the section is one.
    pub const fn layout(&self) -> Option<&'static Layout<'static>> {
        self.layout
    }

    /// Where the section starts in the frame.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// Its bytes, of which there is at least one.
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether this is a table of a management datagram, and so lies within the payload. The other
    /// sections cover the frame once, in order.
    pub const fn is_in_payload(&self) -> bool {
        self.nested
    }

    /// The table's rows with their values, reserved ones included.
    pub fn fields(&self) -> impl Iterator<Item = FieldValue<'a>> + Clone + use<'a> {
        let section = *self;
        let rows = 0..self.layout.map_or(0, |layout| layout.fields().len());
        rows.filter_map(move |row| {
            FieldName::new(section.label, section.layout?, row)?.read(section.bytes, section.offset)
        })
    }
}

impl fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)
    }
}

/// One field of a packet: its name, value and position. It displays as `bth.psn = 7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldValue<'a> {
    pub(super) name: FieldName,
    pub(super) value: Value<'a>,
    pub(super) table_offset: usize,
}

impl<'a> FieldValue<'a> {
    /// The full name.
    pub const fn name(&self) -> FieldName {
        self.name
    }

    /// The row, which gives the bit offset within the header, and the width.
    pub const fn field(&self) -> &'static Field<'static> {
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
        self.table_offset + span.start..self.table_offset + span.end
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

/// More than the sections of any packet, a management datagram's included.
const CAPACITY: usize = 24;

/// All the sections of one frame or descriptor.
#[derive(Clone, Copy, Debug)]
pub struct Sections<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) packet: Option<Packet<'a>>,
    list: [Option<Section<'a>>; CAPACITY],
    count: usize,
    /// Where the sections so far end.
    covered: usize,
}

impl<'a> Sections<'a> {
    /// The sections of a frame. One that is not RDMA is a single run of `bytes`.
    pub fn of_frame(link: Link, bytes: &'a [u8]) -> Self {
        if let Ok(packet) = Packet::parse(link, bytes) {
            return Self::from(packet);
        }
        let mut sections = Self::empty(bytes, None);
        sections.run_to(UNPARSED, bytes.len());
        sections
    }

    /// The sections of one table: itself, any tail, and whatever follows as the `trailer`.
    pub fn of_table(layout: &'static Layout<'static>, bytes: &'a [u8]) -> Self {
        let mut sections = Self::empty(bytes, None);
        if bytes.len() < layout.size() {
            sections.run_to(PARTIAL, bytes.len());
            return sections;
        }
        sections.table(Label::first(layout.name()), layout, 0, false);
        if let Some(tail) = super::tail(layout) {
            sections.run_to(tail.name(), tail.locate(bytes).map_or(bytes.len(), |tail| tail.end));
        }
        sections.run_to(TRAILER, bytes.len());
        sections
    }

    /// The sections in order.
    pub fn iter(&self) -> impl Iterator<Item = Section<'a>> + Clone + '_ {
        self.list.iter().map_while(|section| *section)
    }

    pub(super) fn find(&self, label: Label) -> Option<Section<'a>> {
        self.iter().find(|section| section.label == label)
    }

    const fn empty(bytes: &'a [u8], packet: Option<Packet<'a>>) -> Self {
        Self { bytes, packet, list: [None; CAPACITY], count: 0, covered: 0 }
    }

    fn table(
        &mut self,
        label: Label,
        layout: &'static Layout<'static>,
        offset: usize,
        nested: bool,
    ) {
        let bytes = self.bytes.get(offset..offset + layout.size()).unwrap_or_default();
        self.push(Section { label, layout: Some(layout), offset, bytes, nested });
    }

    fn run_to(&mut self, name: &'static str, end: usize) {
        let (label, offset) = (Label::first(name), self.covered);
        let bytes = self.bytes.get(offset..end.min(self.bytes.len())).unwrap_or_default();
        self.push(Section { label, layout: None, offset, bytes, nested: false });
    }

    fn push(&mut self, section: Section<'a>) {
        if let Some(free) = self.list.get_mut(self.count).filter(|_| !section.bytes.is_empty()) {
            *free = Some(section);
            self.count += 1;
            self.covered += if section.nested { 0 } else { section.bytes.len() };
        }
    }
}

impl<'a> From<Packet<'a>> for Sections<'a> {
    fn from(packet: Packet<'a>) -> Self {
        let bytes = packet.as_bytes();
        let mut sections = Self::empty(bytes, Some(packet));
        for &slot in Slot::ALL {
            let Some(at) = packet.offset_of(slot) else { continue };
            sections.table(Label::first(slot.name()), slot.layout(), at, false);
            if slot == Slot::Ipv4 {
                let size = Ipv4::size_with_options(bytes.get(at..).unwrap_or_default());
                sections.run_to(IPV4_OPTIONS, at + size);
            }
        }
        if let Some((icrc, wire_len)) = packet.icrc_range().zip(packet.wire_len()) {
            let payload = packet.payload_range();
            sections.run_to(PARTIAL, payload.start);
            sections.run_to(PAYLOAD, payload.end);
            for (layout, index, at) in Mad::from_packet(&packet).iter().flat_map(Mad::tables) {
                sections.table(
                    Label { name: layout.name(), index },
                    layout,
                    payload.start + at,
                    true,
                );
            }
            sections.run_to(PAD, icrc.start);
            sections.run_to(ICRC, icrc.end);
            sections.run_to(VCRC, wire_len);
        } else {
            sections.run_to(PARTIAL, packet.headers_end());
        }
        sections.run_to(TRAILER, bytes.len());
        sections
    }
}

/// Every field of a packet in wire order, and then those of any management datagram in it.
/// Reserved rows are included.
pub fn fields<'a>(packet: &Packet<'a>) -> impl Iterator<Item = FieldValue<'a>> + use<'a> {
    Sections::from(*packet).list.into_iter().flatten().flat_map(|section| section.fields())
}
