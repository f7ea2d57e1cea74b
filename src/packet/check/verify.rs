//! Judges a parsed packet.

use super::checker::Checker;
use super::report::Report;
use crate::Result;
use crate::checksum::ICRC_SIZE;
use crate::header::Bth;
use crate::packet::const_offsets::{Offsets, with_const_offsets};
use crate::packet::envelope::Envelope;
use crate::packet::fill::{compute_icrc, fill_udp_port};
use crate::packet::offsets::{MAX_ENVELOPE, PacketKind};
use crate::packet::problem::{Problem, ProblemKind};
use crate::packet::read::parse::Packet;
use crate::packet::rules::Carrying;
use crate::packet::slices::put;

impl<'a> Packet<'a> {
    /// Checks the CRCs, checksums, lengths, pad, payload size, versions and opcode.
    ///
    /// Reserved bits, the UDP source port and the trailer are not judged. A packet that was parsed
    /// from its BTH on is never good, since its ICRC needs [`verify_in`](Self::verify_in).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn verify(&self) -> Report<'a> {
        Report { packet: *self, kinds: self.problem_kinds(), right_icrc: None, is_strict: false }
    }

    /// Verifies a packet that was parsed from its BTH on, given the envelope that it came in. Any
    /// other packet has its own, and `envelope` plays no part.
    ///
    /// The ICRC covers the addresses and the UDP source port, which a socket reports, and IPv4's
    /// identification and flags, which it does not. Those two must be agreed with the sender.
    ///
    /// # Errors
    ///
    /// If a value in `envelope` is too wide, or the packet is too long for its length fields.
    pub fn verify_in(&self, envelope: &Envelope) -> Result<Report<'a>> {
        let (PacketKind::Bare, Some(body_end)) = (self.bounds.offsets.kind, self.bounds.body_end())
        else {
            return Ok(self.verify());
        };
        let offsets = &envelope.offsets();
        let (carried, mut front) = (self.bytes.len(), [0; MAX_ENVELOPE + Bth::SIZE]);
        let derive: Carrying = Carrying(carried.try_into().unwrap_or(u32::MAX));
        envelope
            .pack(derive, 0, &mut front)
            .map_err(|refusal| refusal.explain(envelope.attempt(body_end, 0, 0)))?;
        fill_udp_port(offsets, &mut front, self.bounds.dialect.udp_port());
        let len = put(&mut front, offsets.bth(), self.bytes.get(..Bth::SIZE).unwrap_or_default());
        let rest = self.bytes.get(Bth::SIZE..body_end).into_iter();
        let right_icrc = compute_icrc(offsets, front.get(..len).unwrap_or_default(), rest);
        let kinds = self.run_checks(&self.bounds.offsets, right_icrc);
        Ok(Report { packet: *self, kinds, right_icrc, is_strict: false })
    }

    /// Whether the ICRC is there and is wrong, at less cost than all the checks take.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn has_wrong_icrc(&self) -> bool {
        !self.bounds.offsets.has_ipv6_extensions()
            && self.right_icrc().zip(self.icrc()).is_some_and(|(right, found)| right != found)
    }

    fn problem_kinds(&self) -> u32 {
        struct NotWhole;
        let kinds: Result<u32, NotWhole> = with_const_offsets!(self.bounds.offsets, |offsets| {
            // Knowing that a packet is whole lets the compiler drop the checks for each header.
            match self.bounds.end() {
                Some(end) if (offsets.least_end()..=self.bytes.len()).contains(&end) => {
                    Ok(self.run_checks(offsets, None))
                }
                _ => Err(NotWhole),
            }
        });
        kinds.unwrap_or_else(|NotWhole| self.run_checks_on_a_part())
    }

    #[cold]
    fn run_checks_on_a_part(&self) -> u32 {
        let overlong = self.overlong().map_or(0, |problem| problem.kind.bit());
        self.run_checks(&self.bounds.offsets, None) | overlong
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_checks(&self, offsets: impl Offsets, right_icrc: Option<[u8; ICRC_SIZE]>) -> u32 {
        let mut kinds = 0;
        Checker::new(
            offsets,
            self,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |problem: Problem| kinds |= bit_of(problem.kind),
        )
        .run(right_icrc);
        kinds
    }
}

/// As a call, this keeps each check a branch that is not taken. The compiler would otherwise work
/// out every bit with conditional moves.
#[cold]
#[inline(never)]
fn bit_of(kind: ProblemKind) -> u32 {
    kind.bit()
}
