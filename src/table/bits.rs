//! Where a row's bits lie in memory, in each of the three orders.

use core::ops::Range;

/// How a table numbers its bits. Rows keep the numbering of the document that they come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Bit 0 is the top bit of byte 0 and values are big-endian, as on the wire.
    Network,
    /// Bit 0 is the lowest bit of byte 0 and values are little-endian.
    LittleEndian,
    /// Bit 0 is the lowest bit of the first big-endian dword, as in Mellanox's `pseudo_bit_t`.
    /// A value that crosses into the next dword has its upper bits there.
    #[doc(alias = "pseudo_bit_t")]
    DwordLsbFirst,
}

impl Order {
    /// The boundary, in bits, on which tables and rows of bytes start and end.
    pub(crate) const fn alignment(self) -> u32 {
        match self {
            Self::DwordLsbFirst => 32,
            _ => 8,
        }
    }

    /// Eight bytes as a number in which the table's bits are consecutive.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn decode(self, bytes: [u8; 8]) -> u64 {
        match self {
            Self::Network => u64::from_be_bytes(bytes),
            Self::LittleEndian => u64::from_le_bytes(bytes),
            Self::DwordLsbFirst => u64::from_be_bytes(bytes).rotate_left(32),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn encode(self, word: u64) -> [u8; 8] {
        match self {
            Self::Network => word.to_be_bytes(),
            Self::LittleEndian => word.to_le_bytes(),
            Self::DwordLsbFirst => word.rotate_left(32).to_be_bytes(),
        }
    }

    /// The bytes that hold any of a row's bits.
    #[inline]
    pub(crate) const fn span(self, offset: u32, width: u32) -> Range<usize> {
        let last = offset.saturating_add(width.saturating_sub(1));
        let (first, last) = (offset as usize / 8, last as usize / 8);
        match self {
            Self::DwordLsbFirst if first / 4 == last / 4 => (last ^ 3)..(first ^ 3) + 1,
            Self::DwordLsbFirst => first / 4 * 4..last / 4 * 4 + 4,
            _ => first..last + 1,
        }
    }

    /// Reads any integer row, as two words at most.
    #[inline(never)]
    pub(crate) fn load(self, bytes: &[u8], offset: u32, width: u32) -> u64 {
        let (pair, shift) = self.word_pair(bytes, offset, width);
        pair.wrapping_shr(shift) as u64 & max_value(width)
    }

    /// Replaces any integer row, and leaves its neighbours.
    pub(super) fn replace(self, buf: &mut [u8], offset: u32, width: u32, value: u64) {
        let (pair, shift) = self.word_pair(buf, offset, width);
        let kept = pair & !u128::from(max_value(width)).wrapping_shl(shift);
        let pair = kept | u128::from(value).wrapping_shl(shift);
        let (high, low) = ((pair >> 64) as u64, pair as u64);
        let words = if self == Self::Network { [high, low] } else { [low, high] };
        let words = words.map(|word| self.encode(word));
        let target = buf.get_mut(offset as usize / 64 * 8..).unwrap_or_default();
        for (byte, new) in target.iter_mut().zip(words.as_flattened()) {
            *byte = *new;
        }
    }

    /// The two words around a row, and how far up the row lies in them.
    fn word_pair(self, bytes: &[u8], offset: u32, width: u32) -> (u128, u32) {
        let mut words = [[0; 8]; 2];
        let source = bytes.get(offset as usize / 64 * 8..).unwrap_or_default();
        for (byte, old) in words.as_flattened_mut().iter_mut().zip(source) {
            *byte = *old;
        }
        let [first, second] = words.map(|word| u128::from(self.decode(word)));
        match self {
            Self::Network => (first << 64 | second, (128 - offset % 64).wrapping_sub(width)),
            _ => (second << 64 | first, offset % 64),
        }
    }
}

/// The largest value of `width` bits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn max_value(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { !(u64::MAX << width) }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn chunk<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    if let Some((_, rest)) = bytes.split_at_checked(at)
        && let Some(chunk) = rest.first_chunk()
    {
        return *chunk;
    }
    [0; N]
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn set_chunk<const N: usize>(buf: &mut [u8], at: usize, value: [u8; N]) {
    if let Some((_, rest)) = buf.split_at_mut_checked(at)
        && let Some(chunk) = rest.first_chunk_mut()
    {
        *chunk = value;
    }
}

/// `N` bytes in memory order, as the low ones of a little-endian word.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn word<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    set_chunk(&mut word, 0, chunk::<N>(bytes, at));
    u64::from_le_bytes(word)
}

/// The eight bytes that end with a row, for tables that are interpreted. They need no knowledge of
/// the table's size, since they never reach past its end unless it is smaller than they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Window {
    /// Past the end of any table if eight bytes do not cover the row.
    start: u32,
    shift: u8,
}

impl Window {
    pub(super) const fn new(order: Order, offset: u32, width: u32) -> Self {
        let (offset, alignment) = (offset as u64, order.alignment() as u64);
        let end = offset + width as u64;
        let first_bit = end.div_ceil(alignment).wrapping_mul(alignment).saturating_sub(64);
        if first_bit > offset || width > 64 {
            return Self { start: u32::MAX, shift: 0 };
        }
        let shift = match order {
            Order::Network => first_bit.wrapping_add(64).wrapping_sub(end),
            _ => offset - first_bit,
        };
        Self { start: (first_bit / 8) as u32, shift: shift as u8 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn start(self) -> usize {
        self.start as usize
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn lies_in(self, bytes: &[u8]) -> bool {
        self.start as u64 + 8 <= bytes.len() as u64
    }

    /// Replaces the row, whose largest value is `max`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn replace(self, order: Order, buf: &mut [u8], max: u64, value: u64) {
        let (word, shift) = (order.decode(chunk(buf, self.start())), self.shift as u32);
        let word = word & !max.wrapping_shl(shift) | value.wrapping_shl(shift);
        set_chunk(buf, self.start(), order.encode(word));
    }

    /// The row in the low bits, with its neighbours above it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn load(self, order: Order, bytes: &[u8]) -> u64 {
        order.decode(chunk(bytes, self.start())).wrapping_shr(self.shift as u32)
    }
}

/// A row's position, with the one machine load that covers it worked out at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    order: Order,
    offset: u32,
    width: u32,
    window_start: usize,
    /// 1, 2, 4 or 8 bytes, or 0 if no single load covers the row.
    window_len: usize,
    shift: u32,
    holds_elements: bool,
}

impl Place {
    /// Chooses the smallest load within a table of `size` bytes.
    pub const fn new(order: Order, size: usize, offset: u32, width: u32) -> Self {
        let mut place = Self::without_window(order, offset, width);
        let span = order.span(offset, width);
        let mut len = match order {
            Order::DwordLsbFirst => 4,
            _ => 1,
        };
        while len <= 8 && len <= size && span.end <= size && width > 0 {
            // An aligned load is likely to be shared with the row's neighbours.
            let aligned = span.start / len * len;
            let start = if aligned + len >= span.end { aligned } else { span.start };
            let start = if start + len > size { size - len } else { start };
            if start + len >= span.end {
                let below = offset - start as u32 * 8;
                place.window_start = start;
                place.window_len = len;
                place.shift = match order {
                    Order::Network => len as u32 * 8 - below - width,
                    _ => below,
                };
                break;
            }
            len *= 2;
        }
        place
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn without_window(order: Order, offset: u32, width: u32) -> Self {
        Self {
            order,
            offset,
            width,
            window_start: 0,
            window_len: 0,
            shift: 0,
            holds_elements: false,
        }
    }

    /// The place of `width` bits that lie `skipped` bits into this one. Unlike [`Self::new`], it is
    /// cheap enough to work out in a loop.
    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn part(&self, skipped: u32, width: u32) -> Self {
        let (order, offset) = (self.order, self.offset.wrapping_add(skipped));
        let (place, alignment) = (Self::without_window(order, offset, width), order.alignment());
        let below = offset % alignment;
        let window = if width > alignment { width } else { alignment };
        if !window.is_power_of_two() || window > 64 || below.wrapping_add(width) > window {
            return place;
        }
        let above = window.wrapping_sub(below).wrapping_sub(width);
        Self {
            window_start: offset.wrapping_sub(below) as usize / 8,
            window_len: window as usize / 8,
            shift: if matches!(order, Order::Network) { above } else { below },
            ..place
        }
    }

    /// The place of one element of an array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn element(&self, index: usize, width: u32) -> Self {
        self.part(width.wrapping_mul(index as u32), width)
    }

    /// The places of the upper bits and of the low 64, if there are more than 64.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn halves(&self) -> Option<[Self; 2]> {
        let Some(upper @ 1..) = self.width.checked_sub(64) else { return None };
        Some(match self.order {
            Order::Network => [self.part(0, upper), self.part(upper, 64)],
            _ => [self.part(64, upper), self.part(0, 64)],
        })
    }

    pub(super) const fn holding_elements(self, holds_elements: bool) -> Self {
        Self { holds_elements, ..self }
    }

    /// Whether the row is declared as an array, and not as a string of bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn holds_elements(&self) -> bool {
        self.holds_elements
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn width(&self) -> u32 {
        self.width
    }

    /// The bytes from a nested table on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nested<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        bytes.get(self.byte()..).unwrap_or_default()
    }

    /// The same bytes, to change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nested_mut<'a>(&self, buf: &'a mut [u8]) -> &'a mut [u8] {
        buf.get_mut(self.byte()..).unwrap_or_default()
    }

    /// The first byte of a row of bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn byte(&self) -> usize {
        self.offset as usize / 8
    }

    /// Reads a row of bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn load_bytes<const N: usize>(&self, bytes: &[u8]) -> [u8; N] {
        chunk(bytes, self.byte())
    }

    /// Replaces a row of bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn replace_bytes<const N: usize>(&self, buf: &mut [u8], value: [u8; N]) {
        set_chunk(buf, self.byte(), value);
    }

    /// Reads an integer row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(&self, bytes: &[u8]) -> u64 {
        if self.window_len == 0 {
            return self.order.load(bytes, self.offset, self.width);
        }
        self.window(bytes).wrapping_shr(self.shift) & max_value(self.width)
    }

    /// Replaces an integer row with a value that fits it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn replace(&self, buf: &mut [u8], value: u64) {
        let kept = self.window(buf) & !max_value(self.width).wrapping_shl(self.shift);
        let word = kept | value.wrapping_shl(self.shift);
        let at = self.window_start;
        match (self.window_len, self.order) {
            (1, _) => set_chunk(buf, at, [word as u8]),
            (2, Order::LittleEndian) => set_chunk(buf, at, (word as u16).to_le_bytes()),
            (4, Order::LittleEndian) => set_chunk(buf, at, (word as u32).to_le_bytes()),
            (2, _) => set_chunk(buf, at, (word as u16).to_be_bytes()),
            (4, _) => set_chunk(buf, at, (word as u32).to_be_bytes()),
            (8, order) => set_chunk(buf, at, order.encode(word)),
            _ => self.order.replace(buf, self.offset, self.width, value),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn window(&self, bytes: &[u8]) -> u64 {
        let at = self.window_start;
        match (self.window_len, self.order) {
            (1, _) => u8::from_le_bytes(chunk(bytes, at)) as u64,
            (2, Order::LittleEndian) => u16::from_le_bytes(chunk(bytes, at)) as u64,
            (4, Order::LittleEndian) => u32::from_le_bytes(chunk(bytes, at)) as u64,
            (2, _) => u16::from_be_bytes(chunk(bytes, at)) as u64,
            (4, _) => u32::from_be_bytes(chunk(bytes, at)) as u64,
            (_, order) => order.decode(chunk(bytes, at)),
        }
    }
}

/// Marks a branch as the unusual one, so that the usual path is laid out straight.
#[cold]
#[inline]
pub(crate) const fn rarely() {}

/// The number that the low `width` bits stand for in two's complement.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn sign_extend(bits: u64, width: u32) -> i64 {
    let spare = u64::BITS.wrapping_sub(width);
    bits.wrapping_shl(spare).cast_signed().wrapping_shr(spare)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDERS: [Order; 3] = [Order::Network, Order::LittleEndian, Order::DwordLsbFirst];

    /// The byte that holds a bit, from the definition of each order.
    fn byte_of(order: Order, bit: u32) -> usize {
        let byte = bit as usize / 8;
        if order == Order::DwordLsbFirst { byte / 4 * 4 + 3 - byte % 4 } else { byte }
    }

    #[test]
    fn a_span_runs_from_the_first_byte_of_a_row_to_its_last() {
        for (order, offset) in ORDERS.into_iter().flat_map(|it| (0..96).map(move |at| (it, at))) {
            for width in 1..=64 {
                let bytes = (offset..offset + width).map(|bit| byte_of(order, bit));
                let (first, last) = (bytes.clone().min().unwrap(), bytes.max().unwrap());
                // A row that crosses dwords is given all of both.
                let is_across = order == Order::DwordLsbFirst && first / 4 != last / 4;
                let expected = if is_across { first & !3..(last | 3) + 1 } else { first..last + 1 };
                assert_eq!(order.span(offset, width), expected, "{order:?} {offset} {width}");
            }
        }
    }

    /// A row that loses its one load is still read rightly, only slowly, so no other test sees it.
    #[test]
    fn a_row_gets_the_smallest_load_that_covers_it() {
        for (order, size, offset, width, expected) in [
            (Order::Network, 12, 9, 3, (1, 1)),
            (Order::Network, 12, 16, 16, (2, 2)),
            (Order::Network, 12, 12, 8, (1, 2)),
            (Order::Network, 12, 40, 24, (4, 4)),
            (Order::Network, 12, 48, 24, (6, 4)),
            (Order::Network, 5, 16, 24, (1, 4)),
            (Order::LittleEndian, 12, 32, 64, (4, 8)),
            (Order::DwordLsbFirst, 12, 33, 1, (4, 4)),
            (Order::Network, 3, 0, 24, (0, 0)),
            (Order::Network, 12, 4, 64, (0, 0)),
        ] {
            let place = Place::new(order, size, offset, width);
            assert_eq!((place.window_start, place.window_len), expected, "{offset} {width}");
        }
        for (order, skipped, width, expected) in [
            (Order::Network, 12, 4, (5, 1)),
            (Order::Network, 16, 16, (6, 2)),
            (Order::Network, 64, 64, (12, 8)),
            (Order::DwordLsbFirst, 40, 8, (8, 4)),
            (Order::Network, 6, 4, (0, 0)),
            (Order::Network, 24, 24, (0, 0)),
        ] {
            let part = Place::new(order, 32, 32, 128).part(skipped, width);
            assert_eq!((part.window_start, part.window_len), expected, "{skipped} {width}");
        }
    }

    #[test]
    fn a_row_of_a_run_time_table_has_a_window_if_eight_bytes_cover_it() {
        let start = |offset, width| Window::new(Order::Network, offset, width).start;
        assert_eq!([start(0, 64), start(8, 64), start(68, 3)], [0, 1, 1]);
        assert_eq!([start(4, 64), start(0, 72)], [u32::MAX; 2]);
    }
}
