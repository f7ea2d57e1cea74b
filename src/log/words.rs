//! Reads a failed completion that is reported in words. All text here is in lower case.

use std::sync::LazyLock;

use super::failure::{Failure, STATUSES, Status};
use crate::nic::mlx5::{CqeSyndrome, ErrCqe};

/// Many things have a status. With one of these, or with a vendor's code, it is that of `ibv_wc`.
#[rustfmt::skip]
pub(super) const EVIDENCE: [&str; 12] = [
    "qp_num", "wr_id", "_wc_", "wc_status", "wc status", "wc.status", "wc->status",
    "work completion", "cq completion", "work request returned", "rpcrdma:", "svcrdma:",
];

/// These start a report whose numbers may follow on the next line. Jobs, disks and other makers' drivers
/// use them too, so by themselves they vouch only for a status that is given in words.
#[rustfmt::skip]
pub(super) const OPENERS: [&str; 11] = [
    "for cqe", "status number", "completion from peer", "completion status", "got completion",
    "bad completion", "completion with error", "] with error on", "wc error", "error cqe", "cqe error",
];

/// The forms of those openers that are evidence: Linux's NVMe and mlx5_ib, NCCL and UCX write them.
#[rustfmt::skip]
const SURE_OPENERS: [&str; 6] = [
    "for cqe 0x", "wc error", "completion from peer", "got completion with error",
    "send completion with error", "receive completion with error",
];

/// Two statuses end with these words, and need no evidence beside them.
pub(super) const RETRIES: &str = "retry counter exceeded";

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
/// A status after one of these is a process's, or an adapter's own code, as in the lines of hns and cxgb4.
const OTHER_OWNERS: [&str; 5] = ["exit", "job", "cqe", "hw", "fw"];
/// Lines with these report on a call, an event or a process, whose status is not a completion's.
const CALLS: [&str; 9] = [
    "post_send",
    "post_recv",
    "modify_qp",
    "create_qp",
    "connect",
    "cm_event",
    "cm event",
    "errno",
    "exited",
];

pub(super) fn has_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

/// Whether the text has one of these, and a phrase at the start of a word: `network completion` has none.
fn has_evidence(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| {
        let mut before = text.match_indices(needle).map(|(at, _)| &text[..at]);
        before.any(|before| !needle.contains(' ') || !before.ends_with(char::is_alphabetic))
    })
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
    let is_report = has_vendor || has_any(text, &OPENERS);
    let is_call = has_any(text, &CALLS) && !text.contains("wc") && !is_report;
    let has_fields = has_evidence(text, &EVIDENCE) && !is_call;
    let status = if has_vendor || has_fields || has_evidence(text, &SURE_OPENERS) {
        status(text, has_vendor).or(nfs_status)
    } else if is_report || text.contains(RETRIES) {
        usual_words(text)
    } else {
        None
    };
    let status = status.filter(|&code| is_status(code)).map(|code| code as u8);
    let syndrome = if is_report { syndrome(text) } else { None };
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

/// Whether the codes of a report are mlx5's. UCX and Mellanox's drivers have their own words for them.
pub(super) fn is_mlx5(text: &str, said: &Failure) -> bool {
    let has_both = || has_any(text, &["(synd ", "vendor syndrome", "vendor_err_synd"]);
    text.contains("mlx5") || (said.syndrome.is_some() && has_both())
}

fn is_status(code: u32) -> bool {
    (code as usize) < STATUSES.len()
}

/// A line can have several statuses, so the surest spelling counts, and of equal ones the last.
fn status(text: &str, has_vendor: bool) -> Option<u32> {
    let is_own = |before: &str| {
        let mut words = before.rsplit(|c: char| !c.is_ascii_alphanumeric());
        let owner = words.find(|word| !word.is_empty()).unwrap_or("");
        // A vendor's code stands beside a verbs status, whatever that is called.
        !OTHER_OWNERS.contains(&owner) || (owner == "cqe" && has_vendor)
    };
    let last = |labels: &[&str], read: fn(&str) -> Option<u32>| {
        let found = labels.iter().flat_map(|label| places(text, label));
        let values = found.filter_map(|(before, after)| read(after).filter(|_| is_own(before)));
        values.filter(|&code| is_status(code)).last()
    };
    let as_number = |text: &str| number(text, Base::Decimal);
    let is_quoted_code = |before: &str| {
        let before = before.trim_end_matches(['i', 'b', 'v']).trim_end();
        ["case", "==", "!=", "expected"].iter().any(|it| before.ends_with(it))
    };
    let names = text.match_indices("_wc_").filter(|(at, _)| !is_quoted_code(&text[..*at]));
    let mut names = names.filter_map(|(at, mark)| position(|it| it.name, &text[at + mark.len()..]));
    // UCX writes `with error on DEVICE/ADDRESS: WORDS`.
    let of_ucx = || {
        let after_device = text.split_once("] with error on")?.1.split_once(": ")?.1;
        position(|it| it.verbs_text, after_device)
    };
    (names.next())
        .or_else(|| last(&["wc.status", "wc->status", "wc_status", "wc status"], as_number))
        .or_else(of_ucx)
        .or_else(|| usual_words(text))
        .or_else(|| last(&["status", "status number", "with error", "wc error"], as_number))
        .or_else(|| last(&["status", "status is", "failure", "with error"], described_status))
}

/// The usual status whose words come first in the text.
fn usual_words(text: &str) -> Option<u32> {
    static USUAL: LazyLock<Vec<(u32, String)>> = LazyLock::new(|| {
        let usual = (0..).zip(&STATUSES).filter(|(_, status)| status.explanation.is_some());
        usual.map(|(code, status)| (code, status.verbs_text.to_ascii_lowercase())).collect()
    });
    let found = USUAL.iter().filter_map(|(code, words)| Some((text.find(words)?, *code)));
    found.min().map(|(_, code)| code)
}

/// A status in words, which the kernel and others follow with the number, as in `WR flushed (5)`.
fn described_status(text: &str) -> Option<u32> {
    // perftest writes `status-WORDS`.
    let text = text.strip_prefix('-').unwrap_or(text).trim_start_matches(SEPARATORS);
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
