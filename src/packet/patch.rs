//! Edits a packet where it lies.

use super::parse::Shape;
use super::seal::Forced;
use super::{Link, Packet, from_mut};
use crate::header::PacketHeader;
use crate::table::{Accessor, FieldType};
use crate::{Error, Result};

/// A packet to change in place: set fields, then [`repair`](Self::repair).
///
/// Its parts stay where parsing found them, so setting a length or the opcode changes that field
/// and moves nothing.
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
    bytes: &'a mut [u8],
    link: Link,
    shape: Shape,
}

impl<'a> PacketMut<'a> {
    /// Finds the headers in a frame.
    ///
    /// # Errors
    ///
    /// As for [`Packet::parse`].
    #[inline]
    pub fn parse(link: Link, bytes: &'a mut [u8]) -> Result<Self> {
        Ok(Self { shape: Shape::of(link, bytes)?, link, bytes })
    }

    /// Takes all of `bytes` for the packet, and rewrites its length fields to say so.
    #[cfg(feature = "arbitrary")]
    pub(crate) fn spanning(link: Link, bytes: &'a mut [u8]) -> Result<Self> {
        let map = Shape::of(link, bytes)?.map;
        let end = bytes.len().saturating_sub(map.vcrc_size());
        map.check_lengths(end, Default::default())?;
        map.write_lengths(bytes, end, Default::default());
        Ok(Self { shape: Shape::ending_at(map, bytes, end), link, bytes })
    }

    /// Parses the frame afresh, as a receiver would after the changes so far.
    ///
    /// # Errors
    ///
    /// As for [`Packet::parse`], since a change can make the frame other traffic.
    #[inline]
    pub fn to_packet(&self) -> Result<Packet<'_>> {
        Packet::parse(self.link, self.bytes)
    }

    /// The parts where they were first found.
    #[inline(always)]
    fn as_packet(&self) -> Packet<'_> {
        Packet { bytes: self.bytes, shape: self.shape }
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
        let at = self.shape.map.require(H::SLOT, self.shape.opcode)?;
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
    /// If the packet is cut, or its length leaves no place for an ICRC. Nothing changes then.
    #[inline]
    pub fn repair(&mut self) -> Result<()> {
        let (map, len) = (self.shape.map, self.bytes.len());
        let Some((end, wire_len)) = self.shape.end().zip(self.as_packet().wire_len()) else {
            let claimed = map.claimed_end(self.bytes).unwrap_or(len);
            return Err(Error::short(&"packet", claimed, Shape::least_end(&map)));
        };
        if wire_len > len {
            return Err(Error::short(&"packet", len, wire_len));
        }
        map.seal_headers(self.bytes, &Forced::default());
        map.seal_payload(self.bytes, end, &Forced::default());
        Ok(())
    }
}
