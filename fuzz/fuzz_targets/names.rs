//! The names and values that people type, as `ibpack build` and Python read them.
#![no_main]

use ibpack::header::{Framing, Gid, Mac};
use ibpack::inspect::{self, FieldName, Ignore};
use ibpack::named::{Given, Recipe, descriptor, names};
use ibpack::packet::Link;

/// Whatever parses is shown as text that parses to the same.
fn reads_back<T: PartialEq + ToString>(text: &str, parse: impl Fn(&str) -> Option<T>) {
    assert!(parse(text).is_none_or(|value| parse(&value.to_string()) == Some(value)), "{text}");
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut words = text.split(' ').take(8);
    let first = words.next().unwrap_or_default();
    let pairs = Vec::from_iter(words.filter_map(|word| names::assignment(word).ok()));
    for word in pairs.iter().flat_map(|(name, value)| [name, value]) {
        reads_back(word, |text| text.parse::<Mac>().ok());
        reads_back(word, |text| text.parse::<Gid>().ok());
        reads_back(word, Link::from_name);
    }
    if let Some(layout) = inspect::layout(first) {
        let fields = Vec::from_iter(pairs.iter().map(|&(name, value)| (name, Given::from(value))));
        if let Ok(bytes) = descriptor::pack(layout, &fields) {
            assert!(bytes.len() >= layout.size());
        }
        return;
    }
    let mut recipe = Recipe::new(Framing::ALL[first.len() % Framing::ALL.len()]);
    for (name, value) in pairs {
        reads_back(name, FieldName::parse);
        let is_field = FieldName::parse(name).is_some();
        // Suggesting a name for every unknown one would take most of the time.
        if is_field || ["pad", "icrc", "vcrc"].contains(&name) {
            assert!(Ignore::in_packets(&[name]).is_ok(), "{name}");
            let _ = recipe.set(name, value);
        }
    }
    let _ = recipe.to_vec(&[]);
});
