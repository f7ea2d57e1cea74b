//! Reads and writes the rows of a table that is data, and not code.
//!
//! Most rows take one multiplication by a power of two, which shifts in fewer steps than a shift by
//! a variable does. Only a row at the edge of a word does more.

use super::bits::{Order, Window, rarely};
use super::{Field, Value};

const WORD: usize = 8;
const ORDERS: [Order; 3] = [Order::Network, Order::LittleEndian, Order::DwordLsbFirst];

/// What can be worked out beforehand from a row's place. Of a pair, the first is for
/// [`Order::Network`], which counts bits from the top of a word, and the second for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Steps {
    /// Integers below this fit the row. It is 0 for a row of bytes or of 64 bits.
    bound: u64,
    /// The same, but also 0 if the row reaches the end of its word, so that one comparison tells.
    inner_bound: u64,
    /// Moves a value to the row's place in its word.
    scales: [u64; 2],
    /// For each order, the eight bytes that end with an integer row.
    windows: [Window; 3],
}

impl Steps {
    pub(super) const fn new(offset: u32, width: u32, is_bytes: bool) -> Self {
        let int_width = if is_bytes { u32::MAX } else { width };
        let before = offset % u64::BITS;
        let end = before.saturating_add(int_width);
        let bound = if int_width < u64::BITS { 1 << width } else { 0 };
        Self {
            bound,
            inner_bound: if end < u64::BITS { bound } else { 0 },
            scales: [1_u64.wrapping_shl(end.wrapping_neg()), 1 << before],
            windows: [
                Window::new(Order::Network, offset, int_width),
                Window::new(Order::LittleEndian, offset, int_width),
                Window::new(Order::DwordLsbFirst, offset, int_width),
            ],
        }
    }
}

/// Which of a pair in [`Steps`] is for this order.
#[inline(always)]
fn side(order: Order) -> usize {
    usize::from(order != Order::Network)
}

/// Runs `$body` on each pair from two slices of one length, four to a turn of the loop.
macro_rules! for_each_pair {
    ($fields:expr, $values:expr, $as_chunks:ident, |$field:ident, $value:ident| $body:block) => {{
        let (fields, last_fields) = $fields.as_chunks::<4>();
        let (values, last_values) = $values.$as_chunks::<4>();
        for ([a, b, c, d], [first, second, third, fourth]) in fields.iter().zip(values) {
            for_each_pair!(@each $field, $value, $body, a first, b second, c third, d fourth);
        }
        for ($field, $value) in last_fields.iter().zip(last_values) $body
    }};
    (@each $field:ident, $value:ident, $body:block, $($one:ident $other:ident),*) => {$({
        let ($field, $value) = ($one, $other);
        $body
    })*};
}

/// One row of the table that `bytes` is.
#[inline(always)]
pub(super) fn load<'b>(order: Order, field: &Field<'_>, bytes: &'b [u8]) -> Value<'b> {
    let window = field.steps.windows[order as usize];
    if window.lies_in(bytes) {
        return Value::Int(window.load(order, bytes) & field.max);
    }
    match bytes_of(field, bytes) {
        Some(row) => Value::Bytes(row),
        None => Value::Int(order.load(bytes, field.offset(), field.width())),
    }
}

#[inline(always)]
fn bytes_of<'b>(field: &Field<'_>, bytes: &'b [u8]) -> Option<&'b [u8]> {
    let start = field.offset() as usize / 8;
    if field.is_bytes() { bytes.get(start..start + field.width() as usize / 8) } else { None }
}

/// Replaces an integer row with a value that fits it.
#[inline(always)]
pub(super) fn replace(order: Order, field: &Field<'_>, buf: &mut [u8], value: u64) {
    let window = field.steps.windows[order as usize];
    if window.lies_in(buf) {
        return window.replace(order, buf, field.max, value);
    }
    rarely();
    order.replace(buf, field.offset(), field.width(), value);
}

/// Every row of the table that `bytes` is.
#[inline(always)]
pub(super) fn load_all<'b>(
    order: Order,
    fields: &[Field<'_>],
    bytes: &'b [u8],
    values: &mut [Value<'b>],
) {
    // A constant order gives each of the three its own tight loop.
    let is_done = match order {
        Order::Network => load_usual::<{ Order::Network as usize }>(fields, bytes, values),
        Order::LittleEndian => {
            load_usual::<{ Order::LittleEndian as usize }>(fields, bytes, values)
        }
        Order::DwordLsbFirst => {
            load_usual::<{ Order::DwordLsbFirst as usize }>(fields, bytes, values)
        }
    };
    if !is_done {
        load_any(order, fields, bytes, values);
    }
}

#[inline(never)]
fn load_any<'b>(order: Order, fields: &[Field<'_>], bytes: &'b [u8], values: &mut [Value<'b>]) {
    fields.iter().zip(values).for_each(|(field, value)| *value = load(order, field, bytes));
}

/// It gives up at an integer without a window. A call for that would take registers from the loop.
#[inline(never)]
fn load_usual<'b, const ORDER: usize>(
    fields: &[Field<'_>],
    bytes: &'b [u8],
    values: &mut [Value<'b>],
) -> bool {
    let Some(last) = bytes.len().checked_sub(WORD) else { return false };
    for_each_pair!(fields, values, as_chunks_mut, |field, value| {
        let window = field.steps.windows[ORDER];
        if window.start() <= last {
            *value = Value::Int(window.load(ORDERS[ORDER], bytes) & field.max);
        } else {
            rarely();
            let Some(row) = bytes_of(field, bytes) else { return false };
            *value = Value::Bytes(row);
        }
    });
    true
}

/// Writes the table that `buf` is, and says whether every value fitted. It checks as it writes,
/// since a pass to check first would add half to the time.
#[inline(always)]
pub(super) fn store_all(
    order: Order,
    fields: &[Field<'_>],
    values: &[Value<'_>],
    buf: &mut [u8],
) -> bool {
    match order {
        Order::Network => store::<{ Order::Network as usize }>(fields, values, buf),
        Order::LittleEndian => store::<{ Order::LittleEndian as usize }>(fields, values, buf),
        Order::DwordLsbFirst => store::<{ Order::DwordLsbFirst as usize }>(fields, values, buf),
    }
}

#[inline(never)]
fn store<const ORDER: usize>(fields: &[Field<'_>], values: &[Value<'_>], buf: &mut [u8]) -> bool {
    let (order, (words, rest)) = (ORDERS[ORDER], buf.as_chunks_mut::<WORD>());
    let mut word = 0;
    for_each_pair!(fields, values, as_chunks, |field, value| {
        match *value {
            Value::Int(int) if int < field.steps.inner_bound => {
                word |= int.wrapping_mul(field.steps.scales[side(order)]);
            }
            Value::Int(int) => {
                rarely();
                if int >= field.steps.bound && !fits(field, *value) {
                    return false;
                }
                word = close(order, field.offset(), field.width(), word, int, words);
            }
            Value::Bytes(bytes) => {
                rarely();
                if !fits(field, *value) {
                    return false;
                }
                word = store_bytes(order, field.offset(), word, bytes, words);
            }
        }
    });
    let (halves, rest) = rest.as_chunks_mut::<4>();
    let mut pending = u64::from_le_bytes(order.encode(word));
    if let [half] = halves {
        (*half, pending) = ((pending as u32).to_le_bytes(), pending >> 32);
    }
    for byte in rest {
        (*byte, pending) = (pending as u8, pending >> 8);
    }
    true
}

/// Stores `word` with an integer that reaches its end, and gives the rest of that as the next word.
#[inline(always)]
fn close(
    order: Order,
    offset: u32,
    width: u32,
    word: u64,
    int: u64,
    words: &mut [[u8; WORD]],
) -> u64 {
    let (turned, onward) = match order {
        Order::Network => {
            (int.rotate_right(offset.wrapping_add(width)), u64::MAX.wrapping_shr(offset))
        }
        _ => (int.rotate_left(offset), u64::MAX.wrapping_shl(offset)),
    };
    if let Some(target) = words.get_mut(offset as usize / 64) {
        *target = order.encode(word | turned & onward);
    }
    turned & !onward
}

/// Stores a row of bytes as integers of eight bytes at most, and gives the word that is left open.
#[inline(always)]
fn store_bytes(
    order: Order,
    mut offset: u32,
    mut word: u64,
    bytes: &[u8],
    words: &mut [[u8; WORD]],
) -> u64 {
    if let ([first, second], []) = bytes.as_chunks()
        && offset.is_multiple_of(u64::BITS)
        && let Some([one, other, ..]) = words.get_mut(offset as usize / 64..)
    {
        // A GID, where it usually is.
        (*one, *other) = (*first, *second);
        return 0;
    }
    let (whole, rest) = bytes.as_chunks();
    for bytes in whole {
        word = close(order, offset, u64::BITS, word, order.decode(*bytes), words);
        offset = offset.wrapping_add(u64::BITS);
    }
    let shift_in = |int: u64, byte: &u8| int << 8 | u64::from(*byte);
    let int = match order {
        Order::LittleEndian => rest.iter().rfold(0, shift_in),
        _ => rest.iter().fold(0, shift_in),
    };
    let (before, width) = (offset % u64::BITS, rest.len() as u32 * 8);
    match order {
        _ if before + width >= u64::BITS => close(order, offset, width, word, int, words),
        Order::Network => word | int.wrapping_shl((before + width).wrapping_neg()),
        _ => word | int << before,
    }
}

#[inline(always)]
pub(super) fn fits(field: &Field<'_>, value: Value<'_>) -> bool {
    match value {
        Value::Int(int) => !field.is_bytes() && int <= field.max,
        Value::Bytes(bytes) => field.is_bytes() && bytes.len() == field.width() as usize / 8,
    }
}
