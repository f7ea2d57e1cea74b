//! The segments of a send WQE.

use crate::header::{Gid, Grh, Mac};
use crate::nic::{HasTail, Tail, Tailed};
use crate::{Result, codes, flags, layout, lso};

codes! {
    /// What a send WQE does.
    pub struct SendOpcode(u8) {
        NOP = 0x00,
        SEND_INVAL = 0x01,
        RDMA_WRITE = 0x08,
        RDMA_WRITE_IMM = 0x09,
        SEND = 0x0a,
        SEND_IMM = 0x0b,
        LSO = 0x0e,
        RDMA_READ = 0x10,
        ATOMIC_CS = 0x11,
        ATOMIC_FA = 0x12,
        ATOMIC_MASKED_CS = 0x14,
        ATOMIC_MASKED_FA = 0x15,
        BIND_MW = 0x18,
        FMR = 0x19,
        LOCAL_INVAL = 0x1b,
        CONFIG_CMD = 0x1f,
        SET_PSV = 0x20,
        GET_PSV = 0x21,
        CHECK_PSV = 0x22,
        DUMP = 0x23,
        UMR = 0x25,
        RGET_PSV = 0x26,
        RCHECK_PSV = 0x27,
        TAG_MATCHING = 0x28,
        ENHANCED_MPSW = 0x29,
        FLOW_TBL_ACCESS = 0x2c,
        ACCESS_ASO = 0x2d,
        MMO = 0x2f,
    }

    /// When a WQE gets a CQE.
    pub struct CompletionMode(u8) {
        ON_ERROR = 0,
        ALWAYS = 2,
        ALWAYS_WITH_EVENT = 3,
    }

    /// What a WQE waits for, by the kernel's names.
    pub struct FenceMode(u8) {
        NONE = 0,
        INITIATOR_SMALL = 1,
        FENCE = 2,
        STRONG_ORDERING = 3,
        /// This one is rdma-core's `FENCE`.
        SMALL_AND_FENCE = 4,
    }
}

flags! {
    /// The checksums that the adapter fills in.
    pub struct ChecksumFlags(u8) {
        L3_INNER_CSUM = 0x10,
        L4_INNER_CSUM = 0x20,
        L3_CSUM = 0x40,
        L4_CSUM = 0x80,
    }

    /// Hints for the software parser.
    pub struct SwpFlags(u8) {
        INNER_L3_IPV6 = 0x01,
        INNER_L4_UDP = 0x02,
        OUTER_L3_IPV6 = 0x10,
        OUTER_L4_UDP = 0x20,
    }
}

layout! {
    /// Starts every send WQE.
    #[doc(alias = "mlx5_wqe_ctrl_seg")]
    pub struct WqeCtrlSeg as "mlx5.wqe_ctrl_seg": 16 bytes, Network {
        /// Refines the opcode.
        opmod: u8                  = 0, 8;
        /// Producer counter, in blocks of 64 bytes.
        wqe_index: u16             = 8, 16;
        /// What to do.
        opcode: SendOpcode         = 24, 8;
        /// The queue's own number.
        qpn: u32                   = 32, 24;
        _                          = 56, 2;
        /// Size of the whole WQE in units of 16 bytes.
        ds: u8                     = 58, 6;
        /// Check byte, by a rule that is not public.
        signature: u8              = 64, 8, Hex;
        /// Used by the DC transport alone.
        dci_stream_channel_id: u16 = 72, 16;
        /// What to wait for first.
        fm: FenceMode              = 88, 3;
        _                          = 91, 1;
        /// When to write a CQE.
        ce: CompletionMode         = 92, 2;
        /// Solicited event.
        se: bool                   = 94, 1;
        _                          = 95, 1;
        /// Immediate data, or a key, as the opcode says.
        imm: u32                   = 96, 32;
    }

    /// The address of a UD send.
    #[doc(alias = "mlx5_av")]
    pub struct Av as "mlx5.av": 48 bytes, Network {
        /// Q_Key of the receiver.
        qkey: u32       = 0, 32;
        _               = 32, 32;
        /// Set for this long form, which UD always uses.
        ext: bool       = 64, 1 => true;
        _               = 65, 7;
        /// Queue pair of the receiver.
        dqp_dct: u32    = 72, 24;
        /// Code of the rate limit.
        stat_rate: u8   = 96, 4;
        /// Service level. On RoCE, twice the priority.
        sl: u8          = 100, 4;
        /// Force loopback.
        fl: bool        = 104, 1;
        /// Low bits of the source LID.
        mlid: u8        = 105, 7;
        /// LID of the receiver. On RoCEv2, the UDP source port.
        rlid: u16       = 112, 16;
        _               = 128, 32;
        /// MAC of the receiver.
        rmac: Mac       = 160, 48;
        /// Traffic class.
        tclass: u8      = 208, 8;
        hop_limit: u8   = 216, 8 => Grh::DEFAULT.hop_limit;
        _               = 224, 1;
        /// Whether to send a GRH.
        grh: bool       = 225, 1;
        _               = 226, 2;
        /// Which of the port's GIDs to send from.
        sgid_index: u8  = 228, 8;
        flow_label: u32 = 236, 20;
        /// GID of the receiver.
        rgid: Gid       = 256, 128;
    }

    /// Names the remote shared receive queue. On an XRC queue it follows the control segment.
    #[doc(alias = "mlx5_wqe_xrc_seg")]
    pub struct WqeXrcSeg as "mlx5.wqe_xrc_seg": 16 bytes, Network {
        /// Number of that queue.
        xrc_srqn: u32 = 0, 32;
        _             = 32, 96;
    }

    /// The remote memory of an RDMA or atomic operation.
    #[doc(alias = "mlx5_wqe_raddr_seg")]
    pub struct WqeRaddrSeg as "mlx5.wqe_raddr_seg": 16 bytes, Network {
        /// Address at the responder.
        raddr: u64 = 0, 64;
        /// Key of the memory there.
        rkey: u32  = 64, 32;
        _          = 96, 32;
    }

    /// The operands of an atomic operation.
    #[doc(alias = "mlx5_wqe_atomic_seg")]
    pub struct WqeAtomicSeg as "mlx5.wqe_atomic_seg": 16 bytes, Network {
        /// The value to swap in, or to add.
        swap_add: u64 = 0, 64;
        /// The value that compare-and-swap expects.
        compare: u64  = 64, 64;
    }

    /// Points at a buffer.
    #[doc(alias = "mlx5_wqe_data_seg")]
    pub struct WqeDataSeg as "mlx5.wqe_data_seg": 16 bytes, Network {
        _               = 0, 1;
        /// Length of the buffer.
        byte_count: u32 = 1, 31, Decimal;
        /// Key of the buffer's memory.
        lkey: u32       = 32, 32;
        /// Address of the buffer.
        addr: u64       = 64, 64;
    }

    /// Carries the payload itself, as its tail. See [`Tailed`].
    #[doc(alias = "mlx5_wqe_inline_seg")]
    pub struct WqeInlineSeg as "mlx5.wqe_inline_seg": 4 bytes, Network {
        /// Always set. It tells this segment from a data pointer.
        inline: bool    = 0, 1 => true;
        _               = 1, 21;
        /// Bytes of payload that follow.
        byte_count: u16 = 22, 10;
    }
}

/// Declares the forms of the Ethernet segment, which start with the same rows.
macro_rules! eth_segs {
    ($($(#[$meta:meta])* pub struct $Table:ident as $label:literal: $size:literal bytes { $($own:tt)* })*) => {
        layout! {$(
            $(#[$meta])*
            pub struct $Table as $label: $size bytes, Network {
                /// Where the software parser finds that header.
                swp_outer_l4_offset: u8  = 0, 8;
                /// Where the software parser finds that header.
                swp_outer_l3_offset: u8  = 8, 8;
                /// Where the software parser finds that header.
                swp_inner_l4_offset: u8  = 16, 8;
                /// Where the software parser finds that header.
                swp_inner_l3_offset: u8  = 24, 8;
                /// Which checksums to fill in.
                cs_flags: ChecksumFlags  = 32, 8;
                /// Which protocols the software parser should expect.
                swp_flags: SwpFlags      = 40, 8;
                _                        = 48, 2;
                /// Most TCP payload in one packet of a large send.
                mss: u16                 = 50, 14;
                /// A value that transmit steering can match.
                flow_table_metadata: u32 = 64, 32;
                $($own)*
            }
        )*}
    };
}

eth_segs! {
    /// Asks for offloads. Its tail is the packet's first bytes. See [`Tailed`].
    #[doc(alias = "mlx5_wqe_eth_seg")]
    pub struct WqeEthSeg as "mlx5.wqe_eth_seg": 14 bytes {
        _                  = 96, 6;
        /// Bytes of the packet that follow.
        inline_hdr_sz: u16 = 102, 10;
    }

    /// The form of [`WqeEthSeg`] that inserts a tag, and has no tail.
    pub struct WqeEthSegVlan as "mlx5.wqe_eth_seg_vlan": 16 bytes {
        /// Always set. It tells this form from the usual one.
        insert_vlan: bool = 96, 1 => true;
        _                 = 97, 14;
        /// Whether the tag is 802.1ad.
        svlan: bool       = 111, 1;
        /// Priority, drop bit and VLAN id.
        vlan_tci: u16     = 112, 16, Hex;
    }
}

impl WqeDataSeg {
    /// The `lkey` that ends a receive list before its last entry.
    pub const INVALID_LKEY: u32 = 0x100;
}

impl HasTail for WqeInlineSeg {
    const TAIL: Tail = Tail {
        layout: Self::LAYOUT,
        name: &"data",
        length: Self::byte_count.field(),
        is_absent: |_| false,
    };
}

impl HasTail for WqeEthSeg {
    const TAIL: Tail = Tail {
        layout: Self::LAYOUT,
        name: &"inline_hdr",
        length: Self::inline_hdr_sz.field(),
        is_absent: |bytes| WqeEthSegVlan::insert_vlan.load(bytes),
    };
}

impl WqeEthSeg {
    /// The segment of a [`SendOpcode::LSO`] WQE for a request, with both checksums asked for.
    ///
    /// # Errors
    ///
    /// If its `mss` is too wide.
    pub fn for_lso<'a>(request: &lso::Request<'a>) -> Result<Tailed<'a, Self>> {
        let cs_flags = ChecksumFlags::L3_CSUM | ChecksumFlags::L4_CSUM;
        let mss = Self::mss.fit(request.mss())?;
        Tailed::new(Self { cs_flags, mss, ..Default::default() }, request.header())
    }
}
