//! Changes one field of a finished packet, in time that does not depend on the payload.

use super::patch::PacketMut;
use crate::Result;
use crate::checksum::{self, ICRC_SIZE, Sum, icrc_covers, icrc_difference, vcrc_difference};
use crate::header::dialect::Dialect;
use crate::header::{Ipv4, PacketHeader, Slot, Udp};
use crate::packet::offsets::{HeaderOffsets, WORD};
use crate::packet::slices::{from, from_mut, put};
use crate::table::{Accessor, Field, FieldType};

impl PacketMut<'_> {
    /// Changes one field, and carries the change into every checksum and CRC that covers it.
    ///
    /// It never reads the payload, so it takes the same time at any size, and **a checksum that was
    /// wrong stays wrong**. It also works on a packet that starts at its BTH.
    ///
    /// ```
    /// # use ibpack::header::{Bth, Framing};
    /// # use ibpack::packet::{Builder, Envelope, Link, PacketMut};
    /// # let mut frame = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), Bth::default())?.to_vec(b"data")?;
    /// let mut packet = PacketMut::parse(Link::Ethernet, &mut frame)?;
    /// packet.update(Bth::psn, 8)?;
    /// assert!(packet.to_packet()?.verify().is_good());
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the packet is cut, does not hold the header, or the value is too wide. Nothing changes
    /// then.
    #[inline]
    pub fn update<H: PacketHeader, T: FieldType>(
        &mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<()> {
        let (offsets, end) = (self.bounds.offsets, self.require_whole()?);
        // No checksum covers these, and they do not come in words.
        if matches!(H::SLOT, Slot::Eth | Slot::Vlan) {
            return self.set(field, value);
        }
        let (at, old) = self.as_packet().header_bytes::<H>()?;
        let (mut header, mut span) = ([0; ROOM], H::LAYOUT.span(field.field()));
        // A dialect's tables are whole words only when taken together, and can have a value in two parts.
        let skew = if self.bounds.info().is_redefined() && H::SLOT.extension_index().is_some() {
            let skew = at.wrapping_sub(offsets.bth()) % WORD;
            span = 0..skew + H::SIZE;
            let words =
                from(self.bytes, at.wrapping_sub(skew)).get(..span.end.next_multiple_of(WORD));
            put(&mut header, 0, words.unwrap_or_default());
            skew
        } else {
            put(&mut header, 0, old);
            0
        };
        field.set(from_mut(&mut header, skew), value).map_err(|error| error.at(at))?;

        let (at, coverage) = (at.wrapping_sub(skew), Coverage::of(offsets, H::SLOT, field.field()));
        for word in span.start / WORD..span.end.div_ceil(WORD) {
            if let Some(&new) = header.as_chunks().0.get(word) {
                replace_word(offsets, self.bytes, end, at.wrapping_add(word * WORD), new, coverage);
            }
        }
        Ok(())
    }
}

/// Room for any header.
const ROOM: usize = Dialect::MAX_EXTENSION_BYTES;

/// Which checksums a change to a field alters. The VCRC covers every field.
#[derive(Clone, Copy)]
struct Coverage {
    ipv4: bool,
    icrc: bool,
    udp: bool,
}

impl Coverage {
    #[inline]
    fn of(offsets: HeaderOffsets, slot: Slot, field: &Field<'_>) -> Self {
        Self {
            ipv4: slot == Slot::Ipv4 && field.offset() != Ipv4::checksum.field().offset(),
            icrc: offsets.has_bth() && icrc_covers(offsets.has(Slot::Grh), slot, field),
            udp: checksum::udp_covers(slot, field),
        }
    }
}

/// Replaces the word at `at`, in a whole packet whose ICRC ends at `end`.
#[inline]
fn replace_word(
    offsets: HeaderOffsets,
    bytes: &mut [u8],
    end: usize,
    at: usize,
    new: [u8; WORD],
    coverage: Coverage,
) {
    let icrc_at = end.wrapping_sub(offsets.icrc_size());
    let Some((front, crcs)) = bytes.split_at_mut_checked(icrc_at) else { return };
    let Some(word) = from_mut(front, at).first_chunk_mut() else { return };
    let old = core::mem::replace(word, new);
    let flipped = u32::from_le_bytes(old) ^ u32::from_le_bytes(new);
    let sum_of = |word: &[u8; WORD]| Sum::default().add(word);

    if coverage.ipv4 {
        let ip = from_mut(front, offsets.network());
        let sum = checksum::updated(Ipv4::checksum.load(ip), sum_of(&old), sum_of(&new));
        Ipv4::checksum.store(ip, sum);
    }

    let (mut old_icrc, mut new_icrc) = (0, 0);
    if let Some(icrc) = crcs.first_chunk_mut::<ICRC_SIZE>().filter(|_| coverage.icrc) {
        old_icrc = u32::from_le_bytes(*icrc);
        new_icrc = old_icrc ^ icrc_difference(flipped, icrc_at.wrapping_sub(at));
        *icrc = new_icrc.to_le_bytes();
    }

    if offsets.has_lrh() {
        let of_word = vcrc_difference(flipped, end.wrapping_sub(at));
        // The ICRC's change is the last word. The inversions cancel the CRC's own, which leaves
        // the linear part.
        let of_icrc = !checksum::vcrc_after_word(!0, (old_icrc ^ new_icrc).to_le_bytes());
        if let Some(vcrc) = from_mut(crcs, offsets.icrc_size()).first_chunk_mut() {
            *vcrc = (u16::from_le_bytes(*vcrc) ^ of_word ^ of_icrc).to_le_bytes();
        }
    } else if let Some(udp) = offsets.of(Slot::Udp)
        && let found @ 1.. = Udp::checksum.load(from(front, udp))
        && (coverage.udp || coverage.icrc)
    {
        let words = if coverage.udp { [old, new] } else { Default::default() };
        let sum = udp_checksum(found, words, [old_icrc, new_icrc], icrc_at);
        Udp::checksum.store(from_mut(front, udp), sum);
    }
}

/// The UDP checksum after a word and the ICRC have each gone from one value to another.
fn udp_checksum(found: u16, words: [[u8; WORD]; 2], icrcs: [u32; 2], icrc_at: usize) -> u16 {
    let sum = |word: [u8; WORD], icrc: u32| {
        Sum::default().add(&word).add_at(icrc_at, &icrc.to_le_bytes())
    };
    checksum::never_zero(checksum::updated(found, sum(words[0], icrcs[0]), sum(words[1], icrcs[1])))
}
