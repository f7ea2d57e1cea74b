//! The beats of an AXI-Stream: `tdata=… tkeep=… tlast=…`, or those three as columns.

use super::grammar::Form;
use super::heading::Heading;
use crate::frame::{Error, ErrorKind, Result, quote};
use crate::text::guard::measure;
use crate::text::line::{LEAST_ROW, Line, Role};
use crate::text::number::{self, unsized_digits};
use crate::text::token::{Kind, Token, hash, place_in};

/// The most buses that can be in the middle of a frame at once, and the most bytes of each.
const MOST_BUSES: usize = 64;
const LONGEST_FRAME: usize = 1 << 20;
const SIGNALS: [&str; 5] = ["tdata", "tkeep", "tlast", "tvalid", "tready"];
const DATA: usize = 0;
const KEEP: usize = 1;
const LAST: usize = 2;
const SPACES: [char; 4] = [' ', '\t', ',', ';'];

#[derive(Debug, Default)]
pub(super) struct Beats {
    frames: Vec<Frame>,
    /// The last line that named the columns, and whether a beat has come under it.
    heading: Option<(Heading<{ SIGNALS.len() }>, bool)>,
}

/// A frame whose last beat has not come.
#[derive(Debug, Default)]
struct Frame {
    bus: u64,
    first_line: u64,
    bytes: Vec<u8>,
    /// What it would be if a bench had printed each word with its first byte on the left.
    mirrored: Vec<u8>,
}

/// One beat, as its line spells it.
struct Beat<'t> {
    start: usize,
    end: usize,
    /// What tells its lines from those of another bus.
    bus: u64,
    data: &'t str,
    keep: Option<&'t str>,
    last: &'t str,
    is_transfer: bool,
}

impl Form for Beats {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if line.first != Some(token.start) || line.goes_on {
            return Ok(None);
        }
        let mut beat = if names_tlast(line.text) { self.named_or_heading(line) } else { None };
        if beat.is_none() {
            beat = self.under_heading(line)?.or_else(|| columns(&self.frames, line));
        }
        let Some(beat) = beat else { return Ok(None) };
        line.take(Role::Skipped, beat.start..beat.end);
        if beat.is_transfer {
            self.join(line, &beat)?;
        }
        Ok(Some(beat.end))
    }

    fn finish(&mut self) -> Result<()> {
        let cause = "no tlast ends the frame that starts here";
        self.frames.first().map_or(Ok(()), |it| Err(ErrorKind::Incomplete.at(it.first_line, cause)))
    }
}

impl Beats {
    fn named_or_heading<'t>(&mut self, line: &Line<'t>) -> Option<Beat<'t>> {
        named(line).or_else(|| {
            // The names lack their `t`, so that a second bus or a plain `keep` is not overlooked.
            let heading = Heading::of(line.text, SIGNALS.map(|name| &name[1..]))?;
            // A sentence can name two signals, but seldom has the commas or the third.
            let is_sure = heading.has_separator() || heading.has(KEEP);
            if is_sure && heading.has(DATA) && heading.has(LAST) {
                self.heading = Some((heading, false));
            }
            None
        })
    }

    /// A damaged row is a beat, to be refused, only after a whole one.
    fn under_heading<'t>(&mut self, line: &Line<'t>) -> Result<Option<Beat<'t>>> {
        let Some((heading, has_beats)) = &mut self.heading else { return Ok(None) };
        let end = comment_start(line);
        let Some((cells @ [Some(data), keep, Some(last), valid, ready], others)) =
            heading.row(&line.text[..end])
        else {
            return Ok(None);
        };
        if heading.has_many_buses && others.iter().chain([&last]).any(|it| level(it).is_some()) {
            let cause =
                "the heading has the columns of several buses: give each bus a file of its own";
            return Err(ErrorKind::Ambiguous.at(line.number, cause));
        }
        // A column of another name, such as tstrb, may stand where tkeep does.
        if keep.is_none()
            && let Some(beat) = columns(&self.frames, line)
        {
            return Ok(Some(beat));
        }
        let is_transfer = is_transfer(valid, ready);
        let is_whole = level(last).is_some() && value(data, "0", &mut Vec::new());
        let is_in_frame = is_transfer && level(last).is_some() && !self.frames.is_empty();
        if !(is_whole || (*has_beats && (is_in_frame || is_data(data)))) {
            return Ok(None);
        }
        *has_beats = true;
        let is_time = |cell: &str| cell.parse::<u64>().is_ok();
        if let Some(cell) = others.iter().find(|it| measure(it).worth >= LEAST_ROW && !is_time(it))
        {
            let cause = "is beside a beat, and could be data too: remove its column";
            return Err(ErrorKind::UnknownForm.at(line.number, format!("{} {cause}", quote(cell))));
        }
        let places = cells.iter().flatten().map(|cell| place_in(line.text, cell.as_bytes()));
        let bus = line.shape_before(places.min().unwrap_or(0));
        Ok(Some(Beat { start: 0, end, bus, data, keep, last, is_transfer }))
    }

    fn join(&mut self, line: &mut Line<'_>, beat: &Beat<'_>) -> Result<()> {
        let wrong = |word: &str| number::not_hex(line.number, word);
        let is_last = level(beat.last).ok_or_else(|| wrong(beat.last))?;
        let is_one_word = !beat.data.contains(SPACES);
        let lanes_with = |unknown| {
            lanes(beat.data, unknown, is_one_word || line.wanted.lsb_first).map_err(wrong)
        };
        let mut data = lanes_with("0")?;
        let keep = match beat.keep {
            Some(keep) => mask(keep, data.len()).ok_or_else(|| wrong(keep))?,
            None => vec![true; data.len()],
        };
        let used = keep.iter().rposition(|&is_kept| is_kept).map_or(0, |lane| lane + 1);
        if used > data.len() && !is_one_word {
            return Err(Error::at(
                line.number,
                format!("tkeep has {used} lanes, and tdata has {}", data.len()),
            ));
        }
        // One number may have been printed without the zeros before it.
        data.resize(data.len().max(used), 0);
        let index = self.frames.iter().position(|frame| frame.bus == beat.bus);
        let fresh = || Frame { bus: beat.bus, first_line: line.number, ..Frame::default() };
        let mut frame = index.map_or_else(fresh, |index| self.frames.remove(index));
        let start = frame.bytes.len();
        frame.bytes.extend((0..used).filter(|&lane| keep[lane]).map(|lane| data[lane]));
        if number::has_unknown(beat.data) || !is_one_word {
            // A simulator may leave anything in the lanes that are not kept.
            if lanes_with("1")?
                .iter()
                .zip(&data)
                .zip(&keep)
                .any(|((one, zero), &is_kept)| is_kept && one != zero)
            {
                return Err(wrong(
                    beat.data.split(SPACES).find(|it| number::has_unknown(it)).unwrap_or(""),
                ));
            }
        } else if !line.wanted.lsb_first {
            frame.mirrored.extend(data.iter().rev().take(frame.bytes.len() - start));
        }
        if frame.bytes.len() > LONGEST_FRAME || self.frames.len() == MOST_BUSES {
            let cause = format!(
                "beats are limited to {MOST_BUSES} buses, and frames of {} MiB",
                LONGEST_FRAME >> 20
            );
            return Err(ErrorKind::TooLong.at(line.number, cause));
        }
        if is_last && frame.bytes.is_empty() {
            return Err(Error::at(line.number, "tkeep keeps no byte of this frame"));
        }
        if is_last {
            let has_twin = frame.mirrored.len() == frame.bytes.len();
            line.bytes.extend(&frame.bytes);
            line.bytes.extend(if has_twin { &frame.mirrored } else { &frame.bytes });
            line.take(Role::Twins, beat.end..beat.end).line = frame.first_line;
            line.take(Role::End, beat.end..beat.end);
        } else {
            self.frames.push(frame);
        }
        Ok(())
    }
}

/// Without a heading, columns have no names, so the width of tkeep has to fit the data, and a frame has to start
/// with a beat that could be its first.
fn columns<'t>(open: &[Frame], line: &Line<'t>) -> Option<Beat<'t>> {
    let end = comment_start(line);
    let (rest, last) = line.text[..end]
        .trim_end()
        .split_at_checked(line.text[..end].trim_end().len().checked_sub(1)?)?;
    if level(last).is_none() || !rest.ends_with(SPACES) {
        return None;
    }
    let mut words = rest.rsplit(SPACES).filter(|word| !word.is_empty());
    let keep = words.next()?;
    let width = words.clone().next()?.len();
    let mut lanes = Vec::new();
    let data =
        words.take_while(|word| word.len() == width && width > 1 && value(word, "0", &mut lanes));
    let start = place_in(line.text, data.last()?.as_bytes());
    let lanes = lanes.len();
    let digits = unsized_digits(keep).unwrap_or(keep).len();
    let mask = mask(keep, lanes)?;
    let kept = mask.iter().take_while(|&&is_kept| is_kept).count();
    let is_whole =
        last == "1" && kept >= line.wanted.least.min(lanes) && !mask[kept..].contains(&true);
    let bus = line.shape_before(start);
    let is_beat = lanes.is_power_of_two()
        && (lanes >= LEAST_ROW || (lanes > 1 && line.first == Some(start)))
        && (digits == lanes.div_ceil(4) || digits == lanes)
        && (kept == lanes || is_whole || open.iter().any(|frame| frame.bus == bus));
    let data = line.text[start..place_in(line.text, keep.as_bytes())].trim_end_matches(SPACES);
    is_beat.then_some(Beat { start, end, bus, data, keep: Some(keep), last, is_transfer: true })
}

/// Where a comment starts after the columns, or else the end of the line.
fn comment_start(line: &Line<'_>) -> usize {
    let is_comment = |&at: &usize| line.text[..at].ends_with(SPACES) && line.has_comment_at(at);
    let mark = memchr::memchr2(b'#', b'/', line.text.as_bytes());
    mark.filter(is_comment).unwrap_or(line.text.len())
}

fn names_tlast(text: &str) -> bool {
    let mut ends = memchr::memchr2_iter(b'l', b'L', text.as_bytes());
    ends.any(|at| text.get(at..at + 4).is_some_and(|it| it.eq_ignore_ascii_case("last")))
}

/// The beat on a line that names its signals.
fn named<'t>(line: &Line<'t>) -> Option<Beat<'t>> {
    let mut values = [None; SIGNALS.len()];
    let mut first: Option<Token<'_>> = None;
    let mut end = 0;
    let mut token = line.token(line.first?);
    while token.kind != Kind::End && !(first.is_some() && line.has_comment_at(token.start)) {
        let name = token.text.as_bytes();
        let ends_with = |it: &&str| {
            name[name.len().saturating_sub(it.len())..].eq_ignore_ascii_case(it.as_bytes())
        };
        let mut next = line.token(token.end());
        if let Some(signal) = SIGNALS.iter().position(ends_with) {
            while next.is_one_of("=:\"") {
                next = line.token(next.end());
            }
            if values[signal].replace(next.text).is_some() {
                return None;
            }
            first.get_or_insert(token);
            end = next.end();
            next = line.token(end);
        }
        token = next;
    }
    let (first, [Some(data), keep, Some(last), valid, ready]) = (first?, values) else {
        return None;
    };
    let is_transfer = is_transfer(valid, ready);
    let bus = hash(line.shape_before(first.start), first.text.as_bytes());
    is_data(data).then_some(Beat { start: first.start, end, bus, data, keep, last, is_transfer })
}

/// A damaged beat is taken, to be refused, since a later tlast would hide that its frame is short.
fn is_data(word: &str) -> bool {
    number::is_nearly_hex(word) || value(word, "0", &mut Vec::new())
}

fn is_transfer(valid: Option<&str>, ready: Option<&str>) -> bool {
    [valid, ready].into_iter().flatten().all(|flag| level(flag) != Some(false))
}

/// The bytes of a beat's words from lane 0 on, or the word that is no number.
fn lanes<'t>(data: &'t str, unknown: &str, lsb_first: bool) -> Result<Vec<u8>, &'t str> {
    let mut lanes = Vec::with_capacity(data.len() / 2);
    for word in data.split(SPACES).filter(|word| !word.is_empty()) {
        let start = lanes.len();
        value(word, unknown, &mut lanes).then_some(()).ok_or(word)?;
        if lsb_first {
            lanes[start..].reverse();
        }
    }
    Ok(lanes)
}

/// Appends the bytes of a number from its highest on, with `unknown` for each digit that is not known.
fn value(word: &str, unknown: &str, bytes: &mut Vec<u8>) -> bool {
    number::any_width(word, bytes)
        || number::with_unknown_as(word, unknown).is_some_and(|it| number::any_width(&it, bytes))
}

/// Whether each lane is kept. A tkeep is binary if it has a 0 or a 1 for each.
fn mask(word: &str, lanes: usize) -> Option<Vec<bool>> {
    let bits = word.strip_prefix("0b").filter(|_| word.len() > lanes.div_ceil(4));
    if (bits.is_some() || word.len() == lanes)
        && bits.unwrap_or(word).bytes().all(|bit| matches!(bit, b'0' | b'1'))
    {
        return Some(bits.unwrap_or(word).bytes().rev().map(|bit| bit == b'1').collect());
    }
    let mut bytes = Vec::new();
    let is_kept =
        |bytes: &[u8], lane: usize| bytes[bytes.len() - 1 - lane / 8] >> (lane % 8) & 1 == 1;
    number::any_width(word, &mut bytes)
        .then(|| (0..8 * bytes.len()).map(|lane| is_kept(&bytes, lane)).collect())
}

fn level(word: &str) -> Option<bool> {
    match word {
        "1" | "0x1" | "1'b1" | "1'h1" | "true" | "True" | "TRUE" | "1.0" => Some(true),
        "0" | "0x0" | "1'b0" | "1'h0" | "false" | "False" | "FALSE" | "0.0" => Some(false),
        _ => None,
    }
}
