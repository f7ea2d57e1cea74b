//! Takes one layer off a frame: a link header, an IP header and a tunnel's own headers.

use core::ops::Range;

use super::checksums::Carrier;
use super::headers::*;
use super::{Skipped, Tunnel};
use crate::header::part::{IPV4_OPTIONS, IPV6_EXTENSIONS};
use crate::header::{Eth, EtherType, IpProtocol, Ipv4, Ipv6, Pause, Pfc, Udp, Vlan};
use crate::packet::Link;
use crate::table::{Layout, Table};

const VXLAN_PORT: u16 = 4789;
const LINUX_VXLAN_PORT: u16 = 8472;
const VXLAN_GPE_PORT: u16 = 4790;
const GENEVE_PORT: u16 = 6081;
pub(crate) const UDP_PORTS: [u16; 4] = [VXLAN_PORT, LINUX_VXLAN_PORT, VXLAN_GPE_PORT, GENEVE_PORT];
const MPLS_PORT: u16 = 6635;

/// The tags that a packet can have of its own.
const PACKET_TAGS: usize = 2;
/// The most tags of one layer that are shown as tables. The others are one run of bytes.
const SHOWN_TAGS: usize = 4;
const TAGS: &str = "vlans";
pub(crate) const SEGMENTS: &str = "srh_segments";
const GENEVE_OPTIONS: &str = "geneve_options";
/// The names of the pieces that are no table.
pub(crate) const RUNS: [&str; 5] = [TAGS, IPV4_OPTIONS, IPV6_EXTENSIONS, SEGMENTS, GENEVE_OPTIONS];
/// Ethernet and its tags, five for IPv6 and its extensions, four for GRE and two for ERSPAN.
pub(super) const MOST_PIECES: usize = 1 + SHOWN_TAGS + 1 + 5 + 4 + 2;

/// A header of an outer layer, or a run of bytes in one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(crate) name: &'static str,
    pub(crate) layout: Option<&'static Layout<'static>>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// What a layer holds.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    /// `None` if the layer is only the tags that are too many for a packet.
    pub(super) tunnel: Option<Tunnel>,
    pub(super) carrier: Option<Carrier>,
    pub(super) link: Link,
    /// Where the inner frame is.
    pub(super) range: Range<usize>,
}

/// What came of looking into a frame that did not parse as a packet.
pub(super) enum Peeled {
    Layer(Layer),
    /// It is RoCEv2, behind this many bytes of IPv6 extension headers.
    Ipv6Extensions(usize),
}

type Result<T> = core::result::Result<T, Skipped>;

/// Reads headers one after another, and tells `report` of each.
pub(super) struct Peeler<'a, F> {
    /// The frame from its start, as far as this layer reaches.
    bytes: &'a [u8],
    at: usize,
    report: F,
}

impl<'a, F: FnMut(Piece)> Peeler<'a, F> {
    #[inline]
    pub(super) fn new(frame: &'a [u8], range: Range<usize>, report: F) -> Self {
        Self { bytes: frame.get(..range.end).unwrap_or_default(), at: range.start, report }
    }

    /// `roce_port` is the dialect's.
    #[inline]
    pub(super) fn peel(mut self, link: Link, roce_port: u16) -> Result<Peeled> {
        let mut ethertype = match link {
            Link::Ethernet => self.take::<Eth>()?.ethertype,
            Link::After(ethertype) => ethertype,
            Link::Ip => match self.peek::<Ipv4>()?.version {
                Ipv4::VERSION => EtherType::IPV4,
                Ipv6::VERSION => EtherType::IPV6,
                _ => return Err(Skipped::NotIp),
            },
            Link::InfiniBand | Link::Bth => return Err(Skipped::TooShort),
        };
        if ethertype.is_tag() {
            let (tags, _) = self.rest().as_chunks::<{ Vlan::SIZE }>();
            let last = tags.iter().position(|tag| !Vlan::ethertype.load(tag).is_tag());
            let count = last.ok_or(Skipped::TooShort)?.wrapping_add(1);
            if let Some(surplus @ 1..) = count.checked_sub(PACKET_TAGS) {
                let link = Link::After(self.tags(surplus)?);
                return Ok(self.around(None, None, link));
            }
            ethertype = self.tags(count)?;
        }
        let (mut carrier, protocol) = match ethertype {
            EtherType::IPV4 => self.ipv4()?,
            EtherType::IPV6 => self.ipv6()?,
            EtherType::MPLS => return Err(Skipped::Mpls),
            EtherType::MAC_CONTROL => return Err(self.mac_control()?),
            other => return Err(Skipped::EtherType(other.0)),
        };
        let in_ip = if carrier.has_segments { Tunnel::Srv6 } else { Tunnel::IpInIp };
        let (tunnel, link) = match protocol {
            IpProtocol::IPV4 => (in_ip, Link::After(EtherType::IPV4)),
            IpProtocol::IPV6 => (in_ip, Link::After(EtherType::IPV6)),
            IpProtocol::ETHERNET => (Tunnel::Srv6, Link::Ethernet),
            IpProtocol::GRE => self.gre(&mut carrier)?,
            IpProtocol::UDP => match self.peek::<Udp>()?.dst_port {
                port if port != Udp::ROCE_V2_PORT && port != roce_port => self.udp(&mut carrier)?,
                _ if carrier.is_fragment => return Err(Skipped::Fragment),
                _ => return Ok(Peeled::Ipv6Extensions(carrier.extensions_len())),
            },
            other => return Err(Skipped::IpProtocol(other.0)),
        };
        Ok(self.around(Some(tunnel), Some(carrier), link))
    }

    #[inline]
    fn around(&self, tunnel: Option<Tunnel>, carrier: Option<Carrier>, link: Link) -> Peeled {
        Peeled::Layer(Layer { tunnel, carrier, link, range: self.at..self.bytes.len() })
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn peek<H: Table>(&self) -> Result<H> {
        H::unpack(self.rest()).map_err(|_| Skipped::TooShort)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take<H: Table>(&mut self) -> Result<H> {
        let header = self.peek()?;
        self.pass(H::LAYOUT.name(), Some(H::LAYOUT), H::SIZE).map(|()| header)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_if<H: Table>(&mut self, is_there: bool) -> Result<()> {
        if is_there { self.take::<H>().map(drop) } else { Ok(()) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass(
        &mut self,
        name: &'static str,
        layout: Option<&'static Layout<'static>>,
        len: usize,
    ) -> Result<()> {
        self.rest().get(..len).ok_or(Skipped::TooShort)?;
        let start = self.at;
        self.at = start.wrapping_add(len);
        if len > 0 {
            (self.report)(Piece { name, layout, start, end: self.at });
        }
        Ok(())
    }

    /// Leaves out what lies past the `len` bytes that a header claims from `start` on, and says
    /// whether they are all there. A capture of an offloaded send has a length of 0.
    #[inline]
    fn limit(&mut self, start: usize, len: u16) -> bool {
        let claimed = self.bytes.get(..start.saturating_add(len.into())).filter(|_| len > 0);
        self.bytes = claimed.unwrap_or(self.bytes);
        claimed.is_some()
    }

    /// Takes `count` tags, and gives the type after the last.
    fn tags(&mut self, count: usize) -> Result<EtherType> {
        (0..count.min(SHOWN_TAGS)).try_for_each(|_| self.take::<Vlan>().map(drop))?;
        self.pass(TAGS, None, count.saturating_sub(SHOWN_TAGS).saturating_mul(Vlan::SIZE))?;
        let last = self.bytes.get(self.at.wrapping_sub(Vlan::SIZE)..).unwrap_or_default();
        Ok(Vlan::ethertype.load(last))
    }

    fn mac_control(&self) -> Result<Skipped> {
        Ok(match self.peek::<Pause>()?.opcode {
            Pause::OPCODE => Skipped::Pause,
            Pfc::OPCODE => Skipped::Pfc,
            _ => Skipped::EtherType(EtherType::MAC_CONTROL.0),
        })
    }

    #[inline]
    fn ipv4(&mut self) -> Result<(Carrier, IpProtocol)> {
        let ip = self.at;
        let mut carrier = Carrier::new(ip, true);
        let size = Ipv4::size_with_options(self.rest());
        let header = self.take::<Ipv4>()?;
        if header.fragment_offset != 0 {
            return Err(if may_carry_rdma(header.protocol) {
                Skipped::Fragment
            } else {
                Skipped::IpProtocol(header.protocol.0)
            });
        }
        self.pass(IPV4_OPTIONS, None, size.saturating_sub(Ipv4::SIZE))?;
        carrier.is_whole = self.limit(ip, header.total_length);
        carrier.is_fragment = header.is_fragment();
        carrier.transport = self.at;
        Ok((carrier, header.protocol))
    }

    fn ipv6(&mut self) -> Result<(Carrier, IpProtocol)> {
        let mut carrier = Carrier::new(self.at, false);
        let header = self.take::<Ipv6>()?;
        carrier.is_whole = self.limit(self.at, header.payload_length);
        // `len` bytes of extension headers have been read, and not yet passed.
        let (mut next, mut len) = (header.next_header, 0_usize);
        while matches!(
            next,
            IpProtocol::HOP_BY_HOP
                | IpProtocol::ROUTING
                | IpProtocol::FRAGMENT
                | IpProtocol::OPTIONS
        ) {
            let bytes = self.rest().get(len..).unwrap_or_default();
            let extension = Ipv6Extension::unpack(bytes).map_err(|_| Skipped::TooShort)?;
            let more = usize::from(extension.length) * Ipv6Extension::SIZE;
            let is_srh = Srh::routing_type.load(bytes) == Srh::DEFAULT.routing_type;
            match core::mem::replace(&mut next, extension.next_header) {
                IpProtocol::FRAGMENT if extension.fragment_offset != 0 => {
                    return Err(Skipped::Fragment);
                }
                IpProtocol::FRAGMENT => {
                    carrier.is_fragment |= extension.more_fragments;
                    len = len.wrapping_add(Ipv6Extension::SIZE);
                }
                IpProtocol::ROUTING if is_srh && !carrier.has_segments => {
                    self.pass(IPV6_EXTENSIONS, None, core::mem::take(&mut len))?;
                    let srh = self.take::<Srh>()?;
                    carrier.route(self.at, srh.segments_left > 0);
                    self.pass(SEGMENTS, None, more)?;
                }
                kind => {
                    // Another sort of route hides the last address in a way of its own.
                    carrier.is_whole &=
                        kind != IpProtocol::ROUTING || Srh::segments_left.load(bytes) == 0;
                    len = len.wrapping_add(Ipv6Extension::SIZE + more);
                }
            }
        }
        self.pass(IPV6_EXTENSIONS, None, len)?;
        carrier.transport = self.at;
        Ok((carrier, next))
    }

    fn gre(&mut self, carrier: &mut Carrier) -> Result<(Tunnel, Link)> {
        let gre = self.take::<Gre>()?;
        if gre.has_routing || gre.version != 0 {
            return Err(Skipped::UnknownTunnel);
        }
        carrier.protocol = gre.has_checksum.then_some(IpProtocol::GRE);
        self.take_if::<GreChecksum>(gre.has_checksum)?;
        self.take_if::<GreKey>(gre.has_key)?;
        self.take_if::<GreSequence>(gre.has_sequence)?;
        Ok(match gre.protocol {
            EtherType::BRIDGED if gre.has_key => (Tunnel::Nvgre, Link::Ethernet),
            // Nothing but the sequence number tells type I from type II.
            EtherType::ERSPAN if !gre.has_sequence => (Tunnel::Erspan1, Link::Ethernet),
            EtherType::ERSPAN => {
                self.take::<Erspan2>().map(|_| (Tunnel::Erspan2, Link::Ethernet))?
            }
            EtherType::ERSPAN_3 => {
                let erspan = self.take::<Erspan3>()?;
                self.take_if::<Erspan3Platform>(erspan.has_platform)?;
                match erspan.frame_type {
                    0 => (Tunnel::Erspan3, Link::Ethernet),
                    2 => (Tunnel::Erspan3, Link::Ip),
                    _ => return Err(Skipped::UnknownTunnel),
                }
            }
            EtherType::MELLANOX_MIRROR => {
                self.take::<MellanoxMirror>()?;
                // The header's length is in doubt, so what follows has to look like Ethernet.
                self.peek::<Eth>()?.ethertype.name().ok_or(Skipped::UnknownTunnel)?;
                (Tunnel::Mellanox, Link::Ethernet)
            }
            other => (Tunnel::Gre, link_after(other)),
        })
    }

    #[inline]
    fn udp(&mut self, carrier: &mut Carrier) -> Result<(Tunnel, Link)> {
        let (start, udp) = (self.at, self.take::<Udp>()?);
        carrier.is_whole &= self.limit(start, udp.length);
        carrier.protocol = Some(IpProtocol::UDP);
        Ok(match udp.dst_port {
            VXLAN_PORT | LINUX_VXLAN_PORT => {
                self.take::<Vxlan>().map(|_| (Tunnel::Vxlan, Link::Ethernet))?
            }
            VXLAN_GPE_PORT => match self.take::<VxlanGpe>()? {
                VxlanGpe { has_next: false, .. } | VxlanGpe { next_protocol: 3, .. } => {
                    (Tunnel::VxlanGpe, Link::Ethernet)
                }
                VxlanGpe { next_protocol: 1 | 2, .. } => (Tunnel::VxlanGpe, Link::Ip),
                _ => return Err(Skipped::UnknownTunnel),
            },
            GENEVE_PORT => {
                let geneve = self.take::<Geneve>()?;
                if geneve.version != 0 {
                    return Err(Skipped::UnknownTunnel);
                }
                self.pass(GENEVE_OPTIONS, None, usize::from(geneve.options_length) * 4)?;
                (Tunnel::Geneve, link_after(geneve.protocol))
            }
            MPLS_PORT => return Err(Skipped::Mpls),
            _ => return Err(Skipped::Udp),
        })
    }
}

fn link_after(ethertype: EtherType) -> Link {
    if ethertype == EtherType::BRIDGED { Link::Ethernet } else { Link::After(ethertype) }
}

fn may_carry_rdma(protocol: IpProtocol) -> bool {
    use IpProtocol as P;
    matches!(protocol, P::UDP | P::GRE | P::IPV4 | P::IPV6 | P::ETHERNET)
}
