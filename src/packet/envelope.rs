//! The headers before the BTH, as structs.

use core::any::Any;
use core::net::IpAddr;

use super::offsets::{HeaderOffsets, link_size};
use super::rules::{Rules, Template, usual_tag_type};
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
#[repr(u8)]
pub enum Envelope {
    /// See [`Framing::IbLocal`].
    IbLocal { lrh: Lrh },
    /// See [`Framing::IbGlobal`].
    IbGlobal { lrh: Lrh, grh: Grh },
    /// See [`Framing::RoceV1`].
    RoceV1 { eth: Eth, vlans: Vlans, grh: Grh },
    /// See [`Framing::RoceV2Ipv4`].
    RoceV2Ipv4 { eth: Eth, vlans: Vlans, ipv4: Ipv4, udp: Udp },
    /// See [`Framing::RoceV2Ipv6`].
    RoceV2Ipv6 { eth: Eth, vlans: Vlans, ipv6: Ipv6, udp: Udp },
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
pub(super) use for_each_header;

impl Envelope {
    /// An untagged envelope in which every header has its [defaults](crate::header).
    #[inline]
    pub fn new(framing: Framing) -> Self {
        let (lrh, grh, eth, vlans, ipv4, ipv6, udp) = Default::default();
        match framing {
            Framing::IbLocal => Self::IbLocal { lrh },
            Framing::IbGlobal => Self::IbGlobal { lrh, grh },
            Framing::RoceV1 => Self::RoceV1 { eth, vlans, grh },
            Framing::RoceV2Ipv4 => Self::RoceV2Ipv4 { eth, vlans, ipv4, udp },
            Framing::RoceV2Ipv6 => Self::RoceV2Ipv6 { eth, vlans, ipv6, udp },
        }
        .derived(Template)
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
    #[inline]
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
    #[inline]
    pub fn header<H: PacketHeader>(&self) -> Result<H> {
        { *self }.header_mut().copied()
    }

    /// One header, to edit.
    ///
    /// # Errors
    ///
    /// If the envelope has no such header.
    #[inline]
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
    #[inline]
    pub fn with_vlans(mut self, tags: Vlans) -> Result<Self> {
        match &mut self {
            Self::RoceV1 { eth, vlans, .. }
            | Self::RoceV2Ipv4 { eth, vlans, .. }
            | Self::RoceV2Ipv6 { eth, vlans, .. } => {
                if usual_tag_type(vlans.count()) == Some(eth.ethertype) {
                    eth.ethertype = Default::default();
                }
                *vlans = tags;
            }
            _ if tags == Vlans::None => {}
            _ => return Err(Error::new(ErrorKind::NoSuchHeader, tags.innermost().name())),
        }
        let offsets = self.offsets();
        for_each_header!(&mut self, |slot, header| true => header.chain(slot, offsets));
        Ok(self)
    }

    #[inline]
    pub(super) const fn offsets(&self) -> HeaderOffsets {
        match self {
            Self::IbLocal { .. } => HeaderOffsets::framed(Framing::IbLocal, 0),
            Self::IbGlobal { .. } => HeaderOffsets::framed(Framing::IbGlobal, 0),
            Self::RoceV1 { vlans, .. } => vlans.before(Framing::RoceV1),
            Self::RoceV2Ipv4 { vlans, .. } => vlans.before(Framing::RoceV2Ipv4),
            Self::RoceV2Ipv6 { vlans, .. } => vlans.before(Framing::RoceV2Ipv6),
        }
    }
}

impl Vlans {
    #[inline]
    const fn count(&self) -> usize {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Two(..) => 2,
        }
    }

    /// The offsets of a packet with these tags.
    #[inline]
    const fn before(&self, framing: Framing) -> HeaderOffsets {
        HeaderOffsets::framed(framing, link_size(self.count()))
    }

    const fn innermost(&self) -> Slot {
        if let Self::Two(..) = self { Slot::Vlan2 } else { Slot::Vlan }
    }
}
