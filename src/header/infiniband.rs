//! InfiniBand's link and network headers, and the start of an IPoIB payload.

use super::station::{HOP_LIMIT, RECEIVER, SENDER};
use super::{EtherType, Gid, IpProtocol};
use crate::{codes, layout};

codes! {
    /// What follows an LRH.
    pub struct Lnh(u8) {
        /// A raw packet that starts with an [`Rwh`].
        RWH = 0,
        /// A raw IPv6 packet.
        IPV6 = 1,
        #[doc(alias = "IB_LNH_IBA_LOCAL")]
        BTH = 2,
        #[doc(alias = "IB_LNH_IBA_GLOBAL")]
        GRH = 3,
    }
}

layout! {
    /// Local route header, which starts every native InfiniBand packet.
    #[doc(alias("ib_unpacked_lrh", "IB_LRH_BYTES"))]
    pub struct Lrh as "lrh": 8 bytes, Network, @spare 2 {
        /// Virtual lane. Subnet management uses 15.
        vl: u8       = 0, 4;
        /// Link version, always 0.
        lver: u8     = 4, 4;
        /// Service level.
        sl: u8       = 8, 4;
        _            = 12, 2;
        /// Next header.
        lnh: Lnh     = 14, 2 => Lnh::BTH;
        /// Destination LID.
        dlid: u16    = 16, 16 => RECEIVER.lid;
        _            = 32, 5;
        /// Four-byte words from the LRH through the ICRC.
        pkt_len: u16 = 37, 11;
        /// Source LID.
        slid: u16    = 48, 16 => SENDER.lid;
    }

    /// Raw header, which starts a packet that uses no InfiniBand transport.
    pub struct Rwh as "rwh": 4 bytes, Network {
        _                    = 0, 16;
        /// What follows.
        ethertype: EtherType = 16, 16 => EtherType::IPV4;
    }

    /// Global route header.
    #[doc(alias("ib_unpacked_grh", "ib_grh", "IB_GRH_BYTES"))]
    pub struct Grh as "grh": 40 bytes, Network, @spare 3 {
        /// Always 6.
        ip_version: u8          = 0, 4 => Grh::VERSION;
        /// Class of service between subnets.
        traffic_class: u8       = 4, 8;
        /// Marks packets that must stay in order.
        flow_label: u32         = 12, 20;
        /// Bytes from the BTH through the ICRC.
        pay_len: u16            = 32, 16;
        /// Always [`IpProtocol::BTH`].
        next_header: IpProtocol = 48, 8 => IpProtocol::BTH;
        /// Routers that the packet may still cross.
        hop_limit: u8           = 56, 8 => HOP_LIMIT;
        /// Source GID.
        sgid: Gid               = 64, 128 => SENDER.gid;
        /// Destination GID.
        dgid: Gid               = 192, 128 => RECEIVER.gid;
    }

    /// IP over InfiniBand encapsulation (RFC 4391): the first bytes of a payload.
    pub struct Ipoib as "ipoib": 4 bytes, Network {
        /// What follows.
        ethertype: EtherType = 0, 16 => EtherType::IPV4;
        _                    = 16, 16;
    }
}

impl Grh {
    /// The value of `ip_version`.
    pub const VERSION: u8 = 6;
}
