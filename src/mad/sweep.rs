//! The attributes with which a subnet manager configures switches and ports, and finds its peers.

use crate::{codes, layout};

codes! {
    /// The part that a subnet manager plays.
    pub struct SmState(u8) {
        NOT_ACTIVE = 0,
        DISCOVERING = 1,
        STANDBY = 2,
        MASTER = 3,
    }
}

layout! {
    /// What one subnet manager tells another.
    #[doc(alias = "ib_sm_info_t")]
    pub struct SmInfo as "sm_info": 21 bytes, Network {
        /// GUID of the port that it runs on.
        guid: u64         = 0, 64;
        /// Proves that the sender is a trusted manager.
        sm_key: u64       = 64, 64;
        /// Rises while the manager is working.
        act_count: u32    = 128, 32, Decimal;
        /// The manager with the highest becomes the master.
        priority: u8      = 160, 4;
        sm_state: SmState = 164, 4;
    }

    /// What a switch can do, and how it forwards.
    #[doc(alias = "ib_switch_info_t")]
    pub struct SwitchInfo as "switch_info": 20 bytes, Network {
        /// Entries in the linear forwarding table.
        linear_fdb_cap: u16                        = 0, 16;
        /// Entries in the random forwarding table.
        random_fdb_cap: u16                        = 16, 16;
        /// Entries in the multicast forwarding table.
        multicast_fdb_cap: u16                     = 32, 16;
        /// The highest LID in use in the linear table.
        linear_fdb_top: u16                        = 48, 16;
        /// Where a LID goes that the random table lacks.
        default_port: u8                           = 64, 8;
        /// Where unknown multicast goes.
        default_multicast_primary_port: u8         = 72, 8;
        /// Where it goes if it came from that port.
        default_multicast_not_primary_port: u8     = 80, 8;
        /// How long a packet may stay in the switch, as an exponent.
        life_time_value: u8                        = 88, 5;
        /// Set when a port has changed its state.
        port_state_change: bool                    = 93, 1;
        /// Whether one `SET` can map many ports.
        optimized_sl_to_vl_mapping_programming: u8 = 94, 2;
        lids_per_port: u16                         = 96, 16;
        /// P_Keys that each port can hold.
        partition_enforcement_cap: u16             = 112, 16;
        inbound_enforcement_cap: bool              = 128, 1;
        outbound_enforcement_cap: bool             = 129, 1;
        filter_raw_inbound_cap: bool               = 130, 1;
        filter_raw_outbound_cap: bool              = 131, 1;
        enhanced_port0: bool                       = 132, 1;
        _                                          = 133, 11;
        /// The highest LID in use in the multicast table.
        multicast_fdb_top: u16                     = 144, 16, Hex;
    }

    /// One block of a port's GUIDs. The attribute modifier says which.
    pub struct GuidInfo as "guid_info": 64 bytes, Network {
        guid: [u64; 8] = 0, 512;
    }

    /// One block of a port's P_Keys. The attribute modifier says which.
    pub struct PKeyTable as "p_key_table": 64 bytes, Network {
        /// The top bit of each is set for a full member.
        p_key: [u16; 32] = 0, 512, Hex;
    }

    /// The virtual lane of each service level.
    pub struct SlToVlMappingTable as "sl_to_vl_table": 8 bytes, Network {
        /// By service level.
        vl: [u8; 16] = 0, 64, Decimal;
    }

    /// One turn in a [`VlArbitrationTable`].
    pub struct VlArbitrationEntry as "vl_arbitration_entry": 2 bytes, Network {
        _          = 0, 4;
        vl: u8     = 4, 4;
        /// How much the lane may send in its turn, in units of 64 bytes.
        weight: u8 = 8, 8;
    }

    /// The order in which lanes send. The attribute modifier gives the port and the priority.
    pub struct VlArbitrationTable as "vl_arbitration_table": 64 bytes, Network {
        entries: [VlArbitrationEntry; 32] = 0, 512;
    }

    /// The ports for 64 LIDs, which start at 64 times the attribute modifier.
    pub struct LinearForwardingTable as "linear_forwarding_table": 64 bytes, Network {
        /// 255 is no port.
        port: [u8; 64] = 0, 512, Decimal;
    }

    /// The ports for 32 multicast LIDs. The attribute modifier says which LIDs and which 16 ports.
    pub struct MulticastForwardingTable as "multicast_forwarding_table": 64 bytes, Network {
        port_mask: [u16; 32] = 0, 512, Hex;
    }
}
