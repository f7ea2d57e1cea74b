//! The `ibpack` program: a thin layer over the library.
#![forbid(unsafe_code)]

mod args;
mod capture;
mod command;
mod guess;
#[path = "../../hex/mod.rs"]
mod hex;
mod input;
mod mlx5_dumps;
mod names;
mod output;
mod summary;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};
use crate::output::Stdout;

/// How a command that ran to its end came out. An error is exit status 2.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fine = 0,
    /// A bad packet or a difference.
    Found = 1,
}

/// Says something on standard error, and carries on if that is closed.
fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "ibpack: {message}");
}

fn main() -> ExitCode {
    let (cli, mut out) = (Cli::parse(), Stdout::new());
    let result = match &cli.command {
        Command::Decode(args) => command::decode::run(args, &mut out),
        Command::Verify(args) => command::verify::run(args, &mut out),
        Command::Fix(args) => command::fix::run(args),
        Command::Diff(args) => command::diff::run(args, &mut out),
        Command::Build(args) => command::build::run(args, &mut out),
        Command::Layouts(args) => command::layouts::run(args, &mut out),
        Command::Unpack(args) => command::unpack::run(args, &mut out),
        Command::Pack(args) => command::pack::run(args, &mut out),
        Command::Mlx5Log(args) => command::mlx5_log::run(args, &mut out),
    };
    // What came before an error is still owed to the reader.
    let flushed = out.flush();
    match result.and_then(|outcome| Ok(flushed.map(|()| outcome)?)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
