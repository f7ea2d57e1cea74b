//! What may be sent again, and when. These hold however little of a connection is seen.

use std::time::Duration;

use crate::header::Reth;

/// Whether `again`, which comes `skipped` PSNs after a READ, asks for a part of that READ and for nothing else.
pub(crate) fn is_part_of_read(read: &Reth, again: &Reth, skipped: i64, mtu: u32) -> bool {
    let Ok(offset) = u64::try_from(skipped.saturating_mul(mtu.into())) else { return false };
    let Some(rest) = u64::from(read.dma_length).checked_sub(offset) else { return false };
    let len = u64::from(again.dma_length);
    let is_whole = offset == 0 && len == rest;
    // A READ of no bytes has no address that anyone looks at.
    let is_there = again.r_key == read.r_key && again.va == read.va.wrapping_add(offset);
    (is_whole && len == 0) || (is_there && (1..=rest).contains(&len))
}

/// The soonest that a timer of this length may run out.
pub(crate) fn soonest(timer: Duration) -> Duration {
    timer - timer / 10
}

/// The latest that it may.
pub(crate) fn latest(timer: Duration) -> Duration {
    timer.saturating_mul(4)
}
