//! Edits a packet where it lies.

use crate::checksum::ICRC_SIZE;
use crate::header::PacketHeader;
use crate::header::dialect::{Dialect, DialectRef};
use crate::packet::fill::{Forced, fill_crcs_in_place, fill_ipv4_checksum, fill_lengths};
use crate::packet::link::Link;
use crate::packet::offsets::PacketKind;
use crate::packet::read::bounds::PacketBounds;
use crate::packet::read::parse::Packet;
use crate::packet::read::place::Place;
use crate::packet::rules::{check_lengths, claimed_end};
use crate::packet::slices::from_mut;
use crate::packet::walk::no_envelope;
use crate::table::{Accessor, FieldType};
use crate::{Error, ErrorKind, Result};

/// A packet to change in place: [`update`](Self::update) a field, or else [`set`](Self::set) fields
/// and then [`repair`](Self::repair).
///
/// Its parts stay where parsing found them, so setting a length, the opcode or a field that a header
/// depends on changes that field and moves nothing.
///
/// ```
/// # use ibpack::header::{Bth, Framing};
/// # use ibpack::packet::{Builder, Envelope, Link, PacketMut};
/// # let mut frame = [0; 58];
/// # Builder::new(&Envelope::new(Framing::RoceV2Ipv4), Bth::default())?.pack(b"", &mut frame)?;
/// let mut packet = PacketMut::parse(Link::Ethernet, &mut frame)?;
/// packet.set(Bth::dest_qp, 0x22)?;
/// packet.repair()?;
/// assert!(packet.to_packet()?.verify().is_good());
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Debug)]
pub struct PacketMut<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) link: Link,
    pub(super) bounds: PacketBounds<'a>,
}

impl<'a> PacketMut<'a> {
    /// Finds the headers in a frame.
    ///
    /// # Errors
    ///
    /// As for [`Packet::parse`].
    #[inline]
    pub fn parse(link: Link, bytes: &'a mut [u8]) -> Result<Self> {
        Ok(Self { bounds: PacketBounds::standard(link, bytes)?, link, bytes })
    }

    /// Takes all of `bytes` for the packet, and rewrites its length fields to say so.
    pub(crate) fn spanning(
        dialect: DialectRef<'a>,
        link: Link,
        bytes: &'a mut [u8],
    ) -> Result<Self> {
        let offsets = PacketBounds::of(dialect, link, bytes)?.offsets;
        let (end, pinned) = (bytes.len().saturating_sub(offsets.vcrc_size()), Default::default());
        check_lengths(&offsets, end, pinned)?;
        fill_lengths(&offsets, bytes, end, pinned);
        Ok(Self {
            bounds: PacketBounds::at(Place::ending_at(offsets, bytes, end), dialect, bytes),
            link,
            bytes,
        })
    }

    /// Parses the frame afresh, as a receiver would after the changes so far.
    ///
    /// # Errors
    ///
    /// As for [`Packet::parse`], since a change can make the frame other traffic.
    #[inline]
    pub fn to_packet(&self) -> Result<Packet<'_>> {
        self.bounds.dialect.parse(self.link, self.bytes)
    }

    /// The parts where they were first found.
    #[inline]
    pub(super) fn as_packet(&self) -> Packet<'_> {
        Packet { bytes: self.bytes, bounds: self.bounds }
    }

    /// Changes one field, such as `Bth::psn`.
    ///
    /// # Errors
    ///
    /// If the packet does not hold the header, or the value is too wide.
    #[inline]
    pub fn set<H: PacketHeader, T: FieldType>(
        &mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<()> {
        let at = self.bounds.require::<H>()?;
        let reach = self.as_packet().reach(H::SLOT).len();
        let bytes = self.bytes.get_mut(..reach).unwrap_or_default();
        field.set(from_mut(bytes, at), value).map_err(|error| error.at(at))
    }

    /// The payload without its pad, to change.
    #[inline]
    pub fn payload_mut(&mut self) -> &mut [u8] {
        let payload = self.as_packet().payload_range();
        let end = payload.end.min(self.bytes.len());
        self.bytes.get_mut(payload.start..end).unwrap_or_default()
    }

    /// The whole frame, to change at offsets such as [`inspect`](crate::inspect) gives.
    #[inline]
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        self.bytes
    }

    /// Computes the IPv4 checksum, the ICRC and the VCRC again. A UDP checksum of 0 stays 0, and
    /// any other is computed again, after the ICRC.
    ///
    /// # Errors
    ///
    /// If the packet is cut or trimmed, its length leaves no place for an ICRC, or it starts at its BTH.
    /// Nothing changes then.
    pub fn repair(&mut self) -> Result<()> {
        self.repair_with_icrc(None)
    }

    /// The same, but writes `icrc` if it is given, whether or not it is right.
    pub(crate) fn repair_with_icrc(&mut self, icrc: Option<[u8; ICRC_SIZE]>) -> Result<()> {
        let (offsets, end) = (self.bounds.offsets, self.require_whole()?);
        if offsets.kind == PacketKind::Bare {
            return Err(no_envelope());
        }
        fill_ipv4_checksum(&offsets, self.bytes);
        fill_crcs_in_place(&offsets, self.bytes, end, &Forced { icrc, ..Forced::NONE });
        Ok(())
    }

    /// Requires that the bytes reach through the last CRC, and gives the byte after the ICRC.
    #[inline]
    pub(super) fn require_whole(&self) -> Result<usize> {
        let (offsets, len) = (self.bounds.offsets, self.bytes.len());
        if self.bounds.is_trimmed {
            return Err(Error::new(ErrorKind::Trimmed, &"packet"));
        }
        let Some(end) = self.bounds.end() else {
            let claimed = claimed_end(&offsets, self.bytes).unwrap_or(len);
            return Err(Error::short(&"packet", claimed, offsets.least_end()));
        };
        let wire_len = end.wrapping_add(offsets.vcrc_size());
        if wire_len > len { Err(Error::short(&"packet", len, wire_len)) } else { Ok(end) }
    }
}

impl Dialect {
    /// Like [`PacketMut::parse`].
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline]
    pub fn parse_mut<'a>(&'static self, link: Link, bytes: &'a mut [u8]) -> Result<PacketMut<'a>> {
        DialectRef::from(self).parse_mut(link, bytes)
    }
}

impl<'d> DialectRef<'d> {
    /// Like [`PacketMut::parse`].
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline]
    pub fn parse_mut(self, link: Link, bytes: &'d mut [u8]) -> Result<PacketMut<'d>> {
        Ok(PacketMut { bounds: PacketBounds::of(self, link, bytes)?, link, bytes })
    }
}
