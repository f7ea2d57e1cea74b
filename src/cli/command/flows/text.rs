//! The report of `flows` as text: what cost most, what CM said, the pauses, and a table.

use std::cmp::Reverse;
use std::io::{Result, Write};
use std::time::Duration;

use crate::cli::flow_words::{self as words, name};
use crate::flow::{Cause, Flow, Gaps, Incident, IncidentKind, NoteKind, Pauses, Terms};
use crate::survey::plural;

/// How much is shown of each list.
struct Limits {
    findings: usize,
    violations: usize,
    events: usize,
    connections: usize,
    rows: usize,
}

const SHORT: Limits = Limits { findings: 8, violations: 8, events: 4, connections: 8, rows: 40 };
const ALL: Limits = Limits {
    findings: usize::MAX,
    violations: usize::MAX,
    events: usize::MAX,
    connections: usize::MAX,
    rows: usize::MAX,
};

pub fn write(out: &mut impl Write, flows: &[&Flow], pauses: &[Pauses], all: bool) -> Result<()> {
    let limits = if all { &ALL } else { &SHORT };
    let mut ranked = flows.to_vec();
    ranked.sort_by_key(|flow| Reverse(words::trouble(flow)));
    let mut sections: [Vec<u8>; 5] = Default::default();
    write_findings(&mut sections[0], &ranked, limits)?;
    write_connections(&mut sections[1], flows, limits)?;
    write_pauses(&mut sections[2], pauses, limits)?;
    write_multipath(&mut sections[3], &ranked, limits)?;
    write_flows(&mut sections[4], &ranked, limits)?;
    let written = Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty()));
    out.write_all(&written.join(&b'\n'))
}

fn write_rest(
    out: &mut impl Write,
    indent: &str,
    count: usize,
    most: usize,
    noun: &str,
) -> Result<()> {
    match count.saturating_sub(most) {
        0 => Ok(()),
        more => writeln!(out, "{indent}and {}; --all lists them", plural(more as u64, noun)),
    }
}

fn write_findings(out: &mut impl Write, flows: &[&Flow], limits: &Limits) -> Result<()> {
    let has_findings = |flow: &&Flow| !headline(flow).is_empty() || !flow.notes.is_empty();
    let found = Vec::from_iter(flows.iter().copied().filter(has_findings));
    if found.is_empty() && !flows.is_empty() {
        return writeln!(out, "No gap, resend, NAK or violation.");
    }
    for flow in found.iter().take(limits.findings) {
        writeln!(out, "{}", format!("{}: {}", name(flow), headline(flow)).trim_end())?;
        for violation in flow.violations.iter().take(limits.violations) {
            writeln!(out, "  frame {}: {violation}", violation.frame)?;
        }
        let listed = flow.violations.len().min(limits.violations);
        if let more @ 1.. = flow.violation_count - listed as u64 {
            writeln!(out, "  and {}", plural(more, "more violation"))?;
        }
        write_events(out, flow, limits.events)?;
        for note in &flow.notes {
            let times =
                if note.count > 1 { format!(" ({} times)", note.count) } else { String::new() };
            writeln!(out, "  frame {}: note: {}{times}", note.frame, note.message)?;
        }
    }
    write_rest(out, "", found.len(), limits.findings, "more flow")?;
    let is_unpaired = |flow: &&Flow| flow.notes.iter().any(|note| note.kind == NoteKind::Unpaired);
    if flows.iter().copied().filter(is_unpaired).any(|flow| flow.requests > 0) {
        writeln!(out, "If you know which queue pairs are connected, give --pair N:M.")?;
    }
    Ok(())
}

/// The counts that are not zero, the time lost and a bad end.
fn headline(flow: &Flow) -> String {
    let Gaps { capture, network, reordered, unknown, .. } = flow.gaps;
    let multipath = flow.multipath.as_deref();
    let nacks = multipath.iter().flat_map(|it| &it.nacks).filter(|(_, count)| **count > 0);
    let counts = [
        (flow.violation_count, "violation", ""),
        (flow.timeouts, "timeout", ""),
        (network, "gap", " from the network"),
        (flow.lost_past_capture, "request", " lost past the capture point"),
        (multipath.map_or(0, |it| it.trimmed), "trimmed packet", ""),
        (flow.naks - nacks.clone().map(|(_, count)| count).sum::<u64>(), "NAK", ""),
        (flow.rnr_naks, "RNR NAK", ""),
        (flow.resent, "resend", ""),
        (reordered, "gap", " from reordering"),
        (capture, "gap", " in the capture"),
        (unknown, "gap", " of unknown cause"),
        (flow.missing_psns, "missing PSN", ""),
        (flow.cnps, "CNP", ""),
        (flow.ecn_marks, "ECN mark", ""),
        (flow.fecn_marks, "FECN mark", ""),
        (flow.bad_icrcs, "bad ICRC", ""),
        (flow.mirror_copies, "mirrored duplicate", ""),
    ];
    let counts = counts.iter().filter(|(count, ..)| *count > 0);
    let counts = counts.map(|(count, noun, rest)| plural(*count, noun) + rest);
    let nacks = nacks.map(|(reason, count)| format!("{} ({reason})", plural(*count, "NACK")));
    let counts = Vec::from_iter(counts.chain(nacks));
    let mut parts = vec![counts.join(", ")];
    if flow.events.iter().any(|it| it.cause == Some(Cause::Rnr)) {
        parts.push("the receiver lacked buffers".into());
    }
    parts.extend(flow.lost.map(|lost| format!("{} lost", words::time(lost))));
    if words::ends_badly(flow) {
        parts.extend(flow.outcome.map(|outcome| format!("outcome: {}", words::outcome(outcome))));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("; ")
}

/// A short list has the costliest first, and then how the flow ended. A whole one is in the order of the frames.
fn write_events(out: &mut impl Write, flow: &Flow, most: usize) -> Result<()> {
    let mut events = Vec::from_iter(flow.events.iter());
    if most < usize::MAX {
        // The wait says what the resend after it would.
        events.retain(|it| it.cause != Some(Cause::Rnr));
        events.sort_by_key(|it| Reverse(it.cost()));
        let (mut milestones, mut costly): (Vec<&Incident>, Vec<&Incident>) =
            events.into_iter().partition(|it| it.is_milestone());
        milestones.sort_by_key(|it| it.frame);
        milestones.drain(..milestones.len().saturating_sub(most));
        let last = costly.iter().copied().max_by_key(|it| it.frame);
        costly.truncate(most);
        if words::ends_badly(flow) && milestones.is_empty() {
            milestones.extend(last.filter(|last| !costly.contains(last)));
        }
        events = [costly, milestones].concat();
    }
    events.iter().try_for_each(|event| write_event(out, event))?;
    let is_told = |it: &&Incident| most == usize::MAX || it.cause != Some(Cause::Rnr);
    let hidden = (flow.events.iter().filter(is_told).count() - events.len()) as u64;
    match hidden + flow.events_left_out {
        0 => Ok(()),
        more if hidden == 0 => writeln!(out, "  and {}, not kept", plural(more, "more event")),
        more => writeln!(out, "  and {}; --all lists them", plural(more, "more event")),
    }
}

fn write_event(out: &mut impl Write, event: &Incident) -> Result<()> {
    let lost = event.lost.map_or(String::new(), |lost| format!("; {} lost", words::time(lost)));
    writeln!(out, "  frame {}: {event}{lost}", event.frame)
}

/// What CM has made and ended, and the queue pairs that were used again.
fn write_connections(out: &mut impl Write, flows: &[&Flow], limits: &Limits) -> Result<()> {
    let carries_cm = |flow: &Flow| flow.dest_qp == 1;
    let has_data = flows.iter().any(|flow| flow.cm.is_some() && !carries_cm(flow));
    let mut told = Vec::new();
    for flow in flows {
        let terms = if has_data && carries_cm(flow) { None } else { flow.cm };
        let is_a_change =
            |it: &&Incident| matches!(it.kind, IncidentKind::Disconnect | IncidentKind::Restart);
        let mut changes = Vec::from_iter(flow.events.iter().filter(is_a_change));
        if !headline(flow).is_empty() || !flow.notes.is_empty() {
            changes.clear();
        }
        if terms.is_some() || !changes.is_empty() {
            told.push((flow, terms, changes));
        }
    }
    for (flow, terms, changes) in told.iter().take(limits.connections) {
        writeln!(out, "{}:", name(flow))?;
        if let Some(terms) = terms {
            writeln!(out, "  frame {}: {}", terms.frame, describe(terms))?;
        }
        changes.iter().take(limits.events).try_for_each(|event| write_event(out, event))?;
        write_rest(out, "  ", changes.len(), limits.events, "more event")?;
    }
    write_rest(out, "", told.len(), limits.connections, "more flow")
}

fn describe(terms: &Terms) -> String {
    let direction = if terms.is_active { "to" } else { "from" };
    let service = match terms.port {
        Some(port) => format!("port {port}"),
        None => format!("service {:#x}", terms.service_id),
    };
    let mtu = terms.mtu.map_or("reserved".into(), |mtu| mtu.to_string());
    let timeout = terms.ack_timeout.map_or("off".into(), words::time);
    let rnr_retries = match terms.rnr_retry_count {
        7 => "unlimited".into(),
        count => count.to_string(),
    };
    format!(
        "CM connects it {direction} {service}: MTU {mtu}, first PSN {}, timeout {timeout}, retries {}, \
         RNR retries {rnr_retries}, open READs {}",
        terms.starting_psn, terms.retry_count, terms.rd_atomic
    )
}

fn write_pauses(out: &mut impl Write, pauses: &[Pauses], limits: &Limits) -> Result<()> {
    let mut pauses = pauses.to_vec();
    pauses.sort_by_key(|it| Reverse(it.quanta));
    let heading = ["pause frames from", "priority", "pauses", "resumes", "quanta", "frames"];
    let rows = pauses.iter().take(limits.rows).map(|it| {
        [
            it.sender.map_or("unknown".into(), |mac| mac.to_string()),
            it.priority.map_or("all".into(), |priority| priority.to_string()),
            it.pauses.to_string(),
            it.resumes.to_string(),
            it.quanta.to_string(),
            format!("{}-{}", it.first_frame, it.last_frame),
        ]
    });
    write_table(out, heading, rows.collect())?;
    write_rest(out, "", pauses.len(), limits.rows, "more row")
}

fn write_multipath(out: &mut impl Write, flows: &[&Flow], limits: &Limits) -> Result<()> {
    let heading = ["multipath flow", "paths", "resent", "trimmed", "SACKs", "NACKs", "probes"];
    let flows =
        Vec::from_iter(flows.iter().filter_map(|flow| Some((flow, flow.multipath.as_ref()?))));
    let rows = flows.iter().take(limits.rows).map(|(flow, it)| {
        let counts =
            [it.paths, flow.resent, it.trimmed, it.sacks, it.nacks.values().sum(), it.probes];
        std::array::from_fn(|at| if at == 0 { name(flow) } else { counts[at - 1].to_string() })
    });
    write_table(out, heading, rows.collect())?;
    write_rest(out, "", flows.len(), limits.rows, "more flow")
}

fn write_flows(out: &mut impl Write, flows: &[&Flow], limits: &Limits) -> Result<()> {
    let heading = [
        "flow", "type", "peer", "mtu", "packets", "messages", "bytes", "Mb/s", "ack µs", "outcome",
    ];
    write_table(out, heading, flows.iter().take(limits.rows).map(|flow| row(flow)).collect())?;
    write_rest(out, "", flows.len(), limits.rows, "more flow")
}

fn row(flow: &Flow) -> [String; 10] {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let micros = |time: Duration| format!("{:.1}", time.as_secs_f64() * 1e6);
    let rate = flow.bits_per_second().filter(|rate| *rate > 0.0);
    let megabits =
        |rate: f64| if rate < 5e4 { "<0.1".into() } else { format!("{:.1}", rate / 1e6) };
    let estimated = if flow.missed_bytes > 0 { "~" } else { "" };
    [
        name(flow),
        flow.transport_name.clone(),
        or_dash(flow.peer_qp.map(|qp| format!("{qp:#x}"))),
        or_dash(flow.mtu.map(|mtu| mtu.to_string())),
        flow.packets.to_string(),
        flow.messages.total().to_string(),
        flow.bytes.to_string(),
        or_dash(rate.map(|rate| format!("{estimated}{}", megabits(rate)))),
        or_dash(flow.ack_latency.map(|latency| micros(latency.mean()))),
        or_dash(flow.outcome.map(|outcome| words::outcome(outcome).into())),
    ]
}

/// The first column is set to the left, and the others to the right. Without rows there is no heading.
fn write_table<const N: usize>(
    out: &mut impl Write,
    heading: [&str; N],
    mut rows: Vec<[String; N]>,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    rows.insert(0, heading.map(String::from));
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    for row in rows {
        write!(out, "{:1$}", row[0], widths[0])?;
        for (cell, width) in row.iter().zip(widths).skip(1) {
            write!(out, "  {cell:>width$}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
