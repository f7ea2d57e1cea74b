//! Finds the headers of a packet, without judging them.

#[cfg(feature = "std")]
pub(crate) mod address;
pub(super) mod bounds;
pub(super) mod classify;
pub(super) mod grh_area;
pub(super) mod parse;
pub(super) mod place;
