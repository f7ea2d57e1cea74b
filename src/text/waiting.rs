//! Keeps the short and the scattered rows of prose, each setting by itself, and hands on whole frames of them.
//!
//! So neither other numbers nor the rows of another bus can break up a packet.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;
use std::ops::Range;

use super::line::{Line, Role, Row};
use super::strand::Strand;
use super::streak::{Held, Look, Setting};
use crate::frame::Result;
use crate::frame::guess::Guesser;

/// A row is kept until at least this many others have come.
pub(super) const MOST_ROWS: usize = 1 << 14;
/// How many patterns are remembered to have shown a frame.
const MOST_PATTERNS: usize = 64;
/// An idle bus has zeros, and the others are Ethernet's preamble.
const FILLERS: [u8; 3] = [0, 0x55, 0xd5];

/// What the full rows of one dump have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub(super) setting: Setting,
    pub(super) len: usize,
}

/// Which frames are to be handed on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Due {
    /// Those that are whole.
    Whole,
    /// Those that start before this line. The other rows before it are forgotten.
    Before(u64),
}

#[derive(Debug, Default)]
pub(super) struct Waiting {
    strands: BTreeMap<Setting, Strand>,
    /// The settings that have had a row since frames were last handed on.
    changed: BTreeSet<Setting>,
    /// How many rows have come since line `young_from`.
    young: usize,
    young_from: u64,
    /// The patterns that have shown a frame, the latest first.
    shown: VecDeque<Pattern>,
}

impl Waiting {
    /// Adds the rows of a line.
    pub(super) fn add<'r>(
        &mut self,
        line: &Line<'_>,
        rows: impl Iterator<Item = (Look, &'r Row)>,
    ) -> Option<Due> {
        let mut due = None;
        for (look, row) in rows.filter(|(_, row)| row.role == Role::Loose && !row.bytes.is_empty())
        {
            let strand = self.strands.entry(look.setting).or_default();
            strand.push(look, &line.bytes[row.bytes.clone()]);
            if let Some(fault) = &row.fault {
                strand.fault = Some(fault.without_source());
            }
            // A frame is handed on with its short last row, which matters to a live pipe.
            if strand.is_ragged() && self.is_alone(look.setting) {
                due = Some(Due::Whole);
            }
            self.changed.insert(look.setting);
            self.young += 1;
        }
        if self.young < MOST_ROWS {
            return due;
        }
        self.young = 0;
        Some(Due::Before(mem::replace(&mut self.young_from, line.number)))
    }

    /// Whether no other bus has had a row meanwhile. The FCS of its frame might be yet to come.
    fn is_alone(&self, setting: Setting) -> bool {
        let since = self.strands.get(&setting).map_or(0, |strand| strand.look(0).line);
        let others = self.shown.iter().filter(|it| it.setting != setting);
        others
            .filter_map(|it| self.strands.get(&it.setting))
            .all(|it| it.count_before(since) == it.len())
    }

    /// Gives up this row and the like ones after it, which are read in another way.
    pub(super) fn withdraw(&mut self, from: &Look) {
        if let Some(strand) = self.strands.get_mut(&from.setting) {
            strand.truncate(strand.count_before(from.line));
        }
    }

    /// The rows of each frame that is due, in the order of their first lines.
    pub(super) fn take(&mut self, due: Due, guesser: Guesser<'_>) -> Result<Vec<Vec<Held>>> {
        let mut settings = mem::take(&mut self.changed);
        if let Due::Before(_) = due {
            settings.extend(self.strands.keys());
        }
        settings.iter().for_each(|&setting| self.search(setting, due, guesser));
        let mut frames = Vec::new();
        for setting in settings {
            let Some(mut strand) = self.strands.remove(&setting) else { continue };
            if let Due::Before(_) = due {
                self.adopt_sibling(setting, &strand);
            }
            if self.has_shown(setting) {
                frames.extend(self.take_from(&mut strand, due, guesser)?);
            } else if let Due::Before(line) = due {
                strand.remove_first(strand.count_before(line));
            }
            if strand.len() > 0 {
                self.strands.insert(setting, strand);
            }
        }
        self.shown.truncate(MOST_PATTERNS);
        frames.sort_by_key(|rows| rows[0].look.line);
        Ok(frames)
    }

    fn take_from(
        &mut self,
        strand: &mut Strand,
        due: Due,
        guesser: Guesser<'_>,
    ) -> Result<Vec<Vec<Held>>> {
        strand.fault.take().map_or(Ok(()), Err)?;
        if let Due::Before(_) = due {
            strand.search_again();
        }
        let mut parts = strand.parts(guesser);
        let count = parts.partition_point(|part| match due {
            Due::Whole => strand.is_whole(part),
            Due::Before(line) => strand.look(part.rows.start).line < line,
        });
        // The frames that stay have to be found again before any later data.
        if let (Due::Before(_), Some(part)) = (due, parts.get(count)) {
            self.changed.insert(strand.look(part.rows.start).setting);
            strand.search_again();
        }
        parts.truncate(count);
        let frames = Vec::from_iter(parts.iter().map(|part| {
            let mut rows = self.held(strand, part.rows.clone());
            rows[0].is_faint &= part.claimed.is_none();
            rows
        }));
        strand.remove_first(parts.last().map_or(0, |part| part.rows.end));
        Ok(frames)
    }

    /// Looks for a first frame. Rows are searched at every byte once, before they are forgotten.
    fn search(&mut self, setting: Setting, due: Due, guesser: Guesser<'_>) {
        if self.has_shown(setting) {
            return;
        }
        let Some(strand) = self.strands.get_mut(&setting) else { return };
        let found = strand.find_new_frame(guesser).or_else(|| match due {
            Due::Whole => None,
            Due::Before(line) => strand.find_any_frame(strand.count_before(line), guesser),
        });
        if let Some(len) = found {
            self.remember(Pattern { setting, len });
        }
    }

    /// The rows that wait in the setting in which data goes on, since they may be its start.
    pub(super) fn take_start(&mut self, next: Pattern) -> Result<Vec<Held>> {
        let strand = self.strands.remove(&next.setting);
        let Some(mut strand) = strand.filter(|strand| strand.len() > 0) else {
            return Ok(Vec::new());
        };
        strand.fault.take().map_or(Ok(()), Err)?;
        self.remember(next);
        Ok(self.held(&strand, 0..strand.len()))
    }

    /// If the lines differ in one word from some that have shown a frame, they are taken for another
    /// bus, whose packets are damaged past recognition.
    fn adopt_sibling(&mut self, setting: Setting, strand: &Strand) {
        let is_sibling =
            |it: &&Pattern| it.setting.is_sibling_of(setting) && strand.has_stretch(it.len);
        if !self.has_shown(setting)
            && let Some(&sibling) = self.shown.iter().find(is_sibling)
        {
            self.remember(Pattern { setting, ..sibling });
        }
    }

    /// Rows like those of a frame are data, whatever they hold.
    fn held(&self, strand: &Strand, rows: Range<usize>) -> Vec<Held> {
        let held = |index: usize| {
            let look = strand.look(index);
            let bytes = strand.row(index).to_vec();
            let is_faint =
                !self.shown.contains(&Pattern { setting: look.setting, len: bytes.len() })
                    || bytes.iter().all(|byte| FILLERS.contains(byte));
            Held { look, bytes, is_faint }
        };
        rows.map(held).collect()
    }

    fn has_shown(&self, setting: Setting) -> bool {
        self.shown.iter().any(|it| it.setting == setting)
    }

    fn remember(&mut self, pattern: Pattern) {
        self.shown.retain(|it| *it != pattern);
        self.shown.push_front(pattern);
    }
}
