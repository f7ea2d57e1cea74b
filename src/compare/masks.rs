//! Blanks what a comparison passes over. Packets that differ in nothing else then have equal bytes, which
//! is far quicker to see than by going through their fields.

use std::ops::Range;

use foldhash::HashMap;

use crate::header::part::{ICRC, VCRC};
use crate::header::{Ipv4, Udp};
use crate::inspect::{Ignore, Section, Sections};
use crate::packet::{ProblemKind, Report};
use crate::table::Value;
use crate::tunnel::{GreChecksum, Inner};

/// What happens to the sections of one name.
struct Mask {
    /// The bits to blank, or `None` for all of them.
    bits: Option<Vec<u8>>,
    checksum: Option<Checksum>,
}

struct Checksum {
    kind: ProblemKind,
    span: Range<usize>,
}

pub(super) struct Masks<'c> {
    ignore: Ignore<'c>,
    is_table: bool,
    known: HashMap<(usize, usize, bool), Mask>,
}

impl<'c> Masks<'c> {
    pub(super) fn new(ignore: Ignore<'c>, is_table: bool) -> Self {
        Self { ignore, is_table, known: HashMap::default() }
    }

    /// Leaves in `out` the bytes without what is ignored and without the checksums that are right, and
    /// after them a note of which were right.
    pub(super) fn blank(
        &mut self,
        bytes: &[u8],
        sections: &Sections<'_>,
        inner: Option<&Inner<'_>>,
        out: &mut Vec<u8>,
    ) {
        out.clear();
        out.extend(bytes);
        let report = inner.map(|inner| inner.packet().verify());
        for section in sections.iter() {
            // The subject or the library holds every name for as long as we live, so an address tells it.
            let key = (
                section.name().as_ptr().addr() ^ section.name().len().rotate_right(8),
                section.label.index,
                section.label.is_outer,
            );
            let mask = self
                .known
                .entry(key)
                .or_insert_with(|| Mask::of(&section, self.ignore, self.is_table));
            let own = &mut out[section.offset()..][..section.bytes().len()];
            match &mask.bits {
                Some(bits) => own.iter_mut().zip(bits).for_each(|(byte, bits)| *byte &= !bits),
                None => own.fill(0),
            }
            if let (Some(checksum), Some(inner), Some(report)) = (&mask.checksum, inner, &report) {
                let is_right = checksum.is_right(&section, inner, report);
                if is_right && let Some(stored) = own.get_mut(checksum.span.clone()) {
                    stored.fill(0);
                }
                out.push(is_right.into());
            }
        }
        // Without this, the notes could pass for a longer frame's last bytes.
        out.extend(bytes.len().to_le_bytes());
    }
}

impl Mask {
    fn of(section: &Section<'_>, ignore: Ignore<'_>, is_table: bool) -> Self {
        let Some(layout) = section.layout() else {
            let checksum = match section.name() {
                ICRC => {
                    Some(Checksum { kind: ProblemKind::Icrc, span: 0..crate::checksum::ICRC_SIZE })
                }
                VCRC => {
                    Some(Checksum { kind: ProblemKind::Vcrc, span: 0..crate::checksum::VCRC_SIZE })
                }
                _ => None,
            };
            return match ignore.has_section(section.label) {
                true => Self { bits: None, checksum: None },
                false => Self { bits: Some(Vec::new()), checksum },
            };
        };
        let checksums = [
            (Ipv4::LAYOUT, Ipv4::checksum.field(), ProblemKind::Ipv4Checksum),
            (Udp::LAYOUT, Udp::checksum.field(), ProblemKind::UdpChecksum),
            (GreChecksum::LAYOUT, GreChecksum::checksum.field(), ProblemKind::UdpChecksum),
        ];
        let mut bits = vec![0; layout.size()];
        let mut checksum = None;
        for found in section.fields() {
            let field = found.field();
            if ignore.has_field(&found.name(), is_table) {
                let ones = vec![u8::MAX; layout.span(field).len()];
                let ones = if field.is_bytes() {
                    Value::Bytes(&ones)
                } else {
                    Value::Int(u64::MAX >> (64 - field.width()))
                };
                // A bit that stays only sends the packet the slow way.
                let _ = layout.set(found.name().row(), &mut bits, ones);
            } else if let Some(&(.., kind)) =
                checksums.iter().find(|it| (it.0, it.1) == (layout, field))
            {
                checksum = Some(Checksum { kind, span: layout.span(field) });
            }
        }
        Self { bits: Some(bits), checksum }
    }
}

impl Checksum {
    fn is_right(&self, section: &Section<'_>, inner: &Inner<'_>, report: &Report<'_>) -> bool {
        match self.kind {
            // This says that there is no checksum, which is a difference of its own.
            ProblemKind::UdpChecksum if section.bytes()[self.span.clone()] == [0; 2] => false,
            _ if section.label.is_outer => {
                inner.has_right_checksum_at(section.offset() + self.span.start)
            }
            ProblemKind::Icrc => report.icrc_is_right() == Some(true),
            ProblemKind::Vcrc => report.vcrc_is_right() == Some(true),
            // In any other packet, a checksum may be without a problem because it was not checked.
            _ => report.is_good(),
        }
    }
}
