//! Works out what a sender or the network did to a packet that is wrong.

use crate::checksum::{self, ICRC_SIZE, icrc_difference};
use crate::header::{Bth, Lrh, Operation, Slot, SlotSet, Udp};
use crate::packet::fill::{compute_icrc, fill_lengths, no_pieces};
use crate::packet::offsets::WORD;
use crate::packet::problem::{Mistake, Problem, ProblemKind};
use crate::packet::read::parse::Packet;
use crate::packet::rules::{Rules, for_each_ruled_header};
use crate::packet::slices::{from, put};

const VL_OF_ONES: u8 = 0xf;

impl Packet<'_> {
    /// The problem of a packet that looks cut and is whole: its last bytes are its right ICRC, with
    /// its lengths as they stand or as they should be.
    pub(super) fn overlong(&self) -> Option<Problem> {
        let (offsets, len) = (&self.bounds.offsets, self.bytes.len());
        self.bounds.end().filter(|&claimed| claimed > len && !self.is_trimmed())?;
        // A VCRC, an FCS or a little padding can follow the ICRC.
        let last = len.checked_sub(len.wrapping_sub(offsets.bth()) % WORD)?;
        let mut ends =
            [last, last.wrapping_sub(WORD)].into_iter().filter(|&end| end >= offsets.least_end());
        let end = ends.find(|&end| self.has_right_icrc_before(end) == Some(true))?;
        for_each_ruled_header!(offsets, |H, at| {
            let length = H::LENGTH?;
            let found = length.field.load(from(self.bytes, at));
            let right = length.value(at, end) as u64;
            return Some(Problem::in_field(ProblemKind::LengthTooLong, length.field, found, right));
        });
        None
    }

    /// The ICRC that a whole packet with an envelope should have.
    #[inline]
    pub(super) fn right_icrc(&self) -> Option<[u8; ICRC_SIZE]> {
        compute_icrc(&self.bounds.offsets, self.bytes.get(..self.bounds.body_end()?)?, no_pieces())
    }

    fn has_right_icrc_before(&self, end: usize) -> Option<bool> {
        let offsets = &self.bounds.offsets;
        let (covered, found) = self.bytes.get(..end)?.split_last_chunk()?;
        let (headers, rest) = covered.split_at_checked(offsets.bth() + Bth::SIZE)?;
        let mut corrected = [0; u8::MAX as usize + Bth::SIZE];
        put(&mut corrected, 0, headers);
        fill_lengths(offsets, &mut corrected, end, SlotSet::EMPTY);
        let as_it_stands = compute_icrc(offsets, covered, no_pieces())?;
        let as_it_should_be =
            compute_icrc(offsets, corrected.get(..headers.len())?, [rest].into_iter())?;
        Some(as_it_stands == *found || as_it_should_be == *found)
    }

    /// How the ICRC `found` can have come about where `right` belongs. Both are in wire order.
    pub(super) fn icrc_mistake(&self, found: u32, right: u32) -> Option<Mistake> {
        let covered = self.bytes.get(self.bounds.offsets.network()..self.bounds.body_end()?)?;
        let has_grh = self.bounds.offsets.has(Slot::Grh) && self.bounds.offsets.has_lrh();
        let after_lrh = from(covered, if has_grh { Slot::Lrh.size() } else { 0 });
        let ones = checksum::extend_icrc(0, &[u8::MAX; Slot::Lrh.size()]);
        let crc = |start, bytes| checksum::extend_icrc(start, bytes).swap_bytes();
        let (after_ones, after_nothing) = (crc(ones, after_lrh), crc(0, after_lrh));
        // Before a GRH the whole LRH is masked, and not its virtual lane alone.
        let lrh_difference = |lrh: &[u8]| {
            let start = checksum::extend_icrc(0, lrh);
            if has_grh { after_ones ^ crc(start, after_lrh) } else { 0 }
        };
        let mut lrh: [u8; Lrh::SIZE] = *covered.first_chunk()?;
        let unmasked_lrh = right ^ lrh_difference(&lrh);
        Lrh::vl.store(&mut lrh, VL_OF_ONES);
        let results = [
            (Mistake::ByteSwapped, right.swap_bytes()),
            (Mistake::NotInverted, !right),
            (Mistake::ByteSwappedAndNotInverted, !right.swap_bytes()),
            (Mistake::NotMasked, after_ones),
            (Mistake::NotMasked, crc(0, covered)),
            (Mistake::LrhNotOnes, unmasked_lrh),
            (Mistake::LrhNotOnes, right ^ lrh_difference(&lrh)),
            // A CRC is linear, so the ones make the same difference with the masks as without.
            (Mistake::NoLrhOfOnes, right ^ after_ones ^ after_nothing),
        ];
        let mistake = results.into_iter().find(|(_, result)| *result == found);
        let mistake = mistake.map(|(mistake, _)| mistake);
        let mistake = mistake.or_else(|| self.unmasked_header((found ^ right).swap_bytes()));
        mistake.or_else(|| self.flush_mistake(found, right))
    }

    /// The one header whose masks would make this difference to the ICRC.
    fn unmasked_header(&self, difference: u32) -> Option<Mistake> {
        let offsets = &self.bounds.offsets;
        let body = self.bytes.get(..self.bounds.body_end()?)?;
        let headers = [
            (Slot::Lrh, Mistake::LrhNotMasked),
            (Slot::Grh, Mistake::NetworkNotMasked),
            (Slot::Ipv4, Mistake::NetworkNotMasked),
            (Slot::Ipv6, Mistake::NetworkNotMasked),
            (Slot::Udp, Mistake::UdpNotMasked),
            (Slot::Bth, Mistake::BthNotMasked),
        ];
        let is_unmasked = |slot: Slot| {
            let effect = |at: usize| checksum::effect_of_masks(slot, from(body, at));
            offsets.of(slot).map(effect) == Some(difference)
        };
        headers.into_iter().find(|&(slot, _)| is_unmasked(slot)).map(|(_, mistake)| mistake)
    }

    /// Linux 6.12's rxe gives a FLUSH no offset for its payload, so its ICRC goes on from the BTH once more.
    fn flush_mistake(&self, found: u32, right: u32) -> Option<Mistake> {
        let is_flush = self.header::<Bth>().ok()?.opcode.operation() == Some(Operation::Flush);
        let again = self.bytes.get(self.bounds.offsets.bth()..self.bounds.body_end()?)?;
        let twice = checksum::extend_icrc(right.swap_bytes(), again).swap_bytes();
        (is_flush && twice == found).then_some(Mistake::FlushHeadersTwice)
    }

    /// The UDP source port with which the ICRC `found` would be right. Both ICRCs are in wire order.
    ///
    /// Each bit of the port flips a known set of the ICRC's bits, so this solves 32 equations for 16
    /// unknowns. The spare 16 make a false answer a matter of one in 65,536.
    pub(super) fn source_port_for(
        &self,
        found: [u8; ICRC_SIZE],
        right: [u8; ICRC_SIZE],
    ) -> Option<u16> {
        let udp = self.bounds.offsets.of(Slot::Udp)?;
        let distance = self.bounds.body_end()?.checked_sub(udp)?;
        // Each entry is a change to the ICRC, and the change to the port that makes it.
        let mut basis = [(0_u32, 0_u16); u16::BITS as usize];
        let reduce = |basis: &[(u32, u16)], change: (u32, u16)| {
            basis.iter().fold(change, |(icrc, port), &(by, with)| {
                if icrc ^ by < icrc { (icrc ^ by, port ^ with) } else { (icrc, port) }
            })
        };
        for bit in 0..basis.len() {
            let (mut word, port) = ([0; WORD], 1 << bit);
            Udp::src_port.store(&mut word, port);
            basis[bit] =
                reduce(&basis, (icrc_difference(u32::from_le_bytes(word), distance), port));
        }
        let (left, flipped) =
            reduce(&basis, (u32::from_le_bytes(found) ^ u32::from_le_bytes(right), 0));
        (left == 0).then(|| Udp::src_port.load(from(self.bytes, udp)) ^ flipped)
    }
}
