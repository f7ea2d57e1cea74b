//! Packets with one thing wrong, and everything else right.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::generator::{Draft, Frame, Generator, GeneratorIn, built};
use crate::header::{Bth, Framing, Grh, Lrh, Opcode, PacketHeader, PayloadRule, Slot, Udp};
use crate::packet::{BuilderIn, Leeway, Packet, Verdict};
use crate::table::{Accessor, named_enum};

named_enum! {
    /// What is wrong with a [`FaultyFrame`].
    pub enum Fault {
        /// One length field is wrong, and the CRCs cover it as it is. Of two lengths it is the second.
        /// A lone length claims too much.
        LyingLength = "lying-length",
        /// The pad count is more than the payload. Where the opcode needs a payload, it claims part.
        BadPad = "bad-pad",
        /// The frame ends early, somewhere from the BTH on.
        Cut = "cut",
        /// The ICRC is wrong. A UDP checksum or VCRC covers it as it is.
        BadIcrc = "bad-icrc",
        /// The VCRC is wrong. Only native InfiniBand has one.
        BadVcrc = "bad-vcrc",
        /// The opcode is reserved, whatever opcodes the generator was given.
        ReservedOpcode = "reserved-opcode",
    }
    /// The name that the Python package uses, such as `bad-icrc`.
    pub fn name;
}

impl Fault {
    /// Every fault.
    pub const ALL: &'static [Self] = &[
        Self::LyingLength,
        Self::BadPad,
        Self::Cut,
        Self::BadIcrc,
        Self::ReservedOpcode,
        Self::BadVcrc,
    ];
}

/// A frame with exactly one fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultyFrame {
    /// What is wrong.
    pub fault: Fault,
    /// The frame.
    pub frame: Frame,
}

impl GeneratorIn<'_, '_> {
    /// A packet with one fault, of any sort that its framing can have.
    ///
    /// # Errors
    ///
    /// As for [`frame`](Self::frame).
    pub fn faulty_frame(&self, u: &mut Unstructured<'_>) -> Result<FaultyFrame> {
        let framing = self.framing(u)?;
        let faults = Fault::ALL.iter().filter(|it| framing.is_native() || **it != Fault::BadVcrc);
        let fault = **u.choose(&Vec::from_iter(faults))?;
        Ok(FaultyFrame { fault, frame: self.framings(&[framing]).frame_with(fault, u)? })
    }

    /// A packet with this fault.
    ///
    /// # Errors
    ///
    /// As for [`frame`](Self::frame), or if the fault is a VCRC and every framing is RoCE.
    pub fn frame_with(&self, fault: Fault, u: &mut Unstructured<'_>) -> Result<Frame> {
        let amount: u16 = u.int_in_range(1..=u16::MAX)?;
        let framing =
            if fault == Fault::BadVcrc { self.native_framing(u)? } else { self.framing(u)? };
        // A reserved opcode takes the place of a real one, whose headers `adjust` can rely on.
        let fallback =
            |error| (fault == Fault::ReservedOpcode).then_some(Opcode::RC_SEND_ONLY).ok_or(error);
        let opcode = self.opcode(u).or_else(fallback)?;
        let mut draft = self.draft(framing, opcode, u)?;
        let mut good = draft.pack()?;
        let packet = built(self.dialect.parse(good.link, &good.bytes))?;
        let [high, low] = amount.to_be_bytes();
        draft.builder = built(match fault {
            Fault::ReservedOpcode => {
                let is_reserved = |it: &Opcode| self.dialect.info(*it).is_reserved();
                let reserved = Vec::from_iter((0..=u8::MAX).map(Opcode).filter(is_reserved));
                if reserved.is_empty() {
                    return Err(arbitrary::Error::EmptyChoose);
                }
                draft.builder.set(Bth::opcode, reserved[usize::from(amount) % reserved.len()])
            }
            Fault::Cut => {
                let bth = packet.offset_of(Slot::Bth).unwrap_or(0);
                good.bytes.truncate(bth + usize::from(amount) % (good.bytes.len() - bth));
                // A fuzzer can put an ICRC just before the cut, which makes it look like a wrong length.
                let looks_whole = |bytes: &[u8]| {
                    self.dialect
                        .parse(good.link, bytes)
                        .is_ok_and(|it| it.verify().verdict() == Verdict::Bad)
                };
                while good.bytes.len() > bth && looks_whole(&good.bytes) {
                    good.bytes.pop();
                }
                return Ok(good);
            }
            Fault::LyingLength => lie(&draft, &packet, amount),
            Fault::BadPad => {
                if self.dialect.info(opcode).payload() == PayloadRule::Any {
                    draft.payload.clear();
                }
                draft.builder.set(Bth::pad_count, low % 3 + 1)
            }
            Fault::BadIcrc => {
                let [a, b, c, d] = packet.icrc().unwrap_or_default();
                Ok(draft.builder.set_icrc([a ^ high, b ^ low, c, d]))
            }
            Fault::BadVcrc => {
                let [a, b] = packet.vcrc().unwrap_or_default();
                draft.builder.set_vcrc([a ^ high, b ^ low])
            }
        })?;
        draft.pack()
    }
}

fn lie<'d>(draft: &Draft<'d>, packet: &Packet<'_>, amount: u16) -> crate::Result<BuilderIn<'d>> {
    fn change<'d, H: PacketHeader>(
        draft: &Draft<'d>,
        packet: &Packet<'_>,
        field: Accessor<H, u16>,
        wrong: impl Fn(u16) -> u16,
    ) -> crate::Result<BuilderIn<'d>> {
        let at = packet.offset_of(H::SLOT).unwrap_or(0);
        draft.builder.set(field, wrong(field.get(&packet.as_bytes()[at..])?))
    }
    let words = amount % 256 + 1;
    match draft.framing {
        Framing::IbLocal => change(draft, packet, Lrh::pkt_len, |len| len + words),
        Framing::RoceV1 => change(draft, packet, Grh::pay_len, |len| len.wrapping_add(4 * words)),
        Framing::IbGlobal => change(draft, packet, Grh::pay_len, |len| len ^ amount),
        Framing::RoceV2Ipv4 | Framing::RoceV2Ipv6 => {
            // Where the dialect allows a length to claim more, only one that claims less is a fault.
            let info = packet.dialect().info(packet.opcode());
            let may_be_long =
                info.may_have(Leeway::Trimming) || info.may_have(Leeway::LongUdpLength);
            change(draft, packet, Udp::length, |len| {
                if may_be_long { amount % len.max(1) } else { len ^ amount }
            })
        }
    }
}

impl Arbitrary<'_> for FaultyFrame {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().faulty_frame(u)
    }
}
