//! Builds packets, and changes finished ones.

pub(super) mod build;
mod choice;
pub(super) mod pack;
pub(super) mod patch;
pub(super) mod prepared;
mod reply;
pub(super) mod segment;
pub(super) mod ud;
mod update;
