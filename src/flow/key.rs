//! What tells one flow from another.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::header::{Bth, Dc, Ipv4, Ipv6, Transport};
use crate::packet::Packet;
use crate::packet::address::Address;
use crate::tunnel::{Geneve, GreKey, Inner, Tunnel, Vxlan, VxlanGpe};

/// A source and a destination, as numbers, which are much quicker to hash and to compare.
pub(crate) type Ends = (u128, u128);

/// From one address to another, within one tenant's network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Path {
    pub(super) ends: Ends,
    pub(super) tenant: Tenant,
}

impl Path {
    pub(super) const fn back(self) -> Self {
        Self { ends: (self.ends.1, self.ends.0), ..self }
    }

    pub(super) const fn to(self, dest_qp: u32) -> Key {
        Key { ends: self.ends, tenant: self.tenant, dest_qp, dc_qp: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) ends: Ends,
    pub(super) tenant: Tenant,
    pub(super) dest_qp: u32,
    /// A DC target hears from many senders, each with PSNs of its own.
    dc_qp: u32,
}

impl Key {
    #[inline]
    pub(crate) fn of(packet: &Packet<'_>, bth: &Bth) -> Self {
        let ends = Address::of(packet).map_or((0, 0), |[src, dst]| (src.to_bits(), dst.to_bits()));
        let mut key = Self { ends, tenant: Tenant::NONE, dest_qp: bth.dest_qp, dc_qp: 0 };
        if bth.opcode.transport() == Transport::RD {
            key.dc_qp = packet.header().map_or(0, |dc: Dc| dc.src_qp);
        }
        key
    }

    pub(super) const fn within(self, tenant: Tenant) -> Self {
        Self { tenant, ..self }
    }

    pub(super) const fn path(self) -> Path {
        Path { ends: self.ends, tenant: self.tenant }
    }
}

/// The overlays around a packet, mixed into one number. Two tenants may use the same addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Tenant(u64);

impl Tenant {
    pub(super) const NONE: Self = Self(0);

    #[inline]
    pub(super) fn of(inner: &Inner<'_>, is_multipath: bool) -> Self {
        if inner.offset() == 0 {
            return Self::NONE;
        }
        let mix = |so_far, (tunnel, network): (Tunnel, Network)| {
            FixedState::default().hash_one((so_far, tunnel, network))
        };
        Self(overlays(inner, is_multipath).fold(0, mix))
    }

    /// Such as `vxlan 7`, outermost first.
    pub(super) fn name(inner: &Inner<'_>, is_multipath: bool) -> Option<String> {
        let names =
            Vec::from_iter(overlays(inner, is_multipath).map(|(tunnel, network)| match network {
                Network::Numbered(number) => format!("{tunnel} {number}"),
                Network::Between([one, other]) => format!("{tunnel} {one}/{other}"),
            }));
        (!names.is_empty()).then(|| names.join(", "))
    }
}

/// What a tunnel has to keep its tenants apart.
#[derive(Clone, Copy, Hash)]
enum Network {
    Numbered(u32),
    /// Its own two addresses, the lower first.
    Between([Address; 2]),
}

/// The low byte of NVGRE's key tells flows apart, and not tenants (RFC 7637, 3.2).
const NVGRE_FLOWS: u32 = 256;

/// The tunnels around a packet, apart from those of mirrors, which only carry a copy, and those
/// that only choose one of the paths of a multipath flow.
fn overlays<'a>(
    inner: &Inner<'a>,
    is_multipath: bool,
) -> impl Iterator<Item = (Tunnel, Network)> + use<'a> {
    let frame = inner.frame();
    inner.tunnels_with_pieces().filter_map(move |(tunnel, pieces)| {
        let bytes = |name: &str| {
            let piece = pieces.iter().flatten().find(|piece| piece.name == name)?;
            frame.get(piece.start..)
        };
        let key = || GreKey::key.get(bytes(GreKey::LAYOUT.name())?).ok();
        let number = match tunnel {
            _ if is_multipath && tunnel.only_routes() => return None,
            Tunnel::Vxlan => Vxlan::vni.get(bytes(Vxlan::LAYOUT.name())?).ok(),
            Tunnel::VxlanGpe => VxlanGpe::vni.get(bytes(VxlanGpe::LAYOUT.name())?).ok(),
            Tunnel::Geneve => Geneve::vni.get(bytes(Geneve::LAYOUT.name())?).ok(),
            Tunnel::Nvgre => key().map(|key| key / NVGRE_FLOWS),
            Tunnel::Gre => key(),
            Tunnel::IpInIp | Tunnel::Srv6 => None,
            Tunnel::Erspan1 | Tunnel::Erspan2 | Tunnel::Erspan3 | Tunnel::Mellanox => return None,
        };
        if let Some(number) = number {
            return Some((tunnel, Network::Numbered(number)));
        }
        let mut ends = match bytes(Ipv4::LAYOUT.name()) {
            Some(ip) => Ipv4::unpack(ip).map(|ip| [ip.src.into(), ip.dst.into()]),
            None => {
                Ipv6::unpack(bytes(Ipv6::LAYOUT.name())?).map(|ip| [ip.src.into(), ip.dst.into()])
            }
        }
        .ok()?;
        ends.sort();
        Some((tunnel, Network::Between(ends.map(Address::Ip))))
    })
}
