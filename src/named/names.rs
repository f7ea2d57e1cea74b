//! Looks up the names that users type, and suggests one for a misspelling.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::error::{Error, Result, error};
use crate::header::Slot;
use crate::inspect::{self, FieldName, FieldNameIn, Ignore};
use crate::packet::{Dialect, DialectRef, Link};
#[cfg(feature = "schema")]
use crate::schema::{ErrorKind, Schema};
use crate::table::Layout;

const LEAST_SIMILARITY: f64 = 0.55;

/// An error for `name`, which is none of `known`.
pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Error {
    let hint = nearest(name, known)
        .map_or("see `ibpack layouts`".into(), |it| format!("did you mean `{it}`?"));
    error!(Name, "unknown {what} `{name:.256}`; {hint}")
}

/// The one of `known` that `name` is likely to be a misspelling of.
pub fn nearest(name: &str, known: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    // No name is this long, and comparing takes time for every letter.
    let typed = format!("{name:.256}").to_lowercase();
    let similarity = |known: &String| {
        // A field's name without its header counts as a close match.
        let is_its_end = known.rsplit_once('.').is_some_and(|(_, end)| end == typed);
        let spelling = strsim::normalized_damerau_levenshtein(&typed, known);
        if is_its_end { 0.9 } else { spelling.midpoint(strsim::jaro_winkler(&typed, known)) }
    };
    let scored = known
        .into_iter()
        .map(|known| known.to_string())
        .map(|known| (similarity(&known.to_lowercase()), known));
    let (score, best) = scored.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    (score >= LEAST_SIMILARITY).then_some(best)
}

/// Splits `name=value`.
pub fn assignment(text: &str) -> Result<(&str, &str)> {
    text.split_once('=').ok_or_else(|| error!(Value, "`{text}` is not of the form name=value"))
}

/// The one of `all` that has this name.
pub fn choice<T: Copy>(
    what: &str,
    given: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let unknown = || none_of(what, given, &Vec::from_iter(all.iter().map(|it| name(*it).into())));
    all.iter().copied().find(|it| name(*it) == given).ok_or_else(unknown)
}

pub fn link(name: &str) -> Result<Link> {
    let usual = [Link::Ethernet, Link::InfiniBand, Link::Ip, Link::Bth];
    Link::from_name(name).ok_or_else(|| none_of("link", name, &usual.map(|link| link.to_string())))
}

fn none_of(what: &str, given: &str, names: &[String]) -> Error {
    let hint = nearest(given, names).map_or(String::new(), |it| format!(" Did you mean `{it}`?"));
    error!(Name, "unknown {what} `{given:.256}`; the choices are {}.{hint}", names.join(", "))
}

/// A field of a packet, if there is one of this name.
pub fn find_field<'d>(dialect: DialectRef<'d>, name: &str) -> Option<FieldNameIn<'d>> {
    // Python looks up every name again for each packet, and parsing one tries each table in turn.
    static USUAL: LazyLock<HashMap<String, FieldName>> = LazyLock::new(|| {
        let names = FieldName::all().filter(|name| name.slot().is_some());
        names.map(|name| (name.to_string(), name)).collect()
    });
    let is_usual = |it: &&FieldName| it.slot() != Some(Slot::Bth) || !dialect.has_own_bth();
    USUAL.get(name).filter(is_usual).copied().or_else(|| FieldNameIn::parse_in(dialect, name))
}

/// A field of a packet. `others` are the other names that the caller takes, for the suggestion.
pub(crate) fn field<'d>(
    dialect: DialectRef<'d>,
    name: &str,
    others: &[&str],
) -> Result<FieldNameIn<'d>> {
    find_field(dialect, name).ok_or_else(|| unknown_field(dialect, name, others))
}

/// Checks that some packet could have a field, a header or an array of this name.
pub fn field_or_header(dialect: DialectRef<'_>, name: &str) -> Result<()> {
    static HEADERS: LazyLock<BTreeSet<String>> =
        LazyLock::new(|| headers(Dialect::STANDARD.into()).collect());
    fn headers(dialect: DialectRef<'_>) -> impl Iterator<Item = String> {
        FieldNameIn::all_in(dialect).flat_map(|field| {
            let name = field.to_string();
            Vec::from_iter(name.match_indices(['.', '[']).map(|(at, _)| name[..at].to_owned()))
        })
    }
    let bare = name.split('[').next().unwrap_or(name);
    if HEADERS.contains(bare)
        || find_field(dialect, name).is_some()
        || headers(dialect).any(|it| it == bare)
    {
        return Ok(());
    }
    Err(unknown_field(dialect, name, &Vec::from_iter(HEADERS.iter().map(String::as_str))))
}

fn unknown_field(dialect: DialectRef<'_>, name: &str, others: &[&str]) -> Error {
    let fields = FieldNameIn::all_in(dialect).filter(|known| known.field().name().is_some());
    let known = fields.map(|known| known.to_string());
    unknown("field", name, known.chain(others.iter().map(ToString::to_string)))
}

/// A built-in table, or one of the schema's.
#[cfg(feature = "schema")]
pub fn layout<'s>(schema: &'s Schema, name: &str) -> Result<&'s Layout<'s>> {
    // The inner tag has the outer one's table.
    schema.layout(if name == "vlan2" { "vlan" } else { name }).map_err(|cause| {
        let known = schema.names().chain(inspect::layouts().map(|layout| layout.name()));
        if cause.kind() != ErrorKind::NoSuchTable {
            error!(Name, "{cause}")
        } else {
            unknown("layout", name, known)
        }
    })
}

pub(crate) fn ignore_in_packets<'a>(
    dialect: DialectRef<'_>,
    names: &'a [&'a str],
) -> Result<Ignore<'a>> {
    Ignore::in_dialect(dialect, names)
        .map_err(|it| unknown_field(dialect, names[it.index], Ignore::PARTS))
}

pub(crate) fn ignore_in_table<'a>(layout: &Layout<'_>, names: &'a [&'a str]) -> Result<Ignore<'a>> {
    Ignore::in_table(layout, names).map_err(|it| unknown_row(layout, names[it.index]))
}

/// An error for a name that is neither a row of the table nor its tail.
pub fn unknown_row(layout: &Layout<'_>, name: &str) -> Error {
    let tail = inspect::tail(layout).map(|tail| tail.name().to_owned());
    let known = layout.fields().iter().map(ToString::to_string).chain(tail);
    unknown("field", name, known).within(layout.name())
}
