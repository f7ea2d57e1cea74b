//! The reader's options, from the flags that give them.

use anyhow::{Result, ensure};

use super::mads::BareMad;
use crate::capture::Options;
use crate::cli::args::{ReadOptions, WordOrder};
use crate::cli::tables::Tables;
use crate::packet::OwnedDialect;
use crate::text::Start;

pub type ReadAs<'t> = Options<&'t OwnedDialect>;

impl WordOrder {
    pub fn options<'t>(&self, tables: &'t Tables) -> ReadAs<'t> {
        Options::default().lsb_first(self.lsb_first).dialect(&tables.dialect)
    }
}

impl ReadOptions {
    pub fn has_mads(&self) -> bool {
        self.link.as_deref() == Some("mad")
    }

    /// For a command that can take bare MADs.
    pub fn options<'t>(&self, tables: &'t Tables) -> ReadAs<'t> {
        let options = self.words.options(tables);
        match self.link.as_deref().and_then(Start::from_name) {
            Some(start) => options.start(start),
            None if self.has_mads() => options.table(BareMad::LAYOUT),
            None => options,
        }
    }

    pub fn packet_options<'t>(&self, tables: &'t Tables) -> Result<ReadAs<'t>> {
        ensure!(
            !self.has_mads(),
            "--link mad: a bare MAD has no headers and no CRC; decode and diff read one"
        );
        Ok(self.options(tables))
    }
}
