//! Completions.

use crate::header::Mac;
use crate::nic::on_odd_pass;
use crate::table::Table;
use crate::{Result, codes, layout};

codes! {
    /// What a CQE reports. The driver's constants are twice these.
    pub struct CqeType(u8) {
        REQ = 0,
        RES_RC = 1,
        RES_UD = 2,
        RES_RAWETH_QP1 = 3,
        TERMINAL = 14,
        CUT_OFF = 15,
    }

    /// How a send ended.
    pub struct ReqStatus(u8) {
        OK = 0,
        BAD_RESPONSE_ERR = 1,
        LOCAL_LENGTH_ERR = 2,
        LOCAL_QP_OPERATION_ERR = 3,
        LOCAL_PROTECTION_ERR = 4,
        MEMORY_MGT_OPERATION_ERR = 5,
        REMOTE_INVALID_REQUEST_ERR = 6,
        REMOTE_ACCESS_ERR = 7,
        REMOTE_OPERATION_ERR = 8,
        RNR_NAK_RETRY_CNT_ERR = 9,
        TRANSPORT_RETRY_CNT_ERR = 10,
        WORK_REQUEST_FLUSHED_ERR = 11,
    }

    /// How an RC receive ended.
    pub struct ResRcStatus(u8) {
        OK = 0,
        LOCAL_ACCESS_ERROR = 1,
        LOCAL_LENGTH_ERR = 2,
        LOCAL_PROTECTION_ERR = 3,
        LOCAL_QP_OPERATION_ERR = 4,
        MEMORY_MGT_OPERATION_ERR = 5,
        REMOTE_INVALID_REQUEST_ERR = 6,
        WORK_REQUEST_FLUSHED_ERR = 7,
        HW_FLUSH_ERR = 8,
    }

    /// How a UD or raw receive ended.
    pub struct ResUdStatus(u8) {
        OK = 0,
        LOCAL_ACCESS_ERROR = 1,
        HW_LOCAL_LENGTH_ERR = 2,
        LOCAL_PROTECTION_ERR = 3,
        LOCAL_QP_OPERATION_ERR = 4,
        MEMORY_MGT_OPERATION_ERR = 5,
        WORK_REQUEST_FLUSHED_ERR = 7,
        HW_FLUSH_ERR = 8,
    }

    /// The framing of a received datagram.
    pub struct RoceIpVersion(u8) {
        V1 = 0,
        V2_IPV4 = 2,
        V2_IPV6 = 3,
    }

    /// What a CQE's metadata holds.
    pub struct MetaFormat(u8) {
        NONE = 0,
        VLAN = 1,
        TUNNEL_ID = 2,
        CHDR_DATA = 3,
        HDR_OFFSET = 4,
    }

    /// What a raw frame carries.
    pub struct PacketType(u8) {
        NOT_KNOWN = 0,
        IP = 1,
        TCP = 2,
        UDP = 3,
        FCOE = 4,
        ROCE = 5,
        ICMP = 7,
        PTP_WO_TIMESTAMP = 8,
        PTP_W_TIMESTAMP = 9,
    }

    /// What is wrong with a raw frame's outer headers.
    pub struct TunnelPacketError(u8) {
        NO_ERROR = 0,
        T_L3_BAD_VERSION = 1,
        T_L3_BAD_HDR_LEN = 2,
        TUNNEL_TOTAL_ERROR = 3,
        T_IP_TOTAL_ERROR = 4,
        T_UDP_TOTAL_ERROR = 5,
        T_L3_BAD_TTL = 6,
    }

    /// What is wrong with a raw frame's headers.
    pub struct PacketError(u8) {
        NO_ERROR = 0,
        L3_BAD_VERSION = 1,
        L3_BAD_HDR_LEN = 2,
        L3_BAD_TTL = 3,
        IP_TOTAL_ERROR = 4,
        UDP_TOTAL_ERROR = 5,
        L4_BAD_HDR_LEN = 6,
        L4_BAD_HDR_LEN_TOO_SMALL = 7,
        L4_BAD_OPT_LEN = 8,
    }
}

/// Declares CQEs, which all have the same rows in the place of `..`. `=> CODE` gives the default type.
macro_rules! cqes {
    ($(
        $(#[$meta:meta])* pub struct $Table:ident as $label:literal $(=> $code:ident)?
        { $($before:tt)* } .. { $($after:tt)* }
    )*) => {
        layout! {$(
            $(#[$meta])*
            pub struct $Table as $label: 32 bytes, LittleEndian {
                $($before)*
                /// Flips on each pass round the ring.
                toggle: bool      = 192, 1;
                /// What has completed.
                cqe_type: CqeType = 193, 4 $(=> CqeType::$code)?;
                _                 = 197, 3;
                $($after)*
            }
        )*}
    };
}

cqes! {
    /// What all completions share.
    #[doc(alias = "cq_base")]
    pub struct CqBase as "bnxt_re.cq_base" {
        _ = 0, 192;
    } .. {
        /// Its meaning depends on the type.
        status: u8 = 200, 8;
        _          = 208, 48;
    }

    /// Sends have finished.
    #[doc(alias = "cq_req")]
    pub struct CqReq as "bnxt_re.cq_req" {
        /// What the driver gave when it made the queue pair.
        qp_handle: u64   = 0, 64;
        /// The send WQE after the last one done.
        sq_cons_idx: u16 = 64, 16;
        _                = 80, 16;
        _                = 96, 96;
    } .. {
        status: ReqStatus = 200, 8;
        _                 = 208, 48;
    }

    /// A message has come on an RC queue pair.
    #[doc(alias = "cq_res_rc")]
    pub struct CqResRc as "bnxt_re.cq_res_rc" => RES_RC {
        /// Length of the message.
        length: u32                = 0, 32, Decimal;
        /// Immediate data or an invalidated key, as the flags say.
        imm_data_or_inv_r_key: u32 = 32, 32;
        /// What the driver gave when it made the queue pair.
        qp_handle: u64             = 64, 64;
        /// What the driver gave for the memory region.
        mr_handle: u64             = 128, 64;
    } .. {
        status: ResRcStatus  = 200, 8;
        /// Whether the receive was on a shared queue.
        flags_srq: bool      = 208, 1;
        /// Whether there is immediate data.
        flags_imm: bool      = 209, 1;
        /// Whether a key has been invalidated.
        flags_inv: bool      = 210, 1;
        /// Set for a WRITE, and clear for a SEND.
        flags_rdma: bool     = 211, 1;
        _                    = 212, 12;
        /// From the receive's header.
        srq_or_rq_wr_id: u32 = 224, 20;
        _                    = 244, 12;
    }

    /// A datagram has come.
    #[doc(alias = "cq_res_ud")]
    pub struct CqResUd as "bnxt_re.cq_res_ud" => RES_UD {
        /// Length of the message.
        length: u16           = 0, 14, Decimal;
        _                     = 14, 2;
        /// VLAN id of the packet's tag.
        cfa_metadata_vid: u16 = 16, 12;
        /// Its drop bit.
        cfa_metadata_de: bool = 28, 1;
        /// Its priority.
        cfa_metadata_pri: u8  = 29, 3;
        imm_data: u32         = 32, 32;
        /// What the driver gave when it made the queue pair.
        qp_handle: u64        = 64, 64;
        /// MAC of the sender, in memory order. Linux doubts that order.
        src_mac: Mac          = 128, 48;
        /// Bottom of the sender's queue pair.
        src_qp_low: u16       = 176, 16, Hex;
    } .. {
        status: ResUdStatus              = 200, 8;
        /// Whether the receive was on a shared queue.
        flags_srq: bool                  = 208, 1;
        /// Whether there is immediate data.
        flags_imm: bool                  = 209, 1;
        _                                = 210, 2;
        /// The framing that the packet came in.
        flags_roce_ip_ver: RoceIpVersion = 212, 2;
        /// What the metadata holds.
        flags_meta_format: MetaFormat    = 214, 4;
        flags_ext_meta_format: u8        = 218, 2;
        _                                = 220, 4;
        /// From the receive's header.
        srq_or_rq_wr_id: u32             = 224, 20;
        _                                = 244, 4;
        /// Top of the sender's queue pair.
        src_qp_high: u8                  = 248, 8, Hex;
    }

    /// A frame has come on QP1 or a raw Ethernet queue.
    #[doc(alias = "cq_res_raweth_qp1")]
    pub struct CqResRawethQp1 as "bnxt_re.cq_res_raweth_qp1" => RES_RAWETH_QP1 {
        /// Length of the message.
        length: u16                                      = 0, 14, Decimal;
        _                                                = 14, 2;
        raweth_qp1_flags_error: bool                     = 16, 1;
        _                                                = 17, 5;
        /// What the adapter took the frame for.
        raweth_qp1_flags_itype: PacketType               = 22, 4;
        _                                                = 26, 10;
        raweth_qp1_errors_ip_cs_error: bool              = 36, 1;
        raweth_qp1_errors_l4_cs_error: bool              = 37, 1;
        raweth_qp1_errors_t_ip_cs_error: bool            = 38, 1;
        raweth_qp1_errors_t_l4_cs_error: bool            = 39, 1;
        raweth_qp1_errors_crc_error: bool                = 40, 1;
        raweth_qp1_errors_t_pkt_error: TunnelPacketError = 41, 3;
        raweth_qp1_errors_pkt_error: PacketError         = 44, 4;
        /// What the flow engine found.
        raweth_qp1_cfa_code: u16                         = 48, 16;
        /// What the driver gave when it made the queue pair.
        qp_handle: u64                                   = 64, 64;
        /// Whether that checksum was looked at.
        raweth_qp1_flags2_ip_cs_calc: bool               = 128, 1;
        /// Whether that checksum was looked at.
        raweth_qp1_flags2_l4_cs_calc: bool               = 129, 1;
        /// Whether that checksum was looked at.
        raweth_qp1_flags2_t_ip_cs_calc: bool             = 130, 1;
        /// Whether that checksum was looked at.
        raweth_qp1_flags2_t_l4_cs_calc: bool             = 131, 1;
        /// What the metadata holds.
        raweth_qp1_flags2_meta_format: MetaFormat        = 132, 4;
        /// Set for IPv6.
        raweth_qp1_flags2_ip_type: bool                  = 136, 1;
        _                                                = 137, 23;
        /// VLAN id of the packet's tag.
        raweth_qp1_metadata_vid: u16                     = 160, 12;
        /// Its drop bit.
        raweth_qp1_metadata_de: bool                     = 172, 1;
        /// Its priority.
        raweth_qp1_metadata_pri: u8                      = 173, 3;
        /// Its EtherType.
        raweth_qp1_metadata_tpid: u16                    = 176, 16, Hex;
    } .. {
        status: ResUdStatus           = 200, 8;
        /// Whether the receive was on a shared queue.
        flags_srq: bool               = 208, 1;
        _                             = 209, 15;
        /// From the receive's header.
        srq_or_rq_wr_id: u32          = 224, 20;
        _                             = 244, 4;
        /// Bytes before the payload.
        raweth_qp1_payload_offset: u8 = 248, 8;
    }

    /// A queue pair has gone into its error state.
    #[doc(alias = "cq_terminal")]
    pub struct CqTerminal as "bnxt_re.cq_terminal" => TERMINAL {
        /// What the driver gave when it made the queue pair.
        qp_handle: u64   = 0, 64;
        /// Where the send queue stopped, or 0xffff.
        sq_cons_idx: u16 = 64, 16;
        /// Where the receive queue stopped.
        rq_cons_idx: u16 = 80, 16;
        _                = 96, 96;
    } .. {
        status: u8 = 200, 8;
        _          = 208, 48;
    }
}

impl CqBase {
    /// Whether the adapter has handed this entry to a consumer that has taken `consumed` so far.
    /// The bit is set on the first pass, where mlx5's is clear.
    pub fn is_ready(&self, consumed: u32, ring_entries: u32) -> bool {
        on_odd_pass(consumed, ring_entries) == Some(!self.toggle)
    }
}

impl CqResUd {
    /// The sender's queue pair, put together from its two rows.
    pub const fn src_qp(&self) -> u32 {
        (self.src_qp_high as u32) << u16::BITS | self.src_qp_low as u32
    }
}

/// A CQE, told apart by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cqe {
    /// See [`CqReq`].
    Req(CqReq),
    /// See [`CqResRc`].
    ResRc(CqResRc),
    /// See [`CqResUd`].
    ResUd(CqResUd),
    /// See [`CqResRawethQp1`].
    ResRawethQp1(CqResRawethQp1),
    /// See [`CqTerminal`].
    Terminal(CqTerminal),
    /// A cut-off, which has no more fields, or any other type.
    Other(CqBase),
}

impl Cqe {
    /// Reads the CQE at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        Ok(match CqBase::cqe_type.get(bytes)? {
            CqeType::REQ => Self::Req(Table::load(bytes)),
            CqeType::RES_RC => Self::ResRc(Table::load(bytes)),
            CqeType::RES_UD => Self::ResUd(Table::load(bytes)),
            CqeType::RES_RAWETH_QP1 => Self::ResRawethQp1(Table::load(bytes)),
            CqeType::TERMINAL => Self::Terminal(Table::load(bytes)),
            _ => Self::Other(Table::load(bytes)),
        })
    }
}
