//! The invariant CRC: a CRC-32 that treats the fields which change in transit as all ones.
//!
//! Feeding the CRC a masked copy of the headers would cost a second pass through its set-up and
//! reduction. A CRC is linear, so the effect of setting a byte's masked bits can be carried back
//! to the start of the packet and put into the initial value. The packet is then hashed in one
//! pass, untouched.

use crc32fast::Hasher;

use crate::header::{Bth, Framing, Grh, Ipv4, Ipv6, Lrh, Slot, Udp};
use crate::table::Field;
use crate::{Error, Result};

/// The size of the ICRC in bytes.
#[doc(alias = "IB_ICRC_BYTES")]
pub const ICRC_SIZE: usize = 4;

pub(crate) const POLYNOMIAL: u32 = 0xedb8_8320;
/// The CRC register after the eight bytes of ones that stand in for an LRH.
const AFTER_MASKED_LRH: u32 = 0xdebb_20e3;

/// Whether the ICRC treats a field as all ones. A packet with a GRH has its whole LRH masked too.
#[inline]
const fn is_masked(slot: Slot, field: &Field<'_>) -> bool {
    let masked: &[&Field<'_>] = match slot {
        Slot::Lrh => &[Lrh::vl.field()],
        Slot::Grh => &[Grh::traffic_class.field(), Grh::flow_label.field(), Grh::hop_limit.field()],
        Slot::Ipv4 => &[Ipv4::tos.field(), Ipv4::ttl.field(), Ipv4::checksum.field()],
        Slot::Ipv6 => {
            &[Ipv6::traffic_class.field(), Ipv6::flow_label.field(), Ipv6::hop_limit.field()]
        }
        Slot::Udp => &[Udp::checksum.field()],
        // The congestion bits, and the reserved bits that share their byte.
        Slot::Bth => return field.offset() / 8 == Bth::fecn.field().offset() / 8,
        _ => &[],
    };
    let mut index = 0;
    while index < masked.len() && masked[index].offset() != field.offset() {
        index += 1;
    }
    index < masked.len()
}

/// Whether a change to `field` changes the ICRC.
#[inline]
pub(crate) fn icrc_covers(has_grh: bool, slot: Slot, field: &Field<'_>) -> bool {
    match slot {
        Slot::Eth | Slot::Vlan | Slot::Vlan2 => false,
        Slot::Lrh if has_grh => false,
        _ => !is_masked(slot, field),
    }
}

/// The masked bits of `LEN` bytes of consecutive headers.
const fn mask<const LEN: usize>(mut headers: &[Slot]) -> [u8; LEN] {
    let (mut mask, mut header_bit) = ([0; LEN], 0);
    while let [slot, later @ ..] = headers {
        let mut fields = slot.layout().fields();
        while let [field, rest @ ..] = fields {
            let mut bit = header_bit + field.offset() as usize;
            let end = bit + field.width() as usize;
            while bit < end && is_masked(*slot, field) {
                mask[bit / 8] |= 0x80 >> (bit % 8);
                bit += 1;
            }
            fields = rest;
        }
        header_bit += slot.size() * 8;
        headers = later;
    }
    assert!(header_bit == LEN * 8);
    mask
}

/// The masked bits of one header.
pub(super) const fn mask_of(slot: Slot) -> &'static [u8] {
    macro_rules! one_of {
        ($($Slot:ident),*) => {
            match slot {
                $(Slot::$Slot => const { &mask::<{ Slot::$Slot.size() }>(&[Slot::$Slot]) },)*
                _ => &[],
            }
        };
    }
    one_of!(Lrh, Grh, Ipv4, Ipv6, Udp, Bth)
}

/// The positions of the `N` bytes that have masked bits.
const fn positions<const N: usize>(mask: &[u8]) -> [usize; N] {
    let (mut positions, mut found, mut at) = ([0; N], 0, 0);
    while at < mask.len() {
        if mask[at] != 0 {
            positions[found] = at;
            found += 1;
        }
        at += 1;
    }
    assert!(found == N);
    positions
}

/// For each masked byte and each value of it, what to XOR into the initial register so that the
/// byte acts as if its masked bits were set. The first table also holds the register itself.
const fn corrections<const N: usize>(mask: &[u8], register: u32) -> [[u32; 256]; N] {
    let (mut tables, positions) = ([[0; 256]; N], positions::<N>(mask));
    let mut index = 0;
    while index < N {
        let (table, at) = (&mut tables[index], positions[index]);
        table[255] = if index == 0 { !register } else { 0 };
        let mut cleared = 1_usize;
        while cleared < 256 {
            let lowest = cleared & cleared.wrapping_neg();
            table[255 - cleared] = if lowest == cleared {
                table[255] ^ rewind(cleared as u32 & mask[at] as u32, at * 8)
            } else {
                table[255] ^ table[255 - lowest] ^ table[255 - (cleared ^ lowest)]
            };
            cleared += 1;
        }
        index += 1;
    }
    tables
}

/// The register that becomes `register` after `bits` zero bits.
const fn rewind(mut register: u32, mut bits: usize) -> u32 {
    while bits > 0 {
        register =
            if register >> 31 == 1 { (register ^ POLYNOMIAL) << 1 | 1 } else { register << 1 };
        bits -= 1;
    }
    register
}

/// Defines the ICRC of bytes that start with `$Slot`s and have `$count` masked bytes.
macro_rules! masked_crc {
    ($name:ident, $register:expr, $count:literal, $($Slot:ident),*) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name(bytes: &[u8]) -> Option<u32> {
            const LEN: usize = 0 $(+ Slot::$Slot.size())*;
            const MASK: [u8; LEN] = mask(&[$(Slot::$Slot),*]);
            static CORRECTIONS: [[u32; 256]; $count] = corrections(&MASK, $register);
            let headers = bytes.first_chunk::<LEN>()?;
            let mut initial = 0;
            for (table, at) in CORRECTIONS.iter().zip(const { positions::<$count>(&MASK) }) {
                initial ^= table[usize::from(*headers.get(at)?)];
            }
            let mut hasher = Hasher::new_with_initial(initial);
            hasher.update(bytes);
            Some(hasher.finalize())
        }
    };
}

masked_crc!(from_lrh, u32::MAX, 2, Lrh, Bth);
masked_crc!(from_grh, AFTER_MASKED_LRH, 6, Grh, Bth);
masked_crc!(from_ipv4, AFTER_MASKED_LRH, 7, Ipv4, Udp, Bth);
masked_crc!(from_ipv6, AFTER_MASKED_LRH, 8, Ipv6, Udp, Bth);

/// IPv4 options move the later masked bytes, so these rare packets are masked in a copy.
#[cold]
fn from_ipv4_with_options(bytes: &[u8], ipv4_size: usize) -> Option<u32> {
    fn masked<const LEN: usize>(headers: &[u8; LEN], mut mask: [u8; LEN]) -> [u8; LEN] {
        mask.iter_mut().zip(headers).for_each(|(bits, byte)| *bits |= byte);
        mask
    }
    let (ip, after_ip) = bytes.split_at_checked(ipv4_size)?;
    let (fixed, options) = ip.split_first_chunk::<{ Ipv4::SIZE }>()?;
    let (transport, rest) = after_ip.split_first_chunk::<{ Udp::SIZE + Bth::SIZE }>()?;
    let mut hasher = Hasher::new_with_initial(!AFTER_MASKED_LRH);
    hasher.update(&masked(fixed, const { mask(&[Slot::Ipv4]) }));
    hasher.update(options);
    hasher.update(&masked(transport, const { mask(&[Slot::Udp, Slot::Bth]) }));
    hasher.update(rest);
    Some(hasher.finalize())
}

/// The ICRC of a packet, as its bytes go on the wire.
///
/// `covered` starts at the LRH, or on RoCE at the GRH or IP header, and ends with the pad. For a
/// packet that lies in several pieces, use [`Icrc`](super::Icrc).
///
/// # Errors
///
/// If `covered` ends before the BTH does.
#[doc(alias("rxe_icrc_generate", "rxe_icrc_check"))]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn icrc(framing: Framing, covered: &[u8]) -> Result<[u8; ICRC_SIZE]> {
    let ipv4_size = Ipv4::size_with_options(covered);
    let crc = start_icrc(framing, ipv4_size, covered);
    crc.map(u32::to_le_bytes).ok_or_else(|| ends_early(framing, ipv4_size, covered.len()))
}

/// The ICRC of the start of a packet, or `None` if `covered` ends before the BTH does.
///
/// The caller says how long an IPv4 header is, because a packet that is wrong on purpose may hold
/// an `ihl` that does not match its headers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn start_icrc(framing: Framing, ipv4_size: usize, covered: &[u8]) -> Option<u32> {
    match framing {
        Framing::IbLocal => from_lrh(covered),
        Framing::IbGlobal => from_grh(covered.get(Lrh::SIZE..)?),
        Framing::RoceV1 => from_grh(covered),
        Framing::RoceV2Ipv4 if ipv4_size == Ipv4::SIZE => from_ipv4(covered),
        Framing::RoceV2Ipv4 => from_ipv4_with_options(covered, ipv4_size),
        Framing::RoceV2Ipv6 => from_ipv6(covered),
    }
}

/// Carries an ICRC on over bytes that come after the BTH, none of which is masked.
#[inline]
pub(crate) fn extend_icrc(crc: u32, bytes: &[u8]) -> u32 {
    if bytes.is_empty() {
        return crc;
    }
    let mut hasher = Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

#[cold]
fn ends_early(framing: Framing, ipv4_size: usize, len: usize) -> Error {
    let before_bth = framing.network_size(ipv4_size);
    Error::short(Slot::Bth.name(), len.saturating_sub(before_bth), Bth::SIZE).at(before_bth)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_icrc_leaves_out_what_a_switch_or_a_router_may_change() {
        let covered = |has_grh, slot: Slot| {
            slot.layout().fields().iter().filter(|field| icrc_covers(has_grh, slot, field)).count()
        };
        for slot in [Slot::Eth, Slot::Vlan, Slot::Vlan2, Slot::Lrh] {
            assert_eq!(covered(true, slot), 0);
        }
        // Without a GRH no router is passed, and only the virtual lane can change.
        assert_eq!(covered(false, Slot::Lrh), Slot::Lrh.layout().fields().len() - 1);
    }
}
