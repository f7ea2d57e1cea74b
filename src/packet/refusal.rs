//! Why headers cannot be packed, in few enough words to stay in registers.
//!
//! An [`Error`] takes five words. If every check filled those in, they would be most of the code
//! that is inlined into a caller.

use super::offsets::{HeaderOffsets, end_after, link_size};
use super::rules::check_lengths;
use crate::header::{Framing, Opcode, Slot, SlotSet};
use crate::table::{Table, rarely};
use crate::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub(super) struct Refusal {
    cause: Cause,
    field: &'static &'static str,
    found: u64,
}

#[derive(Clone, Copy)]
#[repr(align(2))]
struct Cause {
    slot: Slot,
    kind: ErrorKind,
}

/// What was being packed.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub(super) framing: Framing,
    pub(super) tags: usize,
    /// The bytes from the start of the BTH to the payload.
    pub(super) transport_len: usize,
    pub(super) payload_len: usize,
    /// The bytes that the buffer needed from the start of the BTH.
    pub(super) written: usize,
}

impl Refusal {
    /// Keeps what tells an error about a field of the header in `slot` from any other.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn in_field(slot: Slot, error: Error) -> Self {
        rarely();
        let cause = Cause { slot, kind: error.kind() };
        Self { cause, field: error.field_ref(), found: error.found() }
    }

    /// Requires that each value of the header in `slot` fits its field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn check(header: &impl Table, slot: Slot) -> Result<(), Self> {
        match header.check() {
            Ok(()) => Ok(()),
            Err(error) => Err(Self::in_field(slot, error)),
        }
    }

    /// A length field cannot express the packet's size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn too_long() -> Self {
        Self::in_field(Slot::Bth, Error::new(ErrorKind::TooLong, &""))
    }

    /// The buffer has only `room` bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn short(room: usize) -> Self {
        Self::in_field(Slot::Bth, Error::short(&"", room, 0))
    }

    /// The whole error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn explain(self, attempt: Attempt) -> Error {
        explain(self.cause, self.field, self.found, attempt).rebuilt()
    }
}

#[cold]
#[inline(never)]
fn explain(cause: Cause, field: &'static &'static str, found: u64, attempt: Attempt) -> Error {
    let Cause { slot, kind } = cause;
    let network = if attempt.framing.is_native() { 0 } else { link_size(attempt.tags) };
    let offsets = HeaderOffsets::framed(attempt.framing, network);
    let end = end_after(offsets.bth().wrapping_add(attempt.transport_len), attempt.payload_len);
    if kind == ErrorKind::TooLong
        && let Err(error) = check_lengths(&offsets, end, SlotSet::EMPTY)
    {
        return error;
    }
    let Some(row) = slot.layout().fields().iter().find(|row| row.name() == Some(field)) else {
        return Error::short(
            &"packet",
            found as usize,
            offsets.bth().saturating_add(attempt.written),
        );
    };
    let expected = if kind == ErrorKind::TooWide { row.max() } else { 0 };
    let at = offsets.locate(slot, Opcode::UD_SEND_ONLY.info()).unwrap_or(0);
    slot.layout().error(row, kind, found, expected).in_header(slot.name()).at(at)
}
