//! Reads and writes the rows of a table that is data, and not code.
//!
//! Reading takes the eight bytes that end with each row. Writing collects each aligned word before
//! it stores it, and moves a value into place by a multiplication, which takes fewer steps than a
//! shift by a variable.

use super::bits::{Order, rarely};
use super::steps::Placing;
use super::{Field, Value};

const WORD: usize = 8;
const ORDERS: [Order; 3] = [Order::Network, Order::LittleEndian, Order::DwordLsbFirst];

/// Calls the copy of a function that was compiled for an order, and so has a tight loop.
macro_rules! in_order {
    ($order:expr, $function:ident($($argument:expr),*)) => {
        match $order {
            Order::Network => $function::<{ Order::Network as usize }>($($argument),*),
            Order::LittleEndian => $function::<{ Order::LittleEndian as usize }>($($argument),*),
            Order::DwordLsbFirst => $function::<{ Order::DwordLsbFirst as usize }>($($argument),*),
        }
    };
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
#[cfg_attr(not(debug_assertions), inline(always))]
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

#[cfg_attr(not(debug_assertions), inline(always))]
fn bytes_of<'b>(field: &Field<'_>, bytes: &'b [u8]) -> Option<&'b [u8]> {
    let start = field.offset() as usize / 8;
    if field.is_bytes() { bytes.get(start..start + field.width() as usize / 8) } else { None }
}

/// Replaces an integer row with a value that fits it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn replace(order: Order, field: &Field<'_>, buf: &mut [u8], value: u64) {
    // Windows overlap, and a load that overlaps the last store in part has to wait. Aligned words do not.
    let (offset, width) = (field.offset(), field.width());
    let (before, words) = (offset % u64::BITS, buf.as_chunks_mut::<WORD>().0);
    if let Some(bytes) = words.get_mut(offset as usize / 64)
        && before.wrapping_add(width) <= u64::BITS
    {
        let scale = field.steps.placing(order).scale;
        let kept = order.decode(*bytes) & !field.max.wrapping_mul(scale);
        *bytes = order.encode(kept | value.wrapping_mul(scale));
        return;
    }
    match field.steps.windows[order as usize] {
        window if window.lies_in(buf) => window.replace(order, buf, field.max, value),
        _ => order.replace(buf, offset, width, value),
    }
}

/// Every row of the table that `bytes` is.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn load_all<'b>(
    order: Order,
    fields: &[Field<'_>],
    bytes: &'b [u8],
    values: &mut [Value<'b>],
) {
    if !in_order!(order, load_usual_rows(fields, bytes, values)) {
        load_any_rows(order, fields, bytes, values);
    }
}

#[inline(never)]
fn load_any_rows<'b>(
    order: Order,
    fields: &[Field<'_>],
    bytes: &'b [u8],
    values: &mut [Value<'b>],
) {
    fields.iter().zip(values).for_each(|(field, value)| *value = load(order, field, bytes));
}

/// It gives up at an integer without a window. A call for that would take registers from the loop.
#[inline(never)]
fn load_usual_rows<'b, const ORDER: usize>(
    fields: &[Field<'_>],
    bytes: &'b [u8],
    values: &mut [Value<'b>],
) -> bool {
    let (Some(last), true) = (bytes.len().checked_sub(WORD), fields.len() == values.len()) else {
        return false;
    };
    for_each_pair!(fields, values, as_chunks_mut, |field, value| {
        let window = field.steps.windows[ORDER];
        if window.start() <= last {
            *value = Value::Int(window.load(ORDERS[ORDER], bytes) & field.max);
        } else {
            rarely();
            let Some(row) = bytes_of(field, bytes) else { return false };
            *value = Value::Bytes(row);
            // This keeps the compiler from sharing these stores with an integer's, at its cost.
            core::hint::black_box(());
        }
    });
    true
}

/// Writes the table that `buf` is, and says whether every value fitted. It checks as it writes,
/// since a pass to check first would add half to the time.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn store_all(
    order: Order,
    fields: &[Field<'_>],
    values: &[Value<'_>],
    buf: &mut [u8],
) -> bool {
    in_order!(order, store_rows(fields, values, buf))
}

#[inline(never)]
fn store_rows<const ORDER: usize>(
    fields: &[Field<'_>],
    values: &[Value<'_>],
    buf: &mut [u8],
) -> bool {
    let order = ORDERS[ORDER];
    if fields.len() != values.len() {
        return false;
    }
    let (words, rest) = buf.as_chunks_mut::<WORD>();
    let mut word = 0;
    for_each_pair!(fields, values, as_chunks, |field, value| {
        let Placing { inner_bound, scale } = field.steps.placing(order);
        word = match *value {
            Value::Int(int) if int < *inner_bound => word | int.wrapping_mul(*scale),
            Value::Int(int) if int < field.steps.bound => {
                rarely();
                complete(order, field.offset(), word, int, *scale, words)
            }
            _ => {
                rarely();
                if let (Order::Network, Value::Bytes(bytes)) = (order, value)
                    && let ([first, second], []) = bytes.as_chunks()
                    && let Some(pair) = words.get_mut(field.steps.before_gid as usize..)
                    && let [open, next, ..] = pair
                {
                    (*open, *next) = (order.encode(word), *first);
                    order.decode(*second)
                } else {
                    let Some(word) = store_unusual::<ORDER>(field, value, word, words) else {
                        return false;
                    };
                    word
                }
            }
        };
    });
    let mut pending = u64::from_le_bytes(order.encode(word));
    let (halves, bytes) = rest.as_chunks_mut::<4>();
    match (&mut *halves, &*bytes, words.last_mut()) {
        ([half], ..) => (*half, pending) = ((pending as u32).to_le_bytes(), pending >> 32),
        (_, [], Some(full)) if order == Order::Network => *full = pending.to_le_bytes(),
        _ => {}
    }
    for byte in bytes {
        (*byte, pending) = (pending as u8, pending >> 8);
    }
    true
}

/// Stores the open word with its share of the row at `offset`, and gives the rest as the next word.
#[cfg_attr(not(debug_assertions), inline(always))]
fn complete(
    order: Order,
    offset: u32,
    word: u64,
    int: u64,
    scale: u64,
    words: &mut [[u8; WORD]],
) -> u64 {
    let product = u128::from(int).wrapping_mul(scale.into());
    let (high, low) = ((product >> 64) as u64, product as u64);
    let (share, next, bit) = match order {
        // The first row completes no word, so this does not wrap.
        Order::Network => (high, low, offset.wrapping_sub(1)),
        _ => (low, high, offset),
    };
    if let Some(bytes) = words.get_mut(bit as usize / 64) {
        *bytes = order.encode(word | share);
    }
    next
}

/// Adds a row of bytes or of 64 bits, and gives the word that is open after it. It gives `None` for
/// a value that does not fit its row.
#[cold]
#[inline(never)]
fn store_unusual<const ORDER: usize>(
    field: &Field<'_>,
    value: &Value<'_>,
    mut word: u64,
    words: &mut [[u8; WORD]],
) -> Option<u64> {
    let (order, mut offset) = (ORDERS[ORDER], field.offset());
    fits(field, *value).then_some(())?;
    let mut add = |int: u64, width: u32| {
        let Placing { inner_bound, scale } = Placing::new(order, offset, width, 1);
        word = match inner_bound {
            0 => complete(order, offset, word, int, scale, words),
            _ => word | int.wrapping_mul(scale),
        };
        offset = offset.wrapping_add(width);
    };
    match *value {
        Value::Int(int) => add(int, field.width()),
        Value::Bytes(bytes) => {
            let (whole, rest) = bytes.as_chunks();
            whole.iter().for_each(|bytes| add(order.decode(*bytes), u64::BITS));
            let shift_in = |int: u64, byte: &u8| int << 8 | u64::from(*byte);
            let int = match order {
                Order::LittleEndian => rest.iter().rfold(0, shift_in),
                _ => rest.iter().fold(0, shift_in),
            };
            add(int, rest.len() as u32 * 8);
        }
    }
    Some(word)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn fits(field: &Field<'_>, value: Value<'_>) -> bool {
    match value {
        Value::Int(int) => !field.is_bytes() && int <= field.max,
        Value::Bytes(bytes) => field.is_bytes() && bytes.len() == field.width() as usize / 8,
    }
}
