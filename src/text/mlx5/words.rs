//! Reads a failed completion that is reported in words. All text here is in lower case.

use super::failure::{Failure, STATUSES, Status};
use super::heading::{Heading, tag};
use crate::nic::mlx5::{CqeSyndrome, ErrCqe};

/// Many things have a status. With one of these, or with a vendor's code, it is a completion's.
pub(super) const EVIDENCE: [&str; 11] = [
    "qp_num",
    "wr_id",
    "_wc_",
    "wc_status",
    "wc status",
    "wc.status",
    "wc->status",
    "for cqe",
    "work completion",
    "cq completion",
    "retry counter exceeded",
];

/// These are such evidence too, and start a report whose numbers may follow on the next line.
pub(super) const OPENERS: [&str; 6] = [
    "got completion",
    "bad completion",
    "completion with error",
    "wc error",
    "error cqe",
    "cqe error",
];

/// How a label's number is written when it has no `0x`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    /// Decimal, unless a letter or a leading zero shows that it is hex.
    Decimal,
    Hex,
    /// The label is too common to count without `0x`.
    Marked,
}

/// These name the vendor's code wherever they stand.
const SURE_VENDOR_LABELS: [(&str, Base); 4] = [
    ("vendor syndrome", Base::Hex),
    ("vendor_err_synd", Base::Hex),
    ("vendor_err", Base::Decimal),
    ("vend_err", Base::Hex),
];

/// These do so beside a status or a syndrome.
const VENDOR_LABELS: [(&str, Base); 7] = [
    ("vendor err", Base::Decimal),
    ("vendor error", Base::Decimal),
    ("vendor_error", Base::Decimal),
    ("vendor code", Base::Decimal),
    ("vendor", Base::Marked),
    ("vend", Base::Marked),
    // perftest prints `vendor_err` under this name.
    ("syndrom", Base::Marked),
];

const QUEUE_LABELS: [(&str, Base); 6] = [
    ("qp_num", Base::Decimal),
    ("qpn", Base::Decimal),
    ("sqn", Base::Decimal),
    ("rqn", Base::Decimal),
    ("qn", Base::Decimal),
    ("qp", Base::Marked),
];

/// The most text that is kept for the next line to go on from.
const LONGEST: usize = 4096;

/// One report, which a mailer or its own writer may have spread over several lines.
#[derive(Debug)]
pub(super) struct Statement {
    line: u64,
    text: String,
    said: Failure,
    heading: Option<Heading>,
}

impl Statement {
    pub(super) fn new(line: u64, text: &str, heading: Option<Heading>) -> Self {
        Self { line, text: text.into(), said: parse(text), heading }
    }

    /// Whether nothing on the next line could add to it.
    pub(super) fn is_complete(&self) -> bool {
        let has_both = has_code(&self.said) && self.said.vendor_syndrome.is_some();
        self.text.len() > LONGEST
            || self.heading.as_ref().is_some_and(|heading| !heading.mark.has_words)
            || (has_both && (self.said.qpn.is_some() || !self.is_from_ucx()))
    }

    /// Takes in `next` if it gives what is missing, and is no report of its own.
    pub(super) fn join(&mut self, next: &str) -> bool {
        let text =
            format!("{} {}", self.text.trim_end(), next.trim_start_matches([' ', '\t', '>']));
        let (said, alone, joined) = (self.said, parse(next), parse(&text));
        let is_opened = has_any(&self.text, &OPENERS);
        let goes_on = if has_code(&said) {
            let adds_vendor = said.vendor_syndrome.is_none() && joined.vendor_syndrome.is_some();
            let is_same_writer =
                || tag(next).split(' ').take(3).eq(tag(&self.text).split(' ').take(3));
            let adds_queue = self.is_from_ucx() && next.contains(" wqe[") && is_same_writer();
            !has_code(&alone) && (adds_vendor || adds_queue)
        } else {
            let has_own_opener = has_any(next, &OPENERS);
            // Any line can have a status, so that alone does not tie it to the one before.
            let is_tied =
                self.heading.is_some() || (joined.vendor_syndrome.is_some() && !has_code(&alone));
            is_opened && !has_own_opener && joined != said && is_tied
        };
        if goes_on {
            (self.text, self.said) = (text, joined);
        }
        goes_on
    }

    /// UCX names the queue on a line of its own.
    fn is_from_ucx(&self) -> bool {
        self.text.contains("hw_synd")
    }

    /// Its line, the failure if it reports one, and its heading if rows may follow.
    pub(super) fn into_parts(self) -> (u64, Option<Failure>, Option<Heading>) {
        let is_failure = match self.said.status {
            Some(status) => status != 0,
            None => has_code(&self.said) || self.said.vendor_syndrome.is_some_and(|code| code != 0),
        };
        (self.line, is_failure.then(|| self.said.with_implied()), self.heading)
    }
}

fn has_code(said: &Failure) -> bool {
    said.status.is_some() || said.syndrome.is_some()
}

fn has_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

fn parse(text: &str) -> Failure {
    // A failed firmware command has a status and a syndrome, from other lists.
    if has_any(text, &["op_mod", "syndrome ("]) {
        return Failure::default();
    }
    let sure_vendor = first_number(text, &SURE_VENDOR_LABELS);
    let vendor = sure_vendor.or_else(|| first_number(text, &VENDOR_LABELS));
    let is_opened = has_any(text, &OPENERS);
    let has_vendor =
        vendor.is_some() && has_any(text, &["synd", "vendor_err", "vendor err ", "vend_err"]);
    let is_evident = is_opened || has_vendor || has_any(text, &EVIDENCE);
    let status = is_evident.then(|| status(text)).flatten();
    let syndrome = (is_opened || has_vendor).then(|| syndrome(text)).flatten();
    let has_code = status.is_some() || syndrome.is_some();
    Failure {
        status,
        syndrome,
        vendor_syndrome: if has_code { vendor } else { sure_vendor },
        qpn: first_number(text, &QUEUE_LABELS)
            .filter(|qpn| qpn >> ErrCqe::qpn.field().width() == 0),
    }
}

fn syndrome(text: &str) -> Option<CqeSyndrome> {
    let labels = ["syndrome", "synd"].into_iter().flat_map(|label| places(text, label));
    let is_own = |before: &str| !before.ends_with('_') && !before.trim_end().ends_with("vendor");
    let mut codes = labels.filter(|(before, _)| is_own(before));
    let code = codes.find_map(|(_, after)| number(after, Base::Hex))?;
    u8::try_from(code).ok().filter(|&code| code != 0).map(CqeSyndrome)
}

fn status(text: &str) -> Option<u8> {
    let after = |label| places(text, label).map(|(_, after)| after);
    let by_number =
        ["status", "status number", "with error", "wc error"].into_iter().flat_map(after);
    let by_words = ["status", "failure", "with error"].into_iter().flat_map(after);
    let names = text.match_indices("_wc_").map(|(at, mark)| &text[at + mark.len()..]);
    let mut codes = by_number
        .filter_map(|after| number(after, Base::Decimal))
        .chain(names.filter_map(|name| position(|it| it.name, name)))
        .chain(by_words.filter_map(described_status))
        .chain(["transport", "rnr"].into_iter().filter_map(|word| {
            let at = text.find(&format!("{word} retry counter exceeded"))?;
            position(|it| it.verbs_text, &text[at..])
        }));
    codes.find(|&code| (code as usize) < STATUSES.len()).map(|code| code as u8)
}

/// A status in words, which the kernel and others follow with the number, as in `WR flushed (5)`.
fn described_status(text: &str) -> Option<u32> {
    let text = text.trim_start_matches(SEPARATORS);
    let after_words = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let in_brackets = after_words.strip_prefix('(').and_then(|it| number(it, Base::Decimal));
    position(|it| it.verbs_text, text).or(in_brackets)
}

/// The status with whose `spelling` the text starts.
fn position(spelling: fn(&Status) -> &'static str, text: &str) -> Option<u32> {
    let starts =
        |word: &str| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    (0..).zip(&STATUSES).find(|(_, status)| starts(spelling(status))).map(|(code, _)| code)
}

/// The text before and after each place where `label` is a word of its own, or ends a name.
fn places<'t>(text: &'t str, label: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    let found = text.match_indices(label).map(|(at, _)| (&text[..at], &text[at + label.len()..]));
    found.filter(|(before, after)| {
        !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    })
}

fn first_number(text: &str, labels: &[(&str, Base)]) -> Option<u32> {
    let mut labels = labels.iter();
    labels.find_map(|&(label, base)| places(text, label).find_map(|(_, after)| number(after, base)))
}

const SEPARATORS: [char; 8] = [' ', '\t', ':', '=', '(', '"', '\'', '\\'];

/// The number that a label's separators lead to.
fn number(text: &str, base: Base) -> Option<u32> {
    let text = text.trim_start_matches(SEPARATORS);
    let word = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let starts_with_digit = word.starts_with(|c: char| c.is_ascii_digit());
    match (word.strip_prefix("0x"), base) {
        (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
        (None, Base::Marked) => None,
        (None, Base::Decimal) if !word.starts_with('0') && word.parse::<u32>().is_ok() => {
            word.parse().ok()
        }
        // A longer word of letters is one such as `bad`.
        (None, _) if starts_with_digit || word.len() == 2 => u32::from_str_radix(word, 16).ok(),
        _ => None,
    }
}
