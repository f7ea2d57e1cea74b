//! Counts how often a log reports each distinct error.

use super::words::{INDENT, codes};
use crate::log::Failure;
use crate::survey::plural;

/// Errors of more sorts than this are counted together, so that memory stays flat.
const MOST_DISTINCT: usize = 256;

#[derive(Default)]
pub struct Tally {
    /// In the order of their first reports.
    errors: Vec<Distinct>,
    unlisted: u64,
}

struct Distinct {
    /// Without the queue, which differs from rank to rank.
    failure: Failure,
    first_line: u64,
    reports: u64,
}

impl Tally {
    /// Counts a report, and says whether it is the first with its status.
    pub fn count(&mut self, line: u64, failure: Failure) -> bool {
        let failure = Failure { qpn: None, ..failure };
        let is_new = self.errors.iter().all(|known| known.failure.status != failure.status);
        if let Some(known) = self.errors.iter_mut().find(|known| known.failure == failure) {
            known.reports += 1;
            known.first_line = known.first_line.min(line);
        } else if is_new || self.errors.len() < MOST_DISTINCT {
            self.errors.push(Distinct { failure, first_line: line, reports: 1 });
        } else {
            self.unlisted += 1;
        }
        is_new
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (is_flush, title) in
            [(false, "Errors:"), (true, "Flushes, which are consequences and not causes:")]
        {
            let mut errors =
                self.errors.iter().filter(|it| it.failure.is_flush() == is_flush).peekable();
            lines.extend(errors.peek().map(|_| title.to_owned()));
            lines.extend(errors.map(|Distinct { failure, first_line, reports }| {
                let reports = plural(*reports, "report");
                let error = failure.description();
                format!(
                    "{INDENT}{reports} of {error}, first on line {first_line}: {}",
                    codes(failure)
                )
            }));
        }
        if !self.errors.is_empty() && self.errors.iter().all(|it| it.failure.is_flush()) {
            lines.push("No cause was found. Look for an asynchronous event, in dmesg, and in the peer's log.".into());
        }
        if self.unlisted > 0 {
            let unlisted = plural(self.unlisted, "more report");
            lines.push(format!("There are too many sorts to list {unlisted}."));
        }
        lines
    }
}
