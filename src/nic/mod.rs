//! The descriptors that drivers exchange with adapters.
//!
//! **These layouts were checked against the drivers' own headers and not against hardware.** Their
//! meanings come from how the drivers use each field.
//!
//! ```
//! use ibpack::nic::mlx5::{Cqe, CqeSyndrome};
//!
//! let mut bytes = [0; 64];
//! bytes[52..].copy_from_slice(&[0, 0, 0x88, 0x13, 0x10, 0, 0, 0x2a, 0, 7, 0, 0xd0]);
//! let Cqe::Error(cqe) = Cqe::unpack(&bytes)? else { panic!("a normal completion") };
//! assert_eq!((cqe.syndrome, cqe.qpn), (CqeSyndrome::REMOTE_ACCESS_ERR, 0x2a));
//! # Ok::<(), ibpack::Error>(())
//! ```

pub mod bnxt_re;
pub mod ibal;
pub mod mlx4;
pub mod mlx5;
pub mod shomron;
mod tail;

pub use tail::{HasTail, Tail, Tailed};

/// Descriptors come in units of this many bytes.
const UNIT: usize = 16;

/// Whether a consumer is on an odd pass round a ring, counting from 0. An empty ring has no passes.
#[inline]
fn on_odd_pass(consumed: u32, ring_entries: u32) -> Option<bool> {
    consumed.checked_div(ring_entries).map(|passes| passes % 2 == 1)
}
