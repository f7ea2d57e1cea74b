//! Builds a packet of any opcode on any framing.

use super::envelope::{check_at, store_at};
use super::length::{SlotSet, WORD, is_length, pad_len};
use super::map::Map;
use super::seal::Forced;
use super::{Envelope, from, from_mut, put};
use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::header::{
    Bth, Extensions, Framing, ImmDt, Ipv4, Opcode, PacketHeader, PayloadRule, Reth, Slot, Udp,
};
use crate::table::{Accessor, Field, FieldType, Table, Value};
use crate::{Error, ErrorKind, Result};

/// The longest run of headers that a builder makes.
pub(super) const MAX_HEADERS: usize =
    Map::of(Framing::RoceV2Ipv6, 2).bth() + Extensions::MAX_HEADER_LEN;

/// The headers of a packet, ready to be packed with any number of payloads.
///
/// Packing derives the pad, the lengths, the checksums and the CRCs. A UDP checksum of 0 stays 0,
/// and any other is computed. `reth.dma_length` describes a whole message, so only
/// [`segments`](Self::segments) derives it.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Builder {
    headers: [u8; MAX_HEADERS],
    map: Map,
    framing: Framing,
    /// The opcode that chose the headers. The byte in `headers` differs if a tester has set it.
    opcode: Opcode,
    missing: SlotSet,
    /// The headers whose count was set by hand: a length field, `pad_count` or `dma_length`.
    pinned: SlotSet,
    forced: Forced,
    pad: [u8; WORD - 1],
    pad_len: Option<u8>,
    any_payload: bool,
}

impl Builder {
    /// Starts a packet. Give each extension header that the opcode needs to [`with`](Self::with).
    ///
    /// # Errors
    ///
    /// If a value is too wide for its field.
    #[inline]
    pub fn new(envelope: &Envelope, bth: Bth) -> Result<Self> {
        let (envelope, bth) = (envelope.chained(), Bth { tver: 0, pad_count: 0, ..bth });
        let (mut headers, mut at) = ([0; MAX_HEADERS], envelope.check(MAX_HEADERS)?);
        check_at(&bth, &mut { at }, MAX_HEADERS)?;
        envelope.store(&mut headers);
        store_at(&bth, &mut at, &mut headers);
        let mut missing = SlotSet::default();
        for &slot in Slot::EXTENSIONS {
            missing.set(slot, bth.opcode.extensions().offset(slot).is_some());
        }
        Ok(Self {
            headers,
            map: envelope.map(),
            framing: envelope.framing(),
            opcode: bth.opcode,
            missing,
            pinned: SlotSet::default(),
            forced: Forced::default(),
            pad: [0; WORD - 1],
            pad_len: None,
            any_payload: false,
        })
    }

    /// Adds an extension header, such as a [`Reth`].
    ///
    /// # Errors
    ///
    /// If the opcode has no such extension header, or a value is too wide for its field.
    #[inline]
    pub fn with<H: PacketHeader>(mut self, header: H) -> Result<Self> {
        if !self.opcode.has::<H>() {
            return Err(Error::new(ErrorKind::NoSuchHeader, H::SLOT.name()));
        }
        let at = self.map.require(H::SLOT, self.opcode)?;
        header.pack(from_mut(&mut self.headers, at)).map_err(|error| error.at(at))?;
        self.missing.set(H::SLOT, false);
        Ok(self)
    }

    /// Sets one field. A field that would be derived is written as given, even if that is wrong.
    /// Setting the opcode changes its byte and not which headers follow.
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
        let at = self.map.require(H::SLOT, self.opcode)?;
        field.set(from_mut(&mut self.headers, at), value).map_err(|error| error.at(at))?;
        self.pin(H::SLOT, field.field());
        Ok(self)
    }

    /// Like [`set`](Self::set), for a field known by name, such as `"vlan2"` and `"vid"`.
    ///
    /// # Errors
    ///
    /// If the packet has no such header or field, or the value does not fit.
    pub fn set_by_name(mut self, header: &str, field: &str, value: Value<'_>) -> Result<Self> {
        let slot = Slot::named(header).ok_or(Error::new(ErrorKind::NoSuchHeader, &"packet"))?;
        let (layout, at) = (slot.layout(), self.map.require(slot, self.opcode)?);
        let found = layout.fields().iter().enumerate().find(|(_, row)| row.is_called(field));
        let (row, field) = found.ok_or(Error::new(ErrorKind::NoSuchField, slot.name()))?;
        layout
            .set(row, from_mut(&mut self.headers, at), value)
            .map_err(|error| error.in_header(slot.name()).in_field(field.name_ref()).at(at))?;
        self.pin(slot, field);
        Ok(self)
    }

    /// Writes these bytes as the pad instead of zeros. Packing requires that they are as many as a
    /// payload needs, if it needs any.
    ///
    /// # Errors
    ///
    /// If there are more than three.
    pub fn set_pad(mut self, pad: &[u8]) -> Result<Self> {
        if pad.len() > self.pad.len() {
            return Err(Error::new(ErrorKind::TooLong, &"pad").lengths(pad.len(), self.pad.len()));
        }
        self.pad_len = Some(put(&mut self.pad, 0, pad) as u8);
        Ok(self)
    }

    /// Writes these bytes as the ICRC instead of computing it.
    pub const fn set_icrc(mut self, icrc: [u8; ICRC_SIZE]) -> Self {
        self.forced.icrc = Some(icrc);
        self
    }

    /// Writes these bytes as the VCRC instead of computing it.
    ///
    /// # Errors
    ///
    /// If the framing is RoCE, which has none.
    pub fn set_vcrc(mut self, vcrc: [u8; VCRC_SIZE]) -> Result<Self> {
        if !self.framing.is_native() {
            return Err(Error::new(ErrorKind::NoSuchHeader, &"vcrc"));
        }
        self.forced.vcrc = Some(vcrc);
        Ok(self)
    }

    /// Lets packing take a payload that the opcode forbids, or fixes at another size.
    pub const fn allow_any_payload(mut self) -> Self {
        self.any_payload = true;
        self
    }

    /// The bytes that a packet with this much payload takes, through its last CRC.
    #[inline]
    pub fn packet_len(&self, payload_len: usize) -> usize {
        self.part_len(self.opcode, payload_len)
    }

    #[inline]
    pub(super) fn part_len(&self, opcode: Opcode, payload_len: usize) -> usize {
        end_in(self.map, opcode, payload_len).saturating_add(self.map.vcrc_size())
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If an extension header is missing, the opcode does not allow this payload, a length does
    /// not fit its field, or `buf` is short. Nothing is written then.
    #[inline]
    pub fn pack(&self, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        self.pack_part(None, &[], payload, buf)
    }

    /// Packs one packet of several, or else the only one, with a payload that lies in two pieces.
    pub(crate) fn pack_part(
        &self,
        part: Option<&Part>,
        head: &[u8],
        rest: &[u8],
        buf: &mut [u8],
    ) -> Result<usize> {
        let payload_len = head.len().saturating_add(rest.len());
        self.check_payload(payload_len)?;
        let opcode = part.map_or(self.opcode, |part| part.opcode);
        self.map.specialise(
            #[inline(always)]
            |skip, map| {
                let end = end_in(map, opcode, payload_len);
                map.check_lengths(end, self.pinned).map_err(|error| error.at(skip))?;
                let (len, room) = (end.saturating_add(skip + map.vcrc_size()), buf.len());
                let Some(frame) = buf.get_mut(..len) else {
                    return Err(Error::short(&"packet", room, len));
                };
                // Headers first: their small stores are done by the time that the CRC reads them back.
                let at = self.copy_headers(opcode, frame).wrapping_sub(skip);
                // This always holds, and saying so lets the compiler drop the checks for each header.
                if let Some(packet) = frame.get_mut(skip..)
                    && packet.len() >= map.bth() + Bth::SIZE
                {
                    if let Some(part) = part {
                        self.write_part(part, from_mut(packet, map.bth()));
                    }
                    self.write_counts(map, end, payload_len, packet);
                    map.seal_headers(packet, &self.forced);
                    let at = if head.is_empty() { at } else { put(packet, at, head) };
                    let at = put(packet, at, rest);
                    // The ICRC overwrites whatever of the three bytes is not pad.
                    put(packet, at, &self.pad);
                    map.seal_payload(packet, end, &self.forced);
                }
                Ok(len)
            },
        )
    }

    /// Packs the headers alone. The UDP checksum covers the payload, so it is written as 0.
    pub(super) fn pack_headers(&self, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        self.check(payload_len)?;
        if buf.len() < headers_len(self.map, self.opcode) {
            return Err(Error::short(&"packet", buf.len(), headers_len(self.map, self.opcode)));
        }
        let len = self.copy_headers(self.opcode, buf);
        self.write_counts(self.map, end_in(self.map, self.opcode, payload_len), payload_len, buf);
        self.map.seal_headers(buf, &self.forced);
        if let Some(udp) = self.map.locate(Slot::Udp, self.opcode) {
            Udp::checksum.store(from_mut(buf, udp), 0);
        }
        Ok(len)
    }

    /// Requires that a packet can be made with this much payload.
    #[inline(always)]
    pub(crate) fn check(&self, payload_len: usize) -> Result<()> {
        self.check_payload(payload_len)?;
        self.map.check_lengths(end_in(self.map, self.opcode, payload_len), self.pinned)
    }

    #[inline(always)]
    fn check_payload(&self, payload_len: usize) -> Result<()> {
        if !self.missing.is_empty() {
            return Err(self.missing_header());
        }
        let wrong = |part, found, right: u8| {
            Err(Error::new(ErrorKind::WrongLength, part).lengths(found, right.into()))
        };
        if let PayloadRule::Exactly(size) = self.opcode.payload()
            && payload_len != usize::from(size)
            && !self.any_payload
        {
            return wrong(&"payload", payload_len, size);
        }
        let needed = pad_len(payload_len) as u8;
        if let Some(given) = self.pad_len.filter(|&given| given != needed && needed != 0) {
            return wrong(&"pad", given.into(), needed);
        }
        Ok(())
    }

    #[cold]
    fn missing_header(&self) -> Error {
        let slot = Slot::EXTENSIONS.iter().find(|slot| self.missing.contains(**slot));
        let name = slot.unwrap_or(&Slot::Bth).name();
        Error::new(ErrorKind::MissingHeader, name).values(self.opcode.0.into(), 0)
    }

    #[inline(always)]
    fn copy_headers(&self, opcode: Opcode, buf: &mut [u8]) -> usize {
        put(buf, 0, self.headers.get(..headers_len(self.map, opcode)).unwrap_or_default())
    }

    /// Edits a copy of the transport headers. A part's are the first few of the whole message's,
    /// except that the immediate moves up when the RETH is left out.
    #[inline(always)]
    fn write_part(&self, part: &Part, transport: &mut [u8]) {
        let Some(bth) = transport.first_chunk_mut::<{ Bth::SIZE }>() else { return };
        Bth::psn.store(bth, part.psn);
        if part.opcode != self.opcode {
            Bth::opcode.store(bth, part.opcode);
        }
        if !part.opcode.ends_message() {
            Bth::se.store(bth, false);
            Bth::ack_req.store(bth, false);
        }
        let extensions = part.opcode.extensions();
        if let Some(at) =
            extensions.offset(Slot::Reth).filter(|_| !self.pinned.contains(Slot::Reth))
        {
            Reth::dma_length.store(from_mut(transport, at), part.message_len);
        }
        if let Some(new) = extensions.offset(Slot::ImmDt)
            && let Some(old) = self.map.locate(Slot::ImmDt, self.opcode)
        {
            ImmDt::load(from(&self.headers, old)).store(from_mut(transport, new));
        }
    }

    #[inline(always)]
    fn write_counts(&self, map: Map, end: usize, payload_len: usize, buf: &mut [u8]) {
        map.write_lengths(buf, end, self.pinned);
        // `headers` has a pad count of 0, unless a tester has set another.
        if pad_len(payload_len) != 0 && !self.pinned.contains(Slot::Bth) {
            Bth::pad_count.store(from_mut(buf, map.bth()), pad_len(payload_len) as u8);
        }
    }

    /// Notes that a field was set by hand, so that packing leaves it.
    #[inline(always)]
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

    #[inline(always)]
    pub(crate) const fn opcode(&self) -> Opcode {
        self.opcode
    }

    pub(crate) fn psn(&self) -> u32 {
        Bth::psn.load(from(&self.headers, self.map.bth()))
    }
}

/// How one packet of a message differs from the headers that describe the whole of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub(crate) opcode: Opcode,
    pub(crate) psn: u32,
    pub(crate) message_len: u32,
}

#[inline(always)]
fn headers_len(map: Map, opcode: Opcode) -> usize {
    map.bth() + usize::from(opcode.extensions().header_len)
}

/// The byte after the ICRC.
#[inline(always)]
fn end_in(map: Map, opcode: Opcode, payload_len: usize) -> usize {
    payload_len.saturating_add(headers_len(map, opcode) + pad_len(payload_len) + ICRC_SIZE)
}
