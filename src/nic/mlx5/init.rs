//! The initialisation segment.

use crate::layout;

layout! {
    /// The start of PCI BAR 0.
    #[doc(alias = "mlx5_init_seg")]
    pub struct InitSeg as "mlx5.init_seg": 8208 bytes, Network {
        fw_rev_minor: u16           = 0, 16;
        fw_rev_major: u16           = 16, 16;
        /// Version of the command interface.
        cmd_interface_rev: u16      = 32, 16;
        fw_rev_subminor: u16        = 48, 16;
        _                           = 64, 64;
        /// Top of the command queue's address.
        cmdq_addr_h: u32            = 128, 32;
        /// Bottom of that address, without its 12 zero bits.
        cmdq_phy_addr_31_12: u32    = 160, 20;
        /// Linux 6.12 reads the lower of these two bits as a third bit of `nic_interface`. Older
        /// drivers ignore both.
        nic_interface_hi: u8        = 180, 2;
        /// Mode: 0 is the full driver, 1 off, 2 the NIC without DRAM. With the third bit, 7 is a reset.
        nic_interface: u8           = 182, 2;
        /// Entries in the command queue, as a power of two.
        log_cmdq_size: u8           = 184, 4;
        /// Bytes from one entry to the next, as a power of two.
        log_cmdq_stride: u8         = 188, 4;
        /// Doorbell, with a bit for each command entry.
        cmd_dbell: u32              = 192, 32;
        _                           = 224, 3840;
        /// Set until the firmware has started.
        initializing: bool          = 4064, 1;
        _                           = 4065, 4;
        /// The modes that `nic_interface` may take.
        nic_interface_supported: u8 = 4069, 3;
        /// Whether the adapter's own processor owns this function.
        embedded_cpu: bool          = 4072, 1;
        _                           = 4073, 23;
        /// What the firmware saved at an assertion.
        health_assert_var: [u8; 24] = 4096, 192;
        _                           = 4288, 64;
        /// Where the assertion was.
        health_assert_exit_ptr: u32 = 4352, 32;
        /// Where its caller was.
        health_assert_callra: u32   = 4384, 32;
        _                           = 4416, 32;
        health_time: u32            = 4448, 32;
        health_fw_ver: u32          = 4480, 32;
        health_hw_id: u32           = 4512, 32;
        /// Whether only a reset will recover.
        health_rfr: bool            = 4544, 1;
        _                           = 4545, 3;
        /// Whether `health_severity` means anything.
        health_valid: bool          = 4548, 1;
        health_severity: u8         = 4549, 3;
        _                           = 4552, 24;
        /// Which of the adapter's processors failed.
        health_irisc_index: u8      = 4576, 8;
        /// The fault, or 0 if there is none.
        health_synd: u8             = 4584, 8, Hex;
        /// More about the fault.
        health_ext_synd: u16        = 4592, 16, Hex;
        _                           = 4608, 28096;
        /// Time allowed for a command.
        cmd_exec_to: u32            = 32704, 32;
        /// Time allowed for the command queue to start.
        cmd_q_init_to: u32          = 32736, 32;
        internal_timer_h: u32       = 32768, 32;
        internal_timer_l: u32       = 32800, 32;
        _                           = 32832, 64;
        /// Stands still once the firmware has stopped.
        health_counter: u32         = 32896, 32;
        _                           = 32928, 352;
        real_time_h: u32            = 33280, 32;
        real_time_l: u32            = 33312, 32;
        _                           = 33344, 32192;
        ieee1588_clk: u64           = 65536, 64;
        ieee1588_clk_type: u32      = 65600, 32;
        /// Written to clear a legacy interrupt.
        clr_intx: u32               = 65632, 32;
    }
}
