//! Makes the Rust examples of the released manuals into one macro, so that they compile as one program.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "src/releases.rs"]
mod releases;

use std::path::Path;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed={}", releases::FOLDER);
    let tests = match releases::pages() {
        Ok(pages) => pages.iter().map(tests_of).collect(),
        Err(message) => format!("compile_error!({message:?});"),
    };
    let source = format!(
        "/// A test for each example, which first calls `enter_scratch_folder`.\n\
         #[macro_export]\nmacro_rules! released_examples {{ () => {{\n{tests}}} }}\n"
    );
    let folder = env::var("OUT_DIR").unwrap();
    fs::write(Path::new(&folder).join("released_examples__see_breaks_txt.rs"), source).unwrap();
}

fn tests_of(page: &releases::Page) -> String {
    let name = page.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
    let blocks = page.blocks().into_iter();
    let examples = blocks.filter(|block| matches!(block.language, "rust" | "rust,no_run"));
    let tests = examples.map(|releases::Block { line, code, .. }| {
        // This is how rustdoc tells an example that uses `?`.
        let result = if code.ends_with("(())\n") { "Result<(), impl std::fmt::Debug>" } else { "()" };
        format!(
            "#[test]\nfn v{name}_line_{line}() -> {result} {{\nenter_scratch_folder();\n{code}}}\n\n"
        )
    });
    tests.collect()
}
