//! Judges what a responder sends, completes and holds.

use super::debts::{Codes, Debt, Kind};
use super::state::{Judge, REMEMBERED};
use crate::header::{AckClass, Aeth, NakCode, Opcode, Syndrome};
use crate::rc::fields::Fields;
use crate::rc::psn::Psn;
use crate::rc::rules::breach::{Breach, Deadline, Judgement, breach, require};
use crate::rc::rules::catalogue::Rule;
use crate::rc::work::{Completion, Status};

impl Judge {
    pub(in crate::rc::rules) fn judge_response(&mut self, response: &Fields<'_>) -> Judgement {
        let syndrome = response.aeth.syndrome;
        let is_ack = syndrome.class() == AckClass::ACK;
        let is_bare = response.opcode == Opcode::RC_ACKNOWLEDGE;
        let is_defined = syndrome.name().is_some() && (is_ack || is_bare);
        require!(
            self,
            Rule::BadPacket,
            is_defined,
            "{} cannot have the syndrome {syndrome}",
            response.opcode
        );

        let psn = self.due.nearest(response.psn);
        match is_bare {
            true if is_ack => self.judge_ack(psn)?,
            true => self.judge_nak(psn, syndrome)?,
            false if response.opcode == Opcode::RC_ATOMIC_ACKNOWLEDGE => {
                self.judge_atomic(psn, response.original)?
            }
            false => self.judge_data(psn, response)?,
        }
        // A NAK and a READ's First or Middle acknowledge only what is before them.
        let covered = if is_ack && response.opcode.ends_message() { psn + 1 } else { psn };
        if let Some(skipped) =
            self.debts.iter().find(|it| it.rule == Some(Rule::MissingAnswer) && it.psn < covered)
        {
            return Err(breach!(
                Rule::MissingAnswer,
                "this acknowledges PSN {}, but {skipped} comes first",
                covered - 1
            ));
        }
        self.uncovered = self.uncovered.max(covered);
        self.debts.retain(|debt| match debt.kind {
            Kind::AckOfDuplicate if is_ack && is_bare => false,
            Kind::Ack | Kind::AckOfDuplicate => debt.psn >= covered,
            Kind::Refusal { due, .. } => due >= covered,
            _ => true,
        });
        if response.opcode.has::<Aeth>() {
            self.judge_msn(covered, response.aeth.msn)
        } else {
            Ok(())
        }
    }

    fn judge_ack(&mut self, psn: Psn) -> Judgement {
        self.exercised.add(Rule::FalseAck);
        if !(self.oldest..self.due).contains(&psn) {
            return Err(self.unasked(psn, Rule::FalseAck, "an ACK"));
        }
        let is_owed =
            self.debts.iter().any(|it| matches!(it.kind, Kind::Ack | Kind::AckOfDuplicate));
        if !is_owed && self.ack_causes == 0 && psn < self.uncovered {
            return Err(self.unasked(self.due, Rule::FalseAck, "a repeated ACK"));
        }
        self.ack_causes = self.ack_causes.saturating_sub(1);
        Ok(())
    }

    fn judge_nak(&mut self, psn: Psn, syndrome: Syndrome) -> Judgement {
        let code = syndrome.nak_code();
        let is_paid = |debt: &Debt| match (&debt.kind, code) {
            (Kind::RnrNak, None) | (Kind::SequenceNak, Some(NakCode::PSN_SEQUENCE_ERROR)) => true,
            (Kind::Refusal { codes, .. }, Some(code)) => codes.has(code),
            _ => false,
        };
        let rule = match code {
            None => Rule::FalseRnrNak,
            Some(NakCode::PSN_SEQUENCE_ERROR) => Rule::FalseSequenceNak,
            Some(_) => Rule::FalseRefusal,
        };
        // Several packets with one PSN may each have drawn a refusal. What came between them is then in doubt.
        let is_refusal = |debt: &Debt| matches!(debt.kind, Kind::Refusal { .. });
        let causes = self.debts.iter().filter(|it| it.psn == psn && is_refusal(it) && is_paid(it));
        let causes = causes.map(|it| it.serial);
        let (first, last) = (causes.clone().min(), causes.max());
        let is_last = |debt: &Debt| is_paid(debt) && last.is_none_or(|last| debt.serial == last);
        let debt = self.settle(psn, rule, &syndrome.to_string(), is_last)?;
        match (debt.kind, code) {
            (Kind::Refusal { due, .. }, Some(code)) => {
                self.fail(psn, due, debt.serial, code);
                self.doubt(first.unwrap_or(debt.serial));
            }
            (Kind::RnrNak, _) => {
                let right = Syndrome::rnr_nak(self.config.rnr_timer).unwrap_or(syndrome);
                require!(
                    self,
                    rule,
                    syndrome == right,
                    "this is {syndrome}, and the responder's timer is {right}"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Where a refusal was only allowed, later requests were taken as accepted. That is undone.
    fn fail(&mut self, psn: Psn, due: Psn, serial: u64, code: NakCode) {
        self.memory.roll_back(serial);
        self.filled.retain(|it| it.serial < serial);
        self.debts.retain(|it| it.serial < serial);
        self.debts
            .iter_mut()
            .filter(|it| it.rule == Some(Rule::DuplicateIgnored))
            .for_each(|it| it.rule = None);
        self.due = due;
        self.failure = Some(due);
        // Saying so again does no harm.
        let codes = Codes {
            invalid: code == NakCode::INVALID_REQUEST,
            access: code == NakCode::REMOTE_ACCESS_ERROR,
            operation: code == NakCode::REMOTE_OPERATIONAL_ERROR,
        };
        self.owe(psn, Kind::Refusal { codes, due }, None);
    }

    /// This request and those after it may have had their effect or not.
    fn doubt(&mut self, serial: u64) {
        self.memory.doubt(serial);
        self.debts.iter_mut().filter(|it| it.serial >= serial).for_each(|it| it.rule = None);
    }

    fn judge_atomic(&mut self, psn: Psn, original: u64) -> Judgement {
        let debt = self.settle(psn, Rule::FalseAnswer, "an atomic's answer", |it| {
            matches!(it.kind, Kind::Atomic(_))
        })?;
        if let Kind::Atomic(Some(right)) = debt.kind {
            require!(
                self,
                Rule::WrongAtomicResult,
                original == right,
                "this gives {original:#x}, and the word was {right:#x}"
            );
        }
        Ok(())
    }

    fn judge_data(&mut self, psn: Psn, response: &Fields<'_>) -> Judgement {
        let Fields { opcode, payload, .. } = *response;
        let mtu = self.mtu;
        let is_fitting = |debt: &Debt| match &debt.kind {
            Kind::Data(data) => {
                let is_last = data.len <= mtu;
                response.len() == data.len.min(mtu)
                    && data.starts.is_none_or(|starts| starts == opcode.starts_message())
                    && (opcode.ends_message() == is_last || (is_last && data.stops_short))
            }
            _ => false,
        };
        let at_psn = || self.debts.iter().filter(|it| it.psn == psn);
        if !at_psn().any(is_fitting)
            && let Some(Debt { kind: Kind::Data(data), .. }) =
                at_psn().find(|it| matches!(it.kind, Kind::Data(_)))
        {
            let place = match (data.starts, data.len <= mtu) {
                (Some(true), true) => "an Only",
                (Some(true), false) => "a First",
                (Some(false), true) => "a Last",
                (Some(false), false) => "a Middle",
                (None, true) => "an Only or a Last",
                (None, false) => "a First or a Middle",
            };
            let len = data.len.min(mtu);
            return Err(breach!(
                Rule::FalseAnswer,
                "this is {opcode} with {} bytes, and {place} of {len} was due",
                payload.len()
            ));
        }
        // Duplicates with one PSN can ask for different ranges, and this may be the answer to any that it fits.
        let has_its_bytes = |debt: &Debt| {
            matches!(&debt.kind, Kind::Data(data)
                if self.memory.first_wrong(data.read_since, data.start, payload).is_none())
        };
        let fitting = at_psn().filter(|it| is_fitting(it));
        let likeliest = fitting.clone().max_by_key(|it| (has_its_bytes(it), it.rule.is_some()));
        let range = likeliest.and_then(Debt::range);
        let others = fitting.filter(|it| it.range() != range && has_its_bytes(it));
        let others = Vec::from_iter(others.filter_map(|it| it.rest(mtu, self.now)));

        let is_paid = |debt: &Debt| is_fitting(debt) && debt.range() == range;
        let debt = self.settle(psn, Rule::FalseAnswer, "a READ response", is_paid)?;
        if let Kind::Data(data) = &debt.kind
            && !payload.is_empty()
        {
            self.judge_bytes(Rule::WrongReadData, data.read_since, data.start, payload)?;
        }
        for other in others {
            let is_owed = |it: &Debt| it.psn == other.psn && it.range() == other.range();
            if self.debts.len() < REMEMBERED && !self.debts.iter().any(is_owed) {
                self.debts.push_front(Debt { rule: None, ..other });
            }
        }
        if let Some(rest) = debt.rest(mtu, self.now) {
            self.debts.push_front(rest);
        }
        Ok(())
    }

    /// Takes the oldest debt for this PSN that the response pays.
    fn settle(
        &mut self,
        psn: Psn,
        rule: Rule,
        what: &str,
        is_paid: impl Fn(&Debt) -> bool,
    ) -> Judgement<Debt> {
        self.exercised.add(rule);
        let is_it = |index: &usize| self.debts[*index].psn == psn && is_paid(&self.debts[*index]);
        let paid = Vec::from_iter((0..self.debts.len()).filter(is_it));
        let Some(mut debt) = paid.first().and_then(|index| self.debts.remove(*index)) else {
            return Err(self.unasked(psn, rule, what));
        };
        // An answer that may be broken off is the same as the one that replaces it, and either may come alone.
        if debt.rule.is_none() {
            debt.rule = paid[1..].iter().find_map(|index| self.debts[index - 1].rule.take());
        }
        Ok(debt)
    }

    /// The breach of a response that nothing asked for. If another was due in its place, that says more.
    fn unasked(&self, psn: Psn, rule: Rule, what: &str) -> Breach {
        let is_nak =
            matches!(rule, Rule::FalseRefusal | Rule::FalseRnrNak | Rule::FalseSequenceNak);
        let is_displaced = |debt: &&Debt| {
            debt.rule.is_some()
                && debt.psn <= psn
                && (debt.is_nak() || (debt.is_answer() && !is_nak))
        };
        if let Some(debt @ Debt { rule: Some(own), .. }) = self.debts.iter().find(is_displaced) {
            return breach!(*own, "this is {what}, and {debt} was due");
        }
        match self.failure {
            Some(failure) if self.debts.iter().all(|it| it.rule.is_none()) => {
                breach!(
                    Rule::ActiveAfterFailure,
                    "this is {what}, and PSN {failure} has ended the connection"
                )
            }
            _ => match self.debts.iter().find(|it| it.rule.is_some()) {
                Some(debt) => {
                    breach!(rule, "nothing called for {what} with this PSN; {debt} was due")
                }
                None => breach!(rule, "nothing called for {what}; the next PSN is {}", self.due),
            },
        }
    }

    /// It counts at least the messages that end before `covered`, and at most all that have been accepted.
    fn judge_msn(&mut self, covered: Psn, msn: u32) -> Judgement {
        let most = Psn::new(0) + self.messages;
        let later = self.message_ends.iter().rev().take_while(|end| **end > covered).count();
        let least = if later == REMEMBERED { Psn::new(0) } else { most - later as i64 };
        let right =
            if least == most { most.to_string() } else { format!("from {least} to {most}") };
        let is_right = (least..=most).contains(&most.nearest(msn));
        require!(
            self,
            Rule::WrongMsn,
            is_right,
            "this has the MSN {msn}, and it should be {right}"
        );
        Ok(())
    }

    fn judge_bytes(&mut self, rule: Rule, since: u64, start: usize, bytes: &[u8]) -> Judgement {
        self.exercised.add(rule);
        let Some(at) = self.memory.first_wrong(since, start, bytes) else { return Ok(()) };
        let va = self.config.va.wrapping_add((start + at) as u64);
        let right = self.memory.bytes.get(start + at).copied().unwrap_or(0);
        Err(breach!(rule, "the byte at {va:#x} is {:#04x}, and should be {right:#04x}", bytes[at]))
    }

    pub(in crate::rc::rules) fn judge_memory(&mut self, memory: &[u8]) -> Judgement {
        let len = self.config.memory_len;
        require!(
            self,
            Rule::WrongMemory,
            memory.len() == len,
            "it has {} bytes, and not {len}",
            memory.len()
        );
        self.judge_bytes(Rule::WrongMemory, u64::MAX, 0, memory)
    }

    pub(in crate::rc::rules) fn judge_completion(&mut self, completion: &Completion) -> Judgement {
        const RULE: Rule = Rule::WrongCompletion;
        let Completion { id, status, len, immediate, .. } = *completion;
        let next = self.receives.pop_front().map(|it| it.id);
        let due =
            next.map_or("no receive is open".into(), |next| format!("receive {next} is next"));
        require!(self, RULE, next == Some(id), "this completes receive {id}, and {due}");

        let filled = self.filled.pop_front();
        if status != Status::SUCCESS {
            let is_refused = |it: &Debt| {
                matches!(it.kind, Kind::Refusal { .. })
                    && filled.as_ref().is_none_or(|own| it.serial <= own.serial)
            };
            let may_fail = filled.is_none()
                && (self.failure.is_some() || std::mem::take(&mut self.is_overrun));
            require!(
                self,
                RULE,
                may_fail || self.debts.iter().any(is_refused),
                "receive {id} fails with {status}, and nothing was wrong"
            );
            return Ok(());
        }
        let Some(filled) = filled else {
            let what = format!("the success of receive {id}");
            return Err(self.unasked(self.due, RULE, &what));
        };
        let right = &filled.completion;
        // A WRITE puts nothing into its buffer, and may say so.
        let is_its_len = len == right.len || (!filled.is_send && len == 0);
        require!(
            self,
            RULE,
            is_its_len,
            "receive {id} has the length {len}, and its message had {}",
            right.len
        );
        let [found, wanted] = [immediate, right.immediate]
            .map(|it| it.map_or("none".into(), |it| format!("{it:#x}")));
        require!(
            self,
            RULE,
            immediate == right.immediate,
            "receive {id} has the immediate {found}, and its message had {wanted}"
        );
        let wrong = (0..len.max(completion.data.len()))
            .find(|at| completion.data.get(*at) != right.data.get(*at));
        require!(
            self,
            RULE,
            !filled.is_send || wrong.is_none(),
            "receive {id} differs from its SEND at byte {}",
            wrong.unwrap_or(0)
        );
        Ok(())
    }

    pub(in crate::rc::rules) fn deadline(&self) -> Option<Deadline> {
        let debt = self
            .debts
            .iter()
            .filter_map(|debt| Some((debt, debt.rule?)))
            .min_by_key(|(debt, _)| debt.since);
        let (since, breach) = match (debt, self.filled.front()) {
            (Some((debt, rule)), _) => {
                (debt.since, breach!(rule, "{debt} was due, and did not come"))
            }
            (_, Some(filled)) => (
                filled.since,
                breach!(
                    Rule::MissingCompletion,
                    "receive {} was filled, and was not completed",
                    filled.completion.id
                ),
            ),
            (None, None) => return None,
        };
        Some(Deadline { time: since.saturating_add(self.patience()), breach })
    }
}
