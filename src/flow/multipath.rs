//! Follows multipath RoCE, whose packets come in any order and are resent one by one. No rule of
//! go-back-N holds for it, so it shares only the counts with the other flows.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::key::Path;
use super::point::{Place, Sort};
use super::report::{Flow, Multipath, Outcome};
use super::step::Step;
use crate::header::mrc::{self, Bits, NackReason, Neth, Seth};
use crate::header::{AckClass, Ipv4, Ipv6, NakCode, Operation};
use crate::packet::Packet;
use crate::rc::psn::Psn;
use crate::tunnel::{self, Inner};

/// The most runs of PSNs that a flow keeps. It then gives up on its oldest hole.
const MOST_RUNS: usize = 1 << 14;

/// What a packet says beyond its [`Step`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Message {
    kind: Kind,
    /// All that chooses its way through the network, mixed into one number.
    path: u64,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Write {
        is_resent: bool,
        is_trimmed: bool,
    },
    Ack,
    /// It has the low bits of both queue pairs, unless it is cut.
    Sack(Option<[u16; 2]>),
    Nack(Option<([u16; 2], NackReason)>),
    Probe,
    Other,
}

impl Message {
    #[cold]
    pub(super) fn of(packet: &Packet<'_>, step: &Step, tunnels: Option<&Inner<'_>>) -> Self {
        let kind = match packet.opcode() {
            mrc::MRC_SACK => {
                Kind::Sack(packet.header().ok().map(|it: Seth| [it.spdcid, it.dpdcid]))
            }
            mrc::MRC_NACK => {
                Kind::Nack(packet.header().ok().map(|it: Neth| ([it.spdcid, it.dpdcid], it.reason)))
            }
            mrc::MRC_PROBE => Kind::Probe,
            _ if step.is(Operation::Acknowledge) => Kind::Ack,
            _ if step.is(Operation::RdmaWrite) => Kind::Write {
                is_resent: packet.header().is_ok_and(|it: Bits| it.rtx),
                is_trimmed: packet.is_trimmed(),
            },
            _ => Kind::Other,
        };
        let label = packet.header().map_or(0, |ip: Ipv6| ip.flow_label);
        let route = tunnels.map_or(0, route);
        Self { kind, path: FixedState::default().hash_one((step.port, label, route)) }
    }
}

/// The outer destinations and segments of a packet, mixed into one number. A mirror's play no part.
fn route(inner: &Inner<'_>) -> u64 {
    let tunnels = inner.tunnels_with_pieces().filter(|(tunnel, _)| tunnel.only_routes());
    tunnels.flat_map(|(_, pieces)| pieces).flatten().fold(0, |so_far, piece| {
        let bytes = inner.frame().get(piece.start..piece.end).unwrap_or_default();
        let mix = FixedState::default();
        match piece.name {
            name if name == Ipv6::LAYOUT.name() => {
                mix.hash_one((so_far, Ipv6::dst.get(bytes).ok()))
            }
            name if name == Ipv4::LAYOUT.name() => {
                mix.hash_one((so_far, Ipv4::dst.get(bytes).ok()))
            }
            tunnel::SEGMENTS => mix.hash_one((so_far, bytes)),
            _ => so_far,
        }
    })
}

/// Whether the packet has one of MRC's opcodes, in a dialect that gives them MRC's headers.
#[inline(always)]
pub(super) fn is_multipath(packet: &Packet<'_>) -> bool {
    let dialect = packet.dialect();
    packet.opcode().transport() == mrc::MRC_SACK.transport()
        && dialect.info(packet.opcode()).is_redefined()
        && dialect.is_multipath()
}

#[derive(Debug, Default)]
struct State {
    counts: Multipath,
    paths: HashSet<u64>,
    /// By the number of the reason.
    nacks: BTreeMap<u8, u64>,
    /// The first and the last PSN of the WRITEs, trimmed ones included.
    extent: Option<(Psn, Psn)>,
    /// The ends of the runs of PSNs that have been seen whole, by their starts.
    runs: BTreeMap<Psn, Psn>,
    whole: u64,
    /// The low bits of the sender's own queue pair, as its SACKs and NACKs give them.
    own_qp: Option<u16>,
    /// The PSN of its highest transport ACK.
    acknowledged: Option<Psn>,
}

impl State {
    /// Adds a PSN to the runs, and says whether it is new.
    fn insert(&mut self, psn: Psn) -> bool {
        let before = self.runs.range(..=psn).next_back().map(|(start, end)| (*start, *end));
        let start = match before {
            Some((_, end)) if psn < end => return false,
            Some((start, end)) if psn == end => start,
            _ => psn,
        };
        let end = self.runs.remove(&(psn + 1)).unwrap_or(psn + 1);
        self.runs.insert(start, end);
        if self.runs.len() > MOST_RUNS
            && let (Some((start, _)), Some((_, end))) =
                (self.runs.pop_first(), self.runs.pop_first())
        {
            self.runs.insert(start, end);
        }
        self.whole += 1;
        true
    }

    fn report(&self) -> Multipath {
        let reasons = (0..=u8::MAX).map(NackReason);
        let nacks = reasons.filter_map(|reason| match (reason.name(), self.nacks.get(&reason.0)) {
            (Some(name), count) => Some((name.to_lowercase(), count.copied().unwrap_or(0))),
            (None, count) => Some((format!("reason_{}", reason.0), *count?)),
        });
        Multipath { paths: self.paths.len() as u64, nacks: nacks.collect(), ..self.counts }
    }

    fn position(&self, psn: u32) -> Psn {
        self.extent.map_or(Psn::new(psn), |(_, last)| last.nearest(psn))
    }

    fn add_write(
        &mut self,
        step: &Step,
        is_resent: bool,
        is_trimmed: bool,
        flow: &mut Flow,
    ) -> Sort {
        let psn = self.position(step.psn);
        let (first, last) = self.extent.unwrap_or((psn, psn));
        self.extent = Some((first.min(psn), last.max(psn)));
        flow.requests += 1;
        self.counts.trimmed += u64::from(is_trimmed);
        let is_new = !is_trimmed && self.insert(psn);
        if is_new {
            flow.bytes += u64::from(step.len.unwrap_or(0));
            flow.messages.write += u64::from(step.opcode.ends_message());
            if !step.opcode.ends_message() {
                flow.mtu = flow.mtu.or(step.len);
            }
        }
        let is_resent = is_resent || !(is_new || is_trimmed);
        flow.resent += u64::from(is_resent);
        if is_resent { Sort::Resent } else { Sort::Request }
    }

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
            flow.fatal_nak.get_or_insert((step.moment.frame, code));
        }
        Sort::Nak
    }

    /// Implementations differ on which of the two is whose, so the one that is not the receiver's is taken.
    fn learn_qp(&mut self, [one, other]: [u16; 2], flow: &Flow) {
        let receiver = flow.dest_qp as u16;
        if one == receiver || other == receiver {
            self.own_qp = Some(one ^ other ^ receiver);
        }
    }
}

/// The multipath flows, by their indices among all flows.
#[derive(Debug, Default)]
pub(super) struct MultipathFlows {
    states: BTreeMap<usize, State>,
    /// The flows of WRITEs by their path and the low bits of their queue pair, unless several share those.
    writers: HashMap<(Path, u16), Option<usize>>,
}

impl MultipathFlows {
    pub(super) fn add(
        &mut self,
        index: usize,
        step: &Step,
        message: Message,
        flow: &mut Flow,
    ) -> Place {
        let state = self.states.entry(index).or_default();
        let sort = match message.kind {
            Kind::Write { is_resent, is_trimmed } => {
                if state.extent.is_none() {
                    let key = (flow.key.path(), flow.dest_qp as u16);
                    self.writers.entry(key).and_modify(|it| *it = None).or_insert(Some(index));
                }
                if state.paths.len() < Multipath::MAX_PATHS {
                    state.paths.insert(message.path);
                }
                let sort = state.add_write(step, is_resent, is_trimmed, flow);
                return Place { flow: index, psn: Some(state.position(step.psn)), sort };
            }
            Kind::Ack => state.add_ack(step, flow),
            Kind::Sack(qps) => {
                state.counts.sacks += 1;
                qps.into_iter().for_each(|qps| state.learn_qp(qps, flow));
                Sort::Ack
            }
            Kind::Nack(said) => {
                flow.naks += 1;
                if let Some((qps, reason)) = said {
                    state.learn_qp(qps, flow);
                    *state.nacks.entry(reason.0).or_default() += 1;
                }
                Sort::Nak
            }
            Kind::Probe => {
                state.counts.probes += 1;
                Sort::Other
            }
            Kind::Other => Sort::Other,
        };
        match self.named_peer(index, flow).filter(|_| sort != Sort::Other) {
            Some(peer) => {
                Place { flow: peer, psn: Some(self.states[&peer].position(step.psn)), sort }
            }
            None => Place { flow: index, psn: None, sort: Sort::Other },
        }
    }

    /// The flow of WRITEs that this one's SACKs and NACKs name.
    fn named_peer(&self, index: usize, flow: &Flow) -> Option<usize> {
        *self.writers.get(&(flow.key.path().back(), self.states.get(&index)?.own_qp?))?
    }

    /// Pairs the flows that CM and the user have not, and writes what they did.
    pub(super) fn finish(self, flows: &mut [Flow]) {
        let by_key: HashMap<_, _> = self.states.keys().map(|&at| (flows[at].key, at)).collect();
        let mut on_path: HashMap<Path, Option<usize>> = HashMap::default();
        let carries_data = |(_, state): &(&usize, &State)| {
            state.extent.is_some() || state.acknowledged.is_some() || state.own_qp.is_some()
        };
        for (&index, _) in self.states.iter().filter(carries_data) {
            on_path
                .entry(flows[index].key.path())
                .and_modify(|it| *it = None)
                .or_insert(Some(index));
        }
        for (&index, state) in &self.states {
            let path = flows[index].key.path();
            let is_alone = on_path.get(&path) == Some(&Some(index)) && state.own_qp.is_none();
            let only = on_path.get(&path.back()).copied().flatten().filter(|other| {
                let theirs = self.states[other].extent.zip(state.acknowledged);
                is_alone
                    && theirs.is_some_and(|((first, last), ack)| {
                        (first..=last).contains(&last.nearest(ack.on_wire()))
                    })
            });
            if let Some(peer) = self.named_peer(index, &flows[index]).or(only)
                && flows[index].peer_qp.is_none()
                && flows[peer].peer_qp.is_none()
            {
                flows[index].peer_qp = Some(flows[peer].dest_qp);
                flows[peer].peer_qp = Some(flows[index].dest_qp);
            }
        }
        for (&index, state) in &self.states {
            let flow = &flows[index];
            let peer = flow.peer_qp.and_then(|qp| by_key.get(&flow.key.path().back().to(qp)));
            let has_failed = peer.is_some_and(|&peer| flows[peer].fatal_nak.is_some());
            let acknowledged = peer.and_then(|peer| self.states[peer].acknowledged);
            let flow = &mut flows[index];
            if let Some((first, last)) = state.extent {
                flow.missing_psns = ((last - first + 1) as u64).saturating_sub(state.whole);
                flow.outcome = Some(match acknowledged {
                    _ if has_failed => Outcome::Failed,
                    Some(psn) if last.nearest(psn.on_wire()) >= last => Outcome::Complete,
                    _ => Outcome::Open,
                });
            }
            flow.multipath = Some(Box::new(state.report()));
            flow.transport_name = "mrc".into();
        }
    }
}
