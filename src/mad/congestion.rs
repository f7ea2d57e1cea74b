//! The attributes of congestion control.

use crate::layout;

layout! {
    /// What a node's congestion control can do.
    pub struct CongestionInfo as "congestion_info": 4 bytes, Network {
        congestion_info: u16  = 0, 16, Hex;
        /// Blocks of 64 entries in the [`CongestionControlTable`].
        control_table_cap: u8 = 16, 8;
        _                     = 24, 8;
    }

    /// The key that protects the settings.
    pub struct CongestionKeyInfo as "congestion_key_info": 16 bytes, Network {
        cc_key: u64              = 0, 64;
        /// Whether the key is hidden from those who do not have it.
        cc_key_protect_bit: bool = 64, 1;
        _                        = 65, 15;
        /// In seconds.
        cc_key_lease_period: u16 = 80, 16;
        cc_key_violations: u16   = 96, 16;
        _                        = 112, 16;
    }

    /// When a switch marks packets.
    pub struct SwitchCongestionSetting as "switch_congestion_setting": 76 bytes, Network {
        /// Which of the other fields count.
        control_map: u32      = 0, 32;
        /// A bit for each port that marks even when the congestion is further on.
        victim_mask: [u8; 32] = 32, 256;
        /// A bit for each port that withholds credits.
        credit_mask: [u8; 32] = 288, 256;
        /// How eagerly to mark, from 0 for never to 15.
        threshold: u8         = 544, 4;
        _                     = 548, 4;
        /// The smallest packet to mark, in units of 64 bytes.
        packet_size: u8       = 552, 8;
        /// How eagerly to withhold credits.
        cs_threshold: u8      = 560, 4;
        _                     = 564, 12;
        cs_return_delay: u16  = 576, 16, Hex;
        /// Packets between one mark and the next.
        marking_rate: u16     = 592, 16;
    }

    /// One port in a [`SwitchPortCongestionSetting`].
    pub struct SwitchPortCongestionEntry as "switch_port_congestion_entry": 4 bytes, Network {
        valid: bool        = 0, 1;
        /// Clear for marking, and set for withholding credits.
        control_type: bool = 1, 1;
        _                  = 2, 2;
        threshold: u8      = 4, 4;
        packet_size: u8    = 8, 8;
        /// The marking rate or the return delay.
        cong_parm: u16     = 16, 16;
    }

    /// The settings of 32 ports of a switch. The attribute modifier says which.
    pub struct SwitchPortCongestionSetting as "switch_port_congestion_setting": 128 bytes, Network {
        entries: [SwitchPortCongestionEntry; 32] = 0, 1024;
    }

    /// One service level in a [`CaCongestionSetting`]. The CCTI is its index in the control table.
    pub struct CaCongestionEntry as "ca_congestion_entry": 8 bytes, Network {
        /// How often the index falls by one.
        ccti_timer: u16       = 0, 16;
        /// How far it rises for each notification.
        ccti_increase: u8     = 16, 8;
        /// The index at which an event is logged.
        trigger_threshold: u8 = 24, 8;
        ccti_min: u8          = 32, 8;
        _                     = 40, 24;
    }

    /// How an adapter slows down.
    pub struct CaCongestionSetting as "ca_congestion_setting": 132 bytes, Network {
        /// Bit 0 is set to slow whole service levels, and clear to slow queue pairs.
        port_control: u16                = 0, 16, Hex;
        /// A bit for each entry that counts.
        control_map: u16                 = 16, 16, Hex;
        entries: [CaCongestionEntry; 16] = 32, 1024;
    }

    /// One delay between packets in a [`CongestionControlTable`].
    pub struct CongestionControlEntry as "congestion_control_entry": 2 bytes, Network {
        cct_shift: u8       = 0, 2;
        cct_multiplier: u16 = 2, 14;
    }

    /// One block of the delays that an adapter steps through. The attribute modifier says which.
    pub struct CongestionControlTable as "congestion_control_table": 132 bytes, Network {
        /// The highest index in use.
        ccti_limit: u16                       = 0, 16;
        _                                     = 16, 16;
        entries: [CongestionControlEntry; 64] = 32, 1024;
    }

    /// The clock of a node's congestion log.
    pub struct CongestionTimeStamp as "congestion_time_stamp": 4 bytes, Network {
        time_stamp: u32 = 0, 32, Decimal;
    }
}
