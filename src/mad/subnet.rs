//! The attributes of subnet management.

use core::fmt;

use crate::header::Mtu;
use crate::table::Value;
use crate::{ErrorKind, Result, codes, flags, layout};

codes! {
    /// What a node is.
    pub struct NodeType(u8) {
        CHANNEL_ADAPTER = 1,
        SWITCH = 2,
        ROUTER = 3,
    }

    /// A link's logical state.
    pub struct PortState(u8) {
        NO_CHANGE = 0,
        DOWN = 1,
        INITIALIZE = 2,
        ARMED = 3,
        ACTIVE = 4,
    }

    /// A link's physical state.
    pub struct PhysicalState(u8) {
        NO_CHANGE = 0,
        SLEEP = 1,
        POLLING = 2,
        DISABLED = 3,
        TRAINING = 4,
        LINK_UP = 5,
        ERROR_RECOVERY = 6,
        PHY_TEST = 7,
    }
}

flags! {
    /// Numbers of lanes.
    pub struct LinkWidth(u8) {
        X1 = 1 << 0,
        X4 = 1 << 1,
        X8 = 1 << 2,
        X12 = 1 << 3,
        X2 = 1 << 4,
    }

    /// Speeds of one lane.
    pub struct LinkSpeed(u8) {
        GBPS_2_5 = 1 << 0,
        GBPS_5 = 1 << 1,
        GBPS_10 = 1 << 2,
    }

    /// What a port can do.
    pub struct PortCapabilities(u32) {
        IS_SM = 1 << 1,
        NOTICES = 1 << 2,
        TRAPS = 1 << 3,
        OPTIONAL_IPD = 1 << 4,
        AUTOMATIC_MIGRATION = 1 << 5,
        SL_MAPPING = 1 << 6,
        M_KEY_NVRAM = 1 << 7,
        P_KEY_NVRAM = 1 << 8,
        LED_INFO = 1 << 9,
        SM_DISABLED = 1 << 10,
        SYSTEM_IMAGE_GUID = 1 << 11,
        EXTERNAL_PORT_P_KEY_TRAP = 1 << 12,
        EXTENDED_SPEEDS = 1 << 14,
        CAPABILITY_MASK2 = 1 << 15,
        CM = 1 << 16,
        SNMP_TUNNEL = 1 << 17,
        REINIT = 1 << 18,
        DEVICE_MANAGEMENT = 1 << 19,
        VENDOR_CLASS = 1 << 20,
        DIRECTED_ROUTE_NOTICE = 1 << 21,
        CAPABILITY_MASK_NOTICE = 1 << 22,
        BOOT_MANAGEMENT = 1 << 23,
        LINK_LATENCY = 1 << 24,
        CLIENT_REREGISTRATION = 1 << 25,
        OTHER_LOCAL_CHANGES_NOTICE = 1 << 26,
        SPEED_WIDTH_PAIRS = 1 << 27,
    }
}

layout! {
    /// A node's name for people.
    pub struct NodeDescription as "node_description": 64 bytes, Network {
        /// UTF-8 from another machine, so not to be trusted. Show it with [`Self::display`].
        text: [u8; 64] = 0, 512, Text;
    }

    /// What a node is, and its GUIDs.
    #[doc(alias = "ib_node_info")]
    pub struct NodeInfo as "node_info": 40 bytes, Network {
        base_version: u8       = 0, 8 => 1;
        class_version: u8      = 8, 8 => 1;
        node_type: NodeType    = 16, 8;
        num_ports: u8          = 24, 8;
        system_image_guid: u64 = 32, 64;
        node_guid: u64         = 96, 64;
        port_guid: u64         = 160, 64;
        /// Entries in each port's P_Key table.
        partition_cap: u16     = 224, 16;
        device_id: u16         = 240, 16, Hex;
        revision: u32          = 256, 32;
        /// The port that this datagram came in by.
        local_port_num: u8     = 288, 8;
        /// The maker's OUI.
        vendor_id: u32         = 296, 24;
    }

    /// A port's addresses, state and limits.
    #[doc(alias = "ib_port_info")]
    pub struct PortInfo as "port_info": 64 bytes, Network {
        m_key: u64                             = 0, 64;
        gid_prefix: u64                        = 64, 64;
        lid: u16                               = 128, 16;
        master_sm_lid: u16                     = 144, 16;
        capability_mask: PortCapabilities      = 160, 32;
        diag_code: u16                         = 192, 16, Hex;
        m_key_lease_period: u16                = 208, 16;
        /// The port that this datagram came in by.
        local_port_num: u8                     = 224, 8;
        link_width_enabled: LinkWidth          = 232, 8;
        link_width_supported: LinkWidth        = 240, 8;
        link_width_active: LinkWidth           = 248, 8;
        link_speed_supported: LinkSpeed        = 256, 4;
        port_state: PortState                  = 260, 4;
        port_physical_state: PhysicalState     = 264, 4;
        link_down_default_state: PhysicalState = 268, 4;
        m_key_protect_bits: u8                 = 272, 2;
        _                                      = 274, 3;
        /// How many low bits of the LID choose among paths.
        lmc: u8                                = 277, 3;
        link_speed_active: LinkSpeed           = 280, 4;
        link_speed_enabled: LinkSpeed          = 284, 4;
        neighbor_mtu: Mtu                      = 288, 4;
        master_sm_sl: u8                       = 292, 4;
        vl_cap: u8                             = 296, 4;
        init_type: u8                          = 300, 4;
        vl_high_limit: u8                      = 304, 8;
        vl_arb_high_cap: u8                    = 312, 8;
        vl_arb_low_cap: u8                     = 320, 8;
        init_type_reply: u8                    = 328, 4;
        mtu_cap: Mtu                           = 332, 4;
        vl_stall_count: u8                     = 336, 3;
        /// How long a packet may wait at the head of a queue, as an exponent.
        hoq_life: u8                           = 339, 5;
        operational_vls: u8                    = 344, 4;
        partition_enforcement_in: bool         = 348, 1;
        partition_enforcement_out: bool        = 349, 1;
        filter_raw_in: bool                    = 350, 1;
        filter_raw_out: bool                   = 351, 1;
        m_key_violations: u16                  = 352, 16;
        p_key_violations: u16                  = 368, 16;
        q_key_violations: u16                  = 384, 16;
        /// Entries in the port's GUID table.
        guid_cap: u8                           = 400, 8;
        client_reregister: bool                = 408, 1;
        mcast_p_key_trap_suppression: u8       = 409, 2;
        subnet_timeout: u8                     = 411, 5;
        _                                      = 416, 3;
        resp_time_value: u8                    = 419, 5;
        local_phy_errors: u8                   = 424, 4;
        overrun_errors: u8                     = 428, 4;
        max_credit_hint: u16                   = 432, 16;
        _                                      = 448, 1;
        link_speed_ext_active2: u8             = 449, 2;
        link_speed_ext_supported2: u8          = 451, 2;
        link_speed_ext_enabled2: u8            = 453, 3;
        link_round_trip_latency: u32           = 456, 24;
        capability_mask2: u16                  = 480, 16, Hex;
        link_speed_ext_active: u8              = 496, 4;
        link_speed_ext_supported: u8           = 500, 4;
        _                                      = 504, 3;
        link_speed_ext_enabled: u8             = 507, 5;
    }
}

impl NodeDescription {
    /// A description of this text.
    ///
    /// # Errors
    ///
    /// If it is longer than 64 bytes.
    pub fn new(text: &str) -> Result<Self> {
        let mut description = Self::default();
        let too_long =
            || Self::text.error(ErrorKind::TooLong, text.len() as u64, Self::SIZE as u64);
        let start = description.text.get_mut(..text.len()).ok_or_else(too_long)?;
        start.copy_from_slice(text.as_bytes());
        Ok(description)
    }

    /// The text in quotes, with control characters and bad UTF-8 escaped.
    pub fn display(&self) -> impl fmt::Display + '_ {
        Self::text.field().display(Value::Bytes(&self.text))
    }
}
