//! The five ways to carry a BTH.

use core::fmt;

use super::{Grh, Ipv6, Lrh, Udp};

/// Which headers come before the BTH.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Framing {
    /// Native InfiniBand within a subnet: LRH.
    IbLocal,
    /// Native InfiniBand between subnets, or multicast: LRH and GRH.
    IbGlobal,
    /// RoCEv1, once called IBoE: Ethernet and GRH.
    RoceV1,
    /// RoCEv2: Ethernet, IPv4 and UDP.
    RoceV2Ipv4,
    /// RoCEv2: Ethernet, IPv6 and UDP.
    RoceV2Ipv6,
}

impl Framing {
    /// Every framing.
    pub const ALL: &'static [Self] =
        &[Self::IbLocal, Self::IbGlobal, Self::RoceV1, Self::RoceV2Ipv4, Self::RoceV2Ipv6];

    /// The name that the command line uses, such as `rocev2-ipv4`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::IbLocal => "ib-local",
            Self::IbGlobal => "ib-global",
            Self::RoceV1 => "rocev1",
            Self::RoceV2Ipv4 => "rocev2-ipv4",
            Self::RoceV2Ipv6 => "rocev2-ipv6",
        }
    }

    /// Whether packets start with an LRH and end with a VCRC.
    #[inline(always)]
    pub const fn is_native(self) -> bool {
        matches!(self, Self::IbLocal | Self::IbGlobal)
    }

    /// The bytes from the LRH, or on RoCE from the GRH or IP header, to the BTH.
    #[inline]
    pub(crate) const fn network_size(self, ipv4_size: usize) -> usize {
        match self {
            Self::IbLocal => Lrh::SIZE,
            Self::IbGlobal => Lrh::SIZE + Grh::SIZE,
            Self::RoceV1 => Grh::SIZE,
            Self::RoceV2Ipv4 => ipv4_size.wrapping_add(Udp::SIZE),
            Self::RoceV2Ipv6 => Ipv6::SIZE + Udp::SIZE,
        }
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
