//! The rules for one pair of records.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::align::Keys;
use super::change::{Change, Difference};
use super::masks::Masks;
use super::record::{Record, Subject};
use super::relative::{Origins, Sequence};
use crate::header::Bth;
use crate::inspect::{Diff, FieldNameIn, Ignore};
use crate::packet::Link;
use crate::survey::{Content, Doubt, cut_at};

/// A record that is waiting for its counterpart.
pub(super) struct Entry<'r> {
    pub(super) record: Record<'r>,
    /// Its place on its side.
    index: usize,
    /// The part of the record that counts, and what that starts with.
    range: Range<usize>,
    link: Link,
    /// Where its file has cut it.
    cut: Option<String>,
    distances: Vec<Option<i64>>,
    keys: Option<Keys>,
}

impl Entry<'_> {
    fn bytes(&self) -> &[u8] {
        &self.record.bytes[self.range.clone()]
    }
}

pub(super) struct Judge<'c> {
    subject: &'c Subject,
    ignore: Ignore<'c>,
    pub(super) relative: &'c [FieldNameIn<'c>],
    /// Whether nothing is ignored or relative.
    pub(super) is_exact: bool,
    /// Whether packets are taken out of their tunnels, so that it does not matter if only one side has any.
    pub(super) drops_outer: bool,
    pub(super) allows_unknown: bool,
    masks: Masks<'c>,
    blanked: [Vec<u8>; 2],
    hasher: RandomState,
}

impl<'c> Judge<'c> {
    pub(super) fn new(
        subject: &'c Subject,
        ignore: Ignore<'c>,
        relative: &'c [FieldNameIn<'c>],
    ) -> Self {
        Self {
            subject,
            ignore,
            relative,
            is_exact: false,
            drops_outer: false,
            allows_unknown: false,
            masks: Masks::new(ignore, matches!(subject, Subject::Table(_))),
            blanked: Default::default(),
            hasher: RandomState::default(),
        }
    }

    pub(super) fn admit<'r>(
        &self,
        record: Record<'r>,
        index: usize,
        origins: &mut Origins,
    ) -> Entry<'r> {
        let mut link = record.link.unwrap_or(Link::Ethernet);
        let mut range = 0..record.bytes.len();
        let inner = self.subject.find(link, &record.bytes);
        let cut = match (inner, self.subject) {
            _ if !record.may_be_cut => None,
            (Some(inner), _) if inner.packet().is_trimmed() => Some("trimmed".into()),
            (Some(inner), _) => cut_at(&inner.packet()),
            (None, Subject::Packets(dialect)) => {
                let doubt = Content::of(dialect.dialect(), link, &record.bytes, false).doubt();
                (doubt == Some(Doubt::TooShort)).then(|| format!("cut at {} bytes", range.len()))
            }
            (None, Subject::Table(_)) => None,
        };
        let distances = if self.relative.is_empty() {
            Vec::new()
        } else {
            origins.distances(inner.as_ref(), self.relative)
        };
        if self.drops_outer
            && let Some(inner) = inner
        {
            link = inner.link();
            range = inner.offset()..inner.offset() + inner.packet().as_bytes().len();
        }
        Entry { record, index, range, link, cut, distances, keys: None }
    }

    pub(super) fn sequence(&self, entry: &Entry<'_>) -> Option<Sequence> {
        Sequence::of(&self.subject.find(entry.link, entry.bytes())?)
    }

    /// Whether there is surely nothing to report. It is quick, and only [`change`](Self::change) is
    /// sure of the opposite.
    pub(super) fn is_alike(&mut self, old: &Entry<'_>, new: &Entry<'_>) -> bool {
        let is_whole = old.cut.is_none() && new.cut.is_none();
        (is_whole || self.allows_unknown)
            && old.distances == new.distances
            && self.has_same_bytes(old, new, usize::MAX)
    }

    /// Whether the two agree in their first `len` bytes, but for what is passed over.
    fn has_same_bytes(&mut self, old: &Entry<'_>, new: &Entry<'_>, len: usize) -> bool {
        let sides = [old, new].map(|entry| entry.bytes().get(..len).unwrap_or(entry.bytes()));
        if old.link != new.link || sides[0].len() != sides[1].len() {
            return false;
        }
        if sides[0] == sides[1] || self.is_exact {
            return sides[0] == sides[1];
        }
        self.blank(0, old.link, sides[0]);
        self.blank(1, new.link, sides[1]);
        self.blanked[0] == self.blanked[1]
    }

    fn blank(&mut self, side: usize, link: Link, bytes: &[u8]) {
        let inner = self.subject.find(link, bytes);
        let sections = inner.map_or_else(|| self.subject.sections(link, bytes), Into::into);
        self.masks.blank(bytes, &sections, inner.as_ref(), &mut self.blanked[side]);
    }

    /// What the record shares with one that is alike, and then with one that is likely to be it changed.
    pub(super) fn keys(&mut self, entry: &mut Entry<'_>) -> Keys {
        if let Some(keys) = entry.keys {
            return keys;
        }
        if !self.is_exact {
            self.blank(0, entry.link, entry.bytes());
        }
        let bytes = if self.is_exact { entry.bytes() } else { &self.blanked[0] };
        let bth = self.bth(entry);
        // Where fields are relative, an equal PSN is no reason to pair two packets.
        let place =
            if self.relative.is_empty() { bth.map(|bth| (bth.dest_qp, bth.psn)) } else { None };
        let opcode = bth.map(|bth| bth.opcode);
        *entry.keys.insert([
            self.hasher.hash_one((bytes, &entry.distances)),
            self.hasher.hash_one((opcode, place, &entry.distances)),
            self.hasher.hash_one(opcode),
        ])
    }

    fn bth(&self, entry: &Entry<'_>) -> Option<Bth> {
        self.subject.find(entry.link, entry.bytes())?.packet().header().ok()
    }

    pub(super) fn change(&mut self, sides: [Option<&Entry<'_>>; 2]) -> Option<Change> {
        let [expected, actual] = sides.map(|side| side.map(|entry| entry.index));
        let frames = sides.map(|side| side?.record.frame);
        let mut change = Change {
            expected,
            actual,
            differences: Vec::new(),
            unknown: None,
            summary: String::new(),
            frames,
        };
        let [Some(old), Some(new)] = sides else {
            if let Some(bth) = self.bth(sides[0].or(sides[1])?) {
                change.summary = format!(": {} qp {:#x} psn {}", bth.opcode, bth.dest_qp, bth.psn);
            }
            return Some(change);
        };

        let cuts = [("expected", old), ("actual", new)]
            .into_iter()
            .filter(|(_, entry)| entry.cut.is_some());
        let shortest = cuts.min_by_key(|(_, entry)| entry.bytes().len());
        if let Some((side, Entry { cut: Some(place), .. })) = shortest
            && !self.allows_unknown
        {
            change.unknown = Some(format!("the {side} one is {place}"));
        }
        change.differences.extend(self.moved(old, new));
        let len = shortest.map_or(usize::MAX, |(_, entry)| entry.bytes().len());
        if !self.has_same_bytes(old, new, len) {
            let [old, new] = [old, new].map(|it| {
                self.subject.sections(it.link, it.bytes().get(..len).unwrap_or(it.bytes()))
            });
            change.differences.extend(Diff::new(&old, &new, self.ignore).lines().map(
                |(line, is_consequence)| {
                    let (name, [expected, actual]) = line.as_text();
                    Difference { name, expected, actual, is_consequence, line: line.to_string() }
                },
            ));
        }
        (change.unknown.is_some() || !change.differences.is_empty()).then_some(change)
    }

    /// The relative fields whose distances differ.
    fn moved(&self, old: &Entry<'_>, new: &Entry<'_>) -> impl Iterator<Item = Difference> {
        let distances = self.relative.iter().zip(old.distances.iter().zip(&new.distances));
        distances.filter(|(_, (old, new))| old != new).map(|(name, (old, new))| {
            let [expected, actual] =
                [old, new].map(|distance| distance.map(|it| format!("{it:+}")));
            let [old, new] = [&expected, &actual].map(|side| side.as_deref().unwrap_or("absent"));
            let line = format!("{name}: {old} -> {new} from the flow's first");
            Difference { name: name.to_string(), expected, actual, is_consequence: false, line }
        })
    }
}
