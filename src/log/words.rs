//! Reads a failed completion that is reported in words. All text here is in lower case.

use super::failure::{Failure, STATUSES, Status};
use crate::nic::mlx5::{CqeSyndrome, ErrCqe};

/// Many things have a status. With one of these, or with a vendor's code, it is a completion's.
pub(super) const EVIDENCE: [&str; 12] = [
    "crdma:",
    "work request returned",
    "qp_num",
    "wr_id",
    "_wc_",
    "wc_status",
    "wc status",
    "wc.status",
    "wc->status",
    "work completion",
    "cq completion",
    "retry counter exceeded",
];

/// These are such evidence too, and start a report whose numbers may follow on the next line.
pub(super) const OPENERS: [&str; 10] = [
    "for cqe",
    "status number",
    "completion from peer",
    "completion status",
    "got completion",
    "bad completion",
    "completion with error",
    "wc error",
    "error cqe",
    "cqe error",
];

/// One of these is in each line that gives a vendor's code for certain.
pub(super) const VENDOR_WORDS: [&str; 4] = ["synd", "vendor_err", "vendor err ", "vend_err"];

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

/// Lines with these have a status from another list: that of a firmware command or of bnxt_re.
const FOREIGN: [&str; 2] = ["op_mod(", "qplib"];
/// Lines with these report on a call or an event, whose status is not a completion's.
const CALLS: [&str; 7] =
    ["post_send", "post_recv", "modify_qp", "create_qp", "connect", "cm_event", "errno"];

pub(super) fn has_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

/// What the text gives, without what that implies.
pub(super) fn parse(text: &str) -> Failure {
    if has_any(text, &FOREIGN) {
        return Failure::default();
    }
    let (nfs_status, nfs_vendor) = status_and_vendor_of_nfs(text).unzip();
    let sure_vendor = first_number(text, &SURE_VENDOR_LABELS);
    let vendor = sure_vendor.or_else(|| first_number(text, &VENDOR_LABELS)).or(nfs_vendor);
    let has_vendor = vendor.is_some() && has_any(text, &VENDOR_WORDS);
    let is_sure = has_vendor || has_any(text, &OPENERS);
    let is_likely = has_any(text, &EVIDENCE) && (text.contains("wc") || !has_any(text, &CALLS));
    let status = (is_sure || is_likely).then(|| status(text, nfs_status)).flatten();
    let syndrome = is_sure.then(|| syndrome(text)).flatten();
    let has_code = status.is_some() || syndrome.is_some();
    Failure {
        status,
        syndrome,
        vendor_syndrome: if has_code { vendor } else { sure_vendor },
        qpn: first_number(text, &QUEUE_LABELS)
            .filter(|qpn| qpn >> ErrCqe::qpn.field().width() == 0),
    }
}

/// Linux's NFS over RDMA writes both as `(10/0x88)`.
fn status_and_vendor_of_nfs(text: &str) -> Option<(u32, u32)> {
    let (before, after) = text.split_once("crdma")?.1.split_once("/0x")?;
    Some((before.rsplit_once(" (")?.1.parse().ok()?, number(after, Base::Hex)?))
}

fn syndrome(text: &str) -> Option<CqeSyndrome> {
    let labels = ["syndrome", "synd"].into_iter().flat_map(|label| places(text, label));
    let is_own = |before: &str| !before.ends_with('_') && !before.trim_end().ends_with("vendor");
    let mut codes = labels.filter(|(before, _)| is_own(before));
    let code = codes.find_map(|(_, after)| number(after, Base::Hex))?;
    u8::try_from(code).ok().filter(|&code| code != 0).map(CqeSyndrome)
}

/// A line can have several statuses, so the surest spelling counts, and of equal ones the last.
fn status(text: &str, of_nfs: Option<u32>) -> Option<u8> {
    let last = |labels: &[&str], read: fn(&str) -> Option<u32>| {
        let values = labels
            .iter()
            .flat_map(|label| places(text, label))
            .filter_map(|(_, after)| read(after));
        values.filter(|&code| (code as usize) < STATUSES.len()).last()
    };
    let as_number = |text: &str| number(text, Base::Decimal);
    let is_quoted_code = |before: &str| {
        let before = before.trim_end_matches(['i', 'b', 'v']).trim_end();
        ["case", "==", "!=", "expected"].iter().any(|it| before.ends_with(it))
    };
    let names = text.match_indices("_wc_").filter(|(at, _)| !is_quoted_code(&text[..*at]));
    let mut names = names.filter_map(|(at, mark)| position(|it| it.name, &text[at + mark.len()..]));
    let retries = || {
        let at = text.find("transport retry counter").or_else(|| text.find("rnr retry counter"))?;
        position(|it| it.verbs_text, &text[at..])
    };
    let code = (names.next())
        .or_else(|| last(&["wc.status", "wc->status", "wc_status", "wc status"], as_number))
        .or_else(|| last(&["status", "status number", "with error", "wc error"], as_number))
        .or_else(|| last(&["status", "status is", "failure", "with error"], described_status))
        .or(of_nfs)
        .or_else(retries);
    u8::try_from(code?).ok().filter(|&code| usize::from(code) < STATUSES.len())
}

/// A status in words, which the kernel and others follow with the number, as in `WR flushed (5)`.
fn described_status(text: &str) -> Option<u32> {
    let text = text.trim_start_matches(SEPARATORS);
    // Looking further would take quadratic time on a line that repeats the label.
    let text =
        &text[..(0..=text.len().min(64)).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)];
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
