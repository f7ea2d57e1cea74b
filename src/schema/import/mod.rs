//! Reads tables from other languages.

pub(super) mod c;
pub(super) mod json;
