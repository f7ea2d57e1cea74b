//! Locates the parts of a packet without judging them.

use core::ops::Range;

use super::bounds::PacketBounds;
use super::classify::classify;
use super::place::Place;
use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::header::dialect::{Dialect, DialectRef};
use crate::header::{Bth, Extension, Framing, Opcode, PacketHeader, Slot};
use crate::packet::envelope::Envelope;
use crate::packet::link::Link;
use crate::packet::slices::from;
use crate::table::Layout;
use crate::{Error, Result};

/// A view of an RDMA packet: a slice and a few offsets. Headers are unpacked when asked for.
///
/// Parsing only locates, so the packet may be cut or wrong. **Call [`verify`](Self::verify) before
/// acting on one.** Its end comes from its first length field, never from the end of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    pub(in crate::packet) bytes: &'a [u8],
    pub(in crate::packet) bounds: PacketBounds<'a>,
}

impl<'a> Packet<'a> {
    /// Finds the headers in a frame.
    ///
    /// # Errors
    ///
    /// [`NotRdma`](crate::ErrorKind::NotRdma) for other traffic,
    /// [`Fragment`](crate::ErrorKind::Fragment) for a piece of an IP datagram that may be RDMA, and
    /// [`ShortBuffer`](crate::ErrorKind::ShortBuffer) if the bytes end too soon to tell. Broken RDMA
    /// is not an error here. From [`Link::Bth`], the only error is more than 65,535 bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parse(link: Link, bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { bytes, bounds: PacketBounds::standard(link, bytes)? })
    }

    /// A frame that is RoCEv2 but for `len` bytes of extension headers after its IPv6 header.
    pub(crate) fn with_ipv6_extensions(
        dialect: DialectRef<'a>,
        link: Link,
        bytes: &'a [u8],
        len: usize,
    ) -> Option<Self> {
        let offsets = classify(link, bytes).ok()?.with_ipv6_extensions(len)?;
        Some(Self {
            bytes,
            bounds: PacketBounds::at(Place::claimed(offsets, bytes), dialect, bytes),
        })
    }

    /// The dialect that the packet was parsed in.
    #[inline]
    pub const fn dialect(&self) -> DialectRef<'a> {
        self.bounds.dialect
    }

    /// The framing. It is `None` for a raw InfiniBand packet, which has no BTH, and for a packet
    /// that was parsed from its BTH on.
    #[inline]
    pub const fn framing(&self) -> Option<Framing> {
        self.bounds.offsets.framing()
    }

    /// Whether a switch has cut the packet short, as its dialect [allows](crate::packet::Leeway::Trimming).
    /// It then ends with its IP datagram, and has neither pad nor ICRC.
    #[inline]
    pub const fn is_trimmed(&self) -> bool {
        self.bounds.is_trimmed
    }

    #[inline]
    pub(crate) const fn opcode(&self) -> Opcode {
        self.bounds.opcode
    }

    /// The standard opcode that the packet's own acts as.
    #[inline]
    pub(crate) fn standard_opcode(&self) -> Opcode {
        self.bounds.info().like()
    }

    /// One header, such as `packet.header::<Reth>()`.
    ///
    /// # Errors
    ///
    /// [`NoSuchHeader`](crate::ErrorKind::NoSuchHeader) if the packet has none, and
    /// [`ShortBuffer`](crate::ErrorKind::ShortBuffer) if the packet ends before the header does.
    #[inline]
    pub fn header<H: PacketHeader>(&self) -> Result<H> {
        self.header_bytes::<H>().map(|(_, header)| H::load(header))
    }

    /// Where a header starts, and its bytes.
    #[inline]
    pub(in crate::packet) fn header_bytes<H: PacketHeader>(&self) -> Result<(usize, &'a [u8])> {
        let (bytes, at) = (self.reach(H::SLOT), self.bounds.require::<H>()?);
        match bytes.get(at..at.wrapping_add(H::SIZE)) {
            Some(header) => Ok((at, header)),
            None => Err(Error::short(H::LAYOUT.name_ref(), from(bytes, at).len(), H::SIZE).at(at)),
        }
    }

    /// All the headers before the BTH. If the frame was parsed without its Ethernet header, that
    /// is all zeros.
    ///
    /// # Errors
    ///
    /// If the packet is raw, starts at its BTH, is cut in these headers, or has IPv4 options, which
    /// an envelope cannot hold.
    #[inline]
    pub fn envelope(&self) -> Result<Envelope> {
        let (offsets, bytes) = (&self.bounds.offsets, self.bytes);
        Envelope::check_headers(*offsets, bytes)
            .map(|framing| Envelope::load(framing, offsets, bytes))
    }

    /// The payload without its pad, as far as the bytes go.
    #[inline]
    pub fn payload(&self) -> &'a [u8] {
        self.clip(self.payload_range())
    }

    /// The payload's length as the length fields claim it, which is more than there is of a cut packet.
    #[inline]
    pub fn payload_len(&self) -> Option<usize> {
        self.bounds.end().map(|_| self.payload_range().len())
    }

    /// The bytes between the payload and the ICRC.
    #[inline]
    pub fn pad(&self) -> &'a [u8] {
        self.clip(self.payload_range().end..self.bounds.body_end().unwrap_or(0))
    }

    /// The ICRC as it lies on the wire, right or wrong, unless the packet is raw, cut or trimmed.
    #[inline]
    pub fn icrc(&self) -> Option<[u8; ICRC_SIZE]> {
        self.bytes.get(self.bounds.body_end()?..self.bounds.end()?)?.try_into().ok()
    }

    /// The VCRC as it lies on the wire, right or wrong, unless the packet is RoCE or cut.
    #[inline]
    pub fn vcrc(&self) -> Option<[u8; VCRC_SIZE]> {
        self.bytes.get(self.bounds.end()?..self.wire_len()?)?.try_into().ok()
    }

    /// What follows the packet in the frame: Ethernet padding or the FCS.
    #[inline]
    pub fn trailer(&self) -> &'a [u8] {
        from(self.bytes, self.wire_len().unwrap_or(self.bounds.headers_end()))
    }

    /// The frame's length through the last CRC, as the packet claims it. It is more than the bytes
    /// if the packet is cut, and `None` if the length field is missing or impossibly small.
    #[inline]
    pub fn wire_len(&self) -> Option<usize> {
        Some(self.bounds.end()?.wrapping_add(self.bounds.offsets.vcrc_size()))
    }

    /// The whole frame, trailer included.
    #[inline]
    pub const fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The payload's place as the lengths and the pad count claim it.
    #[inline]
    pub(crate) fn payload_range(&self) -> Range<usize> {
        let Some(body_end) = self.bounds.body_end() else { return 0..0 };
        let start = self.bounds.headers_end().min(body_end);
        start..body_end.saturating_sub(self.pad_count()).max(start)
    }

    #[inline]
    pub(in crate::packet) fn pad_count(&self) -> usize {
        let bth = self.bounds.offsets.of(Slot::Bth).map(|at| from(self.bytes, at));
        let count = bth.and_then(|bth| Bth::pad_count.get(bth).ok()).map_or(0, usize::from);
        if self.bounds.is_trimmed { 0 } else { count }
    }

    /// Where the opcode's last header would end, whether or not the bytes reach that far.
    pub(crate) fn headers_end(&self) -> usize {
        self.bounds.headers_end()
    }

    /// The bytes that the ICRC and the VCRC take.
    pub(crate) fn crcs_len(&self) -> usize {
        self.bounds.offsets.icrc_size() + self.bounds.offsets.vcrc_size()
    }

    /// Where the ICRC starts and ends, as the length claims.
    pub(crate) fn icrc_range(&self) -> Option<Range<usize>> {
        Some(self.bounds.body_end()?..self.bounds.end()?)
    }

    /// Where a header starts, if the packet holds the whole of it.
    #[inline]
    pub(crate) fn offset_of(&self, slot: Slot) -> Option<usize> {
        let at = self.bounds.locate(slot)?;
        (at.wrapping_add(slot.size()) <= self.reach(slot).len()).then_some(at)
    }

    /// Each header after the BTH that the packet holds the whole of, and where it starts.
    pub(crate) fn extensions(
        &self,
    ) -> impl Iterator<Item = (Extension<'a>, usize)> + Clone + use<'a> {
        let (bounds, reach) = (self.bounds, self.reach(Slot::Own).len());
        let all = bounds.dialect.extensions(bounds.opcode);
        all.filter_map(move |extension| Some((extension, bounds.after_bth(extension.offset)?)))
            .take_while(move |(extension, at)| at.saturating_add(extension.layout.size()) <= reach)
    }

    /// The first header that a condition gives to only one of two packets with the same opcode.
    pub(crate) fn header_unlike(&self, other: &Packet<'_>) -> Option<&'a Layout<'a>> {
        let has = |packet: &Packet<'_>, part| !packet.bounds.choice.lacking.has_any(part);
        if self.opcode() != other.opcode() || self.bounds.choice == other.bounds.choice {
            return None;
        }
        let mut headers = self.dialect().extensions(self.opcode());
        headers.find(|it| has(self, it.part) != has(other, it.part)).map(|it| it.layout)
    }

    /// Where the UDP header starts, or would if the bytes reached it.
    pub(crate) fn udp_offset(&self) -> usize {
        self.bounds.offsets.udp()
    }

    /// The bytes in which a header can lie. An extension header must not run into the ICRC.
    #[inline]
    pub(in crate::packet) fn reach(&self, slot: Slot) -> &'a [u8] {
        match (slot.extension_index(), self.bounds.body_end()) {
            (Some(_), Some(body_end)) => self.clip(0..body_end),
            _ => self.bytes,
        }
    }

    #[inline]
    fn clip(&self, range: Range<usize>) -> &'a [u8] {
        self.bytes.get(range.start..range.end.min(self.bytes.len())).unwrap_or_default()
    }
}

impl Dialect {
    /// Like [`Packet::parse`]. Verifying the packet, walking its fields and answering it then follow
    /// this dialect too.
    ///
    /// # Errors
    ///
    /// As for that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parse<'a>(&'static self, link: Link, bytes: &'a [u8]) -> Result<Packet<'a>> {
        DialectRef::from(self).parse(link, bytes)
    }
}

impl<'d> DialectRef<'d> {
    /// Like [`Dialect::parse`]. The packet borrows the dialect as it does its bytes.
    ///
    /// # Errors
    ///
    /// As for that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parse(self, link: Link, bytes: &'d [u8]) -> Result<Packet<'d>> {
        Ok(Packet { bytes, bounds: PacketBounds::of(self, link, bytes)? })
    }
}
