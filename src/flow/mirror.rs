//! Tells a copy of a packet from a packet that was sent again. A mirror of ingress and egress makes copies,
//! and so does `tcpdump -i any`, with one for each interface.

use super::step::{Marks, Role, Step, Time};

/// The most packets of one flow that can come between a packet and its copy.
const RECENT: usize = 16;
/// A switch takes less than this from ingress to egress, and a timeout takes more.
const TRANSIT_NANOS: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Mirror {
    /// What a copy would share with each recent packet, or 0.
    contents: [u32; RECENT],
    sightings: [Sighting; RECENT],
    next: usize,
    last_id: Option<u16>,
    is_numbered: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sighting {
    /// It is forgotten once coming soon no longer makes a copy.
    time: Time,
    outer: u32,
    marks: Marks,
}

impl Mirror {
    /// Says that the peer has sent a NAK, after which a resend can come within microseconds.
    pub(super) fn expect_resend(&mut self) {
        self.sightings.iter_mut().for_each(|sighting| sighting.time = Time::default());
    }

    /// Gives a copy its role, and leaves it only the marks that its original lacked. A packet that
    /// `may_repeat` is no copy merely for coming soon.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn judge(&mut self, step: &mut Step, may_repeat: bool) {
        let stamp = step.stamp;
        // The ICRC covers the identification, which a cut packet has to give by itself.
        let sum = stamp.icrc.map_or(u32::from(stamp.id).wrapping_mul(0x9e37_79b1), u32::from);
        let content = (sum ^ (step.psn << 8 | u32::from(step.opcode.0))).max(1);
        let time = if may_repeat { Time::default() } else { step.moment.time };
        let sighting = Sighting { time, outer: stamp.outer, marks: step.marks };
        step.is_numbered = self.is_numbered;
        let is_there = self.contents.iter().fold(false, |is_there, it| is_there | (*it == content));
        if is_there && self.take_copy(content, sighting, step) {
            return;
        }
        self.is_numbered = self.last_id.replace(stamp.id).is_some_and(|last| last != stamp.id);
        self.contents[self.next] = content;
        self.sightings[self.next] = sighting;
        self.next = (self.next + 1) % RECENT;
    }

    fn take_copy(&mut self, content: u32, again: Sighting, step: &mut Step) -> bool {
        let Some(index) = self.contents.iter().position(|it| *it == content) else { return false };
        let first = &mut self.sightings[index];
        let apart = again.time.nanos_since(first.time).max(first.time.nanos_since(again.time));
        let is_soon = apart.is_some_and(|nanos| nanos <= TRANSIT_NANOS);
        if !(self.is_numbered || first.outer != again.outer || is_soon) {
            self.contents[index] = 0;
            return false;
        }
        step.role = Role::Copy;
        step.marks.ecn &= !first.marks.ecn;
        step.marks.fecn &= !first.marks.fecn;
        first.marks.ecn |= again.marks.ecn;
        first.marks.fecn |= again.marks.fecn;
        first.time = Time::default();
        true
    }
}
