//! Decides which rows are data, and joins them into runs of bytes.

use std::mem;

use super::cut::Cutter;
use super::guard::{self, FARTHEST, Guard, Sighting, Tally};
use super::line::{Joint, LEAST_ROW, Line, Role, Row, Wanted};
use super::token::{hash, shape};
use crate::frame::{ErrorKind, Result};

/// Of a line's last loose rows, this many are tried as the next of a run.
const MOST_TRIED: usize = 4;
const MOST_HELD: usize = 4096;

/// What stands around a row. The rows of one dump have it in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Setting {
    prefix: u64,
    remark: u64,
    /// The nearest marks, which tell the `88` of `tap.cc:88] 02` from the data.
    mark_before: u8,
    mark_after: u8,
}

impl Setting {
    fn of(line: &Line<'_>, row: &Row) -> Self {
        let before = line.before(row.span.start).trim_end();
        let after = line.after(row.span.end).trim_start();
        let mark = |byte: Option<u8>| byte.filter(u8::is_ascii_punctuation).unwrap_or(0);
        Self {
            prefix: shape(before),
            remark: shape(after),
            mark_before: mark(before.bytes().next_back()),
            mark_after: mark(after.bytes().next()),
        }
    }

    fn has_prefix_of(self, other: Self) -> bool {
        self.prefix == other.prefix && self.mark_before == other.mark_before
    }
}

/// How a loose row looks.
#[derive(Clone, Copy, Debug)]
struct Look {
    line: u64,
    setting: Setting,
    width: usize,
}

/// A row among prose, until it is seen whether more of a packet follows.
#[derive(Debug)]
struct Held {
    look: Look,
    bytes: Vec<u8>,
    /// Whether the guard has counted it.
    is_counted: bool,
}

#[derive(Debug)]
pub(super) struct Runs {
    pub(super) cutter: Cutter,
    wanted: Wanted,
    guard: Guard,
    /// The last loose row that was data.
    open: Option<Look>,
    /// Whether the last bytes were those of a dump or an array, which only their form goes on.
    is_enclosed: bool,
    held: Vec<Held>,
    /// Whether held rows have been handed on only to make room.
    has_overflowed: bool,
    /// The line and the length of the longest run that was too short to be data.
    longest_passed: Option<(u64, usize)>,
}

impl Runs {
    pub(super) fn new(cutter: Cutter, wanted: Wanted) -> Self {
        Self {
            cutter,
            wanted,
            guard: Guard::default(),
            open: None,
            is_enclosed: false,
            held: Vec::new(),
            has_overflowed: false,
            longest_passed: None,
        }
    }

    /// Takes the rows of a line. If it `is_bare`, there is nothing else on it.
    pub(super) fn add(&mut self, line: &mut Line<'_>, is_bare: bool) -> Result<()> {
        let mut rows = mem::take(line.rows);
        let least = self.wanted.least;
        let is_sure = move |row: &Row| match row.role {
            Role::Loose => is_bare || row.bytes.len() >= least,
            role => role != Role::Elided,
        };
        if rows.iter().any(|row| is_sure(row) && !row.bytes.is_empty()) {
            if !is_bare {
                check_rest(line, rows.iter().filter(|row| is_sure(row)))?;
            }
        } else {
            self.weigh(line, &mut rows)?;
        }
        for row in rows.iter_mut().filter(|row| is_sure(row)) {
            match row.role {
                Role::Skipped => {}
                Role::End => self.close(),
                Role::Loose => {
                    let setting = if is_bare { Setting::default() } else { Setting::of(line, row) };
                    self.add_loose(line, row, setting, false)?;
                }
                _ => self.add_placed(line, row),
            }
        }
        if is_bare && line.past.data_line == line.number {
            line.past.bare_line = line.number;
        }
        *line.rows = rows;
        Ok(())
    }

    /// A blank line ends a run, unless addresses or a bracket carry it on.
    pub(super) fn add_blank(&mut self) {
        if !self.is_enclosed {
            self.open = None;
            self.cutter.close();
        }
    }

    /// Ends the run, and with it the frame in hand.
    pub(super) fn close(&mut self) {
        self.release(false);
        self.is_enclosed = false;
        self.add_blank();
    }

    /// Why a text that has given no record is refused.
    pub(super) fn no_data(&self) -> crate::frame::Error {
        let Some((line, len)) = self.longest_passed else {
            return ErrorKind::NoData.error("this is text with no hex in it");
        };
        let need = format!("at least {} bytes of hex are needed", self.wanted.least);
        ErrorKind::NoData.at(line, format!("{need}, and the longest run in this text has {len}"))
    }

    fn add_placed(&mut self, line: &mut Line<'_>, row: &Row) {
        let mut bytes = &line.bytes[row.bytes.clone()];
        if row.role == Role::Twins {
            let (as_written, low_first) = bytes.split_at(bytes.len() / 2);
            bytes = if self.cutter.prefers(low_first, as_written) { low_first } else { as_written };
        }
        let joint = match row.role {
            Role::Placed(joint) => joint,
            Role::Lead => Joint::Prose,
            _ => Joint::Start,
        };
        // A lead may have been held as a row of its own, and prose has no place within a dump.
        if matches!(row.role, Role::Lead | Role::Placed(Joint::Row)) {
            self.held.clear();
        }
        self.release(false);
        self.guard.forget(None);
        self.open = None;
        let is_enclosed = matches!(joint, Joint::Start | Joint::Row);
        let was_enclosed = mem::replace(&mut self.is_enclosed, is_enclosed);
        let joint = if was_enclosed && !is_enclosed { Joint::Start } else { joint };
        line.past.data_line = line.number;
        line.past.data_len = usize::MAX;
        self.cutter.push(row.line, joint, bytes, row.role == Role::Lead);
    }

    /// Adds a loose row that is data or, if it `is_faint`, that is so as a part of a frame.
    fn add_loose(
        &mut self,
        line: &mut Line<'_>,
        row: &mut Row,
        setting: Setting,
        is_faint: bool,
    ) -> Result<()> {
        row.fault.take().map_or(Ok(()), |fault| Err(*fault))?;
        let look = Look { line: line.number, setting, width: row.width };
        let bytes = &line.bytes[row.bytes.clone()];
        // The first rows of a frame may have a longer prefix than the others, as in a statement.
        let has_lead = self.held.last().is_some_and(|held| {
            let is_new = self.open.is_none_or(|open| open.setting != setting);
            let is_alike = held.look.width == look.width || (is_new && self.wanted.is_frames);
            line.follows(held.look.line)
                && (held.look.setting == setting || (is_alike && held.bytes.len() >= LEAST_ROW))
        });
        self.release(has_lead);
        if !is_faint {
            let is_short = bytes.len() < self.wanted.least;
            self.guard.forget(is_short.then_some(setting.prefix | setting.remark));
        }
        let joint = match self.open {
            Some(open) if open.line == look.line && bytes.len() < self.wanted.least => Joint::Row,
            Some(open) if open.line == look.line || line.follows(open.line) => {
                let is_alike = open.setting.has_prefix_of(setting) || open.width == look.width;
                if is_alike || !line.has_prose { Joint::Line } else { Joint::Prose }
            }
            _ => Joint::Prose,
        };
        line.past.data_line = line.number;
        line.past.data_len = bytes.len();
        line.past.data_shape = setting.prefix;
        line.past.words += row.words as u64;
        self.push(look, joint, bytes, is_faint);
        Ok(())
    }

    fn push(&mut self, look: Look, joint: Joint, bytes: &[u8], is_faint: bool) {
        let joint = if mem::take(&mut self.is_enclosed) { Joint::Start } else { joint };
        self.open = Some(look);
        self.cutter.push(look.line, joint, bytes, is_faint);
    }

    /// Looks at a line that has no sure data, for the next row of a run or the start of another.
    fn weigh(&mut self, line: &mut Line<'_>, rows: &mut [Row]) -> Result<()> {
        let is_loose = |row: &Row| matches!(row.role, Role::Loose | Role::Elided);
        let last_look = self.held.last().map(|held| held.look);
        let mut chosen = None;
        for (index, row) in
            rows.iter().enumerate().rev().filter(|it| is_loose(it.1)).take(MOST_TRIED)
        {
            let setting = Setting::of(line, row);
            if self.goes_on_with(line, row, setting) {
                let is_faint = row.bytes.len() < LEAST_ROW;
                self.add_loose(line, &mut rows[index], setting, is_faint)?;
                if is_faint {
                    // It may be no more than the readable start of something else.
                    return self.hold(line, rows, None);
                }
                rows[index].role = Role::Skipped;
                return check_rest(line, rows.iter().filter(|row| !is_loose(row)));
            }
            if last_look.is_some_and(|look| look.setting == setting) {
                chosen.get_or_insert(index);
            }
        }
        let loose = (0..rows.len()).filter(|&index| is_loose(&rows[index]));
        let longest = loose.max_by_key(|&index| rows[index].bytes.len());
        let is_a_row = longest.is_some_and(|index| rows[index].bytes.len() >= LEAST_ROW);
        self.hold(line, rows, if is_a_row { longest } else { chosen.or(longest) })
    }

    /// Whether a loose row is the next of the open run. A prefix can hold words that change, such
    /// as the name of a header, so a row that fits an unfinished frame is taken too.
    fn goes_on_with(&self, line: &Line<'_>, row: &Row, setting: Setting) -> bool {
        let Some(open) = self.open else { return false };
        let is_alike = open.width == row.width || open.setting.has_prefix_of(setting);
        let len = row.bytes.len();
        let fits = |lacking: usize| lacking > 0 && (lacking <= len || len >= LEAST_ROW);
        open.setting == setting
            || (is_alike && line.follows(open.line) && fits(self.cutter.lacking()))
    }

    /// Shows a line to the guard, and holds the row that is most like data.
    fn hold(&mut self, line: &mut Line<'_>, rows: &mut [Row], index: Option<usize>) -> Result<()> {
        let taken = rows.iter().filter(|row| !matches!(row.role, Role::Loose | Role::Elided));
        let rest = without(line, taken);
        let mut seen = guard::measure(&rest);
        let least = self.wanted.least;
        // A row that is a small part of what looks like data was read by chance.
        let is_bulk = |row: &&mut Row| seen.worth < LEAST_ROW.max(2 * row.bytes.len());
        let Some(row) = index.map(|index| &mut rows[index]).filter(is_bulk) else {
            let unread = || Some(seen.refusal(line.number));
            let tally =
                self.guard.see(line, seen, shape(&rest), unread, seen.worth >= LEAST_ROW)?;
            self.settle(line, tally);
            return Ok(());
        };
        let bytes = line.bytes[row.bytes.clone()].to_vec();
        let look = Look { line: line.number, setting: Setting::of(line, row), width: row.width };
        let is_in_a_sentence = look.setting.remark != 0 && bytes.len() < LEAST_ROW / 2;
        let is_row = bytes.len() >= LEAST_ROW || !(self.wanted.is_frames || is_in_a_sentence);
        let worth =
            if is_row && self.wanted.is_frames { bytes.len().max(seen.worth) } else { bytes.len() };
        seen = Sighting {
            worth: if row.role == Role::Elided { worth.min(least - 1) } else { worth },
            width: row.width,
            head: hash(seen.head, &bytes[..guard::head_len(bytes.len())]),
            ..seen
        };
        let has_fault = row.fault.is_some();
        let unread = || row.fault.take().map(|fault| *fault);
        let shape = look.setting.prefix | look.setting.remark;
        let tally = self.guard.see(line, seen, shape, unread, is_row)?;
        let is_counted = tally != Tally::Nothing;
        if let Some(last) = self.held.last() {
            let has_a_row =
                self.held.iter().rev().take(LEAST_ROW).any(|it| it.bytes.len() >= LEAST_ROW);
            let is_near = line.number - last.look.line <= FARTHEST;
            let joins = last.look.setting == look.setting
                || (has_a_row && (is_counted || line.follows(last.look.line)));
            // A number on an unrelated line does not end the rows around it.
            if !joins && !is_counted && is_near && bytes.len() < last.bytes.len() {
                return Ok(());
            }
            if !joins || self.held.len() == MOST_HELD {
                self.has_overflowed |= joins;
                self.release(false);
                self.has_overflowed = joins;
            }
        }
        if let Some(fault) = row.fault.take().filter(|_| self.held.len() * bytes.len() >= least) {
            return Err(*fault);
        }
        if !has_fault {
            self.held.push(Held { look, bytes, is_counted });
        }
        self.settle(line, tally);
        Ok(())
    }

    /// Hands on or drops the held rows that the guard has made up its mind about.
    fn settle(&mut self, line: &mut Line<'_>, tally: Tally) {
        let (Tally::Enough(first) | Tally::Ids(first)) = tally else { return };
        let mut rows =
            self.held.split_off(self.held.partition_point(|held| held.look.line < first));
        rows.retain(|held| held.is_counted && tally == Tally::Enough(first));
        if rows.is_empty() {
            return;
        }
        self.release(false);
        line.past.data_line = line.number;
        line.past.data_len = usize::MAX;
        self.push_held(&rows, false);
    }

    /// Lets go of the held rows. Those that could be a packet between them, or that `lead` into
    /// data, go on as faint: a frame may be made of them, but none is reported for their sake.
    fn release(&mut self, lead: bool) {
        let Some(first) = self.held.first() else { return };
        let line = first.look.line;
        let len = self.held.iter().map(|held| held.bytes.len()).sum();
        if self.longest_passed.is_none_or(|(_, longest)| len > longest) {
            self.longest_passed = Some((line, len));
        }
        let rows = mem::take(&mut self.held);
        let is_enough = len >= self.wanted.least && self.wanted.is_frames;
        if lead || is_enough || mem::take(&mut self.has_overflowed) {
            let open = self.open;
            self.push_held(&rows, true);
            if !lead {
                self.open = open.filter(|open| open.line > line);
            }
        }
    }

    fn push_held(&mut self, rows: &[Held], is_faint: bool) {
        let mut joint = Joint::Prose;
        for held in rows {
            self.push(held.look, mem::replace(&mut joint, Joint::Line), &held.bytes, is_faint);
        }
    }
}

/// The text of a line without what these rows take.
fn without<'r>(line: &Line<'_>, taken: impl Iterator<Item = &'r Row>) -> String {
    let mut rest = String::new();
    let mut from = 0;
    for row in taken {
        rest += line.text.get(from..row.span.start).unwrap_or("");
        rest.push('\n');
        from = from.max(row.span.end);
    }
    rest + &line.text[from..]
}

/// Refuses a line that could hold a packet beside its data.
fn check_rest<'r>(line: &Line<'_>, taken: impl Iterator<Item = &'r Row> + Clone) -> Result<()> {
    let least = line.wanted.least.max(LEAST_ROW);
    if line.text.len() < least + taken.clone().map(|row| row.span.len()).sum::<usize>() {
        return Ok(());
    }
    let rest = without(line, taken);
    let seen = guard::measure(&rest);
    if seen.worth >= least { Err(seen.refusal(line.number)) } else { Ok(()) }
}
