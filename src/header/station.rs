//! The two stations between which a packet goes by default. Their addresses are in ranges that are kept
//! for local use or for documentation.

use core::net::{Ipv4Addr, Ipv6Addr};

use super::{Gid, Mac};

pub(super) struct Station {
    pub(super) lid: u16,
    pub(super) mac: Mac,
    /// The link-local GID of the MAC.
    pub(super) gid: Gid,
    pub(super) ipv4: Ipv4Addr,
    pub(super) ipv6: Ipv6Addr,
    /// Neither 0 nor 1, which take only management datagrams.
    pub(super) qp: u32,
}

pub(super) const SENDER: Station = Station::new(1, 0x12);
pub(super) const RECEIVER: Station = Station::new(2, 0x11);

/// The routers that a new packet may cross.
pub(super) const HOP_LIMIT: u8 = 64;

impl Station {
    const fn new(number: u8, qp: u32) -> Self {
        Self {
            lid: number as u16,
            mac: Mac([2, 0, 0, 0, 0, number]),
            gid: Gid(Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0xff, 0xfe00, number as u16).octets()),
            ipv4: Ipv4Addr::new(192, 0, 2, number),
            ipv6: Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, number as u16),
            qp,
        }
    }
}
