//! The records of subnet administration.

use super::{NodeDescription, NodeInfo, PortInfo};
use crate::header::{Gid, Mtu};
use crate::{codes, flags, layout};

codes! {
    /// How a query compares the field after it.
    pub struct Selector(u8) {
        GREATER_THAN = 0,
        LESS_THAN = 1,
        EXACTLY = 2,
        BEST = 3,
    }

    /// A path's rate.
    pub struct Rate(u8) {
        GBPS_2_5 = 2,
        GBPS_10 = 3,
        GBPS_30 = 4,
        GBPS_5 = 5,
        GBPS_20 = 6,
        GBPS_40 = 7,
        GBPS_60 = 8,
        GBPS_80 = 9,
        GBPS_120 = 10,
        GBPS_14 = 11,
        GBPS_56 = 12,
        GBPS_112 = 13,
        GBPS_168 = 14,
        GBPS_25 = 15,
        GBPS_100 = 16,
        GBPS_200 = 17,
        GBPS_300 = 18,
        GBPS_28 = 19,
        GBPS_50 = 20,
        GBPS_400 = 21,
        GBPS_600 = 22,
        GBPS_800 = 23,
        GBPS_1200 = 24,
    }
}

flags! {
    /// How a port belongs to a group.
    pub struct JoinState(u8) {
        FULL_MEMBER = 1 << 0,
        NON_MEMBER = 1 << 1,
        SEND_ONLY_NON_MEMBER = 1 << 2,
        SEND_ONLY_FULL_MEMBER = 1 << 3,
    }
}

layout! {
    /// A route between two ports.
    #[doc(alias = "sa_path_rec")]
    pub struct PathRecord as "path_record": 64 bytes, Network {
        service_id: u64                = 0, 64;
        dgid: Gid                      = 64, 128;
        sgid: Gid                      = 192, 128;
        dlid: u16                      = 320, 16;
        slid: u16                      = 336, 16;
        raw_traffic: bool              = 352, 1;
        _                              = 353, 3;
        flow_label: u32                = 356, 20;
        hop_limit: u8                  = 376, 8;
        traffic_class: u8              = 384, 8;
        /// Whether the path works in both directions.
        reversible: bool               = 392, 1;
        /// The most paths that a query wants.
        num_paths: u8                  = 393, 7;
        p_key: u16                     = 400, 16, Hex;
        qos_class: u16                 = 416, 12;
        sl: u8                         = 428, 4;
        mtu_selector: Selector         = 432, 2;
        mtu: Mtu                       = 434, 6;
        rate_selector: Selector        = 440, 2;
        rate: Rate                     = 442, 6;
        packet_life_selector: Selector = 448, 2;
        /// 4.096 microseconds, doubled this many times.
        packet_life: u8                = 450, 6;
        preference: u8                 = 456, 8;
        _                              = 464, 48;
    }

    /// A port's membership of a multicast group.
    #[doc(alias = "ib_sa_mcmember_rec")]
    pub struct McMemberRecord as "mc_member_record": 52 bytes, Network {
        mgid: Gid                      = 0, 128;
        port_gid: Gid                  = 128, 128;
        q_key: u32                     = 256, 32;
        mlid: u16                      = 288, 16;
        mtu_selector: Selector         = 304, 2;
        mtu: Mtu                       = 306, 6;
        traffic_class: u8              = 312, 8;
        p_key: u16                     = 320, 16, Hex;
        rate_selector: Selector        = 336, 2;
        rate: Rate                     = 338, 6;
        packet_life_selector: Selector = 344, 2;
        /// 4.096 microseconds, doubled this many times.
        packet_life: u8                = 346, 6;
        sl: u8                         = 352, 4;
        flow_label: u32                = 356, 20;
        hop_limit: u8                  = 376, 8;
        scope: u8                      = 384, 4;
        join_state: JoinState          = 388, 4;
        proxy_join: bool               = 392, 1;
        _                              = 393, 23;
    }

    /// A service that a port offers.
    #[doc(alias = "ib_sa_service_rec")]
    pub struct ServiceRecord as "service_record": 176 bytes, Network {
        service_id: u64        = 0, 64;
        service_gid: Gid       = 64, 128;
        service_p_key: u16     = 192, 16, Hex;
        _                      = 208, 16;
        service_lease: u32     = 224, 32, Decimal;
        service_key: [u8; 16]  = 256, 128;
        service_name: [u8; 64] = 384, 512, Text;
        /// Sixteen values of 8 bits, eight of 16, four of 32 and two of 64.
        service_data: [u8; 64] = 896, 512;
    }

    /// Part of a port's GUID table.
    #[doc(alias = "ib_sa_guidinfo_rec")]
    pub struct GuidInfoRecord as "guid_info_record": 72 bytes, Network {
        lid: u16        = 0, 16;
        /// Which eight of the port's GUIDs these are.
        block_num: u8   = 16, 8;
        _               = 24, 8;
        _               = 32, 32;
        /// Eight GUIDs.
        guids: [u8; 64] = 64, 512;
    }

    /// One port of an adapter, or one switch.
    #[doc(alias = "ib_node_record_t")]
    pub struct NodeRecord as "node_record": 108 bytes, Network {
        lid: u16                          = 0, 16;
        _                                 = 16, 16;
        node_info: NodeInfo               = 32, 320;
        node_description: NodeDescription = 352, 512;
    }

    /// The settings of one port.
    #[doc(alias = "ib_portinfo_record_t")]
    pub struct PortInfoRecord as "port_info_record": 68 bytes, Network {
        endport_lid: u16    = 0, 16;
        port_num: u8        = 16, 8;
        options: u8         = 24, 8, Hex;
        port_info: PortInfo = 32, 512;
    }

    /// One direction of a cable.
    #[doc(alias = "ib_link_record_t")]
    pub struct LinkRecord as "link_record": 8 bytes, Network {
        from_lid: u16 = 0, 16;
        from_port: u8 = 16, 8;
        to_port: u8   = 24, 8;
        to_lid: u16   = 32, 16;
        _             = 48, 16;
    }
}
