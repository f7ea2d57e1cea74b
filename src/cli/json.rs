//! The records that have fields, and how a field's value is spelt in JSON and in columns.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use crate::table::{Field, Format, Value};

/// Wider integers are strings in JSON, where not every reader keeps 64 bits.
const WIDEST_NUMBER: u32 = 32;

/// A field's value.
#[derive(Clone, Copy)]
pub struct Cell<'a>(pub &'a Field<'a>, pub Value<'a>);

impl Cell<'_> {
    #[inline]
    fn number(self) -> Option<i64> {
        match self {
            Self(field, Value::Int(int)) if field.width() <= WIDEST_NUMBER => {
                Some(if field.format() == Format::Signed { field.signed(int) } else { int as i64 })
            }
            _ => None,
        }
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        if let Some(number) = self.number() {
            return out.write_all(itoa::Buffer::new().format(number).as_bytes());
        }
        let (Format::Ipv4, Value::Bytes(octets)) = (self.0.format(), self.1) else {
            return write!(out, "{self}");
        };
        // This is the most common column, and `Display` would make it the slowest.
        let mut text = [b'.'; "255.255.255.255.".len()];
        let mut len = 0;
        for octet in octets.iter().take(4) {
            for unit in [100, 10, 1] {
                text[len] = b'0' + octet / unit % 10;
                len += usize::from(*octet >= unit || unit == 1);
            }
            len += 1;
        }
        out.write_all(&text[..len.saturating_sub(1)])
    }
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.format() {
            Format::Signed | Format::Mac | Format::Ipv4 | Format::Ipv6 => {
                self.0.display(self.1).fmt(f)
            }
            _ => self.1.fmt(f),
        }
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.number() {
            Some(number) => out.serialize_i64(number),
            None => out.collect_str(self),
        }
    }
}

/// What it holds, as the string that it displays as.
pub struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&self.0)
    }
}

/// One table that stands alone.
#[derive(Serialize)]
pub struct Table<'a> {
    layout: &'a str,
    fields: Fields<'a>,
}

struct Fields<'a> {
    rows: Vec<Cell<'a>>,
    /// The bytes that belong to no row, by their names.
    after_rows: Vec<(String, &'a [u8])>,
}

impl<'a> Table<'a> {
    pub fn new(
        layout: &'a str,
        rows: impl Iterator<Item = (&'a Field<'a>, Value<'a>)>,
        after_rows: Vec<(String, &'a [u8])>,
    ) -> Self {
        Self {
            layout,
            fields: Fields {
                rows: rows.map(|(field, value)| Cell(field, value)).collect(),
                after_rows,
            },
        }
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = out.serialize_map(None)?;
        self.rows.iter().try_for_each(|cell| map.serialize_entry(&Text(cell.0), cell))?;
        self.after_rows
            .iter()
            .try_for_each(|(name, bytes)| map.serialize_entry(name, &Text(Value::Bytes(bytes))))?;
        map.end()
    }
}
