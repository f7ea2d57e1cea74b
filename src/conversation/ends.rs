//! The two ends, with what a conversation adds to them: a fault, receive buffers and a record.

use std::time::Duration;

use super::plan::Change;
use super::settings::Completion;
use crate::Result;
use crate::header::{Bth, Opcode};
use crate::packet::Packet;
use crate::rc::dice::Dice;
use crate::rc::end::Port;
use crate::rc::fields::{Fields, opcode_at};
use crate::rc::psn::Psn;
use crate::rc::{Config, End, Requester, Responder, Role, Work};

/// After this many RNR NAKs in a row there is a buffer, unless there is never to be one.
const MOST_RNR_NAKS: u8 = 6;

pub(super) struct Sender {
    pub(super) requester: Requester,
    /// The PSN of the packet that is wrong, and how.
    pub(super) fault: Option<(Psn, Change)>,
    config: Config,
    mtu: u32,
    port: Port,
}

impl Sender {
    pub(super) fn new(config: &Config) -> Result<Self> {
        let port = Port::new(config, Role::Requester)?;
        Ok(Self {
            requester: Requester::new(config)?,
            fault: None,
            config: config.clone(),
            mtu: config.check()?,
            port,
        })
    }

    /// A message of one packet, which the requester knows nothing of.
    pub(super) fn stray(&mut self, work: &Work, psn: Psn) -> Option<&[u8]> {
        let request = work.request(self.config.transport, 0, psn, self.mtu);
        self.port.pack(&self.config, &Fields { ack_req: self.config.is_reliable(), ..request })
    }
}

impl End for Sender {
    fn handle_packet(&mut self, now: Duration, packet: &Packet<'_>) {
        self.requester.handle_packet(now, packet);
    }

    fn poll_transmit(&mut self, now: Duration) -> Option<&[u8]> {
        let frame = self.requester.poll_transmit(now)?;
        let Some((psn, change)) = &self.fault else { return Some(frame) };
        let packet = Packet::parse(self.config.envelope.framing().into(), frame).ok()?;
        let mut request = Fields::of(&packet, &packet.header::<Bth>().ok()?);
        match change {
            _ if request.psn != psn.on_wire() => return Some(frame),
            Change::IntoMiddle => {
                let only = self.config.transport.opcode(match request.total() {
                    Some(_) => Opcode::RC_RDMA_WRITE_ONLY,
                    None => Opcode::RC_SEND_ONLY,
                });
                request.opcode = opcode_at(only, false, false);
            }
            Change::IntoOnly(work) => {
                request = Fields {
                    ack_req: request.ack_req,
                    ..work.request(self.config.transport, 0, *psn, self.mtu)
                };
            }
            Change::Shorten(count) => request.payload = &request.payload[*count..],
            Change::Total(total) => request.target.dma_length = *total,
        }
        self.port.pack(&self.config, &request)
    }

    fn poll_timeout(&self) -> Option<Duration> {
        self.requester.poll_timeout()
    }

    fn handle_timeout(&mut self, now: Duration) {
        self.requester.handle_timeout(now);
    }
}

pub(super) struct Receiver {
    pub(super) responder: Responder,
    pub(super) completed: Vec<Completion>,
    buffer_len: usize,
    rnr: f64,
    rnr_naks: u8,
    dice: Dice,
}

impl Receiver {
    /// It has no buffer ready with the probability `rnr`.
    pub(super) fn new(config: &Config, buffer_len: usize, rnr: f64, dice: Dice) -> Result<Self> {
        // It answers every duplicate, however late the network brings it.
        let responder = Responder::new(&Config { rd_atomic: u8::MAX, ..config.clone() })?;
        Ok(Self { responder, completed: Vec::new(), buffer_len, rnr, rnr_naks: 0, dice })
    }

    /// Only a packet that is due and needs a buffer can bring one about.
    fn is_unready(&mut self, packet: &Packet<'_>) -> bool {
        let Ok(bth) = packet.header::<Bth>() else { return false };
        if bth.psn != self.responder.due().on_wire() || !Fields::of(packet, &bth).takes_receive() {
            return true;
        }
        let is_unready = self.dice.happens(if self.rnr_naks < MOST_RNR_NAKS {
            self.rnr
        } else {
            self.rnr.floor()
        });
        self.rnr_naks = if is_unready { self.rnr_naks.saturating_add(1) } else { 0 };
        is_unready
    }
}

impl End for Receiver {
    fn handle_packet(&mut self, _now: Duration, packet: &Packet<'_>) {
        if !self.responder.has_receive() && (self.rnr == 0.0 || !self.is_unready(packet)) {
            self.responder.post_receive(0, self.buffer_len);
        }
        if let Some(executed) = self.responder.take(packet) {
            let crate::rc::Completion { data, immediate, .. } =
                self.responder.poll_completion().unwrap_or_default();
            self.completed.push(Completion {
                operation: executed.operation,
                len: executed.len,
                data,
                immediate,
            });
        }
    }

    fn poll_transmit(&mut self, now: Duration) -> Option<&[u8]> {
        self.responder.poll_transmit(now)
    }
}
