//! Says what the flows in a sequence of packets did: their messages, losses, resends and violations.
//!
//! ```
//! use ibpack::flow::Flows;
//! use ibpack::header::{Bth, Framing, Opcode};
//! use ibpack::packet::{Builder, Envelope, Link, Packet};
//!
//! let mut flows = Flows::default();
//! for (number, psn) in [(1, 7), (2, 10)] {
//!     let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, psn);
//!     let frame = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)?.to_vec(b"hello")?;
//!     flows.add(number, None, &Packet::parse(Link::Ethernet, &frame)?)?;
//! }
//! let flow = &flows.finish()[0];
//! assert_eq!((flow.messages.send, flow.missing_psns, flow.gaps.unknown), (2, 2, 1));
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! Only what the packets prove is called a violation, so a capture may start anywhere, have one direction
//! alone, be cut or lack packets. The state of each flow is bounded.

mod message;
mod mirror;
mod order;
pub(crate) mod record;
mod report;
mod response;
#[cfg(test)]
mod tests;
mod tracker;

use std::time::Duration;

use foldhash::HashMap;

pub use crate::packet::address::Address;
pub use report::{Flow, Gaps, Latency, Messages, Violation, ViolationKind};

use self::message::{MtuSource, Step};
use self::mirror::Marks;
use self::tracker::{Answer, Tracker, UNKNOWN_LENGTH};
use crate::header::{AckClass, Aeth, Bth, Dc, NakCode, Operation, Reth, Syndrome, Transport};
use crate::mad::{CmRep, CmReq, Mad};
use crate::packet::Packet;
use crate::{Error, ErrorKind, Result};

/// The most flows that are followed.
pub const MAX_FLOWS: usize = 1 << 16;

/// A source and a destination.
pub(crate) type Ends = (u128, u128);

/// What tells one flow from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The addresses as numbers, which are much quicker to hash and to compare.
    pub(crate) ends: Ends,
    dest_qp: u32,
    /// A DC target hears from many senders, each with PSNs of its own.
    dc_qp: u32,
}

impl Key {
    #[inline]
    pub(crate) fn of(packet: &Packet<'_>, bth: &Bth) -> Self {
        let ends = Address::of(packet).map_or((0, 0), |[src, dst]| (src.to_bits(), dst.to_bits()));
        let dc = (bth.opcode.transport() == Transport::RD).then(|| packet.header::<Dc>().ok());
        Self { ends, dest_qp: bth.dest_qp, dc_qp: dc.flatten().map_or(0, |dc| dc.src_qp) }
    }
}

/// What a packet is to its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A request that has not been seen before.
    Request,
    /// The same or a READ response, after some that are missing.
    Gap,
    /// A request that has been seen before.
    Resent,
    /// A NAK or an RNR NAK.
    Nak,
    /// A congestion notification.
    Cnp,
    /// Any other response, a datagram, or a mirror's copy.
    Other,
}

/// Where a packet belongs on a chart of PSNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// The flow whose requests it belongs to or answers, as an index into what [`Flows::finish`] gives.
    pub flow: usize,
    /// Its PSN, counted on past the wrap. A CNP has none.
    pub position: Option<i64>,
    /// What it is.
    pub event: Event,
}

/// Follows packets one at a time. It starts with none.
#[derive(Debug, Default)]
pub struct Flows {
    trackers: Vec<Tracker>,
    by_key: HashMap<Key, usize>,
    /// The flows between two addresses that have not found their other direction.
    unpaired: HashMap<Ends, Vec<usize>>,
    /// The queue pair and the MTU of each REQ that awaits its REP, by its sender, receiver and identifier.
    requested: HashMap<(Ends, u32), (u32, Option<u32>)>,
    /// What CM has said of flows that have had no packet since.
    connected: HashMap<Key, Connection>,
}

#[derive(Clone, Copy, Debug)]
struct Connection {
    ids: [u32; 2],
    peer_qp: u32,
    mtu: Option<u32>,
}

impl Flows {
    /// Follows one packet. `frame` is the number by which a violation names it. A packet without a BTH
    /// belongs to no flow, and gives `None`.
    ///
    /// # Errors
    ///
    /// If the packet would start one flow more than [`MAX_FLOWS`].
    pub fn add(
        &mut self,
        frame: u64,
        time: Option<Duration>,
        packet: &Packet<'_>,
    ) -> Result<Option<Point>> {
        let Ok(bth) = packet.header::<Bth>() else { return Ok(None) };
        let key = Key::of(packet, &bth);
        let index = self.by_key.get(&key).copied().map_or_else(|| self.start(key, packet), Ok)?;
        // Each request that is resent can draw the very same answer, and at once.
        let may_repeat = bth.opcode.is_response()
            && self.trackers[index]
                .peer
                .map(|peer| &self.trackers[peer].flow)
                .is_some_and(|it| it.resent > 0 && it.mirror_copies == 0);
        let (tracker, operation) = (&mut self.trackers[index], bth.opcode.operation());
        let point = |flow, position, event| Ok(Some(Point { flow, position, event }));
        tracker.flow.packets += 1;
        tracker.add_time(time);
        // A flow's CNPs can all be alike, so that coming soon does not make one a copy.
        let trusted_time = time.filter(|_| !may_repeat && operation != Some(Operation::Cnp));
        let marks = Marks { ecn: packet.has_ecn_mark(), fecn: bth.fecn };
        if let Some(earlier) = tracker.mirror.original_of(packet, &bth, marks, trusted_time) {
            tracker.flow.mirror_copies += 1;
            // The mirroring switch may have set a mark between the two copies.
            tracker.flow.ecn_marks += u64::from(marks.ecn && !earlier.ecn);
            tracker.flow.fecn_marks += u64::from(marks.fecn && !earlier.fecn);
            return point(index, None, Event::Other);
        }
        tracker.flow.ecn_marks += u64::from(marks.ecn);
        tracker.flow.fecn_marks += u64::from(marks.fecn);
        tracker.flow.bad_icrcs += u64::from(packet.has_wrong_icrc());
        if operation == Some(Operation::Cnp) {
            tracker.flow.cnps += 1;
            return point(tracker.peer.unwrap_or(index), None, Event::Cnp);
        }
        let transport = bth.opcode.transport();
        if tracker.flow.transport == Transport::CNP {
            tracker.flow.transport = transport;
        }

        // Without its dialect, DC's headers would be misread as RD's.
        let is_known =
            operation.is_some() && (transport != Transport::RD || packet.header::<Dc>().is_ok());
        let len = packet.payload_len().filter(|_| is_known).map(|len| len as u32);
        let reth = packet.header::<Reth>().ok();
        let total =
            reth.filter(|_| operation == Some(Operation::RdmaWrite)).map(|reth| reth.dma_length);
        let step = Step { frame, psn: bth.psn, opcode: bth.opcode, len, total };
        if bth.opcode.is_response() && is_known {
            let syndrome = packet.header().map_or(Syndrome::ACK, |aeth: Aeth| aeth.syndrome);
            let is_cut = bth.opcode.has::<Aeth>() && packet.header::<Aeth>().is_err();
            return if is_cut {
                point(index, None, Event::Other)
            } else {
                Ok(Some(self.respond(index, step, syndrome, time)))
            };
        }
        if transport == Transport::UD || !is_known || operation == Some(Operation::Resync) {
            if !bth.opcode.is_response() {
                tracker.add_unordered(&step);
            }
            self.follow_cm(key.ends, packet);
            return point(index, None, Event::Other);
        }
        // A READ that was cut before its length field may have any length.
        let unknown = Reth { dma_length: UNKNOWN_LENGTH, ..Default::default() };
        let read = (operation == Some(Operation::RdmaReadRequest)).then(|| reth.unwrap_or(unknown));
        let (position, event) = tracker.add_request(&step, read, time);
        point(index, Some(position), event)
    }

    /// Every flow, in the order of their first packets.
    pub fn finish(mut self) -> Vec<Flow> {
        for index in 0..self.trackers.len() {
            if let (None, Some(answer)) =
                (self.trackers[index].peer, self.trackers[index].unpaired.1)
                && let Some(peer) = self.find_requester(index, answer)
            {
                self.trackers[peer].take_answer(answer);
            }
        }
        for index in 0..self.trackers.len() {
            self.trackers[index].peer.into_iter().for_each(|peer| self.share_mtu(index, peer));
        }
        self.trackers.into_iter().map(Tracker::finish).collect()
    }

    #[cold]
    fn start(&mut self, key: Key, packet: &Packet<'_>) -> Result<usize> {
        let index = self.trackers.len();
        if index == MAX_FLOWS {
            return Err(Error::new(ErrorKind::TooMany, &"flows").lengths(index + 1, MAX_FLOWS));
        }
        let (mut tracker, connection) = (
            Tracker::new(Flow::new(
                Address::of(packet).unwrap_or([Address::Lid(0); 2]),
                key.dest_qp,
            )),
            self.connected.remove(&key),
        );
        if let Some(Connection { ids, peer_qp, mtu }) = connection {
            (tracker.connection, tracker.flow.peer_qp, tracker.flow.mtu) =
                (Some(ids), Some(peer_qp), mtu);
        } else {
            self.unpaired.entry(key.ends).or_default().push(index);
        }
        self.trackers.push(tracker);
        let back =
            |it: Connection| Key { ends: (key.ends.1, key.ends.0), dest_qp: it.peer_qp, ..key };
        if let Some(&peer) = connection.and_then(|it| self.by_key.get(&back(it))) {
            self.pair(index, peer);
        }
        self.by_key.insert(key, index);
        Ok(index)
    }

    fn pair(&mut self, one: usize, other: usize) {
        for (index, peer) in [(one, other), (other, one)] {
            let peer_qp = self.trackers[peer].flow.dest_qp;
            let tracker = &mut self.trackers[index];
            (tracker.peer, tracker.flow.peer_qp) = (Some(peer), Some(peer_qp));
        }
    }

    #[inline]
    fn share_mtu(&mut self, one: usize, other: usize) {
        let mtu = self.trackers[one].flow.mtu.or(self.trackers[other].flow.mtu);
        for index in [one, other] {
            let flow = &mut self.trackers[index].flow;
            if flow.mtu.is_none() {
                (flow.mtu, flow.mtu_source) = (mtu, MtuSource::Peer);
            }
        }
    }

    fn respond(
        &mut self,
        index: usize,
        step: Step,
        syndrome: Syndrome,
        time: Option<Duration>,
    ) -> Point {
        let answer = Answer { psn: step.psn, syndrome, time };
        let requester = self.trackers[index].peer.or_else(|| {
            let (attempts, latest) = &mut self.trackers[index].unpaired;
            (*attempts, *latest) = (*attempts + 1, Some(answer));
            // Flows that cannot be told apart must not cost a search for every packet.
            let is_due =
                *attempts < 16 || attempts.is_multiple_of(attempts.next_power_of_two() / 8);
            is_due.then(|| self.find_requester(index, answer)).flatten()
        });
        let is_data = step.opcode.operation() == Some(Operation::RdmaReadResponse);
        let event = if is_data && syndrome.class() == AckClass::ACK {
            let (asker, skipped) = (
                requester.map(|it| &self.trackers[it]),
                self.trackers[index].responses.skipped(step.psn),
            );
            let total =
                asker.filter(|_| step.opcode.starts_message()).and_then(|it| it.read_len(step.psn));
            let asked = asker.map_or(0, |it| it.read_psns_among(skipped));
            let Tracker { responses, flow, .. } = &mut self.trackers[index];
            responses.add(&Step { total, ..step }, asked, flow)
        } else {
            self.trackers[index].add_acknowledgement(&step, syndrome)
        };
        let Some(requester) = requester else {
            return Point { flow: index, position: None, event };
        };
        self.share_mtu(index, requester);
        Point {
            flow: requester,
            position: Some(self.trackers[requester].take_answer(answer)),
            event,
        }
    }

    /// Pairs a flow with the only one in the other direction whose requests a response can answer.
    #[cold]
    fn find_requester(&mut self, index: usize, answer: Answer) -> Option<usize> {
        let Tracker { flow, connection: None, .. } = &self.trackers[index] else { return None };
        let is_sequence_nak = answer.syndrome.nak_code() == Some(NakCode::PSN_SEQUENCE_ERROR);
        let candidates = self.unpaired.get_mut(&(flow.dst.to_bits(), flow.src.to_bits()))?;
        candidates.retain(|&it| self.trackers[it].peer.is_none());
        let mut fitting = candidates.iter().copied().filter(|&it| {
            let Tracker { flow: theirs, order, .. } = &self.trackers[it];
            theirs.transport == flow.transport && order.covers(answer.psn, is_sequence_nak)
        });
        let requester = fitting.next().filter(|_| fitting.next().is_none())?;
        self.pair(index, requester);
        Some(requester)
    }

    /// A REP that answers a REQ starts both directions afresh, even on queue pairs that were used before.
    fn follow_cm(&mut self, (src, dst): Ends, packet: &Packet<'_>) {
        let Ok(mad) = Mad::from_packet(packet) else { return };
        // Exchanges that never complete must not fill the memory.
        if self.requested.len() + self.connected.len() > 4 * MAX_FLOWS {
            (self.requested, self.connected) = Default::default();
        }
        if let Ok(request) = mad.attribute::<CmReq>() {
            let mtu = request.path_mtu.bytes().ok().map(|mtu| mtu as u32);
            self.requested.insert(((src, dst), request.local_comm_id), (request.local_qpn, mtu));
        } else if let Ok(reply) = mad.attribute::<CmRep>()
            && let Some((active_qp, mtu)) =
                self.requested.remove(&((dst, src), reply.remote_comm_id))
        {
            let ids = [reply.remote_comm_id, reply.local_comm_id];
            for (ends, dest_qp, peer_qp) in
                [((src, dst), active_qp, reply.local_qpn), ((dst, src), reply.local_qpn, active_qp)]
            {
                let key = Key { ends, dest_qp, dc_qp: 0 };
                if self.by_key.get(&key).is_none_or(|&it| self.trackers[it].connection != Some(ids))
                {
                    self.by_key.remove(&key);
                    self.connected.insert(key, Connection { ids, peer_qp, mtu });
                }
            }
        }
    }
}
