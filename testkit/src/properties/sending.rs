//! Every way of sending, and of changing a packet, agrees with `Builder::pack`.

use arbitrary::{Arbitrary, Unstructured};
use ibpack::ErrorKind;
use ibpack::checksum::Icrc;
use ibpack::header::*;
use ibpack::inspect;
use ibpack::interop::arbitrary::{Frame, table};
use ibpack::packet::{Builder, Link, Packet, PacketMut, UdHeader, Verdict};
use ibpack::table::{Accessor, FieldType, Value};

use super::packets::{builder_from, pack};
use crate::oracle::model;

pub fn all(input: &[u8]) {
    let (choices, rest) = input.split_at(input.len() / 4);
    let frame = Frame::arbitrary(&mut Unstructured::new(rest)).unwrap();
    of_frame(&frame, choices);
}

pub fn of_frame(frame: &Frame, choices: &[u8]) {
    let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
    let u = &mut Unstructured::new(choices);
    let builder = builder_from(&packet);
    every_way_agrees(&builder, packet.payload(), &frame.bytes, u);
    datagrams_agree(&packet);
    later_starts_agree(&builder, &packet, u);
    segments_agree(&builder, packet.payload(), u);
    updates_agree(frame, u);

    // Whatever a tester has set, no byte is left as the buffer had it.
    let mut tester = builder;
    for _ in 0..u.int_in_range(1..=3).unwrap() {
        let fields: Vec<_> = inspect::fields(&packet).filter(|f| !f.field().is_bytes()).collect();
        let field = u.choose(&fields).unwrap();
        let name = field.name().to_string();
        let (header, row) = name.split_once('.').unwrap();
        let value = u.arbitrary::<u64>().unwrap() & (u64::MAX >> (64 - field.field().width()));
        // The fields of a management datagram are payload to a builder.
        tester = tester.set_by_name(header, row, Value::Int(value)).unwrap_or(tester);
    }
    let [zeros, ones] = [0, 0xff].map(|fill| {
        let mut buf = vec![fill; frame.bytes.len()];
        assert_eq!(tester.pack(packet.payload(), &mut buf), Ok(buf.len()));
        buf
    });
    assert_eq!(zeros, ones);
    if let Some(psn) = psn_in(&zeros, builder.headers_len(), &packet) {
        prepared_agrees(&tester, psn, packet.payload(), &zeros, u);
    }
}

/// The PSN of a frame that has the layout of `like`, whatever its fields say.
fn psn_in(frame: &[u8], headers_len: usize, like: &Packet<'_>) -> Option<u32> {
    let bth = inspect::FieldName::parse("bth.psn")?.find(like)?.table_offset();
    Bth::psn.get(&frame[bth..headers_len]).ok()
}

fn cut_up<'a>(mut bytes: &'a [u8], u: &mut Unstructured<'_>) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    for _ in 0..u.int_in_range(0..=3).unwrap() {
        pieces.push(bytes.split_off(..u.int_in_range(0..=bytes.len()).unwrap()).unwrap());
    }
    pieces.push(bytes);
    pieces
}

/// Joins what `pack_apart` wrote with the payload, and requires that it wrote nothing else.
fn joined(
    payload: &[u8],
    pack_apart: impl Fn(&mut [u8], &mut [u8]) -> ibpack::Result<(usize, usize)>,
) -> Vec<u8> {
    let (mut headers, mut trailer) = ([0xee; 128], [0xee; Builder::MAX_TRAILER]);
    let (front, back) = pack_apart(&mut headers, &mut trailer).unwrap();
    assert!(headers[front..].iter().chain(&trailer[back..]).all(|&byte| byte == 0xee));
    for (short_front, short_back) in [(front - 1, back), (front, back - 1)] {
        let (mut headers, mut trailer) = (vec![0xee; short_front], vec![0xee; short_back]);
        let error = pack_apart(&mut headers, &mut trailer).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ShortBuffer);
        assert!(headers.iter().chain(&trailer).all(|&byte| byte == 0xee));
    }
    [&headers[..front], payload, &trailer[..back]].concat()
}

fn every_way_agrees(builder: &Builder, payload: &[u8], expected: &[u8], u: &mut Unstructured<'_>) {
    assert_eq!(pack(builder, payload), expected);
    assert_eq!(builder.to_vec(payload).unwrap(), expected);
    let pieces = cut_up(payload, u);
    assert_eq!(joined(payload, |front, back| builder.pack_apart(&pieces, front, back)), expected);

    let psn = u.int_in_range(0..=0xff_ffff).unwrap();
    let expected = pack(&builder.set(Bth::psn, psn).unwrap(), payload);
    prepared_agrees(builder, psn, payload, &expected, u);
}

fn prepared_agrees(
    builder: &Builder,
    psn: u32,
    payload: &[u8],
    expected: &[u8],
    u: &mut Unstructured<'_>,
) {
    let (prepared, pieces) = (builder.prepare().unwrap(), cut_up(payload, u));
    let mut buf = vec![0xee; prepared.packet_len(payload.len())];
    assert_eq!((prepared.pack(psn, payload, &mut buf), &buf[..]), (Ok(expected.len()), expected));
    let apart = joined(payload, |front, back| prepared.pack_apart(psn, &pieces, front, back));
    assert_eq!(apart, expected);

    let (len, mut headers) = (prepared.headers_len(), [0xee; 128]);
    match prepared.pack_headers(psn, payload.len(), &mut headers) {
        Ok(written) => assert_eq!(headers[..written], expected[..len]),
        Err(error) => assert_eq!(error.kind(), ErrorKind::NeedsPayload),
    }
    assert!(headers[len..].iter().all(|&byte| byte == 0xee));
}

fn datagrams_agree(packet: &Packet<'_>) {
    let (link, payload) = (packet.framing().unwrap().into(), packet.payload());
    let Ok(header) = UdHeader::unpack(link, packet.as_bytes()) else { return };
    assert_eq!(header.to_vec(payload).unwrap(), packet.as_bytes());
    assert_eq!(pack(&header.builder().unwrap(), payload), packet.as_bytes());
    let immediate = header.immdt.map(|immdt| immdt.immediate);
    let new = UdHeader::new(header.envelope, immediate, payload.len()).unwrap();
    assert_eq!(new.envelope, header.envelope);
    assert_eq!((new.bth.opcode, new.bth.pad_count), (header.bth.opcode, header.bth.pad_count));
}

fn later_starts_agree(builder: &Builder, packet: &Packet<'_>, u: &mut Unstructured<'_>) {
    let (frame, framing, payload) =
        (packet.as_bytes(), packet.framing().unwrap(), packet.payload());
    let (network, end) = match framing.is_native() {
        true => (0, frame.len() - 2),
        false => (model::after_tags(frame), frame.len()),
    };
    let mut icrc = Icrc::new(framing);
    cut_up(&frame[network..end - 4], u).into_iter().for_each(|piece| icrc.update(piece));
    assert_eq!(icrc.finish().unwrap(), model::icrc(framing, &frame[network..end - 4]));

    if !framing.is_native() {
        let ethertype = EtherType(u16::from_be_bytes([frame[network - 2], frame[network - 1]]));
        let link = if framing == Framing::RoceV1 { Link::After(ethertype) } else { Link::Ip };
        every_way_agrees(&builder.starting_at(link).unwrap(), payload, &frame[network..], u);
    }
    let bare = &frame[network + model::bth_offset(framing, &frame[network..])..end];
    every_way_agrees(&builder.starting_at(Link::Bth).unwrap(), payload, bare, u);

    let (parsed, envelope) = (Packet::parse(Link::Bth, bare).unwrap(), packet.envelope().unwrap());
    assert_eq!((parsed.payload(), parsed.header::<Bth>()), (payload, packet.header()));
    assert_eq!(parsed.verify().verdict(), Verdict::Unchecked);
    assert!(parsed.verify_in(&envelope).unwrap().is_good());

    let mut changed = bare.to_vec();
    PacketMut::parse(Link::Bth, &mut changed).unwrap().update(Bth::dest_qp, 0x12_3456).unwrap();
    let is_good = |bytes: &[u8]| {
        Packet::parse(Link::Bth, bytes).unwrap().verify_in(&envelope).unwrap().is_good()
    };
    assert!(is_good(&changed));
    *changed.last_mut().unwrap() ^= 1;
    assert!(!is_good(&changed));
}

/// Each segment is the packet that a builder for its own opcode makes.
fn segments_agree(builder: &Builder, message: &[u8], u: &mut Unstructured<'_>) {
    let Ok(segments) = builder.segments(message, Mtu::MTU_256) else { return };
    let frames: Vec<_> = segments.clone().map(|segment| segment.to_vec().unwrap()).collect();
    let number = u.int_in_range(0..=frames.len() - 1).unwrap();
    let segment = segments.clone().nth(number).unwrap();
    assert!(segments.clone().nth(frames.len()).is_none());
    assert_eq!(segment.to_vec().unwrap(), frames[number]);
    assert_eq!(joined(segment.payload(), |a, b| segment.pack_apart(a, b)), frames[number]);

    let links = [Link::Ethernet, Link::InfiniBand];
    let link = links.into_iter().find(|&link| builder.starting_at(link).is_ok()).unwrap();
    let packet = Packet::parse(link, &frames[number]).unwrap();
    let bth: Bth = packet.header().unwrap();
    assert_eq!((segment.opcode(), segment.psn()), (bth.opcode, bth.psn));
    assert_eq!((segment.offset(), segment.payload()), (number * 256, packet.payload()));
    assert_eq!(pack(&builder_from(&packet), packet.payload()), frames[number]);
}

fn updates_agree(frame: &Frame, u: &mut Unstructured<'_>) {
    macro_rules! fields {
        ($($Header:ident: $($field:ident)*;)*) => {$(
            let header: $Header = table(u).unwrap();
            $(update_agrees(frame, $Header::$field, header.$field);)*
        )*};
    }
    fields! {
        Bth: psn opcode se pad_count p_key fecn dest_qp ack_req;
        Ipv4: tos id ttl src dst total_length protocol;
        Ipv6: traffic_class flow_label hop_limit src dst;
        Grh: traffic_class flow_label pay_len sgid dgid;
        Lrh: vl sl dlid slid pkt_len;
        Udp: src_port length;
        Eth: dmac;
        Vlan: vid;
        Deth: q_key src_qp;
        Reth: va dma_length;
        AtomicEth: compare;
        Aeth: syndrome;
        ImmDt: immediate;
    }
}

/// An update equals a repair, and the bits by which a CRC was wrong are still wrong after it.
fn update_agrees<H: PacketHeader, T: FieldType>(frame: &Frame, field: Accessor<H, T>, value: T) {
    let [mut repaired, mut updated, mut spoilt] = [(); 3].map(|()| frame.bytes.clone());
    *spoilt.last_mut().unwrap() ^= 0x10;
    let mut packet = PacketMut::parse(frame.link, &mut repaired).unwrap();
    let expected = packet.set(field, value).and_then(|()| packet.repair());
    for bytes in [&mut updated, &mut spoilt] {
        assert_eq!(PacketMut::parse(frame.link, bytes).unwrap().update(field, value), expected);
    }
    assert_eq!(updated, repaired, "{field:?}");
    assert_eq!(spoilt.last().unwrap() ^ 0x10, *repaired.last().unwrap(), "{field:?}");
}
