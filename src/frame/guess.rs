//! What some bytes start with, and how long the frame is that they start.

use super::Start;
use super::network::Network;
use crate::checksum::{ICRC_SIZE, Sum, VCRC_SIZE};
use crate::header::{Bth, Eth, EtherType, Grh, Ipv4, Ipv6, Lrh, Mtu, Opcode, Udp, p_key};
use crate::packet::{DialectRef, Link, Packet, ProblemKind, Verdict};
use crate::table::Table;
use crate::tunnel;

pub(crate) const SMALLEST_PACKET: usize = Lrh::SIZE + Bth::SIZE + ICRC_SIZE + VCRC_SIZE;
/// The links that bytes can be told to start with.
const GUESSED: [Link; 3] = [Link::Ethernet, Link::Ip, Link::InfiniBand];
const ARP_SIZE: usize = 28;
/// The types and the lengths of Ethernet's and IPv4's addresses.
const ARP_START: [u8; 6] = [0, 1, 8, 0, 6, 4];
/// This holds the headers of any framing. Looking no further makes each place in a text cost the same.
pub(crate) const HEADERS: usize = 96;

/// How well some bytes fit a link, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    None,
    /// Any bytes have an LRH, so one with the right versions is only a hint.
    Possible,
    /// A known EtherType or a right IP header, and no RDMA packet right after it.
    OtherTraffic,
    /// Several fields agree, or the length is exactly that of the bytes.
    Likely,
    RightCrc,
}

/// The best way to read the start of some bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guess {
    pub(crate) start: Start,
    pub(crate) fit: Fit,
    /// The length that the frame claims, if it has a length field.
    pub(crate) len: Option<usize>,
    /// Whether another link fits as well.
    pub(crate) is_tied: bool,
    /// Whether Ethernet fits too. The first row of its frame can pass for a whole native packet.
    pub(crate) could_be_ethernet: bool,
}

impl Guess {
    /// The fewest bytes that an RDMA packet takes on this link.
    pub(crate) fn least_len(&self) -> usize {
        let from_ip = Ipv4::SIZE + Udp::SIZE + Bth::SIZE + ICRC_SIZE;
        match self.start {
            Start::Link(Link::Bth) => Bth::SIZE + ICRC_SIZE,
            Start::Link(Link::InfiniBand) => SMALLEST_PACKET,
            Start::Link(Link::Ethernet) => Eth::SIZE + from_ip,
            _ => from_ip,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guesser<'d> {
    pub(crate) dialect: DialectRef<'d>,
    /// What every frame starts with, if that is known.
    pub(crate) given: Option<Start>,
}

impl Guesser<'_> {
    /// Bytes that fit no link count as Ethernet.
    pub(crate) fn guess(self, bytes: &[u8]) -> Guess {
        let mut best = self.read_as(self.given.unwrap_or(GUESSED[0].into()), bytes);
        if self.given.is_some() || best.fit == Fit::RightCrc {
            return best;
        }
        let fits_ethernet = best.fit >= Fit::OtherTraffic;
        for link in &GUESSED[1..] {
            let other = self.read_as((*link).into(), bytes);
            if other.fit > best.fit {
                best = Guess {
                    could_be_ethernet: fits_ethernet && other.fit < Fit::RightCrc,
                    ..other
                };
            } else {
                best.is_tied |= other.fit == best.fit && other.fit != Fit::None;
            }
        }
        best
    }

    /// The link of a whole frame, if the frame shows it by being RDMA.
    pub(crate) fn link_of(self, frame: &[u8]) -> Option<Link> {
        let guess = self.guess(frame);
        let (link, at) = guess.start.locate(frame)?;
        let is_shown = guess.fit >= Fit::OtherTraffic && !guess.is_tied;
        (is_shown && tunnel::find(self.dialect, link, &frame[at..]).is_ok()).then_some(link)
    }

    /// Whether bytes are a frame of some sort, even one whose link header is damaged.
    pub(crate) fn recognises(self, bytes: &[u8]) -> bool {
        let holds_ip = |at: usize| bytes.get(at..).is_some_and(|ip| self.is_sure_ip(Link::Ip, ip));
        let is_bare = self.given == Some(Link::Bth.into()) && self.is_sure_start(bytes, false);
        is_bare || self.guess(bytes).fit >= Fit::OtherTraffic || holds_ip(Eth::SIZE)
    }

    /// The fewest bytes that any RDMA packet takes.
    pub(crate) fn least_len(self) -> usize {
        self.read_as(self.given.unwrap_or(Link::InfiniBand.into()), &[])
            .least_len()
            .min(SMALLEST_PACKET)
    }

    /// Whether `bytes` surely start a frame that could be RDMA. Every Ethernet frame holds what would
    /// pass for the start of an IP frame, so that counts only if the caller `takes_ip`.
    pub(crate) fn is_sure_start(self, bytes: &[u8], takes_ip: bool) -> bool {
        if let Some(start) = self.given {
            return start.locate(bytes).is_some_and(|(link, at)| self.is_sure(link, &bytes[at..]));
        }
        GUESSED.into_iter().any(|link| (takes_ip || link != Link::Ip) && self.is_sure(link, bytes))
    }

    /// The same, where no frame is expected, and so many places are tried that chance must not pass one.
    /// The headers are enough, however the frame goes on.
    pub(crate) fn is_proved_start(self, bytes: &[u8], takes_ip: bool) -> bool {
        if let Some(start) = self.given {
            return start
                .locate(bytes)
                .is_some_and(|(link, at)| self.is_proved(link, &bytes[at..]));
        }
        GUESSED
            .into_iter()
            .any(|link| (takes_ip || link != Link::Ip) && self.is_proved(link, bytes))
    }

    fn is_proved(self, link: Link, bytes: &[u8]) -> bool {
        match link {
            Link::InfiniBand | Link::Bth => self.dialect.parse(link, bytes).is_ok_and(|packet| {
                self.is_typical(&packet)
                    || (self.is_sure(link, bytes) && packet.verify().icrc_is_right() == Some(true))
            }),
            // The 16 bits of a checksum are too few without an EtherType.
            Link::Ip => {
                self.is_sure(link, bytes) && tunnel::find(self.dialect, link, bytes).is_ok()
            }
            _ => self.is_sure(link, bytes) || is_arp(link, bytes),
        }
    }

    /// Whether native headers are unlike both random numbers and small ones, which have the opcode 0.
    fn is_typical(self, packet: &Packet<'_>) -> bool {
        let Ok(bth) = packet.header::<Bth>() else { return false };
        let is_full = || packet.wire_len() > Mtu::MTU_256.bytes().ok();
        p_key::matches(bth.p_key, p_key::DEFAULT)
            && self.oddities(packet, bth) == 0
            && (bth.opcode.ends_message() || is_full())
    }

    /// Whether `bytes` start with such a BTH, which shows a packet whatever has become of the headers before it.
    pub(crate) fn is_typical_bth(self, bytes: &[u8]) -> bool {
        Bth::unpack(bytes).is_ok_and(|bth| {
            p_key::matches(bth.p_key, p_key::DEFAULT)
                && bth.opcode != Opcode::RC_SEND_FIRST
                && self.bth_oddities(bth) == 0
        })
    }

    /// The length that a native packet claims, and how many fields of its headers are odd.
    pub(crate) fn native_claim(self, bytes: &[u8]) -> Option<(usize, usize)> {
        if self.given.is_some_and(|start| start != Link::InfiniBand.into()) {
            return None;
        }
        let packet = self.dialect.parse(Link::InfiniBand, bytes).ok()?;
        Some((packet.wire_len()?, self.oddities(&packet, packet.header().ok()?)))
    }

    fn oddities(self, packet: &Packet<'_>, bth: Bth) -> usize {
        let lrh = packet.header::<Lrh>().unwrap_or_default();
        let grh = packet.header::<Grh>().unwrap_or_default();
        let oddities = [
            lrh.lver != Lrh::DEFAULT.lver,
            lrh._reserved != Lrh::DEFAULT._reserved,
            grh.ip_version != Grh::DEFAULT.ip_version,
            grh.next_header != Grh::DEFAULT.next_header,
        ];
        oddities.into_iter().map(usize::from).sum::<usize>() + self.bth_oddities(bth)
    }

    fn bth_oddities(self, bth: Bth) -> usize {
        usize::from(bth.tver != Bth::DEFAULT.tver)
            + usize::from(bth._reserved != Bth::DEFAULT._reserved)
            + usize::from(!self.is_defined(bth))
    }

    fn is_defined(self, bth: Bth) -> bool {
        bth.opcode.operation().is_some() || self.dialect.info(bth.opcode).is_redefined()
    }

    fn is_sure(self, link: Link, bytes: &[u8]) -> bool {
        let Ok(packet) = self.dialect.parse(link, bytes) else {
            return self.is_sure_ip(link, bytes);
        };
        let is_usual = || self.is_usual(link, &packet);
        match link {
            Link::InfiniBand => {
                packet.vcrc().is_some()
                    && self.has_right_versions(link, bytes)
                    && (is_usual() || packet.verify().icrc_is_right() == Some(true))
            }
            Link::Bth => is_usual() && packet.verify().verdict() == Verdict::Unchecked,
            _ if packet.header::<Udp>().is_ok() => packet.wire_len().is_some(),
            _ => packet.wire_len().is_some() && self.has_right_versions(link, bytes),
        }
    }

    fn read_as(self, start: Start, bytes: &[u8]) -> Guess {
        let mut guess =
            Guess { start, fit: Fit::None, len: None, is_tied: false, could_be_ethernet: false };
        let Some((link, at)) = start.locate(bytes) else { return guess };
        let bytes = &bytes[at..];
        match self.dialect.parse(link, bytes) {
            Ok(_) if link == Link::Bth => guess.fit = Fit::Possible,
            Ok(packet) => {
                guess.fit = self.fit(link, &packet);
                guess.len = packet.wire_len();
            }
            Err(_) if link == Link::Ip && !self.is_sure_ip(link, bytes) => {}
            Err(_) => {
                let Some(network) = network(link, bytes) else { return guess };
                let is_known = network.ethertype.name().is_some() || network.at > Eth::SIZE;
                guess.fit = if is_known { Fit::OtherTraffic } else { Fit::None };
                guess.len = match network.ethertype {
                    EtherType::ARP => Some(network.at + ARP_SIZE),
                    _ => network
                        .datagram(bytes)
                        .filter(|it| it.end >= it.payload_at)
                        .map(|it| it.end),
                };
            }
        }
        Guess { len: guess.len.map(|len| at + len), ..guess }
    }

    fn fit(self, link: Link, packet: &Packet<'_>) -> Fit {
        let report = packet.verify();
        if report.icrc_is_right() == Some(true) || report.vcrc_is_right() == Some(true) {
            return Fit::RightCrc;
        }
        let has_bth = packet.framing().is_some();
        let is_exact = packet.wire_len() == Some(packet.as_bytes().len());
        if link != Link::InfiniBand || (has_bth && is_exact) {
            return Fit::Likely;
        }
        match (has_bth || is_exact) && self.has_right_versions(link, packet.as_bytes()) {
            true if packet.vcrc().is_some() && self.is_usual(link, packet) => Fit::Likely,
            true => Fit::Possible,
            false => Fit::None,
        }
    }

    /// Asks about the headers alone, which spares the CRCs.
    fn has_right_versions(self, link: Link, bytes: &[u8]) -> bool {
        let is_fixed = |kind| matches!(kind, ProblemKind::Version | ProblemKind::NextHeader);
        let headers = self.dialect.parse(link, &bytes[..bytes.len().min(HEADERS)]);
        headers.is_ok_and(|it| !it.verify().problems().any(|problem| is_fixed(problem.kind)))
    }

    /// Whether the LRH and the BTH hold nothing that is allowed and that no sender writes.
    fn is_usual(self, link: Link, packet: &Packet<'_>) -> bool {
        let has_no_reserved_bits = packet.header::<Lrh>().map_or(link == Link::Bth, |lrh| {
            let Lrh { vl, lver, sl, lnh, dlid, pkt_len, slid, .. } = lrh;
            lrh == Lrh { vl, lver, sl, lnh, dlid, pkt_len, slid, ..Lrh::default() }
        });
        let is_usual = |bth: Bth| {
            self.is_defined(bth) && p_key::matches(bth.p_key, bth.p_key | p_key::FULL_MEMBER)
        };
        has_no_reserved_bits && packet.header().is_ok_and(is_usual)
    }

    /// Whether a frame surely holds IP, which may be a tunnel, or RoCEv2 on another port.
    fn is_sure_ip(self, link: Link, bytes: &[u8]) -> bool {
        match network(link, bytes).map(|it| (it.ethertype, &bytes[it.at..])) {
            Some((EtherType::IPV4, ip)) => {
                ip.get(..Ipv4::size_with_options(ip)).is_some_and(|it| {
                    Ipv4::version.load(it) == Ipv4::VERSION && Sum::of_ipv4(it).finish() == 0
                })
            }
            // Without an EtherType, too little of IPv6 can be checked.
            Some((EtherType::IPV6, ip)) => Ipv6::unpack(ip).is_ok_and(|ip| {
                let is_rdma = || tunnel::find(self.dialect, link, bytes).is_ok();
                ip.version == Ipv6::VERSION
                    && ip.next_header.name().is_some()
                    && (link != Link::Ip || is_rdma())
            }),
            _ => false,
        }
    }
}

fn is_arp(link: Link, bytes: &[u8]) -> bool {
    let is_arp =
        |it: Network| it.ethertype == EtherType::ARP && bytes[it.at..].starts_with(&ARP_START);
    network(link, bytes).is_some_and(is_arp)
}

fn network(link: Link, bytes: &[u8]) -> Option<Network> {
    Network::of(link, 0, &bytes[..bytes.len().min(HEADERS)])
}
