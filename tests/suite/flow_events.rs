//! The events, outcomes and pairs that `flows` finds in scripted traffic.

use std::time::Duration;

use ibpack::capture::Writer;
use ibpack::flow::{Flow, Flows, NoteKind, Outcome};
use ibpack::header::*;
use ibpack::packet::{Builder, Link, Packet};
use serde_json::json;

use crate::cli::{ibpack, ibpack_in};
use crate::support::*;

type Frames = Vec<(Duration, Vec<u8>)>;

/// Words such as `s7`, each a packet with that PSN, 20 µs after the one before.
///
/// The requests are `s` for a SEND, `t` for one with other bytes, `u` for a shorter one, `w` for a WRITE and `r` for a READ of two
/// packets. `h` asks for that READ's second half, and `x` does so at the wrong address. The answers are `a` for
/// an ACK, `n` for a sequence NAK, `R` for an RNR NAK of 40.96 ms, `f` for a fatal NAK, and `F` and `L` for a
/// READ's data. `a7/2` has the MSN 2. `+5` lets 5 ms pass, and `q3` changes to the queue pairs 0x13 and 0x23.
fn script(text: &str) -> Frames {
    let mut frames = Vec::new();
    let mut time = Duration::from_secs(1000);
    let mut connection = 0;
    for word in text.split_whitespace() {
        let (number, msn) = word[1..].split_once('/').unwrap_or((&word[1..], "0"));
        let number: u32 = number.parse().unwrap();
        match word.as_bytes()[0] {
            b'+' => time += Duration::from_millis(number.into()),
            b'q' => connection = number,
            kind => {
                time += Duration::from_micros(20);
                frames.push((time, packet(kind, connection, number, msn.parse().unwrap())));
            }
        }
    }
    frames
}

fn packet(kind: u8, connection: u32, psn: u32, msn: u32) -> Vec<u8> {
    let there = envelope(Framing::RoceV2Ipv4);
    let request = |opcode| Builder::new(&there, Bth::new(opcode, 0x10 + connection, psn)).unwrap();
    let read = |va, dma_length| {
        let reth = Reth { va, dma_length, ..Default::default() };
        pack(&request(Opcode::RC_RDMA_READ_REQUEST).with(reth).unwrap(), b"")
    };
    let answer = |opcode, syndrome, payload: &[u8]| {
        let start = Builder::new(&there.reply(), Bth::new(opcode, 0x20 + connection, psn)).unwrap();
        pack(&start.with(Aeth { syndrome, msn, ..Default::default() }).unwrap(), payload)
    };
    match kind {
        b's' => pack(&request(Opcode::RC_SEND_ONLY), &[0; 100]),
        b't' => pack(&request(Opcode::RC_SEND_ONLY), &[1; 100]),
        b'u' => pack(&request(Opcode::RC_SEND_ONLY), &[0; 96]),
        b'w' => pack(&request(Opcode::RC_RDMA_WRITE_ONLY).with_defaults(), b""),
        b'r' => read(0x1000, 512),
        b'h' => read(0x1100, 256),
        b'x' => read(0x1000, 256),
        b'a' => answer(Opcode::RC_ACKNOWLEDGE, Syndrome::ACK, b""),
        b'n' => answer(Opcode::RC_ACKNOWLEDGE, Syndrome::NAK_PSN_SEQUENCE_ERROR, b""),
        b'R' => answer(Opcode::RC_ACKNOWLEDGE, Syndrome::RNR_NAK_40960_US, b""),
        b'f' => answer(Opcode::RC_ACKNOWLEDGE, Syndrome::NAK_REMOTE_ACCESS_ERROR, b""),
        b'F' => answer(Opcode::RC_RDMA_READ_RESPONSE_FIRST, Syndrome::ACK, &[0; 256]),
        b'L' => answer(Opcode::RC_RDMA_READ_RESPONSE_LAST, Syndrome::ACK, &[0; 256]),
        _ => unreachable!(),
    }
}

fn follow_with(mut flows: Flows, frames: &Frames) -> Vec<Flow> {
    for (number, (time, frame)) in (1..).zip(frames) {
        flows.add(number, Some(*time), &Packet::parse(Link::Ethernet, frame).unwrap()).unwrap();
    }
    flows.finish()
}

fn follow(text: &str) -> Vec<Flow> {
    follow_with(Flows::default(), &script(text))
}

fn capture(frames: &Frames) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), Link::Ethernet).unwrap();
    frames.iter().for_each(|(time, frame)| writer.write(frame, *time).unwrap());
    writer.into_inner()
}

/// Such as `4:timeout`, for the frame and the cause of each event.
fn events(flow: &Flow) -> String {
    let name = |it: &ibpack::flow::Incident| {
        it.cause.map_or(format!("{:?}", it.kind), |it| it.to_string())
    };
    Vec::from_iter(flow.events.iter().map(|it| format!("{}:{}", it.frame, name(it)))).join(" ")
}

#[test]
fn a_resend_has_a_cause_only_if_the_capture_shows_it() {
    for (text, expected) in [
        ("s1 a1 s2 s3 +67 s2 s3 a3", "5:timeout"),
        ("s1 s2 s3 n2 +67 s2 s3 a3", "5:nak"),
        ("s1 s2 s3 n2 s2 s3 +67 s2 s3 a3", "5:nak 7:timeout"),
        ("s1 R1 +41 s1 a1", "2:RnrWait 3:rnr"),
        ("r1 s3 F1 a3 +67 h2 s3 L2 a3", "5:skipped_answer"),
        // The network repeats a packet, or reorders a resend.
        ("s1 a1 s2 s2 a2", "4:unknown"),
        ("s1 s2 s3 s4 n2 s4 +9 s2 s3 a4", "6:nak"),
        // The answer is in the capture, so only a second silence of the same length shows a timer.
        ("s1 a1 +67 s1 a1", "3:unknown"),
        ("s1 a1 +67 s1 a1 s2 a2 +70 s2 a2", "3:timeout 7:timeout"),
        ("s1 a1 +67 s1 a1 s2 a2 +3 s2 a2", "3:unknown 7:unknown"),
        // With one direction alone, only an even pace does.
        ("s1 s2 +67 s1 s2", "3:unknown"),
        ("s1 s2 +67 s1 s2 +67 s1 s2", "3:timeout 5:timeout"),
    ] {
        let flow = &follow(text)[0];
        assert_eq!(events(flow), expected, "{text}");
        assert_eq!(flow.timeouts as usize, expected.matches("timeout").count(), "{text}");
    }
}

#[test]
fn naks_for_one_psn_are_one_loss() {
    for (text, expected) in [
        ("s1 s2 s3 s4 n2 n2 n2 s2 s3 s4 a4", 1),
        ("s1 s2 s3 s4 n2 s2 s3 s4 n3 s3 s4 a4", 2),
        ("s1 s2 R1 n1 +41 s1 s2 a2", 0),
        ("s1 s3 s2 n2", 0),
    ] {
        assert_eq!(follow(text)[0].lost_past_capture, expected, "{text}");
    }
}

#[test]
fn each_flow_says_how_it_ended() {
    use Outcome::*;
    for (text, expected) in [
        ("s1 s2 a2", Complete),
        ("s1 s2 a1", Open),
        ("s1 s2 s3 n2 s2 s3", Open),
        ("r1 F1", Open),
        ("r1 s3 F1 a3", Open),
        // The requester goes on, so it has had the data that the capture lacks.
        ("r1 s3 F1 a3 s4 a4", Complete),
        ("r1 s3 F1 a3 s4 a4 +67 h2 s3 s4 a4 +67 h2 s3 s4 +67 h2", Unanswered),
        ("s1 a1 s2 +67 s2", Unanswered),
        ("s1 s2 R1 n1 +41 s1 s2", NotReady),
        ("s1 s2 R1 +41 s1 s2 a1", Open),
        ("s1 s2 f2", Failed),
    ] {
        let flows = follow(text);
        assert_eq!([flows[0].outcome, flows[1].outcome], [Some(expected), None], "{text}");
    }
}

#[test]
fn what_a_resend_may_change_is_a_note_and_the_rest_a_violation() {
    for (text, violations, notes) in [
        ("s1 s2 n1 w1 s2", "4:psn_reused", vec![]),
        // What is resent faithfully after that is no second fault.
        ("s1 n1 u1 n1 u1", "3:psn_reused", vec![]),
        ("h1 n1 x1 n1 x1", "3:psn_reused", vec![]),
        ("r1 F1 L2 s2 a2", "4:psn_reused", vec![]),
        ("r1 r3 F1 F3 x2", "5:read_resumed_wrongly", vec![]),
        ("r1 r3 F1 F3 h2", "", vec![]),
        ("s1 s2 n1 t1 s2", "", vec![NoteKind::PayloadChanged]),
        ("s1 R1 +37 s1 a1", "", vec![]),
        // The network may have repeated each request once.
        ("s1 R1 s1 a1", "", vec![NoteKind::EarlyResend]),
        ("s1 R1 s1 a1 s2 R2 s2 a2 s3 R3 s3 a3", "", vec![NoteKind::EarlyResend]),
        ("s1 R1 s1 R1 s1 R1 +41 s1 R1 s1", "", vec![NoteKind::EarlyResend]),
        (
            "s1 R1 s1 R1 s1 R1 s1",
            "3:rnr_wait_ignored 5:rnr_wait_ignored 7:rnr_wait_ignored",
            vec![],
        ),
        // The RNR NAK may have been lost, and the sequence NAK not.
        ("s1 s2 R1 n1 s1 s2 a2", "", vec![NoteKind::EarlyResend]),
        ("s1 R1 s1 R1 n1 s1 R1 s1 R1 s1", "", vec![NoteKind::EarlyResend]),
        // What an earlier sequence NAK has called for may still be on its way.
        ("s2 n1 s1 R1 s1 R1 s1 R1 s1", "", vec![NoteKind::EarlyResend]),
        (
            "s2 n1 +41 s1 R1 s1 R1 s1 R1 s1",
            "5:rnr_wait_ignored 7:rnr_wait_ignored 9:rnr_wait_ignored",
            vec![],
        ),
        ("s1 a1 a3", "", vec![NoteKind::UnseenAcknowledged]),
        ("s1 a1 a2 s2", "", vec![]),
        ("s1 s2 s3 n2", "", vec![NoteKind::NakPending]),
        ("s5 n0 +67 s5", "", vec![NoteKind::UnexpectedPsn]),
    ] {
        let flow = &follow(text)[0];
        let found = flow.violations.iter().map(|it| format!("{}:{}", it.frame, it.kind.name()));
        assert_eq!(Vec::from_iter(found).join(" "), violations, "{text}");
        assert_eq!(Vec::from_iter(flow.notes.iter().map(|it| it.kind)), notes, "{text}");
    }
}

#[test]
fn a_read_that_comes_late_has_all_of_its_psns_once_the_mtu_shows() {
    assert_eq!(events(&follow("s0 s3 r1 F1 L2 a3")[0]), "2:reordered");
    for text in ["r3 r1 F1 L2 h2", "r3 r1 h2"] {
        let flow = &follow(text)[0];
        assert_eq!((flow.messages.read, flow.resent), (2, 1), "{text}");
    }
}

#[test]
fn sequence_naks_excuse_six_early_resends_in_a_row() {
    let count =
        |rounds| follow(&format!("s1 s2{}", " R1 n1 s1 s2".repeat(rounds)))[0].violations.len();
    assert_eq!([6, 7, 8].map(count), [0, 7, 8]);
}

#[test]
fn what_comes_both_late_and_as_a_resend_is_not_called_lost() {
    for (text, is_lost) in [
        ("s1 s3 n2 s2 s3 a3", true),
        ("s1 s3 n2 s2 s3 +67 s2 s3 a3", true),
        ("s1 s3 n2 s1 s2 s3 a3", true),
        ("s1 s3 s2 n2 +1 s2 s3 a3", false),
        ("s1 s4 n2 s2 s3 s5 +1 s2 s3 s4 s5 a5", false),
    ] {
        let flow = &follow(text)[0];
        assert_eq!(flow.gaps.network, 1, "{text}");
        assert_eq!(flow.events[0].to_string().ends_with("lost in the network"), is_lost, "{text}");
    }
}

#[test]
fn a_mirrors_copy_of_the_packet_after_a_gap_is_no_resend() {
    let twice = script("s1 s3").into_iter().flat_map(|it| [it.clone(), it]);
    let mut frames = Vec::from_iter(twice);
    frames.extend(script("+1 a3"));
    let flow = &follow_with(Flows::default(), &frames)[0];
    assert_eq!((flow.mirror_copies, events(flow)), (2, "3:capture".into()));
}

#[test]
fn an_msn_that_starts_again_shows_a_new_connection() {
    for (then, connections) in [
        ("s9000 a9000/1", 2),
        ("s9000 a9000/4", 1),
        ("s5000000 a5000000/1", 2),
        ("s100 a100/1", 2),
        ("s100 s101 s102 a102/3", 1),
        ("s101 a101/2", 1),
        ("s16000000", 2),
    ] {
        let flows = follow(&format!("s100 s101 s102 a102/3 +50 {then}"));
        assert_eq!(flows.iter().filter(|flow| flow.requests > 0).count(), connections, "{then}");
    }
}

#[test]
fn pairing_forgets_nothing_that_came_before_it() {
    // Only the last ACK tells the two apart, and the other pair is what is left.
    let flows = follow("q1 s1 s2 q2 s1 s2 q1 n1 +67 s1 s2 q2 a2 q1 s3 a3");
    assert_eq!(
        Vec::from_iter(flows.iter().map(|it| it.peer_qp.unwrap())),
        [0x21, 0x22, 0x11, 0x12]
    );
    assert_eq!((events(&flows[0]), flows[0].lost_past_capture), ("6:nak".into(), 1));
    assert_eq!([flows[0].outcome, flows[1].outcome], [Some(Outcome::Complete); 2]);
}

#[test]
fn pairing_says_when_it_fails_and_can_be_given() {
    let frames = script("q1 s1 s2 q2 s1 s2 q1 n1 +67 s1 s2 +67 s1 s2 a2 q2 a2");
    for flow in follow_with(Flows::default(), &frames) {
        assert_eq!(
            (flow.peer_qp, flow.notes[0].kind, flow.timeouts),
            (None, NoteKind::Unpaired, 0)
        );
    }
    let given = follow_with(Flows::default().pair(0x21, 0x11), &frames);
    assert_eq!((events(&given[0]), given[1].peer_qp), ("6:nak 8:timeout".into(), Some(0x22)));

    let file = capture(&frames);
    assert!(ibpack("flows", &file).ok().contains("give --pair N:M"));
    assert_eq!(ibpack("flows --json --pair 0x11:0x21", &file).json()[0]["outcome"], "complete");
    assert!(
        ibpack("flows --pair 0x11:7", &file)
            .stderr
            .contains("no two flows have been paired as 0x11:0x7")
    );
    ibpack("flows --pair 17", &file).fails_with("two queue pairs");
}

#[test]
fn thousands_of_queue_pairs_between_two_hosts_are_paired() {
    // Those that ask and those that answer differ by 16, so these numbers are apart.
    let each = |kind: char| {
        String::from_iter((0..3000).map(|it| format!("q{} {kind}{} ", it * 32, it * 5000)))
    };
    let flows = follow(&(each('s') + &each('a')));
    assert!(flows[..3000].iter().all(|flow| flow.peer_qp == Some(flow.dest_qp + 16)));
}

#[test]
fn a_rate_counts_what_was_acknowledged_over_the_time_of_activity() {
    let rate = |frames: &Frames| {
        follow_with(Flows::default(), frames)[0].bits_per_second().unwrap().round()
    };
    // Ten packets of 100 bytes in 20 µs, of which the capture has two.
    assert_eq!(rate(&script("s1 s10 a10")), 400e6);
    assert_eq!(rate(&script("s1 s10")), 80e6);
    // Three packets, and 20 µs beside the pause.
    assert_eq!(rate(&script("s1 s2 a2 +9000 s3")), 120e6, "a pause is left out");
    assert!(rate(&script("s1 s2 a1 +9000 s2")) < 200.0, "a wait for an answer is not");
    let mut backwards = script("s1 s2 s3");
    let first = backwards[0].0;
    backwards[0].0 = std::mem::replace(&mut backwards[2].0, first);
    assert_eq!(rate(&backwards), 60e6);
}

#[test]
fn the_text_stays_short_and_json_says_what_it_leaves_out() {
    let loss = |round: u32| {
        let psn = 2 * round;
        let wait = if round == 700 { 900 } else { 1 };
        format!("s{psn} s{0} n{psn} +{wait} s{psn} s{0} a{0} ", psn + 1)
    };
    let mut text = String::from_iter((0..1500).map(loss));
    let report = ibpack("flows", capture(&script(&text))).ok();
    assert!(report.lines().count() < 15, "{report}");
    assert!(
        report
            .lines()
            .nth(1)
            .unwrap()
            .contains("from PSN 1400 are resent after the sequence NAK in frame 4203; 900 ms")
    );
    assert_eq!(follow(&text)[0].events.len(), 1500);

    // The flows share the room for events.
    text.extend((1..100).map(|connection| format!("q{} s0 ", 32 * connection)));
    let flow = &follow(&text)[0];
    assert_eq!(flow.events.len() as u64 + flow.events_left_out, 1500);
    let psns = Vec::from_iter(flow.events.iter().map(|it| it.psn.unwrap()));
    assert!(flow.events_left_out > 0 && psns.is_sorted());
    assert!([0, 1400, 2998].iter().all(|psn| psns.contains(psn)));
}

#[test]
fn tenants_are_apart_and_a_mirror_is_no_tenant() {
    let tunnels = jsonl("tunnels.jsonl");
    let flows = ibpack_in(&testdata("cases"), "flows --json two-tenants.pcap", "").json();
    assert_eq!([&flows[0]["tunnel"], &flows[1]["tunnel"]], ["vxlan 1", "vxlan 2"]);
    for record in tunnels {
        let name = record["name"].as_str().unwrap();
        let flow = ibpack("flows --json --link ethernet", record["psn_7"].as_str().unwrap())
            .json()
            .remove(0);
        if name.starts_with("erspan") || name.starts_with("mellanox") {
            assert_eq!(flow["tunnel"], json!(null), "{name}");
        } else if ["vxlan", "geneve", "nvgre", "ipv4-in-ipv4"].contains(&name) {
            assert!(flow["tunnel"].is_string(), "{name}");
        }
    }
}

#[test]
fn pause_frames_are_counted_by_sender_and_priority() {
    let control = |sender: u8, body: &str| {
        let mut frame = unhex(&format!("0180c200000102000000000{sender}8808{body}"));
        frame.resize(60, 0);
        (Duration::from_secs(1000), frame)
    };
    let mut frames = vec![
        control(1, "0101000900050000000000640007"),
        control(1, "01010008"),
        control(2, "0001ffff"),
        control(2, "0002ffff"),
    ];
    let expected = [
        json!({"sender": "02:00:00:00:00:01", "priority": 0, "pauses": 1, "resumes": 0, "quanta": 5, "first_frame": 1, "last_frame": 1}),
        json!({"sender": "02:00:00:00:00:01", "priority": 3, "pauses": 1, "resumes": 1, "quanta": 100, "first_frame": 1, "last_frame": 2}),
        json!({"sender": "02:00:00:00:00:02", "priority": null, "pauses": 1, "resumes": 0, "quanta": 65535, "first_frame": 3, "last_frame": 3}),
    ];
    assert_eq!(ibpack("flows --pauses --json", capture(&frames)).json(), expected);
    assert!(ibpack("flows", capture(&frames)).ok().starts_with("pause frames from"));
    frames.extend(script("s1"));
    assert!(ibpack("flows", capture(&frames)).ok().contains("02:00:00:00:00:01         3"));
    assert_eq!(ibpack("flows --json", capture(&frames)).json().len(), 1);
}

#[test]
fn the_chart_has_acks_and_events_and_leaves_out_a_long_pause() {
    let folder = tempfile::tempdir().unwrap();
    let frames = script("s1 s2 s3 n2 s2 s3 a3 s4 a4 +9000 s5 f5");
    ibpack_in(folder.path(), "flows --svg psns.svg", capture(&frames)).ok();
    let svg = std::fs::read_to_string(folder.path().join("psns.svg")).unwrap();
    for words in
        ["ACK", "resend 60.0 µs, frame 5", "fatal NAK, frame 11", "9.00 s left out", "failed"]
    {
        assert!(svg.contains(words), "{words}");
    }
}

#[test]
fn the_manual_shows_a_real_report_and_its_chart() {
    let folder = tempfile::tempdir().unwrap();
    let capture = testdata("linux/captures/rc-loss-requests.b.pcap.gz");
    std::fs::copy(capture, folder.path().join("lossy.pcap.gz")).unwrap();
    let report = ibpack_in(folder.path(), "flows lossy.pcap.gz --svg flows.svg", "").ok();
    let read = |path| std::fs::read_to_string(path).unwrap();
    assert!(read(testdata("../docs/flows.md")).contains(&report), "{report}");
    assert!(read(testdata("../docs/flows.svg")) == read(folder.path().join("flows.svg")));
}

#[test]
fn a_capture_that_starts_late_pairs_no_wrong_queue_pairs() {
    let frames = crate::cli::frames_in(&testdata("linux/captures/rc-3qps-same-psn-loss.a.pcap.gz"));
    let pairs = |from: usize| {
        let timeless = frames[from..].iter().map(|(_, frame)| (Duration::ZERO, frame.clone()));
        let flows = follow_with(Flows::default(), &timeless.collect());
        Vec::from_iter(flows.iter().filter_map(|it| Some((it.src, it.dest_qp, it.peer_qp?))))
    };
    let right = pairs(0);
    assert_eq!(right.len(), 6);
    for from in (1..frames.len()).step_by(7) {
        assert!(pairs(from).iter().all(|pair| right.contains(pair)), "from frame {from}");
    }
}

#[test]
fn a_network_that_loses_nothing_shows_no_timeout_that_is_too_short_to_be_one() {
    for options in [
        "--repeat 0.2 --handshake",
        "--repeat 0.2",
        "--reorder 0.2 --handshake",
        "--rnr 0.3 --only requests",
    ] {
        let file = ibpack(
            &format!("generate rocev2-ipv4 --messages 40 --mtu 256 --seed 1 {options} -o -"),
            "",
        )
        .stdout;
        for flow in ibpack("flows --json", file).json() {
            let is_false = |it: &serde_json::Value| {
                it["cause"] == "timeout" && it["lost_ns"].as_u64() < Some(900_000)
            };
            assert!(!flow["events"].as_array().unwrap().iter().any(is_false), "{options}");
        }
    }
}
