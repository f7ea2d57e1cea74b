//! A program written against release 0.1.0, as a user would write it. Never edit this file: if it
//! fails, the library has broken its promise that programs keep working.
//!
//! It shares no code and no data with the other tests, so that nothing it relies on can move.
#![allow(deprecated, reason = "a deprecated item must still work")]

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use ibpack::golden::{Golden, Mismatch};
use ibpack::header::*;
use ibpack::inspect::{self, Diff, FieldName, FieldValue, Ignore, Section, Sections};
use ibpack::interop::arbitrary::{Fault, FaultyFrame, Frame, Generator, mutate};
use ibpack::packet::*;
use ibpack::table::{Accessor, Field, FieldType, Format, Layout, Order, Table, Value};
use ibpack::{Error, ErrorKind, checksum, lso, mad, nic};

/// One UD SEND with an immediate on each framing. tshark decodes all five, and Scapy agrees with
/// the two RoCEv2 ICRCs.
const WORKED: [(Framing, &str); 5] = [
    (
        Framing::IbLocal,
        "10320002 000b0001 6530ffff 00000012 00000007 11111111 00000034 deadbeef
         68656c6c 6f000000 99596fe5 d1e5",
    ),
    (
        Framing::IbGlobal,
        "10330002 00150001 62012345 00241b40 fe800000 00000000 00000000 64000001
         fe800000 00000000 00000000 64000002 6530ffff 00000012 00000007 11111111
         00000034 deadbeef 68656c6c 6f000000 c3ba4c50 90dd",
    ),
    (
        Framing::RoceV1,
        "02000000 00020200 00000001 81006064 89156201 23450024 1b40fe80 00000000
         00000000 00006400 0001fe80 00000000 00000000 00006400 00026530 ffff0000
         00120000 00071111 11110000 0034dead beef6865 6c6c6f00 0000c3ba 4c50",
    ),
    (
        Framing::RoceV2Ipv4,
        "02000000 00020200 00000001 08004520 00400000 40004011 b689c000 0201c000
         0202e341 12b7002c 00006530 ffff0000 00120000 00071111 11110000 0034dead
         beef6865 6c6c6f00 0000c2d9 e51d",
    ),
    (
        Framing::RoceV2Ipv6,
        "02000000 00020200 00000001 86dd6201 2345002c 11402001 0db80000 00000000
         00000000 00012001 0db80000 00000000 00000000 0002e341 12b7002c 00006530
         ffff0000 00120000 00071111 11110000 0034dead beef6865 6c6c6f00 0000da4f
         42c3",
    ),
];

const SMAC: Mac = Mac([2, 0, 0, 0, 0, 1]);
const DMAC: Mac = Mac([2, 0, 0, 0, 0, 2]);

fn unhex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    let byte = |at: usize| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

fn worked_envelope(framing: Framing) -> Envelope {
    let lrh = Lrh { vl: 1, sl: 3, dlid: 2, slid: 1, ..Default::default() };
    let eth = Eth { dmac: DMAC, smac: SMAC, ..Default::default() };
    let grh = Grh {
        traffic_class: 0x20,
        flow_label: 0x1_2345,
        hop_limit: 64,
        sgid: iboe::link_local_gid(SMAC, Some(100)).unwrap(),
        dgid: iboe::link_local_gid(DMAC, Some(100)).unwrap(),
        ..Default::default()
    };
    let src_port = source_port::from_flow_label(0x1_2345).unwrap();
    let (udp, vlans) = (Udp { src_port, ..Default::default() }, Vlans::None);
    match framing {
        Framing::IbLocal => Envelope::IbLocal { lrh },
        Framing::IbGlobal => Envelope::IbGlobal { lrh, grh },
        Framing::RoceV1 => {
            let tag = Vlan { pcp: 3, vid: 100, ..Default::default() };
            Envelope::RoceV1 { eth, vlans: Vlans::One(tag), grh }
        }
        Framing::RoceV2Ipv4 => {
            let ipv4 = Ipv4 {
                tos: 0x20,
                flags: Ipv4Flags::DONT_FRAGMENT,
                ttl: 64,
                src: Ipv4Addr::new(192, 0, 2, 1),
                dst: Ipv4Addr::new(192, 0, 2, 2),
                ..Default::default()
            };
            Envelope::RoceV2Ipv4 { eth, vlans, ipv4, udp }
        }
        _ => {
            let ipv6 = Ipv6 {
                traffic_class: 0x20,
                flow_label: 0x1_2345,
                hop_limit: 64,
                src: Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1),
                dst: Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 2),
                ..Default::default()
            };
            Envelope::RoceV2Ipv6 { eth, vlans, ipv6, udp }
        }
    }
}

fn write_only(framing: Framing) -> Builder {
    let (opcode, p_key) = (Opcode::RC_RDMA_WRITE_ONLY, p_key::DEFAULT);
    let bth = Bth { opcode, p_key, dest_qp: 0x11, ack_req: true, psn: 7, ..Default::default() };
    let reth = Reth { va: 0x1000, r_key: 0x1234, dma_length: 5, ..Default::default() };
    Builder::new(&worked_envelope(framing), bth).unwrap().with(reth).unwrap()
}

fn pack(builder: &Builder, payload: &[u8]) -> Vec<u8> {
    let mut frame = vec![0xee; builder.packet_len(payload.len())];
    assert_eq!(builder.pack(payload, &mut frame), Ok(frame.len()));
    frame
}

fn kinds(link: Link, frame: &[u8]) -> Vec<ProblemKind> {
    Packet::parse(link, frame).unwrap().verify().problems().map(|problem| problem.kind).collect()
}

ibpack::codes! {
    /// What a doorbell asks for.
    pub struct Verb(u8) {
        /// Nothing.
        NOP = 0,
        SEND = 0x0a,
    }
}

ibpack::flags! {
    /// How to do it.
    pub struct Options(u8) { SIGNAL = 1, FENCE = 2 }
}

const QUEUE_AT: u32 = 8;

ibpack::layout! {
    /// A doorbell.
    #[must_use]
    #[repr(align(8))]
    pub struct Doorbell as "acme.doorbell": 8 bytes, Network {
        verb: Verb       = 0, 6;
        options: Options = 6, 2;
        /// The offset is an expression.
        queue: u32       = QUEUE_AT, 3 * 8, Decimal;
        _                = 32, 16;
        index: u16       = 48, 16, Hex;
    }

    struct Everything: 64 bytes, LittleEndian {
        r#type: u8    = 0, 7;
        valid: bool   = 7, 1;
        _             = 8, 8;
        peer: Mac     = 16, 48;
        address: u64  = 64, 64;
        gid: Gid      = 128, 128;
        ip: Ipv4Addr  = 256, 32;
        name: [u8; 4] = 288, 32, Text;
        _             = 320, 192;
    }

    pub(crate) struct Dwords: 8 bytes, DwordLsbFirst {
        low: u8   = 0, 4;
        high: u32 = 4, 28;
        next: u32 = 32, 32;
    }
}

/// What users add to their own tables. The macros must never come to define these too.
impl Doorbell {
    const ZERO: u8 = 0;
    const NAME: &str = "doorbell";

    fn new(queue: u32) -> Self {
        Self { queue, ..Default::default() }
    }

    fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        self.pack(&mut bytes).unwrap();
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        Self::unpack(bytes).unwrap()
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Doorbell> for u64 {
    fn from(doorbell: Doorbell) -> Self {
        Self::from_be_bytes(doorbell.to_bytes())
    }
}

impl From<[u8; 8]> for Doorbell {
    fn from(bytes: [u8; 8]) -> Self {
        Self::from_bytes(&bytes)
    }
}

impl std::fmt::Display for Doorbell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", Self::NAME, self.queue)
    }
}

impl Verb {
    fn new(code: u8) -> Self {
        Self(code)
    }
}

impl From<u8> for Verb {
    fn from(code: u8) -> Self {
        Self::new(code)
    }
}

impl Options {
    fn is_empty(self) -> bool {
        self.0 == Doorbell::ZERO
    }
}

#[test]
fn the_macros_make_tables() {
    let options = Options::SIGNAL | Options::FENCE;
    let doorbell = Doorbell { verb: 0x0a.into(), options, index: 7, ..Doorbell::new(0x12_3456) };
    let mut bytes = doorbell.to_bytes();
    assert_eq!(bytes, [0x2b, 0x12, 0x34, 0x56, 0, 0, 0, 7]);
    assert_eq!((u64::from(Doorbell::new(1)), align_of::<Doorbell>()), (1 << 32, 8));
    assert_eq!(doorbell.to_string(), "doorbell 1193046");
    assert!(Doorbell::new(0).is_empty() && Options::default().is_empty());
    assert_eq!((Verb::SEND.name(), Verb(9).name()), (Some("SEND"), None));
    assert!(options.contains(Options::FENCE) && options & !Options::FENCE == Options::SIGNAL);
    assert!(matches!(doorbell.verb, Verb::SEND));

    bytes[4] = 0x80;
    assert_eq!(Doorbell::from(bytes).to_bytes(), bytes, "reserved bits survive");
    Doorbell::queue.set(&mut bytes, 9).unwrap();
    assert_eq!(Doorbell::queue.get(&bytes), Ok(9));
    let Doorbell { queue, index, .. } = bytes.into();
    assert_eq!((queue, index), (9, 7));

    let error: Error = Doorbell::new(1 << 24).pack(&mut bytes).unwrap_err();
    assert_eq!(
        (error.kind(), error.header(), error.field(), error.row()),
        (ErrorKind::TooWide, Some("acme.doorbell"), Some("queue"), None)
    );
    assert_eq!((error.offset(), error.found(), error.expected()), (1, 1 << 24, 0xff_ffff));
    assert_eq!(Doorbell::unpack(&bytes[..7]).unwrap_err().kind(), ErrorKind::ShortBuffer);

    let counting: Vec<u8> = (1..=64).collect();
    let all = Everything::unpack(&counting).unwrap();
    assert_eq!((all.r#type, all.valid, all.peer), (1, false, Mac([3, 4, 5, 6, 7, 8])));
    assert_eq!((all.address, all.gid.0[0]), (0x100f_0e0d_0c0b_0a09, 17));
    assert_eq!((all.ip.octets(), all.name), ([33, 34, 35, 36], [37, 38, 39, 40]));
    assert_eq!(round_trip::<Everything>(&counting), counting);
    assert_eq!(Everything::r#type.field().name(), Some("type"));
    let dwords = Dwords::unpack(&counting).unwrap();
    assert_eq!((dwords.low, dwords.high, dwords.next), (4, 0x10_2030, 0x0506_0708));
}

fn round_trip<H: Table>(bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; H::SIZE];
    assert_eq!(H::unpack(bytes).unwrap().pack(&mut packed), Ok(H::LAYOUT.size()));
    packed
}

fn read<H: PacketHeader, T: FieldType>(field: Accessor<H, T>, bytes: &[u8]) -> T {
    field.get(bytes).unwrap()
}

#[test]
fn layouts_are_made_at_run_time() {
    static ROWS: [Field<'_>; 3] =
        [Field::of::<Verb>("verb", 0, 4), Field::reserved(4, 4), Field::new("queue", 8, 24)];
    let layout = Layout::new("tag", 4, Order::Network, &ROWS).unwrap();
    let mut bytes = [0; 4];
    layout.pack(&[Value::Int(0x0a), Value::Int(0), Value::Int(7)], &mut bytes).unwrap();
    layout.set(layout.row("reserved_4").unwrap(), &mut bytes, Value::Int(1)).unwrap();
    assert_eq!((bytes, layout.get(2, &bytes)), ([0xa1, 0, 0, 7], Ok(Value::Int(7))));
    let mut values = [Value::default(); 3];
    layout.unpack(&bytes, &mut values).unwrap();
    assert!(layout.values(&bytes).unwrap().map(|(_, value)| value).eq(values));
    assert_eq!((layout.name(), layout.size(), layout.order()), ("tag", 4, Order::Network));

    let queue = &layout.fields()[2];
    assert_eq!((queue.offset(), queue.width(), layout.span(queue)), (8, 24, 1..4));
    assert_eq!((queue.format(), queue.is_bytes()), (Format::Hex, false));
    assert_eq!(ROWS[0].codes().collect::<Vec<_>>(), [(0, "NOP"), (0x0a, "SEND")]);
    assert_eq!(ROWS[0].display(values[0]).to_string(), "SEND");
    assert!(layout.dump(&bytes).unwrap().to_string().contains("queue"));
    assert!(layout.diagram().to_string().contains("queue"));

    let error = layout.set(0, &mut bytes, Value::Int(16)).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::TooWide, Some(0)));
    assert!(layout.explain(error).to_string().contains("tag.verb"));
    let error = Layout::new("tag", 4, Order::Network, &ROWS[1..]).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::Gap, Some(0)));
}

#[test]
fn a_ud_header_makes_the_worked_packets() {
    for (framing, text) in WORKED {
        let (right, link) = (unhex(text), Link::from(framing));
        let mut header = UdHeader::new(worked_envelope(framing), Some(0xdead_beef), 5).unwrap();
        (header.bth.dest_qp, header.bth.psn) = (0x12, 7);
        (header.deth.src_qp, header.deth.q_key) = (0x34, 0x1111_1111);
        let (mut buf, size) = ([0xee; 128], header.size());
        assert_eq!(header.pack_verbatim(&mut buf), Ok(size));
        assert_eq!(buf[..size], right[..size], "`new` fills in every derived field");
        assert_eq!(header.pack(5, &mut buf), Ok(size));
        assert_eq!((&buf[..size], buf[size]), (&right[..size], 0xee));
        assert_eq!(header.pack_packet(b"hello", &mut buf), Ok(right.len()));
        assert_eq!((&buf[..right.len()], buf[right.len()]), (&right[..], 0xee));
        assert_eq!(pack(&header.builder().unwrap(), b"hello"), right);
        assert_eq!(UdHeader::unpack(link, &right), Ok(header));

        let UdHeader { envelope, bth, deth, immdt } = header;
        assert_eq!((envelope.framing(), bth.pad_count), (framing, 3));
        let plain = UdHeader { envelope, bth, deth, immdt: immdt.filter(|_| false) };
        plain.pack(0, &mut buf).unwrap();
        assert_eq!(UdHeader::unpack(link, &buf).unwrap().bth.opcode, Opcode::UD_SEND_ONLY);

        let wide = UdHeader { bth: Bth { psn: 1 << 24, ..bth }, ..header };
        let error = wide.pack(5, &mut buf).unwrap_err();
        assert_eq!((error.kind(), error.field()), (ErrorKind::TooWide, Some("psn")));
        let error = header.pack(5, &mut buf[..size - 1]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ShortBuffer);
        let error = UdHeader::new(envelope, None, 1 << 16).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooWide);
    }
}

#[test]
fn the_worked_packets_parse_and_verify() {
    for (framing, text) in WORKED {
        let (len, link) = (unhex(text).len(), Link::from(framing));
        let frame = [unhex(text), vec![0xfc; 4]].concat();
        let packet = Packet::parse(link, &frame).unwrap();
        assert_eq!((packet.framing(), packet.wire_len()), (Some(framing), Some(len)));
        assert_eq!((packet.payload(), packet.pad()), (&b"hello"[..], &[0; 3][..]));
        assert_eq!((packet.trailer(), packet.as_bytes()), (&[0xfc; 4][..], &frame[..]));
        assert_eq!(packet.header::<ImmDt>().unwrap().immediate, 0xdead_beef);
        assert_eq!(packet.header::<Reth>().unwrap_err().kind(), ErrorKind::NoSuchHeader);
        assert_eq!(packet.envelope().unwrap().reply().reply(), packet.envelope().unwrap());

        let report: Report<'_> = packet.verify();
        assert_eq!((report.is_good(), report.verdict()), (true, Verdict::Good));
        assert_eq!(report.icrc_is_right(), Some(true));
        assert_eq!(report.vcrc_is_right(), framing.is_native().then_some(true));
        assert_eq!(packet.vcrc().is_some(), framing.is_native());

        let (start, end) = match framing {
            Framing::IbLocal | Framing::IbGlobal => (0, len - checksum::VCRC_SIZE),
            Framing::RoceV1 => (Eth::SIZE + Vlan::SIZE, len),
            _ => (Eth::SIZE, len),
        };
        let covered = &frame[start..end - checksum::ICRC_SIZE];
        assert_eq!(checksum::icrc(framing, covered).ok(), packet.icrc());

        let cut = Packet::parse(link, &frame[..len - 8]).unwrap().verify();
        assert_eq!((cut.verdict(), cut.icrc_is_right()), (Verdict::Cut, None));
        let mut spoilt = frame.clone();
        spoilt[end - 8] ^= 1;
        let report = Packet::parse(link, &spoilt).unwrap().verify();
        let Problem { kind, header, field, found, expected, .. } =
            report.problems().next().unwrap();
        assert_eq!((kind.name(), header, field), ("icrc", "icrc", None));
        assert!(found != expected && report.verdict() == Verdict::Bad);
    }
    let frame = unhex(WORKED[3].1);
    for link in [Link::Ip, Link::After(EtherType::IPV4)] {
        assert!(Packet::parse(link, &frame[Eth::SIZE..]).unwrap().verify().is_good());
        assert_eq!(Link::from_name(&link.to_string()), Some(link));
    }
    assert_eq!(Packet::parse(Link::Ethernet, &[0; 64]).unwrap_err().kind(), ErrorKind::NotRdma);
    assert_eq!(read(Ipv4::ttl, &frame[Eth::SIZE..]), 64);
    assert_eq!(checksum::ipv4(&Ipv4::unpack(&frame[Eth::SIZE..]).unwrap()), Ok(0xb689));
    assert_eq!(checksum::vcrc(b"123456789"), [0x3d, 0x0a]);

    let area = [&[0; 20], &frame[Eth::SIZE..][..Ipv4::SIZE]].concat();
    assert_eq!(area.len(), GrhArea::SIZE);
    let area = GrhArea::parse(&area, None).unwrap();
    assert!(matches!(area, GrhArea::Ipv4(_)));
    assert_eq!(area.gids().unwrap().1, "192.0.2.2".parse::<Gid>().unwrap());
}

#[test]
fn envelopes_are_edited() {
    let tag = |vid| Vlan { vid, ..Default::default() };
    let mut envelope =
        Envelope::new(Framing::RoceV2Ipv4).with_vlans(Vlans::Two(tag(5), tag(6))).unwrap();
    envelope.header_mut::<Udp>().unwrap().checksum = 1;
    let Envelope::RoceV2Ipv4 { eth, vlans: Vlans::Two(outer, inner), ipv4, udp } = envelope else {
        panic!("{envelope:?}");
    };
    assert_eq!((eth.ethertype, outer.ethertype), (EtherType::QINQ, EtherType::VLAN));
    assert_eq!((inner.ethertype, ipv4.ttl, udp.dst_port), (EtherType::IPV4, 64, 4791));
    assert_eq!(envelope.header::<Vlan>(), Ok(outer));
    assert_eq!(envelope.header::<Lrh>().unwrap_err().kind(), ErrorKind::NoSuchHeader);

    let frame = pack(&Builder::new(&envelope, Bth::default()).unwrap(), b"data");
    let packet = Packet::parse(Link::Ethernet, &frame).unwrap();
    assert!(packet.verify().is_good() && packet.header::<Udp>().unwrap().checksum > 1);

    // The type that announces a tag is the caller's to choose.
    let mut provider = Envelope::new(Framing::RoceV1).with_vlans(Vlans::One(tag(5))).unwrap();
    provider.header_mut::<Eth>().unwrap().ethertype = EtherType::QINQ;
    let frame = pack(&Builder::new(&provider, Bth::default()).unwrap(), b"");
    assert_eq!(frame[12..18], [0x88, 0xa8, 0, 5, 0x89, 0x15]);
}

#[test]
fn a_builder_makes_wrong_packets_on_purpose() {
    const fn lenient(builder: Builder) -> Builder {
        builder.allow_any_payload().set_icrc([1, 2, 3, 4])
    }
    let (roce, native) = (write_only(Framing::RoceV2Ipv4), write_only(Framing::IbLocal));
    let on_roce = |builder: Builder| kinds(Link::Ethernet, &pack(&builder, b"hello"));
    assert_eq!(on_roce(roce), []);
    assert_eq!(on_roce(roce.set_pad(&[1, 2, 3]).unwrap()), []);
    assert_eq!(on_roce(roce.set(Udp::length, 9).unwrap()), [ProblemKind::LengthMismatch]);
    assert_eq!(on_roce(roce.set(Udp::checksum, 9).unwrap()), [ProblemKind::UdpChecksum]);
    assert_eq!(on_roce(roce.set(Ipv4::checksum, 9).unwrap()), [ProblemKind::Ipv4Checksum]);
    assert_eq!(on_roce(roce.set(Bth::tver, 1).unwrap()), [ProblemKind::Version]);
    assert_eq!(on_roce(lenient(roce)), [ProblemKind::Icrc]);
    let reserved = roce.set_by_name("bth", "opcode", Value::Int(0x1f)).unwrap();
    assert_eq!(on_roce(reserved), [ProblemKind::ReservedOpcode]);
    assert_eq!(pack(&reserved, b"hello").len(), pack(&roce, b"hello").len());
    let frame = pack(&native.set_vcrc([0, 0]).unwrap(), b"hello");
    assert_eq!(kinds(Link::InfiniBand, &frame), [ProblemKind::Vcrc]);

    let bth = Bth { opcode: Opcode::RC_ACKNOWLEDGE, ..Default::default() };
    let bare = Builder::new(&Envelope::new(Framing::RoceV1), bth).unwrap();
    let ack = bare.with(Aeth { syndrome: Syndrome::ACK, ..Default::default() }).unwrap();
    let refusal = |result: ibpack::Result<usize>| result.unwrap_err().kind();
    assert_eq!(refusal(bare.pack(b"", &mut [0; 99])), ErrorKind::MissingHeader);
    assert_eq!(refusal(ack.pack(b"x", &mut [0; 99])), ErrorKind::WrongLength);
    assert_eq!(refusal(ack.pack(b"", &mut [0; 9])), ErrorKind::ShortBuffer);
    assert_eq!(bare.with(Reth::default()).unwrap_err().kind(), ErrorKind::NoSuchHeader);
    let frame = pack(&ack.allow_any_payload(), b"x");
    assert_eq!(kinds(Link::Ethernet, &frame), [ProblemKind::PayloadSize]);
}

#[test]
fn a_packet_is_patched() {
    for &framing in Framing::ALL {
        let builder = write_only(framing);
        let mut frame = pack(&builder, b"hello");
        let mut packet = PacketMut::parse(framing.into(), &mut frame).unwrap();
        packet.set(Reth::r_key, 9).unwrap();
        assert!(!packet.to_packet().unwrap().verify().is_good(), "`set` repairs nothing");
        packet.payload_mut()[0] = b'j';
        assert_eq!(packet.as_bytes_mut().len(), builder.packet_len(5));
        packet.repair().unwrap();
        assert_eq!(frame, pack(&builder.set(Reth::r_key, 9).unwrap(), b"jello"));
    }
}

#[test]
fn a_message_is_segmented() {
    let (builder, message) = (write_only(Framing::RoceV2Ipv4), [7; 600]);
    let segments: Segments<'_> = builder.segments(&message, Mtu::MTU_256).unwrap();
    assert_eq!(segments.clone().len(), 3);
    let describe = |segment: Segment<'_>| {
        let mut frame = vec![0; segment.packet_len()];
        segment.pack(&mut frame).unwrap();
        let packet = Packet::parse(Link::Ethernet, &frame).unwrap();
        assert!(packet.verify().is_good());
        let bth: Bth = packet.header().unwrap();
        let dma_length = packet.header::<Reth>().ok().map(|reth| reth.dma_length);
        (bth.opcode, bth.psn, bth.ack_req, dma_length, packet.payload().len())
    };
    assert_eq!(
        segments.map(describe).collect::<Vec<_>>(),
        [
            (Opcode::RC_RDMA_WRITE_FIRST, 7, false, Some(600), 256),
            (Opcode::RC_RDMA_WRITE_MIDDLE, 8, false, None, 256),
            (Opcode::RC_RDMA_WRITE_LAST, 9, true, None, 88),
        ]
    );
}

#[test]
fn a_large_send_is_segmented() {
    let mut template = [0; 44];
    Ipoib { ethertype: EtherType::IPV4, ..Default::default() }.pack(&mut template).unwrap();
    let ip = Ipv4 { version: 4, ihl: 5, protocol: IpProtocol::TCP, ..Default::default() };
    ip.pack(&mut template[4..]).unwrap();
    let tcp = Tcp { data_offset: 5, flags: TcpFlags::ACK | TcpFlags::PSH, ..Default::default() };
    tcp.pack(&mut template[24..]).unwrap();
    let request = lso::Request::new(&template, 44, 200).unwrap().version_2();
    assert_eq!((request.header(), request.mss()), (&template[..], 200));

    let ud = UdHeader::new(Envelope::new(Framing::IbLocal), None, 0).unwrap().builder().unwrap();
    let segments: lso::Segments<'_> = request.segments(&ud, &[0; 300], Mtu::MTU_256).unwrap();
    let describe = |segment: lso::Segment<'_>| {
        let mut frame = vec![0; segment.packet_len()];
        segment.pack(&mut frame).unwrap();
        let packet = Packet::parse(Link::InfiniBand, &frame).unwrap();
        let tcp = Tcp::unpack(&packet.payload()[24..]).unwrap();
        (packet.verify().is_good(), packet.payload().len(), tcp.seq, tcp.flags.0)
    };
    assert_eq!(
        segments.map(describe).collect::<Vec<_>>(),
        [(true, 244, 0, 0x10), (true, 144, 200, 0x18)]
    );
    assert_eq!(nic::mlx4::LsoSeg::for_lso(&request).unwrap().tail(), template);
    assert_eq!(nic::mlx5::WqeEthSeg::for_lso(&request).unwrap().fixed().mss, 200);
}

#[test]
fn the_small_rules_hold() {
    const NEXT: u32 = psn::add(0xff_ffff, 1);
    const TRANSPORT: Transport = Opcode::UD_SEND_ONLY.transport();
    assert_eq!((NEXT, psn::sub(0, 1), psn::distance(0xff_ffff, 2)), (0, 0xff_ffff, 3));
    assert_eq!(psn::count(1025, Mtu::MTU_1024), Ok(2));
    assert_eq!((Mtu::from_bytes(512), Mtu::MTU_4096.bytes()), (Ok(Mtu::MTU_512), Ok(4096)));
    assert!(p_key::matches(p_key::DEFAULT, p_key::DEFAULT & !p_key::FULL_MEMBER));

    let opcode = Opcode::RC_RDMA_READ_RESPONSE_FIRST;
    assert_eq!((TRANSPORT, opcode.payload()), (Transport::UD, PayloadRule::Any));
    assert!(opcode.is_response() && opcode.starts_message() && !opcode.ends_message());
    assert!(opcode.has::<Aeth>() && !opcode.is_reserved() && Opcode(0x1f).is_reserved());
    assert!(Opcode::defined().any(|defined| defined == opcode));
    assert_eq!(Opcode::RC_ATOMIC_WRITE.payload(), PayloadRule::Exactly(8));

    let rnr = Syndrome::rnr_nak(14).unwrap();
    assert_eq!((rnr.0, rnr.class()), (0x2e, AckClass::RNR_NAK));
    assert_eq!(rnr.rnr_wait(), Some(Duration::from_micros(1280)));
    assert_eq!(Syndrome::ack_with_credits(7).credits(), Some(6));
    assert_eq!(Syndrome::NAK_INVALID_REQUEST.nak_code(), Some(NakCode::INVALID_REQUEST));

    let gid = iboe::link_local_gid("00:02:c9:12:34:56".parse().unwrap(), Some(100)).unwrap();
    assert_eq!(gid.to_string(), "fe80::202:c900:6412:3456");
    assert_eq!((iboe::mac(gid).unwrap().0[2], iboe::vlan_id(gid)), (0xc9, Some(100)));
    assert!(gid.is_link_local() && !gid.is_multicast() && gid.to_ip().is_ipv6());
    let group = Gid::from(Ipv4Addr::new(224, 0, 0, 1));
    assert_eq!(iboe::multicast_mac(group), Some(Mac([1, 0, 0x5e, 0, 0, 1])));
    assert_eq!((iboe::sl_to_priority(11), iboe::tos_to_sl(0x60)), (Ok(3), 3));
    assert_eq!(source_port::flow_label_from_qpns(0xab_cdef, 0x12_3456), Ok(0xa_c3e3));
    assert_eq!(source_port::flow_label_from_ports(53139, 7174), 0x9_3ed3);
    assert_eq!(Framing::RoceV2Ipv4.name(), "rocev2-ipv4");
}

#[test]
fn management_datagrams_travel() {
    use mad::{Attribute, Class, CmDreq, Mad, MadHeader, Method, PathRecord, Query, RdmaCm};
    let (envelope, mut buf) = (Envelope::new(Framing::IbLocal), [0; 400]);
    let query = Query::new().with(PathRecord::dlid, 9).unwrap();
    let mut request = query.to_mad(Method::GET, 0x77).unwrap();
    request.set(MadHeader::attribute_modifier, 3).unwrap();
    let len = request.pack_packet(&envelope, &mut buf).unwrap();
    let packet = Packet::parse(Link::InfiniBand, &buf[..len]).unwrap();
    assert_eq!((packet.verify().is_good(), Mad::from_packet(&packet)), (true, Ok(request)));
    assert_eq!(PathRecord::from_packet(&packet).unwrap().dlid, 9);
    assert_eq!(request.records::<PathRecord>().unwrap().count(), 1);
    assert_eq!(request.header::<MadHeader>().unwrap().mgmt_class, Class::SUBNET_ADMINISTRATION);
    assert_eq!(request.ud_header(&envelope).unwrap().deth.q_key, Mad::Q_KEY);
    assert_eq!((request.as_bytes().len(), request.data().len()), (Mad::SIZE, 200));

    let goodbye = CmDreq { local_comm_id: 1, ..Default::default() };
    let len = goodbye.pack_packet(Method::SEND, 1, &envelope, &mut buf).unwrap();
    let packet = Packet::parse(Link::InfiniBand, &buf[..len]).unwrap();
    assert_eq!(Mad::unpack(packet.payload()).unwrap().attribute(), Ok(goodbye));
    let source: SocketAddr = "192.0.2.1:7".parse().unwrap();
    assert_eq!(RdmaCm::new(source, [192, 0, 2, 2].into()).unwrap().source(), source);
}

#[test]
fn descriptors_are_walked() {
    use nic::{Tailed, bnxt_re, mlx5};
    let mut wqe = [0; 48];
    let opcode = mlx5::SendOpcode::RDMA_WRITE;
    mlx5::WqeCtrlSeg { opcode, ds: 3, ..Default::default() }.pack(&mut wqe).unwrap();
    let inline = mlx5::WqeInlineSeg { inline: true, ..Default::default() };
    Tailed::new(inline, b"hi").unwrap().pack(&mut wqe[32..]).unwrap();
    let segments = mlx5::Segments::new(&wqe, mlx5::SendQueue::Connected).unwrap();
    let segments: Vec<_> = segments.map(Result::unwrap).collect();
    use mlx5::Segment::{Ctrl, Inline, Raddr};
    assert!(matches!(segments[..], [Ctrl(_), Raddr(_), Inline(data)] if data.tail() == b"hi"));

    let mut cqe = [0; mlx5::ErrCqe::SIZE];
    (cqe[55], cqe[63]) = (0x15, 0xd0);
    assert!(mlx5::Cqe::unpack(&cqe).is_ok());
    assert_eq!(mlx5::ErrCqe::unpack(&cqe).unwrap().syndrome.verbs_status(), 12);
    let entry = bnxt_re::SqSge { l_key: 0x1234, ..Default::default() };
    assert_eq!(entry.pack(&mut wqe), Ok(16));
    assert_eq!((wqe[8], bnxt_re::wqe_size(2)), (0x34, Ok(4)));
    assert_eq!(round_trip::<nic::shomron::EthSendWqe>(&[0x5a; 256])[0], 0x5a);
}

#[test]
fn packets_are_inspected() {
    static DETH: &Layout<'_> = Deth::LAYOUT;
    let frame = unhex(WORKED[0].1);
    let packet = Packet::parse(Link::InfiniBand, &frame).unwrap();
    let sections: Sections<'_> = packet.into();
    let names: Vec<&'static str> = sections.iter().map(|section| section.name()).collect();
    assert_eq!(names, ["lrh", "bth", "deth", "immdt", "payload", "pad", "icrc", "vcrc"]);
    let deth: Section<'_> = sections.iter().nth(2).unwrap();
    assert_eq!((deth.layout(), deth.offset(), deth.bytes().len()), (Some(DETH), 20, 8));
    assert_eq!((deth.fields().count(), deth.is_in_payload()), (3, false));

    let name = FieldName::parse("bth.psn").unwrap();
    let psn: FieldValue<'_> = name.find(&packet).unwrap();
    assert_eq!((psn.value(), psn.span(), psn.table_offset()), (Value::Int(7), 17..20, 8));
    let layout: &'static Layout<'static> = psn.name().layout();
    let field: &'static Field<'static> = psn.field();
    assert_eq!((&layout.fields()[name.row()], name.field()), (field, field));
    assert!(inspect::fields(&packet).filter(FieldValue::is_notable).any(|field| field == psn));
    assert!(FieldName::all().any(|other| other == name));
    assert_eq!(inspect::layout("deth"), Some(DETH));
    assert!(inspect::layouts().any(|layout| inspect::tail(layout).is_some()));

    let mut changed = frame.clone();
    let mut edit = PacketMut::parse(Link::InfiniBand, &mut changed).unwrap();
    edit.set(Bth::psn, 8).and(edit.repair()).unwrap();
    let other = Sections::of_frame(Link::InfiniBand, &changed);
    assert!(Diff::new(&sections, &other, Ignore::default()).to_string().contains("bth.psn"));
    assert!(Diff::new(&sections, &other, Ignore::in_packets(&["bth.psn"]).unwrap()).is_empty());
    assert_eq!(Ignore::in_packets(&[Ignore::PARTS[0], "bth.pns"]).unwrap_err().index, 1);
    let [old, new] = [&[0; 8], &[1; 8]].map(|bytes| Sections::of_table(DETH, bytes));
    assert!(!Diff::new(&old, &new, Ignore::in_table(DETH, &["q_key"]).unwrap()).is_empty());
}

#[test]
fn golden_files_are_checked_and_blessed() {
    let folder = tempfile::tempdir().unwrap();
    let (stored, fresh) = (folder.path().join("stored.hex"), folder.path().join("new/fresh.hex"));
    let frame = unhex(WORKED[3].1);
    let pairs: Vec<String> = frame.iter().map(|byte| format!("{byte:02x}")).collect();
    let text = format!("# ibpack golden 1\n# link: ethernet\n\n{}  # all\n", pairs.join(" "));
    std::fs::write(&stored, text).unwrap();

    let golden = Golden::packets(Link::Ethernet).bless(false);
    golden.assert(&stored, &frame);
    golden.assert(&stored, &[&frame[..]]);
    let mut changed = frame.clone();
    let mut edit = PacketMut::parse(Link::Ethernet, &mut changed).unwrap();
    edit.set(Ipv4::id, 9).and(edit.repair()).unwrap();
    let mismatch: Mismatch = golden.check(&stored, &changed[..]).unwrap_err();
    assert!(mismatch.to_string().contains("ipv4.id"));
    golden.clone().ignore(["ipv4.id"]).assert(&stored, &changed);

    let both = vec![frame, changed];
    assert!(golden.check(&fresh, &both).is_err());
    golden.clone().bless(true).assert(&fresh, &both);
    golden.assert(&fresh, &both);

    let table = folder.path().join("table.hex");
    std::fs::write(&table, "# ibpack golden 1\n# table: acme.doorbell\n00 00 00 09\n00 00 00 00\n")
        .unwrap();
    let golden = Golden::table(Doorbell::LAYOUT).bless(false);
    golden.assert(&table, &Doorbell::new(9).to_bytes());
    golden.ignore([String::from("queue")]).assert(&table, &Doorbell::new(1).to_bytes());
}

#[test]
fn generators_make_valid_and_faulty_packets() {
    fn own_qp(packet: Builder) -> ibpack::Result<Builder> {
        packet.set(Bth::dest_qp, 0x11)
    }
    static WRITES: Generator<'_> = Generator::new()
        .framings(&[Framing::RoceV2Ipv4])
        .opcodes(&[Opcode::RC_RDMA_WRITE_ONLY])
        .max_payload(32)
        .adjust(own_qp);
    let is_good = |frame: &Frame| {
        Packet::parse(frame.link, &frame.bytes).is_ok_and(|packet| packet.verify().is_good())
    };
    for seed in 0..50_u32 {
        let input: Vec<u8> = (0..300).map(|at| ((at * at + seed * 97) % 251) as u8).collect();
        let u = || Unstructured::new(&input);
        let frame = WRITES.frame(&mut u()).unwrap();
        let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
        assert!(is_good(&frame) && packet.payload().len() <= 32);
        assert_eq!(packet.header::<Bth>().unwrap().dest_qp, 0x11);
        let adjusted = Generator::default().adjust(|packet| packet.set(Bth::psn, 1));
        assert!(is_good(&adjusted.frame(&mut u()).unwrap()));
        assert!(is_good(&Frame::arbitrary(&mut u()).unwrap()));

        let FaultyFrame { fault, frame, .. } = WRITES.faulty_frame(&mut u()).unwrap();
        assert!(fault != Fault::BadVcrc && !is_good(&frame));
        assert!(!is_good(&FaultyFrame::arbitrary(&mut u()).unwrap().frame));
        let frame = WRITES.frame_with(Fault::BadIcrc, &mut u()).unwrap();
        assert_eq!(kinds(frame.link, &frame.bytes), [ProblemKind::Icrc]);

        for header in [WRITES.ud_header(&mut u()), UdHeader::arbitrary(&mut u())] {
            assert!(header.unwrap().pack_packet(b"hello", &mut [0; 128]).is_ok());
        }
        assert!(Reth::arbitrary(&mut u()).unwrap().pack(&mut [0; Reth::SIZE]).is_ok());
        let own: Doorbell = ibpack::interop::arbitrary::table(&mut u()).unwrap();
        assert_eq!(Doorbell::from(own.to_bytes()), own);

        let mut data = input.clone();
        let size = mutate(Link::Ethernet, &mut data, 100, 300, |_, size, _| size + 1);
        assert!(Packet::parse(Link::Ethernet, &data[..size]).unwrap().verify().is_good());
    }
}

#[test]
fn the_adapters_adapt() {
    use deku::prelude::*;
    use ibpack::interop::deku::Deku;
    use ibpack::interop::nom::{complete, streaming};
    use nom::{IResult, Parser};

    fn datagram(input: &[u8]) -> IResult<&[u8], (Lrh, Bth, Deth)> {
        (complete::table, complete::table, streaming::table).parse(input)
    }
    fn packets(input: &[u8]) -> IResult<&[u8], Vec<Packet<'_>>> {
        nom::multi::many1(complete::packet(Link::InfiniBand)).parse(input)
    }
    fn one_packet(input: &[u8]) -> IResult<&[u8], Packet<'_>> {
        streaming::packet(Link::InfiniBand)(input)
    }
    let native = unhex(WORKED[0].1);
    let (_, (lrh, bth, deth)) = datagram(&native).unwrap();
    assert_eq!((lrh.dlid, bth.psn, deth.src_qp), (2, 7, 0x34));
    assert_eq!(packets(&native.repeat(3)).unwrap().1.len(), 3);
    assert!(one_packet(&native[..30]).unwrap_err().is_incomplete());

    #[derive(DekuRead, DekuWrite)]
    struct Record {
        lrh: Deku<Lrh>,
        own: Deku<Doorbell>,
    }
    let (_, record) = Record::from_bytes((&native, 0)).unwrap();
    assert_eq!((record.lrh.0, &record.to_bytes().unwrap()[..]), (lrh, &native[..16]));

    let roce = unhex(WORKED[3].1);
    let ethernet = pnet_packet::ethernet::EthernetPacket::new(&roce).unwrap();
    let ip = pnet_packet::ipv4::Ipv4Packet::new(&roce[Eth::SIZE..]).unwrap();
    for packet in [Packet::try_from(&ethernet), Packet::try_from(&ip)] {
        assert_eq!(pnet_packet::Packet::payload(&packet.unwrap()), b"hello");
    }
}

#[test]
fn the_types_keep_their_traits() {
    use std::panic::{RefUnwindSafe, UnwindSafe};
    fn plain<T: Copy + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    fn value<T: Copy + Debug + Send + Sync + Eq + 'static>() {}
    fn key<T: Copy + Debug + Send + Sync + Eq + Hash + 'static>(value: T) -> bool {
        HashSet::from([value]).contains(&value)
    }
    fn error<T: std::error::Error + Clone + Send + Sync + 'static>() {}
    fn exact<T: ExactSizeIterator + std::iter::FusedIterator + Clone + Debug + Send + Sync>() {}

    plain::<(Builder, Envelope, UdHeader, Packet<'_>, Report<'_>, Segment<'_>)>();
    plain::<(Generator<'_>, Sections<'_>, Diff<'_>, Ignore<'_>, lso::Segment<'_>)>();
    plain::<(Accessor<Bth, u32>, Layout<'_>, Field<'_>, Value<'_>)>();
    value::<(Builder, Packet<'static>, Error, FieldName, Section<'static>, FieldValue<'static>)>();
    error::<Error>();
    error::<Problem>();
    error::<Mismatch>();
    error::<inspect::UnknownName>();
    error::<ParseMacError>();
    exact::<Segments<'_>>();
    exact::<lso::Segments<'_>>();
    let header = UdHeader::new(Envelope::new(Framing::RoceV1), None, 0).unwrap();
    assert!(key((header, Link::Ip, Verdict::Good, ProblemKind::Pad, ErrorKind::Gap, Fault::Cut)));
    assert!(key((Doorbell::new(1), Verb::NOP, Options::FENCE, Vlans::default(), Order::Network)));
}
