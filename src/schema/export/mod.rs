//! Writes tables in other languages.

mod identifier;
mod json;
mod rust;
mod systemverilog;

pub use json::json;
pub use rust::rust;
pub use systemverilog::systemverilog;
