//! Finds the errors in the log of a kernel, a library or a job: dumps of mlx5 CQEs and WQEs, and
//! failed completions that are reported in words.
//!
//! ```
//! use ibpack::log::Findings;
//!
//! let log = "step 7\nNCCL WARN NET/IB : Got completion with error 12, opcode 0, vendor err 129\n";
//! let finding = Findings::new(log.as_bytes()).next().expect("there is one")?;
//! let failure = finding.failure.expect("it reports one");
//! assert_eq!((finding.line, failure.description()), (2, "transport retries exceeded"));
//! # Ok::<(), ibpack::log::Error>(())
//! ```

mod dump;
mod failure;
mod finding;
mod heading;
mod hex;
mod open;
mod rows;
mod skim;
mod statement;
#[cfg(test)]
mod tests;
mod words;

use std::io::{self, Read};

pub use self::failure::Failure;
pub use self::finding::{Finding, Kind};
use self::heading::Heading;
use self::open::OpenDumps;
use self::rows::{ROW, Rows};
use self::skim::Skimmer;
use self::statement::Statement;
pub use crate::frame::Error;
use crate::lines::Lines;

/// The findings of a log, each as soon as it is complete. A damaged dump is an error, and the other
/// findings still follow. Nothing follows a failure to read.
#[derive(Debug)]
pub struct Findings<R> {
    lines: Option<Lines<R>>,
    skimmer: Skimmer,
    /// The words so far of a report that may go on in the next line.
    statement: Option<Statement>,
    rows: Rows,
    dumps: OpenDumps,
}

impl<R: Read> Findings<R> {
    /// Starts to read a log.
    pub fn new(log: R) -> Self {
        Self {
            lines: Some(Lines::new(log)),
            skimmer: Skimmer::default(),
            statement: None,
            rows: Rows::default(),
            dumps: OpenDumps::default(),
        }
    }

    /// Reads up to the next line that may matter, and says whether there was one.
    fn advance(&mut self) -> io::Result<bool> {
        let Some(lines) = &mut self.lines else { return Ok(false) };
        if self.statement.is_none() && self.rows.is_idle() && self.dumps.is_idle() {
            lines.skip(|text| !self.skimmer.may_matter(text))?;
        }
        let Some(line) = lines.next()? else { return Ok(false) };
        if !line.text.trim_matches([' ', '\t', '>']).is_empty() {
            // A logger that writes JSON spells out its line ends.
            self.read(line.number, &line.text.replace("\\n", "\n"));
        }
        self.dumps.expire(line.number);
        Ok(true)
    }

    /// Reads a line in parts, since lines that were run together can hold several headings.
    fn read(&mut self, line: u64, text: &str) {
        let lower = text.to_ascii_lowercase();
        let mut start = 0;
        let mut heading = None;
        loop {
            let from = start + usize::from(heading.is_some());
            let next = skim::next_heading(&lower, from);
            let end = next.map_or(text.len(), |(at, _)| at);
            for report in statement::reports(&lower[start..end]) {
                self.read_words(line, report, heading.take());
            }
            self.read_rows(line, &text[start..end]);
            let Some((_, mark)) = next else { return };
            heading = Some(Heading::new(line, mark, &lower[start..end], &lower[end..]));
            start = end;
        }
    }

    fn read_words(&mut self, line: u64, text: &str, heading: Option<Heading>) {
        let goes_on = heading.is_none() && self.statement.as_mut().is_some_and(|it| it.join(text));
        if !goes_on {
            self.end_statement();
            let matters = heading.is_some() || skim::has_words(text.as_bytes());
            self.statement = matters.then(|| Statement::new(line, text, heading));
        }
        if self.statement.as_ref().is_some_and(Statement::is_complete) {
            self.end_statement();
        }
    }

    fn read_rows(&mut self, line: u64, text: &str) {
        let rows = self.rows.read(line, text);
        if rows.is_empty() && self.rows.is_idle() {
            self.dumps.pause();
        }
        for row in rows {
            if row.len >= ROW {
                self.end_statement();
            }
            self.dumps.add(&row);
        }
    }

    fn end_statement(&mut self) {
        match self.statement.take().map(Statement::into_parts) {
            Some((_, said, Some(heading))) => self.dumps.start(heading, said),
            Some((line, Some(said), None)) => self.dumps.report(Finding::in_words(line, said)),
            _ => {}
        }
    }

    fn end(&mut self) {
        self.lines = None;
        self.end_statement();
        self.rows.end().iter().for_each(|row| self.dumps.add(row));
        self.dumps.expire(u64::MAX);
    }
}

impl<R: Read> Iterator for Findings<R> {
    type Item = Result<Finding, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.dumps.found.is_empty() && self.lines.is_some() {
            match self.advance() {
                Ok(true) => {}
                last => {
                    self.end();
                    self.dumps.found.extend(last.err().map(|error| Err(error.into())));
                }
            }
        }
        self.dumps.found.pop_front()
    }
}
