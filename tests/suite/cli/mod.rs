//! The command line, run as users run it.

mod batches;
mod cases;
mod commands;
mod conform;
mod containers;
mod files;
mod generate;
mod help;
mod hex_forms;
mod inputs;
mod logs;
mod mads;
mod manual;
mod pipes;
mod tools;
mod verdicts;

use std::path::Path;

use ibpack::capture::{Options, Reader, Writer};
use ibpack::packet::Link;

pub struct Run {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Runs the program with arguments that are split at spaces.
pub fn ibpack(arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
    ibpack_in(Path::new("."), arguments, stdin)
}

pub fn ibpack_in(folder: &Path, arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_ibpack"));
    command.current_dir(folder).env_remove("CLICOLOR_FORCE").args(arguments.split_whitespace());
    let output = command.write_stdin(stdin.as_ref()).output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> Vec<serde_json::Value> {
        crate::support::json_lines(self.text())
    }

    /// The output of a run that must have gone well.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.text().trim_end_matches('\n').into()
    }

    #[track_caller]
    pub fn fails_with(&self, message: &str) {
        assert!(
            self.status == 2 && self.stderr.contains(message),
            "status {}: {}",
            self.status,
            self.stderr
        );
    }
}

#[allow(dead_code, reason = "for the tests that need more features")]
pub fn frames_in(path: &Path) -> Vec<(Link, Vec<u8>)> {
    let (mut reader, mut frames) = (Reader::open(path, Options::default()).unwrap(), Vec::new());
    while let Some(frame) = reader.next_frame().unwrap() {
        frames.extend(frame.link.map(|link| (link, frame.bytes.to_vec())));
    }
    frames
}

pub fn write_capture(link: Link, frames: &[Vec<u8>]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), link).unwrap();
    for (micros, frame) in (0..).zip(frames) {
        writer.write(frame, std::time::Duration::from_micros(micros)).unwrap();
    }
    writer.into_inner()
}
