//! Where `build` and `generate` put their packets.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::args::PacketOutput;
use super::output::Stdout;
use super::output_file::{self, cannot_write};
use crate::file::{Format, FrameWriter, Output};
use crate::packet::Link;
use crate::text::write_beats;

pub struct PacketSink<'a> {
    path: &'a Path,
    link: Link,
    form: Form,
}

enum Form {
    Frames(FrameWriter),
    Beats(Output, NonZeroUsize),
}

impl<'a> PacketSink<'a> {
    /// `inputs` are the files that the command reads.
    pub fn new<'i>(
        args: &'a PacketOutput,
        link: Link,
        inputs: impl IntoIterator<Item = &'i PathBuf>,
        out: &Stdout,
    ) -> Result<Self> {
        let path = args.output.as_deref().unwrap_or(Path::new("-"));
        let format =
            if args.output.is_some() { Format::named_by(path) } else { Some(Format::Text) };
        let is_text = format.is_none_or(|format| format == Format::Text);
        ensure!(
            is_text || args.beats.is_none(),
            "{}: beats are text, and the name says otherwise",
            cannot_write(path)
        );
        let output = output_file::create(path, inputs, out)?;
        let form = match args.beats {
            Some(lanes) => Form::Beats(output, lanes),
            None => {
                Form::Frames(FrameWriter::new(output, format).with_context(|| cannot_write(path))?)
            }
        };
        Ok(Self { path, link, form })
    }

    pub fn write(&mut self, packet: &[u8], time: Option<Duration>) -> Result<()> {
        let written = match &mut self.form {
            Form::Frames(file) => file.write(Some(self.link), packet, time),
            Form::Beats(output, lanes) => write_beats(output, packet, *lanes).map_err(Into::into),
        };
        written.with_context(|| cannot_write(self.path))
    }

    pub fn commit(self) -> Result<()> {
        let committed = match self.form {
            Form::Frames(file) => file.commit(Some(self.link)),
            Form::Beats(output, _) => output.commit().map_err(Into::into),
        };
        committed.with_context(|| cannot_write(self.path))
    }
}
