//! What a failed completion says, and what that means.

use crate::nic::mlx5::{CqeSyndrome, ErrCqe};

/// Why a work request failed, as far as a log says or implies it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Failure {
    /// The `ibv_wc_status` that a verbs program sees.
    pub status: Option<u8>,
    /// The adapter's code for the same error. A status implies it only in a report that is mlx5's.
    pub syndrome: Option<CqeSyndrome>,
    /// The adapter's finer code, whose meanings are not published.
    pub vendor_syndrome: Option<u32>,
    /// The number of the queue.
    pub qpn: Option<u32>,
}

impl Failure {
    pub(super) fn of(cqe: &ErrCqe) -> Self {
        Self {
            status: Some(cqe.syndrome.verbs_status()),
            syndrome: Some(cqe.syndrome),
            vendor_syndrome: Some(cqe.vendor_err_synd.into()),
            qpn: Some(cqe.qpn),
        }
    }

    /// Fills in the status from the syndrome, or the syndrome from the status, as mlx5 pairs them.
    pub(super) fn with_implied(self) -> Self {
        Self {
            status: self.status.or(self.syndrome.map(CqeSyndrome::verbs_status)),
            syndrome: self.syndrome.or_else(|| self.syndrome_of_status()),
            ..self
        }
    }

    fn syndrome_of_status(&self) -> Option<CqeSyndrome> {
        let mut named = (0..=u8::MAX).map(CqeSyndrome).filter(|it| it.name().is_some());
        named.find(|it| Some(it.verbs_status()) == self.status)
    }

    /// The error in a few words, such as "remote access error".
    pub fn description(&self) -> &'static str {
        let of_status = self.verbs().map_or("failed completion", |status| status.verbs_text);
        self.syndrome_of_status().map_or(of_status, CqeSyndrome::description)
    }

    /// What the error means and what usually causes it, in whole sentences, if that is known.
    pub fn explanation(&self) -> Option<&'static str> {
        self.verbs()?.explanation
    }

    /// Whether the request was only cancelled, as all are once their queue has had an error.
    pub fn is_flush(&self) -> bool {
        self.status == Some(CqeSyndrome::WR_FLUSH_ERR.verbs_status())
    }

    fn verbs(&self) -> Option<&'static Status> {
        STATUSES.get(usize::from(self.status?))
    }
}

pub(super) struct Status {
    /// The name without `IBV_WC_`, in lower case.
    pub(super) name: &'static str,
    /// What `ibv_wc_status_str` prints.
    pub(super) verbs_text: &'static str,
    /// Only the usual ones have one, and only their words are not those of other programs too.
    pub(super) explanation: Option<&'static str>,
}

const fn rare(name: &'static str, verbs_text: &'static str) -> Status {
    Status { name, verbs_text, explanation: None }
}

const fn usual(name: &'static str, verbs_text: &'static str, explanation: &'static str) -> Status {
    Status { name, verbs_text, explanation: Some(explanation) }
}

/// Each `ibv_wc_status`, by number. The causes are those for which Linux's soft RoCE gives it.
#[rustfmt::skip]
pub(super) static STATUSES: [Status; 24] = [
    rare("success", "success"),
    usual("loc_len_err", "local length error",
        "A message did not fit: it is longer than the receive buffer that was posted for it, or longer \
         than the queue may send."),
    usual("loc_qp_op_err", "local QP operation error",
        "The adapter found the work request itself invalid, for example because its operation or its \
         segments do not suit the queue."),
    rare("loc_eec_op_err", "local EE context operation error"),
    usual("loc_prot_err", "local protection error",
        "A local buffer is not covered by its key. Check the lkey, the address and length, the access \
         rights, and that the memory is still registered."),
    usual("wr_flush_err", "Work Request Flushed Error",
        "The queue was already in the error state, so the request was cancelled. The cause is an earlier \
         error, or the queue being shut down."),
    usual("mw_bind_err", "memory management operation error",
        "Binding a memory window, or registering or invalidating a key, failed. Check the key's state, \
         range and rights."),
    usual("bad_resp_err", "bad response error",
        "The peer answered with a packet whose opcode does not fit the request."),
    usual("loc_access_err", "local access error",
        "An incoming RDMA write with immediate data named memory here that it may not use."),
    usual("rem_inv_req_err", "remote invalid request error",
        "The peer refused the request as invalid. Its queue may not allow this operation, the message may \
         be too long for its buffer, or the two ends may differ in MTU."),
    usual("rem_access_err", "remote access error",
        "The peer refused access to its memory. Check the rkey, the address and length, the access rights, \
         and that the peer still has the memory registered."),
    usual("rem_op_err", "remote operation error",
        "The peer could not carry out the request, usually because the receive buffer that it posted is \
         invalid. Its own log should hold the cause."),
    usual("retry_exc_err", "transport retry counter exceeded",
        "The peer did not answer, however often the request was resent. It or its queue is gone, the \
         address is wrong, or the path drops packets."),
    usual("rnr_retry_exc_err", "RNR retry counter exceeded",
        "The peer had no receive buffer posted, however often the request was resent. It posts too few \
         buffers, or posts them too late."),
    rare("loc_rdd_viol_err", "local RDD violation error"),
    rare("rem_inv_rd_req_err", "remote invalid RD request"),
    usual("rem_abort_err", "aborted error",
        "The peer gave up the operation before it was complete."),
    rare("inv_eecn_err", "invalid EE context number"),
    rare("inv_eec_state_err", "invalid EE context state"),
    rare("fatal_err", "fatal error"),
    rare("resp_timeout_err", "response timeout error"),
    rare("general_err", "general error"),
    rare("tm_err", "TM error"),
    rare("tm_rndv_incomplete", "TM software rendezvous"),
];
