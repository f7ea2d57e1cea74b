//! The formats of captures: pcap and pcapng, and the link types within them.

pub(crate) mod blocks;
pub(crate) mod classic;
mod link;
pub(crate) mod parse;
pub(crate) mod pcapng;
pub(crate) mod write;
