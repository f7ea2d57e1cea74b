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

mod produced;
mod render;

use std::fmt::{self, Write};
use std::path::Path;
use std::{env, fs, io};

pub use produced::Produced;

use crate::capture::{Options, Reader};
use crate::flow::{Change, Comparison};
use crate::inspect::{FieldName, Ignore, Sections};
use crate::packet::{Dialect, Link, Packet};
use crate::table::Layout;
use crate::text::Marker;
use crate::tunnel;

const BLESS: &str = "IBPACK_BLESS";

#[derive(Clone, Copy, Debug)]
enum Kind {
    Packets(Link, &'static Dialect),
    Table(&'static Layout<'static>),
}

impl Kind {
    fn marker(self) -> Marker {
        match self {
            Self::Packets(link, _) => Marker::Link(link),
            Self::Table(layout) => Marker::Table(layout.name().into()),
        }
    }

    fn sections(self, bytes: &[u8]) -> Sections<'_> {
        match self {
            Self::Packets(link, dialect) => tunnel::find(dialect, link, bytes)
                .map_or_else(|_| Sections::of_frame(link, bytes), Sections::from),
            Self::Table(layout) => Sections::of_table(layout, bytes),
        }
    }

    fn packet(self, bytes: &[u8]) -> Option<Packet<'_>> {
        let Self::Packets(link, dialect) = self else { return None };
        tunnel::find(dialect, link, bytes).ok().map(|inner| inner.packet())
    }

    const fn noun(self) -> &'static str {
        match self {
            Self::Packets(..) => "packet",
            Self::Table(_) => "record",
        }
    }
}

/// How to compare bytes with a golden file.
#[derive(Clone, Debug)]
#[must_use = "nothing is compared until `assert` or `check` is called"]
pub struct Golden {
    kind: Kind,
    ignore: Vec<String>,
    relative: Vec<String>,
    by_flow: bool,
    bless: bool,
}

impl Golden {
    /// For frames that start with `link`. A packet in a tunnel is compared by its fields, and so is
    /// what is around it.
    pub fn packets(link: Link) -> Self {
        Self::new(Kind::Packets(link, Dialect::STANDARD))
    }

    /// For the packed bytes of any table, such as `Deth::LAYOUT` or one of your own.
    pub fn table(layout: &Layout<'_>) -> Self {
        Self::new(Kind::Table(layout.to_static()))
    }

    /// Reads the packets in this dialect.
    pub const fn dialect(mut self, dialect: &'static Dialect) -> Self {
        if let Kind::Packets(_, own) = &mut self.kind {
            *own = dialect;
        }
        self
    }

    fn new(kind: Kind) -> Self {
        Self {
            kind,
            ignore: Vec::new(),
            relative: Vec::new(),
            by_flow: false,
            bless: env::var_os(BLESS).is_some_and(|value| value == "1"),
        }
    }

    /// Passes over these fields, and over the checksums that follow from them as long as those stay
    /// right. [`Ignore`] lists the names that there are.
    pub fn ignore(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignore.extend(names.into_iter().map(Into::into));
        self
    }

    /// Compares these fields, such as `bth.psn`, as a distance from their flow's first value. A rerun with
    /// other starting PSNs then matches, and a skipped PSN still shows.
    pub fn relative(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.relative.extend(names.into_iter().map(Into::into));
        self
    }

    /// Compares each flow on its own, so that it does not matter how the directions interleave.
    pub const fn by_flow(mut self) -> Self {
        self.by_flow = true;
        self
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
    /// If the bytes differ, the file is missing or unreadable, a name to ignore is misspelt, or a
    /// packet is empty, which a file cannot record.
    pub fn check(
        &self,
        path: impl AsRef<Path>,
        produced: &(impl Produced + ?Sized),
    ) -> Result<(), Mismatch> {
        let path = path.as_ref();
        let name = path.display().to_string().replace(char::is_control, "?");
        let mut changes = Vec::new();
        let result = self.run(path, &produced.records(), &mut changes);
        result.map_err(|cause| Mismatch { report: format!("{name}: {cause}"), changes })
    }

    fn relative_fields(&self) -> Result<Vec<FieldName>, String> {
        let fields = self.relative.iter().map(|name| {
            let field = match self.kind {
                Kind::Packets(_, dialect) => FieldName::parse_in(dialect, name),
                Kind::Table(_) => None,
            };
            let unknown =
                || format!("cannot make `{name}` relative: no packet has such an integer field");
            field.filter(|field| !field.field().is_bytes()).ok_or_else(unknown)
        });
        fields.collect()
    }

    fn run(&self, path: &Path, actual: &[&[u8]], changes: &mut Vec<Change>) -> Result<(), String> {
        let names: Vec<&str> = self.ignore.iter().map(String::as_str).collect();
        let ignore = match self.kind {
            Kind::Packets(_, dialect) => Ignore::in_dialect(dialect, &names),
            Kind::Table(layout) => Ignore::in_table(layout, &names),
        };
        let ignore = ignore.map_err(|unknown| {
            format!("cannot ignore `{}`: there is no such field", names[unknown.index])
        })?;
        if let Some(index) = actual.iter().position(|bytes| bytes.is_empty()) {
            return Err(format!("{} {} is empty", self.kind.noun(), index + 1));
        }
        let comparison =
            Comparison { ignore, relative: &self.relative_fields()?, by_flow: self.by_flow };
        match self.compare(path, actual, &comparison, changes) {
            Err(cause) if !may_write(path) => Err(format!(
                "{cause}\nThis file has no golden marker of version 1, so {BLESS}=1 leaves it alone."
            )),
            Err(_) if self.bless => {
                self.write(path, actual).map_err(|error| format!("cannot write: {error}"))
            }
            Err(cause) => Err(format!(
                "{cause}\nIf what was produced is right, run with {BLESS}=1 to record it."
            )),
            Ok(()) => Ok(()),
        }
    }

    fn compare(
        &self,
        path: &Path,
        actual: &[&[u8]],
        comparison: &Comparison<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<(), String> {
        let expected = self.read(path, actual)?;
        let (noun, mut report) = (self.kind.noun(), String::new());
        let recorded = expected.len();
        if recorded != actual.len() {
            let _ = writeln!(report, "{noun}s: {recorded} -> {}", actual.len());
        }
        let old = Vec::from_iter(expected.iter().map(|bytes| self.kind.sections(bytes)));
        let new = Vec::from_iter(actual.iter().map(|bytes| self.kind.sections(bytes)));
        changes.extend(comparison.changes(&old, &new));
        for change in changes.iter() {
            // A packet goes by its number in the file, unless it is not there.
            let number = change.expected.or(change.actual).unwrap_or(0) + 1;
            let _ = write!(report, "{noun} {number}{change}");
        }
        if report.is_empty() {
            Ok(())
        } else {
            Err(format!("differs (golden -> actual)\n{}", report.trim_end()))
        }
    }

    /// The records of the file.
    fn read(&self, path: &Path, actual: &[&[u8]]) -> Result<Vec<Vec<u8>>, String> {
        let options = match self.kind {
            Kind::Packets(link, dialect) => Options::default().start(link).dialect(dialect),
            Kind::Table(layout) => Options::default().table(layout),
        };
        let unreadable = |error| format!("cannot read the golden file: {error}");
        let mut reader = Reader::open(path, options).map_err(unreadable)?;
        let (ours, is_capture) = (self.kind.marker(), reader.is_capture());
        let other =
            |theirs| Err(format!("the file holds `{theirs}`, and the test has `{}`", name(&ours)));
        if let Some(theirs) = reader.marker().filter(|theirs| **theirs != ours) {
            return other(name(theirs));
        }
        // Real traffic has ARP and the like mixed in, which counts only if the test makes such frames.
        let is_rdma = |bytes: &&[u8]| self.kind.packet(bytes).is_some();
        let skips_others = is_capture && actual.iter().all(is_rdma);
        let mut records: Vec<Vec<u8>> = Vec::new();
        while let Some(frame) = reader.next_frame().map_err(unreadable)? {
            if skips_others && frame.packet().is_none() {
                continue;
            }
            if is_capture && frame.link.map(Marker::Link).as_ref() != Ok(&ours) {
                return other(
                    frame.link.map_or_else(|cause| cause.to_string(), |link| link.to_string()),
                );
            }
            // What was read as a frame of its own is a trailer if the test's packet has one that long.
            let wanted = actual.get(records.len().wrapping_sub(1)).map_or(0, |bytes| bytes.len());
            match records.last_mut() {
                Some(last) if frame.is_adjoining && last.len() + frame.bytes.len() <= wanted => {
                    last.extend(frame.bytes)
                }
                _ => records.push(frame.bytes.into()),
            }
        }
        if is_capture && records.is_empty() {
            return Err("the capture holds no RDMA packet".into());
        }
        Ok(records)
    }

    fn write(&self, path: &Path, actual: &[&[u8]]) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        fs::write(path, render::File { kind: self.kind, records: actual }.to_string())
    }
}

fn name(marker: &Marker) -> String {
    match marker {
        Marker::Link(link) => link.to_string(),
        Marker::Table(name) => name.clone(),
    }
}

/// Whether blessing would destroy nothing that it did not write itself.
fn may_write(path: &Path) -> bool {
    match fs::read(path) {
        Ok(bytes) => {
            let reader = crate::text::Reader::new(&bytes[..], Options::default());
            bytes.trim_ascii().is_empty() || reader.is_ok_and(|reader| reader.marker().is_some())
        }
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// Why a golden check failed. It displays as the whole report.
#[derive(Clone, PartialEq, Eq)]
pub struct Mismatch {
    report: String,
    changes: Vec<Change>,
}

impl Mismatch {
    /// The packets that are missing, have been added or have changed. There is none if the check failed for
    /// another reason, such as a missing file.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

/// The same as `Display`, since a test that returns this error prints it in this form.
impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for Mismatch {}
