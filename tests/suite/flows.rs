//! What `flows` says of scripted traffic, generated conversations, and comparing two exchanges.

use std::time::Duration;

use ibpack::capture::Writer;
use ibpack::conversation::{Connection, Direction, Fault};
use ibpack::flow::{Flow, Flows, MAX_FLOWS};
use ibpack::golden::Golden;
use ibpack::header::*;
use ibpack::packet::{Builder, Link, Packet};
use serde_json::json;

use crate::cli::{ibpack, ibpack_in};
use crate::support::*;

/// Words such as `s7`, each a packet with that PSN. The requests are `s` for a SEND Only, `f`, `m` and `l`
/// for a WRITE's packets and `r` for a READ of 2048 bytes. The answers are `a` for an ACK and `n` for a NAK,
/// and `F`, `M` and `L` for a READ's data. Their MTU is 512, and `w` and `e` are a SEND's First and Last at that MTU.
fn script(text: &str) -> Vec<Vec<u8>> {
    let packet = |word: &str| {
        let (kind, psn) = (word.as_bytes()[0], word[1..].parse().unwrap());
        let start = |opcode| {
            Builder::new(&envelope(Framing::RoceV2Ipv4), Bth::new(opcode, 0x11, psn)).unwrap()
        };
        let reth = |dma_length| Reth { dma_length, ..Default::default() };
        let answer = |syndrome| {
            let start = Builder::new(
                &envelope(Framing::RoceV2Ipv4).reply(),
                Bth::new(Opcode::RC_ACKNOWLEDGE, 0x12, psn),
            );
            pack(&start.unwrap().with(Aeth { syndrome, ..Default::default() }).unwrap(), b"")
        };
        let data = |opcode: Opcode| {
            let start =
                Builder::new(&envelope(Framing::RoceV2Ipv4).reply(), Bth::new(opcode, 0x12, psn))
                    .unwrap();
            pack(
                &if opcode.has::<Aeth>() { start.with(Aeth::default()).unwrap() } else { start },
                &[0; 512],
            )
        };
        match kind {
            b'F' => data(Opcode::RC_RDMA_READ_RESPONSE_FIRST),
            b'M' => data(Opcode::RC_RDMA_READ_RESPONSE_MIDDLE),
            b'L' => data(Opcode::RC_RDMA_READ_RESPONSE_LAST),
            b'w' => pack(&start(Opcode::RC_SEND_FIRST), &[0; 512]),
            b'e' => pack(&start(Opcode::RC_SEND_LAST), b"end"),
            b's' => pack(&start(Opcode::RC_SEND_ONLY), b"data"),
            b'f' => pack(&start(Opcode::RC_RDMA_WRITE_FIRST).with(reth(516)).unwrap(), &[0; 256]),
            b'm' => pack(&start(Opcode::RC_RDMA_WRITE_MIDDLE), &[0; 256]),
            b'l' => pack(&start(Opcode::RC_RDMA_WRITE_LAST), b"last"),
            b'r' => pack(&start(Opcode::RC_RDMA_READ_REQUEST).with(reth(2048)).unwrap(), b""),
            b'a' => answer(Syndrome::ACK),
            _ => answer(Syndrome::NAK_PSN_SEQUENCE_ERROR),
        }
    };
    text.split(' ').map(packet).collect()
}

fn follow(frames: &[Vec<u8>], micros_apart: u64) -> Vec<Flow> {
    let mut flows = Flows::default();
    for (number, frame) in (1..).zip(frames) {
        let time = Some(Duration::from_micros(number * micros_apart));
        flows.add(number, time, &Packet::parse(Link::Ethernet, frame).unwrap()).unwrap();
    }
    flows.finish()
}

fn capture(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), Link::Ethernet).unwrap();
    for (index, frame) in (0..).zip(frames) {
        writer.write(frame, Duration::new(1_700_000_000, 50_000 * index)).unwrap();
    }
    writer.into_inner()
}

#[test]
fn each_gap_is_blamed_on_what_follows_it() {
    // The gaps by capture, network, reordering and unknown; then the missing PSNs and the resends.
    for (text, expected) in [
        ("s1 s4 a4", [1, 0, 0, 0, 2, 0]),
        ("s1 s3 n2 s2 s3 a3", [0, 1, 0, 0, 1, 1]),
        ("s1 s3 s2 s3", [0, 1, 0, 0, 1, 1]),
        ("s1 s3 n2", [0, 1, 0, 0, 1, 0]),
        ("s1 s2 s3 n2 s2 s3 a3", [0, 0, 0, 0, 0, 2]),
        ("s1 s3 s2 a3", [0, 0, 1, 0, 1, 0]),
        ("s1 s3 a3 s2", [0, 0, 1, 0, 1, 0]),
        ("s2 s1 s3", [0, 0, 0, 0, 0, 0]),
        ("s1 a1 s5", [0, 0, 0, 1, 3, 0]),
        ("s16777214 s16777215 s1 a1", [1, 0, 0, 0, 1, 0]),
        ("r1 s9 a9", [0, 0, 0, 0, 0, 0]),
        ("r1 s11 a11", [1, 0, 0, 0, 2, 0]),
        ("f1 m2 l3 r4 s12", [0, 0, 0, 0, 0, 0]),
        ("w1 e2 r3 s9", [0, 0, 0, 1, 2, 0]),
    ] {
        let flow = &follow(&script(text), 50)[0];
        let gaps = flow.gaps;
        assert_eq!(
            [
                gaps.capture,
                gaps.network,
                gaps.reordered,
                gaps.unknown,
                flow.missing_psns,
                flow.resent
            ],
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_loss_that_leaves_no_gap_is_told_by_its_resend() {
    for (text, past_capture_and_timeouts) in [
        ("s1 s2 s3 n2 s2 s3 a3", [1, 0]),
        ("s1 s2 s3 s1 s2 s3 a3", [0, 1]),
        ("s1 s2 s3 s1 s2 s3", [0, 0]),
        ("s1 s3 s4 n2 s2 s4 n3 s3 s4 a4", [0, 0]),
    ] {
        let flow = &follow(&script(text), 50)[0];
        assert_eq!([flow.lost_past_capture, flow.timeouts], past_capture_and_timeouts, "{text}");
    }
}

#[test]
fn a_gap_in_a_reads_data_is_the_responders() {
    // The gaps by network, reordering and unknown; then the missing PSNs and the packets of data.
    for (text, expected) in [
        ("r1 F1 M2 M3 L4 s5 s6 r7 F7 M8 M9 L10", [0, 0, 0, 0, 8]),
        ("r1 F1 L4", [0, 0, 1, 2, 2]),
        ("r1 F1 M3 M2 L4", [0, 1, 0, 1, 4]),
        ("r1 F1 M3 L4 r1 F1 M2 M3 L4", [1, 0, 0, 1, 4]),
        ("r1 F1 M2 s5 s6 r7 M8 M9 L10", [0, 0, 1, 3, 5]),
        ("r1 r5 r9 F1 M2 M3 L4 F9 M10 M11 L12", [0, 0, 1, 4, 8]),
    ] {
        let Flow { gaps, missing_psns, bytes, violations, .. } =
            follow(&script(text), 50).remove(1);
        assert_eq!(
            [gaps.network, gaps.reordered, gaps.unknown, missing_psns, bytes / 512],
            expected,
            "{text}"
        );
        assert_eq!(violations, []);
    }
}

#[test]
fn a_first_packet_of_a_smaller_mtu_is_one_violation() {
    let flow = &follow(&script("f1 m2 l3 w4 e5 w6 e7 w8 e9"), 50)[0];
    assert_eq!((flow.violation_count, flow.mtu), (1, Some(512)));
}

#[test]
fn only_adjacent_packets_are_judged() {
    for (text, expected) in [
        ("m2 l3 f4 m5 l6 s7", ""),
        ("f1 s3 l5", ""),
        ("r1 m10 l11", ""),
        ("f1 m2 f1 m2 l3", ""),
        ("s1 m2 l3", "2: RC_RDMA_WRITE_MIDDLE with PSN 2 has no First: it follows RC_SEND_ONLY"),
        (
            "f1 f2",
            "2: RC_RDMA_WRITE_FIRST with PSN 2 starts a message, but RC_RDMA_WRITE_FIRST had no Last",
        ),
        ("f1 s2 m3", "2: RC_SEND_ONLY with PSN 2 is inside the message of RC_RDMA_WRITE_FIRST"),
        (
            "f1 l2",
            "2: RC_RDMA_WRITE_LAST with PSN 2 brings the message to 260 bytes, and its dma_length is 516",
        ),
    ] {
        let whole = script(text);
        let cut = Vec::from_iter(whole.iter().map(|frame| frame[..frame.len() - 4].to_vec()));
        for frames in [whole, cut] {
            let violations = follow(&frames, 50).remove(0).violations;
            assert_eq!(
                String::from_iter(violations.iter().map(|it| format!("{}: {it}", it.frame))),
                expected
            );
        }
    }
}

#[test]
fn a_mirrors_copy_is_no_resend() {
    let counts = |frames: &[Vec<u8>], micros| {
        Vec::from_iter(
            follow(frames, micros).iter().map(|flow| [flow.mirror_copies, flow.resent, flow.acks]),
        )
    };
    let doubled = script("s1 s1 s2 s2 a2 a2");
    assert_eq!(counts(&doubled, 1), [[2, 0, 0], [1, 0, 1]]);
    assert_eq!(counts(&doubled, 1000), [[0, 2, 0], [0, 0, 2]]);
    assert_eq!(counts(&script("s1 s2 n1 s1 s2"), 1), [[0, 2, 0], [0, 0, 0]]);

    let mut routed = doubled;
    routed.iter_mut().step_by(2).for_each(|frame| frame[22] += 1);
    assert_eq!(counts(&routed, 1000), [[2, 0, 0], [1, 0, 1]]);
    routed[1][15] = 3;
    assert_eq!(follow(&routed, 1000)[0].ecn_marks, 1);
}

#[test]
fn a_read_that_is_cut_before_its_length_hides_no_later_request() {
    let mut frames = script("r1 s3 s4");
    frames[0].truncate(64);
    let flow = &follow(&frames, 50)[0];
    assert_eq!((flow.resent, flow.missing_psns, flow.messages.send), (0, 0, 2));
}

#[test]
fn flows_has_a_limit() {
    let (mut flows, send) = (Flows::default(), sample(Framing::RoceV1, Opcode::RC_SEND_ONLY));
    let mut add = |qp: usize| {
        let frame = pack(&send.set(Bth::dest_qp, qp as u32).unwrap(), b"");
        flows.add(1, None, &Packet::parse(Link::Ethernet, &frame).unwrap())
    };
    assert!((0..MAX_FLOWS).chain([0]).all(|qp| add(qp).is_ok()));
    assert_error(add(MAX_FLOWS), "flows: there are 65537, but the limit is 65536");
}

#[test]
fn fecn_is_shown_and_counted_apart_from_ecn() {
    for (fields, shown, counted, [ecn, fecn]) in [
        ("ib-local bth.fecn=1", "psn 0 FECN len", " 1 FECN mark", [0, 1]),
        ("rocev2-ipv4 bth.fecn=1", "psn 0 FECN len", " 1 FECN mark", [0, 1]),
        ("rocev2-ipv6 ipv6.traffic_class=3", "psn 0 ECN-CE len", " 1 ECN mark", [1, 0]),
        ("rocev2-ipv4 ipv4.tos=3 bth.fecn=1", "ECN-CE FECN", "1 ECN mark, 1 FECN mark", [1, 1]),
    ] {
        let frame = ibpack(&format!("build {fields}"), "").ok();
        assert!(ibpack("decode", &frame).ok().contains(shown), "{fields}");
        assert!(ibpack("flows", &frame).ok().contains(counted), "{fields}");
        let flow = &ibpack("flows --json", &frame).json()[0];
        assert_eq!([&flow["ecn_marks"], &flow["fecn_marks"]], [ecn, fecn], "{fields}");
    }
}

#[test]
fn the_command_reports_each_flow_and_draws_it() {
    let mut frames = script("f1 m2 l3 a3 s4 s6 n5 s5 s6 a6 m7");
    // A congestion mark, and a port that a mirror has rewritten.
    (frames[0][15], frames[1][35]) = (3, frames[1][35] ^ 1);
    let run = ibpack("flows --json", capture(&frames));
    let [requests, responses] = &run.json()[..] else { panic!() };
    let expected = json!({
        "dest_qp": 17, "transport": "rc", "peer_qp": 18, "mtu": 256, "packets": 8, "requests": 8, "bytes": 784,
        "messages": {"send": 3, "write": 1, "read": 0, "atomic": 0, "flush": 0}, "missing_psns": 1, "resent": 1,
        "gaps": {"capture": 0, "network": 1, "reordered": 0, "unknown": 0}, "ecn_marks": 1, "bad_icrcs": 1,
        "ack_latency_ns": {"samples": 1, "min": 50_000, "mean": 50_000, "max": 50_000}, "bits_per_second": 12_544_000,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&requests[key], value, "{key}"));
    assert_eq!((run.status, &requests["violations"][0]["frame"]), (1, &json!(11)));
    assert_eq!([&responses["acks"], &responses["naks"], &responses["peer_qp"]], [2, 1, 17]);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("<b>&.pcap"), capture(&frames)).unwrap();
    let table = ibpack_in(folder.path(), "flows <b>&.pcap --svg psns.svg", "");
    assert!(
        table
            .text()
            .lines()
            .next()
            .unwrap()
            .contains(": 1 violation, 1 gap from the network, 1 resend")
    );
    let svg = std::fs::read_to_string(folder.path().join("psns.svg")).unwrap();
    assert!(
        svg.contains("&lt;b&gt;&amp;.pcap") && svg.contains("qp 0x11") && svg.ends_with("</svg>\n")
    );
}

#[test]
fn decode_gives_times_addresses_and_marks() {
    let mut frames = script("s1 a1 f2");
    frames[2][15] = 3;
    frames[2].truncate(80);
    let (file, ip) = (capture(&frames), envelope(Framing::RoceV2Ipv4).header::<Ipv4>().unwrap());
    assert_eq!(
        ibpack("decode --qp 0x11 --fields frame,time,src,dst,payload_len", &file).ok(),
        format!(
            "1\t1700000000.000000000\t{0}\t{1}\t4\n3\t1700000000.000100000\t{0}\t{1}\t256",
            ip.src, ip.dst
        )
    );
    assert_eq!(ibpack("decode --json", &file).json()[1]["time"], "1700000000.000050000");
    assert_eq!(ibpack("decode --json", hex(&frames[0])).json()[0].get("time"), None);
    let lines = ibpack("decode", &file).ok();
    assert!(
        lines.contains("\n3 0.000100 rocev2-ipv4 ") && lines.matches("ECN-CE").count() == 1,
        "{lines}"
    );
}

#[test]
fn generate_repeats_itself_and_flows_finds_its_fault() {
    let arguments = "generate rocev2-ipv4 --seed 7 --messages 40 --mtu 256 --loss 0.05";
    let text = ibpack(arguments, "").ok();
    assert!(
        text == ibpack(arguments, "").ok() && text != ibpack(&arguments.replace('7', "8"), "").ok()
    );
    let file = ibpack(&format!("{arguments} -o -"), "").stdout;
    assert_eq!(ibpack("verify --strict", &file).status, 0);
    let flow = ibpack("flows --json", &file).json().remove(0);
    let messages =
        flow["messages"].as_object().unwrap().values().map(|count| count.as_u64().unwrap());
    assert!(messages.sum::<u64>() == 40 && flow["gaps"]["network"] != 0);

    // A capture does not show the memory. With this seed, a stray packet has the PSN of another request.
    for fault in Fault::ALL {
        let is_shown = ![Fault::OutsideWindow, Fault::WrongKey].contains(fault);
        let file = ibpack(
            &format!("generate ib-global --handshake --seed 1 --fault {} -o -", fault.name()),
            "",
        )
        .stdout;
        assert_eq!(
            (ibpack("verify", &file).status, ibpack("flows", &file).status),
            (0, i32::from(is_shown))
        );
    }
    assert_eq!(ibpack("generate rocev1 --loss 1", "").ok(), "");
    ibpack("generate rocev1 --loss 5", "").fails_with("from 0 to 1");
    ibpack("generate rocev1 --messages 99999999", "").fails_with("connection.messages: ");
}

/// The memory is worked out again from the packets alone.
#[test]
fn a_conversations_memory_is_what_its_writes_leave() {
    let mut connection = Connection::new(envelope(Framing::RoceV1));
    (connection.operations, connection.first_psn) =
        (vec![Operation::RdmaWrite, Operation::Send], Some(0xff_fffe));
    let conversation = connection.seeded(3).unwrap();
    let (mut memory, mut at, mut sent) = (vec![0_u8; connection.memory_len], 0, Vec::<u8>::new());
    for (psn, request) in (0xff_fffe..)
        .zip(conversation.packets.iter().filter(|it| it.direction == Direction::Request))
    {
        let packet = Packet::parse(Link::Ethernet, &request.bytes).unwrap();
        let (bth, payload) = (packet.header::<Bth>().unwrap(), packet.payload());
        assert_eq!(bth.psn, psn & 0xff_ffff);
        if bth.opcode.operation() == Some(Operation::Send) {
            sent.extend(payload);
            continue;
        }
        at = packet.header().map_or(at, |reth: Reth| (reth.va - connection.va) as usize)
            + payload.len();
        memory[at - payload.len()..at].copy_from_slice(payload);
    }
    assert!(memory == conversation.memory && !sent.is_empty() && at > 0);
    assert!(sent == Vec::from_iter(conversation.completed.iter().flat_map(|it| it.data.clone())));
    connection.transport = Transport::UD;
    assert_error(connection.seeded(0), "connection.transport: 3 is not allowed here");
    (connection.transport, connection.operations) = (Transport::UC, vec![Operation::FetchAdd]);
    assert_error(connection.seeded(0), "connection.operations: leaves nothing to choose from");
}

#[test]
fn one_extra_ack_is_one_line_and_a_skipped_psn_still_shows() {
    let folder = tempfile::tempdir().unwrap();
    let diff = |old: &str, new: &str, options: &str| {
        std::fs::write(folder.path().join("old.pcap"), capture(&script(old))).unwrap();
        let run =
            ibpack_in(folder.path(), &format!("diff old.pcap - {options}"), capture(&script(new)));
        assert_eq!(run.status, i32::from(!run.stdout.is_empty()), "{}", run.stderr);
        run.text().to_owned()
    };
    let (old, relative) = ("s1 s2 a2 s3 s4 a4", "--relative bth.psn");
    assert_eq!(
        diff(old, "s1 s2 a2 s3 a3 s4 a4", ""),
        "packet 5 (frame 5) is added: RC_ACKNOWLEDGE qp 0x12 psn 3\npacket count: 6 -> 7\n"
    );
    assert!(
        diff(old, "s1 a2 s3 s4 a4", "").starts_with("packet 2 (frame 2) is missing: RC_SEND_ONLY")
    );
    assert!(
        diff(old, "a0 s1 s2 a2 s3 s4 a9", "")
            .contains("packet 7 (frames 6 and 7):\n  bth.psn: 4 -> 9\n")
    );
    assert_eq!(diff(old, "s16777215 s0 a0 s1 s2 a2", relative), "");
    assert!(
        diff(old, "s11 s12 a12 s13 s15 a15", relative)
            .contains("  bth.psn: +3 -> +4 from the flow's first\n")
    );
    assert_ne!(diff(old, "s1 s2 s3 a2 s4 a4", ""), "");
    assert_eq!(diff(old, "s7 s8 s9 a8 s10 a10", "--by-flow --relative bth.psn"), "");
    assert_ne!(diff(old, "s2 s1 a2 s3 s4 a4", "--by-flow"), "");
    let changed = &json_lines(&diff(old, "s1 s2 a2 s3 s5 a4", "--json"))[0];
    assert_eq!(
        changed["differences"][0],
        json!({"name": "bth.psn", "expected": "4", "actual": "5", "consequence": false})
    );

    let (path, golden) =
        (folder.path().join("old.pcap"), Golden::packets(Link::Ethernet).bless(false));
    golden.clone().relative(["bth.psn"]).by_flow().assert(&path, &script("s7 s8 s9 a8 s10 a10"));
    let mismatch = golden.check(&path, &script("s1 a1 s2 a2 s3 s4 a5")).unwrap_err();
    let changes = mismatch
        .changes()
        .iter()
        .map(|it| (it.expected, it.actual, it.differences.first().map(|it| &*it.name)));
    assert_eq!(
        Vec::from_iter(changes),
        [(None, Some(1), None), (Some(5), Some(6), Some("bth.psn"))]
    );
}

#[test]
fn an_access_outside_the_memory_is_often_outside_by_one_byte() {
    let mut it = Connection::new(envelope(Framing::RoceV2Ipv4));
    (it.fault, it.operations, it.messages) =
        (Some(Fault::OutsideWindow), vec![Operation::RdmaWrite], 1..=1);
    let is_one_over = |seed: &u64| {
        let packets = it.seeded(*seed).unwrap().packets;
        let mut reths = packets
            .iter()
            .flat_map(|sent| Packet::parse(Link::Ethernet, &sent.bytes)?.header::<Reth>());
        reths.any(|reth| {
            reth.va.wrapping_add(reth.dma_length.into()) == it.va + it.memory_len as u64 + 1
        })
    };
    assert!((0..100).filter(is_one_over).count() > 10);
}
