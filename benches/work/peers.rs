//! The RoCE stack through pnet_packet and etherparse. Neither knows the BTH or the DETH, so both
//! get the baseline's shifts for those.

use etherparse::{Ethernet2Header, Ipv4Header, SingleVlanHeader, UdpHeader};
use pnet_packet::ethernet::{EtherType, EthernetPacket, MutableEthernetPacket};
use pnet_packet::ip::IpNextHeaderProtocol;
use pnet_packet::ipv4::{Ipv4Packet, MutableIpv4Packet};
use pnet_packet::udp::{MutableUdpPacket, UdpPacket};
use pnet_packet::vlan::{ClassOfService, MutableVlanPacket, VlanPacket};

use super::baseline::{Refused, Roce, Transport};

#[inline(always)]
pub fn read_by_pnet(frame: &[u8]) -> Option<Roce> {
    let b = frame.first_chunk::<{ Roce::SIZE }>()?;
    let (eth, vlan) = (EthernetPacket::new(b)?, VlanPacket::new(&b[14..])?);
    let (ip, udp) = (Ipv4Packet::new(&b[18..])?, UdpPacket::new(&b[38..])?);
    Some(Roce {
        dmac: eth.get_destination().octets(),
        smac: eth.get_source().octets(),
        tpid: eth.get_ethertype().0,
        pcp: vlan.get_priority_code_point().0,
        dei: vlan.get_drop_eligible_indicator() != 0,
        vid: vlan.get_vlan_identifier(),
        ethertype: vlan.get_ethertype().0,
        version: ip.get_version(),
        ihl: ip.get_header_length(),
        tos: ip.get_dscp() << 2 | ip.get_ecn(),
        total_length: ip.get_total_length(),
        id: ip.get_identification(),
        flags: ip.get_flags(),
        fragment_offset: ip.get_fragment_offset(),
        ttl: ip.get_ttl(),
        protocol: ip.get_next_level_protocol().0,
        ip_checksum: ip.get_checksum(),
        src: ip.get_source().octets(),
        dst: ip.get_destination().octets(),
        src_port: udp.get_source(),
        dst_port: udp.get_destination(),
        length: udp.get_length(),
        udp_checksum: udp.get_checksum(),
        transport: Transport::load(b.last_chunk()?),
    })
}

/// pnet truncates silently, so the baseline's range checks come first.
#[inline(always)]
pub fn write_by_pnet(h: &Roce, buf: &mut [u8]) -> Result<usize, Refused> {
    let b = buf.first_chunk_mut::<{ Roce::SIZE }>().ok_or(Refused::Short)?;
    h.check()?;
    h.transport.store(b.last_chunk_mut().unwrap())?;
    let mut eth = MutableEthernetPacket::new(b).unwrap();
    eth.set_destination(h.dmac.into());
    eth.set_source(h.smac.into());
    eth.set_ethertype(EtherType(h.tpid));
    let mut vlan = MutableVlanPacket::new(&mut b[14..]).unwrap();
    vlan.set_priority_code_point(ClassOfService(h.pcp));
    vlan.set_drop_eligible_indicator(h.dei.into());
    vlan.set_vlan_identifier(h.vid);
    vlan.set_ethertype(EtherType(h.ethertype));
    let mut ip = MutableIpv4Packet::new(&mut b[18..]).unwrap();
    ip.set_version(h.version);
    ip.set_header_length(h.ihl);
    ip.set_dscp(h.tos >> 2);
    ip.set_ecn(h.tos & 3);
    ip.set_total_length(h.total_length);
    ip.set_identification(h.id);
    ip.set_flags(h.flags);
    ip.set_fragment_offset(h.fragment_offset);
    ip.set_ttl(h.ttl);
    ip.set_next_level_protocol(IpNextHeaderProtocol(h.protocol));
    ip.set_checksum(h.ip_checksum);
    ip.set_source(h.src.into());
    ip.set_destination(h.dst.into());
    let mut udp = MutableUdpPacket::new(&mut b[38..]).unwrap();
    udp.set_source(h.src_port);
    udp.set_destination(h.dst_port);
    udp.set_length(h.length);
    udp.set_checksum(h.udp_checksum);
    Ok(Roce::SIZE)
}

type Parsed = (Ethernet2Header, SingleVlanHeader, Ipv4Header, UdpHeader, Transport);

#[inline(always)]
pub fn read_by_etherparse(frame: &[u8]) -> Option<Parsed> {
    let (eth, rest) = Ethernet2Header::from_slice(frame).ok()?;
    let (vlan, rest) = SingleVlanHeader::from_slice(rest).ok()?;
    let (ip, rest) = Ipv4Header::from_slice(rest).ok()?;
    let (udp, rest) = UdpHeader::from_slice(rest).ok()?;
    Some((eth, vlan, ip, udp, Transport::load(rest.first_chunk()?)))
}

#[inline(always)]
pub fn write_by_etherparse(
    (eth, vlan, ip, udp, transport): &Parsed,
    buf: &mut [u8],
) -> Result<usize, Refused> {
    let b = buf.first_chunk_mut::<{ Roce::SIZE }>().ok_or(Refused::Short)?;
    transport.store(b.last_chunk_mut().unwrap())?;
    b[..14].copy_from_slice(&eth.to_bytes());
    b[14..18].copy_from_slice(&vlan.to_bytes());
    b[18..38].copy_from_slice(&ip.to_bytes());
    b[38..46].copy_from_slice(&udp.to_bytes());
    Ok(Roce::SIZE)
}
