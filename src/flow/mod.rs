//! Says what the flows in a sequence of packets did: their messages and losses, where they lost time, and
//! how they ended.
//!
//! ```
//! use ibpack::flow::{Flows, IncidentKind, Outcome};
//! use ibpack::header::{Bth, Framing, Opcode};
//! use ibpack::packet::{Builder, Envelope, Link, Packet};
//!
//! let mut flows = Flows::default();
//! for (number, psn) in [(1, 7), (2, 10)] {
//!     let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, psn);
//!     let frame = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)?.to_vec(b"hello")?;
//!     flows.add(number, None, &Packet::parse(Link::Ethernet, &frame)?)?;
//! }
//! let flow = &flows.finish()[0];
//! assert_eq!((flow.messages.send, flow.missing_psns, flow.gaps.unknown), (2, 2, 1));
//! assert_eq!((flow.events[0].kind, flow.events[0].psn), (IncidentKind::Gap, Some(8)));
//! assert_eq!(flow.outcome, Some(Outcome::Open));
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! Only what the packets prove is called a violation, and a cause is named only if they show it. So a capture
//! may start anywhere, have one direction alone, be cut or lack packets. The state of each flow is bounded.

// From a packet to a step of its flow.
mod key;
mod mirror;
mod step;

// What is reported.
mod incident;
mod note;
mod pause;
mod point;
mod record;
mod report;
mod terms;
mod violation;

// One direction of a connection.
mod history;
mod message;
mod multipath;
mod order;
mod progress;
mod psn_set;
mod rate;
mod requests;
mod response;
mod rnr;
mod rounds;
mod timeouts;
mod tracker;

// Which flows make a connection.
mod cm;
mod connections;
mod follow;
mod pairing;
mod reuse;
mod selection;
mod sighting;

#[cfg(test)]
mod tests;

pub use self::connections::MAX_FLOWS;
pub use self::follow::{Flows, Summary};
pub use self::incident::{Cause, Incident, IncidentKind};
pub use self::note::{Note, NoteKind};
pub use self::pause::Pauses;
pub use self::point::{Event, Point};
pub use self::report::{Flow, Gaps, Latency, Messages, Multipath, Outcome};
pub use self::terms::Terms;
pub use self::violation::{Violation, ViolationKind};
pub use crate::packet::address::Address;

pub(crate) use self::follow::Follower;
pub(crate) use self::key::{Ends, Key};
pub(crate) use self::point::{Mark, Sort};
pub(crate) use self::selection::Selection;
pub(crate) use self::sighting::{Sighting, Watcher};
