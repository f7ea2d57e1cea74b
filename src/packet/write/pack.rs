//! Writes a builder's packet: whole, or with its headers and trailer apart from its payload.

use super::build::{BLOCK, BuilderIn, Overrides};
use crate::checksum::{self, ICRC_SIZE, VCRC_SIZE};
use crate::header::dialect::{Dialect, Leeway};
use crate::header::{Aeth, Bth, Choice, Deth, ImmDt, Ipv4, Opcode, PayloadRule, Reth, Slot};
use crate::packet::const_offsets::{Offsets, with_const_offsets};
use crate::packet::fill::{Pieces, fill_crcs, fill_crcs_in_place, fill_lengths, ipv4_header};
use crate::packet::offsets::{end_after, pad_len};
use crate::packet::rules::check_lengths;
use crate::packet::slices::{from, from_mut, put, require_room};
use crate::table::{Layout, Table, rarely};
use crate::{Error, ErrorKind, Result};

const MAX_TRANSPORT: usize = Bth::SIZE + Dialect::MAX_EXTENSION_BYTES;

/// How one packet differs from the builder that it is packed from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SegmentInfo {
    pub(crate) opcode: Opcode,
    pub(crate) psn: u32,
    /// The payload of each segment before this one.
    pub(crate) mtu: u16,
    /// Whether a dialect puts any of its headers elsewhere than in the builder's own packet.
    pub(crate) is_rearranged: bool,
    /// The length of the whole message, if the packet is a segment of one.
    pub(crate) message_len: Option<u32>,
}

impl BuilderIn<'_> {
    /// The bytes that come before the payload.
    #[inline]
    pub fn headers_len(&self) -> usize {
        self.headers_end(self.with_psn(self.psn()), 0).wrapping_sub(self.skipped())
    }

    /// The bytes that a packet with this much payload takes, through its last CRC.
    #[inline]
    pub fn packet_len(&self, payload_len: usize) -> usize {
        self.segment_len(self.with_psn(self.psn()), payload_len)
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If an extension header is missing or given against its condition, the opcode does not allow this payload, a length does
    /// not fit its field, or `buf` is short. Nothing is written then.
    #[inline]
    pub fn pack(&self, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        self.pack_segment(self.with_psn(self.psn()), payload, buf)
    }

    /// Writes all but the payload, which stays where it is, in any number of pieces. The packet is
    /// `headers`, the pieces and `trailer` in that order, as `sendmsg` or a DMA engine takes them.
    ///
    /// It returns the bytes written to `headers` and to `trailer`. The trailer holds the pad and
    /// the CRCs, in at most [`MAX_TRAILER`](Self::MAX_TRAILER) bytes.
    ///
    /// ```
    /// use ibpack::header::{Aeth, Bth, Deth, Framing, Opcode};
    /// use ibpack::packet::{Builder, Envelope};
    ///
    /// let send = Builder::new(&Envelope::new(Framing::IbLocal), Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7))?;
    /// let (mut headers, mut trailer) = ([0; Builder::MAX_HEADERS], [0; Builder::MAX_TRAILER]);
    /// let (front, back) = send.pack_apart(&[b"hel", b"lo"], &mut headers, &mut trailer)?;
    /// assert_eq!([&headers[..front], b"hello", &trailer[..back]].concat(), send.to_vec(b"hello")?);
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    #[inline]
    pub fn pack_apart(
        &self,
        payload: &[&[u8]],
        headers: &mut [u8],
        trailer: &mut [u8],
    ) -> Result<(usize, usize)> {
        self.pack_segment_apart(self.with_psn(self.psn()), payload, headers, trailer)
    }

    /// The most bytes that can follow a payload: the pad, the ICRC and the VCRC.
    pub const MAX_TRAILER: usize = pad_len(1) + ICRC_SIZE + VCRC_SIZE;

    /// The whole packet, in a new vector.
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    #[cfg(feature = "std")]
    pub fn to_vec(&self, payload: &[u8]) -> Result<Vec<u8>> {
        crate::packet::pack_to_vec(self.packet_len(payload.len()), |buf| self.pack(payload, buf))
    }

    #[inline]
    fn headers_end(&self, segment: SegmentInfo, payload_len: usize) -> usize {
        let has_conditions = self.dialect.has_conditions();
        let choice = if has_conditions { self.choice(segment, payload_len) } else { Choice::ALL };
        self.chosen_end(segment.opcode, choice)
    }

    #[inline]
    pub(super) fn segment_len(&self, segment: SegmentInfo, payload_len: usize) -> usize {
        let vcrc_size = if self.starts_at_bth { 0 } else { self.offsets.vcrc_size() };
        let end = end_after(self.headers_end(segment, payload_len), payload_len);
        end.saturating_add(vcrc_size).wrapping_sub(self.skipped())
    }

    /// Requires that a packet can be made with this much payload.
    pub(crate) fn check(&self, payload_len: usize) -> Result<()> {
        self.check_segment(self.with_psn(self.psn()), payload_len)
    }

    pub(super) fn check_segment(&self, segment: SegmentInfo, payload_len: usize) -> Result<()> {
        self.check_extensions(segment, payload_len)?;
        self.check_payload(payload_len)?;
        let end = end_after(self.headers_end(segment, payload_len), payload_len);
        check_lengths(&self.offsets, end, self.overrides.pinned)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_payload(&self, payload_len: usize) -> Result<()> {
        let wrong = |part, found, right: u8| {
            Err(Error::new(ErrorKind::WrongLength, part).lengths(found, right.into()))
        };
        if let PayloadRule::Exactly(size) = self.info().payload()
            && payload_len != usize::from(size)
            && !self.overrides.any_payload
        {
            return wrong(&"payload", payload_len, size);
        }
        let needed = pad_len(payload_len) as u8;
        match self.overrides.pad_len {
            Some(given) if given != needed && needed != 0 => wrong(&"pad", given.into(), needed),
            _ => Ok(()),
        }
    }

    pub(super) fn pack_segment(
        &self,
        segment: SegmentInfo,
        payload: &[u8],
        buf: &mut [u8],
    ) -> Result<usize> {
        if self.starts_at_bth {
            return self.pack_pieces(segment, &[payload], buf);
        }
        if !self.is_plain() {
            return self.pack_chosen(segment, payload, buf);
        }
        self.check_payload(payload.len())?;
        with_const_offsets!(self.offsets, |offsets| self.pack_at(offsets, segment, payload, buf))
    }

    #[inline(never)]
    fn pack_at<O: Offsets>(
        &self,
        offsets: O,
        segment: SegmentInfo,
        payload: &[u8],
        buf: &mut [u8],
    ) -> Result<usize, O::Error> {
        let headers_end = offsets.headers_end(self.dialect.info(segment.opcode));
        let end = end_after(headers_end, payload.len());
        check_lengths(offsets, end, self.overrides.pinned)?;
        let frame = require_room(buf, end.saturating_add(offsets.vcrc_size()), &"packet")?;
        // The headers are written first, so that their stores are done when the CRC reads them.
        let headers = require_room(frame, headers_end, &"packet")?;
        self.write_headers(offsets, &self.overrides, segment, payload.len(), headers);
        self.write_rest(offsets, headers_end, payload, frame);
        Ok(frame.len())
    }

    /// Writes all that follows the headers, in a frame of just the packet's size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_rest(
        &self,
        offsets: impl Offsets,
        headers_end: usize,
        payload: &[u8],
        frame: &mut [u8],
    ) {
        let at = put(frame, headers_end, payload);
        // The ICRC overwrites whatever of the three bytes is not pad.
        put(frame, at, &self.overrides.pad);
        let end = end_after(headers_end, payload.len());
        fill_crcs_in_place(offsets, frame, end, &self.overrides.forced);
    }

    /// Writes a whole packet in a dialect in which headers can be left out.
    #[inline(never)]
    fn pack_chosen(&self, segment: SegmentInfo, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        let mut transport = [0; MAX_TRANSPORT];
        let choice = self.write_spaced(segment, payload.len(), &mut transport);
        self.check_choice(segment.opcode, choice)?;
        self.check_payload(payload.len())?;
        let offsets = &self.offsets;
        let headers_end = self.chosen_end(segment.opcode, choice);
        let end = end_after(headers_end, payload.len());
        check_lengths(offsets, end, self.overrides.pinned)?;
        let frame = require_room(buf, end.saturating_add(offsets.vcrc_size()), &"packet")?;
        let front = frame.get_mut(..offsets.bth() + Bth::SIZE).unwrap_or_default();
        self.write_envelope(offsets, &self.overrides, end, front);
        self.close_gaps(segment.opcode, choice, &transport, from_mut(frame, offsets.bth()));
        self.write_rest(offsets, headers_end, payload, frame);
        Ok(frame.len())
    }

    /// The same for the headers alone.
    fn pack_chosen_headers(
        &self,
        segment: SegmentInfo,
        payload_len: usize,
        buf: &mut [u8],
    ) -> Result<usize> {
        let mut transport = [0; MAX_TRANSPORT];
        let choice = self.write_spaced(segment, payload_len, &mut transport);
        let offsets = &self.offsets;
        let headers_end = self.chosen_end(segment.opcode, choice);
        let end = end_after(headers_end, payload_len);
        check_lengths(offsets, end, self.overrides.pinned)?;
        let buf = require_room(buf, headers_end, &"headers")?;
        let front = buf.get_mut(..offsets.bth() + Bth::SIZE).unwrap_or_default();
        self.write_envelope(offsets, &self.overrides, end, front);
        self.close_gaps(segment.opcode, choice, &transport, from_mut(buf, offsets.bth()));
        Ok(buf.len())
    }

    /// Requires every header that a packet has, and that none which was given is left out.
    #[inline]
    pub(super) fn check_extensions(&self, segment: SegmentInfo, payload_len: usize) -> Result<()> {
        if self.is_plain() {
            return Ok(());
        }
        self.check_choice(segment.opcode, self.choice(segment, payload_len))
    }

    /// Whether the builder's own packet has this extension header.
    pub(crate) fn will_have(&self, table: &Layout<'_>) -> bool {
        let lacking = self.choice(self.with_psn(self.psn()), 0).lacking;
        self.dialect.find(self.opcode(), table).is_some_and(|header| !lacking.has_any(header.part))
    }

    /// What the conditions come to for one packet. They can be on fields that packing derives.
    #[inline(never)]
    fn choice(&self, segment: SegmentInfo, payload_len: usize) -> Choice {
        self.write_spaced(segment, payload_len, &mut [0; MAX_TRANSPORT])
    }

    /// Writes the headers from the BTH on, with room for those that will be left out.
    #[inline(never)]
    fn write_spaced(&self, segment: SegmentInfo, payload_len: usize, buf: &mut [u8]) -> Choice {
        let len = self.dialect.info(segment.opcode).header_len();
        let transport = buf.get_mut(..len).unwrap_or_default();
        if let Some((bth, extensions)) = transport.split_at_mut_checked(Bth::SIZE) {
            self.write_transport(&self.overrides, segment, payload_len, bth, extensions);
        }
        self.dialect.choose_spaced(segment.opcode, transport)
    }

    /// Writes a whole packet whose payload lies in pieces.
    pub(crate) fn pack_pieces(
        &self,
        segment: SegmentInfo,
        payload: &[&[u8]],
        buf: &mut [u8],
    ) -> Result<usize> {
        let payload_len = total_len(payload);
        self.check_segment(segment, payload_len)?;
        let frame = require_room(buf, self.segment_len(segment, payload_len), &"packet")?;
        let headers_len = self.headers_end(segment, payload_len).wrapping_sub(self.skipped());
        let trailer_at = payload.iter().fold(headers_len, |at, piece| put(frame, at, piece));
        if let Some((headers, trailer)) = frame.split_at_mut_checked(trailer_at) {
            self.pack_segment_apart(segment, payload, headers, trailer)?;
        }
        Ok(frame.len())
    }

    pub(crate) fn pack_segment_apart(
        &self,
        segment: SegmentInfo,
        payload: &[&[u8]],
        headers: &mut [u8],
        trailer: &mut [u8],
    ) -> Result<(usize, usize)> {
        let payload_len = total_len(payload);
        self.check_extensions(segment, payload_len)?;
        self.check_payload(payload_len)?;
        // The CRCs need the envelope even where the output leaves it out.
        let mut front = [0; BuilderIn::MAX_HEADERS];
        let len = self.pack_all_headers(segment, payload_len, &mut front)?;
        let front = front.get_mut(..len).unwrap_or_default();
        let headers = require_room(headers, len.wrapping_sub(self.skipped()), &"headers")?;
        let before_trailer = headers.len().wrapping_add(payload_len);
        let trailer_len = self.segment_len(segment, payload_len).wrapping_sub(before_trailer);
        let trailer = require_room(trailer, trailer_len, &"trailer")?;

        let pad = self.overrides.pad.get(..pad_len(payload_len)).unwrap_or_default();
        let crcs_at = put(trailer, 0, pad);
        let crcs = from_mut(trailer, crcs_at);
        fill_crcs(&self.offsets, front, with_pad(payload, pad), crcs, &self.overrides.forced);
        put(headers, 0, from(front, self.skipped()));
        Ok((headers.len(), trailer_len))
    }

    /// Writes the headers from the start of the frame, whatever the output leaves out.
    pub(super) fn pack_all_headers(
        &self,
        segment: SegmentInfo,
        payload_len: usize,
        buf: &mut [u8],
    ) -> Result<usize> {
        if self.dialect.has_conditions() {
            return self.pack_chosen_headers(segment, payload_len, buf);
        }
        with_const_offsets!(self.offsets, |at| self.pack_headers_at(at, segment, payload_len, buf))
    }

    #[inline]
    fn pack_headers_at<O: Offsets>(
        &self,
        offsets: O,
        segment: SegmentInfo,
        payload_len: usize,
        buf: &mut [u8],
    ) -> Result<usize, O::Error> {
        let info = self.dialect.info(segment.opcode);
        check_lengths(offsets, offsets.end(info, payload_len), self.overrides.pinned)?;
        let buf = require_room(buf, offsets.headers_end(info), &"headers")?;
        self.write_headers(offsets, &self.overrides, segment, payload_len, buf);
        Ok(buf.len())
    }

    /// Writes the headers to a buffer of just their size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn write_headers(
        &self,
        offsets: impl Offsets,
        overrides: &Overrides,
        segment: SegmentInfo,
        payload_len: usize,
        buf: &mut [u8],
    ) {
        let end = end_after(buf.len(), payload_len);
        let Some((front, extensions)) = buf.split_at_mut_checked(offsets.bth() + Bth::SIZE) else {
            return;
        };
        self.write_envelope(offsets, overrides, end, front);
        let bth = from_mut(front, offsets.bth());
        self.write_transport(overrides, segment, payload_len, bth, extensions);
    }

    /// `front` reaches through the BTH, and the packet's ICRC ends at `end`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_envelope(
        &self,
        offsets: impl Offsets,
        overrides: &Overrides,
        end: usize,
        front: &mut [u8],
    ) {
        // The BTH overwrites whatever of the last block is not envelope.
        let blocks = offsets.bth().div_ceil(BLOCK).wrapping_mul(BLOCK).min(front.len());
        put(front, 0, self.envelope.get(..blocks).unwrap_or_default());
        fill_lengths(offsets, front, end, overrides.pinned);
        // The checksum is summed from the builder, since reading back what was just stored would stall.
        if let Some(Ok(mut ip)) =
            ipv4_header(offsets, &self.envelope).map(<[u8; Ipv4::SIZE]>::try_from)
            && !overrides.forced.ipv4_checksum
        {
            let packed = from_mut(front, offsets.network());
            Ipv4::total_length.store(&mut ip, Ipv4::total_length.load(packed));
            Ipv4::checksum.store(packed, checksum::ipv4_header(&ip));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_transport(
        &self,
        overrides: &Overrides,
        segment: SegmentInfo,
        payload_len: usize,
        bth: &mut [u8],
        extensions: &mut [u8],
    ) {
        put(bth, 0, &self.bth);
        Bth::psn.store(bth, segment.psn);
        if !overrides.pinned.contains(Slot::Bth) {
            Bth::pad_count.store(bth, pad_len(payload_len) as u8);
        }
        copy_extensions(&self.extensions, extensions);
        if let Some(message_len) = segment.message_len {
            self.write_segment(segment, message_len, bth, extensions);
        } else if self.has_default_reth {
            self.write_dma_length(segment.opcode, payload_len as u32, extensions);
        }
    }

    #[inline]
    fn write_dma_length(&self, opcode: Opcode, len: u32, extensions: &mut [u8]) {
        if let Some(at) = self.dialect.info(opcode).offset(Slot::Reth)
            && !self.overrides.pinned.contains(Slot::Reth)
        {
            Reth::dma_length.store(from_mut(extensions, at.wrapping_sub(Bth::SIZE)), len);
        }
    }

    /// Makes a copy of the transport headers right for one packet of a message. Its extension
    /// headers are the first few of the whole message's, except that the immediate moves up when the
    /// RETH is left out.
    #[inline]
    fn write_segment(
        &self,
        segment: SegmentInfo,
        message_len: u32,
        bth: &mut [u8],
        extensions: &mut [u8],
    ) {
        let (opcode, info) = (segment.opcode, self.dialect.info(segment.opcode));
        let place =
            |opcode, slot| Some(self.dialect.info(opcode).offset(slot)?.wrapping_sub(Bth::SIZE));
        if opcode != self.opcode() {
            Bth::opcode.store(bth, opcode);
            if !info.like().ends_message() {
                Bth::se.store(bth, false);
                Bth::ack_req.store(bth, false);
            } else if let Some((old, new)) =
                place(self.opcode(), Slot::ImmDt).zip(place(opcode, Slot::ImmDt))
            {
                ImmDt::load(from(&self.extensions, old)).store(from_mut(extensions, new));
            }
        }
        let sent = match info.is_redefined() || self.info().is_redefined() {
            true => self.write_dialect_segment(segment, extensions),
            false => 0,
        };
        let sent = if info.may_have(Leeway::WholeDmaLength) { 0 } else { sent };
        self.write_dma_length(opcode, message_len.wrapping_sub(sent), extensions);
    }

    /// Copies each of a segment's headers from its place in the whole message's, and moves a RETH on
    /// past the bytes that have been sent. It returns their number.
    #[inline(never)]
    fn write_dialect_segment(&self, segment: SegmentInfo, extensions: &mut [u8]) -> u32 {
        let earlier = segment.psn.wrapping_sub(self.psn()) & Bth::psn.max() as u32;
        let sent = earlier.wrapping_mul(segment.mtu.into());
        if segment.is_rearranged {
            self.rearrange(segment.opcode, extensions);
        }
        if let Some(at) = self.dialect.info(segment.opcode).offset(Slot::Reth) {
            let reth = from_mut(extensions, at.wrapping_sub(Bth::SIZE));
            Reth::va.store(reth, Reth::va.load(reth).wrapping_add(sent.into()));
        }
        sent
    }

    #[cold]
    fn rearrange(&self, opcode: Opcode, extensions: &mut [u8]) {
        for header in self.dialect.extensions(opcode) {
            let Some(whole) = self.dialect.find(self.opcode(), header.layout) else { continue };
            let source = from(&self.extensions, whole.offset.wrapping_sub(Bth::SIZE));
            let target = from_mut(extensions, header.offset.wrapping_sub(Bth::SIZE));
            put(target, 0, source.get(..header.layout.size()).unwrap_or_default());
        }
    }

    /// The builder's own packet, with this PSN.
    #[inline]
    pub(crate) const fn with_psn(&self, psn: u32) -> SegmentInfo {
        SegmentInfo { opcode: self.opcode(), psn, mtu: 0, is_rearranged: false, message_len: None }
    }
}

/// Fills `target` from the start of `source`. The usual sizes need no call to `memcpy`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn copy_extensions(source: &[u8], target: &mut [u8]) {
    let len = target.len();
    let mut copy = |len| put(target, 0, source.get(..len).unwrap_or_default());
    if len == Reth::SIZE {
        copy(Reth::SIZE);
    } else if len == Deth::SIZE {
        copy(Deth::SIZE);
    } else if len == Aeth::SIZE {
        copy(Aeth::SIZE);
    } else if len != 0 {
        rarely();
        copy(len);
    }
}

fn total_len(pieces: &[&[u8]]) -> usize {
    pieces.iter().fold(0, |len, piece| len.saturating_add(piece.len()))
}

fn with_pad<'a>(payload: &'a [&'a [u8]], pad: &'a [u8]) -> impl Pieces<'a> {
    payload.iter().copied().chain([pad])
}
