//! Conditions on earlier fields: reading their text, and testing them on a packet.

use core::ops::Range;

use super::definition::Headers;
use crate::ErrorKind;
use crate::header::{Bth, Parts, Slot, SlotSet};
use crate::table::{Field, Format, Layout, Order, same, same_in_any_case};

/// A condition with its names looked up. Offsets count from the BTH, as if every header were there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Test {
    /// The header or the leeway that depends on it.
    pub(super) target: Parts,
    pub(super) target_at: u8,
    /// It is 0 for a leeway.
    pub(super) target_size: u8,
    pub(super) target_slot: Slot,
    /// The header that has the field, or none for the BTH.
    pub(super) source: Parts,
    pub(super) source_at: u8,
    order: Order,
    pub(super) offset: u16,
    width: u8,
    /// The last byte of the source that has any of the field.
    last_byte: u8,
    /// If the field lies in that byte, its bits there. Otherwise it is 0.
    mask: u8,
    /// The `value` in those bits.
    masked: u8,
    /// Whether the field must have `value`, or must differ from it.
    pub(super) is_equality: bool,
    pub(super) value: u64,
}

impl Test {
    pub(super) const UNUSED: Self = Self {
        target: Parts::NONE,
        target_at: 0,
        target_size: 0,
        target_slot: Slot::Own,
        source: Parts::NONE,
        source_at: 0,
        order: Order::Network,
        offset: 0,
        width: 0,
        last_byte: 0,
        mask: 0,
        masked: 0,
        is_equality: false,
        value: 0,
    };

    /// Reads the condition of something that comes after the first `earlier` of the `headers`. It
    /// leaves the target to be filled in.
    pub(super) const fn parse(
        text: &str,
        bth: &Layout<'_>,
        headers: Headers<'_>,
        earlier: usize,
    ) -> Result<Self, ErrorKind> {
        let (name, value) = split_at_equals(text);
        if let [.., b'!' | b'<' | b'>'] = name.as_bytes() {
            return Err(ErrorKind::BadCondition);
        }
        if let Some(field) = field_of(bth, name) {
            return Self::on(bth, field, value);
        }
        let mut at = Bth::SIZE;
        let mut index = 0_usize;
        while let Some(table) = headers.table(index) {
            match field_of(table, name) {
                Some(_) if index >= earlier => return Err(ErrorKind::LaterField),
                Some(field) => {
                    return match Self::on(table, field, value) {
                        Ok(test) => {
                            Ok(Self { source: Parts::header(index), source_at: at as u8, ..test })
                        }
                        Err(kind) => Err(kind),
                    };
                }
                None => {}
            }
            at = at.wrapping_add(table.size());
            index = index.wrapping_add(1);
        }
        Err(ErrorKind::UnknownField)
    }

    const fn on(
        table: &Layout<'_>,
        field: &Field<'_>,
        value: Option<&str>,
    ) -> Result<Self, ErrorKind> {
        let bits = match value {
            Some(text) => bits_of(field, text),
            None => Some(0),
        };
        let (false, Some(bits)) = (field.is_bytes(), bits) else {
            return Err(ErrorKind::BadCondition);
        };
        let (order, offset, width) = (table.order(), field.offset(), field.width());
        let skipped = offset % 8;
        let (last_byte, mask) = if width <= 8 - skipped {
            let shift = if matches!(order, Order::Network) { 8 - skipped - width } else { skipped };
            (order.span(offset, 1).start, (field.max() as u8).wrapping_shl(shift))
        } else {
            (table.span(field).end.wrapping_sub(1), 0)
        };
        Ok(Self {
            order,
            offset: offset as u16,
            width: width as u8,
            last_byte: last_byte as u8,
            mask,
            masked: (bits as u8).wrapping_shl(mask.trailing_zeros()),
            is_equality: value.is_some(),
            value: bits,
            ..Self::UNUSED
        })
    }

    pub(super) const fn of(self, target: Parts, slot: Slot, at: usize, size: usize) -> Self {
        Self { target, target_slot: slot, target_at: at as u8, target_size: size as u8, ..self }
    }

    pub(super) const fn is_same(&self, other: &Self) -> bool {
        self.target.is(other.target)
            && self.target_at == other.target_at
            && self.target_size == other.target_size
            && self.target_slot as u8 == other.target_slot as u8
            && self.source.is(other.source)
            && self.source_at == other.source_at
            && self.order as u8 == other.order as u8
            && self.offset == other.offset
            && self.width == other.width
            && self.is_equality == other.is_equality
            && self.value == other.value
    }

    /// `None` if the source ends before the field does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn passes(&self, source: &[u8]) -> Option<bool> {
        let byte = source.get(usize::from(self.last_byte))?;
        let is_equal = match self.mask {
            0 => self.order.load(source, self.offset.into(), self.width.into()) == self.value,
            mask => byte & mask == self.masked,
        };
        Some(is_equal == self.is_equality)
    }
}

/// A header that is absent.
pub(crate) struct Gap {
    /// Where it would be if all were there, counted from the BTH.
    pub(crate) bytes: Range<usize>,
    pub(crate) member: SlotSet,
}

/// What the conditions of an opcode come to for one packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Choice {
    /// The headers and the leeways whose conditions do not hold.
    pub(crate) lacking: Parts,
    /// The bytes that those headers would take.
    pub(crate) absent_len: u8,
    /// Whether the bytes end before a field that a condition needs, which then counts as failed.
    pub(crate) is_guess: bool,
}

impl Choice {
    pub(crate) const ALL: Self = Self { lacking: Parts::NONE, absent_len: 0, is_guess: false };

    /// Tests the bytes from a BTH on. If they are `SPACED`, they have room for the absent headers too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of<const SPACED: bool>(tests: &[Test], transport: &[u8]) -> Self {
        // One flag is the usual case, and takes a fraction of the steps of the loop.
        if let [test] = tests
            && test.mask != 0
            && let Some(byte) =
                transport.get(usize::from(test.source_at) + usize::from(test.last_byte))
        {
            let failed = Self { lacking: test.target, absent_len: test.target_size, ..Self::ALL };
            let passes = (byte & test.mask == test.masked) == test.is_equality;
            return core::hint::select_unpredictable(passes, Self::ALL, failed);
        }
        Self::of_any::<SPACED>(tests, transport)
    }

    #[inline(never)]
    fn of_any<const SPACED: bool>(tests: &[Test], transport: &[u8]) -> Self {
        let mut choice = Self::ALL;
        let mut granted = Parts::NONE;
        for test in tests {
            let at = match choice.absent_len {
                0 => Some(test.source_at.into()),
                _ if SPACED && !choice.lacking.has_any(test.source) => Some(test.source_at.into()),
                _ => choice.moved(tests, test.source_at.into()),
            };
            let passes = match at {
                Some(at) => test.passes(transport.get(at..).unwrap_or_default()),
                None => Some(false),
            };
            choice.is_guess |= passes.is_none();
            if passes == Some(true) {
                granted = granted.with(test.target);
            } else {
                choice.lacking = choice.lacking.with(test.target);
                choice.absent_len = choice.absent_len.wrapping_add(test.target_size);
            }
        }
        Self { lacking: choice.lacking.without(granted), ..choice }
    }

    /// The headers that are absent, in order.
    #[inline]
    pub(super) fn gaps(self, tests: &[Test]) -> impl Iterator<Item = Gap> {
        let absent =
            tests.iter().filter(move |it| it.target_size != 0 && self.lacking.has_any(it.target));
        absent.map(|test| Gap {
            bytes: test.target_at.into()
                ..usize::from(test.target_at) + usize::from(test.target_size),
            member: SlotSet::of(test.target_slot, test.target.index()),
        })
    }

    /// Where the header is that would be at `offset` if all were there, unless it is absent.
    #[inline]
    pub(super) fn moved(self, tests: &[Test], offset: usize) -> Option<usize> {
        let mut at = offset;
        for Gap { bytes, .. } in self.gaps(tests) {
            if bytes.start == offset {
                return None;
            }
            if bytes.start < offset {
                at = at.wrapping_sub(bytes.len());
            }
        }
        Some(at)
    }
}

/// The two sides of any `=`, without the spaces around them.
const fn split_at_equals(text: &str) -> (&str, Option<&str>) {
    let mut at = 0;
    while at < text.len() && text.as_bytes()[at] != b'=' {
        at += 1;
    }
    if let Some((name, rest)) = text.split_at_checked(at)
        && let Some((_, value)) = rest.split_at_checked(1)
    {
        return (name.trim_ascii(), Some(value.trim_ascii()));
    }
    (text.trim_ascii(), None)
}

/// The row that `table.field` names in this table.
const fn field_of<'a>(table: &Layout<'a>, name: &str) -> Option<&'a Field<'a>> {
    let Some((own, rest)) = name.split_at_checked(table.name().len()) else { return None };
    let Some((dot, name)) = rest.split_at_checked(1) else { return None };
    let mut rows = table.fields();
    while let [row, rest @ ..] = rows
        && same(own, table.name())
        && same(dot, ".")
    {
        if matches!(row.name(), Some(its) if same(its, name)) {
            return Some(row);
        }
        rows = rest;
    }
    None
}

/// The bits that a field has when its value is `text`, if it can have that value.
const fn bits_of(field: &Field<'_>, text: &str) -> Option<u64> {
    let mut codes = field.code_list();
    while let [(value, name), rest @ ..] = codes {
        if same_in_any_case(name, text) {
            return Some(*value);
        }
        codes = rest;
    }
    let (radix, skipped) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        _ => (10, 0),
    };
    let Some((_, digits)) = text.split_at_checked(skipped) else { return None };
    let number = match radix {
        16 => i128::from_str_radix(digits, 16),
        2 => i128::from_str_radix(digits, 2),
        _ => i128::from_str_radix(digits, 10),
    };
    let Ok(number) = number else { return None };
    let bits = number as u64 & field.max();
    let is_signed = matches!(field.format(), Format::Signed) && radix == 10;
    let held = if is_signed { field.signed(bits) as i128 } else { bits as i128 };
    if held == number { Some(bits) } else { None }
}
