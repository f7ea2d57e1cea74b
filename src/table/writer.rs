//! Packs rows in table order, assembling whole words before it stores them.
//!
//! Every width is a constant, so all the bookkeeping here folds away and
//! leaves only shifts and stores.

use super::bits::{Order, chunk, word};

/// A cursor over a buffer that is long enough for the table.
#[derive(Debug)]
pub struct Writer<'a> {
    /// The part of the buffer that is yet to be written.
    rest: &'a mut [u8],
    /// Bits to add to each word of `rest`, if there are any.
    kept: &'a [u8],
    order: Order,
    word: u64,
    /// Bits of `word` not yet in use, from 1 to 64.
    free: u32,
}

impl<'a> Writer<'a> {
    /// Starts at the table's first row.
    #[inline(always)]
    pub(super) const fn new(order: Order, buf: &'a mut [u8], kept: &'a [u8]) -> Self {
        Self { rest: buf, kept, order, word: 0, free: 64 }
    }

    /// Appends a value that fits in `width` bits, which are from 1 to 64.
    #[inline(always)]
    pub fn int(&mut self, value: u64, width: u32) {
        let msb_first = matches!(self.order, Order::Network);
        if !msb_first {
            self.word |= value.wrapping_shl(self.free.wrapping_neg());
        }
        self.free = self.free.wrapping_sub(width);
        if self.free.cast_signed() > 0 {
            if msb_first {
                self.word |= value.wrapping_shl(self.free);
            }
            return;
        }
        let spill = self.free.wrapping_neg();
        let next = if msb_first {
            self.word |= value.wrapping_shr(spill);
            value.wrapping_shl(self.free)
        } else {
            value.wrapping_shr(width.wrapping_sub(spill))
        };
        self.store_word::<8>(u64::from_le_bytes(self.order.encode(self.word)));
        self.word = if spill == 0 { 0 } else { next };
        self.free = self.free.wrapping_add(64);
    }

    /// Appends a row of bytes.
    #[inline(always)]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.flush();
        self.store(bytes);
    }

    /// Gives the next `len` bytes, for a nested table to fill.
    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Option<&'a mut [u8]> {
        self.flush();
        self.skip_kept(len);
        self.rest.split_off_mut(..len)
    }

    #[inline(always)]
    pub(super) const fn order(&self) -> Order {
        self.order
    }

    /// Stores the whole bytes that are pending. The table's last row must be followed by this.
    #[inline(always)]
    pub fn flush(&mut self) {
        let filled = 64_u32.wrapping_sub(self.free);
        if filled == 0 {
            return;
        }
        let mut pending = u64::from_le_bytes(self.order.encode(self.word));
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
        (self.word, self.free) = (0, 64);
    }

    /// Stores the low `N` bytes of a little-endian word.
    #[inline(always)]
    fn store_word<const N: usize>(&mut self, bytes: u64) {
        let bytes = bytes | word::<N>(self.kept, 0);
        self.store::<N>(chunk(&bytes.to_le_bytes(), 0));
    }

    #[inline(always)]
    fn skip_kept(&mut self, len: usize) {
        self.kept = self.kept.get(len..).unwrap_or_default();
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, bytes: [u8; N]) {
        self.skip_kept(N);
        if let Some((target, rest)) = core::mem::take(&mut self.rest).split_first_chunk_mut() {
            (*target, self.rest) = (bytes, rest);
        }
    }
}
