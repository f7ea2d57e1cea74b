//! bnxt_re (Broadcom NetXtreme RoCE), as Linux 6.1 lays it out.
//!
//! Everything is little-endian, so immediate data lies in the reverse of its wire order.

mod cqe;
mod size;
mod wqe;

pub use cqe::{
    CqBase, CqReq, CqResRawethQp1, CqResRc, CqResUd, CqTerminal, Cqe, CqeType, MetaFormat,
    PacketError, PacketType, ReqStatus, ResRcStatus, ResUdStatus, RoceIpVersion, TunnelPacketError,
};
pub use size::{WqeMode, inline_wqe_size, largest_send_wqe, receive_wqe_size, wqe_size};
pub use wqe::{
    Access, CfaMetaKey, PageLevels, PageSize, RawFlags, RqWqeHdr, SendFlags, SendQueue,
    SqAtomicHdr, SqBase, SqBindHdr, SqFrPmrHdr, SqLocalInvalidateHdr, SqRdmaHdr, SqSendHdr,
    SqSendRawethQp1Hdr, SqSge, VlanTpid, Wqe, WqeType,
};
