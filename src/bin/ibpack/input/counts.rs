//! Counts what an input holds, to say so if none of it is RDMA.

use std::collections::BTreeMap;
use std::fmt;

use ibpack::capture::{Frame, Unsupported};
use ibpack::header::{EtherType, IpProtocol};
use ibpack::packet::Packet;
use ibpack::{Error, ErrorKind};

/// The most sorts of frame that a message lists.
const LISTED: usize = 6;
/// The most sorts that are told apart, since a file can have any number.
const COUNTED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    EtherType(u16),
    Protocol(u8),
    Udp,
    Other,
    Fragment,
    TooShort,
    Unsupported(Unsupported),
}

pub struct FrameCounts {
    pub frames: u64,
    pub packets: u64,
    /// Whether the frames are pasted text, in which one that is not RDMA may be a misreading.
    pub(super) is_text: bool,
    others: BTreeMap<Sort, u64>,
}

impl FrameCounts {
    pub(super) fn new(is_text: bool) -> Self {
        Self { frames: 0, packets: 0, is_text, others: BTreeMap::new() }
    }

    #[inline]
    pub fn count(&mut self, frame: &Frame<'_>, is_rdma: bool) {
        self.frames += 1;
        if is_rdma { self.packets += 1 } else { self.count_other(frame) }
    }

    fn count_other(&mut self, frame: &Frame<'_>) {
        let parsed = frame
            .link
            .map(|link| Packet::parse(link, frame.bytes).err().map_or(Sort::Other, Sort::of));
        let sort = parsed.unwrap_or_else(Sort::Unsupported);
        let has_room = self.others.len() < COUNTED || self.others.contains_key(&sort);
        *self.others.entry(if has_room { sort } else { Sort::Other }).or_default() += 1;
    }

    /// The frames that may have been RDMA, in words.
    pub(super) fn doubtful(&self) -> impl Iterator<Item = String> {
        let first = if self.is_text { Sort::EtherType(0) } else { Sort::Fragment };
        self.others.range(first..).map(|(sort, count)| describe(sort, *count))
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
