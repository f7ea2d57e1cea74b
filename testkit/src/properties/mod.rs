//! What must hold for any input. Each property takes raw bytes, so that the seeded tests and the
//! fuzz targets run the very same checks.

pub mod captures;
pub mod conversations;
pub mod descriptors;
pub mod dialects;
pub mod differential;
pub mod logs;
pub mod lso;
pub mod mads;
pub mod packets;
pub mod schemas;
pub mod sending;
pub mod tables;
pub mod text;
pub mod transport;
pub mod tunnels;
