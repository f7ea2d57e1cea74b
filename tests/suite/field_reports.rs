//! Faults that people reported against other software: one test for each case in the file.

use ibpack::header::*;
use ibpack::inspect::{Diff, Ignore, Sections};
use ibpack::packet::{GrhArea, Link, Packet, PacketMut};
use ibpack::table::Value;

use crate::support::*;

fn case(id: &str) -> &'static mut [u8] {
    hex_in(jsonl("field-reports.jsonl").iter().find(|case| case["id"] == id).unwrap(), "hex").leak()
}

#[track_caller]
fn expect(link: Link, id: &str, report: &str, payload: &[u8], fields: &[(&str, u64)]) {
    let packet = Packet::parse(link, case(id)).unwrap();
    assert_eq!((&packet.verify().to_string()[..], packet.payload()), (report, payload));
    for &(name, value) in fields {
        assert_eq!(field(&packet, name), Some(Value::Int(value)), "{name}");
    }
}

#[test]
fn unknown_opcode() {
    let report = "bad: bth.opcode is 0x1f, which is reserved";
    expect(
        Link::Ethernet,
        "unknown-opcode",
        report,
        b"abcd",
        &[("bth.dest_qp", 0x11), ("bth.psn", 1)],
    );
    assert_eq!(
        Packet::parse(Link::Ethernet, case("unknown-opcode")).unwrap().verify().icrc_is_right(),
        Some(true)
    );
}

#[test]
fn icrc_before_ip_final() {
    expect(
        Link::Ethernet,
        "icrc-before-ip-final",
        "bad: icrc is 0x3d004ab2, expected 0xd3f8db76",
        b"abcd",
        &[("ipv4.id", 0x1234)],
    );
}

#[test]
fn icrc_ipv6_mask() {
    let fields = [
        ("ipv6.traffic_class", 0x6b),
        ("ipv6.flow_label", 0x12345),
        ("ipv6.hop_limit", 3),
        ("bth.fecn", 1),
    ];
    expect(Link::Ethernet, "icrc-ipv6-mask", "good", b"abcd", &fields);
    let mut packet = PacketMut::parse(Link::Ethernet, case("icrc-ipv6-mask")).unwrap();
    packet.set(Ipv6::traffic_class, 0).and(packet.set(Ipv6::flow_label, 0)).unwrap();
    packet.set(Ipv6::hop_limit, 64).and(packet.set(Bth::fecn, false)).and(packet.repair()).unwrap();
    assert_eq!(packet.to_packet().unwrap().icrc(), Some([0xc9, 0x0f, 0x7d, 0x5f]));
}

#[test]
fn ud_imm_header_chain() {
    let fields = [
        ("vlan.vid", 100),
        ("vlan.pcp", 3),
        ("deth.q_key", 0x1111_1111),
        ("deth.src_qp", 0x22),
        ("immdt.immediate", 0xdead_beef),
        ("bth.pad_count", 3),
        ("ipv6.payload_length", 44),
        ("udp.length", 44),
    ];
    expect(Link::Ethernet, "ud-imm-header-chain", "good", b"hello", &fields);
}

#[test]
fn icrc_not_payload() {
    expect(Link::Ethernet, "icrc-not-payload", "good", b"abcd", &[("udp.length", 36)]);
}

fn gids(id: &str, hint: Option<Framing>) -> Option<String> {
    GrhArea::parse(case(id), hint)
        .unwrap()
        .gids()
        .map(|(source, destination)| format!("{source} {destination}"))
}

const IPV4_GIDS: &str = "::ffff:192.0.2.1 ::ffff:192.0.2.2";

#[test]
fn grh_area_ipv4() {
    assert_eq!(gids("grh-area-ipv4", None).unwrap(), IPV4_GIDS);
    assert!(matches!(
        GrhArea::parse(case("grh-area-ipv4"), None),
        Ok(GrhArea::Ipv4(Ipv4 { ttl: 64, total_length: 56, .. }))
    ));
    assert!(GrhArea::parse(case("grh-area-ipv4"), Some(Framing::RoceV1)).is_err());
    assert!(
        GrhArea::parse(&[0; 40], None).is_err()
            && GrhArea::parse(&case("grh-area-ipv4")[1..], None).is_err()
    );
}

#[test]
fn grh_area_stale() {
    assert_eq!(gids("grh-area-stale", None).unwrap(), IPV4_GIDS);
    let area =
        |framing| GrhArea::parse(&pack(&sample(framing, Opcode::UD_SEND_ONLY), b"")[14..], None);
    assert!(matches!(
        (area(Framing::RoceV1), area(Framing::RoceV2Ipv6)),
        (Ok(GrhArea::Grh(_)), Ok(GrhArea::Ipv6(_)))
    ));
}

#[test]
fn grh_area_zero_csum() {
    assert_eq!(GrhArea::parse(case("grh-area-zero-csum"), None), Ok(GrhArea::Ambiguous));
    assert_eq!(gids("grh-area-zero-csum", Some(Framing::RoceV2Ipv4)).unwrap(), IPV4_GIDS);
    assert!(
        gids("grh-area-zero-csum", Some(Framing::RoceV2Ipv6)).unwrap().starts_with("2001:db8:")
    );
}

#[test]
fn migreq_diff() {
    let mut before = PacketMut::parse(Link::Ethernet, case("migreq-diff")).unwrap();
    before.set(Bth::mig_req, false).and(before.repair()).unwrap();
    let (old, new) = (
        before.to_packet().unwrap().into(),
        Sections::of_frame(Link::Ethernet, case("migreq-diff")),
    );
    let expected = "  bth.mig_req: 0 -> 1\n  consequences:\n    icrc: 0xfe42e29a -> 0x83391950\n";
    assert_eq!(Diff::new(&old, &new, Ignore::default()).to_string(), expected);
}

#[test]
fn fetch_add_layout() {
    let fields = [
        ("atomiceth.va", 0x1000),
        ("atomiceth.r_key", 0x1234),
        ("atomiceth.swap_or_add", 5),
        ("atomiceth.compare", 0),
    ];
    expect(Link::Ethernet, "fetch-add-layout", "good", b"", &fields);
}

#[test]
fn cnp() {
    let fields = [
        ("bth.opcode", 0x81),
        ("bth.becn", 1),
        ("bth.fecn", 0),
        ("bth.dest_qp", 0x11),
        ("ipv4.total_length", 60),
    ];
    expect(Link::Ethernet, "cnp", "good", &[0; 16], &fields);
}

#[test]
fn u24_fields() {
    let bth = Bth::unpack(case("u24-fields")).unwrap();
    assert_eq!(
        (bth.dest_qp, bth.ack_req, bth.psn, psn::add(bth.psn, 1)),
        (0xac_1fbd, true, 0xff_ffff, 0)
    );
    assert!(Bth::psn.set(case("u24-fields"), 0x100_0000).is_err());
}

#[test]
fn native_ib_linktype() {
    let fields = [
        ("lrh.lnh", 2),
        ("lrh.dlid", 2),
        ("lrh.slid", 1),
        ("lrh.pkt_len", 11),
        ("immdt.immediate", 0xdead_beef),
    ];
    expect(Link::InfiniBand, "native-ib-linktype", "good", b"hello", &fields);
}
