//! Judges a parsed packet, and explains what is wrong with it.

mod checker;
mod explain;
pub(super) mod report;
mod strict;
mod verify;
