//! `ibpack device`.

use std::io::{self, BufRead, Read, Write};

use anyhow::{Result, anyhow, ensure};

use crate::cli::args::Device;
use crate::cli::output::Stdout;
use crate::conform::line::{Channel, Command, LONGEST_LINE, Local};

pub fn run(args: &Device, out: &mut Stdout) -> Result<()> {
    let mut model = Local::model(&args.choice);
    let mut stdin = io::stdin().lock();
    for number in 1.. {
        let mut line = String::new();
        if stdin.by_ref().take(LONGEST_LINE as u64 + 1).read_line(&mut line)? == 0
            || out.is_closed()
        {
            break;
        }
        ensure!(line.len() <= LONGEST_LINE, "line {number}: a line is limited to 4 MiB");
        if line.trim().is_empty() {
            continue;
        }
        let events =
            line.parse().and_then(|command: Command| model.ask(&command).map_err(|it| it.message));
        events
            .map_err(|cause| anyhow!("line {number}: {cause}"))?
            .iter()
            .try_for_each(|event| writeln!(out, "{event}"))?;
        out.flush()?;
    }
    Ok(())
}
