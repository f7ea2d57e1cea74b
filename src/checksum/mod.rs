//! The ICRC, the VCRC and the Internet checksum.
//!
//! [`packet`](crate::packet) computes and checks all of these by itself. They are here for
//! programs that lay out their own packets.
//!
//! ```
//! assert_eq!(ibpack::checksum::vcrc(b"123456789"), [0x3d, 0x0a]);
//! ```

mod difference;
mod fcs;
mod icrc;
mod internet;
mod pieces;
mod vcrc;

pub use icrc::{ICRC_SIZE, icrc};
pub use internet::ipv4;
pub use pieces::Icrc;
pub use vcrc::{VCRC_SIZE, vcrc};

pub(crate) use difference::{effect_of_masks, icrc_difference, vcrc_difference};
pub(crate) use fcs::{fill_fcs, has_right_fcs};
#[cfg(feature = "schema")]
pub(crate) use icrc::POLYNOMIAL as ICRC_POLYNOMIAL;
pub(crate) use icrc::{extend_icrc, icrc_covers, start_icrc};
pub(crate) use internet::{Sum, ipv4_header, never_zero, of_ipv4, transport, udp_covers, updated};
pub(crate) use vcrc::{extend_vcrc, vcrc_after_word};
