//! Changes one field of a finished packet, in time that does not depend on the payload.

use core::ops::Range;

use super::fill::never_zero;
use super::rules::WORD;
use super::{PacketMut, from, from_mut};
use crate::Result;
use crate::checksum::{self, ICRC_SIZE, Sum, icrc_covers, icrc_difference, vcrc_difference};
use crate::header::{Gid, Ipv4, PacketHeader, Slot, Udp};
use crate::table::{Accessor, Field, FieldType, Format};

/// The words of the widest field, which is a GID.
type Words = [[u8; WORD]; size_of::<Gid>() / WORD];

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
        let (end, at) = (self.require_whole()?, self.bounds.require(H::SLOT)?);
        if matches!(H::SLOT, Slot::Eth | Slot::Vlan) {
            return self.set(field, value);
        }
        let span = H::LAYOUT.span(field.field());
        let span = at + span.start / WORD * WORD..at + span.end.next_multiple_of(WORD);
        let old = self.words(&span);
        self.set(field, value)?;
        let (new, count) = (self.words(&span), span.len() / WORD);
        let (Some(old), Some(new)) = (old.get(..count), new.get(..count)) else { return Ok(()) };
        self.carry(Change { slot: H::SLOT, field: field.field(), old, new, end: span.end }, end);
        Ok(())
    }

    #[inline]
    fn words(&self, span: &Range<usize>) -> Words {
        let (mut words, bytes) = (Words::default(), self.bytes.get(span.clone()));
        super::put(words.as_flattened_mut(), 0, bytes.unwrap_or_default());
        words
    }

    /// `end` is the byte after the ICRC.
    #[inline]
    fn carry(&mut self, change: Change<'_>, end: usize) {
        let offsets = self.bounds.offsets;
        let icrc_at = end.wrapping_sub(offsets.icrc_size());
        let Some((front, crcs)) = self.bytes.split_at_mut_checked(icrc_at) else { return };

        if change.slot == Slot::Ipv4 && !change.is(Ipv4::checksum.field()) {
            let (ip, [old, new]) = (from_mut(front, offsets.network()), change.sums());
            Ipv4::checksum.store(ip, checksum::updated(Ipv4::checksum.load(ip), old, new));
        }

        let (mut old_icrc, mut flipped_icrc) = (0, 0);
        if offsets.has_bth()
            && icrc_covers(offsets.has(Slot::Grh), change.slot, change.field)
            && let Some(icrc) = crcs.first_chunk_mut::<ICRC_SIZE>()
        {
            old_icrc = u32::from_le_bytes(*icrc);
            flipped_icrc = icrc_difference(change.flipped(), icrc_at.wrapping_sub(change.end));
            *icrc = (old_icrc ^ flipped_icrc).to_le_bytes();
        }

        if let Some(at) = offsets.of(Slot::Udp)
            && Udp::checksum.load(from(front, at)) != 0
            && !(change.slot == Slot::Udp && change.is(Udp::checksum.field()))
        {
            let [old, new] =
                if change.is_in_udp_sum() { change.sums() } else { Default::default() };
            let with_icrc = |sum: Sum, icrc: u32| sum.add_at(icrc_at, &icrc.to_le_bytes());
            let (old, new) = (with_icrc(old, old_icrc), with_icrc(new, old_icrc ^ flipped_icrc));
            let udp = from_mut(front, at);
            let sum = checksum::updated(Udp::checksum.load(udp), old, new);
            Udp::checksum.store(udp, never_zero(sum));
        }

        if offsets.has_lrh()
            && let Some(vcrc) = from_mut(crcs, offsets.icrc_size()).first_chunk_mut()
        {
            let of_field = vcrc_difference(change.flipped(), end.wrapping_sub(change.end));
            let of_icrc = !checksum::vcrc_after_word(!0, flipped_icrc.to_le_bytes());
            *vcrc = (u16::from_le_bytes(*vcrc) ^ of_field ^ of_icrc).to_le_bytes();
        }
    }
}

/// The whole words around a field, before and after it changed.
struct Change<'a> {
    slot: Slot,
    field: &'static Field<'static>,
    old: &'a [[u8; WORD]],
    new: &'a [[u8; WORD]],
    /// Where the words end in the frame.
    end: usize,
}

impl Change<'_> {
    #[inline]
    fn is(&self, field: &Field<'_>) -> bool {
        self.field.offset() == field.offset()
    }

    #[inline]
    fn flipped(&self) -> impl Iterator<Item = u32> {
        let pairs = self.old.iter().zip(self.new);
        pairs.map(|(old, new)| u32::from_le_bytes(*old) ^ u32::from_le_bytes(*new))
    }

    #[inline]
    fn sums(&self) -> [Sum; 2] {
        [self.old, self.new].map(|words| Sum::default().add(words.as_flattened()))
    }

    /// Of an IP header, the UDP checksum covers the addresses.
    #[inline]
    fn is_in_udp_sum(&self) -> bool {
        !matches!(self.slot, Slot::Ipv4 | Slot::Ipv6)
            || matches!(self.field.format(), Format::Ipv4 | Format::Ipv6)
    }
}
