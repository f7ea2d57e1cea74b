//! Collects the headers of a packet of any opcode on any framing.

use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::header::dialect::{Dialect, DialectRef};
use crate::header::{
    Bth, Eth, EtherType, Ipv4, Opcode, OpcodeInfo, PacketHeader, Reth, Slot, SlotSet, Udp,
};
use crate::packet::envelope::Envelope;
use crate::packet::fill::{Forced, fill_udp_port};
use crate::packet::link::Link;
use crate::packet::offsets::{HeaderOffsets, MAX_ENVELOPE, WORD};
use crate::packet::refusal::Refusal;
use crate::packet::rules::{Next, Template, is_length};
use crate::packet::slices::{from, from_mut, put};
use crate::table::{Accessor, Field, FieldType, Layout, Table, Value, rarely};
use crate::{Error, ErrorKind, Result};

/// The envelope is moved in blocks of this size, so that each load finds one earlier store.
pub(super) const BLOCK: usize = 16;
type PackedEnvelope = [u8; MAX_ENVELOPE.next_multiple_of(BLOCK)];
const MAX_EXTENSIONS: usize = Dialect::MAX_EXTENSION_BYTES;
const MAX_STANDARD_EXTENSIONS: usize = {
    let mut most = 0;
    let mut code = 0;
    while code <= u8::MAX as usize {
        let len = Opcode(code as u8).info().header_len() - Bth::SIZE;
        most = if len > most { len } else { most };
        code += 1;
    }
    most
};

/// The headers of a packet, ready to be packed with any number of payloads.
///
/// Packing derives the pad, the lengths, the checksums and the CRCs. A UDP checksum of 0 stays 0,
/// and any other is computed. `reth.dma_length` describes a whole message, so that of a RETH which you
/// give is derived only by [`segments`](Self::segments).
///
/// To make a packet that is wrong on purpose, [`set`](Self::set) the
/// derived field, and everything else is still made to fit:
///
/// ```
/// use ibpack::header::{Bth, Framing, Udp};
/// use ibpack::packet::{Builder, Envelope, Link, Packet};
///
/// let builder = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), Bth::default())?;
/// let mut buf = [0; 128];
/// let len = builder.set(Udp::length, 9)?.pack(b"data", &mut buf)?;
///
/// let report = Packet::parse(Link::Ethernet, &buf[..len])?.verify();
/// assert_eq!(report.to_string(), "bad: udp.length is 9, expected 28 from the length before it");
/// # Ok::<(), ibpack::Error>(())
/// ```
pub type Builder = BuilderIn<'static>;

/// A [`Builder`] that borrows its dialect, as [`DialectRef::builder`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
// The calls that return a builder move it. This order lets the compiler drop most of the moves: in
// a `Result` the error overlaps the first 40 bytes, and the envelope stays in one aligned piece.
#[repr(C)]
pub struct BuilderIn<'d> {
    /// Unlike `repr(align)`, this still lets users put a builder in a packed struct.
    alignment: [u128; 0],
    /// Every header that the opcode can have has its room here, even one that will be left out.
    pub(super) extensions: [u8; MAX_EXTENSIONS],
    pub(super) offsets: HeaderOffsets,
    /// The extension headers that are yet to be given.
    pub(super) missing: SlotSet,
    /// Those of them whose defaults are yet to be written, which only `set` and `with_defaults` need.
    blank: SlotSet,
    pub(super) bth: [u8; Bth::SIZE],
    /// The opcode that chose the headers. The byte in `bth` differs if a tester has set it.
    opcode: Opcode,
    /// Whether the envelope counts for the ICRC alone, and is left out of the output.
    pub(super) starts_at_bth: bool,
    /// Whether the RETH was left to its defaults, so that its length follows the payload.
    pub(super) has_default_reth: bool,
    /// Whether it was started in a dialect. Unlike what a dialect holds, the compiler can see this.
    pub(super) has_dialect: bool,
    pub(super) overrides: Overrides,
    pub(super) envelope: PackedEnvelope,
    pub(super) dialect: DialectRef<'d>,
    /// The headers that were given or set by hand. No condition may leave them out.
    pub(super) given: SlotSet,
}

const _: () = assert!(core::mem::offset_of!(Builder, envelope) % BLOCK == 0);

/// What a tester has chosen in place of what packing would derive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Overrides {
    /// The headers whose count was set by hand: a length field, `pad_count` or `dma_length`.
    pub(super) pinned: SlotSet,
    pub(super) forced: Forced,
    pub(super) pad: [u8; WORD - 1],
    pub(super) pad_len: Option<u8>,
    pub(super) any_payload: bool,
}

impl Overrides {
    pub(super) const NONE: Self = Self {
        pinned: SlotSet::EMPTY,
        forced: Forced::NONE,
        pad: [0; WORD - 1],
        pad_len: None,
        any_payload: false,
    };

    /// Notes that a field was set by hand, so that packing leaves it.
    #[inline]
    fn pin(&mut self, slot: Slot, field: &Field<'_>) {
        let is = |other: &Field<'_>| field.offset() == other.offset();
        match slot {
            Slot::Ipv4 if is(Ipv4::checksum.field()) => self.forced.ipv4_checksum = true,
            Slot::Udp if is(Udp::checksum.field()) => self.forced.udp_checksum = true,
            Slot::Bth if is(Bth::pad_count.field()) => self.pinned.set(slot, true),
            Slot::Reth if is(Reth::dma_length.field()) => self.pinned.set(slot, true),
            _ if is_length(slot, field) => self.pinned.set(slot, true),
            _ => {}
        }
    }
}

impl<'d> BuilderIn<'d> {
    /// The most bytes that can come before a payload. It may grow in a later release.
    pub const MAX_HEADERS: usize = MAX_ENVELOPE + Bth::SIZE + MAX_EXTENSIONS;

    /// Starts a packet. Give each extension header that the opcode needs to [`with`](Self::with).
    ///
    /// # Errors
    ///
    /// If a value is too wide for its field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(envelope: &Envelope, bth: Bth) -> Result<Self> {
        let (mut packed, mut packed_bth) = ([0; size_of::<PackedEnvelope>()], [0; Bth::SIZE]);
        let template = Bth { pad_count: 0, tver: Bth::DEFAULT.tver, ..bth };
        if let Err(refusal) = Refusal::check(&template, Slot::Bth) {
            return Err(explain(refusal, envelope));
        }
        template.store(&mut packed_bth);
        let offsets = pack_template(envelope, &mut packed)?;
        Ok(Self {
            alignment: [],
            extensions: [0; MAX_EXTENSIONS],
            bth: packed_bth,
            dialect: DialectRef::STANDARD,
            offsets,
            opcode: bth.opcode,
            missing: bth.opcode.info().extensions,
            blank: bth.opcode.info().extensions,
            given: SlotSet::EMPTY,
            starts_at_bth: false,
            has_default_reth: false,
            has_dialect: false,
            overrides: Overrides::NONE,
            envelope: packed,
        })
    }

    /// Adds an extension header, such as a [`Reth`], or replaces it. If the header has a condition,
    /// packing requires that it holds.
    ///
    /// # Errors
    ///
    /// If the opcode has no such extension header, or a value is too wide for its field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with<H: PacketHeader>(mut self, header: H) -> Result<Self> {
        if const { matches!(H::SLOT, Slot::Bth) && H::LAYOUT.fields()[0].name().is_none() } {
            return self.with_bth_fields(header);
        }
        let Some((_, member)) = self.extension(H::SLOT, H::LAYOUT) else {
            return Err(Error::new(ErrorKind::NoSuchHeader, H::LAYOUT.name_ref()));
        };
        self.edit(
            H::SLOT,
            H::LAYOUT,
            H::LAYOUT.name_ref(),
            #[cfg_attr(not(debug_assertions), inline(always))]
            |bytes| header.pack(bytes).map(drop),
        )?;
        self.missing = self.missing.without(member);
        self.blank = self.blank.without(member);
        self.has_default_reth &= H::SLOT != Slot::Reth;
        self.overrides.pinned.set(H::SLOT, false);
        Ok(self)
    }

    /// Copies the named rows of a table that lies over the BTH.
    fn with_bth_fields<H: PacketHeader>(mut self, overlay: H) -> Result<Self> {
        let mut packed = [0; Bth::SIZE];
        overlay.pack(&mut packed)?;
        for (row, (field, value)) in H::LAYOUT.values(&packed)?.enumerate() {
            if field.name().is_some() {
                H::LAYOUT.set(row, &mut self.bth, value)?;
            }
        }
        Ok(self)
    }

    /// Adds every extension header that is still missing, with its table's defaults and any fields that
    /// have been [`set`](Self::set). The `dma_length` of such a RETH is the length of each payload.
    /// A header with a condition is there if that holds when the packet is packed.
    pub fn with_defaults(mut self) -> Self {
        self.fill_blanks();
        self.missing = self.blank;
        self
    }

    /// A table whose default does not fit its row stays blank, and so missing.
    fn fill_blanks(&mut self) {
        if self.blank == SlotSet::EMPTY {
            return;
        }
        for header in self.dialect.extensions(self.opcode) {
            let others = self.blank.without(header.member);
            let bytes = from_mut(&mut self.extensions, header.offset.wrapping_sub(Bth::SIZE));
            if others != self.blank && header.layout.pack_defaults(bytes).is_ok() {
                self.blank = others;
                self.has_default_reth |= header.slot == Slot::Reth;
            }
        }
    }

    /// Leaves out the headers that a socket writes by itself.
    ///
    /// | `link` | The output | For |
    /// |---|---|---|
    /// | [`Link::Ip`] | Starts at the IP header | A raw IP socket |
    /// | [`Link::After`] | Starts at the IP header or RoCEv1's GRH | A cooked packet socket |
    /// | [`Link::Bth`] | Runs from the BTH through the ICRC | A UDP socket |
    ///
    /// The ICRC covers the IP and UDP headers even when they are left out, so **the envelope must
    /// hold what the socket will send**: the addresses, the source port, and for IPv4 the
    /// identification and the flags.
    ///
    /// # Errors
    ///
    /// If the packet has no such place, has already left it out, or has another EtherType.
    pub fn starting_at(self, link: Link) -> Result<Self> {
        let (offsets, next) = (self.offsets, EtherType::announcing(self.offsets.framing()));
        let (is_there, header) = match link {
            Link::Bth => return Ok(Self { starts_at_bth: true, ..self }),
            Link::InfiniBand => (offsets.has_lrh(), Slot::Lrh.name()),
            Link::Ethernet => (offsets.has_eth(), Slot::Eth.name()),
            Link::Ip => (offsets.has(Slot::Udp), &"ip"),
            Link::After(ethertype) => {
                next.map_or(Ok(()), |next| Eth::ethertype.require(ethertype, next))?;
                (next.is_some(), Slot::Eth.name())
            }
        };
        if !is_there || self.starts_at_bth {
            return Err(Error::new(ErrorKind::NoSuchHeader, header));
        }
        Ok(if link == Link::Ethernet { self } else { self.without_link_header() })
    }

    pub(super) fn without_link_header(self) -> Self {
        let mut envelope = [0; size_of::<PackedEnvelope>()];
        put(&mut envelope, 0, from(&self.envelope, self.offsets.network()));
        Self { envelope, offsets: HeaderOffsets::new(self.offsets.kind, 0), ..self }
    }

    /// Sets one field. A field that would be derived is written as given, even if that is wrong.
    /// Setting the opcode or `ihl` changes that field and not which headers follow. Setting a field
    /// that a dialect's header depends on does change them.
    ///
    /// # Errors
    ///
    /// If the packet has no such header, or the value is too wide.
    #[inline]
    pub fn set<H: PacketHeader, T: FieldType>(
        mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<Self> {
        if H::SLOT.extension_index().is_some() && self.blank != SlotSet::EMPTY {
            self.fill_blanks();
        }
        self.set_in_place(field, value).map(|()| self)
    }

    #[inline]
    pub(super) fn set_in_place<H: PacketHeader, T: FieldType>(
        &mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<()> {
        self.edit(H::SLOT, H::LAYOUT, H::LAYOUT.name_ref(), |bytes| field.set(bytes, value))?;
        self.overrides.pin(H::SLOT, field.field());
        Ok(())
    }

    /// Like [`set`](Self::set), for a field known by name, such as `"vlan2"` and `"vid"`.
    ///
    /// # Errors
    ///
    /// If the packet has no such header or field, or the value does not fit.
    pub fn set_by_name(mut self, header: &str, field: &str, value: Value<'_>) -> Result<Self> {
        let own = || {
            let mut tables = self.dialect.tables(self.opcode).chain(self.dialect.own_tables());
            tables.find(|table| table.name() == header)
        };
        let (slot, layout) = match Slot::named(header) {
            Some(slot) => (slot, self.dialect.layout(slot)),
            None => (Slot::Own, own().ok_or(Error::new(ErrorKind::NoSuchHeader, &"packet"))?),
        };
        self.set_row(slot, layout, layout.row(field), value).map(|()| self)
    }

    /// A header that is absent is reported before a row that is.
    pub(crate) fn set_row(
        &mut self,
        slot: Slot,
        layout: &Layout<'_>,
        row: Option<usize>,
        value: Value<'_>,
    ) -> Result<()> {
        let field = row.and_then(|row| layout.fields().get(row));
        let mut blamed_row = None;
        self.fill_blanks();
        let edited = self.edit(slot, layout, &"", |bytes| {
            let Some(row) = row else { return Err(Error::new(ErrorKind::NoSuchField, &"")) };
            blamed_row = Some(row);
            layout.set(row, bytes, value)
        });
        if let Err(error) = edited {
            let error = self.dialect.blame(error, self.opcode, layout, blamed_row);
            return Err(if slot == Slot::Vlan2 { error.in_header(slot.name()) } else { error });
        }
        if let Some(field) = field {
            self.overrides.pin(slot, field);
        }
        Ok(())
    }

    /// Writes these bytes as the pad instead of zeros. Packing requires that they are as many as a
    /// payload needs, if it needs any.
    ///
    /// # Errors
    ///
    /// If there are more than three.
    pub fn set_pad(mut self, pad: &[u8]) -> Result<Self> {
        if pad.len() >= WORD {
            return Err(Error::new(ErrorKind::TooLong, &"pad").lengths(pad.len(), WORD - 1));
        }
        self.overrides.pad_len = Some(put(&mut self.overrides.pad, 0, pad) as u8);
        Ok(self)
    }

    /// Writes these bytes as the ICRC instead of computing it.
    pub const fn set_icrc(mut self, icrc: [u8; ICRC_SIZE]) -> Self {
        self.overrides.forced.icrc = Some(icrc);
        self
    }

    /// Writes these bytes as the VCRC instead of computing it.
    ///
    /// # Errors
    ///
    /// If the framing is RoCE, which has none.
    pub fn set_vcrc(mut self, vcrc: [u8; VCRC_SIZE]) -> Result<Self> {
        if !self.offsets.has_lrh() {
            return Err(Error::new(ErrorKind::NoSuchHeader, &"vcrc"));
        }
        self.overrides.forced.vcrc = Some(vcrc);
        Ok(self)
    }

    /// Lets packing take a payload that the opcode forbids, or fixes at another size.
    pub const fn allow_any_payload(mut self) -> Self {
        self.overrides.any_payload = true;
        self
    }

    /// Where an extension header starts, counted from the BTH, and what stands for it in `missing`.
    #[inline]
    fn extension(&self, slot: Slot, layout: &Layout<'_>) -> Option<(usize, SlotSet)> {
        match slot {
            Slot::Own => self.dialect.find(self.opcode, layout).map(|it| (it.offset, it.member)),
            _ => Some((self.info().offset(slot)?, SlotSet::of(slot, 0))),
        }
    }

    /// Gives `change` the bytes of one header.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn edit(
        &mut self,
        slot: Slot,
        layout: &Layout<'_>,
        name: &'static &'static str,
        change: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (offsets, skipped) = (self.offsets, self.skipped());
        let (at, changed) = if let Some((at, member)) = self.extension(slot, layout) {
            // The compiler keeps the builder out of memory if only a copy is indexed at run time.
            let changed = if at == Bth::SIZE {
                change(&mut self.extensions)
            } else if self.has_dialect {
                change_copy::<MAX_EXTENSIONS>(&mut self.extensions, at, change)
            } else {
                change_copy::<MAX_STANDARD_EXTENSIONS>(&mut self.extensions, at, change)
            };
            if changed.is_ok() {
                self.given = self.given.with(member);
            }
            (offsets.bth().wrapping_add(at), changed)
        } else {
            let at = offsets.of(slot).ok_or(Error::new(ErrorKind::NoSuchHeader, name))?;
            let bytes =
                if slot == Slot::Bth { &mut self.bth } else { from_mut(&mut self.envelope, at) };
            (at, change(bytes))
        };
        changed.map_err(|error| error.at(at.saturating_sub(skipped)))
    }

    /// Lets conditions leave out headers that were given, for one who fills in every header in case.
    pub(crate) const fn allow_absent(self) -> Self {
        Self { given: SlotSet::EMPTY, ..self }
    }

    /// Gives a new builder all its extension headers: these bytes, and then zeros.
    pub(crate) fn with_extension_bytes(mut self, bytes: &[u8]) -> Self {
        put(&mut self.extensions, 0, bytes);
        Self { missing: SlotSet::EMPTY, blank: SlotSet::EMPTY, ..self }
    }

    /// The bytes at the start of the frame that the output leaves out.
    #[inline]
    pub(super) const fn skipped(&self) -> usize {
        if self.starts_at_bth { self.offsets.bth() } else { 0 }
    }

    #[cfg(feature = "named")]
    pub(crate) const fn dialect(&self) -> DialectRef<'d> {
        self.dialect
    }

    #[inline]
    pub(crate) const fn opcode(&self) -> Opcode {
        self.opcode
    }

    #[inline]
    pub(super) const fn info(&self) -> &'d OpcodeInfo {
        self.dialect.info(self.opcode)
    }

    #[inline]
    pub(crate) fn psn(&self) -> u32 {
        Bth::psn.load(&self.bth)
    }
}

/// Changes the header that is `at` bytes from the BTH, and lies within the first `N` of the `extensions`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn change_copy<const N: usize>(
    extensions: &mut [u8; MAX_EXTENSIONS],
    at: usize,
    change: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    rarely();
    let Some(first) = extensions.first_chunk_mut::<N>() else { return Ok(()) };
    let mut copy = *first;
    let changed = change(from_mut(&mut copy, at.wrapping_sub(Bth::SIZE)));
    *first = copy;
    changed
}

/// Packs the headers with all that does not depend on the payload filled in.
#[inline(never)]
fn pack_template(envelope: &Envelope, packed: &mut PackedEnvelope) -> Result<HeaderOffsets> {
    match envelope.pack(Template, 0, packed) {
        Ok(_) => Ok(envelope.offsets()),
        Err(refusal) => Err(explain(refusal, envelope)),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn explain(refusal: Refusal, envelope: &Envelope) -> Error {
    refusal.explain(envelope.attempt(0, 0, 0))
}

impl Dialect {
    /// Like [`Builder::new`].
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn builder(&'static self, envelope: &Envelope, bth: Bth) -> Result<Builder> {
        DialectRef::from(self).builder(envelope, bth)
    }
}

impl<'d> DialectRef<'d> {
    /// Like [`Builder::new`].
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn builder(self, envelope: &Envelope, bth: Bth) -> Result<BuilderIn<'d>> {
        let missing = self.info(bth.opcode).extensions;
        let standard = BuilderIn::new(envelope, bth)?;
        let mut builder = BuilderIn {
            dialect: self,
            has_dialect: self.as_static().is_none_or(|it| !core::ptr::eq(it, Dialect::STANDARD)),
            missing,
            blank: missing,
            ..standard
        };
        fill_udp_port(&builder.offsets, &mut builder.envelope, self.udp_port());
        Ok(builder)
    }
}
