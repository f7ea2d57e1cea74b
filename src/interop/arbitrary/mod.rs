//! Inputs for fuzzers: tables that always pack, and packets that are valid by construction.
//!
//! Every table of this crate implements [`Arbitrary`](arbitrary::Arbitrary), as do
//! [`UdHeader`](crate::packet::UdHeader), [`Frame`] and
//! [`FaultyFrame`]. A [`Generator`] restricts the framings and opcodes.
//!
//! ```
//! use arbitrary::Unstructured;
//! use ibpack::header::{Framing, Opcode};
//! use ibpack::interop::arbitrary::Generator;
//! use ibpack::packet::Packet;
//!
//! let generator = Generator::new().framings(&[Framing::RoceV2Ipv4]).opcodes(&[Opcode::RC_SEND_ONLY]);
//! let frame = generator.frame(&mut Unstructured::new(b"whatever the fuzzer supplies"))?;
//! assert!(Packet::parse(frame.link, &frame.bytes).unwrap().verify().is_good());
//! # Ok::<(), arbitrary::Error>(())
//! ```

mod fault;
mod generator;
mod mutate;
mod tables;

pub use fault::{Fault, FaultyFrame};
pub use generator::{Frame, Generator, GeneratorIn};
pub use mutate::{mutate, mutate_in};
pub use tables::table;
