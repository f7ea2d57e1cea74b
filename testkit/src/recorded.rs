//! Output that has no independent source, and may change only on purpose.

use std::{env, fs};

/// Compares the text with that file of `testdata/recorded`, which `IBPACK_BLESS=1` writes.
#[track_caller]
pub fn assert_recorded(name: &str, text: &str) {
    let path = format!("{}/../testdata/recorded/{name}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("IBPACK_BLESS").is_some_and(|it| it == "1") {
        fs::write(&path, text).unwrap();
    }
    let recorded = fs::read_to_string(&path).unwrap();
    for (number, (old, new)) in (1..).zip(recorded.lines().zip(text.lines())) {
        assert_eq!(old, new, "{path}:{number}: if this is meant, run with IBPACK_BLESS=1");
    }
    assert_eq!(recorded.lines().count(), text.lines().count(), "{path}");
}
