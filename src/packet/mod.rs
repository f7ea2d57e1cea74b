//! Whole packets: parse, verify, build, patch and segment, on every framing.
//!
//! ```
//! use ibpack::header::{Bth, Framing, Opcode, Reth};
//! use ibpack::packet::{Builder, Envelope, Link, Packet};
//!
//! let bth = Bth::new(Opcode::RC_RDMA_WRITE_ONLY, 0x11, 7);
//! let reth = Reth { va: 0x1000, r_key: 0x1234, dma_length: 5, ..Default::default() };
//! let builder = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)?.with(reth)?;
//! let mut buf = [0; 128];
//! let len = builder.pack(b"hello", &mut buf)?;
//!
//! let packet = Packet::parse(Link::Ethernet, &buf[..len])?;
//! assert!(packet.verify().is_good());
//! assert_eq!(packet.header::<Reth>()?, reth);
//! assert_eq!(packet.payload(), b"hello");
//! # Ok::<(), ibpack::Error>(())
//! ```

#[cfg(feature = "std")]
pub(crate) mod address;
mod build;
mod classify;
mod const_offsets;
mod dialect;
mod envelope;
mod explain;
mod fill;
mod grh_area;
mod link;
mod offsets;
mod pack;
mod parse;
mod patch;
mod prepared;
mod problem;
mod reply;
mod report;
mod rules;
mod segment;
mod strict;
#[cfg(all(test, feature = "std"))]
mod tests;
mod ud;
mod update;
mod verify;
mod walk;

pub use build::{Builder, BuilderIn};
pub use envelope::{Envelope, Vlans};
pub use grh_area::GrhArea;
pub use link::Link;
pub use parse::Packet;
pub use patch::PacketMut;
pub use prepared::{Prepared, PreparedIn};
pub use problem::{Problem, ProblemKind};
pub use report::{Report, Verdict};
pub use segment::{Segment, Segments};
pub use ud::UdHeader;

#[cfg(feature = "owned")]
pub use crate::header::dialect::OwnedDialect;
pub use crate::header::dialect::{Dialect, DialectRef};

pub(crate) use pack::SegmentInfo;
#[cfg(any(feature = "arbitrary", feature = "cli"))]
pub(crate) use rules::WORD;
pub(crate) use rules::is_length;

use crate::table::rarely;

/// The bytes from `at` on, or none if there are not that many.
#[inline]
fn from(bytes: &[u8], at: usize) -> &[u8] {
    if let Some(rest) = bytes.get(at..) {
        return rest;
    }
    // A branch that is never taken costs less than the conditional moves of `unwrap_or`.
    rarely();
    &[]
}

#[inline]
fn from_mut(bytes: &mut [u8], at: usize) -> &mut [u8] {
    if let Some(rest) = bytes.get_mut(at..) {
        return rest;
    }
    rarely();
    &mut []
}

/// Copies `bytes` to `at`, where they are known to fit, and returns where they end.
#[inline]
fn put(buf: &mut [u8], at: usize, bytes: &[u8]) -> usize {
    if let Some(target) = from_mut(buf, at).get_mut(..bytes.len()) {
        target.copy_from_slice(bytes);
    }
    at.wrapping_add(bytes.len())
}

/// Packs `len` bytes into a new vector.
#[cfg(feature = "std")]
pub(crate) fn pack_to_vec(
    len: usize,
    pack: impl FnOnce(&mut [u8]) -> crate::Result<usize>,
) -> crate::Result<Vec<u8>> {
    let mut frame = vec![0; len];
    pack(&mut frame).map(|_| frame)
}
