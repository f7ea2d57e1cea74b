//! Why a frame has no RDMA packet.

use core::fmt;

use crate::header::{EtherType, IpProtocol};

/// What a frame holds instead of an RDMA packet, within whatever tunnels it has. It displays as a
/// short name without spaces, such as `pause` or `ethertype_0x88cc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Skipped {
    /// Something with this EtherType.
    EtherType(u16),
    /// IP that carries this protocol.
    IpProtocol(u8),
    /// UDP to a port that is neither RoCEv2's nor a tunnel's.
    Udp,
    /// A pause frame.
    Pause,
    /// A pause frame of priority flow control.
    Pfc,
    /// Bytes that should start with IP, and do not.
    NotIp,
    /// MPLS, which does not say what it carries.
    Mpls,
    /// A fragment of an IP datagram, other than the first of a tunnel's.
    Fragment,
    /// Too few bytes to tell.
    TooShort,
    /// A tunnel of a version, or with a cargo, that is not known.
    UnknownTunnel,
    /// More than [`MAX_DEPTH`](super::MAX_DEPTH) tunnels.
    TooDeep,
    /// RoCEv2 behind more IPv6 extension headers than a packet can locate, which is about 190 bytes.
    Ipv6Extensions,
}

impl Skipped {
    /// Whether there may be an RDMA packet in the frame all the same.
    pub const fn may_hide_rdma(self) -> bool {
        use Skipped::{Fragment, Ipv6Extensions, Mpls, TooDeep, TooShort, UnknownTunnel};
        matches!(self, Mpls | Fragment | TooShort | UnknownTunnel | TooDeep | Ipv6Extensions)
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::EtherType(code) if EtherType(code) == EtherType::ARP => "arp",
            Self::EtherType(code) => return write!(f, "ethertype_{code:#06x}"),
            Self::IpProtocol(code) if IpProtocol(code) == IpProtocol::TCP => "tcp",
            Self::IpProtocol(code) => return write!(f, "ip_protocol_{code}"),
            Self::Udp => "udp",
            Self::Pause => "pause",
            Self::Pfc => "pfc",
            Self::NotIp => "not_ip",
            Self::Mpls => "mpls",
            Self::Fragment => "fragment",
            Self::TooShort => "too_short",
            Self::UnknownTunnel => "unknown_tunnel",
            Self::TooDeep => "too_deep",
            Self::Ipv6Extensions => "ipv6_extensions",
        })
    }
}

impl core::error::Error for Skipped {}
