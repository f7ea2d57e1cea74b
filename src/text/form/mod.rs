//! The forms in which bytes are written. Each is a small grammar that knows no other, and no packet.

mod array;
mod bare;
mod beats;
pub(super) mod dump;
mod memory;
mod string;

use std::fmt::Debug;

use super::line::Line;
use super::token::Token;
use crate::frame::{Error, Result, quote};

pub(super) trait Form: Debug + Send + Sync {
    /// Takes what starts with `token`, if that is in this form, and returns where it ends.
    ///
    /// Saying no has to take little time, since every token that no form takes is offered to all.
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>>;

    /// Requires that nothing is left open at the end of the text.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A token goes to the first of these that takes it.
pub(super) fn all() -> [Box<dyn Form>; 6] {
    [
        Box::<array::Arrays>::default(),
        Box::<beats::Beats>::default(),
        Box::<memory::Addresses>::default(),
        Box::<string::Strings>::default(),
        Box::<dump::Dump>::default(),
        Box::<bare::Bare>::default(),
    ]
}

/// Refuses a literal that ends at `end` and is multiplied, since its bytes are more than it shows.
fn repetition(line: &Line<'_>, end: usize) -> Option<Error> {
    let rest = line.after(end).trim_start_matches(['"', '\'', ')', ',', ' ']);
    let count = rest.strip_prefix('*').or_else(|| rest.strip_prefix("<repeats"))?;
    let is_count = count.trim_start().starts_with(|c: char| c.is_ascii_digit());
    is_count.then(|| Error::at(line.number, format!("{} is not hex", quote(rest))))
}
