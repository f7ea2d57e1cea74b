//! Which UDP port RoCEv2 is on, and which tables follow the BTH for each opcode.

mod borrowed;
mod fixed;
#[cfg(feature = "owned")]
mod owned;

pub use borrowed::DialectRef;
pub use fixed::Dialect;
#[cfg(feature = "owned")]
pub use owned::OwnedDialect;

pub(crate) use borrowed::Extension;
