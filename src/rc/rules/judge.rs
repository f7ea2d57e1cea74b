//! What the rules for the two roles have in common: the calls, and the checks of a packet by itself.

use std::time::Duration;

use super::breach::{Breach, Deadline, Exercised, Judgement, breach};
use super::catalogue::Rule;
use super::{requester, responder};
use crate::Result;
use crate::header::{Bth, Eth};
use crate::packet::address::Address;
use crate::packet::{Builder, Packet};
use crate::rc::config::{Config, Role};
use crate::rc::fields::{Fields, is_malformed};
use crate::rc::work::{Completion, Work};

/// Judges one end of a connection, of which it has to see everything: tell it what the end is given and what it
/// does, in the order of their times. After a [`Breach`], its later judgements mean nothing.
///
/// ```
/// use std::time::Duration;
///
/// use ibpack::header::{Bth, Framing, Opcode, Syndrome};
/// use ibpack::packet::{Builder, Envelope, Link, Packet};
/// use ibpack::rc::{Config, Role, Rule, Rules};
///
/// let config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
/// let mut rules = Rules::new(&config, Role::Responder)?;
///
/// // PSN 0 is due, and the responder acknowledges PSN 1.
/// let early = Builder::new(&config.envelope, Bth::new(Opcode::RC_SEND_ONLY, 0x11, 1))?.to_vec(b"")?;
/// let early = Packet::parse(Link::Ethernet, &early)?;
/// rules.receives(Duration::ZERO, &early);
/// let ack = early.acknowledge(0x12, 1, Syndrome::ACK, 1)?.to_vec(b"")?;
/// let breach = rules.sends(Duration::ZERO, &Packet::parse(Link::Ethernet, &ack)?).unwrap_err();
/// assert_eq!(breach.rule, Rule::MissingSequenceNak);
/// assert_eq!(breach.detail, "this is an ACK, and a sequence NAK for PSN 0 was due");
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rules {
    config: Config,
    role: Role,
    /// Where the end's packets come from and go to.
    addresses: Addresses,
    judge: Judge,
    now: Duration,
    exercised: Exercised,
}

#[derive(Clone, Debug)]
enum Judge {
    Requester(Box<requester::Judge>),
    Responder(Box<responder::Judge>),
}

#[derive(Clone, Copy, Debug)]
struct Addresses {
    network: Option<[Address; 2]>,
    next_hop: Option<crate::header::Mac>,
}

impl Addresses {
    fn of(packet: &Packet<'_>) -> Self {
        Self {
            network: Address::of(packet),
            next_hop: packet.header().ok().map(|eth: Eth| eth.dmac),
        }
    }
}

impl Rules {
    /// The rules for the end in this role, which has had no packet and no work.
    ///
    /// # Errors
    ///
    /// If a value of `config` is out of its range.
    pub fn new(config: &Config, role: Role) -> Result<Self> {
        let mtu = config.check()?;
        let envelope = config.envelope_of(role);
        let sample = Builder::new(&envelope, Bth::default())?.to_vec(&[])?;
        Ok(Self {
            config: config.clone(),
            role,
            addresses: Addresses::of(&Packet::parse(envelope.framing().into(), &sample)?),
            judge: match role {
                Role::Requester => Judge::Requester(requester::Judge::new(config, mtu).into()),
                Role::Responder => Judge::Responder(responder::Judge::new(config, mtu).into()),
            },
            now: Duration::ZERO,
            exercised: Exercised::default(),
        })
    }

    /// A requester was given work. A responder has none, and this is then passed over.
    ///
    /// # Errors
    ///
    /// As for [`Requester::post`](crate::rc::Requester::post).
    pub fn post(&mut self, now: Duration, id: u64, work: Work) -> Result<()> {
        work.check(self.config.transport)?;
        if let Judge::Requester(judge) = self.advance(now) {
            judge.post(id, work);
        }
        Ok(())
    }

    /// A responder was given a receive buffer, which the packets that it has had before cannot use.
    pub fn post_receive(&mut self, id: u64, len: usize) {
        if let Judge::Responder(judge) = &mut self.judge {
            judge.post_receive(id, len);
        }
    }

    /// What a responder's memory should hold, to change whenever its user changes the real one.
    pub fn memory_mut(&mut self) -> &mut [u8] {
        match &mut self.judge {
            Judge::Requester(_) => &mut [],
            Judge::Responder(judge) => judge.memory_mut(),
        }
    }

    /// The end was given a packet, which may be any at all. It has arrived one `latency` later.
    pub fn receives(&mut self, now: Duration, packet: &Packet<'_>) {
        let Ok(bth) = packet.header::<Bth>() else { return };
        let is_for_it =
            bth.dest_qp == self.config.qp_of(self.role) && self.config.admits(self.role, bth.p_key);
        let is_its_kind = self.is_between(self.role.peer(), &bth);
        let report = packet.verify();
        match self.advance(now) {
            _ if !is_for_it => {}
            Judge::Requester(judge) if is_its_kind && report.is_good() => {
                judge.take_response(&Fields::of(packet, &bth))
            }
            Judge::Responder(judge) if is_its_kind && report.is_good() => {
                judge.take_request(&Fields::of(packet, &bth))
            }
            Judge::Responder(judge) if report.is_good() || is_malformed(&report) => {
                judge.take_malformed(bth.psn)
            }
            _ => {}
        }
    }

    /// The end has sent a packet.
    ///
    /// # Errors
    ///
    /// If it may not, or if something else was overdue by then.
    pub fn sends(&mut self, now: Duration, packet: &Packet<'_>) -> Result<(), Breach> {
        self.waits(now)?;
        let fields = Fields::of(packet, &self.judge_alone(packet)?);
        match &mut self.judge {
            Judge::Requester(judge) => judge.judge_request(&fields),
            Judge::Responder(judge) => judge.judge_response(&fields),
        }
    }

    /// The end has completed work or a receive.
    ///
    /// # Errors
    ///
    /// If it may not, or if something else was overdue by then.
    pub fn completes(&mut self, now: Duration, completion: &Completion) -> Result<(), Breach> {
        self.waits(now)?;
        match &mut self.judge {
            Judge::Requester(judge) => judge.judge_completion(completion),
            Judge::Responder(judge) => judge.judge_completion(completion),
        }
    }

    /// The end has done nothing more until `now`.
    ///
    /// # Errors
    ///
    /// If that is after the [`deadline`](Self::deadline).
    pub fn waits(&mut self, now: Duration) -> Result<(), Breach> {
        let deadline = self.next_deadline();
        self.advance(now);
        deadline.filter(|it| now > it.time).map_or(Ok(()), |it| Err(it.breach))
    }

    /// The time by which the end has to do something more, unless it owes nothing.
    pub fn deadline(&self) -> Option<Duration> {
        self.next_deadline().map(|it| it.time)
    }

    /// The end has come to rest, with this memory if it is a responder.
    ///
    /// # Errors
    ///
    /// If it still owes something, or the memory is wrong.
    pub fn ends(&mut self, memory: &[u8]) -> Result<(), Breach> {
        match (self.next_deadline(), &mut self.judge) {
            (Some(deadline), _) => Err(deadline.breach),
            (None, Judge::Responder(judge)) => judge.judge_memory(memory),
            (None, Judge::Requester(_)) => Ok(()),
        }
    }

    /// The rules that have been put to the test so far.
    pub fn exercised(&self) -> impl Iterator<Item = Rule> + use<> {
        let common = self.exercised;
        let own = match &self.judge {
            Judge::Requester(judge) => judge.exercised,
            Judge::Responder(judge) => judge.exercised,
        };
        Rule::ALL.iter().copied().filter(move |rule| common.has(*rule) || own.has(*rule))
    }

    fn next_deadline(&self) -> Option<Deadline> {
        match &self.judge {
            Judge::Requester(judge) => judge.deadline(),
            Judge::Responder(judge) => judge.deadline(),
        }
    }

    fn advance(&mut self, now: Duration) -> &mut Judge {
        self.now = self.now.max(now);
        match &mut self.judge {
            Judge::Requester(judge) => judge.advance(self.now),
            Judge::Responder(judge) => judge.advance(self.now),
        }
        &mut self.judge
    }

    /// Whether the opcode is one that an end in this role sends on this transport.
    fn is_between(&self, sender: Role, bth: &Bth) -> bool {
        bth.opcode.transport() == self.config.transport
            && bth.opcode.is_response() == (sender == Role::Responder)
    }

    fn judge_alone(&mut self, packet: &Packet<'_>) -> Judgement<Bth> {
        self.exercised.add(Rule::BadPacket);
        self.exercised.add(Rule::WrongDestination);
        let report = packet.verify();
        let bth = match packet.header::<Bth>() {
            Ok(bth) if report.is_good() => bth,
            _ => return Err(breach!(Rule::BadPacket, "it is {report}")),
        };
        if !self.is_between(self.role, &bth) {
            let transport = self.config.transport;
            return Err(breach!(
                Rule::BadPacket,
                "no {} on {transport} sends {}",
                self.role.name(),
                bth.opcode
            ));
        }

        let wrong = |what: &str, found: String, right: String| {
            Err(breach!(Rule::WrongDestination, "its {what} is {found}, and should be {right}"))
        };
        let qp = self.config.qp_of(self.role.peer());
        if bth.dest_qp != qp {
            return wrong("queue pair", format!("{:#x}", bth.dest_qp), format!("{qp:#x}"));
        }
        if !self.config.admits(self.role.peer(), bth.p_key) {
            return wrong(
                "P_Key",
                format!("{:#x}", bth.p_key),
                format!("{:#x}", self.config.p_key_of(self.role)),
            );
        }
        let found = Addresses::of(packet);
        if let Some((found, right)) =
            found.network.zip(self.addresses.network).filter(|(found, right)| found != right)
        {
            let [found, right] = [found, right].map(|[src, dst]| format!("from {src} to {dst}"));
            return wrong("way", found, right);
        }
        match found.next_hop.zip(self.addresses.next_hop) {
            Some((found, right)) if found != right => {
                wrong("destination MAC", found.to_string(), right.to_string())
            }
            _ => Ok(bth),
        }
    }
}
