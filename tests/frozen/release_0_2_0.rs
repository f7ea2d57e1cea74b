//! A program written against what release 0.2.0 added, as a user would write it. Never edit this file:
//! if it stops compiling or passing, a change has broken users' programs.
#![allow(missing_docs)]

use std::time::Duration;

use ibpack::conversation::{Connection, Direction};
use ibpack::header::*;
use ibpack::packet::*;
use ibpack::table::Table;
use ibpack::{capture, checksum, flow, inspect, mad, schema, text, tunnel};

type Outcome = Result<(), Box<dyn std::error::Error>>;

ibpack::layout! {
    pub struct Lane as "lane": 2 bytes, Network {
        version: u8 = 0, 4 => 1;
        delta: i16  = 4, 12;
    }
    pub struct Probe as "probe": 12 bytes, Network {
        lanes: [Lane; 2] = 0, 32;
        addr: u64        = 32, 32;
        ..addr.lo        = 64, 32;
    }
}
impl PacketHeader for Probe {}

static ACME: Dialect = match Dialect::STANDARD.with_extensions(&[(Opcode(0xc0), &[Probe::LAYOUT])])
{
    Ok(dialect) => dialect.with_udp_port(12345),
    Err(_) => panic!(),
};

/// These stay `Copy`, `Send` and `Sync`, and none has a `repr(align)` inside.
#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Kept(Builder, Prepared, Envelope, UdHeader, Packet<'static>);
const _: fn(Kept) -> Box<dyn Send + Sync> = |kept| Box::new(kept);

fn envelope() -> Envelope {
    Envelope::roce_v2("192.0.2.1".parse().unwrap(), "192.0.2.2".parse().unwrap()).unwrap()
}

fn write() -> Builder {
    Builder::new(&envelope(), Bth::new(Opcode::RC_RDMA_WRITE_ONLY, 0x11, 7))
        .unwrap()
        .with_defaults()
}

#[test]
fn sending() -> Outcome {
    let mut prepared = write().prepare()?;
    prepared.set(Reth::dma_length, 5)?;
    let (mut headers, mut trailer) = ([0; Builder::MAX_HEADERS], [0; Builder::MAX_TRAILER]);
    let (front, back) = prepared.pack_apart(8, &[b"hel", b"lo"], &mut headers, &mut trailer)?;
    let mut frame = [&headers[..front], b"hello", &trailer[..back]].concat();
    assert_eq!((frame.len(), &frame), (prepared.packet_len(5), &prepared.to_vec(8, b"hello")?));
    assert_eq!(prepared.pack_headers(8, 5, &mut headers)?, prepared.headers_len());

    PacketMut::parse(Link::Ethernet, &mut frame)?.update(Bth::psn, 9)?;
    let packet = Packet::parse(Link::Ethernet, &frame)?;
    assert!(packet.verify().strict().is_good() && !packet.has_met_congestion());
    assert_eq!(packet.acknowledge(0x12, 9, Syndrome::ACK, 1)?.to_vec(&[])?.len(), 62);
    let mut icrc = checksum::Icrc::new(Framing::RoceV2Ipv4);
    icrc.update(&frame[14..frame.len() - 4]);
    assert_eq!(icrc.finish().ok(), packet.icrc());

    let socket = write().starting_at(Link::Bth)?;
    let last = socket.segments(&[1; 600], Mtu::MTU_256)?.nth(2).ok_or("there are three")?;
    assert_eq!((last.psn(), last.offset(), last.payload().len()), (9, 512, 88));
    assert_eq!(last.opcode().operation(), Some(Operation::RdmaWrite));
    let datagram = last.to_vec()?;
    let bare = Packet::parse(Link::Bth, &datagram)?;
    assert!(
        bare.verify().verdict() == Verdict::Unchecked && bare.verify_in(&envelope())?.is_good()
    );
    Ok(())
}

#[test]
fn tables_and_dialects() -> Outcome {
    let mut probe = Probe { addr: 1 << 40, ..Probe::DEFAULT };
    probe.lanes[1].delta = -1;
    let frame = ACME.builder(&envelope(), Bth::new(Opcode(0xc0), 1, 2))?.with(probe)?.to_vec(&[])?;
    let inner = tunnel::find(&ACME, Link::Ethernet, &frame)?;
    assert_eq!((inner.packet().header()?, inner.tunnels().count(), inner.offset()), (probe, 0, 0));
    let name =
        inspect::FieldName::parse_in(&ACME, "probe.lanes[1].delta").ok_or("it is a field")?;
    assert_eq!(
        name.find_in_frame(&inner).ok_or("it is there")?.to_string(),
        "probe.lanes[1].delta = -1"
    );

    let mut tables = schema::Schema::default();
    tables.load(
        "bell.h",
        "struct mlx5_ifc_bell_bits { u8 kind[0x8]; u8 queue[0x18]; };".as_bytes(),
    )?;
    let json: serde_json::Value = serde_json::from_str(&schema::json(tables.layout("bell")?))?;
    assert_eq!((&json["size"], &json["fields"][1]["offset"]), (&4.into(), &8.into()));
    Ok(())
}

#[test]
fn captures_and_flows() -> Outcome {
    let mut connection = Connection::new(envelope());
    (connection.operations, connection.messages) = (vec![Operation::Send], 3..=3);
    let conversation = connection.seeded(1)?;
    assert_eq!(
        (conversation.completed.len(), conversation.packets[0].direction),
        (3, Direction::Request)
    );
    let mut writer = capture::Writer::new(Vec::new(), Link::Ethernet)?;
    conversation.packets.iter().try_for_each(|sent| writer.write(&sent.bytes, sent.time))?;

    let (file, mut flows) = (writer.into_inner(), flow::Flows::default());
    let mut reader = capture::Reader::new(&file[..], capture::Options::default())?;
    while let Some(frame) = reader.next_frame()? {
        assert!(frame.time >= Some(Duration::ZERO));
        flows.add(frame.number, frame.time, &frame.packet().ok_or("it is RDMA")?)?;
    }
    let requests = flows.finish().remove(0);
    assert_eq!((requests.dest_qp, requests.messages.send, requests.gaps.network), (0x11, 3, 0));
    assert_eq!((requests.src.to_string(), requests.violations.len()), ("192.0.2.1".into(), 0));
    Ok(())
}

#[test]
fn text_logs_and_datagrams() -> Outcome {
    assert_eq!(text::bytes("0x01 0x02")?, [1, 2]);
    let log = b"wr_id=1 status=12 vendor_err=129 qp_num=17";
    let finding = text::mlx5::Findings::new(&log[..]).next().ok_or("there is one")??;
    let failure = finding.failure.ok_or("it failed")?;
    assert_eq!(
        (finding.kind, failure.status, failure.qpn),
        (text::mlx5::Kind::Words, Some(12), Some(17))
    );

    let query =
        mad::Query::new().with_nested(mad::NodeRecord::node_info, mad::NodeInfo::port_guid, 7)?;
    let mut buf = [0; 300];
    let len = query
        .to_mad(mad::Method::GET, 1)?
        .pack_packet(&Envelope::new(Framing::IbLocal), &mut buf)?;
    let mut transfers = mad::Transfers::default();
    assert!(transfers.add(&Packet::parse(Link::InfiniBand, &buf[..len])?)?.is_none());
    assert_eq!(transfers.finish().count(), 0);
    Ok(())
}
