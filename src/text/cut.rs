//! Cuts runs of bytes into frames. This alone knows what a packet is: a frame's length says where
//! it ends, and what follows is padding, an FCS or the next frame.

use std::collections::VecDeque;
use std::ops::Range;

use super::line::{Joint, LEAST_ROW};
use crate::checksum::has_right_fcs;
use crate::frame::guess::{Fit, Guess, Guesser};
use crate::frame::{Contents, Options, Start};
use crate::header::{Eth, Vlan};
use crate::nic::Tail;
use crate::packet::{Link, OwnedDialect};

/// With this many bytes in hand, the longest packet is whole, and so is enough of the next.
const LOOKAHEAD: usize = 80 << 10;
/// The most that can lie between two frames and not be zero: an FCS and the rest of a bus word.
const SLACK: usize = 132;
/// The most that an FCS and a switch's timestamp take.
const LONGEST_TRAILER: usize = 20;
const SHORTEST_ETHERNET: usize = 60;
/// How many rows back the start of an unfinished frame is looked for.
const MOST_ROWS: usize = 256;
/// How many starts before that one are tried as a frame that has it in its payload.
const MOST_NESTED: usize = 4;

/// Where the bytes of a row start.
#[derive(Clone, Copy, Debug)]
struct Mark {
    at: usize,
    line: u64,
    joint: Joint,
    /// Whether the row is data only as a part of a frame.
    is_faint: bool,
}

/// A frame or a run of tables that has been cut off.
pub(super) struct Piece {
    pub(super) line: u64,
    pub(super) range: Range<usize>,
    /// What it starts with, if a CRC has shown that.
    pub(super) start: Option<Start>,
}

#[derive(Debug)]
pub(super) struct Cutter {
    pub(super) options: Options<OwnedDialect>,
    pub(super) bytes: Vec<u8>,
    /// Where the next frame starts.
    start: usize,
    /// The rows, from the one that the next frame starts in.
    marks: VecDeque<Mark>,
    /// The places that no frame runs past.
    ends: VecDeque<usize>,
    /// The length of the faint rows that have last made a frame.
    proven_width: Option<usize>,
}

impl Cutter {
    pub(super) const fn new(options: Options<OwnedDialect>) -> Self {
        Self {
            options,
            bytes: Vec::new(),
            start: 0,
            marks: VecDeque::new(),
            ends: VecDeque::new(),
            proven_width: None,
        }
    }

    pub(super) fn guesser(&self) -> Option<Guesser<'_>> {
        self.options.guesser()
    }

    /// Where the bytes since the last end start.
    fn open_at(&self) -> usize {
        self.ends.back().map_or(self.start, |&end| end)
    }

    /// Whether a frame fits better `as_written` than in the order of a bus. A table is read as written.
    pub(super) fn prefers(&self, as_written: &[u8], from_bus: &[u8]) -> bool {
        let is_better =
            |it: Guesser<'_>| it.guess(as_written).fit > it.guess(from_bus).fit.max(Fit::Possible);
        self.guesser().is_none_or(is_better)
    }

    /// How many more bytes the frame or the table in hand needs.
    pub(super) fn lacking(&self) -> usize {
        let open = self.open_at();
        let Some(guesser) = self.guesser() else {
            let Contents::Tables(size, _) = self.options.contents else { return 0 };
            return (size - (self.bytes.len() - open) % size.max(1)) % size.max(1);
        };
        let starts = self.marks.iter().rev().take(MOST_ROWS).take_while(|mark| mark.at >= open);
        let mut frames = (starts.filter(|mark| mark.joint != Joint::Row))
            .map(|mark| &self.bytes[mark.at..])
            .filter(|bytes| guesser.is_sure_start(bytes, true));
        let frame = frames.next().unwrap_or_default();
        let lacking = guesser.guess(frame).len.map_or(0, |len| len.saturating_sub(frame.len()));
        let is_payload_of = |outer: &[u8]| {
            let guess = guesser.guess(outer);
            guess.fit == Fit::RightCrc && guess.len > Some(outer.len() - frame.len())
        };
        if lacking > 0 && frames.take(MOST_NESTED).any(is_payload_of) { 0 } else { lacking }
    }

    pub(super) fn push(&mut self, line: u64, joint: Joint, bytes: &[u8], is_faint: bool) {
        if joint == Joint::Start || (joint == Joint::Prose && self.guesser().is_none()) {
            self.close();
        }
        if self.start > LOOKAHEAD && self.start > self.bytes.len() / 2 {
            let start = std::mem::take(&mut self.start);
            self.bytes.drain(..start);
            self.marks.iter_mut().for_each(|mark| mark.at = mark.at.saturating_sub(start));
            self.ends.iter_mut().for_each(|end| *end -= start);
        }
        if bytes.is_empty() {
            return;
        }
        let at = self.bytes.len();
        let width = self.marks.back().map_or(0, |last| at - last.at);
        let before = at - self.open_at();
        self.marks.push_back(Mark { at, line, joint, is_faint });
        self.bytes.extend_from_slice(bytes);
        // A frame that ends with its only line, or with a line that is shorter than its others, is
        // handed on at once, which matters to a live pipe.
        let is_only_line = before == 0 && joint != Joint::Start;
        let is_ragged = before > 0 && width > bytes.len() && before.is_multiple_of(width);
        if (is_only_line || is_ragged)
            && self.guesser().is_some_and(|it| is_one_frame(it, &self.bytes[at - before..]))
        {
            self.close();
        }
    }

    /// Makes the last rows data, whether they are part of a frame or not.
    pub(super) fn confirm(&mut self, rows: usize) {
        self.marks.iter_mut().rev().take(rows).for_each(|mark| mark.is_faint = false);
    }

    /// Ends the frame in hand, whatever its length says.
    pub(super) fn close(&mut self) {
        if self.open_at() < self.bytes.len() {
            self.ends.push_back(self.bytes.len());
        }
    }

    /// The next piece, if enough has come to say where it ends.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Piece> {
        while !self.ends.is_empty() || self.bytes.len() - self.start >= 2 * LOOKAHEAD {
            if let Some(piece) = self.cut() {
                return Some(piece);
            }
        }
        None
    }

    /// Cuts off a piece. It is dropped if it has only faint rows, and nothing shows it to be a frame.
    fn cut(&mut self) -> Option<Piece> {
        let end = self.ends.front().copied();
        let bytes = &self.bytes[self.start..end.unwrap_or(self.bytes.len())];
        let mut start = None;
        let mut is_dropped = false;
        let mut proven_width = self.proven_width;
        let len = match (self.guesser(), self.options.contents) {
            (Some(guesser), _) => {
                let bytes = &bytes[..bytes.len().min(LOOKAHEAD)];
                let guess = guesser.guess(bytes);
                let len = self.early_end(guesser, guess, bytes);
                let len = len.unwrap_or_else(|| self.trailer_end(guesser, guess, bytes));
                start = Some(guess.start).filter(|_| guess.fit == Fit::RightCrc);
                if self.marks[0].is_faint && self.marks(0..len).all(|mark| mark.is_faint) {
                    let width = self.marks(0..len).next().map(|second| second.at);
                    let is_like_a_frame = width == proven_width && len >= guesser.least_len();
                    if shows_a_frame(guesser, &bytes[..len], width.unwrap_or(1)) {
                        proven_width = width;
                    } else {
                        is_dropped = width.is_none() || !is_like_a_frame;
                    }
                }
                len
            }
            (None, Contents::Tables(size, tail)) if end.is_none() => {
                whole_tables(size, tail, bytes)
            }
            _ => bytes.len(),
        };
        let piece = Piece { line: self.marks[0].line, range: self.start..self.start + len, start };
        self.start += len;
        self.proven_width = proven_width;
        if end == Some(self.start) {
            self.ends.pop_front();
        }
        let passed = self.marks.partition_point(|mark| mark.at <= self.start);
        self.marks.drain(..passed - usize::from(self.start < self.bytes.len()));
        (!is_dropped).then_some(piece)
    }

    /// The rows that start in this range, after the start of the next frame and counted from there.
    fn marks(&self, range: Range<usize>) -> impl Iterator<Item = Mark> + Clone {
        let index = |at: usize| self.marks.partition_point(|mark| mark.at < self.start + at.max(1));
        let marks = self.marks.range(index(range.start)..index(range.end.max(range.start)));
        marks.map(|mark| Mark { at: mark.at - self.start, ..*mark })
    }

    fn lines(&self, range: Range<usize>) -> impl Iterator<Item = Mark> + Clone {
        self.marks(range).filter(|mark| mark.joint != Joint::Row)
    }

    /// Without a right CRC, a frame's length is believed only until another frame starts a line.
    fn early_end(&self, guesser: Guesser<'_>, guess: Guess, bytes: &[u8]) -> Option<usize> {
        let claimed = guess.len.unwrap_or(bytes.len()).min(bytes.len());
        let fills_its_lines = || {
            guess.len == Some(bytes.len())
                || self.lines(claimed..claimed + 1).count() > 0 && guess.len == Some(claimed)
        };
        if guess.fit == Fit::RightCrc || (guess.fit == Fit::OtherTraffic && fills_its_lines()) {
            return None;
        }
        let is_bare = guess.start == Link::Bth.into();
        let takes_ip = guess.start == Link::Ip.into();
        let mut is_faint = self.marks[0].is_faint && guess.fit < Fit::OtherTraffic;
        let mut lines = self.lines(0..claimed).enumerate().peekable();
        while let Some((earlier, Mark { at, joint, is_faint: is_also_faint, .. })) = lines.next() {
            // A packet from its BTH on has no length but that of its line.
            let end = lines.peek().filter(|_| is_bare).map_or(bytes.len(), |(_, next)| next.at);
            let is_long_line = earlier == 0 && at >= SHORTEST_ETHERNET && guess.len.is_none();
            let is_after_faint = is_faint && !is_also_faint;
            is_faint &= is_also_faint;
            if (is_long_line && !is_bare)
                || (joint == Joint::Prose && guess.fit < Fit::Likely)
                || (is_after_faint && guesser.recognises(&bytes[at..]))
                || (guesser.is_sure_start(&bytes[at..end], takes_ip)
                    && (!is_bare || guesser.is_sure_start(&bytes[..at], false)))
            {
                return Some(at);
            }
        }
        None
    }

    /// Where a frame ends with its trailer. What could hide a packet is no trailer.
    fn trailer_end(&self, guesser: Guesser<'_>, guess: Guess, bytes: &[u8]) -> usize {
        let claimed = guess.len.unwrap_or(bytes.len()).clamp(1, bytes.len());
        let zeros = bytes[claimed..].iter().take_while(|&&byte| byte == 0).count();
        let reach = bytes.len().min(claimed + zeros + SLACK);
        let is_one_line = self.marks[0].at == self.start && self.marks(0..claimed).next().is_none();
        let mut later = self.lines(claimed..reach);
        let line_end = later.clone().next().map(|mark| mark.at);
        let stop = later.find(|mark| is_one_line || mark.joint == Joint::Prose);
        let stop = stop.map_or(bytes.len(), |mark| mark.at);
        let is_harmless = |end: usize, is_last: bool| {
            let (own_line, later_lines) =
                bytes[claimed..end].split_at(line_end.unwrap_or(end).min(end) - claimed);
            let extent =
                bytes[claimed + zeros.min(end - claimed)..end].iter().rposition(|&it| it != 0);
            let is_short = extent.is_none_or(|last| last < LONGEST_TRAILER);
            // Bytes on a line of their own may be the damaged start of what seems to follow them.
            let may_spill =
                is_last && (later_lines.len() < LEAST_ROW || (is_short && !is_zero(own_line)));
            is_padded(&bytes[..end], claimed)
                || ((is_short || own_line.len() < guess.least_len())
                    && (is_zero(later_lines) || may_spill))
        };
        // A frame starts with no more zeros than its addresses have bytes.
        let earliest = (claimed + zeros).saturating_sub(Eth::SIZE + 2).max(claimed);
        let takes_ip = guess.start == Link::Ip.into();
        let is_start = |at: usize| guesser.is_sure_start(&bytes[at..], takes_ip);
        // `early_end` would leave nothing but zeros of such a frame, and they are this one's padding.
        let is_padding = |at: usize| {
            let zeros_end = (claimed + zeros + 1).min(reach);
            self.lines(at + 1..zeros_end).any(|line| is_start(line.at))
                && guesser.guess(&bytes[at..]).fit < Fit::RightCrc
        };
        let next = (earliest..reach.min(stop)).find(|&at| is_start(at) && !is_padding(at));
        if let Some(next) = next.filter(|&next| is_harmless(next, false)) {
            // Zeros that start an address can pass for padding, and a damaged tag then for the
            // end of the addresses. Only having the addresses of the frame before rules that out.
            let is_usual_end =
                |at: usize| at == claimed || line_end == Some(at) || has_right_fcs(&bytes[..at]);
            let mut earlier =
                [2, 1].into_iter().filter_map(|tags| next.checked_sub(tags * Vlan::SIZE));
            let earlier =
                earlier.find(|&at| at >= claimed && is_zero(&bytes[at..next]) && is_usual_end(at));
            let is_in_doubt =
                guess.start == Link::Ethernet.into() && ends(bytes) != ends(&bytes[next..]);
            return earlier.filter(|_| is_in_doubt).unwrap_or(next);
        }
        let last =
            Some(stop).filter(|&stop| next.is_none() && stop <= reach && is_harmless(stop, true));
        last.or(line_end.filter(|&end| is_harmless(end, false))).unwrap_or(claimed)
    }
}

/// Whether the bytes are surely one whole frame.
pub(super) fn is_one_frame(guesser: Guesser<'_>, bytes: &[u8]) -> bool {
    if bytes.len() < guesser.least_len() {
        return false;
    }
    let guess = guesser.guess(bytes);
    guess.fit >= Fit::OtherTraffic
        && !guess.could_be_ethernet
        && guess.len.is_some_and(|len| is_padded(bytes, len))
}

/// Whether rows of `width` bytes hold a frame, even one whose start is lost or whose rows are each backwards.
fn shows_a_frame(guesser: Guesser<'_>, bytes: &[u8], width: usize) -> bool {
    let holds_start = |bytes: &[u8]| {
        let mut places = 0..bytes.len().min(SHORTEST_ETHERNET);
        places.any(|at| guesser.is_proved_start(&bytes[at..], true))
    };
    let backwards =
        || Vec::from_iter(bytes.chunks(width).flat_map(|row| row.iter().rev().copied()));
    guesser.recognises(bytes) || holds_start(bytes) || holds_start(&backwards())
}

pub(super) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

/// The two addresses of an Ethernet frame, in whichever direction it goes.
fn ends(frame: &[u8]) -> Option<[[u8; 6]; 2]> {
    let Eth { dmac, smac, .. } = Eth::unpack(frame).ok()?;
    Some([dmac.0.min(smac.0), dmac.0.max(smac.0)])
}

/// Whether `bytes` hold a frame of `len` bytes, and then nothing but zeros and its right FCS.
pub(super) fn is_padded(bytes: &[u8], len: usize) -> bool {
    let with_fcs = [len, len.max(SHORTEST_ETHERNET)].map(|len| bytes.split_at_checked(len + 4));
    bytes.get(len..).is_some_and(is_zero)
        || with_fcs.into_iter().flatten().any(|(frame, rest)| is_zero(rest) && has_right_fcs(frame))
}

/// The length of the tables in the first half of `bytes`. If one is wrong, it is that of all.
fn whole_tables(size: usize, tail: Option<Tail>, bytes: &[u8]) -> usize {
    let mut len = 0;
    while len < LOOKAHEAD {
        let packed_len =
            |tail: Tail| tail.locate(&bytes[len..]).map(|it| tail.packed_len(it.len()));
        len += tail.map_or(size.max(1), |tail| packed_len(tail).unwrap_or(bytes.len()));
    }
    len.min(bytes.len())
}
