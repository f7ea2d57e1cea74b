//! Keeps a struct's reserved bits, so that unpacking and then packing returns every byte.

use core::fmt::Debug;
use core::hash::Hash;

use super::bits::{Place, chunk, set_chunk};
use super::writer::Writer;

/// The bytes in which a reserved row of `width` bits is kept.
pub const fn stored_len(width: u32) -> usize {
    let bytes = width.div_ceil(8) as usize;
    if width > 64 { bytes } else { bytes.next_power_of_two() }
}

/// The room for reserved rows that need `needed` bytes, in a table of `size` bytes.
///
/// The compiler moves a struct of eight bytes as one integer, shifting its fields in and out again.
/// A spare byte keeps a header such as UDP's clear of that size.
pub const fn room(needed: usize, size: usize) -> usize {
    if needed == 0 && size == 8 { 1 } else { needed }
}

/// Says how much room a table needs for its reserved rows.
pub trait HasReserved {
    /// An array of as many bytes as [`room`] gives.
    type Bytes: Copy + Debug + Eq + Hash + AsRef<[u8]> + AsMut<[u8]>;
    /// That array, filled with zeros.
    const ZEROS: Self::Bytes;
}

/// The values of all the reserved rows of the table `H`, end to end. Only unpacking fills it, so
/// each value fits its row.
///
/// It is generic over the table and not over a length, because a constant expression in a field's
/// type crashes rustc 1.95 on closures such as `|psn| Bth { psn, ..bth }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reserved<H: HasReserved>(H::Bytes);

impl<H: HasReserved> Reserved<H> {
    /// No bit set.
    pub const ZERO: Self = Self(H::ZEROS);

    /// Copies one row in, to the `N` bytes at the cursor `at`.
    #[inline(always)]
    pub fn keep<const N: usize>(&mut self, at: &mut usize, place: &Place, bytes: &[u8]) {
        let kept: [u8; N] = if N > 8 {
            place.load_bytes(bytes)
        } else {
            chunk(&place.load(bytes).to_le_bytes(), 0)
        };
        set_chunk(self.0.as_mut(), *at, kept);
        *at = at.wrapping_add(N);
    }

    /// Writes one row out, from the `N` bytes at the cursor `at`.
    #[inline(always)]
    pub fn restore<const N: usize>(&self, at: &mut usize, width: u32, writer: &mut Writer<'_>) {
        let kept: [u8; N] = chunk(self.0.as_ref(), *at);
        if N > 8 {
            writer.array(kept);
        } else {
            let mut word = [0; 8];
            set_chunk(&mut word, 0, kept);
            writer.int(u64::from_le_bytes(word), width);
        }
        *at = at.wrapping_add(N);
    }
}
