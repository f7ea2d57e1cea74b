//! Fields as a distance from their flow's first value.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::record::Subject;
use crate::flow::{Ends, Key};
use crate::header::mrc::{MRC_NACK, MRC_SACK};
use crate::header::{Bth, Dc, Lrh, Operation, Slot, psn};
use crate::inspect::FieldNameIn;
use crate::named::{Error, ErrorKind, names};
use crate::packet::Packet;
use crate::table::Value;
use crate::tunnel::Inner;

/// How many flows on either side of a response's PSN are weighed as the one that it answers.
const CANDIDATES: usize = 8;

/// The fields with these names, each of which must be able to differ within a flow.
pub(super) fn fields<'c>(
    subject: &'c Subject,
    given: &[String],
) -> Result<Vec<FieldNameIn<'c>>, Error> {
    let field = |name: &String| {
        let Subject::Packets(dialect) = subject else {
            return Err(refusal(name, "only packets have flows"));
        };
        let field = names::field(dialect.dialect(), name, &[])?;
        let row = (field.layout().name(), field.field());
        let tells_flows_apart = [
            (Bth::LAYOUT.name(), Bth::dest_qp.field()),
            (Lrh::LAYOUT.name(), Lrh::slid.field()),
            (Lrh::LAYOUT.name(), Lrh::dlid.field()),
            (Dc::LAYOUT.name(), Dc::src_qp.field()),
        ];
        if tells_flows_apart.contains(&row) {
            return Err(refusal(
                name,
                "it is the same throughout a flow, so nothing would be compared; ignore it instead",
            ));
        }
        if field.field().is_bytes() {
            return Err(refusal(
                name,
                "it is no integer, and so has no distance from another value",
            ));
        }
        Ok(field)
    };
    given.iter().map(field).collect()
}

pub(super) fn refusal(name: impl std::fmt::Display, cause: &str) -> Error {
    Error::new(ErrorKind::Name, format!("cannot make `{name}` relative: {cause}"))
}

/// The packets of a flow that count from one first value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sequence {
    pub(super) flow: Key,
    pub(super) is_response: bool,
    is_cnp: bool,
}

impl Sequence {
    pub(super) fn of(inner: &Inner<'_>) -> Option<Self> {
        let bth: Bth = inner.packet().header().ok()?;
        let opcode = inner.packet().standard_opcode();
        let is_cnp = opcode.operation() == Some(Operation::Cnp);
        Some(Self {
            flow: Key::of(&inner.packet(), &bth),
            is_response: opcode.is_response() || is_multipath_answer(&inner.packet()),
            is_cnp,
        })
    }
}

/// The PSN of a SACK or a NACK is one of the requester's, as that of an ACK is.
fn is_multipath_answer(packet: &Packet<'_>) -> bool {
    matches!(packet.opcode(), MRC_SACK | MRC_NACK) && packet.dialect().is_multipath()
}

#[derive(Clone, Copy)]
struct Origin {
    first: u64,
    latest: u64,
    /// Whether it is of responses whose requests have not come yet.
    is_provisional: bool,
}

/// The first values of one side.
#[derive(Default)]
pub(super) struct Origins {
    /// By the index of the field.
    origins: HashMap<(Option<Sequence>, usize), Origin>,
    /// The flows of requests that have had no answer, by their ends and their first PSN. The number
    /// keeps apart those that share both.
    unanswered: BTreeMap<(Ends, u64, usize), Sequence>,
}

impl Origins {
    pub(super) fn distances(
        &mut self,
        inner: Option<&Inner<'_>>,
        fields: &[FieldNameIn<'_>],
    ) -> Vec<Option<i64>> {
        let sequence = inner.and_then(Sequence::of);
        let mut distance = |index: usize, name: &FieldNameIn<'_>| {
            let Value::Int(value) = name.find_in_frame(inner?)?.value() else { return None };
            let known = self.origins.get(&(sequence, index)).copied();
            let mut origin =
                known.unwrap_or(Origin { first: value, latest: value, is_provisional: true });
            if origin.is_provisional {
                let is_psn = name.slot() == Some(Slot::Bth) && name.field() == Bth::psn.field();
                let first = match sequence {
                    Some(sequence) if is_psn => self.first_psn(sequence, index, value),
                    _ => Some(value),
                };
                origin.first = first.unwrap_or(origin.first);
                origin.is_provisional = first.is_none();
            }
            self.origins.insert((sequence, index), Origin { latest: value, ..origin });
            Some(name.field().signed(value.wrapping_sub(origin.first)))
        };
        fields.iter().enumerate().map(|(index, name)| distance(index, name)).collect()
    }

    /// Whether any packet has had the field with this index.
    pub(super) fn has_seen(&self, index: usize) -> bool {
        self.origins.keys().any(|(_, seen)| *seen == index)
    }

    /// What a new sequence counts from. No header names the queue pair that a response comes from, so it
    /// is taken to answer the requests in the other direction whose PSNs are nearest to its own.
    fn first_psn(&mut self, sequence: Sequence, index: usize, value: u64) -> Option<u64> {
        let (src, dst) = sequence.flow.ends;
        if !sequence.is_response {
            if !sequence.is_cnp {
                self.unanswered.insert(((src, dst), value, self.origins.len()), sequence);
            }
            return Some(value);
        }
        let at = |psn: u64| ((dst, src), psn, 0);
        let below = self.unanswered.range(at(0)..at(value + 1));
        let above = self.unanswered.range(at(value + 1)..at(u64::MAX));
        // PSNs wrap, so the highest come before the lowest.
        let before = below.clone().rev().chain(above.clone().rev()).take(CANDIDATES);
        let after = above.chain(below).take(CANDIDATES);
        let remoteness = |requests: &Sequence| {
            let Origin { first, latest, .. } = self.origins[&(Some(*requests), index)];
            let [past_first, past_latest] =
                [first, latest].map(|it| psn::distance(it as u32, value as u32));
            let outside = if past_first >= 0 && past_latest <= 0 {
                0
            } else {
                past_first.abs().min(past_latest.abs())
            };
            (outside, past_latest.abs())
        };
        let nearest = before.chain(after).min_by_key(|(_, requests)| remoteness(requests));
        let (&place @ (_, first, _), _) = nearest?;
        self.unanswered.remove(&place);
        Some(first)
    }
}
