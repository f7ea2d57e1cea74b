//! Finds the RDMA packet in a frame that a switch has mirrored or an overlay has carried.
//!
//! ```
//! use ibpack::header::Bth;
//! use ibpack::packet::{Dialect, Link};
//! use ibpack::tunnel;
//!
//! fn show(frame: &[u8]) -> ibpack::Result<()> {
//!     match tunnel::find(Dialect::STANDARD, Link::Ethernet, frame) {
//!         Ok(inner) => {
//!             inner.tunnels().for_each(|tunnel| print!("{tunnel} "));
//!             println!("PSN {}: {}", inner.packet().header::<Bth>()?.psn, inner.packet().verify());
//!         }
//!         Err(skipped) => println!("no RDMA, but {skipped}"),
//!     }
//!     Ok(())
//! }
//! ```
//!
//! A frame with no tunnel gives the packet that [`Packet::parse`](crate::packet::Packet::parse) does.
//! Verifying judges the inner packet alone, and not the checksums or lengths around it.

mod checksums;
mod headers;
mod kind;
mod layer;
mod search;
mod skipped;

pub use headers::*;
pub use kind::Tunnel;
pub use search::{Inner, MAX_DEPTH, find};
pub use skipped::Skipped;

pub(crate) use layer::{RUNS, SEGMENTS, UDP_PORTS};
pub(crate) use search::nested_frames;
