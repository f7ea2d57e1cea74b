//! A packet from the names and values of its fields.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};

use super::value::{Given, OwnedValue};
use super::{mad, names};
use crate::ErrorKind;
use crate::header::part::{ICRC, PAD, VCRC};
use crate::header::{Bth, Framing, Opcode, PayloadRule, Slot, Vlan};
use crate::inspect::{FieldName, mad_layouts};
use crate::mad::Mad;
use crate::packet::{Builder, Dialect, DialectRef, Envelope, Packet, Vlans};

const PARTS: [&str; 3] = [PAD, ICRC, VCRC];
/// The most payload in one packet. It is far more than a length field can say, for a packet that is wrong
/// on purpose.
pub const MAX_UNSPLIT: usize = 1 << 20;

pub(super) type Assignment = (FieldName, OwnedValue);

/// What has been assigned so far. Every other field gets a default that works.
pub struct Recipe {
    dialect: &'static Dialect,
    framing: Framing,
    headers: Vec<Assignment>,
    /// The fields of a management datagram, which make the payload.
    datagram: Vec<Assignment>,
    parts: Vec<(&'static str, Given<'static>)>,
    pub any_payload: bool,
}

impl Recipe {
    pub fn new(dialect: &'static Dialect, framing: Framing) -> Self {
        Self {
            dialect,
            framing,
            headers: Vec::with_capacity(16),
            datagram: Vec::new(),
            parts: Vec::new(),
            any_payload: false,
        }
    }

    /// Gives a value to a field, or to `pad`, `icrc` or `vcrc`.
    pub fn assign(&mut self, name: &str, value: Given<'_>) -> Result<()> {
        if let Some(part) = PARTS.into_iter().find(|part| *part == name) {
            self.parts.push((part, value.into_owned()));
            return Ok(());
        }
        let name = names::field(self.dialect, name, &PARTS)?;
        ensure!(!name.label().is_outer, "{name}: a packet cannot be built inside a tunnel");
        let is_it = |layout| layout == name.layout();
        let is_in_datagram = name.slot().is_none()
            && mad_layouts().any(is_it)
            && !DialectRef::from(self.dialect).own_tables().any(is_it);
        let fields = if is_in_datagram { &mut self.datagram } else { &mut self.headers };
        fields.push((name, OwnedValue::of_field(name, &value)?));
        Ok(())
    }

    /// The payload that was given, with the fields of any management datagram in it. Without either, an
    /// opcode that fixes its size gets zeros.
    pub fn payload<'a>(&self, given: Option<&'a [u8]>) -> Result<Cow<'a, [u8]>> {
        Ok(match (given, self.dialect.info(self.opcode()).payload()) {
            _ if !self.datagram.is_empty() => {
                mad::build(&self.datagram, given)?.as_bytes().to_vec().into()
            }
            (Some(given), _) => given.into(),
            (None, PayloadRule::Exactly(len)) => vec![0; len.into()].into(),
            (None, _) => Cow::Borrowed(&[]),
        })
    }

    /// The headers for what [`payload`](Self::payload) gave.
    pub fn builder(&self, payload: &[u8]) -> Result<Builder> {
        let opcode = self.opcode();
        let bth = Bth::new(opcode, Bth::default().dest_qp, 0);
        let mut builder = self.dialect.builder(&self.tagged()?, bth)?.with_defaults();
        if !self.datagram.is_empty() {
            builder = mad::address(builder, self.framing, &Mad::unpack(payload)?)?;
        }
        for (name, value) in &self.headers {
            set(&mut builder, name, value).map_err(|error| match error.kind() {
                ErrorKind::NoSuchHeader => {
                    anyhow!(
                        "{name}: a packet of {} with opcode {opcode} has no {} header",
                        self.framing,
                        name.label()
                    )
                }
                _ => error.into(),
            })?;
        }
        for (part, value) in &self.parts {
            builder = set_part(builder, part, value, payload.len())
                .with_context(|| format!("cannot set {part}"))?;
        }
        Ok(if self.any_payload { builder.allow_any_payload() } else { builder })
    }

    /// The headers for a message that is to be split.
    pub fn message_builder(&self, message: &[u8]) -> Result<Builder> {
        ensure!(self.datagram.is_empty(), "{}: a MAD cannot be split", self.datagram[0].0);
        self.builder(message)
    }

    /// The headers before the BTH, which must be the only ones that were assigned to.
    pub fn envelope(&self) -> Result<Envelope> {
        let is_inside =
            |name: &&FieldName| name.slot().is_none_or(|slot| slot as usize >= Slot::Bth as usize);
        let inside =
            self.headers.iter().chain(&self.datagram).map(|(name, _)| name).find(is_inside);
        let inside = inside
            .map(ToString::to_string)
            .or(self.parts.first().map(|(part, _)| part.to_string()));
        ensure!(
            inside.is_none(),
            "{}: only the headers before the BTH can be set here",
            inside.unwrap_or_default()
        );
        let frame = self.builder(&[])?.to_vec(&[])?;
        let packet = Packet::parse(self.framing.into(), &frame)?;
        let report = packet.verify();
        ensure!(
            report.is_good(),
            "lengths and checksums are computed for each packet and cannot be set here, and with these fields a packet is {report}"
        );
        Ok(packet.envelope()?)
    }

    /// The default envelope, with the tags that were assigned to.
    fn tagged(&self) -> Result<Envelope> {
        let has = |tag| self.headers.iter().any(|(name, _)| name.slot() == Some(tag));
        let vlans = match (has(Slot::Vlan), has(Slot::Vlan2)) {
            (_, true) => Vlans::Two(Vlan::default(), Vlan::default()),
            (true, _) => Vlans::One(Vlan::default()),
            _ => Vlans::None,
        };
        Envelope::new(self.framing).with_vlans(vlans).map_err(|error| {
            anyhow!(
                "a packet of {} has no {} header",
                self.framing,
                error.header().unwrap_or("vlan")
            )
        })
    }

    fn opcode(&self) -> Opcode {
        let is_it = |name: &FieldName| {
            name.slot() == Some(Slot::Bth) && name.field().offset() == Bth::opcode.field().offset()
        };
        match self.headers.iter().rfind(|(name, _)| is_it(name)) {
            Some((_, OwnedValue::Int(opcode))) => Opcode(*opcode as u8),
            _ => Opcode::UD_SEND_ONLY,
        }
    }
}

pub(super) fn set(
    builder: &mut Builder,
    name: &FieldName,
    value: &OwnedValue,
) -> crate::Result<()> {
    builder.set_row(
        name.slot().unwrap_or(Slot::Own),
        name.layout(),
        Some(name.row()),
        value.value(),
    )
}

fn set_part(
    builder: Builder,
    part: &str,
    value: &Given<'_>,
    payload_len: usize,
) -> Result<Builder> {
    fn array<const N: usize>(value: &Given<'_>) -> Result<[u8; N]> {
        Ok(value.fixed_bytes(N)?.as_slice().try_into()?)
    }
    Ok(match part {
        ICRC => builder.set_icrc(array(value)?),
        VCRC => builder.set_vcrc(array(value)?)?,
        _ => {
            let len = builder.packet_len(payload_len) - builder.packet_len(0) - payload_len;
            let pad = value
                .fixed_bytes(len)
                .with_context(|| format!("this payload has {len} bytes of pad"))?;
            builder.set_pad(&pad)?
        }
    })
}
