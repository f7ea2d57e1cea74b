//! The headers of a queue pair, checked once for all its packets.

use super::build::{Builder, BuilderIn, Overrides};
use super::pack::SegmentInfo;
use crate::header::{Bth, PacketHeader, PayloadRule, Slot, Udp};
use crate::packet::const_offsets::with_const_offsets;
use crate::packet::offsets::WORD;
use crate::packet::rules::max_end;
use crate::packet::slices::{from, put, require_room};
use crate::table::{Accessor, FieldType};
use crate::{ErrorKind, Result};

/// Headers that differ from packet to packet only in the PSN and the lengths.
///
/// Keep one for each opcode that a queue pair sends. Each packet then costs a copy and a few
/// stores. The bytes are those that the [`Builder`] would give with that PSN.
///
/// ```
/// use ibpack::header::{Bth, Framing, Opcode};
/// use ibpack::packet::{Builder, Envelope, Link, Packet};
///
/// let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 0);
/// let send = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)?.prepare()?;
/// let mut buf = [0; 128];
/// for psn in 7..10 {
///     let len = send.pack(psn, b"hello", &mut buf)?;
///     assert_eq!(Packet::parse(Link::Ethernet, &buf[..len])?.header::<Bth>()?.psn, psn);
/// }
/// # Ok::<(), ibpack::Error>(())
/// ```
pub type Prepared = PreparedIn<'static>;

/// A [`Prepared`] that borrows its dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct PreparedIn<'d> {
    builder: BuilderIn<'d>,
    /// A payload that is shorter than this passes every check and meets no override.
    plain_below: u16,
    /// The bytes from the start of the BTH to the payload.
    transport_len: u8,
}

impl<'d> BuilderIn<'d> {
    /// Checks the headers once, for many packets.
    ///
    /// # Errors
    ///
    /// If an extension header is missing.
    pub fn prepare(self) -> Result<PreparedIn<'d>> {
        let (plain_below, transport_len) = (self.plain_below(), self.info().header_len() as u8);
        self.check_extensions(self.with_psn(self.psn()), 0)?;
        Ok(PreparedIn { builder: self, plain_below, transport_len })
    }

    fn plain_below(&self) -> u16 {
        if self.overrides != Overrides::NONE
            || self.starts_at_bth
            || self.wants_udp_checksum()
            || !self.is_plain()
        {
            return 0;
        }
        let room = max_end(self.offsets).saturating_sub(self.offsets.end(self.info(), 0));
        match self.info().payload() {
            PayloadRule::Any => u16::try_from((room / WORD * WORD).saturating_add(1)).unwrap_or(0),
            PayloadRule::Exactly(0) => 1,
            PayloadRule::Exactly(_) => 0,
        }
    }

    fn wants_udp_checksum(&self) -> bool {
        let udp = self.offsets.of(Slot::Udp).map(|at| from(&self.envelope, at));
        udp.is_some_and(|udp| Udp::checksum.load(udp) != 0) && !self.overrides.forced.udp_checksum
    }
}

impl PreparedIn<'_> {
    /// Changes one field for the packets from now on, such as a RETH's `va` or an AETH's `msn`. See
    /// [`Builder::set`].
    ///
    /// # Errors
    ///
    /// If the packet has no such header, or the value is too wide. Nothing changes then. The PSN
    /// is refused too, since it is given with each packet.
    #[inline]
    pub fn set<H: PacketHeader, T: FieldType>(
        &mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<()> {
        if H::SLOT == Slot::Bth && field.field().offset() == Bth::psn.field().offset() {
            return Err(field.invalid(ErrorKind::Derived, value));
        }
        self.builder.set_in_place(field, value)?;
        // No field of an extension header bears on the checks of a plain builder.
        if H::SLOT.extension_index().is_none() {
            self.plain_below = self.builder.plain_below();
        }
        Ok(())
    }

    /// The bytes that come before the payload.
    #[inline]
    pub fn headers_len(&self) -> usize {
        self.builder.headers_len()
    }

    /// The bytes that a packet with this much payload takes, through its last CRC.
    #[inline]
    pub fn packet_len(&self, payload_len: usize) -> usize {
        self.builder.packet_len(payload_len)
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If `psn` is wider than 24 bits, or as for [`Builder::pack`].
    #[inline]
    pub fn pack(&self, psn: u32, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        self.builder.pack_segment(self.segment(psn)?, payload, buf)
    }

    /// The whole packet, in a new vector.
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    #[cfg(feature = "std")]
    pub fn to_vec(&self, psn: u32, payload: &[u8]) -> Result<Vec<u8>> {
        crate::packet::pack_to_vec(self.packet_len(payload.len()), |buf| {
            self.pack(psn, payload, buf)
        })
    }

    /// Writes all but the payload. See [`Builder::pack_apart`].
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    #[inline]
    pub fn pack_apart(
        &self,
        psn: u32,
        payload: &[&[u8]],
        headers: &mut [u8],
        trailer: &mut [u8],
    ) -> Result<(usize, usize)> {
        self.builder.pack_segment_apart(self.segment(psn)?, payload, headers, trailer)
    }

    /// Writes the headers for `payload_len` bytes and returns their size, for an adapter that adds
    /// the pad and the CRCs itself.
    ///
    /// # Errors
    ///
    /// If the envelope asks for a UDP checksum, which would cover the payload, or as for
    /// [`pack`](Self::pack).
    pub fn pack_headers(&self, psn: u32, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        let (builder, Ok(segment)) = (&self.builder, self.segment(psn)) else {
            return self.pack_unusual_headers(psn, payload_len, buf);
        };
        if payload_len >= self.plain_below.into() {
            return self.pack_unusual_headers(psn, payload_len, buf);
        }
        with_const_offsets!(builder.offsets, |offsets| {
            require_room(buf, offsets.bth() + usize::from(self.transport_len), &"headers").map(
                |buf| {
                    builder.write_headers(offsets, &Overrides::NONE, segment, payload_len, buf);
                    buf.len()
                },
            )
        })
    }

    #[cold]
    fn pack_unusual_headers(&self, psn: u32, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        let (builder, segment) = (&self.builder, self.segment(psn)?);
        builder.check_segment(segment, payload_len)?;
        if builder.wants_udp_checksum() && !builder.starts_at_bth {
            return Err(Udp::checksum
                .invalid(ErrorKind::NeedsPayload, 0)
                .at(builder.offsets.udp()));
        }
        let mut front = [0; Builder::MAX_HEADERS];
        let len = builder.pack_all_headers(segment, payload_len, &mut front)?;
        let headers = require_room(buf, len.wrapping_sub(builder.skipped()), &"headers")?;
        Ok(put(headers, 0, front.get(builder.skipped()..len).unwrap_or_default()))
    }

    #[inline]
    fn segment(&self, psn: u32) -> Result<SegmentInfo> {
        let bth_at = self.builder.offsets.bth().wrapping_sub(self.builder.skipped());
        Bth::psn.check(psn).map_err(|error| error.at(bth_at))?;
        Ok(self.builder.with_psn(psn))
    }
}
