//! The work request and completion codes of IBAL, the Windows verbs library.
//!
//! They are host values that never reach an adapter. The numbers are those of the last WinOFED
//! tree. Linux's differ: there an LSO request is 10 and its completion 7.

use crate::codes;

codes! {
    /// What a work request asks for: `ib_wr_type_t`.
    pub struct WrType(u8) {
        SEND = 0,
        RDMA_WRITE = 1,
        RDMA_READ = 2,
        COMPARE_SWAP = 3,
        FETCH_ADD = 4,
        /// A large send. See [`lso`](crate::lso).
        LSO = 5,
        NOP = 6,
        LOCAL_INV = 7,
        FAST_REG_MR = 8,
        UNKNOWN = 9,
    }

    /// What has completed: `ib_wc_type_t`.
    pub struct WcType(u8) {
        SEND = 0,
        RDMA_WRITE = 1,
        RDMA_READ = 2,
        COMPARE_SWAP = 3,
        FETCH_ADD = 4,
        MW_BIND = 5,
        NOP = 6,
        UNKNOWN1 = 7,
        RECV = 128,
        RECV_RDMA_WRITE = 129,
        /// One for a whole large send. OpenSM's copy of the list misspells it `IB_WR_LSO`.
        LSO = 130,
        LOCAL_INV = 131,
        FAST_REG_MR = 132,
        UNKNOWN2 = 133,
    }
}

impl WcType {
    /// Whether a receive has completed. Bit 7 does not tell, since `LSO` has it too.
    pub const fn is_receive(self) -> bool {
        matches!(self, Self::RECV | Self::RECV_RDMA_WRITE)
    }
}
