//! Finds the CQE and WQE dumps in a log. A fuzz target includes this module too.

use std::fmt;

use ibpack::nic::mlx5::{Cqe64, WqeCtrlSeg};
use nom::bytes::complete::take_while_m_n;
use nom::combinator::map_res;
use nom::multi::count;
use nom::{IResult, Parser};

const ROW: usize = 16;
/// The largest WQE, which is larger than any CQE.
const MAX_DUMP: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cqe,
    /// From libmlx5, which does not say from what sort of queue.
    Wqe,
    EthernetWqe,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Dump {
    /// The line of the heading, or of the first row if there is none.
    pub line: usize,
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Damage {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

/// Every dump in `log`, whole or damaged, in order.
pub fn find(log: &str) -> Vec<Result<Dump, Damage>> {
    let (mut found, mut open) = (Vec::new(), None::<Open>);
    for (line, text) in (1..).zip(log.lines()) {
        let row = row(text);
        // A heading can be joined to the end of the row before it.
        let heading = heading(line, text);
        match (row, &mut open) {
            (Some(row), Some(dump)) if !dump.is_followed_by(&row) => dump.add(line, row),
            (Some(row), _) if row.len >= ROW => {
                found.extend(
                    open.replace(Open::new(line, Kind::Cqe, Some(Cqe64::SIZE), Heading::None))
                        .and_then(Open::close),
                );
                open.iter_mut().for_each(|dump| dump.add(line, row));
            }
            (_, Some(dump)) if dump.is_full() && !text.trim().is_empty() => {
                found.extend(open.take().and_then(Open::close))
            }
            _ => {}
        }
        if heading.is_some() {
            found.extend(std::mem::replace(&mut open, heading).and_then(Open::close));
        }
    }
    found.extend(open.and_then(Open::close));
    found
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Heading {
    /// Rows alone, which count only if they make an error CQE.
    None,
    /// One that is also printed when no rows follow.
    Optional,
    Firm,
}

/// A dump whose rows are still coming.
struct Open {
    dump: Dump,
    heading: Heading,
    /// `None` if only the first row can tell.
    size: Option<usize>,
    damage: Option<Damage>,
    /// A line that looked like part of a row. It is blamed only if the dump turns out short.
    suspect: Option<Damage>,
}

fn heading(line: usize, text: &str) -> Option<Open> {
    let text = text.to_ascii_lowercase();
    let len = || {
        let after = text.rsplit_once("len")?.1.trim_start_matches([':', '=', ' ']);
        nom::character::complete::usize::<_, ()>(after).ok().map(|(_, len)| len)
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
    fn new(line: usize, kind: Kind, size: Option<usize>, heading: Heading) -> Self {
        Self {
            dump: Dump { line, kind, bytes: Vec::new() },
            heading,
            size,
            damage: None,
            suspect: None,
        }
    }

    fn is_full(&self) -> bool {
        self.size.is_some_and(|size| self.dump.bytes.len() >= size)
    }

    /// Whether `row` belongs to another dump.
    fn is_followed_by(&self, row: &Row) -> bool {
        row.offset == Some(0) && row.len >= ROW && self.is_full()
    }

    fn add(&mut self, line: usize, row: Row) {
        let have = self.dump.bytes.len();
        let damage = |message| Damage { line, message };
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
        if have < MAX_DUMP {
            self.dump.bytes.extend(row.bytes);
        }
        self.size.get_or_insert_with(|| {
            let used = usize::from(WqeCtrlSeg::ds.get(&row.bytes).unwrap_or(0)).max(1) * ROW;
            if self.dump.kind == Kind::Wqe { used } else { used.next_multiple_of(Cqe64::SIZE) }
        });
    }

    fn close(mut self) -> Option<Result<Dump, Damage>> {
        let (have, size) = (self.dump.bytes.len(), self.size.unwrap_or(ROW));
        let is_error = Cqe64::opcode.get(&self.dump.bytes).is_ok_and(|opcode| opcode.is_error());
        match self.heading {
            Heading::None if self.damage.is_some() || have != size || !is_error => return None,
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
            return Some(Err(self.suspect.unwrap_or(Damage { line: self.dump.line, message })));
        }
        if self.dump.kind == Kind::Cqe {
            self.dump.bytes.drain(..size - Cqe64::SIZE);
        }
        Some(Ok(self.dump))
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
fn group(token: &str, size: usize) -> IResult<&str, Vec<u8>> {
    let pair = take_while_m_n(2, 2, |c: char| c.is_ascii_hexdigit());
    count(map_res(pair, |pair| u8::from_str_radix(pair, 16)), size).parse(token)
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
            .filter(|&at| at == 0 || !matches!(group(tokens[at - 1], 4), Ok(("", _))));
        starts.filter_map(|at| groups(&tokens[at..], 4, None)).max_by_key(|row| row.len)
    };
    with_offset.or_else(words)
}

/// Reads groups of `size` bytes from the start of `tokens`.
fn groups(tokens: &[&str], size: usize, offset: Option<usize>) -> Option<Row> {
    let mut bytes = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let Ok((joined, group)) = group(token, size) else {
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
