//! What the compiler says of a wrong table.

use super::check::{check_names, check_places};
use super::declaration::{Declared, has_parts};
use super::field_type::Shape;
use super::{Field, Format, Layout, Order};
use crate::ErrorKind;

/// A message. A constant cannot use `format!`.
#[derive(Debug)]
pub struct Complaint {
    text: [u8; 512],
    len: usize,
}

impl Complaint {
    const fn new(layout: &Layout<'_>, row: Option<&Field<'_>>, fault: Fault) -> Self {
        let (mut message, (cause, numbers)) = (Self { text: [0; 512], len: 0 }, fault);
        message.text("table `").text(layout.name()).text("`: ");
        if let Some(row) = row {
            match row.name() {
                Some(name) => message.text("row `").text(name).text("` "),
                None => {
                    message.text("the reserved row at bit ").number(row.offset() as u64).text(" ")
                }
            };
        }
        message.text(cause);
        if let Some([found, expected]) = numbers {
            message.text(" (").number(found).text(" against ").number(expected).text(")");
        }
        message
    }

    pub(crate) const fn of(mut parts: &[&str]) -> Self {
        let mut message = Self { text: [0; 512], len: 0 };
        while let [part, rest @ ..] = parts {
            message.text(part);
            parts = rest;
        }
        message
    }

    const fn text(&mut self, text: &str) -> &mut Self {
        let mut at = 0;
        while at < text.len() && self.len < self.text.len() {
            self.text[self.len] = text.as_bytes()[at];
            self.len += 1;
            at += 1;
        }
        self
    }

    const fn number(&mut self, number: u64) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.text("0123456789".split_at((number % 10) as usize).1.split_at(1).0)
    }

    /// The message.
    pub const fn as_str(&self) -> &str {
        match core::str::from_utf8(self.text.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => "the table is wrong",
        }
    }
}

/// The words for a fault, and the number that was found against the one that was expected.
type Fault = (&'static str, Option<[u64; 2]>);

/// What is wrong with a table, if anything. `layout` holds the `declared` rows, flattened.
pub const fn complaint(layout: &Layout<'_>, declared: &[Declared]) -> Option<Complaint> {
    let (mut rows, has_parts) = (declared, has_parts(declared));
    while let [row, rest @ ..] = rows {
        let fault = match if has_parts { row.partner(declared) } else { None } {
            Some(partner) => wrong_parts(row, partner, declared),
            None => wrong_shape(&row.shape, layout.order(), row.field.offset(), row.field.width()),
        };
        if let Some(fault) = fault {
            return Some(Complaint::new(layout, Some(&row.field), fault));
        }
        rows = rest;
    }
    let places = check_places(layout.size(), layout.order(), layout.fields());
    let error = match (places, check_names(layout.fields(), true)) {
        (Err(error), _) | (_, Err(error)) => error,
        _ => return None,
    };
    let row = if let Some(index) = error.row() { Some(&layout.fields()[index]) } else { None };
    let fault = (error.kind().table_fault(), Some([error.found(), error.expected()]));
    Some(Complaint::new(layout, row, fault))
}

const fn wrong_width(width: u32, type_bits: u64) -> Option<Fault> {
    Some((ErrorKind::WrongWidth.table_fault(), Some([width as u64, type_bits])))
}

/// Finds the faults that flattening would hide.
const fn wrong_shape(shape: &Shape, order: Order, offset: u32, width: u32) -> Option<Fault> {
    match *shape {
        Shape::Single(field) if width > 64 && width > field.type_bits => {
            wrong_width(width, field.type_bits as u64)
        }
        Shape::Single(_) => None,
        Shape::Table(inner) if inner.order() as u8 != order as u8 => {
            Some(("holds a table that has another bit order", None))
        }
        Shape::Table(inner) if width as usize != inner.size() * 8 => {
            wrong_width(width, inner.size() as u64 * 8)
        }
        Shape::Table(_) if !offset.is_multiple_of(order.alignment()) => Some((
            ErrorKind::Misaligned.table_fault(),
            Some([offset as u64, order.alignment() as u64]),
        )),
        Shape::Table(_) => None,
        Shape::Array(_, len) if len == 0 || !(width as usize).is_multiple_of(len) => Some((
            "has a width that its elements cannot share evenly",
            Some([width as u64, len as u64]),
        )),
        Shape::Array(element, len) => wrong_shape(element, order, offset, width / len as u32),
    }
}

const fn wrong_parts(row: &Declared, partner: &Declared, all: &[Declared]) -> Option<Fault> {
    let width = row.field.width().saturating_add(partner.field.width());
    let first_part = match partner.partner(all) {
        Some(first) => first.field.offset(),
        None => 0,
    };
    match row.shape {
        _ if row.field.width() > 64 => {
            Some(("has a part that is too wide", Some([row.field.width() as u64, 64])))
        }
        _ if row.part.is_some() && first_part != row.field.offset() => {
            Some(("has more than two parts", None))
        }
        _ if row.part.is_some() => None,
        Shape::Single(field)
            if matches!(field.format(), Format::Decimal | Format::Hex | Format::Signed) =>
        {
            if width > field.type_bits { wrong_width(width, field.type_bits as u64) } else { None }
        }
        _ => Some(("is in two parts, which only an integer can be", None)),
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::super::declaration::Part;
    use super::*;
    use crate::header::{Deth, Mac};

    fn numbers(fault: Option<Fault>) -> Option<Option<[u64; 2]>> {
        fault.map(|(_, numbers)| numbers)
    }

    #[test]
    fn a_message_names_the_table_the_row_and_the_numbers() {
        let message = |row, fault| Complaint::new(Deth::LAYOUT, row, fault);
        let (named, reserved) = (Field::new("key", 0, 8), Field::reserved(10, 8));
        assert_eq!(
            message(Some(&named), ("is wrong", Some([1090, 0]))).as_str(),
            "table `deth`: row `key` is wrong (1090 against 0)"
        );
        assert_eq!(
            message(Some(&reserved), ("is wrong", None)).as_str(),
            "table `deth`: the reserved row at bit 10 is wrong"
        );
        assert_eq!(message(None, ("", None)).text(&"x".repeat(600)).as_str().len(), 512);
    }

    #[test]
    fn a_nested_table_or_an_array_fills_its_row_exactly() {
        const BYTE: Shape = Shape::Single(Field::of::<u8>("byte", 0, 8));
        const TABLE: Shape = Shape::Table(Deth::LAYOUT);
        let wide = Shape::Single(Field::of::<u128>("wide", 0, 128));
        for (shape, offset, width, expected) in [
            (wide, 0, 128, None),
            (wide, 0, 129, Some([129, 128])),
            (TABLE, 8, 64, None),
            (TABLE, 8, 56, Some([56, 64])),
            (TABLE, 4, 64, Some([4, 8])),
            (Shape::Array(&TABLE, 3), 0, 192, None),
            (Shape::Array(&TABLE, 3), 0, 96, Some([32, 64])),
            (Shape::Array(&BYTE, 3), 0, 16, Some([16, 3])),
            (Shape::Array(&BYTE, 0), 0, 0, Some([0, 0])),
        ] {
            let fault = wrong_shape(&shape, Order::Network, offset, width);
            assert_eq!(numbers(fault), expected.map(Some), "{shape:?} {offset} {width}");
        }
        assert_eq!(numbers(wrong_shape(&TABLE, Order::LittleEndian, 0, 64)), Some(None));
    }

    #[test]
    fn a_value_in_parts_is_an_integer_that_holds_two_parts_of_64_bits_at_most() {
        let low = |offset, width| Declared::at(offset, width).part_of("value", Part::lo);
        let first_fault = |rows: &[Declared]| {
            rows.iter().find_map(|row| wrong_parts(row, row.partner(rows)?, rows))
        };
        let wide = |width| Declared::at(0, width).named::<u128>("value");
        let word = Declared::at(0, 8).named::<u32>("value");
        let mac = Declared::at(0, 40).named::<Mac>("value");
        assert_eq!(first_fault(&[wide(64), low(64, 64)]), None);
        assert_eq!(first_fault(&[word, low(8, 24)]), None);
        assert_eq!(numbers(first_fault(&[wide(65), low(65, 7)])), Some(Some([65, 64])));
        assert_eq!(numbers(first_fault(&[word, low(8, 25)])), Some(Some([33, 32])));
        let cause = |rows: &[Declared]| first_fault(rows).unwrap().0;
        assert_eq!(cause(&[word, low(8, 8), low(16, 8)]), "has more than two parts");
        assert!(cause(&[mac, low(40, 8)]).starts_with("is in two parts"));
    }
}
