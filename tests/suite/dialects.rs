//! Other ports, and other headers after the BTH.

use ibpack::golden::Golden;
use ibpack::header::*;
use ibpack::inspect::{self, FieldName};
use ibpack::packet::{Dialect, Envelope, Link, Packet};
use ibpack::table::{Layout, Value};

use crate::cli::{ibpack, ibpack_in};
use crate::support::*;

ibpack::layout! {
    struct Route as "acme.route": 2 bytes, Network {
        hops: [u8; 2] = 0, 16, Decimal;
    }
    struct Stamp as "stamp": 6 bytes, Network {
        time: u64 = 0, 16;
        kind: u8  = 16, 8;
        ..time.lo = 24, 24;
    }
    struct Misnamed as "payload": 4 bytes, Network {
        _ = 0, 32;
    }
}
impl PacketHeader for Route {}
impl PacketHeader for Stamp {}

const PROBE: Opcode = Opcode(0xc0);
const RESERVED: Opcode = Opcode(0x15);
static ACME: Dialect = match Dialect::STANDARD.with_extensions(&[
    (PROBE, &[Route::LAYOUT, Stamp::LAYOUT, ImmDt::LAYOUT]),
    (RESERVED, &[]),
    (Opcode::RC_RDMA_WRITE_MIDDLE, &[Reth::LAYOUT]),
    (Opcode::RC_RDMA_WRITE_LAST, &[Reth::LAYOUT]),
    (Opcode::RC_SEND_MIDDLE, &[Route::LAYOUT, Stamp::LAYOUT]),
]) {
    Ok(dialect) => dialect.with_udp_port(12345),
    Err(_) => panic!(),
};

fn probe(framing: Framing, time: u64) -> Vec<u8> {
    let builder = ACME.builder(&envelope(framing), Bth::new(PROBE, 0x11, 7)).unwrap();
    assert_error(builder.to_vec(b""), "acme.route: opcode 0xc0 needs this header");
    let builder = builder.with(Route { hops: [1, 2], ..Default::default() }).unwrap();
    assert_error(builder.to_vec(b""), "stamp: opcode 0xc0 needs this header");
    let builder = builder.with_defaults().set(Stamp::time, time).unwrap();
    let builder = builder.set_by_name("stamp", "kind", Value::Int(0xee)).unwrap();
    pack(&builder.set(ImmDt::immediate, 0x0a0b_0c0d).unwrap(), b"hello")
}

#[test]
fn a_manufacturers_opcode_has_its_own_headers() {
    for &framing in Framing::ALL {
        let (frame, link) = (probe(framing, 0x11_2233_4455), framing.into());
        let packet = ACME.parse(link, &frame).unwrap();
        assert!(
            hex(&frame).contains(
                "00000007 0102 1122ee334455 0a0b0c0d 68656c6c6f".replace(' ', "").as_str()
            )
        );
        assert!(packet.verify().strict().is_good() && packet.payload() == b"hello");
        assert_eq!(packet.header::<Stamp>().unwrap().time, 0x11_2233_4455);
        assert_eq!(packet.header::<ImmDt>().unwrap().immediate, 0x0a0b_0c0d);
        assert_error(packet.header::<Reth>(), "reth: this framing and opcode have no such header");

        let names = Vec::from_iter(inspect::fields(&packet).map(|field| field.name().to_string()));
        assert!(names.join(" ").ends_with(
            "bth.psn acme.route.hops[0] acme.route.hops[1] stamp.time_hi stamp.kind stamp.time_lo immdt.immediate"
        ));
        let name = FieldName::parse_in(&ACME, "acme.route.hops[1]").unwrap();
        assert_eq!(name.find(&packet).unwrap().value(), Value::Int(2));

        let mut changed = frame.clone();
        ACME.parse_mut(link, &mut changed).unwrap().update(Stamp::time, 0x66_7788_99aa).unwrap();
        assert_eq!(changed, probe(framing, 0x66_7788_99aa));

        // In the standard dialect the headers are payload, under the same ICRC.
        match Packet::parse(link, &frame) {
            Ok(standard) => assert!(standard.verify().is_good() && standard.payload().len() == 17),
            Err(error) => {
                assert_eq!(error.to_string(), "udp.dst_port: 12345 (0x3039) is not RDMA traffic")
            }
        }
    }
}

#[test]
fn another_port_is_taken_beside_the_standard_one() {
    let envelope = envelope(Framing::RoceV2Ipv4);
    let standard = pack(&sample_in(&envelope, Opcode::RC_SEND_ONLY), b"x");
    assert!(ACME.parse(Link::Ethernet, &standard).unwrap().verify().is_good());

    let frame = pack(&ACME.builder(&envelope, Bth::new(Opcode::RC_SEND_ONLY, 2, 0)).unwrap(), b"x");
    let packet = ACME.parse(Link::Ethernet, &frame).unwrap();
    let ack = pack(&packet.acknowledge(3, 0, Syndrome::ACK, 1).unwrap(), b"");
    assert_eq!(ack[36..38], 12345_u16.to_be_bytes());
    let bare = ACME.parse(Link::Bth, &frame[42..]).unwrap();
    assert!(bare.verify_in(&envelope).unwrap().is_good());

    let reserved = pack(&ACME.builder(&envelope, Bth::new(RESERVED, 2, 0)).unwrap(), b"");
    assert!(ACME.parse(Link::Ethernet, &reserved).unwrap().verify().is_good());
}

#[test]
fn a_reth_on_every_packet_follows_the_message() {
    let start = |opcode| {
        ACME.builder(&Envelope::new(Framing::RoceV1), Bth::new(opcode, 2, 0xff_ffff)).unwrap()
    };
    let reth = Reth { va: 0x1000, r_key: 9, ..Default::default() };
    let (write, message) =
        (start(Opcode::RC_RDMA_WRITE_ONLY).with(reth).unwrap(), distinct_bytes(1, 800));
    let mut found = Vec::new();
    for segment in write.segments(&message, Mtu::MTU_256).unwrap() {
        let frame = segment.to_vec().unwrap();
        let packet = ACME.parse(Link::Ethernet, &frame).unwrap();
        assert!(packet.verify().strict().is_good() && packet.payload() == segment.payload());
        let reth: Reth = packet.header().unwrap();
        found.push((reth.va, reth.r_key, reth.dma_length));
    }
    assert_eq!(found, [(0x1000, 9, 800), (0x1100, 9, 544), (0x1200, 9, 288), (0x1300, 9, 32)]);

    let send = start(Opcode::RC_SEND_ONLY);
    assert_eq!(send.segments(&message[..512], Mtu::MTU_256).unwrap().count(), 2);
    assert_error(
        send.segments(&message, Mtu::MTU_256),
        "acme.route: opcode 0x01 needs this header",
    );
}

#[test]
fn a_golden_test_names_and_ignores_a_dialects_fields() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("probe.hex");
    let golden = Golden::packets(Link::Ethernet).dialect(&ACME).bless(false);
    golden.clone().bless(true).assert(&path, &probe(Framing::RoceV2Ipv6, 1));
    let other = probe(Framing::RoceV2Ipv6, 2);
    assert!(
        golden.check(&path, &other).unwrap_err().to_string().contains("stamp.time_lo: 1 -> 2\n")
    );
    golden.ignore(["stamp.time_lo", "acme.route.hops"]).assert(&path, &other);
}

#[test]
fn a_wrong_dialect_says_why() {
    type Tables = &'static [&'static Layout<'static>];
    let with = |tables: Tables| Dialect::STANDARD.with_extensions(vec![(PROBE, tables)].leak());
    assert_error(with(&[Route::LAYOUT]), "extensions: 2 bytes are not whole words of 4");
    assert_error(with(&[Ieth::LAYOUT; 13]), "extensions: there are 13, but the limit is 12");
    assert_error(
        with(&[ibpack::mad::CmReq::LAYOUT]),
        "cm_req: needs 232 bytes, but at most 128 fit",
    );
    for tables in [&[Reth::LAYOUT; 2][..], &[Udp::LAYOUT], &[Misnamed::LAYOUT]] {
        let error = with(tables.to_vec().leak()).unwrap_err().to_string();
        assert!(error.ends_with(": another header or part of the packet has this name"), "{error}");
    }
    assert_error(
        Dialect::DC.with_extensions(&[(PROBE, &[]), (PROBE, &[])]),
        "opcode: 0xc0 is given twice",
    );
}

#[test]
fn dc_has_its_header_and_then_those_of_rc() {
    for opcode in Opcode::defined().filter(|opcode| opcode.transport() == Transport::RD) {
        let names = |dialect: &'static Dialect, opcode| {
            Vec::from_iter(dialect.tables(opcode).map(Layout::name))
        };
        let in_rc = names(Dialect::STANDARD, Opcode(opcode.0 & 0x1f));
        assert_eq!(names(Dialect::DC, opcode), [&["dc"], &in_rc[..]].concat());
    }
    let ack =
        ibpack("build rocev1 --dialect dc bth.opcode=RD_ACKNOWLEDGE dc.flags=0x10 aeth.msn=5", "")
            .ok();
    assert_eq!(ack[2 * 66..2 * 90], format!("10000012{}1f000005", "00".repeat(16)));
    let line = ibpack("decode --dialect dc", &ack);
    assert!(
        line.ok().ends_with("qp 0x12 > 0x11 psn 0 ACK msn 5 len 0 good") && line.stderr.is_empty()
    );
}

#[test]
fn the_command_line_builds_reads_fixes_and_compares_in_a_dialect() {
    let folder = tempfile::tempdir().unwrap();
    let header = "struct mlx5_ifc_tag_bits { u8 lane[2][0x8]; u8 time[0x10]; };";
    std::fs::write(folder.path().join("acme.h"), header).unwrap();
    let run = |arguments: &str, stdin: &str| {
        let options = "--tables acme.h --udp-port 12345 --extension 0xc1=tag,reth";
        ibpack_in(folder.path(), &format!("{arguments} {options}"), stdin)
    };
    let frame =
        run("build rocev2-ipv4 bth.opcode=0xc1 tag.lane[1]=3 tag.time=0x405 --payload 6869", "")
            .ok();
    assert!(
        frame.contains("c0003039")
            && frame.contains(&format!("00030405{}00000002", "00".repeat(12)))
    );
    assert_eq!(
        run("decode --fields tag.lane[1],reth.dma_length,payload,icrc", &frame).ok(),
        "3\t2\t6869\tgood"
    );

    run("fix -o new.hex --set tag.time=6", &frame).ok();
    assert!(run("diff - new.hex", &frame).text().contains("  tag.time: 1029 -> 6\n"));
    run("diff - new.hex --ignore tag", &frame).ok();
    run("decode --fields tag.tine", &frame).fails_with("did you mean `tag.time`?");
    run("verify --extension 0xc2=tags", &frame)
        .fails_with("--extension 0xc2=tags: unknown layout `tags`; did you mean `tag`?");
}
