//! The receive path of a soft-RoCE RC responder: it carries out RDMA WRITEs and answers them.

use std::cmp::Ordering;
use std::ops::Range;

use ibpack::Result;
use ibpack::header::{Bth, Opcode, Reth, Syndrome, Transport, p_key, psn};
use ibpack::packet::{Link, Packet};

pub const QP: u32 = 0x11;
pub const PEER_QP: u32 = 0x22;
pub const R_KEY: u32 = 0x1234;
pub const BASE_VA: u64 = 0x1000;
pub const MTU: usize = 256;

#[derive(Default)]
pub struct Responder {
    pub memory: Vec<u8>,
    expected_psn: u32,
    msn: u32,
    /// The memory that the WRITE in progress has yet to fill.
    unfilled: Option<Range<usize>>,
    /// A gap gets one NAK, or each packet behind it would restart the requester.
    nak_sent: bool,
}

impl Responder {
    pub fn new(memory_size: usize, expected_psn: u32) -> Self {
        Self { memory: vec![0; memory_size], expected_psn, ..Default::default() }
    }

    /// Takes one frame, and returns the length of the answer in `out` if one is due.
    pub fn receive(&mut self, frame: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        let Ok(packet) = Packet::parse(Link::Ethernet, frame) else { return Ok(None) };
        if !packet.verify().is_good() || packet.envelope().is_err() {
            return Ok(None);
        }
        let bth: Bth = packet.header()?;
        let is_request = bth.opcode.transport() == Transport::RC && !bth.opcode.is_response();
        if !is_request || bth.dest_qp != QP || !p_key::matches(bth.p_key, p_key::DEFAULT) {
            return Ok(None);
        }
        let (syndrome, psn) = match psn::distance(self.expected_psn, bth.psn).cmp(&0) {
            // A duplicate means that an ACK was lost: repeat the latest, and write nothing.
            Ordering::Less => (Syndrome::ACK, psn::sub(self.expected_psn, 1)),
            Ordering::Greater if self.nak_sent => return Ok(None),
            Ordering::Greater => (Syndrome::NAK_PSN_SEQUENCE_ERROR, self.expected_psn),
            Ordering::Equal => match self.write(bth.opcode, &packet) {
                Ok(()) if !bth.ack_req => return Ok(None),
                Ok(()) => (Syndrome::ACK, bth.psn),
                // A full responder would also put the queue pair in the error state.
                Err(nak) => (nak, bth.psn),
            },
        };
        self.nak_sent |= syndrome != Syndrome::ACK;
        packet.acknowledge(PEER_QP, psn, syndrome, self.msn)?.pack(&[], out).map(Some)
    }

    /// Carries out the packet with the expected PSN, or gives the NAK that refuses it.
    fn write(&mut self, opcode: Opcode, packet: &Packet) -> Result<(), Syndrome> {
        let (target, last) = match (opcode, self.unfilled.take()) {
            (Opcode::RC_RDMA_WRITE_FIRST, None) => (self.locate(packet), false),
            (Opcode::RC_RDMA_WRITE_ONLY, None) => (self.locate(packet), true),
            (Opcode::RC_RDMA_WRITE_MIDDLE, rest @ Some(_)) => (rest, false),
            (Opcode::RC_RDMA_WRITE_LAST, rest @ Some(_)) => (rest, true),
            _ => return Err(Syndrome::NAK_INVALID_REQUEST),
        };
        let target = target.ok_or(Syndrome::NAK_REMOTE_ACCESS_ERROR)?;
        // `verify` knows neither the MTU nor how much of the message is left.
        let len = packet.payload().len();
        if len != target.len().min(MTU) || last != (len == target.len()) {
            return Err(Syndrome::NAK_INVALID_REQUEST);
        }
        self.memory[target.start..][..len].copy_from_slice(packet.payload());
        self.unfilled = (!last).then_some(target.start + len..target.end);
        self.expected_psn = psn::add(self.expected_psn, 1);
        self.msn = psn::add(self.msn, last.into());
        self.nak_sent = false;
        Ok(())
    }

    /// The memory that a RETH names, if its key is right and the whole message fits.
    fn locate(&self, packet: &Packet) -> Option<Range<usize>> {
        let reth: Reth = packet.header().ok()?;
        let start = usize::try_from(reth.va.checked_sub(BASE_VA)?).ok()?;
        let end = start.checked_add(usize::try_from(reth.dma_length).ok()?)?;
        (reth.r_key == R_KEY && end <= self.memory.len()).then_some(start..end)
    }
}
