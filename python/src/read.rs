//! Reads the packets of a capture or of text.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Cursor, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ibpack::capture::{self, Options};
use ibpack::packet::Link;
use ibpack::survey::FrameCounts;
use ibpack::text::Start;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::convert::{self, Any, Maybe};
use crate::dialect::Dialect;
use crate::error::error;
use crate::packet::Packet;

/// Another thread can keep the GIL for milliseconds, so it is let go once for this many frames or bytes.
const BATCH_FRAMES: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;

/// A Python file, which is read while the GIL is otherwise let go.
struct File {
    read: Py<PyAny>,
    /// Text can come to more bytes than were asked for.
    unread: Cursor<Vec<u8>>,
    /// The exception that ended the reading, which the caller is owed as it was.
    failure: Arc<OnceLock<PyErr>>,
}

impl Read for File {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let chunk = Python::attach(|py| {
                py.check_signals()?;
                let chunk = self.read.bind(py).call1((buf.len(),))?;
                Ok(match chunk.is_instance_of::<PyString>() {
                    true => convert::text("source", &chunk)?.into(),
                    false => convert::bytes("source.read()", &chunk)?.as_bytes().into(),
                })
            });
            self.unread = Cursor::new(chunk.map_err(|failure: PyErr| {
                let _ = self.failure.set(failure);
                io::ErrorKind::Other
            })?);
        }
        self.unread.read(buf)
    }
}

/// A packet that was read while the GIL was let go.
struct Ready {
    bytes: Vec<u8>,
    link: Link,
    number: u64,
    time: Option<Duration>,
}

/// The RDMA packets of a file, as an iterator. It can be used in a `with` statement.
#[pyclass(module = "ibpack")]
pub struct Reader {
    frames: Option<Box<capture::Reader<File>>>,
    name: String,
    /// The file, if it was opened here.
    own_file: Option<Py<PyAny>>,
    /// Whether the next frame may be long in coming, so that none can be read ahead.
    is_live: bool,
    failure: Arc<OnceLock<PyErr>>,
    dialect: Option<Py<Dialect>>,
    allow_unknown: bool,
    /// A golden file records what some code made, and so holds even a cut packet whole.
    is_golden: bool,
    counts: FrameCounts,
    /// What has been read ahead, and then why reading stopped.
    ready: VecDeque<Ready>,
    end: Option<Result<(), capture::Error>>,
}

/// The RDMA packets of a pcap or pcapng file, gzipped or not, or of hex in any usual form.
///
/// `source` is a path, a file object or the content as bytes. It is read as the packets are asked for.
/// Other traffic is counted in `Reader.skipped`, with a warning if it may hide RDMA. `link` and `lsb_first`
/// are the command's `--link` and `--lsb-first`, and bear only on hex.
///
/// It raises `Error` at the end of a file that has frames and no RDMA packet. It also does so at a frame that is
/// or may be RDMA and cannot be read, such as one with a damaged EtherType, unless `allow_unknown` is set.
#[pyfunction]
#[pyo3(signature = (source, *, link=None, dialect=None, lsb_first=false, allow_unknown=false))]
pub fn read(
    source: &Any,
    link: Option<&str>,
    dialect: Maybe,
    lsb_first: bool,
    allow_unknown: bool,
) -> PyResult<Reader> {
    let py = source.py();
    let dialect = Dialect::of(dialect)?;
    let start = link.map(|name| {
        Start::from_name(name).map_or_else(|| convert::link(name).map(Start::Link), Ok)
    });
    let options = Options::default().dialect(Dialect::owned(&dialect).clone()).lsb_first(lsb_first);
    let options = start.transpose()?.into_iter().fold(options, Options::start);
    let (name, read, own_file, is_live) =
        py.import("ibpack._files")?.call_method1("open_source", (source,))?.extract()?;
    let mut reader = Reader {
        frames: None,
        name,
        own_file,
        is_live,
        failure: Arc::default(),
        dialect,
        allow_unknown,
        is_golden: false,
        counts: FrameCounts::default(),
        ready: VecDeque::new(),
        end: None,
    };
    let file = File { read, unread: Cursor::default(), failure: reader.failure.clone() };
    let frames = py
        .detach(|| capture::Reader::new(file, options))
        .map_err(|cause| reader.failed(py, &cause))?;
    reader.is_golden = frames.marker().is_some();
    reader.frames = Some(Box::new(frames));
    Ok(reader)
}

#[pymethods]
impl Reader {
    /// How many of the frames that have been read were not RDMA, by their kind.
    #[getter]
    fn skipped(&self) -> BTreeMap<String, u64> {
        self.counts.skipped()
    }

    /// Stops reading, and closes the file if it was given as a path.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        self.frames = None;
        self.end = None;
        self.ready.clear();
        self.own_file.take().map_or(Ok(()), |file| file.call_method0(py, "close").map(drop))
    }

    fn __enter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, py: Python<'_>, _exception: &Any) -> PyResult<()> {
        self.close(py)
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Packet>> {
        while self.ready.is_empty() && self.end.is_none() && self.frames.is_some() {
            py.check_signals()?;
            self.end = py.detach(|| self.read_ahead());
        }
        // Ctrl-C must not wait for the packets that are ready, since the caller may stop before their end.
        let is_interrupted = self
            .failure
            .get()
            .is_some_and(|it| !it.is_instance_of::<pyo3::exceptions::PyException>(py));
        if !is_interrupted && let Some(Ready { bytes, link, number, time }) = self.ready.pop_front()
        {
            return Ok(Some(Packet {
                frame: PyBytes::new(py, &bytes).unbind(),
                link,
                dialect: self.dialect.as_ref().map(|it| it.clone_ref(py)),
                number: Some(number),
                time,
                may_be_cut: !self.is_golden,
            }));
        }
        let Some(end) = self.end.take() else { return Ok(None) };
        self.close(py)?;
        end.map_err(|cause| self.failed(py, &cause))?;
        if let Some(refusal) = self.refusal() {
            return Err(error(format_args!("{}: {refusal}", self.name)));
        }
        for skipped in self.counts.notable().chain(self.counts.doubts()) {
            py.import("warnings")?
                .call_method1("warn", (format!("{}: skipped {skipped}", self.name),))?;
        }
        Ok(None)
    }
}

impl Reader {
    /// It says how the input ended, if it has.
    fn read_ahead(&mut self) -> Option<Result<(), capture::Error>> {
        let frames = self.frames.as_mut()?;
        let mut len = 0;
        for _ in 0..BATCH_FRAMES {
            let frame = match frames.next_frame() {
                Ok(Some(frame)) => frame,
                other => return Some(other.map(drop)),
            };
            let packet = frame.packet();
            let link = packet.and(frame.link.ok());
            if self.counts.count(&frame, packet.as_ref()).is_some() && !self.allow_unknown {
                return Some(Ok(()));
            }
            if let Some(link) = link {
                let capture::Frame { bytes, number, time, .. } = frame;
                self.ready.push_back(Ready { bytes: bytes.into(), link, number, time });
            }
            len += frame.bytes.len();
            if len > BATCH_BYTES || (self.is_live && link.is_some()) {
                break;
            }
        }
        None
    }

    /// Why the packets that were read do not stand for the file.
    fn refusal(&self) -> Option<String> {
        let advice = match self.counts.other_port() {
            _ if self.counts.first_multipath.is_some() => {
                "; it looks like multipath RoCE, which dialect=\"mrc\" reads".into()
            }
            Some(port) => format!("; if that port is meant, give dialect=Dialect(udp_port={port})"),
            None if self.allow_unknown || self.counts.doubtful == 0 => String::new(),
            None => "; allow_unknown=True passes over such frames".into(),
        };
        match self.counts.first_doubt {
            Some((number, doubt)) if !self.allow_unknown => {
                Some(format!("frame {number}: {doubt}{advice}"))
            }
            _ if self.counts.frames > 0 && self.counts.packets == 0 => {
                Some(self.counts.lack() + &advice)
            }
            _ => None,
        }
    }

    fn failed(&self, py: Python<'_>, cause: &capture::Error) -> PyErr {
        self.failure
            .get()
            .map_or_else(|| error(format_args!("{}: {cause}", self.name)), |it| it.clone_ref(py))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Nothing was written, so nothing is lost if closing fails.
        Python::try_attach(|py| {
            // An exception may be on its way up, and no call can be made while it is.
            let pending = PyErr::take(py);
            let _ = self.close(py);
            pending.into_iter().for_each(|it| it.restore(py));
        });
    }
}
