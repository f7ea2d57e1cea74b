//! A rule that was broken, and a record of those that were put to the test.

use std::fmt;
use std::time::Duration;

use super::catalogue::Rule;

/// A rule that an end has broken. It displays as the rule's name and the detail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breach {
    /// The rule.
    pub rule: Rule,
    /// What the end did, and what was allowed.
    pub detail: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule, self.detail)
    }
}

impl std::error::Error for Breach {}

pub(super) type Judgement<T = ()> = Result<T, Breach>;

/// What an end has to do by some time.
pub(super) struct Deadline {
    pub(super) time: Duration,
    pub(super) breach: Breach,
}

/// The rules that have been applied to something.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exercised(u64);

const _: () = assert!(Rule::ALL.len() <= u64::BITS as usize, "each rule needs a bit");

impl Exercised {
    pub(super) const fn add(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u32;
    }

    pub(super) const fn has(self, rule: Rule) -> bool {
        self.0 >> rule as u32 & 1 == 1
    }
}

/// A breach of this rule, with a detail as for `format!`.
macro_rules! breach {
    ($rule:expr, $($detail:tt)*) => {
        $crate::rc::rules::breach::Breach { rule: $rule, detail: format!($($detail)*) }
    };
}

/// Applies a rule, and returns such a breach unless the condition holds.
macro_rules! require {
    ($judge:ident, $rule:expr, $condition:expr, $($detail:tt)*) => {
        $judge.exercised.add($rule);
        if !$condition {
            return Err($crate::rc::rules::breach::breach!($rule, $($detail)*));
        }
    };
}

pub(super) use {breach, require};
