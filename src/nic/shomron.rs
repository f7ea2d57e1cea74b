//! Shomron, iPXE's driver for ConnectX-4 and later. Rows are numbered as its `pseudo_bit_t` arrays
//! are, and codes are [`mlx5`](super::mlx5)'s.

use super::UNIT;
use super::mlx5::{CompletionMode, CqeOpcode, CqeSyndrome, SendOpcode};
use crate::header::Eth;
use crate::table::__private::Declared;
use crate::table::{Layout, Order, Table};
use crate::{ErrorKind, Result, layout};

layout! {
    /// mlx5's control and Ethernet segments in one.
    #[doc(alias = "shomronprm_wqe_segment_ctrl_send")]
    pub struct WqeSegmentCtrlSend as "shomron.wqe_segment_ctrl_send": 48 bytes, DwordLsbFirst {
        /// What to do.
        opcode: SendOpcode       = 0, 8;
        /// Low 16 bits of the producer counter.
        wqe_index: u16           = 8, 16;
        _                        = 24, 8;
        /// Size of the whole WQE in units of 16 bytes.
        ds: u8                   = 32, 6;
        _                        = 38, 2;
        /// The queue's own number.
        qpn: u32                 = 40, 24;
        _                        = 64, 2;
        /// When to write a CQE.
        ce: CompletionMode       = 66, 2;
        _                        = 68, 28;
        _                        = 96, 64;
        /// Most TCP payload in one packet of a large send.
        mss: u16                 = 160, 14;
        _                        = 174, 14;
        /// Fill in the inner L3 checksum. The source spells L with a 1.
        cs13_inner: bool         = 188, 1;
        /// Fill in the inner L4 checksum.
        cs14_inner: bool         = 189, 1;
        /// Fill in the L3 checksum.
        cs13: bool               = 190, 1;
        /// Fill in the L4 checksum.
        cs14: bool               = 191, 1;
        _                        = 192, 32;
        /// The frame's first two bytes, which follow the size in memory.
        inline_headers1: u16     = 224, 16, Hex;
        /// How much of the frame is inline, up to 18 bytes.
        inline_headers_size: u16 = 240, 10;
        _                        = 250, 6;
        /// The frame's next four bytes.
        inline_headers2: u32     = 256, 32;
        /// The frame's next four bytes.
        inline_headers3: u32     = 288, 32;
        /// The frame's next four bytes.
        inline_headers4: u32     = 320, 32;
        /// The frame's next four bytes.
        inline_headers5: u32     = 352, 32;
    }

    /// Points at the part of a frame that is not inline.
    #[doc(alias = "shomronprm_wqe_segment_data_ptr")]
    pub struct WqeSegmentDataPtr as "shomron.wqe_segment_data_ptr": 16 bytes, DwordLsbFirst {
        /// Length of the buffer.
        byte_count: u32      = 0, 31, Decimal;
        _                    = 31, 1;
        /// Key of the buffer's memory.
        l_key: u32           = 32, 32;
        /// Top of the buffer's bus address.
        local_address_h: u32 = 64, 32;
        /// Bottom of the buffer's bus address.
        local_address_l: u32 = 96, 32;
    }

    /// A CQE. Real ones have bits set in the reserved rows.
    #[doc(alias = "shomronprm_completion_queue_entry")]
    pub struct CompletionQueueEntry as "shomron.completion_queue_entry": 64 bytes, DwordLsbFirst {
        _                   = 0, 128;
        _                   = 128, 16;
        /// Low bits of the LID that the packet was sent to.
        ml_path: u8         = 144, 7;
        _                   = 151, 9;
        /// LID of the sender.
        slid: u16           = 160, 16;
        _                   = 176, 16;
        /// Queue pair of the sender.
        rqpn: u32           = 192, 24;
        /// Service level.
        sl: u8              = 216, 4;
        /// Not 0 if the packet had a GRH.
        l3_hdr: u8          = 220, 2;
        _                   = 222, 2;
        _                   = 224, 32;
        /// Where iPXE finds a receive's queue.
        srqn: u32           = 256, 24;
        _                   = 280, 8;
        /// Immediate data, an invalidated key or a P_Key.
        pkey_index: u32     = 288, 32;
        _                   = 320, 32;
        /// Length of the message.
        byte_cnt: u32       = 352, 32, Decimal;
        _                   = 384, 64;
        /// Where iPXE finds a send's queue.
        qpn: u32            = 448, 24;
        /// Packets dropped on receive.
        rx_drop_counter: u8 = 472, 8;
        /// Flips on each pass round the ring.
        owner: bool         = 480, 1;
        _                   = 481, 3;
        /// What has completed.
        opcode: CqeOpcode   = 484, 4;
        _                   = 488, 8;
        /// Index of the WQE that has finished.
        wqe_counter: u16    = 496, 16;
    }

    /// The other view of a CQE that reports an error.
    #[doc(alias = "shomronprm_completion_with_error")]
    pub struct CompletionWithError as "shomron.completion_with_error": 64 bytes, DwordLsbFirst {
        _                         = 0, 416;
        /// Why the WQE failed.
        syndrome: CqeSyndrome     = 416, 8;
        /// Detail with no public meaning.
        vendor_error_syndrome: u8 = 424, 8, Hex;
        _                         = 432, 16;
        _                         = 448, 64;
    }
}

type Ctrl = WqeSegmentCtrlSend;
type Data = WqeSegmentDataPtr;

/// A whole Ethernet send WQE. Its layout's rows are `ctrl_opcode`, `data_l_key` and so on.
#[doc(alias = "shomron_eth_send_wqe")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct EthSendWqe {
    /// What to do, and the Ethernet header.
    pub ctrl: WqeSegmentCtrlSend,
    /// The rest of the frame.
    pub data: WqeSegmentDataPtr,
}

impl Table for EthSendWqe {
    const LAYOUT: &'static Layout<'static> = Self::LAYOUT;
    const ZERO: Self = Self { ctrl: Ctrl::ZERO, data: Data::ZERO };
    const DEFAULT: Self = Self::ZERO;

    #[inline]
    fn check(&self) -> Result<()> {
        self.ctrl.check()?;
        self.data.check().map_err(|error| error.at(Ctrl::SIZE))
    }

    #[inline]
    fn unpack(bytes: &[u8]) -> Result<Self> {
        Self::require(bytes)?;
        let data = Data::load(bytes.get(Ctrl::SIZE..).unwrap_or_default());
        Ok(Self { ctrl: Ctrl::load(bytes), data })
    }

    #[inline]
    fn store(&self, buf: &mut [u8]) {
        self.ctrl.store(buf);
        self.data.store(buf.get_mut(Ctrl::SIZE..).unwrap_or_default());
    }
}

crate::__nestable!(EthSendWqe);

impl EthSendWqe {
    /// The packed size in bytes.
    pub const SIZE: usize = Ctrl::SIZE + Data::SIZE;

    /// The rows of both parts.
    pub const LAYOUT: &'static Layout<'static> = {
        const PARTS: &[Declared] = &[
            Declared::at(0, Ctrl::SIZE as u32 * 8).named::<Ctrl>("ctrl"),
            Declared::at(Ctrl::SIZE as u32 * 8, Data::SIZE as u32 * 8).named::<Data>("data"),
        ];
        let rows = crate::__flatten!((PARTS, Order::DwordLsbFirst, "_"));
        &Layout::compiled("shomron.eth_send_wqe", Self::SIZE, Order::DwordLsbFirst, rows)
    };

    /// Writes both parts to the start of `buf` and returns their size.
    ///
    /// # Errors
    ///
    /// If `buf` is short or a value is too wide for its field. Nothing is written then.
    #[inline]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        Table::pack(self, buf)
    }

    /// Reads both parts from the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    #[inline]
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        Table::unpack(bytes)
    }

    /// The WQE that iPXE builds for `frame`, which lies at `bus_address` in the memory of `l_key`.
    /// The Ethernet header goes inline.
    ///
    /// # Errors
    ///
    /// If the frame is shorter than an Ethernet header, or a value is too wide for its field.
    pub fn for_frame(
        frame: &[u8],
        bus_address: u64,
        l_key: u32,
        qpn: u32,
        wqe_index: u16,
    ) -> Result<Self> {
        let ctrl = Ctrl {
            opcode: SendOpcode::SEND,
            wqe_index,
            ds: Ctrl::ds.fit(Self::SIZE / UNIT)?,
            qpn,
            ce: CompletionMode::ALWAYS_WITH_EVENT,
            inline_headers_size: Ctrl::inline_headers_size.fit(Eth::SIZE)?,
            ..Default::default()
        };
        // The five inline rows are consecutive in memory, though not in the table.
        const INLINE_AT: usize = Ctrl::LAYOUT.span(Ctrl::inline_headers1.field()).start;
        let mut packed = [0; Ctrl::SIZE];
        ctrl.pack(&mut packed)?;
        Eth::unpack(frame)?.pack(&mut packed[INLINE_AT..])?;

        let address = bus_address.checked_add(Eth::SIZE as u64).ok_or_else(|| {
            Data::local_address_h.error(ErrorKind::TooWide, 1 << u32::BITS, u32::MAX.into())
        })?;
        let data = Data {
            byte_count: Data::byte_count.fit(frame.len().saturating_sub(Eth::SIZE))?,
            l_key,
            local_address_h: (address >> u32::BITS) as u32,
            local_address_l: address as u32,
            ..Default::default()
        };
        Ok(Self { ctrl: Ctrl::load(&packed), data })
    }

    /// Where in the UAR page to write the WQE's first eight bytes, to ring its doorbell.
    pub const fn doorbell_offset(&self) -> usize {
        if self.ctrl.wqe_index.is_multiple_of(2) { 0x800 } else { 0x900 }
    }
}

/// A CQE, told apart by its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Completion {
    /// Anything but an error.
    Normal(CompletionQueueEntry),
    /// A send error or a receive error, in both views. iPXE itself overlooks send errors.
    Error(CompletionQueueEntry, CompletionWithError),
}

impl Completion {
    /// Reads the CQE at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let entry = CompletionQueueEntry::unpack(bytes)?;
        Ok(if entry.opcode.is_error() {
            Self::Error(entry, CompletionWithError::load(bytes))
        } else {
            Self::Normal(entry)
        })
    }
}
