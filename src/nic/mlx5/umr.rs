//! The segments of a UMR WQE, which changes a memory key from the send queue.

use crate::{codes, flags, layout};

flags! {
    /// How a UMR is to be carried out.
    pub struct UmrFlags(u8) {
        CHECK_QPN = 0x08,
        TRANSLATION_OFFSET = 0x10,
        CHECK_NOT_FREE = 0x20,
        CHECK_FREE = 0x40,
        /// The translation entries are in the WQE. Without this, a data segment points at them.
        INLINE = 0x80,
    }
}

codes! {
    /// What a key's translation entries are. These are the lower two bits of the mode.
    pub struct AccessMode(u8) {
        /// There are none. A UMR that leaves the key's mode as it is has this value too.
        PA = 0,
        /// Each is an [`Mtt`].
        MTT = 1,
        /// Each is a [`Klm`].
        KLM = 2,
        /// Each is a [`Klm`] of one page, without a length.
        KSM = 3,
    }
}

layout! {
    /// Says what a UMR changes. The key is in the `imm` of the control segment.
    #[doc(alias = "mlx5_wqe_umr_ctrl_seg")]
    pub struct WqeUmrCtrlSeg as "mlx5.wqe_umr_ctrl_seg": 48 bytes, Network {
        /// How to carry it out.
        flags: UmrFlags       = 0, 8;
        _                     = 8, 24;
        /// Size of the translation entries, in units of 16 bytes.
        xlt_octowords: u16    = 32, 16;
        /// Where they go in the key's table. Without `TRANSLATION_OFFSET`, the size of the signature block.
        xlt_offset: u16       = 48, 16;
        /// Which fields of the key segment count.
        mkey_mask: u64        = 64, 64;
        /// The upper bits of `xlt_offset`.
        xlt_offset_47_16: u32 = 128, 32;
        _                     = 160, 224;
    }

    /// The new state of a memory key.
    #[doc(alias = "mlx5_mkey_seg", alias = "mlx5_wqe_mkey_context_seg", alias = "mkc")]
    pub struct MkeySeg as "mlx5.mkey_seg": 64 bytes, Network {
        _                                   = 0, 1;
        /// Whether the key is invalid, and so free to be registered.
        free: bool                          = 1, 1;
        _                                   = 2, 1;
        /// The upper bits of the mode, which are set for kinds of memory on the adapter.
        access_mode_4_2: u8                 = 3, 3;
        _                                   = 6, 7;
        /// Whether PCIe may reorder writes.
        relaxed_ordering_write: bool        = 13, 1;
        _                                   = 14, 1;
        /// Whether the answer to an RDMA read waits for a fence.
        small_fence_on_rdma_read_response: bool = 15, 1;
        /// Whether a UMR may change the key.
        umr_en: bool                        = 16, 1;
        /// Atomic operations are allowed.
        a: bool                             = 17, 1;
        /// Remote writes are allowed.
        rw: bool                            = 18, 1;
        /// Remote reads are allowed.
        rr: bool                            = 19, 1;
        /// Local writes are allowed.
        lw: bool                            = 20, 1;
        /// Local reads are allowed.
        lr: bool                            = 21, 1;
        /// What the translation entries are.
        access_mode_1_0: AccessMode         = 22, 2;
        _                                   = 24, 8;
        /// The only queue that may use the key, or all ones for any.
        qpn: u32                            = 32, 24;
        /// The low byte of the key.
        mkey_7_0: u8                        = 56, 8, Hex;
        _                                   = 64, 32;
        /// Whether the key covers all 2^64 bytes.
        length64: bool                      = 96, 1;
        /// Whether the key has a signature block.
        bsf_en: bool                        = 97, 1;
        /// Whether a UMR of this key is synchronous.
        sync_umr: bool                      = 98, 1;
        _                                   = 99, 2;
        /// The low bit of the count of signature errors so far.
        expected_sigerr_count: bool         = 101, 1;
        _                                   = 102, 1;
        /// Whether a peer may invalidate the key.
        en_rinval: bool                     = 103, 1;
        /// Protection domain.
        pd: u32                             = 104, 24;
        /// First address that the key covers.
        start_addr: u64                     = 128, 64;
        /// Bytes that the key covers.
        len: u64                            = 192, 64, Decimal;
        /// Size of the signature block, in units of 16 bytes.
        bsf_octword_size: u32               = 256, 32, Decimal;
        _                                   = 288, 128;
        /// Size of the translation table, in units of 16 bytes.
        translations_octword_size: u32      = 416, 32, Decimal;
        _                                   = 448, 25;
        /// Whether PCIe may reorder reads.
        relaxed_ordering_read: bool         = 473, 1;
        /// Bytes in a page, as a power of two.
        log_page_size: u8                   = 474, 6;
        _                                   = 480, 32;
    }

    /// A translation entry that gives one page.
    #[doc(alias = "mlx5_mtt")]
    pub struct Mtt as "mlx5.mtt": 8 bytes, Network {
        /// The page's address. Bit 0 allows reading and bit 1 allows writing.
        ptag: u64 = 0, 64;
    }

    /// A translation entry that gives a range under another key.
    #[doc(alias = "mlx5_klm", alias = "mlx5_ksm", alias = "mlx5_wqe_umr_klm_seg")]
    pub struct Klm as "mlx5.klm": 16 bytes, Network {
        /// Length of the range.
        bcount: u32 = 0, 32, Decimal;
        /// The other key.
        key: u32    = 32, 32;
        /// Address of the range.
        va: u64     = 64, 64;
    }
}
