//! Why a dialect cannot be made.

use crate::{Error, ErrorKind};

/// An error that still lacks its names, since those may be borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Refusal<'a> {
    error: Error,
    header: &'a &'a str,
    /// A field, or the text of a condition.
    field: &'a &'a str,
}

impl<'a> Refusal<'a> {
    pub(super) const fn new(kind: ErrorKind, header: &'a &'a str) -> Self {
        Self { error: Error::new(kind, &""), header, field: &"" }
    }

    pub(super) const fn lengths(self, found: usize, expected: usize) -> Self {
        Self { error: self.error.lengths(found, expected), ..self }
    }

    pub(super) const fn in_field(self, field: &'a &'a str) -> Self {
        Self { field, ..self }
    }

    #[cfg(feature = "owned")]
    pub(super) fn into_lasting_error(self) -> Error {
        use crate::error::lasting_name;
        self.error.in_header(lasting_name(self.header)).in_field(lasting_name(self.field))
    }

    /// The message for the compiler.
    pub const fn complaint(self, dialect: &str) -> crate::table::Complaint {
        let kind = self.error.kind();
        let separator = match kind.is_in_condition() {
            true => "?",
            false if self.field.is_empty() => "",
            false => ".",
        };
        let cause = kind.dialect_fault();
        let parts = ["dialect `", dialect, "`: ", self.header, separator, self.field, ": ", cause];
        crate::table::Complaint::of(&parts)
    }
}

impl Refusal<'static> {
    pub(super) const fn into_error(self) -> Error {
        self.error.in_header(self.header).in_field(self.field)
    }
}
