//! The five ways to carry a BTH.

use super::{Grh, Ipv6, Lrh, Udp};
use crate::table::named_enum;

named_enum! {
    /// Which headers come before the BTH.
    #[derive(PartialOrd, Ord)]
    pub enum Framing {
        /// Native InfiniBand within a subnet: LRH.
        IbLocal = "ib-local",
        /// Native InfiniBand between subnets, or multicast: LRH and GRH.
        IbGlobal = "ib-global",
        /// RoCEv1, once called IBoE: Ethernet and GRH.
        RoceV1 = "rocev1",
        /// RoCEv2: Ethernet, IPv4 and UDP.
        RoceV2Ipv4 = "rocev2-ipv4",
        /// RoCEv2: Ethernet, IPv6 and UDP.
        RoceV2Ipv6 = "rocev2-ipv6",
    }
    /// The name that the command line uses, such as `rocev2-ipv4`.
    pub fn name;
}

impl Framing {
    /// Every framing.
    pub const ALL: &'static [Self] = Self::VARIANTS;

    /// Whether packets start with an LRH and end with a VCRC.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
