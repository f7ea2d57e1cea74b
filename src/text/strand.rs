//! The rows of one setting that are too short or too far apart to be data by themselves, and the frames in them.

use std::ops::Range;

use super::cut::{is_padded, is_zero};
use super::streak::{FARTHEST, Look};
use crate::frame::Error;
use crate::frame::guess::{Fit, Guess, Guesser, HEADERS, SMALLEST_PACKET};

#[derive(Debug, Default)]
pub(super) struct Strand {
    bytes: Vec<u8>,
    /// Each row, and where its bytes start.
    rows: Vec<(Look, usize)>,
    /// How many of the bytes were there when frames were last looked for.
    searched: usize,
    /// What is wrong with the latest row that has a fault.
    pub(super) fault: Option<Error>,
}

/// The rows from one frame's start up to the next.
pub(super) struct Part {
    pub(super) rows: Range<usize>,
    /// The length that it claims, if it surely is a frame.
    pub(super) claimed: Option<usize>,
}

impl Strand {
    pub(super) fn push(&mut self, look: Look, bytes: &[u8]) {
        self.rows.push((look, self.bytes.len()));
        self.bytes.extend(bytes);
    }

    pub(super) const fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn look(&self, index: usize) -> Look {
        self.rows[index].0
    }

    pub(super) fn row(&self, index: usize) -> &[u8] {
        &self.bytes[self.start_of(index)..self.start_of(index + 1)]
    }

    /// How many rows come before this line.
    pub(super) fn count_before(&self, line: u64) -> usize {
        self.rows.partition_point(|(look, _)| look.line < line)
    }

    fn start_of(&self, index: usize) -> usize {
        self.rows.get(index).map_or(self.bytes.len(), |&(_, at)| at)
    }

    /// The row that has this byte.
    fn row_at(&self, at: usize) -> usize {
        self.rows.partition_point(|&(_, start)| start <= at).saturating_sub(1)
    }

    /// Whether this row is no more than so many lines after the one before.
    fn is_within(&self, index: usize, lines: u64) -> bool {
        (1..self.len()).contains(&index)
            && self.look(index).line - self.look(index - 1).line <= lines
    }

    /// Whether rows enough for a packet start here, each no more than so many lines after the one before.
    fn is_stretch(&self, index: usize, lines: u64) -> bool {
        let count = SMALLEST_PACKET.div_ceil(self.row(index).len());
        (index + 1..index + count).all(|index| self.is_within(index, lines))
    }

    /// Addresses, pointers and counters start alike, which the rows of a frame with its CRC do not.
    fn is_varied(&self, mut rows: Range<usize>) -> bool {
        let first = self.row(rows.start).first();
        rows.any(|index| self.row(index).first() != first)
    }

    /// Whether it has rows of this length that could be a packet, with no more than another bus's between them.
    pub(super) fn has_stretch(&self, len: usize) -> bool {
        self.is_varied(0..self.len())
            && (0..self.len())
                .any(|index| self.row(index).len() == len && self.is_stretch(index, 2))
    }

    /// Whether the row before this one is shorter than the full ones before that.
    fn is_after_a_short_row(&self, index: usize) -> bool {
        let Some(first) = index.checked_sub(3) else { return false };
        let [one, next, last] = [0, 1, 2].map(|index| self.row(first + index).len());
        one == next && last < next
    }

    pub(super) fn is_ragged(&self) -> bool {
        self.is_after_a_short_row(self.len())
    }

    /// Whether the lines alone suggest that a frame starts with this row.
    fn is_break(&self, index: usize) -> bool {
        index == 0
            || index == self.len()
            || self.is_after_a_short_row(index)
            || (!self.is_within(index, FARTHEST) && self.is_stretch(index, FARTHEST))
    }

    /// The first row whose headers may not have been whole at the last search.
    fn first_unsearched(&self) -> usize {
        self.row_at(self.searched.saturating_sub(HEADERS))
    }

    pub(super) fn search_again(&mut self) {
        self.searched = 0;
    }

    /// The length of a row that starts a frame, among those that have not been searched.
    pub(super) fn find_new_frame(&mut self, guesser: Guesser<'_>) -> Option<usize> {
        if self.bytes.len() < self.searched + guesser.least_len() {
            return None;
        }
        let is_start =
            |&index: &usize| guesser.is_proved_start(&self.bytes[self.start_of(index)..], true);
        let found = (self.first_unsearched()..self.len()).find(is_start);
        self.searched = if found.is_some() { 0 } else { self.bytes.len() };
        found.map(|index| self.row(index).len())
    }

    /// The same for the first `count` rows, in which a frame may also start within a row, have each row
    /// backwards, or show by its BTH or its length alone.
    pub(super) fn find_any_frame(&self, count: usize, guesser: Guesser<'_>) -> Option<usize> {
        let shows =
            |bytes: &[u8]| guesser.is_proved_start(bytes, true) || guesser.is_typical_bth(bytes);
        let find = |bytes: &[u8]| {
            (0..self.start_of(count)).find(|&at| shows(&bytes[at..])).map(|at| self.row_at(at))
        };
        if self.bytes.len() < guesser.least_len() {
            return None;
        }
        let backwards = (0..self.len()).flat_map(|index| self.row(index).iter().rev().copied());
        let found = find(&self.bytes).or_else(|| find(&Vec::from_iter(backwards)));
        let found = found.or_else(|| (0..count).find(|&index| self.fills_its_rows(index, guesser)));
        found.map(|index| self.row(index).len())
    }

    /// Whether a native packet starts with this row, and its length says where the rows show an end.
    fn fills_its_rows(&self, first: usize, guesser: Guesser<'_>) -> bool {
        let start = self.start_of(first);
        let Some((len, oddities)) = guesser.native_claim(&self.bytes[start..]) else {
            return false;
        };
        let end = start + len;
        let next = self.row_at(end.saturating_sub(1)) + 1;
        let Some(rest) = self.bytes.get(end..self.start_of(next)) else { return false };
        let is_followed = || guesser.is_sure_start(&self.bytes[self.start_of(next)..], false);
        // Any two of these are too much for chance.
        let signs = [self.is_break(first), self.is_after_a_short_row(next), oddities <= 1];
        signs.into_iter().filter(|&is_there| is_there).count() >= 2
            && is_zero(rest)
            && (self.is_break(next) || is_followed())
            && (first..next - 1).all(|index| self.row(index).len() == self.row(first).len())
            && self.is_varied(first..next)
    }

    /// Divides all of the rows.
    pub(super) fn parts(&mut self, guesser: Guesser<'_>) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut first = 0;
        while first < self.len() {
            let part = self.part_from(first, guesser);
            first = part.rows.end;
            parts.push(part);
        }
        self.searched = self.bytes.len();
        parts
    }

    fn part_from(&self, first: usize, guesser: Guesser<'_>) -> Part {
        let start = self.start_of(first);
        let bytes = &self.bytes[start..];
        let guess = guesser.is_proved_start(bytes, true).then(|| guesser.guess(bytes));
        let claimed = guess.and_then(|guess| guess.len);
        let end = start + claimed.unwrap_or(0);
        let earliest = match guess {
            // It may have another frame in its payload.
            Some(Guess { fit: Fit::RightCrc, .. }) => end,
            // Without its first bytes, a frame with a VLAN tag passes for one that has none.
            Some(_) => start + guesser.least_len(),
            None => start,
        };
        let is_next = |&index: &usize| {
            let at = self.start_of(index);
            at >= earliest
                && ((at >= end && self.is_break(index))
                    || guesser.is_proved_start(&self.bytes[at..], claimed.is_some() && at >= end))
        };
        let next = (self.first_unsearched().max(first + 1)..self.len()).find(is_next);
        Part { rows: first..next.unwrap_or(self.len()), claimed }
    }

    /// Whether nothing of a part is still to come.
    pub(super) fn is_whole(&self, part: &Part) -> bool {
        let bytes = &self.bytes[self.start_of(part.rows.start)..];
        part.rows.end < self.len()
            || self.is_ragged()
            || part.claimed.is_some_and(|len| is_padded(bytes, len))
    }

    pub(super) fn remove_first(&mut self, count: usize) {
        let len = self.start_of(count);
        self.bytes.drain(..len);
        self.rows.drain(..count);
        if len > 0 {
            self.rows.iter_mut().for_each(|(_, at)| *at -= len);
        }
        self.searched = self.searched.saturating_sub(len);
        self.forget_stray_fault();
    }

    pub(super) fn truncate(&mut self, count: usize) {
        self.bytes.truncate(self.start_of(count));
        self.rows.truncate(count);
        self.searched = self.searched.min(self.bytes.len());
        self.forget_stray_fault();
    }

    fn forget_stray_fault(&mut self) {
        let is_stray = |fault: &mut Error| {
            self.rows.binary_search_by_key(&fault.line(), |(look, _)| Some(look.line)).is_err()
        };
        self.fault.take_if(is_stray);
    }
}
