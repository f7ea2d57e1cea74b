//! Descriptors of varying length: a fixed table, then bytes that it counts, then padding.

use core::ops::Range;

use super::UNIT;
use crate::table::{Field, Layout, Table, Value};
use crate::{Error, ErrorKind, Result};

/// A table that is followed by a [`Tail`]. Only this crate's tables implement this trait.
pub trait HasTail: Table {
    /// The tail's name and where its length is.
    const TAIL: Tail;
}

/// Describes the bytes that follow a fixed table.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    pub(crate) layout: &'static Layout<'static>,
    pub(super) name: &'static &'static str,
    pub(super) length: &'static Field<'static>,
    /// Whether the length field has another meaning, and there is no tail.
    pub(super) is_absent: fn(&[u8]) -> bool,
}

impl Tail {
    /// The tail's name as a field, such as `inline_hdr`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The row that counts the tail's bytes.
    pub const fn length_field(&self) -> &'static Field<'static> {
        self.length
    }

    /// The whole descriptor's size with a tail of `len` bytes: a multiple of 16.
    pub const fn packed_len(&self, len: usize) -> usize {
        self.layout.size().saturating_add(len).div_ceil(UNIT).saturating_mul(UNIT)
    }

    /// Where the tail lies in the descriptor at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` ends before the table or the tail does.
    pub fn locate(&self, bytes: &[u8]) -> Result<Range<usize>> {
        let start = self.layout.size();
        let room = bytes.len().checked_sub(start);
        let room = room.ok_or(Error::short(self.layout.name_ref(), bytes.len(), start))? as u64;
        match self.layout.get(self.length_row(), bytes)? {
            Value::Int(len) if !(self.is_absent)(bytes) => {
                if len > room {
                    return Err(self.layout.error(self.length, ErrorKind::TooLong, len, room));
                }
                Ok(start..start + len as usize)
            }
            _ => Ok(start..start),
        }
    }

    fn length_row(&self) -> usize {
        self.layout.fields().partition_point(|row| row.offset() < self.length.offset())
    }
}

/// A descriptor of varying length, with its tail borrowed.
///
/// ```
/// use ibpack::nic::Tailed;
/// use ibpack::nic::mlx5::WqeInlineSeg;
///
/// let segment = Tailed::new(WqeInlineSeg::default(), b"hi")?;
/// let mut buf = [0xff; 32];
/// assert_eq!(segment.pack(&mut buf)?, 16);
/// assert_eq!(buf[..7], [0x80, 0, 0, 2, b'h', b'i', 0]);
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tailed<'a, H> {
    fixed: H,
    tail: &'a [u8],
    /// Drivers leave old bytes here, and a round trip keeps them.
    padding: [u8; UNIT],
}

impl<'a, H: HasTail> Tailed<'a, H> {
    /// Joins a table and its tail, and sets the table's length field.
    ///
    /// # Errors
    ///
    /// If the tail is too long for that field, or another value is too wide for its own.
    pub fn new(fixed: H, tail: &'a [u8]) -> Result<Self> {
        let mut packed = [0; UNIT];
        fixed.pack(&mut packed)?;
        H::LAYOUT.set(H::TAIL.length_row(), &mut packed, Value::Int(tail.len() as u64)).map_err(
            |error| error.in_header(H::LAYOUT.name_ref()).in_field(H::TAIL.length.name_ref()),
        )?;
        Ok(Self { fixed: H::load(&packed), tail, padding: [0; UNIT] })
    }

    /// Reads the descriptor at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` ends before the table or the tail does.
    pub fn unpack(bytes: &'a [u8]) -> Result<Self> {
        let range = H::TAIL.locate(bytes)?;
        let mut padding = [0; UNIT];
        let after = bytes.iter().take(H::TAIL.packed_len(range.len())).skip(range.end);
        padding.iter_mut().zip(after).for_each(|(kept, byte)| *kept = *byte);
        Ok(Self { fixed: H::load(bytes), tail: bytes.get(range).unwrap_or_default(), padding })
    }

    /// Writes the descriptor to the start of `buf` and returns its size.
    ///
    /// # Errors
    ///
    /// If `buf` is short. Nothing is written then.
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        let (room, size) = (buf.len(), self.size());
        let buf = buf.get_mut(..size).ok_or(Error::short(H::LAYOUT.name_ref(), room, size))?;
        self.fixed.pack(buf)?;
        let rest = self.tail.iter().chain(&self.padding);
        buf.iter_mut().skip(H::SIZE).zip(rest).for_each(|(old, new)| *old = *new);
        Ok(size)
    }

    /// The fixed table.
    pub const fn fixed(&self) -> &H {
        &self.fixed
    }

    /// The tail, without padding.
    pub const fn tail(&self) -> &'a [u8] {
        self.tail
    }

    /// The packed size in bytes: a multiple of 16.
    pub const fn size(&self) -> usize {
        H::TAIL.packed_len(self.tail.len())
    }
}
