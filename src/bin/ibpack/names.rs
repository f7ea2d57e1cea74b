//! Looks up the names that users type, and suggests one for a misspelling.

use anyhow::{Context, Error, Result, anyhow};
use ibpack::inspect::{self, FieldName};
use ibpack::table::Layout;

const LEAST_SIMILARITY: f64 = 0.55;

/// An error for `name`, which is none of `known`.
pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Error {
    let typed = name.to_lowercase();
    let similarity = |known: &String| {
        // A field's name without its header is as good as right.
        let is_its_end = known.rsplit_once('.').is_some_and(|(_, end)| end == typed);
        let spelling = strsim::normalized_damerau_levenshtein(&typed, known);
        if is_its_end { 0.9 } else { spelling.midpoint(strsim::jaro_winkler(&typed, known)) }
    };
    let scored = known
        .into_iter()
        .map(|known| known.to_string())
        .map(|known| (similarity(&known.to_lowercase()), known));
    match scored.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
        Some((score, best)) if score >= LEAST_SIMILARITY => {
            anyhow!("unknown {what} `{name}`; did you mean `{best}`?")
        }
        _ => anyhow!("unknown {what} `{name}`; see `ibpack layouts`"),
    }
}

/// An error for a name that is no field of a packet, and none of `others` that the command takes.
pub fn unknown_field(name: &str, others: &[&str]) -> Error {
    let fields = FieldName::all()
        .filter(|known| known.field().name().is_some())
        .map(|known| known.to_string());
    unknown("field", name, fields.chain(others.iter().map(ToString::to_string)))
}

pub fn field(name: &str, others: &[&str]) -> Result<FieldName> {
    FieldName::parse(name).ok_or_else(|| unknown_field(name, others))
}

pub fn layout(name: &str) -> Result<&'static Layout<'static>> {
    // The inner tag has the outer one's table.
    let found = inspect::layout(if name == "vlan2" { "vlan" } else { name });
    found.ok_or_else(|| unknown("layout", name, inspect::layouts().map(Layout::name)))
}

/// Splits `name=value`.
pub fn assignment(text: &str) -> Result<(&str, &str)> {
    text.split_once('=').with_context(|| format!("`{text}` is not of the form name=value"))
}
