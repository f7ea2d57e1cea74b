//! Writes tables in other languages.

mod c;
mod icrc;
mod identifier;
mod json;
mod opcodes;
mod prose;
mod rust;
mod systemverilog;
mod template;
mod wireshark;

pub use c::c;
pub use json::json;
pub use rust::rust;
pub use systemverilog::systemverilog;
pub use wireshark::wireshark;
