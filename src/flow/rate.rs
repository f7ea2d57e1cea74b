//! The time over which a flow's packets came, in whatever order their times are.

use std::time::Duration;

use super::step::Time;

/// A pause is no part of a flow's activity if it is this many times as long as all the rest, and not brief.
const DWARFS: u32 = 10;
const BRIEF: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    earliest: Time,
    latest: Time,
}

impl Extent {
    #[inline]
    pub(super) fn add(&mut self, time: Time) {
        if time.is_known() && (time < self.earliest || !self.earliest.is_known()) {
            self.earliest = time;
        }
        self.latest = self.latest.max(time);
    }

    pub(super) fn length(&self) -> Option<Duration> {
        self.latest.since(self.earliest)
    }

    #[inline]
    fn nanos(&self) -> u64 {
        self.latest.nanos_since(self.earliest).unwrap_or(0)
    }
}

/// The times of the packets that carry a flow's work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Activity {
    whole: Extent,
    /// The longest time in which the flow had nothing to do.
    pause: Extent,
}

impl Activity {
    /// `was_idle` says that the flow was not waiting for an answer.
    #[inline]
    pub(super) fn add(&mut self, time: Time, was_idle: bool) {
        let before = if time >= self.whole.latest {
            Extent { earliest: self.whole.latest, latest: time }
        } else {
            self.split_pause(time);
            Extent { earliest: time, latest: self.whole.earliest }
        };
        if was_idle && before.nanos() > self.pause.nanos() {
            self.pause = before;
        }
        self.whole.add(time);
    }

    /// Keeps the longer side of the pause, if this time lies in it.
    fn split_pause(&mut self, time: Time) {
        if (self.pause.earliest..self.pause.latest).contains(&time) {
            let sides =
                [Extent { latest: time, ..self.pause }, Extent { earliest: time, ..self.pause }];
            self.pause = sides.into_iter().max_by_key(Extent::nanos).unwrap_or_default();
        }
    }

    pub(super) fn length(&self) -> Option<Duration> {
        let whole = self.whole.length()?;
        let pause = self.pause.length().unwrap_or_default();
        let rest = whole.saturating_sub(pause);
        let is_dwarfed = !rest.is_zero() && pause >= BRIEF && pause / DWARFS >= rest;
        Some(if is_dwarfed { rest } else { whole })
    }
}

/// What `missed` PSNs carried, if they were like the `seen` ones, which carried `bytes`.
pub(super) fn estimate(missed: u64, seen: u64, bytes: u64) -> u64 {
    let total = u128::from(missed) * u128::from(bytes) / u128::from(seen.max(1));
    total.try_into().unwrap_or(u64::MAX)
}
