//! Makes both directions of a connection: valid, with losses and resends, or with one fault.
//!
//! ```
//! use ibpack::conversation::{Connection, Direction};
//! use ibpack::header::Framing;
//! use ibpack::packet::Envelope;
//!
//! let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
//! connection.responder_qp = 0x22;
//! connection.loss = 0.1;
//! let conversation = connection.seeded(7)?;
//! for packet in conversation.packets.iter().filter(|packet| packet.direction == Direction::Request) {
//!     // Give `packet.bytes` to your receiver.
//! }
//! // Its memory must now be `conversation.memory`.
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! The packets are those that a tap at the responder sees: a request that the network loses is not among
//! them, and a response that it loses is. Nothing is sent anywhere.

mod ends;
mod exchange;
mod handshake;
mod make;
mod plan;
mod settings;
mod translate;

pub use self::settings::{Completion, Connection, Conversation, Direction, Fault, Sent};
