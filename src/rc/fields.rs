//! What one packet of a connection says, whichever headers its opcode has.

use std::fmt;

use crate::Result;
use crate::header::{
    Aeth, AtomicAckEth, AtomicEth, Bth, Feth, Ieth, ImmDt, Opcode, Operation, PacketHeader, Reth,
    Syndrome,
};
use crate::packet::{Builder, Envelope, Packet, ProblemKind, Report, Verdict};
use crate::table::Table;

use super::work::ATOMIC_SIZE;

/// A header that the opcode lacks is zeros when a packet is read, and is passed over when one is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fields<'a> {
    pub(crate) opcode: Opcode,
    pub(crate) psn: u32,
    pub(crate) ack_req: bool,
    /// The memory that a RETH or an atomic's header names.
    pub(crate) target: Reth,
    pub(crate) swap_or_add: u64,
    pub(crate) compare: u64,
    pub(crate) immediate: Option<u32>,
    pub(crate) invalidate: Option<u32>,
    pub(crate) flush: Feth,
    pub(crate) aeth: Aeth,
    pub(crate) original: u64,
    pub(crate) payload: &'a [u8],
}

pub(crate) fn target(va: u64, r_key: u32, dma_length: u32) -> Reth {
    Reth { va, r_key, dma_length, ..Reth::ZERO }
}

impl<'a> Fields<'a> {
    #[inline]
    pub(crate) fn new(opcode: Opcode, psn: u32) -> Self {
        Self {
            opcode,
            psn,
            ack_req: false,
            target: Reth::ZERO,
            swap_or_add: 0,
            compare: 0,
            immediate: None,
            invalidate: None,
            flush: Feth::default(),
            aeth: Aeth::default(),
            original: 0,
            payload: &[],
        }
    }

    /// A response with this syndrome and MSN.
    pub(crate) fn answer(opcode: Opcode, psn: u32, syndrome: Syndrome, msn: u32) -> Self {
        Self { aeth: Aeth { syndrome, msn, ..Aeth::ZERO }, ..Self::new(opcode, psn) }
    }

    #[inline]
    pub(crate) fn of(packet: &Packet<'a>, bth: &Bth) -> Self {
        #[inline]
        fn header<H: PacketHeader>(packet: &Packet<'_>, bth: &Bth) -> Option<H> {
            if bth.opcode.has::<H>() { packet.header().ok() } else { None }
        }
        let mut fields = Self {
            ack_req: bth.ack_req,
            target: header(packet, bth).unwrap_or(Reth::ZERO),
            immediate: header(packet, bth).map(|it: ImmDt| it.immediate),
            invalidate: header(packet, bth).map(|it: Ieth| it.r_key),
            flush: header(packet, bth).unwrap_or_default(),
            aeth: header(packet, bth).unwrap_or_default(),
            original: header(packet, bth).map_or(0, |it: AtomicAckEth| it.original_data),
            payload: packet.payload(),
            ..Self::new(bth.opcode, bth.psn)
        };
        if let Some(atomic) = header::<AtomicEth>(packet, bth) {
            fields.target = target(atomic.va, atomic.r_key, ATOMIC_SIZE);
            fields.swap_or_add = atomic.swap_or_add;
            fields.compare = atomic.compare;
        }
        fields
    }

    #[inline]
    pub(crate) fn builder(&self, envelope: &Envelope, dest_qp: u32, p_key: u16) -> Result<Builder> {
        let Self { opcode, target: Reth { va, r_key, .. }, swap_or_add, compare, .. } = *self;
        let bth = Bth { p_key, ack_req: self.ack_req, ..Bth::new(opcode, dest_qp, self.psn) };
        let mut builder = Builder::new(envelope, bth)?;
        macro_rules! with {
            ($($Header:ty: $header:expr;)*) => {$(
                if opcode.has::<$Header>() {
                    builder = builder.with::<$Header>($header)?;
                }
            )*};
        }
        with! {
            Reth: self.target;
            Aeth: self.aeth;
            Feth: self.flush;
            ImmDt: ImmDt { immediate: self.immediate.unwrap_or(0), ..ImmDt::ZERO };
            Ieth: Ieth { r_key: self.invalidate.unwrap_or(0), ..Ieth::ZERO };
            AtomicEth: AtomicEth { va, r_key, swap_or_add, compare, ..AtomicEth::ZERO };
            AtomicAckEth: AtomicAckEth { original_data: self.original, ..AtomicAckEth::ZERO };
        }
        Ok(builder)
    }

    /// The length of the payload, which is far below 4 GiB in any packet.
    #[inline]
    pub(crate) const fn len(&self) -> u32 {
        self.payload.len() as u32
    }

    /// What the packets of its message come to, if it says so.
    #[inline]
    pub(crate) fn total(&self) -> Option<u32> {
        let carries_data =
            matches!(self.opcode.operation(), Some(Operation::RdmaWrite | Operation::AtomicWrite));
        (carries_data && self.opcode.has::<Reth>()).then_some(self.target.dma_length)
    }

    /// Whether a responder has to have a receive buffer for it.
    #[inline]
    pub(crate) fn takes_receive(&self) -> bool {
        match self.opcode.operation() {
            Some(Operation::Send) => self.opcode.starts_message(),
            _ => self.immediate.is_some(),
        }
    }
}

/// The packet on one line, without what every packet of its connection shares.
impl fmt::Display for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opcode = self.opcode;
        let Reth { va, r_key, dma_length, .. } = self.target;
        write!(f, "{opcode} psn {}", self.psn)?;
        if opcode.has::<Reth>() {
            write!(f, " va {va:#x} r_key {r_key:#x} dma_length {dma_length}")?;
        }
        if opcode.has::<AtomicEth>() {
            write!(f, " va {va:#x} r_key {r_key:#x} swap_or_add {:#x}", self.swap_or_add)?;
        }
        if opcode.operation() == Some(Operation::CompareSwap) {
            write!(f, " compare {:#x}", self.compare)?;
        }
        if opcode.has::<Aeth>() {
            write!(f, " {} msn {}", self.aeth.syndrome, self.aeth.msn)?;
        }
        if opcode.has::<AtomicAckEth>() {
            write!(f, " original {:#x}", self.original)?;
        }
        self.immediate.map_or(Ok(()), |it| write!(f, " imm {it:#x}"))?;
        self.invalidate.map_or(Ok(()), |it| write!(f, " invalidate {it:#x}"))?;
        if !self.payload.is_empty() {
            write!(f, " len {}", self.payload.len())?;
        }
        f.write_str(if self.ack_req { " ack_req" } else { "" })
    }
}

/// The opcode of one packet of the message whose only packet would have `only`.
#[inline]
pub(crate) fn opcode_at(only: Opcode, is_first: bool, is_last: bool) -> Opcode {
    let [first, middle, last] = only.split().unwrap_or([only; 3]);
    match (is_first, is_last) {
        (true, true) => only,
        (true, false) => first,
        (false, false) => middle,
        (false, true) => last,
    }
}

/// Whether a bad packet was sent as it is, with a reserved opcode or with a size that its opcode cannot have.
pub(crate) fn is_malformed(report: &Report<'_>) -> bool {
    use ProblemKind::{LengthTooShort, LengthUnaligned, Pad, PayloadSize, ReservedOpcode};
    let is_of_form = |kind| {
        matches!(kind, LengthTooShort | LengthUnaligned | Pad | PayloadSize | ReservedOpcode)
    };
    report.verdict() == Verdict::Bad && report.problems().all(|problem| is_of_form(problem.kind))
}
