//! Runs the two ends over a network, with a tap at the responder.

use std::time::Duration;

use super::ends::{Receiver, Sender};
use super::handshake;
use super::plan::{Plan, Twist};
use super::settings::{Connection, Conversation, Direction, Sent};
use crate::Error;
use crate::packet::Packet;
use crate::rc::dice::Dice;
use crate::rc::psn::Psn;
use crate::rc::{Config, End, Mishaps, Network, Role, Work};

/// The most messages that are posted and not complete.
pub(super) const DEPTH: u64 = 16;

/// Takes the packets as they pass.
pub(super) trait Tap<E> {
    /// Hears of each work request before any of its packets.
    fn posted(&mut self, _first: Psn, _work: &Work) {}

    fn passed(&mut self, sent: Sent) -> Result<(), E>;
}

impl<E, F: FnMut(Sent) -> Result<(), E>> Tap<E> for F {
    #[inline]
    fn passed(&mut self, sent: Sent) -> Result<(), E> {
        self(sent)
    }
}

/// Gives each packet to the tap as it passes, and so holds no more than those that are on their way.
pub(super) fn run<E: From<Error>>(
    connection: &Connection,
    config: &Config,
    network: &mut Network,
    mut tap: impl Tap<E>,
) -> Result<Conversation, E> {
    let mut plan = Plan::new(connection, &mut network.dice)?;
    let mtu = config.check()?;
    let rnr = if config.is_reliable() { connection.rnr } else { 0.0 };
    let buffer_len = plan.longest.max(3 * mtu as usize);
    let mut receiver =
        Receiver::new(config, buffer_len, rnr, Dice::Seeded(network.dice.below(1 << 16)))?;
    let mut sender = Sender::new(config)?;

    let greetings = if connection.handshake {
        handshake::packets(config, connection.responder_psn)?
    } else {
        Vec::new()
    };
    let start = greetings.last().map_or(Duration::ZERO, |last| last.time + network.delay);
    greetings.into_iter().try_for_each(|greeting| tap.passed(greeting))?;
    let sent =
        |time, from, bytes| Sent { direction: Direction::of(from), time: start + time, bytes };

    network.tap(Role::Responder);
    let mut next_psn = Psn::new(config.first_psn);
    let mut open = 0;
    let mut stray = None;
    let mut is_idle = false;
    loop {
        while sender.requester.poll_completion().is_some() {
            open -= 1;
        }
        while open < DEPTH
            && !sender.requester.has_failed()
            && let Some((work, twist)) = plan.next(&mut network.dice)
        {
            match twist {
                Some(Twist::Packet(index, change)) => {
                    sender.fault = Some((next_psn + index, change))
                }
                Some(Twist::Stray(distance, work)) => stray = Some((next_psn, distance, work)),
                None => {}
            }
            tap.posted(next_psn, &work);
            next_psn += work.span(mtu);
            sender.requester.post(0, work)?;
            open += 1;
            is_idle = false;
        }
        // It goes straight to the responder, where by the time that it arrived its PSN could be the one that is due.
        let due = receiver.responder.due();
        if let Some((_, distance, work)) = stray.take_if(|(before, ..)| due >= *before)
            && let Some(frame) = sender.stray(&work, due + distance)
        {
            receiver.handle_packet(
                network.now(),
                &Packet::parse(config.envelope.framing().into(), frame)?,
            );
            tap.passed(sent(network.now(), Role::Requester, frame.into()))?;
            is_idle = false;
        }
        if is_idle {
            break;
        }
        set_mishaps(network, connection, sender.requester.retries() == config.retry);
        is_idle = !network.step(&mut sender, &mut receiver);
        while let Some(tapped) = network.poll_tap(Role::Responder) {
            tap.passed(sent(tapped.time, tapped.from, tapped.bytes))?;
        }
        if receiver.responder.has_failed() {
            while let Some(frame) = receiver.poll_transmit(network.now()) {
                tap.passed(sent(network.now(), Role::Responder, frame.into()))?;
            }
            break;
        }
    }
    let memory = receiver.responder.memory().into();
    let Connection { fault, .. } = *connection;
    Ok(Conversation {
        first_psn: config.first_psn,
        packets: Vec::new(),
        completed: receiver.completed,
        memory,
        fault,
    })
}

/// The network spares the last retry, so that only a loss that is certain ends a conversation early.
fn set_mishaps(network: &mut Network, connection: &Connection, is_last_retry: bool) {
    let Connection { loss, repeat, reorder, .. } = *connection;
    network.requests = match is_last_retry {
        true => Mishaps { loss: loss.floor(), repeat, reorder: 0.0 },
        false => Mishaps { loss, repeat, reorder },
    };
    network.responses.loss = network.requests.loss;
}
