//! What each release showed and wrote still works. `testdata/README.md` says what to do when it does not.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use ibpack::golden::Golden;
use ibpack::inspect;
use ibpack::packet::Link;
use ibpack::schema::Schema;
use ibpack::table::Layout;
use ibpack_testkit::releases::{self, Block, files, read};
use serde_json::Value as Json;

const PROGRAM: &str = env!("CARGO_BIN_EXE_ibpack");
const ADVICE: &str = "Mend the break, or list it in CHANGELOG.md and testdata/releases/breaks.txt.";

/// Makes the current folder a fresh one with the files that the examples name.
fn enter_scratch_folder() {
    static ENTERED: LazyLock<()> = LazyLock::new(|| {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        for path in files("inputs") {
            fs::copy(&path, folder.join(path.file_name().unwrap())).unwrap();
        }
        std::env::set_current_dir(folder).unwrap();
    });
    LazyLock::force(&ENTERED);
}

#[allow(dead_code, clippy::all, reason = "the examples stay as they were released")]
mod rust {
    use super::enter_scratch_folder;

    ibpack_testkit::released_examples!();
}

#[cfg(unix)]
#[test]
fn command_lines_run_and_print_what_their_consoles_show() {
    enter_scratch_folder();
    let mut wrong = Vec::new();
    let mut count = 0;
    for page in releases::pages().unwrap() {
        for Block { line, language, code } in page.blocks() {
            let prompt = if language == "sh" { "" } else { "$ " };
            let commands = code.lines().filter_map(|line| line.strip_prefix(prompt));
            for command in
                commands.filter(|it| it.starts_with("ibpack ") || it.contains("| ibpack"))
            {
                let script = format!("ibpack() {{ \"$PROGRAM\" \"$@\"; }}\n{command}");
                let mut shell = Command::new("sh");
                let run = shell.args(["-c", &script]).env("PROGRAM", PROGRAM).env("NO_COLOR", "1");
                let output = run.stdin(Stdio::null()).output().unwrap();
                let printed = String::from_utf8_lossy(&output.stdout);
                let shown = code.split_once('\n').unwrap().1;
                if !output.status.success() || (language == "console" && printed != shown) {
                    let notes = String::from_utf8_lossy(&output.stderr);
                    let place = format!("{}:{line}", page.name);
                    wrong
                        .push(format!("{place}: {command}\n{}\n{printed}{notes}\n", output.status));
                }
                count += 1;
            }
        }
    }
    assert!(wrong.is_empty(), "{}{ADVICE}", wrong.concat());
    assert!(count >= 19, "only {count} commands were found");
}

#[test]
fn each_command_still_takes_the_flags_of_its_synopsis() {
    let pages = releases::pages().unwrap();
    let pages = pages.iter().filter(|page| page.name.ends_with("command-line.md"));
    let cells = pages.flat_map(|page| page.text.lines()).filter_map(|it| it.strip_prefix("| `"));
    let mut count = 0;
    for synopsis in cells.map(|cell| cell.split('`').next().unwrap()) {
        let mut words = synopsis.split([' ', '[', ']']);
        let Some(command) = words.next().filter(|word| !word.starts_with('-')) else { continue };
        for flag in words.filter(|word| word.starts_with('-')) {
            // The help comes only once all that is before it has been understood.
            let takes_a_value = !synopsis.contains(&format!("{flag}]")) && !synopsis.contains('|');
            let value = if flag == "--queue" { "rc" } else { "1" };
            let mut run = Command::new(PROGRAM);
            run.args([command, flag]).args(takes_a_value.then_some(value)).arg("--help");
            let notes = String::from_utf8(run.output().unwrap().stderr).unwrap();
            assert!(notes.is_empty(), "ibpack {command} {flag}: {notes}{ADVICE}");
            count += 1;
        }
    }
    assert!(count >= 28, "only {count} flags were found");
}

#[test]
fn the_changelog_lists_each_break() {
    let changelog = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("CHANGELOG.md"));
    for entry in releases::breaks() {
        let release = entry.page.split('/').next().unwrap();
        let since =
            changelog.split(&format!("\n## {release}")).next().unwrap().replace("\n  ", " ");
        let words = entry.changelog;
        assert!(
            !words.is_empty() && since.contains(&words),
            "breaks.txt changes {}, but CHANGELOG.md does not say `{words}` above {release}",
            entry.page
        );
    }
}

/// The records of a golden file, read by the rules of version 1 and without the library.
fn records_in(text: &str) -> Vec<Vec<u8>> {
    let records = text.split("\n\n").map(|record| {
        let words = record.lines().flat_map(|line| line.split('#').next().unwrap().split(' '));
        let pairs = words.filter(|word| !word.is_empty());
        Vec::from_iter(pairs.map(|pair| u8::from_str_radix(pair, 16).unwrap()))
    });
    records.filter(|record| !record.is_empty()).collect()
}

#[test]
fn golden_files_open_whole() {
    let paths = files("golden");
    assert!(paths.len() >= 9);
    for path in paths {
        let text = read(&path);
        let golden = match text.lines().nth(1).unwrap().split_once(": ").unwrap() {
            ("# link", name) => Golden::packets(Link::from_name(name).unwrap()),
            (_, name) => Golden::table(inspect::layout(name).unwrap()),
        };
        let golden = golden.bless(false);
        let mut records = records_in(&text);
        golden.assert(&path, &records);
        *records.last_mut().unwrap().last_mut().unwrap() ^= 1;
        assert!(golden.check(&path, &records).is_err(), "{}: its end is not read", path.display());
    }
}

#[track_caller]
fn assert_has_fields(layout: &Layout<'_>, table: &Json) {
    assert_eq!(table["size"], layout.size(), "{}", table["name"]);
    for field in table["fields"].as_array().unwrap() {
        let row = layout.row(field["name"].as_str().unwrap()).map(|row| &layout.fields()[row]);
        let is_same =
            row.is_some_and(|it| field["offset"] == it.offset() && field["width"] == it.width());
        assert!(is_same, "{} has lost {field}", table["name"]);
    }
}

fn assert_opens_whole(line: &str) {
    // A file may not give a table the name of one that is built in.
    let renamed = line.replacen(r#"{"name":""#, r#"{"name":"old_"#, 1);
    let mut schema = Schema::default();
    assert_eq!(schema.load("old.jsonl", renamed.as_bytes()).unwrap(), [""; 0]);
    let layout = schema.layout(schema.names().next().unwrap()).unwrap();
    assert_has_fields(layout, &serde_json::from_str(line).unwrap());
}

#[test]
fn json_tables_open_whole_and_built_in_ones_keep_their_fields() {
    let paths = files("tables");
    assert!(paths.len() >= 2);
    for path in paths {
        for line in read(&path).lines() {
            assert_opens_whole(line);
            if path.ends_with("built-in.jsonl") {
                let table: Json = serde_json::from_str(line).unwrap();
                let name = table["name"].as_str().unwrap();
                assert_has_fields(inspect::layout(name).expect(name), &table);
            }
        }
    }
    for page in releases::pages().unwrap() {
        let blocks = page.blocks().into_iter().filter(|block| block.language == "json");
        blocks.for_each(|block| assert_opens_whole(block.code));
    }
}
