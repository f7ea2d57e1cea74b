//! The `ibpack` program: arguments in, a library call, and text out. It parses no format.

mod args;
mod chart;
mod command;
mod flow_words;
mod input;
mod interrupt;
mod json;
mod mirror_note;
mod output;
mod output_file;
mod packet_sink;
mod records;
mod tables;
mod terminal;
mod unknown;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;

use crate::cli::args::{Cli, Command};
use crate::cli::output::{Status, Stdout};
use crate::cli::terminal::note;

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
        Command::Conform(args) => command::conform::run(args, &mut out),
        Command::Device(args) => command::device::run(args, &mut out),
        Command::Layouts(args) => command::layouts::run(args, &mut out),
        Command::Unpack(args) => command::unpack::run(args, &mut out),
        Command::Pack(args) => command::pack::run(args, &mut out),
        Command::Mlx5Log(args) => command::mlx5_log::run(args, &mut out),
        Command::Completions { shell } => command::completions::run(*shell, &mut out),
    };
    // The results from before an error must still be printed.
    let flushed = out.flush();
    if let Err(error) = result.and_then(|()| Ok(flushed?)) {
        note(format_args!("{error:#}{}", hint(&error)));
        out.raise(Status::Failed);
    }
    out.status()
}

/// The flag that settles what a reader has refused.
fn hint(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref().map(crate::text::Error::kind) {
        Some(crate::text::ErrorKind::UnknownLink) => " (say which with --link)",
        Some(crate::text::ErrorKind::WordOrder) => " (give or leave out --lsb-first)",
        _ => "",
    }
}
