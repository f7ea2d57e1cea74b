//! The headers before the BTH, as structs.

use core::any::Any;
use core::mem::swap;

use super::map::Map;
use super::{from, from_mut};
use crate::header::{
    Eth, EtherType, Framing, Grh, IpProtocol, Ipv4, Ipv4Flags, Ipv6, Lnh, Lrh, Opcode,
    PacketHeader, Slot, Udp, Vlan, source_port,
};
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

/// The tags of an Ethernet frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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

const HOP_LIMIT: u8 = 64;

/// Runs `$body` on each header in wire order. A macro, since the headers' types differ.
macro_rules! for_each_header {
    ($envelope:expr, |$header:ident| $body:expr) => {
        match $envelope {
            Envelope::IbLocal { lrh } => for_each_header!(@each $header, $body, lrh),
            Envelope::IbGlobal { lrh, grh } => for_each_header!(@each $header, $body, lrh, grh),
            Envelope::RoceV1 { eth, vlans, grh } => {
                for_each_header!(@ethernet $header, $body, eth, vlans, grh)
            }
            Envelope::RoceV2Ipv4 { eth, vlans, ipv4, udp } => {
                for_each_header!(@ethernet $header, $body, eth, vlans, ipv4, udp)
            }
            Envelope::RoceV2Ipv6 { eth, vlans, ipv6, udp } => {
                for_each_header!(@ethernet $header, $body, eth, vlans, ipv6, udp)
            }
        }
    };
    (@ethernet $header:ident, $body:expr, $eth:ident, $vlans:ident, $($rest:ident),*) => {{
        for_each_header!(@each $header, $body, $eth);
        match $vlans {
            Vlans::None => {}
            Vlans::One(tag) => for_each_header!(@each $header, $body, tag),
            Vlans::Two(outer, inner) => for_each_header!(@each $header, $body, outer, inner),
        }
        for_each_header!(@each $header, $body, $($rest),*)
    }};
    (@each $header:ident, $body:expr, $($each:ident),*) => {{
        $({ let $header = $each; $body; })*
    }};
}

impl Envelope {
    /// An untagged envelope with zero addresses, a hop limit of 64, don't-fragment set and the
    /// lowest usual UDP source port.
    pub fn new(framing: Framing) -> Self {
        let (lrh, eth, vlans) = Default::default();
        let grh = Grh { hop_limit: HOP_LIMIT, ..Default::default() };
        let ipv4 = Ipv4 { ttl: HOP_LIMIT, flags: Ipv4Flags::DONT_FRAGMENT, ..Default::default() };
        let ipv6 = Ipv6 { hop_limit: HOP_LIMIT, ..Default::default() };
        let udp = Udp { src_port: source_port::MIN, ..Default::default() };
        match framing {
            Framing::IbLocal => Self::IbLocal { lrh },
            Framing::IbGlobal => Self::IbGlobal { lrh, grh },
            Framing::RoceV1 => Self::RoceV1 { eth, vlans, grh },
            Framing::RoceV2Ipv4 => Self::RoceV2Ipv4 { eth, vlans, ipv4, udp },
            Framing::RoceV2Ipv6 => Self::RoceV2Ipv6 { eth, vlans, ipv6, udp },
        }
        .chained()
    }

    /// Which variant this is.
    #[inline(always)]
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
    pub fn header<H: PacketHeader>(&self) -> Result<H> {
        { *self }.header_mut().copied()
    }

    /// One header, to edit.
    ///
    /// # Errors
    ///
    /// If the envelope has no such header.
    pub fn header_mut<H: PacketHeader>(&mut self) -> Result<&mut H> {
        for_each_header!(self, |header| {
            if let Some(found) = (header as &mut dyn Any).downcast_mut() {
                return Ok(found);
            }
        });
        Err(Error::new(ErrorKind::NoSuchHeader, H::SLOT.name()))
    }

    /// The same envelope with these tags.
    ///
    /// # Errors
    ///
    /// If there is a tag and the framing is native InfiniBand.
    pub fn with_vlans(mut self, tags: Vlans) -> Result<Self> {
        match &mut self {
            Self::RoceV1 { vlans, .. }
            | Self::RoceV2Ipv4 { vlans, .. }
            | Self::RoceV2Ipv6 { vlans, .. } => *vlans = tags,
            _ if tags == Vlans::None => {}
            _ => return Err(Error::new(ErrorKind::NoSuchHeader, Slot::Vlan.name())),
        }
        Ok(self.chained())
    }

    /// The envelope of an answer: every source and destination address swapped, and the hop limit
    /// back at 64. The UDP ports, tags and traffic class stay, but a congestion mark does not. To
    /// answer a multicast packet, put your own address in place of the group's.
    #[must_use]
    pub fn reply(mut self) -> Self {
        if let Ok(lrh) = self.header_mut::<Lrh>() {
            swap(&mut lrh.slid, &mut lrh.dlid);
        }
        if let Ok(eth) = self.header_mut::<Eth>() {
            swap(&mut eth.smac, &mut eth.dmac);
        }
        if let Ok(grh) = self.header_mut::<Grh>() {
            (grh.sgid, grh.dgid, grh.hop_limit) = (grh.dgid, grh.sgid, HOP_LIMIT);
        }
        if let Ok(ip) = self.header_mut::<Ipv4>() {
            (ip.src, ip.dst, ip.ttl) = (ip.dst, ip.src, HOP_LIMIT);
            ip.tos = unmarked(ip.tos);
        }
        if let Ok(ip) = self.header_mut::<Ipv6>() {
            (ip.src, ip.dst, ip.hop_limit) = (ip.dst, ip.src, HOP_LIMIT);
            ip.traffic_class = unmarked(ip.traffic_class);
        }
        self
    }

    /// Fills in the versions, and the fields that say what comes next.
    pub(super) fn chained(mut self) -> Self {
        let chain_lrh = |lrh: &mut Lrh, next| (lrh.lver, lrh.lnh) = (0, next);
        let chain_grh =
            |grh: &mut Grh| (grh.ip_version, grh.next_header) = (Grh::VERSION, IpProtocol::BTH);
        match &mut self {
            Self::IbLocal { lrh } => chain_lrh(lrh, Lnh::BTH),
            Self::IbGlobal { lrh, grh } => {
                chain_lrh(lrh, Lnh::GRH);
                chain_grh(grh);
            }
            Self::RoceV1 { eth, vlans, grh } => {
                vlans.chain(eth, EtherType::ROCE_V1);
                chain_grh(grh);
            }
            Self::RoceV2Ipv4 { eth, vlans, ipv4, udp } => {
                vlans.chain(eth, EtherType::IPV4);
                (ipv4.version, ipv4.ihl) = (Ipv4::VERSION, Ipv4::MIN_IHL);
                (ipv4.protocol, udp.dst_port) = (IpProtocol::UDP, Udp::ROCE_V2_PORT);
            }
            Self::RoceV2Ipv6 { eth, vlans, ipv6, udp } => {
                vlans.chain(eth, EtherType::IPV6);
                ipv6.version = Ipv6::VERSION;
                (ipv6.next_header, udp.dst_port) = (IpProtocol::UDP, Udp::ROCE_V2_PORT);
            }
        }
        self
    }

    #[inline(always)]
    pub(super) fn map(&self) -> Map {
        let tags = match self {
            Self::RoceV1 { vlans, .. }
            | Self::RoceV2Ipv4 { vlans, .. }
            | Self::RoceV2Ipv6 { vlans, .. } => vlans.count(),
            _ => 0,
        };
        Map::of(self.framing(), tags)
    }

    /// Requires that every value fits, and that every header fits in `room` bytes. Returns the size.
    #[inline(always)]
    pub(super) fn check(&self, room: usize) -> Result<usize> {
        let mut at = 0;
        for_each_header!(self, |header| check_at(header, &mut at, room)?);
        Ok(at)
    }

    /// Writes the headers that [`Self::check`] has passed, as they stand.
    #[inline(always)]
    pub(super) fn store(&self, buf: &mut [u8]) {
        let mut at = 0;
        for_each_header!(self, |header| store_at(header, &mut at, buf));
    }

    /// Requires that an envelope can hold the headers that `map` has found, and gives their framing.
    #[inline(always)]
    pub(super) fn admit(map: &Map, bytes: &[u8]) -> Result<Framing> {
        let Some(framing) = map.framing() else {
            return Err(Lrh::lnh.refuse(ErrorKind::Unsupported, Lrh::lnh.load(bytes)));
        };
        if bytes.len() < map.bth() {
            return Err(map.first_missing(Opcode::default(), bytes.len()));
        }
        map.require_value(bytes, Ipv4::ihl, Ipv4::MIN_IHL)?;
        Ok(framing)
    }

    /// Reads the headers that [`Self::admit`] has passed.
    #[inline(always)]
    pub(super) fn load(framing: Framing, map: &Map, bytes: &[u8]) -> Self {
        // Not `Table::load`, which returns a small header shifted into one register.
        macro_rules! at {
            ($Slot:ident) => {
                if let Some(at) = map.locate(Slot::$Slot, Opcode::default())
                    && let Ok(header) = Table::unpack(from(bytes, at))
                {
                    header
                } else {
                    Default::default()
                }
            };
        }
        let vlans = match map.tags() {
            0 => Vlans::None,
            1 => Vlans::One(at!(Vlan)),
            _ => Vlans::Two(at!(Vlan), at!(Vlan2)),
        };
        match framing {
            Framing::IbLocal => Self::IbLocal { lrh: at!(Lrh) },
            Framing::IbGlobal => Self::IbGlobal { lrh: at!(Lrh), grh: at!(Grh) },
            Framing::RoceV1 => Self::RoceV1 { eth: at!(Eth), vlans, grh: at!(Grh) },
            Framing::RoceV2Ipv4 => {
                Self::RoceV2Ipv4 { eth: at!(Eth), vlans, ipv4: at!(Ipv4), udp: at!(Udp) }
            }
            Framing::RoceV2Ipv6 => {
                Self::RoceV2Ipv6 { eth: at!(Eth), vlans, ipv6: at!(Ipv6), udp: at!(Udp) }
            }
        }
    }
}

impl Vlans {
    #[inline(always)]
    const fn count(&self) -> u8 {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Two(..) => 2,
        }
    }

    /// Announces each tag and then `next`. A type that already announces a tag is the caller's choice.
    fn chain(&mut self, eth: &mut Eth, next: EtherType) {
        let tag_or = |chosen: EtherType, usual| if chosen.is_tag() { chosen } else { usual };
        match self {
            Self::None => eth.ethertype = next,
            Self::One(tag) => {
                (eth.ethertype, tag.ethertype) = (tag_or(eth.ethertype, EtherType::VLAN), next);
            }
            Self::Two(outer, inner) => {
                eth.ethertype = tag_or(eth.ethertype, EtherType::QINQ);
                outer.ethertype = tag_or(outer.ethertype, EtherType::VLAN);
                inner.ethertype = next;
            }
        }
    }
}

/// Turns ECN's "congestion experienced" back into "capable".
const fn unmarked(traffic_class: u8) -> u8 {
    if traffic_class & 0b11 == 0b11 { traffic_class - 1 } else { traffic_class }
}

/// Checks a header for the cursor `at`, and moves the cursor past it.
#[inline(always)]
pub(super) fn check_at<H: Table>(header: &H, at: &mut usize, room: usize) -> Result<()> {
    let start = *at;
    *at = start.wrapping_add(H::SIZE);
    if *at > room {
        return Err(
            Error::short(H::LAYOUT.name_ref(), room.saturating_sub(start), H::SIZE).at(start)
        );
    }
    header.check().map_err(|error| error.at(start))
}

/// Writes a checked header at the cursor `at`, and moves the cursor past it.
#[inline(always)]
pub(super) fn store_at<H: Table>(header: &H, at: &mut usize, buf: &mut [u8]) {
    if let Some(target) = from_mut(buf, *at).get_mut(..H::SIZE) {
        header.store(target);
    }
    *at = at.wrapping_add(H::SIZE);
}
