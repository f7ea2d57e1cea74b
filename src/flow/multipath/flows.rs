//! Keeps the multipath flows, and finds the WRITEs that each one's answers are for.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::message::{Kind, Message};
use super::writes::Writes;
use crate::flow::incident::{Cause, Incident, IncidentKind};
use crate::flow::key::Path;
use crate::flow::note::NoteKind;
use crate::flow::pairing::{Found, Offer, Offers};
use crate::flow::point::{Place, Sort};
use crate::flow::report::{Flow, Multipath, Outcome};
use crate::flow::step::{Moment, Step};
use crate::header::mrc::NackReason;
use crate::header::{AckClass, NakCode};
use crate::rc::psn::Psn;

/// Twice the largest window that a SACK can announce. A WRITE from farther back is of a new connection.
const FARTHEST_BACK: i64 = 1 << 16;

#[derive(Debug, Default)]
struct State {
    writes: Writes,
    paths: HashSet<u64>,
    sacks: u64,
    probes: u64,
    /// By the number of the reason.
    nacks: BTreeMap<u8, u64>,
    /// The PSN of its highest transport ACK.
    acknowledged: Option<Psn>,
    fatal_nak: Option<FatalNak>,
    first_answer: Option<Moment>,
    peer: Option<usize>,
    /// It has this from its first WRITE until it is paired.
    offer: Option<Offer>,
}

#[derive(Clone, Copy, Debug)]
struct FatalNak {
    moment: Moment,
    psn: u32,
    code: NakCode,
}

impl State {
    fn add_ack(&mut self, step: &Step, flow: &mut Flow) -> Sort {
        let Some(syndrome) = step.aeth.map(|aeth| aeth.syndrome) else { return Sort::Other };
        if syndrome.class() == AckClass::ACK {
            let psn = self.acknowledged.map_or(Psn::new(step.psn), |last| last.nearest(step.psn));
            self.acknowledged = self.acknowledged.max(Some(psn));
            flow.acks += 1;
            return Sort::Ack;
        }
        flow.naks += 1;
        if let Some(code) = syndrome.nak_code().filter(|it| *it != NakCode::PSN_SEQUENCE_ERROR) {
            self.fatal_nak.get_or_insert(FatalNak { moment: step.moment, psn: step.psn, code });
        }
        Sort::Nak
    }

    fn counts(&self) -> Multipath {
        let reasons = (0..=u8::MAX).map(NackReason);
        let nacks = reasons.filter_map(|reason| match (reason.name(), self.nacks.get(&reason.0)) {
            (Some(name), count) => Some((name.to_lowercase(), count.copied().unwrap_or(0))),
            (None, count) => Some((format!("reason_{}", reason.0), *count?)),
        });
        Multipath {
            paths: self.paths.len() as u64,
            trimmed: self.writes.trimmed,
            sacks: self.sacks,
            nacks: nacks.collect(),
            probes: self.probes,
        }
    }

    fn outcome(&self, peer: Option<&Self>) -> Option<Outcome> {
        let (_, last) = self.writes.extent?;
        Some(match peer.map(|peer| (peer.fatal_nak, peer.acknowledged)) {
            Some((Some(_), _)) => Outcome::Failed,
            Some((_, Some(psn))) if last.nearest(psn.on_wire()) >= last => Outcome::Complete,
            _ => Outcome::Open,
        })
    }
}

/// The multipath flows, by their indices among all flows.
#[derive(Debug, Default)]
pub(in crate::flow) struct MultipathFlows {
    states: BTreeMap<usize, State>,
    /// The flows of WRITEs by their path and the low bits of their queue pair.
    writers: HashMap<(Path, u16), Vec<usize>>,
    offers: Offers,
}

impl MultipathFlows {
    /// If the packet starts a new connection on the queue pair of this flow, gives the flows that have ended.
    pub(in crate::flow) fn ended_by(
        &mut self,
        index: usize,
        step: &Step,
        message: &Message,
    ) -> Option<[Option<usize>; 2]> {
        let state = self.states.get_mut(&index)?;
        let (_, last) = state.writes.extent?;
        let is_write = matches!(message.kind, Kind::Write(_));
        if !is_write || last - last.nearest(step.psn) <= FARTHEST_BACK {
            return None;
        }
        state.offer.take().into_iter().for_each(|offer| self.offers.remove(offer));
        Some([Some(index), state.peer])
    }

    /// `given` is the other direction, if CM or the user has named it.
    pub(in crate::flow) fn add(
        &mut self,
        index: usize,
        given: Option<usize>,
        step: &Step,
        message: Message,
        flow: &mut Flow,
    ) -> Place {
        if let Some(given) = given {
            self.states.entry(index).or_default();
            self.join(index, given);
        }
        let state = self.states.entry(index).or_default();
        let (sort, queue_pairs) = match message.kind {
            Kind::Write(write) => {
                let path = flow.key.path();
                if state.writes.extent.is_none() && state.peer.is_none() {
                    self.writers.entry((path, flow.dest_qp as u16)).or_default().push(index);
                    let offer = Offer { path, port: None, first_psn: step.psn, flow: index };
                    self.offers.add(*state.offer.insert(offer));
                }
                if state.paths.len() < Multipath::MAX_PATHS {
                    state.paths.insert(message.path);
                }
                let sort = state.writes.add(step, write, flow);
                return Place { flow: index, psn: Some(state.writes.position(step.psn)), sort };
            }
            Kind::Ack => (state.add_ack(step, flow), None),
            Kind::Sack(queue_pairs) => {
                state.sacks += 1;
                (Sort::Ack, queue_pairs)
            }
            Kind::Nack(said) => {
                flow.naks += 1;
                said.iter().for_each(|(_, reason)| *state.nacks.entry(reason.0).or_default() += 1);
                (Sort::Nak, said.map(|(queue_pairs, _)| queue_pairs))
            }
            Kind::Probe => {
                state.probes += 1;
                (Sort::Other, None)
            }
            Kind::Other => (Sort::Other, None),
        };
        let unplaced = Place { flow: index, psn: None, sort: Sort::Other };
        if sort == Sort::Other {
            return unplaced;
        }
        state.first_answer.get_or_insert(step.moment);
        let known = state.peer;
        let Some(peer) = known.or_else(|| self.pair(index, step, queue_pairs, flow)) else {
            return unplaced;
        };
        let Some(State { writes, .. }) = self.states.get_mut(&peer) else { return unplaced };
        if let Kind::Nack(Some((_, NackReason::TRIMMED | NackReason::TRIMMED_AT_LAST_HOP))) =
            message.kind
        {
            writes.learn_of_trim(step.psn);
        }
        Place { flow: peer, psn: Some(writes.position(step.psn)), sort }
    }

    /// Pairs a flow with the WRITEs that its answer names, or else with the only ones that have its PSN.
    fn pair(
        &mut self,
        index: usize,
        answer: &Step,
        queue_pairs: Option<[u16; 2]>,
        flow: &Flow,
    ) -> Option<usize> {
        // Implementations differ on which of the two is whose, so the one that is not the receiver's is taken.
        let receiver = flow.dest_qp as u16;
        let sender = queue_pairs.filter(|it| it.contains(&receiver)).map(|[a, b]| a ^ b ^ receiver);
        let named = sender.and_then(|qp| self.writers.get_mut(&(flow.key.path().back(), qp)));
        let named = named.and_then(|writers| {
            writers.retain(|writer| self.states[writer].offer.is_some());
            if let [only] = writers[..] { Some(only) } else { None }
        });
        let by_psn = || {
            // Each packet can have another port.
            let mut answer = *answer;
            answer.port = None;
            let fits = |writer: usize| self.states[&writer].writes.spans(answer.psn);
            match self.offers.find(flow.key.path(), &answer, fits) {
                Found::Sure(writer) | Found::Likely(writer) => Some(writer),
                Found::Nothing | Found::Several => None,
            }
        };
        let peer = named.or_else(by_psn)?;
        self.join(index, peer);
        Some(peer)
    }

    fn join(&mut self, index: usize, peer: usize) {
        for (one, other) in [(index, peer), (peer, index)] {
            let Some(state) = self.states.get_mut(&one) else { continue };
            state.peer = Some(other);
            state.offer.take().into_iter().for_each(|offer| self.offers.remove(offer));
        }
    }

    /// Writes what each flow did.
    pub(in crate::flow) fn finish(self, flows: &mut [Flow]) {
        let unpaired = self.states.iter().filter(|(_, state)| state.peer.is_none());
        let answering = unpaired.filter(|(_, state)| state.first_answer.is_some());
        let in_doubt = HashSet::from_iter(answering.map(|(at, _)| flows[*at].key.path().back()));
        for (&index, state) in &self.states {
            let peer = state.peer.and_then(|peer| self.states.get(&peer));
            let peer_qp = state.peer.map(|peer| flows[peer].dest_qp);
            let flow = &mut flows[index];
            flow.peer_qp = flow.peer_qp.or(peer_qp);
            state.writes.report(flow);
            flow.outcome = state.outcome(peer);
            flow.fatal_nak = state.fatal_nak.map(|it| (it.moment.frame, it.code));
            // It is told with the WRITEs that it ends, if those are known.
            let ending = peer.map_or(state.fatal_nak, |peer| peer.fatal_nak);
            flow.events.extend(ending.map(|FatalNak { moment, psn, code }| {
                Incident::new(IncidentKind::FatalNak, moment, Some(Psn::new(psn)))
                    .because(Cause::Code(code))
            }));
            let may_be_answered =
                state.writes.extent.is_some() && in_doubt.contains(&flow.key.path());
            if flow.peer_qp.is_none() && (state.first_answer.is_some() || may_be_answered) {
                flow.add_note(flow.frames[0], NoteKind::Unpaired, || {
                    "it is not paired, since the answers fit the WRITEs of several flows or of none"
                        .into()
                });
            }
            flow.multipath = Some(Box::new(state.counts()));
            flow.transport_name = "mrc".into();
        }
    }
}
