//! Which UDP port RoCEv2 is on, and which tables follow the BTH for each opcode.

mod borrowed;
pub(crate) mod bth;
mod condition;
mod definition;
mod dialect_macro;
mod fixed;
mod opcodes;
#[cfg(feature = "owned")]
mod owned;
mod refusal;

pub use super::optional::Leeway;
pub use borrowed::DialectRef;
pub use definition::Definition;
pub use fixed::Dialect;
#[cfg(feature = "owned")]
pub use owned::OwnedDialect;

pub(crate) use borrowed::Extension;
pub(crate) use condition::Choice;
