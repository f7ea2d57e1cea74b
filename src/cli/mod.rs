//! The `ibpack` program: arguments in, a library call, and text out. It parses no format.

mod args;
mod chart;
mod command;
mod input;
mod mirror_note;
mod output;
mod output_file;
mod records;
mod tables;
mod terminal;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;

use crate::cli::args::{Cli, Command};
use crate::cli::output::Stdout;
use crate::cli::terminal::note;

/// The exit status. Each is worse than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Fine = 0,
    /// A bad packet or a difference.
    Found = 1,
    Failed = 2,
}

/// Runs a command line, which starts with the program's name, and gives the exit status.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => return terminal::print_usage(&arguments, error),
    };
    let mut out = Stdout::new();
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
    // The results from before an error must still be printed.
    let flushed = out.flush();
    // A closed pipe ends the work early, and leaves the status as it was by then.
    if let Some(error) =
        result.and_then(|()| Ok(flushed?)).err().filter(|error| !is_closed_pipe(error))
    {
        note(format_args!("{error:#}"));
        out.raise(Status::Failed);
    }
    out.status() as u8
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let in_library = || error.downcast_ref::<crate::capture::Error>()?.io();
    error
        .downcast_ref()
        .or_else(in_library)
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
