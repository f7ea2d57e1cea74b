//! The two ends, the network and the rules.

mod ends;
mod interleavings;
mod replays;
mod rules;
mod script;
