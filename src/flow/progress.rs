//! What the answers so far have told a requester.

use super::incident::Cause;
use super::step::{Moment, Time};
use crate::rc::psn::Psn;

/// An answer that gives the requester a reason to go back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prompt {
    pub(super) cause: Cause,
    pub(super) frame: u64,
    /// The PSN that it refuses or skips.
    pub(super) psn: Psn,
    /// The next new request at the time. Going back to a later one has another reason.
    pub(super) until: Psn,
}

/// The latest NAK that is not fatal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Refusal {
    pub(super) psn: Psn,
    pub(super) frame: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Progress {
    /// Every request before this has had the answer that it needs.
    pub(super) done: Option<Psn>,
    pub(super) last_answer: Time,
    pub(super) msn: Option<u32>,
    pub(super) prompt: Option<Prompt>,
    pub(super) refusal: Option<Refusal>,
    /// Whether the latest answer is an RNR NAK, sequence NAKs for its PSN aside.
    pub(super) is_not_ready: bool,
    /// The PSN of the latest RNR NAK.
    pub(super) last_rnr: Option<Psn>,
    pub(super) has_failed: bool,
    /// While an answer that is due has been skipped: the next new request when that was first seen.
    skipped_before: Option<Psn>,
    /// The latest skipped answer that the requester seemed to have had.
    forgiven: Option<Prompt>,
}

/// What an answer says of the requests.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    /// The receiver has all that comes before this.
    pub(super) received: Psn,
    /// Whether it is the answer that the PSN before `received` needs, and no mere ACK.
    pub(super) is_own_answer: bool,
}

impl Progress {
    /// Moves on by an answer. `due` is the first open PSN that needs an answer of its own, and `next` is that of
    /// the next new request.
    ///
    /// An answer past `due` is an implied NAK (`check_psn` in Linux's rxe_comp.c).
    #[inline]
    pub(super) fn advance(&mut self, reach: Reach, due: Option<Psn>, next: Psn, now: Moment) {
        let skipped = due.filter(|&due| due + i64::from(reach.is_own_answer) < reach.received);
        // A requester that goes on instead of back has had what the capture lacks.
        let has_gone_on = self.skipped_before.is_some_and(|next| reach.received > next);
        match skipped {
            Some(due) if !has_gone_on => {
                self.done = self.done.max(Some(due));
                self.skipped_before.get_or_insert(next);
                if self.prompt.is_none_or(|prompt| prompt.until <= due) {
                    let cause = Cause::SkippedAnswer;
                    self.prompt = Some(Prompt { cause, frame: now.frame, psn: due, until: next });
                }
            }
            _ if self.done < Some(reach.received) => {
                self.done = Some(reach.received);
                self.skipped_before = None;
                let prompt = self.prompt.take_if(|it| it.cause == Cause::SkippedAnswer);
                if let Some(due) = skipped {
                    let frame = prompt.map_or(now.frame, |prompt| prompt.frame);
                    self.forgiven =
                        Some(Prompt { cause: Cause::SkippedAnswer, frame, psn: due, until: next });
                }
            }
            _ => {}
        }
    }

    /// Notes that the requester goes back, and says whether that shows a skipped answer to be lost after all.
    pub(super) fn reopens(&mut self, psn: Psn) -> bool {
        let Some(prompt) = self.forgiven.take_if(|it| it.psn == psn) else { return false };
        self.done = Some(psn);
        self.prompt = Some(prompt);
        true
    }

    /// Notes a sequence NAK, and says whether it tells of a new loss.
    pub(super) fn add_sequence_nak(&mut self, psn: Psn, next: Psn, frame: u64) -> bool {
        let is_new = self.refusal.is_none_or(|last| last.psn != psn);
        self.is_not_ready &= !is_new;
        if is_new {
            self.refusal = Some(Refusal { psn, frame });
        }
        if is_new || self.prompt.is_none() {
            let cause = if self.is_not_ready { Cause::Rnr } else { Cause::Nak };
            let frame = self.refusal.map_or(frame, |first| first.frame);
            self.prompt = Some(Prompt { cause, frame, psn, until: next });
        }
        is_new
    }

    pub(super) fn add_rnr_nak(&mut self, psn: Psn, next: Psn, frame: u64) {
        self.refusal = Some(Refusal { psn, frame });
        self.is_not_ready = true;
        self.last_rnr = Some(psn);
        self.prompt = Some(Prompt { cause: Cause::Rnr, frame, psn, until: next });
    }

    /// The answer that explains going back to this PSN, if any does.
    pub(super) fn prompt_for(&self, psn: Psn) -> Option<Prompt> {
        self.prompt.filter(|prompt| psn < prompt.until || psn == prompt.psn)
    }

    /// Notes that the requester has gone back, and so will not for the same answer again.
    pub(super) fn spend(&mut self, prompt: Prompt) {
        if self.prompt.is_some_and(|it| it.frame == prompt.frame) {
            self.prompt = None;
        }
        self.skipped_before = None;
    }
}
