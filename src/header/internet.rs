//! IPv4, IPv6, UDP and TCP.

use core::net::{Ipv4Addr, Ipv6Addr};

use super::station::{HOP_LIMIT, RECEIVER, SENDER};
use crate::{codes, flags, layout};

codes! {
    /// What follows an IP header or a GRH.
    pub struct IpProtocol(u8) {
        /// IPv6's hop-by-hop options.
        HOP_BY_HOP = 0,
        IPV4 = 4,
        TCP = 6,
        UDP = 17,
        /// InfiniBand transport, after a GRH.
        #[doc(alias = "IB_GRH_NEXT_HDR")]
        BTH = 0x1b,
        IPV6 = 41,
        /// An IPv6 routing header.
        ROUTING = 43,
        /// An IPv6 fragment header.
        FRAGMENT = 44,
        GRE = 47,
        /// IPv6's destination options.
        OPTIONS = 60,
        /// A whole Ethernet frame.
        ETHERNET = 143,
    }
}

flags! {
    /// The fragmentation flags of IPv4.
    pub struct Ipv4Flags(u8) {
        MORE_FRAGMENTS = 0b001,
        DONT_FRAGMENT = 0b010,
    }

    /// The control bits of TCP.
    pub struct TcpFlags(u8) {
        FIN = 0x01,
        SYN = 0x02,
        RST = 0x04,
        PSH = 0x08,
        ACK = 0x10,
        URG = 0x20,
        ECE = 0x40,
        CWR = 0x80,
    }
}

layout! {
    /// IPv4 header without options (RFC 791).
    #[doc(alias("iphdr", "IB_IP4_BYTES"))]
    pub struct Ipv4 as "ipv4": 20 bytes, Network, @spare 8 {
        /// Always 4.
        version: u8          = 0, 4 => Ipv4::VERSION;
        /// Header length in four-byte words, options included.
        ihl: u8              = 4, 4 => Ipv4::MIN_IHL;
        /// DSCP in the top six bits, and ECN in the other two.
        tos: u8              = 8, 8;
        /// Bytes from this header through the end of the datagram.
        total_length: u16    = 16, 16;
        /// Identification. The ICRC covers it.
        id: u16              = 32, 16, Hex;
        /// RoCEv2 sets don't-fragment.
        flags: Ipv4Flags     = 48, 3 => Ipv4Flags::DONT_FRAGMENT;
        /// A fragment's place, in units of eight bytes.
        fragment_offset: u16 = 51, 13;
        /// Time to live.
        ttl: u8              = 64, 8 => HOP_LIMIT;
        /// What follows.
        protocol: IpProtocol = 72, 8 => IpProtocol::UDP;
        /// Checksum of this header.
        checksum: u16        = 80, 16, Hex;
        /// Source address.
        src: Ipv4Addr        = 96, 32 => SENDER.ipv4;
        /// Destination address.
        dst: Ipv4Addr        = 128, 32 => RECEIVER.ipv4;
    }

    /// IPv6 header (RFC 8200).
    #[doc(alias = "ipv6hdr")]
    pub struct Ipv6 as "ipv6": 40 bytes, Network, @spare 3 {
        /// Always 6.
        version: u8             = 0, 4 => Ipv6::VERSION;
        /// DSCP in the top six bits, and ECN in the other two.
        traffic_class: u8       = 4, 8;
        /// Marks packets that must stay in order.
        flow_label: u32         = 12, 20;
        /// Bytes after this header.
        payload_length: u16     = 32, 16;
        /// What follows.
        next_header: IpProtocol = 48, 8 => IpProtocol::UDP;
        /// Routers that the packet may still cross.
        hop_limit: u8           = 56, 8 => HOP_LIMIT;
        /// Source address.
        src: Ipv6Addr           = 64, 128 => SENDER.ipv6;
        /// Destination address.
        dst: Ipv6Addr           = 192, 128 => RECEIVER.ipv6;
    }

    /// UDP header (RFC 768).
    #[doc(alias("udphdr", "IB_UDP_BYTES"))]
    pub struct Udp as "udp": 8 bytes, Network {
        /// Any value. See [`source_port`](super::source_port).
        src_port: u16 = 0, 16 => Udp::LOWEST_SOURCE_PORT;
        /// [`Udp::ROCE_V2_PORT`] in both directions.
        dst_port: u16 = 16, 16 => Udp::ROCE_V2_PORT;
        /// Bytes from this header through the end of the datagram.
        length: u16   = 32, 16;
        /// 0 for none, which is what RoCEv2 senders use.
        checksum: u16 = 48, 16, Hex;
    }

    /// TCP header without options (RFC 9293), as large send offload edits it.
    #[doc(alias = "tcphdr")]
    pub struct Tcp as "tcp": 20 bytes, Network {
        /// Source port.
        src_port: u16       = 0, 16;
        /// Destination port.
        dst_port: u16       = 16, 16;
        /// Sequence number of the first payload byte.
        seq: u32            = 32, 32;
        /// Next sequence number that the sender expects.
        ack: u32            = 64, 32;
        /// Header length in four-byte words, options included.
        data_offset: u8     = 96, 4 => 5;
        _                   = 100, 4;
        /// Control bits.
        flags: TcpFlags     = 104, 8;
        /// Receive window.
        window: u16         = 112, 16;
        /// Checksum of the pseudo-header, this header and the payload.
        checksum: u16       = 128, 16, Hex;
        /// End of the urgent data.
        urgent_pointer: u16 = 144, 16;
    }
}

codes! {
    /// The explicit congestion notification of RFC 3168.
    pub(crate) struct Ecn(u8) {
        ECT_0 = 2,
        CONGESTION_EXPERIENCED = 3,
    }
}

layout! {
    /// The inside of IPv4's `tos` and IPv6's `traffic_class`.
    pub(crate) struct TrafficClass as "traffic_class": 1 bytes, Network {
        dscp: u8 = 0, 6;
        ecn: Ecn = 6, 2;
    }
}

impl Ipv4 {
    /// The value of `version`.
    pub const VERSION: u8 = 4;
    /// The value of `ihl` without options.
    pub const MIN_IHL: u8 = 5;
    /// The header's size with the most options.
    pub(crate) const MAX_SIZE: usize = 60;

    /// The size, with options, of the header at the start of `bytes`. An `ihl` that is too small
    /// for the header itself is not believed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn size_with_options(bytes: &[u8]) -> usize {
        usize::from(Self::ihl.load(bytes).max(Self::MIN_IHL)) * 4
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_fragment(&self) -> bool {
        (self.fragment_offset != 0) | self.flags.contains(Ipv4Flags::MORE_FRAGMENTS)
    }
}

impl Ipv6 {
    /// The value of `version`.
    pub const VERSION: u8 = 6;
}

impl Udp {
    /// Linux chooses source ports from here up.
    pub(super) const LOWEST_SOURCE_PORT: u16 = 0xc000;

    /// The destination port of RoCEv2.
    #[doc(alias = "ROCE_V2_UDP_DPORT")]
    pub const ROCE_V2_PORT: u16 = 4791;
}
