//! Keeps the rows in prose that are too short or too far apart to be data, until they show a frame.
//!
//! The rows of each setting are kept by themselves, so no others can break up a packet in them.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::cut::{is_zero, shows_a_frame};
use super::line::{Joint, Line, Role, Row};
use super::streak::{FARTHEST, Look, Setting};
use crate::frame::Error;
use crate::frame::guess::{Fit, Guesser, SMALLEST_PACKET};

/// A row is kept until at least this many others have come.
pub(super) const MOST_ROWS: usize = 1 << 14;
/// How many patterns are remembered to have shown a frame.
const MOST_PATTERNS: usize = 64;
/// No LRH can claim more, and other frames show by their headers alone.
const LONGEST_NATIVE: usize = 8 << 10;

/// What the full rows of one dump have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub(super) setting: Setting,
    pub(super) len: usize,
}

/// What a strand holds.
#[derive(Clone, Copy, Debug)]
enum Find {
    /// A frame in rows of this pattern.
    Frame(Pattern),
    /// No more than a known EtherType, which random numbers have too often to make their like data.
    OtherTraffic,
}

/// The rows of one setting.
#[derive(Debug, Default)]
pub(super) struct Strand {
    bytes: Vec<u8>,
    /// Each row, and where its bytes start.
    rows: Vec<(Look, usize)>,
    /// How many of them were there when old rows were last forgotten.
    old: usize,
    /// What is wrong with the latest row that has a fault.
    pub(super) fault: Option<Error>,
}

impl Strand {
    /// Each row with its bytes, and how it follows the one before.
    pub(super) fn rows(&self) -> impl Iterator<Item = (Look, Joint, &[u8])> {
        (0..self.rows.len()).map(|index| (self.rows[index].0, self.joint(index), self.row(index)))
    }

    fn start_of(&self, index: usize) -> usize {
        self.rows.get(index).map_or(self.bytes.len(), |&(_, at)| at)
    }

    fn row(&self, index: usize) -> &[u8] {
        &self.bytes[self.start_of(index)..self.start_of(index + 1)]
    }

    fn pattern(&self, index: usize) -> Pattern {
        Pattern { setting: self.rows[index].0.setting, len: self.row(index).len() }
    }

    /// Whether this row is no more than so many lines after the one before.
    fn is_within(&self, index: usize, lines: u64) -> bool {
        let line = |index: usize| self.rows[index].0.line;
        (1..self.rows.len()).contains(&index) && line(index) - line(index - 1) <= lines
    }

    /// Whether rows enough for a packet start here, each no more than so many lines after the one before.
    fn is_stretch(&self, index: usize, lines: u64) -> bool {
        let count = SMALLEST_PACKET.div_ceil(self.row(index).len());
        (index + 1..index + count).all(|index| self.is_within(index, lines))
    }

    /// A frame is likely to start with near rows after a gap. A gap before each row says nothing.
    fn joint(&self, index: usize) -> Joint {
        let is_start = !self.is_within(index, FARTHEST) && self.is_stretch(index, FARTHEST);
        if index == 0 || is_start { Joint::Prose } else { Joint::Line }
    }

    fn starts_a_frame(&self, guesser: Guesser<'_>, at: usize) -> bool {
        self.bytes.len() - at >= guesser.least_len() && guesser.is_proved_start(&self.bytes[at..])
    }

    /// Whether it holds a frame, even a damaged one.
    fn find_frame(&self, guesser: Guesser<'_>, shown: &VecDeque<Pattern>) -> Option<Find> {
        let rows = 0..self.rows.len();
        if let Some(index) =
            rows.clone().find(|&it| self.starts_a_frame(guesser, self.start_of(it)))
        {
            return Some(Find::Frame(self.pattern(index)));
        }
        // Addresses, pointers and counters start alike, which the rows of a frame with its CRC do not.
        if rows.clone().all(|index| self.row(index).first() == self.bytes.first()) {
            return None;
        }
        let mut find = None;
        for index in
            rows.take_while(|&it| self.bytes.len() - self.start_of(it) >= guesser.least_len())
        {
            let pattern = self.pattern(index);
            if shown.contains(&pattern)
                || (shown.iter().any(|it| it.len == pattern.len) && self.is_stretch(index, 1))
            {
                return Some(Find::Frame(pattern));
            }
            let bytes = &self.bytes[self.start_of(index)..];
            let bytes = &bytes[..bytes.len().min(LONGEST_NATIVE)];
            if self.joint(index) == Joint::Prose && shows_a_frame(guesser, bytes, pattern.len) {
                if guesser.guess(bytes).fit != Fit::OtherTraffic {
                    return Some(Find::Frame(pattern));
                }
                find = Some(Find::OtherTraffic);
            }
        }
        find
    }

    fn forget_old_rows(&mut self) {
        let len = self.start_of(self.old);
        self.bytes.drain(..len);
        self.rows.drain(..self.old);
        self.rows.iter_mut().for_each(|(_, at)| *at -= len);
        self.old = self.rows.len();
        self.forget_stray_fault();
    }

    fn forget_stray_fault(&mut self) {
        let is_stray = |fault: &mut Error| {
            self.rows.binary_search_by_key(&fault.line(), |(look, _)| Some(look.line)).is_err()
        };
        self.fault.take_if(is_stray);
    }
}

#[derive(Debug, Default)]
pub(super) struct Strands {
    all: BTreeMap<Setting, Strand>,
    /// The rows that have come since old ones were last forgotten.
    young: usize,
    /// The patterns that have shown a frame, the latest first.
    shown: VecDeque<Pattern>,
}

impl Strands {
    /// Adds the rows of a line, and says whether a frame has shown. One that follows other rows of its
    /// setting shows only when the strands are taken, or when old rows are to be forgotten.
    pub(super) fn add<'r>(
        &mut self,
        line: &Line<'_>,
        rows: impl Iterator<Item = (Look, &'r Row)>,
        guesser: Guesser<'_>,
    ) -> bool {
        let mut has_new_frame = false;
        for (look, row) in rows.filter(|(_, row)| row.role == Role::Loose && !row.bytes.is_empty())
        {
            let strand = self.all.entry(look.setting).or_default();
            strand.rows.push((look, strand.bytes.len()));
            strand.bytes.extend(&line.bytes[row.bytes.clone()]);
            if let Some(fault) = &row.fault {
                strand.fault = Some(fault.without_source());
            }
            has_new_frame |= strand.starts_a_frame(guesser, 0);
            self.young += 1;
        }
        if has_new_frame {
            return true;
        }
        if self.young < MOST_ROWS {
            return false;
        }
        if self.all.values().any(|strand| strand.find_frame(guesser, &self.shown).is_some()) {
            return true;
        }
        self.young = 0;
        self.all.values_mut().for_each(Strand::forget_old_rows);
        self.all.retain(|_, strand| !strand.rows.is_empty());
        false
    }

    /// Whether rows of this setting have shown a frame by themselves.
    pub(super) fn has_shown(&self, setting: Setting) -> bool {
        self.shown.iter().any(|it| it.setting == setting)
    }

    /// Whether a row is data for being like those of a frame. Zeros may be a bus that is idle.
    pub(super) fn is_data(&self, setting: Setting, bytes: &[u8]) -> bool {
        self.shown.contains(&Pattern { setting, len: bytes.len() }) && !is_zero(bytes)
    }

    /// Gives up this row and the like ones after it, which are read in another way.
    pub(super) fn withdraw(&mut self, from: &Look) {
        let Some(strand) = self.all.get_mut(&from.setting) else { return };
        let count = strand.rows.partition_point(|(look, _)| look.line < from.line);
        strand.bytes.truncate(strand.start_of(count));
        strand.rows.truncate(count);
        strand.old = strand.old.min(count);
        strand.forget_stray_fault();
    }

    /// Forgets all rows, and gives the strands that hold a frame in the order in which they end. If data
    /// goes on in a pattern, the strand of its setting comes last, since that may be the start of the data.
    pub(super) fn take(&mut self, next: Option<Pattern>, guesser: Guesser<'_>) -> Vec<Strand> {
        self.young = 0;
        let start = next.and_then(|next| self.all.remove(&next.setting));
        let mut taken = Vec::new();
        for strand in mem::take(&mut self.all).into_values() {
            if let Some(find) = strand.find_frame(guesser, &self.shown) {
                self.remember(find);
                taken.push(strand);
            }
        }
        taken.sort_by_key(|strand| strand.rows.last().map(|(look, _)| look.line));
        if let Some(start) = start.filter(|strand| !strand.rows.is_empty()) {
            let finds = [start.find_frame(guesser, &self.shown), next.map(Find::Frame)];
            finds.into_iter().flatten().for_each(|find| self.remember(find));
            taken.push(start);
        }
        taken
    }

    fn remember(&mut self, find: Find) {
        let Find::Frame(pattern) = find else { return };
        self.shown.retain(|it| *it != pattern);
        self.shown.truncate(MOST_PATTERNS - 1);
        self.shown.push_front(pattern);
    }
}
