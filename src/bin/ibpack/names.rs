//! Splits what users type, and suggests a name for a misspelling.

use anyhow::{Context, Error, Result, anyhow};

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

/// Splits `name=value`.
pub fn assignment(text: &str) -> Result<(&str, &str)> {
    text.split_once('=').with_context(|| format!("`{text}` is not of the form name=value"))
}
