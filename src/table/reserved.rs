//! Keeps a struct's reserved bits, so that unpacking and then packing returns every byte.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::mem::MaybeUninit;

use super::bits::{Place, chunk, set_chunk};
use super::writer::Writer;

/// The bytes in which a reserved row of `width` bits is kept.
pub const fn stored_len(width: u32) -> usize {
    let bytes = width.div_ceil(8) as usize;
    if width > 64 { bytes } else { bytes.next_power_of_two() }
}

/// The values of all reserved rows, end to end. Only unpacking fills it, so each fits its row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reserved<const LEN: usize>([u8; LEN], Spacer);

/// Never read or written. The compiler moves a struct of 2, 4 or 8 bytes as one integer, shifting
/// its fields in and out again, and this keeps small headers clear of those sizes.
#[derive(Clone, Copy)]
struct Spacer(#[allow(dead_code)] MaybeUninit<[u8; 3]>);

impl PartialEq for Spacer {
    #[inline]
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Spacer {}

impl Hash for Spacer {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<const LEN: usize> fmt::Debug for Reserved<LEN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const LEN: usize> Reserved<LEN> {
    /// No bit set.
    pub const ZERO: Self = Self([0; LEN], Spacer(MaybeUninit::uninit()));

    /// Copies one row in, to the `N` bytes at the cursor `at`.
    #[inline(always)]
    pub fn keep<const N: usize>(&mut self, at: &mut usize, place: &Place, bytes: &[u8]) {
        let kept: [u8; N] = if N > 8 {
            place.load_bytes(bytes)
        } else {
            chunk(&place.load(bytes).to_le_bytes(), 0)
        };
        set_chunk(&mut self.0, *at, kept);
        *at = at.wrapping_add(N);
    }

    /// Writes one row out, from the `N` bytes at the cursor `at`.
    #[inline(always)]
    pub fn restore<const N: usize>(&self, at: &mut usize, width: u32, writer: &mut Writer<'_>) {
        let kept: [u8; N] = chunk(&self.0, *at);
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
