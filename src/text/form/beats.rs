//! The beats of an AXI-Stream: `tdata=… tkeep=… tlast=…`, or those three as columns.

use super::Form;
use crate::frame::{ErrorKind, Result, quote};
use crate::text::bus::BeatJoiner;
use crate::text::line::{Joint, LEAST_ROW, Line, Role};
use crate::text::number::{self, is_hex, unsized_digits};
use crate::text::token::{Kind, Token, hash};
use crate::text::verilog;

/// The most buses that can be in the middle of a frame at once.
const MOST_STREAMS: usize = 64;
const SIGNALS: [&str; 5] = ["tdata", "tkeep", "tlast", "tvalid", "tready"];

#[derive(Debug, Default)]
pub(super) struct Beats(Vec<Stream>);

/// A frame whose last beat has not come.
#[derive(Debug, Default)]
struct Stream {
    bus: u64,
    first_line: u64,
    /// With the lowest byte of each word first, and with each word from left to right.
    low_first: BeatJoiner,
    as_written: BeatJoiner,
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
}

impl Form for Beats {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if token.start != line.first || line.goes_on || line.text.len() < "00 1 0".len() {
            return Ok(None);
        }
        let Some(beat) = named(line)?.or_else(|| self.columns(line)) else { return Ok(None) };
        line.take(Role::Skipped, beat.start..beat.end);
        if !beat.data.is_empty() {
            self.join(line, &beat)?;
        }
        Ok(Some(beat.end))
    }

    fn finish(&mut self) -> Result<()> {
        let cause = "no tlast ends the frame that starts here";
        self.0.first().map_or(Ok(()), |it| Err(ErrorKind::Incomplete.at(it.first_line, cause)))
    }
}

impl Beats {
    /// Columns have no names, so the width of tkeep has to fit the data, and a frame has to start
    /// with a beat that could be its first.
    fn columns<'t>(&self, line: &Line<'t>) -> Option<Beat<'t>> {
        let comment = memchr::memchr2(b'#', b'/', line.text.as_bytes());
        let is_apart = |at: usize| line.text[..at].ends_with([' ', '\t']);
        let end = comment
            .filter(|&at| is_apart(at) && line.has_comment_at(at))
            .unwrap_or(line.text.len());
        let is_space = |c: char| matches!(c, ' ' | '\t' | ',' | ';');
        let mut words = line.text[..end].rsplit(is_space).filter(|word| !word.is_empty());
        let last = words.next().filter(|last| matches!(*last, "0" | "1"))?;
        let keep = words.next()?;
        let place = |word: &str| word.as_ptr().addr() - line.text.as_ptr().addr();
        let width = words.clone().next()?.len();
        let mut start = None;
        let mut lanes = 0;
        for word in words.take_while(|word| word.len() == width) {
            let Some(bytes) = value(word, "0").filter(|_| width > 1) else { break };
            start = Some(place(word));
            lanes += bytes.len();
        }
        let start = start.filter(|&start| lanes >= LEAST_ROW || start == line.first)?;
        let digits = unsized_digits(keep).unwrap_or(keep).len();
        let kept = mask(keep, lanes)?.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
        let bus = line.shape_before(start);
        let may_start = kept == lanes || (last == "1" && kept >= line.wanted.least.min(lanes));
        let is_beat = lanes.is_power_of_two()
            && (digits == lanes.div_ceil(4) || digits == lanes)
            && (may_start || self.0.iter().any(|stream| stream.bus == bus));
        let data = &line.text[start..place(keep)];
        is_beat.then_some(Beat { start, end, bus, data, keep: Some(keep), last })
    }

    fn join(&mut self, line: &mut Line<'_>, beat: &Beat<'_>) -> Result<()> {
        let number = line.number;
        let wrong = |word: &str| number::not_hex(number, word);
        let last = level(beat.last).ok_or_else(|| wrong(beat.last))?;
        let words = || beat.data.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty());
        let is_one_word = words().count() == 1;
        // The lanes, with every unknown digit as `digit`.
        let lanes = |digit: &str| {
            let mut lanes = Vec::new();
            for word in words() {
                let mut bytes = value(word, digit).ok_or_else(|| wrong(word))?;
                if is_one_word || line.wanted.lsb_first {
                    bytes.reverse();
                }
                lanes.extend(bytes);
            }
            Result::<_>::Ok(lanes)
        };
        let mut data = lanes("0")?;
        let keep = match beat.keep {
            Some(keep) => mask(keep, data.len()).ok_or_else(|| wrong(keep))?,
            None => low_bits(data.len()),
        };
        let is_kept = |lane: usize| keep.get(lane / 8).is_some_and(|it| it >> (lane % 8) & 1 == 1);
        // A simulator may leave anything in the lanes that are not kept.
        if beat.data.contains(['x', 'X', 'z', 'Z', '?'])
            && lanes("1")?.iter().enumerate().any(|(lane, it)| is_kept(lane) && *it != data[lane])
        {
            return Err(wrong(
                words().find(|word| value(word, "0") != value(word, "1")).unwrap_or(""),
            ));
        }
        let kept = (0..8 * keep.len()).filter(|&lane| is_kept(lane)).count();
        let is_from_lane_0 = (0..kept).all(is_kept);
        if is_from_lane_0 && is_one_word && kept > data.len() {
            // The number was printed without the zeros before it.
            data.resize(kept, 0);
        }

        let index = self.0.iter().position(|stream| stream.bus == beat.bus);
        let fresh = || Stream { bus: beat.bus, first_line: number, ..Stream::default() };
        let mut stream = index.map_or_else(fresh, |index| self.0.remove(index));
        let in_line = |error: crate::frame::Error| error.kind().at(number, error.to_string());
        let low_first = stream.low_first.push(&data, &keep, last).map_err(in_line)?;
        // A bench that prints its lanes from left to right still counts tkeep from the first.
        let mut written = data.clone();
        if is_one_word {
            written.reverse();
        }
        if is_one_word && !is_from_lane_0 {
            written = (0..data.len()).rev().filter(|&it| is_kept(it)).map(|it| data[it]).collect();
        }
        let keep = if is_one_word { low_bits(kept) } else { keep };
        let as_written = stream.as_written.push(&written, &keep, last).map_err(in_line)?;
        let Some((low_first, as_written)) = low_first.zip(as_written) else {
            self.0.push(stream);
            let cause = format!("more than {MOST_STREAMS} buses are in the middle of a frame");
            let is_within_limit = self.0.len() <= MOST_STREAMS;
            return if is_within_limit {
                Ok(())
            } else {
                Err(ErrorKind::TooLong.at(number, cause))
            };
        };
        if !line.wanted.lsb_first {
            line.bytes.extend(as_written);
        }
        line.bytes.extend(low_first);
        let role = if line.wanted.lsb_first { Role::Placed(Joint::Start) } else { Role::Twins };
        line.take(role, beat.end..beat.end).line = stream.first_line;
        line.take(Role::End, beat.end..beat.end);
        Ok(())
    }
}

/// The beat on a line that names its signals. One that is no transfer has no data.
fn named<'t>(line: &Line<'t>) -> Result<Option<Beat<'t>>> {
    if !line.text.contains("tlast") && !line.text.contains("TLAST") {
        return Ok(None);
    }
    let mut values = [None; SIGNALS.len()];
    let mut first: Option<Token<'_>> = None;
    let mut end = 0;
    let mut token = line.token(line.first);
    while token.kind != Kind::End && !(first.is_some() && line.has_comment_at(token.start)) {
        let name = token.text.as_bytes();
        let ends_with = |it: &&str| {
            name[name.len().saturating_sub(it.len())..].eq_ignore_ascii_case(it.as_bytes())
        };
        let mut next = line.token(token.end());
        if let Some(signal) = SIGNALS.iter().position(ends_with) {
            for _ in 0..3 {
                if next.is_one_of("=:\"") {
                    next = line.token(next.end());
                }
            }
            if values[signal].replace(next.text).is_some() {
                return Ok(None);
            }
            first.get_or_insert(token);
            end = next.end();
        }
        token = next;
    }
    let (Some(first), [Some(data), keep, Some(last), valid, ready]) = (first, values) else {
        return Ok(None);
    };
    if value(data, "0").is_none() {
        // Once a line has left its frame short, a later tlast would hide that.
        let cause = format!("{} is not hex", quote(data));
        let is_damaged = number::is_nearly_hex(data);
        return if is_damaged { Err(ErrorKind::Invalid.at(line.number, cause)) } else { Ok(None) };
    }
    let mut is_transfer = true;
    for flag in [valid, ready].into_iter().flatten() {
        is_transfer &= level(flag) != Some(false);
    }
    let data = if is_transfer { data } else { "" };
    let bus = hash(line.shape_before(first.start), first.text.as_bytes());
    Ok(Some(Beat { start: first.start, end, bus, data, keep, last }))
}

/// The bytes of a number from its highest on, with `unknown` for each digit that is not known.
fn value(word: &str, unknown: &str) -> Option<Vec<u8>> {
    let filled = if is_hex(word) { None } else { number::with_unknown_as(word, unknown) };
    let word = filled.as_deref().unwrap_or(word);
    let mut digits = match verilog::literal(word) {
        Some(literal) => literal.digits,
        None => unsized_digits(word).unwrap_or(word).replace('_', ""),
    };
    if digits.len() % 2 == 1 {
        digits.insert(0, '0');
    }
    let mut bytes = Vec::new();
    number::pairs(digits.as_bytes(), &mut bytes).then_some(bytes)
}

/// A tkeep, from its lowest byte on. It is binary if it has a 0 or a 1 for each lane.
fn mask(word: &str, lanes: usize) -> Option<Vec<u8>> {
    let bits = word.strip_prefix("0b").filter(|_| word.len() > lanes.div_ceil(4));
    let bits = bits.or(Some(word).filter(|word| word.len() == lanes));
    if let Some(bits) = bits.filter(|bits| bits.bytes().all(|bit| matches!(bit, b'0' | b'1'))) {
        let byte = |bits: &[u8]| bits.iter().fold(0, |byte, bit| byte << 1 | bit & 1);
        return Some(bits.as_bytes().rchunks(8).map(byte).collect());
    }
    let bytes = value(word, "0").filter(|_| number::with_unknown_as(word, "0").is_none())?;
    Some(bytes.into_iter().rev().collect())
}

fn low_bits(count: usize) -> Vec<u8> {
    (0..count).step_by(8).map(|first| u8::MAX >> 8_usize.saturating_sub(count - first)).collect()
}

fn level(word: &str) -> Option<bool> {
    match word {
        "1" | "0x1" | "1'b1" | "1'h1" | "true" | "True" => Some(true),
        "0" | "0x0" | "1'b0" | "1'h0" | "false" | "False" => Some(false),
        _ => None,
    }
}
