//! An INPUT, with its name on every error and a count of what it holds.

mod source;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

pub use self::source::open;
use crate::capture::{Frame, Options, Reader};
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::named::counts::FrameCounts;
use crate::packet::{Link, Packet};
use crate::table::Layout;
use crate::text::Marker;

pub struct Input {
    pub reader: Reader<Box<dyn Read>>,
    pub counts: FrameCounts,
    pub name: String,
    is_file: bool,
    out: Stdout,
}

impl Input {
    pub fn open(path: &Path, options: Options, out: &Stdout) -> Result<Self> {
        let (name, source) = open(path, out)?;
        let reader = Reader::new(source, options).with_context(|| name.clone())?;
        let counts = FrameCounts::new(!reader.is_capture() && reader.marker().is_none());
        Ok(Self { reader, counts, name, is_file: path.is_file(), out: out.clone() })
    }

    /// The table, if the input is a golden file that holds a table and not packets.
    pub fn table(&self, tables: &Tables) -> Result<Option<&'static Layout<'static>>> {
        let Some(Marker::Table(table)) = self.reader.marker() else { return Ok(None) };
        let unknown =
            || format!("{} holds the table {table:?}, which --tables can give", self.name);
        tables.schema.layout(table).map(Layout::to_static).with_context(unknown).map(Some)
    }

    /// The next record of text that holds tables.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        anyhow::ensure!(
            !self.reader.is_capture(),
            "{} is a capture, and tables are read from text",
            self.name
        );
        Ok(self.reader.next_frame().with_context(|| self.name.clone())?.map(|frame| frame.bytes))
    }

    /// Calls `visit` with the next frame, and its packet if it is RDMA, unless there is no frame.
    #[inline]
    pub fn with_next_frame<T>(
        &mut self,
        visit: impl FnOnce(&Frame<'_>, Option<&Packet<'_>>) -> Result<T>,
    ) -> Result<Option<T>> {
        match self.reader.next_frame() {
            Ok(Some(frame)) => {
                let packet = frame.packet();
                self.counts.count(&frame, packet.is_some());
                visit(&frame, packet.as_ref()).map(Some)
            }
            Ok(None) => Ok(None),
            Err(error) => Err(error).context(self.name.clone()),
        }
    }

    /// Appends the next frame that has an RDMA packet, and gives its number and its link.
    pub fn next_packet(&mut self, bytes: &mut Vec<u8>) -> Result<Option<(u64, Link)>> {
        loop {
            let found = self.with_next_frame(|frame, packet| {
                bytes.extend_from_slice(if packet.is_some() { frame.bytes } else { &[] });
                Ok(packet.and(frame.link.ok()).map(|link| (frame.number, link)))
            })?;
            if found != Some(None) {
                return Ok(found.flatten());
            }
        }
    }

    #[inline]
    pub fn for_each_frame(
        &mut self,
        mut visit: impl FnMut(&Frame<'_>, Option<&Packet<'_>>) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.with_next_frame(&mut visit) {
                Ok(Some(())) => {}
                Ok(None) => return self.finish(),
                // The rest of a file may still be unreadable. A pipe may have no end.
                Err(error) if self.is_file && crate::cli::is_closed_pipe(&error) => {
                    while self.with_next_frame(|_, _| Ok(()))?.is_some() {}
                    return Err(error);
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub fn finish(&self) -> Result<()> {
        finish(&self.counts, &self.name, &self.out)
    }
}

/// Fails if there was no RDMA packet, and mentions what was skipped that may have held some.
pub fn finish(counts: &FrameCounts, name: &str, out: &Stdout) -> Result<()> {
    if counts.packets == 0 {
        let hint =
            if counts.is_text { " (if it does not start with Ethernet, give --link)" } else { "" };
        return Err(anyhow!("{name}: no RDMA packet; it holds {counts}{hint}"));
    }
    counts.doubtful().for_each(|skipped| out.note(format_args!("{name}: skipped {skipped}")));
    Ok(())
}
