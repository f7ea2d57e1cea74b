//! The manuals in `testdata/releases`, with the upgrades that `breaks.txt` lists.

use std::fs;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/releases");

/// One entry of the list.
pub struct Break {
    pub page: String,
    /// Words by which the changelog's entry is found.
    pub changelog: String,
    old: String,
    new: String,
}

pub struct Page {
    /// Such as `0.2.0/docs/logs.md`.
    pub name: String,
    pub text: String,
}

/// A fenced block of a page.
pub struct Block<'a> {
    pub line: usize,
    pub language: &'a str,
    pub code: &'a str,
}

/// The files and folders in a folder, in order, or none if it is not there.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths
}

/// What each release has in its folder of this name.
pub fn files(folder: &str) -> Vec<PathBuf> {
    entries(FOLDER).iter().flat_map(|release| entries(release.join(folder))).collect()
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

pub fn breaks() -> Vec<Break> {
    let list = read(Path::new(FOLDER).join("breaks.txt"));
    let entries = list.split("\n\n").filter_map(|entry| {
        let marked = |mark| Vec::from_iter(entry.lines().filter_map(|it| it.strip_prefix(mark)));
        Some(Break {
            page: entry.lines().find(|line| !line.is_empty() && !line.starts_with('#'))?.into(),
            changelog: marked("changelog: ").concat(),
            old: marked("- ").join("\n"),
            new: marked("+ ").join("\n"),
        })
    });
    entries.collect()
}

/// Every page, upgraded, or else the entry of the list that changes nothing.
pub fn pages() -> Result<Vec<Page>, String> {
    let mut paths = [files(""), files("docs")].concat();
    paths.retain(|path| path.extension().is_some_and(|it| it == "md"));
    let mut pages = Vec::from_iter(paths.iter().map(|path| Page {
        name: path.strip_prefix(FOLDER).unwrap().to_string_lossy().replace('\\', "/"),
        text: read(path),
    }));
    for Break { page, old, new, .. } in breaks() {
        let found = pages.iter_mut().find(|it| it.name == page && it.text.contains(&old));
        match found {
            Some(page) if !old.is_empty() => page.text = page.text.replace(&old, &new),
            _ => return Err(format!("testdata/releases/breaks.txt: {page} does not have `{old}`")),
        }
    }
    Ok(pages)
}

impl Page {
    pub fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = Vec::new();
        let mut line = 1;
        for (index, part) in self.text.split("```").enumerate() {
            if index % 2 == 1 {
                let (language, code) = part.split_once('\n').unwrap_or_default();
                blocks.push(Block { line, language, code });
            }
            line += part.matches('\n').count();
        }
        blocks
    }
}
