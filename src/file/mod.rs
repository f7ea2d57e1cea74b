//! Writes files for the command line, for golden tests and for Python. A file appears whole or not at
//! all, and holds what its name says.
#![allow(missing_docs, missing_debug_implementations, reason = "it is no part of the API")]

mod format;
mod frames;
mod output;
mod replacement;

pub use self::format::Format;
pub use self::frames::FrameWriter;
pub use self::output::Output;
