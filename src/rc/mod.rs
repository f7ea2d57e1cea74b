//! The connected transports.

pub(crate) mod message;
pub(crate) mod psn;
pub(crate) mod rules;

pub use self::rules::Rule;
