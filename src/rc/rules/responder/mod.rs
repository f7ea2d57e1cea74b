//! The rules for a responder.
//!
//! Each request leaves *debts*: the responses that it requires, and those that it allows. A response has to pay
//! one, in any order that skips no READ or atomic. That leaves room for ACKs that are merged or late.

mod debts;
mod memory;
mod requests;
mod responses;
mod state;

pub(super) use self::state::Judge;
