//! The ones' complement checksum of RFC 1071.

use crate::Result;
use crate::header::{IpProtocol, Ipv4, Ipv6, Slot, Udp};
use crate::table::{Field, Format, Table};

/// A running sum. Words are added little-endian, which the sum's byte-order independence allows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sum(u64);

impl Sum {
    /// The sum of an IPv4 header, with no loop unless it has options.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of_ipv4(header: &[u8]) -> Self {
        match header.split_first_chunk::<{ Ipv4::SIZE }>() {
            Some((fixed, [])) => Self::default().add(fixed),
            _ => Self::default().add(header),
        }
    }

    /// Adds bytes that start at an even offset.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add(self, bytes: &[u8]) -> Self {
        let (words, rest) = bytes.as_chunks::<4>();
        let last = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        // No datagram has the 2^32 words that it would take to wrap.
        let add = |sum: u64, word: &[u8; 4]| sum.wrapping_add(u32::from_le_bytes(*word).into());
        Self(words.iter().fold(self.0.wrapping_add(last), add))
    }

    /// Adds bytes that start at `offset`, which may be odd.
    #[inline]
    pub(crate) fn add_at(self, offset: usize, bytes: &[u8]) -> Self {
        match bytes {
            [first, rest @ ..] if offset % 2 == 1 => self.add(&[0, *first]).add(rest),
            _ => self.add(bytes),
        }
    }

    /// Takes out a checksum field that was added with its header.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn without(self, checksum: u16) -> Self {
        Self(self.0.wrapping_add(u64::from((!checksum).swap_bytes())))
    }

    /// The checksum, which is 0 if the bytes already held a right one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish(self) -> u16 {
        let half = (self.0.wrapping_add(self.0.rotate_left(32)) >> 32) as u32;
        !((half.wrapping_add(half.rotate_left(16)) >> 16) as u16).swap_bytes()
    }
}

/// A checksum after some of the bytes that it covers have changed, by RFC 1624. `old` and `new`
/// are their sums.
#[inline]
pub(crate) fn updated(checksum: u16, old: Sum, new: Sum) -> u16 {
    new.add(&old.finish().to_be_bytes()).without(checksum).finish()
}

/// The checksum that `header` should carry. Its present `checksum` plays no part.
///
/// # Errors
///
/// If a value is too wide for its field.
#[doc(alias = "ib_ud_ip4_csum")]
pub fn ipv4(header: &Ipv4) -> Result<u16> {
    header.check().map(|()| of_ipv4(header))
}

/// The same for a header whose values are known to fit.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn of_ipv4(header: &Ipv4) -> u16 {
    let mut bytes = [0; Ipv4::SIZE];
    Ipv4 { checksum: 0, ..*header }.store(&mut bytes);
    Sum::default().add(&bytes).finish()
}

/// The checksum that a packed IPv4 header, with its options, should carry.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ipv4_header(header: &[u8]) -> u16 {
    Sum::of_ipv4(header).without(Ipv4::checksum.load(header)).finish()
}

/// The sum of the pseudo-header for `len` bytes of UDP or TCP after the IP header `ip`.
pub(crate) fn transport(ip: &[u8], is_ipv4: bool, protocol: IpProtocol, len: usize) -> Sum {
    let addresses = if is_ipv4 {
        let header = Ipv4::load(ip);
        Sum::default().add(&header.src.octets()).add(&header.dst.octets())
    } else {
        let header = Ipv6::load(ip);
        Sum::default().add(&header.src.octets()).add(&header.dst.octets())
    };
    addresses.add(&(len as u64).to_be_bytes()).add(&[0, protocol.0])
}

/// Whether a change to `field` changes the UDP checksum, other than through the ICRC.
#[inline]
pub(crate) fn udp_covers(slot: Slot, field: &Field<'_>) -> bool {
    match slot {
        // The pseudo-header has the addresses.
        Slot::Ipv4 | Slot::Ipv6 => matches!(field.format(), Format::Ipv4 | Format::Ipv6),
        Slot::Udp => field.offset() != Udp::checksum.field().offset(),
        _ => true,
    }
}

/// A UDP checksum of 0 would mean that there is none, so it is sent as ones' complement's other 0.
#[inline]
pub(crate) const fn never_zero(udp_checksum: u16) -> u16 {
    if udp_checksum == 0 { u16::MAX } else { udp_checksum }
}
