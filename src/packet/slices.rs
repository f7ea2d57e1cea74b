//! Slicing that cannot panic.

use crate::table::rarely;
use crate::{Error, Result};

/// The bytes from `at` on, or none if there are not that many.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn from(bytes: &[u8], at: usize) -> &[u8] {
    if let Some(rest) = bytes.get(at..) {
        return rest;
    }
    // A branch that is never taken costs less than the conditional moves of `unwrap_or`.
    rarely();
    &[]
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn from_mut(bytes: &mut [u8], at: usize) -> &mut [u8] {
    if let Some(rest) = bytes.get_mut(at..) {
        return rest;
    }
    rarely();
    &mut []
}

/// Copies `bytes` to `at`, where they are known to fit, and returns where they end.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn put(buf: &mut [u8], at: usize, bytes: &[u8]) -> usize {
    if let Some(target) = from_mut(buf, at).get_mut(..bytes.len()) {
        target.copy_from_slice(bytes);
    }
    at.wrapping_add(bytes.len())
}

/// Packs `len` bytes into a new vector.
#[cfg(feature = "std")]
pub(crate) fn pack_to_vec(
    len: usize,
    pack: impl FnOnce(&mut [u8]) -> Result<usize>,
) -> Result<Vec<u8>> {
    let mut frame = vec![0; len];
    pack(&mut frame).map(|_| frame)
}

/// The first `len` bytes of `buf`, which is called `name`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn require_room<'a>(
    buf: &'a mut [u8],
    len: usize,
    name: &'static &'static str,
) -> Result<&'a mut [u8]> {
    let room = buf.len();
    buf.get_mut(..len).ok_or(Error::short(name, room, len))
}
