//! Turns requests and responses into packets, as a tap at the responder records them.

use std::time::Duration;

use super::plan::Request;
use super::responder::{Responder, Response};
use super::{Connection, Direction, Sent};
use crate::Result;
use crate::header::{
    Aeth, AtomicAckEth, AtomicEth, Bth, Gid, Grh, ImmDt, Ipv4, Ipv6, Lrh, Opcode, Operation, Reth,
    Syndrome, Transport, psn,
};
use crate::mad::{Attribute, CmRep, CmReq, CmRtu, Mad, Method, TransportService};
use crate::packet::{Builder, Envelope};

const SPACING: Duration = Duration::from_micros(1);

pub(super) struct Wire<'a> {
    connection: &'a Connection,
    reply: Envelope,
    first_psn: u32,
    time: Duration,
    /// Those that have not been handed on yet.
    pub(super) packets: Vec<Sent>,
}

impl<'a> Wire<'a> {
    pub(super) fn new(connection: &'a Connection, first_psn: u32) -> Result<Self> {
        let reply = connection.envelope.reply();
        let mut wire =
            Self { connection, reply, first_psn, time: Duration::ZERO, packets: Vec::new() };
        if connection.handshake {
            wire.handshake()?;
        }
        Ok(wire)
    }

    pub(super) fn wait(&mut self, pause: Duration) {
        self.time += pause;
    }

    fn record(&mut self, direction: Direction, bytes: Vec<u8>) {
        self.packets.push(Sent { direction, time: self.time, bytes });
        self.time += SPACING;
    }

    fn bth(&self, opcode: Opcode, qp: u32, at: i64) -> Bth {
        Bth {
            p_key: self.connection.p_key,
            ..Bth::new(opcode, qp, psn::add(self.first_psn, at as u32))
        }
    }

    pub(super) fn request(&mut self, request: &Request, payload: &[u8]) -> Result<()> {
        let (&Request { va, r_key, operands: [swap_or_add, compare], .. }, connection) =
            (request, self.connection);
        let opcode = connection.transport.opcode(rc_opcode(request));
        let bth = Bth {
            ack_req: request.wants_ack,
            ..self.bth(opcode, connection.responder_qp, request.at)
        };
        let mut packet = Builder::new(&connection.envelope, bth)?;
        if opcode.has::<Reth>() {
            packet = packet.with(Reth {
                va,
                r_key,
                dma_length: request.total as u32,
                ..Default::default()
            })?;
        }
        if opcode.has::<AtomicEth>() {
            packet =
                packet.with(AtomicEth { va, r_key, swap_or_add, compare, ..Default::default() })?;
        }
        if let Some(immediate) = request.immediate {
            packet = packet.with(ImmDt { immediate, ..Default::default() })?;
        }
        packet.to_vec(payload).map(|bytes| self.record(Direction::Request, bytes))
    }

    /// Records a response, and gives the number of its packets.
    pub(super) fn response(
        &mut self,
        response: &Response,
        responder: &Responder<'_>,
    ) -> Result<i64> {
        let start = |opcode, at, syndrome| {
            let aeth = Aeth {
                syndrome,
                msn: psn::add(0, responder.completed.len() as u32),
                ..Default::default()
            };
            Builder::new(&self.reply, self.bth(opcode, self.connection.requester_qp, at))?
                .with(aeth)
        };
        let (builder, data) = match *response {
            Response::Acknowledge(at, syndrome) => {
                (start(Opcode::RC_ACKNOWLEDGE, at, syndrome)?, None)
            }
            Response::Atomic(at, original_data) => {
                let original = AtomicAckEth { original_data, ..Default::default() };
                (start(Opcode::RC_ATOMIC_ACKNOWLEDGE, at, Syndrome::ACK)?.with(original)?, None)
            }
            Response::Data(at, ref range) => (
                start(Opcode::RC_RDMA_READ_RESPONSE_ONLY, at, Syndrome::ACK)?,
                Some(&responder.memory[range.clone()]),
            ),
        };
        let Some(data) = data else {
            self.record(Direction::Response, builder.to_vec(&[])?);
            return Ok(1);
        };
        let segments = builder.segments(data, self.connection.mtu)?;
        let count = segments.len() as i64;
        for segment in segments {
            self.record(Direction::Response, segment.to_vec()?);
        }
        Ok(count)
    }

    /// Each side names the PSN that it expects to receive.
    fn handshake(&mut self) -> Result<()> {
        let (connection, (active, passive)) = (self.connection, (1, 2));
        let (lrh, [local_gid, remote_gid]) = (
            connection.envelope.header::<Lrh>().unwrap_or(crate::table::Table::ZERO),
            gids(&connection.envelope),
        );
        let is_reliable = connection.transport == Transport::RC;
        let request = CmReq {
            local_comm_id: active,
            local_qpn: connection.requester_qp,
            starting_psn: connection.responder_psn,
            transport_service_type: if is_reliable {
                TransportService::RC
            } else {
                TransportService::UC
            },
            retry_count: 7,
            rnr_retry_count: 7,
            p_key: connection.p_key,
            path_mtu: connection.mtu,
            primary_local_lid: lrh.slid,
            primary_remote_lid: lrh.dlid,
            primary_local_gid: local_gid,
            primary_remote_gid: remote_gid,
            // Not the default, since a seed has to give the same bytes in every release.
            primary_hop_limit: 0,
            ..Default::default()
        };
        let (local_qpn, starting_psn) = (connection.responder_qp, self.first_psn);
        let reply = CmRep {
            local_comm_id: passive,
            remote_comm_id: active,
            local_qpn,
            starting_psn,
            ..Default::default()
        };
        self.manage(Direction::Request, &request)?;
        self.manage(Direction::Response, &reply)?;
        self.manage(
            Direction::Request,
            &CmRtu { local_comm_id: active, remote_comm_id: passive, ..Default::default() },
        )
    }

    fn manage(&mut self, direction: Direction, message: &impl Attribute) -> Result<()> {
        let envelope =
            if direction == Direction::Request { self.connection.envelope } else { self.reply };
        let (mad, mut buf) = (
            Mad::new(Method::SEND, 1, message)?,
            [0; Builder::MAX_HEADERS + Mad::SIZE + Builder::MAX_TRAILER],
        );
        let len = mad.pack_packet(&envelope, &mut buf)?;
        self.record(direction, buf[..len].into());
        Ok(())
    }
}

fn gids(envelope: &Envelope) -> [Gid; 2] {
    let ipv4 = envelope
        .header()
        .map(|ip: Ipv4| [ip.src, ip.dst].map(|it| Gid(it.to_ipv6_mapped().octets())));
    let ipv6 = |_| envelope.header().map(|ip: Ipv6| [ip.src, ip.dst].map(|it| Gid(it.octets())));
    ipv4.or_else(ipv6)
        .or_else(|_| envelope.header().map(|grh: Grh| [grh.sgid, grh.dgid]))
        .unwrap_or_default()
}

fn rc_opcode(request: &Request) -> Opcode {
    use Opcode as O;
    let [first, middle, last, last_with, only, only_with] = match request.operation {
        Operation::Send => [
            O::RC_SEND_FIRST,
            O::RC_SEND_MIDDLE,
            O::RC_SEND_LAST,
            O::RC_SEND_LAST_WITH_IMMEDIATE,
            O::RC_SEND_ONLY,
            O::RC_SEND_ONLY_WITH_IMMEDIATE,
        ],
        Operation::RdmaWrite => [
            O::RC_RDMA_WRITE_FIRST,
            O::RC_RDMA_WRITE_MIDDLE,
            O::RC_RDMA_WRITE_LAST,
            O::RC_RDMA_WRITE_LAST_WITH_IMMEDIATE,
            O::RC_RDMA_WRITE_ONLY,
            O::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE,
        ],
        Operation::CompareSwap => return O::RC_COMPARE_SWAP,
        Operation::FetchAdd => return O::RC_FETCH_ADD,
        _ => return O::RC_RDMA_READ_REQUEST,
    };
    match (request.is_first, request.is_last, request.immediate.is_some()) {
        (true, false, _) => first,
        (false, false, _) => middle,
        (false, true, false) => last,
        (false, true, true) => last_with,
        (true, true, false) => only,
        (true, true, true) => only_with,
    }
}
