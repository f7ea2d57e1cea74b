//! Files that appear whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::cli::output::{BUFFER, Stdout};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;
/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// The temporary file, where the handler of Ctrl-C can remove it.
static TEMPORARY: Mutex<Option<TempPath>> = Mutex::new(None);

fn temporary() -> MutexGuard<'static, Option<TempPath>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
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

/// An OUTPUT. Until [`commit`](Self::commit), a regular file of that name stays as it was.
pub struct OutputFile {
    writer: BufWriter<Encoder>,
    pending: Option<Pending>,
}

/// A temporary file, which is removed unless it has taken its target's place.
struct Pending {
    file: File,
    target: PathBuf,
    has_targets_owner: bool,
}

impl OutputFile {
    pub fn create(path: &Path, stdout: &Stdout) -> Result<Self> {
        Self::open(path, stdout).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open(path: &Path, stdout: &Stdout) -> Result<Self> {
        let (existing, descriptor) = (fs::metadata(path).ok(), descriptor(path));
        let (out, pending): (Box<dyn Write>, _) = if path == Path::new("-") || descriptor == Some(1)
        {
            (Box::new(stdout.raw()), None)
        } else if descriptor.is_some()
            || existing.as_ref().is_some_and(|existing| !existing.is_file())
        {
            (Box::new(File::options().append(descriptor.is_some()).write(true).open(path)?), None)
        } else {
            let pending = Pending::beside(path, existing.as_ref())?;
            (Box::new(pending.file.try_clone()?), Some(pending))
        };
        let encoder = match path.extension() {
            Some(extension) if extension == "gz" => {
                Encoder::Gzip(GzEncoder::new(out, Compression::default()))
            }
            _ => Encoder::Plain(out),
        };
        // A pipe or a device may be read while it is being written.
        let buffer = if pending.is_some() { BUFFER } else { 0 };
        Ok(Self { writer: BufWriter::with_capacity(buffer, encoder), pending })
    }

    pub fn commit(self) -> Result<()> {
        match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
            Encoder::Plain(mut out) => out.flush()?,
            Encoder::Gzip(out) => out.finish()?.flush()?,
        }
        let Some(mut pending) = self.pending else { return Ok(()) };
        pending.commit().with_context(|| format!("cannot write {}", pending.target.display()))
    }
}

impl Pending {
    fn beside(path: &Path, existing: Option<&Metadata>) -> Result<Self> {
        // Renaming over a symbolic link would replace the link and not its file.
        let new = || fs::read_link(path).map_or(path.into(), |to| path.with_file_name("").join(to));
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(new()))?;
        ctrlc::set_handler(|| {
            let mut held = temporary();
            held.take();
            std::process::exit(INTERRUPTED);
        })?;
        let mut held = temporary();
        let folder = target.parent().unwrap_or(&target);
        let new = tempfile::Builder::new()
            .prefix(".ibpack")
            .make_in(folder, |path| File::create_new(path))?;
        let (file, path) = new.into_parts();
        let has_targets_owner = existing.is_none_or(|existing| take_owner(&file, existing));
        existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
        *held = Some(path);
        Ok(Self { file, target, has_targets_owner })
    }

    fn commit(&mut self) -> io::Result<()> {
        self.file.sync_all()?;
        // Ctrl-C waits for this, so that it cannot leave half a file.
        let mut held = temporary();
        if self.has_targets_owner {
            return held.take().map_or(Ok(()), |path| Ok(path.persist(&self.target)?));
        }
        // Only root can give a file away, so another user's file is filled and not replaced.
        self.file.rewind()?;
        let mut target = File::create(&self.target)?;
        io::copy(&mut self.file, &mut target).and_then(|_| target.sync_all())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        temporary().take();
    }
}

#[cfg(unix)]
fn take_owner(file: &File, from: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(file, Some(from.uid()), Some(from.gid())).is_ok()
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &Metadata) -> bool {
    true
}

/// The number of the open file that a path such as `/dev/stdout` stands for. The file behind it
/// belongs to whoever opened it, and may be a log that is being added to.
fn descriptor(path: &Path) -> Option<u32> {
    let links = std::iter::successors(std::path::absolute(path).ok(), |link| {
        Some(link.parent()?.join(fs::read_link(link).ok()?))
    });
    let own = fs::canonicalize("/dev/fd").ok()?;
    let is_own = |link: &PathBuf| {
        link.parent().and_then(|folder| fs::canonicalize(folder).ok()).as_ref() == Some(&own)
    };
    links.take(MAX_LINKS).find(is_own)?.file_name()?.to_str()?.parse().ok()
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
