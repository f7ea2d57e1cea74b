//! Ethernet and its 802.1Q tag.

use super::Mac;
use super::station::{RECEIVER, SENDER};
use crate::{codes, layout};

codes! {
    /// What follows an Ethernet header, a tag, an RWH or an IPoIB header.
    pub struct EtherType(u16) {
        IPV4 = 0x0800,
        ARP = 0x0806,
        /// ERSPAN type III, in GRE.
        ERSPAN_3 = 0x22eb,
        /// A whole Ethernet frame, in a tunnel.
        BRIDGED = 0x6558,
        /// An 802.1Q tag.
        VLAN = 0x8100,
        IPV6 = 0x86dd,
        /// A pause frame.
        MAC_CONTROL = 0x8808,
        MPLS = 0x8847,
        /// An 802.1ad tag: the outer one of two.
        QINQ = 0x88a8,
        /// ERSPAN type I or II, in GRE.
        ERSPAN = 0x88be,
        /// A GRH.
        #[doc(alias = "ETH_P_IBOE")]
        ROCE_V1 = 0x8915,
        /// A Mellanox switch's mirror, in GRE.
        MELLANOX_MIRROR = 0x8949,
        /// The outer tag as switches marked it before 802.1ad.
        QINQ_LEGACY = 0x9100,
    }
}

impl EtherType {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn is_tag(self) -> bool {
        matches!(self, Self::VLAN | Self::QINQ | Self::QINQ_LEGACY)
    }
}

layout! {
    /// Ethernet II header.
    #[doc(alias("ib_unpacked_eth", "IB_ETH_BYTES"))]
    pub struct Eth as "eth": 14 bytes, Network {
        /// Destination address.
        dmac: Mac            = 0, 48 => RECEIVER.mac;
        /// Source address.
        smac: Mac            = 48, 48 => SENDER.mac;
        /// What follows, which may be a tag.
        ethertype: EtherType = 96, 16 => EtherType::IPV4;
    }

    /// IEEE 802.1Q tag, cut as Linux cuts it: the type that announces it stays in [`Eth`].
    #[doc(alias("ib_unpacked_vlan", "IB_VLAN_BYTES"))]
    pub struct Vlan as "vlan": 4 bytes, Network, @spare 1 {
        /// Priority.
        pcp: u8              = 0, 3;
        /// Whether the frame may be dropped first.
        dei: bool            = 3, 1;
        /// VLAN id. 0 is a tag like any other.
        vid: u16             = 4, 12;
        /// What follows the tag.
        ethertype: EtherType = 16, 16 => EtherType::IPV4;
    }
}

layout! {
    /// A pause frame, which stops all traffic on a link (IEEE 802.3 annex 31B).
    pub struct Pause as "pause": 4 bytes, Network {
        /// What sort of MAC control frame it is.
        opcode: u16 = 0, 16 => Pause::OPCODE;
        /// For how long, in units of 512 bit times. 0 ends a pause.
        quanta: u16 = 16, 16, Decimal;
    }

    /// A frame of priority flow control, which stops some priorities (IEEE 802.1Qbb).
    pub struct Pfc as "pfc": 20 bytes, Network {
        /// What sort of MAC control frame it is.
        opcode: u16      = 0, 16 => Pfc::OPCODE;
        _                = 16, 8;
        /// The priorities that it is about. The lowest bit is priority 0.
        enabled: u8      = 24, 8, Hex;
        /// For how long to stop each priority, in units of 512 bit times. 0 ends a pause.
        quanta: [u16; 8] = 32, 128;
    }
}

impl Pause {
    /// Its `opcode`.
    pub const OPCODE: u16 = 0x0001;
}

impl Pfc {
    /// Its `opcode`.
    pub const OPCODE: u16 = 0x0101;

    /// Each priority that it is about, with its quanta.
    pub(crate) fn priorities(&self) -> impl Iterator<Item = (u8, u16)> + use<> {
        let enabled = self.enabled;
        (0..=7)
            .zip(self.quanta)
            .filter(move |(priority, _)| enabled.wrapping_shr(u32::from(*priority)) & 1 == 1)
    }
}
