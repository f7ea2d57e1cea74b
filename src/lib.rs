//! Pack, unpack and verify InfiniBand and RoCE packets from declarative field tables.
#![no_std]
#![forbid(unsafe_code)]

pub mod checksum;
mod error;
pub mod header;
pub mod lso;
pub mod mad;
pub mod nic;
pub mod packet;
pub mod table;

pub use error::{Error, ErrorKind, Result};
