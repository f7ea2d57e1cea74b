//! What a comparison finds.

use std::fmt;

use serde::Serialize;

use crate::named;

/// One packet that is missing, has been added, has changed or could be compared only in part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its index among the expected packets, unless it has been added.
    pub expected: Option<usize>,
    /// Its index among the actual packets, unless it is missing.
    pub actual: Option<usize>,
    /// What differs, if it is on both sides.
    pub differences: Vec<Difference>,
    /// Why a part of it could not be compared, as when a capture has cut it.
    pub unknown: Option<String>,
    /// What the packet is, if it is on one side only.
    #[serde(skip)]
    pub(super) summary: String,
    /// Its numbers among the frames of the two files.
    #[serde(skip)]
    pub(crate) frames: [Option<u64>; 2],
}

/// One field or part that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `bth.psn` or `payload`.
    pub name: String,
    /// The value as a dump shows it, unless the side has none. A relative one starts with its sign.
    pub expected: Option<String>,
    /// The same for the actual packet.
    pub actual: Option<String>,
    /// Whether it is a length or a checksum, which follows from other differences.
    #[serde(rename = "consequence")]
    pub is_consequence: bool,
    #[serde(skip)]
    pub(super) line: String,
}

impl Change {
    /// Its part of a report. A packet goes by its expected place, unless it has none.
    #[doc(hidden)]
    pub fn report(&self, noun: &str) -> String {
        format!("{noun} {}{self}", self.expected.or(self.actual).unwrap_or(0) + 1)
    }
}

/// What follows the packet's number in a report: that it is missing or added, or a line for each difference.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.expected, self.actual, &self.unknown) {
            (_, None, _) => writeln!(f, " is missing{}", self.summary),
            (None, ..) => writeln!(f, " is added{}", self.summary),
            (.., Some(reason)) if self.differences.is_empty() => {
                writeln!(f, " was compared only in part: {reason}")
            }
            _ => {
                writeln!(f, ":")?;
                let lines = self.differences.iter().map(|it| (&it.line, it.is_consequence));
                crate::inspect::write_lines(f, lines)
            }
        }
    }
}

/// Why two sequences could not be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A name to ignore or to make relative is misspelt, or would compare nothing.
    Name(named::Error),
    /// Both sides are empty.
    Nothing,
    /// The two sides are so far out of step that more than 2 GiB of one would have to be held.
    OutOfStep,
}

impl From<named::Error> for Error {
    fn from(error: named::Error) -> Self {
        Self::Name(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(error) => error.fmt(f),
            Self::Nothing => {
                f.write_str("there is nothing to compare; an iterator can be read only once")
            }
            Self::OutOfStep => {
                f.write_str("more than 2 GiB would have to be held to align the two")
            }
        }
    }
}

impl std::error::Error for Error {}

/// Why a check failed. It displays as the whole report.
#[derive(Clone, PartialEq, Eq)]
pub struct Mismatch {
    pub(crate) report: String,
    pub(crate) changes: Vec<Change>,
    pub(crate) refusal: Option<Error>,
}

impl From<Error> for Mismatch {
    fn from(error: Error) -> Self {
        Self { refusal: Some(error.clone()), ..Self::new(error) }
    }
}

impl Mismatch {
    pub(crate) fn new(report: impl fmt::Display) -> Self {
        Self { report: report.to_string(), changes: Vec::new(), refusal: None }
    }

    /// Why nothing was compared, if that is the caller's mistake.
    #[doc(hidden)]
    pub const fn refusal(&self) -> Option<&Error> {
        self.refusal.as_ref()
    }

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
