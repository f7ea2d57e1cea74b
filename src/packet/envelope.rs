//! The headers before the BTH, as structs.

use core::any::Any;
use core::net::IpAddr;

use super::offsets::{HeaderOffsets, link_size};
use super::rules::{Template, usual_tag_type};
use crate::header::{Eth, Framing, Gid, Grh, Ipv4, Ipv6, Lrh, PacketHeader, Slot, Udp, Vlan};
use crate::table::FieldType;
use crate::{Error, ErrorKind, Result};

/// The tags of an Ethernet frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
// An explicit discriminant is quicker to read than one that is packed into a field.
#[repr(u8)]
pub enum Vlans {
    /// No tag.
    #[default]
    None,
    /// One 802.1Q tag.
    One(Vlan),
    /// QinQ: the outer tag, then the inner one.
    Two(Vlan, Vlan),
}

/// The headers before the BTH. Only mixes that make sense can be written.
///
/// Fill in the addresses and whatever else is yours to choose. Packing derives the lengths, the
/// checksums, the versions and every field that says which header comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the header that it is named after")]
// A header starts at the same byte in every variant, and no address overlaps another variant's
// numbers; `@spare` in their tables sees to that. The compiler cuts a value that is moved wherever
// any variant's fields end, so only then can it keep each field whole and in a register.
#[repr(u8)]
pub enum Envelope {
    /// See [`Framing::IbLocal`].
    IbLocal { lrh: Lrh },
    /// See [`Framing::IbGlobal`].
    IbGlobal { lrh: Lrh, grh: Grh },
    /// See [`Framing::RoceV1`].
    RoceV1 { vlans: Vlans, grh: Grh, eth: Eth },
    /// See [`Framing::RoceV2Ipv4`].
    RoceV2Ipv4 { vlans: Vlans, ipv4: Ipv4, eth: Eth, udp: Udp },
    /// See [`Framing::RoceV2Ipv6`].
    RoceV2Ipv6 { vlans: Vlans, ipv6: Ipv6, eth: Eth, udp: Udp },
}

/// Runs `$body` on each header of an envelope whose slot passes `$guard`, in wire order. It is a
/// macro because the headers' types differ.
macro_rules! for_each_header {
    ($envelope:expr, |$slot:ident, $header:ident| $guard:expr => $body:expr) => {{
        use $crate::packet::Envelope::{IbGlobal, IbLocal, RoceV1, RoceV2Ipv4, RoceV2Ipv6};
        use $crate::packet::Vlans::{One, Two};
        for_each_header!(@each $envelope, $slot, $guard, $body,
            Lrh: IbLocal { lrh: $header } | IbGlobal { lrh: $header, .. },
            Eth: RoceV1 { eth: $header, .. }
                | RoceV2Ipv4 { eth: $header, .. }
                | RoceV2Ipv6 { eth: $header, .. },
            Vlan: RoceV1 { vlans: One($header) | Two($header, _), .. }
                | RoceV2Ipv4 { vlans: One($header) | Two($header, _), .. }
                | RoceV2Ipv6 { vlans: One($header) | Two($header, _), .. },
            Vlan2: RoceV1 { vlans: Two(_, $header), .. }
                | RoceV2Ipv4 { vlans: Two(_, $header), .. }
                | RoceV2Ipv6 { vlans: Two(_, $header), .. },
            Grh: IbGlobal { grh: $header, .. } | RoceV1 { grh: $header, .. },
            Ipv4: RoceV2Ipv4 { ipv4: $header, .. },
            Ipv6: RoceV2Ipv6 { ipv6: $header, .. },
            Udp: RoceV2Ipv4 { udp: $header, .. } | RoceV2Ipv6 { udp: $header, .. }
        );
    }};
    (@each $envelope:expr, $slot:ident, $guard:expr, $body:expr, $($Slot:ident: $pattern:pat),*) => {$(
        let $slot = $crate::header::Slot::$Slot;
        if $guard && let $pattern = $envelope {
            $body
        }
    )*};
}

impl Envelope {
    /// An untagged envelope in which every header has its [defaults](crate::header).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(framing: Framing) -> Self {
        let (lrh, grh, eth, vlans, ipv4, ipv6, udp) = Default::default();
        let mut envelope = match framing {
            Framing::IbLocal => Self::IbLocal { lrh },
            Framing::IbGlobal => Self::IbGlobal { lrh, grh },
            Framing::RoceV1 => Self::RoceV1 { eth, vlans, grh },
            Framing::RoceV2Ipv4 => Self::RoceV2Ipv4 { eth, vlans, ipv4, udp },
            Framing::RoceV2Ipv6 => Self::RoceV2Ipv6 { eth, vlans, ipv6, udp },
        };
        // Every default fits its field.
        let _ = envelope.derive(Template);
        envelope
    }

    /// Like [`new`](Self::new), for RoCEv2 between two GIDs: over IPv4 if they are mapped IPv4
    /// addresses, and otherwise over IPv6. The MAC addresses keep their defaults.
    ///
    /// ```
    /// use ibpack::header::Framing;
    /// use ibpack::packet::Envelope;
    ///
    /// let envelope = Envelope::roce_v2("192.0.2.1".parse()?, "::ffff:192.0.2.2".parse()?)?;
    /// assert_eq!(envelope.framing(), Framing::RoceV2Ipv4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If one GID is an IPv4 address and the other is not.
    pub fn roce_v2(sgid: Gid, dgid: Gid) -> Result<Self> {
        let is_ipv4 = sgid.to_ip().is_ipv4();
        Self::new(if is_ipv4 { Framing::RoceV2Ipv4 } else { Framing::RoceV2Ipv6 })
            .with_gids(sgid, dgid)
    }

    /// The same envelope with this source and destination in its GRH or IP header.
    ///
    /// # Errors
    ///
    /// If the envelope has neither header, or a GID is of the other IP version than its header.
    pub fn with_gids(mut self, sgid: Gid, dgid: Gid) -> Result<Self> {
        use IpAddr::{V4, V6};
        match (&mut self, sgid.to_ip(), dgid.to_ip()) {
            (Self::RoceV2Ipv4 { ipv4, .. }, V4(src), V4(dst)) => (ipv4.src, ipv4.dst) = (src, dst),
            (Self::RoceV2Ipv6 { ipv6, .. }, V6(src), V6(dst)) => (ipv6.src, ipv6.dst) = (src, dst),
            (Self::RoceV2Ipv4 { .. }, src, _) => {
                let field = if src.is_ipv4() { Ipv4::dst } else { Ipv4::src };
                return Err(field.invalid(ErrorKind::WrongIpVersion, FieldType::CLEARED));
            }
            (Self::RoceV2Ipv6 { .. }, src, _) => {
                let field = if src.is_ipv6() { Ipv6::dst } else { Ipv6::src };
                return Err(field.invalid(ErrorKind::WrongIpVersion, FieldType::CLEARED));
            }
            _ => {
                let grh: &mut Grh = self.header_mut()?;
                (grh.sgid, grh.dgid) = (sgid, dgid);
            }
        }
        Ok(self)
    }

    /// Which variant this is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn framing(&self) -> Framing {
        match self {
            Self::IbLocal { .. } => Framing::IbLocal,
            Self::IbGlobal { .. } => Framing::IbGlobal,
            Self::RoceV1 { .. } => Framing::RoceV1,
            Self::RoceV2Ipv4 { .. } => Framing::RoceV2Ipv4,
            Self::RoceV2Ipv6 { .. } => Framing::RoceV2Ipv6,
        }
    }

    /// A copy of one header.
    ///
    /// # Errors
    ///
    /// If the envelope has no such header.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn header<H: PacketHeader>(&self) -> Result<H> {
        { *self }.header_mut().copied()
    }

    /// One header, to edit.
    ///
    /// # Errors
    ///
    /// If the envelope has no such header.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn header_mut<H: PacketHeader>(&mut self) -> Result<&mut H> {
        let absent = Error::new(ErrorKind::NoSuchHeader, H::LAYOUT.name_ref());
        for_each_header!(self, |slot, header| slot == H::SLOT => {
            return (header as &mut dyn Any).downcast_mut().ok_or(absent);
        });
        Err(absent)
    }

    /// The same envelope with these tags. The outer tag gets the usual type, which is 0x8100, or
    /// 0x88a8 for two tags, unless `eth.ethertype` holds a tag's type that was not the usual one.
    ///
    /// Assigning to `vlans` instead leaves `eth.ethertype` alone. Packing keeps any tag's type that
    /// it finds there, since a single 0x88a8 tag may be what you want.
    ///
    /// # Errors
    ///
    /// If there is a tag and the framing is native InfiniBand.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_vlans(mut self, tags: Vlans) -> Result<Self> {
        match self.link_mut() {
            Some((eth, vlans)) => {
                if usual_tag_type(vlans.count()) == Some(eth.ethertype) {
                    eth.ethertype = Default::default();
                }
                *vlans = tags;
            }
            None if matches!(tags, Vlans::None) => {}
            None => return Err(Error::new(ErrorKind::NoSuchHeader, tags.innermost().name())),
        }
        self.derive_link(Template);
        Ok(self)
    }

    /// The Ethernet header and its tags, unless the framing is native.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn link(&self) -> Option<(&Eth, &Vlans)> {
        match self {
            Self::RoceV1 { eth, vlans, .. }
            | Self::RoceV2Ipv4 { eth, vlans, .. }
            | Self::RoceV2Ipv6 { eth, vlans, .. } => Some((eth, vlans)),
            Self::IbLocal { .. } | Self::IbGlobal { .. } => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn link_mut(&mut self) -> Option<(&mut Eth, &mut Vlans)> {
        match self {
            Self::RoceV1 { eth, vlans, .. }
            | Self::RoceV2Ipv4 { eth, vlans, .. }
            | Self::RoceV2Ipv6 { eth, vlans, .. } => Some((eth, vlans)),
            Self::IbLocal { .. } | Self::IbGlobal { .. } => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn tags(&self) -> usize {
        if let Some((_, vlans)) = self.link() { vlans.count() } else { 0 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn offsets(&self) -> HeaderOffsets {
        let network = if self.link().is_some() { link_size(self.tags()) } else { 0 };
        HeaderOffsets::framed(self.framing(), network)
    }
}

impl Vlans {
    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn count(&self) -> usize {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Two(..) => 2,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn innermost(&self) -> Slot {
        if let Self::Two(..) = self { Slot::Vlan2 } else { Slot::Vlan }
    }
}

#[cfg(test)]
mod tests {
    use core::mem::offset_of;

    use super::*;

    fn start<H: PacketHeader>(framing: Framing) -> Option<usize> {
        let tagged = Envelope::new(framing).with_vlans(Vlans::One(Vlan::default()));
        let mut envelope = tagged.unwrap_or(Envelope::new(framing));
        let base = (&raw const envelope).addr();
        envelope.header_mut::<H>().ok().map(|header| (&raw const *header).addr() - base)
    }

    /// Nothing but speed depends on this, so no other test sees it.
    #[test]
    fn the_variants_agree_on_where_their_headers_are() {
        let network = start::<Grh>(Framing::IbGlobal);
        assert_eq!(start::<Grh>(Framing::RoceV1), network);
        assert_eq!(start::<Ipv4>(Framing::RoceV2Ipv4), network);
        assert_eq!(start::<Ipv6>(Framing::RoceV2Ipv6), network);
        for framing in [Framing::RoceV2Ipv4, Framing::RoceV2Ipv6] {
            assert_eq!(start::<Eth>(framing), start::<Eth>(Framing::RoceV1));
            assert_eq!(start::<Vlan>(framing), start::<Vlan>(Framing::RoceV1));
            assert_eq!(start::<Udp>(framing), start::<Udp>(Framing::RoceV2Ipv4));
        }
        let gids = [offset_of!(Grh, sgid), offset_of!(Grh, dgid)];
        assert_eq!([offset_of!(Ipv6, src), offset_of!(Ipv6, dst)], gids);
        assert_eq!([offset_of!(Ipv4, _reserved), size_of::<Gid>()], gids);
    }
}
