//! Compares two packets, or two descriptors, field by field.

mod line;

use core::fmt;

use self::line::Line;
use super::name::Label;
use super::{FieldNameIn, FieldValue, Ignore, Section, Sections};
use crate::checksum::{has_right_fcs, icrc_covers, udp_covers};
use crate::header::part::{ICRC, IPV4_OPTIONS, PAD, PAYLOAD, TRAILER, VCRC};
use crate::header::{Bth, Ipv4, Slot, Udp};
use crate::packet::{ProblemKind, is_length};
use crate::table::Field;

/// What differs between what was expected and what was produced.
///
/// It displays as one line a difference, such as `reth.r_key: 0x1234 -> 0x1235`, with lengths and
/// checksums set apart as consequences. Every byte counts: reserved bits, pad and trailer too.
///
/// Ignoring a field also excuses the checksums that its change alters. An excused checksum must
/// still be right in the actual packet if it was right in the expected one.
#[derive(Clone, Copy, Debug)]
pub struct Diff<'a> {
    expected: &'a Sections<'a>,
    actual: &'a Sections<'a>,
    ignore: Ignore<'a>,
}

/// A field or a fieldless section whose two sides differ. A side that lacks it is `None`.
#[derive(Clone, Copy)]
enum Change<'a> {
    Field(FieldValue<'a>, [Option<FieldValue<'a>>; 2]),
    Run(Label<'a>, [Option<Section<'a>>; 2]),
}

/// Each comes after those that it covers.
const CHECKSUMS: [ProblemKind; 4] =
    [ProblemKind::Ipv4Checksum, ProblemKind::Icrc, ProblemKind::UdpChecksum, ProblemKind::Vcrc];

impl<'a> Diff<'a> {
    /// Compares two frames or two descriptors.
    pub const fn new(
        expected: &'a Sections<'a>,
        actual: &'a Sections<'a>,
        ignore: Ignore<'a>,
    ) -> Self {
        Self { expected, actual, ignore }
    }

    /// Whether there is no difference to report.
    pub fn is_empty(&self) -> bool {
        self.expected.bytes == self.actual.bytes || self.lines().next().is_none()
    }

    /// Each difference, and whether it is a consequence of others.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (Line<'a>, bool)> + Clone {
        let excused = self.excused();
        let changes = self.changes().filter(move |change| {
            !self.is_ignored(change)
                && !self.is_right_outer_checksum(change)
                && !change.checksum().is_some_and(|kind| excused.contains(&Some(kind)))
        });
        let stale = excused.into_iter().flatten().filter_map(|kind| self.newly_wrong(kind));
        (changes.filter_map(|change| Some((self.describe(change)?, change.is_consequence()))))
            .chain(stale.map(|line| (line, false)))
    }

    fn changes(&self) -> impl Iterator<Item = Change<'a>> + Clone + use<'a> {
        let (expected, actual) = (self.expected, self.actual);
        let added = actual.iter().filter(move |section| expected.find(section.label).is_none());
        let kept = expected.iter().map(move |it| (it, [Some(it), actual.find(it.label)]));
        kept.chain(added.map(|it| (it, [None, Some(it)]))).flat_map(move |(section, sides)| {
            let differs = sides[0].map(|side| side.bytes()) != sides[1].map(|side| side.bytes());
            // A management or outer table that one side lacks gets one line, and not one for each field.
            let is_optional = section.is_in_payload() || section.label.is_outer;
            let whole = section.layout().is_none() || (is_optional && sides.contains(&None));
            let fields =
                section.fields().take_while(move |_| differs && !whole).filter_map(move |field| {
                    let values = sides.map(|side| field.name.read(side?.bytes(), side?.offset()));
                    let differs = match values {
                        [Some(old), Some(new)] => old.value != new.value,
                        _ => field.is_notable(),
                    };
                    differs.then_some(Change::Field(field, values))
                });
            (differs && whole)
                .then_some(Change::Run(section.label, sides))
                .into_iter()
                .chain(fields)
        })
    }

    /// Such a checksum or FCS differs only because what it covers does, and that is reported or ignored.
    fn is_right_outer_checksum(&self, change: &Change<'_>) -> bool {
        if let Change::Run(Label { name: TRAILER, is_outer: true, .. }, [Some(old), Some(new)]) =
            change
        {
            let [old, new] =
                [old, new].map(|it| it.bytes().split_last_chunk::<4>().map(|(rest, _)| rest));
            return old.is_some()
                && old == new
                && [self.expected, self.actual].iter().all(|it| has_right_fcs(it.bytes));
        }
        let Change::Field(_, [Some(old), Some(new)]) = change else { return false };
        [(self.expected, old), (self.actual, new)].iter().all(|(side, field)| {
            side.inner.is_some_and(|inner| inner.has_right_checksum_at(field.span().start))
        })
    }

    fn is_ignored(&self, change: &Change<'_>) -> bool {
        let (Change::Field(FieldValue { name: FieldNameIn { label, .. }, .. }, _)
        | Change::Run(label, _)) = change;
        self.is_named_to_ignore(change) || (self.ignores_payload() && self.is_in_payload(*label))
    }

    fn is_named_to_ignore(&self, change: &Change<'_>) -> bool {
        match change {
            Change::Field(field, _) => self.ignores_field(field),
            Change::Run(label, _) => self.ignore.has_section(*label),
        }
    }

    fn ignores_field(&self, field: &FieldValue<'_>) -> bool {
        self.ignore
            .has_field(&field.name, self.expected.packet.is_none() && self.actual.packet.is_none())
    }

    fn ignores_payload(&self) -> bool {
        self.ignore.has_section(Label::first(PAYLOAD))
    }

    fn is_in_payload(&self, label: Label<'_>) -> bool {
        let section = self.expected.find(label).or(self.actual.find(label));
        section.is_some_and(|section| section.is_in_payload())
    }

    /// The checksums that an ignored change alters, directly or through another checksum.
    fn excused(&self) -> [Option<ProblemKind>; 4] {
        let mut excused = [None; 4];
        for (index, kind) in CHECKSUMS.into_iter().enumerate() {
            let alters = |change: Change<'_>| {
                let passed_over = self.is_ignored(&change)
                    || change.checksum().is_some_and(|kind| excused.contains(&Some(kind)));
                passed_over && self.covers(kind, &change)
            };
            if self.both_have(kind) && self.changes().any(alters) && !self.is_named(kind) {
                excused[index] = Some(kind);
            }
        }
        excused
    }

    /// Whether the checksum is itself on the list, and so is not judged at all.
    fn is_named(&self, kind: ProblemKind) -> bool {
        self.expected.iter().any(|section| {
            let mut fields = section.fields().map(|field| Change::Field(field, [None; 2]));
            let is_it =
                |change: Change<'_>| change.checksum() == Some(kind) && self.is_ignored(&change);
            is_it(Change::Run(section.label, [None; 2])) || fields.any(is_it)
        })
    }

    /// A UDP checksum of 0 is none at all, which no other field's change explains.
    fn both_have(&self, kind: ProblemKind) -> bool {
        [self.expected, self.actual].iter().all(|side| {
            side.packet.is_some_and(|packet| match kind {
                ProblemKind::Ipv4Checksum => packet.header::<Ipv4>().is_ok(),
                ProblemKind::UdpChecksum => {
                    packet.header::<Udp>().is_ok_and(|udp| udp.checksum != 0)
                }
                ProblemKind::Icrc => packet.icrc().is_some(),
                _ => packet.vcrc().is_some(),
            })
        })
    }

    fn covers(&self, kind: ProblemKind, change: &Change<'_>) -> bool {
        let (label @ Label { name, .. }, field) = match change {
            Change::Field(field, _) => (field.name.label, Some(field.field())),
            Change::Run(label, _) => (*label, None),
        };
        match (kind, label.slot().zip(field)) {
            _ if label.is_outer => false,
            _ if matches!(name, TRAILER | VCRC) || change.checksum() == Some(kind) => false,
            (_, Some((Slot::Eth | Slot::Vlan | Slot::Vlan2, _))) => false,
            (ProblemKind::Ipv4Checksum, header) => {
                matches!(header, Some((Slot::Ipv4, _))) || name == IPV4_OPTIONS
            }
            (ProblemKind::UdpChecksum, Some((slot, field))) => udp_covers(slot, field),
            (ProblemKind::UdpChecksum, None) => name != IPV4_OPTIONS,
            (ProblemKind::Icrc, Some((slot, field))) => {
                let has_grh = self.expected.find(Label::first(Slot::Grh.name())).is_some();
                icrc_covers(has_grh, slot, field)
            }
            _ => true,
        }
    }

    fn newly_wrong(&self, kind: ProblemKind) -> Option<Line<'a>> {
        if self.expected.packet?.verify().has(kind) {
            return None;
        }
        let mut problems = self.actual.packet?.verify().problems();
        problems.find(|problem| problem.kind == kind).map(Line::Wrong)
    }

    /// `None` if other lines, or ignored fields, account for the whole change.
    fn describe(&self, change: Change<'a>) -> Option<Line<'a>> {
        match change {
            Change::Field(field, [Some(old), Some(new)])
                if self.is_in_payload(field.name.label) =>
            {
                self.has_own_difference(&old, &new)
                    .then_some(Line::Field(field.name, [Some(old.value), Some(new.value)]))
            }
            Change::Field(field, sides) => {
                Some(Line::Field(field.name, sides.map(|side| Some(side?.value))))
            }
            Change::Run(label, sides) if sides.iter().flatten().any(|it| it.layout().is_some()) => {
                Some(Line::Presence(label, sides[0].is_some()))
            }
            Change::Run(label, sides) => {
                let [old, new] = sides.map(|side| side.map_or(&[][..], |side| side.bytes()));
                let start = sides[0].map_or(0, |side| side.offset());
                let is_own = |at: &usize| {
                    label.name != PAYLOAD
                        || !self.shared_tables().any(|table| {
                            start.wrapping_add(*at).wrapping_sub(table.offset())
                                < table.bytes().len()
                        })
                };
                let first = (0..old.len().max(new.len()))
                    .filter(|&at| old.get(at) != new.get(at))
                    .find(is_own)?;
                Some(Line::Run(label, [old, new], first))
            }
        }
    }

    /// The expected side's management tables that lie at the same place in both payloads.
    fn shared_tables(&self) -> impl Iterator<Item = Section<'a>> {
        let place = |side: &Sections<'_>, label| {
            side.find(label)?.offset().checked_sub(side.find(Label::first(PAYLOAD))?.offset())
        };
        let tables = self.expected.iter().filter(Section::is_in_payload);
        tables.filter(move |table| {
            place(self.expected, table.label) == place(self.actual, table.label)
        })
    }

    /// Management tables overlap: an attribute lies within `smp.data`, for one. A differing bit
    /// belongs to the narrowest field that has it, and to none if any field that has it is ignored.
    fn has_own_difference(&self, old: &FieldValue<'_>, new: &FieldValue<'_>) -> bool {
        let start = |field: &FieldValue<'_>| {
            field.table_offset.wrapping_mul(8).wrapping_add(field.field().offset() as usize)
        };
        let bit = |side: &Sections<'_>, at: usize| {
            side.bytes.get(at / 8).map(|byte| byte << (at % 8) >> 7)
        };
        let width = old.field().width() as usize;
        let differs = |at: &usize| {
            bit(self.expected, start(old).wrapping_add(*at))
                != bit(self.actual, start(new).wrapping_add(*at))
        };
        (0..width).filter(differs).any(|at| {
            let at = start(old).wrapping_add(at);
            let holders = (self.shared_tables().flat_map(|table| table.fields()))
                .filter(|field| at.wrapping_sub(start(field)) < field.field().width() as usize);
            let owner =
                holders.min_by_key(|field| (!self.ignores_field(field), field.field().width()));
            owner.is_none_or(|owner| owner.name == old.name)
        })
    }
}

impl<'a> Change<'a> {
    fn checksum(&self) -> Option<ProblemKind> {
        match self {
            Self::Run(Label { name: ICRC, .. }, _) => Some(ProblemKind::Icrc),
            Self::Run(Label { name: VCRC, .. }, _) => Some(ProblemKind::Vcrc),
            _ => match self.header_field()? {
                (Slot::Ipv4, field) if field == Ipv4::checksum.field() => {
                    Some(ProblemKind::Ipv4Checksum)
                }
                (Slot::Udp, field) if field == Udp::checksum.field() => {
                    Some(ProblemKind::UdpChecksum)
                }
                _ => None,
            },
        }
    }

    fn is_consequence(&self) -> bool {
        let is_count = |(slot, field)| {
            is_length(slot, field) || (slot == Slot::Bth && field == Bth::pad_count.field())
        };
        match self {
            Self::Run(Label { name: PAD, .. }, sides) => {
                let [old, new] = sides.map(|side| side.map(|side| side.bytes().len()));
                old != new
            }
            _ => self.checksum().is_some() || self.header_field().is_some_and(is_count),
        }
    }

    fn header_field(&self) -> Option<(Slot, &'a Field<'a>)> {
        let Self::Field(field, _) = self else { return None };
        Some((field.name.label.slot()?, field.field()))
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, self.lines())
    }
}

/// Writes differences, with those that are consequences of others set apart.
pub(crate) fn write_lines(
    f: &mut fmt::Formatter<'_>,
    lines: impl Iterator<Item = (impl fmt::Display, bool)> + Clone,
) -> fmt::Result {
    let mut has_causes = false;
    for (line, _) in lines.clone().filter(|(_, is_consequence)| !is_consequence) {
        has_causes = true;
        writeln!(f, "  {line}")?;
    }
    // If no other field differs, a length or a checksum is reported as the difference.
    let mut consequences = lines.filter(|(_, is_consequence)| *is_consequence).peekable();
    if has_causes && consequences.peek().is_some() {
        writeln!(f, "  consequences:")?;
    }
    let indent = if has_causes { "    " } else { "  " };
    consequences.try_for_each(|(line, _)| writeln!(f, "{indent}{line}"))
}
