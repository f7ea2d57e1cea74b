//! The rules.

mod catalogue;
pub(crate) mod resend;

pub use self::catalogue::Rule;
