//! Computes a packet's checksums and CRCs, for those who write them and those who check them.

use super::map::Map;
use super::{from, from_mut, put};
use crate::checksum::{self, ICRC_SIZE, VCRC_SIZE};
use crate::header::{Framing, IpProtocol, Ipv4, Udp};

/// The checksums that a tester has fixed, right or wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Forced {
    pub(super) ipv4_checksum: bool,
    pub(super) udp_checksum: bool,
    pub(super) icrc: Option<[u8; ICRC_SIZE]>,
    pub(super) vcrc: Option<[u8; VCRC_SIZE]>,
}

/// In all of these, `end` is the byte after the ICRC.
impl Map {
    /// The IPv4 header with its options, if there is one and it is whole.
    #[inline(always)]
    pub(super) fn ipv4_header<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let is_ipv4 = self.framing() == Some(Framing::RoceV2Ipv4);
        bytes.get(self.network()..self.udp()).filter(|_| is_ipv4)
    }

    #[inline(always)]
    pub(super) fn right_icrc(&self, bytes: &[u8], end: usize) -> Option<[u8; ICRC_SIZE]> {
        checksum::icrc(self.framing()?, bytes.get(self.network()..end.checked_sub(ICRC_SIZE)?)?)
            .ok()
    }

    #[inline(always)]
    pub(super) fn right_vcrc(&self, bytes: &[u8], end: usize) -> Option<[u8; VCRC_SIZE]> {
        if self.vcrc_size() == 0 { None } else { Some(checksum::vcrc(bytes.get(..end)?)) }
    }

    /// The UDP checksum that the packet should have, unless it has none or is cut.
    #[inline(always)]
    pub(super) fn right_udp_checksum(&self, bytes: &[u8], end: usize) -> Option<u16> {
        let is_ipv4 = match self.framing()? {
            Framing::RoceV2Ipv4 => true,
            Framing::RoceV2Ipv6 => false,
            _ => return None,
        };
        let datagram = bytes.get(self.udp()..end)?;
        let present = Udp::checksum.load(datagram);
        if present == 0 {
            return None;
        }
        Some(udp_checksum(from(bytes, self.network()), is_ipv4, datagram, present))
    }

    /// Writes the checksum that depends on the headers alone.
    #[inline(always)]
    pub(super) fn seal_headers(&self, buf: &mut [u8], forced: &Forced) {
        if !forced.ipv4_checksum
            && let Some(sum) = self.ipv4_header(buf).map(checksum::ipv4_header)
        {
            Ipv4::checksum.store(from_mut(buf, self.network()), sum);
        }
    }

    /// Writes the ICRC, and then the UDP checksum or VCRC that covers it.
    #[inline(always)]
    pub(super) fn seal_payload(&self, buf: &mut [u8], end: usize, forced: &Forced) {
        let icrc = match forced.icrc {
            None => self.right_icrc(buf, end),
            forced => forced,
        };
        if let Some(icrc) = icrc {
            put(buf, end.wrapping_sub(ICRC_SIZE), &icrc);
        }
        if !forced.udp_checksum
            && let Some(sum) = self.right_udp_checksum(buf, end)
        {
            Udp::checksum.store(from_mut(buf, self.udp()), sum);
        }
        let vcrc = match forced.vcrc {
            None => self.right_vcrc(buf, end),
            forced => forced,
        };
        if let Some(vcrc) = vcrc {
            put(buf, end, &vcrc);
        }
    }
}

#[inline(never)]
fn udp_checksum(ip: &[u8], is_ipv4: bool, datagram: &[u8], present: u16) -> u16 {
    let pseudo_header = checksum::transport(ip, is_ipv4, IpProtocol::UDP, datagram.len());
    match pseudo_header.add(datagram).without(present).finish() {
        // 0 would mean that there is no checksum.
        0 => u16::MAX,
        sum => sum,
    }
}
