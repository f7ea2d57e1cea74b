//! Rules whose boundaries the properties are unlikely to hit.

use super::*;
use crate::header::{Bth, Framing, Opcode, Reth, Udp};

fn builder(framing: Framing, opcode: Opcode, dest_qp: u32) -> Builder {
    Builder::new(&Envelope::new(framing), Bth::new(opcode, dest_qp, 7)).unwrap().with_defaults()
}

fn strict_problems(builder: Builder, link: Link, len: usize) -> Vec<ProblemKind> {
    let frame = builder.to_vec(&vec![0; len]).unwrap();
    Packet::parse(link, &frame).unwrap().verify().strict().problems().map(|it| it.kind).collect()
}

#[test]
fn strict_checks_allow_all_up_to_their_limits() {
    let native = |builder, len| strict_problems(builder, Link::InfiniBand, len);
    let send = builder(Framing::IbLocal, Opcode::RC_SEND_ONLY, 2);
    assert_eq!([native(send, 4096), native(send, 4097)], [vec![], vec![ProblemKind::AboveMtu]]);
    let read = |len| {
        native(
            builder(Framing::IbLocal, Opcode::RC_RDMA_READ_REQUEST, 2)
                .set(Reth::dma_length, len)
                .unwrap(),
            0,
        )
    };
    assert_eq!([read(1 << 31), read((1 << 31) + 1)], [vec![], vec![ProblemKind::MessageTooLong]]);
    for qp in [0, 1] {
        assert_eq!(native(builder(Framing::IbLocal, Opcode::UD_SEND_ONLY, qp), 0), []);
    }
    let rd = |framing: Framing| {
        strict_problems(builder(framing, Opcode::RD_SEND_FIRST, 2), framing.into(), 4)
    };
    assert_eq!([rd(Framing::IbLocal), rd(Framing::RoceV1)], [vec![ProblemKind::NotAnMtu], vec![]]);
}

#[test]
fn a_prepared_header_takes_just_the_payloads_that_its_builder_does() {
    for &framing in Framing::ALL {
        let builder = builder(framing, Opcode::RC_SEND_ONLY, 2);
        let (prepared, payload, mut buf) =
            (builder.prepare().unwrap(), vec![0; 70_000], vec![0; 71_000]);
        let lens = Vec::from_iter(0..payload.len());
        let most = lens.partition_point(|&len| builder.pack(&payload[..len], &mut buf).is_ok()) - 1;
        assert!(prepared.pack_headers(7, most, &mut buf).is_ok(), "{framing}");
        assert!(prepared.pack_headers(7, most + 1, &mut buf).is_err(), "{framing}");
    }
}

#[test]
fn a_ud_header_fits_a_buffer_of_exactly_its_size() {
    let header = UdHeader::new(Envelope::new(Framing::RoceV2Ipv4), None, 4).unwrap();
    assert_eq!(header.pack_packet(&[0; 4], &mut [0; 70]), Ok(70));
    assert!(header.pack_packet(&[0; 4], &mut [0; 69]).is_err());
    assert_eq!(header.pack(4, &mut [0; 62]), Ok(62));
}

#[test]
fn the_port_alone_shows_that_a_cut_frame_is_roce() {
    let frame = builder(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY, 2).to_vec(&[]).unwrap();
    let verdict =
        |len| Packet::parse(Link::Ethernet, &frame[..len]).map(|it| it.verify().verdict()).ok();
    assert_eq!([37, 38, 42].map(verdict), [None, Some(Verdict::Cut), Some(Verdict::Cut)]);
}

#[test]
fn a_wrong_icrc_gives_its_cause() {
    for &framing in Framing::ALL {
        let builder = builder(framing, Opcode::RC_SEND_ONLY, 2);
        let right =
            Packet::parse(framing.into(), &builder.to_vec(b"x").unwrap()).unwrap().icrc().unwrap();
        let frame =
            builder.set_icrc((!u32::from_le_bytes(right)).to_be_bytes()).to_vec(b"x").unwrap();
        let report = Packet::parse(framing.into(), &frame).unwrap().verify().to_string();
        assert!(report.contains("swapped") && report.contains("inverted"), "{report}");
    }
    let builder = builder(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY, 2);
    let mut frame = builder.set(Udp::src_port, 0xc0f0).unwrap().to_vec(b"x").unwrap();
    frame[34..36].copy_from_slice(&[0xff, 0x0f]);
    assert_eq!(
        Packet::parse(Link::Ethernet, &frame).unwrap().verify().original_source_port(),
        Some(0xc0f0)
    );
}
