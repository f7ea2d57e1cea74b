//! Writes the packets of some connections to a file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::capture::{Frame, Reader, Source};
use crate::cli::input::{self, Input, ReadAs};
use crate::cli::output::Stdout;
use crate::cli::output_file::{self, cannot_write};
use crate::cli::tables::Tables;
use crate::file::{Format, FrameWriter, Output};
use crate::flow::Selection;
use crate::pcap::write::{Flavour, Writer};
use crate::survey::plural;

pub struct Cut<'a> {
    input: &'a Path,
    /// The name and a copy of an input that can be read only once.
    spool: Option<(String, NamedTempFile)>,
    path: &'a Path,
    output: Output,
}

impl<'a> Cut<'a> {
    /// `inputs` are all the files that the command reads.
    pub fn new<'i>(
        input: &'a Path,
        path: &'a Path,
        inputs: impl IntoIterator<Item = &'i PathBuf>,
        out: &Stdout,
    ) -> Result<Self> {
        ensure!(
            !matches!(Format::named_by(path), Some(Format::Svg | Format::Foreign)),
            "{}: frames are written as .pcap, .pcapng, .hex or .txt",
            cannot_write(path)
        );
        let output = output_file::create(path, inputs, out)?;
        let mut spool = None;
        if input == Path::new("-") || !input.is_file() {
            let input::Opened { name, bytes: mut source, .. } = input::open(input, out)?;
            let mut copy = NamedTempFile::new()?;
            io::copy(&mut source, &mut copy)
                .with_context(|| format!("cannot keep a copy of {name}"))?;
            spool = Some((name, copy));
        }
        Ok(Self { input, spool, path, output })
    }

    fn source(&self) -> &Path {
        self.spool.as_ref().map_or(self.input, |(_, copy)| copy.path())
    }

    pub fn open(&self, options: ReadAs<'_>, out: &Stdout) -> Result<Input> {
        let mut input = Input::open(self.source(), options, out)?;
        if let Some((name, _)) = &self.spool {
            input.tally.name.clone_from(name);
        }
        Ok(input)
    }

    pub fn takes_stdout(&self) -> bool {
        self.path == Path::new("-") || Output::descriptor(self.path) == Some(1)
    }

    /// It looks at the first `frames`, which are those that could be read the first time.
    pub fn write(
        self,
        mut selection: Selection,
        tables: &Tables,
        options: ReadAs<'_>,
        frames: u64,
        out: &Stdout,
    ) -> Result<()> {
        let mut count = 0;
        let mut is_wanted = |frame: &Frame<'_>| {
            let inner = frame.inner().and_then(Result::ok);
            let is_wanted = inner.is_some_and(|inner| selection.has(frame.number, &inner));
            count += u64::from(is_wanted);
            is_wanted
        };
        let mut reader = Reader::open(self.source(), options)?;
        let own = match reader.is_capture() {
            true if reader.is_pcapng => Format::PcapNg,
            true => Format::Pcap,
            false => Format::Text,
        };
        let format = Format::named_by(self.path).unwrap_or(own);
        let not_written = || cannot_write(self.path);
        if own != Format::Text && format != Format::Text {
            // A record keeps its link type and its original length.
            let source = Source::new(File::open(self.source())?)?;
            let flavour =
                if format == Format::Pcap { Flavour::Nanoseconds } else { Flavour::PcapNg };
            let mut writer = Writer::unstarted(self.output, flavour);
            writer
                .copy_if(source, tables.dialect.dialect(), frames, &mut is_wanted)
                .with_context(not_written)?;
            writer.into_inner().commit().with_context(not_written)?;
        } else {
            let mut writer =
                FrameWriter::new(self.output, Some(format)).with_context(not_written)?;
            for _ in 0..frames {
                let Some(frame) = reader.next_frame()? else { break };
                if is_wanted(&frame) {
                    writer
                        .write(frame.link.ok(), frame.bytes, frame.time)
                        .with_context(not_written)?;
                }
            }
            writer.commit(None).with_context(not_written)?;
        }
        out.note(format_args!("wrote {} to {}", plural(count, "packet"), self.path.display()));
        Ok(())
    }
}
