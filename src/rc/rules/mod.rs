//! The rules, which accept every legal behaviour and so are not our own ends run again.

mod breach;
mod catalogue;
mod judge;
mod requester;
pub(crate) mod resend;
mod responder;

pub use self::breach::Breach;
pub use self::catalogue::Rule;
pub use self::judge::Rules;
