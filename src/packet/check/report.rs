//! What verifying a packet found.

use core::fmt;

use super::checker::{Checker, MOST_PROBLEMS};
use crate::checksum::ICRC_SIZE;
use crate::packet::offsets::PacketKind;
use crate::packet::problem::{Problem, ProblemKind as Kind};
use crate::packet::read::parse::Packet;
use crate::table::named_enum;

named_enum! {
    /// What verifying found, in one word.
    pub enum Verdict {
        /// Whole, and with no problem.
        Good = "good",
        /// With at least one problem.
        Bad = "bad",
        /// Shorter than its length says, so not checked to the end.
        Cut = "cut",
        /// Whole and with no problem, but parsed from its BTH on, so that its ICRC could not be
        /// checked. [`Packet::verify_in`] settles it.
        Unchecked = "unchecked",
        /// Cut short by a switch, as its dialect allows. It has no ICRC to check.
        Trimmed = "trimmed",
    }
    fn name;
}

/// The result of [`Packet::verify`]. It displays as the verdict and every problem.
#[derive(Clone, Copy)]
#[must_use = "a packet is only safe to act on if `is_good` says so"]
pub struct Report<'a> {
    pub(super) packet: Packet<'a>,
    /// One bit for each kind of problem. The details are worked out again if they are asked for,
    /// which keeps the common path to the checks themselves.
    pub(super) kinds: u32,
    /// What the ICRC of a bare packet should be, if its envelope was given.
    pub(super) right_icrc: Option<[u8; ICRC_SIZE]>,
    pub(super) is_strict: bool,
}

impl Report<'_> {
    /// Also finds what no right sender could send, whatever the state of its connection:
    ///
    /// - a FIRST or a MIDDLE that is not an MTU long, an empty LAST, or a payload above 4096 bytes;
    /// - a WRITE whose `dma_length` does not fit its payload, or a message above 2 GiB;
    /// - a connected transport to queue pair 0 or 1, or anything to queue pair 0 on RoCE.
    ///
    /// ```
    /// use ibpack::header::{Bth, Framing, Opcode};
    /// use ibpack::packet::{Builder, Envelope, Link, Packet};
    ///
    /// let bth = Bth::new(Opcode::RC_SEND_FIRST, 0x11, 0);
    /// let frame = Builder::new(&Envelope::new(Framing::RoceV1), bth)?.to_vec(b"short")?;
    /// let report = Packet::parse(Link::Ethernet, &frame)?.verify();
    /// assert!(report.is_good() && !report.strict().is_good());
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    pub fn strict(self) -> Self {
        let problems = self.packet.strict_problems().into_iter().flatten();
        let kinds = problems.fold(self.kinds, |kinds, problem| kinds | problem.kind.bit());
        Self { kinds, is_strict: true, ..self }
    }

    /// Whether the packet is whole and has no problem. A cut packet is never good.
    #[inline]
    #[must_use]
    pub fn is_good(&self) -> bool {
        self.verdict() == Verdict::Good
    }

    /// Bad if there is any problem, else cut if bytes are missing, else good if the ICRC was checked.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        match self.packet.wire_len() {
            _ if self.kinds != 0 => Verdict::Bad,
            Some(len) if len > self.packet.bytes.len() => Verdict::Cut,
            None => Verdict::Cut,
            Some(_) if self.packet.bounds.is_trimmed => Verdict::Trimmed,
            Some(_) if self.lacks_envelope() => Verdict::Unchecked,
            Some(_) => Verdict::Good,
        }
    }

    /// Whether the ICRC is right, or `None` if the packet has none or it could not be checked.
    #[inline]
    pub fn icrc_is_right(&self) -> Option<bool> {
        let is_checked =
            !self.lacks_envelope() && !self.packet.bounds.offsets.has_ipv6_extensions();
        self.packet.icrc().filter(|_| is_checked).map(|_| !self.has(Kind::Icrc))
    }

    /// Whether the VCRC is right, or `None` if the packet has none to check.
    #[inline]
    pub fn vcrc_is_right(&self) -> Option<bool> {
        self.packet.vcrc().map(|_| !self.has(Kind::Vcrc))
    }

    /// The UDP source port with which a wrong ICRC would be right, if there is one. The ICRC covers
    /// that port, and some switches rewrite it in the packets that they mirror.
    pub fn original_source_port(&self) -> Option<u16> {
        let found = self.packet.icrc().filter(|_| self.has(Kind::Icrc))?;
        self.packet.source_port_for(found, self.packet.right_icrc()?)
    }

    /// Whether a wrong ICRC has a known cause, which leaves the rest of the packet as its sender made it.
    pub(crate) fn has_explained_icrc(&self) -> bool {
        self.problems().any(|it| it.mistake.is_some()) || self.original_source_port().is_some()
    }

    /// Every problem.
    pub fn problems(&self) -> impl Iterator<Item = Problem> + use<> {
        let mut problems = [None; MOST_PROBLEMS];
        if self.kinds != 0 {
            let mut free = problems.iter_mut();
            let mut report = |mut problem: Problem| {
                if problem.kind == Kind::Icrc {
                    problem.mistake =
                        self.packet.icrc_mistake(problem.found as u32, problem.expected as u32);
                }
                free.next().into_iter().for_each(|slot| *slot = Some(problem));
            };
            self.packet.overlong().into_iter().for_each(&mut report);
            Checker::new(&self.packet.bounds.offsets, &self.packet, &mut report)
                .run(self.right_icrc);
            if self.is_strict {
                self.packet.strict_problems().into_iter().flatten().for_each(report);
            }
        }
        problems.into_iter().map_while(|problem| problem)
    }

    #[inline]
    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.kinds & kind.bit() != 0
    }

    #[inline]
    fn lacks_envelope(&self) -> bool {
        self.packet.bounds.offsets.kind == PacketKind::Bare && self.right_icrc.is_none()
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
