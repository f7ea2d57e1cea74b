//! Hands each row to its dump. Several can be open at once, when processes share a log.

use super::dump::{Dump, Found, error_ending_with};
use super::failure::Failure;
use super::finding::{Finding, Kind};
use super::heading::Heading;
use super::rows::{ROW, Row};
use crate::nic::mlx5::Cqe64;

/// How many lines a dump waits for its next row, which is also the most dumps that are open.
const PATIENCE: u64 = 1024;
/// The same for a dump that may have no more rows, or may be no dump at all.
const SHORT_PATIENCE: u64 = 16;

#[derive(Debug, Default)]
pub(super) struct OpenDumps {
    /// The oldest comes first.
    open: Vec<Dump>,
    /// Up to this line, a row that holds an error may be left over from dumps that were mixed.
    mixed_until: u64,
    pub(super) found: Found,
}

impl OpenDumps {
    pub(super) fn is_idle(&self) -> bool {
        self.open.is_empty() && self.mixed_until == 0
    }

    /// Opens a dump whose heading may have `said` what the error is.
    pub(super) fn start(&mut self, heading: Heading, said: Option<Failure>) {
        let mut dump = Dump::new(heading.line, Some(heading));
        dump.said = said.map(|said| (dump.last_line, said));
        // Linux and DPDK can say what the error is on one line, and announce its dump on the next.
        if dump.said.is_none() && dump.kind() == Kind::Cqe {
            let before = self.open.pop_if(|before| before.is_only_words());
            dump.said = before.and_then(|before| before.said);
        }
        self.close_if(|it| it.is_only_words() || it.heading.is_none() || has_ended(it));
        if self.open.len() as u64 == PATIENCE {
            self.open.remove(0).close(&mut self.found);
        }
        self.open.push(dump);
    }

    /// Passes on an error in words, after those before it that are still waiting for rows.
    pub(super) fn report(&mut self, finding: Finding) {
        self.close_if(|it| it.is_only_words() || has_ended(it));
        self.found.push_back(Ok(finding));
    }

    /// Notes a line that holds no row.
    pub(super) fn pause(&mut self) {
        self.close_if(has_ended);
    }

    /// Closes the dumps that have waited too long by this line.
    pub(super) fn expire(&mut self, line: u64) {
        self.close_if(|dump| {
            let may_be_all = dump.is_only_words() || dump.heading.is_none();
            line - dump.last_line >= if may_be_all { SHORT_PATIENCE } else { PATIENCE }
        });
        if line >= self.mixed_until {
            self.mixed_until = 0;
        }
    }

    fn close_if(&mut self, is_over: impl Fn(&Dump) -> bool) {
        self.open.extract_if(.., |dump| is_over(dump)).for_each(|dump| dump.close(&mut self.found));
    }

    pub(super) fn add(&mut self, row: &Row) {
        if row.len < ROW {
            if let Some(dump) = self.open.last_mut() {
                dump.add(row, &mut self.found);
            }
            return;
        }
        let has_tag = |dump: &Dump| {
            !row.tag.is_empty()
                && dump.heading.as_ref().is_some_and(|it| it.tag.starts_with(&row.tag))
        };
        let mut takers: Vec<usize> =
            (0..self.open.len()).filter(|&at| self.open[at].expects(row)).collect();
        if takers.iter().any(|&at| has_tag(&self.open[at])) {
            takers.retain(|&at| has_tag(&self.open[at]));
        }
        match takers[..] {
            [] => self.add_unexpected(row),
            [at] if !self.open[at].is_mixed
                && (has_tag(&self.open[at]) || !self.open[at].is_tagged || row.tag.is_empty()) =>
            {
                self.open[at].is_tagged |= has_tag(&self.open[at]);
                self.open[at].add(row, &mut self.found);
            }
            _ => self.add_mixed(row, &takers),
        }
    }

    /// No row but the last of an error CQE can be read without knowing its dump.
    fn add_mixed(&mut self, row: &Row, takers: &[usize]) {
        self.mixed_until = row.line + PATIENCE;
        takers.iter().for_each(|&at| self.open[at].is_mixed = true);
        if let Some(cqe) = last_of_an_error(row) {
            let newest = takers.iter().rev().find(|&&at| self.open[at].kind() == Kind::Cqe);
            let dump = newest.map_or_else(|| Dump::new(row.line, None), |&at| self.open.remove(at));
            dump.close_with(row.line, cqe, &mut self.found);
        }
    }

    /// A row that no dump waits for starts one without a heading, or shows the latest to be damaged.
    fn add_unexpected(&mut self, row: &Row) {
        if self.mixed_until != 0
            && last_of_an_error(row).is_some()
            && self.open.iter().all(Dump::is_full)
        {
            return self.add_mixed(row, &[]);
        }
        let is_damaged = |dump: &&mut Dump| {
            let is_start = row.offset == Some(0) && dump.is_full();
            dump.heading.is_some() && !is_start
        };
        if let Some(dump) = self.open.last_mut().filter(is_damaged) {
            return dump.add(row, &mut self.found);
        }
        self.close_if(|it| it.heading.is_none() || it.is_full());
        let mut dump = Dump::new(row.line, None);
        dump.add(row, &mut self.found);
        self.open.push(dump);
    }
}

fn has_ended(dump: &Dump) -> bool {
    dump.is_full() || dump.ends_as_error()
}

fn last_of_an_error(row: &Row) -> Option<[u8; Cqe64::SIZE]> {
    let may_be_last = row.offset.is_none_or(|offset| (offset + ROW).is_multiple_of(Cqe64::SIZE));
    error_ending_with(&row.bytes).filter(|_| may_be_last && row.len == ROW)
}
