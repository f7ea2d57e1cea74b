//! Decides which rows are data, joins them into runs of bytes, and shows the rest to the guard.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::mem;

use super::cut::Cutter;
use super::guard::{Sighting, measure};
use super::line::{Joint, LEAST_ROW, Line, Role, Row};
use super::streak::{FARTHEST, Held, Look, Setting, Streak};
use super::waiting::{Due, Pattern, Waiting};
use crate::frame::Result;

/// Of a line's last loose rows, this many are tried as the next of a run.
const MOST_TRIED: usize = 4;

#[derive(Debug)]
pub(super) struct Runs {
    pub(super) cutter: Cutter,
    /// The last loose row that was data.
    open: Option<Look>,
    /// Whether that was so only as a part of a frame.
    is_faint: bool,
    /// How many of the last rows were so, though they were long and had its setting.
    faint_rows: usize,
    /// Whether the last bytes were those of a dump or an array, which only their form goes on.
    is_enclosed: bool,
    streak: Streak,
    waiting: Waiting,
    /// The length and the line of the longest run that was too short to be data.
    pub(super) longest_passed: (usize, u64),
}

impl Runs {
    pub(super) fn new(cutter: Cutter) -> Self {
        Self {
            cutter,
            open: None,
            is_faint: false,
            faint_rows: 0,
            is_enclosed: false,
            streak: Streak::default(),
            waiting: Waiting::default(),
            longest_passed: (0, 0),
        }
    }

    /// Takes the rows of a line. If it `is_bare`, there is nothing else on it.
    pub(super) fn add(&mut self, line: &mut Line<'_>, is_bare: bool) -> Result<()> {
        let mut rows = mem::take(&mut line.rows);
        let least = line.wanted.least;
        let is_sure = |row: &Row| match row.role {
            Role::Loose => is_bare || row.bytes.len() >= least,
            role => role != Role::Elided,
        };
        if !rows.iter().any(|row| is_sure(row) && !row.bytes.is_empty()) {
            self.weigh(line, &mut rows)?;
        } else if !is_bare {
            check_rest(line, rows.iter().filter(|row| is_sure(row)))?;
        }
        for row in rows.iter_mut().filter(|row| is_sure(row)) {
            match row.role {
                Role::Skipped => {}
                Role::End => self.close(),
                Role::Loose if is_bare => {
                    self.add_loose(line, row, Setting::default(), false)?;
                    line.past.bare_line = line.number;
                }
                Role::Loose => self.add_loose(line, row, Setting::of(line, row), false)?,
                _ => self.add_placed(line, row)?,
            }
        }
        line.rows = rows;
        Ok(())
    }

    /// A blank line ends a run, unless addresses or a bracket carry it on.
    pub(super) fn add_blank(&mut self) {
        if !self.is_enclosed {
            self.close();
        }
    }

    /// Says that the text has ended.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.push_frames(Due::Before(u64::MAX))?;
        self.close();
        Ok(())
    }

    /// Ends the run, and with it the frame in hand.
    fn close(&mut self) {
        self.is_enclosed = false;
        self.open = None;
        self.cutter.close();
    }

    fn add_placed(&mut self, line: &mut Line<'_>, row: &Row) -> Result<()> {
        self.push_frames(Due::Whole)?;
        let mut bytes = &line.bytes[row.bytes.clone()];
        if row.role == Role::Twins {
            let (usual, other) = bytes.split_at(bytes.len() / 2);
            bytes = if self.cutter.prefers(other, usual) { other } else { usual };
        }
        let joint = match row.role {
            Role::Placed(Joint::Line | Joint::Prose) if self.is_enclosed => Joint::Start,
            Role::Placed(joint) => joint,
            Role::Lead if !self.is_enclosed => Joint::Prose,
            _ => Joint::Start,
        };
        self.is_enclosed = matches!(row.role, Role::Placed(Joint::Start | Joint::Row));
        self.open = None;
        self.streak = Streak::default();
        line.past.data_line = line.number;
        line.past.loose = None;
        self.cutter.push(row.line, joint, bytes, row.role == Role::Lead);
        Ok(())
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
        let look = Look::of(line, row, setting);
        let len = row.bytes.len();
        // The first rows of a frame may have a longer prefix than the others, as in a statement.
        let is_new = line.wanted.is_frames && self.open.is_none_or(|open| open.setting != setting);
        let held = mem::take(&mut self.streak.rows);
        if let Some(Held { look: last, bytes, .. }) = held.last()
            && line.follows(last.line)
            && (last.setting == setting
                || (bytes.len() >= LEAST_ROW && (is_new || last.width == look.width)))
        {
            self.push_held(line, held)?;
        }
        if !is_faint {
            self.push_before(Pattern { setting, len })?;
        }
        // A form may take some rows of a packet by chance, which is no reason to forget the others.
        if self.streak.unread.is_none() || len >= line.wanted.least {
            self.streak = Streak::default();
        }
        let joint = match self.open {
            Some(open) if open.line == look.line && len < line.wanted.least => Joint::Row,
            Some(open) if open.line == look.line => Joint::Line,
            Some(open) if line.follows(open.line) && (!line.has_prose || open.is_like(&look)) => {
                Joint::Line
            }
            _ => Joint::Prose,
        };
        line.past.data_line = line.number;
        line.past.loose = Some((len, setting.prefix));
        self.push(look, joint, &line.bytes[row.bytes.clone()], is_faint);
        Ok(())
    }

    fn push(&mut self, look: Look, joint: Joint, bytes: &[u8], is_faint: bool) {
        let joint = if mem::take(&mut self.is_enclosed) { Joint::Start } else { joint };
        let is_like_open = self.open.is_some_and(|open| open.setting == look.setting);
        let like_rows = if is_like_open { self.faint_rows } else { 0 };
        self.faint_rows = if is_faint && bytes.len() >= LEAST_ROW { like_rows + 1 } else { 0 };
        if !is_faint {
            self.cutter.confirm(like_rows);
        }
        self.open = Some(look);
        self.is_faint = is_faint;
        self.cutter.push(look.line, joint, bytes, is_faint);
    }

    fn push_held(&mut self, line: &mut Line<'_>, rows: Vec<Held>) -> Result<()> {
        rows.iter().for_each(|held| self.waiting.withdraw(&held.look));
        if let Some(first) = rows.iter().find(|held| !held.is_faint) {
            let pattern = Pattern { setting: first.look.setting, len: first.bytes.len() };
            self.push_before(pattern)?;
        }
        line.past.data_line = line.number;
        line.past.loose = None;
        let mut joint = Joint::Prose;
        for held in rows {
            self.push(held.look, mem::replace(&mut joint, Joint::Line), &held.bytes, held.is_faint);
        }
        Ok(())
    }

    /// Adds what has waited and belongs before the next data.
    fn push_before(&mut self, next: Pattern) -> Result<()> {
        self.push_frames(Due::Whole)?;
        let start = self.waiting.take_start(next)?;
        self.push_waiting(Joint::Prose, start);
        Ok(())
    }

    fn push_frames(&mut self, due: Due) -> Result<()> {
        let Some(guesser) = self.cutter.guesser() else { return Ok(()) };
        for frame in self.waiting.take(due, guesser)? {
            self.push_waiting(Joint::Start, frame);
            self.streak.forget_rows();
            self.close();
        }
        Ok(())
    }

    fn push_waiting(&mut self, mut joint: Joint, rows: Vec<Held>) {
        for held in rows {
            self.push(held.look, mem::replace(&mut joint, Joint::Line), &held.bytes, held.is_faint);
            self.faint_rows = 0;
        }
    }

    /// Looks at a line that has no sure data, for the next row of the open run or of the streak.
    fn weigh(&mut self, line: &mut Line<'_>, rows: &mut [Row]) -> Result<()> {
        let is_loose = |row: &Row| matches!(row.role, Role::Loose | Role::Elided);
        let rest = without(line, rows.iter().filter(|row| !is_loose(row)));
        let seen = LazyCell::new(|| measure(&rest));
        // A row that is a small part of what looks like data was read by chance.
        let is_bulk = |len: usize| seen.worth < LEAST_ROW.max(2 * len);
        let mut chosen: Option<(_, Look, usize)> = None;
        let mut tried = [None; MOST_TRIED];
        let loose = rows.iter().enumerate().rev().filter(|it| is_loose(it.1));
        for ((index, row), tried) in loose.zip(&mut tried) {
            let look = Look::of(line, row, Setting::of(line, row));
            *tried = Some((look, index));
            let len = row.bytes.len();
            if self.goes_on_with(line, &look, len) {
                let is_far = self.open.is_some_and(|open| look.line - open.line > FARTHEST);
                let is_faint = len < LEAST_ROW || (self.is_faint && is_far);
                self.add_loose(line, &mut rows[index], look.setting, is_faint)?;
                if len >= LEAST_ROW {
                    rows[index].role = Role::Skipped;
                    return check_rest(line, rows.iter().filter(|row| !is_loose(row)));
                }
                // It may be no more than the readable start of something else.
                return if is_bulk(len) { Ok(()) } else { self.count(line, *seen, None) };
            }
            let is_alike =
                self.streak.rows.last().is_some_and(|it| it.look.setting == look.setting);
            let rank = (len >= LEAST_ROW, is_alike, len);
            if chosen.is_none_or(|(best, ..)| rank > best) {
                chosen = Some((rank, look, index));
            }
        }
        // Nothing in a table would show that a small number in a sentence is no part of it.
        let is_in_a_sentence = |look: &Look, len| {
            !line.wanted.is_frames && look.setting.remark != 0 && len < LEAST_ROW / 2
        };
        let chosen =
            chosen.filter(|&((.., len), look, _)| is_bulk(len) && !is_in_a_sentence(&look, len));
        let tried = tried.into_iter().flatten().rev().map(|(look, index)| (look, &rows[index]));
        let due = if line.wanted.is_frames { self.waiting.add(line, tried) } else { None };
        self.count(line, *seen, chosen.map(|(_, look, index)| (look, &mut rows[index])))?;
        due.map_or(Ok(()), |due| self.push_frames(due))
    }

    /// Whether a loose row is the next of the open run. A prefix can hold words that change, such
    /// as the name of a header, so a row that fits an unfinished frame is taken too.
    fn goes_on_with(&self, line: &Line<'_>, look: &Look, len: usize) -> bool {
        let Some(open) = self.open else { return false };
        let fits = |lacking: usize| lacking > 0 && (lacking <= len || len >= LEAST_ROW);
        open.setting == look.setting
            || (open.is_like(look) && line.follows(open.line) && fits(self.cutter.lacking()))
    }

    fn count(
        &mut self,
        line: &mut Line<'_>,
        seen: Sighting<'_>,
        row: Option<(Look, &mut Row)>,
    ) -> Result<()> {
        let rows = self.streak.add(line, seen, row)?;
        if let Some(first) = self.streak.rows.first() {
            let len = self.streak.rows.iter().map(|held| held.bytes.len()).sum();
            self.longest_passed = self.longest_passed.max((len, first.look.line));
        }
        if rows.is_empty() { Ok(()) } else { self.push_held(line, rows) }
    }
}

/// The text of a line without what these rows take.
fn without<'t, 'r>(line: &Line<'t>, taken: impl Iterator<Item = &'r Row>) -> Cow<'t, str> {
    let mut rest = String::new();
    let mut from = 0;
    for row in taken {
        rest += line.text.get(from..row.span.start).unwrap_or("");
        rest.push(' ');
        from = from.max(row.span.end);
    }
    if from == 0 { line.text.into() } else { (rest + &line.text[from..]).into() }
}

/// Refuses a line that could hold a packet beside its data.
fn check_rest<'r>(line: &Line<'_>, taken: impl Iterator<Item = &'r Row> + Clone) -> Result<()> {
    let least = line.wanted.least.max(LEAST_ROW);
    // A byte takes two characters in any spelling.
    if line.text.len() + 1 < 2 * least + taken.clone().map(|row| row.span.len()).sum::<usize>() {
        return Ok(());
    }
    let rest = without(line, taken);
    let seen = measure(&rest);
    if seen.worth >= least { Err(seen.refusal(line.number)) } else { Ok(()) }
}
