//! Multipath RoCE. The frames here are put together bit by bit, and owe nothing to the library's tables.

use crate::oracle::model;
use ibpack::ErrorKind;
use ibpack::header::mrc::*;
use ibpack::header::{Aeth, Bth, Framing, ImmDt, Mtu, Opcode, Reth, Syndrome, Udp};
use ibpack::inspect;
use ibpack::named::Recipe;
use ibpack::packet::{Dialect, Envelope, Link, Packet, ProblemKind, Verdict};
use ibpack::table::{Order, Value};
use serde_json::json;

use crate::cli::{ibpack, write_capture};
use crate::support::*;

/// A header's name and size, and the name, offset and width of each field.
type Rows = (&'static str, usize, &'static [(&'static str, u32, u32)]);

const METH: Rows = ("meth", 4, &[("rqmsn", 0, 16), ("msn", 16, 16)]);
const TSETH: Rows = ("tseth", 4, &[("tx_timestamp", 0, 16), ("tsr", 16, 1), ("ftype", 28, 4)]);
const RETH: Rows = ("reth", 16, &[("va", 0, 64), ("r_key", 64, 32), ("dma_length", 96, 32)]);
const IMMDT: Rows = ("immdt", 4, &[("immediate", 0, 32)]);
const AETH: Rows = ("aeth", 4, &[("syndrome", 0, 8), ("msn", 8, 24)]);
#[rustfmt::skip]
const SETH: Rows = ("seth", 28, &[
    ("m", 9, 2), ("pr", 14, 1), ("ack_psn_offset", 16, 16), ("entropy", 32, 32), ("spdcid", 64, 16),
    ("dpdcid", 80, 16), ("cack_psn", 104, 24), ("cc_type", 128, 4), ("cc_flags", 132, 4), ("mpr", 136, 8),
    ("sack_offset", 144, 16), ("sack_bitmap", 160, 64),
]);
#[rustfmt::skip]
const CC_STATE: Rows = ("cc_state", 8, &[
    ("tx_timestamp", 0, 16), ("ooo_count", 17, 15), ("restore_cwnd", 32, 1), ("rcv_cwnd_pen", 33, 7),
    ("rcvd_bytes", 40, 24),
]);
#[rustfmt::skip]
const NETH: Rows = ("neth", 20, &[
    ("reason", 16, 8), ("vendor_info", 24, 8), ("entropy", 32, 32), ("spdcid", 64, 16), ("dpdcid", 80, 16),
    ("nack_psn", 104, 24), ("cc_type", 128, 4), ("cc_flags", 132, 4), ("tx_timestamp", 144, 16),
]);
#[rustfmt::skip]
const PETH: Rows = ("peth", 16, &[
    ("vendor_info", 24, 8), ("probe_id", 32, 16), ("spdcid", 64, 16), ("dpdcid", 80, 16),
    ("tx_timestamp", 96, 16), ("tsr", 112, 1), ("ftype", 124, 4),
]);
#[rustfmt::skip]
const ERTH: Rows = ("erth", 16, &[
    ("op", 14, 2), ("vendor_info", 24, 8), ("port_status_mask", 32, 32), ("tx_timestamp", 96, 16),
    ("tsr", 112, 1), ("ftype", 124, 4),
]);
const EETH: Rows = ("eeth", 36, &[("op", 12, 2), ("tx_timestamp", 224, 16)]);

/// Each opcode with every header that it can have.
const OPCODES: [(u8, &[Rows]); 12] = [
    (0xc6, &[METH, TSETH, RETH]),
    (0xc7, &[METH, TSETH, RETH]),
    (0xc8, &[METH, TSETH, RETH]),
    (0xc9, &[METH, TSETH, RETH, IMMDT]),
    (0xca, &[METH, TSETH, RETH]),
    (0xcb, &[METH, TSETH, RETH, IMMDT]),
    (0xd1, &[AETH]),
    (0xd8, &[ERTH]),
    (0xd9, &[EETH]),
    (0xdc, &[SETH, CC_STATE]),
    (0xdd, &[NETH]),
    (0xde, &[PETH]),
];

#[derive(Clone)]
struct Wire {
    opcode: u8,
    fields: Vec<(String, u64)>,
    payload: Vec<u8>,
    /// Whether it goes from the responder, whose queue pair is 0x11, to the requester's 0x12.
    is_answer: bool,
    ports: [u16; 2],
    udp_length: Option<usize>,
}

impl Wire {
    fn new(opcode: u8, psn: u64, fields: &[(&str, u64)]) -> Self {
        let fields = fields
            .iter()
            .chain([&("bth.psn", psn)])
            .map(|(name, it)| (name.to_string(), *it))
            .collect();
        let is_answer = matches!(opcode, 0xd1 | 0xd9 | 0xdc | 0xdd);
        Self {
            opcode,
            fields,
            payload: Vec::new(),
            is_answer,
            ports: [49152, 4971],
            udp_length: None,
        }
    }

    fn get(&self, name: &str) -> u64 {
        self.fields.iter().find(|(its, _)| its == name).map_or(0, |(_, value)| *value)
    }

    fn bytes(&self) -> Vec<u8> {
        let pad = self.payload.len().wrapping_neg() % 4;
        let qp = 0x11 + u8::from(self.is_answer) + self.get("qp") as u8;
        let flags = (self.get("bth.rtx") << 5 | self.get("bth.ts") << 4) as u8;
        let [.., a, b, c] = self.get("bth.psn").to_be_bytes();
        let mut transport =
            vec![self.opcode, (pad as u8) << 4, 0xff, 0xff, 0, 0, 0, qp, flags, a, b, c];
        for (name, size, rows) in OPCODES.iter().find(|it| it.0 == self.opcode).unwrap().1 {
            let mut header = vec![0; *size];
            for (row, offset, width) in *rows {
                let value = self.get(&format!("{name}.{row}"));
                model::set(Order::Network, &mut header, *offset, *width, value);
            }
            if *name != "tseth" || self.get("bth.ts") == 1 {
                transport.extend(header);
            }
        }
        transport.extend(self.payload.iter().chain(&[0; 3][..pad]));
        let mut ip = self.datagram(&transport, transport.len() + 4);
        ip.extend(model::icrc(Framing::RoceV2Ipv4, &ip));
        [unhex("020000000002 020000000001 0800"), ip].concat()
    }

    /// The IP and UDP headers for `len` bytes, and then the `transport`.
    fn datagram(&self, transport: &[u8], len: usize) -> Vec<u8> {
        let [src, dst] = if self.is_answer { [2, 1] } else { [1, 2] };
        let udp_length = self.udp_length.unwrap_or(8 + len) as u16;
        let mut words = [
            0x4500,
            28 + len as u16,
            0,
            0x4000,
            0x4011,
            0,
            0xc000,
            0x200 + src,
            0xc000,
            0x200 + dst,
        ];
        let sum: u32 = words.iter().map(|word| u32::from(*word)).sum();
        words[5] = !(sum + (sum >> 16)) as u16;
        let udp = [self.ports[0], self.ports[1], udp_length, 0];
        words
            .iter()
            .chain(&udp)
            .flat_map(|word| word.to_be_bytes())
            .chain(transport.to_vec())
            .collect()
    }

    /// As a switch leaves it, with `len` bytes from the BTH on.
    fn trimmed(&self, len: usize) -> Vec<u8> {
        let whole = self.bytes();
        let trimmed = Self { udp_length: Some(whole.len() - 34), ..self.clone() };
        [&whole[..14], &trimmed.datagram(&whole[42..42 + len], len)].concat()
    }
}

fn parse(frame: &[u8]) -> Packet<'_> {
    Dialect::MRC.parse(Link::Ethernet, frame).unwrap()
}

fn kinds(frame: &[u8]) -> Vec<ProblemKind> {
    parse(frame).verify().problems().map(|problem| problem.kind).collect()
}

/// Every opcode on both ports, with and without a timestamp, and with a value of its own in each field.
fn samples() -> Vec<Wire> {
    let mut all = Vec::new();
    for (index, (opcode, headers)) in OPCODES.into_iter().enumerate() {
        for ts in [0, 1] {
            let mut wire = Wire::new(opcode, 0xabcdef, &[("bth.ts", ts), ("bth.rtx", 1 - ts)]);
            for (name, _, rows) in headers.iter().filter(|it| it.0 != "tseth" || ts == 1) {
                for (row, _, width) in *rows {
                    let seed = (wire.fields.len() + index + 20 * ts as usize) as u64;
                    let value = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - width);
                    wire.fields.push((format!("{name}.{row}"), value));
                }
            }
            wire.payload =
                if opcode < 0xd0 { distinct_bytes(index, 5 + index) } else { Vec::new() };
            wire.ports[1] = [4971, 4791][ts as usize];
            all.push(wire);
        }
    }
    all
}

#[test]
fn every_opcode_is_read_and_built_with_each_field_in_its_place() {
    for wire in samples() {
        let frame = wire.bytes();
        let packet = parse(&frame);
        assert!(packet.verify().is_good(), "{:#x}: {}", wire.opcode, packet.verify());
        assert_eq!(packet.payload(), wire.payload);
        let is_ours = |name: &String| {
            ["bth.psn", "bth.ts", "bth.rtx"].contains(&name.as_str())
                || !["eth.", "ipv4.", "udp.", "bth."].iter().any(|it| name.starts_with(it))
        };
        let found = inspect::fields(&packet).filter(|it| it.is_notable());
        let mut found = Vec::from_iter(found.map(|it| (it.name().to_string(), it.value())));
        found.retain(|(name, _)| is_ours(name));
        let mut expected =
            Vec::from_iter(wire.fields.iter().map(|(name, it)| (name.clone(), Value::Int(*it))));
        found.sort_by(|a, b| a.0.cmp(&b.0));
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(found, expected);

        let mut recipe = Recipe::new_in(Dialect::MRC, Framing::RoceV2Ipv4);
        let name = packet.dialect().opcode_name(Opcode(wire.opcode)).unwrap();
        recipe.set("bth.opcode", name).unwrap().set("udp.dst_port", wire.ports[1]).unwrap();
        if wire.is_answer {
            recipe.set("ipv4.src", "192.0.2.2").unwrap().set("ipv4.dst", "192.0.2.1").unwrap();
            recipe.set("bth.dest_qp", 0x12).unwrap();
        }
        for (name, value) in &wire.fields {
            recipe.set(name, format!("{value:#x}").as_str()).unwrap();
        }
        assert_eq!(hex(&recipe.to_vec(&wire.payload).unwrap()), hex(&frame));
        for len in 42..frame.len() {
            assert_eq!(parse(&frame[..len]).verify().verdict(), Verdict::Cut, "{len}");
        }
    }
}

#[test]
fn only_a_nack_for_a_trimmed_packet_may_claim_more_than_it_has() {
    let with = |opcode, reason, udp_length| {
        let wire = Wire::new(opcode, 7, &[("neth.reason", reason)]);
        Wire { udp_length: Some(udp_length), ..wire }.bytes()
    };
    for reason in [1, 2] {
        let frame = with(0xdd, reason, 1068);
        assert!(parse(&frame).verify().strict().is_good());
        assert!((43..frame.len()).all(|len| kinds(&frame[..len]).is_empty()));
        assert_eq!(kinds(&with(0xdd, reason, 40)), [ProblemKind::LengthMismatch]);
        let mut damaged = frame;
        damaged[60] ^= 1;
        assert_eq!(kinds(&damaged), [ProblemKind::Icrc]);
    }
    for (opcode, reason) in [(0xdd, 6), (0xdc, 0), (0xd1, 0), (0xde, 0)] {
        assert_eq!(kinds(&with(opcode, reason, 1068)), [ProblemKind::LengthMismatch]);
    }
    let with_payload = Wire { payload: vec![1; 4], ..Wire::new(0xdc, 7, &[]) };
    assert_eq!(kinds(&with_payload.bytes()), [ProblemKind::PayloadSize]);
}

#[test]
fn a_trimmed_write_is_neither_good_nor_bad_and_is_not_repaired() {
    let fields = [("bth.ts", 1), ("tseth.tx_timestamp", 99), ("reth.dma_length", 101)];
    let write = Wire { payload: vec![7; 101], ..Wire::new(0xca, 7, &fields) };
    for len in 12..140 {
        let mut frame = write.trimmed(len);
        frame.resize(frame.len().max(60), 0);
        let packet = parse(&frame);
        assert_eq!(packet.verify().strict().verdict(), Verdict::Trimmed, "{len}");
        assert_eq!((packet.icrc(), packet.verify().icrc_is_right()), (None, None));
        assert_eq!(
            packet.header().ok().map(|it: Tseth| it.tx_timestamp),
            (len >= 20).then_some(99)
        );
        assert_eq!(packet.payload().len(), len.saturating_sub(36));
        let repaired = Dialect::MRC.parse_mut(Link::Ethernet, &mut frame).unwrap().repair();
        assert_eq!(repaired.unwrap_err().kind(), ErrorKind::Trimmed);
    }
    let mut damaged = write.trimmed(36);
    damaged[24] ^= 1;
    assert_eq!(kinds(&damaged), [ProblemKind::Ipv4Checksum]);
    assert_eq!(
        kinds(&Wire { udp_length: Some(60), ..write.clone() }.bytes()),
        [ProblemKind::LengthMismatch]
    );

    let capture = write_capture(Link::Ethernet, &[write.bytes(), write.trimmed(36)]);
    let run = ibpack("verify --dialect mrc", &capture);
    assert_eq!(run.status, 1);
    assert!(
        run.text().starts_with("frame 2: trimmed")
            && run.text().contains("1 good, 0 bad, 1 unknown")
    );
    ibpack("verify --dialect mrc --allow-unknown", &capture).ok();
    assert!(ibpack("decode --dialect mrc", &capture).ok().ends_with(" trimmed"));
}

#[test]
fn each_segment_has_its_own_address_and_the_whole_length() {
    let bth =
        Bth { ack_req: true, ..Bth::new(MRC_RDMA_WRITE_ONLY_WITH_IMMEDIATE, 0x11, 0xff_ffff) };
    let start = Dialect::MRC.builder(&Envelope::new(Framing::RoceV2Ipv4), bth).unwrap();
    let start = start.with(Meth { msn: 5, ..Default::default() }).unwrap();
    let start = start.with(Reth { va: 0x1000, r_key: 9, ..Default::default() }).unwrap();
    let plain = start
        .with(ImmDt { immediate: 77, ..Default::default() })
        .unwrap()
        .set(Bth::ack_req, false)
        .unwrap();
    let stamped = plain.with(Bits { ts: true, ..Default::default() }).unwrap();
    assert_error(stamped.to_vec(b""), "tseth: opcode 0xcb needs this header");
    let tseth = Tseth { tx_timestamp: 3, ..Default::default() };
    assert_error(
        plain.with(tseth).unwrap().to_vec(b""),
        "tseth: is given, but its condition on `ts` does not hold",
    );

    let message = distinct_bytes(1, 601);
    for (ts, builder) in [(0, plain), (1, stamped.with(tseth).unwrap())] {
        let segments =
            builder.segments(&message, Mtu::MTU_256).unwrap().map(|it| it.to_vec().unwrap());
        let expected = [(0xc6, 0xff_ffff), (0xc7, 0), (0xc9, 1)].into_iter().zip(0..).map(
            |((opcode, psn), index)| {
                let fields = [
                    ("bth.ts", ts),
                    ("meth.msn", 5),
                    ("tseth.tx_timestamp", 3),
                    ("tseth.ftype", 1),
                    ("reth.va", 0x1000 + 256 * index),
                    ("reth.r_key", 9),
                    ("reth.dma_length", 601),
                    ("immdt.immediate", 77),
                ];
                let payload = message.chunks(256).nth(index as usize).unwrap().to_vec();
                Wire { payload, ..Wire::new(opcode, psn, &fields) }.bytes()
            },
        );
        assert_eq!(Vec::from_iter(segments), Vec::from_iter(expected.clone()));
        assert!(expected.into_iter().all(|frame| parse(&frame).verify().strict().is_good()));
    }
}

#[test]
fn a_write_is_patched_past_an_absent_header_and_acknowledged_in_kind() {
    let fields = |rtx, r_key| [("bth.rtx", rtx), ("reth.r_key", r_key)];
    let mut frame = Wire::new(0xca, 7, &fields(0, 1)).bytes();
    let mut packet = Dialect::MRC.parse_mut(Link::Ethernet, &mut frame).unwrap();
    packet.update(Bits::rtx, true).unwrap();
    packet.update(Reth::r_key, 2).unwrap();
    assert_eq!(packet.update(Tseth::tsr, true).unwrap_err().kind(), ErrorKind::NoSuchHeader);
    assert_eq!(frame, Wire::new(0xca, 7, &fields(1, 2)).bytes());

    let ack = parse(&frame).acknowledge(0x12, 7, Syndrome(0x1f), 1).unwrap().to_vec(b"").unwrap();
    assert_eq!(
        ack[14..],
        Wire::new(0xd1, 7, &[("aeth.syndrome", 0x1f), ("aeth.msn", 1)]).bytes()[14..]
    );
    assert!(parse(&ack).header::<Aeth>().is_ok() && parse(&ack).header::<Udp>().is_ok());
    assert!(parse(&ack).acknowledge(0x11, 7, Syndrome(0x1f), 1).is_err());
}

#[test]
fn a_sack_is_shown_as_ranges_that_end_where_psns_wrap() {
    let shown = |cack, offset, bitmap| {
        let fields =
            [("seth.cack_psn", cack), ("seth.sack_offset", offset), ("seth.sack_bitmap", bitmap)];
        let line =
            ibpack("decode --dialect mrc", hex(&Wire::new(0xdc, cack, &fields).bytes())).ok();
        line.split_once(" cack ").unwrap().1.trim_end_matches(" len 0 good").to_owned()
    };
    assert_eq!(shown(99, 2, 0b1_0111), "99 sack 101-103,105");
    assert_eq!(shown(99, 0xfffe, 1 << 63 | 1), "99 sack 97,160");
    assert_eq!(shown(0xff_fffd, 1, u64::MAX), "16777213 sack 16777214-16777215,0-61");
    assert_eq!(shown(99, 1, 0), "99");
}

#[test]
fn without_the_dialect_its_opcodes_or_its_port_draw_one_hint() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mrc.pcap");
    let on = |port| Wire { ports: [49152, port], ..Wire::new(0xca, 7, &[]) }.bytes();
    for ports in [[4791; 2], [4971; 2], [4791, 4971]] {
        std::fs::write(&file, write_capture(Link::Ethernet, &ports.map(on))).unwrap();
        for command in ["verify", "decode", "flows"] {
            let run = ibpack(&format!("{command} {}", file.display()), "");
            assert_eq!(run.stderr.matches("--dialect mrc").count(), 1, "{command}: {}", run.stderr);
            let run = ibpack(&format!("{command} --dialect mrc {}", file.display()), "");
            assert_eq!((run.status, run.stderr.as_str()), (0, ""));
        }
    }
    let others = ibpack("build rocev2-ipv4 bth.opcode=0xc0", "").ok();
    assert_eq!(ibpack("verify", others).stderr, "");
}

/// Two messages of three packets, sprayed over three paths. One packet is trimmed, and one is lost.
fn sprayed(acknowledged: u64) -> Vec<Vec<u8>> {
    let first = 0xff_fffe;
    let write = |index: u64, rtx| {
        let wire =
            Wire::new(0xc6 + (index % 3) as u8, (first + index) % (1 << 24), &[("bth.rtx", rtx)]);
        Wire { payload: vec![1; 256], ports: [50000 + (index + rtx) as u16 % 3, 4971], ..wire }
    };
    let qps = [
        ("seth.spdcid", 0x12),
        ("seth.dpdcid", 0x11),
        ("neth.spdcid", 0x12),
        ("neth.dpdcid", 0x11),
    ];
    let nack = |reason, psn| Wire::new(0xdd, psn, &[&qps[..], &[("neth.reason", reason)]].concat());
    vec![
        write(1, 0).bytes(),
        write(0, 0).bytes(),
        write(2, 0).trimmed(32),
        write(5, 0).bytes(),
        Wire { udp_length: Some(300), ..nack(1, 0) }.bytes(),
        write(3, 0).bytes(),
        Wire::new(0xdc, 0xff_ffff, &qps).bytes(),
        nack(7, 1).bytes(),
        Wire::new(0xde, 0, &[]).bytes(),
        write(2, 1).bytes(),
        write(4, 1).bytes(),
        write(3, 1).bytes(),
        Wire::new(0xd1, acknowledged, &[("aeth.syndrome", 0x1f)]).bytes(),
    ]
}

#[test]
fn flows_counts_what_multipath_does_and_finds_no_fault_in_disorder() {
    let flows = |frames: &[Vec<u8>]| {
        let run = ibpack("flows --dialect mrc --json", write_capture(Link::Ethernet, frames));
        run.ok();
        run.json()
    };
    let keys = [
        "transport",
        "peer_qp",
        "outcome",
        "requests",
        "resent",
        "bytes",
        "missing_psns",
        "naks",
        "acks",
        "mrc",
    ];
    let row = |flow: &serde_json::Value| json!(keys.map(|key| &flow[key]));
    let nacks = |count| {
        json!({
            "trimmed": count, "trimmed_at_last_hop": 0, "no_bitmap": 0, "no_packet_buffer": count,
            "no_resource": 0, "psn_outside_window": 0, "unexpected_event": 0,
        })
    };
    let [asker, answerer] = &flows(&sprayed(3))[..] else { panic!() };
    let counts = json!({"paths": 3, "trimmed": 1, "sacks": 0, "nacks": nacks(0), "probes": 1});
    assert_eq!(row(asker), json!(["mrc", 0x12, "complete", 8, 3, 1536, 0, 0, 0, counts]));
    let counts = json!({"paths": 0, "trimmed": 0, "sacks": 1, "nacks": nacks(1), "probes": 0});
    assert_eq!(row(answerer), json!(["mrc", 0x11, null, 0, 0, 0, 0, 2, 1, counts]));
    assert_eq!(
        [&asker["messages"]["write"], &asker["mtu"], &asker["violation_count"]],
        [2, 256, 0]
    );
    assert_eq!(asker["events"], json!([]));

    assert_eq!(flows(&sprayed(0))[0]["outcome"], "open");
    let early = &flows(&sprayed(3)[..9])[0];
    assert_eq!([&early["missing_psns"], &early["messages"]["write"]], [2, 1]);
    let text = ibpack("flows --dialect mrc", write_capture(Link::Ethernet, &sprayed(3))).ok();
    assert!(
        text.contains("1 trimmed packet, 3 resends") && text.contains("1 NACK (trimmed)"),
        "{text}"
    );
}

fn flows_of(frames: &[Vec<u8>], keys: &[&str]) -> serde_json::Value {
    let flows = ibpack("flows --dialect mrc --json", write_capture(Link::Ethernet, frames)).json();
    let row =
        |flow: &serde_json::Value| Vec::from_iter(keys.iter().map(|it| flow.pointer(it).cloned()));
    json!(Vec::from_iter(flows.iter().map(row)))
}

#[test]
fn acks_alone_pair_flows_by_their_psns_and_a_far_psn_starts_anew() {
    let write = |qp, psn| Wire::new(0xca, psn, &[("qp", qp)]).bytes();
    let ack = |qp, psn, syndrome| {
        Wire::new(0xd1, psn, &[("qp", qp), ("aeth.syndrome", syndrome)]).bytes()
    };
    let keys = ["/dest_qp", "/peer_qp", "/outcome", "/events/0/kind", "/notes/0/kind"];
    assert_eq!(
        flows_of(&[write(0, 10), write(16, 5000), ack(16, 5000, 0x62), ack(0, 10, 0x1f)], &keys),
        json!([
            [0x11, 0x12, "complete", null, null],
            [0x21, 0x22, "failed", "fatal_nak", null],
            [0x22, 0x21, null, null, null],
            [0x12, 0x11, null, null, null]
        ])
    );
    assert_eq!(
        flows_of(&[write(0, 10), write(16, 10), ack(0, 10, 0x1f)], &keys[1..]),
        json!([
            [null, "open", null, "unpaired"],
            [null, "open", null, "unpaired"],
            [null, null, null, "unpaired"]
        ])
    );
    let frames = write_capture(Link::Ethernet, &[write(0, 10), write(16, 10), ack(0, 10, 0x1f)]);
    assert_eq!(
        ibpack("flows --dialect mrc --json --pair 0x21:0x12", frames).json()[1]["outcome"],
        "complete"
    );
    assert_eq!(
        flows_of(
            &[write(0, 900_000), ack(0, 900_000, 0x1f), write(0, 5), write(0, 6)],
            &["/outcome", "/missing_psns", "/events/0/kind"]
        ),
        json!([["complete", 0, null], [null, 0, null], ["open", 0, "restart"]])
    );
}

#[test]
fn a_nack_shows_that_a_cut_write_was_trimmed() {
    let write = |psn, rtx| {
        Wire { payload: vec![1; 256], ..Wire::new(0xca, psn, &[("bth.rtx", rtx)]) }.bytes()
    };
    let nack = Wire::new(0xdd, 8, &[("neth.reason", 2)]).bytes();
    let frames = [write(7, 0), write(8, 0)[..74].to_vec(), write(9, 0), nack, write(8, 1)];
    let keys = ["/messages/write", "/bytes", "/missing_psns", "/mrc/trimmed", "/resent"];
    assert_eq!(flows_of(&frames[..3], &keys)[0], json!([3, 768, 0, 0, 0]));
    assert_eq!(flows_of(&frames[..4], &keys)[0], json!([2, 512, 1, 1, 0]));
    assert_eq!(flows_of(&frames, &keys)[0], json!([3, 768, 0, 1, 1]));
}

#[test]
fn a_trimmed_write_passes_no_command_unless_that_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let write = Wire { payload: vec![1; 256], ..Wire::new(0xca, 7, &[]) };
    let plain = unhex(&ibpack("build rocev2-ipv4", "").ok());
    std::fs::write(
        folder.path().join("t.pcap"),
        write_capture(Link::Ethernet, &[plain, write.trimmed(32)]),
    )
    .unwrap();
    let status = |arguments: String| crate::cli::ibpack_in(folder.path(), &arguments, "").status;
    for command in ["verify t.pcap", "diff t.pcap t.pcap"] {
        assert_eq!(status(format!("{command} --dialect mrc")), 1, "{command}");
        assert_eq!(status(format!("{command} --dialect mrc --allow-unknown")), 0, "{command}");
    }
    assert_eq!(status("verify t.pcap".into()), 1);
}

#[test]
fn outer_addresses_choose_a_path_and_do_not_part_a_flow() {
    let frames = [(7, 1), (8, 2), (9, 1)].map(|(psn, hop)| {
        let inner = Wire::new(0xca, psn, &[]).bytes().split_off(14);
        let addresses = format!("{:032x} fc00{hop:028x}", 1);
        let outer = format!(
            "020000000002 020000000001 86dd 60000000 {:04x} 04 40 {addresses}",
            inner.len()
        );
        [unhex(&outer), inner].concat()
    });
    let flows = ibpack("flows --dialect mrc --json", write_capture(Link::Ethernet, &frames)).json();
    assert_eq!(
        json!([flows.len(), flows[0]["mrc"]["paths"], flows[0]["messages"]["write"]]),
        json!([1, 2, 3])
    );
}

#[test]
fn a_stored_table_keeps_a_name_that_mrc_has_too() {
    let folder = tempfile::tempdir().unwrap();
    let table = r#"{"name":"meth","size":4,"order":"network","fields":[{"name":"own","offset":0,"width":32}]}"#;
    std::fs::write(folder.path().join("old.json"), table).unwrap();
    let unpack = |options| {
        crate::cli::ibpack_in(folder.path(), &format!("unpack meth {options}"), "00000007").ok()
    };
    assert!(unpack("--tables old.json").contains("own") && unpack("").contains("msn"));
    let run = |arguments: &str| {
        crate::cli::ibpack_in(folder.path(), &format!("{arguments} --tables old.json"), "")
    };
    run("layouts --c --dialect mrc")
        .fails_with("the dialect has another table that is called `meth`");
    let alike = table.replace(r#"32}"#, r#"16},{"name":"other","offset":16,"width":16}"#);
    std::fs::write(folder.path().join("old.json"), alike).unwrap();
    run("generate rocev2-ipv4 --extension 0xca=meth").ok();
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn captured_fields_are_equal_to_the_bits_of_another_implementation() {
    let path = crate::captures::folder().join("../mrc/ocs-transport-vectors.pcap");
    let frames = crate::cli::frames_in(&path);
    let verdicts = Vec::from_iter(frames.iter().map(|(_, frame)| parse(frame).verify().verdict()));
    assert_eq!(verdicts, [[Verdict::Good; 7].as_slice(), &[Verdict::Trimmed]].concat());
    for (_, frame) in &frames[..7] {
        let mut at = 54;
        let (_, headers) = OPCODES.iter().find(|it| it.0 == frame[42]).unwrap();
        for (name, size, rows) in *headers {
            for (row, offset, width) in *rows {
                let name = inspect::FieldName::parse_in(Dialect::MRC, &format!("{name}.{row}"));
                let expected =
                    Value::Int(model::get(Order::Network, &frame[at..], *offset, *width));
                assert_eq!(name.unwrap().find(&parse(frame)).unwrap().value(), expected);
            }
            at += size;
        }
    }
}
