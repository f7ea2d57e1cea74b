//! Judges the opcodes and lengths of packets with adjacent PSNs. Across a gap, anything may be right.

use super::report::{Flow, MtuSource};
use super::step::Step;
use super::violation::{Proof, Violation};
use crate::header::{Mtu, Opcode};
use crate::rc::message::{self, Flaw, Open};

/// Every MTU, the smallest first.
pub(super) const MTUS: [u32; 5] = [256, 512, 1024, 2048, 4096];
pub(super) const SMALLEST_MTU: u32 = MTUS[0];
pub(super) const LARGEST_MTU: u32 = MTUS[MTUS.len() - 1];

/// The latest packet of one sequence.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Message {
    previous: Option<Opcode>,
    /// Its message, while every packet since the First has been seen and right.
    whole: Option<Open>,
}

impl Message {
    /// Takes a packet as the latest, without judging it.
    pub(super) fn replace(&mut self, opcode: Opcode) {
        *self = Self { previous: Some(opcode), whole: None };
    }

    /// Gives the one violation that a packet can have. `total` counts only if it starts a message.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(
        &mut self,
        step: &Step,
        total: Option<u32>,
        is_adjacent: bool,
        flow: &mut Flow,
    ) -> Result<(), Proof> {
        let opcode = step.opcode;
        let before = std::mem::replace(self, Self { previous: Some(opcode), whole: None });
        let before = if is_adjacent { before } else { Self::default() };
        if let Some(previous) = before.previous
            && let Err(flaw) =
                message::check_order((!previous.ends_message()).then_some(previous), opcode)
        {
            if flaw == Flaw::Interleaved {
                // The message that was interrupted may go on or not, and neither is a second fault.
                self.previous = None;
            }
            return Err(Proof::Order { flaw, previous });
        }
        check_length(step, flow)?;
        let Some(len) = step.len.map(u64::from) else { return Ok(()) };
        let so_far = match before.whole {
            _ if opcode.starts_message() => Open { opcode, len, total },
            Some(open) => Open { opcode, len: open.len + len, ..open },
            None => return Ok(()),
        };
        if so_far.check_total().is_err() || so_far.is_doomed() {
            return Err(Proof::Total { so_far: so_far.len, total: so_far.total.unwrap_or(0) });
        }
        self.whole = so_far.unfinished();
        Ok(())
    }
}

/// Lists the violation, if there is one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn report(step: &Step, judged: Result<(), Proof>, flow: &mut Flow) {
    if let Err(proof) = judged {
        flow.add_violation(Violation::new(step, proof));
    }
}

/// The MTU that a First or a Middle would show.
#[inline]
fn shown_mtu(step: &Step) -> Option<u32> {
    let len = step.len?;
    (!step.opcode.ends_message() && Mtu::from_bytes(len as usize).is_ok()).then_some(len)
}

#[inline]
pub(super) fn learn_mtu(step: &Step, flow: &mut Flow) {
    if (flow.mtu.is_none() || flow.mtu_source == MtuSource::Peer)
        && let Some(mtu) = shown_mtu(step)
    {
        flow.mtu = Some(mtu);
        flow.mtu_source = MtuSource::Packets { odd: None };
    }
}

/// Judges a packet by itself.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn check_length(step: &Step, flow: &mut Flow) -> Result<(), Proof> {
    let Some(len) = step.len else { return Ok(()) };
    // The packet that taught the MTU may be the wrong one, and must not put the blame on all others.
    if !step.opcode.ends_message()
        && let MtuSource::Packets { odd } = &mut flow.mtu_source
    {
        if *odd == Some(len) && flow.mtu < *odd {
            flow.mtu = *odd;
        }
        *odd = if flow.mtu == Some(len) { None } else { shown_mtu(step) };
    }
    let own = if flow.mtu_source == MtuSource::Peer { None } else { flow.mtu };
    message::check_length(step.opcode, len, own.unwrap_or(LARGEST_MTU))
        .map_err(|_| Proof::Length { len, mtu: flow.mtu })
}
