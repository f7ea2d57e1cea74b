//! What the command line and the Python package share: packets and tables by the names of their fields,
//! and the words that describe them.
//!
//! It is public only so that the bindings can reach it, and is outside the compatibility promise.
#![allow(missing_docs, missing_debug_implementations, reason = "it is no part of the API")]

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

use crate::packet::{Dialect, Link};
use crate::tunnel::{self, Skipped};

/// What a frame starts with, if it shows that: by a right CRC, or else by being RDMA over Ethernet.
pub fn link_of(dialect: &'static Dialect, frame: &[u8]) -> Option<Link> {
    let has_right_crc = |link: &Link| {
        dialect.parse(*link, frame).is_ok_and(|packet| {
            let report = packet.verify();
            [report.icrc_is_right(), report.vcrc_is_right()].contains(&Some(true))
        })
    };
    let is_ethernet = || tunnel::find(dialect, Link::Ethernet, frame).is_ok();
    [Link::InfiniBand, Link::Ip]
        .into_iter()
        .find(has_right_crc)
        .or_else(|| is_ethernet().then_some(Link::Ethernet))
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
    let other = link_of(dialect, frame).filter(|other| *other != link);
    let hint = other.map_or(String::new(), |other| format!(", but is one for the link `{other}`"));
    format!("{}the frame is no RDMA packet ({skipped}){hint}", cause.unwrap_or_default())
}
