//! Keeps a struct's reserved bits, so that unpacking and then packing returns every byte.

use core::fmt::Debug;
use core::hash::Hash;

use super::bits::{Order, chunk, word};
use super::writer::Writer;

/// The bytes in which a table of `size` bytes keeps the bits of its reserved `rows`.
///
/// The compiler moves a struct of eight bytes as one integer, shifting its fields in and out again.
/// A spare byte keeps a header such as UDP's clear of that size.
pub const fn room(rows: &[(u32, u32)], size: usize) -> usize {
    match rows {
        [] if size == 8 => 1,
        [] => 0,
        _ => size,
    }
}

/// The bytes of a table in which just the bits of `rows` are set. Each is an offset and a width.
pub const fn mask<const N: usize>(order: Order, mut rows: &[(u32, u32)]) -> [u8; N] {
    let mut mask = [0; N];
    while let [(offset, width), rest @ ..] = rows {
        let (mut bit, end) = (*offset, offset.saturating_add(*width));
        while bit < end && (bit as usize) < N * 8 {
            let skipped = bit % 8;
            let taken = if end - bit < 8 - skipped { end - bit } else { 8 - skipped };
            let ones = u8::MAX >> (8 - taken);
            let byte = order.span(bit, 1).start;
            if byte < N {
                mask[byte] |= match order {
                    Order::Network => ones << (8 - skipped - taken),
                    _ => ones << skipped,
                };
            }
            bit += taken;
        }
        rows = rest;
    }
    mask
}

/// The whole bytes of a reserved row.
pub const fn whole_bytes(width: u32) -> usize {
    width as usize / 8
}

/// Says how a table keeps its reserved rows.
pub trait HasReserved {
    /// An array of as many bytes as [`room`] gives.
    type Bytes: Copy + Debug + Eq + Hash + AsRef<[u8]> + AsMut<[u8]>;
    /// That array, filled with zeros.
    const ZEROS: Self::Bytes;
    /// The same bytes, with the reserved bits set.
    const MASK: &'static [u8];
    /// What fills the struct out to a chosen size, which is `()` for most.
    type Spare: Copy + Debug + Eq + Hash;
    /// Its only value.
    const SPARE: Self::Spare;
}

/// The packed table `H` with only its reserved bits left, so that one OR puts back all those of a
/// word. Only unpacking fills it.
///
/// It is generic over the table and not over a length, because a constant expression in a field's
/// type crashes rustc 1.95 on closures such as `|psn| Bth { psn, ..bth }`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reserved<H: HasReserved>(H::Bytes, H::Spare);

impl<H: HasReserved> Reserved<H> {
    /// No bit set.
    pub const ZERO: Self = Self(H::ZEROS, H::SPARE);

    /// The reserved bits of a packed table.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(bytes: &[u8]) -> Self {
        let mut kept = Self::ZERO;
        let (words, rest) = kept.0.as_mut().as_chunks_mut::<8>();
        let (halves, rest) = rest.as_chunks_mut::<4>();
        // At `opt-level = "s"` even a loop of two turns stays one, and reads its masks from memory.
        // The eight words of a descriptor of 64 bytes are therefore taken without one.
        let mut at = 0;
        let words = Self::keep_two(words, &mut at, bytes);
        let words = Self::keep_two(words, &mut at, bytes);
        let words = Self::keep_two(words, &mut at, bytes);
        let words = Self::keep_two(words, &mut at, bytes);
        for word in words {
            Self::keep(word, &mut at, bytes);
        }
        Self::keep_two(halves, &mut at, bytes);
        let rest = Self::keep_two(rest.as_chunks_mut::<1>().0, &mut at, bytes);
        Self::keep_two(rest, &mut at, bytes);
        kept
    }

    /// Fills up to two pieces, and gives the others.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn keep_two<'p, const N: usize>(
        pieces: &'p mut [[u8; N]],
        at: &mut usize,
        bytes: &[u8],
    ) -> &'p mut [[u8; N]] {
        let [first, later @ ..] = pieces else { return &mut [] };
        Self::keep(first, at, bytes);
        let [second, later @ ..] = later else { return &mut [] };
        Self::keep(second, at, bytes);
        later
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn keep<const N: usize>(piece: &mut [u8; N], at: &mut usize, bytes: &[u8]) {
        let kept = word::<N>(bytes, *at) & word::<N>(H::MASK, *at);
        *piece = chunk(&kept.to_le_bytes(), 0);
        *at = at.wrapping_add(N);
    }

    /// A writer that adds these bits to each word.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn writer<'a>(&'a self, order: Order, buf: &'a mut [u8]) -> Writer<'a> {
        Writer::new(order, buf, self.0.as_ref(), H::MASK)
    }

    /// Writes one reserved row, which has `N` whole bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn restore<const N: usize>(&self, offset: u32, width: u32, writer: &mut Writer<'_>) {
        if width > u64::BITS {
            writer.array::<N>(chunk(self.0.as_ref(), offset as usize / 8));
        } else {
            writer.int(0, width);
        }
    }
}

impl<H: HasReserved> Debug for Reserved<H> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Reserved").field(&self.0).finish()
    }
}
