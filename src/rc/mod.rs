//! The connected transports, RC and UC: a correct [`Requester`] and [`Responder`], a simulated [`Network`]
//! between two ends, and the [`Rules`] that any end must keep. Nothing here does I/O or reads a clock.
//!
//! ```
//! use ibpack::header::Framing;
//! use ibpack::packet::Envelope;
//! use ibpack::rc::{Config, Network, Requester, Responder, Work};
//!
//! let config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
//! let mut requester = Requester::new(&config)?;
//! let mut responder = Responder::new(&config)?;
//! let mut network = Network::new(Framing::RoceV2Ipv4, 7);
//! network.requests.loss = 0.2;
//!
//! let Config { va, r_key, .. } = config;
//! requester.post(1, Work::Write { va, r_key, data: [5; 3000].into(), immediate: None })?;
//! requester.post(2, Work::Read { va: va + 2998, r_key, len: 4 })?;
//! while network.step(&mut requester, &mut responder) {}
//!
//! assert_eq!(requester.poll_completion().unwrap().id, 1);
//! assert_eq!(requester.poll_completion().unwrap().data, [5, 5, 0, 0]);
//! # Ok::<(), ibpack::Error>(())
//! ```

pub(crate) mod config;
pub(crate) mod dice;
pub(crate) mod end;
pub(crate) mod fields;
pub(crate) mod message;
mod network;
pub(crate) mod psn;
mod request;
mod requester;
mod responder;
pub(crate) mod rules;
pub(crate) mod work;

pub use self::config::{Choice, Config, Role};
pub use self::end::End;
pub use self::network::{Mishaps, Network, Tapped};
pub use self::requester::Requester;
pub use self::responder::Responder;
pub use self::rules::{Breach, Rule, Rules};
pub use self::work::{Completion, Status, Work};
