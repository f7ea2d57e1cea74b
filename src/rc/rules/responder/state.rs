//! What is known of a responder.

use std::collections::VecDeque;
use std::time::Duration;

use super::debts::{Debt, Kind};
use super::memory::{Memory, Serial};
use crate::header::{Opcode, Reth};
use crate::rc::config::Config;
use crate::rc::message::Open;
use crate::rc::psn::Psn;
use crate::rc::rules::breach::Exercised;
use crate::rc::rules::catalogue::Rule;
use crate::rc::work::Completion;

/// The most that is remembered of messages, of answers and of what only may be sent.
pub(super) const REMEMBERED: usize = 1024;

#[derive(Clone, Debug)]
pub(in crate::rc::rules) struct Judge {
    pub(super) config: Config,
    pub(super) mtu: u32,
    pub(in crate::rc::rules) exercised: Exercised,
    pub(super) now: Duration,
    pub(super) serial: Serial,

    // What the requests have brought about.
    pub(super) due: Psn,
    pub(super) open: Option<Open>,
    pub(super) write_at: usize,
    pub(super) sent_data: Vec<u8>,
    pub(super) memory: Memory,
    pub(super) is_key_valid: bool,
    pub(super) gap: Gap,
    /// The PSN that ends the connection.
    pub(super) failure: Option<Psn>,
    /// How many messages are complete, and the PSN after each of the latest.
    pub(super) messages: i64,
    pub(super) message_ends: VecDeque<Psn>,
    pub(super) answered: VecDeque<Answered>,
    /// The lowest PSN that an ACK may name.
    pub(super) oldest: Psn,

    // What that leaves the responder to do.
    pub(super) debts: VecDeque<Debt>,
    /// How many ACKs that say nothing new would each have a packet to answer, and when the latest of those came.
    pub(super) ack_causes: u64,
    pub(super) last_cause: Duration,
    /// The first PSN that no response has covered.
    pub(super) uncovered: Psn,
    /// The buffers whose completions have not come. The first of them are those that `filled` has.
    pub(super) receives: VecDeque<Receive>,
    pub(super) filled: VecDeque<Filled>,
    /// Whether a SEND on UC has overrun the next buffer, which may then fail or be used again.
    pub(super) is_overrun: bool,
}

/// What a packet beyond the PSN that is due draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gap {
    Nak,
    NakOrSilence,
    Silence,
}

/// A request that had an answer of its own.
#[derive(Clone, Copy, Debug)]
pub(super) struct Answered {
    pub(super) first: Psn,
    pub(super) end: Psn,
    pub(super) opcode: Opcode,
    pub(super) target: Reth,
    pub(super) original: u64,
    pub(super) serial: Serial,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Receive {
    pub(super) id: u64,
    pub(super) len: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Filled {
    pub(super) completion: Completion,
    pub(super) is_send: bool,
    pub(super) since: Duration,
    pub(super) serial: Serial,
}

impl Judge {
    pub(in crate::rc::rules) fn new(config: &Config, mtu: u32) -> Self {
        let first = Psn::new(config.first_psn);
        Self {
            config: config.clone(),
            mtu,
            exercised: Exercised::default(),
            now: Duration::ZERO,
            serial: 0,
            due: first,
            open: None,
            write_at: 0,
            sent_data: Vec::new(),
            memory: Memory::new(config.memory_len),
            is_key_valid: true,
            gap: Gap::Nak,
            failure: None,
            messages: 0,
            message_ends: VecDeque::new(),
            answered: VecDeque::new(),
            oldest: first - 1,
            debts: VecDeque::new(),
            ack_causes: 0,
            last_cause: Duration::ZERO,
            uncovered: first,
            receives: VecDeque::new(),
            filled: VecDeque::new(),
            is_overrun: false,
        }
    }

    pub(in crate::rc::rules) fn post_receive(&mut self, id: u64, len: usize) {
        self.receives.push_back(Receive { id, len });
    }

    pub(in crate::rc::rules) fn memory_mut(&mut self) -> &mut [u8] {
        &mut self.memory.bytes
    }

    /// How long what is owed may take. Any later, and the requester would have sent again.
    pub(super) fn patience(&self) -> Duration {
        self.config.latency.saturating_add(self.config.timeout)
    }

    /// Lets time pass, after which what was only allowed is no longer.
    pub(in crate::rc::rules) fn advance(&mut self, now: Duration) {
        self.now = now;
        let expired = now.saturating_sub(self.patience());
        self.debts.retain(|debt| debt.rule.is_some() || debt.since >= expired);
        if self.last_cause < expired {
            self.ack_causes = 0;
        }
    }

    /// Nothing is owed on UC, where nothing is ever sent.
    pub(super) fn owe(&mut self, psn: Psn, kind: Kind, rule: Option<Rule>) {
        if !self.config.is_reliable() {
            return;
        }
        rule.into_iter().for_each(|rule| self.exercised.add(rule));
        if self.debts.len() >= REMEMBERED
            && let Some(oldest) = self.debts.iter().position(|debt| debt.rule.is_none())
        {
            self.debts.remove(oldest);
        }
        self.debts.push_back(Debt { psn, kind, rule, since: self.now, serial: self.serial });
    }
}

pub(super) fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == REMEMBERED {
        latest.pop_front();
    }
    latest.push_back(item);
}
