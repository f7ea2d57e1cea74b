//! `ibpack fix`.

use anyhow::{Context, Result};

use crate::cli::args::Fix;
use crate::cli::input::{self, Input};
use crate::cli::output::Stdout;
use crate::cli::output_file::OutputFile;
use crate::cli::tables::Tables;
use crate::named::edit::{Setting, repair};
use crate::named::names;
use crate::named::plural;
use crate::packet::Link;

pub fn run(args: &Fix, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.read.dialect)?;
    let mut settings =
        args.set.iter().map(|text| setting(text, &tables)).collect::<Result<Vec<_>>>()?;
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

fn setting(text: &str, tables: &Tables) -> Result<Setting> {
    let (name, value) = names::assignment(text)?;
    Setting::new(tables.field(name, &[])?, &value.into())
}
