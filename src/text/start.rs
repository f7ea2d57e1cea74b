//! What pasted bytes start with, and how long the frame is that they start.

use crate::checksum::Sum;
use crate::frame::Start;
use crate::header::{Bth, Eth, EtherType, Grh, IpProtocol, Ipv4, Ipv6, Lrh, Vlan, p_key};
use crate::packet::{Dialect, Link, Packet, Verdict};
use crate::tunnel;

/// The links that bytes can be told to start with.
const GUESSED: [Start; 3] =
    [Start::Link(Link::Ethernet), Start::Link(Link::Ip), Start::Link(Link::InfiniBand)];
const ARP_SIZE: usize = 28;
/// Tags are looked past only this far, so that each place in a text costs the same.
const LONGEST_LINK_HEADER: usize = 64;

/// How well some bytes fit a link, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    None,
    /// Any bytes have an LRH, so one with the right versions is only a hint.
    Possible,
    /// Ethernet with a known EtherType that is not RDMA.
    OtherTraffic,
    /// Several fields agree, or the length is exactly that of the bytes.
    Likely,
    RightCrc,
}

/// One way to read the start of some bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) start: Start,
    pub(super) fit: Fit,
    /// The length that the frame claims, if it has a length field.
    pub(super) len: Option<usize>,
}

impl Reading {
    fn of(start: Start, bytes: &[u8]) -> Self {
        let Some((link, skip)) = start.locate(bytes) else {
            return Self { start, fit: Fit::None, len: None };
        };
        let (fit, len) = match Packet::parse(link, &bytes[skip..]) {
            Ok(_) if link == Link::Bth => (Fit::Possible, None),
            Ok(packet) => (fit(link, &packet), packet.wire_len()),
            Err(_) => other_traffic(link, &bytes[skip..]),
        };
        Self { start, fit, len: len.map(|len| skip + len) }
    }

    /// The reading that fits best, and whether another fits as well. Bytes that fit none count as
    /// Ethernet.
    pub(super) fn best(given: Option<Start>, bytes: &[u8]) -> (Self, bool) {
        let mut best = (Self::of(given.unwrap_or(GUESSED[0]), bytes), false);
        if given.is_none() && best.0.fit != Fit::RightCrc {
            for other in GUESSED[1..].iter().map(|&start| Self::of(start, bytes)) {
                if other.fit >= best.0.fit && other.fit != Fit::None {
                    best = if other.fit > best.0.fit { (other, false) } else { (best.0, true) };
                }
            }
        }
        best
    }

    /// The fewest bytes that an RDMA packet takes on this link.
    pub(super) fn least_len(&self) -> usize {
        let transport = Bth::SIZE + crate::checksum::ICRC_SIZE;
        match self.start {
            Start::Link(Link::Bth) => transport,
            Start::Link(Link::InfiniBand) => super::SMALLEST_PACKET,
            Start::Link(Link::Ethernet) => {
                Eth::SIZE + Ipv4::SIZE + crate::header::Udp::SIZE + transport
            }
            _ => Ipv4::SIZE + crate::header::Udp::SIZE + transport,
        }
    }

    /// Whether `bytes` surely start an RDMA packet that could follow this frame.
    pub(super) fn is_followed_by(&self, given: Option<Start>, bytes: &[u8]) -> bool {
        // Every Ethernet frame holds what would pass for the start of an IP frame.
        let is_wanted = |start: &Start| *start != Link::Ip.into() || *start == self.start;
        match given {
            Some(start) => is_sure_start(start, bytes),
            None => GUESSED.into_iter().filter(is_wanted).any(|start| is_sure_start(start, bytes)),
        }
    }
}

fn fit(link: Link, packet: &Packet<'_>) -> Fit {
    let versions_fit = packet.header::<Lrh>().is_ok_and(|lrh| lrh.lver == 0)
        && packet.header::<Bth>().map_or(true, |bth| bth.tver == 0);
    let (has_bth, is_exact) =
        (packet.framing().is_some(), packet.wire_len() == Some(packet.as_bytes().len()));
    let report = packet.verify();
    if report.icrc_is_right() == Some(true) || report.vcrc_is_right() == Some(true) {
        Fit::RightCrc
    } else if link != Link::InfiniBand || (has_bth && is_exact) || is_usual_native(packet) {
        Fit::Likely
    } else if versions_fit && (has_bth || is_exact) {
        Fit::Possible
    } else {
        Fit::None
    }
}

/// Whether a native packet is whole, with nothing in its headers that a sender would not write.
fn is_usual_native(packet: &Packet<'_>) -> bool {
    let (Ok(lrh), Ok(bth)) = (packet.header::<Lrh>(), packet.header::<Bth>()) else { return false };
    let Lrh { vl, sl, lnh, dlid, pkt_len, slid, .. } = lrh;
    lrh == Lrh { vl, sl, lnh, dlid, pkt_len, slid, ..Lrh::default() }
        && is_usual_bth(&bth)
        && has_usual_grh(packet)
        && packet.vcrc().is_some()
}

fn is_usual_bth(bth: &Bth) -> bool {
    bth.tver == 0
        && bth.opcode.operation().is_some()
        && p_key::matches(bth.p_key, bth.p_key | 0x8000)
}

fn has_usual_grh(packet: &Packet<'_>) -> bool {
    let is_usual = |grh: Grh| grh.ip_version == Grh::VERSION && grh.next_header == IpProtocol::BTH;
    packet.header().map_or(true, is_usual)
}

fn is_sure_start(start: Start, bytes: &[u8]) -> bool {
    let Some((link, skip)) = start.locate(bytes) else { return false };
    let Ok(packet) = Packet::parse(link, &bytes[skip..]) else {
        return is_sure_ip(link, &bytes[skip..]);
    };
    match link {
        Link::InfiniBand => {
            let is_plausible = packet.header::<Lrh>().is_ok_and(|lrh| lrh.lver == 0)
                && packet.header::<Bth>().is_ok_and(|bth| bth.tver == 0);
            is_usual_native(&packet)
                || (is_plausible && packet.verify().icrc_is_right() == Some(true))
        }
        Link::Bth => {
            packet.header().is_ok_and(|bth| is_usual_bth(&bth))
                && packet.verify().verdict() == Verdict::Unchecked
        }
        _ => has_usual_grh(&packet) && packet.wire_len().is_some(),
    }
}

/// The EtherType after a frame's link header and tags, and where that is.
fn network(link: Link, bytes: &[u8]) -> Option<(EtherType, usize)> {
    let (mut ethertype, mut at) = match link {
        Link::Ethernet => (Eth::ethertype.get(bytes).ok()?, Eth::SIZE),
        Link::After(ethertype) => (ethertype, 0),
        Link::Ip if Ipv4::version.get(bytes) == Ok(Ipv4::VERSION) => (EtherType::IPV4, 0),
        Link::Ip => (EtherType::IPV6, 0),
        _ => return None,
    };
    while ethertype.is_tag()
        && at < LONGEST_LINK_HEADER
        && let Ok(next) = Vlan::ethertype.get(&bytes[at..])
        && next.name().is_some()
    {
        (ethertype, at) = (next, at + Vlan::SIZE);
    }
    Some((ethertype, at))
}

/// Whether a frame surely holds IP, which may be a tunnel, or RoCEv2 on another port.
fn is_sure_ip(link: Link, bytes: &[u8]) -> bool {
    match network(link, bytes).map(|(ethertype, at)| (ethertype, &bytes[at..])) {
        Some((EtherType::IPV4, ip)) => {
            let header = ip.get(..Ipv4::size_with_options(ip));
            header.is_some_and(|it| {
                Ipv4::version.load(it) == Ipv4::VERSION && Sum::of_ipv4(it).finish() == 0
            })
        }
        // Without an EtherType, too little of IPv6 can be checked.
        Some((EtherType::IPV6, ip)) if link != Link::Ip => Ipv6::unpack(ip)
            .is_ok_and(|ip| ip.version == Ipv6::VERSION && ip.next_header.name().is_some()),
        Some((EtherType::IPV6, _)) => {
            Ipv6::version.get(bytes) == Ok(Ipv6::VERSION)
                && tunnel::find(Dialect::STANDARD, link, bytes).is_ok()
        }
        _ => false,
    }
}

fn other_traffic(link: Link, bytes: &[u8]) -> (Fit, Option<usize>) {
    let is_known = link != Link::Ip || is_sure_ip(link, bytes);
    let Some((ethertype, skip)) = network(link, bytes).filter(|_| is_known) else {
        return (Fit::None, None);
    };
    let body = &bytes[skip..];
    let len = match ethertype {
        EtherType::IPV4 => {
            Ipv4::total_length.get(body).ok().map(usize::from).filter(|&len| len >= Ipv4::SIZE)
        }
        EtherType::IPV6 => {
            Ipv6::payload_length.get(body).ok().map(|len| Ipv6::SIZE + usize::from(len))
        }
        EtherType::ARP => Some(ARP_SIZE),
        _ => None,
    };
    (
        if ethertype.name().is_some() { Fit::OtherTraffic } else { Fit::None },
        len.map(|len| skip + len),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::header::{Framing, Opcode};
    use crate::packet::{Builder, Envelope};

    fn frame(framing: Framing) -> Vec<u8> {
        Builder::new(&Envelope::new(framing), Bth::new(Opcode::RC_SEND_ONLY, 2, 7))
            .unwrap()
            .to_vec(&[])
            .unwrap()
    }

    fn changed(mut frame: Vec<u8>, at: usize, bits: u8) -> Vec<u8> {
        frame[at] ^= bits;
        frame
    }

    #[test]
    fn the_least_length_is_that_of_an_empty_send() {
        let least = |link: Link| Reading::of(link.into(), &[]).least_len();
        let (roce, native) = (frame(Framing::RoceV2Ipv4).len(), frame(Framing::IbLocal).len());
        let links = [Link::Ethernet, Link::Ip, Link::Bth, Link::InfiniBand];
        assert_eq!(links.map(least), [roce, roce - 14, roce - 42, native]);
    }

    #[test]
    fn a_native_packet_fits_less_with_each_unusual_field() {
        // With a byte after it and a damaged PSN, neither its length nor a CRC speaks for it.
        let damaged = |framing| {
            let frame = frame(framing);
            [changed(frame.clone(), frame.len() - 7, 1), vec![0]].concat()
        };
        let (local, global) = (damaged(Framing::IbLocal), damaged(Framing::IbGlobal));
        for (bytes, fit) in [
            (frame(Framing::IbLocal), Fit::RightCrc),
            (local.clone(), Fit::Likely),
            (global.clone(), Fit::Likely),
            (changed(local.clone(), 10, 0x80), Fit::Likely),
            (changed(local.clone(), 8, 0x1b), Fit::Possible),
            (changed(changed(local.clone(), 10, 0xff), 11, 0xff), Fit::Possible),
            (changed(global.clone(), 8, 0x10), Fit::Possible),
            (changed(global, 14, 1), Fit::Possible),
            (changed(local.clone(), 0, 1), Fit::None),
            (changed(local.clone(), 9, 1), Fit::None),
            (changed(local, 1, 2), Fit::None),
        ] {
            assert_eq!(Reading::of(Link::InfiniBand.into(), &bytes).fit, fit, "{bytes:02x?}");
            assert_eq!(
                is_sure_start(Link::InfiniBand.into(), &bytes),
                fit >= Fit::Likely,
                "{bytes:02x?}"
            );
        }
    }

    #[test]
    fn an_unusual_packet_is_sure_only_with_a_right_icrc() {
        let start =
            Builder::new(&Envelope::new(Framing::IbLocal), Bth::new(Opcode(0x1f), 2, 7)).unwrap();
        let is_sure = |builder: Builder| {
            is_sure_start(Link::InfiniBand.into(), &builder.to_vec(&[]).unwrap())
        };
        assert!(is_sure(start));
        assert!(
            !is_sure(start.set(Lrh::lver, 1).unwrap())
                && !is_sure(start.set(Bth::tver, 1).unwrap())
        );
        let bare = frame(Framing::RoceV2Ipv4).split_off(42);
        assert!(is_sure_start(Link::Bth.into(), &bare));
        assert!(
            !is_sure_start(Link::Bth.into(), &bare[..13])
                && !is_sure_start(Link::Bth.into(), &changed(bare, 1, 1))
        );
        assert!(!is_sure_start(Link::Ethernet.into(), &changed(frame(Framing::RoceV1), 14, 0x10)));
    }

    #[test]
    fn other_ip_traffic_is_known_by_its_header() {
        let (v4, v6) = (
            changed(frame(Framing::RoceV2Ipv4), 36, 1),
            changed(frame(Framing::RoceV2Ipv6), 56, 1),
        );
        let tagged = [&v4[..12], &[0x81, 0, 0, 5], &v4[12..]].concat();
        for (link, bytes, len) in [
            (Link::Ethernet, &v4[..], Some(58)),
            (Link::Ethernet, &tagged, Some(62)),
            (Link::Ip, &v4[14..], Some(44)),
            (Link::Ethernet, &v6, Some(78)),
            (Link::Ip, &v6[14..], None),
            (Link::Ip, &changed(v4.clone(), 22, 1)[14..], None),
        ] {
            assert_eq!(
                (other_traffic(link, bytes).1, is_sure_ip(link, bytes)),
                (len, len.is_some())
            );
        }
        assert!(!is_sure_ip(Link::Ethernet, &changed(v6.clone(), 14, 0x10)));
        assert!(!is_sure_ip(Link::Ethernet, &changed(v6, 20, 0xee)));
        let ip = frame(Framing::RoceV2Ipv4).split_off(14);
        assert!(Reading::best(None, &ip).0.is_followed_by(None, &ip));
        assert!(!Reading::best(None, &v4).0.is_followed_by(None, &ip));
        assert_eq!(Reading::best(Some(Link::Ethernet.into()), &ip).0.start, Link::Ethernet.into());
    }
}
