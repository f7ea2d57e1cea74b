//! `ibpack completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::args::Cli;
use crate::cli::output::Stdout;

pub fn run(shell: Shell, out: &mut Stdout) -> Result<()> {
    // clap_complete panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ibpack", &mut script);
    Ok(out.write_all(&script)?)
}
