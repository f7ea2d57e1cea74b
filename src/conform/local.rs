//! A device in the same process, whose clock is kept for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::device::{Channel, Command, Event, MOST_EVENTS, Offer, Operations, Trouble};
use crate::packet::{Link, Packet};
use crate::rc::{Completion, Config, End, Requester, Responder, Role, Work};

/// A requester or a responder to test. Beside [`End`], it needs the methods of its own role.
pub trait Device: End {
    /// What it can do.
    fn operations(&self) -> Operations {
        Operations::USUAL
    }

    /// Gives a responder a buffer of `len` bytes.
    fn post_receive(&mut self, id: u64, len: usize) {
        let _ = (id, len);
    }

    /// A responder's memory.
    fn memory(&self) -> &[u8] {
        &[]
    }

    /// Gives a requester work.
    fn post(&mut self, id: u64, work: Work) {
        let _ = (id, work);
    }

    /// The next receive or work request that has ended.
    fn poll_completion(&mut self) -> Option<Completion>;
}

impl Device for Responder {
    fn operations(&self) -> Operations {
        Operations::ALL
    }

    fn post_receive(&mut self, id: u64, len: usize) {
        self.post_receive(id, len);
    }

    fn memory(&self) -> &[u8] {
        self.memory()
    }

    fn poll_completion(&mut self) -> Option<Completion> {
        self.poll_completion()
    }
}

impl Device for Requester {
    fn post(&mut self, id: u64, work: Work) {
        // Work that it refuses never completes, which the rules then say.
        let _ = self.post(id, work);
    }

    fn poll_completion(&mut self) -> Option<Completion> {
        self.poll_completion()
    }
}

type Start<'a> = dyn FnMut(Role, &Config) -> Option<Box<dyn Device + 'a>> + 'a;

pub struct Local<'a> {
    start: Box<Start<'a>>,
    device: Option<Box<dyn Device + 'a>>,
    role: Role,
    link: Link,
    now: Duration,
}

impl<'a> Local<'a> {
    pub(super) fn new(
        start: impl FnMut(Role, &Config) -> Option<Box<dyn Device + 'a>> + 'a,
    ) -> Self {
        Self {
            start: Box::new(start),
            device: None,
            role: Role::Responder,
            link: Link::Ethernet,
            now: Duration::ZERO,
        }
    }

    /// Our own two ends, with these choices.
    pub fn model(choices: &'a [crate::rc::Choice]) -> Self {
        Self::new(|role, config| {
            let config = Config { choices: choices.into(), ..config.clone() };
            Some(match role {
                Role::Requester => Box::new(Requester::new(&config).ok()?),
                Role::Responder => Box::new(Responder::new(&config).ok()?),
            })
        })
    }

    fn start(&mut self, role: Role, config: &Config) -> Event {
        self.now = Duration::ZERO;
        self.role = role;
        self.link = config.envelope.framing().into();
        self.device = (self.start)(role, config);
        let Some(device) = &self.device else { return Event::Unsupported };
        let Config { r_key, va, latency, .. } = *config;
        let operations = device.operations();
        Event::Ready(Offer {
            qp: config.qp_of(role),
            r_key,
            va,
            operations,
            timeout: None,
            latency: Some(latency),
        })
    }

    fn answer(&mut self, command: &Command) -> Result<Vec<Event>, Trouble> {
        let mut events = Vec::new();
        if let Command::Start(role, config) = command {
            return Ok(vec![self.start(*role, config), Event::Ok(self.now)]);
        }
        let device = self.device.as_mut().ok_or_else(|| Trouble::new("no connection is open"))?;
        match command {
            Command::Start(..) => {}
            Command::Receive { id, len } => device.post_receive(*id, *len),
            Command::Post { id, work } => device.post(*id, work.clone()),
            Command::Packet(frame) => {
                Packet::parse(self.link, frame)
                    .iter()
                    .for_each(|packet| device.handle_packet(self.now, packet));
            }
            Command::Wait(wait) => {
                let end = self.now.saturating_add(*wait);
                self.now = device.poll_timeout().map_or(end, |due| due.clamp(self.now, end));
                if device.poll_timeout().is_some_and(|due| due <= self.now) {
                    device.handle_timeout(self.now);
                }
            }
            Command::End if self.role == Role::Responder => {
                events.push(Event::Memory(device.memory().into()))
            }
            Command::End => {}
        }
        while let Some(event) =
            (device.poll_transmit(self.now).map(|frame| Event::Packet(self.now, frame.into())))
                .or_else(|| Some(Event::Complete(self.now, device.poll_completion()?)))
        {
            if events.len() == MOST_EVENTS {
                return Err(Trouble::new(format_args!(
                    "it has more than {MOST_EVENTS} things to say at once"
                )));
            }
            events.push(event);
        }
        events.push(Event::Ok(self.now));
        Ok(events)
    }
}

impl Channel for Local<'_> {
    fn ask(&mut self, command: &Command) -> Result<Vec<Event>, Trouble> {
        // A panic is a failure like any other, whose case and exchange the user wants to see.
        catch_unwind(AssertUnwindSafe(|| self.answer(command))).unwrap_or_else(|payload| {
            let text = payload
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(payload.downcast_ref().copied());
            Err(Trouble::new(format_args!(
                "it panicked: {}",
                text.unwrap_or_default().escape_debug()
            )))
        })
    }
}
