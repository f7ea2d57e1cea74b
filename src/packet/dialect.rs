//! Parsing and building in a dialect.

use super::parse::PacketBounds;
use super::{Builder, BuilderIn, Dialect, DialectRef, Envelope, Link, Packet, PacketMut, from_mut};
use crate::Result;
use crate::header::{Bth, Slot, Udp};

impl Dialect {
    /// Like [`Packet::parse`]. Verifying the packet, walking its fields and answering it then follow
    /// this dialect too.
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline(always)]
    pub fn parse<'a>(&'static self, link: Link, bytes: &'a [u8]) -> Result<Packet<'a>> {
        DialectRef::from(self).parse(link, bytes)
    }

    /// Like [`PacketMut::parse`].
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline]
    pub fn parse_mut<'a>(&'static self, link: Link, bytes: &'a mut [u8]) -> Result<PacketMut<'a>> {
        DialectRef::from(self).parse_mut(link, bytes)
    }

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
    /// Like [`Dialect::parse`]. The packet borrows the dialect as it does its bytes.
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline(always)]
    pub fn parse(self, link: Link, bytes: &'d [u8]) -> Result<Packet<'d>> {
        Ok(Packet { bytes, bounds: PacketBounds::of(self, link, bytes)? })
    }

    /// Like [`PacketMut::parse`].
    ///
    /// # Errors
    ///
    /// As for that.
    #[inline]
    pub fn parse_mut(self, link: Link, bytes: &'d mut [u8]) -> Result<PacketMut<'d>> {
        Ok(PacketMut { bounds: PacketBounds::of(self, link, bytes)?, link, bytes })
    }

    /// Like [`Builder::new`].
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn builder(self, envelope: &Envelope, bth: Bth) -> Result<BuilderIn<'d>> {
        let mut builder = BuilderIn::new(envelope, bth)?.in_dialect(self);
        if let Some(at) = builder.offsets.of(Slot::Udp) {
            Udp::dst_port.store(from_mut(&mut builder.envelope, at), self.udp_port());
        }
        Ok(builder)
    }
}
