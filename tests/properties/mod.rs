//! What must hold for any input. Each property takes raw bytes, so that the seeded tests and the
//! fuzz targets run the very same checks.
#![allow(dead_code, reason = "each fuzz target runs one property")]

pub mod descriptors;
pub mod differential;
pub mod lso;
pub mod mads;
pub mod packets;
pub mod sending;
pub mod tables;
