//! Traps and reports, and subscriptions to them.

use super::{Method, PortCapabilities};
use crate::header::Gid;
use crate::table::Layout;
use crate::{codes, layout};

codes! {
    /// How grave a notice is.
    pub struct NoticeType(u8) {
        FATAL = 0,
        URGENT = 1,
        SECURITY = 2,
        SUBNET_MANAGEMENT = 3,
        INFORMATIONAL = 4,
        EMPTY = 0x7f,
    }
}

layout! {
    /// An event. Outside subnet management, a [`NoticeIssuer`] follows it.
    #[doc(alias = "ib_mad_notice_attr")]
    pub struct Notice as "notice": 64 bytes, Network {
        /// Whether the specification defines the event. If not, a vendor does.
        is_generic: bool       = 0, 1 => true;
        r#type: NoticeType     = 1, 7;
        /// The sort of node that saw it, or 4 for a class manager, or the vendor's id.
        producer_type: u32     = 8, 24;
        /// Which event, or the vendor's device id.
        trap_number: u16       = 32, 16;
        issuer_lid: u16        = 48, 16;
        notice_toggle: bool    = 64, 1;
        /// Notices that wait in the issuer's queue.
        notice_count: u16      = 65, 15;
        /// For the common traps, a table such as [`Trap128`].
        data_details: [u8; 54] = 80, 432;
    }

    /// The end of a [`Notice`], for which a subnet management packet has no room.
    pub struct NoticeIssuer as "notice_issuer": 16 bytes, Network {
        issuer_gid: Gid = 0, 128;
    }

    /// Asks for reports of some events, or ends them. All ones in a field match anything.
    #[doc(alias = "ib_inform_info_t")]
    pub struct InformInfo as "inform_info": 36 bytes, Network {
        /// The port to report on. If it is zero, the range of LIDs counts.
        gid: Gid             = 0, 128;
        lid_range_begin: u16 = 128, 16;
        lid_range_end: u16   = 144, 16;
        _                    = 160, 16;
        is_generic: u8       = 176, 8;
        /// 1 subscribes, and 0 ends that.
        subscribe: u8        = 184, 8;
        /// A [`NoticeType`].
        r#type: u16          = 192, 16;
        trap_number: u16     = 208, 16;
        /// The subscriber's queue pair, when it ends a subscription.
        qpn: u32             = 224, 24;
        _                    = 248, 3;
        /// How long the subscriber may take to answer, as an exponent.
        resp_time_value: u8  = 251, 5;
        _                    = 256, 8;
        producer_type: u32   = 264, 24;
    }

    /// Traps 64 to 67: a port came or went, or a multicast group was made or deleted.
    pub struct Trap64 as "trap_64": 54 bytes, Network {
        _        = 0, 48;
        gid: Gid = 48, 128;
        _        = 176, 256;
    }

    /// Trap 128: a port of a switch changed its state.
    pub struct Trap128 as "trap_128": 54 bytes, Network {
        /// The switch.
        lid: u16 = 0, 16;
        _        = 16, 416;
    }

    /// Traps 129 to 131: too many link errors or buffer overruns, or flow control stopped.
    pub struct Trap129 as "trap_129": 54 bytes, Network {
        _            = 0, 16;
        lid: u16     = 16, 16;
        port_num: u8 = 32, 8;
        _            = 40, 392;
    }

    /// Trap 144: a port's capabilities, or something else local to it, changed.
    pub struct Trap144 as "trap_144": 54 bytes, Network {
        _                                 = 0, 16;
        lid: u16                          = 16, 16;
        _                                 = 32, 15;
        /// Whether `change_flags` count.
        other_local_changes: bool         = 47, 1;
        capability_mask: PortCapabilities = 48, 32;
        /// Bit 0 is the node description, 1 the enabled widths and 2 the enabled speeds.
        change_flags: u16                 = 80, 16, Hex;
        capability_mask2: u16             = 96, 16, Hex;
        _                                 = 112, 320;
    }

    /// Trap 145: the system image GUID changed.
    pub struct Trap145 as "trap_145": 54 bytes, Network {
        _                      = 0, 16;
        lid: u16               = 16, 16;
        _                      = 32, 16;
        system_image_guid: u64 = 48, 64;
        _                      = 112, 320;
    }

    /// Trap 256: a request had a bad M_Key.
    pub struct Trap256 as "trap_256": 54 bytes, Network {
        _                               = 0, 16;
        /// Where the request came from.
        lid: u16                        = 16, 16;
        dr_slid: u16                    = 32, 16;
        method: Method                  = 48, 8;
        _                               = 56, 8;
        attribute_id: u16               = 64, 16, Hex;
        attribute_modifier: u32         = 80, 32;
        m_key: u64                      = 112, 64;
        _                               = 176, 8;
        /// Whether the request had a directed route.
        dr_notice: bool                 = 184, 1;
        dr_path_truncated: bool         = 185, 1;
        dr_hop_count: u8                = 186, 6;
        dr_notice_return_path: [u8; 30] = 192, 240;
    }

    /// Traps 257 and 258: a packet had a bad P_Key or Q_Key. 1 is its source, and 2 its destination.
    pub struct Trap257 as "trap_257": 54 bytes, Network {
        _         = 0, 16;
        lid1: u16 = 16, 16;
        lid2: u16 = 32, 16;
        key: u32  = 48, 32;
        sl: u8    = 80, 4;
        _         = 84, 4;
        qp1: u32  = 88, 24;
        _         = 112, 8;
        qp2: u32  = 120, 24;
        gid1: Gid = 144, 128;
        gid2: Gid = 272, 128;
        _         = 400, 32;
    }

    /// Trap 259: a switch saw a bad P_Key. 1 is the source of the packet, and 2 its destination.
    pub struct Trap259 as "trap_259": 54 bytes, Network {
        /// Which of the other fields count.
        data_valid: u16 = 0, 16, Hex;
        lid1: u16       = 16, 16;
        lid2: u16       = 32, 16;
        p_key: u16      = 48, 16, Hex;
        sl: u8          = 64, 4;
        _               = 68, 4;
        qp1: u32        = 72, 24;
        _               = 96, 8;
        qp2: u32        = 104, 24;
        gid1: Gid       = 128, 128;
        gid2: Gid       = 256, 128;
        switch_lid: u16 = 384, 16;
        port_num: u8    = 400, 8;
        _               = 408, 24;
    }
}

/// The first and the last trap of the subnet that each table describes.
pub(crate) const TRAPS: [(u16, u16, &Layout<'_>); 8] = [
    (64, 67, Trap64::LAYOUT),
    (128, 128, Trap128::LAYOUT),
    (129, 131, Trap129::LAYOUT),
    (144, 144, Trap144::LAYOUT),
    (145, 145, Trap145::LAYOUT),
    (256, 256, Trap256::LAYOUT),
    (257, 258, Trap257::LAYOUT),
    (259, 259, Trap259::LAYOUT),
];

impl Notice {
    /// The table of `data_details`, if this is one of the subnet's common traps.
    pub(super) fn details_layout(&self) -> Option<&'static Layout<'static>> {
        let found =
            TRAPS.iter().find(|(first, last, _)| (*first..=*last).contains(&self.trap_number));
        found.filter(|_| self.is_generic).map(|(.., layout)| *layout)
    }
}
