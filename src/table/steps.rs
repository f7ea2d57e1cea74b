//! What each row keeps ready for the interpreter.

use super::bits::{Order, Window};

/// What can be worked out beforehand from a row's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Steps {
    /// Integers below this fit the row. It is 0 for a row of bytes or of 64 bits.
    pub(super) bound: u64,
    /// For [`Order::Network`], which counts bits from the top of a word, and for the other orders.
    placings: [Placing; 2],
    /// For 16 bytes that start a word, as GIDs do, the word before them. Otherwise past any table.
    pub(super) before_gid: u32,
    /// For each order.
    pub(super) windows: [Window; 3],
}

/// How an integer gets into its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Placing {
    /// The row's `bound`, or 0 if it completes a word, so that one comparison tells.
    pub(super) inner_bound: u64,
    /// The product of this and the value has the row's bits where its two words do.
    pub(super) scale: u64,
}

impl Steps {
    pub(super) const fn new(offset: u32, width: u32, is_bytes: bool) -> Self {
        let int_width = if is_bytes { u32::MAX } else { width };
        let bound = if int_width < u64::BITS { 1_u64.wrapping_shl(width) } else { 0 };
        Self {
            bound,
            placings: [
                Placing::new(Order::Network, offset, width, bound),
                Placing::new(Order::LittleEndian, offset, width, bound),
            ],
            before_gid: match is_bytes && width == 128 && offset.is_multiple_of(u64::BITS) {
                true => (offset / u64::BITS).wrapping_sub(1),
                false => u32::MAX,
            },
            windows: [
                Window::new(Order::Network, offset, int_width),
                Window::new(Order::LittleEndian, offset, int_width),
                Window::new(Order::DwordLsbFirst, offset, int_width),
            ],
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn placing(&self, order: Order) -> &Placing {
        &self.placings[usize::from(order != Order::Network)]
    }
}

impl Placing {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn new(order: Order, offset: u32, width: u32, bound: u64) -> Self {
        let end = offset.wrapping_add(width);
        let completes = open_word(order, offset) != open_word(order, end);
        let shift = if matches!(order, Order::Network) { end.wrapping_neg() } else { offset };
        Self { inner_bound: if completes { 0 } else { bound }, scale: 1_u64.wrapping_shl(shift) }
    }
}

/// The word that is being collected once the rows up to this bit have been added. A product has its
/// low half in the later word if bits count from the top, so there a full word stays open.
#[cfg_attr(not(debug_assertions), inline(always))]
const fn open_word(order: Order, bit: u32) -> usize {
    (if matches!(order, Order::Network) { bit.saturating_sub(1) } else { bit }) as usize / 64
}
