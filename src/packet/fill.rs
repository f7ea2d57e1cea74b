//! Computes the lengths, checksums and CRCs of packed headers, to write them or to check them.

use super::const_offsets::Offsets;
use super::rules::{ROCE_V2_PROTOCOL, Rules, for_each_ruled_header};
use super::slices::{from, from_mut, put};
use crate::checksum::{self, ICRC_SIZE, VCRC_SIZE, never_zero};
use crate::header::{Ipv4, PacketHeader, Slot, SlotSet, Udp};

/// The checksums that a tester has fixed, right or wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Forced {
    pub(super) ipv4_checksum: bool,
    pub(super) udp_checksum: bool,
    pub(super) icrc: Option<[u8; ICRC_SIZE]>,
    pub(super) vcrc: Option<[u8; VCRC_SIZE]>,
}

impl Forced {
    pub(super) const NONE: Self =
        Self { ipv4_checksum: false, udp_checksum: false, icrc: None, vcrc: None };
}

/// Writes every length field but those of the headers in `pinned`, once
/// [`check_lengths`](super::rules::check_lengths) has passed them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fill_lengths(offsets: impl Offsets, buf: &mut [u8], end: usize, pinned: SlotSet) {
    for_each_ruled_header!(offsets, |H, at| {
        if let Some(length) = H::LENGTH.filter(|_| !pinned.contains(H::SLOT)) {
            length.field.store(from_mut(buf, at), length.value(at, end) as u16);
        }
    });
}

/// The IPv4 header with its options, if there is one and it is whole.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn ipv4_header(offsets: impl Offsets, bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(offsets.of(Slot::Ipv4)?..offsets.udp())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fill_ipv4_checksum(offsets: impl Offsets, buf: &mut [u8]) {
    if let Some(sum) = ipv4_header(offsets, buf).map(checksum::ipv4_header) {
        Ipv4::checksum.store(from_mut(buf, offsets.network()), sum);
    }
}

/// Writes a dialect's port, if there is a UDP header.
pub(super) fn fill_udp_port(offsets: impl Offsets, buf: &mut [u8], port: u16) {
    if let Some(at) = offsets.of(Slot::Udp) {
        Udp::dst_port.store(from_mut(buf, at), port);
    }
}

/// The pieces of a packet that follow its first, up to the ICRC.
pub(super) trait Pieces<'a>: Iterator<Item = &'a [u8]> + Clone {}

impl<'a, I: Iterator<Item = &'a [u8]> + Clone> Pieces<'a> for I {}

/// For a packet that lies in one piece.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn no_pieces<'a>() -> impl Pieces<'a> {
    core::iter::empty()
}

// In all that follows, `front` runs from the start of the frame through the BTH at least, and
// `rest` from there through the pad.

/// The ICRC that the packet should have, unless it has none or its envelope is not known.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compute_icrc<'a>(
    offsets: impl Offsets,
    front: &[u8],
    rest: impl Pieces<'a>,
) -> Option<[u8; ICRC_SIZE]> {
    let ipv4_size = offsets.udp().wrapping_sub(offsets.network());
    let start = checksum::start_icrc(offsets.framing()?, ipv4_size, from(front, offsets.network()));
    Some(rest.fold(start?, checksum::extend_icrc).to_le_bytes())
}

/// The UDP checksum that the packet should have, unless it has none.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compute_udp_checksum<'a>(
    offsets: impl Offsets,
    front: &[u8],
    rest: impl Pieces<'a>,
    icrc: [u8; ICRC_SIZE],
) -> Option<u16> {
    let datagram = from(front, offsets.of(Slot::Udp)?);
    if Udp::checksum.load(datagram) == 0 {
        return None;
    }
    let (ip, is_ipv4) = (from(front, offsets.network()), offsets.has(Slot::Ipv4));
    Some(sum_datagram(ip, is_ipv4, datagram, rest, icrc))
}

#[inline(never)]
fn sum_datagram<'a>(
    ip: &[u8],
    is_ipv4: bool,
    front: &[u8],
    rest: impl Pieces<'a>,
    icrc: [u8; ICRC_SIZE],
) -> u16 {
    let len = rest.clone().fold(front.len(), |len, piece| len.wrapping_add(piece.len()));
    let sum = checksum::transport(ip, is_ipv4, ROCE_V2_PROTOCOL, len.wrapping_add(ICRC_SIZE));
    let (sum, _) = rest.fold((sum.add(front), front.len()), |(sum, at), piece| {
        (sum.add_at(at, piece), at.wrapping_add(piece.len()))
    });
    never_zero(sum.add_at(len, &icrc).without(Udp::checksum.load(front)).finish())
}

/// The VCRC that a native packet should have. A raw one has no `icrc`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn compute_vcrc<'a>(
    front: &[u8],
    rest: impl Pieces<'a>,
    icrc: Option<[u8; ICRC_SIZE]>,
) -> [u8; VCRC_SIZE] {
    let crc = rest.fold(checksum::extend_vcrc(0, front), checksum::extend_vcrc);
    icrc.map_or(crc, |icrc| checksum::vcrc_after_word(crc, icrc)).to_le_bytes()
}

/// Writes the ICRC to `crcs`, and then the UDP checksum or the VCRC, each of which covers it. The
/// VCRC is left out if `crcs` ends with the ICRC.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fill_crcs<'a>(
    offsets: impl Offsets,
    front: &mut [u8],
    rest: impl Pieces<'a>,
    crcs: &mut [u8],
    forced: &Forced,
) {
    let icrc = match forced.icrc {
        None => compute_icrc(offsets, front, rest.clone()),
        forced => forced,
    };
    if let Some(icrc) = icrc {
        put(crcs, 0, &icrc);
        if let Some(sum) = compute_udp_checksum(offsets, front, rest.clone(), icrc)
            && !forced.udp_checksum
        {
            Udp::checksum.store(from_mut(front, offsets.udp()), sum);
        }
    }
    if offsets.has_lrh()
        && let Some(vcrc) = from_mut(crcs, offsets.icrc_size()).first_chunk_mut()
    {
        *vcrc = forced.vcrc.unwrap_or_else(|| compute_vcrc(front, rest, icrc));
    }
}

/// The same for a packet that lies in one piece, and whose ICRC ends at `end`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fill_crcs_in_place(
    offsets: impl Offsets,
    buf: &mut [u8],
    end: usize,
    forced: &Forced,
) {
    if let Some((front, crcs)) = buf.split_at_mut_checked(end.wrapping_sub(offsets.icrc_size())) {
        fill_crcs(offsets, front, no_pieces(), crcs, forced);
    }
}
