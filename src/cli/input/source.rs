//! Opens a file or standard input.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::cli::output::Stdout;
use crate::cli::terminal;

/// An INPUT.
pub struct Opened {
    /// What messages call it.
    pub name: String,
    pub bytes: Box<dyn Read>,
    /// Whether it is a regular file, and so never keeps its reader waiting.
    pub is_file: bool,
}

pub fn open(path: &Path, out: &Stdout) -> Result<Opened> {
    if path == Path::new("-") {
        let is_file = fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.is_file());
        let bytes: Box<dyn Read> =
            if is_file { Box::new(io::stdin()) } else { Box::new(Live::new(io::stdin(), out)) };
        return Ok(Opened { name: "standard input".into(), bytes, is_file });
    }
    let name = path.display().to_string();
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
    let (metadata, input) = opened.with_context(|| format!("cannot read {name}"))?;
    let is_file = metadata.is_file();
    let bytes = match is_file {
        true => terminal::with_progress(input, metadata.len()),
        false => Box::new(Live::new(input, out)),
    };
    Ok(Opened { name, bytes, is_file })
}

/// An input that may keep us waiting, so that the results so far must be shown first.
struct Live<R> {
    input: R,
    out: Stdout,
}

impl<R> Live<R> {
    fn new(input: R, out: &Stdout) -> Self {
        Self { input, out: out.clone() }
    }
}

impl<R: Read> Read for Live<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.out.set_live_input(true);
        self.out.flush()?;
        let len = self.input.read(buf)?;
        self.out.set_live_input(len > 0);
        Ok(len)
    }
}
