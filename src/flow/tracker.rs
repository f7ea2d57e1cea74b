//! Follows one flow: its sender's requests, and its answers to the peer's.

use super::incident::{Cause, Incident, IncidentKind};
use super::message;
use super::point::{Place, Sort};
use super::rate::{Activity, Extent};
use super::record::transport_name;
use super::report::{Flow, MtuSource, Outcome};
use super::requests::{Requests, count_message};
use super::response::ReadResponses;
use super::step::{Role, Step};
use super::timeouts::Hearing;
use crate::header::{AckClass, NakCode, Operation, Syndrome, Transport};
use crate::rc::psn::Psn;

#[derive(Clone, Debug)]
pub(super) struct Tracker {
    pub(super) flow: Flow,
    pub(super) requests: Requests,
    responses: ReadResponses,
    extent: Extent,
    activity: Activity,
}

/// The other direction of a flow, and its index.
pub(super) struct Peer<'a> {
    pub(super) index: usize,
    pub(super) tracker: &'a mut Tracker,
}

impl Tracker {
    pub(super) fn new(flow: Flow) -> Self {
        Self {
            flow,
            requests: Requests::default(),
            responses: ReadResponses::default(),
            extent: Extent::default(),
            activity: Activity::default(),
        }
    }

    /// The same flow as it was before its first packet.
    pub(super) fn blank(&self) -> Self {
        let Flow { key, src, dst, ref tunnel, cm, .. } = self.flow;
        Self::new(Flow::new(key, [src, dst], tunnel.clone(), cm))
    }

    /// Whether it has had cause to go back, and no copy so far.
    #[inline]
    pub(super) fn recovers_unmirrored(&self) -> bool {
        let has_cause = self.flow.resent > 0 || self.requests.progress.prompt.is_some();
        has_cause && self.flow.mirror_copies == 0
    }

    /// Follows a packet of this flow, whose own index is `index`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, index: usize, step: &Step, peer: Option<Peer<'_>>) -> Place {
        self.count(step);
        let mut place = Place { flow: index, psn: None, sort: Sort::Other };
        match step.role {
            Role::Request => {
                self.add_work(step, !step.is_reliable() || self.requests.is_settled());
                let added = self.requests.add(step, &mut self.flow);
                if let Some(peer) = peer
                    && added.sort == Sort::Resent
                    && step.is(Operation::RdmaReadRequest)
                {
                    peer.tracker.responses.ask_again(step.psn, added.psns.end - added.psns.start);
                }
                place.psn = (added.sort != Sort::Other).then_some(added.psns.start);
                place.sort = added.sort;
            }
            Role::Answer => {
                place.sort = self.add_answer(step, peer.as_ref().map(|it| &*it.tracker));
                if let Some(Peer { index, tracker: peer }) = peer {
                    peer.borrow_mtu(self.flow.mtu);
                    place.flow = index;
                    place.psn = Some(peer.requests.add_answer(step, &mut peer.flow));
                }
            }
            Role::Unordered => {
                self.activity.add(step.moment.time, true);
                self.flow.requests += 1;
                count_message(step, &mut self.flow);
            }
            Role::Cnp => {
                self.flow.cnps += 1;
                place.flow = peer.map_or(index, |peer| peer.index);
                place.sort = Sort::Cnp;
            }
            Role::Multipath if step.is(Operation::RdmaWrite) => {
                self.activity.add(step.moment.time, true);
            }
            Role::Copy => self.flow.mirror_copies += 1,
            Role::Multipath | Role::Unreadable | Role::Damaged => {}
        }
        place
    }

    /// Counts what any packet can have.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&mut self, step: &Step) {
        let flow = &mut self.flow;
        if flow.packets == 0 {
            flow.frames[0] = step.moment.frame;
        }
        flow.frames[1] = step.moment.frame;
        flow.packets += 1;
        flow.ecn_marks += u64::from(step.marks.ecn);
        flow.fecn_marks += u64::from(step.marks.fecn);
        flow.bad_icrcs += u64::from(step.has_wrong_icrc && step.role != Role::Copy);
        if flow.transport == Transport::CNP && step.role != Role::Damaged {
            flow.transport = step.opcode.transport();
        }
        self.extent.add(step.moment.time);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_work(&mut self, step: &Step, was_idle: bool) {
        self.activity.add(step.moment.time, was_idle);
        message::learn_mtu(step, &mut self.flow);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_answer(&mut self, step: &Step, peer: Option<&Self>) -> Sort {
        let syndrome = step.aeth.map_or(Syndrome::ACK, |aeth| aeth.syndrome);
        if syndrome.class() != AckClass::ACK {
            return self.add_nak(step, syndrome, peer.is_some());
        }
        if !step.is(Operation::RdmaReadResponse) {
            self.flow.acks += 1;
            return Sort::Ack;
        }
        self.borrow_mtu(peer.and_then(|peer| peer.flow.mtu));
        self.add_work(step, step.opcode.starts_message());
        self.responses.add(step, peer.map(|peer| &peer.requests), &mut self.flow)
    }

    #[cold]
    fn add_nak(&mut self, step: &Step, syndrome: Syndrome, has_peer: bool) -> Sort {
        let flow = &mut self.flow;
        if syndrome.class() == AckClass::RNR_NAK {
            flow.rnr_naks += 1;
            return Sort::RnrNak;
        }
        let Some(code) = syndrome.nak_code() else {
            flow.acks += 1;
            return Sort::Other;
        };
        flow.naks += 1;
        if code != NakCode::PSN_SEQUENCE_ERROR && flow.fatal_nak.is_none() {
            flow.fatal_nak = Some((step.moment.frame, code));
            if !has_peer {
                // No other flow can tell how the connection ended.
                let psn = Some(Psn::new(step.psn));
                let incident = Incident::new(IncidentKind::FatalNak, step.moment, psn);
                flow.events.push(incident.because(Cause::Code(code)));
                self.requests.progress.has_failed = true;
            }
        }
        Sort::Nak
    }

    /// Takes the other direction's MTU, unless it has its own.
    #[inline]
    pub(super) fn borrow_mtu(&mut self, mtu: Option<u32>) {
        if self.flow.mtu.is_none() && mtu.is_some() {
            self.flow.mtu = mtu;
            self.flow.mtu_source = MtuSource::Peer;
        }
    }

    pub(super) fn finish_requests(&mut self, hearing: Hearing) {
        let is_reliable = self.flow.transport != Transport::UC;
        let hearing = if is_reliable { hearing } else { Hearing::Unsure };
        let last_acknowledged = self.requests.finish(hearing, is_reliable, &mut self.flow);
        if last_acknowledged.is_known() {
            self.activity.add(last_acknowledged, false);
        }
    }

    /// `peer` is how the other direction's requests ended.
    pub(super) fn finish(mut self, peer: Option<Outcome>) -> Flow {
        self.responses.finish(peer == Some(Outcome::Complete), &mut self.flow);
        self.flow.transport_name = transport_name(self.flow.transport);
        self.flow.duration = self.extent.length();
        self.flow.active = self.activity.length();
        self.flow
    }
}
