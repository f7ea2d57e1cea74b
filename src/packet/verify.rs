//! Judges a parsed packet.

use core::fmt;

use super::length::{Counted, Visit, WORD};
use super::parse::Shape;
use super::{Packet, Problem, ProblemKind as Kind, from};
use crate::checksum::{self, Sum};
use crate::header::{
    Bth, Framing, Grh, IpProtocol, Ipv4, Ipv6, Lrh, PacketHeader, PayloadRule, Udp,
};
use crate::table::{Accessor, FieldType, rarely};

/// What verifying found, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Whole, and with no problem.
    Good,
    /// With at least one problem.
    Bad,
    /// Shorter than its length says, so not checked to the end. An overlong length looks the same.
    Cut,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Cut => "cut",
        })
    }
}

/// The result of [`Packet::verify`]. It displays as the verdict and every problem.
#[derive(Clone, Copy)]
#[must_use = "a packet is only safe to act on if `is_good` says so"]
pub struct Report<'a> {
    packet: Packet<'a>,
    /// One bit for each kind of problem. The details are worked out again if they are asked for,
    /// which keeps the common path to the checks themselves.
    kinds: u16,
}

/// More than the checks of any one framing.
const MOST_PROBLEMS: usize = 16;

impl<'a> Packet<'a> {
    /// Checks the CRCs, checksums, lengths, pad, payload size, versions and opcode.
    ///
    /// Reserved bits, the UDP source port and the trailer are not judged.
    #[inline]
    pub fn verify(&self) -> Report<'a> {
        Report { packet: *self, kinds: self.problem_kinds() }
    }

    fn problem_kinds(&self) -> u16 {
        self.shape.map.specialise(
            #[inline(always)]
            |skip, map| {
                // Knowing that a packet is whole lets the compiler drop the checks for each header.
                let least = Shape::least_end(&map);
                if let Some(bytes) = self.bytes.get(skip..).filter(|bytes| bytes.len() >= least)
                    && let Some(end) =
                        map.claimed_end(bytes).filter(|end| (least..=bytes.len()).contains(end))
                {
                    return Packet { bytes, shape: Shape::ending_at(map, bytes, end) }.run_checks();
                }
                self.run_checks_on_a_part()
            },
        )
    }

    #[cold]
    fn run_checks_on_a_part(&self) -> u16 {
        self.run_checks()
    }

    #[inline(always)]
    fn run_checks(&self) -> u16 {
        let mut kinds = 0;
        let report = |problem: Problem| {
            rarely();
            kinds |= bit(problem.kind);
        };
        Checker { packet: self, report }.run();
        kinds
    }
}

impl Report<'_> {
    /// Whether the packet is whole and has no problem. A cut packet is never good.
    #[inline]
    #[must_use]
    pub fn is_good(&self) -> bool {
        self.verdict() == Verdict::Good
    }

    /// Bad if there is any problem, else cut if bytes are missing, else good.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        match self.packet.wire_len() {
            _ if self.kinds != 0 => Verdict::Bad,
            Some(len) if len <= self.packet.bytes.len() => Verdict::Good,
            _ => Verdict::Cut,
        }
    }

    /// Whether the ICRC is right, or `None` if the packet has none to check.
    #[inline]
    pub fn icrc_is_right(&self) -> Option<bool> {
        self.packet.icrc().map(|_| !self.has(Kind::Icrc))
    }

    /// Whether the VCRC is right, or `None` if the packet has none to check.
    #[inline]
    pub fn vcrc_is_right(&self) -> Option<bool> {
        self.packet.vcrc().map(|_| !self.has(Kind::Vcrc))
    }

    /// Every problem.
    pub fn problems(&self) -> impl Iterator<Item = Problem> + use<> {
        let mut problems = [None; MOST_PROBLEMS];
        if self.kinds != 0 {
            let mut free = problems.iter_mut();
            let report = |problem| free.next().into_iter().for_each(|slot| *slot = Some(problem));
            Checker { packet: &self.packet, report }.run();
        }
        problems.into_iter().map_while(|problem| problem)
    }

    #[inline]
    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.kinds & bit(kind) != 0
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.verdict())?;
        let separators = core::iter::once(':').chain(core::iter::repeat(';'));
        self.problems()
            .zip(separators)
            .try_for_each(|(problem, mark)| write!(f, "{mark} {problem}"))
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Report({self})")
    }
}

#[inline(always)]
const fn bit(kind: Kind) -> u16 {
    1 << kind as u16
}

struct Checker<'p, 'a, F> {
    packet: &'p Packet<'a>,
    report: F,
}

impl<F: FnMut(Problem)> Checker<'_, '_, F> {
    #[inline(always)]
    fn run(mut self) {
        self.versions();
        self.packet.shape.map.visit_lengths(&mut self);
        self.transport();
        self.checksums();
    }

    #[inline(always)]
    fn versions(&mut self) {
        self.require(Kind::Version, Lrh::lver, 0);
        self.require(Kind::Version, Grh::ip_version, Grh::VERSION);
        self.require(Kind::NextHeader, Grh::next_header, IpProtocol::BTH);
        if self.packet.framing() == Some(Framing::RoceV2Ipv6) {
            self.require(Kind::Version, Ipv6::version, Ipv6::VERSION);
        }
        self.require(Kind::Version, Ipv4::version, Ipv4::VERSION);
        if let Ok(Ipv4 { ihl: ihl @ ..Ipv4::MIN_IHL, .. }) = self.packet.header() {
            self.blame(Kind::LengthTooShort, Ipv4::ihl, ihl, Ipv4::MIN_IHL.into());
        }
    }

    #[inline(always)]
    fn transport(&mut self) {
        let Ok(bth) = self.packet.header::<Bth>() else { return };
        if bth.tver != 0 {
            self.blame(Kind::Version, Bth::tver, bth.tver, 0);
        }
        if bth.opcode.is_reserved() {
            self.blame(Kind::ReservedOpcode, Bth::opcode, bth.opcode, 0);
        }
        let shape = &self.packet.shape;
        let room = shape.body_end().and_then(|end| end.checked_sub(shape.headers_end()));
        let Some(room) = room else { return };
        if usize::from(bth.pad_count) > room {
            self.blame(Kind::Pad, Bth::pad_count, bth.pad_count, room as u64);
        }
        let found = room.saturating_sub(bth.pad_count.into()) as u64;
        if let PayloadRule::Exactly(size) = bth.opcode.payload()
            && found != u64::from(size)
        {
            (self.report)(Problem::in_part(Kind::PayloadSize, "payload", found, size.into()));
        }
    }

    #[inline(always)]
    fn checksums(&mut self) {
        let Packet { bytes, shape } = *self.packet;
        let map = shape.map;
        // Summing with the field in place accepts both of ones' complement's zeros.
        if let Some(header) = map.ipv4_header(bytes)
            && Sum::of_ipv4(header).finish() != 0
        {
            let (found, right) = (Ipv4::checksum.load(header), checksum::ipv4_header(header));
            self.blame(Kind::Ipv4Checksum, Ipv4::checksum, found, right.into());
        }
        let Some(end) = shape.end() else { return };
        if let Some(right) = map.right_udp_checksum(bytes, end) {
            let found = Udp::checksum.load(from(bytes, map.udp()));
            if found != right {
                self.blame(Kind::UdpChecksum, Udp::checksum, found, right.into());
            }
        }
        if let Some(found) = self.packet.icrc()
            && let Some(right) = map.right_icrc(bytes, end).filter(|right| *right != found)
        {
            let [found, right] = [found, right].map(|crc| u32::from_be_bytes(crc).into());
            (self.report)(Problem::in_part(Kind::Icrc, "icrc", found, right));
        }
        if let Some(found) = self.packet.vcrc()
            && let Some(right) = map.right_vcrc(bytes, end).filter(|right| *right != found)
        {
            let [found, right] = [found, right].map(|crc| u16::from_be_bytes(crc).into());
            (self.report)(Problem::in_part(Kind::Vcrc, "vcrc", found, right));
        }
    }

    /// Requires a value of a field, if its header is there.
    #[inline(always)]
    fn require<H: PacketHeader, T: FieldType>(
        &mut self,
        kind: Kind,
        field: Accessor<H, T>,
        right: T,
    ) {
        let Packet { bytes, shape } = self.packet;
        if let Some(at) = shape.map.locate(H::SLOT, shape.opcode)
            && let Ok(found) = field.get(from(bytes, at))
            && found != right
        {
            self.blame(kind, field, found, right.to_bits());
        }
    }

    #[inline(always)]
    fn blame<H: PacketHeader, T: FieldType>(
        &mut self,
        kind: Kind,
        field: Accessor<H, T>,
        found: T,
        expected: u64,
    ) {
        (self.report)(Problem::in_field(kind, field, found, expected));
    }

    #[inline(always)]
    fn blame_length<H: Counted>(&mut self, kind: Kind, at: usize, right_end: usize) {
        let found = H::LENGTH.load(from(self.packet.bytes, at));
        self.blame(kind, H::LENGTH, found, H::length_for(at, right_end) as u64);
    }
}

impl<F: FnMut(Problem)> Visit for Checker<'_, '_, F> {
    #[inline(always)]
    fn outer<H: Counted>(&mut self, at: usize) {
        let Packet { bytes, shape } = self.packet;
        let Some(end) = H::claimed_end(bytes, at) else { return };
        let least = match bytes.get(shape.map.bth()) {
            Some(_opcode) => shape.headers_end() + shape.map.icrc_size(),
            None => Shape::least_end(&shape.map),
        };
        let missing = shape.map.bth().wrapping_sub(end) % WORD;
        if end < least {
            self.blame_length::<H>(Kind::LengthTooShort, at, least);
        } else if missing != 0 {
            self.blame_length::<H>(Kind::LengthUnaligned, at, end.wrapping_add(missing));
        }
    }

    #[inline(always)]
    fn inner<H: Counted>(&mut self, at: usize) {
        let Packet { bytes, shape } = self.packet;
        if let Some(claimed) = H::claimed_end(bytes, at)
            && let Some(end) = shape.end().or_else(|| shape.map.claimed_end(bytes))
            && claimed != end
        {
            self.blame_length::<H>(Kind::LengthMismatch, at, end);
        }
    }
}
