//! mlx5 (Connect-IB, ConnectX-4 and later), as Linux 6.1 and rdma-core lay it out.
//!
//! Rows count bits from the top of byte 0, as `mlx5_ifc` does.

mod cqe;
mod eqe;
mod init;
mod roce;
mod umr;
mod walk;
mod wqe;

pub use cqe::{Cqe, Cqe64, Cqe64Roce, CqeOpcode, CqeSyndrome, ErrCqe};
pub use eqe::{
    Eqe, EqeComp, EqeCqErr, EqePortState, EqeQpSrq, Event, EventType, PortChange, QueueType,
    USER_INDEX_LEN,
};
pub use init::InitSeg;
pub use roce::{
    RoceAddrLayout, RoceL3Caps, RoceL3HeaderType, RoceL3Type, RoceVersion, RoceVersionCaps,
};
pub use umr::{AccessMode, Klm, MkeySeg, Mtt, UmrFlags, WqeUmrCtrlSeg};
pub use walk::{Segment, Segments, SendQueue};
pub use wqe::{
    Av, ChecksumFlags, CompletionMode, FenceMode, SendOpcode, SwpFlags, WqeAtomicSeg, WqeCtrlSeg,
    WqeDataSeg, WqeEthSeg, WqeEthSegVlan, WqeInlineSeg, WqeRaddrSeg, WqeXrcSeg,
};
