//! What the report and the chart of `flows` both say of a flow.

use std::time::Duration;

use crate::flow::{Address, Flow, Outcome};

/// The flow's addresses and queue pair.
pub fn name(flow: &Flow) -> String {
    let tunnel = flow.tunnel.as_ref().map_or(String::new(), |tunnel| format!("[{tunnel}] "));
    let lid = if matches!(flow.src, Address::Lid(_)) { "lid " } else { "" };
    format!("{tunnel}{lid}{} > {} qp {:#x}", flow.src, flow.dst, flow.dest_qp)
}

pub const fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Complete => "complete",
        Outcome::Open => "open",
        Outcome::Unanswered => "unanswered",
        Outcome::NotReady => "not ready",
        Outcome::Failed => "failed",
        Outcome::Refused => "refused",
    }
}

pub const fn ends_badly(flow: &Flow) -> bool {
    !matches!(flow.outcome, None | Some(Outcome::Complete | Outcome::Open))
}

/// Higher for a flow that has more wrong with it.
pub fn trouble(flow: &Flow) -> impl Ord + use<> {
    (
        flow.violation_count,
        ends_badly(flow),
        flow.lost,
        flow.gaps.network + flow.naks + flow.rnr_naks + flow.resent,
        flow.missing_psns,
        flow.cnps + flow.ecn_marks + flow.fecn_marks,
    )
}

/// To three digits, such as `268 ms`.
pub fn time(time: Duration) -> String {
    let nanos = time.as_nanos() as f64;
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| nanos >= *size).unwrap_or((1.0, "ns"));
    let value = nanos / size;
    let decimals = match value {
        _ if size == 1.0 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}
