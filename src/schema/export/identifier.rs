//! Turns the names of tables and fields into identifiers of another language.

use std::collections::HashMap;

/// A name in ASCII letters, digits and underscores.
pub(super) fn word(name: &str) -> String {
    name.replace(']', "").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The same, starting with a letter.
pub(super) fn identifier(name: &str) -> String {
    let word = word(name);
    if word.starts_with(|c: char| c.is_ascii_alphabetic()) { word } else { format!("x{word}") }
}

/// The identifiers of one scope.
pub(super) struct Scope<'a> {
    /// How often each has been asked for.
    taken: HashMap<String, usize>,
    /// Whether the language has a use for a word. Enough underscores after it must end that.
    is_barred: &'a dyn Fn(&str) -> bool,
}

impl Default for Scope<'_> {
    fn default() -> Self {
        Self::barring(&|_| false)
    }
}

impl<'a> Scope<'a> {
    pub(super) fn barring(is_barred: &'a dyn Fn(&str) -> bool) -> Self {
        Self { taken: HashMap::new(), is_barred }
    }

    /// `wanted`, with an underscore after it if it is barred, and a number if it is taken.
    pub(super) fn add(&mut self, mut wanted: String) -> String {
        loop {
            while (self.is_barred)(&wanted) {
                wanted.push('_');
            }
            let count = self.taken.entry(wanted.clone()).or_default();
            *count += 1;
            if *count == 1 {
                return wanted;
            }
            wanted = format!("{}_{count}", wanted.trim_end_matches('_'));
        }
    }

    /// An identifier for each name. Those that need no change go first, so that `a_b` is never `a.b`.
    pub(super) fn add_all<'n>(
        &mut self,
        names: impl IntoIterator<Item = &'n str>,
        spell: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let mut all = Vec::new();
        let mut changed = Vec::new();
        for name in names {
            let spelt = spell(name);
            if spelt == name && !(self.is_barred)(name) && !self.taken.contains_key(name) {
                all.push(self.add(spelt));
            } else {
                changed.push(all.len());
                all.push(spelt);
            }
        }
        for index in changed {
            all[index] = self.add(std::mem::take(&mut all[index]));
        }
        all
    }
}
