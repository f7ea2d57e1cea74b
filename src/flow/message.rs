//! Judges the opcodes and lengths of packets with adjacent PSNs. Across a gap, anything may be right.

use super::{Flow, Violation, ViolationKind};
use crate::header::{Mtu, Opcode};

const LARGEST_MTU: u32 = 4096;

/// What the checks need of one packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) frame: u64,
    pub(super) psn: u32,
    pub(super) opcode: Opcode,
    /// The payload as the lengths claim it, which a cut packet does too.
    pub(super) len: Option<u32>,
    /// The length of the whole message, if this packet starts one whose length is known.
    pub(super) total: Option<u32>,
}

/// What has shown a flow's MTU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MtuSource {
    Cm,
    /// Its own Firsts and Middles. `odd` is the length of the latest, if that was another MTU.
    Packets {
        odd: Option<u32>,
    },
    /// Only a flow that is taken for the other direction, so nothing is judged by it.
    Peer,
}

/// The latest packet of one sequence.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Message {
    previous: Option<Opcode>,
    /// The bytes so far and the total, while every packet since the First has been right.
    progress: Option<[u64; 2]>,
}

impl Step {
    fn violation(&self, kind: ViolationKind, previous: Opcode, lengths: [u64; 2]) -> Violation {
        Violation { frame: self.frame, kind, psn: self.psn, opcode: self.opcode, previous, lengths }
    }

    /// A First or a Middle gives the MTU, unless it is known.
    #[inline]
    pub(super) fn learn_mtu(&self, flow: &mut Flow) {
        let is_an_mtu =
            |len: &u32| !self.opcode.ends_message() && Mtu::from_bytes(*len as usize).is_ok();
        if (flow.mtu.is_none() || flow.mtu_source == MtuSource::Peer)
            && let Some(len) = self.len.filter(is_an_mtu)
        {
            (flow.mtu, flow.mtu_source) = (Some(len), MtuSource::Packets { odd: None });
        }
    }

    /// Judges the packet by itself, and learns the MTU from it.
    #[inline]
    pub(super) fn check_length(&self, flow: &mut Flow) -> bool {
        let Some(len) = self.len else { return true };
        let is_right = if self.opcode.ends_message() {
            len <= flow.mtu.filter(|_| flow.mtu_source != MtuSource::Peer).unwrap_or(LARGEST_MTU)
                && (len > 0 || self.opcode.starts_message())
        } else {
            self.learn_mtu(flow);
            // The packet that taught the MTU may be the wrong one, and must not put the blame on all others.
            if let MtuSource::Packets { odd } = &mut flow.mtu_source {
                if *odd == Some(len) && flow.mtu < *odd {
                    flow.mtu = *odd;
                }
                *odd =
                    (flow.mtu != Some(len) && Mtu::from_bytes(len as usize).is_ok()).then_some(len);
            }
            flow.mtu == Some(len)
        };
        if !is_right {
            let lengths = [len.into(), flow.mtu.unwrap_or(0).into()];
            flow.add_violation(self.violation(ViolationKind::WrongLength, self.opcode, lengths));
        }
        is_right
    }
}

impl Message {
    /// Takes a packet as the latest, without judging it.
    pub(super) fn replace(&mut self, opcode: Opcode) {
        if self.previous != Some(opcode) {
            *self = Self { previous: Some(opcode), progress: None };
        }
    }

    /// A packet gets one violation at most.
    #[inline]
    pub(super) fn add(&mut self, step: &Step, is_adjacent: bool, flow: &mut Flow) {
        let (opcode, previous) =
            (step.opcode, self.previous.replace(step.opcode).filter(|_| is_adjacent));
        let progress = match opcode.starts_message() {
            true => step.total.map(|total| [0, total.into()]),
            false => self.progress.filter(|_| is_adjacent),
        };
        self.progress = None;
        if let Some((kind, previous)) = previous.and_then(|it| Some((wrong_order(it, opcode)?, it)))
        {
            // The message that was interrupted may go on or not, and neither is a second fault.
            self.previous = self.previous.filter(|_| kind != ViolationKind::Interleaved);
            return flow.add_violation(step.violation(kind, previous, [0; 2]));
        }
        let (true, Some([so_far, total]), Some(len)) =
            (step.check_length(flow), progress, step.len)
        else {
            return;
        };
        let so_far = so_far + u64::from(len);
        if if opcode.ends_message() { so_far == total } else { so_far < total } {
            self.progress = Some([so_far, total]);
        } else {
            flow.add_violation(step.violation(ViolationKind::WrongTotal, opcode, [so_far, total]));
        }
    }
}

#[inline]
fn wrong_order(previous: Opcode, opcode: Opcode) -> Option<ViolationKind> {
    match (previous.ends_message(), opcode.starts_message()) {
        (true, true) => None,
        (true, false) => Some(ViolationKind::MissingFirst),
        (false, _) if previous.operation() != opcode.operation() => {
            Some(ViolationKind::Interleaved)
        }
        (false, true) => Some(ViolationKind::MissingLast),
        (false, false) => None,
    }
}
