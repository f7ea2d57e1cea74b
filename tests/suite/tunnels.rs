//! Packets inside tunnels, against frames that Scapy made.

use ibpack::golden::Golden;
use ibpack::header::{Bth, Framing, Opcode};
use ibpack::inspect::{FieldName, Sections};
use ibpack::packet::{Dialect, Link, Packet, ProblemKind, Verdict};
use ibpack::table::Value;
use ibpack::tunnel::{self, Inner, MAX_DEPTH, Skipped};
use serde_json::json;

use crate::cli::{ibpack, write_capture};
use crate::support::*;

fn find(frame: &[u8]) -> Result<Inner<'_>, Skipped> {
    tunnel::find(Dialect::STANDARD, Link::Ethernet, frame)
}

fn frames(name: &str) -> [Vec<u8>; 2] {
    let case = jsonl("tunnels.jsonl").into_iter().find(|case| case["name"] == name).unwrap();
    ["psn_7", "psn_9"].map(|key| hex_in(&case, key))
}

fn ethernet(rest: &str) -> Vec<u8> {
    unhex(&format!("020000000002 020000000001 {rest}"))
}

#[test]
fn each_tunnel_gives_its_packet_and_its_own_fields() {
    for case in jsonl("tunnels.jsonl") {
        let frame = hex_in(&case, "psn_7");
        let inner = find(&frame).unwrap_or_else(|skipped| panic!("{}: {skipped}", case["name"]));
        let (packet, tunnels) =
            (inner.packet(), Vec::from_iter(inner.tunnels().map(|it| it.name())));
        assert_eq!(json!(tunnels), case["tunnels"], "{}", case["name"]);
        assert_eq!(
            (packet.header::<Bth>().unwrap().psn, packet.payload()),
            (7, &b"hello, world"[..])
        );
        assert!(packet.verify().is_good() && Packet::parse(Link::Ethernet, &frame).is_err());
        for (name, value) in case["outer"].as_object().unwrap() {
            let found = FieldName::parse(&format!("outer.{name}")).unwrap().find_in_frame(&inner);
            assert_eq!(found.unwrap().value(), Value::Int(value.as_u64().unwrap()), "{name}");
        }
        crate::properties::tunnels::check(Link::Ethernet, &frame);
    }
}

#[test]
fn every_command_sees_the_inner_packet() {
    let cases = jsonl("tunnels.jsonl");
    let [old, new] =
        ["psn_7", "psn_9"].map(|key| Vec::from_iter(cases.iter().map(|it| hex_in(it, key))));
    let capture = write_capture(Link::Ethernet, &old);
    // With no blank lines, only the outer lengths say where each frame ends.
    let text: String = old.concat().chunks(30).map(|row| hex(row) + "\n").collect();
    for input in [&capture[..], text.as_bytes()] {
        assert_eq!(ibpack("verify --strict --json", input).json()[0]["good"], cases.len());
    }
    for (line, case) in ibpack("decode --json", &capture).json().iter().zip(&cases) {
        let tunnels = Some(&case["tunnels"]).filter(|tunnels| **tunnels != json!([]));
        assert_eq!(
            (line.get("tunnels"), &line["fields"]["ipv4.src"]),
            (tunnels, &json!("192.0.2.1"))
        );
    }
    let fixed = ibpack("fix -o - --set bth.psn=9", &capture).stdout;
    assert!(fixed == write_capture(Link::Ethernet, &new));

    let nested = hex(&frames("a mirror of an overlay")[0]);
    assert!(
        ibpack("decode", &nested).ok().starts_with("1 [erspan2] [vxlan] rocev2-ipv4 192.0.2.1 > ")
    );
    assert!(ibpack("decode -v", &nested).ok().contains("outer.vxlan.vni = 1193046\n"));
    let moved = ibpack("fix -o - --set outer.vxlan.vni=5 --set outer.ipv4.ttl=3", &nested).ok();
    let columns = "decode --fields tunnels,outer.vxlan.vni,outer.ipv4.ttl,ipv4.ttl,icrc";
    assert_eq!(ibpack(columns, &moved).ok(), "erspan2,vxlan\t5\t3\t64\tgood");
}

#[test]
fn a_golden_test_names_what_differs_around_the_packet() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("overlay.hex");
    let ([old, new], golden) = (frames("vxlan"), Golden::packets(Link::Ethernet).bless(false));
    golden.clone().bless(true).assert(&path, &old);
    assert!(std::fs::read_to_string(&path).unwrap().contains("# outer.vxlan vni=1193046\n"));
    let report =
        |golden: &Golden, frame: &[u8]| golden.check(&path, frame).unwrap_err().to_string();
    assert!(report(&golden, &new).contains("  bth.psn: 7 -> 9\n  consequences:\n    icrc"));

    // The outer checksum may follow an ignored field, but has to stay right.
    let ignoring = golden.clone().ignore(["bth.psn"]);
    ignoring.assert(&path, &new);
    let stale = [&old[..50], &new[50..]].concat();
    let mut wrong = new.clone();
    wrong[40] ^= 1;
    assert!(report(&ignoring, &wrong).contains("outer.udp.checksum: "));
    ignoring.clone().ignore(["outer.udp"]).assert(&path, &stale);

    wrong[48] ^= 1;
    assert!(report(&ignoring, &wrong).contains("outer.vxlan.vni: 1193046 -> 1193047\n"));
    assert!(report(&golden, &old[50..]).contains("outer.vxlan: present -> absent"));
    assert!(report(&golden, &[&old[..], &[1]].concat()).contains("outer.trailer: absent -> 0x01"));
    golden.ignore(["outer"]).assert(&path, &old[50..]);
}

#[test]
fn what_is_not_rdma_is_counted_by_kind() {
    let [vxlan, _] = frames("vxlan");
    let changed =
        |at: usize, bytes: &[u8]| [&vxlan[..at], bytes, &vxlan[at + bytes.len()..]].concat();
    let others = [
        (ethernet("8808 0001 ffff"), Skipped::Pause),
        (ethernet("8808 0101 0008"), Skipped::Pfc),
        (ethernet("8100 0001 8847 00001140"), Skipped::Mpls),
        (changed(36, &6635_u16.to_be_bytes()), Skipped::Mpls),
        (changed(36, &[0, 53]), Skipped::Udp),
        (changed(20, &[0, 9]), Skipped::Fragment),
        (changed(62, &[8, 6]), Skipped::EtherType(0x0806)),
        (changed(23, &[47]), Skipped::UnknownTunnel),
        (changed(16, &[0, 40]), Skipped::TooShort),
    ];
    for (frame, kind) in &others {
        assert_eq!(find(frame).err(), Some(*kind));
    }
    let verify = |arguments: &str, frames: Vec<Vec<u8>>| {
        ibpack(arguments, write_capture(Link::Ethernet, &[frames, vec![vxlan.clone()]].concat()))
    };
    // The last six still hold the packet, and so are no other traffic.
    let hiding = Vec::from_iter(others.map(|(frame, _)| frame));
    let run = verify("verify --json", hiding.clone());
    assert_eq!(
        (run.status, &run.json()[0]["skipped"]),
        (1, &json!({"mpls": 1, "pause": 1, "pfc": 1}))
    );

    let mut empty = hiding[..8].to_vec();
    empty.iter_mut().for_each(|frame| frame.iter_mut().skip(64).for_each(|byte| *byte = 0));
    assert_eq!(
        verify("verify --json", empty.clone()).json()[0]["skipped"],
        json!({"arp": 1, "fragment": 1, "mpls": 2, "pause": 1, "pfc": 1, "udp": 1, "unknown_tunnel": 1})
    );
    let summary = verify("verify", empty).ok();
    assert!(summary.contains("1 good, 0 bad, 0 unknown; skipped 2 MPLS frames, "), "{summary}");
    assert!(summary.contains("1 pause frame, 1 PFC pause frame"), "{summary}");
}

#[test]
fn an_outer_length_ends_the_inner_packet() {
    let [mut frame, _] = frames("erspan2");
    frame[17] -= 4;
    let inner = find(&frame).unwrap();
    assert_eq!(inner.packet().verify().verdict(), Verdict::Cut);
    assert_eq!(Sections::from(inner).iter().last().unwrap().to_string(), "outer.trailer");
}

#[test]
fn depth_has_a_limit_and_tags_have_none() {
    let [plain, _] = frames("ipv4 in ipv4");
    let nested = |depth: usize| {
        let mut outer = plain[14..34].to_vec();
        outer[2..4].fill(0);
        [&plain[..14], &outer.repeat(depth), &plain[34..]].concat()
    };
    assert_eq!(find(&nested(MAX_DEPTH)).unwrap().tunnels().count(), MAX_DEPTH);
    assert_eq!(find(&nested(MAX_DEPTH + 1)).err(), Some(Skipped::TooDeep));

    let tagged = [&plain[..12], &[0x81, 0, 0, 5].repeat(10_000), &[8, 0], &plain[34..]].concat();
    assert!(find(&tagged).unwrap().packet().verify().is_good());
    crate::properties::tunnels::check(Link::Ethernet, &tagged);
}

#[test]
fn an_ipv6_extension_header_before_roce_is_a_problem() {
    let plain = pack(&sample(Framing::RoceV2Ipv6, Opcode::RC_SEND_ONLY), b"data");
    let with_options = |units: u8| {
        let options = [vec![17, units], vec![0; 6 + 8 * usize::from(units)]].concat();
        let mut frame = [&plain[..54], &options, &plain[54..]].concat();
        let len = frame.len() as u16 - 54;
        frame[18..21].copy_from_slice(&[&len.to_be_bytes()[..], &[60]].concat());
        frame
    };
    let frame = with_options(0);
    let packet = find(&frame).unwrap().packet();
    let kinds = Vec::from_iter(packet.verify().problems().map(|problem| problem.kind));
    assert_eq!((kinds, packet.verify().icrc_is_right()), (vec![ProblemKind::NextHeader], None));
    assert!(packet.payload() == b"data" && packet.envelope().is_err());

    let run = ibpack("verify", hex(&frame));
    assert!(run.status == 1 && run.text().contains("RoCEv2 allows no IPv6 extension header"));
    assert_eq!(ibpack("fix -o -", hex(&frame)).ok(), hex(&frame));
    assert_eq!(find(&with_options(40)).err(), Some(Skipped::Ipv6Extensions));
}

#[test]
fn a_checksum_that_cannot_be_computed_stays_right() {
    // An offloaded send has an IP length of 0, and a route of type 0 hides its destination.
    for (name, at, byte) in [("vxlan", 17, 0), ("vxlan on a route", 64, 0)] {
        let [mut old, mut new] = frames(name);
        (old[at], new[at]) = (byte, byte);
        let fixed =
            ibpack("fix -o - --set bth.psn=9", write_capture(Link::Ethernet, &[old])).stdout;
        assert!(fixed.ends_with(&new[34..]), "{name}");
    }
}

#[test]
fn an_outer_fcs_follows_an_ignored_field_and_a_third_tag_counts() {
    let [old, new] = frames("vxlan").map(|frame| {
        let fcs = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&frame);
        [&frame[..], &fcs.to_le_bytes()].concat()
    });
    let folder = tempfile::tempdir().unwrap();
    let (path, golden) =
        (folder.path().join("a.hex"), Golden::packets(Link::Ethernet).ignore(["bth.psn"]));
    golden.clone().bless(true).assert(&path, &old);
    golden.bless(false).assert(&path, &new);

    let [mut tagged, _] = frames("three tags");
    std::fs::write(&path, hex(&tagged)).unwrap();
    tagged[15] = 99;
    let run = ibpack(&format!("diff {} -", path.display()), hex(&tagged));
    assert!(run.status == 1 && run.text().contains("outer.vlan.vid: 1 -> 99"));
}
