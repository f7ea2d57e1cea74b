//! An argument that is one frame or several, each of which is a `Packet` or bytes-like.

use std::time::Duration;

use ibpack::named::link_of;
use ibpack::packet::Link;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList, PyString};

use crate::convert::{self, Any, Maybe};
use crate::dialect::Dialect;
use crate::error::{error, wrong_type};
use crate::packet::Packet;

/// What all the frames of a call share. What was not given is taken from the first frame that shows it.
pub struct Reading {
    link: Option<Link>,
    pub dialect: Option<Py<Dialect>>,
}

impl Reading {
    pub fn new(link: Option<&str>, dialect: Maybe) -> PyResult<Self> {
        Ok(Self { link: link.map(convert::link).transpose()?, dialect: Dialect::of(dialect)? })
    }

    pub fn link(&self) -> Link {
        self.link.unwrap_or(Link::Ethernet)
    }

    pub fn knows_link(&self) -> bool {
        self.link.is_some()
    }

    /// The bytes of the frame with this index in the argument `name`.
    pub fn bytes<'py>(
        &mut self,
        name: &str,
        index: usize,
        frame: &Any<'py>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let py = frame.py();
        py.check_signals()?;
        let Ok(packet) = frame.cast::<Packet>().map(Bound::get) else {
            let wrong = || {
                wrong_type(&format!("{name}[{index}]"), "a Packet or a bytes-like object", frame)
            };
            let bytes = convert::try_bytes(frame)?.ok_or_else(wrong)?;
            self.link =
                self.link.or_else(|| link_of(Dialect::rules(&self.dialect), bytes.as_bytes()));
            return Ok(bytes);
        };
        let (own, link) = (packet.link, *self.link.get_or_insert(packet.link));
        if own != link {
            return Err(error(format_args!(
                "{name}[{index}]: its link is `{own}`, and that of the others is `{link}`"
            )));
        }
        self.dialect =
            self.dialect.take().or_else(|| packet.dialect.as_ref().map(|it| it.clone_ref(py)));
        Ok(packet.frame.bind(py).clone())
    }

    pub fn all_bytes<'py>(
        &mut self,
        name: &str,
        frames: &Any<'py>,
    ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        each(name, frames)?
            .enumerate()
            .map(|(index, frame)| self.bytes(name, index, &frame?))
            .collect()
    }
}

pub fn each<'py>(name: &str, frames: &Any<'py>) -> PyResult<Bound<'py, PyIterator>> {
    // A packet of Scapy's can be iterated too.
    if convert::try_bytes(frames)?.is_some() {
        return PyList::new(frames.py(), [frames])?.try_iter();
    }
    let iterator = frames.try_iter().ok().filter(|_| !frames.is_instance_of::<PyString>());
    iterator.ok_or_else(|| wrong_type(name, "a packet or an iterable of packets", frames))
}

/// When a frame was captured, if it is a `Packet` that knows, or has a `time` as Scapy's do.
pub fn time_of(frame: &Any<'_>) -> Option<Duration> {
    if let Ok(packet) = frame.cast::<Packet>() {
        return packet.get().time;
    }
    let seconds: f64 = frame.getattr_opt(intern!(frame.py(), "time")).ok()??.extract().ok()?;
    // A float holds no more than microseconds of today's date.
    (seconds >= 0.0).then(|| Duration::from_micros((seconds * 1e6).round() as u64))
}
