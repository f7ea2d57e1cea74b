//! `ibpack diff`.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::cli::args;
use crate::cli::input::{Found, Input};
use crate::cli::output::{Status, Stdout};
use crate::cli::tables::Tables;
use crate::flow::{Change, Comparison};
use crate::inspect::Sections;
use crate::named::names;
use crate::packet::Link;
use crate::table::Layout;
use crate::tunnel;

/// The most bytes of one input that are held while the two are out of step.
const MOST_HELD: usize = 2 << 30;
/// This many identical packets in a row put the two inputs in step again.
const ANCHOR: usize = 8;

/// The packets of one input, or its records of a table, that are yet to be compared.
struct Held {
    input: Input,
    table: Option<&'static Layout<'static>>,
    /// Each one's frame number, and its link and bytes.
    frames: VecDeque<(u64, (Link, Vec<u8>))>,
    len: usize,
    /// How many came before them and have been let go.
    passed: usize,
    has_ended: bool,
}

pub fn run(args: &args::Diff, out: &mut Stdout) -> Result<()> {
    let stdin = Path::new("-");
    ensure!(
        args.expected != stdin || args.actual != stdin,
        "only one of the two can be standard input"
    );
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let options = args.read.options(&tables);
    let expected = Input::open(&args.expected, options, out)?;
    let table = expected.table(&tables)?;
    let actual =
        Input::open(&args.actual, table.map_or(options, |layout| options.table(layout)), out)?;

    let [ignored, relative] = [&args.ignore, &args.relative].map(|names| {
        Vec::from_iter(names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()))
    });
    let relative = names::relative(tables.dialect, table, &relative)?;
    let mut comparison = Comparison::default();
    (comparison.relative, comparison.by_flow) = (&relative, args.by_flow);
    comparison.ignore = names::ignore(tables.dialect, table, &ignored)?;

    let [mut old, mut new] = [expected, actual].map(|input| Held {
        input,
        table,
        frames: VecDeque::new(),
        len: 0,
        passed: 0,
        has_ended: false,
    });
    // Packets that are identical need not be kept in memory, unless it sets a flow's first value.
    let mut window = if relative.is_empty() { 1 } else { usize::MAX };
    while old.fill(window)? | new.fill(window)? {
        let is_same = old.frames.front().zip(new.frames.front()).is_some_and(|(a, b)| a.1 == b.1);
        if is_same && relative.is_empty() {
            [&mut old, &mut new].into_iter().for_each(|side| side.let_go(1));
            window = 1;
            continue;
        }
        let all = (old.has_ended && new.has_ended).then_some([old.frames.len(), new.frames.len()]);
        let Some(counts) = all.or_else(|| anchor(&old, &new).filter(|_| !args.by_flow)) else {
            window = window.saturating_mul(4);
            continue;
        };
        let sections = [old.sections(counts[0], &tables), new.sections(counts[1], &tables)];
        for change in comparison.changes(&sections[0], &sections[1]) {
            out.raise(Status::Found);
            write_change(out, &change, [&old, &new], args.json)?;
        }
        old.let_go(counts[0]);
        new.let_go(counts[1]);
    }
    let counts = [old.passed, new.passed];
    if counts[0] != counts[1] && !args.json {
        writeln!(out, "packet count: {} -> {}", counts[0], counts[1])?;
    }
    Ok(())
}

/// The first places from which the two inputs run alike.
fn anchor(old: &Held, new: &Held) -> Option<[usize; 2]> {
    let places: HashMap<_, _> =
        new.frames.iter().enumerate().rev().map(|(at, (_, frame))| (frame, at)).collect();
    let pairs = old
        .frames
        .iter()
        .enumerate()
        .filter_map(|(at, (_, frame))| Some([at, *places.get(frame)?]));
    pairs.into_iter().find(|&[a, b]| {
        let alike =
            old.frames.range(a..).zip(new.frames.range(b..)).take_while(|(a, b)| a.1 == b.1);
        alike.take(ANCHOR).count() == ANCHOR
    })
}

impl Held {
    /// Reads until it holds this many or the input has ended, and says whether it holds any.
    fn fill(&mut self, count: usize) -> Result<bool> {
        while self.frames.len() < count && !self.has_ended {
            let (input, mut bytes) = (&mut self.input, Vec::new());
            let found = match self.table {
                Some(_) => input
                    .next_record()?
                    .map(|record| bytes.extend(record))
                    .map(|()| (0, Link::Ethernet)),
                None => loop {
                    let next = input.with_next_frame(|frame, found| {
                        Ok(matches!(found, Found::Packet(_)).then(|| {
                            bytes.extend(frame.bytes);
                            (frame.number, frame.link.unwrap_or(Link::Ethernet))
                        }))
                    })?;
                    if next != Some(None) {
                        break next.flatten();
                    }
                },
            };
            (self.len, self.has_ended) = (self.len + bytes.len(), found.is_none());
            ensure!(
                self.len <= MOST_HELD,
                "{}: more than 2 GiB would have to be held to align it",
                input.tally.name
            );
            self.frames.extend(found.map(|(number, link)| (number, (link, bytes))));
            if self.has_ended && self.table.is_none() {
                input.tally.require_packets()?;
            }
        }
        Ok(!self.frames.is_empty())
    }

    fn let_go(&mut self, count: usize) {
        self.len -= self.frames.drain(..count).map(|(_, (_, bytes))| bytes.len()).sum::<usize>();
        self.passed += count;
    }

    fn sections(&self, count: usize, tables: &Tables) -> Vec<Sections<'_>> {
        let sections = self.frames.range(..count).map(|(_, (link, bytes))| {
            match (self.table, tunnel::find(tables.dialect, *link, bytes)) {
                (Some(layout), _) => Sections::of_table(layout, bytes),
                // With no tunnel, all that can be outside a packet is its own Ethernet header and tags.
                (_, Ok(inner)) if inner.tunnels().next().is_none() => inner.into(),
                (_, Ok(inner)) => inner.packet().into(),
                (_, Err(_)) => Sections::of_frame(*link, bytes),
            }
        });
        sections.collect()
    }
}

fn write_change(
    out: &mut Stdout,
    change: &Change,
    [old, new]: [&Held; 2],
    json: bool,
) -> std::io::Result<()> {
    let place = |side: &Held, index: Option<usize>| {
        index.map(|index| (side.passed + index + 1, side.frames[index].0))
    };
    let places = [place(old, change.expected), place(new, change.actual)];
    if json {
        let frames = places.map(|place| {
            place.map(|(number, frame)| if old.table.is_some() { number as u64 } else { frame })
        });
        let kind = match frames {
            [_, None] => "missing",
            [None, _] => "added",
            _ => "changed",
        };
        let differences = change.differences.iter().map(|it| {
            json!({"name": it.name, "expected": it.expected, "actual": it.actual, "consequence": it.is_consequence})
        });
        let line = json!({"change": kind, "expected_frame": frames[0], "actual_frame": frames[1], "differences": Value::from_iter(differences)});
        return writeln!(out, "{line}");
    }
    match places {
        [_, Some((number, _))] | [Some((number, _)), _] if old.table.is_some() => {
            write!(out, "record {number}{change}")
        }
        [Some((_, expected)), Some((number, actual))] => {
            write!(out, "packet {number} (frames {expected} and {actual}){change}")
        }
        [Some((number, frame)), None] | [None, Some((number, frame))] => {
            write!(out, "packet {number} (frame {frame}){change}")
        }
        [None, None] => Ok(()),
    }
}
