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

pub use cqe::*;
pub use eqe::*;
pub use init::InitSeg;
pub use roce::*;
pub use umr::*;
pub use walk::{Segment, Segments, SendQueue};
pub use wqe::*;
