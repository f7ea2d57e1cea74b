//! The error of every reader and writer.

use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading or writing failed. [`Error::io`] says how.
    Io,
    /// The input is damaged, or what was asked cannot be done with it.
    Invalid,
    /// The input is compressed, or in a version, that is not read.
    Unsupported,
    /// The input ends too early, or lacks some of its rows.
    Incomplete,
    /// A stated limit is exceeded.
    TooLong,
    /// The text holds no data.
    NoData,
    /// A digit is `x`, `z` or `?`, as a simulator shows a value that it does not know.
    UnknownDigit,
    /// The text could hold a packet, in a spelling that is not read.
    UnknownForm,
    /// The text can be read in two ways, and no option says which is meant.
    Ambiguous,
    /// The bytes of each word are or may be in the other order. `Options::lsb_first` settles it.
    WordOrder,
    /// A frame fits two links. `Options::start` settles it.
    UnknownLink,
}

impl ErrorKind {
    pub(crate) fn error(self, cause: impl Into<String>) -> Error {
        Error { kind: self, line: None, cause: cause.into(), source: None }
    }

    pub(crate) fn at(self, line: u64, cause: impl Into<String>) -> Error {
        Error { line: Some(line), ..self.error(cause) }
    }
}

/// Why an input was refused. It displays as the place and the cause.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    line: Option<u64>,
    cause: String,
    source: Option<io::Error>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        ErrorKind::Invalid.error(cause)
    }

    pub(crate) fn at(line: u64, cause: impl Into<String>) -> Self {
        ErrorKind::Invalid.at(line, cause)
    }

    pub(crate) fn without_source(&self) -> Self {
        Self { cause: self.cause.clone(), source: None, ..*self }
    }

    /// The same error, as the reason for `context`.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { cause: format!("{context}: {}", self.cause), ..self }
    }

    /// The sort of error.
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of text that is at fault, counted from 1.
    pub const fn line(&self) -> Option<u64> {
        self.line
    }

    /// The failure to read or write, if that is the cause.
    pub const fn io(&self) -> Option<&io::Error> {
        self.source.as_ref()
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self { kind: ErrorKind::Io, line: None, cause: error.to_string(), source: Some(error) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// A piece of the input, short and safe enough to print.
pub(crate) fn quote(text: &str) -> String {
    let shown: String = text.chars().take(24).flat_map(char::escape_debug).collect();
    let more = if text.chars().nth(24).is_some() { "..." } else { "" };
    format!("`{shown}{more}`")
}
