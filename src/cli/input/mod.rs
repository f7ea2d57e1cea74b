//! An INPUT, with its name on every error and a count of what it holds.

mod mads;
mod options;
mod source;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use self::mads::MAD_WRAPPER;
use self::mads::Mads;
pub use self::options::ReadAs;
pub use self::source::{Opened, open};
use crate::capture::{Frame, Reader};
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::packet::Packet;
use crate::survey::{Doubt, FrameCounts};
use crate::table::Layout;
use crate::text::Marker;

const MRC_HINT: &str = "it looks like multipath RoCE, which --dialect mrc reads";

pub struct Input {
    pub reader: Reader<Box<dyn Read>>,
    pub tally: Tally,
    pub is_file: bool,
    mads: Option<Mads>,
}

/// What an input has held so far.
pub struct Tally {
    pub name: String,
    pub counts: FrameCounts,
    is_pasted: bool,
}

/// What a frame holds.
pub enum Found<'a, 'p> {
    Packet(&'a Packet<'p>),
    Doubt(Doubt),
    OtherTraffic,
}

impl Input {
    pub fn open(path: &Path, options: ReadAs<'_>, out: &Stdout) -> Result<Self> {
        let Opened { name, bytes, is_file } = open(path, out)?;
        let reader = Reader::new(bytes, options).with_context(|| name.clone())?;
        let is_pasted = !reader.is_capture() && reader.marker().is_none();
        Ok(Self {
            reader,
            tally: Tally { name, counts: FrameCounts::default(), is_pasted },
            is_file,
            mads: None,
        })
    }

    pub fn of_mads(self, has_mads: bool) -> Self {
        Self { mads: has_mads.then(Mads::default), ..self }
    }

    /// The table, if the input is a golden file that holds a table and not packets.
    pub fn table<'t>(&self, tables: &'t Tables) -> Result<Option<&'t Layout<'t>>> {
        let Some(Marker::Table(table)) = self.reader.marker() else { return Ok(None) };
        let name = &self.tally.name;
        let unknown = || format!("{name} holds the table {table:?}, which --tables can give");
        tables.schema.layout(table).with_context(unknown).map(Some)
    }

    /// The next record of text that holds tables.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        let name = &self.tally.name;
        ensure!(!self.reader.is_capture(), "{name} is a capture, and tables are read from text");
        Ok(self.reader.next_frame().with_context(|| name.clone())?.map(|frame| frame.bytes))
    }

    /// Calls `visit` with the next frame, unless there is none.
    #[inline]
    pub fn with_next_frame<T>(
        &mut self,
        visit: impl FnOnce(&Frame<'_>, Found<'_, '_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let name = || self.tally.name.clone();
        let frame = match &mut self.mads {
            None => self.reader.next_frame().with_context(name)?,
            Some(mads) => mads.next_frame(&mut self.reader).with_context(name)?,
        };
        let Some(frame) = frame else { return Ok(None) };
        self.tally.visit(&frame, visit).map(Some)
    }

    /// Calls `visit` with each frame and any packet in it, and then says what was skipped.
    #[inline]
    pub fn for_each_frame(
        &mut self,
        out: &Stdout,
        mut visit: impl FnMut(&Frame<'_>, Option<&Packet<'_>>) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |frame: &Frame<'_>, found: Found<'_, '_>| match found {
            Found::Packet(packet) => visit(frame, Some(packet)),
            _ => visit(frame, None),
        };
        while self.with_next_frame(&mut visit)?.is_some() {}
        self.tally.finish(out)
    }
}

impl Tally {
    /// Counts a frame, and calls `visit` with what it holds.
    #[inline]
    pub fn visit<T>(
        &mut self,
        frame: &Frame<'_>,
        visit: impl FnOnce(&Frame<'_>, Found<'_, '_>) -> T,
    ) -> T {
        let packet = frame.packet();
        let found = match (&packet, self.counts.count(frame, packet.as_ref())) {
            (Some(packet), _) => Found::Packet(packet),
            (_, Some(doubt)) => Found::Doubt(doubt),
            _ => Found::OtherTraffic,
        };
        visit(frame, found)
    }

    /// Fails if there was no RDMA packet, and mentions what was skipped that may have held some.
    pub fn finish(&self, out: &Stdout) -> Result<()> {
        self.require_packets()?;
        self.mention(out, self.counts.notable().chain(self.counts.doubts()));
        Ok(())
    }

    pub fn require_packets(&self) -> Result<()> {
        if self.counts.packets > 0 {
            return Ok(());
        }
        let hint = match self.counts.other_port() {
            _ if self.counts.first_multipath.is_some() => format!("; {MRC_HINT}"),
            Some(port) => format!("; give --udp-port {port}"),
            None if self.is_pasted => "; if it does not start with Ethernet, give --link".into(),
            None => String::new(),
        };
        bail!("{}: {}{hint}", self.name, self.counts.lack())
    }

    pub fn mention(&self, out: &Stdout, skipped: impl Iterator<Item = String>) {
        skipped.for_each(|skipped| out.note(format_args!("{}: skipped {skipped}", self.name)));
        if let Some(number) = self.counts.first_multipath {
            out.note(format_args!("{}: frame {number}: {MRC_HINT}", self.name));
        }
    }
}
