//! Sets fields in a frame, and repairs its checksums and CRCs.

use anyhow::{Context, Result, bail, ensure};

use super::value::{Given, OwnedValue};
use crate::checksum::ICRC_SIZE;
use crate::header::part::ICRC;
use crate::header::{Bth, PayloadRule};
use crate::inspect::FieldName;
use crate::packet::{PacketMut, WORD};
use crate::table::Value;
use crate::tunnel::{self, Inner};

pub struct Setting {
    pub name: FieldName,
    value: OwnedValue,
    pub was_used: bool,
}

impl Setting {
    pub fn new(name: FieldName, value: &Given<'_>) -> Result<Self> {
        Ok(Self { name, value: OwnedValue::of_field(name, value)?, was_used: false })
    }
}

/// Edits `frame`, which is a copy of the one around `inner`. It returns `false`, and changes nothing, if
/// the packet is not whole.
pub fn repair(inner: &Inner<'_>, frame: &mut [u8], settings: &mut [Setting]) -> Result<bool> {
    let (old, start) = (inner.packet(), inner.offset());
    let is_whole = old.wire_len().is_some_and(|len| len <= old.as_bytes().len());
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
    let (true, Ok(mut packet)) = (is_whole, old.dialect().parse_mut(inner.link(), bytes)) else {
        return Ok(false);
    };
    apply(packet.as_bytes_mut(), start)?;
    packet.repair()?;
    // A checksum that the user set is written as given. No CRC covers one, so the rest stays right.
    apply(frame, 0)?;
    inner.repair_outer(frame);
    apply(&mut frame[..start], 0)?;
    Ok(true)
}

/// A copy of the frame with all of these settings, and perhaps with another payload.
pub fn replace(
    inner: &Inner<'_>,
    settings: &mut [Setting],
    payload: Option<&[u8]>,
) -> Result<Vec<u8>> {
    let whole = inner.packet().wire_len().filter(|len| *len <= inner.packet().as_bytes().len());
    ensure!(whole.is_some(), "the packet is cut, so its CRCs cannot be repaired");
    let mut frame = inner.frame().to_vec();
    if let Some(payload) = payload {
        let old = inner.packet().payload_range();
        if old.len() != payload.len() {
            let resized = with_payload(inner, payload).context("payload")?;
            return replace(
                &tunnel::find(inner.packet().dialect(), inner.link(), &resized)?,
                settings,
                None,
            );
        }
        frame[inner.offset()..][old].copy_from_slice(payload);
    }
    ensure!(repair(inner, &mut frame, settings)?, "the packet has no defined ICRC");
    if let Some(unused) = settings.iter().find(|setting| !setting.was_used) {
        bail!("{}: this packet has no {} header", unused.name, unused.name.label());
    }
    Ok(frame)
}

/// The packet with a payload of another length, and with its pad and its lengths to match.
fn with_payload(inner: &Inner<'_>, payload: &[u8]) -> Result<Vec<u8>> {
    let old = inner.packet();
    ensure!(inner.offset() == 0, "its length cannot change inside a tunnel");
    let opcode = old.header::<Bth>()?.opcode;
    if let PayloadRule::Exactly(len) = old.dialect().info(opcode).payload() {
        ensure!(
            payload.len() == usize::from(len),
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
    frame.extend(trailer.iter().take_while(|_| !Value::Bytes(trailer).is_zero()));
    Ok(frame)
}

/// Gives the packet in `frame` this ICRC, right or wrong. The VCRC and the checksums follow it.
pub fn force_icrc(inner: &Inner<'_>, icrc: &Given<'_>) -> Result<Vec<u8>> {
    let icrc = icrc.fixed_bytes(ICRC_SIZE).context(ICRC)?.as_slice().try_into()?;
    let (mut frame, old) = (inner.frame().to_vec(), inner.packet());
    let bytes = &mut frame[inner.offset()..][..old.as_bytes().len()];
    old.dialect().parse_mut(inner.link(), bytes)?.repair_with_icrc(Some(icrc))?;
    inner.repair_outer(&mut frame);
    Ok(frame)
}
