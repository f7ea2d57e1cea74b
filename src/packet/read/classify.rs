//! Tells RDMA from other traffic, and finds the headers up to the BTH.

use crate::header::{Eth, EtherType, Framing, IpProtocol, Ipv4, Ipv6, Lnh, Lrh, Slot, Udp, Vlan};
use crate::packet::link::Link;
use crate::packet::offsets::{HeaderOffsets, PacketKind};
use crate::packet::rules::{Next, ROCE_V2_PROTOCOL};
use crate::packet::slices::from;
use crate::table::{Accessor, Table, rarely};
use crate::{Error, ErrorKind, Result};

/// Runs `$work` with `$offsets` bound to the offsets that [`classify`] would give, as constants. It
/// does nothing unless the frame starts with an LRH, or with Ethernet and one tag at most.
macro_rules! with_usual_offsets {
    ($link:expr, $bytes:expr, |$offsets:ident| $work:expr) => {{
        use $crate::header::{Eth, Framing, Lrh, Vlan};
        use $crate::packet::offsets::link_size;
        use $crate::packet::rules::Next;
        match $link {
            Link::Ethernet if $bytes.len() >= link_size(1) => match Eth::ethertype.load($bytes) {
                first if first.is_tag() => {
                    let second = Vlan::ethertype.load($crate::packet::slices::from($bytes, Eth::SIZE));
                    with_usual_offsets!(@framing second, link_size(1), $offsets, $work, RoceV2Ipv4 RoceV2Ipv6 RoceV1)
                }
                first => with_usual_offsets!(@framing first, link_size(0), $offsets, $work, RoceV2Ipv4 RoceV2Ipv6 RoceV1),
            },
            Link::InfiniBand if $bytes.len() >= Lrh::SIZE => {
                with_usual_offsets!(@framing Lrh::lnh.load($bytes), 0, $offsets, $work, IbLocal IbGlobal)
            }
            _ => {}
        }
    }};
    (@framing $next:expr, $network:expr, $offsets:ident, $work:expr, $($Framing:ident)*) => {
        match $next.announced() {
            $(Some(Framing::$Framing) => {
                let $offsets = $crate::packet::const_offsets::Const::<{ Framing::$Framing as usize }, { $network }>;
                $work
            })*
            _ => {}
        }
    };
}
pub(in crate::packet) use with_usual_offsets;

/// The offsets that the link header announces. An IP datagram has yet to pass [`check_roce_v2`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::packet) fn classify(link: Link, bytes: &[u8]) -> Result<HeaderOffsets> {
    let (ethertype, at) = match link {
        Link::Ethernet => (Eth::ethertype.get(bytes)?, Eth::SIZE),
        Link::After(ethertype) => (ethertype, 0),
        Link::Ip => match Ipv4::version.get(bytes)? {
            Ipv4::VERSION => (EtherType::IPV4, 0),
            Ipv6::VERSION => (EtherType::IPV6, 0),
            other => return Err(Ipv4::version.invalid(ErrorKind::NotRdma, other)),
        },
        Link::InfiniBand => return Ok(HeaderOffsets::new(after_lrh(Lrh::lnh.get(bytes)?), 0)),
        Link::Bth => return Ok(HeaderOffsets::new(PacketKind::Bare, 0)),
    };
    if let Some(offsets) = announced(ethertype, at) {
        return Ok(offsets);
    }
    if !ethertype.is_tag() {
        return Err(Eth::ethertype.invalid(ErrorKind::NotRdma, ethertype));
    }
    let after_outer = Vlan::ethertype.get(from(bytes, at)).map_err(|error| error.at(at))?;
    if let Some(offsets) = announced(after_outer, at + Vlan::SIZE) {
        return Ok(offsets);
    }
    rarely();
    if !after_outer.is_tag() {
        return Err(Vlan::ethertype.invalid(ErrorKind::NotRdma, after_outer).at(at));
    }
    let at = at + Vlan::SIZE;
    let in_inner = |error: Error| error.in_header(Slot::Vlan2.name()).at(at);
    let after_inner = Vlan::ethertype.get(from(bytes, at)).map_err(in_inner)?;
    announced(after_inner, at + Vlan::SIZE)
        .ok_or(in_inner(Vlan::ethertype.invalid(ErrorKind::NotRdma, after_inner)))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn announced(ethertype: EtherType, network: usize) -> Option<HeaderOffsets> {
    ethertype.announced().map(|framing| HeaderOffsets::framed(framing, network))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn after_lrh(lnh: Lnh) -> PacketKind {
    match lnh.announced() {
        Some(framing) => PacketKind::of(framing),
        None if lnh == Lnh::IPV6 => PacketKind::RawIpv6,
        None => PacketKind::RawRwh,
    }
}

/// Requires that an announced IP datagram is RoCEv2, on the standard port or on `port`, and makes
/// room for its options.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::packet) fn check_roce_v2(
    offsets: HeaderOffsets,
    bytes: &[u8],
    port: u16,
) -> Result<HeaderOffsets> {
    let ip = from(bytes, offsets.network());
    match offsets.framing() {
        Some(Framing::RoceV2Ipv4) => check_ipv4(offsets, ip, port),
        Some(Framing::RoceV2Ipv6) => check_ipv6(ip, port).map(|()| offsets),
        _ => Ok(offsets),
    }
    .map_err(|error| error.at(offsets.network()))
}

/// Blames the field that makes a datagram a fragment.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::packet) fn fragment_error(header: Ipv4) -> Error {
    match header.fragment_offset {
        0 => Ipv4::flags.invalid(ErrorKind::Fragment, header.flags),
        offset => Ipv4::fragment_offset.invalid(ErrorKind::Fragment, offset),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn check_ipv4(offsets: HeaderOffsets, ip: &[u8], port: u16) -> Result<HeaderOffsets> {
    let header = Ipv4::unpack(ip)?;
    check_protocol(Ipv4::protocol, header.protocol)?;
    if !header.is_fragment() && header.ihl == Ipv4::MIN_IHL {
        return check_port(ip, Ipv4::SIZE, port).map(|()| offsets);
    }
    rarely();
    if header.fragment_offset != 0 {
        return Err(fragment_error(header));
    }
    // A first fragment has the UDP port, which may show that it is not RoCEv2.
    let size = Ipv4::size_with_options(ip);
    check_port(ip, size, port)?;
    if header.is_fragment() {
        return Err(fragment_error(header));
    }
    Ok(offsets.with_ipv4_size(size))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn check_ipv6(ip: &[u8], port: u16) -> Result<()> {
    let next_header = Ipv6::next_header.get(ip)?;
    if next_header == IpProtocol::FRAGMENT {
        return Err(Ipv6::next_header.invalid(ErrorKind::Fragment, next_header));
    }
    check_protocol(Ipv6::next_header, next_header)?;
    check_port(ip, Ipv6::SIZE, port)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn check_protocol<H: Table>(field: Accessor<H, IpProtocol>, protocol: IpProtocol) -> Result<()> {
    if protocol != ROCE_V2_PROTOCOL {
        return Err(field.invalid(ErrorKind::NotRdma, protocol));
    }
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn check_port(ip: &[u8], udp_at: usize, port: u16) -> Result<()> {
    // The port is enough, even if the rest of the UDP header was cut off.
    const PORT_END: usize = Udp::LAYOUT.span(Udp::dst_port.field()).end;
    let udp = from(ip, udp_at);
    if udp.len() < PORT_END {
        return Err(Error::short(Slot::Udp.name(), udp.len(), Udp::SIZE).at(udp_at));
    }
    match Udp::dst_port.load(udp) {
        Udp::ROCE_V2_PORT => Ok(()),
        other if other == port => Ok(()),
        other => Err(Udp::dst_port.invalid(ErrorKind::NotRdma, other).at(udp_at)),
    }
}
