//! What `verify` and `diff` do about packets of which they saw only a part.

use std::fmt::Display;
use std::io::{self, Write};

use super::output::{Status, Stdout};
use crate::survey::plural;

/// A capture with a snap length would otherwise get a line for each packet.
const MOST_LISTED: u64 = 10;

pub struct Unknowns {
    are_allowed: bool,
    /// Whether they are listed among the results, which JSON has no room for.
    are_results: bool,
    count: u64,
}

impl Unknowns {
    pub const fn new(are_allowed: bool, are_results: bool) -> Self {
        Self { are_allowed, are_results, count: 0 }
    }

    pub fn add(&mut self, out: &mut Stdout, reason: impl Display) -> io::Result<()> {
        if self.are_allowed {
            return Ok(());
        }
        out.raise(Status::Found);
        self.count += 1;
        match self.count {
            ..=MOST_LISTED if self.are_results => writeln!(out, "{reason}")?,
            ..=MOST_LISTED => out.note(reason),
            _ => {}
        }
        Ok(())
    }

    /// `done` is what could not be done to them.
    pub fn finish(self, out: &Stdout, done: &str) {
        if self.count > 0 {
            let frames = plural(self.count, "frame");
            let advice = "if a snap length, trimming or a missing header explains that, give --allow-unknown";
            out.note(format_args!("{frames} could not be {done} whole; {advice}"));
        }
    }
}
