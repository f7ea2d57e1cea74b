//! Writes a pcap file.

use std::io::{self, Write};
use std::time::Duration;

use ibpack::capture::Writer;
use pyo3::prelude::*;

use crate::convert::Any;
use crate::error::error;
use crate::frames::{self, Reading};

/// How much is gathered before it is handed to the file.
const CHUNK: usize = 64 << 10;
/// How many frames are held back while none has shown its link. After them it is Ethernet.
const MOST_AHEAD: usize = 1024;

/// Gives the bytes of a capture to `write` in chunks, and returns how many frames it has.
#[pyfunction]
pub fn write_pcap(write: &Any, frames: &Any, link: Option<&str>) -> PyResult<usize> {
    let (mut reading, mut frames) = (Reading::new(link, None)?, frames::each("frames", frames)?);
    // The file's header needs the link, which a damaged frame or other traffic does not show.
    let mut ahead = Vec::new();
    while !reading.knows_link()
        && ahead.len() < MOST_AHEAD
        && let Some(frame) = frames.next().transpose()?
    {
        ahead.push((reading.bytes("frames", ahead.len(), &frame)?, frames::time_of(&frame)));
    }
    let file = io::BufWriter::with_capacity(CHUNK, File { write, failure: None });
    let (mut writer, mut count, mut next_time) =
        (Writer::new(file, reading.link()).map_err(error)?, 0, Duration::ZERO);
    let rest = (ahead.len()..).zip(frames).map(|(index, frame)| {
        let frame = frame?;
        Ok((reading.bytes("frames", index, &frame)?, frames::time_of(&frame)))
    });
    let written = ahead.into_iter().map(Ok).chain(rest).try_for_each(|frame: PyResult<_>| {
        let (bytes, time) = frame?;
        let time = time.unwrap_or(next_time);
        let written = writer.write(bytes.as_bytes(), time);
        written.map_err(|cause| error(format_args!("frames[{count}]: {cause}")))?;
        (count, next_time) = (count + 1, time.saturating_add(Duration::from_micros(1)));
        Ok(())
    });
    let mut file = writer.into_inner();
    let flushed = file.flush();
    file.into_parts().0.failure.map_or(written, Err)?;
    Ok(flushed.map(|()| count)?)
}

struct File<'a, 'py> {
    write: &'a Any<'py>,
    /// The exception that the file raised, which the caller is owed as it was.
    failure: Option<PyErr>,
}

impl Write for File<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() {
            match self.write.call1((bytes,)) {
                // An unbuffered file may take only a part.
                Ok(taken) => {
                    return Ok(taken
                        .extract()
                        .map_or(bytes.len(), |taken: usize| taken.min(bytes.len())));
                }
                Err(failure) => self.failure = Some(failure),
            }
        }
        Err(io::ErrorKind::Other.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
