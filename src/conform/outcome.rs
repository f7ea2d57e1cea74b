//! What became of a case, and of all of them.

use std::fmt;

use super::cases::Case;
use super::exchange::Exchange;
use crate::header::{Opcode, Transport};
use crate::rc::{Role, Rule};

/// What became of one case. It displays as a line, and for a failure as the whole explanation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The case.
    pub case: &'static Case,
    /// What became of it.
    pub finding: Finding,
    /// Whether it is listed as a failure that is known, and for the rule that it broke if it failed.
    pub is_known: bool,
}

/// Whether a device passed a case.
#[derive(Clone, Debug)]
pub enum Finding {
    /// It kept every rule.
    Pass,
    /// It could not be tested, for this reason.
    Unsupported(String),
    /// It broke a rule, or could not be talked to.
    Fail(Box<Failure>),
}

/// How a device failed a case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The rule that it broke. There is none if it crashed, hung or made no sense.
    pub rule: Option<Rule>,
    /// What it did, and what was allowed.
    pub message: String,
    /// The shortest run that was found to show it, unless the connection never opened.
    pub exchange: Option<Exchange>,
    /// The seed with which one random run repeats it.
    pub seed: Option<u64>,
}

/// The name that stands in the place of a rule's when a device could not be talked to.
pub(super) const PROTOCOL: &str = "protocol";

impl Failure {
    /// The name of its rule, or `protocol`.
    pub fn rule_name(&self) -> &'static str {
        self.rule.map_or(PROTOCOL, Rule::name)
    }

    /// How many packets its run has, in both directions.
    pub fn packets(&self) -> usize {
        self.exchange.as_ref().map_or(0, |exchange| exchange.frames().count())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exchange.iter().try_for_each(|exchange| writeln!(f, "{exchange}"))?;
        write!(f, "  {}: {}", self.rule_name(), self.message)?;
        self.rule.map_or(Ok(()), |rule| write!(f, "\n  {} ({})", rule.sentence(), rule.source()))
    }
}

impl Outcome {
    /// `pass`, `unsupported` or `fail`.
    pub const fn verdict(&self) -> &'static str {
        match self.finding {
            Finding::Pass => "pass",
            Finding::Unsupported(_) => "unsupported",
            Finding::Fail(_) => "fail",
        }
    }

    /// Whether it is a failure that is not known, or a known one that has gone. Random runs need not meet theirs.
    pub const fn is_news(&self) -> bool {
        match self.finding {
            Finding::Fail(_) => !self.is_known,
            _ => self.is_known && self.case.rule.is_some(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verdict(), self.case.name)?;
        match &self.finding {
            Finding::Fail(failure) if self.is_known => {
                write!(f, ", as is known: {}", failure.rule_name())
            }
            Finding::Fail(failure) => {
                failure.seed.map_or(Ok(()), |seed| write!(f, " with seed {seed}"))?;
                write!(f, ": {}\n{failure}", self.case.sentence)
            }
            _ if self.is_news() => f.write_str(", but it is listed as a known failure"),
            Finding::Unsupported(reason) => write!(f, ": {reason}"),
            Finding::Pass => Ok(()),
        }
    }
}

/// What became of all the cases. It displays as the counts, and as what was put to the test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The role of the device.
    pub role: Role,
    /// One for each case, in the order in which they ran.
    pub outcomes: Vec<Outcome>,
    /// The rules that some run put to the test.
    pub rules: Vec<Rule>,
    /// The opcodes that passed in either direction.
    pub opcodes: Vec<Opcode>,
}

impl Summary {
    /// Whether anything could be tested, and nothing [is news](Outcome::is_news).
    pub fn is_success(&self) -> bool {
        self.count("unsupported") < self.outcomes.len()
            && !self.outcomes.iter().any(Outcome::is_news)
    }

    fn count(&self, verdict: &str) -> usize {
        self.outcomes.iter().filter(|it| it.verdict() == verdict).count()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [passed, failed, unsupported] =
            ["pass", "fail", "unsupported"].map(|it| self.count(it));
        write!(f, "{passed} passed, {failed} failed, {unsupported} unsupported")?;
        match self.outcomes.iter().filter(|it| it.is_known && it.verdict() == "fail").count() {
            _ if passed + failed == 0 => return f.write_str("; nothing could be tested"),
            0 => {}
            known => write!(f, "; {known} of the failures are known")?,
        }
        let rules = Rule::ALL.iter().filter(|rule| rule.binds(self.role));
        let rules = share("the rules", rules.map(|it| (it.name(), self.rules.contains(it))));
        let [reliable, unreliable] = [Transport::RC, Transport::UC].map(|transport| {
            let all = Opcode::defined().filter(|it| it.transport() == transport);
            share(transport, all.map(|it| (it, self.opcodes.contains(&it))))
        });
        write!(f, "\nrules exercised: {rules}\nopcodes exercised: {reliable}; {unreliable}")
    }
}

/// Names the items that were exercised or those that were not, whichever are fewer.
fn share(
    whole: impl fmt::Display,
    items: impl Iterator<Item = (impl fmt::Display, bool)>,
) -> String {
    let mut had = Vec::new();
    let mut missed = Vec::new();
    for (item, is_had) in items {
        if is_had { &mut had } else { &mut missed }.push(item.to_string());
    }
    match (had.len(), missed.len()) {
        (count, 0) => format!("all {count} of {whole}"),
        (0, _) => format!("none of {whole}"),
        _ if had.len() < missed.len() => format!("of {whole}, only {}", had.join(", ")),
        _ => format!("all of {whole} but {}", missed.join(", ")),
    }
}
