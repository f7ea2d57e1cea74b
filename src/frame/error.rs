//! The error of every reader and writer.

use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused. It displays as the place and the cause.
#[derive(Debug)]
pub struct Error {
    line: Option<u64>,
    cause: String,
    source: Option<io::Error>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into(), source: None }
    }

    pub(crate) fn at(line: u64, cause: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }

    /// The same error, as the reason for `context`.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self { cause: format!("{context}: {}", self.cause), ..self }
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
        Self { line: None, cause: error.to_string(), source: Some(error) }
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
