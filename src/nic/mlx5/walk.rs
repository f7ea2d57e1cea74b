//! Steps through the segments of a send WQE.

use core::iter::FusedIterator;

use super::{
    AccessMode, Av, Klm, MkeySeg, Mtt, SendOpcode, UmrFlags, WqeAtomicSeg, WqeCtrlSeg, WqeDataSeg,
    WqeEthSeg, WqeEthSegVlan, WqeInlineSeg, WqeRaddrSeg, WqeUmrCtrlSeg, WqeXrcSeg,
};
use crate::nic::{Tailed, UNIT};
use crate::table::{Layout, Table};
use crate::{ErrorKind, Result};

/// The sort of queue that a WQE came from, which the WQE does not record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SendQueue {
    /// An RC or UC queue pair.
    Connected,
    /// A UD queue pair.
    Ud,
    /// A UD queue pair made for IPoIB with large sends.
    UdLso,
    /// A raw Ethernet queue.
    Ethernet,
    /// The sending end of an XRC connection.
    Xrc,
}

/// One segment of a send WQE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Segment<'a> {
    /// The first segment.
    Ctrl(WqeCtrlSeg),
    /// A datagram's address.
    Av(Av),
    /// Remote memory.
    Raddr(WqeRaddrSeg),
    /// Atomic operands.
    Atomic(WqeAtomicSeg),
    /// Offloads and inline headers.
    Eth(Tailed<'a, WqeEthSeg>),
    /// Offloads and a tag to insert.
    EthVlan(WqeEthSegVlan),
    /// A buffer.
    Data(WqeDataSeg),
    /// Inline payload.
    Inline(Tailed<'a, WqeInlineSeg>),
    /// Bytes that no table explains, such as padding or the body of an unknown operation.
    Opaque(&'a [u8]),
    /// The remote receive queue of an XRC operation.
    Xrc(WqeXrcSeg),
    /// What a UMR changes.
    UmrCtrl(WqeUmrCtrlSeg),
    /// The new state of a UMR's key.
    Mkey(MkeySeg),
    /// A page in a UMR's translation table.
    Mtt(Mtt),
    /// A range in a UMR's translation table.
    Klm(Klm),
}

impl Segment<'_> {
    /// The segment's table, unless it is opaque.
    pub const fn layout(&self) -> Option<&'static Layout<'static>> {
        Some(match self {
            Self::Ctrl(_) => WqeCtrlSeg::LAYOUT,
            Self::Av(_) => Av::LAYOUT,
            Self::Raddr(_) => WqeRaddrSeg::LAYOUT,
            Self::Atomic(_) => WqeAtomicSeg::LAYOUT,
            Self::Eth(_) => WqeEthSeg::LAYOUT,
            Self::EthVlan(_) => WqeEthSegVlan::LAYOUT,
            Self::Data(_) => WqeDataSeg::LAYOUT,
            Self::Inline(_) => WqeInlineSeg::LAYOUT,
            Self::Xrc(_) => WqeXrcSeg::LAYOUT,
            Self::UmrCtrl(_) => WqeUmrCtrlSeg::LAYOUT,
            Self::Mkey(_) => MkeySeg::LAYOUT,
            Self::Mtt(_) => Mtt::LAYOUT,
            Self::Klm(_) => Klm::LAYOUT,
            Self::Opaque(_) => return None,
        })
    }

    /// The bytes that the segment takes in its WQE. The next one follows at once.
    pub fn size(&self) -> usize {
        match self {
            Self::Eth(segment) => segment.size(),
            Self::Inline(segment) => segment.size(),
            Self::Opaque(bytes) => bytes.len(),
            fixed => fixed.layout().map_or(0, Layout::size),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Ctrl,
    Av,
    Filler,
    Eth,
    Raddr,
    Atomic,
    Xrc,
    UmrCtrl,
    Mkey,
    /// Stands for the step that the two segments before it call for.
    Translation,
    Mtt,
    Klm,
    Data,
    Unknown,
}

/// What stands in the place of the first key, when a UMR's entries describe a repeating pattern.
const REPEAT_BLOCK: u32 = 0x400;

/// The segments of one send WQE, in order. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    wqe: &'a [u8],
    queue: SendQueue,
    /// The last one repeats to the end.
    steps: &'static [Step],
    at: usize,
    /// The size that the control segment claims.
    end: usize,
}

impl<'a> Segments<'a> {
    /// Starts at the WQE in `bytes`. Anything past the `ds` units that it claims is left alone.
    ///
    /// # Errors
    ///
    /// If `bytes` is shorter than a control segment, or `ds` is 0.
    pub fn new(bytes: &'a [u8], queue: SendQueue) -> Result<Self> {
        let ctrl = WqeCtrlSeg::unpack(bytes)?;
        if ctrl.ds == 0 {
            return Err(WqeCtrlSeg::ds.invalid(ErrorKind::Unsupported, 0));
        }
        let end = usize::from(ctrl.ds) * UNIT;
        Ok(Self {
            wqe: bytes.get(..end).unwrap_or(bytes),
            queue,
            steps: steps(queue, &ctrl),
            at: 0,
            end,
        })
    }

    fn read(&self, step: Step) -> Result<Segment<'a>> {
        let rest = self.wqe.get(self.at..).unwrap_or_default();
        let opaque = |len: usize| {
            let missing = || WqeCtrlSeg::ds.invalid(ErrorKind::TooLong, 0);
            let opaque = rest.get(..len).map(Segment::Opaque);
            opaque.ok_or_else(|| missing().lengths(self.end, self.wqe.len()))
        };
        match step {
            Step::Filler => return opaque(UNIT),
            Step::Unknown | Step::Translation => return opaque(self.end.saturating_sub(self.at)),
            Step::Xrc => Table::unpack(rest).map(Segment::Xrc),
            Step::UmrCtrl => Table::unpack(rest).map(Segment::UmrCtrl),
            Step::Mkey => Table::unpack(rest).map(Segment::Mkey),
            Step::Mtt => Table::unpack(rest).map(Segment::Mtt),
            Step::Klm => Table::unpack(rest).map(Segment::Klm),
            Step::Ctrl => Table::unpack(rest).map(Segment::Ctrl),
            Step::Av => Table::unpack(rest).map(Segment::Av),
            Step::Raddr => Table::unpack(rest).map(Segment::Raddr),
            Step::Atomic => Table::unpack(rest).map(Segment::Atomic),
            Step::Eth if WqeEthSegVlan::insert_vlan.load(rest) => {
                Table::unpack(rest).map(Segment::EthVlan)
            }
            Step::Eth => Tailed::unpack(rest).map(Segment::Eth),
            Step::Data if WqeInlineSeg::inline.load(rest) => {
                Tailed::unpack(rest).map(Segment::Inline)
            }
            Step::Data => Table::unpack(rest).map(Segment::Data),
        }
        .map_err(|error| error.at(self.at))
    }

    /// What comes next in a UMR, after its key segment.
    fn translation_step(&self) -> Step {
        let from = |at: usize| self.wqe.get(at..).unwrap_or_default();
        let has_xrc = has_xrc_segment(self.queue, &WqeCtrlSeg::load(self.wqe));
        let umr_at = WqeCtrlSeg::SIZE + if has_xrc { WqeXrcSeg::SIZE } else { 0 };
        let (key_at, start) =
            (umr_at + WqeUmrCtrlSeg::SIZE, umr_at + WqeUmrCtrlSeg::SIZE + MkeySeg::SIZE);
        let umr = WqeUmrCtrlSeg::load(from(umr_at));
        // With an `opmod`, the key is followed by the state of an offload such as TLS.
        if WqeCtrlSeg::opmod.load(self.wqe) != 0
            || self.at >= start + usize::from(umr.xlt_octowords) * UNIT
        {
            return Step::Unknown;
        }
        if !umr.flags.contains(UmrFlags::INLINE) {
            return if self.at == start { Step::Data } else { Step::Unknown };
        }
        match (MkeySeg::access_mode_1_0.load(from(key_at)), self.queue) {
            // A UMR need not repeat its key's mode. Linux's Ethernet driver mostly maps pages, and
            // rdma-core always maps ranges.
            (AccessMode::MTT, _) | (AccessMode::PA, SendQueue::Ethernet) => Step::Mtt,
            _ if Klm::key.load(from(start)) == REPEAT_BLOCK => Step::Unknown,
            _ => Step::Klm,
        }
    }
}

/// Linux gives a UMR this segment too. rdma-core does not, and its UMRs are whole blocks of 64 bytes.
fn has_xrc_segment(queue: SendQueue, ctrl: &WqeCtrlSeg) -> bool {
    queue == SendQueue::Xrc && (ctrl.opcode != SendOpcode::UMR || !ctrl.ds.is_multiple_of(4))
}

fn steps(queue: SendQueue, ctrl: &WqeCtrlSeg) -> &'static [Step] {
    use {SendOpcode as Op, Step::*};
    let opcode = ctrl.opcode;
    let sends = matches!(opcode, Op::SEND | Op::SEND_IMM | Op::SEND_INVAL | Op::LSO);
    match (queue, opcode) {
        (_, Op::UMR) if has_xrc_segment(queue, ctrl) => &[Ctrl, Xrc, UmrCtrl, Mkey, Translation],
        (_, Op::UMR) => &[Ctrl, UmrCtrl, Mkey, Translation],
        (SendQueue::Xrc, Op::RDMA_WRITE | Op::RDMA_WRITE_IMM | Op::RDMA_READ) => {
            &[Ctrl, Xrc, Raddr, Data]
        }
        (SendQueue::Xrc, Op::ATOMIC_CS | Op::ATOMIC_FA) => &[Ctrl, Xrc, Raddr, Atomic, Data],
        (SendQueue::Xrc, _) if sends => &[Ctrl, Xrc, Data],
        // Each data segment is a packet of its own.
        (SendQueue::Ethernet, Op::ENHANCED_MPSW) => &[Ctrl, Eth, Data],
        (SendQueue::Connected, Op::RDMA_WRITE | Op::RDMA_WRITE_IMM | Op::RDMA_READ) => {
            &[Ctrl, Raddr, Data]
        }
        (SendQueue::Connected, Op::ATOMIC_CS | Op::ATOMIC_FA) => &[Ctrl, Raddr, Atomic, Data],
        (SendQueue::Connected, _) if sends => &[Ctrl, Data],
        (SendQueue::UdLso, _) | (SendQueue::Ud, Op::LSO) if sends => &[Ctrl, Av, Filler, Eth, Data],
        (SendQueue::Ud, _) if sends => &[Ctrl, Av, Data],
        // A corrupt opcode on an Ethernet queue was most likely a send's.
        (SendQueue::Ethernet, _) if sends || opcode.name().is_none() => &[Ctrl, Eth, Data],
        _ => &[Ctrl, Unknown],
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = Result<Segment<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (&step, later) = self.steps.split_first().filter(|_| self.at < self.end)?;
        if !later.is_empty() {
            self.steps = later;
        }
        let step = if let Step::Translation = step { self.translation_step() } else { step };
        let segment = self.read(step);
        self.at =
            segment.as_ref().map_or(self.end, |segment| self.at.saturating_add(segment.size()));
        Some(segment)
    }
}

impl FusedIterator for Segments<'_> {}
