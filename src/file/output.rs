//! Where bytes go: a regular file that is replaced whole, or a stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::format::{is_gzipped, refuse_other_compression};
use super::replacement::{Replacement, links};

const BUFFER: usize = 64 << 10;

enum Encoder {
    Plain(Box<dyn Write>),
    Gzip(GzEncoder<Box<dyn Write>>),
}

/// Until [`commit`](Self::commit), a regular file of the same name stays as it was.
pub struct Output {
    writer: BufWriter<Encoder>,
    replacement: Option<Replacement>,
}

impl Output {
    /// A name that ends in `.gz` is compressed. A pipe or a device is written to directly.
    pub fn create(path: &Path) -> io::Result<Self> {
        refuse_other_compression(path)?;
        let is_open = Self::descriptor(path).is_some();
        let mut replacement = None;
        let file = if is_open || fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            File::options().append(is_open).write(true).open(path)?
        } else {
            replacement.insert(Replacement::begin(path)?).file.as_file().try_clone()?
        };
        // A pipe or a device may be read while it is being written.
        let buffer = if replacement.is_some() { BUFFER } else { 0 };
        Ok(Self { writer: BufWriter::with_capacity(buffer, Encoder::new(path, file)), replacement })
    }

    /// Something that is open already, and does its own buffering.
    pub fn stream(out: impl Write + 'static) -> Self {
        let writer = BufWriter::with_capacity(0, Encoder::Plain(Box::new(out)));
        Self { writer, replacement: None }
    }

    /// The same for a file that stores its bytes as they come, and so is compressed here if its name says so.
    pub fn named_stream(path: &Path, out: impl Write + 'static) -> io::Result<Self> {
        refuse_other_compression(path)?;
        Ok(Self { writer: BufWriter::with_capacity(0, Encoder::new(path, out)), replacement: None })
    }

    /// The number of the open file that a path such as `/dev/stdout` stands for. The file behind it
    /// belongs to whoever opened it, and may be a log that is being added to.
    pub(crate) fn descriptor(path: &Path) -> Option<u32> {
        let own = fs::canonicalize("/dev/fd").ok()?;
        let is_own = |link: &PathBuf| {
            link.parent().and_then(|folder| fs::canonicalize(folder).ok()).as_ref() == Some(&own)
        };
        links(path).find(is_own)?.file_name()?.to_str()?.parse().ok()
    }

    /// The file that holds the bytes meanwhile, for a program that has to clean up when it is ended.
    pub(crate) fn temporary(&self) -> Option<&Path> {
        self.replacement.as_ref().map(|replacement| replacement.file.path())
    }

    pub fn commit(self) -> io::Result<()> {
        match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
            Encoder::Plain(mut out) => out.flush()?,
            Encoder::Gzip(out) => out.finish()?.flush()?,
        }
        self.replacement.map_or(Ok(()), Replacement::commit)
    }
}

impl Encoder {
    fn new(path: &Path, out: impl Write + 'static) -> Self {
        match is_gzipped(path) {
            true => Self::Gzip(GzEncoder::new(Box::new(out), Compression::default())),
            false => Self::Plain(Box::new(out)),
        }
    }

    fn out(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(out) => out,
            Self::Gzip(out) => out,
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out().flush()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
