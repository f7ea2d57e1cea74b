//! Opens an OUTPUT, and sees to it that Ctrl-C leaves no half of one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::interrupt::leftovers;
use super::output::Stdout;
use crate::file::Output;

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// `inputs` are the files that the command reads, and must not replace.
pub fn create<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    out: &Stdout,
) -> Result<Output> {
    if path == Path::new("-") || Output::descriptor(path) == Some(1) {
        return Ok(Output::stream(out.raw()));
    }
    let is_input = inputs.into_iter().any(|input| is_same_file(input, path));
    ensure!(!is_input, "{}: it is also an input", cannot_write(path));
    let mut held = leftovers();
    let output = Output::create(path).with_context(|| cannot_write(path))?;
    held.temporaries.extend(output.temporary().map(Into::into));
    Ok(output)
}

/// Whether an INPUT, which may be standard input, is the regular file `output`.
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    // Opening a named pipe would wait for its other end.
    if !output.is_file() || !(input.is_file() || input == Path::new("-")) {
        return false;
    }
    let handle = same_file::Handle::from_path;
    let input = if input == Path::new("-") { same_file::Handle::stdin() } else { handle(input) };
    input.is_ok_and(|input| handle(output).is_ok_and(|output| input == output))
}
