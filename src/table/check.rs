//! The rules that a table must keep, applied at compile time and at run time alike.

use super::{Field, Order};
use crate::{Error, ErrorKind, Result};

/// Requires rows that tile the table in order and suit their types.
pub(crate) const fn check_places(size: usize, order: Order, rows: &[Field<'_>]) -> Result<()> {
    let alignment = order.alignment() as u64;
    let mut end = 0;
    let mut index = 0;
    while index < rows.len() {
        let row = &rows[index];
        let (offset, width) = (row.offset() as u64, row.width() as u64);
        let type_bits =
            if row.is_bytes() || row.type_bits < 64 { row.type_bits as u64 } else { 64 };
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
        } else {
            None
        };
        if let Some((kind, found, expected)) = fault {
            return Err(Error::new(kind, &"").in_row(index).values(found, expected));
        }
        end += width;
        index += 1;
    }
    let total = (size as u64).saturating_mul(8);
    let (kind, expected) = if end != total || end > u32::MAX as u64 {
        (ErrorKind::WrongTotal, total)
    } else if end % alignment != 0 {
        (ErrorKind::Misaligned, alignment)
    } else {
        return Ok(());
    };
    Err(Error::new(kind, &"").in_row(index.wrapping_sub(1)).values(end, expected))
}

/// Requires names that differ from one another and from those of reserved rows. Those that were
/// `generated` for arrays and nested tables cannot clash, and comparing them all would take long.
pub(super) const fn check_names(rows: &[Field<'_>], generated: bool) -> Result<()> {
    let mut index = 0;
    while index < rows.len() {
        if let Some(name) = rows[index].name()
            && !(generated && is_nested(name))
            && (!is_free(name) || is_among(name, rows.split_at(index).0))
        {
            let offset = rows[index].offset() as u64;
            return Err(Error::new(ErrorKind::BadName, &"").in_row(index).values(offset, offset));
        }
        index += 1;
    }
    Ok(())
}

/// Whether a field may have this name.
pub(crate) const fn is_free(name: &str) -> bool {
    !matches!(
        name.as_bytes(),
        [] | [b'r', b'e', b's', b'e', b'r', b'v', b'e', b'd', b'_', b'0'..=b'9', ..]
    )
}

const fn is_nested(name: &str) -> bool {
    let mut name = name.as_bytes();
    while let [first, rest @ ..] = name
        && !matches!(first, b'.' | b'[')
    {
        name = rest;
    }
    !name.is_empty()
}

const fn is_among(name: &str, mut rows: &[Field<'_>]) -> bool {
    while let [row, rest @ ..] = rows
        && !same(row.name, name)
    {
        rows = rest;
    }
    !rows.is_empty()
}

/// Whether two names are equal, for use in constants.
pub(crate) const fn same(a: &str, b: &str) -> bool {
    let (a, b, mut at) = (a.as_bytes(), b.as_bytes(), a.len());
    if at != b.len() {
        return false;
    }
    // Names are compared from their ends, since names in one table tend to share their beginnings.
    while at > 0 && a[at - 1] == b[at - 1] {
        at -= 1;
    }
    at == 0
}

/// The same for the names of codes, which may be typed in either case.
pub(crate) const fn same_in_any_case(a: &str, b: &str) -> bool {
    let mut a = a.as_bytes();
    let mut b = b.as_bytes();
    while let ([one, a_rest @ ..], [other, b_rest @ ..]) = (a, b)
        && one.eq_ignore_ascii_case(other)
    {
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_generated_names_of_nested_rows_are_spared_the_comparison() {
        for (name, is_spared) in [("key", false), ("head.key", true), ("key[0]", true)] {
            let rows = [Field::new(name, 0, 4), Field::new(name, 4, 4)];
            assert_eq!(check_names(&rows, true).is_ok(), is_spared, "{name}");
            assert_eq!(check_names(&rows, false).unwrap_err().row(), Some(1));
        }
    }
}
