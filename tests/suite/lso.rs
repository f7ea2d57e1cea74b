//! Large send offload: the worked example, and what a request refuses.

use ibpack::header::*;
use ibpack::lso::Request;
use ibpack::nic::{ibal, mlx4, mlx5};
use ibpack::packet::{Link, Packet};

use crate::support::*;

pub const TEMPLATE: &str = "08000000 45000000 7ffe4000 40060000 c0000201 c0000202 c0000050 fffff800 00000001 50990400 00000000";

#[test]
fn the_worked_example() {
    let (template, payload) = (unhex(TEMPLATE), distinct_bytes(0, 5000));
    let rows = |request: Request<'_>| -> Vec<_> {
        let ud = sample(Framing::IbLocal, Opcode::UD_SEND_ONLY);
        let segments = request.segments(&ud, &payload, Mtu::MTU_2048).unwrap();
        let row = |segment: ibpack::lso::Segment<'_>| {
            let mut frame = vec![0; segment.packet_len()];
            segment.pack(&mut frame).unwrap();
            let ud = Packet::parse(Link::InfiniBand, &frame).unwrap().payload();
            let (ip, tcp) = (Ipv4::unpack(&ud[4..]).unwrap(), Tcp::unpack(&ud[24..]).unwrap());
            (ud.len(), ip.total_length, ip.id, tcp.seq, tcp.flags.0)
        };
        segments.map(row).collect()
    };
    let request = Request::new(&template, 44, 2004).unwrap();
    let mut expected = [
        (2048, 2044, 0x7ffe, 0xffff_f800, 0x90),
        (2048, 2044, 0x7fff, 0xffff_ffd4, 0x10),
        (1036, 1032, 0x8000, 0x7a8, 0x19),
    ];
    assert_eq!(rows(request), expected);
    expected[2].2 = 0;
    assert_eq!(rows(request.version_2()), expected);
}

#[test]
fn a_bad_request_names_its_cause() {
    let template = unhex(TEMPLATE);
    let cases = [
        (1, 0x06, "ipoib.ethertype: 2054 (0x806) is not allowed here"),
        (4, 0x65, "ipv4.version: is 0x6, but must be 0x4"),
        (4, 0x44, "ipv4.ihl: is 0x4, but must be 0x5"),
        (10, 0x20, "ipv4.flags: this is an IP fragment"),
        (13, 17, "ipv4.protocol: is 0x11, but must be 0x6"),
        (36, 0x40, "tcp.data_offset: is 0x4, but must be 0x5"),
        (36, 0x60, "lso.hlen: has length 44, but must have 48"),
        (37, 0x12, "tcp.flags: sets SYN, RST or URG (0x02)"),
        (37, 0x14, "tcp.flags: sets SYN, RST or URG (0x04)"),
        (37, 0x30, "tcp.flags: sets SYN, RST or URG (0x20)"),
        (43, 1, "tcp.urgent_pointer: is 0x1, but must be 0x0"),
    ];
    for (at, byte, message) in cases {
        let mut spoilt = template.clone();
        spoilt[at] = byte;
        assert_error(Request::new(&spoilt, 44, 100), message);
    }
    assert_error(Request::new(&template, 44, 0), "lso.mss: 0 is not allowed here");
    assert_error(Request::new(&template, 45, 1), "lso.hlen: needs 45 bytes, but at most 44 fit");
    assert_error(
        Request::new(&template, 43, 1),
        "tcp: needs 20 bytes from byte 24, but there are only 19",
    );

    let segments = |mss, opcode| {
        Request::new(&template, 44, mss)?
            .segments(&sample(Framing::RoceV1, opcode), &[], Mtu::MTU_2048)
            .map(|segments| segments.len())
    };
    assert_error(
        segments(2005, Opcode::UD_SEND_ONLY),
        "lso.mss: a packet would carry 2049 bytes, more than the MTU of 2048",
    );
    assert_error(segments(1, Opcode::RC_SEND_ONLY), "bth.opcode: is 0x4, but must be 0x64");
    assert_eq!(segments(1, Opcode::UD_SEND_ONLY), Ok(0));
}

#[test]
fn the_same_request_encodes_for_mlx4_and_mlx5() {
    let (template, mut buf) = (unhex(TEMPLATE), [0xee; 80]);
    let request = Request::new(&template, 44, 2004).unwrap();
    assert_eq!(mlx4::LsoSeg::for_lso(&request).unwrap().pack(&mut buf), Ok(48));
    assert_eq!(buf[..48], unhex(&format!("07d4 002c {TEMPLATE}")));
    assert_eq!(mlx5::WqeEthSeg::for_lso(&request).unwrap().pack(&mut buf), Ok(64));
    assert_eq!(
        buf[..64],
        unhex(&format!("00000000 c000 07d4 00000000 002c {TEMPLATE} 000000000000"))
    );

    let wide = Request::new(&template, 44, 1 << 14).unwrap();
    assert_error(
        mlx5::WqeEthSeg::for_lso(&wide),
        "mlx5.wqe_eth_seg.mss: 16384 (0x4000) does not fit in 14 bits",
    );
    assert_eq!(
        (ibal::WrType::LSO.0, ibal::WcType::LSO.0, ibal::WcType::LSO.is_receive()),
        (5, 130, false)
    );
}
