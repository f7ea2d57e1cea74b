//! bnxt_re (Broadcom NetXtreme RoCE), as Linux 6.1 lays it out.
//!
//! Everything is little-endian, so immediate data lies in the reverse of its wire order.

mod cqe;
mod size;
mod wqe;

pub use cqe::*;
pub use size::*;
pub use wqe::*;
