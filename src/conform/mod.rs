//! Tests a requester or a responder against the [rules](crate::rc::Rules) of the transport, with named cases and
//! seeded random runs. A failure is shrunk to a few packets.
//!
//! Implement [`Device`] for your stack, and call this in a `#[test]`:
//!
//! ```
//! use ibpack::conform::Suite;
//! use ibpack::rc::{Responder, Role};
//!
//! let mut suite = Suite::new(Role::Responder);
//! # suite.runs = 4;
//! suite.assert(|config| Responder::new(config).ok());
//! ```

mod as_requester;
mod as_responder;
mod author;
mod cases;
#[allow(missing_docs, reason = "only `Operations` is part of the API")]
mod device;
mod exchange;
#[allow(missing_docs, missing_debug_implementations, reason = "only `Device` is part of the API")]
mod local;
mod outcome;
mod protocol;
mod random;
mod runner;
mod script;
mod session;
mod shrink;
mod suite;
#[cfg(test)]
mod tests;
mod twist;

pub use self::cases::Case;
pub use self::device::Operations;
pub use self::exchange::Exchange;
pub use self::local::Device;
pub use self::outcome::{Failure, Finding, Outcome, Summary};
pub use self::suite::{Error, Suite};

/// The way to a device that speaks the line protocol, for the command line and the Python bindings.
#[doc(hidden)]
pub mod line {
    pub use super::device::{Channel, Command, Event, MOST_EVENTS, Offer, Trouble};
    pub(crate) use super::local::Local;
    pub(crate) use super::protocol::LONGEST_LINE;
}
