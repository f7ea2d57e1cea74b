//! deku, nom and pnet_packet must read any bytes as ibpack does.

use deku::{DekuContainerRead, DekuContainerWrite};
use ibpack::header::*;
use pnet_packet::ethernet::EthernetPacket;
use pnet_packet::ipv4::Ipv4Packet;
use pnet_packet::ipv6::Ipv6Packet;
use pnet_packet::udp::UdpPacket;
use pnet_packet::vlan::VlanPacket;

use crate::oracle::{by_deku, by_nom};

/// Brings our field types to the plain numbers that the oracles use.
trait Number {
    fn number(self) -> u128;
}

macro_rules! numbers {
    ($(|$value:ident: $($Type:ty),*| $number:expr;)*) => {$($(
        impl Number for $Type {
            fn number(self) -> u128 {
                let $value = self;
                $number
            }
        }
    )*)*};
}

numbers! {
    |plain: bool, u8, u16, u32, u64| plain.into();
    |wide: u128| wide;
    |code: Lnh, Opcode, IpProtocol, Syndrome| code.0.into();
    |gid: Gid| u128::from_be_bytes(gid.0);
}

macro_rules! agree {
    ($bytes:ident, $Header:ident, $parser:ident, $($field:ident)*) => {
        let ours = $Header::unpack($bytes).ok();
        let second = by_deku::$Header::from_bytes(($bytes, 0)).ok().map(|(_, header)| header);
        assert_eq!(second, by_nom::$parser($bytes).ok().map(|(_, header)| header));
        assert_eq!(ours.is_some(), second.is_some());
        if let Some((ours, second)) = ours.zip(second) {
            $(assert_eq!(ours.$field.number(), second.$field.number(), stringify!($Header.$field));)*
            let mut packed = [0; $Header::SIZE];
            ours.pack(&mut packed).unwrap();
            assert_eq!(second.to_bytes().unwrap(), packed);
        }
    };
}

pub fn all_agree(bytes: &[u8]) {
    agree!(bytes, Lrh, lrh, vl lver sl lnh dlid pkt_len slid);
    agree!(bytes, Grh, grh, ip_version traffic_class flow_label pay_len next_header hop_limit sgid dgid);
    agree!(bytes, Bth, bth, opcode se mig_req pad_count tver p_key fecn becn dest_qp ack_req psn);
    agree!(bytes, Deth, deth, q_key src_qp);
    agree!(bytes, Reth, reth, va r_key dma_length);
    agree!(bytes, Aeth, aeth, syndrome msn);

    assert_eq!(
        Eth::unpack(bytes).ok().map(|h| (h.dmac.0, h.smac.0, h.ethertype.0)),
        EthernetPacket::new(bytes).map(|p| (
            p.get_destination().octets(),
            p.get_source().octets(),
            p.get_ethertype().0
        )),
    );
    assert_eq!(
        Vlan::unpack(bytes).ok().map(|h| (h.pcp, u8::from(h.dei), h.vid, h.ethertype.0)),
        VlanPacket::new(bytes).map(|p| (
            p.get_priority_code_point().0,
            p.get_drop_eligible_indicator(),
            p.get_vlan_identifier(),
            p.get_ethertype().0
        )),
    );
    assert_eq!(
        Ipv4::unpack(bytes).ok().map(|h| (
            h.version,
            h.ihl,
            h.tos,
            h.total_length,
            h.id,
            h.flags.0,
            h.fragment_offset,
            h.ttl,
            h.protocol.0,
            h.checksum,
            h.src,
            h.dst
        )),
        Ipv4Packet::new(bytes).map(|p| (
            p.get_version(),
            p.get_header_length(),
            p.get_dscp() << 2 | p.get_ecn(),
            p.get_total_length(),
            p.get_identification(),
            p.get_flags(),
            p.get_fragment_offset(),
            p.get_ttl(),
            p.get_next_level_protocol().0,
            p.get_checksum(),
            p.get_source(),
            p.get_destination(),
        )),
    );
    assert_eq!(
        Ipv6::unpack(bytes).ok().map(|h| (
            h.version,
            h.traffic_class,
            h.flow_label,
            h.payload_length,
            h.next_header.0,
            h.hop_limit,
            h.src,
            h.dst
        )),
        Ipv6Packet::new(bytes).map(|p| (
            p.get_version(),
            p.get_traffic_class(),
            p.get_flow_label(),
            p.get_payload_length(),
            p.get_next_header().0,
            p.get_hop_limit(),
            p.get_source(),
            p.get_destination(),
        )),
    );
    assert_eq!(
        Udp::unpack(bytes).ok().map(|h| (h.src_port, h.dst_port, h.length, h.checksum)),
        UdpPacket::new(bytes).map(|p| (
            p.get_source(),
            p.get_destination(),
            p.get_length(),
            p.get_checksum()
        )),
    );
    if let Ok(ip @ Ipv4 { ihl: 5, .. }) = Ipv4::unpack(bytes) {
        assert_eq!(
            ibpack::checksum::ipv4(&ip),
            Ok(pnet_packet::ipv4::checksum(&Ipv4Packet::new(bytes).unwrap()))
        );
    }
}
