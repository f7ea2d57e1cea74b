//! The `ibpack` program: a thin layer over the library.
#![forbid(unsafe_code)]

mod args;
mod chart;
mod command;
mod input;
mod names;
mod output;
mod output_file;
mod summary;
mod tables;
mod terminal;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};
use crate::output::Stdout;
use crate::terminal::note;

/// The exit status. Each is worse than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Fine = 0,
    /// A bad packet or a difference.
    Found = 1,
    Failed = 2,
}

fn main() -> ExitCode {
    let (cli, mut out) = (Cli::try_parse().unwrap_or_else(terminal::exit_for_usage), Stdout::new());
    let result = match &cli.command {
        Command::Decode(args) => command::decode::run(args, &mut out),
        Command::Verify(args) => command::verify::run(args, &mut out),
        Command::Flows(args) => command::flows::run(args, &mut out),
        Command::Fix(args) => command::fix::run(args, &mut out),
        Command::Diff(args) => command::diff::run(args, &mut out),
        Command::Build(args) => command::build::run(args, &mut out),
        Command::Generate(args) => command::generate::run(args, &mut out),
        Command::Layouts(args) => command::layouts::run(args, &mut out),
        Command::Unpack(args) => command::unpack::run(args, &mut out),
        Command::Pack(args) => command::pack::run(args, &mut out),
        Command::Mlx5Log(args) => command::mlx5_log::run(args, &mut out),
    };
    // What came before an error is still owed to the reader.
    let flushed = out.flush();
    // A closed pipe ends the work early, and leaves the status as it was by then.
    if let Some(error) =
        result.and_then(|()| Ok(flushed?)).err().filter(|error| !is_closed_pipe(error))
    {
        note(format_args!("{error:#}"));
        out.raise(Status::Failed);
    }
    ExitCode::from(out.status() as u8)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let in_library = || error.downcast_ref::<ibpack::capture::Error>()?.io();
    error
        .downcast_ref()
        .or_else(in_library)
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
