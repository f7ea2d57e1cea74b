//! Finds the CQE and WQE dumps in the log of a kernel, of libmlx5 or of DPDK.

use std::collections::VecDeque;
use std::io::Read;

use super::lines::Lines;
use super::{Error, word};
use crate::nic::mlx5::{Cqe64, WqeCtrlSeg};

const ROW: usize = 16;
/// The largest WQE, which is larger than any CQE.
const MAX_DUMP: usize = 1024;

/// What a dump shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The 64 bytes of a completion.
    Cqe,
    /// A WQE from libmlx5, which does not say from what sort of queue.
    Wqe,
    /// A WQE from an Ethernet send queue.
    EthernetWqe,
}

/// One whole dump.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dump {
    /// The line of the heading, or of the first row if there is none.
    pub line: u64,
    /// What it shows.
    pub kind: Kind,
    /// Its bytes.
    pub bytes: Vec<u8>,
}

/// The dumps of a log in order, each as soon as its last row has come. A damaged one is an error,
/// and the others still follow. Nothing follows a failure to read.
#[derive(Debug)]
pub struct Dumps<R> {
    lines: Option<Lines<R>>,
    open: Option<Open>,
    found: VecDeque<Result<Dump, Error>>,
}

impl<R: Read> Dumps<R> {
    /// Starts to read a log.
    pub fn new(log: R) -> Self {
        Self { lines: Some(Lines::new(log)), open: None, found: VecDeque::new() }
    }

    fn read(&mut self, line: u64, text: &str) {
        match (row(text), &mut self.open) {
            (Some(row), Some(dump)) if !dump.is_followed_by(&row) => dump.add(line, row),
            (Some(row), _) if row.len >= ROW => {
                self.replace(Some(Open::new(line, Kind::Cqe, Some(Cqe64::SIZE), Heading::None)));
                self.open.iter_mut().for_each(|dump| dump.add(line, row));
            }
            (_, Some(dump)) if dump.is_full() && !text.trim().is_empty() => self.replace(None),
            _ => {}
        }
        self.found.extend(self.open.as_mut().and_then(Open::take_if_sure).map(Ok));
        // A heading can be joined to the end of the row before it.
        if let heading @ Some(_) = heading(line, text) {
            self.replace(heading);
        }
    }

    fn replace(&mut self, next: Option<Open>) {
        self.found.extend(std::mem::replace(&mut self.open, next).and_then(Open::close));
    }
}

impl<R: Read> Iterator for Dumps<R> {
    type Item = Result<Dump, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.found.is_empty() {
            match self.lines.as_mut()?.next() {
                Ok(Some(line)) => self.read(line.number, &line.text),
                end => {
                    self.lines = None;
                    self.replace(None);
                    self.found.extend(end.err().map(|error| Err(error.into())));
                }
            }
        }
        self.found.pop_front()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Heading {
    /// Rows alone, which count only if they make an error CQE.
    None,
    /// One that is also printed when no rows follow.
    Optional,
    Firm,
}

/// A dump whose rows are still coming.
#[derive(Debug)]
struct Open {
    dump: Dump,
    heading: Heading,
    /// `None` if only the first row can tell.
    size: Option<usize>,
    damage: Option<Error>,
    /// A line that looked like part of a row. It is blamed only if the dump turns out short.
    suspect: Option<Error>,
    was_given: bool,
}

fn heading(line: u64, text: &str) -> Option<Open> {
    let text = text.to_ascii_lowercase();
    let len = || {
        let after = text.rsplit_once("len")?.1.trim_start_matches([':', '=', ' ']);
        after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    let has = |mark| text.contains(mark);
    let (kind, size, heading) = if has("wqe dump:") {
        (Kind::EthernetWqe, len(), Heading::Firm)
    } else if has("dump wqe at") {
        (Kind::Wqe, None, Heading::Firm)
    } else if has("mlx5 error cqe") {
        (
            Kind::Cqe,
            len().filter(|&len| len == 2 * Cqe64::SIZE).or(Some(Cqe64::SIZE)),
            Heading::Firm,
        )
    } else if has("got completion with error") || has("dump error cqe") || has("error cqe on cqn") {
        (Kind::Cqe, Some(Cqe64::SIZE), Heading::Firm)
    } else if has("wc error:") {
        (Kind::Cqe, Some(Cqe64::SIZE), Heading::Optional)
    } else {
        return None;
    };
    Some(Open::new(line, kind, size, heading))
}

impl Open {
    fn new(line: u64, kind: Kind, size: Option<usize>, heading: Heading) -> Self {
        Self {
            dump: Dump { line, kind, bytes: Vec::new() },
            heading,
            size,
            damage: None,
            suspect: None,
            was_given: false,
        }
    }

    fn is_full(&self) -> bool {
        self.size.is_some_and(|size| self.dump.bytes.len() >= size)
    }

    /// Whether `row` belongs to another dump.
    fn is_followed_by(&self, row: &Row) -> bool {
        let is_start = row.offset == Some(0) || (self.was_given && self.heading == Heading::None);
        is_start && row.len >= ROW && self.is_full()
    }

    fn add(&mut self, line: u64, row: Row) {
        let have = self.dump.bytes.len();
        let damage = |message| Error::at(line, message);
        let wrong_length =
            || damage(format!("this row has {} bytes, and a row has {ROW}", row.len));
        if row.len < ROW {
            self.suspect.get_or_insert_with(wrong_length);
            return;
        }
        let fault = match row.offset {
            _ if row.len > ROW => Some(wrong_length()),
            Some(offset) if offset != have => Some(self.suspect.take().unwrap_or_else(|| {
                damage(format!(
                    "a row is missing: this one is at offset {offset:#x}, and {have:#x} was next"
                ))
            })),
            _ if (self.is_full() && self.heading != Heading::None) || have >= MAX_DUMP => Some(
                damage(format!("this row is one too many for the dump at line {}", self.dump.line)),
            ),
            _ => None,
        };
        self.damage = self.damage.take().or(fault);
        if have < MAX_DUMP && !self.was_given {
            self.dump.bytes.extend(row.bytes);
        }
        self.size.get_or_insert_with(|| {
            let used = usize::from(WqeCtrlSeg::ds.get(&row.bytes).unwrap_or(0)).max(1) * ROW;
            if self.dump.kind == Kind::Wqe { used } else { used.next_multiple_of(Cqe64::SIZE) }
        });
    }

    /// The dump, once it is full. A repeated row would fill a CQE early, so one that does not end
    /// as an error does has to wait for the line after it.
    fn take_if_sure(&mut self) -> Option<Dump> {
        let is_sure = self.dump.kind != Kind::Cqe || self.is_error();
        let is_whole = self.size == Some(self.dump.bytes.len()) && self.damage.is_none();
        (is_sure && is_whole && !std::mem::replace(&mut self.was_given, true)).then(|| self.whole())
    }

    fn is_error(&self) -> bool {
        let cqe = self.dump.bytes.last_chunk::<{ Cqe64::SIZE }>();
        cqe.is_some_and(|cqe| Cqe64::opcode.load(cqe).is_error())
    }

    /// A CQE of 128 bytes has the usual 64 last.
    fn whole(&self) -> Dump {
        let Dump { line, kind, ref bytes } = self.dump;
        let start = if kind == Kind::Cqe { bytes.len() - Cqe64::SIZE } else { 0 };
        Dump { line, kind, bytes: bytes[start..].to_vec() }
    }

    fn close(self) -> Option<Result<Dump, Error>> {
        let (have, size) = (self.dump.bytes.len(), self.size.unwrap_or(ROW));
        match self.heading {
            Heading::None if self.damage.is_some() || have != size || !self.is_error() => {
                return None;
            }
            Heading::Optional if have == 0 && self.suspect.is_none() => return None,
            _ => {}
        }
        if let Some(damage) = self.damage {
            return Some(Err(damage));
        }
        if have != size {
            let message = format!(
                "a row is missing: this dump has {} of its {} rows",
                have / ROW,
                size.div_ceil(ROW)
            );
            return Some(Err(self.suspect.unwrap_or(Error::at(self.dump.line, message))));
        }
        (!self.was_given).then(|| Ok(self.whole()))
    }
}

/// A line that ends with a row, or with what may be part of one.
#[derive(Clone, Copy)]
struct Row {
    offset: Option<usize>,
    bytes: [u8; ROW],
    /// How many bytes the line really had.
    len: usize,
}

/// The `size` bytes that start a token.
fn group(token: &str, size: usize) -> Option<(&str, Vec<u8>)> {
    let (digits, rest) =
        token.split_at_checked(2 * size).filter(|(digits, _)| word::is_hex(digits))?;
    let mut bytes = Vec::new();
    word::decode(digits, false, &mut bytes).then_some((rest, bytes))
}

fn row(text: &str) -> Option<Row> {
    let tokens: Vec<&str> =
        text.split_whitespace().map(|token| token.trim_start_matches('>')).collect();
    let offset = |token: &str| {
        // A prefix can end right at the offset, as in `[5.3]00000010:`.
        let digits =
            token.strip_suffix(':')?.rsplit(|c: char| !c.is_ascii_alphanumeric()).next()?;
        usize::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 8)
    };
    let with_offset =
        (0..tokens.len()).find_map(|at| groups(&tokens[at + 1..], 1, Some(offset(tokens[at])?)));
    // Whatever comes before the words is a prefix, so the longest run of them is the row.
    let words = || {
        let starts = (0..tokens.len())
            .filter(|&at| at == 0 || !matches!(group(tokens[at - 1], 4), Some(("", _))));
        starts.filter_map(|at| groups(&tokens[at..], 4, None)).max_by_key(|row| row.len)
    };
    with_offset.or_else(words)
}

/// Reads groups of `size` bytes from the start of `tokens`.
fn groups(tokens: &[&str], size: usize, offset: Option<usize>) -> Option<Row> {
    let mut bytes = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let Some((joined, group)) = group(token, size) else {
            // A spare byte or two after the words make the row too long, and are not a message.
            let is_spare = at + 1 == tokens.len() && token.bytes().all(|c| c.is_ascii_hexdigit());
            bytes.extend((is_spare && bytes.len() == ROW && token.len() > 1).then_some(0));
            break;
        };
        if joined.is_empty() {
            bytes.extend(group);
            continue;
        }
        // The next message can be joined to the last group. More digits alone are no message.
        if bytes.len() + size == ROW {
            bytes.extend(group);
            let is_digits = at + 1 == tokens.len() && joined.bytes().all(|c| c.is_ascii_hexdigit());
            bytes.resize(if is_digits { ROW + joined.len().div_ceil(2) } else { ROW }, 0);
        }
        break;
    }
    let len = bytes.len();
    bytes.resize(ROW, 0);
    (len > size).then_some(Row { offset, bytes: bytes.try_into().ok()?, len })
}
