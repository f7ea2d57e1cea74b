//! Reads pcap and pcapng, and writes pcap. A fuzz target includes this module too.

mod link;
mod read;
mod write;

pub use link::Content;
pub use read::{Reader, is_capture};
pub use write::Writer;
