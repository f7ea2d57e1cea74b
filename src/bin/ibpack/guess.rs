//! Works out what pasted bytes start with.

use ibpack::header::{Bth, Eth, EtherType, Ipv4, Ipv6, Lrh};
use ibpack::packet::{Link, Packet};

const LINKS: [Link; 3] = [Link::Ethernet, Link::Ip, Link::InfiniBand];
const ARP_SIZE: usize = 28;

/// How well some bytes fit a link, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// Any bytes have an LRH, so one with the right versions is only a hint.
    Possible,
    /// Ethernet with a known EtherType that is not RDMA.
    OtherTraffic,
    /// Several fields agree, or the length is exactly that of the bytes.
    Likely,
    RightCrc,
}

fn fit(link: Link, bytes: &[u8]) -> Fit {
    let Ok(packet) = Packet::parse(link, bytes) else {
        let is_named = Eth::ethertype.get(bytes).is_ok_and(|ethertype| ethertype.name().is_some());
        return if link == Link::Ethernet && is_named { Fit::OtherTraffic } else { Fit::None };
    };
    let report = packet.verify();
    let versions_fit = packet.header::<Lrh>().is_ok_and(|lrh| lrh.lver == 0)
        && packet.header::<Bth>().map_or(true, |bth| bth.tver == 0);
    if report.icrc_is_right() == Some(true) || report.vcrc_is_right() == Some(true) {
        Fit::RightCrc
    } else if link != Link::InfiniBand
        || (packet.framing().is_some() && packet.wire_len() == Some(bytes.len()))
    {
        Fit::Likely
    } else if versions_fit && (packet.framing().is_some() || packet.wire_len() == Some(bytes.len()))
    {
        Fit::Possible
    } else {
        Fit::None
    }
}

/// The link that fits best, or `None` if two fit equally well. Bytes that fit none count as Ethernet.
pub fn link(bytes: &[u8]) -> Option<Link> {
    let fits = LINKS.map(|link| (link, fit(link, bytes)));
    let best = fits.iter().map(|(_, fit)| *fit).max()?;
    let mut winners = fits.iter().filter(|(_, fit)| *fit == best).map(|(link, _)| *link);
    winners.next().filter(|_| best == Fit::None || winners.next().is_none())
}

/// Whether one line of hex holds a whole frame, of RDMA or of the traffic that is mixed in with it.
pub fn is_whole(given: Option<Link>, bytes: &[u8]) -> bool {
    let link = given.or_else(|| link(bytes)).unwrap_or(Link::Ethernet);
    let len = match Packet::parse(link, bytes) {
        Ok(packet) if given.is_none() && fit(link, bytes) < Fit::Likely => {
            packet.wire_len().filter(|&len| len == bytes.len())
        }
        Ok(packet) => packet.wire_len(),
        Err(_) if link == Link::Ethernet => other_frame_len(bytes),
        Err(_) => None,
    };
    len.is_some_and(|len| len <= bytes.len())
}

fn other_frame_len(bytes: &[u8]) -> Option<usize> {
    let body = bytes.get(Eth::SIZE..)?;
    let len = match Eth::ethertype.get(bytes).ok()? {
        EtherType::IPV4 => Ipv4::total_length.get(body).ok()?.into(),
        EtherType::IPV6 => Ipv6::SIZE + usize::from(Ipv6::payload_length.get(body).ok()?),
        EtherType::ARP => ARP_SIZE,
        _ => return None,
    };
    Some(Eth::SIZE + len)
}
