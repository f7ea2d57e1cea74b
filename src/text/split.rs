//! Cuts the bytes of the text into frames. A frame's length field says where it ends, and what
//! follows is padding, an FCS or the next frame.

use std::collections::VecDeque;
use std::ops::Range;

use super::start::{Fit, Reading};
use super::{Error, Result};
use crate::checksum::has_right_fcs;
use crate::frame::Start;
use crate::nic::Tail;
use crate::packet::Link;

/// With this many bytes in hand, the longest packet is whole, and so is enough of the next.
const LOOKAHEAD: usize = 80 << 10;
/// The most that can lie between two frames and not be zero: an FCS and the rest of a bus word.
const SLACK: usize = 132;
/// The most that an FCS and a switch's timestamp take.
const LONGEST_TRAILER: usize = 20;
const SHORTEST_ETHERNET: usize = 60;
const LONGEST_GOLDEN_RECORD: usize = 64 << 20;

/// What the text is to be cut into.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unit {
    Frame(Option<Start>),
    /// Whole numbers of tables of this size, with this tail.
    Tables(usize, Option<Tail>),
    /// The records of a golden file, which blank lines end.
    Recorded(Option<Start>),
    /// Bytes and nothing else.
    Bytes,
}

/// What comes before some bytes in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Joint {
    /// A row of the same dump or array, which is wrapped without regard to frames.
    Row,
    /// A line end, where a frame may end too.
    Line,
    /// Prose, where a frame ends unless its length runs on.
    Prose,
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    at: usize,
    line: u64,
    joint: Joint,
}

/// A frame that has been cut off.
pub(super) struct Piece {
    pub(super) line: u64,
    pub(super) range: Range<usize>,
    /// Whether only a length field set it apart from the frame before it.
    pub(super) is_adjoining: bool,
}

#[derive(Debug)]
pub(super) struct Splitter {
    pub(super) unit: Unit,
    pub(super) bytes: Vec<u8>,
    /// Where the next frame starts, and whether the one before it ran up to there.
    start: usize,
    is_adjoining: bool,
    /// Where each line starts, from the one that the next frame starts on.
    marks: VecDeque<Mark>,
    /// The places that no frame runs past.
    ends: VecDeque<usize>,
}

impl Splitter {
    pub(super) fn new(unit: Unit) -> Self {
        let (marks, ends) = (VecDeque::new(), VecDeque::new());
        Self { unit, bytes: Vec::new(), start: 0, is_adjoining: false, marks, ends }
    }

    pub(super) const fn wants_only_bytes(&self) -> bool {
        matches!(self.unit, Unit::Bytes)
    }

    pub(super) fn starts_a_frame(&self, bytes: &[u8]) -> bool {
        matches!(self.unit, Unit::Frame(given) if Reading::best(given, bytes).0.fit >= Fit::Likely)
    }

    /// Whether the bytes since the last end, if there are any, hold a whole frame.
    pub(super) fn is_whole(&self) -> bool {
        let (Unit::Frame(given), bytes) = (self.unit, self.open()) else { return false };
        bytes.is_empty() || Reading::best(given, bytes).0.len.is_some_and(|len| len <= bytes.len())
    }

    fn open(&self) -> &[u8] {
        &self.bytes[self.ends.back().map_or(self.start, |&end| end)..]
    }

    pub(super) fn push(&mut self, line: u64, joint: Joint, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if joint == Joint::Prose && matches!(self.unit, Unit::Tables(..) | Unit::Recorded(_)) {
            self.close();
        }
        if self.open().len() > LONGEST_GOLDEN_RECORD {
            return Err(Error::at(
                line,
                format!("a record is limited to {} MiB", LONGEST_GOLDEN_RECORD >> 20),
            ));
        }
        self.forget_the_past();
        let is_first = self.open().is_empty();
        if is_first || !matches!(self.unit, Unit::Recorded(_)) {
            self.marks.push_back(Mark { at: self.bytes.len(), line, joint });
        }
        self.bytes.extend_from_slice(bytes);
        if self.is_surely_over(is_first && joint != Joint::Row, bytes.len()) {
            self.close();
        }
        Ok(())
    }

    /// Ends the frame in hand, whatever its length says.
    pub(super) fn close(&mut self) {
        if !self.open().is_empty() {
            self.ends.push_back(self.bytes.len());
        }
    }

    /// Whether a frame ends with its only line, or with a last line that is shorter than its
    /// others. It is then handed on at once, which matters to a live pipe.
    fn is_surely_over(&self, is_only_line: bool, last_len: usize) -> bool {
        let (Unit::Frame(given) | Unit::Recorded(given), bytes) = (self.unit, self.open()) else {
            return false;
        };
        let first = self.bytes.len() - bytes.len();
        let mut starts = self.marks.iter().rev().map(|mark| mark.at).take_while(|&at| at >= first);
        let width = starts.next().zip(starts.next()).map_or(0, |(last, before)| last - before);
        let is_ragged = width > last_len && (bytes.len() - last_len).is_multiple_of(width);
        if !(is_only_line && bytes.len() >= super::SMALLEST_PACKET || is_ragged) {
            return false;
        }
        let reading = Reading::best(given, bytes).0;
        // The first row of an Ethernet frame can pass for a whole native packet with a bad CRC.
        let ethernet = given.unwrap_or(Link::Ethernet.into());
        let is_in_doubt = reading.fit < Fit::RightCrc
            && reading.start != ethernet
            && Reading::best(Some(ethernet), bytes).0.fit >= Fit::OtherTraffic;
        reading.fit >= Fit::OtherTraffic
            && !is_in_doubt
            && reading.len.is_some_and(|len| is_padded(bytes, len))
    }

    fn forget_the_past(&mut self) {
        if self.start > LOOKAHEAD && self.start > self.bytes.len() / 2 {
            let start = std::mem::take(&mut self.start);
            self.bytes.drain(..start);
            self.marks.iter_mut().for_each(|mark| mark.at = mark.at.saturating_sub(start));
            self.ends.iter_mut().for_each(|end| *end -= start);
        }
    }

    /// The next frame, if enough has come to say where it ends.
    pub(super) fn pop(&mut self) -> Option<Piece> {
        let end = self.ends.front().copied();
        let bytes = &self.bytes[self.start..end.unwrap_or(self.bytes.len())];
        let len = match self.unit {
            Unit::Frame(given) if end.is_some() || bytes.len() >= LOOKAHEAD => {
                self.frame_len(given, &bytes[..bytes.len().min(LOOKAHEAD)])
            }
            Unit::Tables(size, tail) if bytes.len() >= 2 * LOOKAHEAD => {
                whole_tables(size, tail, bytes)
            }
            _ => end.map(|_| bytes.len())?,
        };
        let (range, line) = (self.start..self.start + len, self.marks.front()?.line);
        let is_last = end == Some(range.end) && self.ends.pop_front().is_some();
        let is_adjoining = std::mem::replace(&mut self.is_adjoining, !is_last);
        self.start = range.end;
        while self.marks.get(1).is_some_and(|next| next.at <= self.start) {
            self.marks.pop_front();
        }
        if self.start == self.bytes.len() {
            self.marks.clear();
        }
        Some(Piece { line, range, is_adjoining })
    }

    /// The length of the first frame in `bytes`, with its trailer.
    fn frame_len(&self, given: Option<Start>, bytes: &[u8]) -> usize {
        let reading = Reading::best(given, bytes).0;
        let marks = self.marks.iter().skip(1).map(|mark| (mark.at - self.start, mark.joint));
        let marks = marks.take_while(|&(at, _)| at < bytes.len());
        let lines = |end| {
            marks.clone().take_while(move |&(at, _)| at < end).filter(|mark| mark.1 != Joint::Row)
        };
        let is_start = |at: usize, end: usize| reading.is_followed_by(given, &bytes[at..end]);

        // Without a right CRC, the length is believed only until another packet starts a line.
        let claimed = reading.len.unwrap_or(bytes.len()).min(bytes.len());
        let is_rdma = reading.fit >= Fit::Likely;
        let fills_its_lines = reading.fit == Fit::OtherTraffic
            && (reading.len == Some(bytes.len())
                || lines(claimed + 1).any(|(at, _)| at == claimed));
        if reading.fit != Fit::RightCrc && !fills_its_lines {
            let mut starts = lines(claimed).enumerate().peekable();
            while let Some((earlier, (at, joint))) = starts.next() {
                // A packet from its BTH on has no length but that of its line.
                let line_end = starts.peek().map_or(bytes.len(), |(_, next)| next.0);
                let is_bare = reading.start == Link::Bth.into();
                let is_long_line =
                    reading.len.is_none() && !is_bare && earlier == 0 && at >= SHORTEST_ETHERNET;
                let ends_here = is_long_line || (joint == Joint::Prose && !is_rdma);
                if ends_here
                    || (is_start(at, if is_bare { line_end } else { bytes.len() })
                        && (!is_bare || is_start(0, at)))
                {
                    return at;
                }
            }
        }

        let zeros = bytes[claimed..].iter().take_while(|&&byte| byte == 0).count();
        let reach = bytes.len().min(claimed + zeros + SLACK);
        let is_one_line = self.marks.front().is_some_and(|first| first.at == self.start)
            && marks.clone().next().is_none_or(|(at, _)| at >= claimed);
        let mut later = lines(reach).filter(|&(at, _)| at >= claimed);
        let line_end = later.clone().next().map(|(at, _)| at);
        let stop = later.find(|&(_, joint)| joint == Joint::Prose || is_one_line);
        let stop = stop.map_or(bytes.len(), |(at, _)| at);
        // Bytes on a line of their own may be the damaged start of what seems to follow them.
        let next = (claimed..reach.min(stop)).find(|&at| is_start(at, bytes.len()));
        let is_explained = |end: usize| {
            let later_lines = line_end.and_then(|line| bytes.get(line..end)).unwrap_or_default();
            is_zero(later_lines) || is_padded(&bytes[..end], claimed)
        };
        let next = next.filter(|&next| is_explained(next));
        // What could hide a packet is a frame of its own, even if it is not RDMA.
        let is_trailer = |end: usize| {
            let last = bytes[claimed..end].iter().rposition(|&byte| byte != 0).unwrap_or(0);
            let hides_nothing = last < zeros + LONGEST_TRAILER && is_explained(end);
            end - claimed < reading.least_len() || hides_nothing
        };
        let ends = [next.or(Some(stop).filter(|&stop| stop <= reach)), line_end];
        ends.into_iter().flatten().find(|&end| is_trailer(end)).unwrap_or(claimed)
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

/// Whether `bytes` hold a frame of `len` bytes, and then nothing but zeros and its right FCS.
fn is_padded(bytes: &[u8], len: usize) -> bool {
    let with_fcs = [len, len.max(SHORTEST_ETHERNET)].map(|len| bytes.split_at_checked(len + 4));
    bytes.get(len..).is_some_and(is_zero)
        || with_fcs.into_iter().flatten().any(|(frame, rest)| is_zero(rest) && has_right_fcs(frame))
}

/// The length of the tables in the first half of `bytes`. If one is wrong, it is that of all.
fn whole_tables(size: usize, tail: Option<Tail>, bytes: &[u8]) -> usize {
    let mut len = 0;
    while len < LOOKAHEAD {
        len += match tail
            .map(|tail| tail.locate(&bytes[len..]).map(|range| tail.packed_len(range.len())))
        {
            None => size.max(1),
            Some(Ok(len)) => len,
            Some(Err(_)) => bytes.len(),
        };
    }
    len.min(bytes.len())
}
