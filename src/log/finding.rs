//! What is found in a log.

use super::failure::Failure;

/// What a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A dump of the 64 bytes of a completion.
    Cqe,
    /// A dump of a WQE by libmlx5, which does not say from what sort of queue it came.
    Wqe,
    /// A dump of a WQE from an Ethernet send queue.
    EthernetWqe,
    /// An error that is reported in words, and so has no bytes.
    Words,
}

/// One dump, or one error in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The line on which it starts, counted from 1.
    pub line: u64,
    /// What it is.
    pub kind: Kind,
    /// The bytes of a dump.
    pub bytes: Vec<u8>,
    /// How many of the first bytes the log did not give for certain. Zeros stand in for them.
    pub unknown_len: usize,
    /// What went wrong, unless this is a WQE or a completion without an error.
    pub failure: Option<Failure>,
    /// Why only the last row of a dump was read, if that is so.
    pub caveat: Option<&'static str>,
}

impl Finding {
    pub(super) fn new(line: u64, kind: Kind) -> Self {
        Self { line, kind, bytes: Vec::new(), unknown_len: 0, failure: None, caveat: None }
    }

    pub(super) fn in_words(line: u64, failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::new(line, Kind::Words) }
    }
}
