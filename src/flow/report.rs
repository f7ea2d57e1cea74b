//! What a flow did.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::incident::{self, Incident};
use super::key::Key;
use super::note::{Note, NoteKind};
use super::record;
use super::step::Time;
use super::terms::Terms;
use super::violation::Violation;
use crate::header::{NakCode, Transport};
use crate::packet::address::Address;

/// The packets from one address to one queue pair: the sender's requests, and its responses to the
/// peer's. Mirror copies count among `packets` and `mirror_copies`, and nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flow {
    /// The sender.
    #[serde(serialize_with = "record::text")]
    pub src: Address,
    /// The receiver.
    #[serde(serialize_with = "record::text")]
    pub dst: Address,
    /// The receiver's queue pair.
    pub dest_qp: u32,
    /// The overlays that the flow is in, such as `vxlan 7`.
    pub tunnel: Option<String>,
    /// That of the first packet which is no CNP.
    #[serde(skip)]
    pub transport: Transport,
    #[serde(rename = "transport")]
    pub(crate) transport_name: String,
    /// The sender's own queue pair, if the other direction has been found.
    pub peer_qp: Option<u32>,
    /// The path MTU, if a CM exchange or a long message has shown it.
    pub mtu: Option<u32>,
    /// What CM negotiated. A flow of CM messages has what its sender was last granted.
    pub cm: Option<Terms>,
    /// How its requests ended, if it has any that expect an answer.
    pub outcome: Option<Outcome>,
    /// The time that its events cost. What two of them share counts once.
    #[serde(rename = "lost_ns", serialize_with = "record::nanos")]
    pub lost: Option<Duration>,
    /// All of the flow's packets.
    pub packets: u64,
    /// Those that are requests, resent ones included.
    pub requests: u64,
    /// The payload of requests and READ responses, each PSN counted once.
    pub bytes: u64,
    /// An estimate of the payload that was acknowledged although the capture lacks it.
    pub missed_bytes: u64,
    /// The time from the earliest packet to the latest, if they have times.
    #[serde(skip)]
    pub duration: Option<Duration>,
    /// The time over which requests and READ data came, without a pause that dwarfs the rest.
    #[serde(rename = "active_ns", serialize_with = "record::nanos")]
    pub active: Option<Duration>,
    /// The messages whose last packet was seen. One that was resent counts once.
    pub messages: Messages,
    /// The places where the requests or the READ responses skipped PSNs.
    pub gaps: Gaps,
    /// The PSNs that those gaps had when they were first seen. In MRC, those that were never seen whole.
    pub missing_psns: u64,
    /// Requests whose PSN had been seen before. In MRC, also those that say that they are resent.
    pub resent: u64,
    /// Requests that were seen in order and drew a sequence NAK, and so were lost after the capture point.
    pub lost_past_capture: u64,
    /// How often the requests went back after a silence that the capture shows to be a timeout.
    pub timeouts: u64,
    /// Packets that a mirror, another interface or the network has shown once more.
    pub mirror_copies: u64,
    /// ACKs, atomic ones included.
    pub acks: u64,
    /// NAKs other than RNR NAKs, and MRC's NACKs.
    pub naks: u64,
    /// NAKs that say that the receiver is not ready.
    pub rnr_naks: u64,
    /// The frame and the code of the first NAK that ends the connection.
    #[serde(serialize_with = "record::fatal_nak")]
    pub fatal_nak: Option<(u64, NakCode)>,
    /// Congestion notifications.
    pub cnps: u64,
    /// Packets whose IP header has ECN's mark, "congestion experienced".
    pub ecn_marks: u64,
    /// Packets whose BTH has `fecn`, with which an InfiniBand switch marks congestion.
    pub fecn_marks: u64,
    /// Packets whose ICRC is wrong. They are followed only if the cause is a known one.
    pub bad_icrcs: u64,
    /// The time from the end of a request to its answer, as the capture point saw it.
    #[serde(rename = "ack_latency_ns")]
    pub ack_latency: Option<Latency>,
    /// What only multipath RoCE has. Such a flow has no gaps, timeouts or violations.
    #[serde(rename = "mrc")]
    pub multipath: Option<Box<Multipath>>,
    /// The first [`MAX_VIOLATIONS`](Self::MAX_VIOLATIONS) violations.
    pub violations: Vec<Violation>,
    /// How many there are in all.
    pub violation_count: u64,
    /// What is odd, but proves no fault.
    pub notes: Vec<Note>,
    /// In the order of their frames. Of very many, these are the first, the last and the costliest.
    pub events: Vec<Incident>,
    /// How many others there were.
    pub events_left_out: u64,
    #[serde(skip)]
    pub(super) mtu_source: MtuSource,
    /// The end of the latest time that has been counted as lost.
    #[serde(skip)]
    lost_until: Time,
    /// Its first and last frames.
    #[serde(skip)]
    pub(super) frames: [u64; 2],
    #[serde(skip)]
    pub(super) key: Key,
}

/// What has shown a flow's MTU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MtuSource {
    Cm,
    /// Its own Firsts and Middles. `odd` is the length of the latest, if that was another MTU.
    Packets {
        odd: Option<u32>,
    },
    /// Only a flow that is taken for the other direction, so no length is judged by it.
    Peer,
}

impl Flow {
    /// The most violations of one flow that are kept.
    pub const MAX_VIOLATIONS: usize = 32;

    pub(super) fn new(
        key: Key,
        [src, dst]: [Address; 2],
        tunnel: Option<String>,
        cm: Option<Terms>,
    ) -> Self {
        Self {
            src,
            dst,
            dest_qp: key.dest_qp,
            tunnel,
            transport: Transport::CNP,
            transport_name: String::new(),
            multipath: None,
            peer_qp: None,
            mtu: cm.and_then(|terms| terms.mtu),
            cm,
            outcome: None,
            lost: None,
            packets: 0,
            requests: 0,
            bytes: 0,
            missed_bytes: 0,
            duration: None,
            active: None,
            messages: Messages::default(),
            gaps: Gaps::default(),
            missing_psns: 0,
            resent: 0,
            lost_past_capture: 0,
            timeouts: 0,
            mirror_copies: 0,
            acks: 0,
            naks: 0,
            rnr_naks: 0,
            fatal_nak: None,
            cnps: 0,
            ecn_marks: 0,
            fecn_marks: 0,
            bad_icrcs: 0,
            ack_latency: None,
            violations: Vec::new(),
            violation_count: 0,
            notes: Vec::new(),
            events: Vec::new(),
            events_left_out: 0,
            mtu_source: MtuSource::Cm,
            lost_until: Time::default(),
            frames: [0; 2],
            key,
        }
    }

    /// The rate of [`bytes`](Self::bytes) and [`missed_bytes`](Self::missed_bytes), if the flow was
    /// [`active`](Self::active) for any time.
    pub fn bits_per_second(&self) -> Option<f64> {
        let seconds = self.active.filter(|active| !active.is_zero())?.as_secs_f64();
        Some((self.bytes as f64 + self.missed_bytes as f64) * 8.0 / seconds)
    }

    /// The fields, and what follows from them.
    #[doc(hidden)]
    pub fn record(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Record<'a> {
            #[serde(flatten)]
            flow: &'a Flow,
            bits_per_second: Option<u64>,
        }
        Record { flow: self, bits_per_second: self.bits_per_second().map(|rate| rate as u64) }
    }

    pub(super) fn add_violation(&mut self, violation: Violation) {
        self.violation_count += 1;
        // Some are proved only by later packets.
        let place = self.violations.partition_point(|it| it.frame <= violation.frame);
        self.violations.insert(place, violation);
        self.violations.truncate(Self::MAX_VIOLATIONS);
    }

    pub(super) fn add_note(
        &mut self,
        frame: u64,
        kind: NoteKind,
        message: impl FnOnce() -> String,
    ) {
        match self.notes.iter_mut().find(|note| note.kind == kind) {
            Some(note) => note.count += 1,
            None => self.notes.push(Note { frame, kind, message: message(), count: 1 }),
        }
    }

    /// Counts a time as lost, and gives its length.
    pub(super) fn lose(&mut self, from: Time, until: Time) -> Option<Duration> {
        let whole = until.since(from)?;
        let new = until.since(from.max(self.lost_until))?;
        self.lost = Some(self.lost.unwrap_or_default().saturating_add(new));
        self.lost_until = self.lost_until.max(until);
        Some(whole)
    }

    pub(super) fn keep_events(&mut self, most: usize) {
        let before = self.events.len();
        incident::thin(&mut self.events, most);
        self.events_left_out += (before - self.events.len()) as u64;
        self.events.shrink_to(2 * most);
    }
}

/// How the requests of a flow ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Every request was acknowledged.
    Complete,
    /// The capture ends first, or cannot tell.
    Open,
    /// A request was resent, and no answer to it is in the capture.
    Unanswered,
    /// The last answer is an RNR NAK, sequence NAKs for its PSN aside.
    NotReady,
    /// A fatal NAK came.
    Failed,
    /// CM or SIDR said no to this flow's sender.
    Refused,
}

/// How many messages there were of each operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the operation that it is named after")]
pub struct Messages {
    pub send: u64,
    pub write: u64,
    pub read: u64,
    pub atomic: u64,
    pub flush: u64,
}

impl Messages {
    /// How many there were in all.
    pub const fn total(&self) -> u64 {
        self.send + self.write + self.read + self.atomic + self.flush
    }
}

/// The counts that only a flow of multipath RoCE has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Multipath {
    /// The ways that its WRITEs took, up to 65,536. They are told apart by the UDP
    /// source port, the flow label, and the destination and segments of any outer IP header.
    pub paths: u64,
    /// WRITEs that were seen trimmed, or were seen cut and drew a NACK for trimming.
    pub trimmed: u64,
    /// The SACKs that it sent.
    pub sacks: u64,
    /// The NACKs that it sent, by their reason, such as `trimmed` or `no_bitmap`. A reason without a name
    /// is there only if it was given, as `reason_3` and the like.
    pub nacks: BTreeMap<String, u64>,
    /// The probes that it sent.
    pub probes: u64,
}

impl Multipath {
    /// The most paths of one flow that are counted.
    pub(crate) const MAX_PATHS: usize = 1 << 16;
}

/// How many gaps there were, by whose loss they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gaps {
    /// Never filled, but acknowledged: the receiver got what the capture lacks.
    pub capture: u64,
    /// Followed by a sequence NAK, or by a resend from the gap on.
    pub network: u64,
    /// Filled later, with nothing sent again.
    pub reordered: u64,
    /// With nothing after it that tells.
    pub unknown: u64,
}

/// Times from a request to its answer. A request that was resent gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latency {
    /// How many were measured.
    pub samples: u64,
    /// The shortest.
    pub min: Duration,
    /// The longest.
    pub max: Duration,
    total: Duration,
}

impl Latency {
    /// Their mean.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.total.as_nanos() / u128::from(self.samples.max(1))) as u64)
    }

    #[inline]
    pub(super) fn add(so_far: &mut Option<Self>, sample: Duration) {
        let first = Self { samples: 0, min: sample, max: sample, total: Duration::ZERO };
        let latency = so_far.get_or_insert(first);
        latency.samples += 1;
        latency.min = latency.min.min(sample);
        latency.max = latency.max.max(sample);
        latency.total = latency.total.saturating_add(sample);
    }
}

/// In nanoseconds.
impl Serialize for Latency {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record {
            samples: u64,
            min: u64,
            mean: u64,
            max: u64,
        }
        let [min, mean, max] = [self.min, self.mean(), self.max].map(|time| time.as_nanos() as u64);
        Record { samples: self.samples, min, mean, max }.serialize(out)
    }
}
