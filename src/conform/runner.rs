//! Runs cases against a device, and shrinks what fails.

use std::time::{Duration, Instant};

use super::author::Author;
use super::cases::{Case, Scripts};
use super::device::{Channel, Operations};
use super::exchange::Exchange;
use super::outcome::{Failure, Finding};
use super::script::Script;
use super::session::{Coverage, Session, Stop, USUAL_LATENCY};
use super::{as_requester, as_responder, random, shrink};
use crate::header::{Mtu, Syndrome, Transport, ack_timeout};
use crate::rc::dice::Dice;
use crate::rc::{Config, Role};

/// A timeout is at least this many latencies, and an RNR wait half as many, so that a reaction is not taken for either.
const LATENCIES: u32 = 16;
/// The most runs that are spent on shrinking one failure. Crashes cost more, since the device has to start again.
const MOST_TRIES: usize = 600;
const MOST_TRIES_OF_CRASH: usize = 40;

/// What a device has said that it can do on one transport.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    operations: Operations,
    mtus: Vec<Mtu>,
    latency: Duration,
}

pub(super) struct Runner<'c> {
    pub(super) channel: &'c mut dyn Channel,
    pub(super) role: Role,
    pub(super) base: &'c Config,
    /// The longest that one run, and the shrinking of one failure, may take by the real clock.
    pub(super) longest_run: Duration,
    pub(super) coverage: Coverage,
}

/// How one run went.
enum Run {
    Passed,
    Refused,
    /// With whether the device took long to fail.
    Failed(Box<Failure>, bool),
}

impl Runner<'_> {
    /// Asks which MTUs and operations the device has, unless it lacks the transport.
    pub(super) fn probe(&mut self, transport: Transport) -> Result<Option<Profile>, Box<Failure>> {
        let mut profile = None::<Profile>;
        for mtu in (Mtu::MTU_256.0..=Mtu::MTU_4096.0).map(Mtu) {
            let script = Author::new(transport, Operations::ALL, &[mtu]).script;
            let config = self.config(&script, USUAL_LATENCY);
            match Session::start(self.channel, self.role, config, self.longest_run) {
                Ok(Some(session)) => {
                    let latency = session.config().latency;
                    let operations = session.offer.operations;
                    session.close(false, None, &mut Coverage::default());
                    profile
                        .get_or_insert(Profile { operations, mtus: Vec::new(), latency })
                        .mtus
                        .push(mtu);
                }
                Ok(None) => {}
                Err(stop) => {
                    self.channel.abandon();
                    // Trouble is no refusal, so the cases that use this MTU are to show it.
                    profile.as_mut().ok_or_else(|| failure(stop, None))?.mtus.push(mtu);
                }
            }
        }
        Ok(profile)
    }

    /// `seeds` are those of the random runs, which go on past a failure that `is_known`.
    pub(super) fn case(
        &mut self,
        case: &Case,
        profile: &Profile,
        seeds: impl Iterator<Item = u64>,
        is_known: impl Fn(&Failure) -> bool,
    ) -> Finding {
        let mut author = Author::new(case.transport, profile.operations, &profile.mtus);
        let Scripts::Written(write) = case.scripts else {
            let mut finding = Finding::Unsupported("no random run could be made".into());
            for seed in seeds {
                match self.random(case, profile, &mut Dice::Seeded(seed), |it| !is_known(it)) {
                    Finding::Fail(mut failure) => {
                        failure.seed = Some(seed);
                        if !is_known(&failure) {
                            return Finding::Fail(failure);
                        }
                        finding = Finding::Fail(failure);
                    }
                    other if matches!(finding, Finding::Unsupported(_)) => finding = other,
                    _ => {}
                }
            }
            return finding;
        };
        write(&mut author);
        self.scripts(&author.finish(), profile, |it| it.rule.is_some() && !is_known(it))
    }

    pub(super) fn random(
        &mut self,
        case: &Case,
        profile: &Profile,
        dice: &mut Dice,
        is_shrunk: impl Fn(&Failure) -> bool,
    ) -> Finding {
        let mut author = Author::new(case.transport, profile.operations, &profile.mtus);
        random::write(&mut author, self.role, dice);
        self.scripts(&author.finish(), profile, is_shrunk)
    }

    /// A case is passed only if all of its scripts could be run.
    fn scripts(
        &mut self,
        scripts: &[Script],
        profile: &Profile,
        is_shrunk: impl Fn(&Failure) -> bool,
    ) -> Finding {
        let mut finding = Finding::Unsupported("it lacks the operations".into());
        let mut lack = None;
        for script in scripts {
            let needed =
                script.messages.iter().fold(Operations(0), |all, work| all | Operations::of(work));
            if !profile.operations.contains(needed) {
                lack = Some(format!("it lacks {}", (needed & !profile.operations).words()));
                continue;
            }
            match self.run(script, profile) {
                Run::Passed => finding = Finding::Pass,
                Run::Refused => lack = Some("it cannot have the settings".into()),
                Run::Failed(failure, is_slow) if is_slow || !is_shrunk(&failure) => {
                    return Finding::Fail(failure);
                }
                Run::Failed(failure, _) => {
                    return Finding::Fail(self.shrink(script, failure, profile));
                }
            }
        }
        lack.map_or(finding, Finding::Unsupported)
    }

    fn shrink(
        &mut self,
        script: &Script,
        mut best: Box<Failure>,
        profile: &Profile,
    ) -> Box<Failure> {
        let mut tries = 0..if best.rule.is_some() { MOST_TRIES } else { MOST_TRIES_OF_CRASH };
        let start = Instant::now();
        // What only a shrunk script does has not been passed, so it does not count as tested.
        let coverage = self.coverage.clone();
        shrink::shrink(script.clone(), |candidate| {
            tries.next().filter(|_| start.elapsed() < self.longest_run)?;
            match self.run(candidate, profile) {
                Run::Failed(_, true) => None,
                Run::Failed(failure, _)
                    if failure.rule == best.rule && failure.packets() <= best.packets() =>
                {
                    best = failure;
                    Some(true)
                }
                _ => Some(false),
            }
        });
        self.coverage = coverage;
        best
    }

    fn run(&mut self, script: &Script, profile: &Profile) -> Run {
        let config = self.config(script, profile.latency);
        let mut session = match Session::start(self.channel, self.role, config, self.longest_run) {
            Ok(Some(session)) => session,
            Ok(None) => return Run::Refused,
            Err(stop) => {
                self.channel.abandon();
                return failed(stop, None);
            }
        };
        let played = match self.role {
            Role::Requester => as_responder::play(script, &mut session),
            Role::Responder => as_requester::play(script, &mut session),
        };
        let has_ended = played.is_ok();
        let stop = played.and_then(|()| session.end()).err();
        let exchange = session.close(has_ended, stop.as_ref(), &mut self.coverage);
        stop.map_or(Run::Passed, |stop| failed(stop, Some(exchange)))
    }

    /// The timers are values that verbs can have too.
    fn config(&self, script: &Script, latency: Duration) -> Config {
        let least = latency.saturating_mul(LATENCIES);
        let timeouts = (4..=31).filter_map(|code| ack_timeout(code).ok()?);
        let is_long =
            |code: &u8| Syndrome::rnr_nak(*code).is_ok_and(|nak| nak.rnr_wait() >= Some(least / 2));
        let Script { transport, mtu, first_psn, rd_atomic, retry, rnr_retry, memory_len, .. } =
            *script;
        Config {
            transport,
            mtu,
            first_psn,
            rd_atomic,
            retry,
            rnr_retry,
            memory_len,
            p_key: script.p_key.unwrap_or(self.base.p_key),
            timeout: timeouts.into_iter().find(|timeout| *timeout >= least).unwrap_or(least),
            rnr_timer: script.rnr_timer.or((1..32).find(is_long)).unwrap_or(0),
            ..self.base.clone()
        }
    }
}

fn failure(stop: Stop, exchange: Option<Exchange>) -> Box<Failure> {
    let (rule, message) = match stop {
        Stop::Breach(breach) => (Some(breach.rule), breach.detail),
        Stop::Trouble(trouble) => (None, trouble.message),
    };
    Box::new(Failure { rule, message, exchange, seed: None })
}

fn failed(stop: Stop, exchange: Option<Exchange>) -> Run {
    let is_slow = matches!(&stop, Stop::Trouble(trouble) if trouble.is_slow);
    Run::Failed(failure(stop, exchange), is_slow)
}
