//! Follows the waits that RNR NAKs ask for.
//!
//! A request that comes again too soon proves little by itself: the NAK may have been lost past the capture point,
//! a resend may have crossed it, or the network may have repeated the request.

use std::mem;
use std::time::Duration;

use super::incident::{Incident, IncidentKind};
use super::note::NoteKind;
use super::report::Flow;
use super::step::{Moment, Step, Time};
use super::violation::{Proof, Violation};
use crate::rc::psn::Psn;
use crate::rc::rules::resend;

/// A network repeats a packet once, so this many early resends of one request in a row are the sender's.
const HABIT: u64 = 3;
/// A recent sequence NAK explains an early resend, which may have been on its way or may have missed the RNR NAK.
/// It does not explain so many.
const HABIT_AMONG_NAKS: u64 = 7;

#[derive(Clone, Copy, Debug)]
struct Wait {
    nak: Moment,
    psn: Psn,
    asked: Duration,
}

/// The early resends of one request, with no wait between them.
#[derive(Clone, Debug, Default)]
struct EarlyResends {
    psn: Psn,
    count: u64,
    /// How many of the latest followed no recent sequence NAK.
    unprompted: u64,
    is_habit: bool,
    /// Those that are not yet reported.
    suspects: Vec<Violation>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Waits {
    open: Option<Wait>,
    streak: EarlyResends,
    last_sequence_nak: Time,
}

impl Waits {
    pub(super) fn start(&mut self, nak: Moment, psn: Psn, asked: Duration, flow: &mut Flow) {
        if self.open.is_none_or(|wait| wait.psn != psn) {
            self.close(Time::default(), flow);
            self.open = Some(Wait { nak, psn, asked });
        }
    }

    pub(super) fn add_sequence_nak(&mut self, time: Time) {
        self.last_sequence_nak = time;
    }

    /// Takes a request whose PSN has been passed. It was last sent at `sent`.
    pub(super) fn add_resend(&mut self, step: &Step, psn: Psn, sent: Time, flow: &mut Flow) {
        let Some(wait) = self.open.filter(|wait| wait.psn == psn) else { return };
        let now = step.moment.time;
        self.close(now, flow);
        let timer = flow.cm.and_then(|terms| terms.ack_timeout).map(resend::soonest);
        let may_be_a_timeout = timer.is_some() && now.since(sent) >= timer;
        match now.since(wait.nak.time) {
            Some(after) if after < resend::soonest(wait.asked) && !may_be_a_timeout => {
                let violation = Violation::new(step, Proof::Early { after, wait: wait.asked });
                let is_prompted =
                    now.since(self.last_sequence_nak).is_some_and(|it| it < wait.asked);
                self.add_early(psn, is_prompted, violation, flow);
            }
            _ => self.end_streak(flow),
        }
    }

    fn add_early(&mut self, psn: Psn, is_prompted: bool, violation: Violation, flow: &mut Flow) {
        if self.streak.psn != psn {
            self.end_streak(flow);
        }
        let streak = &mut self.streak;
        streak.psn = psn;
        streak.count += 1;
        streak.unprompted = if is_prompted { 0 } else { streak.unprompted + 1 };
        streak.is_habit |= streak.unprompted >= HABIT || streak.count >= HABIT_AMONG_NAKS;
        streak.suspects.push(violation);
        if streak.is_habit {
            streak.suspects.drain(..).for_each(|violation| flow.add_violation(violation));
        }
    }

    fn end_streak(&mut self, flow: &mut Flow) {
        for suspect in mem::take(&mut self.streak).suspects {
            flow.add_note(suspect.frame, NoteKind::EarlyResend, || {
                format!("{suspect}; the NAK may have been lost, or the packet repeated")
            });
        }
    }

    fn close(&mut self, end: Time, flow: &mut Flow) {
        let Some(Wait { nak, psn, asked }) = self.open.take() else { return };
        let lost = flow.lose(nak.time, end);
        let incident = Incident::new(IncidentKind::RnrWait, nak, Some(psn));
        flow.events.push(Incident { lost, wait: Some(asked), ..incident });
    }

    pub(super) fn finish(&mut self, flow: &mut Flow) {
        self.close(Time::default(), flow);
        self.end_streak(flow);
    }
}
