//! Aligns two sequences of packets, and says which were added, are missing or have changed.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use imara_diff::{Algorithm, InternedInput};

use super::Key;
use crate::header::{Bth, Operation};
use crate::inspect::{Diff, FieldName, Ignore, Sections};
use crate::table::Value;

/// How to compare two sequences. By default every byte counts, and so does the order of all the packets.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Comparison<'a> {
    /// The names to pass over.
    pub ignore: Ignore<'a>,
    /// Integer fields to compare as a distance from their flow's first value. A flow's requests and its
    /// responses each have a first value of their own.
    pub relative: &'a [FieldName],
    /// Whether each flow is compared on its own, so that it does not matter how they interleave. Flows are
    /// matched by their addresses and queue pair, and any that are left over by their order.
    pub by_flow: bool,
}

/// One packet that is missing, has been added or has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Its index among the expected packets, unless it has been added.
    pub expected: Option<usize>,
    /// Its index among the actual packets, unless it is missing.
    pub actual: Option<usize>,
    /// What differs, if it is on both sides.
    pub differences: Vec<Difference>,
    /// What the packet is, if it is on one side only.
    summary: String,
}

/// One field or part that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `bth.psn` or `payload`.
    pub name: String,
    /// The value as a dump shows it, unless the side has none. A relative one starts with its sign.
    pub expected: Option<String>,
    /// The same for the actual packet.
    pub actual: Option<String>,
    /// Whether it is a length or a checksum, which follows from other differences.
    pub is_consequence: bool,
    line: String,
}

/// What follows the packet's number in a report: that it is missing or added, or a line for each difference.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.expected, self.actual) {
            (_, None) => writeln!(f, " is missing{}", self.summary),
            (None, _) => writeln!(f, " is added{}", self.summary),
            _ => {
                let lines = self.differences.iter().map(|it| (&it.line, it.is_consequence));
                writeln!(f, ":").and_then(|()| crate::inspect::write_lines(f, lines))
            }
        }
    }
}

/// One of the two sequences.
struct Side<'s, 'a> {
    records: &'s [Sections<'a>],
    /// For each record in turn, the distance of each relative field.
    distances: Vec<Option<i64>>,
    fields: usize,
}

/// The indices of a packet on the two sides.
type Pair = [Option<usize>; 2];

impl Comparison<'_> {
    /// The changes from `expected` to `actual`, which are frames or tables. There is none if they are alike.
    pub fn changes<'s>(
        &'s self,
        expected: &'s [Sections<'s>],
        actual: &'s [Sections<'s>],
    ) -> impl Iterator<Item = Change> + 's {
        let sides = [expected, actual].map(|records| Side::new(records, self.relative));
        let groups = match self.by_flow {
            true => match_flows([expected, actual]),
            false => vec![[expected, actual].map(|records| Vec::from_iter(0..records.len()))],
        };
        let (mut pairs, hasher) = (Vec::new(), RandomState::default());
        for [old, new] in &groups {
            let (mut old, mut new) = (&old[..], &new[..]);
            while let ([a, old_rest @ ..], [b, new_rest @ ..]) = (old, new)
                && self.is_alike(&sides, *a, *b)
            {
                (old, new) = (old_rest, new_rest);
            }
            while let ([old_rest @ .., a], [new_rest @ .., b]) = (old, new)
                && self.is_alike(&sides, *a, *b)
            {
                (old, new) = (old_rest, new_rest);
            }
            let key = |level, side: usize, index| self.key(level, &sides[side], index, &hasher);
            align([old, new], 0, &key, &mut pairs);
        }
        pairs.into_iter().filter_map(move |pair| self.change(&sides, pair))
    }

    fn diff<'s>(&'s self, [old, new]: &[Side<'s, 's>; 2], a: usize, b: usize) -> Diff<'s> {
        Diff::new(&old.records[a], &new.records[b], self.ignore.and_fields(self.relative))
    }

    fn is_alike<'s>(&'s self, sides: &[Side<'s, 's>; 2], a: usize, b: usize) -> bool {
        sides[0].distances(a) == sides[1].distances(b) && self.diff(sides, a, b).is_empty()
    }

    /// What two packets share if they are alike, or at later levels if one is likely to be the other changed.
    fn key(&self, level: usize, side: &Side<'_, '_>, index: usize, hasher: &RandomState) -> u64 {
        let (record, mut hasher) = (&side.records[index], hasher.build_hasher());
        let bth =
            record.packet().and_then(|packet| packet.header::<Bth>().ok()).unwrap_or_default();
        match level {
            0 => record.hash_unless_ignored(self.ignore.and_fields(self.relative), &mut hasher),
            1 if self.relative.is_empty() => (bth.opcode, bth.dest_qp, bth.psn).hash(&mut hasher),
            _ => bth.opcode.hash(&mut hasher),
        }
        if level < 2 {
            side.distances(index).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn change<'s>(&'s self, sides: &[Side<'s, 's>; 2], [expected, actual]: Pair) -> Option<Change> {
        let (Some(a), Some(b)) = (expected, actual) else {
            let record =
                expected.map(|a| &sides[0].records[a]).or(actual.map(|b| &sides[1].records[b]))?;
            let bth = record.packet().and_then(|packet| packet.header::<Bth>().ok());
            let summary =
                bth.map(|bth| format!(": {} qp {:#x} psn {}", bth.opcode, bth.dest_qp, bth.psn));
            return Some(Change {
                expected,
                actual,
                differences: Vec::new(),
                summary: summary.unwrap_or_default(),
            });
        };
        let distances =
            self.relative.iter().zip(sides[0].distances(a).iter().zip(sides[1].distances(b)));
        let relative = distances.filter(|(_, (old, new))| old != new).map(|(name, (old, new))| {
            let [expected, actual] =
                [old, new].map(|distance| distance.map(|distance| format!("{distance:+}")));
            let [old, new] = [&expected, &actual].map(|side| side.as_deref().unwrap_or("absent"));
            let line = format!("{name}: {old} -> {new} from the flow's first");
            Difference { name: name.to_string(), expected, actual, is_consequence: false, line }
        });
        let diff = self.diff(sides, a, b);
        let others = diff.lines().map(|(line, is_consequence)| {
            let (name, [expected, actual]) = line.as_text();
            Difference { name, expected, actual, is_consequence, line: line.to_string() }
        });
        let differences = Vec::from_iter(relative.chain(others));
        (!differences.is_empty()).then(|| Change {
            expected,
            actual,
            differences,
            summary: String::new(),
        })
    }
}

impl<'s, 'a> Side<'s, 'a> {
    fn new(records: &'s [Sections<'a>], relative: &[FieldName]) -> Self {
        let (mut firsts, mut distances) = (HashMap::default(), Vec::new());
        for record in records.iter().filter(|_| !relative.is_empty()) {
            let bth =
                record.packet().and_then(|packet| packet.header::<Bth>().ok()).unwrap_or_default();
            let sequence = (
                flow(record),
                bth.opcode.is_response(),
                bth.opcode.operation() == Some(Operation::Cnp),
            );
            distances.extend(relative.iter().enumerate().map(|(index, name)| {
                let Value::Int(value) = record.field(name)?.value() else { return None };
                let first = *firsts.entry((sequence, index)).or_insert(value);
                Some(name.field().signed(value.wrapping_sub(first)))
            }));
        }
        Self { records, distances, fields: relative.len() }
    }

    fn distances(&self, index: usize) -> &[Option<i64>] {
        &self.distances[index * self.fields..][..self.fields]
    }
}

fn flow(record: &Sections<'_>) -> Option<Key> {
    let packet = record.packet()?;
    Some(Key::of(&packet, &packet.header().ok()?))
}

/// The indices of each flow's requests, and of its responses, on the two sides.
fn match_flows(sides: [&[Sections<'_>]; 2]) -> Vec<[Vec<usize>; 2]> {
    let (mut places, mut flows) = (HashMap::default(), Vec::<[Vec<usize>; 2]>::new());
    for (side, records) in sides.into_iter().enumerate() {
        for (index, record) in records.iter().enumerate() {
            let is_response = record
                .packet()
                .and_then(|it| it.header().ok())
                .is_some_and(|bth: Bth| bth.opcode.is_response());
            let place = *places.entry((flow(record), is_response)).or_insert(flows.len());
            flows.resize(flows.len().max(place + 1), Default::default());
            flows[place][side].push(index);
        }
    }
    let (added, mut flows): (Vec<_>, Vec<_>) =
        flows.into_iter().partition(|[old, _]| old.is_empty());
    let mut added = added.into_iter();
    for (missing, [_, new]) in flows.iter_mut().filter(|[_, new]| new.is_empty()).zip(&mut added) {
        missing[1] = new;
    }
    flows.extend(added);
    flows
}

/// Pairs the packets that share a key, and those between them by the next level's key. What no key pairs
/// is paired in order.
fn align(
    [old, new]: [&[usize]; 2],
    level: usize,
    key: &impl Fn(usize, usize, usize) -> u64,
    pairs: &mut Vec<Pair>,
) {
    const LEVELS: usize = 3;
    let in_order = |pairs: &mut Vec<Pair>, old: &[usize], new: &[usize]| {
        pairs.extend(
            (0..old.len().max(new.len())).map(|at| [old.get(at).copied(), new.get(at).copied()]),
        );
    };
    if level == LEVELS || old.is_empty() || new.is_empty() {
        return in_order(pairs, old, new);
    }
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|&index| key(level, 0, index)));
    input.update_after(new.iter().map(|&index| key(level, 1, index)));
    // This variant gives up on the shortest alignment where finding it would take long.
    let (diff, mut done) = (imara_diff::Diff::compute(Algorithm::Myers, &input), [0; 2]);
    let wide = |range: Range<u32>| range.start as usize..range.end as usize;
    for (before, after) in diff.hunks().map(|hunk| (wide(hunk.before), wide(hunk.after))) {
        in_order(pairs, &old[done[0]..before.start], &new[done[1]..after.start]);
        done = [before.end, after.end];
        align([&old[before], &new[after]], level + 1, key, pairs);
    }
    in_order(pairs, &old[done[0]..], &new[done[1]..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::header::{Framing, Opcode};
    use crate::packet::{Builder, Envelope, Link};

    /// Each word is a packet: a SEND, WRITE, ACK or CNP by its first letter, its queue pair,
    /// a colon and its PSN. A `+` changes its payload.
    fn frames(script: &str) -> Vec<Vec<u8>> {
        let frame = |word: &str| {
            let opcode = match &word[..1] {
                "s" => Opcode::RC_SEND_ONLY,
                "w" => Opcode::RC_RDMA_WRITE_ONLY,
                "a" => Opcode::RC_ACKNOWLEDGE,
                _ => Opcode::CNP_ROCEV2,
            };
            let (qp, psn) = word[1..].trim_end_matches('+').split_once(':').unwrap();
            let bth = Bth::new(opcode, qp.parse().unwrap(), psn.parse().unwrap());
            let builder = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth).unwrap();
            let len = if opcode == Opcode::CNP_ROCEV2 { 16 } else { 4 };
            let payload = vec![u8::from(word.ends_with('+')); len];
            let payload = if opcode == Opcode::RC_ACKNOWLEDGE { &[] } else { &payload[..] };
            builder.with_defaults().to_vec(payload).unwrap()
        };
        script.split_whitespace().map(frame).collect()
    }

    fn changes(comparison: Comparison<'_>, expected: &str, actual: &str) -> Vec<Change> {
        let sides = [expected, actual].map(frames);
        let [expected, actual] = sides.each_ref().map(|frames| {
            Vec::from_iter(frames.iter().map(|frame| Sections::of_frame(Link::Ethernet, frame)))
        });
        comparison.changes(&expected, &actual).collect()
    }

    /// The indices of the changes, such as `1>-` for a second packet that is missing.
    fn pairs(comparison: Comparison<'_>, expected: &str, actual: &str) -> String {
        let index = |index: Option<usize>| index.map_or("-".into(), |index| index.to_string());
        let pair = |it: &Change| format!("{}>{}", index(it.expected), index(it.actual));
        Vec::from_iter(changes(comparison, expected, actual).iter().map(pair)).join(" ")
    }

    #[test]
    fn a_changed_packet_is_paired_by_its_psn_then_by_its_opcode_then_by_its_place() {
        for (expected, actual, changed) in [
            ("s2:1 s2:2 s2:3 s2:4", "s2:1 s2:3 s2:4", "1>-"),
            ("s2:1 s2:2 s2:3", "s2:9 s2:1 s2:2 s2:3 s2:8", "->0 ->4"),
            ("s2:1 s2:1+ s2:2", "s2:1+ s2:3", "0>- 2>1"),
            ("s2:1 s2:2", "s2:2+", "0>- 1>0"),
            ("s2:1 s3:1", "s3:1+", "0>- 1>0"),
            ("s2:1 w2:2", "w2:7", "0>- 1>0"),
            ("s2:1 s2:2", "w2:7", "0>0 1>-"),
        ] {
            assert_eq!(pairs(Comparison::default(), expected, actual), changed, "{actual}");
        }
    }

    #[test]
    fn flows_are_matched_by_their_queue_pairs_and_the_rest_by_their_order() {
        let by_flow = Comparison { by_flow: true, ..Comparison::default() };
        for (expected, actual, changed) in [
            ("s2:1 s3:5 s2:2 a2:5", "a2:5 s3:5 s2:1 s2:2", ""),
            ("s2:1 s3:5", "s3:5", "0>-"),
            ("s2:1", "s3:5 s2:1", "->0"),
            ("s2:1 s3:5 s4:1", "s3:5 s7:1 s8:1 s9:1", "0>1 2>2 ->3"),
        ] {
            assert_eq!(pairs(by_flow, expected, actual), changed, "{actual}");
        }
    }

    #[test]
    fn each_flow_counts_its_requests_responses_and_cnps_from_their_own_first_values() {
        let relative = &[FieldName::parse("bth.psn").unwrap()];
        let relative = Comparison { relative, ..Comparison::default() };
        for (expected, actual, changed) in [
            ("s2:1 s3:1 s2:2 s3:2", "s2:16777215 s3:50 s2:0 s3:51", ""),
            ("s2:1 a2:1 c2:0 s2:2", "s2:11 a2:21 c2:0 s2:12", ""),
            ("s2:1 s2:2 s2:3 s2:4", "s2:11 s2:13 s2:14+", "1>- 3>2"),
            // An equal PSN is no reason to pair two packets here.
            ("s2:1 s2:2 s2:3", "s2:0 s2:2+", "1>- 2>1"),
        ] {
            assert_eq!(pairs(relative, expected, actual), changed, "{actual}");
        }
        let moved = &changes(relative, "s2:1 s2:2", "s2:11 s2:9")[0];
        assert!(moved.to_string().contains("bth.psn: +1 -> -2 from the flow's first"), "{moved}");
        assert_eq!(moved.differences[0].actual.as_deref(), Some("-2"));
    }

    #[test]
    fn two_relative_fields_are_kept_apart() {
        let relative = &["bth.dest_qp", "bth.psn"].map(|name| FieldName::parse(name).unwrap());
        let relative = Comparison { relative, ..Comparison::default() };
        let changes = changes(relative, "s2:1 s2:2 s2:3", "s3:11 s3:12 s3:14");
        let [Change { expected: Some(2), differences, .. }] = &changes[..] else {
            panic!("{changes:?}")
        };
        assert_eq!(Vec::from_iter(differences.iter().map(|it| &it.name)), ["bth.psn"]);
    }

    #[test]
    fn a_packet_on_one_side_only_says_what_it_is() {
        let shown = |old, new| changes(Comparison::default(), old, new)[0].to_string();
        assert_eq!(shown("s17:5", ""), " is missing: RC_SEND_ONLY qp 0x11 psn 5\n");
        assert_eq!(shown("", "a2:6"), " is added: RC_ACKNOWLEDGE qp 0x2 psn 6\n");
    }
}
