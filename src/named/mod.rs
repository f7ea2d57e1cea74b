//! Builds and changes packets by the names of their fields, as the command line and Python do.
//!
//! ```
//! use ibpack::header::Framing;
//! use ibpack::named::{self, Recipe};
//! use ibpack::packet::{Link, Packet};
//!
//! let frame = Recipe::new(Framing::RoceV2Ipv4)
//!     .set("bth.opcode", "RC_SEND_ONLY")?
//!     .set("bth.psn", 7)?
//!     .to_vec(b"hello")?;
//! let frame = named::replace(Link::Ethernet, &frame, [("ipv4.dst", "192.0.2.9")])?;
//!
//! let packet = Packet::parse(Link::Ethernet, &frame)?;
//! assert!(packet.verify().is_good());
//! assert_eq!(
//!     named::summary(&packet).to_string(),
//!     "rocev2-ipv4 192.0.2.1 > 192.0.2.9 RC_SEND_ONLY qp 0x11 psn 7 len 5"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A name is looked up when the program runs, which suits tests and tools. A data path is better served
//! by [`Builder`](crate::packet::Builder).

#![allow(
    missing_docs,
    missing_debug_implementations,
    reason = "for what only the Python bindings use"
)]

mod edit;
mod error;
mod mad;
mod recipe;
mod summary;

// These are public only so that the Python bindings can reach them.
#[doc(hidden)]
pub mod descriptor;
#[doc(hidden)]
pub mod names;
#[cfg(feature = "arbitrary")]
#[doc(hidden)]
pub mod seeded;
#[doc(hidden)]
pub mod value;

pub use self::edit::{replace, replace_in};
pub use self::error::{Error, ErrorKind};
pub use self::recipe::Recipe;
pub use self::summary::summary;
pub use self::value::Given;
pub(crate) use self::{
    edit::{Setting, repair},
    summary::{has_vcrc, mad_summary},
};
#[doc(hidden)]
pub use self::{recipe::MAX_UNSPLIT, recipe::change, summary::framing_name};
