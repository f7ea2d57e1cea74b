//! The headers of the tunnels.

use crate::header::{EtherType, IpProtocol};
use crate::layout;

layout! {
    /// The fixed part of GRE (RFC 2784 and RFC 2890). The parts that it announces follow in this order.
    pub struct Gre as "gre": 4 bytes, Network {
        /// Whether a [`GreChecksum`] follows.
        has_checksum: bool  = 0, 1;
        /// Whether the obsolete source route follows, which is not read.
        has_routing: bool   = 1, 1;
        /// Whether a [`GreKey`] follows.
        has_key: bool       = 2, 1;
        /// Whether a [`GreSequence`] follows.
        has_sequence: bool  = 3, 1;
        _                   = 4, 9;
        /// Only 0 is read.
        version: u8         = 13, 3;
        /// What is carried.
        protocol: EtherType = 16, 16 => EtherType::BRIDGED;
    }

    /// GRE's optional checksum.
    pub struct GreChecksum as "gre_checksum": 4 bytes, Network {
        /// Covers GRE and all that it carries.
        checksum: u16 = 0, 16, Hex;
        _             = 16, 16;
    }

    /// GRE's optional key.
    pub struct GreKey as "gre_key": 4 bytes, Network {
        /// In NVGRE, 24 bits of subnet and 8 of flow.
        key: u32 = 0, 32;
    }

    /// GRE's optional sequence number.
    pub struct GreSequence as "gre_sequence": 4 bytes, Network {
        /// From a mirror, a hole here means that a copy was lost, and not the original.
        sequence: u32 = 0, 32, Decimal;
    }

    /// ERSPAN type II (draft-foschiano-erspan-03).
    pub struct Erspan2 as "erspan2": 8 bytes, Network {
        /// Always 1.
        version: u8       = 0, 4 => 1;
        /// The original frame's VLAN.
        vlan: u16         = 4, 12;
        /// The original frame's priority.
        cos: u8           = 16, 3;
        /// How the original was tagged: 0 not, 1 ISL, 2 802.1Q, and 3 with the tag kept in the frame.
        encapsulation: u8 = 19, 2;
        /// Whether the mirror has cut the frame.
        truncated: bool   = 21, 1;
        /// The mirror session.
        session_id: u16   = 22, 10;
        _                 = 32, 12;
        /// The port that was mirrored.
        index: u32        = 44, 20;
    }

    /// ERSPAN type III (draft-foschiano-erspan-03).
    pub struct Erspan3 as "erspan3": 12 bytes, Network {
        /// Always 2.
        version: u8        = 0, 4 => 2;
        /// The original frame's VLAN.
        vlan: u16          = 4, 12;
        /// The original frame's priority.
        cos: u8            = 16, 3;
        /// The original frame was 0 good, 1 short, 2 oversized, or 3 of a bad FCS.
        bso: u8            = 19, 2;
        /// Whether the mirror has cut the frame.
        truncated: bool    = 21, 1;
        /// The mirror session.
        session_id: u16    = 22, 10;
        /// In units of `granularity`.
        timestamp: u32     = 32, 32, Decimal;
        /// The security group tag.
        sgt: u16           = 64, 16;
        /// Whether the frame is a protocol data unit of Ethernet itself.
        pdu: bool          = 80, 1;
        /// 0 for Ethernet, and 2 for IP.
        frame_type: u8     = 81, 5;
        /// The mirroring engine.
        hardware_id: u8    = 86, 6;
        /// Whether the frame was leaving the switch.
        egress: bool       = 92, 1;
        /// 0 is 100 µs, 1 is 100 ns, 2 is IEEE 1588, and 3 is the platform's own.
        granularity: u8    = 93, 2;
        /// Whether an [`Erspan3Platform`] follows.
        has_platform: bool = 95, 1;
    }

    /// The optional subheader of ERSPAN type III.
    pub struct Erspan3Platform as "erspan3_platform": 8 bytes, Network {
        /// Says how to read `data`.
        platform_id: u8 = 0, 6;
        /// The platform's own.
        data: u64       = 6, 58;
    }

    /// What a Mellanox switch puts between GRE and a mirrored frame. Its layout is not published, and
    /// its length rests on SONiC's Everflow tests alone.
    pub struct MellanoxMirror as "mellanox_mirror": 22 bytes, Network {
        /// The vendor's own.
        data: [u8; 22] = 0, 176;
    }

    /// VXLAN (RFC 7348).
    pub struct Vxlan as "vxlan": 8 bytes, Network {
        /// 0x08 says that `vni` is valid.
        flags: u8 = 0, 8, Hex => 0x08;
        _         = 8, 24;
        /// The virtual network.
        vni: u32  = 32, 24, Decimal;
        _         = 56, 8;
    }

    /// VXLAN with the generic protocol extension.
    pub struct VxlanGpe as "vxlan_gpe": 8 bytes, Network {
        _                 = 0, 2;
        /// Always 0.
        version: u8       = 2, 2;
        /// Whether `vni` is valid.
        has_vni: bool     = 4, 1 => true;
        /// Whether `next_protocol` is valid. Without it, Ethernet follows.
        has_next: bool    = 5, 1;
        /// Whether the traffic is broadcast, multicast or for an unknown address.
        bum: bool         = 6, 1;
        /// Whether the packet is for operations and maintenance.
        oam: bool         = 7, 1;
        _                 = 8, 16;
        /// 1 for IPv4, 2 for IPv6, and 3 for Ethernet.
        next_protocol: u8 = 24, 8;
        /// The virtual network.
        vni: u32          = 32, 24, Decimal;
        _                 = 56, 8;
    }

    /// Geneve without its options (RFC 8926).
    pub struct Geneve as "geneve": 8 bytes, Network {
        /// Always 0.
        version: u8         = 0, 2;
        /// The options, in four-byte words.
        options_length: u8  = 2, 6;
        /// Whether the packet is for the tunnel's own control.
        control: bool       = 8, 1;
        /// Whether an option is critical.
        critical: bool      = 9, 1;
        _                   = 10, 6;
        /// What is carried.
        protocol: EtherType = 16, 16 => EtherType::BRIDGED;
        /// The virtual network.
        vni: u32            = 32, 24, Decimal;
        _                   = 56, 8;
    }

    /// The segment routing header of SRv6, without its segments (RFC 8754).
    pub struct Srh as "srh": 8 bytes, Network {
        /// What follows the segments.
        next_header: IpProtocol = 0, 8 => IpProtocol::ETHERNET;
        /// What follows these eight bytes, in units of eight.
        length: u8              = 8, 8;
        /// Always 4.
        routing_type: u8        = 16, 8 => 4;
        /// The segments that are yet to be visited.
        segments_left: u8       = 24, 8;
        /// The index of the last segment.
        last_entry: u8          = 32, 8;
        /// No flag is defined.
        flags: u8               = 40, 8, Hex;
        /// Marks a class of packets.
        tag: u16                = 48, 16;
    }

    /// The start of any IPv6 extension header. Only a fragment header has the last three fields.
    pub(crate) struct Ipv6Extension: 8 bytes, Network {
        next_header: IpProtocol = 0, 8;
        length: u8              = 8, 8;
        fragment_offset: u16    = 16, 13;
        _                       = 29, 2;
        more_fragments: bool    = 31, 1;
        _                       = 32, 32;
    }
}
