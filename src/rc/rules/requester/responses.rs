//! What each response tells a requester.

use super::state::{Judge, View};
use crate::header::{AckClass, NakCode, Opcode};
use crate::rc::config::MOST_RETRIES;
use crate::rc::fields::Fields;
use crate::rc::psn::Psn;
use crate::rc::rules::catalogue::Rule;
use crate::rc::rules::resend::soonest;
use crate::rc::work::{Status, Work, needs_answer};

/// The most different answers for one PSN that are kept. They differ only if the memory changes between them.
const MOST_VERSIONS: usize = 16;

impl Judge {
    pub(in crate::rc::rules) fn take_response(&mut self, response: &Fields<'_>) {
        let before = self.latest_view();
        let psn = before.unanswered.nearest(response.psn);
        let syndrome = response.aeth.syndrome;
        let is_sequence_nak = syndrome.nak_code() == Some(NakCode::PSN_SEQUENCE_ERROR);
        self.exercised.add(Rule::EarlyCompletion);
        self.silent_retries = 0;
        // What names a PSN that was never sent, or one of a message that is over, is to be ignored.
        let is_sent = psn < self.unsent || (psn == self.unsent && is_sequence_nak);
        let oldest = self.work_at(before.unanswered).map_or(self.posted_end, |it| it.first);
        if !is_sent || psn < oldest || before.doom.is_some() || !self.config.is_reliable() {
            return;
        }
        self.last_event = self.now;

        let mut view = View { since: self.now, ..before };
        let is_ack = syndrome.class() == AckClass::ACK;
        let is_bare = response.opcode == Opcode::RC_ACKNOWLEDGE;
        let covered = if is_ack && is_bare { psn + 1 } else { psn };
        let is_defined = syndrome.name().is_some() && (is_ack || is_bare);
        let is_sound = is_defined && (is_bare || self.take_answer(psn, response));
        self.uncovered = self.uncovered.max(covered);
        // It need not heed what answers a request that it is about to send again.
        let is_heeded =
            is_sound && psn < self.next && (before.not_ready.is_none() || self.has_retried_rnr);
        if is_heeded {
            self.acknowledge(&mut view, covered, !is_bare);
        }
        if covered > view.unanswered || !is_ack || !is_sound {
            view.prompts += 1;
            // An RNR NAK for the oldest request has a count of its own.
            let is_only_rnr = is_heeded && psn == view.unanswered && syndrome.rnr_wait().is_some();
            view.setbacks += u64::from(!is_only_rnr);
        }
        let is_plain_ack_of_answer = is_ack
            && is_bare
            && self.work_at(psn).is_some_and(|it| needs_answer(it.work.operation()));
        view.may_fail |= !is_sound || (is_plain_ack_of_answer && psn >= view.unanswered);
        if !is_ack && is_sound {
            self.take_nak(&mut view, psn, response, is_heeded);
        }
        self.possible.push_back(view);
    }

    /// Keeps what a READ response or an atomic's answer brings, if it is of the right kind and length.
    fn take_answer(&mut self, psn: Psn, response: &Fields<'_>) -> bool {
        let Some(posted) = self.work_at(psn) else { return false };
        let is_atomic = response.opcode == Opcode::RC_ATOMIC_ACKNOWLEDGE;
        let is_right = match posted.work {
            Work::Read { len, .. } => {
                let rest = len - (psn - posted.first) as u32 * self.mtu;
                !is_atomic && response.len() == rest.min(self.mtu)
            }
            Work::CompareSwap { .. } | Work::FetchAdd { .. } => is_atomic,
            Work::Flush { .. } | Work::AtomicWrite { .. } => {
                !is_atomic && response.payload.is_empty()
            }
            _ => false,
        };
        if !is_right {
            return false;
        }
        // An opcode that is out of place may be taken or not.
        let is_in_place = response.opcode.ends_message() == (psn + 1 == posted.end)
            && (response.opcode.starts_message() || psn > posted.first);
        let data = if is_atomic {
            response.original.to_le_bytes().into()
        } else {
            response.payload.to_vec()
        };
        let versions = self.answers.entry(psn).or_default();
        if versions.len() < MOST_VERSIONS && !versions.contains(&data) {
            versions.push(data);
        }
        self.uncovered = self.uncovered.max(psn + 1);
        is_in_place
    }

    /// Moves on up to `covered`, and past it if the response is its answer, but over no request that lacks one.
    fn acknowledge(&mut self, view: &mut View, covered: Psn, is_answer: bool) {
        let start = view.unanswered;
        while view.unanswered < covered
            && let Some(posted) = self.work_at(view.unanswered)
            && !needs_answer(posted.work.operation())
        {
            view.unanswered = posted.end.min(covered);
        }
        if is_answer && view.unanswered == covered {
            view.unanswered += 1;
        }
        if view.unanswered == start {
            return;
        }
        view.rnr_rounds = 0;
        view.not_ready = None;
        self.nak.take_if(|(refused, _)| *refused < view.unanswered);
        if self.work_at(start).is_some_and(|it| it.end <= view.unanswered) {
            *view = View { setbacks: 0, rnr_naks: 0, timeouts_before: self.timeouts, ..*view };
            self.has_retried = false;
            self.exercised.add(Rule::MissingCompletion);
        }
        if view.unanswered == self.unsent {
            view.prompts_lapsed = view.prompts;
        }
    }

    fn take_nak(&mut self, view: &mut View, psn: Psn, response: &Fields<'_>, is_heeded: bool) {
        // It may have taken an earlier response that it did not have to, and then this NAK is stale.
        let may_be_answered = match self.work_at(psn) {
            Some(posted) if needs_answer(posted.work.operation()) => {
                self.answers.contains_key(&psn)
            }
            _ => psn < self.uncovered,
        };
        let is_binding = is_heeded && psn == view.unanswered && !may_be_answered;
        let status = match (response.aeth.syndrome.rnr_wait(), response.aeth.syndrome.nak_code()) {
            (Some(wait), _) => {
                self.rnr_wait = self.rnr_wait.max(wait);
                view.rnr_naks += 1;
                // One that comes during a wait need not count.
                let is_counted = self.wait_end.is_none();
                let end = *self.wait_end.get_or_insert(self.now.saturating_add(soonest(wait)));
                if !is_binding {
                    return;
                }
                self.exercised.add(Rule::RnrWaitIgnored);
                self.has_retried_rnr = false;
                self.nak = None;
                view.not_ready = Some((psn, end));
                view.rnr_rounds = view.rnr_rounds.saturating_add(is_counted.into());
                if self.config.rnr_retry == MOST_RETRIES || view.rnr_rounds <= self.config.rnr_retry
                {
                    return;
                }
                self.exercised.add(Rule::TooManyRetries);
                Status::RNR_RETRY_EXC_ERR
            }
            (_, Some(NakCode::PSN_SEQUENCE_ERROR)) => {
                // Linux goes back once until a message is answered, and then only by its timer.
                if is_binding && !self.has_retried && self.rnr_wait.is_zero() && self.nak.is_none()
                {
                    self.nak = Some((psn, self.now));
                    self.exercised.add(Rule::NakIgnored);
                }
                return;
            }
            (_, Some(NakCode::INVALID_REQUEST)) if is_binding => Status::REM_INV_REQ_ERR,
            (_, Some(NakCode::REMOTE_ACCESS_ERROR)) if is_binding => Status::REM_ACCESS_ERR,
            (_, Some(NakCode::REMOTE_OPERATIONAL_ERROR)) if is_binding => Status::REM_OP_ERR,
            _ => return view.may_fail = true,
        };
        self.exercised.add(Rule::ActiveAfterFailure);
        view.doom = Some(status);
    }
}
