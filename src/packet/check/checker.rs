//! The checks that every packet gets.

use crate::checksum::{self, ICRC_SIZE, Sum};
use crate::header::dialect::Leeway;
use crate::header::{Bth, Ipv4, OpcodeInfo, PayloadRule, Slot, Udp};
use crate::packet::const_offsets::Offsets;
use crate::packet::fill::{
    compute_icrc, compute_udp_checksum, compute_vcrc, ipv4_header, no_pieces,
};
use crate::packet::offsets::{PacketKind, WORD};
use crate::packet::problem::{Problem, ProblemKind as Kind};
use crate::packet::read::bounds::PacketBounds;
use crate::packet::read::parse::Packet;
use crate::packet::rules::{Length, Rules, claimed_end, for_each_ruled_header};
use crate::packet::slices::from;
use crate::table::{Accessor, FieldType, Table};

/// Only the fixed fields can give one kind of problem twice, as the checks below stand: of the
/// lengths, the first and the second give different kinds.
pub(super) const MOST_PROBLEMS: usize = {
    let mut count = Kind::VARIANTS.len() + Bth::FIXED;
    for_each_ruled_header!(|H| count += H::FIXED);
    count
};

pub(super) struct Checker<'a, O, F> {
    offsets: O,
    bytes: &'a [u8],
    bounds: &'a PacketBounds<'a>,
    opcode: &'a OpcodeInfo,
    headers_end: usize,
    /// The byte after the ICRC, if the first length leaves room for one.
    end: Option<usize>,
    report: F,
}

impl<'a, O: Offsets, F: FnMut(Problem)> Checker<'a, O, F> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(offsets: O, packet: &'a Packet<'a>, report: F) -> Self {
        let Packet { bytes, bounds } = packet;
        let opcode = bounds.info();
        let headers_end = offsets.headers_end(opcode).wrapping_sub(bounds.choice.absent_len.into());
        Self { offsets, bytes, bounds, opcode, headers_end, end: bounds.end(), report }
    }

    /// `right_icrc` is that of a bare packet, if it is known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn run(mut self, right_icrc: Option<[u8; ICRC_SIZE]>) {
        for_each_ruled_header!(self.offsets, |H, at| self.fixed_fields::<H>(at));
        for_each_ruled_header!(self.offsets, |H, at| if let Some(length) = H::LENGTH {
            self.length(length, at);
        });
        if self.offsets.kind == PacketKind::Bare {
            self.bare_length();
        }
        self.transport();
        self.ipv4_checksum();
        self.crcs(right_icrc);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fixed_fields<H: Rules>(&mut self, at: usize) {
        // Parsing has checked the port, which a dialect can change.
        let header = from(self.bytes, at).get(..H::SIZE).filter(|_| H::SLOT != Slot::Udp);
        let Some(header) = header else { return };
        H::check_fixed(
            header,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |problem| {
                // We never build IPv4 options, but a packet that has them is right.
                let has_options = H::SLOT == Slot::Ipv4 && Ipv4::ihl.load(header) > Ipv4::MIN_IHL;
                if !(has_options && problem.kind == Kind::LengthTooShort) {
                    (self.report)(problem);
                }
            },
        );
    }

    /// The first length says where the packet ends, and a second one has to agree.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn length<H: Rules>(&mut self, length: Length<H>, at: usize) {
        let Some(claimed) = length.claimed_end(self.bytes, at) else { return };
        let wrong = if at == self.offsets.network() {
            self.judge_end(claimed)
        } else {
            let end = self.end.or_else(|| claimed_end(self.offsets, self.bytes));
            end.filter(|&end| end != claimed).map(|end| (Kind::LengthMismatch, end))
        };
        if let Some((kind, right_end)) = wrong
            && !is_excused(self.bounds, H::SLOT, claimed > right_end)
        {
            let found = length.field.load(from(self.bytes, at));
            self.blame(kind, length.field, found, length.value(at, right_end) as u64);
        }
    }

    fn bare_length(&mut self) {
        if let Some(end) = self.end
            && let Some((kind, right)) = self.judge_end(end)
        {
            (self.report)(Problem::in_part(kind, "length", end as u64, right as u64));
        }
    }

    /// What is wrong with an end, and the nearest one that is right.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn judge_end(&self, end: usize) -> Option<(Kind, usize)> {
        let least = match self.bytes.get(self.offsets.bth()) {
            Some(_opcode) => self.headers_end.wrapping_add(self.offsets.icrc_size()),
            None => self.offsets.least_end(),
        };
        let missing = self.offsets.bth().wrapping_sub(end) % WORD;
        if end < least {
            return Some((Kind::LengthTooShort, least));
        }
        (missing != 0).then_some((Kind::LengthUnaligned, end.wrapping_add(missing)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn transport(&mut self) {
        let (true, Ok(bth)) =
            (self.offsets.has_bth(), Bth::unpack(from(self.bytes, self.offsets.bth())))
        else {
            return;
        };
        self.fixed_fields::<Bth>(self.offsets.bth());
        if self.opcode.is_reserved() {
            self.blame(Kind::ReservedOpcode, Bth::opcode, bth.opcode, 0);
        }
        let overhead = self.headers_end.wrapping_add(ICRC_SIZE);
        let Some(room) = self.end.and_then(|end| end.checked_sub(overhead)) else { return };
        if usize::from(bth.pad_count) > room && is_judged(self.bounds) {
            self.blame(Kind::Pad, Bth::pad_count, bth.pad_count, room as u64);
        }
        let found = room.saturating_sub(bth.pad_count.into()) as u64;
        if let PayloadRule::Exactly(size) = self.opcode.payload()
            && found != u64::from(size)
            && is_judged(self.bounds)
            && !self.bounds.choice.is_guess
        {
            (self.report)(Problem::in_part(Kind::PayloadSize, "payload", found, size.into()));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ipv4_checksum(&mut self) {
        // Summing with the field in place accepts both of ones' complement's zeros.
        if let Some(header) = ipv4_header(self.offsets, self.bytes)
            && Sum::of_ipv4(header).finish() != 0
        {
            let (found, right) = (Ipv4::checksum.load(header), checksum::ipv4_header(header));
            self.blame(Kind::Ipv4Checksum, Ipv4::checksum, found, right.into());
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn crcs(&mut self, right_icrc: Option<[u8; ICRC_SIZE]>) {
        let offsets = self.offsets;
        if offsets.has_ipv6_extensions() {
            return;
        }
        let Some(covered) = self.end.and_then(|end| self.bytes.get(..end)) else { return };
        let (front, icrc) = match covered.split_last_chunk() {
            Some((front, icrc)) if offsets.has_bth() => (front, Some(*icrc)),
            _ => (covered, None),
        };
        if let Some(icrc) = icrc {
            let found = Udp::checksum.load(from(front, offsets.udp()));
            match compute_udp_checksum(offsets, front, no_pieces(), icrc) {
                Some(right) if right != found && is_judged(self.bounds) => {
                    self.blame(Kind::UdpChecksum, Udp::checksum, found, right.into());
                }
                _ => {}
            }
            let right_icrc = match right_icrc {
                None => compute_icrc(offsets, front, no_pieces()),
                known => known,
            };
            if let Some(right) = right_icrc
                && right != icrc
                && is_judged(self.bounds)
            {
                let [found, right] = [icrc, right].map(|crc| u32::from_be_bytes(crc).into());
                (self.report)(Problem::in_part(Kind::Icrc, "icrc", found, right));
            }
        }
        if offsets.has_lrh()
            && let Some(&found) = from(self.bytes, covered.len()).first_chunk()
            && let right = compute_vcrc(front, no_pieces(), icrc)
            && right != found
        {
            let [found, right] = [found, right].map(|crc| u16::from_be_bytes(crc).into());
            (self.report)(Problem::in_part(Kind::Vcrc, "vcrc", found, right));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn blame<H: Table, T: FieldType>(
        &mut self,
        kind: Kind,
        field: Accessor<H, T>,
        found: T,
        expected: u64,
    ) {
        (self.report)(Problem::in_field(kind, field, found, expected));
    }
}

/// Whether what follows the headers counts. As a call, this costs a good packet nothing.
#[cold]
#[inline(never)]
fn is_judged(bounds: &PacketBounds<'_>) -> bool {
    !bounds.is_trimmed
}

/// Whether the dialect lets a header's length be wrong in this way.
#[cold]
#[inline(never)]
fn is_excused(bounds: &PacketBounds<'_>, slot: Slot, claims_more: bool) -> bool {
    // A packet that is cut before the field that decides may have the leeway.
    let may_be_long = bounds.has(Leeway::LongUdpLength)
        || (bounds.choice.is_guess && bounds.info().may_have(Leeway::LongUdpLength));
    bounds.is_trimmed || (slot == Slot::Udp && claims_more && may_be_long)
}
