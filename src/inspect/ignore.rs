//! The names that a comparison passes over.

use core::fmt;

use super::FieldNameIn;
use super::name::Label;
use crate::header::part::*;
use crate::packet::{Dialect, DialectRef};
use crate::table::{Field, Layout};
use crate::tunnel;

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

    /// Names in packets: fields (`ipv4.id`), whole headers (`eth`) and [`PARTS`](Self::PARTS). What is
    /// around a tunnelled packet is `outer`, and its pieces are `outer.udp` and the like.
    ///
    /// # Errors
    ///
    /// If a name is none of those.
    pub fn in_packets(names: &'a [&'a str]) -> Result<Self, UnknownName> {
        Self::in_dialect(Dialect::STANDARD, names)
    }

    /// The same for the packets of a dialect.
    ///
    /// # Errors
    ///
    /// As for [`in_packets`](Self::in_packets).
    pub fn in_dialect<'d>(
        dialect: impl Into<DialectRef<'d>>,
        names: &'a [&'a str],
    ) -> Result<Self, UnknownName> {
        let dialect = dialect.into();
        Self::checked(names, |name| {
            let is_outer_run = |run: &'static str| {
                let label = Label { is_outer: true, ..Label::first(run) };
                label.strip_name(name).is_some_and(|(_, rest)| rest.is_empty())
            };
            let in_table = |(_, layout, rest): (_, &Layout<'_>, &str)| {
                rest.is_empty()
                    || rest.strip_prefix('.').is_some_and(|field| has_rows(layout, field))
            };
            Self::PARTS.contains(&name)
                || [OUTER, IPV6_EXTENSIONS].contains(&name)
                || tunnel::RUNS.into_iter().chain([TRAILER]).any(is_outer_run)
                || Label::split(dialect, name).any(in_table)
        })
    }

    /// Names in one table: its fields, with or without the table's name in front, its tail, and
    /// `trailer`. The name of an array or a nested table stands for all its rows.
    ///
    /// # Errors
    ///
    /// If a name is none of those.
    pub fn in_table(layout: &Layout<'_>, names: &'a [&'a str]) -> Result<Self, UnknownName> {
        let tail = super::tail(layout).map(|tail| tail.name());
        Self::checked(names, |name| {
            let field = name.strip_prefix(layout.name()).and_then(|rest| rest.strip_prefix('.'));
            [field.unwrap_or(name), name].iter().any(|field| has_rows(layout, field))
                || name == TRAILER
                || Some(name) == tail
        })
    }

    fn checked(names: &'a [&'a str], is_known: impl Fn(&str) -> bool) -> Result<Self, UnknownName> {
        match names.iter().position(|name| !is_known(name)) {
            Some(index) => Err(UnknownName { index }),
            None => Ok(Self { names }),
        }
    }

    pub(crate) fn has_section(&self, label: Label<'_>) -> bool {
        self.names
            .iter()
            .any(|name| label.strip_from(name) == Some("") || (label.is_outer && *name == OUTER))
    }

    /// `bare` is whether a name can be a field's alone, as it can when there is only one table.
    pub(crate) fn has_field(&self, field: &FieldNameIn<'_>, bare: bool) -> bool {
        let is_named = |name: &&str| {
            let own = field.label.strip_from(name).and_then(|rest| rest.strip_prefix('.'));
            own.into_iter().chain(bare.then_some(*name)).any(|name| covers(name, field.field()))
        };
        self.names.iter().any(is_named) || (!bare && self.has_section(field.label))
    }
}

fn has_rows(layout: &Layout<'_>, name: &str) -> bool {
    layout.fields().iter().any(|field| covers(name, field))
}

/// Whether a name is that of a row, or of an array or a nested table that the row is in.
fn covers(name: &str, field: &Field<'_>) -> bool {
    let within = field.name().and_then(|own| own.strip_prefix(name));
    field.is_called(name) || within.is_some_and(|rest| rest.starts_with(['.', '[']))
}
