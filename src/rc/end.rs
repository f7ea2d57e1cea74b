//! What both ends do with packets and time.

use std::time::Duration;

use super::config::{Config, Role};
use super::fields::{Fields, is_malformed};
use crate::Result;
use crate::header::{Bth, Opcode};
use crate::packet::{Builder, Envelope, Packet, Verdict};

/// One end of a connection, which does no I/O. A time counts from any moment that you like, and never goes back.
///
/// Implement it for your own code to put that on a [`Network`](super::Network).
pub trait End {
    /// Takes a packet that has arrived. One that is damaged, or is not meant for this end, is dropped.
    fn handle_packet(&mut self, now: Duration, packet: &Packet<'_>);

    /// The next frame to send. Call it until there is none, after anything else was done to this end.
    fn poll_transmit(&mut self, now: Duration) -> Option<&[u8]>;

    /// When [`handle_timeout`](Self::handle_timeout) is due.
    fn poll_timeout(&self) -> Option<Duration> {
        None
    }

    /// Does what was due by `now`.
    fn handle_timeout(&mut self, now: Duration) {
        let _ = now;
    }
}

/// Where packets enter and leave one of our own ends.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    role: Role,
    envelope: Envelope,
    frame: Vec<u8>,
}

pub(super) enum Arrival<'a> {
    Whole(Fields<'a>),
    /// It is undamaged and meant for this end, and makes no sense. It has this PSN.
    Malformed(u32),
    Dropped,
}

impl Port {
    pub(crate) fn new(config: &Config, role: Role) -> Result<Self> {
        let mtu = config.check()? as usize;
        let envelope = config.envelope_of(role);
        let mut frame = vec![0; Builder::MAX_HEADERS + mtu + Builder::MAX_TRAILER];
        // What can fail for one packet fails for all, and so is reported here.
        let longest = Fields::new(Opcode::RC_SEND_ONLY, 0).builder(&envelope, 0, config.p_key)?;
        longest.pack(&vec![0; mtu], &mut frame)?;
        Ok(Self { role, envelope, frame })
    }

    #[inline]
    pub(super) fn admit<'a>(&self, config: &Config, packet: &Packet<'a>) -> Arrival<'a> {
        let Ok(bth) = packet.header::<Bth>() else { return Arrival::Dropped };
        let is_ours = bth.dest_qp == config.qp_of(self.role)
            && config.admits(self.role, bth.p_key)
            && bth.opcode.transport() == config.transport
            && bth.opcode.is_response() == (self.role == Role::Requester);
        if !is_ours {
            return Arrival::Dropped;
        }
        let mut report = packet.verify();
        if report.verdict() == Verdict::Unchecked {
            report = packet.verify_in(&config.envelope_of(self.role.peer())).unwrap_or(report);
        }
        if report.is_good() {
            return Arrival::Whole(Fields::of(packet, &bth));
        }
        if is_malformed(&report) { Arrival::Malformed(bth.psn) } else { Arrival::Dropped }
    }

    /// The payload is at most an MTU, and every field fits, so this gives a frame.
    #[inline]
    pub(crate) fn pack(&mut self, config: &Config, fields: &Fields<'_>) -> Option<&[u8]> {
        let builder = fields
            .builder(&self.envelope, config.qp_of(self.role.peer()), config.p_key_of(self.role))
            .ok()?;
        let len = builder.pack(fields.payload, &mut self.frame).ok()?;
        Some(self.frame(len))
    }

    /// The frame that was packed last, which has this length.
    #[inline]
    pub(super) fn frame(&self, len: usize) -> &[u8] {
        &self.frame[..len]
    }
}
