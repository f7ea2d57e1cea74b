//! The rules that a table must keep, applied at compile time and at run time alike.

use super::{Field, Layout};
use crate::{Error, ErrorKind, Result};

/// Requires rows that tile the table in order, suit their types and have names of their own.
pub(super) const fn check(layout: &Layout<'_>) -> Result<()> {
    let (rows, alignment) = (layout.fields(), layout.order().alignment() as u64);
    let mut end = 0;
    let mut index = 0;
    while index < rows.len() {
        let row = &rows[index];
        let (offset, width) = (row.offset() as u64, row.width() as u64);
        let type_bits = row.type_bits as u64;
        let fault = if index >= Error::MAX_ROWS {
            Some((ErrorKind::TooLong, rows.len() as u64, Error::MAX_ROWS as u64))
        } else if offset > end {
            Some((ErrorKind::Gap, offset, end))
        } else if offset < end {
            Some((ErrorKind::Overlap, offset, end))
        } else if width == 0 || width > type_bits || (row.is_bytes() && width < type_bits) {
            Some((ErrorKind::WrongWidth, width, type_bits))
        } else if row.is_bytes() && (offset | width) % alignment != 0 {
            Some((ErrorKind::Misaligned, offset, alignment))
        } else if !has_own_name(rows, index) {
            Some((ErrorKind::BadName, offset, offset))
        } else {
            None
        };
        if let Some((kind, found, expected)) = fault {
            return Err(Error::new(kind, &"").in_row(index).values(found, expected));
        }
        end += width;
        index += 1;
    }
    let total = (layout.size() as u64).saturating_mul(8);
    let (kind, expected) = if end != total || end > u32::MAX as u64 {
        (ErrorKind::WrongTotal, total)
    } else if end % alignment != 0 {
        (ErrorKind::Misaligned, alignment)
    } else {
        return Ok(());
    };
    Err(Error::new(kind, &"").in_row(index.wrapping_sub(1)).values(end, expected))
}

const fn has_own_name(rows: &[Field<'_>], index: usize) -> bool {
    let Some(name) = rows[index].name() else { return true };
    if let [] | [b'r', b'e', b's', b'e', b'r', b'v', b'e', b'd', b'_', b'0'..=b'9', ..] =
        name.as_bytes()
    {
        return false;
    }
    let mut earlier = 0;
    while earlier < index {
        if same(rows[earlier].name.as_bytes(), name.as_bytes()) {
            return false;
        }
        earlier += 1;
    }
    true
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    let mut at = a.len();
    if at != b.len() {
        return false;
    }
    // From the end, since names in one table tend to share their beginnings.
    while at > 0 && a[at - 1] == b[at - 1] {
        at -= 1;
    }
    at == 0
}

/// The compiler's message for a wrong table. A constant cannot use `format!`.
#[derive(Debug)]
pub struct Complaint {
    text: [u8; 512],
    len: usize,
}

impl Complaint {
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

/// What is wrong with a table, if anything.
pub const fn complaint(layout: &Layout<'_>) -> Option<Complaint> {
    let Err(error) = check(layout) else { return None };
    let mut message = Complaint { text: [0; 512], len: 0 };
    message.text("table `").text(layout.name()).text("`: ");
    if let Some(index) = error.row() {
        let row = &layout.fields()[index];
        match row.name() {
            Some(name) => message.text("row `").text(name).text("` "),
            None => message.text("the reserved row at bit ").number(row.offset() as u64).text(" "),
        };
    }
    message.text(error.kind().table_fault());
    message.text(" (").number(error.found()).text(" against ").number(error.expected()).text(")");
    Some(message)
}
