//! Makes valid packets out of a fuzzer's bytes.

use std::fmt;
use std::panic::RefUnwindSafe;

use arbitrary::{Arbitrary, Result, Unstructured};

use super::table;
use crate::header::{Bth, Framing, Ipv4, Ipv4Flags, Opcode, PayloadRule, Reth, Slot, Udp};
use crate::packet::{BuilderIn, DialectRef, Envelope, Link, UdHeader, Vlans};
use crate::table::Value;

/// A frame, and what it starts with. As an `Arbitrary` value, it is any valid packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// What to parse it as.
    pub link: Link,
    /// The frame through its last CRC.
    pub bytes: Vec<u8>,
}

/// Makes packets from the framings and opcodes that you choose.
pub type Generator<'a> = GeneratorIn<'a, 'static>;

/// A [`Generator`] that borrows its dialect.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GeneratorIn<'a, 'd> {
    pub(super) dialect: DialectRef<'d>,
    framings: &'a [Framing],
    opcodes: Option<&'a [Opcode]>,
    max_payload: usize,
    adjust: Adjust<'a, 'd>,
}

/// The bounds keep a generator `Send`, `Sync` and safe across a panic.
type Closure<'a, 'd> =
    &'a (dyn Fn(BuilderIn<'d>) -> crate::Result<BuilderIn<'d>> + Sync + RefUnwindSafe);

#[derive(Clone, Copy)]
enum Adjust<'a, 'd> {
    Function(fn(BuilderIn<'d>) -> crate::Result<BuilderIn<'d>>),
    Closure(Closure<'a, 'd>),
}

impl fmt::Debug for Adjust<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Default for Generator<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// A packet that is yet to be packed.
pub(super) struct Draft<'d> {
    pub(super) framing: Framing,
    pub(super) builder: BuilderIn<'d>,
    pub(super) payload: Vec<u8>,
}

impl<'a, 'd> GeneratorIn<'a, 'd> {
    /// Every framing and every defined opcode, with up to 4096 bytes of payload.
    pub const fn new() -> Self {
        Self::of(DialectRef::STANDARD)
    }

    /// The same in a dialect, whose opcodes are among those to choose from. A header with a condition
    /// is there in some packets and absent in others.
    pub fn new_in(dialect: impl Into<DialectRef<'d>>) -> Self {
        Self::of(dialect.into())
    }

    const fn of(dialect: DialectRef<'d>) -> Self {
        Self {
            dialect,
            framings: Framing::ALL,
            opcodes: None,
            max_payload: 4096,
            adjust: Adjust::Function(Ok),
        }
    }

    /// Only these framings.
    pub const fn framings(self, framings: &'a [Framing]) -> Self {
        Self { framings, ..self }
    }

    /// Only these opcodes.
    pub const fn opcodes(self, opcodes: &'a [Opcode]) -> Self {
        Self { opcodes: Some(opcodes), ..self }
    }

    /// At most this much payload, unless the opcode fixes the size.
    pub const fn max_payload(self, max_payload: usize) -> Self {
        Self { max_payload, ..self }
    }

    /// Edits each packet's headers before they are packed, and before any fault is put in. Use it
    /// to get past your receiver's own checks: `adjust(|packet| packet.set(Bth::dest_qp, 0x11))`.
    pub const fn adjust(self, adjust: fn(BuilderIn<'d>) -> crate::Result<BuilderIn<'d>>) -> Self {
        Self { adjust: Adjust::Function(adjust), ..self }
    }

    /// Like [`adjust`](Self::adjust), which it replaces, for a closure that captures something:
    /// `adjust_with(&|packet| packet.set(Bth::psn, expected))`.
    pub const fn adjust_with(self, adjust: Closure<'a, 'd>) -> Self {
        Self { adjust: Adjust::Closure(adjust), ..self }
    }

    /// A packet that verifies. Its addresses, keys, tags and reserved bits are arbitrary.
    ///
    /// # Errors
    ///
    /// If a list to choose from is empty, `max_payload` is beyond what the framing can carry, or
    /// `adjust` fails.
    pub fn frame(&self, u: &mut Unstructured<'_>) -> Result<Frame> {
        let (framing, opcode) = (self.framing(u)?, self.opcode(u)?);
        self.draft(framing, opcode, u)?.pack()
    }

    /// UD headers that pack, with derived fields that are right for some payload. The list of
    /// opcodes plays no part, and nor does the dialect.
    ///
    /// # Errors
    ///
    /// As for [`frame`](Self::frame).
    pub fn ud_header(&self, u: &mut Unstructured<'_>) -> Result<UdHeader> {
        let framing = self.framing(u)?;
        let immdt = if u.arbitrary()? { Some(table(u)?) } else { None };
        let payload_len = u.int_in_range(0..=self.max_payload)?;
        let (envelope, bth) =
            (envelope(framing, u)?, Bth { opcode: Opcode::UD_SEND_ONLY, ..table(u)? });
        let mut header = UdHeader { envelope, bth, deth: table(u)?, immdt };
        if let Ok(udp) = header.envelope.header_mut::<Udp>() {
            udp.checksum = 0;
        }
        let mut packed = vec![0; header.size()];
        built(header.pack(payload_len, &mut packed))?;
        built(UdHeader::unpack(framing.into(), &packed))
    }

    pub(super) fn framing(&self, u: &mut Unstructured<'_>) -> Result<Framing> {
        u.choose(self.framings).copied()
    }

    pub(super) fn native_framing(&self, u: &mut Unstructured<'_>) -> Result<Framing> {
        let native: Vec<_> = self.framings.iter().filter(|framing| framing.is_native()).collect();
        u.choose(&native).map(|framing| **framing)
    }

    pub(super) fn opcode(&self, u: &mut Unstructured<'_>) -> Result<Opcode> {
        match self.opcodes {
            Some(opcodes) => u.choose(opcodes).copied(),
            None => u.choose(&self.dialect.opcodes().collect::<Vec<_>>()).copied(),
        }
    }

    pub(super) fn draft(
        &self,
        framing: Framing,
        opcode: Opcode,
        u: &mut Unstructured<'_>,
    ) -> Result<Draft<'d>> {
        // The transport's fields come first, so that short inputs spend their bytes on those.
        let bth = Bth { opcode, ..table(u)? };
        let info = self.dialect.info(opcode);
        let extensions = u.bytes(u.len().min(info.header_len() - Bth::SIZE))?;
        let builder = built(self.dialect.builder(&envelope(framing, u)?, bth))?;
        let mut builder = builder.with_extension_bytes(extensions);
        self.steer(&mut builder, u)?;
        let len = match info.payload() {
            PayloadRule::Exactly(len) => len.into(),
            // The payload is usually as long as the input can fill, and sometimes longer.
            PayloadRule::Any if u.ratio(7, 8)? => {
                u.int_in_range(0..=self.max_payload.min(u.len()))?
            }
            PayloadRule::Any => u.int_in_range(0..=self.max_payload.min(u16::MAX.into()))?,
        };
        let carries_a_whole_write = info.like().starts_message()
            && info.like().ends_message()
            && info.payload() != PayloadRule::Exactly(0);
        if carries_a_whole_write && info.offset(Slot::Reth).is_some() && u.ratio(7, 8)? {
            builder = built(builder.set(Reth::dma_length, len as u32))?;
        }
        let builder = built(match self.adjust {
            Adjust::Function(adjust) => adjust(builder),
            Adjust::Closure(adjust) => adjust(builder),
        })?;
        let mut payload = vec![0; len];
        u.fill_buffer(&mut payload)?;
        Ok(Draft { framing, builder: builder.allow_absent(), payload })
    }

    /// Makes some conditions hold and others fail, which arbitrary bits in a wide field seldom would.
    fn steer(&self, builder: &mut BuilderIn<'d>, u: &mut Unstructured<'_>) -> Result<()> {
        let opcode = builder.opcode();
        let headers = self.dialect.extensions(opcode);
        for it in headers.flat_map(|header| self.dialect.conditions(opcode, header.part)) {
            let slot = Slot::named(it.table.name()).unwrap_or(Slot::Own);
            let offset = it.table.fields()[it.row].offset();
            let derived = [Bth::opcode.field(), Bth::pad_count.field(), Bth::tver.field()];
            let value = match u.int_in_range(0..=3)? {
                _ if slot == Slot::Bth && derived.iter().any(|it| it.offset() == offset) => {
                    continue;
                }
                1 => it.value.unwrap_or(1),
                2 => it.value.map_or(0, |value| value ^ 1),
                _ => continue,
            };
            built(builder.set_row(slot, it.table, Some(it.row), Value::Int(value)))?;
        }
        Ok(())
    }
}

impl Draft<'_> {
    pub(super) fn pack(&self) -> Result<Frame> {
        Ok(Frame { link: self.framing.into(), bytes: built(self.builder.to_vec(&self.payload))? })
    }
}

fn envelope(framing: Framing, u: &mut Unstructured<'_>) -> Result<Envelope> {
    let vlans = match u.int_in_range(0..=3)? {
        2 => Vlans::One(table(u)?),
        3 => Vlans::Two(table(u)?, table(u)?),
        _ => Vlans::None,
    };
    let udp =
        |u: &mut Unstructured<'_>| Ok(Udp { checksum: u.arbitrary::<bool>()?.into(), ..table(u)? });
    Ok(match framing {
        Framing::IbLocal => Envelope::IbLocal { lrh: table(u)? },
        Framing::IbGlobal => Envelope::IbGlobal { lrh: table(u)?, grh: table(u)? },
        Framing::RoceV1 => Envelope::RoceV1 { grh: table(u)?, eth: table(u)?, vlans },
        Framing::RoceV2Ipv4 => {
            let (udp, ip): (Udp, Ipv4) = (udp(u)?, table(u)?);
            let ipv4 =
                Ipv4 { flags: ip.flags & Ipv4Flags::DONT_FRAGMENT, fragment_offset: 0, ..ip };
            Envelope::RoceV2Ipv4 { udp, ipv4, eth: table(u)?, vlans }
        }
        Framing::RoceV2Ipv6 => {
            Envelope::RoceV2Ipv6 { udp: udp(u)?, ipv6: table(u)?, eth: table(u)?, vlans }
        }
    })
}

impl Arbitrary<'_> for UdHeader {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().ud_header(u)
    }
}

impl Arbitrary<'_> for Frame {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().frame(u)
    }
}

/// Only a generator's own settings, such as an enormous payload, can make building fail.
pub(super) fn built<T>(result: crate::Result<T>) -> Result<T> {
    result.map_err(|_| arbitrary::Error::IncorrectFormat)
}
