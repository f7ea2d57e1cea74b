//! Cuts a packet or a descriptor into named runs of bytes, and those into fields.

use core::fmt;

use super::catalogue::PIECE_NAMES;
use super::name::{FieldNameIn, FieldValue, Label};
use crate::header::Slot;
use crate::header::part::*;
use crate::mad::Mad;
use crate::packet::{Link, Packet};
use crate::table::Layout;
use crate::tunnel::Inner;

/// A named run of bytes: a table, or something without fields.
///
/// Those without are `ipv4_options`, `ipv6_extensions`, `payload`, `pad`, `icrc`, `vcrc`, `trailer`, a descriptor's
/// tail, `partial` for a header that is not whole, and `bytes` for a frame that is not RDMA.
/// It displays as its name, with an index such as `[1]` on a record after the first, and with
/// `outer.` before it if it belongs to what is around a tunnelled packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section<'a> {
    pub(crate) label: Label<'a>,
    layout: Option<&'a Layout<'a>>,
    offset: usize,
    bytes: &'a [u8],
    nested: bool,
}

impl<'a> Section<'a> {
    /// The name without any index, such as `vlan2` or `payload`.
    pub const fn name(&self) -> &'a str {
        self.label.name
    }

    /// The table, if the section is one.
    pub const fn layout(&self) -> Option<&'a Layout<'a>> {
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
            FieldNameIn::new(section.label, section.layout?, row)?
                .read(section.bytes, section.offset)
        })
    }
}

impl fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)
    }
}

/// All the sections of one frame or descriptor. They are found as they are asked for.
#[derive(Clone, Copy, Debug)]
pub struct Sections<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) packet: Option<Packet<'a>>,
    /// Where the packet is, if the frame holds more than it.
    pub(super) inner: Option<Inner<'a>>,
    table: Option<&'a Layout<'a>>,
}

/// How to find the next section.
#[derive(Clone, Copy)]
enum Step<'a> {
    Table {
        label: Label<'a>,
        layout: &'a Layout<'a>,
        offset: usize,
        nested: bool,
    },
    /// From where the sections so far end, up to this offset or the end of the bytes.
    RunTo(Label<'a>, usize),
}

impl<'a> Step<'a> {
    const fn run_to(name: &'a str, end: usize) -> Self {
        Self::RunTo(Label::first(name), end)
    }

    /// The same step for a packet that starts `by` bytes into its frame and has `len` bytes.
    fn moved(self, by: usize, len: usize) -> Self {
        match self {
            Self::Table { label, layout, offset, nested } => {
                Self::Table { label, layout, offset: by.wrapping_add(offset), nested }
            }
            Self::RunTo(label, end) => Self::RunTo(label, by.wrapping_add(end.min(len))),
        }
    }

    const fn table(name: &'a str, layout: &'a Layout<'a>, offset: usize) -> Self {
        Self::Table { label: Label::first(name), layout, offset, nested: false }
    }
}

impl<'a> Sections<'a> {
    /// The sections of a frame. One that is not RDMA is a single run of `bytes`.
    pub fn of_frame(link: Link, bytes: &'a [u8]) -> Self {
        Self { bytes, packet: Packet::parse(link, bytes).ok(), inner: None, table: None }
    }

    /// The sections of one table: itself, any tail, and whatever follows as the `trailer`.
    pub fn of_table(layout: &'a Layout<'a>, bytes: &'a [u8]) -> Self {
        Self { bytes, packet: None, inner: None, table: Some(layout) }
    }

    /// The sections in order.
    pub fn iter(&self) -> impl Iterator<Item = Section<'a>> + Clone + use<'a> {
        let Self { bytes, packet, inner, table } = *self;
        let rest = if packet.is_some() || table.is_some() { TRAILER } else { UNPARSED };
        let rest = Label { is_outer: inner.is_some(), ..Label::first(rest) };
        let start = inner.map_or(0, |inner| inner.offset());
        let of_packet = packet.into_iter().flat_map(move |packet| {
            packet_steps(packet).map(move |step| step.moved(start, packet.as_bytes().len()))
        });
        let steps = (inner.into_iter().flat_map(outer_steps))
            .chain(of_packet)
            .chain(table.into_iter().flat_map(move |layout| table_steps(layout, bytes)))
            .chain([Step::RunTo(rest, bytes.len())]);
        let sections = steps.scan(0, move |covered, step| {
            let (label, layout, range, nested) = match step {
                Step::Table { label, layout, offset, nested } => {
                    (label, Some(layout), offset..offset.wrapping_add(layout.size()), nested)
                }
                Step::RunTo(label, end) => (label, None, *covered..end.min(bytes.len()), false),
            };
            let (offset, bytes) = (range.start, bytes.get(range).unwrap_or_default());
            *covered = usize::wrapping_add(*covered, if nested { 0 } else { bytes.len() });
            Some(Section { label, layout, offset, bytes, nested })
        });
        sections.filter(|section| !section.bytes.is_empty())
    }

    pub(super) fn find(&self, label: Label<'_>) -> Option<Section<'a>> {
        self.iter().find(|section| section.label == label)
    }
}

fn table_steps<'a>(
    layout: &'a Layout<'a>,
    bytes: &[u8],
) -> impl Iterator<Item = Step<'a>> + Clone + use<'a> {
    let steps = if bytes.len() < layout.size() {
        [Some(Step::run_to(PARTIAL, bytes.len())), None]
    } else {
        let tail = super::tail(layout).map(|tail| {
            Step::run_to(tail.name(), tail.locate(bytes).map_or(bytes.len(), |tail| tail.end))
        });
        [Some(Step::table(layout.name(), layout, 0)), tail]
    };
    steps.into_iter().flatten()
}

fn outer_steps(inner: Inner<'_>) -> impl Iterator<Item = Step<'_>> + Clone {
    inner.pieces().scan([("", 0); PIECE_NAMES], |counts, piece| {
        let count = counts.iter_mut().find(|(name, _)| name.is_empty() || *name == piece.name)?;
        let (_, index) = core::mem::replace(count, (piece.name, usize::wrapping_add(count.1, 1)));
        let label = Label { name: piece.name, index, is_outer: true };
        let table = |layout| Step::Table { label, layout, offset: piece.start, nested: false };
        Some(piece.layout.map_or(Step::RunTo(label, piece.end), table))
    })
}

fn packet_steps(packet: Packet<'_>) -> impl Iterator<Item = Step<'_>> + Clone {
    let slots = Slot::ALL.iter().take_while(|slot| slot.extension_index().is_none());
    let places = slots.filter_map(move |&slot| Some((slot, packet.offset_of(slot)?)));
    let headers = places.flat_map(move |(slot, at)| {
        let options = match slot {
            Slot::Ipv4 => Some(Step::run_to(IPV4_OPTIONS, packet.udp_offset())),
            Slot::Ipv6 => Some(Step::run_to(IPV6_EXTENSIONS, packet.udp_offset())),
            _ => None,
        };
        [Step::table(slot.name(), packet.dialect().layout(slot), at)].into_iter().chain(options)
    });
    let extensions =
        packet.extensions().map(|(it, at)| Step::table(it.layout.name(), it.layout, at));

    // Without a usable length, all of these are empty but the first.
    let (payload, icrc) = (packet.payload_range(), packet.icrc_range());
    let headers_end = if icrc.is_some() { payload.start } else { packet.headers_end() };
    let (icrc, wire_len) = (icrc.unwrap_or_default(), packet.wire_len().unwrap_or(0));
    let tables = core::iter::once(packet).flat_map(|packet| Mad::from_packet(&packet).ok());
    let tables = tables.flat_map(|mad| mad.tables()).map(move |(layout, index, at)| {
        let label = Label { index, ..Label::first(layout.name()) };
        Step::Table { label, layout, offset: payload.start.wrapping_add(at), nested: true }
    });
    headers
        .chain(extensions)
        .chain([Step::run_to(PARTIAL, headers_end), Step::run_to(PAYLOAD, payload.end)])
        .chain(tables)
        .chain(
            [(PAD, icrc.start), (ICRC, icrc.end), (VCRC, wire_len), (TRAILER, usize::MAX)]
                .map(|(name, end)| Step::run_to(name, end)),
        )
}

impl<'a> From<Packet<'a>> for Sections<'a> {
    fn from(packet: Packet<'a>) -> Self {
        Self { bytes: packet.as_bytes(), packet: Some(packet), inner: None, table: None }
    }
}

/// The sections of the whole frame that a packet was found in.
impl<'a> From<Inner<'a>> for Sections<'a> {
    fn from(inner: Inner<'a>) -> Self {
        let around = Some(inner).filter(|inner| inner.offset() > 0);
        Self { bytes: inner.frame(), inner: around, ..inner.packet().into() }
    }
}

/// Every field of a packet in wire order, and then those of any management datagram in it.
/// Reserved rows are included.
pub fn fields<'a>(packet: &Packet<'a>) -> impl Iterator<Item = FieldValue<'a>> + use<'a> {
    Sections::from(*packet).iter().flat_map(|section| section.fields())
}

impl<'d> FieldNameIn<'d> {
    /// Like [`find`](Self::find) for a frame, where the field can be an outer one. Offsets count from the frame's start.
    pub fn find_in_frame<'a>(&self, inner: &Inner<'a>) -> Option<FieldValue<'a>>
    where
        'd: 'a,
    {
        if self.label.is_outer {
            let section = Sections::from(*inner).find(self.label)?;
            return self.read(section.bytes(), section.offset());
        }
        let found = self.find(&inner.packet())?;
        Some(FieldValue { table_offset: inner.offset().wrapping_add(found.table_offset), ..found })
    }
}
