//! How mlx5 names the RoCE framings. Each table numbers them in its own way.

use crate::header::{Framing, Gid};
use crate::{codes, flags, layout};

codes! {
    /// The RoCE version of an address entry.
    pub struct RoceVersion(u8) {
        V1 = 0,
        V2 = 2,
    }

    /// The sort of address in an address entry.
    pub struct RoceL3Type(u8) {
        IPV4 = 0,
        IPV6 = 1,
    }

    /// The network header of a received packet, in a CQE.
    pub struct RoceL3HeaderType(u8) {
        GRH = 0,
        IPV6 = 1,
        IPV4 = 2,
    }
}

flags! {
    /// The versions that an adapter offers.
    pub struct RoceVersionCaps(u8) {
        V1 = 0x01,
        V2 = 0x04,
    }

    /// The sorts of address that an adapter offers. Linux needs both.
    pub struct RoceL3Caps(u8) {
        IPV4 = 0x02,
        IPV6 = 0x04,
    }
}

layout! {
    /// One entry of a port's address table.
    #[doc(alias = "mlx5_ifc_roce_addr_layout_bits")]
    pub struct RoceAddrLayout as "mlx5.roce_addr_layout": 32 bytes, Network {
        /// The GID or IP address.
        source_l3_address: Gid    = 0, 128;
        _                         = 128, 3;
        /// Whether packets get a tag.
        vlan_valid: bool          = 131, 1;
        vlan_id: u16              = 132, 12;
        /// Top of the MAC.
        source_mac_47_32: u16     = 144, 16, Hex;
        /// Bottom of the MAC.
        source_mac_31_0: u32      = 160, 32;
        _                         = 192, 20;
        roce_l3_type: RoceL3Type  = 212, 4;
        roce_version: RoceVersion = 216, 8;
        _                         = 224, 32;
    }
}

impl RoceVersion {
    /// The version of a framing, or `None` for native InfiniBand.
    pub const fn of(framing: Framing) -> Option<Self> {
        match framing {
            Framing::IbLocal | Framing::IbGlobal => None,
            Framing::RoceV1 => Some(Self::V1),
            Framing::RoceV2Ipv4 | Framing::RoceV2Ipv6 => Some(Self::V2),
        }
    }

    /// The framing of an address entry with this version, if the two codes name one.
    pub const fn framing(self, l3_type: RoceL3Type) -> Option<Framing> {
        match (self, l3_type) {
            (Self::V1, _) => Some(Framing::RoceV1),
            (Self::V2, RoceL3Type::IPV4) => Some(Framing::RoceV2Ipv4),
            (Self::V2, RoceL3Type::IPV6) => Some(Framing::RoceV2Ipv6),
            _ => None,
        }
    }
}

impl RoceL3Type {
    /// The sort of address of a framing, or `None` for native InfiniBand. A GID counts as IPv6.
    pub const fn of(framing: Framing) -> Option<Self> {
        match framing {
            Framing::IbLocal | Framing::IbGlobal => None,
            Framing::RoceV2Ipv4 => Some(Self::IPV4),
            Framing::RoceV1 | Framing::RoceV2Ipv6 => Some(Self::IPV6),
        }
    }
}

impl RoceL3HeaderType {
    /// What a CQE reports for a framing, or `None` for native InfiniBand.
    pub fn of(framing: Framing) -> Option<Self> {
        [Self::GRH, Self::IPV6, Self::IPV4].into_iter().find(|code| code.framing() == Some(framing))
    }

    /// The framing that the packet came in, if the code names one.
    pub const fn framing(self) -> Option<Framing> {
        match self {
            Self::GRH => Some(Framing::RoceV1),
            Self::IPV6 => Some(Framing::RoceV2Ipv6),
            Self::IPV4 => Some(Framing::RoceV2Ipv4),
            _ => None,
        }
    }
}
