//! The network header of a frame that is not RDMA, or of a frame within it.

use crate::header::{Eth, EtherType, IpProtocol, Ipv4, Ipv6, Vlan};
use crate::packet::Link;

/// Offsets count from the start of the whole frame.
pub(crate) struct Network {
    /// Where its frame starts, and with what.
    pub(crate) link: Link,
    pub(crate) link_at: usize,
    /// The type after any tags, and where what it announces starts.
    pub(crate) ethertype: EtherType,
    pub(crate) at: usize,
}

/// What an IP header says of its datagram.
pub(crate) struct Datagram {
    pub(crate) protocol: IpProtocol,
    pub(crate) payload_at: usize,
    /// Where it ends, which may be past the bytes.
    pub(crate) end: usize,
}

impl Network {
    /// It is `None` if the frame ends within its link header, or its link has no network header.
    pub(crate) fn of(link: Link, link_at: usize, frame: &[u8]) -> Option<Self> {
        let bytes = frame.get(link_at..)?;
        let mut ethertype = match link {
            Link::Ethernet => Eth::ethertype.get(bytes).ok()?,
            Link::After(ethertype) => ethertype,
            Link::Ip if Ipv4::version.get(bytes).ok()? == Ipv6::VERSION => EtherType::IPV6,
            Link::Ip => EtherType::IPV4,
            _ => return None,
        };
        let mut at = link_at + if link == Link::Ethernet { Eth::SIZE } else { 0 };
        while ethertype.is_tag() {
            ethertype = Vlan::ethertype.get(frame.get(at..)?).ok()?;
            at += Vlan::SIZE;
        }
        Some(Self { link, link_at, ethertype, at })
    }

    pub(crate) fn datagram(&self, frame: &[u8]) -> Option<Datagram> {
        let ip = frame.get(self.at..)?;
        match self.ethertype {
            EtherType::IPV4 => Ipv4::unpack(ip).ok().map(|header| Datagram {
                protocol: header.protocol,
                payload_at: self.at + Ipv4::size_with_options(ip),
                end: self.at + usize::from(header.total_length),
            }),
            EtherType::IPV6 => Ipv6::unpack(ip).ok().map(|header| Datagram {
                protocol: header.next_header,
                payload_at: self.at + Ipv6::SIZE,
                end: self.at + Ipv6::SIZE + usize::from(header.payload_length),
            }),
            _ => None,
        }
    }
}
