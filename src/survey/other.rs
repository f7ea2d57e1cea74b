//! Tells other protocols from bytes that only happen to follow a MAC address.

use crate::checksum::Sum;
use crate::frame::network::Network;
use crate::header::{EtherType, IpProtocol, Ipv4, Ipv6, Tcp, Udp};
use crate::layout;

/// What shares a wire with RDMA besides IP: Wake-on-LAN, RARP, MAC control, LACP, MPLS, PPPoE, EAPOL,
/// MACsec, LLDP, PTP, CFM, FCoE, FIP, ECP and the loopback test.
const NEIGHBOURS: [u16; 17] = [
    0x0842, 0x8035, 0x8808, 0x8809, 0x8847, 0x8848, 0x8863, 0x8864, 0x888e, 0x88cc, 0x88e5, 0x88f7,
    0x8902, 0x8906, 0x8914, 0x8940, 0x9000,
];
/// In place of an EtherType, a number up to this is the length of an LLC frame.
const LONGEST_LLC: u16 = 1500;
/// How the LLC headers of spanning tree, SNAP and IS-IS start.
const LLC_HEADERS: [[u8; 3]; 3] = [[0x42, 0x42, 3], [0xaa, 0xaa, 3], [0xfe, 0xfe, 3]];
/// How the first bytes of an iWARP connection start, in each direction (RFC 5044, 7.1).
const MPA_KEYS: [&[u8]; 2] = [b"MPA ID Req Frame", b"MPA ID Rep Frame"];

layout! {
    /// The start of an ARP packet (RFC 826).
    struct Arp: 4 bytes, Network {
        _                   = 0, 16;
        protocol: EtherType = 16, 16;
    }

    /// The start of an iWARP message: MPA's length, then the control bytes of DDP and RDMAP (RFC 5040, 4.1).
    struct Fpdu: 4 bytes, Network {
        length: u16       = 0, 16;
        _                 = 16, 6;
        ddp_version: u8   = 22, 2;
        rdmap_version: u8 = 24, 2;
        _                 = 26, 6;
    }
}

/// Whether a frame is surely one of some protocol.
pub(super) fn is_recognisable(frame: &[u8], network: &Network) -> bool {
    let body = frame.get(network.at..).unwrap_or_default();
    match network.ethertype {
        EtherType::IPV4 => body.get(..Ipv4::size_with_options(body)).is_some_and(|header| {
            // A sender that leaves the checksum to its adapter writes 0.
            let is_summed =
                Sum::of_ipv4(header).finish() == 0 || Ipv4::checksum.get(header) == Ok(0);
            Ipv4::version.get(header) == Ok(Ipv4::VERSION) && is_summed
        }),
        EtherType::IPV6 => Ipv6::unpack(body).is_ok_and(|header| {
            let is_whole = body.len() >= Ipv6::SIZE + usize::from(header.payload_length);
            header.version == Ipv6::VERSION && (is_whole || header.next_header.name().is_some())
        }),
        EtherType::ARP => Arp::protocol.get(body) == Ok(EtherType::IPV4),
        EtherType(..=LONGEST_LLC) => LLC_HEADERS.iter().any(|header| body.starts_with(header)),
        EtherType(code) => NEIGHBOURS.contains(&code),
    }
}

/// Whether UDP has the length that IP gives it. It does not if the rows of a text were read out of step.
pub(super) fn is_udp_in_step(frame: &[u8], network: &Network) -> bool {
    network.datagram(frame).is_none_or(|ip| {
        let len = Udp::length.get(frame.get(ip.payload_at..).unwrap_or_default());
        ip.protocol != IpProtocol::UDP
            || len.is_ok_and(|len| ip.payload_at + usize::from(len) == ip.end)
    })
}

/// Whether a frame is a TCP segment that opens an iWARP connection, or holds exactly one of its messages.
pub(super) fn is_iwarp(frame: &[u8], network: &Network) -> bool {
    const CRC_SIZE: usize = 4;
    let Some(datagram) = network.datagram(frame) else { return false };
    let segment = frame.get(datagram.payload_at..).unwrap_or_default();
    let (IpProtocol::TCP, Ok(words)) = (datagram.protocol, Tcp::data_offset.get(segment)) else {
        return false;
    };
    let data_at = datagram.payload_at + 4 * usize::from(words);
    let data = frame.get(data_at..).unwrap_or_default();
    let is_message = |it: Fpdu| {
        let len = (size_of_val(&it.length) + usize::from(it.length)).next_multiple_of(4) + CRC_SIZE;
        it.ddp_version == 1 && it.rdmap_version == 1 && data_at + len == datagram.end
    };
    MPA_KEYS.iter().any(|key| data.starts_with(key)) || Fpdu::unpack(data).is_ok_and(is_message)
}
