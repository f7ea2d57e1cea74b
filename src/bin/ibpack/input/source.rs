//! The bytes of a file or of standard input, unzipped if need be.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{capture, hex};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const SNIFFED: u64 = 12;
/// A smaller file is done before anyone could read a bar.
const LARGE: u64 = 32 << 20;

pub struct Source {
    pub name: String,
    pub reader: Box<dyn Read>,
    pub is_capture: bool,
}

impl Source {
    pub fn open(path: &Path, busy_stdout: bool) -> Result<Self> {
        let name = if path == Path::new("-") {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        let opened = open_raw(path, busy_stdout).and_then(peek).and_then(|(start, reader)| {
            if start.starts_with(&GZIP_MAGIC) {
                peek(Box::new(MultiGzDecoder::new(reader)))
            } else {
                Ok((start, reader))
            }
        });
        let (start, reader) = opened.with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, reader, is_capture: capture::is_capture(&start) })
    }

    /// The whole input, which must not be a capture.
    pub fn read_text(self) -> Result<Vec<u8>> {
        let Self { name, reader, is_capture } = self;
        ensure!(!is_capture, "{name} is a capture, and this command reads text");
        let mut text = Vec::new();
        reader
            .take(hex::MAX_TEXT as u64 + 1)
            .read_to_end(&mut text)
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(
            text.len() <= hex::MAX_TEXT,
            "{name}: text input is limited to {} MiB",
            hex::MAX_TEXT >> 20
        );
        Ok(text)
    }

    pub fn read_hex(self, is_whole: &dyn Fn(&[u8]) -> bool) -> Result<hex::Dump> {
        let name = self.name.clone();
        let text = self.read_text()?;
        let is_utf16 = matches!(text[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        ensure!(is_utf16 || !text.contains(&0), "{name} is binary, and is neither pcap nor pcapng");
        let dump = hex::read(&text, is_whole).with_context(|| name.clone())?;
        match dump.packet(0) {
            Some(_) => Ok(dump),
            None if text.is_empty() => bail!("{name} is empty"),
            None => bail!("{name} is text with no hex in it"),
        }
    }
}

fn open_raw(path: &Path, busy_stdout: bool) -> io::Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path)?;
    let len = file.metadata()?.len();
    if len < LARGE || !io::stderr().is_terminal() || (busy_stdout && io::stdout().is_terminal()) {
        return Ok(Box::new(file));
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")
        .map_err(io::Error::other)?;
    Ok(Box::new(
        ProgressBar::new(len)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear)
            .wrap_read(file),
    ))
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut reader: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    reader.by_ref().take(SNIFFED).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}
