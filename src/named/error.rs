//! Why a name or a value was refused.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No field, table or code has the name, or it cannot be used here.
    Name,
    /// The value cannot be read, or does not fit its field.
    Value,
    /// The packet lacks the header, or cannot be made as asked.
    Packet,
}

/// Why a name or a value was refused. It displays as the field and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The same error, as the reason for `context`.
    #[doc(hidden)]
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The sort of error.
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::new(ErrorKind::Packet, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// An error of this kind, with a message as for `format!`.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::named::Error::new($crate::named::ErrorKind::$kind, format_args!($($message)*))
    };
}

/// Returns such an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            return Err($crate::named::error::error!($($error)*));
        }
    };
}

pub(super) use {error, require};
