//! Which WRITEs of a flow have arrived, in whatever order.

use std::collections::BTreeMap;

use super::message::Write;
use crate::flow::point::Sort;
use crate::flow::report::Flow;
use crate::flow::step::Step;
use crate::rc::psn::Psn;

/// The most runs of PSNs that a flow keeps, and the most cut packets. It then gives up on the oldest.
const MOST_KEPT: usize = 1 << 14;

#[derive(Debug, Default)]
pub(super) struct Writes {
    /// The first and the last PSN, trimmed packets included.
    pub(super) extent: Option<(Psn, Psn)>,
    /// The ends of the runs of PSNs that have arrived, by their starts.
    runs: BTreeMap<Psn, Psn>,
    /// What each packet has added that was seen only cut, in case a NACK shows that it was trimmed.
    cut: BTreeMap<Psn, Load>,
    arrived: u64,
    total: Load,
    pub(super) trimmed: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    bytes: u64,
    messages: u64,
}

impl Writes {
    pub(super) fn position(&self, psn: u32) -> Psn {
        self.extent.map_or(Psn::new(psn), |(_, last)| last.nearest(psn))
    }

    pub(super) fn spans(&self, psn: u32) -> bool {
        self.extent.is_some_and(|(first, last)| (first..=last).contains(&last.nearest(psn)))
    }

    pub(super) fn add(&mut self, step: &Step, write: Write, flow: &mut Flow) -> Sort {
        let psn = self.position(step.psn);
        let (first, last) = self.extent.unwrap_or((psn, psn));
        self.extent = Some((first.min(psn), last.max(psn)));
        flow.requests += 1;
        self.trimmed += u64::from(write.is_trimmed);
        let is_new = !write.is_trimmed && self.insert(psn);
        if is_new {
            let is_last = step.opcode.ends_message();
            let load = Load { bytes: step.len.unwrap_or(0).into(), messages: is_last.into() };
            self.total.bytes += load.bytes;
            self.total.messages += load.messages;
            if !is_last {
                flow.mtu = flow.mtu.or(step.len);
            }
            if write.is_cut {
                self.cut.insert(psn, load);
            }
            if self.cut.len() > MOST_KEPT {
                self.cut.pop_first();
            }
        } else if !write.is_trimmed {
            self.cut.remove(&psn);
        }
        let is_resent = write.is_resent || !(is_new || write.is_trimmed);
        flow.resent += u64::from(is_resent);
        if is_resent { Sort::Resent } else { Sort::Request }
    }

    /// Takes back a packet that was seen only cut, now that a NACK says that it was trimmed.
    pub(super) fn learn_of_trim(&mut self, psn: u32) {
        let psn = self.position(psn);
        let Some(load) = self.cut.remove(&psn) else { return };
        let Some((start, end)) = self.run_before(psn) else { return };
        self.runs.remove(&start);
        let parts = [(start, psn), (psn + 1, end)];
        self.runs.extend(parts.into_iter().filter(|(start, end)| start < end));
        self.bound_runs();
        self.arrived -= 1;
        self.total.bytes -= load.bytes;
        self.total.messages -= load.messages;
        self.trimmed += 1;
    }

    pub(super) fn report(&self, flow: &mut Flow) {
        let span = self.extent.map_or(0, |(first, last)| (last - first + 1) as u64);
        flow.missing_psns += span.saturating_sub(self.arrived);
        flow.bytes += self.total.bytes;
        flow.messages.write += self.total.messages;
    }

    fn run_before(&self, psn: Psn) -> Option<(Psn, Psn)> {
        self.runs.range(..=psn).next_back().map(|(start, end)| (*start, *end))
    }

    /// Adds a PSN to the runs, and says whether it is new.
    fn insert(&mut self, psn: Psn) -> bool {
        let start = match self.run_before(psn) {
            Some((_, end)) if psn < end => return false,
            Some((start, end)) if psn == end => start,
            _ => psn,
        };
        let end = self.runs.remove(&(psn + 1)).unwrap_or(psn + 1);
        self.runs.insert(start, end);
        self.bound_runs();
        self.arrived += 1;
        true
    }

    fn bound_runs(&mut self) {
        if self.runs.len() > MOST_KEPT
            && let Some((start, _)) = self.runs.pop_first()
            && let Some((_, end)) = self.runs.pop_first()
        {
            self.runs.insert(start, end);
        }
    }
}
