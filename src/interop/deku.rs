//! Any table as a field of a deku struct.
//!
//! ```
//! use deku::prelude::*;
//! use ibpack::header::Deth;
//! use ibpack::interop::deku::Deku;
//!
//! #[derive(DekuRead, DekuWrite)]
//! #[deku(endian = "little")]
//! struct TraceRecord {
//!     cycle: u16,
//!     deth: Deku<Deth>,
//! }
//!
//! let bytes = [9, 0, 0x80, 1, 0, 0, 0, 0, 0, 1];
//! let (_, record) = TraceRecord::from_bytes((&bytes, 0))?;
//! assert_eq!((record.cycle, record.deth.0.q_key), (9, 0x8001_0000));
//! assert_eq!(record.to_bytes()?, bytes);
//! # Ok::<(), DekuError>(())
//! ```

use deku::no_std_io::{Read, Seek, Write};
use deku::reader::Reader;
use deku::writer::Writer;
use deku::{DekuError, DekuReader, DekuWriter};

use crate::table::Table;

/// Wraps a table for deku. The table keeps its own byte order, whatever context it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Deku<H>(pub H);

impl<H: Table, Ctx> DekuReader<'_, Ctx> for Deku<H> {
    fn from_reader_with_ctx<R: Read + Seek>(
        reader: &mut Reader<R>,
        _: Ctx,
    ) -> Result<Self, DekuError> {
        let mut bytes = vec![0; H::SIZE];
        // Byte by byte, deku also copes with a table that starts in the middle of a byte.
        for byte in &mut bytes {
            *byte = u8::from_reader_with_ctx(reader, ())?;
        }
        Ok(Self(H::load(&bytes)))
    }
}

impl<H: Table, Ctx> DekuWriter<Ctx> for Deku<H> {
    fn to_writer<W: Write + Seek>(&self, writer: &mut Writer<W>, _: Ctx) -> Result<(), DekuError> {
        let mut bytes = vec![0; H::SIZE];
        self.0
            .pack(&mut bytes)
            .map_err(|error| DekuError::InvalidParam(error.to_string().into()))?;
        writer.write_bytes(&bytes)
    }
}
