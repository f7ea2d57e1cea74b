//! Plays the requester and the network against the responder, one burst at a time.

use std::time::Duration;

use super::choices::Choices;
use super::plan::{Plan, Request};
use super::responder::{Responder, Response};
use super::wire::Wire;
use super::{Connection, Conversation, Sent};
use crate::Error;
use crate::header::{Syndrome, Transport};

const LONGEST_BURST: usize = 16;
/// The most requests that are sent while none is acknowledged.
const WINDOW: usize = 64;
/// A requester gives up after this many resends in vain. The network spares the last of them, so that only
/// a probability of 1 ends a conversation early.
const RETRIES: u32 = 7;
const ROUND_TRIP: Duration = Duration::from_micros(20);
const TIMEOUT: Duration = Duration::from_millis(1);

/// How far the requester's requests have been answered.
struct Requester<'a> {
    requests: &'a [Request],
    /// The oldest request that is not complete, and the first of its PSNs that has had no answer.
    oldest: usize,
    done: i64,
    must_go_back: bool,
}

impl Requester<'_> {
    fn advance(&mut self) {
        self.done += 1;
        let request = &self.requests[self.oldest];
        self.oldest += usize::from(self.done == request.at + request.span);
    }

    /// Takes all before `at` as received. A READ or an atomic among those has lost its answer.
    fn acknowledge_before(&mut self, at: i64) {
        while self.done < at
            && let Some(request) = self.requests.get(self.oldest)
        {
            if request.needs_an_answer() {
                self.must_go_back = true;
                return;
            }
            self.advance();
        }
    }

    /// Takes a READ response or an atomic's.
    fn take_answer(&mut self, at: i64) {
        self.acknowledge_before(at);
        if self.done == at {
            self.advance();
        }
    }

    /// The request to send. A READ resumes after the responses that have come.
    fn request(&self, index: usize, mtu: usize) -> Request {
        let request = self.requests[index].clone();
        let received = (self.done - request.at).max(0);
        let skipped = received as usize * mtu;
        let (at, span, va) = (
            request.at + received,
            request.span - received,
            request.va.wrapping_add(skipped as u64),
        );
        Request { at, span, va, total: request.total - skipped, ..request }
    }
}

/// Gives the packets to `each` after every burst, and so holds no more than those of one.
pub(super) fn run<E: From<Error>>(
    connection: &Connection,
    first_psn: u32,
    plan: &Plan,
    choices: &mut impl Choices,
    mut each: impl FnMut(Sent) -> Result<(), E>,
) -> Result<Conversation, E> {
    let (mtu, count) = (connection.mtu.bytes()?, plan.requests.len());
    let (mut wire, mut responder) =
        (Wire::new(connection, first_psn)?, Responder::new(connection, mtu));
    let mut requester =
        Requester { requests: &plan.requests, oldest: 0, done: 0, must_go_back: false };
    let (mut next, mut retries, mut stray, mut burst) = (0, 0, plan.stray.clone(), Vec::new());
    wire.packets.drain(..).try_for_each(&mut each)?;
    while requester.oldest < count && retries <= RETRIES && !responder.has_failed {
        let chance =
            |probability: f64| if retries == RETRIES { probability.floor() } else { probability };
        let (sent, done) =
            (next..count.min(next + 1 + choices.index(LONGEST_BURST)), requester.done);
        next = sent.end;
        // Each request of the burst, and whether the network has made it a second time.
        burst.clear();
        let delivered = sent.filter(|_| !choices.happens(chance(connection.loss)));
        burst.extend(delivered.map(|index| (index, requester.request(index, mtu), false)));
        for index in 0..burst.len() {
            if choices.happens(connection.repeat) {
                burst.push((burst[index].0, burst[index].1.clone(), true));
            }
        }
        for index in 1..burst.len() {
            if retries < RETRIES && choices.happens(connection.reorder) {
                burst.swap(index - 1, index);
            }
        }

        let mut pause = ROUND_TRIP;
        for (index, request, is_repeated) in &burst {
            wire.wait(if *is_repeated { ROUND_TRIP } else { Duration::ZERO });
            let extra = stray.take_if(|(before, _)| *before <= *index);
            let extra =
                extra.map(|(_, stray)| Request { at: responder.expected + stray.at, ..stray });
            for request in extra.iter().chain([request]) {
                if responder.has_failed {
                    break;
                }
                let payload = &plan.pool[request.payload.clone()];
                wire.request(request, payload)?;
                let is_unready = || choices.happens(chance(connection.rnr));
                let Some(response) = responder.receive(request, payload, is_unready) else {
                    continue;
                };
                let packets = wire.response(&response, &responder)?;
                for offset in (0..packets).filter(|_| !choices.happens(chance(connection.loss))) {
                    match response {
                        Response::Acknowledge(at, Syndrome::ACK) => {
                            requester.acknowledge_before(at + 1)
                        }
                        Response::Acknowledge(at, nak) => {
                            requester.acknowledge_before(at);
                            (requester.must_go_back, pause) =
                                (true, pause.max(nak.rnr_wait().unwrap_or_default()));
                        }
                        Response::Data(at, _) | Response::Atomic(at, _) => {
                            requester.take_answer(at + offset)
                        }
                    }
                }
            }
        }

        if connection.transport == Transport::UC {
            requester.oldest = next;
        }
        let has_timed_out = next == count || next >= requester.oldest + WINDOW;
        retries = if requester.done > done { 0 } else { retries };
        if requester.oldest < next && (requester.must_go_back || has_timed_out) {
            pause = if requester.must_go_back { pause } else { TIMEOUT };
            (next, retries) = (requester.oldest, retries + 1);
        }
        (next, requester.must_go_back) = (next.max(requester.oldest), false);
        wire.wait(pause);
        wire.packets.drain(..).try_for_each(&mut each)?;
    }
    let Responder { completed, memory, .. } = responder;
    Ok(Conversation { first_psn, packets: Vec::new(), completed, memory, fault: connection.fault })
}
