//! A flow as data.

use serde_json::{Value, json};

use crate::flow::{Flow, Messages};
use crate::header::Transport;

pub fn transport(flow: &Flow) -> String {
    match flow.transport {
        Transport::CNP => "cnp".into(),
        other => other.name().unwrap_or("other").to_lowercase(),
    }
}

pub fn json(flow: &Flow) -> Value {
    let (Messages { send, write, read, atomic, .. }, gaps) = (flow.messages, flow.gaps);
    let violations = flow.violations.iter().map(|violation| {
        json!({"frame": violation.frame, "kind": violation.kind.name(), "message": violation.to_string()})
    });
    let latency = flow.ack_latency.map(|latency| {
        let [min, mean, max] =
            [latency.min, latency.mean(), latency.max].map(|time| time.as_nanos() as u64);
        json!({"samples": latency.samples, "min": min, "mean": mean, "max": max})
    });
    json!({
        "src": flow.src.to_string(), "dst": flow.dst.to_string(), "dest_qp": flow.dest_qp,
        "transport": transport(flow), "peer_qp": flow.peer_qp, "mtu": flow.mtu,
        "packets": flow.packets, "requests": flow.requests,
        "messages": {"send": send, "write": write, "read": read, "atomic": atomic},
        "bytes": flow.bytes, "bits_per_second": flow.bits_per_second().map(|rate| rate as u64),
        "gaps": {"capture": gaps.capture, "network": gaps.network, "reordered": gaps.reordered, "unknown": gaps.unknown},
        "missing_psns": flow.missing_psns, "resent": flow.resent, "mirror_copies": flow.mirror_copies,
        "lost_past_capture": flow.lost_past_capture, "timeouts": flow.timeouts,
        "acks": flow.acks, "naks": flow.naks, "rnr_naks": flow.rnr_naks,
        "fatal_nak": flow.fatal_nak.map(|(frame, code)| json!({"frame": frame, "code": code.to_string()})),
        "cnps": flow.cnps, "ecn_marks": flow.ecn_marks, "fecn_marks": flow.fecn_marks,
        "bad_icrcs": flow.bad_icrcs, "ack_latency_ns": latency,
        "violation_count": flow.violation_count, "violations": Value::from_iter(violations),
    })
}
