//! Why a file or a table cannot be used.

use std::fmt;

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file cannot be read.
    Io,
    /// The file or the table breaks a rule or a limit.
    Invalid,
    /// A struct of `pseudo_bit_t` needs [`Schema::bit_order`](super::Schema::bit_order).
    NoBitOrder,
    /// Nothing of this name has been read.
    NoSuchTable,
}

/// Why a file or a table cannot be used. It displays as the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        // Names come from the file, and must not steer a terminal.
        Self { kind, message: message.to_string().replace(char::is_control, "?") }
    }

    pub(super) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// The same error, with where it arose before its message.
    pub(super) fn within(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {self}"))
    }

    /// The cause.
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
