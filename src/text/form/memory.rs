//! The `@` addresses of a file for Verilog's `$readmemh`, which count words.

use super::grammar::Form;
use crate::frame::Result;
use crate::text::line::{Line, Role};
use crate::text::number::is_hex;
use crate::text::token::Token;

#[derive(Debug, Default)]
pub(super) struct Addresses {
    /// The address that the text's first word would have, if all since the last `@` went on from it.
    origin: Option<u64>,
}

impl Form for Addresses {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if line.first != Some(token.start) || !token.is_one_of("@") {
            return Ok(None);
        }
        let digits = line.token(token.end());
        let Ok(address) = u64::from_str_radix(&digits.text.replace('_', ""), 16) else {
            return Ok(None);
        };
        // In `@1200 reset done`, it is a time.
        let next = line.token(digits.end()).text;
        let is_sentence = next.starts_with(char::is_alphabetic) && !is_hex(&next.replace('_', ""));
        if is_sentence || digits.start != token.end() {
            return Ok(None);
        }
        let origin = Some(address.wrapping_sub(line.past.words));
        let role = if origin == self.origin { Role::Skipped } else { Role::End };
        self.origin = origin;
        line.take(role, token.start..digits.end());
        Ok(Some(digits.end()))
    }
}
