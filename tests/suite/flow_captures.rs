//! What `flows` says of Linux's soft-RoCE, whole and as worse captures would have shown it.

use std::path::PathBuf;

use ibpack::capture::{Options, Reader};
use ibpack::flow::{Cause, Flow, Flows, Incident, IncidentKind, NoteKind, Outcome};
use ibpack::packet::Packet;
use serde_json::{Value as Json, json};

use crate::cli::{frames_in, ibpack, ibpack_in};
use crate::support::*;

fn folder() -> PathBuf {
    testdata("linux/captures")
}

fn run(arguments: &str, name: &str) -> crate::cli::Run {
    ibpack_in(&folder(), &format!("{arguments} {name}.pcap.gz"), "")
}

/// `kept` gives how many bytes of each frame to keep, by its number.
fn follow(file: &str, mut kept: impl FnMut(u64) -> Option<usize>) -> Vec<Flow> {
    let mut reader = Reader::open(folder().join(file), Options::default()).unwrap();
    let mut flows = Flows::default();
    while let Some(mut frame) = reader.next_frame().unwrap() {
        if let Some(len) = kept(frame.number) {
            frame.bytes = &frame.bytes[..len.min(frame.bytes.len())];
            flows.add_frame(&frame).unwrap();
        }
    }
    flows.finish()
}

fn whole(name: &str) -> Vec<Flow> {
    follow(&format!("{name}.pcap.gz"), |_| Some(usize::MAX))
}

/// The keys whose sums over the flows are not those of a row of truth.tsv.
fn differences(row: &Row, flows: &[Json]) -> Vec<String> {
    let mut wrong = Vec::new();
    for key in ["messages", "resent", "timeouts", "lost_past_capture", "violation_count"] {
        let values = flows.iter().flat_map(|flow| match &flow[key] {
            Json::Object(counts) => Vec::from_iter(counts.values()),
            count => vec![count],
        });
        let sum: u64 = values.map(|count| count.as_u64().unwrap()).sum();
        let is_right = match &*row[key] {
            "-" => true,
            "some" => sum > 0,
            count => sum == number(count),
        };
        wrong.extend((!is_right).then(|| format!("{}: {key} is {sum}", row["file"])));
    }
    let outcomes = Vec::from_iter(flows.iter().filter_map(|flow| flow["outcome"].as_str()));
    let is_right = match &*row["outcome"] {
        "-" => true,
        "complete" => !outcomes.is_empty() && outcomes.iter().all(|it| *it == "complete"),
        outcome => outcomes.contains(&outcome),
    };
    wrong.extend((!is_right).then(|| format!("{}: the outcomes are {outcomes:?}", row["file"])));
    wrong
}

#[test]
fn every_capture_sums_to_its_truth() {
    let rows = tsv(folder().join("truth.tsv"));
    let flows =
        |row: &Row| ibpack_in(&folder(), &format!("flows --json {}", row["file"]), "").json();
    let wrong = Vec::from_iter(rows.iter().flat_map(|row| differences(row, &flows(row))));
    assert!(rows.len() > 70 && wrong.is_empty(), "{wrong:#?}");
}

/// Many senders number no packet, and use one source port for all their connections.
#[test]
fn the_truth_needs_no_ipv4_identification_and_no_source_port() {
    let mut wrong = Vec::new();
    for row in tsv(folder().join("truth.tsv")) {
        // Repairing would also mend what the network has corrupted.
        if !row["file"].contains("corrupt") {
            let fix = format!("fix {} -o - --set ipv4.id=0 --set udp.src_port=49152", row["file"]);
            let plain = ibpack_in(&folder(), &fix, "").stdout;
            wrong.extend(differences(&row, &ibpack("flows --json", plain).json()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_worse_capture_of_correct_traffic_has_no_violation() {
    let mut wrong = Vec::new();
    for row in tsv(folder().join("truth.tsv")).iter().filter(|row| row["violation_count"] == "0") {
        let file = &row["file"];
        let frames = frames_in(&folder().join(file)).len() as u64;
        for seed in 1..=12_u64 {
            let random = |salt: u64| {
                (seed << 32 | salt)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                    .rotate_left(23)
                    .wrapping_mul(0xbf58_476d_1ce4_e5b9)
                    >> 32
            };
            let start = if seed % 2 == 0 { random(0) % frames } else { 0 };
            let end = if seed % 3 == 0 { start + random(1 << 20) % frames } else { frames };
            let percent_lost = [0, 3, 10, 30, 60][seed as usize % 5];
            let snap = [usize::MAX, usize::MAX, usize::MAX, 56, 64, 74, 96][seed as usize % 7];
            let is_kept =
                |number| (start..=end).contains(&number) && random(number) % 100 >= percent_lost;
            // What is cut off can no longer show that a packet is damaged.
            let snap = if file.contains("corrupt") { usize::MAX } else { snap };
            for flow in follow(file, |number| is_kept(number).then_some(snap)) {
                wrong.extend(
                    flow.violations
                        .iter()
                        .map(|it| format!("{file}, seed {seed}: {}: {it}", it.frame)),
                );
                if row["resent"] == "0"
                    && flow.timeouts + flow.lost_past_capture + flow.gaps.network > 0
                {
                    wrong.push(format!("{file}, seed {seed}: a loss"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn causes(flow: &Flow, kind: IncidentKind) -> Vec<Cause> {
    flow.events.iter().filter(|it| it.kind == kind).filter_map(|it| it.cause).collect()
}

#[test]
fn only_a_network_that_drops_requests_is_said_to_lose_them() {
    let lost = |name: &str| {
        let flow = whole(name).remove(0);
        let is_lost = |it: &&Incident| it.to_string().ends_with("lost in the network");
        (flow.events.iter().filter(is_lost).count(), flow.gaps.network)
    };
    assert_eq!(["rc-reorder.b", "rc-loss-requests.b"].map(lost), [(0, 5), (4, 4)]);
}

#[test]
fn both_capture_points_see_the_sender_go_back_as_often() {
    for (name, expected) in [
        ("rc-loss-acks", vec![Cause::Timeout; 8]),
        ("rc-loss-requests", vec![Cause::Nak; 4]),
        ("rc-reorder", vec![Cause::Nak; 3]),
    ] {
        for side in ["a", "b"] {
            let flows = whole(&format!("{name}.{side}"));
            assert_eq!(causes(&flows[0], IncidentKind::Resend), expected, "{name}.{side}");
        }
    }
    let reads =
        |side| causes(&whole(&format!("rc-loss-read-data.{side}"))[0], IncidentKind::Resend);
    assert_eq!([reads("a"), reads("b")], [[Cause::SkippedAnswer; 8], [Cause::Unknown; 8]]);
    // Frames 39 and 77 go back a second time for one RNR NAK.
    assert_eq!(["rc-rnr.a", "rc-rnr.b"].map(|name| whole(name)[0].timeouts), [0, 0]);
}

#[test]
fn an_event_has_its_frame_its_psn_and_its_time() {
    let flow = run("flows --json", "rc-retry-exceeded.a").json().remove(0);
    let times = run("decode --fields time", "rc-retry-exceeded.a").ok();
    let times = Vec::from_iter(times.lines());
    let nanos = |frame: usize| times[frame - 1].replace('.', "").parse::<u64>().unwrap();
    let expected = [5, 9, 13].map(|frame| {
        json!({
            "kind": "resend", "frame": frame, "time": times[frame - 1], "psn": 1000, "count": 4, "cause": "timeout",
            "lost_ns": nanos(frame) - nanos(frame - 4), "answer_frame": null, "wait_ns": null,
        })
    });
    assert_eq!(flow["events"], json!(expected));
    assert_eq!(flow["lost_ns"], nanos(13) - nanos(1));
}

#[test]
fn a_queue_pair_that_is_used_again_is_a_new_connection() {
    for name in ["rc-reuse-behind.a", "rc-reuse-same.b"] {
        let flows = whole(name);
        let summary =
            |flow: &Flow| (flow.messages.total(), flow.resent, flow.violation_count, flow.outcome);
        assert_eq!([&flows[0], &flows[2]].map(summary), [(14, 0, 0, Some(Outcome::Complete)); 2]);
        assert_eq!(
            (flows[2].events[0].kind, flows[2].events[0].frame),
            (IncidentKind::Restart, 41)
        );
    }
}

#[test]
fn rxe_changes_payloads_and_gets_flush_wrong() {
    assert_eq!(whole("rc-heavy-1.a")[0].notes[0].kind, NoteKind::PayloadChanged);
    assert_eq!(
        whole("rc-loss-requests.a")[0].notes,
        [],
        "a new identification changes the ICRC too"
    );
    let flow = &whole("rc-flush-atomicwrite.a")[0];
    assert_eq!((flow.messages.flush, flow.bad_icrcs), (8, 8));
    let said = run("verify", "rc-flush-atomicwrite.a");
    assert_eq!(said.text().matches("the FETH and the RETH twice, as Linux's soft-RoCE").count(), 8);
    // It resends a FLUSH with the address 0.
    let violation = whole("rc-flush-loss.b")[0].violations[0];
    assert_eq!((violation.frame, violation.kind.rule().name()), (15, "psn_reused"));
}

#[test]
fn a_damaged_packet_opens_no_flow_and_moves_no_psn() {
    let flows = whole("rc-corrupt.b");
    assert_eq!((flows.len(), flows[0].bad_icrcs, flows[0].lost_past_capture), (2, 6, 0));
    assert_eq!((flows[0].events[0].frame, flows[0].events[0].psn), (36, Some(1025)));
    assert!(run("flows", "rc-corrupt.b").stderr.contains("left out 1 packet"));
    assert_eq!(run("flows --json --ignore-icrc", "rc-corrupt.b").json().len(), 3);
}

#[test]
fn flows_tells_what_cm_negotiated() {
    let fields = "cm_req.starting_psn,cm_req.retry_count,cm_rep.starting_psn";
    let said = run(&format!("decode --fields {fields}"), "cm-rping.a").ok();
    let said = Vec::from_iter(said.split_whitespace().map(number));
    let flows = whole("cm-rping.a");
    let [active, passive] = [2, 3].map(|index| flows[index].cm.unwrap());
    assert_eq!((active.is_active, active.port, active.mtu), (true, Some(7174), flows[2].mtu));
    assert_eq!(
        [passive.starting_psn, active.retry_count.into(), active.starting_psn].map(u64::from),
        said[..]
    );
    let first = run("decode --fields bth.psn", "cm-rping.a").ok();
    assert_eq!(first.lines().nth(3).map(number), Some(active.starting_psn.into()));
    assert!(run("flows", "cm-rping.a").ok().contains("CM connects it to port 7174: MTU"));
    assert!(
        run("flows", "cm-rep-lost.b")
            .ok()
            .contains("frame 3: a CM message is resent after a timeout; 4.12 s lost")
    );
}

#[test]
fn one_connection_is_cut_out_with_its_cm_exchange() {
    let scratch = tempfile::tempdir().unwrap();
    let all = frames_in(&folder().join("ulp-nvme.a.pcap.gz"));
    let flow = whole("ulp-nvme.a").into_iter().rfind(|flow| flow.dest_qp != 1).unwrap();
    let file = std::fs::read(folder().join("ulp-nvme.a.pcap.gz")).unwrap();
    for (qp, name) in [(flow.dest_qp, "one.pcap"), (flow.peer_qp.unwrap(), "other.pcapng")] {
        let report =
            ibpack_in(scratch.path(), &format!("flows --json --qp {qp} -o {name}"), &file).json();
        let frames = frames_in(&scratch.path().join(name));
        assert!(frames.iter().all(|frame| all.contains(frame)));
        let packets: u64 = report.iter().map(|flow| flow["packets"].as_u64().unwrap()).sum();
        let decoded = ibpack_in(scratch.path(), &format!("decode {name}"), "").ok();
        let cm = Vec::from_iter(
            decoded.lines().filter_map(|line| line.split(" CM ").nth(1)?.split(' ').next()),
        );
        assert_eq!(cm, ["REQ", "REP", "RTU", "DREQ", "DREP"]);
        assert_eq!((report.len(), frames.len() as u64), (2, packets + 5));
    }
    let cooked = run("flows --qp 0 -o -", "any-vlan.sll2");
    cooked.fails_with("no connection has the queue pair 0x0");
    let refused = run("flows --qp 0x3c -o -", "cm-reject.a").stdout;
    assert_eq!(ibpack("flows --json", refused).json()[0]["outcome"], "refused");

    // A record keeps its cooked header, by which its copies are known.
    let qp = whole("any-vlan.sll2")[0].dest_qp;
    let cooked = run(&format!("flows --qp {qp} -o -"), "any-vlan.sll2").stdout;
    assert_eq!(ibpack("flows --json", cooked).json(), run("flows --json", "any-vlan.sll2").json());
}

#[test]
fn add_gives_each_packet_a_place_in_the_flow_that_finish_gives() {
    let mut flows = Flows::default();
    let frames = frames_in(&folder().join("rc-3qps-same-psn-loss.a.pcap.gz"));
    let points = Vec::from_iter((1..).zip(&frames).map(|(number, (link, frame))| {
        flows.add(number, None, &Packet::parse(*link, frame).unwrap()).unwrap().unwrap()
    }));
    let flows = flows.finish();
    assert!(points.iter().all(|point| flows[point.flow].requests > 0 && point.position.is_some()));
}
