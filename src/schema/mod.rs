//! Tables as data: read from JSON or a vendor's C header, and written as JSON, C, SystemVerilog,
//! Rust or a dissector for Wireshark.
//!
//! ```
//! use ibpack::schema::{self, Schema};
//!
//! let header = "struct mlx5_ifc_bell_bits { u8 reserved_at_0[0x8]; u8 queue[0x18]; };";
//! let mut schema = Schema::default();
//! schema.load("acme.h", header.as_bytes())?;
//!
//! let bell = schema.layout("bell")?;
//! assert_eq!(bell.dump(&[0, 0x12, 0x34, 0x56])?.to_string(), "bell.queue = 0x123456\n");
//! assert!(schema::systemverilog([bell]).contains("logic [23:0] queue;"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod describe;
pub(crate) mod dialect;
mod error;
mod export;
mod import;
mod loaded;
mod members;
mod model;

pub use dialect::built_in_dialect;
pub use error::{Error, ErrorKind};
pub use export::{c, json, rust, systemverilog, wireshark};
pub use loaded::Schema;
