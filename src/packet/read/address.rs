//! Who sent a packet, and to whom.

use core::fmt;
use core::net::IpAddr;

use super::parse::Packet;
use crate::header::{Grh, Ipv4, Ipv6, Lrh};

/// One end of a flow. It displays as an IP address, a GID or a LID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Address {
    /// An IP address or a GID. A GID that maps an IPv4 address is that address.
    Ip(IpAddr),
    /// The LID of a native packet that has no GRH.
    Lid(u16),
}

impl Address {
    /// The source and the destination of a packet, if it has the header that holds them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(packet: &Packet<'_>) -> Option<[Self; 2]> {
        let ips: [IpAddr; 2] = if let Ok(ip) = packet.header::<Ipv4>() {
            [ip.src.into(), ip.dst.into()]
        } else if let Ok(ip) = packet.header::<Ipv6>() {
            [ip.src.to_canonical(), ip.dst.to_canonical()]
        } else if let Ok(grh) = packet.header::<Grh>() {
            [grh.sgid.to_ip(), grh.dgid.to_ip()]
        } else {
            return packet.header().ok().map(|lrh: Lrh| [Self::Lid(lrh.slid), Self::Lid(lrh.dlid)]);
        };
        Some([Self::Ip(ips[0]), Self::Ip(ips[1])])
    }

    /// The address as an IPv6 one. No GID is as small a number as a LID is, apart from the loopback's.
    #[inline]
    pub(crate) fn to_bits(self) -> u128 {
        match self {
            Self::Ip(IpAddr::V4(ip)) => ip.to_ipv6_mapped().to_bits(),
            Self::Ip(IpAddr::V6(ip)) => ip.to_bits(),
            Self::Lid(lid) => lid.into(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(f),
            Self::Lid(lid) => lid.fmt(f),
        }
    }
}
