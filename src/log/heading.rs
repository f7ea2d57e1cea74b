//! The lines that announce a dump, and the prefixes that tell one writer's lines from another's.

use super::finding::Kind;
use crate::nic::mlx5::Cqe64;

/// The words by which a heading is known, in lower case.
#[derive(Debug)]
pub(super) struct Mark {
    pub(super) text: &'static str,
    kind: Kind,
    /// Whether the heading goes on to say what the error is.
    pub(super) has_words: bool,
}

pub(super) static MARKS: [Mark; 8] = [
    // libmlx5
    Mark { text: "got completion with error:", kind: Kind::Cqe, has_words: false },
    Mark { text: "dump wqe at", kind: Kind::Wqe, has_words: false },
    // Linux's mlx5_ib
    Mark { text: "dump error cqe", kind: Kind::Cqe, has_words: false },
    Mark { text: "wc error:", kind: Kind::Cqe, has_words: true },
    // Linux's mlx5e
    Mark { text: "error cqe on cqn", kind: Kind::Cqe, has_words: true },
    Mark { text: "wqe dump:", kind: Kind::EthernetWqe, has_words: false },
    // DPDK
    Mark { text: "unexpected cqe error", kind: Kind::Cqe, has_words: true },
    Mark { text: "mlx5 error cqe", kind: Kind::Cqe, has_words: false },
];

/// What follows a mark further on than this is another message.
const REACH: usize = 100;

impl Mark {
    /// Whether `text`, which starts with this mark, is a heading. Applications use libmlx5's words
    /// too, with the status after them.
    pub(super) fn is_heading(&self, text: &str) -> bool {
        let next = text[self.text.len()..].trim_start_matches(' ');
        let digits = next.bytes().take_while(u8::is_ascii_hexdigit).count();
        let is_status = (1..=2).contains(&digits) && next.starts_with(|c: char| c.is_ascii_digit());
        !(self.text == MARKS[0].text && (is_status || next.starts_with("ibv_wc_")))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Heading {
    pub(super) line: u64,
    pub(super) mark: &'static Mark,
    /// The [`tag`] of all that stands before the mark.
    pub(super) tag: String,
    /// The bytes in the dump, unless only its first row can tell.
    pub(super) size: Option<usize>,
    /// Applications write `WC error:` too, on any adapter.
    pub(super) is_mlx5: bool,
}

impl Heading {
    /// `text` starts with the mark. It and `prefix` are in lower case.
    pub(super) fn new(line: u64, mark: &'static Mark, prefix: &str, text: &str) -> Self {
        let near = text.get(..REACH).unwrap_or(text);
        let len = || {
            let after = near.split_once("len")?.1.trim_start_matches([':', '=', ' ']);
            after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        };
        let size = match mark.kind {
            Kind::EthernetWqe => len().filter(|&len| len > 0),
            Kind::Cqe if mark.text == "mlx5 error cqe" && len() == Some(2 * Cqe64::SIZE) => len(),
            Kind::Cqe => Some(Cqe64::SIZE),
            _ => None,
        };
        let is_mlx5 =
            mark.text != "wc error:" || prefix.contains("mlx5") || near.contains(", message:");
        Self { line, mark, tag: tag(prefix), size, is_mlx5 }
    }

    pub(super) fn kind(&self) -> Kind {
        self.mark.kind
    }
}

/// The words of a prefix without its times, each with a space after it. What is left names the
/// writer: a rank, a host or a container.
pub(super) fn tag(prefix: &str) -> String {
    const MOST_WORDS: usize = 16;
    let is_time = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && (word.matches('.').count() == 1 || word.matches(':').count() > 1)
    };
    let words = prefix.split(|c: char| !c.is_ascii_alphanumeric() && !".,:".contains(c));
    let words = words.map(|word| word.trim_matches(['.', ',', ':'])).filter(|word| !is_time(word));
    let words = words.flat_map(|word| word.split(':')).filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(|word| word.to_ascii_lowercase() + " ").collect()
}
