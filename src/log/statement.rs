//! One report in words, which a mailer or its own writer may have spread over several lines. All text
//! here is in lower case.

use super::failure::Failure;
use super::heading::{Heading, tag};
use super::words::{OPENERS, has_any, is_mlx5, parse};

/// No mailer wraps a line that is shorter than this.
const NARROWEST: usize = 36;
/// A longer text is not kept for the next line to go on from.
const LONGEST: usize = 4096;
const MOST_LINES: usize = 5;
/// A line that ends with one of these has been wrapped before a number.
const DANGLING: [&str; 10] =
    ["status", "number", "vendor", "vend", "err", "error", "synd", "syndrome", "=", ","];

#[derive(Debug)]
pub(super) struct Statement {
    line: u64,
    lines: usize,
    text: String,
    said: Failure,
    heading: Option<Heading>,
}

/// Splits a text before each report after the first, since lines can be run together.
pub(super) fn reports(text: &str) -> impl Iterator<Item = &str> {
    // What follows a line end in a JSON string is the logger's own.
    let lines =
        text.split('\n').enumerate().filter(|(at, line)| *at == 0 || !line.starts_with('"'));
    lines.flat_map(|(_, line)| {
        let opener = OPENERS.into_iter().find(|opener| line.contains(opener));
        let starts = opener.into_iter().flat_map(|opener| line.match_indices(opener).skip(1));
        let mut start = 0;
        let ends = starts.map(|(at, _)| at).chain([line.len()]);
        ends.map(move |end| &line[std::mem::replace(&mut start, end)..end])
    })
}

impl Statement {
    pub(super) fn new(line: u64, text: &str, heading: Option<Heading>) -> Self {
        Self { line, lines: 1, text: text.trim_end().into(), said: parse(text), heading }
    }

    /// Whether nothing on the next line could add to it.
    pub(super) fn is_complete(&self) -> bool {
        let has_both = has_code(&self.said) && self.said.vendor_syndrome.is_some();
        self.text.len() > LONGEST
            || self.lines == MOST_LINES
            || self.heading.as_ref().is_some_and(|heading| !heading.mark.has_words)
            || (has_both && (self.said.qpn.is_some() || !self.text.contains("hw_synd")))
    }

    /// Takes in `next` if it goes on with this report, and says whether it does.
    pub(super) fn join(&mut self, next: &str) -> bool {
        let next = next.trim_start_matches([' ', '\t', '>']).trim_end();
        let text = format!("{} {next}", self.text);
        let (alone, joined) = (parse(next), parse(&text));
        let is_apart = has_code(&self.said) && has_code(&alone);
        let goes_on =
            !is_apart && (self.is_second_line(next) || self.is_wrapped_onto(next, &alone, &joined));
        if goes_on {
            (self.text, self.said, self.lines) = (text, joined, self.lines + 1);
        }
        goes_on
    }

    /// UCX names the queue on a line of its own, and Linux's mlx5_ib does so with the syndromes.
    fn is_second_line(&self, next: &str) -> bool {
        let writer = |text: &str, mark| {
            Some(tag(text.split_once(mark)?.0.rsplit_once(']').unzip().0.unwrap_or("")))
        };
        let is_from_ucx = self.text.contains("hw_synd")
            && next.contains(" wqe[")
            && writer(&self.text, "(synd") == writer(next, " wqe[");
        is_from_ucx
            || (self.heading.is_some()
                && next.contains("vendor syndrome")
                && !has_any(next, &OPENERS))
    }

    fn is_wrapped_onto(&self, next: &str, alone: &Failure, joined: &Failure) -> bool {
        let first_word = next.split(' ').next().unwrap_or(next);
        let has_prefix = first_word.starts_with(['[', '{']) || first_word.ends_with(':');
        // A heading's own prefix is not in the text, so the length of its line is not known.
        let is_full = self.text.len() >= NARROWEST || self.heading.is_some();
        let dangles = |text: &str| DANGLING.iter().any(|word| text.ends_with(word));
        if has_prefix || !is_full || has_any(next, &OPENERS) || next.contains("exit") {
            return false;
        }
        if has_code(&self.said) {
            let adds_vendor =
                self.said.vendor_syndrome.is_none() && joined.vendor_syndrome.is_some();
            return adds_vendor
                || next.ends_with("vendor")
                || (dangles(next) && next.contains("vend"));
        }
        let is_opened =
            has_any(&self.text, &OPENERS) && (self.heading.is_some() || !has_code(alone));
        is_opened || dangles(&self.text) || next.starts_with("vend")
    }

    /// Its line, the failure if it reports one, and its heading if rows may follow.
    pub(super) fn into_parts(self) -> (u64, Option<Failure>, Option<Heading>) {
        let is_failure = match self.said.status {
            Some(status) => status != 0,
            None => has_code(&self.said) || self.said.vendor_syndrome.is_some_and(|code| code != 0),
        };
        let is_mlx5 = is_mlx5(&self.text, &self.said)
            || self.heading.as_ref().is_some_and(|heading| heading.is_mlx5);
        let failure = if is_mlx5 { self.said.with_implied() } else { self.said };
        (self.line, is_failure.then_some(failure), self.heading)
    }
}

fn has_code(said: &Failure) -> bool {
    said.status.is_some() || said.syndrome.is_some()
}
