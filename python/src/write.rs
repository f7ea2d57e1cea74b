//! Writes frames to a file.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use ibpack::capture;
use ibpack::file::{Format, FrameWriter, Output};
use ibpack::packet::Dialect;
use ibpack::survey::link_of;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::convert::{self, Any};
use crate::error::error;
use crate::frames;

/// How much is gathered before it is handed to a file object.
const CHUNK: usize = 64 << 10;

/// Writes to `write` if there is one, and otherwise to `path`. The path gives the format in either case.
/// A `write` that is not plain does its own compressing.
#[pyfunction]
pub fn write_frames(
    path: PathBuf,
    write: Option<Py<PyAny>>,
    is_plain: bool,
    frames: &Any,
    link: Option<&str>,
) -> PyResult<usize> {
    let link = link.map(convert::link).transpose()?;
    let failure = Arc::new(OnceLock::<PyErr>::new());
    let failed = |cause: capture::Error, place: &str| {
        let py = frames.py();
        match (failure.get(), cause.io().and_then(io::Error::raw_os_error)) {
            (Some(raised), _) => raised.clone_ref(py),
            (_, Some(code)) => {
                let text = py.import("os").and_then(|os| os.call_method1("strerror", (code,)));
                let path = path.clone().into_os_string();
                text.map_or_else(|it| it, |text| PyOSError::new_err((code, text.unbind(), path)))
            }
            _ => error(format_args!("{place}: {cause}")),
        }
    };
    let of_target = |cause| failed(cause, "target");

    let frames = frames::each("frames", frames)?;
    let file = |write| BufWriter::with_capacity(CHUNK, File { write, failure: failure.clone() });
    let out = match write.map(file) {
        Some(file) if is_plain => Output::named_stream(&path, file),
        Some(file) => Ok(Output::stream(file)),
        None => Output::create(&path),
    };
    let out = out.map_err(|cause| of_target(cause.into()))?;
    let mut writer = FrameWriter::new(out, Format::named_by(&path)).map_err(of_target)?;
    let mut count = 0;
    for frame in frames {
        let frame = frame?;
        let bytes = frame.bytes.as_bytes();
        if let (Some(own), Some(link)) = (frame.link(), link)
            && own != link
        {
            return Err(error(format_args!(
                "frames[{count}]: its link is `{own}`, and not `{link}`"
            )));
        }
        let own = frame.link().or(link).or_else(|| link_of(Dialect::STANDARD.into(), bytes));
        writer.write(own, bytes, frame.time()).map_err(|cause| failed(cause, "frames"))?;
        count += 1;
    }
    writer.commit(link).map_err(|cause| failed(cause, "frames"))?;
    Ok(count)
}

struct File {
    write: Py<PyAny>,
    /// The exception that the file raised, which the caller is owed as it was.
    failure: Arc<OnceLock<PyErr>>,
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.get().is_some() {
            return Err(io::ErrorKind::Other.into());
        }
        Python::attach(|py| match self.write.call1(py, (bytes,)) {
            // An unbuffered file may take only a part.
            Ok(taken) => Ok(taken.extract(py).map_or(bytes.len(), |it: usize| it.min(bytes.len()))),
            Err(raised) => {
                let _ = self.failure.set(raised);
                Err(io::ErrorKind::Other.into())
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
