//! What the command line and the Python package share: packets and tables by the names of their fields,
//! and the words that describe them.
//!
//! It is public only so that the bindings can reach it, and is outside the compatibility promise.
#![allow(missing_docs, missing_debug_implementations, reason = "it is no part of the API")]

pub mod counts;
mod defaults;
pub mod descriptor;
pub mod dialect;
pub mod edit;
pub mod flow;
mod mad;
pub mod names;
pub mod recipe;
#[cfg(feature = "arbitrary")]
pub mod seeded;
pub mod summary;
pub mod value;

pub use self::defaults::envelope;
use crate::packet::{Dialect, Link, Packet};
use crate::tunnel::Skipped;

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a frame starts with: an LRH if one of its CRCs shows that, and otherwise Ethernet.
pub fn link_of(frame: &[u8]) -> Link {
    let is_native = Packet::parse(Link::InfiniBand, frame).is_ok_and(|packet| {
        let report = packet.verify();
        [report.icrc_is_right(), report.vcrc_is_right()].contains(&Some(true))
    });
    if is_native { Link::InfiniBand } else { Link::Ethernet }
}

/// Why a frame has no RDMA packet, with the field that shows it if there is one.
#[cold]
pub fn why_not_rdma(
    dialect: &'static Dialect,
    link: Link,
    frame: &[u8],
    skipped: Skipped,
) -> String {
    let cause = dialect.parse(link, frame).err().map(|error| format!("{error}; "));
    let hint = if link != link_of(frame) && link == Link::Ethernet {
        ", but is one for the link `infiniband`"
    } else {
        ""
    };
    format!("{}the frame is no RDMA packet ({skipped}){hint}", cause.unwrap_or_default())
}
