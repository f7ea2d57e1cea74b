//! The link types, and the headers that some put before each frame.

use std::ops::Range;

use ibpack::header::EtherType;
use ibpack::layout;
use ibpack::packet::Link;
use pcap_parser::Linktype;

pub(super) const ERF: Linktype = Linktype(197);
const INFINIBAND: Linktype = Linktype(247);
/// What some systems write for raw IP.
const RAW_ALIASES: [Linktype; 2] = [Linktype(12), Linktype(14)];

pub(super) const ERF_INFINIBAND: u8 = 21;
const ERF_ETHERNET: [u8; 4] = [2, 11, 16, 20];
const ERF_ETHERNET_PAD: usize = 2;

layout! {
    /// The header of an ERF record, as ibdump writes it.
    pub(super) struct Erf: 16 bytes, Network {
        timestamp: [u8; 8] = 0, 64;
        extended: bool     = 64, 1;
        kind: u8           = 65, 7;
        flags: u8          = 72, 8;
        rlen: u16          = 80, 16;
        _                  = 96, 16;
        wlen: u16          = 112, 16;
    }

    struct ErfExtension: 8 bytes, Network {
        more: bool = 0, 1;
        _          = 1, 63;
    }

    struct Cooked: 16 bytes, Network {
        _                   = 0, 112;
        protocol: EtherType = 112, 16;
    }

    struct CookedV2: 20 bytes, Network {
        protocol: EtherType = 0, 16;
        _                   = 16, 144;
    }
}

/// What a record holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// A frame, and where it is in the record.
    Frame(Link, Range<usize>),
    /// Something that cannot be RDMA, in words.
    Unsupported(String),
}

/// Finds the frame in `data`, which starts at `at` in its record.
pub(super) fn content(linktype: Linktype, data: &[u8], at: usize) -> Content {
    let after = |link, header| Ok(Content::Frame(link, at + header..at + data.len()));
    let found = match linktype {
        Linktype::ETHERNET => after(Link::Ethernet, 0),
        INFINIBAND => after(Link::InfiniBand, 0),
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 => after(Link::Ip, 0),
        _ if RAW_ALIASES.contains(&linktype) => after(Link::Ip, 0),
        Linktype::LINUX_SLL => {
            Cooked::protocol.get(data).and_then(|next| after(Link::After(next), Cooked::SIZE))
        }
        Linktype::LINUX_SLL2 => {
            CookedV2::protocol.get(data).and_then(|next| after(Link::After(next), CookedV2::SIZE))
        }
        ERF => erf_content(data, at),
        Linktype(number) => Ok(Content::Unsupported(format!("unsupported link type {number}"))),
    };
    found.unwrap_or_else(|_| Content::Unsupported("too short for its link type".into()))
}

fn erf_content(data: &[u8], at: usize) -> ibpack::Result<Content> {
    let header = Erf::unpack(data)?;
    let (mut start, mut more) = (Erf::SIZE, header.extended);
    while more {
        more = ErfExtension::more.get(&data[start..])?;
        start += ErfExtension::SIZE;
    }
    let (link, start) = match header.kind {
        ERF_INFINIBAND => (Link::InfiniBand, start),
        kind if ERF_ETHERNET.contains(&kind) => (Link::Ethernet, start + ERF_ETHERNET_PAD),
        kind => return Ok(Content::Unsupported(format!("unsupported ERF type {kind}"))),
    };
    // `rlen` can exceed what was stored, and what was stored can end with filler.
    let end = data.len().min(start + usize::from(header.wlen));
    Ok(Content::Frame(link, at + start.min(end)..at + end))
}
