//! Packs rows in table order, assembling whole words before it stores them.
//!
//! For a compiled table every width is a constant, so all the bookkeeping here folds away and
//! leaves only shifts and stores.

use super::bits::{Order, set_chunk};

/// A cursor over a buffer that is long enough for the table.
#[derive(Debug)]
pub struct Writer<'a> {
    buf: &'a mut [u8],
    order: Order,
    stored: usize,
    word: u64,
    /// Bits of `word` in use, always below 64.
    filled: u32,
}

impl<'a> Writer<'a> {
    /// Starts at the table's first row.
    #[inline(always)]
    pub const fn new(order: Order, buf: &'a mut [u8]) -> Self {
        Self { buf, order, stored: 0, word: 0, filled: 0 }
    }

    /// Appends a value that fits in `width` bits, which are from 1 to 64.
    #[inline(always)]
    pub const fn int(&mut self, value: u64, width: u32) {
        let end = self.filled.wrapping_add(width);
        let msb_first = matches!(self.order, Order::Network);
        if end < 64 {
            self.word |= value.wrapping_shl(if msb_first { 64 - end } else { self.filled });
            self.filled = end;
            return;
        }
        let spill = end - 64;
        let (here, next) = if msb_first {
            (value.wrapping_shr(spill), value.wrapping_shl(spill.wrapping_neg()))
        } else {
            (value.wrapping_shl(self.filled), value.wrapping_shr(self.filled.wrapping_neg()))
        };
        self.store(self.order.encode(self.word | here));
        self.word = if spill == 0 { 0 } else { next };
        self.filled = spill;
    }

    /// Appends a row of bytes.
    #[inline(always)]
    pub const fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.flush();
        self.store(bytes);
    }

    /// Appends a row of bytes whose length is known only at run time.
    #[inline(always)]
    pub(super) fn slice(&mut self, bytes: &[u8]) {
        // Addresses are the usual case, and a call to `memcpy` would cost more than they do.
        if let Ok(gid) = <[u8; 16]>::try_from(bytes) {
            return self.array(gid);
        }
        if let Ok(mac) = <[u8; 6]>::try_from(bytes) {
            return self.array(mac);
        }
        if let Ok(ipv4) = <[u8; 4]>::try_from(bytes) {
            return self.array(ipv4);
        }
        self.flush();
        let end = self.stored.wrapping_add(bytes.len());
        if let Some(target) = self.buf.get_mut(self.stored..end) {
            target.copy_from_slice(bytes);
        }
        self.stored = end;
    }

    /// Stores the whole bytes that are pending. The table's last row must be followed by this.
    #[inline(always)]
    pub const fn flush(&mut self) {
        if self.filled == 0 {
            return;
        }
        let mut pending = u64::from_le_bytes(self.order.encode(self.word));
        if self.filled & 32 != 0 {
            self.store((pending as u32).to_le_bytes());
            pending >>= 32;
        }
        if self.filled & 16 != 0 {
            self.store((pending as u16).to_le_bytes());
            pending >>= 16;
        }
        if self.filled & 8 != 0 {
            self.store([pending as u8]);
        }
        (self.word, self.filled) = (0, 0);
    }

    #[inline(always)]
    const fn store<const N: usize>(&mut self, bytes: [u8; N]) {
        set_chunk(self.buf, self.stored, bytes);
        self.stored = self.stored.wrapping_add(N);
    }
}
