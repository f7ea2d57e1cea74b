//! Picks the connections that have one queue pair at either end, with their CM exchanges.
//!
//! A REQ does not name the queue pair that will answer it, so an input is gone through twice.

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use super::cm::{Message, Says};
use super::key::{Key, Path, Tenant};
use super::multipath::is_multipath;
use super::report::Flow;
use crate::header::{Bth, Deth};
use crate::tunnel::Inner;

#[derive(Debug)]
pub(crate) struct Selection {
    qp: u32,
    /// The exchanges that name the queue pair, by each side's path and identifier.
    exchanges: HashSet<(Path, u32)>,
    /// The flows that carry those, and the datagrams that the queue pair sends.
    carriers: HashSet<Key>,
    /// The frames of each flow that is picked. A key that is used again may be picked for only some of them.
    frames: HashMap<Key, Vec<RangeInclusive<u64>>>,
}

impl Selection {
    pub(crate) fn new(qp: u32) -> Self {
        Self {
            qp,
            exchanges: HashSet::default(),
            carriers: HashSet::default(),
            frames: HashMap::default(),
        }
    }

    /// Takes a packet, the first time through.
    pub(crate) fn learn(&mut self, inner: &Inner<'_>) {
        let Some(key) = key_of(inner) else { return };
        let is_ours = match Message::of(&inner.packet()) {
            Some(message) => self.take_exchange(key.path(), &message),
            None => false,
        };
        if is_ours || self.sends(inner) {
            self.carriers.insert(key);
        }
    }

    /// Says which flows are picked. The flows that it shares with others are only if it has none of its own.
    pub(crate) fn pick(&mut self, flows: &[Flow]) -> Vec<bool> {
        let has_it = |flow: &Flow| flow.dest_qp == self.qp || flow.peer_qp == Some(self.qp);
        let picked = Vec::from_iter(flows.iter().map(has_it));
        for flow in flows.iter().filter(|flow| has_it(flow)) {
            self.frames.entry(flow.key).or_default().push(flow.frames[0]..=flow.frames[1]);
        }
        if picked.contains(&true) {
            return picked;
        }
        flows.iter().map(|flow| self.carriers.contains(&flow.key)).collect()
    }

    /// Whether a packet is picked, the second time through.
    pub(crate) fn has(&mut self, frame: u64, inner: &Inner<'_>) -> bool {
        let Some(key) = key_of(inner) else { return false };
        self.has_frame(&key, frame)
            || self.sends(inner)
            || Message::of(&inner.packet()).is_some_and(|it| self.take_exchange(key.path(), &it))
    }

    fn has_frame(&self, key: &Key, frame: u64) -> bool {
        let Some(ranges) = self.frames.get(key) else { return false };
        let place = ranges.partition_point(|range| *range.end() < frame);
        ranges.get(place).is_some_and(|range| range.contains(&frame))
    }

    fn sends(&self, inner: &Inner<'_>) -> bool {
        inner.packet().header().is_ok_and(|deth: Deth| deth.src_qp == self.qp)
    }

    /// Whether a message is of an exchange about the queue pair. If so, both its identifiers are from now on.
    fn take_exchange(&mut self, path: Path, message: &Message) -> bool {
        let local = message.local_id.map(|id| (path, id));
        let remote = message.remote_id.map(|id| (path.back(), id));
        // A REJ has 0 for an identifier that was never given.
        let is_refusal = matches!(message.says, Says::Refusal(_));
        let ids = [local, remote].into_iter().flatten().filter(|(_, id)| *id != 0 || !is_refusal);
        let is_ours = ids.clone().any(|id| self.exchanges.contains(&id))
            || match message.says {
                Says::Request(request) => request.local_qpn == self.qp,
                Says::Reply(reply) => reply.local_qpn == self.qp,
                Says::Found(qp) => qp == self.qp,
                Says::Disconnect(qp) => {
                    let is_only_ours =
                        self.exchanges.is_empty() && self.frames.contains_key(&path.to(qp));
                    qp == self.qp || is_only_ours
                }
                _ => false,
            };
        if is_ours {
            self.exchanges.extend(ids);
        }
        is_ours
    }
}

fn key_of(inner: &Inner<'_>) -> Option<Key> {
    let packet = inner.packet();
    Some(
        Key::of(&packet, &packet.header::<Bth>().ok()?)
            .within(Tenant::of(inner, is_multipath(&packet))),
    )
}
