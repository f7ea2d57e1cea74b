//! What a frame starts with, where nothing else says.

use crate::packet::{DialectRef, Link};
use crate::tunnel::{self, Skipped};

/// What a frame starts with, if it shows that: by a right CRC, or else by being RDMA over Ethernet.
pub fn link_of(dialect: DialectRef<'_>, frame: &[u8]) -> Option<Link> {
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
pub fn why_not_rdma(dialect: DialectRef<'_>, link: Link, frame: &[u8], skipped: Skipped) -> String {
    let cause = dialect.parse(link, frame).err().map(|error| format!("{error}; "));
    let other = link_of(dialect, frame).filter(|other| *other != link);
    let hint = other.map_or(String::new(), |other| format!(", but is one for the link `{other}`"));
    format!("{}the frame is no RDMA packet ({skipped}){hint}", cause.unwrap_or_default())
}
