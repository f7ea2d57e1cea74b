//! Completions. In a 128-byte CQE these tables are the last 64 bytes.

use super::{RoceL3HeaderType, SendOpcode};
use crate::nic::on_odd_pass;
use crate::table::Table;
use crate::{Result, codes, layout};

codes! {
    /// What a CQE reports.
    pub struct CqeOpcode(u8) {
        REQ = 0,
        RESP_WR_IMM = 1,
        RESP_SEND = 2,
        RESP_SEND_IMM = 3,
        RESP_SEND_INV = 4,
        RESIZE_CQ = 5,
        NO_PACKET = 6,
        SIG_ERR = 12,
        REQ_ERR = 13,
        RESP_ERR = 14,
        /// The adapter has not written this entry yet.
        INVALID = 15,
    }

    /// Why a WQE failed.
    pub struct CqeSyndrome(u8) {
        LOCAL_LENGTH_ERR = 0x01,
        LOCAL_QP_OP_ERR = 0x02,
        LOCAL_PROT_ERR = 0x04,
        WR_FLUSH_ERR = 0x05,
        MW_BIND_ERR = 0x06,
        BAD_RESP_ERR = 0x10,
        LOCAL_ACCESS_ERR = 0x11,
        REMOTE_INVAL_REQ_ERR = 0x12,
        REMOTE_ACCESS_ERR = 0x13,
        REMOTE_OP_ERR = 0x14,
        TRANSPORT_RETRY_EXC_ERR = 0x15,
        RNR_RETRY_EXC_ERR = 0x16,
        REMOTE_ABORTED_ERR = 0x22,
    }
}

/// Declares CQEs, which all end with the same rows. `=> CODE` gives the default opcode.
macro_rules! cqes {
    ($($(#[$meta:meta])* pub struct $Table:ident as $label:literal $(=> $code:ident)? { $($own:tt)* })*) => {
        layout! {$(
            $(#[$meta])*
            pub struct $Table as $label: 64 bytes, Network {
                $($own)*
                /// The queue's own number.
                qpn: u32          = 456, 24;
                /// Index of the WQE that has finished.
                wqe_counter: u16  = 480, 16;
                /// Check byte, by a rule that is not public.
                signature: u8     = 496, 8, Hex;
                /// What has completed.
                opcode: CqeOpcode = 504, 4 $(=> CqeOpcode::$code)?;
                /// 1 and 2 mean payload in the CQE, and 3 that it is compressed.
                cqe_format: u8    = 508, 2;
                /// Solicited event.
                se: bool          = 510, 1;
                /// Flips on each pass round the ring.
                owner: bool       = 511, 1;
            }
        )*}
    };
}

/// Declares CQEs without an error, which differ only in the four bits that the link gives a meaning.
macro_rules! normal_cqes {
    ($($(#[$meta:meta])* pub struct $Table:ident as $label:literal { $($own:tt)* })*) => {
        cqes! {$(
            $(#[$meta])*
            pub struct $Table as $label {
                _                           = 0, 3;
                /// 0 left alone, 1 decrypted, 2 resync, 3 error.
                tls_offload: u8             = 3, 2;
                _                           = 5, 2;
                /// Whether the packet came through a tunnel.
                tunneled: bool              = 7, 1;
                _                           = 8, 8;
                /// Which WQE of a striding receive queue.
                wqe_id: u16                 = 16, 16;
                /// Flags of a merged receive.
                lro_tcppsh_abort_dupack: u8 = 32, 8, Hex;
                /// Least TTL of a merged receive.
                lro_min_ttl: u8             = 40, 8;
                /// TCP window of a merged receive.
                lro_tcp_win: u16            = 48, 16;
                /// TCP acknowledgement of a merged receive.
                lro_ack_seq_num: u32        = 64, 32;
                /// The hash that chose the queue.
                rss_hash_result: u32        = 96, 32;
                /// What was hashed: L4 in bits 7 and 6, IP in bits 3 and 2.
                rss_hash_type: u8           = 128, 8, Hex;
                _                           = 136, 1;
                /// Low bits of the LID that the packet was sent to.
                ml_path: u8                 = 137, 7;
                _                           = 144, 16;
                /// The adapter's sum of the packet.
                check_sum: u16              = 160, 16, Hex;
                /// LID of the sender.
                slid: u16                   = 176, 16;
                _                           = 192, 2;
                /// Not 0 if the packet had a GRH.
                grh: u8                     = 194, 2;
                $($own)*
                /// Queue pair of the sender.
                rqpn: u32           = 200, 24;
                _                   = 224, 5;
                /// Whether that layer passed its checks.
                l4_ok: bool         = 229, 1;
                /// Whether that layer passed its checks.
                l3_ok: bool         = 230, 1;
                /// Whether that layer passed its checks.
                l2_ok: bool         = 231, 1;
                _                   = 232, 1;
                /// 0 none, 2 UDP; TCP is 1 with no ACK, 3 for an ACK alone, 4 for both.
                l4_hdr_type: u8     = 233, 3;
                /// 1 for IPv6 and 2 for IPv4.
                l3_hdr_type: u8     = 236, 2;
                _                   = 238, 1;
                /// Whether `vlan_info` holds a tag.
                has_vlan: bool      = 239, 1;
                /// Priority, drop bit and VLAN id.
                vlan_info: u16      = 240, 16, Hex;
                /// Packets in a merged receive.
                lro_num_seg: u8     = 256, 8;
                /// Shared receive queue, or the user index.
                srqn: u32           = 264, 24;
                /// Immediate data, an invalidated key or a P_Key.
                imm_inval_pkey: u32 = 288, 32;
                _                   = 320, 32;
                /// Length of the message.
                byte_cnt: u32       = 352, 32, Decimal;
                /// The adapter's clock.
                timestamp: u64      = 384, 64;
                /// A send's opcode, or a receive's count of drops.
                sop_drop: u8        = 448, 8;
            }
        )*}
    };
}

normal_cqes! {
    /// A completion.
    #[doc(alias = "mlx5_cqe64")]
    pub struct Cqe64 as "mlx5.cqe64" {
        /// Service level.
        sl: u8 = 196, 4;
    }

    /// A completion on an Ethernet port, where the RoCE header type replaces the service level.
    #[doc(alias = "mlx5_cqe64")]
    pub struct Cqe64Roce as "mlx5.cqe64_roce" {
        _                                     = 196, 2;
        /// The framing that the packet came in.
        roce_l3_header_type: RoceL3HeaderType = 198, 2;
    }
}

cqes! {
    /// A completion with an error.
    #[doc(alias = "mlx5_err_cqe")]
    pub struct ErrCqe as "mlx5.err_cqe" => REQ_ERR {
        _                        = 0, 256;
        _                        = 256, 8;
        /// Shared receive queue, or the user index.
        srqn: u32                = 264, 24;
        _                        = 288, 128;
        /// Detail with no public meaning.
        hw_error_syndrome: u8    = 416, 8, Hex;
        /// Which sort of `hw_error_syndrome`.
        hw_syndrome_type: u8     = 424, 4;
        _                        = 428, 4;
        /// Detail with no public meaning.
        vendor_err_synd: u8      = 432, 8, Hex;
        /// Why the WQE failed.
        syndrome: CqeSyndrome    = 440, 8;
        /// What the WQE asked for, if it was a send.
        s_wqe_opcode: SendOpcode = 448, 8;
    }
}

impl CqeOpcode {
    /// Whether the entry is an [`ErrCqe`].
    #[inline]
    pub const fn is_error(self) -> bool {
        matches!(self, Self::REQ_ERR | Self::RESP_ERR)
    }
}

impl CqeSyndrome {
    /// The `ibv_wc_status` number that a verbs program sees.
    pub const fn verbs_status(self) -> u8 {
        self.meaning().0
    }

    /// The failure in words, such as "remote access error".
    pub const fn description(self) -> &'static str {
        self.meaning().1
    }

    const fn meaning(self) -> (u8, &'static str) {
        match self {
            Self::LOCAL_LENGTH_ERR => (1, "local length error"),
            Self::LOCAL_QP_OP_ERR => (2, "local QP operation error"),
            Self::LOCAL_PROT_ERR => (4, "local protection error"),
            Self::WR_FLUSH_ERR => (5, "work request flushed"),
            Self::MW_BIND_ERR => (6, "memory window bind error"),
            Self::BAD_RESP_ERR => (7, "bad response"),
            Self::LOCAL_ACCESS_ERR => (8, "local access error"),
            Self::REMOTE_INVAL_REQ_ERR => (9, "remote invalid request"),
            Self::REMOTE_ACCESS_ERR => (10, "remote access error"),
            Self::REMOTE_OP_ERR => (11, "remote operation error"),
            Self::TRANSPORT_RETRY_EXC_ERR => (12, "transport retries exceeded"),
            Self::RNR_RETRY_EXC_ERR => (13, "receiver-not-ready retries exceeded"),
            Self::REMOTE_ABORTED_ERR => (16, "remote abort"),
            _ => (21, "general error"),
        }
    }
}

/// A CQE, told apart by its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cqe {
    /// Anything but an error.
    Normal(Cqe64),
    /// A send error or a receive error.
    Error(ErrCqe),
}

impl Cqe {
    /// Reads the CQE at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    #[inline]
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        Ok(if Cqe64::opcode.get(bytes)?.is_error() {
            Self::Error(ErrCqe::load(bytes))
        } else {
            Self::Normal(Cqe64::load(bytes))
        })
    }

    /// Whether the adapter has handed this entry to a consumer that has taken `consumed` so far.
    #[inline]
    pub fn is_ready(&self, consumed: u32, ring_entries: u32) -> bool {
        let (owner, opcode) = match self {
            Self::Normal(cqe) => (cqe.owner, cqe.opcode),
            Self::Error(cqe) => (cqe.owner, cqe.opcode),
        };
        opcode != CqeOpcode::INVALID && on_odd_pass(consumed, ring_entries) == Some(owner)
    }
}
