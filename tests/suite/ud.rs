//! `UdHeader` against what Linux writes.

use ibpack::header::*;
use ibpack::inspect::{self, FieldName};
use ibpack::packet::{Envelope, Link, Packet, UdHeader, Vlans};
use ibpack::table::Value;
use serde_json::Value as Json;

use crate::support::*;

/// Initialises a header for the vector, and then makes the caller's edits.
fn header_for(vector: &Json, payload_len: usize) -> UdHeader {
    let set = vector["set"].as_object().unwrap();
    let framing = *Framing::ALL.iter().find(|framing| vector["framing"] == framing.name()).unwrap();
    let vlans =
        if set.contains_key("vlan.vid") { Vlans::One(Vlan::default()) } else { Vlans::None };
    let envelope = Envelope::new(framing).with_vlans(vlans).unwrap();
    let header =
        UdHeader::new(envelope, set.get("immdt.immediate").map(|_| 0), payload_len).unwrap();
    let mut bytes = vec![0; header.size() + 4];
    header.pack_verbatim(&mut bytes).unwrap();
    for (name, json) in set {
        let name = FieldName::parse(name).unwrap();
        let at = name.find(&Packet::parse(framing.into(), &bytes).unwrap()).unwrap().table_offset();
        name.layout().set(name.row(), &mut bytes[at..], value_of(name.field(), json)).unwrap();
    }
    UdHeader::unpack(framing.into(), &bytes).unwrap()
}

#[test]
fn equals_linux_where_linux_is_right_and_differs_in_the_listed_fields() {
    let (vectors, mut equal) = (jsonl("ud-linux.jsonl"), 0);
    for vector in &vectors {
        let payload: Vec<u8> =
            (0..vector["payload_len"].as_u64().unwrap()).map(|at| (at % 251) as u8).collect();
        let (header, right) = (header_for(vector, payload.len()), hex_in(vector, "header"));
        let mut buf = vec![0xee; 4300];
        let size = header.pack(payload.len(), &mut buf).unwrap();
        assert_eq!(buf[..size], right);
        let len = header.pack_packet(&payload, &mut buf).unwrap();
        assert_eq!(buf[..len], [&right[..], &payload, &hex_in(vector, "trailer")].concat());

        let linux = hex_in(vector, "linux_header");
        equal += usize::from(linux == right);
        let ours = Packet::parse(header.envelope.framing().into(), &buf[..len]).unwrap();
        let differing =
            inspect::fields(&ours).filter(|field| field.span().end <= size).filter_map(|field| {
                match field
                    .name()
                    .layout()
                    .get(field.name().row(), &linux[field.table_offset()..])
                    .unwrap()
                {
                    same if same == field.value() => None,
                    Value::Int(theirs) => Some((field.name().to_string(), Json::from(theirs))),
                    other => panic!("{} differs: {other}", field.name()),
                }
            });
        assert_eq!(Json::Object(differing.collect()), vector["linux_differs"]);
    }
    assert_eq!((vectors.len(), equal), (112, 40));
}

#[test]
fn edits_after_init_leave_nothing_stale() {
    let mut header = UdHeader::new(envelope(Framing::RoceV2Ipv4), None, 256).unwrap();
    header.immdt = Some(ImmDt { immediate: 1, ..Default::default() });
    let Envelope::RoceV2Ipv4 { vlans, ipv4, .. } = &mut header.envelope else { unreachable!() };
    (*vlans, ipv4.ttl) = (Vlans::One(Vlan::default()), 3);
    let mut buf = [0; 128];
    let len = header.pack_packet(b"hello", &mut buf).unwrap();
    let packet = Packet::parse(Link::Ethernet, &buf[..len]).unwrap();
    assert!(packet.verify().is_good());
    assert_eq!(
        (packet.payload(), packet.header().ok(), &buf[12..18]),
        (&b"hello"[..], header.immdt, &[0x81, 0, 0, 0, 8, 0][..])
    );
}

#[test]
fn bad_input_names_the_header_and_the_field() {
    let refusal = |framing: Framing, at: usize, byte: u8| {
        let mut frame = pack(&sample(framing, Opcode::UD_SEND_ONLY), b"");
        frame[at] = byte;
        let error = UdHeader::unpack(framing.into(), &frame).unwrap_err();
        assert!(
            (at - usize::from(at > 0)..=at).contains(&error.offset()),
            "{error} at {}",
            error.offset()
        );
        error.to_string()
    };
    assert_eq!(refusal(Framing::IbLocal, 0, 1), "lrh.lver: is 0x1, but must be 0x0");
    assert_eq!(refusal(Framing::IbLocal, 1, 1), "lrh.lnh: 1 is not allowed here");
    assert_eq!(refusal(Framing::IbLocal, 8, 4), "bth.opcode: 0x04 is not a UD opcode");
    assert_eq!(refusal(Framing::IbLocal, 9, 1), "bth.tver: is 0x1, but must be 0x0");
    assert_eq!(refusal(Framing::IbGlobal, 8, 0x40), "grh.ip_version: is 0x4, but must be 0x6");
    assert_eq!(refusal(Framing::RoceV1, 20, 17), "grh.next_header: is 0x11, but must be 0x1b");
    assert_eq!(
        refusal(Framing::RoceV1, 13, 0),
        "eth.ethertype: 35072 (0x8900) is not RDMA traffic"
    );
    assert_eq!(refusal(Framing::RoceV2Ipv4, 14, 0x55), "ipv4.version: is 0x5, but must be 0x4");
    assert_eq!(refusal(Framing::RoceV2Ipv4, 14, 0x44), "ipv4.ihl: is 0x4, but must be 0x5");
    assert_eq!(refusal(Framing::RoceV2Ipv4, 23, 6), "ipv4.protocol: 6 (0x6) is not RDMA traffic");
    assert_eq!(refusal(Framing::RoceV2Ipv6, 14, 0x40), "ipv6.version: is 0x4, but must be 0x6");
    assert_eq!(
        refusal(Framing::RoceV2Ipv6, 57, 0),
        "udp.dst_port: 4608 (0x1200) is not RDMA traffic"
    );

    let frame = pack(&sample(Framing::IbGlobal, Opcode::UD_SEND_ONLY_WITH_IMMEDIATE), b"");
    assert_error(
        UdHeader::unpack(Link::InfiniBand, &frame[..70]),
        "immdt: needs 4 bytes from byte 68, but there are only 2",
    );
    assert_error(
        UdHeader::new(envelope(Framing::IbLocal), None, 8157),
        "lrh.pkt_len: 2048 (0x800) does not fit in 11 bits",
    );
    assert!(UdHeader::new(envelope(Framing::IbLocal), None, 8156).is_ok());
    assert!(
        Framing::ALL
            .iter()
            .all(|&framing| UdHeader::new(envelope(framing), None, usize::MAX).is_err())
    );
}

#[test]
fn a_failed_pack_writes_nothing() {
    let good = UdHeader::new(envelope(Framing::RoceV1), None, 0).unwrap();
    let wide = UdHeader { deth: Deth { src_qp: 1 << 24, ..good.deth }, ..good };
    let not_ud = UdHeader { bth: Bth::default(), ..good };
    let mut buf = [0xaa; 128];
    for result in
        [wide.pack(0, &mut buf), wide.pack_packet(b"", &mut buf), wide.pack_verbatim(&mut buf)]
    {
        assert_eq!(
            (result.unwrap_err().field(), result.unwrap_err().offset()),
            (Some("src_qp"), 71)
        );
    }
    assert_error(not_ud.pack(0, &mut buf), "bth.opcode: 0x04 is not a UD opcode");
    assert_error(
        good.pack_verbatim(&mut buf[..73]),
        "deth: needs 8 bytes from byte 66, but there are only 7",
    );
    assert_error(
        good.pack_packet(b"", &mut buf[..77]),
        "packet: needs 78 bytes, but there are only 77",
    );
    assert!(good.pack(0, &mut buf[..73]).is_err());
    assert_eq!(buf, [0xaa; 128]);
}
