//! Takes packets one at a time, and hands each to its flow.

use std::time::Duration;

use super::cm::{self, Cm};
use super::connections::{Connections, MAX_FLOWS};
use super::key::{Key, Tenant};
use super::pause::{PauseCounts, Pauses};
use super::point::{Mark, Point, Sort};
use super::report::Flow;
use super::step::{Marks, Moment, Role, Step, Time};
#[cfg(feature = "capture")]
use crate::frame::Frame;
use crate::header::Bth;
use crate::packet::address::Address;
use crate::packet::{Packet, ProblemKind};
use crate::tunnel::Inner;
use crate::{Error, ErrorKind, Result};

/// Follows packets one at a time. It starts with none.
#[derive(Debug, Default)]
pub struct Flows {
    connections: Connections,
    cm: Cm,
    pauses: PauseCounts,
    ignores_icrc: bool,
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

/// A packet, and what its capture says about it.
struct Sighting<'a, 'p> {
    moment: Moment,
    packet: &'a Packet<'p>,
    tunnels: Option<&'a Inner<'p>>,
    interface: u32,
}

impl Flows {
    /// Says that these two queue pairs are the ends of a connection, wherever two addresses have them both.
    /// Unless CM says otherwise, neither is then paired with any other.
    #[must_use]
    pub fn pair(mut self, one: u32, other: u32) -> Self {
        self.connections.give_pair(one, other);
        self
    }

    /// Follows packets whatever their ICRC, for a sender that does not compute it yet or a capture whose
    /// addresses have been changed.
    #[must_use]
    pub const fn ignore_icrc(mut self) -> Self {
        self.ignores_icrc = true;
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
        let moment = Moment { frame, time: Time::new(time) };
        self.follow(&Sighting { moment, packet, tunnels: None, interface: 0 })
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
        let moment = Moment { frame, time: Time::new(time) };
        self.follow(&Sighting {
            moment,
            packet: &inner.packet(),
            tunnels: Some(inner),
            interface: 0,
        })
    }

    /// The same for any frame of a capture. This also counts pause frames, and knows the copies of
    /// `tcpdump -i any` by their interfaces.
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add).
    #[cfg(feature = "capture")]
    pub fn add_frame(&mut self, frame: &Frame<'_>) -> Result<Option<Point>> {
        self.add_found(frame, frame.packet().as_ref())
    }

    /// `packet` is the one in the frame.
    #[cfg(feature = "capture")]
    #[inline]
    pub(crate) fn add_found(
        &mut self,
        frame: &Frame<'_>,
        packet: Option<&Packet<'_>>,
    ) -> Result<Option<Point>> {
        let Some(packet) = packet else {
            if let Ok(link) = frame.link {
                self.pauses.add(frame.number, frame.dialect.udp_port(), link, frame.bytes);
            }
            return Ok(None);
        };
        let is_bare = packet.as_bytes().as_ptr() == frame.bytes.as_ptr();
        let inner = if is_bare { None } else { frame.inner().and_then(std::result::Result::ok) };
        let moment = Moment { frame: frame.number, time: Time::new(frame.time) };
        self.follow(&Sighting {
            moment,
            packet,
            tunnels: inner.as_ref(),
            interface: frame.interface,
        })
    }

    /// Every flow, in the order of their first packets.
    pub fn finish(self) -> Vec<Flow> {
        self.summary().flows
    }

    /// The flows, and what belongs to none.
    pub fn summary(self) -> Summary {
        self.summary_with(drop)
    }

    /// From now on, keeps the final place of each packet for [`drain_marks`](Self::drain_marks).
    pub(crate) fn keep_marks(&mut self) {
        self.connections.marks = Some(Vec::new());
    }

    pub(crate) fn drain_marks(&mut self) -> impl Iterator<Item = Mark> {
        self.connections.marks.iter_mut().flat_map(|marks| marks.drain(..))
    }

    /// `draw` gets the marks that are left.
    pub(crate) fn summary_with(mut self, draw: impl FnMut(Mark)) -> Summary {
        let share = self.connections.event_share();
        let mut flows = self.connections.finish();
        self.drain_marks().for_each(draw);
        self.cm.finish(&mut flows);
        for flow in &mut flows {
            flow.keep_events(share);
            flow.notes.sort_by_key(|note| note.frame);
        }
        Summary { flows, pauses: self.pauses.finish(), strays: self.strays }
    }

    fn follow(&mut self, sighting: &Sighting<'_, '_>) -> Result<Option<Point>> {
        let packet = sighting.packet;
        let Ok(bth) = packet.header::<Bth>() else { return Ok(None) };
        let key = Key::of(packet, &bth).within(sighting.tunnels.map_or(Tenant::NONE, Tenant::of));
        let mut step = Step::of(packet, &bth, sighting.moment, sighting.interface);
        if step.stamp.icrc.is_none() && !self.ignores_icrc && is_damaged(packet, &step) {
            step.role = Role::Damaged;
            step.marks = Marks::default();
        }
        let index = match self.connections.current(&key) {
            Some(index) => index,
            None if step.role == Role::Damaged => {
                self.strays += 1;
                return Ok(None);
            }
            None => self.start(key, sighting)?,
        };
        if step.role != Role::Damaged {
            let may_repeat = self.may_repeat(index, &step);
            self.connections.slots[index].mirror.judge(&mut step, may_repeat);
        }
        let place = self.connections.add(index, &step);
        if matches!(place.sort, Sort::Nak | Sort::RnrNak | Sort::Gap) && place.flow != index {
            self.connections.slots[place.flow].mirror.expect_resend();
        }
        if step.role == Role::Unordered
            && let Some(message) = cm::Message::of(packet)
        {
            self.cm.add(message, key, index, step.moment, &mut self.connections);
        }
        check_count(self.connections.slots.len())?;
        Ok(Some(place.into()))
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
    fn start(&mut self, key: Key, sighting: &Sighting<'_, '_>) -> Result<usize> {
        let index = self.connections.slots.len();
        check_count(index + 1)?;
        let granted = self.cm.claim(&key, index);
        let ends = Address::of(sighting.packet).unwrap_or([Address::Lid(0); 2]);
        let tunnel = sighting.tunnels.and_then(Tenant::name);
        let mut flow = Flow::new(key, ends, tunnel, granted.map(|it| it.terms));
        flow.peer_qp = granted.map(|it| it.peer_qp);
        Ok(self.connections.start(flow, sighting.moment))
    }
}

#[inline]
fn check_count(flows: usize) -> Result<()> {
    if flows > MAX_FLOWS {
        return Err(Error::new(ErrorKind::TooMany, &"flows").lengths(flows, MAX_FLOWS));
    }
    Ok(())
}

/// Whether a packet without a right ICRC may not be what its sender made. A damaged length can make a packet
/// look cut, and then the other lengths give it away.
#[inline(never)]
fn is_damaged(packet: &Packet<'_>, step: &Step) -> bool {
    use ProblemKind::{LengthMismatch, LengthTooLong, LengthTooShort, LengthUnaligned};
    let report = packet.verify();
    if step.has_wrong_icrc {
        return !report.has_explained_icrc();
    }
    [LengthMismatch, LengthTooLong, LengthTooShort, LengthUnaligned]
        .into_iter()
        .any(|it| report.has(it))
}
