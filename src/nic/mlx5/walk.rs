//! Steps through the segments of a send WQE.

use core::iter::FusedIterator;

use super::{
    Av, SendOpcode, WqeAtomicSeg, WqeCtrlSeg, WqeDataSeg, WqeEthSeg, WqeEthSegVlan, WqeInlineSeg,
    WqeRaddrSeg,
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
    /// The filler of an IPoIB WQE, or the body of an operation that sends nothing, such as UMR.
    Opaque(&'a [u8]),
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
    /// Repeats to the end.
    Data,
    Unknown,
}

/// The segments of one send WQE, in order. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    wqe: &'a [u8],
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
            steps: steps(queue, ctrl.opcode),
            at: 0,
            end,
        })
    }

    fn read(&self, step: Step) -> Result<Segment<'a>> {
        let rest = self.wqe.get(self.at..).unwrap_or_default();
        let opaque = |len: usize| {
            let claimed = self.end as u64;
            let missing = || {
                WqeCtrlSeg::LAYOUT.error(
                    WqeCtrlSeg::ds.field(),
                    ErrorKind::TooLong,
                    claimed,
                    self.wqe.len() as u64,
                )
            };
            rest.get(..len).map(Segment::Opaque).ok_or_else(missing)
        };
        match step {
            Step::Filler => return opaque(UNIT),
            Step::Unknown => return opaque(self.end - self.at),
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
}

fn steps(queue: SendQueue, opcode: SendOpcode) -> &'static [Step] {
    use {SendOpcode as Op, Step::*};
    let sends = matches!(opcode, Op::SEND | Op::SEND_IMM | Op::SEND_INVAL | Op::LSO);
    match (queue, opcode) {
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
        let segment = self.read(step);
        self.at = segment.as_ref().map_or(self.end, |segment| self.at + segment.size());
        Some(segment)
    }
}

impl FusedIterator for Segments<'_> {}
