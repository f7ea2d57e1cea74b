//! An argument that is one frame or several, each of which is a `Packet` or bytes-like.

use std::time::Duration;

use ibpack::packet::Link;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use crate::convert::{self, Any};
use crate::error::wrong_type;
use crate::packet::Packet;

pub struct Frame<'py> {
    item: Any<'py>,
    pub bytes: Bound<'py, PyBytes>,
}

impl Frame<'_> {
    pub fn packet(&self) -> Option<&Packet> {
        self.item.cast::<Packet>().ok().map(Bound::get)
    }

    /// What it starts with, if it knows.
    pub fn link(&self) -> Option<Link> {
        self.packet().map(|packet| packet.link)
    }

    /// When it was captured, if it is a `Packet` that knows, or has a `time` as Scapy's do.
    pub fn time(&self) -> Option<Duration> {
        if let Some(packet) = self.packet() {
            return packet.time;
        }
        let time = self.item.getattr_opt(intern!(self.item.py(), "time")).ok()??;
        let seconds: f64 = time.extract().ok()?;
        // A float holds no more than microseconds of today's date.
        (seconds >= 0.0).then(|| Duration::from_micros((seconds * 1e6).round() as u64))
    }
}

/// The frames of the argument `name`.
pub fn each<'py>(
    name: &'static str,
    frames: &Any<'py>,
) -> PyResult<impl Iterator<Item = PyResult<Frame<'py>>> + use<'py>> {
    // A packet of Scapy's can be iterated too.
    let is_one = convert::try_bytes(frames)?.is_some() && !convert::is_matrix(frames)?;
    let items =
        if is_one { PyList::new(frames.py(), [frames])?.try_iter() } else { frames.try_iter() };
    let items = match items {
        Ok(items) if !frames.is_instance_of::<PyString>() => items,
        _ => return Err(wrong_type(name, "a packet or an iterable of packets", frames)),
    };
    Ok(items.enumerate().map(move |(index, item)| {
        let item = item?;
        item.py().check_signals()?;
        let bytes = match item.cast::<Packet>() {
            Ok(packet) => Some(packet.get().frame.bind(item.py()).clone()),
            Err(_) => convert::try_bytes(&item)?,
        };
        let wrong =
            || wrong_type(&format!("{name}[{index}]"), "a Packet or a bytes-like object", &item);
        Ok(Frame { bytes: bytes.ok_or_else(wrong)?, item })
    }))
}
