//! What every form is.

use std::fmt::Debug;

use crate::frame::{Error, Result, quote};
use crate::text::line::Line;
use crate::text::token::Token;

pub(in crate::text) trait Form: Debug + Send + Sync {
    /// Takes what starts with `token`, if that is in this form, and returns where it ends.
    ///
    /// Saying no has to take little time, since every token that no form takes is offered to all.
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>>;

    /// Requires that nothing is left open at the end of the text.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Refuses a literal that ends at `end` and is multiplied, since its bytes are more than it shows.
pub(super) fn repetition(line: &Line<'_>, end: usize) -> Option<Error> {
    let rest = line.after(end).trim_start_matches(['"', '\'', ')', ',', ' ']);
    let count = rest.strip_prefix('*').or_else(|| rest.strip_prefix("<repeats"))?;
    let is_count = count.trim_start().starts_with(|c: char| c.is_ascii_digit());
    is_count.then(|| Error::at(line.number, format!("{} is not hex", quote(rest))))
}
