//! Counts what an input holds.

use std::collections::BTreeMap;
use std::fmt;

use super::content::{Content, Doubt, Traffic, is_unread_multipath};
use crate::frame::Frame;
use crate::header::Udp;
use crate::header::mrc::MRC_SACK;
use crate::packet::{Dialect, DialectRef, Packet};
use crate::tunnel::Skipped;

/// The most sorts of frame that a message lists.
const LISTED: usize = 16;
/// The most sorts that are told apart, since a file can have any number.
const COUNTED: usize = 256;

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// It displays as the other traffic.
#[derive(Debug, Default)]
pub struct FrameCounts {
    pub frames: u64,
    pub packets: u64,
    /// How many frames have no packet and may still be RDMA, and the number of the first with its doubt.
    pub doubtful: u64,
    pub first_doubt: Option<(u64, Doubt)>,
    /// The first frame that looks like multipath RoCE, and was not read as that.
    pub first_multipath: Option<u64>,
    others: BTreeMap<Traffic, u64>,
}

impl FrameCounts {
    /// Counts a frame, and says why it is in doubt if it is.
    #[inline]
    pub fn count(&mut self, frame: &Frame<'_>, packet: Option<&Packet<'_>>) -> Option<Doubt> {
        self.frames += 1;
        if let Some(packet) = packet {
            self.packets += 1;
            if has_unread_mrc_opcode(packet) {
                self.first_multipath.get_or_insert(frame.number);
            }
            return None;
        }
        self.count_other(frame)
    }

    /// Counts frames that each hold a packet.
    pub(crate) fn count_packets(&mut self, count: u64) {
        self.frames += count;
        self.packets += count;
    }

    fn count_other(&mut self, frame: &Frame<'_>) -> Option<Doubt> {
        let content = Content::of_frame(frame);
        if self.first_multipath.is_none()
            && matches!(content, Content::Doubtful(_))
            && !frame.dialect.is_multipath()
            && frame.link.is_ok_and(|link| is_unread_multipath(frame.dialect, link, frame.bytes))
        {
            self.first_multipath = Some(frame.number);
        }
        match content {
            Content::Doubtful(doubt) => {
                self.doubtful += 1;
                self.first_doubt.get_or_insert((frame.number, doubt));
            }
            Content::Other(traffic) => {
                let has_room = self.others.len() < COUNTED || self.others.contains_key(&traffic);
                let traffic = if has_room { traffic } else { Traffic::Unlisted };
                *self.others.entry(traffic).or_default() += 1;
            }
        }
        content.doubt()
    }

    /// How many frames of other traffic there are, by its name.
    pub fn skipped(&self) -> BTreeMap<String, u64> {
        let mut kinds = BTreeMap::<_, u64>::new();
        for (traffic, count) in &self.others {
            *kinds.entry(traffic.name()).or_default() += count;
        }
        kinds
    }

    /// The other traffic in which a user may have expected RDMA, in words.
    pub fn notable(&self) -> impl Iterator<Item = String> {
        let is_notable = |traffic: &Traffic| match *traffic {
            Traffic::Skipped(skipped) => Skipped::may_hide_rdma(skipped),
            Traffic::Unsupported(_) | Traffic::Iwarp => true,
            Traffic::Unlisted => false,
        };
        self.others.iter().filter(move |(traffic, _)| is_notable(traffic)).map(describe)
    }

    /// The frames that are in doubt, in words.
    pub fn doubts(&self) -> Option<String> {
        let (number, doubt) = self.first_doubt?;
        let frames = plural(self.doubtful, "frame");
        Some(format!("{frames} that may be RDMA and cannot be read (frame {number}: {doubt})"))
    }

    /// The port of RoCEv2 that was not read for want of a dialect, if that is the first doubt.
    pub fn other_port(&self) -> Option<u64> {
        let (_, Doubt::Damaged(damage)) = self.first_doubt? else { return None };
        damage.other_port()
    }

    /// What an input without a packet holds instead.
    pub fn lack(&self) -> String {
        let others = (self.frames == 0 || !self.others.is_empty()).then(|| self.to_string());
        let held = Vec::from_iter(others.into_iter().chain(self.doubts())).join(", and ");
        let is_iwarp = self.others.contains_key(&Traffic::Iwarp);
        format!(
            "no {} packet; it holds {held}",
            if is_iwarp { "InfiniBand or RoCE" } else { "RDMA" }
        )
    }
}

/// Whether a packet has an opcode of multipath RoCE, to which its own dialect gives no meaning.
#[inline]
pub fn has_unread_mrc_opcode(packet: &Packet<'_>) -> bool {
    let opcode = packet.opcode();
    opcode.transport() == MRC_SACK.transport()
        && DialectRef::from(Dialect::MRC).info(opcode).is_redefined()
        && !packet.dialect().info(opcode).is_redefined()
        && packet.header::<Udp>().is_ok()
}

fn describe((traffic, count): (&Traffic, &u64)) -> String {
    match traffic {
        Traffic::Skipped(Skipped::Pause) => plural(*count, "pause frame"),
        Traffic::Skipped(Skipped::Pfc) => plural(*count, "PFC pause frame"),
        Traffic::Skipped(Skipped::Mpls) => plural(*count, "MPLS frame"),
        Traffic::Skipped(Skipped::Fragment) => plural(*count, "IP fragment"),
        _ => format!("{} {traffic}", plural(*count, "frame")),
    }
}

impl fmt::Display for FrameCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorts = Vec::from_iter(&self.others);
        sorts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let listed = Vec::from_iter(sorts.iter().take(LISTED).copied().map(describe)).join(", ");
        match sorts.len() {
            0 => f.write_str("no frames"),
            1..=LISTED => f.write_str(&listed),
            _ => write!(f, "{listed} and more"),
        }
    }
}
