//! Follows multipath RoCE, whose packets come in any order and are resent one by one. No rule of
//! go-back-N holds for it, so it shares only the counts with the other flows.

mod flows;
mod message;
mod writes;

pub(super) use self::flows::MultipathFlows;
pub(super) use self::message::{Message, is_multipath};
