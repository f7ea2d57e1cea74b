//! Standard error: messages, and the progress bars that they must not run into.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::OnceLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::args::Cli;

/// A smaller file is done before anyone could read a bar.
const LARGE: u64 = 32 << 20;

static BARS: OnceLock<MultiProgress> = OnceLock::new();

/// Says something on standard error, and carries on if that is closed.
pub fn note(message: impl Display) {
    quote("ibpack", message);
}

/// The same for what another program has said.
pub fn quote(speaker: &str, message: impl Display) {
    let message = printable(&message.to_string());
    let _ = without_bars(|| writeln!(io::stderr(), "{speaker}: {message}"));
}

/// Spells out the characters with which a file's name or content could take over a terminal.
pub fn printable(text: &str) -> String {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_control(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Prints help or what is wrong with the command line, which may quote a file's name, and gives the
/// exit status.
pub fn print_usage(arguments: &[OsString], error: clap::Error) -> u8 {
    use clap::Parser;
    let arguments = arguments.iter().map(|argument| printable(&argument.to_string_lossy()));
    let error = Cli::try_parse_from(arguments).err().unwrap_or(error);
    let _ = error.print().and_then(|()| io::stdout().flush());
    error.exit_code() as u8
}

pub fn without_bars<T>(write: impl FnOnce() -> T) -> T {
    match BARS.get() {
        Some(bars) => bars.suspend(write),
        None => write(),
    }
}

/// Shows how far a large file has been read.
pub fn with_progress(file: File, len: u64) -> Box<dyn Read> {
    if len < LARGE {
        return Box::new(file);
    }
    Box::new(bar(len, "{wide_bar} {bytes}/{total_bytes} {eta}").wrap_read(file))
}

/// Shows how many of so many things are done.
pub fn counting(len: usize) -> ProgressBar {
    bar(len as u64, "{wide_bar} {pos}/{len} {elapsed}")
}

fn bar(len: u64, template: &str) -> ProgressBar {
    if !io::stderr().is_terminal() || stdout_is_a_pipe() {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = BARS.get_or_init(MultiProgress::new).add(ProgressBar::new(len));
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// The program at the other end of a pipe writes to the same terminal whenever it likes.
fn stdout_is_a_pipe() -> bool {
    !io::stdout().is_terminal() && !std::fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file())
}
