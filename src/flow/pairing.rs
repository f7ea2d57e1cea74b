//! Finds the requests that an answer is for, where no CM exchange says. No header names the queue pair that an
//! answer comes from.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::key::{Ends, Path, Tenant};
use super::order::NEAR;
use super::step::Step;
use crate::header::psn;

/// The most flows on either side of an answer's PSN that are weighed, so that a search takes no longer among many.
const WEIGHED: usize = 32;

/// The flows between two addresses among which a search looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// Linux and ConnectX make the UDP source port from both queue pairs, so it is the same both ways
    /// (`rdma_get_udp_sport` in Linux's ib_verbs.h).
    Port(Tenant, Option<u16>),
    Tenant(Tenant),
    /// An overlay may number its two directions differently.
    AnyTunnel,
}

/// A flow of requests that has not found its answers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub(super) path: Path,
    pub(super) port: Option<u16>,
    pub(super) first_psn: u32,
    pub(super) flow: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    ends: Ends,
    scope: Scope,
    first_psn: u32,
    flow: usize,
}

impl Offer {
    fn entries(self) -> impl Iterator<Item = Entry> {
        let Self { path: Path { ends, tenant }, port, first_psn, flow } = self;
        let in_tunnel = (tenant != Tenant::NONE).then_some(Scope::AnyTunnel);
        let scopes =
            [Scope::Port(tenant, port), Scope::Tenant(tenant)].into_iter().chain(in_tunnel);
        scopes.map(move |scope| Entry { ends, scope, first_psn, flow })
    }
}

/// What a search has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    Several,
    /// One flow fits, and has the answer's UDP source port.
    Sure(usize),
    /// One flow fits by its PSNs alone.
    Likely(usize),
}

#[derive(Debug, Default)]
pub(super) struct Offers {
    entries: BTreeSet<Entry>,
    /// The paths of the answers that have had the source port of their requests.
    keep_ports: HashSet<Path>,
}

impl Offers {
    pub(super) fn add(&mut self, offer: Offer) {
        self.entries.extend(offer.entries());
    }

    pub(super) fn remove(&mut self, offer: Offer) {
        for entry in offer.entries() {
            self.entries.remove(&entry);
        }
    }

    /// Notes that the two ends of this path give both directions of a connection one source port.
    pub(super) fn trust_ports(&mut self, path: Path) {
        self.keep_ports.extend([path, path.back()]);
    }

    /// Looks for the only flow that `fits` an answer which came along `path`.
    pub(super) fn find(&self, path: Path, answer: &Step, fits: impl Fn(usize) -> bool) -> Found {
        let Path { ends, tenant } = path.back();
        let search = |scope| self.search(ends, scope, answer.psn, &fits);
        let has_port =
            self.between(ends, Scope::Port(tenant, answer.port), 0, u32::MAX).next().is_some();
        match search(Scope::Port(tenant, answer.port)) {
            // The right requests are then yet to come, or are not in the capture.
            Found::Nothing if has_port || self.keep_ports.contains(&path) => return Found::Nothing,
            Found::Nothing => {}
            Found::Likely(flow) => return Found::Sure(flow),
            other => return other,
        }
        match search(Scope::Tenant(tenant)) {
            Found::Nothing if tenant != Tenant::NONE => search(Scope::AnyTunnel),
            found => found,
        }
    }

    /// The flow that waits for answers along `path`, if there is just one.
    pub(super) fn only(&self, path: Path) -> Option<usize> {
        let Path { ends, tenant } = path.back();
        let mut all = self.between(ends, Scope::Tenant(tenant), 0, u32::MAX);
        let only = all.next()?;
        all.next().is_none().then_some(only.flow)
    }

    /// The entries whose first PSNs are from `low` on and below `high`.
    fn between(
        &self,
        ends: Ends,
        scope: Scope,
        low: u32,
        high: u32,
    ) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let bound = |first_psn| Entry { ends, scope, first_psn, flow: 0 };
        self.entries.range(bound(low)..bound(high))
    }

    fn search(&self, ends: Ends, scope: Scope, psn: u32, fits: impl Fn(usize) -> bool) -> Found {
        let below = self.between(ends, scope, 0, psn + 1);
        let above = self.between(ends, scope, psn + 1, u32::MAX);
        // PSNs wrap, so the highest come before the lowest.
        let before = below.clone().rev().chain(above.clone().rev());
        let is_just_after =
            |it: &&Entry| (1..=NEAR as i32).contains(&psn::distance(psn, it.first_psn));
        let after = above.chain(below).take_while(is_just_after);
        let mut only: Option<&Entry> = None;
        for entry in before.clone().take(WEIGHED).chain(after.take(WEIGHED)) {
            if fits(entry.flow) && only.replace(entry).is_some_and(|it| it.flow != entry.flow) {
                return Found::Several;
            }
        }
        let Some(only) = only else { return Found::Nothing };
        // Flows that start at the same PSN and were not weighed may fit as well.
        match before.clone().nth(WEIGHED) {
            Some(unweighed) if unweighed.first_psn == only.first_psn => Found::Several,
            _ => Found::Likely(only.flow),
        }
    }
}
