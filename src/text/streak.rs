//! Adds up lines of prose that may be the rows of one packet, and reads, refuses or drops them.

use std::mem;

use super::guard::Sighting;
use super::line::{LEAST_ROW, Line, Role, Row};
use super::token::shape;
use crate::frame::{Error, Result};

/// Like rows that are more than this many lines apart are data only if they make a frame.
pub(super) const FARTHEST: u64 = 4;

/// What stands around a loose row. The rows of one dump have it in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    pub(super) prefix: u64,
    pub(super) remark: u64,
    /// The nearest marks, which tell the `88` of `tap.cc:88] 02` from the data.
    marks: [Option<u8>; 2],
}

impl Setting {
    pub(super) fn of(line: &Line<'_>, row: &Row) -> Self {
        let before = line.before(row.span.start).trim_end();
        let after = line.after(row.span.end).trim_start();
        let marks = [before.bytes().next_back(), after.bytes().next()];
        let marks = marks.map(|mark| mark.filter(u8::is_ascii_punctuation));
        Self { prefix: shape(before), remark: shape(after), marks }
    }

    /// Whether they differ in no more than one word of the prefix, which has two bits in each shape.
    pub(super) fn is_sibling_of(self, other: Self) -> bool {
        (self.prefix ^ other.prefix).count_ones() <= 4
            && self == Self { prefix: self.prefix, ..other }
    }
}

/// How a loose row looks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Look {
    pub(super) line: u64,
    pub(super) setting: Setting,
    /// The characters in its first word.
    pub(super) width: usize,
}

impl Look {
    pub(super) fn of(line: &Line<'_>, row: &Row, setting: Setting) -> Self {
        let word = line.token(row.span.start).text;
        // A MAC address is unlike any plain word.
        let width = word.len().min(16) + usize::from(word.contains(':'));
        Self { line: line.number, setting, width }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let prefix = |look: &Self| (look.setting.prefix, look.setting.marks[0]);
        self.width == other.width || prefix(self) == prefix(other)
    }
}

/// A row among prose, until it is seen whether more of a packet follows.
#[derive(Debug)]
pub(super) struct Held {
    pub(super) look: Look,
    pub(super) bytes: Vec<u8>,
    /// Whether it is data only as a part of a frame.
    pub(super) is_faint: bool,
}

impl Held {
    fn of(line: &Line<'_>, look: Look, row: &Row) -> Self {
        Self { look, bytes: line.bytes[row.bytes.clone()].to_vec(), is_faint: true }
    }
}

#[derive(Debug, Default)]
pub(super) struct Streak {
    last_line: u64,
    /// The shape of its last line, and of the prefix of its first.
    shape: u64,
    prefix: u64,
    worth: usize,
    /// Whether a line was worth [`LEAST_ROW`] bytes.
    is_heavy: bool,
    /// Whether the last line was worth less, as the end of a packet is.
    has_ended: bool,
    /// How the lines start, if each could be an id. Ids start alike, or have different prefixes.
    head: Option<u64>,
    has_many_heads: bool,
    has_many_prefixes: bool,
    pub(super) rows: Vec<Held>,
    /// The first line that no form could read.
    pub(super) unread: Option<Error>,
}

impl Streak {
    /// Adds a line and the row on it that is most like data, or starts again with them. Once the
    /// lines are enough for a packet, it returns their rows.
    pub(super) fn add(
        &mut self,
        line: &Line<'_>,
        seen: Sighting<'_>,
        row: Option<(Look, &mut Row)>,
    ) -> Result<Vec<Held>> {
        let is_frames = line.wanted.is_frames;
        let len = row.as_ref().map_or(0, |(_, row)| row.bytes.len());
        let is_heavy = seen.worth.max(len) >= LEAST_ROW;
        let is_adjacent = line.follows(self.last_line);
        let is_near = is_adjacent || (is_frames && line.number - self.last_line <= FARTHEST);
        let is_after_heavy = self.is_heavy && is_near;
        if !is_heavy && (seen.worth == 0 || (len == 0 && !is_after_heavy)) {
            return Ok(Vec::new());
        }
        let shape = shape(line.text);
        // A short last row has the prefix of the others, and may lack the words between their numbers.
        let has_prefix = self.prefix & !shape == 0;
        let is_alike = shape == self.shape || (has_prefix && shape & !self.shape == 0);
        let is_spaced = self.head.is_none() && (has_prefix || seen.head.is_none());
        let joins = match (self.rows.last(), &row) {
            _ if is_after_heavy => {
                is_alike
                    || (is_spaced && (is_heavy || !self.has_ended))
                    || (is_adjacent && is_heavy)
            }
            (Some(last), Some((look, _))) => {
                is_near && !is_heavy && last.look.setting == look.setting
            }
            _ => false,
        };
        if !joins && is_after_heavy && !is_heavy {
            // A number on an unrelated line does not end the rows around it.
            return Ok(Vec::new());
        } else if !joins {
            *self = Self { prefix: seen.prefix(), head: seen.head, ..Self::default() };
        }
        self.last_line = line.number;
        self.has_ended = !is_heavy;
        self.is_heavy |= is_heavy;
        self.has_many_prefixes |= is_heavy && self.shape != shape && self.prefix != seen.prefix();
        self.shape = shape;
        self.has_many_heads |= !is_heavy || self.head != seen.head;
        self.head = self.head.and(seen.head);
        let worth = match &row {
            Some((_, row)) if row.role == Role::Elided => len.min(line.wanted.least - 1),
            Some(_) if !(self.is_heavy && is_frames) => len,
            _ => seen.worth.max(len),
        };
        if let Some((look, row)) = row {
            self.unread = self.unread.take().or(row.fault.take().map(|fault| *fault));
            self.rows.push(Held::of(line, look, row));
        } else {
            self.unread.get_or_insert_with(|| seen.refusal(line.number));
        }
        // The short end of a packet can go unseen, above all if no form reads it.
        let unseen = if self.unread.is_some() { LEAST_ROW.saturating_sub(worth) + 2 } else { 2 };
        let is_unsure = (joins && self.is_heavy) || (self.unread.is_some() && seen.head.is_none());
        self.worth += worth + if is_unsure && is_frames { unseen } else { 0 };
        if self.worth < line.wanted.least {
            return Ok(Vec::new());
        }
        if !is_frames || !self.is_heavy || worth >= line.wanted.least {
            self.head = None;
        }
        mem::take(self).settle(is_frames)
    }

    /// Starts again, but for what no form could read, which may yet add up to a packet.
    pub(super) fn forget_rows(&mut self) {
        self.rows.clear();
        if self.unread.is_none() {
            *self = Self::default();
        }
    }

    fn settle(mut self, is_frames: bool) -> Result<Vec<Held>> {
        let is_ids = self.head.is_some() && (!self.has_many_heads || self.has_many_prefixes);
        if is_ids && (self.unread.is_some() || !self.has_many_heads) {
            return Ok(Vec::new());
        }
        self.unread.map_or(Ok(()), Err)?;
        // Short rows are left to show a frame in their strand.
        if is_frames && !self.is_heavy {
            return Ok(Vec::new());
        }
        // A packet's rows may follow an id.
        let is_run = self.rows.last_chunk().is_some_and(|[one, next]| {
            one.look.setting == next.look.setting && one.bytes.get(..4) != next.bytes.get(..4)
        });
        let is_faint = is_ids && !is_run;
        let last_prefix = self.rows.last().map(|last| last.look.setting.prefix);
        for held in &mut self.rows {
            held.is_faint = is_faint || Some(held.look.setting.prefix) != last_prefix;
        }
        Ok(self.rows)
    }
}
