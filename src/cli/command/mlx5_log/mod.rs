//! `ibpack mlx5-log`.

mod completion;
mod record;
mod tally;
mod words;
mod wqe;

use std::io::Write;

use anyhow::{Context, Result, ensure};

use self::tally::Tally;
use crate::capture::Source;
use crate::cli::args::Mlx5Log;
use crate::cli::input;
use crate::cli::output::{Status, Stdout};
use crate::log::{Finding, Findings, Kind};
use crate::survey::plural;

pub fn run(args: &Mlx5Log, out: &mut Stdout) -> Result<()> {
    let input::Opened { name, bytes: source, .. } = input::open(&args.input, out)?;
    let source = Source::new(source).with_context(|| name.clone())?;
    ensure!(!source.is_capture(), "{name} is a capture, and this command reads text");
    let mut found = 0;
    let mut damaged = 0;
    let mut tally = Tally::default();
    for finding in Findings::new(source) {
        found += 1;
        let written = match finding {
            Err(error) if error.io().is_some() => return Err(error).context(name),
            Err(damage) => Err(damage.into()),
            Ok(finding) => write(out, &finding, args, &mut tally),
        };
        match written {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                out.raise(Status::Failed);
                out.note(format_args!("{name}: {error:#}"));
                damaged += 1;
            }
            Ok(()) => {}
        }
    }
    match tally.lines() {
        lines if lines.is_empty() => {}
        lines if args.json => lines.iter().for_each(|line| out.note(line)),
        lines => writeln!(out, "\n{}", lines.join("\n"))?,
    }
    ensure!(found != 0, "{name}: no mlx5 CQE or WQE dump found, and no failed completion in words");
    ensure!(damaged == 0, "{name}: could not decode {}", plural(damaged, "dump"));
    Ok(())
}

fn write(out: &mut Stdout, finding: &Finding, args: &Mlx5Log, tally: &mut Tally) -> Result<()> {
    let line = finding.line;
    if matches!(finding.kind, Kind::Wqe | Kind::EthernetWqe) {
        return wqe::write(out, finding, args).with_context(|| format!("line {line}"));
    }
    let is_new = finding.failure.is_some_and(|failure| tally.count(line, failure));
    if args.json {
        completion::write_json(out, finding)?;
    } else {
        completion::write_text(out, finding, is_new)?;
    }
    finding.caveat.iter().for_each(|caveat| out.note(format_args!("line {line}: {caveat}")));
    Ok(())
}
