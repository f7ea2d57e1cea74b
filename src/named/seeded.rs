//! Valid and faulty packets from a seed.

use arbitrary::Unstructured;

use super::error::{Result, error, require};
use super::recipe;
use super::value::{Assignment, Given, OwnedValue};
use crate::header::{Bth, Framing, Mtu, Opcode};
use crate::interop::arbitrary::{Fault, Frame, Generator};
use crate::packet::{Builder, Dialect};
use crate::rc::dice::Dice;

/// More than the generator spends on all of a packet's headers.
const HEADER_CHOICES: usize = 512;

pub struct Packets {
    random: Dice,
    framings: Vec<Framing>,
    opcodes: Vec<Opcode>,
    max_payload: usize,
    fixed: Vec<Assignment<'static>>,
}

impl Packets {
    pub fn new(
        seed: u64,
        framings: Vec<Framing>,
        opcodes: Option<Vec<Opcode>>,
        max_payload: usize,
    ) -> Result<Self> {
        let opcodes = opcodes.unwrap_or_else(|| Opcode::defined().collect());
        let mtu = Mtu::MTU_4096.bytes()?;
        require!(!framings.is_empty(), Value, "framings: there is none to choose from");
        require!(!opcodes.is_empty(), Value, "opcodes: there is none to choose from");
        require!(
            !opcodes.iter().any(|it| it.is_reserved()),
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
    pub fn fix(&mut self, name: &str, value: &Given<'_>) -> Result<()> {
        let name = super::names::field(Dialect::STANDARD.into(), name, &[])?;
        require!(name.slot().is_some(), Value, "{name}: no generated packet has this header");
        require!(name.field() != Bth::opcode.field(), Value, "{name}: give `opcodes` instead");
        self.fixed.push((name, OwnedValue::of_field(name, value)?));
        Ok(())
    }

    pub fn valid(&mut self) -> Result<Frame> {
        self.generate(|generator, u| generator.frame(u))
    }

    /// A packet with this fault, or else with any.
    pub fn faulty(&mut self, fault: Option<Fault>) -> Result<(Fault, Frame)> {
        let is_possible =
            fault != Some(Fault::BadVcrc) || self.framings.iter().any(|it| it.is_native());
        require!(is_possible, Value, "fault: only native InfiniBand has a VCRC");
        self.generate(|generator, u| match fault {
            Some(fault) => generator.frame_with(fault, u).map(|frame| (fault, frame)),
            None => generator.faulty_frame(u).map(|it| (it.fault, it.frame)),
        })
    }

    fn generate<T>(
        &mut self,
        make: impl FnOnce(Generator<'_>, &mut Unstructured<'_>) -> arbitrary::Result<T>,
    ) -> Result<T> {
        let bytes = std::iter::repeat_with(|| self.random.next().to_le_bytes()).flatten();
        let choices = Vec::from_iter(bytes.take(HEADER_CHOICES + self.max_payload));
        // The values are known to fit, so setting one fails only where its header is absent.
        let adjust = |mut builder: Builder| {
            for (name, value) in &self.fixed {
                let _ = recipe::set(&mut builder, name, value);
            }
            Ok(builder)
        };
        let generator = Generator::new().framings(&self.framings).opcodes(&self.opcodes);
        make(
            generator.max_payload(self.max_payload).adjust_with(&adjust),
            &mut Unstructured::new(&choices),
        )
        .map_err(|_| error!(Packet, "no such packet can have the fields that were given"))
    }
}
