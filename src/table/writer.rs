//! Packs rows in table order, assembling whole words before it stores them.
//!
//! Every width is a constant, so all the bookkeeping here folds away and leaves only shifts and stores.

use super::bits::{Order, chunk, set_chunk, word};

/// A cursor over a buffer that is long enough for the table.
#[derive(Debug)]
pub struct Writer<'a> {
    buf: &'a mut [u8],
    /// The bytes that have been written.
    at: usize,
    /// The table's reserved bits, and which bits those are. Both are empty if it has none.
    kept: &'a [u8],
    mask: &'a [u8],
    order: Order,
    /// The rows that are yet to be stored, in the low `filled` bits.
    word: u64,
    filled: u32,
}

impl<'a> Writer<'a> {
    /// Starts at the table's first row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn new(
        order: Order,
        buf: &'a mut [u8],
        kept: &'a [u8],
        mask: &'a [u8],
    ) -> Self {
        Self { buf, at: 0, kept, mask, order, word: 0, filled: 0 }
    }

    /// Appends a value that fits in `width` bits, which are from 1 to 64.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn int(&mut self, value: u64, width: u32) {
        let spill = self.filled.wrapping_add(width).saturating_sub(u64::BITS);
        let own = width.wrapping_sub(spill);
        let rest;
        (self.word, rest) = match self.order {
            Order::Network => (
                self.word.unbounded_shl(own) | value.unbounded_shr(spill),
                value & !u64::MAX.unbounded_shl(spill),
            ),
            _ => (self.word | value.unbounded_shl(self.filled), value.unbounded_shr(own)),
        };
        self.filled = self.filled.wrapping_add(own);
        if self.filled == u64::BITS {
            self.store_word::<8>(u64::from_le_bytes(self.order.encode(self.word)));
            (self.word, self.filled) = (rest, spill);
        }
        // Half a word takes fewer steps to swap, and its constants fit within an instruction.
        if self.filled == u32::BITS && matches!(self.order, Order::Network) {
            self.store_word::<4>((self.word as u32).swap_bytes().into());
            (self.word, self.filled) = (0, 0);
        }
    }

    /// Appends a row of bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.flush();
        self.store(bytes);
    }

    /// Gives the next `len` bytes, for a nested table to fill.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self, len: usize) -> Option<&mut [u8]> {
        self.flush();
        let start = self.at;
        self.at = start.wrapping_add(len);
        self.buf.get_mut(start..self.at)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn order(&self) -> Order {
        self.order
    }

    /// Stores the whole bytes that are pending. The table's last row must be followed by this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flush(&mut self) {
        let filled = self.filled;
        let word = match self.order {
            Order::Network => self.word.unbounded_shl(u64::BITS.wrapping_sub(filled)),
            _ => self.word,
        };
        let mut pending = u64::from_le_bytes(self.order.encode(word));
        if filled & 32 != 0 {
            self.store_word::<4>(pending);
            pending >>= 32;
        }
        if filled & 16 != 0 {
            self.store_word::<2>(pending);
            pending >>= 16;
        }
        if filled & 8 != 0 {
            self.store_word::<1>(pending);
        }
        (self.word, self.filled) = (0, 0);
    }

    /// Stores the low `N` bytes of a little-endian word, with the reserved bits that belong there.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store_word<const N: usize>(&mut self, mut bytes: u64) {
        if word::<N>(self.mask, self.at) != 0 {
            bytes |= word::<N>(self.kept, self.at);
        }
        self.store::<N>(chunk(&bytes.to_le_bytes(), 0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store<const N: usize>(&mut self, bytes: [u8; N]) {
        set_chunk(self.buf, self.at, bytes);
        self.at = self.at.wrapping_add(N);
    }
}
