ibpack::layout! {
    pub struct Context as "context": 62 bytes, Network {
        state: u8             = 0, 4;
        reserved_lkey: bool   = 4, 1;
        _                     = 5, 3;
        mode_on: bool         = 8, 1;
        mode_speed: u8        = 9, 3;
        flag: bool            = 12, 1;
        _                     = 13, 11;
        /// Counted from 1.
        paths_0_port: u8      = 24, 8;
        paths_0_gid: [u8; 16] = 32, 128;
        _                     = 160, 8;
        paths_1_port: u8      = 168, 8;
        paths_1_gid: [u8; 16] = 176, 128;
        _                     = 304, 8;
        grid_0: [u8; 2]       = 312, 4, Decimal;
        grid_1: [u8; 2]       = 316, 4, Decimal;
        either: [u8; 18]      = 320, 144;
        inline_union: u16     = 464, 16;
        first: u8             = 480, 8;
        _                     = 488, 8;
    }
}

ibpack::layout! {
    pub struct Segment as "segment": 16 bytes, DwordLsbFirst {
        byte_count: u32      = 0, 31;
        _                    = 31, 1;
        l_key: u32           = 32, 32;
        local_address_h: u32 = 64, 32;
        local_address_l: u32 = 96, 32;
    }
}

ibpack::codes! {
    pub struct EthEthertype(u16) {
        IPV4 = 0x800,
        ARP = 0x806,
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
        ROCE_V1 = 0x8915,
        /// A Mellanox switch's mirror, in GRE.
        MELLANOX_MIRROR = 0x8949,
        /// The outer tag as switches marked it before 802.1ad.
        QINQ_LEGACY = 0x9100,
    }
}

ibpack::layout! {
    /// Ethernet II header.
    pub struct Eth as "eth": 14 bytes, Network {
        /// Destination address.
        dmac: ibpack::header::Mac = 0, 48;
        /// Source address.
        smac: ibpack::header::Mac = 48, 48;
        /// What follows, which may be a tag.
        ethertype: EthEthertype   = 96, 16;
    }
}

ibpack::flags! {
    pub struct TcpFlags(u8) {
        FIN = 0x1,
        SYN = 0x2,
        RST = 0x4,
        PSH = 0x8,
        ACK = 0x10,
        URG = 0x20,
        ECE = 0x40,
        CWR = 0x80,
    }
}

ibpack::layout! {
    /// TCP header without options (RFC 9293), as large send offload edits it.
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
        data_offset: u8     = 96, 4;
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
