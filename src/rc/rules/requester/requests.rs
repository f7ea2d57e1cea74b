//! Judges what a requester sends, and when.

use std::time::Duration;

use super::content;
use super::state::{Judge, View};
use crate::header::Operation;
use crate::rc::fields::Fields;
use crate::rc::psn::{Psn, span};
use crate::rc::rules::breach::{Breach, Judgement, breach, require};
use crate::rc::rules::catalogue::Rule;
use crate::rc::work::{Status, needs_answer};

impl Judge {
    pub(in crate::rc::rules) fn judge_request(&mut self, request: &Fields<'_>) -> Judgement {
        if let Some(status) = self.sure.doom {
            return Err(sent_when_doomed(status));
        }
        if self.failed.is_some_and(|time| self.now > time.saturating_add(self.config.latency)) {
            return Err(breach!(
                Rule::ActiveAfterFailure,
                "it sends after it has completed work with an error"
            ));
        }
        let psn = self.next.nearest(request.psn);
        let is_new = psn >= self.unsent;
        require!(self, Rule::SkippedPsn, psn <= self.unsent, "the next new PSN is {}", self.unsent);
        let Some(posted) = self.work_at(psn) else {
            return Err(match is_new {
                true => breach!(Rule::WrongRequest, "all that was posted has been sent"),
                false => {
                    breach!(Rule::WrongResendPoint, "PSN {psn} belongs to no request that is open")
                }
            });
        };
        content::judge(posted, psn, request, is_new, self.mtu)?;
        let operation = posted.work.operation();
        let is_read = operation == Operation::RdmaReadRequest;
        self.note_content_rules(is_new, is_read, request);

        if psn < self.next {
            self.judge_going_back(psn, is_read)?;
        } else if psn > self.next {
            let is_covered = psn <= self.uncovered;
            require!(
                self,
                Rule::WrongResendPoint,
                is_covered,
                "it has gone back, and PSN {} comes next",
                self.next
            );
        }
        if is_new && needs_answer(operation) {
            self.judge_open_reads(psn)?;
        }
        self.note_sent(
            psn,
            psn + if is_read { span(request.target.dma_length, self.mtu) } else { 1 },
        );
        Ok(())
    }

    fn note_content_rules(&mut self, is_new: bool, is_read: bool, request: &Fields<'_>) {
        let rules: &[Rule] = match (is_new, is_read) {
            (false, true) => &[Rule::ReadResumedWrongly],
            (false, false) => &[Rule::PsnReused],
            _ if request.total().is_some() => {
                &[Rule::WrongRequest, Rule::WrongLength, Rule::WrongTotal]
            }
            _ if request.opcode.starts_message() => {
                &[Rule::WrongRequest, Rule::WrongLength, Rule::MissingFirst]
            }
            _ => &[Rule::WrongRequest, Rule::WrongLength, Rule::MissingLast, Rule::Interleaved],
        };
        rules.iter().for_each(|rule| self.exercised.add(*rule));
    }

    fn judge_going_back(&mut self, psn: Psn, is_read: bool) -> Judgement {
        self.exercised.add(Rule::WrongResendPoint);
        self.exercised.add(Rule::NeedlessResend);
        let latest = self.latest_view();
        let Some(view) = self.views().find(|view| self.may_go_back(view, psn).is_ok()).copied()
        else {
            return self.may_go_back(&latest, psn);
        };
        self.timeouts += u64::from(self.can_have_timed_out(&view));
        if self.is_prompted(&latest) {
            self.prompts_spent =
                self.sure.prompts.max(self.prompts_spent.max(latest.prompts_lapsed) + 1);
        } else if !self.views().any(|view| self.is_prompted(view)) {
            self.silent_retries = self.silent_retries.saturating_add(1);
            let retry = self.config.retry;
            let count = self.silent_retries;
            require!(
                self,
                Rule::TooManyRetries,
                count <= retry,
                "this is retry {count} without an answer, of {retry}"
            );
        }
        self.has_retried = true;
        // If this has crossed an RNR NAK, the wait is yet to come, and further NAKs in it may be ignored.
        self.has_retried_rnr = latest.not_ready.is_none_or(|(_, soonest)| self.now >= soonest);
        self.wait_end.take_if(|end| *end <= self.now);
        // An RNR NAK that is still on its way may start another wait.
        if self.possible.is_empty() {
            self.rnr_wait = Duration::ZERO;
        }
        // Linux ignores what answers a request that it is about to send again (rxe_comp.c, get_wqe), and a READ
        // that starts over needs its data anew.
        let lowest = if is_read { psn } else { view.unanswered };
        self.change_views(|view| view.unanswered = view.unanswered.min(lowest));
        Ok(())
    }

    fn may_go_back(&self, view: &View, psn: Psn) -> Judgement {
        let View { unanswered, .. } = *view;
        if !self.config.is_reliable() {
            return Err(breach!(Rule::NeedlessResend, "nothing is sent twice on UC"));
        }
        if let Some(status) = view.doom {
            return Err(sent_when_doomed(status));
        }
        // It may start the oldest message over, or skip what is known to have arrived.
        if self.work_at(psn).is_none_or(|it| it.end <= unanswered)
            || psn > self.uncovered.max(unanswered)
        {
            return Err(breach!(
                Rule::WrongResendPoint,
                "it goes back to PSN {psn}, and the oldest unanswered one is {unanswered}"
            ));
        }
        if let Some((refused, soonest)) = view.not_ready
            && self.now < soonest
            && refused >= self.uncovered
        {
            let early = soonest - self.now;
            return Err(breach!(
                Rule::RnrWaitIgnored,
                "this is {early:?} too soon after the RNR NAK for PSN {refused}"
            ));
        }
        if !self.is_prompted(view) && !self.can_have_timed_out(view) {
            let timeout = self.config.timeout;
            return Err(breach!(
                Rule::NeedlessResend,
                "nothing asked for it, and the timeout of {timeout:?} has not passed"
            ));
        }
        Ok(())
    }

    fn is_prompted(&self, view: &View) -> bool {
        view.prompts > self.prompts_spent.max(view.prompts_lapsed)
    }

    fn judge_open_reads(&mut self, psn: Psn) -> Judgement {
        let sent = self.works.iter().skip(self.completed).take_while(|it| it.first <= psn);
        let counted = [Operation::RdmaReadRequest, Operation::CompareSwap, Operation::FetchAdd];
        let open = sent
            .filter(|it| counted.contains(&it.work.operation()) && !self.is_answered(it))
            .count();
        let most = self.config.rd_atomic;
        require!(
            self,
            Rule::TooManyReads,
            open <= most.into(),
            "this makes {open} that are open, and rd_atomic is {most}"
        );
        Ok(())
    }

    fn note_sent(&mut self, psn: Psn, after: Psn) {
        self.next = after;
        self.unsent = self.unsent.max(after);
        self.last_event = self.now;
        self.nak.take_if(|(refused, _)| psn <= *refused);
        for inner in Vec::from_iter(self.sent_at.range(psn..after).map(|(psn, _)| *psn)) {
            self.sent_at.remove(&inner);
        }
        self.sent_at.insert(psn, self.now);
        if !self.config.is_reliable() {
            self.uncovered = after;
            self.sure.unanswered = after;
        }
    }
}

fn sent_when_doomed(status: Status) -> Breach {
    let rule = if status == Status::RNR_RETRY_EXC_ERR {
        Rule::TooManyRetries
    } else {
        Rule::ActiveAfterFailure
    };
    breach!(rule, "it sends, and should have failed with {status}")
}
