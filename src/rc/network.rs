//! A simulated link between two ends. All that is random about a connection is here.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::config::Role;
use super::dice::Dice;
use super::end::End;
use crate::packet::{Link, Packet};

/// How long an end is busy with each packet that it sends or takes.
const SPACING: Duration = Duration::from_micros(1);

/// Carries frames between two [`End`]s, and keeps their clock. The same seed does the same to them.
#[derive(Clone, Debug)]
pub struct Network {
    /// How long a frame takes: 10 µs by default.
    pub delay: Duration,
    /// What happens to requests. By default nothing does.
    pub requests: Mishaps,
    /// The same for responses.
    pub responses: Mishaps,
    link: Link,
    pub(crate) dice: Dice,
    now: Duration,
    /// By the time of arrival, and then by the order of sending.
    in_flight: BTreeMap<(Duration, u64), (Role, Vec<u8>)>,
    count: u64,
    taps: [Option<VecDeque<Tapped>>; 2],
}

/// The probabilities, from 0 to 1, of what can happen to each frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mishaps {
    /// It never arrives.
    pub loss: f64,
    /// It arrives again, two delays later.
    pub repeat: f64,
    /// It is half a delay late, so that the next few overtake it.
    pub reorder: f64,
}

/// A frame that has passed a tap.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tapped {
    /// When it did.
    pub time: Duration,
    /// The end that sent it.
    pub from: Role,
    /// The whole frame.
    pub bytes: Vec<u8>,
}

impl Network {
    /// A perfect network for frames that start with `link`, which a [`Framing`](crate::header::Framing) gives too.
    pub fn new(link: impl Into<Link>, seed: u64) -> Self {
        Self {
            delay: Duration::from_micros(10),
            requests: Mishaps::default(),
            responses: Mishaps::default(),
            link: link.into(),
            dice: Dice::Seeded(seed),
            now: Duration::ZERO,
            in_flight: BTreeMap::new(),
            count: 0,
            taps: [None, None],
        }
    }

    /// The time, which starts at zero.
    pub const fn now(&self) -> Duration {
        self.now
    }

    /// From now on, keeps what a capture at this end would show: all that it sends, and all that reaches it.
    pub fn tap(&mut self, end: Role) {
        self.taps[end as usize].get_or_insert_default();
    }

    /// The next frame of that capture.
    pub fn poll_tap(&mut self, end: Role) -> Option<Tapped> {
        self.taps[end as usize].as_mut()?.pop_front()
    }

    /// Sends a frame as if this end had. That is how a stray or a faulty one is planted.
    pub fn send(&mut self, from: Role, frame: &[u8]) {
        if let Some(tap) = &mut self.taps[from as usize] {
            tap.push_back(Tapped { time: self.now, from, bytes: frame.into() });
        }
        let mishaps = if from == Role::Requester { self.requests } else { self.responses };
        if !self.dice.happens(mishaps.loss) {
            let lateness =
                if self.dice.happens(mishaps.reorder) { self.delay / 2 } else { Duration::ZERO };
            self.carry(self.delay.saturating_add(lateness), from, frame);
            if self.dice.happens(mishaps.repeat) {
                self.carry(self.delay.saturating_mul(3), from, frame);
            }
        }
        self.now = self.now.saturating_add(SPACING);
    }

    /// Does the next thing that is due: sends one frame, delivers one, or lets time pass. It returns `false`
    /// if nothing more will happen until an end is given work.
    pub fn step(&mut self, requester: &mut impl End, responder: &mut impl End) -> bool {
        // Each request is answered before the next arrives, which keeps a capture easy to read.
        if let Some(frame) = responder.poll_transmit(self.now) {
            self.send(Role::Responder, frame);
            return true;
        }
        if let Some(first) = self.in_flight.first_entry()
            && first.key().0 <= self.now
        {
            match first.remove() {
                (Role::Requester, frame) => self.deliver(Role::Responder, responder, frame),
                (Role::Responder, frame) => self.deliver(Role::Requester, requester, frame),
            }
            return true;
        }
        if let Some(frame) = requester.poll_transmit(self.now) {
            self.send(Role::Requester, frame);
            return true;
        }
        let arrival = self.in_flight.first_key_value().map(|((time, _), _)| *time);
        let times = [arrival, requester.poll_timeout(), responder.poll_timeout()];
        let Some(next) = times.into_iter().flatten().min() else { return false };
        self.now = self.now.max(next);
        requester.handle_timeout(self.now);
        responder.handle_timeout(self.now);
        true
    }

    fn carry(&mut self, delay: Duration, from: Role, frame: &[u8]) {
        self.count += 1;
        self.in_flight.insert((self.now.saturating_add(delay), self.count), (from, frame.into()));
    }

    fn deliver(&mut self, to: Role, end: &mut impl End, frame: Vec<u8>) {
        if let Ok(packet) = Packet::parse(self.link, &frame) {
            end.handle_packet(self.now, &packet);
        }
        if let Some(tap) = &mut self.taps[to as usize] {
            tap.push_back(Tapped { time: self.now, from: to.peer(), bytes: frame });
        }
        self.now = self.now.saturating_add(SPACING);
    }
}
