//! The REQ, REP and RTU with which RDMA-CM opens a connection.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::settings::{Direction, Sent};
use crate::Result;
use crate::header::{Framing, Gid, Grh, Ipv4, Ipv6, Lrh};
use crate::mad::{
    Attribute, CmRep, CmReq, CmRtu, Mad, Method, PortSpace, RdmaCm, TransportService,
};
use crate::packet::{Builder, Envelope};
use crate::rc::{Config, Role};

/// The code of the requester's timeout, which is about a millisecond.
pub(super) const ACK_TIMEOUT: u8 = 8;
/// Linux's code for how long either side waits for a CM message, and how often it then asks again.
const CM_TIMEOUT: u8 = 20;
const CM_RETRIES: u8 = 15;
/// The port on which `rping` listens, and one from which it could call.
const PORT: u16 = 7174;
const SOURCE_PORT: u16 = 49152;
/// What a path has for its LIDs where there are none.
const PERMISSIVE_LID: u16 = 0xffff;
const ACTIVE_ID: u32 = 1;
const PASSIVE_ID: u32 = 2;

/// Each side names the PSN that it expects to receive. Either grants READs and atomics.
pub(super) fn packets(config: &Config, responder_psn: u32) -> Result<Vec<Sent>> {
    let lids =
        config.envelope.header().map_or([PERMISSIVE_LID; 2], |lrh: Lrh| [lrh.slid, lrh.dlid]);
    let [local_gid, remote_gid] = gids(&config.envelope);
    let is_reliable = config.is_reliable();
    let reads = if is_reliable { config.rd_atomic } else { 0 };
    let mut request = CmReq {
        local_comm_id: ACTIVE_ID,
        // RDMA-CM has UC only in the port space of InfiniBand.
        service_id: if is_reliable { PortSpace::TCP } else { PortSpace::IB }.service_id(PORT),
        local_ca_guid: ACTIVE_ID.into(),
        local_qpn: config.requester_qp,
        responder_resources: reads,
        initiator_depth: reads,
        remote_cm_response_timeout: CM_TIMEOUT,
        local_cm_response_timeout: CM_TIMEOUT,
        max_cm_retries: CM_RETRIES,
        transport_service_type: if is_reliable {
            TransportService::RC
        } else {
            TransportService::UC
        },
        starting_psn: responder_psn,
        retry_count: config.retry,
        rnr_retry_count: config.rnr_retry,
        p_key: config.p_key,
        path_mtu: config.mtu,
        primary_local_lid: lids[0],
        primary_remote_lid: lids[1],
        primary_local_gid: local_gid,
        primary_remote_gid: remote_gid,
        primary_local_ack_timeout: ACK_TIMEOUT,
        ..Default::default()
    };
    if config.envelope.framing() == Framing::IbLocal {
        request = CmReq { primary_subnet_local: true, primary_hop_limit: 0, ..request };
    }
    let [source, destination] = addresses(&config.envelope, [local_gid, remote_gid]);
    RdmaCm::new(SocketAddr::new(source, SOURCE_PORT), destination)?
        .pack(&mut request.private_data)?;
    let reply = CmRep {
        local_comm_id: PASSIVE_ID,
        remote_comm_id: ACTIVE_ID,
        local_ca_guid: PASSIVE_ID.into(),
        local_qpn: config.responder_qp,
        starting_psn: config.first_psn,
        responder_resources: reads,
        initiator_depth: reads,
        rnr_retry_count: config.rnr_retry,
        ..Default::default()
    };
    let ready =
        CmRtu { local_comm_id: ACTIVE_ID, remote_comm_id: PASSIVE_ID, ..Default::default() };
    Ok(vec![
        packet(config, Role::Requester, 0, &request)?,
        packet(config, Role::Responder, 1, &reply)?,
        packet(config, Role::Requester, 21, &ready)?,
    ])
}

fn packet(config: &Config, from: Role, micros: u64, message: &impl Attribute) -> Result<Sent> {
    let mut bytes = vec![0; Builder::MAX_HEADERS + Mad::SIZE + Builder::MAX_TRAILER];
    let len =
        Mad::new(Method::SEND, 1, message)?.pack_packet(&config.envelope_of(from), &mut bytes)?;
    bytes.truncate(len);
    Ok(Sent { direction: Direction::of(from), time: Duration::from_micros(micros), bytes })
}

fn gids(envelope: &Envelope) -> [Gid; 2] {
    let ipv4 = envelope
        .header()
        .map(|ip: Ipv4| [ip.src, ip.dst].map(|it| Gid(it.to_ipv6_mapped().octets())));
    let ipv6 = |_| envelope.header().map(|ip: Ipv6| [ip.src, ip.dst].map(|it| Gid(it.octets())));
    let grh = envelope.header::<Grh>().unwrap_or_default();
    ipv4.or_else(ipv6).unwrap_or([grh.sgid, grh.dgid])
}

/// On RoCE a GID is an IP address. On InfiniBand, the usual IPv4 addresses stand for those of IPoIB.
fn addresses(envelope: &Envelope, gids: [Gid; 2]) -> [IpAddr; 2] {
    let own = gids.map(|gid| IpAddr::from(gid.0).to_canonical());
    let Ipv4 { src, dst, .. } = Ipv4::default();
    if envelope.framing().is_native() || own[0].is_ipv4() != own[1].is_ipv4() {
        [src.into(), dst.into()]
    } else {
        own
    }
}
