//! The ICRC, the VCRC and the Internet checksum.
//!
//! [`packet`](crate::packet) computes and checks all of these by itself. They are here for
//! programs that lay out their own packets.
//!
//! ```
//! assert_eq!(ibpack::checksum::vcrc(b"123456789"), [0x3d, 0x0a]);
//! ```

mod icrc;
mod internet;
mod vcrc;

pub use icrc::{ICRC_SIZE, icrc};
pub use internet::ipv4;
pub use vcrc::{VCRC_SIZE, vcrc};

pub(crate) use icrc::icrc_covers;
pub(crate) use internet::{Sum, ipv4_header, transport};
