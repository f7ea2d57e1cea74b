//! Says which of the resends that no answer asked for were timeouts.
//!
//! A capture does not show the timer, and a host can take milliseconds to react. So a silence is weighed against
//! how long the flow's answers take, and against its other silences: one timer gives them all one length.

use std::collections::BTreeMap;
use std::time::Duration;

/// A silence is long if answers take on average less than this part of it.
const LONG: u32 = 2;
const VERY_LONG: u32 = 8;
/// A network can repeat a packet this much later, if nothing shows how fast it is.
const LONGEST_BLIND_REPEAT: Duration = Duration::from_millis(1);

/// What the capture shows of the request to which the sender went back, the strongest sign of a timeout first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    /// The timer that CM gave has run out, or the sender goes back to one request at an even pace.
    Timed,
    /// It has no answer, and the flow has stood still.
    Unanswered,
    /// The same, but it is the very packet before, which the network may have repeated.
    Repeated,
    /// It has no answer, and later requests kept coming.
    Busy,
    /// It has an answer, which may have been lost past the capture point.
    Answered,
    /// The same, but it needs an answer of its own, and a later one would have shown that loss.
    Skippable,
    /// It has drawn an RNR NAK, for which Linux's rxe can go back more than once.
    Refused,
}

/// The time without progress before a resend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Silence {
    pub(super) sign: Sign,
    length: Length,
}

/// A time in half octaves, so that a flow has few different ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Length(u8);

impl Length {
    fn of(time: Duration) -> Self {
        let nanos = time.as_nanos().clamp(1, u64::MAX.into());
        Self((nanos * nanos).ilog2() as u8)
    }

    const fn is_like(self, other: Self) -> bool {
        self.0.abs_diff(other.0) <= 1
    }
}

impl Silence {
    pub(super) fn new(sign: Sign, time: Duration) -> Self {
        Self { sign, length: Length::of(time) }
    }
}

/// What a capture has of the answers to a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hearing {
    /// It has them, and those that could be timed took this long on average.
    Answers(Option<Duration>),
    /// It has none, and may lack their direction.
    Nothing,
    /// It has some that may be for this flow.
    Unsure,
}

/// How many silences there were of each sort.
#[derive(Clone, Debug, Default)]
pub(super) struct Silences {
    counts: BTreeMap<Silence, u64>,
    /// Whether the network has held some resends back, which makes silences of its own.
    pub(super) is_reordered: bool,
}

/// The sorts of silence that were timeouts, and how many there were.
#[derive(Debug, Default)]
pub(super) struct Timeouts {
    pub(super) silences: Vec<Silence>,
    pub(super) count: u64,
}

impl Silences {
    pub(super) fn add(&mut self, silence: Silence) {
        *self.counts.entry(silence).or_default() += 1;
    }

    pub(super) fn judge(&self, hearing: Hearing) -> Timeouts {
        let proven =
            Vec::from_iter(self.counts.keys().filter(|it| self.proves_itself(**it, hearing)));
        let mut timeouts = Timeouts::default();
        for (&silence, count) in &self.counts {
            if proven.iter().any(|it| it.length.is_like(silence.length)) {
                timeouts.silences.push(silence);
                timeouts.count += count;
            }
        }
        timeouts
    }

    fn proves_itself(&self, Silence { sign, length }: Silence, hearing: Hearing) -> bool {
        let latency = match hearing {
            Hearing::Answers(latency) => latency,
            Hearing::Nothing => return sign == Sign::Timed,
            Hearing::Unsure => return false,
        };
        let reaches = |time: Duration| length >= Length::of(time);
        let outlasts = |factor: u32| match latency {
            Some(latency) => reaches(latency.saturating_mul(factor)),
            None => reaches(LONGEST_BLIND_REPEAT),
        };
        let alike = self.counts.iter().filter(|(other, _)| other.length.is_like(length));
        let long = if self.is_reordered { VERY_LONG } else { LONG };
        match sign {
            Sign::Timed => true,
            Sign::Unanswered => latency.is_none() || outlasts(long),
            Sign::Repeated => outlasts(long),
            Sign::Busy => outlasts(VERY_LONG),
            Sign::Answered => outlasts(VERY_LONG) && alike.map(|(_, count)| count).sum::<u64>() > 1,
            Sign::Skippable | Sign::Refused => false,
        }
    }
}
