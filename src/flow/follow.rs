//! Takes packets one at a time, and hands each to its flow.

use std::time::Duration;

use super::cm::Cm;
use super::connections::{Connections, MAX_FLOWS};
use super::multipath::MultipathFlows;
use super::pause::Pauses;
use super::point::{Mark, Point, Sort};
use super::report::Flow;
use super::sighting::{Sighting, Watcher};
use super::step::{Role, Step};
#[cfg(feature = "capture")]
use crate::frame::Frame;
use crate::packet::Packet;
use crate::tunnel::Inner;
use crate::{Error, ErrorKind, Result};

/// Follows packets one at a time. It starts with none.
#[derive(Debug, Default)]
pub struct Flows {
    pub(crate) watcher: Watcher,
    pub(crate) follower: Follower,
}

/// The part of [`Flows`] that keeps the flows.
#[derive(Debug, Default)]
pub(crate) struct Follower {
    connections: Connections,
    cm: Cm,
    multipath: MultipathFlows,
    strays: u64,
}

/// All that [`Flows`] has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Every flow, in the order of their first packets.
    pub flows: Vec<Flow>,
    /// The pause frames, by sender and priority.
    pub pauses: Vec<Pauses>,
    /// The damaged packets that are in no flow, since no sound packet before them had their addresses.
    pub strays: u64,
}

impl Flows {
    /// Says that these two queue pairs are the ends of a connection, wherever two addresses have them both.
    /// Unless CM says otherwise, neither is then paired with any other.
    #[must_use]
    pub fn pair(mut self, one: u32, other: u32) -> Self {
        self.follower.connections.give_pair(one, other);
        self
    }

    /// Follows packets whatever their ICRC, for a sender that does not compute it yet or a capture whose
    /// addresses have been changed.
    #[must_use]
    pub const fn ignore_icrc(mut self) -> Self {
        self.watcher.ignores_icrc = true;
        self
    }

    /// Follows one packet. `frame` is the number by which events and violations name it.
    ///
    /// It gives `None` for a packet that belongs to no flow: one without a BTH, or a damaged one that would
    /// open a flow.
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
        let sighting = self.watcher.see(frame, time, packet, None, 0);
        self.follow(sighting)
    }

    /// The same for a packet that may be in tunnels, whose tenants are kept apart.
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add).
    pub fn add_inner(
        &mut self,
        frame: u64,
        time: Option<Duration>,
        inner: &Inner<'_>,
    ) -> Result<Option<Point>> {
        let sighting = self.watcher.see(frame, time, &inner.packet(), Some(inner), 0);
        self.follow(sighting)
    }

    /// The same for any frame of a capture. This also counts pause frames, and knows the copies of
    /// `tcpdump -i any` by their interfaces.
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add).
    #[cfg(feature = "capture")]
    pub fn add_frame(&mut self, frame: &Frame<'_>) -> Result<Option<Point>> {
        let sighting = self.watcher.see_frame(frame, frame.packet().as_ref());
        self.follow(sighting)
    }

    fn follow(&mut self, sighting: Option<Sighting>) -> Result<Option<Point>> {
        sighting.map_or(Ok(None), |mut sighting| self.follower.follow(&mut sighting))
    }

    /// Every flow, in the order of their first packets.
    pub fn finish(self) -> Vec<Flow> {
        self.summary().flows
    }

    /// The flows, and what belongs to none.
    pub fn summary(self) -> Summary {
        self.summary_with(drop)
    }

    /// `draw` gets the marks that are left.
    pub(crate) fn summary_with(self, draw: impl FnMut(Mark)) -> Summary {
        let mut follower = self.follower;
        let share = follower.connections.event_share();
        let mut flows = follower.connections.finish();
        follower.drain_marks().for_each(draw);
        follower.cm.finish(&mut flows);
        follower.multipath.finish(&mut flows);
        for flow in &mut flows {
            flow.keep_events(share);
            flow.notes.sort_by_key(|note| note.frame);
        }
        Summary { flows, pauses: self.watcher.pauses.finish(), strays: follower.strays }
    }
}

impl Follower {
    /// From now on, keeps the final place of each packet for [`drain_marks`](Self::drain_marks).
    pub(crate) fn keep_marks(&mut self) {
        self.connections.marks = Some(Vec::new());
    }

    pub(crate) fn drain_marks(&mut self) -> impl Iterator<Item = Mark> {
        self.connections.marks.iter_mut().flat_map(|marks| marks.drain(..))
    }

    pub(crate) fn follow(&mut self, sighting: &mut Sighting) -> Result<Option<Point>> {
        if sighting.multipath.is_some() {
            self.end_old_multipath(sighting);
        }
        let index = match self.connections.current(&sighting.key) {
            Some(index) => index,
            None if sighting.step.role == Role::Damaged => {
                self.strays += 1;
                return Ok(None);
            }
            None => self.start(sighting)?,
        };
        let step = &mut sighting.step;
        if step.role != Role::Damaged {
            let may_repeat = self.may_repeat(index, step);
            self.connections.slots[index].mirror.judge(step, may_repeat);
        }
        if let (Role::Multipath, Some(message)) = (step.role, &sighting.multipath) {
            let given = self.connections.slots[index].peer;
            let follow = |flow: &mut Flow| self.multipath.add(index, given, step, **message, flow);
            return Ok(Some(self.connections.add_apart(index, step, follow).into()));
        }
        let place = self.connections.add(index, step);
        if matches!(place.sort, Sort::Nak | Sort::RnrNak | Sort::Gap) && place.flow != index {
            self.connections.slots[place.flow].mirror.expect_resend();
        }
        if step.role == Role::Unordered
            && let Some(message) = &sighting.cm
        {
            self.cm.add(**message, sighting.key, index, step.moment, &mut self.connections);
        }
        check_count(self.connections.slots.len())?;
        Ok(Some(place.into()))
    }

    /// Ends the flows of a multipath connection whose queue pair the packet uses again.
    #[cold]
    fn end_old_multipath(&mut self, Sighting { key, step, multipath, .. }: &Sighting) {
        if let (Role::Multipath, Some(message)) = (step.role, multipath)
            && let Some(index) = self.connections.current(key)
            && let Some(ended) = self.multipath.ended_by(index, step, message)
        {
            ended.into_iter().flatten().for_each(|index| self.connections.retire(index));
        }
    }

    /// Whether the very same packet can be sent twice at once. A flow's CNPs can all be alike. So can the packets of
    /// two goings back and their answers, while a mirror would have shown itself by then.
    #[inline]
    fn may_repeat(&self, index: usize, step: &Step) -> bool {
        let slots = &self.connections.slots;
        match (step.role, slots[index].peer) {
            (Role::Answer, Some(peer)) => slots[peer].tracker.recovers_unmirrored(),
            (Role::Request, _) => {
                let tracker = &slots[index].tracker;
                let order = &tracker.requests.order;
                // A copy would not come after the answer to its original.
                tracker.recovers_unmirrored() || order.received() > Some(order.place(step.psn))
            }
            (role, _) => role == Role::Cnp,
        }
    }

    #[cold]
    fn start(&mut self, sighting: &Sighting) -> Result<usize> {
        let index = self.connections.slots.len();
        check_count(index + 1)?;
        let granted = self.cm.claim(&sighting.key, index);
        let tunnel = sighting.tunnel.as_deref().map(String::from);
        let mut flow = Flow::new(sighting.key, sighting.ends, tunnel, granted.map(|it| it.terms));
        flow.peer_qp = granted.map(|it| it.peer_qp);
        Ok(self.connections.start(flow, sighting.step.moment))
    }
}

#[inline]
fn check_count(flows: usize) -> Result<()> {
    if flows > MAX_FLOWS {
        return Err(Error::new(ErrorKind::TooMany, &"flows").lengths(flows, MAX_FLOWS));
    }
    Ok(())
}
