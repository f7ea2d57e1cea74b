//! A wrong table or dialect does not compile. Each file of `tests/ui` gives its errors after `//~`.
//!
//! The files are compiled against the library that cargo has just built. trybuild would first check that
//! library and all its dependencies a second time.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ibpack_testkit::releases::{entries, read};

use crate::support::{json_lines, testdata};

/// The builds for other features or by other compilers lie beside ours, but none is from later source.
fn libraries_newest_first() -> Vec<PathBuf> {
    let mut paths = entries(env::current_exe().unwrap().parent().unwrap());
    paths.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libibpack-") && name.ends_with(".rlib")
    });
    paths.sort_by_key(|path| Reverse(fs::metadata(path).unwrap().modified().unwrap()));
    paths
}

/// `None` if another compiler has built the library.
fn errors_of(source: &Path, library: &Path) -> Option<Vec<String>> {
    let scratch = tempfile::tempdir().unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--emit=metadata", "--error-format=json"]).arg(source);
    rustc.arg(format!("--extern=ibpack={}", library.display()));
    rustc.arg("-L").arg(library.parent().unwrap()).arg("--out-dir").arg(scratch.path());
    let mut errors = json_lines(&String::from_utf8(rustc.output().unwrap().stderr).unwrap());
    errors.retain(|it| it["level"] == "error" && !it["code"].is_null());
    let texts = errors.iter().map(|it| it["message"].as_str().unwrap());
    let texts = texts.map(|text| text.trim_start_matches("evaluation panicked: ").into());
    errors.iter().all(|it| it["code"]["code"] != "E0514").then(|| texts.collect())
}

#[test]
fn a_wrong_table_does_not_compile() {
    let sources = entries(testdata("../tests/ui"));
    assert!(sources.len() >= 11);
    let libraries = libraries_newest_first();
    for source in sources {
        let text = read(&source);
        let expected = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("//~ ")));
        assert!(!expected.is_empty());
        let errors = libraries.iter().find_map(|library| errors_of(&source, library));
        assert_eq!(errors.unwrap(), expected, "{}", source.display());
    }
}
