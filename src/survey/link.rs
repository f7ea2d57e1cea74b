//! What a frame starts with, where nothing else says.

use crate::frame::guess::Guesser;
use crate::packet::{DialectRef, Link};
use crate::tunnel::Skipped;

/// What a frame starts with, if it shows that by being RDMA.
pub fn link_of(dialect: DialectRef<'_>, frame: &[u8]) -> Option<Link> {
    Guesser { dialect, given: None }.link_of(frame)
}

/// Why a frame has no RDMA packet, with the field that shows it if there is one.
#[cold]
pub fn why_not_rdma(dialect: DialectRef<'_>, link: Link, frame: &[u8], skipped: Skipped) -> String {
    let cause = dialect.parse(link, frame).err().map(|error| format!("{error}; "));
    let other = link_of(dialect, frame).filter(|other| *other != link);
    let hint = other.map_or(String::new(), |other| format!(", but is one for the link `{other}`"));
    format!("{}the frame is no RDMA packet ({skipped}){hint}", cause.unwrap_or_default())
}
