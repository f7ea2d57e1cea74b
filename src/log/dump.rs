//! One dump whose rows are still coming.

use std::collections::VecDeque;

use super::failure::Failure;
use super::finding::{Finding, Kind};
use super::heading::Heading;
use super::rows::{LARGEST, ROW, Row};
use crate::frame::Error;
use crate::nic::mlx5::{Cqe64, CqeOpcode, ErrCqe, WqeCtrlSeg};
use crate::table::Table;

const LOST: &str =
    "a row of this dump is missing, so only its last row was read, which holds the error";
const MIXED: &str =
    "the rows of several dumps may be mixed here, so only this one was read, which holds the error";

pub(super) type Found = VecDeque<Result<Finding, Error>>;

#[derive(Debug, Default)]
pub(super) struct Dump {
    /// Rows without one count only if they make an error CQE.
    pub(super) heading: Option<Heading>,
    /// What the heading said in words, and on which line.
    pub(super) said: Option<(u64, Failure)>,
    /// The line of the heading, or of the latest row.
    pub(super) last_line: u64,
    /// Whether a row came that could as well be another dump's.
    pub(super) is_mixed: bool,
    /// Whether its rows have had the same prefix as its heading.
    pub(super) is_tagged: bool,
    line: u64,
    bytes: Vec<u8>,
    size: Option<usize>,
    has_offsets: bool,
    /// Where the next row belongs, which is past the bytes so far if the offsets show a gap.
    next_offset: usize,
    gap: Option<Error>,
    damage: Option<Error>,
    /// A line that looked like part of a row. It is blamed only if the dump turns out short.
    suspect: Option<Error>,
    was_interrupted: bool,
    was_given: bool,
}

/// The error CQE that ends with `row`, if the row has an error's opcode and a known syndrome.
pub(super) fn error_ending_with(row: &[u8; ROW]) -> Option<[u8; Cqe64::SIZE]> {
    let mut bytes = [0; Cqe64::SIZE];
    *bytes.last_chunk_mut()? = *row;
    let cqe = ErrCqe::load(&bytes);
    (cqe.opcode.is_error() && cqe.syndrome.name().is_some()).then_some(bytes)
}

impl Dump {
    pub(super) fn new(line: u64, heading: Option<Heading>) -> Self {
        let size = heading.as_ref().map_or(Some(Cqe64::SIZE), |heading| heading.size);
        Self { size, heading, line, last_line: line, ..Self::default() }
    }

    pub(super) fn kind(&self) -> Kind {
        self.heading.as_ref().map_or(Kind::Cqe, Heading::kind)
    }

    pub(super) fn is_full(&self) -> bool {
        self.size.is_some_and(|size| self.next_offset >= size)
    }

    /// Whether it is only a heading so far, and one that needs no rows to be understood.
    pub(super) fn is_only_words(&self) -> bool {
        self.said.is_some() && self.bytes.is_empty() && self.suspect.is_none() && !self.is_mixed
    }

    /// Whether its latest row looks like the last of an error, whatever came before.
    pub(super) fn ends_as_error(&self) -> bool {
        self.last_row_alone().is_some()
    }

    fn last_row_alone(&self) -> Option<[u8; Cqe64::SIZE]> {
        let may_be_last = self.kind() == Kind::Cqe && (self.is_full() || !self.has_offsets);
        self.bytes
            .last_chunk()
            .filter(|_| may_be_last && !self.is_mixed)
            .and_then(error_ending_with)
    }

    /// Whether `row` could be its next one.
    pub(super) fn expects(&self, row: &Row) -> bool {
        let is_alike = self.bytes.is_empty() || self.has_offsets == row.offset.is_some();
        let is_next = row.offset.is_none_or(|offset| offset == self.next_offset);
        !self.is_full() && is_alike && (is_next || self.is_mixed)
    }

    pub(super) fn add(&mut self, row: &Row, found: &mut Found) {
        let at = |message| Error::at(row.line, message);
        let wrong_length = || at(format!("this row has {} bytes, and a row has {ROW}", row.len));
        if row.len < ROW {
            self.suspect.get_or_insert_with(wrong_length);
            return;
        }
        let (next, offset) = (self.next_offset, row.offset.unwrap_or(self.next_offset));
        if row.len > ROW {
            self.damage.get_or_insert_with(wrong_length);
        } else if self.is_full() || offset >= LARGEST {
            let line = self.line;
            self.damage
                .get_or_insert(at(format!("this row is one too many for the dump at line {line}")));
        } else if offset < next {
            self.damage.get_or_insert(at(format!("this row repeats offset {offset:#x}")));
        } else if offset > next {
            self.gap.get_or_insert(at(format!(
                "a row is missing: this one is at offset {offset:#x}, and {next:#x} was next"
            )));
        }
        if self.bytes.len() < LARGEST {
            self.bytes.extend(row.bytes);
        }
        self.was_interrupted |= row.line > self.last_line + 1;
        (self.last_line, self.next_offset) = (row.line, offset.min(LARGEST) + ROW);
        self.has_offsets = row.offset.is_some();
        if self.size.is_none() {
            let used = usize::from(WqeCtrlSeg::ds.load(&row.bytes)).max(1) * ROW;
            let is_exact = self.kind() == Kind::Wqe;
            self.size = Some(if is_exact { used } else { used.next_multiple_of(Cqe64::SIZE) });
        }
        // A repeated row would fill a CQE early, so one without an error waits for the next line.
        let is_error = || {
            self.bytes
                .last_chunk::<{ Cqe64::SIZE }>()
                .is_some_and(|it| Cqe64::opcode.load(it).is_error())
        };
        let is_sure = match (&self.heading, self.kind()) {
            (None, _) => {
                self.ends_as_error() && (self.has_offsets || row.bytes.starts_with(&[0; 4]))
            }
            (_, Kind::Cqe) => is_error(),
            // Its last row may be the first of something else, which the next line would show.
            _ => self.has_offsets || !self.was_interrupted,
        };
        if is_sure && self.is_whole() {
            self.give(self.whole(), found);
        }
    }

    fn is_whole(&self) -> bool {
        self.size == Some(self.bytes.len())
            && self.damage.is_none()
            && self.gap.is_none()
            && !self.is_mixed
    }

    /// A CQE of 128 bytes has the usual 64 last.
    fn whole(&self) -> Finding {
        let start = if self.kind() == Kind::Cqe { self.bytes.len() - Cqe64::SIZE } else { 0 };
        Finding { bytes: self.bytes[start..].to_vec(), ..Finding::new(self.line, self.kind()) }
    }

    /// Ends a dump that may be mixed with others, with the one row that holds an error.
    pub(super) fn close_with(mut self, line: u64, cqe: [u8; Cqe64::SIZE], found: &mut Found) {
        self.give(from_last_row(line, cqe, MIXED), found);
    }

    fn give(&mut self, mut finding: Finding, found: &mut Found) {
        let cqe = Some(ErrCqe::load(&finding.bytes));
        let cqe = cqe.filter(|cqe| finding.kind == Kind::Cqe && cqe.opcode.is_error());
        finding.failure = cqe.as_ref().map(Failure::of);
        if let Some((line, said)) = self.said.take() {
            // The CQE of an Ethernet receive queue does not name the queue.
            let is_receive =
                cqe.is_some_and(|cqe| cqe.opcode == CqeOpcode::RESP_ERR && cqe.qpn == 0);
            match &mut finding.failure {
                Some(failure) if failure.status == said.status && is_receive => {
                    failure.qpn = said.qpn.or(failure.qpn);
                }
                Some(failure) if failure.status == said.status => {}
                _ => found.push_back(Ok(Finding::in_words(line, said))),
            }
        }
        found.push_back(Ok(finding));
        self.was_given = true;
    }

    pub(super) fn close(mut self, found: &mut Found) {
        if self.heading.is_none() || (self.was_given && self.damage.is_none()) {
            return;
        }
        if self.is_whole() {
            return self.give(self.whole(), found);
        }
        if let Some(cqe) = self.last_row_alone().filter(|_| self.damage.is_none()) {
            return self.give(from_last_row(self.line, cqe, LOST), found);
        }
        let is_only_words = self.is_only_words();
        found.extend(self.said.map(|(line, said)| Ok(Finding::in_words(line, said))));
        let (have, rows) = (self.bytes.len() / ROW, self.size.unwrap_or(ROW).div_ceil(ROW));
        let cause = match have {
            _ if is_only_words => return,
            _ if self.is_mixed => {
                "this dump is cut short, or its rows are mixed with another's".into()
            }
            0 => "no row follows this heading".into(),
            _ => format!("a row is missing: this dump has {have} of its {rows} rows"),
        };
        let blamed = self.damage.or(self.suspect).or(self.gap);
        found.push_back(Err(blamed.unwrap_or(Error::at(self.line, cause))));
    }
}

fn from_last_row(line: u64, cqe: [u8; Cqe64::SIZE], caveat: &'static str) -> Finding {
    let (bytes, unknown_len) = (cqe.to_vec(), Cqe64::SIZE - ROW);
    Finding { bytes, unknown_len, caveat: Some(caveat), ..Finding::new(line, Kind::Cqe) }
}
