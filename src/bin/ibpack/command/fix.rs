//! `ibpack fix`.

use std::io::Write;

use anyhow::{Context, Result};
use ibpack::inspect::FieldName;
use ibpack::packet::PacketMut;

use crate::args::Fix;
use crate::input::Input;
use crate::output::{OutputFile, plural, write_hex_line};
use crate::values::OwnedValue;
use crate::{Outcome, names, note};

struct Setting {
    name: FieldName,
    value: OwnedValue,
    was_used: bool,
}

pub fn run(args: &Fix) -> Result<Outcome> {
    let mut settings =
        args.set.iter().map(|text| Setting::parse(text)).collect::<Result<Vec<_>>>()?;
    let mut input = Input::open(&args.input, args.hex.link, false)?;
    let is_hex = input.as_hex().is_some();
    let mut output = OutputFile::create(&args.output)?;
    let (mut changed, mut left, mut written) = (0, 0, 0_u64);
    let mut before = Vec::new();
    let unwritten = || format!("{} was not written", args.output.display());
    while let Some(item) = input.next_item().with_context(unwritten)? {
        if let Some((_, link, range)) = item.packet {
            let frame = &mut item.bytes[range];
            (*frame).clone_into(&mut before);
            left += u64::from(!repair(PacketMut::parse(link, frame)?, &mut settings)?);
            changed += u64::from(*frame != *before);
        }
        if is_hex {
            // Blank lines keep a cut packet from being joined to its neighbours when read back.
            output.write_all(if written > 0 { b"\n" } else { b"" })?;
            write_hex_line(&mut output, item.bytes)?;
        } else {
            output.write_all(item.bytes)?;
        }
        written += 1;
    }
    input.finish()?;
    output.commit()?;

    for setting in settings.iter().filter(|setting| !setting.was_used) {
        note(format_args!("no whole packet has {}", setting.name));
    }
    let left = if left == 0 {
        String::new()
    } else {
        format!(", and left {left} that are cut or have no usable length")
    };
    note(format_args!("changed {}{left}", plural(changed, "packet")));
    Ok(Outcome::Fine)
}

impl Setting {
    fn parse(text: &str) -> Result<Self> {
        let (name, value) = names::assignment(text)?;
        let name = names::field(name, &[])?;
        Ok(Self { name, value: OwnedValue::of_field(name, value)?, was_used: false })
    }
}

/// Returns `false`, and changes nothing, if the packet is not whole.
fn repair(mut packet: PacketMut<'_>, settings: &mut [Setting]) -> Result<bool> {
    let view = packet.to_packet()?;
    if view.wire_len().is_none_or(|len| len > view.as_bytes().len()) {
        return Ok(false);
    }
    // Every field is found first, since setting one can hide another.
    let places: Vec<_> =
        settings.iter().map(|setting| Some(setting.name.find(&view)?.table_offset())).collect();
    let mut apply = |packet: &mut PacketMut<'_>| -> Result<()> {
        for (setting, at) in settings.iter_mut().zip(&places) {
            let Some(at) = *at else { continue };
            let (name, bytes) = (setting.name, &mut packet.as_bytes_mut()[at..]);
            name.layout().set(name.row(), bytes, setting.value.value())?;
            setting.was_used = true;
        }
        Ok(())
    };
    apply(&mut packet)?;
    packet.repair()?;
    // A checksum that was asked for stands. No CRC covers one, so the rest stays right.
    apply(&mut packet)?;
    Ok(true)
}
