//! A set of PSNs, as runs.

use std::collections::VecDeque;
use std::ops::Range;

use crate::rc::psn::Psn;

/// The most runs. A run that would be one more is forgotten.
const MOST_RUNS: usize = 512;

#[derive(Clone, Debug, Default)]
pub(super) struct PsnSet {
    /// In order, and none of them empty.
    runs: VecDeque<Range<Psn>>,
}

impl PsnSet {
    /// Adds PSNs of which it has none.
    pub(super) fn insert(&mut self, psns: Range<Psn>) {
        if !psns.is_empty() && self.runs.len() < MOST_RUNS {
            self.runs.insert(self.first_past(psns.start), psns);
        }
    }

    pub(super) fn clear(&mut self) {
        self.runs.clear();
    }

    pub(super) fn contains(&self, psn: Psn) -> bool {
        self.has_any(&(psn..psn + 1))
    }

    pub(super) fn has_any(&self, psns: &Range<Psn>) -> bool {
        self.runs.get(self.first_past(psns.start)).is_some_and(|run| run.start < psns.end)
    }

    /// Takes these PSNs out, and tells `removed` of each run of them that it had.
    pub(super) fn remove(&mut self, psns: Range<Psn>, mut removed: impl FnMut(Range<Psn>)) {
        while self.has_any(&psns) {
            let Some(run) = self.runs.remove(self.first_past(psns.start)) else { return };
            removed(run.start.max(psns.start)..run.end.min(psns.end));
            self.insert(psns.end..run.end);
            self.insert(run.start..psns.start);
        }
    }

    /// The index of the first run that has this PSN or a later one.
    fn first_past(&self, psn: Psn) -> usize {
        self.runs.partition_point(|run| run.end <= psn)
    }
}
