//! Plays a script against a requester: our own responder answers it, through the script's mishaps.

use std::collections::VecDeque;

use super::script::{ALWAYS, Action, KEY, Mishap, Posting, Script, Twist, VA};
use super::session::{Session, Stop};
use super::twist;
use crate::header::{AckClass, Bth, Syndrome};
use crate::packet::Packet;
use crate::rc::dice::Dice;
use crate::rc::fields::Fields;
use crate::rc::psn::Psn;
use crate::rc::rules::resend::latest;
use crate::rc::{Choice, Config, End, Responder, Role};

/// The credits that an ACK gives, which are more than any script has messages.
const CREDITS: u32 = 64;

struct Peer {
    config: Config,
    responder: Responder,
    gives_credits: bool,
    mishaps: Vec<Pending>,
    /// The responses that are on their way, and those that come after so many others.
    outbox: VecDeque<Vec<u8>>,
    held: Vec<(u8, Vec<u8>)>,
}

struct Pending {
    psn: u32,
    mishap: Mishap,
    times: u8,
}

pub(super) fn play(script: &Script, session: &mut Session<'_>) -> Result<(), Stop> {
    let mut peer = Peer::new(script, session.config())?;
    let mut posted = 0;
    let may_post = |session: &Session<'_>, posted: usize| {
        posted < script.messages.len()
            && (session.completions == posted || script.peer.posting != Posting::OneByOne)
            && !session.has_failed()
    };
    loop {
        let is_staggered = script.peer.posting == Posting::Staggered;
        if is_staggered {
            session.await_silence()?;
        }
        while may_post(session, posted) {
            session.post(posted as u64 + 1, &script.messages[posted])?;
            posted += 1;
            if is_staggered {
                break;
            }
        }
        if !script.peer.is_eager || (session.frames.is_empty() && peer.outbox.is_empty()) {
            session.await_silence()?;
        }
        while let Some(frame) = session.frames.pop_front() {
            peer.take_request(&frame)?;
        }
        peer.collect_responses()?;
        if peer.outbox.is_empty() && !may_post(session, posted) && !session.await_debt()? {
            break;
        }
        // All that is on its way comes at once, or a long queue would outlast the requester's timer.
        let count = if script.peer.is_eager { 1 } else { usize::MAX };
        for response in Vec::from_iter(peer.outbox.drain(..count.min(peer.outbox.len()))) {
            session.give(response)?;
        }
    }
    if script.peer.lingers {
        session.pause(latest(session.config().timeout) / 2)?;
    }
    Ok(())
}

impl Peer {
    fn new(script: &Script, config: &Config) -> Result<Self, Stop> {
        // A requester may set AckReq wherever it likes, even nowhere. It then hears of its progress unasked.
        let choices = script.peer.choices.iter().copied().chain([Choice::AckUnasked]).collect();
        let config = Config {
            choices,
            va: VA.wrapping_add_signed(script.peer.offset),
            r_key: KEY,
            rd_atomic: u8::MAX,
            ..config.clone()
        };
        let mut responder = Responder::new(&config)?;
        responder.memory_mut().copy_from_slice(&Dice::Seeded(0).bytes(config.memory_len));
        let pending = script.steps.iter().filter_map(|step| {
            let Action::Mishap(mishap, times) = step.action else { return None };
            Some(Pending {
                psn: (Psn::new(script.first_psn) + script.offset_of(step)).on_wire(),
                mishap,
                times,
            })
        });
        Ok(Self {
            gives_credits: config.has(Choice::GiveCredits),
            config,
            responder,
            mishaps: pending.collect(),
            outbox: VecDeque::new(),
            held: Vec::new(),
        })
    }

    /// The first mishap of this sort that is still to befall the PSN.
    fn mishap(&mut self, psn: u32, is_of_sort: impl Fn(Mishap) -> bool) -> Option<Mishap> {
        let pending = self
            .mishaps
            .iter_mut()
            .find(|it| it.psn == psn && it.times > 0 && is_of_sort(it.mishap))?;
        pending.times -= u8::from(pending.times != ALWAYS);
        Some(pending.mishap)
    }

    fn parse<'a>(&self, frame: &'a [u8]) -> Result<(Packet<'a>, Fields<'a>), Stop> {
        let packet = Packet::parse(self.config.envelope.framing().into(), frame)?;
        Ok((packet, Fields::of(&packet, &packet.header::<Bth>()?)))
    }

    fn take_request(&mut self, frame: &[u8]) -> Result<(), Stop> {
        use Mishap::{LoseAndNak, LoseRequest, NoRoom, NotReady, RepeatRequest};
        let (packet, request) = self.parse(frame)?;
        let mishap =
            self.mishap(request.psn, |it| matches!(it, LoseRequest | LoseAndNak | RepeatRequest));
        if mishap == Some(LoseAndNak) {
            let early = twist::frame(&self.config, Role::Requester, &request, Twist::Shift(1))?;
            self.responder.take(&self.parse(&early)?.0);
        }
        if matches!(mishap, Some(LoseRequest | LoseAndNak)) {
            return Ok(());
        }
        if request.takes_receive() && request.psn == self.responder.due().on_wire() {
            match self.mishap(request.psn, |it| matches!(it, NotReady | NoRoom)) {
                Some(NotReady) => {}
                Some(_) => self.responder.post_receive(0, 0),
                None => self.responder.post_receive(0, usize::MAX),
            }
        }
        self.responder.take(&packet);
        if mishap == Some(RepeatRequest) {
            self.responder.take(&packet);
        }
        Ok(())
    }

    fn collect_responses(&mut self) -> Result<(), Stop> {
        use Mishap::{DelayResponse, EchoResponse, LoseResponse, RepeatResponse, TwistResponse};
        while let Some(frame) = self.responder.poll_transmit(Default::default()).map(<[u8]>::to_vec)
        {
            let (_, mut response) = self.parse(&frame)?;
            if self.gives_credits && response.aeth.syndrome.class() == AckClass::ACK {
                response.aeth.syndrome = Syndrome::ack_with_credits(CREDITS);
            }
            let is_of_response = |it| {
                matches!(
                    it,
                    LoseResponse
                        | RepeatResponse
                        | DelayResponse
                        | EchoResponse(_)
                        | TwistResponse(_)
                )
            };
            let mishap = self.mishap(response.psn, is_of_response);
            let twist = if let Some(TwistResponse(twist)) = mishap { twist } else { Twist::None };
            let frame = twist::frame(&self.config, Role::Responder, &response, twist)?;
            match mishap {
                Some(LoseResponse) => {}
                Some(DelayResponse) => self.held.push((1, frame)),
                Some(EchoResponse(later)) => {
                    self.send(frame.clone());
                    self.held.push((later, frame));
                }
                Some(RepeatResponse) => {
                    self.send(frame.clone());
                    self.send(frame);
                }
                _ => self.send(frame),
            }
        }
        Ok(())
    }

    fn send(&mut self, frame: Vec<u8>) {
        self.outbox.push_back(frame);
        self.held.iter_mut().for_each(|(later, _)| *later -= 1);
        self.outbox
            .extend(self.held.extract_if(.., |(later, _)| *later == 0).map(|(_, frame)| frame));
    }
}
