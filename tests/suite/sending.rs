//! Prepared headers, sockets, updates, retransmission and the short forms.

use std::time::Duration;

use ibpack::header::*;
use ibpack::mad::{Mad, Method, PathRecord};
use ibpack::packet::{
    Builder, Envelope, Link, Packet, PacketMut, ProblemKind, UdHeader, Verdict, Vlans,
};
use pnet_packet::udp::{self, UdpPacket};

use crate::oracle::model;
use crate::support::*;

const V4: Framing = Framing::RoceV2Ipv4;
const WRITE: Opcode = Opcode::RC_RDMA_WRITE_ONLY;

fn with_udp_checksum() -> Envelope {
    let mut envelope = envelope(V4);
    envelope.header_mut::<Udp>().unwrap().checksum = 1;
    envelope
}

#[test]
fn a_wrong_ihl_moves_nothing_and_the_icrc_is_still_written() {
    let right = pack(&sample(V4, Opcode::RC_SEND_ONLY), b"");
    for ihl in 0..=15 {
        let frame = pack(&sample(V4, Opcode::RC_SEND_ONLY).set(Ipv4::ihl, ihl).unwrap(), b"");
        assert_eq!((frame.len(), frame[14], &frame[26..54]), (58, 0x40 | ihl, &right[26..54]));
        // The model would believe the `ihl`, so the masks are put in by hand.
        let mut covered = [&[0xff; 8], &frame[14..54]].concat();
        [9, 16, 18, 19, 34, 35, 40].into_iter().for_each(|at| covered[at] = 0xff);
        assert_eq!(frame[54..], crc32fast::hash(&covered).to_le_bytes());
    }
}

#[test]
fn a_requested_udp_checksum_survives_every_way_to_a_packet() {
    let envelope = with_udp_checksum();
    let mad = Mad::new(Method::GET, 1, &PathRecord::default()).unwrap();
    let mut of_mad = vec![0; 400];
    let len = mad.pack_packet(&envelope, &mut of_mad).unwrap();
    of_mad.truncate(len);
    for frame in [UdHeader::new(envelope, None, 5).unwrap().to_vec(b"hello").unwrap(), of_mad] {
        let datagram = UdpPacket::new(&frame[34..]).unwrap();
        let right = udp::ipv4_checksum(&datagram, &[192, 0, 2, 1].into(), &[192, 0, 2, 2].into());
        assert_eq!(datagram.get_checksum(), right);
    }
    assert_error(
        sample_in(&envelope, WRITE).prepare().unwrap().pack_headers(0, 4, &mut [0; 128]),
        "udp.checksum: covers the payload, so it must be 0 when only the headers are packed; \
         `UdHeader::pack_packet` and `Prepared::pack` compute it",
    );
}

#[test]
fn a_change_in_the_number_of_tags_brings_the_usual_types() {
    let tag = Vlan { vid: 5, ..Default::default() };
    let types = |envelope: Envelope| hex(&pack(&sample_in(&envelope, WRITE), b"")[12..22]);
    let two = envelope(V4).with_vlans(Vlans::Two(tag, tag)).unwrap();
    let mut one = two.with_vlans(Vlans::One(tag)).unwrap();
    assert_eq!(types(two), "88a80005810000050800");
    assert_eq!(types(one), "8100000508004500003c");
    assert_eq!(types(one.with_vlans(Vlans::Two(tag, tag)).unwrap()), types(two));
    assert!(types(two.with_vlans(Vlans::None).unwrap()).starts_with("080045"));

    one.header_mut::<Eth>().unwrap().ethertype = EtherType::QINQ_LEGACY;
    assert!(types(one.with_vlans(Vlans::One(tag)).unwrap()).starts_with("91000005"));
}

#[test]
fn a_tag_type_that_was_chosen_outlasts_a_change_in_the_number_of_tags() {
    let mut provider = envelope(V4);
    provider.header_mut::<Eth>().unwrap().ethertype = EtherType::QINQ;
    let tagged = provider.with_vlans(Vlans::One(Vlan::default())).unwrap();
    assert_eq!(tagged.header::<Eth>().unwrap().ethertype, EtherType::QINQ);
}

#[test]
fn a_datagram_cannot_start_as_a_fragment() {
    let refusal = |change: fn(&mut Ipv4)| {
        let mut envelope = envelope(V4);
        change(envelope.header_mut().unwrap());
        let error = UdHeader::new(envelope, None, 0).unwrap_err();
        (error.kind(), error.field())
    };
    let fragment = ibpack::ErrorKind::Fragment;
    assert_eq!(refusal(|ip| ip.flags = Ipv4Flags::MORE_FRAGMENTS), (fragment, Some("flags")));
    assert_eq!(refusal(|ip| ip.fragment_offset = 60), (fragment, Some("fragment_offset")));
}

#[test]
fn nothing_that_is_set_goes_unheeded() {
    let send = Builder::new(&envelope(V4), Bth::new(Opcode::RC_SEND_ONLY, 1, 2)).unwrap();
    let mut prepared = send.prepare().unwrap();
    assert_eq!(prepared.set(Bth::psn, 3).unwrap_err().kind(), ibpack::ErrorKind::Derived);
    assert_eq!(prepared.to_vec(2, b"x"), send.to_vec(b"x"));

    let relabelled = send.set(Bth::opcode, Opcode::UC_SEND_ONLY).unwrap();
    let only = relabelled.segments(b"x", Mtu::MTU_256).unwrap().next().unwrap();
    assert_eq!(only.opcode(), Opcode::UC_SEND_ONLY);

    let error = send.starting_at(Link::After(EtherType::IPV6)).unwrap_err();
    assert_eq!((error.kind(), error.field()), (ibpack::ErrorKind::WrongValue, Some("ethertype")));
}

#[test]
fn errors_about_the_inner_tag_name_it() {
    let (tag, wide) = (Vlan::default(), Vlan { vid: 5000, ..Default::default() });
    let two = envelope(V4).with_vlans(Vlans::Two(tag, wide)).unwrap();
    let message = "vlan2.vid: 5000 (0x1388) does not fit in 12 bits";
    assert_error(Builder::new(&two, Bth::default()), message);
    assert_error(UdHeader::new(two, None, 0), message);
    assert_error(
        envelope(Framing::IbLocal).with_vlans(Vlans::Two(tag, tag)),
        "vlan2: this framing and opcode have no such header",
    );
}

#[test]
fn segments_honour_an_opcode_that_was_set_or_refuse_it() {
    let builder = sample(V4, Opcode::RC_SEND_ONLY).set(Bth::opcode, Opcode(0x1f)).unwrap();
    let only = builder.segments(&[0; 256], Mtu::MTU_256).unwrap().next().unwrap();
    assert_eq!(only.to_vec().unwrap()[42], 0x1f);
    assert_error(
        builder.segments(&[0; 257], Mtu::MTU_256),
        "bth.opcode: was set explicitly, but this call has to compute it",
    );
}

#[test]
fn a_new_reth_replaces_a_length_that_was_set() {
    let pinned = sample(V4, WRITE).set(Reth::dma_length, 9).unwrap();
    let length = |builder: Builder| {
        let frame = builder.segments(b"data", Mtu::MTU_256).unwrap().next().unwrap().to_vec();
        hex(&frame.unwrap()[66..70])
    };
    assert_eq!(length(pinned), "00000009");
    assert_eq!(length(pinned.with(Reth::default()).unwrap()), "00000004");
}

#[test]
fn a_requester_goes_back_to_any_packet_of_the_longest_message() {
    // The pages are never touched, so they take no memory.
    let message = vec![0; 1 << 31];
    let builder = sample(V4, WRITE).set(Bth::psn, 0xff_fffe).unwrap();
    let mut segments = builder.segments(&message, Mtu::MTU_256).unwrap();
    let last = (1 << 23) - 1;
    let middle = segments.nth(last - 1).unwrap();
    assert_eq!((middle.opcode(), middle.psn()), (Opcode::RC_RDMA_WRITE_MIDDLE, 0x7f_fffc));
    assert_eq!(
        (middle.offset(), middle.payload().len(), segments.len()),
        ((1 << 31) - 512, 256, 1)
    );
    assert_eq!(segments.next().unwrap().opcode(), Opcode::RC_RDMA_WRITE_LAST);
    assert!(segments.nth(usize::MAX).is_none());
}

#[test]
fn prepared_headers_refuse_what_a_builder_does() {
    let buf = &mut [0; 128];
    for (framing, longest) in [(Framing::IbLocal, 8148), (Framing::IbGlobal, 8108), (V4, 65472)] {
        let prepared = sample(framing, WRITE).prepare().unwrap();
        assert!(prepared.pack_headers(0, longest, buf).is_ok());
        let error = sample(framing, WRITE).to_vec(&vec![0; longest + 1]).unwrap_err();
        assert_eq!(prepared.pack_headers(0, longest + 1, buf), Err(error));
        assert!(prepared.pack_headers(0, usize::MAX, buf).is_err());
    }
    let mut ack = sample(V4, Opcode::RC_ACKNOWLEDGE).prepare().unwrap();
    assert_error(ack.pack_headers(0, 4, buf), "payload: has length 4, but must have 0");
    assert_error(
        ack.pack_headers(0, 0, &mut [0; 57]),
        "headers: needs 58 bytes, but there are only 57",
    );
    assert_error(
        ack.pack(1 << 24, b"", buf),
        "bth.psn: 16777216 (0x1000000) does not fit in 24 bits",
    );
    assert_error(
        Builder::new(&envelope(V4), Bth::new(WRITE, 1, 0)).unwrap().prepare(),
        "reth: opcode 0x0a needs this header",
    );

    ack.set(Aeth::msn, 0xabcdef).unwrap();
    ack.set(Udp::length, 9).unwrap();
    assert_eq!(ack.pack_headers(3, 0, buf), Ok(58));
    assert_eq!(hex(&buf[38..58]), "000900001100ffff00000011000000031fabcdef");
}

#[test]
fn output_cannot_start_where_the_packet_has_nothing() {
    let absent = |header| format!("{header}: this framing and opcode have no such header");
    assert_error(sample(Framing::IbLocal, WRITE).starting_at(Link::Ip), &absent("ip"));
    assert_error(sample(Framing::RoceV1, WRITE).starting_at(Link::Ip), &absent("ip"));
    assert_error(sample(V4, WRITE).starting_at(Link::InfiniBand), &absent("lrh"));
    let from_ip = sample(V4, WRITE).starting_at(Link::Ip).unwrap();
    assert_error(from_ip.starting_at(Link::Ethernet), &absent("eth"));
    assert_error(from_ip.set(Eth::dmac, Mac::default()), &absent("eth"));
}

#[test]
fn a_bare_packet_is_never_good_without_its_envelope() {
    let mut bare = pack(&sample(V4, WRITE), b"hello")[42..].to_vec();
    let packet = Packet::parse(Link::Bth, &bare).unwrap();
    let report = packet.verify();
    assert_eq!((report.to_string(), report.icrc_is_right()), ("unchecked".into(), None));
    assert_eq!((packet.framing(), packet.vcrc(), packet.trailer()), (None, None, &[][..]));
    assert!(packet.verify_in(&envelope(V4)).unwrap().is_good());

    let elsewhere = packet.verify_in(&envelope(V4).reply()).unwrap();
    let kinds: Vec<_> = elsewhere.problems().map(|problem| problem.kind).collect();
    assert_eq!((kinds, elsewhere.icrc_is_right()), (vec![ProblemKind::Icrc], Some(false)));

    let verdict = |len| Packet::parse(Link::Bth, &bare[..len]).unwrap().verify().to_string();
    assert_eq!(verdict(15), "cut");
    assert_eq!(verdict(20), "bad: length is 20, expected at least 32");
    assert_eq!(verdict(39), "bad: length is 39, expected whole words such as 40");
    let no_envelope = "packet: starts at the BTH, so its envelope is not known";
    assert_error(packet.envelope(), no_envelope);
    assert_error(PacketMut::parse(Link::Bth, &mut bare).unwrap().repair(), no_envelope);
    assert_error(
        Packet::parse(Link::Bth, &[0; 65536]),
        "packet: needs 65536 bytes, but at most 65535 fit",
    );
}

#[test]
fn an_update_leaves_a_bad_packet_bad_and_a_cut_one_alone() {
    for envelope in [with_udp_checksum(), envelope(Framing::IbGlobal)] {
        let link = envelope.framing().into();
        let mut frame = pack(&sample_in(&envelope, WRITE), &distinct_bytes(1, 4096));
        frame[1000] ^= 1;
        let before = problems(link, &frame);
        PacketMut::parse(link, &mut frame).unwrap().update(Bth::psn, 8).unwrap();
        assert_eq!((before.len(), problems(link, &frame)), (2, before));

        let mut cut = frame[..200].to_vec();
        assert!(PacketMut::parse(link, &mut cut).unwrap().update(Bth::psn, 9).is_err());
        assert_eq!(cut, frame[..200]);
    }
}

#[test]
fn an_update_reaches_across_the_longest_packet_and_writes_a_checksum_as_given() {
    let mut frame = pack(&sample_in(&with_udp_checksum(), WRITE), &distinct_bytes(2, 65_472));
    let mut packet = PacketMut::parse(Link::Ethernet, &mut frame).unwrap();
    packet.update(Ipv4::src, [198, 51, 100, 7].into()).unwrap();
    assert_eq!(packet.to_packet().unwrap().verify().verdict(), Verdict::Good);
    packet.update(Ipv4::checksum, 0x1234).unwrap();
    packet.update(Udp::checksum, 0x5678).unwrap();
    assert_eq!((hex(&frame[24..26]), hex(&frame[40..42])), ("1234".into(), "5678".into()));
    assert_eq!(frame[frame.len() - 4..], model::icrc(V4, &frame[14..frame.len() - 4]));
}

#[test]
fn an_acknowledgement_has_the_transport_and_the_link_of_its_request() {
    let nak = Syndrome::NAK_PSN_SEQUENCE_ERROR;
    for (request, transport) in [
        (WRITE, "1100ffff0000002200000009 60000003"),
        (Opcode::XRC_SEND_ONLY, "b100ffff0000002200000009 60000003"),
        (Opcode::RD_SEND_ONLY, "5100ffff0000002200000009 00e1e2e3 60000003"),
    ] {
        let frame = pack(&sample(V4, request), b"");
        for (link, start) in [(Link::Ethernet, 0), (Link::Ip, 14)] {
            let packet = Packet::parse(link, &frame[start..]).unwrap();
            let answer = packet.acknowledge(0x22, 9, nak, 3).unwrap().to_vec(b"").unwrap();
            assert_eq!(answer[26 - start..34 - start], [192, 0, 2, 2, 192, 0, 2, 1]);
            assert_eq!(answer[42 - start..answer.len() - 4], unhex(transport));
            assert!(Packet::parse(link, &answer).unwrap().verify().is_good());
        }
    }
    for opcode in
        [Opcode::UD_SEND_ONLY, Opcode::UC_SEND_ONLY, Opcode::RC_ACKNOWLEDGE, Opcode::CNP_IB]
    {
        let frame = pack(&sample(V4, opcode), b"");
        let answer = Packet::parse(Link::Ethernet, &frame).unwrap().acknowledge(0x22, 9, nak, 3);
        assert_eq!(answer.unwrap_err().field(), Some("opcode"));
    }
}

#[test]
fn two_gids_choose_the_ip_version() {
    let [v4, v6] = ["192.0.2.1", "2001:db8::1"].map(|text| text.parse::<Gid>().unwrap());
    let ipv4: Ipv4 = Envelope::roce_v2(v4, "192.0.2.9".parse().unwrap()).unwrap().header().unwrap();
    assert_eq!((ipv4.src.octets(), ipv4.dst.octets()), ([192, 0, 2, 1], [192, 0, 2, 9]));
    assert_eq!(Envelope::roce_v2(v6, v6).unwrap().framing(), Framing::RoceV2Ipv6);
    assert_error(Envelope::roce_v2(v4, v6), "ipv4.dst: the address is of the other IP version");
    assert_error(Envelope::roce_v2(v6, v4), "ipv6.dst: the address is of the other IP version");

    let grh: Grh = Envelope::new(Framing::RoceV1).with_gids(v4, v6).unwrap().header().unwrap();
    assert_eq!((grh.sgid, grh.dgid), (v4, v6));
    assert!(Envelope::new(Framing::IbLocal).with_gids(v6, v6).is_err());
}

#[test]
fn each_opcode_has_the_operation_that_its_name_says() {
    for opcode in (0..=255).map(Opcode) {
        let words = |text: String| text.replace('_', "").to_uppercase();
        match opcode.operation() {
            Some(operation) => {
                assert!(words(opcode.to_string()).contains(&words(format!("{operation:?}"))));
            }
            None => assert_eq!(opcode.name(), None),
        }
    }
}

#[test]
fn the_ack_timeout_doubles_from_4096_nanoseconds() {
    assert_eq!(ack_timeout(0), Ok(None));
    assert_eq!(ack_timeout(1), Ok(Some(Duration::from_nanos(8192))));
    assert_eq!(ack_timeout(31).unwrap().unwrap().as_secs(), 8796);
    assert_error(ack_timeout(32), "ack_timeout: 32 (0x20) does not fit in 5 bits");
}

#[test]
fn every_syndrome_is_named_as_it_decodes() {
    for syndrome in (0..=255).map(Syndrome) {
        let expected = match (syndrome.credits(), syndrome.rnr_wait(), syndrome.nak_code()) {
            (Some(credits), ..) => Some(format!("ACK_CREDITS_{credits}")),
            (_, Some(wait), _) => Some(format!("RNR_NAK_{}_US", wait.as_micros())),
            (.., Some(code)) => code.name().map(|name| format!("NAK_{name}")),
            _ => (syndrome.0 == 0x1f).then(|| "ACK".into()),
        };
        assert_eq!(syndrome.name(), expected.as_deref(), "{:#x}", syndrome.0);
    }
}
