//! What a dialect says of one opcode.

use crate::header::optional::Leeway;
use crate::header::{Opcode, PayloadRule};
use crate::table::Layout;

/// What a dialect says of one opcode. [`dialect!`](crate::dialect) writes these for you, and
/// `OwnedDialect::with_definitions` takes them at run time.
///
/// A condition is `"table.field"`, which holds if that field is not 0, or `"table.field=value"`. The
/// value is a number or the name of one of the field's codes. The field is in the BTH or in an earlier
/// header of the list. If that header is absent, the condition does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Definition<'a> {
    pub(super) opcode: Opcode,
    pub(super) headers: &'a [(&'a Layout<'a>, Option<&'a str>)],
    pub(super) name: Option<&'a str>,
    pub(super) like: Option<Opcode>,
    pub(super) payload: Option<PayloadRule>,
    pub(super) leeway: &'a [(Leeway, Option<&'a str>)],
}

impl<'a> Definition<'a> {
    /// These headers, and no others, follow the BTH. One with a condition is there only if that holds.
    pub const fn new(opcode: Opcode, headers: &'a [(&'a Layout<'a>, Option<&'a str>)]) -> Self {
        Self { opcode, headers, name: None, like: None, payload: None, leeway: &[] }
    }

    /// Gives the opcode a name, which is shown and can be typed.
    pub const fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// The opcode does what this standard one does, and has its rule for the payload. Splitting a
    /// message and answering it look for such opcodes among those with the same top three bits.
    pub const fn like(self, standard: Opcode) -> Self {
        Self { like: Some(standard), ..self }
    }

    /// The payload has exactly this many bytes.
    pub const fn payload(self, len: u8) -> Self {
        Self { payload: Some(PayloadRule::Exactly(len)), ..self }
    }

    /// The opcode has each leeway, or has it if its condition holds. One that is listed with several
    /// conditions needs any of them.
    pub const fn allows(self, leeway: &'a [(Leeway, Option<&'a str>)]) -> Self {
        Self { leeway, ..self }
    }
}

/// The headers of one opcode, in the form in which the dialect was given them.
#[derive(Clone, Copy)]
pub(super) enum Headers<'a> {
    Plain(&'a [&'a Layout<'a>]),
    Conditional(&'a [(&'a Layout<'a>, Option<&'a str>)]),
}

impl<'a> Headers<'a> {
    pub(super) const fn len(self) -> usize {
        match self {
            Self::Plain(tables) => tables.len(),
            Self::Conditional(headers) => headers.len(),
        }
    }

    pub(super) const fn table(self, index: usize) -> Option<&'a Layout<'a>> {
        match self {
            Self::Plain(tables) if index < tables.len() => Some(tables[index]),
            Self::Conditional(headers) if index < headers.len() => Some(headers[index].0),
            _ => None,
        }
    }

    pub(super) const fn condition(self, index: usize) -> Option<&'a &'a str> {
        match self {
            Self::Conditional(headers) if index < headers.len() => headers[index].1.as_ref(),
            _ => None,
        }
    }
}
