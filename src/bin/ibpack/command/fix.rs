//! `ibpack fix`.

use anyhow::{Context, Result};
use ibpack::inspect::FieldName;
use ibpack::packet::{Link, PacketMut};

use crate::args::Fix;
use crate::input::{self, Input};
use crate::names;
use crate::output::{Stdout, plural};
use crate::output_file::OutputFile;
use crate::values::OwnedValue;

struct Setting {
    name: FieldName,
    value: OwnedValue,
    was_used: bool,
}

pub fn run(args: &Fix, out: &mut Stdout) -> Result<()> {
    let mut settings =
        args.set.iter().map(|text| Setting::parse(text)).collect::<Result<Vec<_>>>()?;
    let Input { reader, mut counts, name, .. } = Input::open(&args.input, args.hex.options(), out)?;
    let mut output = OutputFile::create(&args.output, out)?;
    let (mut changed, mut left) = (0, 0);
    let rewritten = reader.rewrite(&mut output, |frame, bytes| {
        let link = frame.packet().and(frame.link.ok());
        counts.count(&frame, link.is_some());
        if let Some(link) = link {
            anyhow::ensure!(
                link != Link::Bth,
                "an ICRC cannot be repaired without the headers before the BTH"
            );
            left += u64::from(!repair(PacketMut::parse(link, bytes)?, &mut settings)?);
            changed += u64::from(*bytes != *frame.bytes);
        }
        Ok(())
    });
    rewritten
        .context(name.clone())
        .with_context(|| format!("{} was not written", args.output.display()))?;
    input::finish(&counts, &name, out)?;
    output.commit()?;

    for setting in settings.iter().filter(|setting| !setting.was_used) {
        out.note(format_args!("no whole packet has {}", setting.name));
    }
    let left = if left == 0 {
        String::new()
    } else {
        format!(", and left {left} that are cut or have no usable length")
    };
    out.note(format_args!("changed {}{left}", plural(changed, "packet")));
    Ok(())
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
