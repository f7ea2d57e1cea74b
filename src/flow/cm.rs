//! Follows the CM exchanges that make, refuse and end connections.

use foldhash::HashMap;

use super::connections::{Connections, MAX_FLOWS};
use super::incident::{Cause, Incident, IncidentKind};
use super::key::{Key, Path};
use super::report::{Flow, Outcome};
use super::step::Moment;
use super::terms::Terms;
use crate::mad::{
    CmDrep, CmDreq, CmMra, CmRej, CmRep, CmReq, CmRtu, CmSidrRep, CmSidrReq, Mad, SidrStatus,
};
use crate::packet::Packet;

/// Exchanges that never complete must not fill the memory.
const MOST_EXCHANGES: usize = MAX_FLOWS;

/// What a CM message says.
#[derive(Clone, Copy, Debug)]
pub(super) enum Says {
    Request(CmReq),
    Reply(CmRep),
    Lookup,
    /// The answer to a lookup, with the queue pair that it gives.
    Found(u32),
    Refusal(Cause),
    /// A DREQ, with its receiver's queue pair.
    Disconnect(u32),
    /// An RTU.
    Ready,
    /// An MRA or a DREP.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Message {
    pub(super) says: Says,
    /// What its sender calls the exchange, and what its receiver does.
    pub(super) local_id: Option<u32>,
    pub(super) remote_id: Option<u32>,
}

impl Message {
    pub(super) fn of(packet: &Packet<'_>) -> Option<Self> {
        let mad = Mad::from_packet(packet).ok()?;
        let asks = |says, id| Self { says, local_id: Some(id), remote_id: None };
        let answers = |says, id| Self { says, local_id: None, remote_id: Some(id) };
        let between = |says, local, remote| Self { remote_id: Some(remote), ..asks(says, local) };
        Some(if let Ok(it) = mad.attribute::<CmReq>() {
            asks(Says::Request(it), it.local_comm_id)
        } else if let Ok(it) = mad.attribute::<CmRep>() {
            between(Says::Reply(it), it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmRtu>() {
            between(Says::Ready, it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmRej>() {
            between(Says::Refusal(Cause::Reason(it.reason)), it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmDreq>() {
            between(Says::Disconnect(it.remote_qpn_or_eecn), it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmDrep>() {
            between(Says::Other, it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmMra>() {
            between(Says::Other, it.local_comm_id, it.remote_comm_id)
        } else if let Ok(it) = mad.attribute::<CmSidrReq>() {
            asks(Says::Lookup, it.request_id)
        } else {
            let it = mad.attribute::<CmSidrRep>().ok()?;
            match it.status {
                SidrStatus::SUCCESS => answers(Says::Found(it.qpn), it.request_id),
                status => answers(Says::Refusal(Cause::Status(status)), it.request_id),
            }
        })
    }
}

/// A REQ, a REP or a SIDR_REQ whose answer has not come.
#[derive(Clone, Debug)]
struct Question {
    /// The flow of CM messages that it is in.
    flow: usize,
    asked: Moment,
    was_resent: bool,
    request: Option<Box<CmReq>>,
}

/// What CM has said of one direction of a connection.
#[derive(Clone, Copy, Debug)]
pub(super) struct Granted {
    ids: [u32; 2],
    pub(super) peer_qp: u32,
    pub(super) terms: Terms,
}

/// What CM has to add to a flow.
#[derive(Debug, Default)]
struct Story {
    events: Vec<Incident>,
    left_out: u64,
    ids: Option<[u32; 2]>,
    terms: Option<Terms>,
    outcome: Option<Outcome>,
}

#[derive(Debug, Default)]
pub(super) struct Cm {
    /// By the path that it took, and its sender's identifier.
    questions: HashMap<(Path, u32), Question>,
    /// For flows that have had no packet since.
    granted: HashMap<Key, Granted>,
    stories: HashMap<usize, Story>,
}

impl Cm {
    /// Takes what has been said of a flow that is about to start, and will have this index.
    pub(super) fn claim(&mut self, key: &Key, index: usize) -> Option<Granted> {
        let granted = self.granted.remove(key)?;
        self.stories.entry(index).or_default().ids = Some(granted.ids);
        Some(granted)
    }

    /// Takes a message in the flow `index`, which has this key.
    pub(super) fn add(
        &mut self,
        message: Message,
        key: Key,
        index: usize,
        now: Moment,
        flows: &mut Connections,
    ) {
        if self.questions.len() + self.granted.len() > 4 * MOST_EXCHANGES {
            self.questions.clear();
            self.granted.clear();
        }
        let path = key.path();
        let share = flows.event_share();
        let answered = message.remote_id.map(|id| (path.back(), id));
        let own = message.local_id.map(|id| (path, id));
        let mut take = |id: Option<(Path, u32)>| self.questions.remove(&id?);
        match message.says {
            Says::Request(request) => self.ask(own, index, now, Some(Box::new(request)), flows),
            Says::Lookup => self.ask(own, index, now, None, flows),
            Says::Reply(reply) => {
                if let Some(Question { flow, request: Some(request), .. }) = take(answered) {
                    self.connect(&request, &reply, path.back(), now, flows);
                    self.stories.entry(flow).or_default().terms =
                        Some(Terms::active(&request, &reply, now.frame));
                }
                self.ask(own, index, now, None, flows);
            }
            Says::Found(_) | Says::Ready => drop(take(answered)),
            Says::Refusal(cause) => {
                // The side that asked can also give up.
                let asker = take(answered).or(take(own)).map(|question| question.flow);
                let asker = asker.or(flows.current(&path.back().to(key.dest_qp))).unwrap_or(index);
                let incident = Incident::new(IncidentKind::Reject, now, None).because(cause);
                self.tell(asker, incident, share).outcome = Some(Outcome::Refused);
            }
            Says::Disconnect(qp) => {
                take(answered);
                take(own);
                let back =
                    || flows.current(&path.back().to(self.granted.get(&path.to(qp))?.peer_qp));
                let ended = flows.current(&path.to(qp)).or_else(back);
                let is_told =
                    |flow| self.stories.get(&flow).is_some_and(|it| !it.events.is_empty());
                if !ended.is_some_and(is_told) {
                    let incident = Incident::new(IncidentKind::Disconnect, now, None);
                    self.tell(ended.unwrap_or(index), incident, share);
                }
            }
            Says::Other => {
                let question = answered.and_then(|id| self.questions.get_mut(&id));
                question.into_iter().for_each(|question| question.was_resent = false);
            }
        }
    }

    fn ask(
        &mut self,
        id: Option<(Path, u32)>,
        flow: usize,
        now: Moment,
        request: Option<Box<CmReq>>,
        flows: &mut Connections,
    ) {
        let Some(id) = id else { return };
        let earlier = self.questions.get(&id).map(|question| question.asked);
        // Data can stand in for the RTU, so only a REQ that is resent is left unanswered.
        let was_resent = earlier.is_some() && request.is_some();
        self.questions.insert(id, Question { flow, asked: now, was_resent, request });
        if let Some(earlier) = earlier {
            let mut incident =
                Incident::new(IncidentKind::Resend, now, None).because(Cause::CmTimeout);
            incident.count = Some(1);
            incident.lost = flows.slots[flow].tracker.flow.lose(earlier.time, now.time);
            self.tell(flow, incident, flows.event_share());
        }
    }

    /// A REP that answers a REQ starts both directions afresh, even on queue pairs that were used before.
    fn connect(
        &mut self,
        request: &CmReq,
        reply: &CmRep,
        asked_on: Path,
        now: Moment,
        flows: &mut Connections,
    ) {
        let ids = [request.local_comm_id, reply.local_comm_id];
        let active = Terms::active(request, reply, now.frame);
        let passive = Terms::passive(request, reply, now.frame);
        for (key, peer_qp, terms) in [
            (asked_on.to(reply.local_qpn), request.local_qpn, active),
            (asked_on.back().to(request.local_qpn), reply.local_qpn, passive),
        ] {
            if let Some(old) = flows.current(&key) {
                if self.stories.get(&old).is_some_and(|story| story.ids == Some(ids)) {
                    continue;
                }
                flows.retire(old);
            }
            self.granted.insert(key, Granted { ids, peer_qp, terms });
        }
    }

    fn tell(&mut self, flow: usize, incident: Incident, share: usize) -> &mut Story {
        let story = self.stories.entry(flow).or_default();
        story.events.push(incident);
        if story.events.len() >= 2 * share {
            story.left_out += (story.events.len() - share) as u64;
            super::incident::thin(&mut story.events, share);
        }
        story
    }

    pub(super) fn finish(self, flows: &mut [Flow]) {
        for question in self.questions.values().filter(|question| question.was_resent) {
            flows[question.flow].outcome = Some(Outcome::Unanswered);
        }
        for (index, story) in self.stories {
            let flow = &mut flows[index];
            flow.events.extend(story.events);
            flow.events_left_out += story.left_out;
            flow.cm = flow.cm.or(story.terms);
            flow.outcome = story.outcome.or(flow.outcome);
        }
    }
}
