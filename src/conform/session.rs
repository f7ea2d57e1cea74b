//! One connection to a device. All that passes is told to the rules, and is kept.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::device::{Channel, Command, Event, Offer, Trouble};
use super::exchange::{Entry, Exchange};
use crate::header::{Bth, Opcode};
use crate::packet::Packet;
use crate::rc::{Breach, Config, Role, Rule, Rules, Status, Work};

/// No script draws nearly as many packets and completions from a device that makes progress.
const MOST_ENTRIES: usize = 5000;
const MOST_BYTES: usize = 32 << 20;
/// How many waits in a row may pass with no time and no event.
const MOST_IDLE_WAITS: u32 = 100;
/// What a device takes to react, unless it says.
pub(super) const USUAL_LATENCY: Duration = Duration::from_micros(100);
const NANOSECOND: Duration = Duration::from_nanos(1);

/// Why a run has ended early.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    Breach(Breach),
    Trouble(Trouble),
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// Only what the device chose can be out of range.
impl From<crate::Error> for Stop {
    fn from(error: crate::Error) -> Self {
        Trouble::new(format_args!("what it chose cannot be used: {error}")).into()
    }
}

/// What the runs so far have put to the test.
#[derive(Clone, Debug, Default)]
pub(super) struct Coverage {
    pub(super) rules: BTreeSet<Rule>,
    pub(super) opcodes: BTreeSet<u8>,
}

pub(super) struct Session<'c> {
    channel: &'c mut dyn Channel,
    rules: Rules,
    pub(super) exchange: Exchange,
    pub(super) offer: Offer,
    pub(super) now: Duration,
    /// When the device was last given a packet or work, or last did something.
    last_event: Option<Duration>,
    /// The frames that it has sent and nobody has taken yet, and how many completions it has made.
    pub(super) frames: VecDeque<Vec<u8>>,
    pub(super) completions: usize,
    bytes: usize,
    idle_waits: u32,
    /// When, by the real clock, the run has taken too long.
    limit: Option<Instant>,
}

impl<'c> Session<'c> {
    /// Opens a connection, unless the device cannot have these settings.
    pub(super) fn start(
        channel: &'c mut dyn Channel,
        role: Role,
        mut config: Config,
        longest: Duration,
    ) -> Result<Option<Self>, Stop> {
        let events = channel.ask(&Command::Start(role, config.clone().into()))?;
        let (offer, now) = match events[..] {
            [Event::Ready(offer), Event::Ok(now)] => (offer, now),
            [Event::Unsupported, Event::Ok(_)] => return Ok(None),
            _ => {
                return Err(Trouble::new(
                    "it has to answer `start` with one `ready` or `unsupported`, and `ok`",
                )
                .into());
            }
        };
        config.latency = offer.latency.unwrap_or(USUAL_LATENCY);
        match role {
            Role::Requester => {
                config.requester_qp = offer.qp;
                config.timeout = offer.timeout.unwrap_or(config.timeout);
            }
            Role::Responder => {
                config =
                    Config { responder_qp: offer.qp, r_key: offer.r_key, va: offer.va, ..config }
            }
        }
        if config.timeout.is_zero() {
            return Err(Trouble::new("its `timeout_ns` is 0, and a requester needs a timer").into());
        }
        Ok(Some(Self {
            channel,
            rules: Rules::new(&config, role)?,
            exchange: Exchange { role, config, entries: Vec::new() },
            offer,
            now,
            last_event: None,
            frames: VecDeque::new(),
            completions: 0,
            bytes: 0,
            idle_waits: 0,
            limit: Instant::now().checked_add(longest),
        }))
    }

    pub(super) const fn config(&self) -> &Config {
        &self.exchange.config
    }

    /// Whether the device has completed anything with an error.
    pub(super) fn has_failed(&self) -> bool {
        let is_error =
            |entry: &Entry| matches!(entry, Entry::Completed(it) if it.status != Status::SUCCESS);
        self.exchange.entries.iter().any(|(_, entry)| is_error(entry))
    }

    pub(super) fn post_receive(&mut self, id: u64, len: usize) -> Result<(), Stop> {
        self.rules.post_receive(id, len);
        self.tell(&Command::Receive { id, len }, Some(Entry::Receive { id, len })).map(drop)
    }

    pub(super) fn post(&mut self, id: u64, work: &Work) -> Result<(), Stop> {
        self.tell(
            &Command::Post { id, work: work.clone() },
            Some(Entry::Post { id, work: work.clone() }),
        )
        .map(drop)
    }

    pub(super) fn give(&mut self, frame: Vec<u8>) -> Result<(), Stop> {
        self.tell(&Command::Packet(frame.clone()), Some(Entry::Given(frame))).map(drop)
    }

    /// Waits until the device has been silent for longer than its latency.
    pub(super) fn await_silence(&mut self) -> Result<(), Stop> {
        while let Some(last) = self.last_event
            && let Some(left) = last.saturating_add(self.config().latency).checked_sub(self.now)
        {
            self.wait(left + NANOSECOND)?;
        }
        Ok(())
    }

    /// Waits for what the device owes, and says whether it owed anything. It may return before that has come.
    pub(super) fn await_debt(&mut self) -> Result<bool, Stop> {
        let Some(deadline) = self.rules.deadline() else { return Ok(false) };
        self.wait(deadline.saturating_sub(self.now).saturating_add(NANOSECOND))?;
        Ok(true)
    }

    /// Waits until the device is silent and owes nothing.
    pub(super) fn await_rest(&mut self) -> Result<(), Stop> {
        self.await_silence()?;
        while self.await_debt()? {
            self.await_silence()?;
        }
        Ok(())
    }

    /// Lets all of this time pass.
    pub(super) fn pause(&mut self, pause: Duration) -> Result<(), Stop> {
        let end = self.now.saturating_add(pause);
        while self.now < end {
            self.wait(end - self.now)?;
        }
        Ok(())
    }

    fn wait(&mut self, wait: Duration) -> Result<(), Stop> {
        let before = (self.now, self.exchange.entries.len());
        self.tell(&Command::Wait(wait.min(Duration::from_nanos(u64::MAX))), None)?;
        self.idle_waits =
            if before == (self.now, self.exchange.entries.len()) { self.idle_waits + 1 } else { 0 };
        if self.idle_waits == MOST_IDLE_WAITS {
            return Err(Trouble::new(
                "its clock stands still: `wait` has to move it, or to bring an event",
            )
            .into());
        }
        Ok(())
    }

    /// Ends the run, and judges a responder's memory.
    pub(super) fn end(&mut self) -> Result<(), Stop> {
        let memory = match self.tell(&Command::End, None)? {
            None if self.exchange.role == Role::Responder => {
                return Err(
                    Trouble::new("a responder has to answer `end` with its `memory`").into()
                );
            }
            memory => memory.unwrap_or_default(),
        };
        let ended = self.rules.ends(&memory);
        self.blame(ended, self.now, Entry::Memory)
    }

    /// Leaves the device ready for another `start`, however the run went, and gives what passed.
    pub(super) fn close(
        self,
        has_ended: bool,
        stop: Option<&Stop>,
        coverage: &mut Coverage,
    ) -> Exchange {
        let is_sound = !matches!(stop, Some(Stop::Trouble(_)));
        if !is_sound || (!has_ended && self.channel.ask(&Command::End).is_err()) {
            self.channel.abandon();
        }
        coverage.rules.extend(self.rules.exercised());
        let opcodes = self.exchange.frames().filter_map(|(_, frame)| {
            Packet::parse(self.exchange.link(), frame)
                .and_then(|packet| packet.header::<Bth>())
                .ok()
        });
        coverage.opcodes.extend(
            opcodes.map(|bth| bth.opcode).filter(|it| !it.is_reserved()).map(|Opcode(code)| code),
        );
        self.exchange
    }

    /// Gives a command, and judges the reply. It returns the memory, if the reply has that.
    fn tell(&mut self, command: &Command, entry: Option<Entry>) -> Result<Option<Vec<u8>>, Stop> {
        self.exchange.entries.extend(entry.map(|entry| (self.now, entry)));
        if self.limit.is_some_and(|limit| Instant::now() > limit) {
            return Err(Trouble {
                message: "the run takes too long by the real clock".into(),
                is_slow: true,
            }
            .into());
        }
        let events = self.channel.ask(command)?;
        let end = self.end_of(&events)?;
        // The device has what it was given by the time of its `ok`, and may have reacted before that.
        match command {
            Command::Post { id, work } => self.rules.post(end, *id, work.clone())?,
            Command::Packet(frame) => {
                Packet::parse(self.exchange.link(), frame)
                    .iter()
                    .for_each(|packet| self.rules.receives(end, packet));
            }
            _ => {}
        }
        let mut memory = None;
        for event in events {
            match event {
                Event::Packet(time, frame) => self.judge_packet(time, frame)?,
                Event::Complete(time, completion) => {
                    let judged = self.rules.completes(time, &completion);
                    self.completions += 1;
                    self.note(time, completion.data.len(), judged, Entry::Completed(completion))?;
                }
                Event::Memory(bytes) if matches!(command, Command::End) => memory = Some(bytes),
                Event::Ok(_) => {}
                _ => {
                    return Err(Trouble::new(
                        "`ready` and `unsupported` answer only `start`, and `memory` only `end`",
                    )
                    .into());
                }
            }
        }
        self.now = end;
        if matches!(command, Command::Packet(_) | Command::Post { .. }) {
            self.last_event = Some(end);
        }
        let waited = self.rules.waits(end);
        self.blame(waited, end, Entry::Silence)?;
        Ok(memory)
    }

    /// The time at which a reply ends, if its clock never goes back.
    fn end_of(&self, events: &[Event]) -> Result<Duration, Trouble> {
        events.iter().try_fold(self.now, |before, event| match *event {
            Event::Packet(time, _) | Event::Complete(time, _) | Event::Ok(time)
                if time < before =>
            {
                Err(Trouble::new(format_args!(
                    "its clock went back, from t={} to t={}",
                    before.as_nanos(),
                    time.as_nanos()
                )))
            }
            Event::Packet(time, _) | Event::Complete(time, _) | Event::Ok(time) => Ok(time),
            _ => Ok(before),
        })
    }

    fn judge_packet(&mut self, time: Duration, frame: Vec<u8>) -> Result<(), Stop> {
        let judged = match Packet::parse(self.exchange.link(), &frame) {
            Ok(packet) => self.rules.sends(time, &packet),
            Err(error) => Err(Breach {
                rule: Rule::BadPacket,
                detail: format!("it is no RDMA packet: {error}"),
            }),
        };
        self.frames.push_back(frame.clone());
        self.note(time, frame.len(), judged, Entry::Sent(frame))
    }

    fn note(
        &mut self,
        time: Duration,
        len: usize,
        judged: Result<(), Breach>,
        entry: Entry,
    ) -> Result<(), Stop> {
        self.last_event = Some(time);
        self.bytes += len;
        self.exchange.entries.push((time, entry));
        judged.map_err(Stop::Breach)?;
        if self.exchange.entries.len() > MOST_ENTRIES || self.bytes > MOST_BYTES {
            return Err(Trouble::new(format_args!(
                "it floods: the run has not ended after {MOST_ENTRIES} events or 32 MiB"
            ))
            .into());
        }
        Ok(())
    }

    /// Adds the entry only if it is what broke a rule.
    fn blame(
        &mut self,
        judged: Result<(), Breach>,
        time: Duration,
        entry: Entry,
    ) -> Result<(), Stop> {
        judged.inspect_err(|_| self.exchange.entries.push((time, entry))).map_err(Stop::Breach)
    }
}
