//! What is known of a requester.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::rc::config::Config;
use crate::rc::psn::Psn;
use crate::rc::rules::breach::Exercised;
use crate::rc::rules::catalogue::Rule;
use crate::rc::rules::resend::soonest;
use crate::rc::work::{Status, Work, needs_answer};

#[derive(Clone, Debug)]
pub(in crate::rc::rules) struct Judge {
    pub(super) config: Config,
    pub(super) mtu: u32,
    pub(in crate::rc::rules) exercised: Exercised,
    pub(super) now: Duration,
    /// When work was last posted, a request sent or a response given.
    pub(super) last_event: Duration,

    /// The first `completed` of these are complete, and are kept while a resend may still cross their ACK.
    pub(super) works: VecDeque<Posted>,
    pub(super) completed: usize,
    pub(super) posted_end: Psn,
    /// When it first completed work with an error.
    pub(super) failed: Option<Duration>,

    /// The PSN after its latest request, and the first that it has never sent.
    pub(super) next: Psn,
    pub(super) unsent: Psn,
    pub(super) sent_at: BTreeMap<Psn, Duration>,
    /// How many reasons to go back it has used, and how often it has gone back when its timer could have run out.
    pub(super) prompts_spent: u64,
    pub(super) timeouts: u64,
    /// How often it has gone back unprompted since the latest response.
    pub(super) silent_retries: u8,
    /// Whether it has gone back since the latest message was answered, and since the latest RNR NAK.
    pub(super) has_retried: bool,
    pub(super) has_retried_rnr: bool,

    /// The first PSN that no response has covered, and what the answers to READs and atomics have brought.
    pub(super) uncovered: Psn,
    pub(super) answers: BTreeMap<Psn, Vec<Vec<u8>>>,
    /// A sequence NAK that has not made it go back yet, and when that was given.
    pub(super) nak: Option<(Psn, Duration)>,
    /// The longest wait that it may have been asked for since it last went back.
    pub(super) rnr_wait: Duration,
    /// The soonest end of a wait that it may have begun. It need not begin that anew for a further RNR NAK.
    pub(super) wait_end: Option<Duration>,
    /// The view that it surely has, and one for each later response.
    pub(super) sure: View,
    pub(super) possible: VecDeque<View>,
}

#[derive(Clone, Debug)]
pub(super) struct Posted {
    pub(super) id: u64,
    pub(super) work: Work,
    pub(super) first: Psn,
    pub(super) end: Psn,
}

/// What a requester knows after some response.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    pub(super) since: Duration,
    /// The first PSN that it has to take as unanswered.
    pub(super) unanswered: Psn,
    /// How many reasons to go back there have been, and how many of those have lapsed.
    pub(super) prompts: u64,
    pub(super) prompts_lapsed: u64,
    /// The PSN that drew an RNR NAK, and the soonest that it may be sent again.
    pub(super) not_ready: Option<(Psn, Duration)>,
    /// The RNR NAKs for `unanswered` that each followed a try of its own.
    pub(super) rnr_rounds: u8,
    /// What it may have counted against its retries since a message was last answered.
    pub(super) setbacks: u64,
    pub(super) rnr_naks: u64,
    pub(super) timeouts_before: u64,
    /// The status with which the oldest work has to fail.
    pub(super) doom: Option<Status>,
    /// Whether a response was such that it may fail in any way.
    pub(super) may_fail: bool,
}

impl Judge {
    pub(in crate::rc::rules) fn new(config: &Config, mtu: u32) -> Self {
        let first = Psn::new(config.first_psn);
        Self {
            config: config.clone(),
            mtu,
            exercised: Exercised::default(),
            now: Duration::ZERO,
            last_event: Duration::ZERO,
            works: VecDeque::new(),
            completed: 0,
            posted_end: first,
            failed: None,
            next: first,
            unsent: first,
            sent_at: BTreeMap::new(),
            prompts_spent: 0,
            timeouts: 0,
            silent_retries: 0,
            has_retried: false,
            has_retried_rnr: true,
            uncovered: first,
            answers: BTreeMap::new(),
            nak: None,
            rnr_wait: Duration::ZERO,
            wait_end: None,
            sure: View { unanswered: first, ..View::default() },
            possible: VecDeque::new(),
        }
    }

    pub(in crate::rc::rules) fn post(&mut self, id: u64, work: Work) {
        let first = self.posted_end;
        self.posted_end += work.span(self.mtu);
        self.works.push_back(Posted { id, work, first, end: self.posted_end });
        self.last_event = self.now;
        self.exercised.add(Rule::Stalled);
    }

    /// Lets time pass, in which responses arrive.
    pub(in crate::rc::rules) fn advance(&mut self, now: Duration) {
        self.now = now;
        while let Some(view) = self.possible.front()
            && self.is_past_latency(view.since)
        {
            self.sure = *view;
            self.possible.pop_front();
        }
        while self.completed > 0
            && let Some(end) = self.works.front().map(|it| it.end)
            && end <= self.sure.unanswered.min(self.next)
        {
            self.works.pop_front();
            self.completed -= 1;
            self.sent_at = self.sent_at.split_off(&end);
            self.answers = self.answers.split_off(&end);
        }
    }

    pub(super) fn is_past_latency(&self, since: Duration) -> bool {
        self.config.latency.is_zero() || self.now > since.saturating_add(self.config.latency)
    }

    /// The latest comes first.
    pub(super) fn views(&self) -> impl Iterator<Item = &View> {
        self.possible.iter().rev().chain([&self.sure])
    }

    pub(super) fn latest_view(&self) -> View {
        *self.possible.back().unwrap_or(&self.sure)
    }

    pub(super) fn change_views(&mut self, change: impl FnMut(&mut View)) {
        self.possible.iter_mut().chain([&mut self.sure]).for_each(change);
    }

    pub(super) fn work_at(&self, psn: Psn) -> Option<&Posted> {
        self.works.get(self.works.partition_point(|it| it.end <= psn)).filter(|it| it.first <= psn)
    }

    /// Whether the responses so far, in whatever order they came, could complete it.
    pub(super) fn is_answered(&self, posted: &Posted) -> bool {
        match needs_answer(posted.work.operation()) {
            true => {
                self.answers.range(posted.first..posted.end).count() as i64
                    == posted.end - posted.first
            }
            false => posted.end <= self.uncovered,
        }
    }

    /// Whether a timer that started with the oldest request of this view can have run out.
    pub(super) fn can_have_timed_out(&self, view: &View) -> bool {
        let sent_at = |psn: Psn| self.sent_at.range(..=psn).next_back().map(|(_, time)| *time);
        let start = [view.unanswered, self.uncovered].into_iter().filter_map(sent_at).min();
        // The timer may have started a latency before its request was seen.
        let waited =
            start.map(|start| self.now.saturating_sub(start).saturating_add(self.config.latency));
        let is_running = !self.config.timeout.is_zero() && view.unanswered < self.unsent;
        is_running && waited >= Some(soonest(self.config.timeout))
    }
}
