//! What is odd about a flow, and breaks no rule that the capture can prove.

use serde::Serialize;

/// The sort of a [`Note`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// A request is resent with other bytes, which is legal if the application has changed its buffer.
    PayloadChanged,
    /// An answer acknowledges requests that are later than any in the capture.
    UnseenAcknowledged,
    /// The receiver expects a PSN that the requests never have.
    UnexpectedPsn,
    /// The flow ends with a sequence NAK, and no resend.
    NakPending,
    /// A request comes again within its RNR wait, but a lost NAK or a repeat would explain that too.
    EarlyResend,
    /// The flow has answers whose requests were not found, or requests that such answers may be for.
    Unpaired,
    /// The other direction was found after more packets than are remembered.
    PairedLate,
}

/// The first of a flow's oddities of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The frame that shows it.
    pub frame: u64,
    /// What is odd.
    pub kind: NoteKind,
    /// The same as a sentence.
    pub message: String,
    /// How often that kind came.
    pub count: u64,
}
