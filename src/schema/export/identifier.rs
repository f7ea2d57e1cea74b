//! Turns the names of tables and fields into identifiers of another language.

use std::collections::HashMap;

/// The identifiers of one scope.
#[derive(Default)]
pub(super) struct Scope {
    /// How often each has been asked for.
    taken: HashMap<String, usize>,
}

impl Scope {
    /// An identifier for `name` that is new in this scope. One of the `keywords`, which are separated by
    /// spaces, gets an underscore after it.
    pub(super) fn add(&mut self, name: &str, keywords: &str) -> String {
        let mut plain = name.replace(']', "").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
            plain.insert(0, 'x');
        }
        if keywords.split_whitespace().any(|keyword| keyword == plain) {
            plain.push('_');
        }
        loop {
            let count = self.taken.entry(plain.clone()).or_default();
            *count += 1;
            if *count == 1 {
                return plain;
            }
            plain += &format!("_{count}");
        }
    }
}
