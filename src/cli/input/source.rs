//! Opens a file or standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::cli::output::Stdout;
use crate::cli::terminal;

/// The name of an INPUT for messages, and its bytes.
pub fn open(path: &Path, out: &Stdout) -> Result<(String, Box<dyn Read>)> {
    if path == Path::new("-") {
        return Ok((
            "standard input".into(),
            Box::new(Live { input: io::stdin(), out: out.clone() }),
        ));
    }
    let name = path.display().to_string();
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
    let (metadata, input) = opened.with_context(|| format!("cannot read {name}"))?;
    if metadata.is_file() {
        return Ok((name, terminal::with_progress(input, metadata.len())));
    }
    Ok((name, Box::new(Live { input, out: out.clone() })))
}

/// An input that may keep us waiting, so that the results so far must be shown first.
struct Live<R> {
    input: R,
    out: Stdout,
}

impl<R: Read> Read for Live<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.out.flush()?;
        self.input.read(buf)
    }
}
