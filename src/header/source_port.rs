//! How Linux chooses a RoCEv2 UDP source port. A receiver must accept any port at all.
//!
//! ```
//! use ibpack::header::source_port;
//!
//! let label = source_port::flow_label_from_qpns(0xab_cdef, 0x12_3456)?;
//! assert_eq!(source_port::from_flow_label(label)?, 0xc3c8);
//! # Ok::<(), ibpack::Error>(())
//! ```

use super::{Bth, Deth, Grh, Udp};
use crate::Result;

/// The lowest port that the rule gives.
pub const MIN: u16 = Udp::LOWEST_SOURCE_PORT;

const LABEL_MASK: u64 = Grh::flow_label.max();

/// The port for a flow label.
///
/// # Errors
///
/// If the label is wider than 20 bits.
#[doc(alias = "rdma_flow_label_to_udp_sport")]
pub fn from_flow_label(label: u32) -> Result<u16> {
    Grh::flow_label.check(label)?;
    Ok(MIN | ((label ^ (label >> 14)) & 0x3fff) as u16)
}

/// The flow label of a connection that was given none.
///
/// # Errors
///
/// If a number is wider than 24 bits.
#[doc(alias = "rdma_calc_flow_label")]
pub fn flow_label_from_qpns(local: u32, remote: u32) -> Result<u32> {
    Deth::src_qp.check(local)?;
    Bth::dest_qp.check(remote)?;
    let product = u64::from(local) * u64::from(remote);
    let folded = product ^ (product >> 20);
    Ok(((folded ^ (folded >> 40)) & LABEL_MASK) as u32)
}

/// The flow label that RDMA-CM derives from a connection's two ports.
pub const fn flow_label_from_ports(source: u16, destination: u16) -> u32 {
    ((31 * source as u64 + destination as u64) & LABEL_MASK) as u32
}
