//! A wrong table or dialect does not compile. Each file of `tests/ui` gives its errors after `//~`.
//!
//! The files are compiled against the library that cargo has just built. trybuild would first check that
//! library and all its dependencies a second time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ibpack_testkit::releases::{entries, read};

use crate::support::{json_lines, testdata};

/// The builds for other features lie beside it, but none is from later source than the newest.
fn newest_library(folder: &Path) -> PathBuf {
    let libraries = entries(folder).into_iter().filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libibpack-") && name.ends_with(".rlib")
    });
    libraries.max_by_key(|path| fs::metadata(path).unwrap().modified().unwrap()).unwrap()
}

fn errors_of(source: &Path) -> Vec<String> {
    let program = env::current_exe().unwrap();
    let (libraries, scratch) = (program.parent().unwrap(), tempfile::tempdir().unwrap());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--emit=metadata", "--error-format=json"]).arg(source);
    rustc.arg(format!("--extern=ibpack={}", newest_library(libraries).display()));
    rustc.arg("-L").arg(libraries).arg("--out-dir").arg(scratch.path());
    let messages = json_lines(&String::from_utf8(rustc.output().unwrap().stderr).unwrap());
    let errors = messages.iter().filter(|it| it["level"] == "error");
    let texts = errors.map(|it| it["message"].as_str().unwrap());
    let texts = texts.filter(|text| !text.starts_with("aborting due to"));
    texts.map(|text| text.trim_start_matches("evaluation panicked: ").into()).collect()
}

#[test]
fn a_wrong_table_does_not_compile() {
    let sources = entries(testdata("../tests/ui"));
    assert!(sources.len() >= 11);
    for source in sources {
        let text = read(&source);
        let expected = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("//~ ")));
        assert!(!expected.is_empty());
        assert_eq!(errors_of(&source), expected, "{}", source.display());
    }
}
