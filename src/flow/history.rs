//! The latest requests of a flow, and whether one that comes again is the same.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::ops::Range;

use super::message::{LARGEST_MTU, MTUS, SMALLEST_MTU};
use super::order::Span;
use super::step::{Stamp, Step, Time};
use super::violation::Proof;
use crate::header::{Opcode, Operation, Reth};
use crate::rc::psn::{self, Psn};
use crate::rc::rules::resend;

/// So many requests are remembered in any case, and so many while they await their answers.
const KEPT: usize = 32;
const KEPT_OPEN: usize = 512;
/// Stands for the PSNs of a READ that was cut before its length.
const ANY_SPAN: Span = Span { fewest: 1, most: 1 << 22 };

/// One request packet, as it was last sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sent {
    pub(super) psn: Psn,
    pub(super) time: Time,
    operands: Option<NonZeroU32>,
    stamp: Stamp,
    pub(super) opcode: Opcode,
    pub(super) was_resent: bool,
}

/// A request that needs an answer of its own: a READ, an atomic, a FLUSH or an ATOMIC WRITE.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fetch {
    pub(super) psn: Psn,
    opcode: Opcode,
    reth: Option<Reth>,
    pub(super) was_asked_again: bool,
}

impl Fetch {
    #[inline]
    pub(super) fn of(step: &Step, psn: Psn) -> Option<Self> {
        use Operation::{AtomicWrite, CompareSwap, FetchAdd, Flush, RdmaReadRequest};
        let operation = step.opcode.operation()?;
        matches!(operation, RdmaReadRequest | CompareSwap | FetchAdd | Flush | AtomicWrite)
            .then_some(Self { psn, opcode: step.opcode, reth: step.reth, was_asked_again: false })
    }

    #[inline]
    pub(super) fn is_read(&self) -> bool {
        self.opcode.operation() == Some(Operation::RdmaReadRequest)
    }

    /// What a READ asks for.
    #[inline]
    pub(super) fn read(&self) -> Option<Reth> {
        if self.is_read() { self.reth } else { None }
    }

    #[inline]
    pub(super) fn span(&self, mtu: Option<u32>) -> Span {
        match (self.read(), mtu) {
            (Some(reth), Some(mtu)) => {
                let count = psn::span(reth.dma_length, mtu);
                Span { fewest: count, most: count }
            }
            (Some(reth), None) => Span {
                fewest: psn::span(reth.dma_length, LARGEST_MTU),
                most: psn::span(reth.dma_length, SMALLEST_MTU),
            },
            (None, _) if self.is_read() => ANY_SPAN,
            (None, _) => Span::ONE,
        }
    }

    /// The PSNs that are its own for certain.
    #[inline]
    pub(super) fn psns(&self, mtu: Option<u32>) -> Range<Psn> {
        self.psn..self.psn + self.span(mtu).fewest
    }

    /// Whether a READ request asks for a part of this one, at any MTU that is possible.
    fn includes(&self, psn: Psn, again: &Reth, mtu: Option<u32>) -> bool {
        let Some(read) = self.read() else { return false };
        let mtus = if mtu.is_some() { mtu.as_slice() } else { &MTUS };
        mtus.iter().any(|&mtu| resend::is_part_of_read(&read, again, psn - self.psn, mtu))
    }

    fn is_resumed_by(&self, step: &Step, psn: Psn, mtu: Option<u32>) -> bool {
        let Some(again) = Self::of(step, psn).and_then(|it| it.read()) else { return false };
        let end = |reth: Reth| reth.va.wrapping_add(reth.dma_length.into());
        self.includes(psn, &again, mtu) && self.read().map(end) == Some(end(again))
    }
}

/// What a request is, given that its PSN has been passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Likeness {
    /// The same as before, or too old to tell.
    Same,
    /// The very packet, seen once more.
    Copy,
    /// The same request with other bytes.
    OtherPayload,
    /// A resend that is not what it should be.
    Altered(Proof),
    /// Another request altogether.
    Other(Proof),
    /// Its PSN seemed to be a READ's while the MTU was not known.
    Unseen,
}

#[derive(Clone, Debug, Default)]
pub(super) struct History {
    /// Both are in the order of their PSNs.
    sent: VecDeque<Sent>,
    fetches: VecDeque<Fetch>,
    /// The fetches before this index have been answered.
    first_open: usize,
}

impl History {
    /// Remembers a request that is new. All before `done` has been answered.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, step: &Step, psn: Psn, done: Option<Psn>) {
        let is_spare = |len: usize, oldest: Psn| {
            len >= KEPT_OPEN || (len >= KEPT && done.is_none_or(|done| oldest < done))
        };
        while self.sent.front().is_some_and(|oldest| is_spare(self.sent.len(), oldest.psn)) {
            self.sent.pop_front();
        }
        let sent = Sent {
            psn,
            time: step.moment.time,
            operands: step.operands,
            stamp: step.stamp,
            opcode: step.opcode,
            was_resent: false,
        };
        if self.sent.back().is_none_or(|latest| latest.psn < psn) {
            self.sent.push_back(sent);
        } else {
            match self.sent.binary_search_by_key(&psn, |it| it.psn) {
                Ok(index) => self.sent[index] = sent,
                Err(index) => self.sent.insert(index, sent),
            }
        }
        if let Some(fetch) = Fetch::of(step, psn) {
            self.add_fetch(fetch, done.is_some());
        }
    }

    fn add_fetch(&mut self, fetch: Fetch, has_answers: bool) {
        let is_spare = self.first_open > 0 || !has_answers;
        if self.fetches.len() >= if is_spare { KEPT } else { KEPT_OPEN } {
            self.fetches.pop_front();
            self.first_open = self.first_open.saturating_sub(1);
        }
        if self.fetches.back().is_none_or(|latest| latest.psn < fetch.psn) {
            return self.fetches.push_back(fetch);
        }
        self.first_open = 0;
        match self.fetches.binary_search_by_key(&fetch.psn, |it| it.psn) {
            Ok(index) => self.fetches[index] = fetch,
            Err(index) => self.fetches.insert(index, fetch),
        }
    }

    /// Remembers that a request has been sent again.
    pub(super) fn add_resend(&mut self, step: &Step, psn: Psn, mtu: Option<u32>) {
        if let Some(index) = self.index_of(psn) {
            let sent = &mut self.sent[index];
            sent.time = step.moment.time;
            sent.stamp = step.stamp;
            sent.operands = step.operands.or(sent.operands);
            sent.was_resent = true;
        }
        let Some(index) = self.fetch_index(psn) else { return };
        let fetch = &mut self.fetches[index];
        if psn >= fetch.psn + fetch.span(mtu).most {
            return;
        }
        fetch.was_asked_again = true;
        // What was seen first may itself have asked for a part, or for something else.
        let is_part = |again: Reth| {
            fetch.reth.is_some_and(|whole| resend::is_part_of_read(&whole, &again, 0, LARGEST_MTU))
        };
        if fetch.psn == psn
            && fetch.opcode == step.opcode
            && step.reth.is_some_and(|it| !is_part(it))
        {
            fetch.reth = step.reth;
        }
    }

    #[inline]
    fn index_of(&self, psn: Psn) -> Option<usize> {
        // An answer is mostly for one of the latest.
        let from_end = self.sent.iter().rev().take(8).position(|it| it.psn <= psn);
        let index = match from_end {
            Some(from_end) => self.sent.len() - 1 - from_end,
            None => self.sent.binary_search_by_key(&psn, |it| it.psn).ok()?,
        };
        (self.sent[index].psn == psn).then_some(index)
    }

    #[inline]
    pub(super) fn sent(&self, psn: Psn) -> Option<&Sent> {
        self.sent.get(self.index_of(psn)?)
    }

    /// When the request that has this PSN, or whose data has it, was last sent.
    pub(super) fn time_of(&self, psn: Psn, mtu: Option<u32>) -> Time {
        let read = || self.sent(self.fetch_over(psn, mtu)?.psn);
        self.sent(psn).or_else(read).map_or(Time::default(), |sent| sent.time)
    }

    #[inline]
    fn fetch_index(&self, psn: Psn) -> Option<usize> {
        if self.fetches.get(self.first_open).is_some_and(|it| it.psn == psn) {
            return Some(self.first_open);
        }
        self.fetches.partition_point(|it| it.psn <= psn).checked_sub(1)
    }

    /// The last fetch that starts at this PSN or before it.
    #[inline]
    pub(super) fn fetch_from(&self, psn: Psn) -> Option<&Fetch> {
        self.fetches.get(self.fetch_index(psn)?)
    }

    /// The fetch that this PSN belongs to for certain.
    pub(super) fn fetch_over(&self, psn: Psn, mtu: Option<u32>) -> Option<&Fetch> {
        self.fetch_from(psn).filter(|fetch| fetch.psns(mtu).contains(&psn))
    }

    /// Says that `done` has moved back.
    pub(super) const fn reopen(&mut self) {
        self.first_open = 0;
    }

    /// The first PSN from `done` on that needs an answer of its own.
    #[inline]
    pub(super) fn due(&mut self, done: Psn, mtu: Option<u32>) -> Option<Psn> {
        loop {
            let psns = self.fetches.get(self.first_open)?.psns(mtu);
            if psns.end > done {
                return Some(psns.start.max(done));
            }
            self.first_open += 1;
        }
    }

    /// The parts of these PSNs that READs have asked data for, the latest first.
    #[inline]
    pub(super) fn asked_among(
        &self,
        psns: Range<Psn>,
        mtu: Option<u32>,
    ) -> impl Iterator<Item = Range<Psn>> {
        let reads = self.fetches.iter().rev().filter(|it| it.is_read()).map(move |it| it.psns(mtu));
        reads
            .take_while(move |read| read.end > psns.start)
            .map(move |read| read.start.max(psns.start)..read.end.min(psns.end))
            .filter(|part| !part.is_empty())
    }

    /// The PSNs of each fetch that is remembered.
    pub(super) fn fetched(&self, mtu: Option<u32>) -> impl Iterator<Item = Range<Psn>> {
        self.fetches.iter().map(move |fetch| fetch.psns(mtu))
    }

    /// Whether a READ request asks for the rest of the READ before its PSN.
    pub(super) fn resumes(&self, step: &Step, psn: Psn, mtu: Option<u32>) -> bool {
        self.fetch_from(psn).is_some_and(|fetch| fetch.is_resumed_by(step, psn, mtu))
    }

    /// Whether a READ request, whose PSN may be the next, asks for the rest of the latest READ.
    pub(super) fn resumes_latest(&self, step: &Step, psn: Psn, mtu: Option<u32>) -> bool {
        self.fetches.back().is_some_and(|latest| latest.is_resumed_by(step, psn, mtu))
    }

    pub(super) fn compare(&self, step: &Step, psn: Psn, mtu: Option<u32>) -> Likeness {
        let Some(sent) = self.sent(psn) else { return self.compare_inside(step, psn, mtu) };
        let reused = Proof::Reused { earlier: sent.opcode };
        if sent.opcode != step.opcode {
            return Likeness::Other(reused);
        }
        if sent.stamp.icrc.is_some()
            && sent.stamp.icrc == step.stamp.icrc
            && (step.is_numbered || sent.stamp.outer != step.stamp.outer)
        {
            return Likeness::Copy;
        }
        if step.is(Operation::RdmaReadRequest) {
            let read = self.fetch_from(psn).filter(|it| it.psn == psn).and_then(Fetch::read);
            let (Some(read), Some(again)) = (read, step.reth) else { return Likeness::Same };
            let is_part = |whole, part| resend::is_part_of_read(whole, part, 0, LARGEST_MTU);
            let is_same = is_part(&read, &again) || is_part(&again, &read);
            return if is_same { Likeness::Same } else { Likeness::Altered(reused) };
        }
        match sent.operands.zip(step.operands) {
            Some((old, new)) if old != new => Likeness::Altered(reused),
            _ if step.has_other_payload_than(sent.stamp) => Likeness::OtherPayload,
            _ => Likeness::Same,
        }
    }

    /// Judges a request whose PSN no remembered packet has, though a READ may have taken it.
    fn compare_inside(&self, step: &Step, psn: Psn, mtu: Option<u32>) -> Likeness {
        let Some(fetch) = self.fetch_from(psn) else { return Likeness::Same };
        let is_inside = fetch.psns(mtu).contains(&psn);
        let is_read = step.is(Operation::RdmaReadRequest);
        let is_remembered = self.sent.front().is_some_and(|oldest| oldest.psn < psn);
        match (fetch.read(), step.reth) {
            _ if is_inside && fetch.opcode != step.opcode => {
                Likeness::Other(Proof::Reused { earlier: fetch.opcode })
            }
            (Some(_), Some(again)) if is_read && fetch.includes(psn, &again, mtu) => Likeness::Same,
            (Some(read), Some(again)) if is_inside && psn > fetch.psn => {
                Likeness::Altered(Proof::Resumed {
                    read_psn: fetch.psn.on_wire(),
                    read,
                    va: again.va,
                    len: again.dma_length,
                })
            }
            (None, _) | (_, None) if is_read && fetch.is_read() => Likeness::Same,
            _ if is_remembered && !is_inside && psn < fetch.psn + fetch.span(None).most => {
                Likeness::Unseen
            }
            _ => Likeness::Same,
        }
    }
}
