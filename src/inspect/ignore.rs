//! The names that a comparison passes over.

use core::fmt;

use super::FieldName;
use super::name::Label;
use super::sections::{ICRC, IPV4_OPTIONS, PAD, PAYLOAD, TRAILER, VCRC};
use crate::table::Layout;

/// A checked list of names for a [`Diff`](super::Diff) to pass over. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ignore<'a> {
    names: &'a [&'a str],
}

/// A name to ignore that no field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownName {
    /// The name's place in the list.
    pub index: usize,
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no field has the name at index {} of those to ignore", self.index)
    }
}

impl core::error::Error for UnknownName {}

impl<'a> Ignore<'a> {
    /// The parts of a packet that have no fields, and can be ignored by these names.
    pub const PARTS: &'static [&'static str] = &[IPV4_OPTIONS, PAYLOAD, PAD, ICRC, VCRC, TRAILER];

    /// Names in packets: fields (`ipv4.id`), whole headers (`eth`) and [`PARTS`](Self::PARTS).
    ///
    /// # Errors
    ///
    /// If a name is none of those.
    pub fn in_packets(names: &'a [&'a str]) -> Result<Self, UnknownName> {
        Self::checked(names, |name| {
            Self::PARTS.contains(&name)
                || Label::parse(name).is_some()
                || FieldName::parse(name).is_some()
        })
    }

    /// Names in one table: its fields, with or without the table's name in front, its tail, and
    /// `trailer`.
    ///
    /// # Errors
    ///
    /// If a name is none of those.
    pub fn in_table(layout: &Layout<'_>, names: &'a [&'a str]) -> Result<Self, UnknownName> {
        let tail = super::tail(layout).map(|tail| tail.name());
        Self::checked(names, |name| {
            let qualified = name.rsplit_once('.').filter(|(table, _)| *table == layout.name());
            let field = qualified.map_or(name, |(_, field)| field);
            layout.row(field).is_some() || name == TRAILER || Some(name) == tail
        })
    }

    fn checked(names: &'a [&'a str], is_known: impl Fn(&str) -> bool) -> Result<Self, UnknownName> {
        match names.iter().position(|name| !is_known(name)) {
            Some(index) => Err(UnknownName { index }),
            None => Ok(Self { names }),
        }
    }

    pub(super) fn has_section(&self, label: Label) -> bool {
        self.names.iter().any(|name| label.is_called(name))
    }

    /// `bare` is whether a name can be a field's alone, as it can when there is only one table.
    pub(super) fn has_field(&self, field: &FieldName, bare: bool) -> bool {
        self.names.iter().any(|name| match name.rsplit_once('.') {
            Some((table, own)) => field.label.is_called(table) && field.field().is_called(own),
            None if bare => field.field().is_called(name),
            None => field.label.is_called(name),
        })
    }
}
