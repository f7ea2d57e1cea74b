//! What is left to its defaults makes a packet that a receiver accepts.

use ibpack::ErrorKind;
use ibpack::header::*;
use ibpack::mad::{Class, CmReq, Mad, MadHeader, Method, NodeInfo, NodeRecord, SmpDr};
use ibpack::packet::{Builder, Dialect, Envelope, Link, Packet, UdHeader, Vlans};
use ibpack::table::{Table, Value};
use ibpack::tunnel::{self, Erspan2, Erspan3, Geneve, Gre, Tunnel, Vxlan};

use crate::support::*;

fn left_to_defaults(framing: Framing, opcode: Opcode) -> Builder {
    Builder::new(&Envelope::new(framing), Bth::new(opcode, 0x11, 0)).unwrap().with_defaults()
}

fn header_of<H: PacketHeader>(builder: Builder, payload: &[u8]) -> H {
    Packet::parse(Link::Ethernet, &pack(&builder, payload)).unwrap().header().unwrap()
}

#[test]
fn the_defaults_of_the_wire_headers() {
    let gid = |last| format!("fe80000000000000 000000fffe0000{last}");
    let ip = |last| format!("20010db800000000 00000000000000{last}");
    for (found, expected) in [
        (packed(Lrh::default()), "0002 0002 0000 0001".into()),
        (packed(Eth::default()), "020000000002 020000000001 0800".into()),
        (packed(Grh::default()), format!("60000000 0000 1b 40 {} {}", gid("01"), gid("02"))),
        (packed(Ipv4::default()), "45000000 00004000 40110000 c0000201 c0000202".into()),
        (packed(Ipv6::default()), format!("60000000 0000 11 40 {} {}", ip("01"), ip("02"))),
        (packed(Udp::default()), "c000 12b7 0000 0000".into()),
        (packed(Bth::default()), "0400ffff 00000011 00000000".into()),
        (packed(Deth::default()), "11111111 00000012".into()),
        (packed(Aeth::default()), "1f000000".into()),
        (packed(Feth::default()), "00000001".into()),
        (packed(Bth::ZERO), "00".repeat(Bth::SIZE)),
    ] {
        assert_eq!(found, unhex(&expected), "{expected}");
    }
    assert_eq!(Ok(Grh::DEFAULT.dgid), iboe::link_local_gid(Eth::DEFAULT.dmac, None));
}

#[test]
fn every_layout_packs_the_defaults_of_its_struct() {
    fn check<H: Table>() {
        let mut bytes = vec![0xee; H::SIZE];
        assert_eq!(H::LAYOUT.pack_defaults(&mut bytes), Ok(H::SIZE));
        assert_eq!(bytes, packed(H::default()), "{}", H::LAYOUT.name());
        assert!(H::LAYOUT.pack_defaults(&mut bytes[1..]).is_err());
    }
    macro_rules! check_all {
        ($($module:tt $($Table:ident)*;)*) => { $($(check_all!(@one $module $Table);)*)* };
        (@one ($($module:tt)*) $Table:ident) => { check::<ibpack::$($module)*::$Table>() };
    }
    ibpack::__all_tables!(check_all);
    assert_eq!(NodeRecord::default().node_info.base_version, 1);
}

#[test]
fn every_whole_message_passes_the_strict_checks() {
    for &framing in Framing::ALL {
        for opcode in Opcode::defined().filter(|it| it.starts_message() && it.ends_message()) {
            let frame = pack(&left_to_defaults(framing, opcode), &sample_payload(opcode));
            let packet = Packet::parse(framing.into(), &frame).unwrap();
            let report = packet.verify().strict();
            assert!(report.is_good(), "{framing} {opcode}: {report}");
            let is_cnp = opcode.operation() == Some(Operation::Cnp);
            assert_eq!(packet.header::<Bth>().unwrap().becn, is_cnp, "{opcode}");
        }
    }
}

#[test]
fn an_envelope_of_default_structs_is_a_new_one() {
    let (eth, ipv4, udp) = Default::default();
    let by_hand = Envelope::RoceV2Ipv4 { eth, vlans: Vlans::None, ipv4, udp };
    assert_eq!(by_hand, Envelope::new(Framing::RoceV2Ipv4));
}

#[test]
fn defaults_yield_to_what_was_set_before_or_after() {
    let envelope = Envelope::new(Framing::RoceV2Ipv4);
    let ack = Builder::new(&envelope, Bth::new(Opcode::RC_ACKNOWLEDGE, 0x11, 0)).unwrap();
    let aeth = |builder| packed(header_of::<Aeth>(builder, b""));
    assert_eq!(aeth(ack.with_defaults()), [0x1f, 0, 0, 0]);
    assert_eq!(aeth(ack.with_defaults().set(Aeth::msn, 9).unwrap()), [0x1f, 0, 0, 9]);
    assert_eq!(aeth(ack.set(Aeth::msn, 9).unwrap().with_defaults()), [0x1f, 0, 0, 9]);
    assert_eq!(aeth(ack.with(Aeth::ZERO).unwrap().with_defaults()), [0; 4]);
    let no_credits = ack.set_by_name("aeth", "syndrome", Value::Int(0)).unwrap();
    assert_eq!(aeth(no_credits.with_defaults()), [0; 4]);
    assert_error(no_credits.pack(b"", &mut [0; 99]), "aeth: opcode 0x11 needs this header");
}

#[test]
fn only_a_reth_that_was_left_to_its_defaults_follows_the_payload() {
    let write = left_to_defaults(Framing::RoceV2Ipv4, Opcode::RC_RDMA_WRITE_ONLY);
    let length = |builder| header_of::<Reth>(builder, b"hello").dma_length;
    assert_eq!(length(write.set(Reth::va, 1).unwrap()), 5);
    assert_eq!(length(write.set(Reth::dma_length, 0).unwrap()), 0);
    assert_eq!(length(write.with(Reth::default()).unwrap()), 0);

    let mut prepared = write.prepare().unwrap();
    let mut headers = [0; 70];
    prepared.pack_headers(0, 9, &mut headers).unwrap();
    assert_eq!(headers[66..], [0, 0, 0, 9]);
    prepared.set(Reth::dma_length, 7).unwrap();
    prepared.pack_headers(0, 9, &mut headers).unwrap();
    assert_eq!(headers[66..], [0, 0, 0, 7]);
}

ibpack::layout! {
    pub struct Probe as "probe": 4 bytes, Network {
        version: u8 = 0, 8 => 3;
        stamp: u32  = 8, 24;
    }
    pub struct Misfit as "misfit": 4 bytes, Network {
        version: u8 = 0, 4 => 16;
        _           = 4, 28;
    }
}
impl PacketHeader for Probe {}

static ACME: Dialect = match Dialect::STANDARD.with_extensions(&[
    (Opcode(0xc0), &[Probe::LAYOUT, Aeth::LAYOUT]),
    (Opcode(0xc1), &[Misfit::LAYOUT]),
]) {
    Ok(dialect) => dialect,
    Err(_) => panic!("the tables do not fit"),
};

#[test]
fn the_tables_of_a_dialect_have_their_own_defaults() {
    let envelope = Envelope::new(Framing::IbLocal);
    let start = |opcode| ACME.builder(&envelope, Bth::new(Opcode(opcode), 0x11, 0)).unwrap();
    assert_eq!(pack(&start(0xc0).with_defaults(), b"")[20..28], [3, 0, 0, 0, 0x1f, 0, 0, 0]);
    assert!(start(0xc1).with_defaults().pack(b"", &mut [0; 99]).is_err());

    #[cfg(feature = "owned")]
    {
        let (copy, mut bytes) = (ibpack::table::OwnedLayout::from(Probe::LAYOUT), [0; 4]);
        copy.layout().pack_defaults(&mut bytes).unwrap();
        assert_eq!(bytes, [3, 0, 0, 0]);
    }
}

#[test]
fn headers_alone_cannot_have_a_udp_checksum() {
    let mut header = UdHeader::new(Envelope::new(Framing::RoceV2Ipv6), None, 5).unwrap();
    header.envelope.header_mut::<Udp>().unwrap().checksum = 1;
    let mut buf = [0xee; 99];
    let error = header.pack(5, &mut buf).unwrap_err();
    assert_eq!((error.kind(), error.offset(), buf), (ErrorKind::NeedsPayload, 60, [0xee; 99]));
    assert!(error.to_string().contains("`UdHeader::pack_packet`"), "{error}");

    let len = header.pack_packet(b"hello", &mut buf).unwrap();
    let packet = Packet::parse(Link::Ethernet, &buf[..len]).unwrap();
    assert!(packet.verify().is_good() && packet.header::<Udp>().unwrap().checksum != 0);
}

#[test]
fn management_datagrams_have_their_versions_and_addresses() {
    assert_eq!(packed(MadHeader::default())[..4], [1, 1, 1, 1]);
    let route = packed(SmpDr::default());
    assert_eq!((&route[..4], &route[32..36]), (&[1, 0x81, 1, 1][..], &[0xff; 4][..]));
    let request = CmReq::default();
    assert_eq!((request.p_key, request.path_mtu.bytes()), (0xffff, Ok(1024)));

    let headers = |class| {
        let mad = Mad::in_class(class, Method::GET, 0, &NodeInfo::default()).unwrap();
        let mut bytes = [0; 28];
        mad.ud_header(&Envelope::new(Framing::IbLocal)).unwrap().pack(256, &mut bytes).unwrap();
        hex(&bytes)
    };
    let to_qp_0 = "6400ffff00000000000000000000000000000000";
    assert_eq!(headers(Class::SUBNET), format!("f002000200480001{to_qp_0}"));
    assert_eq!(headers(Class::SUBNET_DIRECTED), format!("f002ffff0048ffff{to_qp_0}"));
}

#[test]
fn default_tunnel_headers_carry_ethernet() {
    let inner = pack(&left_to_defaults(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"");
    let udp = |dst_port| packed(Udp { dst_port, ..Default::default() });
    for (protocol, headers, expected) in [
        (IpProtocol::GRE, packed(Gre::default()), Tunnel::Gre),
        (IpProtocol::UDP, [udp(4789), packed(Vxlan::default())].concat(), Tunnel::Vxlan),
        (IpProtocol::UDP, [udp(6081), packed(Geneve::default())].concat(), Tunnel::Geneve),
    ] {
        let ip = packed(Ipv4 { protocol, ..Default::default() });
        let frame = [packed(Eth::default()), ip, headers, inner.clone()].concat();
        let found = tunnel::find(Dialect::STANDARD, Link::Ethernet, &frame).unwrap();
        assert!(found.tunnels().eq([expected]));
    }
    assert_eq!([packed(Erspan2::default())[0], packed(Erspan3::default())[0]], [0x10, 0x20]);
}

#[cfg(feature = "cli")]
#[test]
fn the_command_line_has_the_same_defaults() {
    let run = |arguments: &str| unhex(&crate::cli::ibpack(arguments, "").ok());
    for &framing in Framing::ALL {
        for opcode in [Opcode::UD_SEND_ONLY, Opcode::RC_ATOMIC_WRITE, Opcode::CNP_ROCEV2] {
            let ours = pack(&left_to_defaults(framing, opcode), &sample_payload(opcode));
            let payload = hex(&sample_payload(opcode));
            assert_eq!(
                run(&format!("build {framing} bth.opcode={opcode} --payload {payload}")),
                ours
            );
        }
    }
    assert_eq!(run("pack bth psn=7"), packed(Bth { psn: 7, ..Default::default() }));

    let frame = run("build rocev2-ipv4 rdma_cm.source_port=7 cm_req.service_id=0x1060001");
    let mad = Mad::from_packet(&Packet::parse(Link::Ethernet, &frame).unwrap()).unwrap();
    let request: CmReq = mad.attribute().unwrap();
    assert_eq!((request.p_key, request.rdma_cm().unwrap().source_port), (0xffff, 7));
}
