//! A packet from the names and values of its fields.

use std::borrow::Cow;

use super::error::{Result, error, require};
use super::value::{Assignment, Given, OwnedValue};
use super::{mad, names};
use crate::ErrorKind;
use crate::header::part::{ICRC, PAD, VCRC};
use crate::header::{Bth, Framing, Opcode, PayloadRule, Slot, Udp, Vlan};
use crate::inspect::{FieldNameIn, mad_layouts};
use crate::mad::Mad;
use crate::packet::{BuilderIn, Dialect, DialectRef, Envelope, Packet, Vlans};
use crate::table::{Field, Layout, Value};

const PARTS: [&str; 3] = [PAD, ICRC, VCRC];
/// The most payload in one packet. It is far more than a length field can say, for a packet that is wrong
/// on purpose.
pub const MAX_UNSPLIT: usize = 1 << 20;

/// A packet by the names and values of its fields. Every other field gets its table's default.
///
/// `bth.opcode` chooses the extension headers, and is UD SEND Only unless it is set. A field of `vlan` adds a
/// tag, and the fields of a management datagram make the payload.
#[derive(Clone, Debug)]
pub struct Recipe<'d> {
    dialect: DialectRef<'d>,
    framing: Framing,
    headers: Vec<Assignment<'d>>,
    /// The fields of a management datagram, which make the payload.
    datagram: Vec<Assignment<'d>>,
    parts: Vec<(&'static str, Given<'static>)>,
    #[doc(hidden)]
    pub any_payload: bool,
}

impl<'d> Recipe<'d> {
    /// Starts a packet with these headers before its BTH.
    pub fn new(framing: Framing) -> Self {
        Self::new_in(Dialect::STANDARD, framing)
    }

    /// The same in a dialect.
    pub fn new_in(dialect: impl Into<DialectRef<'d>>, framing: Framing) -> Self {
        Self {
            dialect: dialect.into(),
            framing,
            headers: Vec::with_capacity(8),
            datagram: Vec::new(),
            parts: Vec::new(),
            any_payload: false,
        }
    }

    /// Gives a value to a field such as `bth.psn`, or to `pad`, `icrc` or `vcrc`. A length or a checksum
    /// that is set is written even if it is wrong.
    ///
    /// # Errors
    ///
    /// If no packet has such a field, or the value does not fit it.
    pub fn set<'v>(&mut self, name: &str, value: impl Into<Given<'v>>) -> Result<&mut Self> {
        if let Some(part) = PARTS.into_iter().find(|part| *part == name) {
            self.parts.push((part, value.into().into_owned()));
            return Ok(self);
        }
        let name = names::field(self.dialect, name, &PARTS)?;
        require!(!name.label().is_outer, Name, "{name}: a packet cannot be built inside a tunnel");
        let is_it = |layout: &Layout<'_>| layout == name.layout();
        let is_in_datagram = name.slot().is_none()
            && mad_layouts().any(is_it)
            && !self.dialect.own_tables().any(is_it);
        let fields = if is_in_datagram { &mut self.datagram } else { &mut self.headers };
        fields.push((name, OwnedValue::of_field(name, &value.into())?));
        Ok(self)
    }

    /// The packet, with its lengths, pad, checksums and CRCs. If the payload is empty, an opcode that fixes
    /// its size gets zeros.
    ///
    /// # Errors
    ///
    /// If the framing and the opcode lack the header of a field that was set, or the payload does not suit them.
    pub fn to_vec(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let payload = self.payload((!payload.is_empty()).then_some(payload))?;
        Ok(self.builder(&payload)?.to_vec(&payload)?)
    }
}

#[doc(hidden)]
impl<'d> Recipe<'d> {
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
    pub fn builder(&self, payload: &[u8]) -> Result<BuilderIn<'d>> {
        let opcode = self.opcode();
        let bth = Bth::new(opcode, Bth::default().dest_qp, 0);
        let mut builder = self.dialect.builder(&self.tagged()?, bth)?.with_defaults();
        if !self.datagram.is_empty() {
            builder = mad::address(builder, self.framing, &Mad::unpack(payload)?)?;
        }
        for (name, value) in &self.headers {
            set(&mut builder, name, value).map_err(|error| match error.kind() {
                ErrorKind::NoSuchHeader => {
                    let named = self.dialect.opcode_name(opcode).map(String::from);
                    let opcode = named.unwrap_or_else(|| opcode.to_string());
                    error!(
                        Packet,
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
                .map_err(|error| error.within(part))?;
        }
        Ok(if self.any_payload { builder.allow_any_payload() } else { builder })
    }

    /// The headers for a message that is to be split.
    pub fn message_builder(&self, message: &[u8]) -> Result<BuilderIn<'d>> {
        require!(self.datagram.is_empty(), Packet, "{}: a MAD cannot be split", self.datagram[0].0);
        self.builder(message)
    }

    /// The headers for many packets, each of which then gets its PSN and any [`change`].
    pub fn prepared(&self) -> Result<BuilderIn<'d>> {
        if let Some((name, _)) = self.datagram.first() {
            return Err(error!(
                Packet,
                "{name}: a MAD is a payload, which is given with each packet"
            ));
        }
        let has_psn = self.headers.iter().any(|(name, _)| is_in_bth(name, Bth::psn.field()));
        require!(!has_psn, Packet, "bth.psn: the PSN is given with each packet");
        self.builder(&[])
    }

    /// Takes out the fields that the dialect adds, for the packets of a conversation.
    pub fn take_additions(&mut self) -> Result<Additions<'d>> {
        require!(
            !self.dialect.is_multipath(),
            Packet,
            "conversations are not made for MRC, whose transport is not RC's"
        );
        let ports =
            [self.dialect.udp_port(), Udp::ROCE_V2_PORT].map(|port| Value::Int(port.into()));
        let is_added = |(name, value): &mut Assignment<'_>| match name.slot() {
            Some(Slot::Udp) => {
                name.field() == Udp::dst_port.field() && ports.contains(&value.value())
            }
            Some(Slot::Bth) => name.field().name().is_some_and(|it| Bth::LAYOUT.row(it).is_none()),
            slot => slot.is_none(),
        };
        Ok(Additions::new(self.headers.extract_if(.., is_added).collect()))
    }

    /// The headers before the BTH, which must be the only ones that were assigned to.
    pub fn envelope(&self) -> Result<Envelope> {
        let is_inside = |name: &&FieldNameIn<'_>| {
            name.slot().is_none_or(|slot| slot as usize >= Slot::Bth as usize)
        };
        let inside =
            self.headers.iter().chain(&self.datagram).map(|(name, _)| name).find(is_inside);
        let inside = inside
            .map(ToString::to_string)
            .or(self.parts.first().map(|(part, _)| part.to_string()));
        require!(
            inside.is_none(),
            Name,
            "{}: only the headers before the BTH can be set here",
            inside.unwrap_or_default()
        );
        let standard = Self { dialect: Dialect::STANDARD.into(), ..self.clone() };
        let frame = standard.builder(&[])?.to_vec(&[])?;
        let packet = Packet::parse(self.framing.into(), &frame)?;
        let report = packet.verify();
        require!(
            report.is_good(),
            Packet,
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
            error!(
                Packet,
                "a packet of {} has no {} header",
                self.framing,
                error.header().unwrap_or("vlan")
            )
        })
    }

    fn opcode(&self) -> Opcode {
        match self.headers.iter().rfind(|(name, _)| is_in_bth(name, Bth::opcode.field())) {
            Some((_, OwnedValue::Int(opcode))) => Opcode(*opcode as u8),
            _ => Opcode::UD_SEND_ONLY,
        }
    }
}

/// Values for fields, in every packet that has them.
#[doc(hidden)]
#[derive(Debug)]
pub struct Additions<'d> {
    fields: Vec<Assignment<'d>>,
    /// The names of those that no packet has had so far.
    unused: Vec<FieldNameIn<'d>>,
}

impl<'d> Additions<'d> {
    pub(super) fn new(fields: Vec<Assignment<'d>>) -> Self {
        let own = fields.iter().map(|(name, _)| *name).filter(|name| name.slot().is_none());
        Self { unused: own.collect(), fields }
    }

    pub(super) fn set<'b>(&self, mut builder: BuilderIn<'b>) -> BuilderIn<'b> {
        for (name, value) in &self.fields {
            // The values are known to fit, so setting one fails only where its header is absent.
            let _ = set(&mut builder, name, value);
        }
        builder
    }

    /// Sets the fields, and notes which of them the packet has.
    pub fn apply<'b>(&mut self, builder: BuilderIn<'b>) -> BuilderIn<'b> {
        let builder = self.set(builder);
        self.unused.retain(|name| !builder.will_have(name.layout()));
        builder
    }

    /// Requires that each field has been in some packet.
    pub fn finish(self) -> Result<()> {
        match self.unused.first() {
            Some(name) => Err(error!(
                Packet,
                "{name}: no packet has this header, since none has an opcode that lists it and meets its condition"
            )),
            None => Ok(()),
        }
    }
}

fn is_in_bth(name: &FieldNameIn<'_>, field: &Field<'_>) -> bool {
    name.slot() == Some(Slot::Bth) && name.field().offset() == field.offset()
}

/// Gives one packet of [`Recipe::prepared`] headers a value of its own.
#[doc(hidden)]
pub fn change(builder: &mut BuilderIn<'_>, name: &str, value: &Given<'_>) -> Result<()> {
    let name = names::field(builder.dialect(), name, &[])?;
    require!(!name.label().is_outer, Name, "{name}: a packet cannot be built inside a tunnel");
    require!(!is_in_bth(&name, Bth::psn.field()), Packet, "{name}: the PSN is the first argument");
    require!(
        !is_in_bth(&name, Bth::opcode.field()),
        Packet,
        "{name}: the opcode chooses the headers, so each opcode is prepared by itself"
    );
    set(builder, &name, &OwnedValue::of_field(name, value)?).map_err(|error| match error.kind() {
        ErrorKind::NoSuchHeader => {
            error!(Packet, "{name}: no {} header was prepared", name.label())
        }
        _ => error.into(),
    })
}

pub(super) fn set(
    builder: &mut BuilderIn<'_>,
    name: &FieldNameIn<'_>,
    value: &OwnedValue,
) -> crate::Result<()> {
    builder.set_row(
        name.slot().unwrap_or(Slot::Own),
        name.layout(),
        Some(name.row()),
        value.value(),
    )
}

fn set_part<'d>(
    builder: BuilderIn<'d>,
    part: &str,
    value: &Given<'_>,
    payload_len: usize,
) -> Result<BuilderIn<'d>> {
    Ok(match part {
        ICRC => builder.set_icrc(value.array()?),
        VCRC => builder.set_vcrc(value.array()?)?,
        _ => {
            let len = builder.packet_len(payload_len) - builder.packet_len(0) - payload_len;
            let pad = value.fixed_bytes(len);
            builder.set_pad(
                &pad.map_err(|it| it.within(format_args!("this payload has {len} bytes of pad")))?,
            )?
        }
    })
}
