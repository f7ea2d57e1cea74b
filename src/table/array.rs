//! Arrays as the types of rows.

use super::bits::Place;
use super::field_type::{Element, Misfit, Shape};
use super::notes::TypeNotes;
use super::writer::Writer;
use super::{FieldType, Format, Layout};

impl<T: Element, const N: usize> Element for [T; N] {}
impl<const N: usize> Element for [u8; N] {}

impl<T: Element, const N: usize> FieldType for [T; N] {
    const BITS: u32 = T::BITS.saturating_mul(N as u32);
    const FORMAT: Format = Format::Bytes;
    const CLEARED: Self = [T::CLEARED; N];
    const INITIAL: Self = [T::INITIAL; N];
    const NOTES: TypeNotes<Layout<'static>> = T::NOTES;
    const SHAPE: Shape = Shape::Array(&T::SHAPE, N);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_place(place: &Place, bytes: &[u8]) -> Self {
        load(place, bytes)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn misfit(self, width: u32) -> Option<Misfit> {
        misfit(&self, width)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn replace_at(self, place: &Place, buf: &mut [u8]) {
        replace(&self, place, buf);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_to(self, width: u32, writer: &mut Writer<'_>) {
        append(&self, width, writer);
    }
}

/// These are bytes in memory order, unless their row's format has made them integers.
impl<const N: usize> FieldType for [u8; N] {
    const BITS: u32 = N as u32 * 8;
    const FORMAT: Format = Format::Bytes;
    const CLEARED: Self = [0; N];

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_place(place: &Place, bytes: &[u8]) -> Self {
        if place.holds_elements() { load(place, bytes) } else { place.load_bytes(bytes) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn misfit(self, width: u32) -> Option<Misfit> {
        if width == Self::BITS { None } else { misfit(&self, width) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn replace_at(self, place: &Place, buf: &mut [u8]) {
        if place.holds_elements() {
            replace(&self, place, buf)
        } else {
            place.replace_bytes(buf, self)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_to(self, _: u32, writer: &mut Writer<'_>) {
        writer.array(self);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_elements_to(self, width: u32, writer: &mut Writer<'_>) {
        append(&self, width, writer);
    }
}

/// The bits that each of `len` elements has.
#[cfg_attr(not(debug_assertions), inline(always))]
fn share(width: u32, len: usize) -> u32 {
    width.checked_div(len as u32).unwrap_or(0)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn load<T: FieldType, const N: usize>(place: &Place, bytes: &[u8]) -> [T; N] {
    let mut elements = [T::CLEARED; N];
    for (index, element) in elements.iter_mut().enumerate() {
        *element = T::from_place(&place.element(index, share(place.width(), N)), bytes);
    }
    elements
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn misfit<T: FieldType>(elements: &[T], width: u32) -> Option<Misfit> {
    let each = share(width, elements.len());
    elements.iter().enumerate().find_map(|(index, element)| {
        let misfit = element.misfit(each)?;
        Some(Misfit { bit: each.wrapping_mul(index as u32).wrapping_add(misfit.bit), ..misfit })
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn replace<T: FieldType>(elements: &[T], place: &Place, buf: &mut [u8]) {
    for (index, element) in elements.iter().enumerate() {
        element.replace_at(&place.element(index, share(place.width(), elements.len())), buf);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn append<T: FieldType>(elements: &[T], width: u32, writer: &mut Writer<'_>) {
    for element in elements {
        element.append_to(share(width, elements.len()), writer);
    }
}
