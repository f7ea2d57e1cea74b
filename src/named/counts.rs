//! Counts what an input holds, and says what of it is not RDMA.

use std::collections::BTreeMap;
use std::fmt;

use super::plural;
use crate::capture::{Frame, Unsupported};
use crate::header::{EtherType, IpProtocol};
use crate::tunnel::{MAX_DEPTH, Skipped};

/// The most sorts of frame that a message lists.
const LISTED: usize = 16;
/// The most sorts that are told apart, since a file can have any number.
const COUNTED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Skipped(Skipped),
    Unsupported(Unsupported),
    Other,
}

pub struct FrameCounts {
    pub frames: u64,
    pub packets: u64,
    /// Whether the frames are pasted text, in which one that is not RDMA may be a misreading.
    pub is_text: bool,
    others: BTreeMap<Sort, u64>,
}

impl FrameCounts {
    pub fn new(is_text: bool) -> Self {
        Self { frames: 0, packets: 0, is_text, others: BTreeMap::new() }
    }

    #[inline]
    pub fn count(&mut self, frame: &Frame<'_>, is_rdma: bool) {
        self.frames += 1;
        if is_rdma { self.packets += 1 } else { self.count_other(frame) }
    }

    fn count_other(&mut self, frame: &Frame<'_>) {
        let sort = Sort::of(frame);
        let has_room = self.others.len() < COUNTED || self.others.contains_key(&sort);
        *self.others.entry(if has_room { sort } else { Sort::Other }).or_default() += 1;
    }

    /// The frames that may have been RDMA, in words.
    pub fn doubtful(&self) -> impl Iterator<Item = String> {
        let is_doubtful = |sort: &Sort| match sort {
            Sort::Skipped(skipped) => self.is_text || skipped.may_hide_rdma(),
            Sort::Unsupported(_) => true,
            Sort::Other => self.is_text,
        };
        self.others
            .iter()
            .filter(move |(sort, _)| is_doubtful(sort))
            .map(|(sort, count)| describe(sort, *count))
    }

    /// How many frames there are of each kind that is not RDMA.
    pub fn skipped(&self) -> BTreeMap<String, u64> {
        let mut kinds = BTreeMap::<_, u64>::new();
        for (sort, count) in &self.others {
            *kinds.entry(sort.name()).or_default() += count;
        }
        kinds
    }
}

impl Sort {
    fn name(self) -> String {
        match self {
            Self::Skipped(skipped) => skipped.to_string(),
            Self::Unsupported(_) => "unsupported_link".into(),
            Self::Other => "other".into(),
        }
    }

    fn of(frame: &Frame<'_>) -> Self {
        match (frame.link, frame.inner()) {
            (Err(unsupported), _) => Self::Unsupported(unsupported),
            (_, Some(Err(skipped))) => Self::Skipped(skipped),
            _ => Self::Other,
        }
    }
}

/// What a frame that is not RDMA is instead, in a word.
pub fn kind_of(frame: &Frame<'_>) -> String {
    Sort::of(frame).name()
}

fn describe(sort: &Sort, count: u64) -> String {
    let (frames, counted) = (plural(count, "frame"), |noun| plural(count, noun));
    match *sort {
        Sort::Skipped(Skipped::EtherType(code)) => {
            format!("{frames} with EtherType {}", EtherType(code))
        }
        Sort::Skipped(Skipped::IpProtocol(code)) => {
            format!("{frames} with IP protocol {}", IpProtocol(code))
        }
        Sort::Skipped(Skipped::Udp) => format!("{frames} of UDP to other ports"),
        Sort::Skipped(Skipped::Pause) => counted("pause frame"),
        Sort::Skipped(Skipped::Pfc) => counted("PFC pause frame"),
        Sort::Skipped(Skipped::Mpls) => counted("MPLS frame"),
        Sort::Skipped(Skipped::Fragment) => counted("IP fragment"),
        Sort::Skipped(Skipped::TooShort) => format!("{frames} too short to tell"),
        Sort::Skipped(Skipped::UnknownTunnel) => format!("{frames} in an unknown kind of tunnel"),
        Sort::Skipped(Skipped::TooDeep) => format!("{frames} in more than {MAX_DEPTH} tunnels"),
        Sort::Skipped(Skipped::Ipv6Extensions) => {
            format!("{frames} of RoCEv2 behind long IPv6 extension headers, which it forbids")
        }
        Sort::Skipped(_) | Sort::Other => format!("{frames} of other traffic"),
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
