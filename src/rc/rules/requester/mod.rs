//! The rules for a requester.
//!
//! A response that has been given to it may not have arrived yet. So each response adds a *view* of what the
//! requester knows, and what it does is right if it is so in any view that it can have.

mod content;
mod requests;
mod responses;
mod results;
mod state;

pub(super) use self::state::Judge;
