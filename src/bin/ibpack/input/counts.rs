//! Counts what an input holds, to say so if none of it is RDMA.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use ibpack::header::{EtherType, IpProtocol};
use ibpack::packet::{Link, Packet};
use ibpack::{Error, ErrorKind};

use crate::capture::Content;

/// The most sorts of frame that a message lists.
const LISTED: usize = 6;
/// The most sorts that are told apart, since a file can have any number.
const COUNTED: usize = 256;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    EtherType(u16),
    Protocol(u8),
    Udp,
    Other,
    Fragment,
    TooShort,
    Unsupported(String),
}

#[derive(Default)]
pub(super) struct FrameCounts {
    pub(super) frames: u64,
    pub(super) packets: u64,
    others: BTreeMap<Sort, u64>,
}

impl FrameCounts {
    /// Counts a record. If it is RDMA, gives its number, link and place.
    pub(super) fn count(
        &mut self,
        content: Content,
        record: &[u8],
    ) -> Option<(u64, Link, Range<usize>)> {
        self.frames += 1;
        let sort = match content {
            Content::Frame(link, range) => match Packet::parse(link, &record[range.clone()]) {
                Ok(_) => {
                    self.packets += 1;
                    return Some((self.frames, link, range));
                }
                Err(error) => Sort::of(error),
            },
            Content::Unsupported(what) => Sort::Unsupported(what),
        };
        let has_room = self.others.len() < COUNTED || self.others.contains_key(&sort);
        *self.others.entry(if has_room { sort } else { Sort::Other }).or_default() += 1;
        None
    }

    /// The frames that may have been RDMA, in words.
    pub(super) fn doubtful(&self) -> impl Iterator<Item = String> {
        self.others.range(Sort::Fragment..).map(|(sort, count)| describe(sort, *count))
    }
}

impl Sort {
    fn of(error: Error) -> Self {
        match (error.kind(), error.field()) {
            (ErrorKind::Fragment, _) => Self::Fragment,
            (ErrorKind::ShortBuffer, _) => Self::TooShort,
            (_, Some("ethertype")) => Self::EtherType(error.found() as u16),
            (_, Some("protocol" | "next_header")) => Self::Protocol(error.found() as u8),
            (_, Some("dst_port")) => Self::Udp,
            _ => Self::Other,
        }
    }
}

fn describe(sort: &Sort, count: u64) -> String {
    let frames = crate::output::plural(count, "frame");
    match sort {
        Sort::EtherType(ethertype) => format!("{frames} with EtherType {}", EtherType(*ethertype)),
        Sort::Protocol(protocol) => format!("{frames} with IP protocol {}", IpProtocol(*protocol)),
        Sort::Udp => format!("{frames} of UDP to other ports"),
        Sort::Other => format!("{frames} of other traffic"),
        Sort::Fragment => crate::output::plural(count, "IP fragment"),
        Sort::TooShort => format!("{frames} too short to tell"),
        Sort::Unsupported(what) => format!("{frames} ({what})"),
    }
}

impl fmt::Display for FrameCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorts: Vec<_> = self.others.iter().collect();
        sorts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let listed: Vec<_> =
            sorts.iter().take(LISTED).map(|(sort, count)| describe(sort, **count)).collect();
        match sorts.len() {
            0 => f.write_str("no frames"),
            1..=LISTED => f.write_str(&listed.join(", ")),
            _ => write!(f, "{} and more", listed.join(", ")),
        }
    }
}
