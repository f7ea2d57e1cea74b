//! Parsing, verifying, building, patching and comparing.

use arbitrary::{Arbitrary, Unstructured};
use ibpack::header::*;
use ibpack::inspect::{self, Diff, Ignore, Sections};
use ibpack::interop::arbitrary::{Fault, FaultyFrame, Frame};
use ibpack::packet::{Builder, GrhArea, Link, Packet, PacketMut, ProblemKind, UdHeader, Verdict};

use crate::oracle::model;

/// Any bytes, on any link, give a result that holds together, before and after a repair.
pub fn raw_bytes(bytes: &[u8]) {
    if let Ok(bare) = Packet::parse(Link::Bth, bytes)
        && !bytes.is_empty()
    {
        assert!(!bare.verify().is_good());
        differences_are_seen(Link::Bth, bytes);
    }
    for link in [Link::Ethernet, Link::InfiniBand, Link::Ip] {
        if let Ok(header) = UdHeader::unpack(link, bytes) {
            let mut packed = [0; 128];
            let len = header.pack_verbatim(&mut packed).unwrap();
            assert_eq!((&packed[..len], header.size()), (&bytes[..len], len));
        }
        let Ok(packet) = Packet::parse(link, bytes) else { continue };
        is_consistent(link, &packet);
        differences_are_seen(link, bytes);

        let mut copy = bytes.to_vec();
        if PacketMut::parse(link, &mut copy).unwrap().repair().is_err() {
            assert!(copy == bytes && !packet.verify().is_good());
            continue;
        }
        let repaired = Packet::parse(link, &copy).unwrap();
        is_consistent(link, &repaired);
        use ProblemKind::{Icrc, Ipv4Checksum, UdpChecksum, Vcrc};
        assert!(
            !repaired
                .verify()
                .problems()
                .any(|problem| matches!(problem.kind, Icrc | Vcrc | Ipv4Checksum | UdpChecksum))
        );
    }
    if let Ok(GrhArea::Ipv4(ip)) = GrhArea::parse(bytes, None) {
        assert_eq!(ip.src.octets(), bytes[32..36]);
    }
}

fn is_consistent(link: Link, packet: &Packet<'_>) {
    let (bytes, report) = (packet.as_bytes(), packet.verify());
    let sections = Sections::from(*packet);
    let tiled: Vec<&[u8]> = sections
        .iter()
        .filter(|section| !section.is_in_payload())
        .map(|section| section.bytes())
        .collect();
    assert_eq!(tiled.concat(), bytes);
    for field in inspect::fields(packet) {
        assert!(field.span().end <= bytes.len());
        assert_eq!(field.name().find(packet), Some(field));
    }
    assert_eq!(report.verdict() == Verdict::Bad, report.problems().next().is_some());

    let Some(framing) = packet.framing() else { return };
    let network = &bytes[if link == Link::Ethernet { model::after_tags(bytes) } else { 0 }..];
    if let Some(icrc) = packet.icrc() {
        let ends = model::claimed_ends(framing, network);
        let end = ends[0];
        assert_eq!(report.icrc_is_right(), Some(icrc == model::icrc(framing, &network[..end - 4])));
        assert_eq!(
            report.vcrc_is_right(),
            packet.vcrc().map(|vcrc| vcrc == model::vcrc(&network[..end]))
        );
        assert!(
            !report.is_good() || (end.is_multiple_of(4) && ends.iter().all(|&other| other == end))
        );
    }
    assert!(
        !report.is_good()
            || (packet.icrc().is_some() && packet.vcrc().is_some() == framing.is_native())
    );
}

fn differences_are_seen(link: Link, bytes: &[u8]) {
    let choice =
        bytes.iter().fold(0_usize, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let mut changed = bytes.to_vec();
    changed[choice / 8 % bytes.len()] ^= 1 << (choice % 8);
    let (old, new) = (Sections::of_frame(link, bytes), Sections::of_frame(link, &changed));
    assert!(Diff::new(&old, &old, Ignore::default()).to_string().is_empty());
    assert!(!Diff::new(&old, &new, Ignore::default()).is_empty());
    let ignoring =
        Diff::new(&old, &new, Ignore::in_packets(&["ipv4.id", "bth", "mad.status"]).unwrap());
    assert_eq!(ignoring.is_empty(), ignoring.to_string().is_empty());
}

/// A builder made from a packet's headers alone, with every derived field spoilt first.
pub fn builder_from(packet: &Packet<'_>) -> Builder {
    let mut envelope = packet.envelope().unwrap();
    let _ = envelope.header_mut::<Lrh>().map(|lrh| lrh.pkt_len = 1);
    let _ = envelope.header_mut::<Grh>().map(|grh| grh.pay_len = 1);
    let _ = envelope.header_mut::<Ipv4>().map(|ip| (ip.total_length, ip.checksum) = (1, 1));
    let _ = envelope.header_mut::<Ipv6>().map(|ip| ip.payload_length = 1);
    let _ = envelope
        .header_mut::<Udp>()
        .map(|udp| (udp.length, udp.checksum) = (1, udp.checksum.min(1)));
    let mut builder =
        Builder::new(&envelope, Bth { pad_count: 3, ..packet.header().unwrap() }).unwrap();
    macro_rules! copy {
        ($($Header:ty),*) => {$(
            if let Ok(header) = packet.header::<$Header>() {
                builder = builder.with(header).unwrap();
            }
        )*};
    }
    copy!(Rdeth, Deth, XrcEth, Feth, Reth, AtomicEth, Aeth, AtomicAckEth, ImmDt, Ieth);
    builder
}

pub fn pack(builder: &Builder, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0xee; builder.packet_len(payload.len())];
    assert_eq!(builder.pack(payload, &mut bytes), Ok(bytes.len()));
    bytes
}

/// What is built verifies, builds again to the same bytes, and reassembles from its segments.
pub fn build_parse_build(input: &[u8]) {
    let frame = Frame::arbitrary(&mut Unstructured::new(input)).unwrap();
    let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
    assert!(packet.verify().is_good(), "{}", packet.verify());
    is_consistent(frame.link, &packet);
    let builder = builder_from(&packet);
    assert_eq!(pack(&builder, packet.payload()), frame.bytes);

    if let Ok(segments) = builder.segments(packet.payload(), Mtu::MTU_256) {
        let mut message: Vec<u8> = Vec::new();
        for (index, segment) in (0..).zip(segments) {
            let mut bytes = vec![0xee; segment.packet_len()];
            assert_eq!(segment.pack(&mut bytes), Ok(bytes.len()));
            let segment = Packet::parse(frame.link, &bytes).unwrap();
            assert!(segment.verify().is_good());
            assert_eq!(
                segment.header::<Bth>().unwrap().psn,
                (packet.header::<Bth>().unwrap().psn + index) % (1 << 24)
            );
            message.extend(segment.payload());
        }
        assert_eq!(message, packet.payload());
    }
    has_only_its_fault(input);
}

fn has_only_its_fault(input: &[u8]) {
    use ProblemKind as Kind;
    let FaultyFrame { fault, frame, .. } =
        Arbitrary::arbitrary(&mut Unstructured::new(input)).unwrap();
    let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
    let report = packet.verify();
    let kinds: Vec<Kind> = report.problems().map(|problem| problem.kind).collect();
    let has_fixed_size =
        packet.header::<Bth>().is_ok_and(|bth| bth.opcode.payload() != PayloadRule::Any);
    let has_one_length = matches!(packet.framing(), Some(Framing::IbLocal | Framing::RoceV1));
    let expected: &[Kind] = match fault {
        Fault::LyingLength if has_one_length && has_fixed_size => {
            &[Kind::LengthTooLong, Kind::PayloadSize]
        }
        Fault::LyingLength if has_one_length => &[Kind::LengthTooLong],
        Fault::LyingLength => &[Kind::LengthMismatch],
        Fault::BadPad if packet.payload().is_empty() => &[Kind::Pad],
        Fault::BadPad => &[Kind::PayloadSize],
        Fault::BadIcrc => &[Kind::Icrc],
        Fault::BadVcrc => &[Kind::Vcrc],
        Fault::ReservedOpcode => &[Kind::ReservedOpcode],
        _ => &[],
    };
    assert_eq!((&kinds[..], report.is_good()), (expected, false), "{fault:?}");
}

/// Headers survive packing as they stand, and the ordinary way makes a good packet of them.
pub fn ud_header(input: &[u8]) {
    let mut u = Unstructured::new(input);
    let header = UdHeader::arbitrary(&mut u).unwrap();
    let (link, payload) = (header.envelope.framing().into(), u.take_rest());
    let payload = &payload[..payload.len().min(4096)];
    let mut buf = vec![0; payload.len() + 128];
    let size = header.pack_verbatim(&mut buf).unwrap();
    assert_eq!(UdHeader::unpack(link, &buf[..size]), Ok(header));
    assert!(UdHeader::unpack(link, &buf[..size - 1]).is_err());

    let len = header.pack_packet(payload, &mut buf).unwrap();
    let packet = Packet::parse(link, &buf[..len]).unwrap();
    assert!(packet.verify().is_good());
    assert_eq!((packet.payload(), packet.header()), (payload, Ok(header.deth)));
    let mut alone = vec![0; size];
    assert_eq!((header.pack(payload.len(), &mut alone), &alone[..]), (Ok(size), &buf[..size]));
}
