//! Keeps the flows, and joins them into connections.
//!
//! A flow that has not found its other direction keeps a journal of its packets. When it has, both are followed
//! again from their start, so that the answers that came before explain the resends that they caused.

use foldhash::{HashMap, HashSet};

use super::incident::{Incident, IncidentKind};
use super::key::{Key, Path};
use super::mirror::Mirror;
use super::note::NoteKind;
use super::pairing::{Found, Offer, Offers};
use super::point::{Mark, Place};
use super::report::Flow;
use super::reuse::{self, Suspicion, Verdict};
use super::step::{Moment, Role, Step};
use super::timeouts::Hearing;
use super::tracker::{Peer, Tracker};

/// The most flows that are followed.
pub const MAX_FLOWS: usize = 1 << 16;
/// The most packets in all journals together.
const MOST_JOURNALLED: usize = 1 << 17;
/// The events that are kept are shared out among the flows, but each may have some.
const MOST_EVENTS: usize = 1 << 16;
const FEWEST_EVENTS: usize = 32;
/// So many answers must come before their PSNs alone pair a flow, since the right requests may yet appear.
const PATIENCE: u64 = 256;

#[derive(Debug)]
pub(super) struct Slot {
    pub(super) tracker: Tracker,
    pub(super) mirror: Mirror,
    pub(super) peer: Option<usize>,
    /// Whether a new connection has taken its key.
    pub(super) is_retired: bool,
    /// The flow whose suspicion holds this one's packets back.
    held_by: Option<usize>,
    /// It has this until it is paired, unless CM has named its peer or its transport has no answers.
    search: Option<Box<Search>>,
    /// The frame at which a queue pair that was used before started it.
    restart: Option<Moment>,
}

impl Slot {
    /// `in_doubt` has the paths whose requests may have drawn answers that are not paired.
    fn finish_requests(&mut self, in_doubt: &HashSet<Path>) {
        let flow = &mut self.tracker.flow;
        flow.events.extend(self.restart.map(|it| Incident::new(IncidentKind::Restart, it, None)));
        let hearing = match flow.peer_qp {
            Some(_) => Hearing::Answers(flow.ack_latency.map(|latency| latency.mean())),
            None if in_doubt.contains(&flow.key.path()) => Hearing::Unsure,
            None => Hearing::Nothing,
        };
        // A flow with answers of its own has its note already.
        let only_asks =
            self.search.as_ref().is_some_and(|it| it.offer.is_some() && it.answers == 0);
        if hearing == Hearing::Unsure && only_asks {
            flow.add_note(flow.frames[0], NoteKind::Unpaired, || {
                "it is not paired, so its losses and its end are not known".into()
            });
        }
        self.tracker.finish_requests(hearing);
    }
}

/// What a flow keeps while it looks for its other direction.
#[derive(Debug)]
struct Search {
    /// Every packet with its serial number, unless there was no room.
    journal: Option<Vec<(u64, Step)>>,
    offer: Option<Offer>,
    answers: u64,
    /// The first answer and the latest.
    samples: Option<[Step; 2]>,
    /// Whether several flows have fitted an answer.
    is_ambiguous: bool,
}

#[derive(Debug, Default)]
pub(super) struct Connections {
    pub(super) slots: Vec<Slot>,
    by_key: HashMap<Key, usize>,
    offers: Offers,
    /// For each queue pair that the user has paired, those that it may be connected to.
    given: HashMap<u32, Vec<u32>>,
    suspicions: HashMap<usize, Suspicion>,
    journalled: usize,
    serial: u64,
    /// The places of the packets, if someone wants them.
    pub(super) marks: Option<Vec<Mark>>,
}

impl Connections {
    pub(super) fn give_pair(&mut self, one: u32, other: u32) {
        self.given.entry(one).or_default().push(other);
        self.given.entry(other).or_default().push(one);
    }

    /// The flow that has this key now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn current(&self, key: &Key) -> Option<usize> {
        self.by_key.get(key).copied().filter(|&index| !self.slots[index].is_retired)
    }

    /// Ends a flow and its other direction, so that the next packet of either starts a new one.
    pub(super) fn retire(&mut self, index: usize) {
        self.release(index);
        for index in [Some(index), self.slots[index].peer].into_iter().flatten() {
            self.slots[index].is_retired = true;
            if let Some(offer) = self.slots[index].search.as_mut().and_then(|it| it.offer.take()) {
                self.offers.remove(offer);
            }
        }
    }

    /// Starts a flow. If it has a `peer_qp`, it looks for no other.
    pub(super) fn start(&mut self, flow: Flow, now: Moment) -> usize {
        let index = self.slots.len();
        let key = flow.key;
        let named = flow.peer_qp;
        let search = Search {
            journal: Some(Vec::new()),
            offer: None,
            answers: 0,
            samples: None,
            is_ambiguous: false,
        };
        self.slots.push(Slot {
            tracker: Tracker::new(flow),
            mirror: Mirror::default(),
            peer: None,
            is_retired: false,
            held_by: None,
            search: named.is_none().then(|| Box::new(search)),
            restart: self.by_key.insert(key, index).map(|_| now),
        });
        let given = self.given.get(&key.dest_qp).map_or(&[][..], Vec::as_slice);
        let peer_qps = if named.is_some() { named.as_slice() } else { given };
        let mut peers = peer_qps.iter().filter_map(|&qp| self.current(&key.path().back().to(qp)));
        if let Some(peer) = peers.find(|&peer| peer != index && self.slots[peer].peer.is_none()) {
            self.pair(index, peer);
        }
        index
    }

    /// Follows a packet of the flow `index`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, index: usize, step: &Step) -> Place {
        let slot = &self.slots[index];
        if let Some(holder) = slot.held_by {
            return self.hold(holder, index, step);
        }
        match (step.role, slot.peer) {
            (Role::Request, _) if reuse::is_suspect(&slot.tracker, step) => {
                self.suspect(index, step)
            }
            (Role::Answer, Some(peer)) if reuse::is_foreign(&self.slots[peer].tracker, step) => {
                self.add_foreign(index, step)
            }
            _ => self.apply(index, step),
        }
    }

    /// Counts a packet that `follow` follows, and that plays no part in pairing.
    #[cold]
    pub(super) fn add_apart(
        &mut self,
        index: usize,
        step: &Step,
        follow: impl FnOnce(&mut Flow) -> Place,
    ) -> Place {
        self.end_search(index);
        let tracker = &mut self.slots[index].tracker;
        tracker.add(index, step, None);
        let place = follow(&mut tracker.flow);
        self.mark(step, place);
        place
    }

    #[inline]
    fn apply(&mut self, index: usize, step: &Step) -> Place {
        if self.slots[index].search.is_some() {
            self.search(index, step);
        }
        let place = self.track(index, step);
        self.mark(step, place);
        place
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn track(&mut self, index: usize, step: &Step) -> Place {
        let both =
            self.slots[index].peer.map(|peer| (peer, self.slots.get_disjoint_mut([index, peer])));
        let place = match both {
            Some((peer_index, Ok([slot, peer]))) => {
                let peer = Peer { index: peer_index, tracker: &mut peer.tracker };
                slot.tracker.add(index, step, Some(peer))
            }
            _ => self.slots[index].tracker.add(index, step, None),
        };
        for index in [index, place.flow] {
            if self.slots[index].tracker.flow.events.len() > 2 * FEWEST_EVENTS {
                self.bound_events(index);
            }
        }
        place
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mark(&mut self, step: &Step, place: Place) {
        if let Some(marks) = &mut self.marks {
            marks.push(Mark { frame: step.moment.frame, time: step.moment.time.get(), place });
        }
    }

    pub(super) fn event_share(&self) -> usize {
        (MOST_EVENTS / self.slots.len().max(1)).max(FEWEST_EVENTS)
    }

    fn bound_events(&mut self, index: usize) {
        let share = self.event_share();
        let flow = &mut self.slots[index].tracker.flow;
        if flow.events.len() >= 2 * share {
            flow.keep_events(share);
        }
    }

    /// Takes a packet of a flow that is not paired, and pairs the flow if the packet allows.
    #[inline(never)]
    fn search(&mut self, index: usize, step: &Step) {
        let slot = &mut self.slots[index];
        let path = slot.tracker.flow.key.path();
        let Some(search) = &mut slot.search else { return };
        let is_new = search.answers == 0 && search.offer.is_none();
        if is_new && !step.is_reliable() && step.role != Role::Damaged {
            return drop(self.end_search(index));
        }
        if step.role == Role::Request && search.offer.is_none() && !slot.is_retired {
            let offer = Offer { path, port: step.port, first_psn: step.psn, flow: index };
            self.offers.add(*search.offer.insert(offer));
        }
        if step.role == Role::Answer {
            let count = search.answers + 1;
            // Flows that cannot be told apart must not cost a search for every packet.
            let is_due = count < 16 || count.is_multiple_of(count.next_power_of_two() / 8);
            let trusts_psns = count >= PATIENCE || self.journalled >= MOST_JOURNALLED / 2;
            if is_due && self.pair_by(index, step, trusts_psns) {
                return;
            }
        }
        let Some(search) = &mut self.slots[index].search else { return };
        if step.role == Role::Answer {
            search.answers += 1;
            search.samples.get_or_insert([*step; 2])[1] = *step;
        }
        if self.journalled >= MOST_JOURNALLED {
            self.journalled -= search.journal.take().map_or(0, |journal| journal.len());
        } else if let Some(journal) = &mut search.journal {
            self.serial += 1;
            self.journalled += 1;
            journal.push((self.serial, *step));
        }
    }

    fn end_search(&mut self, index: usize) -> Option<Box<Search>> {
        let search = self.slots[index].search.take()?;
        self.journalled -= search.journal.as_ref().map_or(0, Vec::len);
        search.offer.into_iter().for_each(|offer| self.offers.remove(offer));
        Some(search)
    }

    /// Whether the flows could be the two directions of a connection. A pair that was given has been made already.
    fn may_pair(&self, index: usize, other: usize, answer: &Step) -> bool {
        let [ours, theirs] = [index, other].map(|it| &self.slots[it].tracker.flow);
        let is_given = |flow: &Flow| self.given.contains_key(&flow.dest_qp);
        theirs.transport == answer.opcode.transport() && !is_given(ours) && !is_given(theirs)
    }

    fn find_requests(&self, index: usize, answer: &Step) -> Found {
        self.offers.find(self.slots[index].tracker.flow.key.path(), answer, |other| {
            self.may_pair(index, other, answer)
                && self.slots[other].tracker.requests.could_draw(answer)
        })
    }

    /// Pairs a flow with the only one whose requests its answer can be for, and says whether it has.
    fn pair_by(&mut self, index: usize, answer: &Step, trusts_psns: bool) -> bool {
        match self.find_requests(index, answer) {
            Found::Sure(other) => {
                if answer.port.is_some() {
                    self.offers.trust_ports(self.slots[index].tracker.flow.key.path());
                }
                self.pair(index, other);
            }
            Found::Likely(other) if trusts_psns => self.pair(index, other),
            Found::Several => {
                self.slots[index].search.iter_mut().for_each(|it| it.is_ambiguous = true)
            }
            Found::Likely(_) | Found::Nothing => {}
        }
        self.slots[index].peer.is_some()
    }

    fn pair(&mut self, one: usize, other: usize) {
        self.release(one);
        self.release(other);
        let is_free =
            |index: usize| self.slots[index].peer.is_none() && !self.slots[index].is_retired;
        if !is_free(one) || !is_free(other) {
            return;
        }
        self.slots[one].peer = Some(other);
        self.slots[other].peer = Some(one);
        let searches = [self.end_search(one), self.end_search(other)];
        if searches.iter().flatten().all(|search| search.answers == 0) {
            return;
        }
        let mut steps = Vec::new();
        let mut is_whole = true;
        for (index, search) in [one, other].into_iter().zip(&searches) {
            let journal = search.as_ref().and_then(|search| search.journal.as_ref());
            is_whole &= journal.is_some() || self.slots[index].tracker.flow.packets == 0;
            steps
                .extend(journal.into_iter().flatten().map(|(serial, step)| (*serial, index, step)));
        }
        if !is_whole {
            return self.catch_up([one, other], searches);
        }
        steps.sort_by_key(|(serial, ..)| *serial);
        for index in [one, other] {
            self.slots[index].tracker = self.slots[index].tracker.blank();
        }
        for (_, index, step) in steps {
            let place = self.track(index, step);
            if step.role == Role::Answer {
                self.mark(step, place);
            }
        }
    }

    /// Gives each flow the latest answer to it, when the earlier ones are no longer known.
    fn catch_up(&mut self, [one, other]: [usize; 2], searches: [Option<Box<Search>>; 2]) {
        for (asker, search) in [other, one].into_iter().zip(searches) {
            let Some(Search { samples: Some([_, latest]), answers, .. }) = search.as_deref() else {
                continue;
            };
            let Tracker { requests, flow, .. } = &mut self.slots[asker].tracker;
            requests.forget_silences(flow);
            requests.add_answer(latest, flow);
            flow.add_note(latest.moment.frame, NoteKind::PairedLate, || {
                format!("{answers} answers came before the other direction was found, and explain nothing")
            });
        }
    }

    #[cold]
    fn suspect(&mut self, index: usize, step: &Step) -> Place {
        self.suspicions.insert(index, Suspicion::new(index, &self.slots[index].tracker, step));
        self.set_holder(index, Some(index));
        self.hold(index, index, step)
    }

    fn set_holder(&mut self, index: usize, holder: Option<usize>) {
        for index in [Some(index), self.slots[index].peer].into_iter().flatten() {
            self.slots[index].held_by = holder;
        }
    }

    #[cold]
    fn hold(&mut self, holder: usize, index: usize, step: &Step) -> Place {
        let old = &self.slots[holder].tracker;
        let Some(suspicion) = self.suspicions.get_mut(&holder) else {
            return self.apply(index, step);
        };
        let place = suspicion.hold(index, step, old);
        match suspicion.judge(old) {
            Some(verdict) => self.resolve(holder, verdict).unwrap_or(place),
            None => place,
        }
    }

    /// Follows the packets of a flow that are held back, if any are.
    fn release(&mut self, index: usize) {
        if let Some(holder) = self.slots[index].held_by
            && let Some(suspicion) = self.suspicions.get(&holder)
        {
            self.resolve(holder, suspicion.judge_at_last(&self.slots[holder].tracker));
        }
    }

    /// Follows the held packets, and gives the place of the last.
    fn resolve(&mut self, holder: usize, verdict: Verdict) -> Option<Place> {
        let mut held = self.suspicions.remove(&holder)?.held;
        self.set_holder(holder, None);
        if let Verdict::NewConnection { is_answered } = verdict {
            self.retire(holder);
            let mut successors = Vec::new();
            for old in [Some(holder), self.slots[holder].peer].into_iter().flatten() {
                let Some((_, first)) = held.iter().find(|(index, _)| *index == old) else {
                    continue;
                };
                let new = self.succeed(old, first.moment);
                held.iter_mut().filter(|(index, _)| *index == old).for_each(|it| it.0 = new);
                successors.push(new);
            }
            if let ([one, other], true) = (&successors[..], is_answered) {
                self.pair(*one, *other);
            }
        }
        held.iter().map(|(index, step)| self.apply(*index, step)).last()
    }

    /// Starts a new flow with the key of one that has been retired.
    fn succeed(&mut self, old: usize, now: Moment) -> usize {
        let Flow { key, src, dst, ref tunnel, .. } = self.slots[old].tracker.flow;
        let new = self.start(Flow::new(key, [src, dst], tunnel.clone(), None), now);
        self.slots[new].mirror = self.slots[old].mirror.clone();
        new
    }

    /// Takes an answer that does not suit the flow's peer. Its queue pair may be connected to a new one.
    #[cold]
    fn add_foreign(&mut self, index: usize, answer: &Step) -> Place {
        let Found::Sure(asker) = self.find_requests(index, answer) else {
            return self.apply(index, answer);
        };
        let [old, new] =
            [self.slots[index].peer.unwrap_or(index), asker].map(|it| &self.slots[it].tracker);
        if new.flow.frames[0] < old.flow.frames[1] {
            return self.apply(index, answer);
        }
        self.retire(index);
        let new = self.succeed(index, answer.moment);
        self.apply(new, answer)
    }

    /// Pairs what only the whole input allows, by the ports first. Each pair that is made can leave another flow with
    /// one choice.
    fn pair_the_rest(&mut self) {
        const TRIES: usize = 8;
        let mut waiting = Vec::from_iter(0..self.slots.len());
        for round in 0..TRIES {
            let before = waiting.len();
            waiting.retain(|&index| {
                let samples = self.slots[index].search.as_ref().and_then(|search| search.samples);
                samples
                    .is_some_and(|it| !it.iter().rev().any(|it| self.pair_by(index, it, round > 0)))
            });
            if round > 0 && waiting.len() == before {
                break;
            }
        }
        // A receiver that expects quite another PSN answers with nothing but sequence NAKs.
        let mut unpaired_on: HashMap<Path, usize> = HashMap::default();
        let path = |slot: &Slot| slot.tracker.flow.key.path();
        waiting.iter().for_each(|&it| *unpaired_on.entry(path(&self.slots[it])).or_default() += 1);
        for index in waiting {
            let slot = &self.slots[index];
            if let Some(samples) = slot.search.as_ref().and_then(|search| search.samples)
                && samples.iter().all(Step::is_sequence_nak)
                && unpaired_on[&path(slot)] == 1
                && let Some(other) = self.offers.only(path(slot))
                && self.may_pair(index, other, &samples[0])
            {
                self.pair(index, other);
            }
        }
    }

    /// Notes the flows whose answers have found no requests, and gives the paths that those requests would take.
    fn note_unpaired(&mut self) -> HashSet<Path> {
        let mut paths = HashSet::default();
        for Slot { search, tracker, .. } in &mut self.slots {
            let Some(Search { samples: Some([first, _]), is_ambiguous, .. }) = search.as_deref()
            else {
                continue;
            };
            paths.insert(tracker.flow.key.path().back());
            let fitting = if *is_ambiguous { "several flows" } else { "no flow in the capture" };
            tracker.flow.add_note(first.moment.frame, NoteKind::Unpaired, || {
                format!("it is not paired, since its answers fit the requests of {fitting}")
            });
        }
        paths
    }

    pub(super) fn finish(&mut self) -> Vec<Flow> {
        (0..self.slots.len()).for_each(|index| self.release(index));
        self.pair_the_rest();
        let in_doubt = self.note_unpaired();
        for index in 0..self.slots.len() {
            if let Some(peer) = self.slots[index].peer {
                let Flow { dest_qp, mtu, .. } = self.slots[peer].tracker.flow;
                let tracker = &mut self.slots[index].tracker;
                tracker.flow.peer_qp = Some(dest_qp);
                tracker.borrow_mtu(mtu);
            }
            self.slots[index].finish_requests(&in_doubt);
        }
        let outcomes = Vec::from_iter(self.slots.iter().map(|slot| slot.tracker.flow.outcome));
        let slots = std::mem::take(&mut self.slots).into_iter();
        slots.map(|slot| slot.tracker.finish(slot.peer.and_then(|peer| outcomes[peer]))).collect()
    }
}
