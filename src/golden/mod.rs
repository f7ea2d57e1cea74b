//! Golden-packet regression tests: compare what your code produced with a committed file.
//!
//! ```no_run
//! use ibpack::golden::Golden;
//! use ibpack::packet::Link;
//!
//! # let frame: Vec<u8> = Vec::new();
//! Golden::packets(Link::Ethernet).ignore(["ipv4.id"]).assert("tests/golden/ack.hex", &frame);
//! ```
//!
//! Run the test once with `IBPACK_BLESS=1` to write the file. From then on, a change fails with
//! the names of the fields that differ.

mod render;

use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

pub use crate::compare::{Mismatch, Produced};

use crate::capture::{Options, Reader};
use crate::compare::{Comparison, Record, Subject};
use crate::file::{Format, Output};
use crate::packet::{Link, OwnedDialect};
use crate::table::Layout;
use crate::text::Marker;

const BLESS: &str = "IBPACK_BLESS";

/// How to compare bytes with a golden file. It is a [`Comparison`] whose expected side is that file.
#[derive(Clone, Debug)]
#[must_use = "nothing is compared until `assert` or `check` is called"]
pub struct Golden {
    comparison: Comparison,
    bless: bool,
}

impl From<Comparison> for Golden {
    /// Packets whose link the comparison does not give start with Ethernet.
    fn from(mut comparison: Comparison) -> Self {
        comparison.link.get_or_insert(Link::Ethernet);
        Self { comparison, bless: env::var_os(BLESS).is_some_and(|value| value == "1") }
    }
}

impl Golden {
    /// For frames that start with `link`. See [`Comparison::packets`].
    pub fn packets(link: Link) -> Self {
        Comparison::packets(link).into()
    }

    /// For the packed bytes of any table, such as `Deth::LAYOUT` or one of your own.
    pub fn table(layout: &Layout<'_>) -> Self {
        Comparison::table(layout).into()
    }

    /// Reads the packets in this dialect.
    pub fn dialect(self, dialect: impl Into<OwnedDialect>) -> Self {
        Self { comparison: self.comparison.dialect(dialect), ..self }
    }

    /// Passes over these fields. See [`Comparison::ignore`].
    pub fn ignore(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { comparison: self.comparison.ignore(names), ..self }
    }

    /// Compares these fields, such as `bth.psn`, as distances. See [`Comparison::relative`].
    pub fn relative(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { comparison: self.comparison.relative(names), ..self }
    }

    /// Compares each flow on its own, so that it does not matter how the directions interleave.
    pub fn by_flow(self) -> Self {
        Self { comparison: self.comparison.by_flow(), ..self }
    }

    /// Accepts a packet that is cut in a capture or a dump, if the part of it that is there matches.
    pub fn allow_unknown(self) -> Self {
        Self { comparison: self.comparison.allow_unknown(), ..self }
    }

    /// Says whether to write the file, whatever `IBPACK_BLESS` is.
    pub const fn bless(mut self, bless: bool) -> Self {
        self.bless = bless;
        self
    }

    /// Compares one packet, or a sequence of them, with the file at `path`. That is a golden file,
    /// a capture or any [text](crate::text).
    ///
    /// # Panics
    ///
    /// With the differences, whenever [`check`](Self::check) fails.
    #[track_caller]
    pub fn assert(&self, path: impl AsRef<Path>, produced: &(impl Produced + ?Sized)) {
        if let Err(mismatch) = self.check(path, produced) {
            panic!("{mismatch}");
        }
    }

    /// Like [`assert`](Self::assert), without the panic.
    ///
    /// Blessing writes the file unless it already matches, so ignored fields cause no churn. It
    /// writes only a file that is missing, is empty or has the golden marker, and so never replaces
    /// a capture or a dump from elsewhere.
    ///
    /// # Errors
    ///
    /// If the bytes differ, the file is missing or unreadable, a name is misspelt, nothing was
    /// produced, or a packet is empty, which a file cannot record.
    pub fn check(
        &self,
        path: impl AsRef<Path>,
        produced: &(impl Produced + ?Sized),
    ) -> Result<(), Mismatch> {
        let path = path.as_ref();
        let name = path.display().to_string().replace(char::is_control, "?");
        self.run(path, produced.records())
            .map_err(|it| Mismatch { report: format!("{name}: {it}"), ..it })
    }

    fn run(&self, path: &Path, actual: Vec<Record<'_>>) -> Result<(), Mismatch> {
        if let Some(index) = actual.iter().position(|record| record.bytes.is_empty()) {
            return Err(Mismatch::new(format_args!(
                "{} {} is empty",
                self.comparison.subject.noun(),
                index + 1
            )));
        }
        let compared = self.read(path, &actual).and_then(|expected| {
            self.comparison.check_as("differs (golden -> actual)", [expected, actual.records()])
        });
        let Err(mismatch) = compared else { return Ok(()) };
        // What would not pass against itself is no fault of the file's, and is never recorded.
        if let Err(misuse) =
            self.comparison.check_as("cannot be recorded", [actual.records(), actual.records()])
        {
            return Err(if mismatch.changes.is_empty() { misuse } else { mismatch });
        }
        let advice = match may_write(path) {
            Ok(()) if self.bless => {
                let written = self.write(path, &actual);
                return written
                    .map_err(|error| Mismatch::new(format_args!("cannot write: {error}")));
            }
            Ok(()) => format!("If what was produced is right, run with {BLESS}=1 to record it."),
            Err(reason) => format!("{reason}, so {BLESS}=1 leaves it alone."),
        };
        Err(Mismatch { report: format!("{mismatch}\n{advice}"), ..mismatch })
    }

    fn link(&self) -> Link {
        self.comparison.link.unwrap_or(Link::Ethernet)
    }

    fn marker(&self) -> Marker {
        match &self.comparison.subject {
            Subject::Packets(_) => Marker::Link(self.link()),
            Subject::Table(table) => Marker::Table(table.layout().name().into()),
        }
    }

    /// The records of the file.
    fn read(&self, path: &Path, actual: &[Record<'_>]) -> Result<Vec<Record<'static>>, Mismatch> {
        let subject = &self.comparison.subject;
        let options = match subject {
            Subject::Packets(dialect) => {
                Options::default().start(self.link()).dialect(dialect.clone())
            }
            Subject::Table(table) => {
                Options::default().table(table.layout()).dialect(OwnedDialect::STANDARD)
            }
        };
        let unreadable =
            |error| Mismatch::new(format_args!("cannot read the golden file: {error}"));
        let mut reader = Reader::open(path, options).map_err(unreadable)?;
        let ours = self.marker();
        let other = |theirs| {
            Mismatch::new(format_args!(
                "the file holds `{theirs}`, and the test has `{}`",
                name(&ours)
            ))
        };
        if let Some(theirs) = reader.marker().filter(|theirs| **theirs != ours) {
            return Err(other(name(theirs)));
        }
        let is_capture = reader.is_capture();
        let is_golden = reader.marker().is_some();
        // Real traffic has ARP and the like mixed in, which counts only if the test makes such frames.
        let skips_others =
            is_capture && actual.iter().all(|it| subject.find(self.link(), &it.bytes).is_some());
        let mut records = Vec::new();
        while let Some(frame) = reader.next_frame().map_err(unreadable)? {
            if skips_others && frame.verdict().is_none() {
                continue;
            }
            if is_capture && frame.link.map(Marker::Link).as_ref() != Ok(&ours) {
                return Err(other(
                    frame.link.map_or_else(|cause| cause.to_string(), |link| link.to_string()),
                ));
            }
            records.push(Record::of_frame(&frame, is_golden));
        }
        if is_capture && records.is_empty() {
            return Err(Mismatch::new("the capture holds no RDMA packet"));
        }
        Ok(records)
    }

    fn write(&self, path: &Path, records: &[Record<'_>]) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let mut out = Output::create(path)?;
        write!(out, "{}", self.marker())?;
        write!(
            out,
            "{}",
            render::Records { subject: &self.comparison.subject, link: self.link(), records }
        )?;
        out.commit()
    }
}

fn name(marker: &Marker) -> String {
    match marker {
        Marker::Link(link) => link.to_string(),
        Marker::Table(name) => name.clone(),
    }
}

/// Blessing destroys nothing that it did not write itself, and writes no file whose name would mislead.
fn may_write(path: &Path) -> Result<(), &'static str> {
    let is_ours = match fs::read(path) {
        Ok(bytes) => {
            let reader = Reader::new(&bytes[..], Options::default());
            bytes.trim_ascii().is_empty() || reader.is_ok_and(|reader| reader.marker().is_some())
        }
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    if !is_ours {
        return Err("This file has no golden marker of version 1");
    }
    match Format::named_by(path) {
        None | Some(Format::Text) => Ok(()),
        Some(_) => Err("A golden file is hex, and this name says otherwise"),
    }
}
