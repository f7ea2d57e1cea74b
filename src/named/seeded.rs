//! Valid and faulty packets from a seed.

use arbitrary::Unstructured;

use super::error::{Result, error, require};
use super::recipe::Additions;
use super::value::{Assignment, Given, OwnedValue};
use crate::header::{Framing, Mtu, Opcode, Slot};
use crate::interop::arbitrary::{Fault, Frame, GeneratorIn};
use crate::packet::DialectRef;
use crate::rc::dice::Dice;

/// More than the generator spends on all of a packet's headers.
const HEADER_CHOICES: usize = 512;

/// Each call is given the same dialect, which this does not keep, so that a binding can own both.
pub struct Packets {
    random: Dice,
    framings: Vec<Framing>,
    opcodes: Vec<Opcode>,
    max_payload: usize,
    fixed: Vec<(String, Given<'static>)>,
}

impl Packets {
    pub fn new(
        dialect: DialectRef<'_>,
        seed: u64,
        framings: Vec<Framing>,
        opcodes: Option<Vec<Opcode>>,
        max_payload: usize,
    ) -> Result<Self> {
        let opcodes = opcodes.unwrap_or_else(|| dialect.opcodes().collect());
        let mtu = Mtu::MTU_4096.bytes()?;
        require!(!framings.is_empty(), Value, "framings: there is none to choose from");
        require!(!opcodes.is_empty(), Value, "opcodes: there is none to choose from");
        require!(
            !opcodes.iter().any(|it| dialect.info(*it).is_reserved()),
            Value,
            "opcodes: no valid packet has a reserved one"
        );
        require!(
            max_payload <= mtu,
            Value,
            "max_payload: {max_payload} is above the largest MTU, which is {mtu}"
        );
        Ok(Self { random: Dice::Seeded(seed), framings, opcodes, max_payload, fixed: Vec::new() })
    }

    /// Gives a field this value in every packet that has it.
    pub fn fix(&mut self, dialect: DialectRef<'_>, name: &str, value: Given<'_>) -> Result<()> {
        assignment(dialect, name, &value)?;
        self.fixed.push((name.into(), value.into_owned()));
        Ok(())
    }

    pub fn valid(&mut self, dialect: DialectRef<'_>) -> Result<Frame> {
        self.generate(dialect, |generator, u| generator.frame(u))
    }

    /// A packet with this fault, or else with any.
    pub fn faulty(
        &mut self,
        dialect: DialectRef<'_>,
        fault: Option<Fault>,
    ) -> Result<(Fault, Frame)> {
        let is_possible =
            fault != Some(Fault::BadVcrc) || self.framings.iter().any(|it| it.is_native());
        require!(is_possible, Value, "fault: only native InfiniBand has a VCRC");
        self.generate(dialect, |generator, u| match fault {
            Some(fault) => generator.frame_with(fault, u).map(|frame| (fault, frame)),
            None => generator.faulty_frame(u).map(|it| (it.fault, it.frame)),
        })
    }

    fn generate<'d, T>(
        &mut self,
        dialect: DialectRef<'d>,
        make: impl FnOnce(GeneratorIn<'_, 'd>, &mut Unstructured<'_>) -> arbitrary::Result<T>,
    ) -> Result<T> {
        let bytes = std::iter::repeat_with(|| self.random.next().to_le_bytes()).flatten();
        let choices = Vec::from_iter(bytes.take(HEADER_CHOICES + self.max_payload));
        let fixed = self.fixed.iter().map(|(name, value)| assignment(dialect, name, value));
        let fixed = Additions::new(fixed.collect::<Result<_>>()?);
        let adjust = |builder| Ok(fixed.set(builder));
        let generator =
            GeneratorIn::new_in(dialect).framings(&self.framings).opcodes(&self.opcodes);
        make(
            generator.max_payload(self.max_payload).adjust_with(&adjust),
            &mut Unstructured::new(&choices),
        )
        .map_err(|_| error!(Packet, "no such packet can have the fields that were given"))
    }
}

fn assignment<'d>(
    dialect: DialectRef<'d>,
    name: &str,
    value: &Given<'_>,
) -> Result<Assignment<'d>> {
    let name = super::names::field(dialect, name, &[])?;
    let is_own = !name.label().is_outer && dialect.own_tables().any(|it| it == name.layout());
    require!(name.slot().is_some() || is_own, Value, "{name}: no generated packet has this header");
    let is_opcode = name.slot() == Some(Slot::Bth) && name.row() == 0;
    require!(!is_opcode, Value, "{name}: give `opcodes` instead");
    Ok((name, OwnedValue::of_field(name, value)?))
}
