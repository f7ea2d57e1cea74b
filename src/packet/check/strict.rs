//! What no right sender sends, whatever the state of its connection.

use crate::header::{Bth, Mtu, Operation, Reth, Transport};
use crate::packet::problem::{Problem, ProblemKind as Kind};
use crate::packet::read::parse::Packet;
use crate::packet::rules::MAX_MESSAGE;

/// Queue pair 0 is subnet management's, and 1 that of the general services.
const SUBNET_MANAGEMENT_QP: u32 = 0;
const GENERAL_SERVICES_QP: u32 = 1;

impl Packet<'_> {
    /// At most one problem each for the queue pair, the size of the payload and the RETH.
    pub(super) fn strict_problems(&self) -> [Option<Problem>; 3] {
        let Ok(bth) = self.header::<Bth>() else { return [None; 3] };
        let bth = Bth { opcode: self.standard_opcode(), ..bth };
        let is_roce = !self.bounds.offsets.has_lrh();
        // These are nearly always Mellanox's DC, whose headers are not those of RD.
        let is_known = bth.opcode.operation().is_some()
            && (!(is_roce && bth.opcode.transport() == Transport::RD)
                || self.bounds.info().is_redefined());
        let len = self
            .bounds
            .end()
            .filter(|_| is_known && !self.is_trimmed())
            .map(|_| self.payload_range().len());
        [
            wrong_queue_pair(&bth, is_roce),
            len.and_then(|len| wrong_size(&bth, len)),
            len.and_then(|len| self.wrong_reth(&bth, len)),
        ]
    }

    fn wrong_reth(&self, bth: &Bth, payload_len: usize) -> Option<Problem> {
        // What a dialect means by a RETH on a later packet is not known.
        let reth = self.header::<Reth>().ok().filter(|_| bth.opcode.starts_message())?;
        let (found, payload_len) = (reth.dma_length, payload_len as u64);
        let blame =
            |kind, expected| Some(Problem::in_field(kind, Reth::dma_length, found, expected));
        let is_write = bth.opcode.operation()? == Operation::RdmaWrite;
        let is_message = is_write || bth.opcode.operation()? == Operation::RdmaReadRequest;
        match (u64::from(found), bth.opcode.ends_message()) {
            (len, true) if is_write && len != payload_len => blame(Kind::DmaLength, payload_len),
            (len, false) if len <= payload_len => {
                blame(Kind::DmaLengthTooShort, payload_len.saturating_add(1))
            }
            (len, _) if is_message && len > MAX_MESSAGE as u64 => {
                blame(Kind::MessageTooLong, MAX_MESSAGE as u64)
            }
            _ => None,
        }
    }
}

fn wrong_queue_pair(bth: &Bth, is_roce: bool) -> Option<Problem> {
    let is_connected = matches!(
        bth.opcode.transport(),
        Transport::RC | Transport::UC | Transport::RD | Transport::XRC
    );
    let kind = match bth.dest_qp {
        SUBNET_MANAGEMENT_QP if is_roce => Kind::NoQueuePair0,
        SUBNET_MANAGEMENT_QP | GENERAL_SERVICES_QP if is_connected => Kind::ManagementQueuePair,
        _ => return None,
    };
    Some(Problem::in_field(kind, Bth::dest_qp, bth.dest_qp, 0))
}

fn wrong_size(bth: &Bth, len: usize) -> Option<Problem> {
    let largest = Mtu::MTU_4096.bytes().ok()?;
    let (kind, expected) = match (bth.opcode.starts_message(), bth.opcode.ends_message()) {
        _ if len > largest => (Kind::AboveMtu, largest),
        (_, false) if Mtu::from_bytes(len).is_err() => (Kind::NotAnMtu, 0),
        (false, true) if len == 0 => (Kind::EmptyLast, 1),
        _ => return None,
    };
    Some(Problem::in_part(kind, "payload", len as u64, expected as u64))
}
