//! The catalogue of cases. A case only brings a situation about, and the rules alone judge what the device does.

mod case;
mod requester;
mod responder_limits;
mod responder_messages;
mod responder_sequence;
mod unreliable;

pub use self::case::Case;
pub(super) use self::case::Scripts;
use crate::rc::Role;

impl Case {
    /// Every case for a device in this role, in the order in which they run.
    pub fn all(role: Role) -> impl Iterator<Item = &'static Self> + Clone {
        let lists: &[&[Self]] = match role {
            Role::Requester => &[requester::CASES, unreliable::REQUESTER, case::RANDOM],
            Role::Responder => &[
                responder_messages::CASES,
                responder_sequence::CASES,
                responder_limits::CASES,
                unreliable::RESPONDER,
                case::RANDOM,
            ],
        };
        lists.iter().copied().flatten()
    }
}
