//! Where `build` and `generate` put their packets.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::args::PacketOutput;
use super::output::Stdout;
use super::output_file::{self, cannot_write};
use crate::file::{Format, FrameWriter};
use crate::packet::Link;

pub struct PacketSink<'a> {
    args: &'a PacketOutput,
    link: Link,
    out: Stdout,
    file: Option<FrameWriter>,
}

impl<'a> PacketSink<'a> {
    /// `inputs` are the files that the command reads.
    pub fn new<'i>(
        args: &'a PacketOutput,
        link: Link,
        inputs: impl IntoIterator<Item = &'i PathBuf>,
        out: &Stdout,
    ) -> Result<Self> {
        let mut sink = Self { args, link, out: out.clone(), file: None };
        if let Some(path) = &args.output {
            let file =
                FrameWriter::new(output_file::create(path, inputs, out)?, Format::named_by(path));
            sink.file = Some(file.with_context(|| cannot_write(path))?);
        }
        Ok(sink)
    }

    pub fn write(&mut self, packet: &[u8], time: Option<Duration>) -> Result<()> {
        match &mut self.file {
            Some(file) => file.write(Some(self.link), packet, time).with_context(|| self.failure()),
            None => Ok(writeln!(self.out, "{}", const_hex::encode(packet))?),
        }
    }

    pub fn commit(mut self) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        file.commit(Some(self.link)).with_context(|| self.failure())
    }

    fn failure(&self) -> String {
        self.args.output.as_deref().map(cannot_write).unwrap_or_default()
    }
}
