//! What a CM exchange has settled.

use std::time::Duration;

use serde::Serialize;

use super::record;
use crate::header::ack_timeout;
use crate::mad::{CmRep, CmReq, PortSpace};

/// What CM negotiated for the requests of one flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Terms {
    /// The frame of the REP.
    pub frame: u64,
    /// Whether the flow's sender asked for the connection.
    pub is_active: bool,
    /// What the connection was made to.
    pub service_id: u64,
    /// The port in that, if it is one of RDMA-CM's.
    pub port: Option<u16>,
    /// The path MTU, unless its code is reserved.
    pub mtu: Option<u32>,
    /// The PSN that the receiver expects first.
    pub starting_psn: u32,
    /// The REQ's ACK timeout. There is none if the timer is off.
    #[serde(rename = "ack_timeout_ns", serialize_with = "record::nanos")]
    pub ack_timeout: Option<Duration>,
    /// How often the sender may resend after a timeout.
    pub retry_count: u8,
    /// How often it may after an RNR NAK. 7 sets no limit.
    pub rnr_retry_count: u8,
    /// How many READs and atomics it may have open.
    pub rd_atomic: u8,
}

impl Terms {
    /// Those of the side that asked. Each message gives the PSN and the RNR retries of the *other* side's
    /// requests (`cm_init_qp_rtr_attr` and `cm_init_qp_rts_attr` in Linux's cm.c).
    pub(super) fn active(request: &CmReq, reply: &CmRep, frame: u64) -> Self {
        Self {
            frame,
            is_active: true,
            service_id: request.service_id,
            port: PortSpace::split(request.service_id).map(|(_, port)| port),
            mtu: request.path_mtu.bytes().ok().map(|mtu| mtu as u32),
            starting_psn: reply.starting_psn,
            ack_timeout: ack_timeout(request.primary_local_ack_timeout).unwrap_or_default(),
            retry_count: request.retry_count,
            rnr_retry_count: reply.rnr_retry_count,
            rd_atomic: reply.responder_resources,
        }
    }

    /// Those of the side that accepted.
    pub(super) fn passive(request: &CmReq, reply: &CmRep, frame: u64) -> Self {
        Self {
            is_active: false,
            starting_psn: request.starting_psn,
            rnr_retry_count: request.rnr_retry_count,
            rd_atomic: reply.initiator_depth,
            ..Self::active(request, reply, frame)
        }
    }
}
