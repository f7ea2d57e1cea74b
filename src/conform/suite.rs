//! Which cases run, and how.

use std::fmt;
use std::time::Duration;

use super::cases::Case;
use super::device::Channel;
use super::local::{Device, Local};
use super::outcome::{Failure, Finding, Outcome, PROTOCOL, Summary};
use super::runner::Runner;
use super::session::Coverage;
use crate::header::{Framing, Opcode, Transport};
use crate::packet::Envelope;
use crate::rc::{Config, Role, Rule};

/// The cases for one role. Start from [`new`](Self::new), and change the fields that matter to you.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suite {
    /// The role of the device.
    pub role: Role,
    /// The envelope, the queue pairs, the P_Key, the key, the address and the latency of every connection.
    /// Each run sets the rest.
    pub config: Config,
    /// The names of the cases to run. With none, all are run.
    pub cases: Vec<String>,
    /// The seed of the first random run. Each later one has the next.
    pub seed: u64,
    /// How many random runs there are on RC: 200 by default. UC has a quarter as many.
    pub runs: u64,
    /// The failures that are known, each as a case's name with or without a rule's after it.
    pub known: Vec<String>,
    /// The longest that one run, or the shrinking of one failure, may take by the real clock: a minute by default.
    pub longest_run: Duration,
}

/// Why no case could be run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// No case for this role has the name.
    UnknownCase(String),
    /// No rule has the name.
    UnknownRule(String),
    /// The device did not answer the first `start`, for this reason.
    NoAnswer(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownCase(name) => write!(f, "this role has no case `{}`", name.escape_debug()),
            Self::UnknownRule(name) => write!(f, "there is no rule `{}`", name.escape_debug()),
            Self::NoAnswer(reason) => {
                write!(f, "the device did not answer the first `start`: {reason}")
            }
        }
    }
}

impl std::error::Error for Error {}

impl Suite {
    /// Every case, on RoCEv2 over IPv4.
    pub fn new(role: Role) -> Self {
        Self {
            role,
            config: Config::new(Envelope::new(Framing::RoceV2Ipv4)),
            cases: Vec::new(),
            seed: 0,
            runs: 200,
            known: Vec::new(),
            longest_run: Duration::from_secs(60),
        }
    }

    /// Tests a device. `start` makes a new one for each connection, unless it cannot have those settings.
    ///
    /// # Errors
    ///
    /// If a name is misspelt, or the first `start` panics.
    pub fn run<D: Device>(
        &self,
        mut start: impl FnMut(&Config) -> Option<D>,
    ) -> Result<Summary, Error> {
        let mut local = Local::new(|_, config| Some(Box::new(start(config)?)));
        self.run_on(&mut local, &mut |_| true)
    }

    /// The same for a `#[test]`.
    ///
    /// # Panics
    ///
    /// With each failure, unless the run [is a success](Summary::is_success).
    #[track_caller]
    pub fn assert<D: Device>(&self, start: impl FnMut(&Config) -> Option<D>) {
        let summary = self.run(start).unwrap_or_else(|error| panic!("{error}"));
        let news = summary.outcomes.iter().filter(|it| it.is_news()).map(|it| format!("{it}\n\n"));
        assert!(summary.is_success(), "{}{summary}", String::from_iter(news));
    }

    /// One random run that a fuzzer's bytes choose, for a target of cargo-fuzz.
    ///
    /// # Panics
    ///
    /// With the shrunk failure, unless that is known, or if the device has neither transport.
    #[cfg(feature = "arbitrary")]
    #[track_caller]
    pub fn fuzz<D: Device>(
        &self,
        u: &mut arbitrary::Unstructured<'_>,
        mut start: impl FnMut(&Config) -> Option<D>,
    ) {
        let mut local = Local::new(|_, config| Some(Box::new(start(config)?)));
        let mut runner = self.runner(&mut local);
        crate::rc::dice::Dice::with_bytes_of(u, |dice| {
            let mut cases = Vec::from_iter(Case::all(self.role).filter(|case| case.rule.is_none()));
            cases.rotate_left(usize::from(dice.below(5) == 4));
            let probed = cases
                .into_iter()
                .find_map(|case| Some((case, runner.probe(case.transport).transpose()?)));
            let (case, profile) = probed.expect("the device has neither RC nor UC");
            let finding =
                profile.map_or_else(Finding::Fail, |it| runner.random(case, &it, dice, |_| true));
            let outcome = self.outcome(case, finding);
            assert!(!outcome.is_news(), "{outcome}");
        });
    }

    /// The cases that are to run.
    ///
    /// # Errors
    ///
    /// If a name among `cases` or `known` is misspelt.
    #[doc(hidden)]
    pub fn chosen(&self) -> Result<Vec<&'static Case>, Error> {
        let known = self.known.iter().map(|line| split(line));
        for (name, rule) in self.cases.iter().map(|name| (name.as_str(), "")).chain(known) {
            if !Case::all(self.role).any(|case| case.name == name) {
                return Err(Error::UnknownCase(name.into()));
            }
            if !["", PROTOCOL].contains(&rule) && !Rule::ALL.iter().any(|it| it.name() == rule) {
                return Err(Error::UnknownRule(rule.into()));
            }
        }
        let is_chosen = |case: &&Case| match self.cases.is_empty() {
            true => case.rule.is_some() || self.runs > 0,
            false => self.cases.iter().any(|name| name == case.name),
        };
        Ok(Case::all(self.role).filter(is_chosen).collect())
    }

    /// `each` is told every outcome as it comes, and says whether to go on.
    #[doc(hidden)]
    pub fn run_on(
        &self,
        channel: &mut dyn Channel,
        each: &mut dyn FnMut(&Outcome) -> bool,
    ) -> Result<Summary, Error> {
        let cases = self.chosen()?;
        let mut runner = self.runner(channel);
        let mut profiles = [None, None];
        let mut outcomes = Vec::new();
        for case in cases {
            let is_reliable = case.transport == Transport::RC;
            let profile = profiles[usize::from(is_reliable)]
                .get_or_insert_with(|| runner.probe(case.transport));
            let runs = if is_reliable { self.runs } else { self.runs.div_ceil(4) };
            let finding = match profile {
                Ok(Some(profile)) => {
                    let seeds = (0..runs).map(|run| self.seed.wrapping_add(run));
                    runner.case(case, profile, seeds, |failure| self.is_known(case, Some(failure)))
                }
                Ok(None) => Finding::Unsupported(format!("it has no {}", case.transport)),
                Err(failure) if outcomes.is_empty() => {
                    return Err(Error::NoAnswer(failure.message.clone()));
                }
                Err(failure) => Finding::Fail(failure.clone()),
            };
            let outcome = self.outcome(case, finding);
            let goes_on = each(&outcome);
            outcomes.push(outcome);
            if !goes_on {
                break;
            }
        }
        let Coverage { rules, opcodes } = runner.coverage;
        let opcodes = opcodes.into_iter().map(Opcode).collect();
        Ok(Summary { role: self.role, outcomes, rules: rules.into_iter().collect(), opcodes })
    }

    fn runner<'c>(&'c self, channel: &'c mut dyn Channel) -> Runner<'c> {
        Runner {
            channel,
            role: self.role,
            base: &self.config,
            longest_run: self.longest_run,
            coverage: Coverage::default(),
        }
    }

    fn outcome(&self, case: &'static Case, finding: Finding) -> Outcome {
        let failure = if let Finding::Fail(failure) = &finding { Some(&**failure) } else { None };
        Outcome { case, is_known: self.is_known(case, failure), finding }
    }

    fn is_known(&self, case: &Case, failure: Option<&Failure>) -> bool {
        let is_its_rule =
            |rule: &str| rule.is_empty() || failure.is_none_or(|it| it.rule_name() == rule);
        self.known
            .iter()
            .map(|line| split(line))
            .any(|(name, rule)| name == case.name && is_its_rule(rule))
    }
}

/// A known failure's case, and its rule or nothing.
fn split(line: &str) -> (&str, &str) {
    let (name, rule) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    (name, rule.trim())
}
