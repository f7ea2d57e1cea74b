//! `ibpack fix`.

use anyhow::{Context, Result};
use ibpack::inspect::FieldName;
use ibpack::packet::Link;
use ibpack::tunnel::Inner;

use crate::args::Fix;
use crate::input::{self, Input};
use crate::names;
use crate::output::{Stdout, plural};
use crate::output_file::OutputFile;
use crate::tables::Tables;
use crate::values::OwnedValue;

struct Setting {
    name: FieldName,
    value: OwnedValue,
    was_used: bool,
}

pub fn run(args: &Fix, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let mut settings =
        args.set.iter().map(|text| Setting::parse(text, &tables)).collect::<Result<Vec<_>>>()?;
    let Input { reader, mut counts, name, .. } =
        Input::open(&args.input, args.read.options(&tables), out)?;
    let mut output = OutputFile::create(&args.output, out)?;
    let (mut changed, mut left) = (0, 0);
    let rewritten = reader.rewrite(&mut output, |frame, bytes| {
        let inner = frame.inner().and_then(Result::ok);
        counts.count(&frame, inner.is_some());
        if let Some(inner) = inner {
            anyhow::ensure!(
                inner.link() != Link::Bth,
                "an ICRC cannot be repaired without the headers before the BTH"
            );
            left += u64::from(!repair(&inner, bytes, &mut settings)?);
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
        format!(", and left {left} that are cut, or have no usable length or no defined ICRC")
    };
    out.note(format_args!("changed {}{left}", plural(changed, "packet")));
    Ok(())
}

impl Setting {
    fn parse(text: &str, tables: &Tables) -> Result<Self> {
        let (name, value) = names::assignment(text)?;
        let name = tables.field(name, &[])?;
        Ok(Self { name, value: OwnedValue::of_field(name, value)?, was_used: false })
    }
}

/// Edits `frame`, which is a copy of the one around `inner`. It returns `false`, and changes nothing, if
/// the packet is not whole.
fn repair(inner: &Inner<'_>, frame: &mut [u8], settings: &mut [Setting]) -> Result<bool> {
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
    // A checksum that was asked for stands. No CRC covers one, so the rest stays right.
    apply(frame, 0)?;
    inner.repair_outer(frame);
    apply(&mut frame[..start], 0)?;
    Ok(true)
}
