//! Standard output, and files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use clap::builder::styling::Style;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

const BUFFER: usize = 64 << 10;

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes bytes as lower-case hex with nothing between them.
pub fn write_hex(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    bytes.iter().try_for_each(|byte| out.write_all(&[digit(byte >> 4), digit(byte & 15)]))
}

pub fn write_hex_line(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    write_hex(out, bytes)?;
    out.write_all(b"\n")
}

pub struct Stdout {
    writer: BufWriter<Box<dyn Write>>,
    colour: bool,
}

impl Stdout {
    pub fn new() -> Self {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        // Without colour no codes are written, so there are none to strip.
        let stream: Box<dyn Write> = if colour {
            Box::new(anstream::stdout().lock())
        } else {
            Box::new(io::stdout().lock())
        };
        Self { writer: BufWriter::with_capacity(BUFFER, stream), colour }
    }

    pub fn style(&self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }
}

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

enum Encoder {
    Plain(Box<dyn Write>),
    Gzip(GzEncoder<Box<dyn Write>>),
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(out) => out.write(bytes),
            Self::Gzip(out) => out.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.flush(),
            Self::Gzip(out) => out.flush(),
        }
    }
}

/// An OUTPUT. Until [`commit`](Self::commit), a file of that name stays as it was.
pub struct OutputFile {
    writer: BufWriter<Encoder>,
    /// The temporary file and where it goes, unless the output is a pipe or a device.
    pending: Option<(File, TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let (out, pending): (Box<dyn Write>, _) = if path == Path::new("-") {
            (Box::new(io::stdout().lock()), None)
        } else if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            (Box::new(File::create(path)?), None)
        } else {
            // Renaming over a symbolic link would replace the link and not its file.
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = target.parent().unwrap_or(&target);
            let temporary = tempfile::Builder::new()
                .prefix(".ibpack")
                .make_in(folder, |path| File::create_new(path))?;
            let (file, temporary) = temporary.into_parts();
            if let Some(existing) = existing {
                file.set_permissions(existing.permissions())?;
            }
            (Box::new(file.try_clone()?), Some((file, temporary, target)))
        };
        let encoder = match path.extension() {
            Some(extension) if extension == "gz" => {
                Encoder::Gzip(GzEncoder::new(out, Compression::default()))
            }
            _ => Encoder::Plain(out),
        };
        Ok(Self { writer: BufWriter::with_capacity(BUFFER, encoder), pending })
    }

    pub fn commit(self) -> Result<()> {
        match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
            Encoder::Plain(mut out) => out.flush()?,
            Encoder::Gzip(out) => out.finish()?.flush()?,
        }
        if let Some((file, temporary, target)) = self.pending {
            file.sync_all()?;
            temporary
                .persist(&target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
        Ok(())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
