//! Pack, unpack and verify InfiniBand and RoCE packets from declarative field tables.
//!
//! ```
//! use ibpack::header::Framing;
//! use ibpack::packet::{Envelope, Link, Packet, UdHeader};
//!
//! let mut header = UdHeader::new(Envelope::new(Framing::RoceV2Ipv4), None, 5)?;
//! header.bth.dest_qp = 0x12;
//! let mut buf = [0; 128];
//! let len = header.pack_packet(b"hello", &mut buf)?;
//!
//! let packet = Packet::parse(Link::Ethernet, &buf[..len])?;
//! assert!(packet.verify().is_good());
//! assert_eq!(packet.payload(), b"hello");
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! No input panics, no value is truncated, and unpacking then packing returns every byte. Without
//! features the crate needs neither `std` nor an allocator.
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` (default) | Run-time CPU detection for the ICRC, the `to_vec` methods, `mad::Transfers`, and `rc`: the two ends of a connection and their rules |
//! | `conversation` (default) | `conversation`: both directions of a connection, from a seed |
//! | `conform` | `conform`: tests your requester or responder against the rules of the transport |
//! | `fast-vcrc` | A faster VCRC for long native InfiniBand packets, through crc-fast |
//! | `owned` | `table::OwnedLayout` and `packet::OwnedDialect`, for what is made at run time |
//! | `schema` | `schema`: tables and dialects from JSON and C headers, and as C, JSON, SystemVerilog, Rust or a Wireshark dissector |
//! | `text` | `text` and `log`: read pasted hex and source literals, and explain the errors in logs |
//! | `capture` | `capture`: the frames of pcap, pcapng or text, and a capture writer |
//! | `flow` | `flow`: the messages, losses and violations in a sequence of packets |
//! | `named` | `named`: builds and changes packets by the names of their fields |
//! | `golden` | `compare` and `golden`: tests against other packets, or against committed ones |
//! | `arbitrary` | `interop::arbitrary`: generators and a mutator for fuzzers |
//! | `nom`, `deku`, `pnet` | The `interop` module of the same name |
//! | `cli` | The `ibpack` program |
#![cfg_attr(not(feature = "std"), no_std)]
#![forbid(unsafe_code)]
// The codec does not know which tools are built, so without them all, some of what it lends them is unused.
#![cfg_attr(not(all(feature = "cli", feature = "arbitrary")), allow(dead_code, unused_imports))]

// A module imports only from those above it.
mod error;

pub mod table;

pub mod header;

pub mod checksum;

pub mod packet;

pub mod tunnel;

pub mod lso;

pub mod mad;

pub mod nic;

pub mod inspect;

#[cfg(feature = "schema")]
pub mod schema;

#[cfg(feature = "text")]
#[cfg_attr(
    not(feature = "capture"),
    allow(dead_code, reason = "some of it serves `capture` alone")
)]
mod frame;

#[cfg(feature = "text")]
mod lines;

#[cfg(feature = "capture")]
mod pcap;

#[cfg(feature = "text")]
#[cfg_attr(
    not(feature = "capture"),
    allow(dead_code, reason = "some of it serves `capture` alone")
)]
pub mod text;

#[cfg(feature = "capture")]
pub mod capture;

#[cfg(feature = "capture")]
#[doc(hidden)]
pub mod survey;

#[cfg(feature = "golden")]
#[doc(hidden)]
pub mod file;

#[cfg(feature = "text")]
pub mod log;

#[cfg(feature = "std")]
pub mod rc;

#[cfg(feature = "conversation")]
pub mod conversation;

#[cfg(feature = "flow")]
pub mod flow;

#[cfg(feature = "conform")]
pub mod conform;

pub mod interop;

#[cfg(feature = "named")]
pub mod named;

#[cfg(feature = "golden")]
pub mod compare;

#[cfg(feature = "golden")]
pub mod golden;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use error::{Error, ErrorKind, Result};

/// Compiles the code in the README and the manual.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tables.md")]
#[doc = include_str!("../docs/packets.md")]
#[doc = include_str!("../docs/porting-from-linux.md")]
#[doc = include_str!("../docs/reading.md")]
#[doc = include_str!("../docs/fuzzing.md")]
#[doc = include_str!("../docs/flows.md")]
#[doc = include_str!("../docs/transport.md")]
#[doc = include_str!("../docs/conformance.md")]
#[doc = include_str!("../docs/tables-as-data.md")]
#[doc = include_str!("../docs/tunnels-and-dialects.md")]
#[doc = include_str!("../docs/golden-tests.md")]
#[doc = include_str!("../docs/nic-descriptors.md")]
#[doc = include_str!("../docs/management-datagrams.md")]
struct Manual;
