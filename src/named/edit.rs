//! Sets fields in a frame, and repairs its checksums and CRCs.

use super::error::{Result, error, require};
use super::names;
use super::value::{Given, OwnedValue};
use crate::header::part::{ICRC, PAYLOAD};
use crate::header::{Bth, PayloadRule};
use crate::inspect::FieldNameIn;
use crate::packet::{Dialect, DialectRef, Link, PacketMut, WORD};
use crate::table::Value;
use crate::tunnel::{self, Inner};

pub struct Setting<'d> {
    pub name: FieldNameIn<'d>,
    value: OwnedValue,
    pub was_used: bool,
}

impl<'d> Setting<'d> {
    pub fn new(name: FieldNameIn<'d>, value: &Given<'_>) -> Result<Self> {
        Ok(Self { name, value: OwnedValue::of_field(name, value)?, was_used: false })
    }
}

/// A copy of a frame with other values in these fields, and with its checksums and CRCs repaired.
///
/// The name `payload` gives it another payload, which its lengths and its pad follow. An `icrc` or a
/// checksum that is given is written even if it is wrong. No header is added or moved, even for another opcode.
///
/// # Errors
///
/// If the frame has no whole RDMA packet, the packet lacks one of the fields, a value does not fit, a value
/// would change which of a dialect's headers are there, or the payload would change its length inside a tunnel.
pub fn replace<'v>(
    link: Link,
    frame: &[u8],
    fields: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Given<'v>>)>,
) -> Result<Vec<u8>> {
    replace_in(Dialect::STANDARD, link, frame, fields)
}

/// The same as [`replace`] in a dialect.
///
/// # Errors
///
/// As for `replace`.
pub fn replace_in<'d, 'v>(
    dialect: impl Into<DialectRef<'d>>,
    link: Link,
    frame: &[u8],
    fields: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Given<'v>>)>,
) -> Result<Vec<u8>> {
    let dialect = dialect.into();
    let mut settings = Vec::new();
    let mut payload = None;
    let mut icrc = None;
    for (name, value) in fields {
        let value = value.into();
        match name.as_ref() {
            PAYLOAD => payload = Some(value.any_bytes().map_err(|error| error.within(PAYLOAD))?),
            ICRC => icrc = Some(value.array().map_err(|error| error.within(ICRC))?),
            name => {
                settings.push(Setting::new(names::field(dialect, name, &[PAYLOAD, ICRC])?, &value)?)
            }
        }
    }

    let mut inner = find(dialect, link, frame)?;
    require!(!inner.packet().is_trimmed(), Packet, "the packet was trimmed, so it has no ICRC");
    require!(is_whole(&inner), Packet, "the packet is cut, so its CRCs cannot be repaired");
    let resized;
    if let Some(payload) = payload.as_ref().filter(|it| it.len() != inner.packet().payload().len())
    {
        resized = with_payload(&inner, payload).map_err(|error| error.within(PAYLOAD))?;
        inner = find(dialect, link, &resized)?;
    }
    let mut new = inner.frame().to_vec();
    if let Some(payload) = payload {
        new[inner.offset()..][inner.packet().payload_range()].copy_from_slice(&payload);
    }
    require!(repair(&inner, &mut new, &mut settings)?, Packet, "the packet has no defined ICRC");
    if let Some(Setting { name, .. }) = settings.iter().find(|setting| !setting.was_used) {
        return Err(error!(Packet, "{name}: this packet has no {} header", name.label()));
    }
    if icrc.is_none() {
        return Ok(new);
    }
    // The VCRC and the checksums follow an ICRC that is given.
    let inner = find(dialect, link, &new)?;
    let mut forced = new.clone();
    let bytes = &mut forced[inner.offset()..][..inner.packet().as_bytes().len()];
    dialect.parse_mut(inner.link(), bytes)?.repair_with_icrc(icrc)?;
    inner.repair_outer(&mut forced);
    Ok(forced)
}

fn find<'a>(dialect: DialectRef<'a>, link: Link, frame: &'a [u8]) -> Result<Inner<'a>> {
    tunnel::find(dialect, link, frame)
        .map_err(|skipped| error!(Packet, "the frame is no RDMA packet ({skipped})"))
}

fn is_whole(inner: &Inner<'_>) -> bool {
    let packet = inner.packet();
    !packet.is_trimmed() && packet.wire_len().is_some_and(|len| len <= packet.as_bytes().len())
}

/// Edits `frame`, which is a copy of the one around `inner`. It returns `false`, and changes nothing, if
/// the packet is not whole.
pub fn repair(inner: &Inner<'_>, frame: &mut [u8], settings: &mut [Setting<'_>]) -> Result<bool> {
    if !is_whole(inner) {
        return Ok(false);
    }
    let old = inner.packet();
    let start = inner.offset();
    // Every field is found first, since setting one can hide another.
    let places: Vec<_> = settings
        .iter()
        .map(|setting| Some(setting.name.find_in_frame(inner)?.table_offset()))
        .collect();
    // `bytes` are those of the frame from `from` on. Only the fields within them are set.
    let mut apply = |bytes: &mut [u8], from: usize| -> Result<()> {
        for (setting, at) in settings.iter_mut().zip(&places) {
            let table = at.and_then(|at| bytes.get_mut(at.checked_sub(from)?..));
            let Some(table) = table.filter(|table| !table.is_empty()) else { continue };
            setting.name.layout().set(setting.name.row(), table, setting.value.value())?;
            setting.was_used = true;
        }
        Ok(())
    };
    let bytes = &mut frame[start..start + old.as_bytes().len()];
    let Ok(mut packet) = old.dialect().parse_mut(inner.link(), bytes) else { return Ok(false) };
    apply(packet.as_bytes_mut(), start)?;
    if let Ok(new) = packet.to_packet()
        && let Some(header) = old.header_unlike(&new)
    {
        let name = header.name();
        return Err(error!(
            Packet,
            "{name}: the new values would add or remove this header, so build the packet again"
        ));
    }
    packet.repair()?;
    // A checksum that the user set is written as given. No CRC covers one, so the rest stays right.
    apply(frame, 0)?;
    inner.repair_outer(frame);
    apply(&mut frame[..start], 0)?;
    Ok(true)
}

/// The packet with a payload of another length, and with its pad and its lengths to match.
fn with_payload(inner: &Inner<'_>, payload: &[u8]) -> Result<Vec<u8>> {
    let old = inner.packet();
    require!(inner.offset() == 0, Packet, "its length cannot change inside a tunnel");
    let opcode = old.header::<Bth>()?.opcode;
    if let PayloadRule::Exactly(len) = old.dialect().info(opcode).payload() {
        require!(
            payload.len() == usize::from(len),
            Packet,
            "{opcode} takes exactly {len} bytes, and {} were given",
            payload.len()
        );
    }
    let pad = payload.len().next_multiple_of(WORD) - payload.len();
    let mut frame = [&old.as_bytes()[..old.payload_range().start], payload].concat();
    frame.resize(frame.len() + pad + old.crcs_len(), 0);
    PacketMut::spanning(old.dialect(), inner.link(), &mut frame)?.set(Bth::pad_count, pad as u8)?;
    // Zeros after the packet only fill a short frame. Anything else is the user's.
    let trailer = old.wire_len().and_then(|len| inner.frame().get(len..)).unwrap_or_default();
    if !Value::Bytes(trailer).is_zero() {
        frame.extend(trailer);
    }
    Ok(frame)
}
