//! What a case is.

use crate::conform::author::Author;
use crate::header::Transport;
use crate::rc::Rule;

/// A named test of a device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Case {
    /// Such as `duplicate-atomic`.
    pub name: &'static str,
    /// What a correct device does in it.
    pub sentence: &'static str,
    /// The rule that it is mainly about, unless it is made of random runs. Every rule is applied all the same.
    pub rule: Option<Rule>,
    /// RC or UC.
    pub transport: Transport,
    pub(in crate::conform) scripts: Scripts,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::conform) enum Scripts {
    Written(fn(&mut Author)),
    Random,
}

/// A list of cases, each as its name, its rule, its sentence and what writes its scripts.
macro_rules! cases {
    ($transport:ident: $($name:literal, $Rule:ident, $sentence:literal, $write:expr;)*) => {
        &[$($crate::conform::cases::case::Case {
            name: $name,
            sentence: $sentence,
            rule: Some($crate::rc::Rule::$Rule),
            transport: $crate::header::Transport::$transport,
            scripts: $crate::conform::cases::case::Scripts::Written($write),
        }),*]
    };
}
pub(super) use cases;

pub(super) const RANDOM: &[Case] = &[
    Case {
        name: "random",
        sentence: "It keeps every rule in seeded runs with loss, repeats, reordering and faults.",
        rule: None,
        transport: Transport::RC,
        scripts: Scripts::Random,
    },
    Case {
        name: "uc-random",
        sentence: "It keeps every rule in seeded runs on UC.",
        rule: None,
        transport: Transport::UC,
        scripts: Scripts::Random,
    },
];
