//! What has passed between ibpack and a device in one run.

use std::fmt;
use std::time::Duration;

use super::protocol::Posted;
use crate::header::Bth;
use crate::packet::{Link, Packet};
use crate::rc::fields::Fields;
use crate::rc::{Completion, Config, Role, Status, Work};

/// The most lines that are shown. A shrunk run seldom has half as many.
const MOST_SHOWN: usize = 40;

/// One run up to its failure. It displays as a line for each thing that happened, with the offending one marked.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub(super) role: Role,
    pub(super) config: Config,
    pub(super) entries: Vec<(Duration, Entry)>,
}

#[derive(Clone, Debug)]
pub(super) enum Entry {
    Receive {
        id: u64,
        len: usize,
    },
    Post {
        id: u64,
        work: Work,
    },
    /// A frame that the device was given.
    Given(Vec<u8>),
    Sent(Vec<u8>),
    Completed(Completion),
    /// The device had done nothing more by then.
    Silence,
    Memory,
}

impl Exchange {
    /// What its frames start with.
    pub fn link(&self) -> Link {
        self.config.envelope.framing().into()
    }

    /// The frames of both directions, each with its time on the device's clock.
    pub fn frames(&self) -> impl Iterator<Item = (Duration, &[u8])> {
        self.entries.iter().filter_map(|(time, entry)| match entry {
            Entry::Given(frame) | Entry::Sent(frame) => Some((*time, frame.as_slice())),
            _ => None,
        })
    }

    /// The packet, and whatever about it is not as the connection has it.
    fn describe(&self, frame: &[u8], to: Role) -> String {
        let parsed = Packet::parse(self.link(), frame)
            .and_then(|packet| Ok((packet, packet.header::<Bth>()?)));
        let Ok((packet, bth)) = parsed else {
            return format!("{} bytes that are no RDMA packet", frame.len());
        };
        let mut text = Fields::of(&packet, &bth).to_string();
        if bth.dest_qp != self.config.qp_of(to) {
            text += &format!(" (to qp {:#x})", bth.dest_qp);
        }
        if bth.p_key != self.config.p_key_of(to.peer()) {
            text += &format!(" (p_key {:#x})", bth.p_key);
        }
        let report = packet.verify();
        match report.problems().next() {
            Some(problem) => text + &format!(" (bad {})", problem.kind.name()),
            None if !report.is_good() => text + &format!(" ({})", report.verdict()),
            None => text,
        }
    }

    fn line(&self, entry: &Entry) -> String {
        match entry {
            Entry::Receive { id, len } => format!("   receive {id} is posted, of {len} bytes"),
            Entry::Post { id, work } => format!("   request {id} is posted: {}", Posted(work)),
            Entry::Given(frame) => format!("-> {}", self.describe(frame, self.role)),
            Entry::Sent(frame) => format!("<- {}", self.describe(frame, self.role.peer())),
            Entry::Completed(Completion { id, status, len, .. }) => match (self.role, *status) {
                (Role::Responder, Status::SUCCESS) => {
                    format!("<- receive {id} completes with {len} bytes")
                }
                (Role::Responder, _) => format!("<- receive {id} completes with {status}"),
                (Role::Requester, _) => format!("<- request {id} completes with {status}"),
            },
            Entry::Silence => "<- nothing".into(),
            Entry::Memory => "<- its memory".into(),
        }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Config {
            transport,
            first_psn,
            rd_atomic,
            timeout,
            retry,
            rnr_retry,
            va,
            r_key,
            memory_len,
            ..
        } = self.config;
        let mtu = self.config.mtu.bytes().unwrap_or(0);
        write!(f, "  {transport}, mtu {mtu}, psn {first_psn}, rd_atomic {rd_atomic}, ")?;
        match self.role {
            Role::Requester => {
                write!(f, "timeout {timeout:?}, retry {retry}, rnr_retry {rnr_retry}")
            }
            Role::Responder => write!(f, "{memory_len} bytes at va {va:#x} with r_key {r_key:#x}"),
        }?;
        let left_out = self.entries.len().saturating_sub(MOST_SHOWN);
        if left_out > 0 {
            write!(f, "\n  ... {left_out} earlier lines")?;
        }
        for (index, (time, entry)) in self.entries.iter().enumerate().skip(left_out) {
            let is_offending = index + 1 == self.entries.len()
                && !matches!(entry, Entry::Receive { .. } | Entry::Post { .. } | Entry::Given(_));
            let mark = if is_offending { '*' } else { ' ' };
            write!(f, "\n{mark} {:>9.3} ms {}", time.as_secs_f64() * 1e3, self.line(entry))?;
        }
        Ok(())
    }
}
