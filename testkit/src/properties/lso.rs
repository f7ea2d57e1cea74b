//! Large send offload, with pnet_packet as the judge of what comes out.

use arbitrary::{Result, Unstructured};
use ibpack::header::{Bth, Mtu};
use ibpack::lso::Request;
use ibpack::packet::{Packet, UdHeader};
use pnet_packet::ipv4::{self, Ipv4Packet};
use pnet_packet::ipv6::Ipv6Packet;
use pnet_packet::tcp::{self, TcpPacket};

/// Segments have right checksums and lengths, and reassemble to the payload.
pub fn segments_reassemble(input: &[u8]) {
    if let [hlen, mss, template @ ..] = input
        && let Ok(request) = Request::new(template, usize::from(*hlen), usize::from(*mss))
    {
        assert_eq!(request.header(), &template[..usize::from(*hlen)]);
    }
    let _ = valid_request(&mut Unstructured::new(input));
}

/// Arbitrary bytes, made into a template with the fewest changes. Also gives where TCP starts.
fn template(u: &mut Unstructured<'_>) -> Result<(Vec<u8>, usize)> {
    let (is_ipv4, ihl, data_offset) =
        (u.arbitrary()?, u.int_in_range(5..=15_u8)?, u.int_in_range(5..=15_u8)?);
    let tcp = 4 + if is_ipv4 { usize::from(ihl) * 4 } else { 40 };
    let mut bytes = vec![0; tcp + usize::from(data_offset) * 4];
    u.fill_buffer(&mut bytes)?;
    if is_ipv4 {
        [bytes[0], bytes[1], bytes[4], bytes[10], bytes[11], bytes[13]] =
            [0x08, 0x00, 0x40 | ihl, 0x40, 0, 6];
    } else {
        [bytes[0], bytes[1], bytes[4], bytes[10]] = [0x86, 0xdd, 0x60, 6];
    }
    [bytes[tcp + 12], bytes[tcp + 18], bytes[tcp + 19]] = [data_offset << 4, 0, 0];
    bytes[tcp + 13] &= !0x26;
    Ok((bytes, tcp))
}

fn valid_request(u: &mut Unstructured<'_>) -> Result<()> {
    let (mss, len) = (u.int_in_range(1..=3972)?, u.int_in_range(0..=12_000_usize)?);
    let (template, tcp_at) = template(u)?;
    let ud = UdHeader { immdt: None, ..u.arbitrary()? };
    let payload: Vec<u8> =
        u.bytes(u.len())?.iter().copied().chain([0xff]).cycle().take(len.min(mss * 12)).collect();
    let request = Request::new(&template, template.len(), mss).unwrap();
    let headers = ud.builder().unwrap();
    let segments = request.segments(&headers, &payload, Mtu::MTU_4096).unwrap();
    let count = segments.len();
    assert_eq!(count, payload.len().div_ceil(mss));

    let first = TcpPacket::new(&template[tcp_at..]).unwrap();
    let mut reassembled: Vec<u8> = Vec::new();
    for (index, segment) in segments.enumerate() {
        let mut frame = vec![0; segment.packet_len()];
        segment.pack(&mut frame).unwrap();
        let packet = Packet::parse(ud.envelope.framing().into(), &frame).unwrap();
        assert!(packet.verify().is_good());
        assert_eq!(packet.header::<Bth>().unwrap().psn, (ud.bth.psn + index as u32) % (1 << 24));

        let bytes = packet.payload();
        let tcp = TcpPacket::new(&bytes[tcp_at..]).unwrap();
        let checksum = if bytes[0] == 0x08 {
            let ip = Ipv4Packet::new(&bytes[4..]).unwrap();
            let id = u16::from_be_bytes([template[8], template[9]]).wrapping_add(index as u16);
            assert_eq!((ip.get_checksum(), ip.get_identification()), (ipv4::checksum(&ip), id));
            assert_eq!(usize::from(ip.get_total_length()), bytes.len() - 4);
            tcp::ipv4_checksum(&tcp, &ip.get_source(), &ip.get_destination())
        } else {
            let ip = Ipv6Packet::new(&bytes[4..]).unwrap();
            assert_eq!(usize::from(ip.get_payload_length()), bytes.len() - 44);
            tcp::ipv6_checksum(&tcp, &ip.get_source(), &ip.get_destination())
        };
        let dropped = if index > 0 { 0x80 } else { 0 } | if index + 1 < count { 0x09 } else { 0 };
        assert_eq!((tcp.get_checksum(), tcp.get_flags()), (checksum, first.get_flags() & !dropped));
        assert_eq!(tcp.get_sequence(), first.get_sequence().wrapping_add(reassembled.len() as u32));
        assert_eq!(bytes[tcp_at + 20..template.len()], template[tcp_at + 20..]);
        reassembled.extend(&bytes[template.len()..]);
    }
    assert_eq!(reassembled, payload);
    Ok(())
}
