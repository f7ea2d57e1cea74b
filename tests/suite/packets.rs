//! Building, parsing, patching and segmenting.

use ibpack::ErrorKind;
use ibpack::header::*;
use ibpack::inspect::Sections;
use ibpack::packet::{Builder, Link, Packet, PacketMut, ProblemKind, Segment, Verdict, Vlans};
use ibpack::table::Value;
use pnet_packet::ipv4::Ipv4Packet;
use pnet_packet::udp::{self, UdpPacket};

use crate::oracle::model;
use crate::support::*;

/// The sample packet for a row of the opcode list, put together without the library.
fn assemble(framing: Framing, row: &Row, payload: &[u8]) -> Vec<u8> {
    let pad = (4 - payload.len() % 4) % 4;
    let mut body = unhex(&format!("{} {pad}0 ffff 00000011 00000007", row["opcode"]));
    body.extend(row["headers"].split(',').filter(|name| *name != "-").flat_map(extension_bytes));
    body.extend(payload.iter().chain(&[0; 3][..pad]));
    let b = body.len() + 4;
    let addresses = "20010db8000000000000000000000001 20010db8000000000000000000000002";
    let (grh, udp) =
        (format!("60000000 {b:04x} 1b40 {addresses}"), format!("c000 12b7 {:04x} 0000", 8 + b));
    let (ethertype, network) = match framing {
        Framing::IbLocal => ("", format!("0002 0002 {:04x} 0001", (8 + b) / 4)),
        Framing::IbGlobal => ("", format!("0003 0002 {:04x} 0001 {grh}", (48 + b) / 4)),
        Framing::RoceV1 => ("8915", grh),
        Framing::RoceV2Ipv4 => {
            let ip = |sum: u16| {
                format!("4500 {:04x} 0000 4000 4011 {sum:04x} c0000201 c0000202", 28 + b)
            };
            (
                "0800",
                ip(pnet_packet::ipv4::checksum(&Ipv4Packet::new(&unhex(&ip(0))).unwrap())) + &udp,
            )
        }
        _ => ("86dd", format!("60000000 {:04x} 1140 {addresses} {udp}", 8 + b)),
    };
    let mut packet = [unhex(&network), body].concat();
    packet.extend(model::icrc(framing, &packet));
    match ethertype {
        "" => [&packet[..], &model::vcrc(&packet)].concat(),
        _ => [unhex(&format!("020000000002 020000000001 {ethertype}")), packet].concat(),
    }
}

#[test]
fn every_opcode_on_every_framing_equals_an_independent_assembly() {
    for row in tsv(testdata("opcodes.tsv")).iter().filter(|row| row["status"] == "defined") {
        let opcode = Opcode(number(&row["opcode"]) as u8);
        for &framing in Framing::ALL {
            let payload = sample_payload(opcode);
            let frame = pack(&sample(framing, opcode), &payload);
            assert_eq!(
                hex(&frame),
                hex(&assemble(framing, row, &payload)),
                "{opcode} on {framing}"
            );
            let packet = Packet::parse(framing.into(), &frame).unwrap();
            assert!(packet.verify().is_good() && packet.payload() == payload);
            for name in row["headers"].split(',').filter(|name| *name != "-") {
                let section = Sections::from(packet)
                    .iter()
                    .find(|section| section.name() == name.to_lowercase());
                assert_eq!(section.unwrap().bytes(), extension_bytes(name));
            }
        }
    }
}

#[test]
fn the_builder_refuses_what_does_not_fit_the_opcode() {
    let start = |opcode| {
        Builder::new(&envelope(Framing::RoceV1), Bth { opcode, ..Default::default() }).unwrap()
    };
    let mut buf = [0; 128];
    assert_error(
        start(Opcode::RC_SEND_ONLY).with(Reth::default()),
        "reth: this framing and opcode have no such header",
    );
    assert_error(
        start(Opcode::RC_SEND_ONLY).set(Udp::length, 1),
        "udp: this framing and opcode have no such header",
    );
    assert_error(
        start(Opcode::RC_SEND_ONLY).set_vcrc([0; 2]),
        "vcrc: this framing and opcode have no such header",
    );
    assert_error(
        start(Opcode::RC_RDMA_WRITE_ONLY).pack(b"", &mut buf),
        "reth: opcode 0x0a needs this header",
    );
    assert_error(
        start(Opcode::CNP_IB).pack(b"x", &mut buf),
        "payload: has length 1, but must have 0",
    );
    assert_error(
        start(Opcode::RC_SEND_ONLY).set_pad(&[1]).unwrap().pack(b"x", &mut buf),
        "pad: has length 1, but must have 3",
    );
    assert_error(
        start(Opcode::RC_SEND_ONLY).set_by_name("bth", "psn", Value::Int(1 << 24)),
        "bth.psn: 16777216 (0x1000000) does not fit in 24 bits",
    );
    assert!(envelope(Framing::IbLocal).with_vlans(Vlans::One(Vlan::default())).is_err());
    assert_eq!(buf, [0; 128]);
}

#[test]
fn tags_trailers_pad_and_reserved_bits_are_no_problem() {
    let tag = |vid| Vlan { vid, ..Default::default() };
    let tagged = envelope(Framing::RoceV2Ipv4).with_vlans(Vlans::Two(tag(5), tag(0))).unwrap();
    let builder = sample_in(&tagged, Opcode::RC_SEND_ONLY).set_pad(&[0xa1, 0xa2, 0xa3]).unwrap();
    let builder = builder
        .set_by_name("bth", "reserved_65", Value::Int(0x7f))
        .unwrap()
        .set(Udp::src_port, 0)
        .unwrap();
    let frame = [pack(&builder, b"hello"), vec![0xfc; 4]].concat();
    assert_eq!(hex(&frame[12..22]), "88a80005810000000800");
    for (link, start) in [(Link::Ethernet, 0), (Link::After(EtherType::QINQ), 14), (Link::Ip, 22)] {
        let packet = Packet::parse(link, &frame[start..]).unwrap();
        assert!(packet.verify().is_good());
        assert_eq!(
            (packet.payload(), packet.pad(), packet.trailer()),
            (&b"hello"[..], &[0xa1, 0xa2, 0xa3][..], &[0xfc; 4][..])
        );
        assert_eq!(field(&packet, "vlan2.vid"), (link != Link::Ip).then_some(Value::Int(0)));
    }
}

#[test]
fn ipv4_options_are_stepped_over() {
    let mut frame = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"data");
    frame.splice(34..34, [1; 8]);
    (frame[14], frame[17]) = (0x47, frame[17] + 8);
    let end = frame.len() - 4;
    let icrc = model::icrc(Framing::RoceV2Ipv4, &frame[14..end]);
    frame[end..].copy_from_slice(&icrc);
    assert_eq!(problems(Link::Ethernet, &frame), [ProblemKind::Ipv4Checksum]);
    PacketMut::parse(Link::Ethernet, &mut frame).unwrap().repair().unwrap();
    let ip = Ipv4Packet::new(&frame[14..]).unwrap();
    assert_eq!(ip.get_checksum(), pnet_packet::ipv4::checksum(&ip));
    let packet = Packet::parse(Link::Ethernet, &frame).unwrap();
    assert!(packet.verify().is_good() && packet.payload() == b"data");
    assert_error(packet.envelope(), "ipv4.ihl: is 0x7, but must be 0x5");
}

#[test]
fn other_traffic_and_fragments_are_named() {
    let kind = |framing, at: usize, byte| {
        let mut frame = pack(&sample(framing, Opcode::RC_SEND_ONLY), b"");
        frame[at] = byte;
        Packet::parse(Link::Ethernet, &frame).unwrap_err().kind()
    };
    let (v4, v6) = (Framing::RoceV2Ipv4, Framing::RoceV2Ipv6);
    assert_eq!(
        [kind(v4, 13, 6), kind(v4, 23, 6), kind(v4, 37, 0), kind(v6, 20, 58)],
        [ErrorKind::NotRdma; 4]
    );
    assert_eq!([kind(v4, 20, 0x20), kind(v4, 21, 1), kind(v6, 20, 44)], [ErrorKind::Fragment; 3]);
}

#[test]
fn a_raw_packet_yields_its_headers_and_its_vcrc() {
    let mut frame = unhex("0000 0002 0004 0001 0000 0806 61626364");
    frame.extend(model::vcrc(&frame));
    let packet = Packet::parse(Link::InfiniBand, &frame).unwrap();
    assert_eq!((packet.framing(), packet.payload(), packet.icrc()), (None, &b"abcd"[..], None));
    assert_eq!(
        (packet.header::<Rwh>().unwrap().ethertype, packet.verify().is_good()),
        (EtherType::ARP, true)
    );
    assert_eq!(packet.header::<Bth>().unwrap_err().kind(), ErrorKind::NoSuchHeader);
    frame[1] = 1;
    assert_eq!(problems(Link::InfiniBand, &frame), [ProblemKind::LengthTooShort]);
}

#[test]
fn a_cut_packet_yields_the_headers_that_are_there() {
    let frame = pack(&sample(Framing::RoceV1, Opcode::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE), b"hello");
    let packet = Packet::parse(Link::Ethernet, &frame[..84]).unwrap();
    assert_eq!(
        (packet.header::<Reth>().unwrap().r_key, packet.verify().verdict()),
        (0x1234, Verdict::Cut)
    );
    assert_eq!(packet.header::<ImmDt>().unwrap_err().kind(), ErrorKind::ShortBuffer);
    assert_eq!(Packet::parse(Link::Ethernet, &frame[..89]).unwrap().payload(), b"hel");
    assert_error(
        PacketMut::parse(Link::Ethernet, &mut frame.clone()[..89]).unwrap().repair(),
        "packet: needs 98 bytes, but there are only 89",
    );
}

#[test]
fn patching_repairs_and_keeps_a_udp_checksum_of_zero() {
    for (&framing, checksum) in Framing::ALL.iter().flat_map(|framing| [(framing, 0), (framing, 1)])
    {
        let mut envelope = envelope(framing);
        let _ = envelope.header_mut::<Udp>().map(|udp| udp.checksum = checksum);
        let builder = sample_in(&envelope, Opcode::RC_RDMA_WRITE_ONLY);
        let mut frame = pack(&builder, b"hello");
        let mut packet = PacketMut::parse(framing.into(), &mut frame).unwrap();
        packet.set(Reth::r_key, 9).unwrap();
        packet.payload_mut()[0] = b'j';
        assert!(
            packet.set(Deth::q_key, 1).is_err() && !packet.to_packet().unwrap().verify().is_good()
        );
        packet.repair().unwrap();
        let udp = packet.to_packet().unwrap().header::<Udp>().ok();
        assert_eq!(frame, pack(&builder.set(Reth::r_key, 9).unwrap(), b"jello"));
        let right = match envelope {
            _ if checksum == 0 => udp.map(|_| 0),
            ibpack::packet::Envelope::RoceV2Ipv4 { ipv4, .. } => Some(udp::ipv4_checksum(
                &UdpPacket::new(&frame[34..]).unwrap(),
                &ipv4.src,
                &ipv4.dst,
            )),
            ibpack::packet::Envelope::RoceV2Ipv6 { ipv6, .. } => Some(udp::ipv6_checksum(
                &UdpPacket::new(&frame[54..]).unwrap(),
                &ipv6.src,
                &ipv6.dst,
            )),
            _ => None,
        };
        assert_eq!(udp.map(|udp| udp.checksum), right);
    }
}

#[test]
fn a_patched_length_or_opcode_is_judged_as_a_receiver_would() {
    let mut frame = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"abcd");
    let mut packet = PacketMut::parse(Link::Ethernet, &mut frame).unwrap();
    packet.set(Bth::opcode, Opcode::RC_RDMA_WRITE_ONLY).and(packet.repair()).unwrap();
    assert_eq!(
        packet.to_packet().unwrap().verify().to_string(),
        "bad: ipv4.total_length is 48, expected at least 60"
    );
    packet.set(Udp::dst_port, 53).unwrap();
    assert_eq!(packet.to_packet().unwrap_err().kind(), ErrorKind::NotRdma);
}

#[test]
fn a_reply_drops_a_congestion_mark_and_needs_no_ethernet_header() {
    let frame =
        pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY).set(Ipv4::tos, 0x6b).unwrap(), b"");
    let reply = Packet::parse(Link::Ip, &frame[14..]).unwrap().envelope().unwrap().reply();
    assert_eq!(
        (reply.header::<Ipv4>().unwrap().tos, reply.header()),
        (0x6a, Eth::unpack(&[0; 14]))
    );
}

#[test]
fn a_reply_swaps_the_addresses() {
    let reply = envelope(Framing::RoceV2Ipv4).reply();
    assert_eq!(
        (reply.header::<Ipv4>().unwrap().dst.octets(), reply.header::<Eth>().unwrap().dmac.0[5]),
        ([192, 0, 2, 1], 1)
    );
    assert_eq!(envelope(Framing::IbGlobal).reply().header::<Lrh>().unwrap().dlid, 1);
    assert!(
        Framing::ALL.iter().all(|&framing| envelope(framing).reply().reply() == envelope(framing))
    );
}

/// Each packet of a message as "opcode psn flags headers length".
fn segmented(opcode: Opcode, len: usize) -> Vec<String> {
    let message = sample(Framing::IbLocal, opcode).set(Bth::psn, 0xff_ffff).unwrap();
    let message = message.set(Bth::se, true).unwrap().set(Bth::ack_req, true).unwrap();
    let payload = vec![7; len];
    let describe = |segment: Segment<'_>| {
        let mut frame = vec![0xee; segment.packet_len()];
        segment.pack(&mut frame).unwrap();
        let packet = Packet::parse(Link::InfiniBand, &frame).unwrap();
        assert!(
            packet.verify().is_good()
                && packet.header::<Reth>().map_or(true, |reth| reth.dma_length as usize == len)
        );
        let (bth, sections) = (packet.header::<Bth>().unwrap(), Sections::from(packet));
        let extensions = sections.iter().skip(2).filter(|section| section.layout().is_some());
        let extensions: String =
            extensions.map(|section| format!(" {section}:{:02x}", section.bytes()[3])).collect();
        format!(
            "{:02x} {:x} {}{}{extensions} {}",
            bth.opcode.0,
            bth.psn,
            u8::from(bth.se),
            u8::from(bth.ack_req),
            packet.payload().len()
        )
    };
    message.segments(&payload, Mtu::MTU_256).unwrap().map(describe).collect()
}

#[test]
fn segments_put_each_header_and_flag_where_it_belongs() {
    assert_eq!(
        segmented(Opcode::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE, 513),
        ["06 ffffff 00 reth:04 256", "07 0 00 256", "09 1 11 immdt:ef 1"]
    );
    assert_eq!(
        segmented(Opcode::RC_RDMA_READ_RESPONSE_ONLY, 768),
        ["0d ffffff 00 aeth:09 256", "0e 0 00 256", "0f 1 11 aeth:09 256"]
    );
    assert_eq!(
        segmented(Opcode::XRC_SEND_ONLY_WITH_INVALIDATE, 512),
        ["a0 ffffff 00 xrceth:a3 256", "b6 0 11 xrceth:a3 ieth:78 256"]
    );
    assert_eq!(
        segmented(Opcode::RD_SEND_ONLY, 257),
        ["40 ffffff 00 rdeth:e3 deth:44 256", "42 0 11 rdeth:e3 deth:44 1"]
    );
    assert_eq!(segmented(Opcode::UC_RDMA_WRITE_ONLY, 0), ["2a ffffff 11 reth:04 0"]);
    assert_eq!(segmented(Opcode::UD_SEND_ONLY, 256), ["64 ffffff 11 deth:44 256"]);

    let refusal = |opcode| {
        sample(Framing::IbLocal, opcode)
            .segments(&[0; 257], Mtu::MTU_256)
            .map(|segments| segments.len())
    };
    assert_error(
        refusal(Opcode::UD_SEND_ONLY),
        "payload: a packet would carry 257 bytes, more than the MTU of 256",
    );
    assert_error(refusal(Opcode::RC_SEND_LAST), "bth.opcode: 2 is not allowed here");
    assert!(refusal(Opcode(0x30)).is_err() && refusal(Opcode::RC_RDMA_READ_REQUEST).is_err());
}
