//! What reading a block of either format takes and gives.

use super::link::Record;

/// The byte order of the machine that wrote a capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Endian {
    #[default]
    Little,
    Big,
}

impl Endian {
    pub(crate) const BOTH: [Self; 2] = [Self::Little, Self::Big];

    #[inline]
    fn bytes<const N: usize>(self, block: &[u8], at: usize) -> Result<[u8; N], Stop> {
        let mut bytes =
            *block.get(at..).and_then(<[u8]>::first_chunk).ok_or(Stop::Needs(at + N))?;
        if self == Self::Big {
            bytes.reverse();
        }
        Ok(bytes)
    }

    pub(crate) fn u16(self, block: &[u8], at: usize) -> Result<u16, Stop> {
        self.bytes(block, at).map(u16::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(self, block: &[u8], at: usize) -> Result<u32, Stop> {
        self.bytes(block, at).map(u32::from_le_bytes)
    }

    pub(crate) fn i64(self, block: &[u8], at: usize) -> Result<i64, Stop> {
        self.bytes(block, at).map(i64::from_le_bytes)
    }
}

/// Why a block could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It has at least this many bytes.
    Needs(usize),
    Corrupt,
}

/// The length of a block, and what it holds if it counts as a frame.
pub(crate) type Parsed = Result<(usize, Option<Record>), Stop>;
