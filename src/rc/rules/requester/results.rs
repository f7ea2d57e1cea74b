//! Judges what a requester completes, and what it leaves undone.

use super::state::{Judge, Posted, View};
use crate::rc::config::MOST_RETRIES;
use crate::rc::rules::breach::{Deadline, Judgement, breach, require};
use crate::rc::rules::catalogue::Rule;
use crate::rc::rules::resend::latest;
use crate::rc::work::{Completion, Status, needs_answer};

impl Judge {
    pub(in crate::rc::rules) fn judge_completion(&mut self, completion: &Completion) -> Judgement {
        let Completion { id, status, .. } = *completion;
        self.exercised.add(Rule::WrongCompletion);
        let posted = match self.works.get(self.completed) {
            Some(posted) if posted.id == id => posted.clone(),
            Some(next) => {
                return Err(breach!(
                    Rule::WrongCompletion,
                    "this completes request {id}, and {} is next",
                    next.id
                ));
            }
            None => {
                return Err(breach!(
                    Rule::WrongCompletion,
                    "this completes request {id}, and none is open"
                ));
            }
        };
        if self.failed.is_some() {
            let is_flushed = status == Status::WR_FLUSH_ERR;
            require!(
                self,
                Rule::ActiveAfterFailure,
                is_flushed,
                "request {id} ends with {status}, and should be flushed"
            );
        } else if status == Status::SUCCESS {
            self.judge_success(&posted, &completion.data)?;
        } else {
            self.judge_failure(&posted, status)?;
        }
        self.completed += 1;
        Ok(())
    }

    fn judge_success(&mut self, posted: &Posted, data: &[u8]) -> Judgement {
        let Posted { id, first, end, .. } = *posted;
        if !self.config.is_reliable() {
            return Ok(());
        }
        require!(
            self,
            Rule::EarlyCompletion,
            self.is_answered(posted),
            "request {id} succeeds, and has not had all of its answer"
        );
        if needs_answer(posted.work.operation()) {
            let mut rest = data;
            for (psn, versions) in self.answers.range(first..end) {
                let at = data.len() - rest.len();
                let taken = versions.iter().find_map(|it| rest.strip_prefix(it.as_slice()));
                rest = taken.ok_or_else(|| {
                    breach!(
                        Rule::WrongCompletion,
                        "from byte {at} on, request {id} lacks what PSN {psn} brought"
                    )
                })?;
            }
            require!(
                self,
                Rule::WrongCompletion,
                rest.is_empty(),
                "request {id} has {} bytes too many",
                rest.len()
            );
        }
        // The view from before the answer stays, since what it has sent meanwhile may be seen later.
        let mut view = self.latest_view();
        if view.unanswered < end {
            view = View {
                since: self.now,
                unanswered: end,
                not_ready: None,
                rnr_rounds: 0,
                doom: None,
                ..view
            };
            self.possible.push_back(view);
            self.nak.take_if(|(refused, _)| *refused < end);
        }
        Ok(())
    }

    fn judge_failure(&mut self, posted: &Posted, status: Status) -> Judgement {
        let is_right = |view: &View| {
            let timeouts =
                self.timeouts - view.timeouts_before + u64::from(self.can_have_timed_out(view));
            let has_cause = match status {
                _ if view.doom == Some(status) => true,
                Status::RETRY_EXC_ERR => view.setbacks + timeouts > self.config.retry.into(),
                Status::RNR_RETRY_EXC_ERR => {
                    self.config.rnr_retry < MOST_RETRIES
                        && view.rnr_naks > self.config.rnr_retry.into()
                }
                _ => false,
            };
            view.may_fail || (has_cause && posted.end > view.unanswered)
        };
        let is_right = self.views().any(is_right);
        let view = self.latest_view();
        let cause = match view.doom {
            _ if posted.end <= view.unanswered => "it was acknowledged".into(),
            Some(right) => format!("should with {right}"),
            None if matches!(status, Status::RETRY_EXC_ERR | Status::RNR_RETRY_EXC_ERR) => {
                "has retries left".into()
            }
            None => "nothing called for that".into(),
        };
        require!(
            self,
            Rule::NeedlessFailure,
            is_right,
            "request {} fails with {status}, and {cause}",
            posted.id
        );
        self.failed = Some(self.now);
        Ok(())
    }

    pub(in crate::rc::rules) fn deadline(&self) -> Option<Deadline> {
        let view = self.latest_view();
        let timeout = self.config.timeout;
        // What needs no timer has to come well before the timer would have brought it about.
        let promptly = self.config.latency.saturating_add(timeout / 4);
        let after = |since: std::time::Duration, wait, breach| {
            Some(Deadline { time: since.saturating_add(wait), breach })
        };
        let next = self.works.get(self.completed);
        if let Some(Posted { id, end, .. }) = next
            && (self.failed.is_some() || view.doom.is_some() || *end <= view.unanswered)
        {
            let since = self.last_event.max(self.failed.unwrap_or_default());
            return after(
                since,
                promptly,
                breach!(Rule::MissingCompletion, "request {id} has ended, and was not completed"),
            );
        }
        if self.failed.is_some() || view.unanswered >= self.posted_end {
            return None;
        }
        if let Some((psn, since)) = self.nak {
            return after(
                since,
                promptly,
                breach!(Rule::NakIgnored, "PSN {psn} drew a sequence NAK, and was not sent again"),
            );
        }
        let psn = view.unanswered;
        if psn == self.unsent {
            return after(
                self.last_event,
                promptly,
                breach!(Rule::Stalled, "PSN {psn} was posted, and was not sent"),
            );
        }
        if timeout.is_zero() && self.rnr_wait.is_zero() {
            return None;
        }
        let wait = latest(timeout.max(self.rnr_wait)).saturating_add(self.config.latency);
        after(
            self.last_event,
            wait,
            breach!(
                Rule::Stalled,
                "PSN {psn} had no answer, and was not sent again within {wait:?}"
            ),
        )
    }
}
