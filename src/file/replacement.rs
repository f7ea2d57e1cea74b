//! Replaces a regular file in one step.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// A new file beside its target. It is removed unless it is committed.
pub(super) struct Replacement {
    pub(super) file: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    pub(super) fn begin(path: &Path) -> io::Result<Self> {
        // Renaming over a symbolic link would replace the link and not its file.
        let target = links(path).last().ok_or(io::ErrorKind::InvalidInput)?;
        // Renaming asks only the folder for leave, so a file that is read-only has to be asked too.
        let existing = match File::options().append(true).open(&target) {
            Ok(file) => Some(file.metadata()?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let folder = target.parent().unwrap_or(&target);
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().prefix(".ibpack").make_in(folder, create)?;
        if let Some(existing) = existing {
            take_owner(file.as_file(), &existing);
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self { file, target })
    }

    pub(super) fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        Ok(self.file.persist(&self.target).map(drop)?)
    }
}

/// The path, and then each that it leads to.
pub(super) fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(std::path::absolute(path).ok(), follow).take(MAX_LINKS)
}

/// Only root can give a file away, so anyone else keeps no more than the group.
#[cfg(unix)]
fn take_owner(file: &File, from: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let group = Some(from.gid());
    let _ = fchown(file, Some(from.uid()), group).or_else(|_| fchown(file, None, group));
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &Metadata) {}
