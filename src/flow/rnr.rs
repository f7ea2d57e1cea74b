//! Follows the waits that RNR NAKs ask for.
//!
//! A request that comes again too soon proves little by itself: the NAK may have been lost past the capture point,
//! a resend may have crossed it, or the network may have repeated the request.

use std::time::Duration;

use super::incident::{Incident, IncidentKind};
use super::note::NoteKind;
use super::report::Flow;
use super::step::{Moment, Step, Time};
use super::violation::{Proof, Violation};
use crate::rc::psn::Psn;
use crate::rc::rules::resend;

/// So many early resends in a row are no accident.
const HABIT: u64 = 3;

#[derive(Clone, Copy, Debug)]
struct Wait {
    nak: Moment,
    psn: Psn,
    asked: Duration,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Waits {
    open: Option<Wait>,
    /// How many waits in a row have been cut short.
    streak: u64,
    /// Those of them that are not yet proved.
    suspects: Vec<Violation>,
    /// The early resends that were no habit, as many as can be listed, and their number.
    isolated: Vec<Violation>,
    isolated_count: u64,
    /// How many waits ended with a resend.
    ended: u64,
}

impl Waits {
    pub(super) fn start(&mut self, nak: Moment, psn: Psn, asked: Duration, flow: &mut Flow) {
        if self.open.is_none_or(|wait| wait.psn != psn) {
            self.close(Time::default(), flow);
            self.open = Some(Wait { nak, psn, asked });
        }
    }

    /// Takes a request whose PSN has been passed. It was last sent at `sent`.
    pub(super) fn add_resend(&mut self, step: &Step, psn: Psn, sent: Time, flow: &mut Flow) {
        let Some(wait) = self.open.filter(|wait| wait.psn == psn) else { return };
        let now = step.moment.time;
        self.close(now, flow);
        self.ended += 1;
        let timer = flow.cm.and_then(|terms| terms.ack_timeout).map(resend::soonest);
        let may_be_a_timeout = timer.is_some() && now.since(sent) >= timer;
        match now.since(wait.nak.time) {
            Some(after) if after < resend::soonest(wait.asked) && !may_be_a_timeout => {
                self.suspects.push(Violation::new(step, Proof::Early { after, wait: wait.asked }));
                self.streak += 1;
                if self.streak >= HABIT {
                    self.suspects.drain(..).for_each(|violation| flow.add_violation(violation));
                }
            }
            _ => self.end_streak(),
        }
    }

    fn end_streak(&mut self) {
        self.streak = 0;
        self.isolated_count += self.suspects.len() as u64;
        self.isolated.append(&mut self.suspects);
        self.isolated.truncate(Flow::MAX_VIOLATIONS);
    }

    fn close(&mut self, end: Time, flow: &mut Flow) {
        let Some(Wait { nak, psn, asked }) = self.open.take() else { return };
        let lost = flow.lose(nak.time, end);
        let incident = Incident::new(IncidentKind::RnrWait, nak, Some(psn));
        flow.events.push(Incident { lost, wait: Some(asked), ..incident });
    }

    /// `is_faultless` says that the flow shows no loss, repeat or reordering that could excuse an early resend.
    pub(super) fn finish(&mut self, is_faultless: bool, flow: &mut Flow) {
        self.close(Time::default(), flow);
        self.end_streak();
        let Some(&first) = self.isolated.first() else { return };
        // A sender that has once waited knows how to.
        if is_faultless && self.isolated_count == self.ended {
            return self.isolated.drain(..).for_each(|violation| flow.add_violation(violation));
        }
        for _ in 0..self.isolated_count {
            flow.add_note(first.frame, NoteKind::EarlyResend, || {
                format!("{first}; the NAK may have been lost, or the packet repeated")
            });
        }
    }
}
