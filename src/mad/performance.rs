//! The attributes of performance management, and the one that most classes share.

use crate::header::Gid;
use crate::{flags, layout};

flags! {
    /// Which of the [`PortCounters`] are meant.
    pub struct CounterSelect(u16) {
        SYMBOL_ERRORS = 1 << 0,
        LINK_ERROR_RECOVERIES = 1 << 1,
        LINK_DOWNED = 1 << 2,
        RCV_ERRORS = 1 << 3,
        RCV_REMOTE_PHYSICAL_ERRORS = 1 << 4,
        RCV_SWITCH_RELAY_ERRORS = 1 << 5,
        XMIT_DISCARDS = 1 << 6,
        XMIT_CONSTRAINT_ERRORS = 1 << 7,
        RCV_CONSTRAINT_ERRORS = 1 << 8,
        LOCAL_LINK_INTEGRITY_ERRORS = 1 << 9,
        EXCESSIVE_BUFFER_OVERRUNS = 1 << 10,
        VL15_DROPPED = 1 << 11,
        XMIT_DATA = 1 << 12,
        RCV_DATA = 1 << 13,
        XMIT_PKTS = 1 << 14,
        RCV_PKTS = 1 << 15,
    }
}

layout! {
    /// What a class's agent can do, and where its requests and traps should go.
    #[doc(alias = "ib_class_port_info")]
    pub struct ClassPortInfo as "class_port_info": 72 bytes, Network {
        base_version: u8      = 0, 8 => 1;
        class_version: u8     = 8, 8 => 1;
        capability_mask: u16  = 16, 16, Hex;
        capability_mask2: u32 = 32, 27;
        /// How long a response may take, as an exponent.
        resp_time_value: u8   = 59, 5;
        redirect_gid: Gid     = 64, 128;
        redirect_tc: u8       = 192, 8;
        redirect_sl: u8       = 200, 4;
        redirect_fl: u32      = 204, 20;
        redirect_lid: u16     = 224, 16;
        redirect_p_key: u16   = 240, 16, Hex;
        _                     = 256, 8;
        redirect_qp: u32      = 264, 24;
        redirect_q_key: u32   = 288, 32;
        trap_gid: Gid         = 320, 128;
        trap_tc: u8           = 448, 8;
        trap_sl: u8           = 456, 4;
        trap_fl: u32          = 460, 20;
        trap_lid: u16         = 480, 16;
        trap_p_key: u16       = 496, 16, Hex;
        trap_hop_limit: u8    = 512, 8;
        trap_qp: u32          = 520, 24;
        trap_q_key: u32       = 544, 32;
    }

    /// A port's errors and traffic.
    #[doc(alias = "ib_pma_portcounters")]
    pub struct PortCounters as "port_counters": 44 bytes, Network {
        _                               = 0, 8;
        /// The port whose counters these are.
        port_select: u8                 = 8, 8;
        /// The counters that a `SET` clears.
        counter_select: CounterSelect   = 16, 16;
        symbol_errors: u16              = 32, 16, Decimal;
        link_error_recoveries: u8       = 48, 8, Decimal;
        link_downed: u8                 = 56, 8, Decimal;
        rcv_errors: u16                 = 64, 16, Decimal;
        rcv_remote_physical_errors: u16 = 80, 16, Decimal;
        rcv_switch_relay_errors: u16    = 96, 16, Decimal;
        xmit_discards: u16              = 112, 16, Decimal;
        xmit_constraint_errors: u8      = 128, 8, Decimal;
        rcv_constraint_errors: u8       = 136, 8, Decimal;
        counter_select2: u8             = 144, 8, Hex;
        local_link_integrity_errors: u8 = 152, 4, Decimal;
        excessive_buffer_overruns: u8   = 156, 4, Decimal;
        /// Of the sources, only rdma-core has this row.
        qp1_dropped: u16                = 160, 16;
        vl15_dropped: u16               = 176, 16, Decimal;
        /// In words of four bytes.
        xmit_data: u32                  = 192, 32, Decimal;
        /// In words of four bytes.
        rcv_data: u32                   = 224, 32, Decimal;
        xmit_pkts: u32                  = 256, 32, Decimal;
        rcv_pkts: u32                   = 288, 32, Decimal;
        xmit_wait: u32                  = 320, 32, Decimal;
    }

    /// The counters at 64 bits. Older agents fill in only the first 72 bytes.
    #[doc(alias = "ib_pma_portcounters_ext")]
    pub struct PortCountersExtended as "port_counters_extended": 184 bytes, Network {
        _                                = 0, 8;
        /// The port whose counters these are.
        port_select: u8                  = 8, 8;
        counter_select: u16              = 16, 16, Hex;
        counter_select2: u32             = 32, 32, Hex;
        /// In words of four bytes.
        xmit_data: u64                   = 64, 64, Decimal;
        /// In words of four bytes.
        rcv_data: u64                    = 128, 64, Decimal;
        xmit_pkts: u64                   = 192, 64, Decimal;
        rcv_pkts: u64                    = 256, 64, Decimal;
        unicast_xmit_pkts: u64           = 320, 64, Decimal;
        unicast_rcv_pkts: u64            = 384, 64, Decimal;
        multicast_xmit_pkts: u64         = 448, 64, Decimal;
        multicast_rcv_pkts: u64          = 512, 64, Decimal;
        symbol_errors: u64               = 576, 64, Decimal;
        link_error_recoveries: u64       = 640, 64, Decimal;
        link_downed: u64                 = 704, 64, Decimal;
        rcv_errors: u64                  = 768, 64, Decimal;
        rcv_remote_physical_errors: u64  = 832, 64, Decimal;
        rcv_switch_relay_errors: u64     = 896, 64, Decimal;
        xmit_discards: u64               = 960, 64, Decimal;
        xmit_constraint_errors: u64      = 1024, 64, Decimal;
        rcv_constraint_errors: u64       = 1088, 64, Decimal;
        local_link_integrity_errors: u64 = 1152, 64, Decimal;
        excessive_buffer_overruns: u64   = 1216, 64, Decimal;
        vl15_dropped: u64                = 1280, 64, Decimal;
        xmit_wait: u64                   = 1344, 64, Decimal;
        qp1_dropped: u64                 = 1408, 64, Decimal;
    }
}
