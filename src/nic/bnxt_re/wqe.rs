//! The headers of work queue entries.

use crate::table::Table;
use crate::{Result, codes, flags, layout};

codes! {
    /// What a WQE does, in the driver's spelling.
    pub struct WqeType(u8) {
        SEND = 0x00,
        SEND_W_IMMEAD = 0x01,
        SEND_W_INVALID = 0x02,
        WRITE_WQE = 0x04,
        WRITE_W_IMMEAD = 0x05,
        READ_WQE = 0x06,
        ATOMIC_CS = 0x08,
        ATOMIC_FA = 0x0b,
        LOCAL_INVALID = 0x0c,
        FR_PMR = 0x0d,
        BIND = 0x0e,
        RCV = 0x80,
    }

    /// A page size: 4096 bytes, doubled this many times.
    pub struct PageSize(u8) {
        PGSZ_4K = 0,
        PGSZ_8K = 1,
        PGSZ_64K = 4,
        PGSZ_256K = 6,
        PGSZ_1M = 8,
        PGSZ_2M = 9,
        PGSZ_4M = 10,
        PGSZ_1G = 18,
    }

    /// The depth of a page list.
    pub struct PageLevels(u8) {
        PHYSICAL = 0,
        LAYER1 = 1,
        LAYER2 = 2,
    }

    /// The EtherType of an added tag.
    pub struct VlanTpid(u8) {
        TPID_88A8 = 0,
        TPID_8100 = 1,
        TPID_9100 = 2,
        TPID_9200 = 3,
        TPID_9300 = 4,
        CONFIGURED = 5,
    }

    /// What the flow engine adds to a raw frame.
    pub struct CfaMetaKey(u8) {
        NONE = 0,
        VLAN_TAG = 1,
    }
}

flags! {
    /// The flags of every send header.
    pub struct SendFlags(u8) {
        SIGNAL_COMP = 0x01,
        RD_OR_ATOMIC_FENCE = 0x02,
        UC_FENCE = 0x04,
        SE = 0x08,
        INLINE = 0x10,
    }

    /// The offloads of a raw frame.
    pub struct RawFlags(u16) {
        TCP_UDP_CHKSUM = 0x001,
        IP_CHKSUM = 0x002,
        NOCRC = 0x004,
        STAMP = 0x008,
        T_IP_CHKSUM = 0x010,
        /// The adapter fills in the ICRC.
        ROCE_CRC = 0x100,
        FCOE_CRC = 0x200,
    }

    /// What a key allows. Remote read and write are the other way round in verbs.
    pub struct Access(u8) {
        LOCAL_WRITE = 0x01,
        REMOTE_READ = 0x02,
        REMOTE_WRITE = 0x04,
        REMOTE_ATOMIC = 0x08,
        WINDOW_BIND = 0x10,
    }
}

/// Declares send headers, which all start with the same rows. `=> CODE` gives the default type.
macro_rules! send_headers {
    ($($(#[$meta:meta])* pub struct $Table:ident as $label:literal $(=> $code:ident)? { $($own:tt)* })*) => {
        layout! {$(
            $(#[$meta])*
            pub struct $Table as $label: 32 bytes, LittleEndian {
                /// What to do.
                wqe_type: WqeType = 0, 8 $(=> WqeType::$code)?;
                /// How to do it.
                flags: SendFlags  = 8, 8;
                $($own)*
            }
        )*}
    };
}

send_headers! {
    /// What all the headers share.
    pub struct SqBase as "bnxt_re.sq_base" {
        _ = 16, 16;
        _ = 32, 224;
    }

    /// A SEND.
    #[doc(alias = "sq_send_hdr")]
    pub struct SqSendHdr as "bnxt_re.sq_send_hdr" {
        /// Size of the whole WQE in slots of 16 bytes.
        wqe_size: u8             = 16, 8;
        _                        = 24, 8;
        /// Immediate data, or the key to invalidate, as the type says.
        inv_key_or_imm_data: u32 = 32, 32;
        /// Bytes to send.
        length: u32              = 64, 32, Decimal;
        /// Q_Key of a datagram.
        q_key: u32               = 96, 32;
        /// Queue pair that a datagram goes to.
        dst_qp: u32              = 128, 24;
        _                        = 152, 8;
        /// Address handle of a datagram.
        avid: u32                = 160, 20;
        _                        = 180, 12;
        _                        = 192, 64;
    }

    /// A frame whose headers the driver has packed, on QP1 or a raw Ethernet queue.
    #[doc(alias = "sq_send_raweth_qp1_hdr")]
    pub struct SqSendRawethQp1Hdr as "bnxt_re.sq_send_raweth_qp1_hdr" {
        /// Size of the whole WQE in slots of 16 bytes.
        wqe_size: u8                 = 16, 8;
        _                            = 24, 8;
        /// Offloads.
        lflags: RawFlags             = 32, 16;
        /// What the flow engine should do.
        cfa_action: u16              = 48, 16;
        /// Bytes to send.
        length: u32                  = 64, 32, Decimal;
        _                            = 96, 32;
        /// VLAN id of the tag to add.
        cfa_meta_vlan_vid: u16       = 128, 12;
        /// Its drop bit.
        cfa_meta_vlan_de: bool       = 140, 1;
        /// Its priority.
        cfa_meta_vlan_pri: u8        = 141, 3;
        /// Its type.
        cfa_meta_vlan_tpid: VlanTpid = 144, 3;
        _                            = 147, 9;
        /// Whether to add it.
        cfa_meta_key: CfaMetaKey     = 156, 4;
        _                            = 160, 96;
    }

    /// A WRITE or a READ.
    #[doc(alias = "sq_rdma_hdr")]
    pub struct SqRdmaHdr as "bnxt_re.sq_rdma_hdr" => WRITE_WQE {
        /// Size of the whole WQE in slots of 16 bytes.
        wqe_size: u8    = 16, 8;
        _               = 24, 8;
        /// Immediate data, if the type has any.
        imm_data: u32   = 32, 32;
        /// Bytes to send.
        length: u32     = 64, 32, Decimal;
        _               = 96, 32;
        /// Address at the responder.
        remote_va: u64  = 128, 64;
        /// Key of the memory there.
        remote_key: u32 = 192, 32;
        _               = 224, 32;
    }

    /// An atomic operation.
    #[doc(alias = "sq_atomic_hdr")]
    pub struct SqAtomicHdr as "bnxt_re.sq_atomic_hdr" => ATOMIC_CS {
        _               = 16, 16;
        /// Key of the memory there.
        remote_key: u32 = 32, 32;
        /// Address at the responder.
        remote_va: u64  = 64, 64;
        /// The value to swap in. rdma-core puts an addend here too.
        swap_data: u64  = 128, 64;
        /// The value to expect. Linux 6.1 puts an addend here instead.
        cmp_data: u64   = 192, 64;
    }

    /// Invalidates a local key.
    #[doc(alias = "sq_localinvalidate_hdr")]
    pub struct SqLocalInvalidateHdr as "bnxt_re.sq_localinvalidate_hdr" => LOCAL_INVALID {
        _              = 16, 16;
        /// The key to invalidate.
        inv_l_key: u32 = 32, 32;
        _              = 64, 192;
    }

    /// Registers memory.
    #[doc(alias = "sq_fr_pmr_hdr")]
    pub struct SqFrPmrHdr as "bnxt_re.sq_fr_pmr_hdr" => FR_PMR {
        /// What the key allows.
        access_cntl: Access         = 16, 8;
        /// Size of the region's pages.
        page_size_log: PageSize     = 24, 5;
        /// Whether addresses count from the start of the memory.
        zero_based: bool            = 29, 1;
        _                           = 30, 2;
        /// The memory's key.
        l_key: u32                  = 32, 32;
        /// Bytes of memory.
        length: u64                 = 64, 40;
        _                           = 104, 16;
        /// Size of the pages that hold the page list.
        pbl_page_size_log: PageSize = 120, 5;
        _                           = 125, 1;
        /// Depth of the page list.
        numlevels: PageLevels       = 126, 2;
        /// Bus address of the page list.
        pblptr: u64                 = 128, 64;
        /// Address at which the memory starts.
        va: u64                     = 192, 64;
    }

    /// Binds a memory window.
    #[doc(alias = "sq_bind_hdr")]
    pub struct SqBindHdr as "bnxt_re.sq_bind_hdr" => BIND {
        /// What the key allows.
        access_cntl: Access = 16, 8;
        _                   = 24, 8;
        /// Whether addresses count from the start of the memory.
        zero_based: bool    = 32, 1;
        /// Set for a type 2 window.
        mw_type: bool       = 33, 1;
        _                   = 34, 30;
        /// Key of the region under the window.
        parent_l_key: u32   = 64, 32;
        /// The memory's key.
        l_key: u32          = 96, 32;
        /// Address at which the memory starts.
        va: u64             = 128, 64;
        /// Bytes of memory.
        length: u64         = 192, 40;
        _                   = 232, 24;
    }
}

layout! {
    /// A receive.
    #[doc(alias = "rq_wqe_hdr")]
    pub struct RqWqeHdr as "bnxt_re.rq_wqe_hdr": 32 bytes, LittleEndian {
        /// What to do.
        wqe_type: WqeType = 0, 8 => WqeType::RCV;
        /// No bit has a name.
        flags: u8         = 8, 8, Hex;
        /// Size of the whole WQE in slots of 16 bytes.
        wqe_size: u8      = 16, 8;
        _                 = 24, 40;
        /// Comes back in the CQE.
        wr_id: u32        = 64, 20;
        _                 = 84, 12;
        _                 = 96, 160;
    }

    /// Points at a buffer, after a send or receive header.
    #[doc(alias = "sq_sge")]
    pub struct SqSge as "bnxt_re.sq_sge": 16 bytes, LittleEndian {
        /// Address of the buffer.
        va_or_pa: u64 = 0, 64;
        /// The memory's key.
        l_key: u32    = 64, 32;
        /// Length of the buffer.
        size: u32     = 96, 32, Decimal;
    }
}

/// The sort of queue that a WQE came from. Type 0 has a header for each, and does not say which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SendQueue {
    /// An RC or UD queue pair, or any receive queue.
    Ordinary,
    /// A raw QP1 or raw Ethernet queue.
    RawethQp1,
}

/// A WQE's header, told apart by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wqe {
    /// See [`SqSendHdr`].
    Send(SqSendHdr),
    /// See [`SqSendRawethQp1Hdr`].
    RawethQp1(SqSendRawethQp1Hdr),
    /// See [`SqRdmaHdr`].
    Rdma(SqRdmaHdr),
    /// See [`SqAtomicHdr`].
    Atomic(SqAtomicHdr),
    /// See [`SqLocalInvalidateHdr`].
    LocalInvalidate(SqLocalInvalidateHdr),
    /// See [`SqFrPmrHdr`].
    FrPmr(SqFrPmrHdr),
    /// See [`SqBindHdr`].
    Bind(SqBindHdr),
    /// See [`RqWqeHdr`].
    Receive(RqWqeHdr),
    /// Any other type.
    Other(SqBase),
}

impl Wqe {
    /// Reads the header at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    pub fn unpack(bytes: &[u8], queue: SendQueue) -> Result<Self> {
        use WqeType as Type;
        Ok(match SqBase::wqe_type.get(bytes)? {
            Type::SEND if queue == SendQueue::RawethQp1 => Self::RawethQp1(Table::load(bytes)),
            Type::SEND | Type::SEND_W_IMMEAD | Type::SEND_W_INVALID => {
                Self::Send(Table::load(bytes))
            }
            Type::WRITE_WQE | Type::WRITE_W_IMMEAD | Type::READ_WQE => {
                Self::Rdma(Table::load(bytes))
            }
            Type::ATOMIC_CS | Type::ATOMIC_FA => Self::Atomic(Table::load(bytes)),
            Type::LOCAL_INVALID => Self::LocalInvalidate(Table::load(bytes)),
            Type::FR_PMR => Self::FrPmr(Table::load(bytes)),
            Type::BIND => Self::Bind(Table::load(bytes)),
            Type::RCV => Self::Receive(Table::load(bytes)),
            _ => Self::Other(Table::load(bytes)),
        })
    }
}
