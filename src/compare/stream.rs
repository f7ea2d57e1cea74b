//! Reads the two sides, and holds no more of them than it takes to bring them into step.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::align::{self, Keys};
use super::change::{Change, Error};
use super::judge::{Entry, Judge};
use super::record::Record;
use super::relative::{self, Origins, Sequence};

/// How many records of each side are aligned at a time, unless that does not bring them into step.
const WINDOW: usize = 1024;
/// The most bytes of one side that are held.
const MOST_HELD: usize = 2 << 30;

#[derive(Default)]
struct Side<'r> {
    held: VecDeque<Entry<'r>>,
    held_len: usize,
    count: usize,
    has_ended: bool,
    origins: Origins,
}

impl Side<'_> {
    fn let_go(&mut self, count: usize) {
        self.held_len -= self.held.drain(..count).map(|entry| weight(&entry)).sum::<usize>();
    }
}

pub(super) fn weight(entry: &Entry<'_>) -> usize {
    match &entry.record.bytes {
        std::borrow::Cow::Owned(bytes) => bytes.len() + size_of_val(entry),
        std::borrow::Cow::Borrowed(_) => 0,
    }
}

struct Stream<'c, 'r, 'f, E> {
    judge: Judge<'c>,
    sides: [Side<'r>; 2],
    next: &'f mut dyn FnMut(usize) -> Result<Option<Record<'r>>, E>,
    report: &'f mut dyn FnMut(Change) -> Result<(), E>,
}

pub(super) fn run<'r, E: From<Error>>(
    judge: Judge<'_>,
    by_flow: bool,
    next: &mut dyn FnMut(usize) -> Result<Option<Record<'r>>, E>,
    report: &mut dyn FnMut(Change) -> Result<(), E>,
) -> Result<[usize; 2], E> {
    let mut stream = Stream { judge, sides: Default::default(), next, report };
    if by_flow {
        stream.flow_by_flow()?
    } else {
        stream.in_order()?
    }

    let Stream { judge, sides, .. } = stream;
    let counts = sides.each_ref().map(|side| side.count);
    if counts == [0, 0] {
        return Err(Error::Nothing.into());
    }
    let is_unseen =
        |(index, _): &(usize, _)| !sides.iter().any(|side| side.origins.has_seen(*index));
    match judge.relative.iter().enumerate().find(is_unseen) {
        Some((_, name)) => Err(Error::from(relative::refusal(name, "no packet has it")).into()),
        None => Ok(counts),
    }
}

impl<E: From<Error>> Stream<'_, '_, '_, E> {
    fn in_order(&mut self) -> Result<(), E> {
        while self.fill(1)? {
            if self.starts_alike() {
                self.sides.iter_mut().for_each(|side| side.let_go(1));
                continue;
            }
            // Doubling keeps the work in proportion to what is settled in the end.
            let mut window = WINDOW;
            let settled = loop {
                self.fill(window)?;
                let is_all =
                    self.sides.iter().all(|side| side.has_ended && side.held.len() <= window);
                let [old, new] = self
                    .sides
                    .each_ref()
                    .map(|side| Vec::from_iter(0..side.held.len().min(window)));
                match self.settle([&old, &new], is_all)? {
                    Some(settled) => break settled,
                    None => window *= 2,
                }
            };
            self.sides.iter_mut().zip(settled).for_each(|(side, count)| side.let_go(count));
        }
        Ok(())
    }

    /// Reports on the first of the held records that are at `places`, and says how many of each side those
    /// are. Unless the places are all that there will be, it declines if they leave too much open.
    fn settle(&mut self, places: [&[usize]; 2], is_all: bool) -> Result<Option<[usize; 2]>, E> {
        let [old, new]: [Vec<Keys>; 2] = [0, 1].map(|side| {
            let held = &mut self.sides[side].held;
            places[side].iter().map(|place| self.judge.keys(&mut held[*place])).collect()
        });
        let mut pairs = align::align([&old, &new]);
        if !is_all && !old.is_empty() && !new.is_empty() {
            pairs.truncate(align::settled(&pairs));
            if pairs.len() < old.len().max(new.len()) / 2 {
                return Ok(None);
            }
        }
        for pair in &pairs {
            let entries = [0, 1]
                .map(|side| pair.places[side].map(|at| &self.sides[side].held[places[side][at]]));
            if let Some(change) = self.judge.change(entries) {
                (self.report)(change)?;
            }
        }
        Ok(Some([0, 1].map(|side| pairs.iter().filter(|pair| pair.places[side].is_some()).count())))
    }

    fn flow_by_flow(&mut self) -> Result<(), E> {
        let mut on_both_sides = HashSet::default();
        while self.fill(1)? && self.starts_alike() {
            let [old, new] =
                self.sides.each_ref().map(|side| self.judge.sequence(&side.held[0]).map(direction));
            if old != new {
                break;
            }
            on_both_sides.insert(old);
            self.sides.iter_mut().for_each(|side| side.let_go(1));
        }
        self.fill(usize::MAX)?;

        let mut indices = HashMap::default();
        let mut flows = Vec::new();
        for (index, side) in self.sides.iter().enumerate() {
            for (place, entry) in side.held.iter().enumerate() {
                let key = self.judge.sequence(entry).map(direction);
                let flow = *indices.entry(key).or_insert_with(|| {
                    flows.push(Flow {
                        places: Default::default(),
                        is_matched: on_both_sides.contains(&key),
                    });
                    flows.len() - 1
                });
                flows[flow].places[index].push(place);
            }
        }
        match_left_over(flows).iter().try_for_each(|flow| self.one_flow(flow))
    }

    fn one_flow(&mut self, flow: &Flow) -> Result<(), E> {
        let mut rest = flow.places.each_ref().map(Vec::as_slice);
        let mut window = WINDOW;
        while rest.iter().any(|side| !side.is_empty()) {
            let places = rest.map(|side| &side[..side.len().min(window)]);
            let is_all = rest.iter().all(|side| side.len() <= window);
            match self.settle(places, is_all)? {
                Some(settled) => {
                    rest = [0, 1].map(|side| &rest[side][settled[side]..]);
                    window = WINDOW;
                }
                None => window *= 2,
            }
        }
        Ok(())
    }

    /// Reads until each side holds this many or has ended, and says whether either holds any.
    fn fill(&mut self, count: usize) -> Result<bool, E> {
        for (index, side) in self.sides.iter_mut().enumerate() {
            while side.held.len() < count && !side.has_ended {
                let Some(record) = (self.next)(index)? else {
                    side.has_ended = true;
                    break;
                };
                let entry = self.judge.admit(record, side.count, &mut side.origins);
                side.count += 1;
                side.held_len += weight(&entry);
                side.held.push_back(entry);
                if side.held_len > MOST_HELD {
                    return Err(Error::OutOfStep.into());
                }
            }
        }
        Ok(self.sides.iter().any(|side| !side.held.is_empty()))
    }

    fn starts_alike(&mut self) -> bool {
        let [Some(old), Some(new)] = self.sides.each_ref().map(|side| side.held.front()) else {
            return false;
        };
        self.judge.is_alike(old, new)
    }
}

/// A flow's requests are in order, and so are its responses, but the two interleave freely.
fn direction(sequence: Sequence) -> (crate::flow::Key, bool) {
    (sequence.flow, sequence.is_response)
}

struct Flow {
    places: [Vec<usize>; 2],
    /// Whether both sides have had it, in packets that are no longer held.
    is_matched: bool,
}

/// Joins the flows that only the expected side has to those that only the actual side has, in order.
fn match_left_over(flows: Vec<Flow>) -> Vec<Flow> {
    let lacks = |flow: &Flow, side: usize| !flow.is_matched && flow.places[side].is_empty();
    let (added, mut flows): (Vec<_>, Vec<_>) = flows.into_iter().partition(|flow| lacks(flow, 0));
    let mut added = added.into_iter();
    for (missing, Flow { places: [_, new], .. }) in
        flows.iter_mut().filter(|flow| lacks(flow, 1)).zip(&mut added)
    {
        missing.places[1] = new;
    }
    flows.extend(added);
    flows
}
