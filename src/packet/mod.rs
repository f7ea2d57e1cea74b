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

// What a right packet is. The three rooms share these files, and none of them imports from a room.
mod const_offsets;
mod envelope;
mod fill;
mod link;
mod offsets;
mod problem;
mod refusal;
pub(crate) mod rules;
mod slices;
mod walk;

mod check;
mod read;
mod write;

#[cfg(all(test, feature = "std"))]
mod tests;

pub use check::report::{Report, Verdict};
pub use envelope::{Envelope, Vlans};
pub use link::Link;
pub use problem::{Problem, ProblemKind};
pub use read::grh_area::GrhArea;
pub use read::parse::Packet;
pub use write::build::{Builder, BuilderIn};
pub use write::patch::PacketMut;
pub use write::prepared::{Prepared, PreparedIn};
pub use write::segment::{Segment, Segments};
pub use write::ud::UdHeader;

#[cfg(feature = "owned")]
pub use crate::header::dialect::OwnedDialect;
pub use crate::header::dialect::{Definition, Dialect, DialectRef, Leeway};

/// What [`dialect!`](crate::dialect) expands to. Outside the compatibility promise.
#[doc(hidden)]
pub mod __private {
    pub use crate::header::dialect::bth::{BthRows, NO_OVERLAY, OpcodeNames};
}

pub(crate) use offsets::WORD;
pub(crate) use rules::is_length;
pub(crate) use write::pack::SegmentInfo;
#[cfg(feature = "std")]
pub(crate) use {read::address, slices::pack_to_vec};
