//! Groups the resends of a flow into the times that its sender went back.
//!
//! A *round* is one going back, which sends each open request once more. The network can lose or reorder those
//! too, so a round lasts until some PSN comes for a second time in it. A *pass* starts wherever the PSNs step back,
//! and gives a round that begins within it its frame and its cause.

use std::ops::Range;
use std::time::Duration;

use super::incident::{Cause, Incident, IncidentKind};
use super::progress::{Progress, Prompt};
use super::psn_set::PsnSet;
use super::report::Flow;
use super::step::{Moment, Time};
use super::timeouts::{Hearing, Sign, Silence, Silences};
use crate::rc::psn::Psn;
use crate::rc::rules::resend;

/// No PSN that a packet can stand for is farther back than this.
const HALF_CIRCLE: i64 = 1 << 23;

/// A packet at which the PSNs step back, and how the flow stood just before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    pub(super) moment: Moment,
    pub(super) psn: Psn,
    /// When the same request was sent before, if that is known.
    pub(super) sent: Time,
    pub(super) last_request: Time,
    pub(super) last_answer: Time,
    pub(super) prompt: Option<Prompt>,
    pub(super) standing: Standing,
    /// Whether it has the PSN of the packet before it.
    pub(super) is_repeat: bool,
}

/// How far the answers in the capture have come with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It is the oldest that has no answer.
    Oldest,
    /// An older one has none either.
    Later,
    Answered,
    /// It has had an answer of its own, and other answers have followed.
    Skippable,
    /// The latest RNR NAK is for it.
    Refused,
}

impl Pass {
    /// For how long no packet came at all.
    pub(super) fn quiet(&self) -> Option<Duration> {
        self.moment.time.since(self.last_request.max(self.last_answer))
    }

    /// Since when the request has waited, as well as is known.
    fn waiting_since(&self) -> Time {
        if self.sent.is_known() { self.sent } else { self.last_request }
    }

    /// `timer` is the one that CM gave.
    fn silence(&self, timer: Option<Duration>) -> Option<Silence> {
        // An answer starts the timer anew.
        let waited = self.moment.time.since(self.waiting_since().max(self.last_answer))?;
        let sign = match self.standing {
            _ if timer.is_some_and(|timer| waited >= resend::soonest(timer)) => Sign::Timed,
            _ if waited < timer.map_or(SHORTEST_TIMER, |timer| timer / 2) => return None,
            Standing::Answered => Sign::Answered,
            Standing::Skippable => Sign::Skippable,
            Standing::Refused => Sign::Refused,
            Standing::Later if self.is_repeat => return None,
            _ if self.is_repeat => Sign::Repeated,
            _ if self.quiet()? >= waited / 4 => Sign::Unanswered,
            _ => Sign::Busy,
        };
        Some(Silence::new(sign, waited))
    }
}

#[derive(Clone, Copy, Debug)]
struct Round {
    pass: Pass,
    incident: Incident,
    /// Just past the highest PSN that it has resent.
    end: Psn,
}

impl Round {
    /// The time since the request was sent before, if nothing but a timer is likely to have ended it.
    fn beat(&self) -> Option<Duration> {
        let beat = self.pass.moment.time.since(self.pass.sent)?;
        let is_free = self.incident.silence.is_some_and(|it| it.sign != Sign::Skippable);
        (is_free && self.pass.quiet()? >= beat / 8).then_some(beat)
    }

    /// Whether both go back to one request, after about the same time.
    fn keeps_pace_with(&self, earlier: &Self) -> bool {
        let (Some(one), Some(other)) = (self.beat(), earlier.beat()) else { return false };
        self.pass.psn == earlier.pass.psn && one.abs_diff(other) <= one.min(other) / 2
    }

    fn mark_as_timed(&mut self) {
        self.incident.silence.iter_mut().for_each(|silence| silence.sign = Sign::Timed);
    }
}

/// A network can repeat a packet, or hold one back, for this long whatever the answers take.
const SHORTEST_TIMER: Duration = Duration::from_micros(100);

#[derive(Clone, Debug, Default)]
pub(super) struct Rounds {
    /// The latest pass, unless a round has begun in it.
    pass: Option<Pass>,
    /// The packets of that pass that have been counted in the round before.
    counted: u64,
    round: Option<Round>,
    /// The PSNs from before the latest round that it has not resent.
    awaited: PsnSet,
    silences: Silences,
}

impl Rounds {
    pub(super) const fn pass(&self) -> Option<&Pass> {
        self.pass.as_ref()
    }

    pub(super) fn start_pass(&mut self, pass: Pass) {
        // The pass before has begun no round, so its packets were stragglers of one.
        if self.round.is_some() && self.pass.is_some() && self.counted > 1 {
            self.silences.is_reordered = true;
        }
        self.pass = Some(pass);
        self.counted = 0;
    }

    /// Whether a request that fills a hole comes in a round, and so was resent.
    pub(super) fn awaits(&self, psn: Psn) -> bool {
        self.round.is_some_and(|round| round.pass.psn <= psn) && self.awaited.contains(psn)
    }

    /// Whether a resend of this PSN is a part of the latest round.
    pub(super) fn continues(&self, psn: Psn) -> bool {
        self.awaited.contains(psn)
    }

    /// Begins a round in the latest pass. `next` is the PSN of the next new request.
    pub(super) fn begin(&mut self, next: Psn, progress: &mut Progress, flow: &mut Flow) {
        let Some(pass) = self.pass.take() else { return };
        let prompt = pass.prompt.or(progress.prompt_for(pass.psn));
        // The network's repeat of some other packet must not take the answer that explains the real resend.
        let prompt = prompt.filter(|prompt| !pass.is_repeat || prompt.psn == pass.psn);
        let mut incident = Incident::new(IncidentKind::Resend, pass.moment, Some(pass.psn));
        incident.count = Some(self.counted);
        incident.lost = flow.lose(pass.waiting_since(), pass.moment.time);
        incident.cause = Some(prompt.map_or(Cause::Unknown, |prompt| prompt.cause));
        incident.answer_frame = prompt.map(|prompt| prompt.frame);
        match prompt {
            Some(prompt) => progress.spend(prompt),
            None => incident.silence = pass.silence(flow.cm.and_then(|terms| terms.ack_timeout)),
        }
        let mut round = Round { pass, incident, end: pass.psn };
        if let Some(earlier) = &mut self.round {
            earlier.incident.count = earlier.incident.count.map(|count| count - self.counted);
            if round.keeps_pace_with(earlier) {
                earlier.mark_as_timed();
                round.mark_as_timed();
            }
        }
        self.close(flow);
        self.round = Some(round);
        self.awaited.clear();
        self.awaited.insert(next - HALF_CIRCLE..next);
    }

    /// Gives a cause to a round that began out of order, now that the PSN which an answer asked for is resent.
    pub(super) fn explain(&mut self, psn: Psn, progress: &mut Progress) {
        if let Some(Round { incident, .. }) = &mut self.round
            && incident.answer_frame.is_none()
            && let Some(prompt) =
                progress.prompt.filter(|it| it.psn == psn && it.frame < incident.frame)
        {
            incident.cause = Some(prompt.cause);
            incident.answer_frame = Some(prompt.frame);
            incident.silence = None;
            progress.spend(prompt);
        }
    }

    /// Counts a resent packet in the latest round.
    pub(super) fn add(&mut self, psns: Range<Psn>) {
        let Some(round) = &mut self.round else { return };
        round.incident.count = round.incident.count.map(|count| count + 1);
        round.end = round.end.max(psns.end);
        self.counted += 1;
        self.awaited.remove(psns, drop);
    }

    /// Whether the latest round had no answer for a reason, and has resent what is still open.
    pub(super) fn is_unanswered(&self, done: Option<Psn>) -> bool {
        self.round.is_some_and(|it| it.incident.answer_frame.is_none() && done < Some(it.end))
    }

    /// Just past the highest PSN that the latest round has resent.
    pub(super) fn end(&self) -> Option<Psn> {
        self.round.map(|round| round.end)
    }

    /// Forgets the silences so far, since the answers in them were not known.
    pub(super) fn forget_silences(&mut self, flow: &mut Flow) {
        self.silences = Silences::default();
        let open = self.round.iter_mut().map(|round| &mut round.incident);
        flow.events.iter_mut().chain(open).for_each(|incident| incident.silence = None);
    }

    fn close(&mut self, flow: &mut Flow) {
        let Some(Round { incident, .. }) = self.round.take() else { return };
        incident.silence.into_iter().for_each(|silence| self.silences.add(silence));
        flow.events.push(incident);
    }

    pub(super) fn finish(&mut self, hearing: Hearing, flow: &mut Flow) {
        self.close(flow);
        let timeouts = self.silences.judge(hearing);
        flow.timeouts = timeouts.count;
        for incident in &mut flow.events {
            if incident.silence.take().is_some_and(|it| timeouts.silences.contains(&it)) {
                incident.cause = Some(Cause::Timeout);
            }
        }
    }
}
