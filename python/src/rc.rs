//! The two ends of the transport, and its rules.

use std::iter;
use std::time::Duration;

use ibpack::conform::Device;
use ibpack::packet::Link;
use ibpack::rc::{self, Requester, Responder, Role, Rules};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::config::{self, nanoseconds};
use crate::convert::{self, Any};
use crate::error::error;
use crate::frames::{self, Frame};
use crate::packet::Packet;
use crate::work::{read_completion, read_work, write_completion};

import_exception!(ibpack._work, Breach);

/// Gives `take` the packet in a frame, which starts with `link` unless it knows better.
fn with_packet<T>(
    frame: &Frame<'_>,
    link: Link,
    take: impl FnOnce(&ibpack::packet::Packet<'_>) -> T,
) -> PyResult<T> {
    let py = frame.bytes.py();
    Ok(match frame.packet() {
        Some(packet) => take(&packet.packet(py)?),
        None => take(&Packet::checked(frame.bytes.clone(), link, None)?.packet(py)?),
    })
}

/// Delivers each frame. Other traffic is dropped, as on a wire.
fn deliver(
    packets: &Any<'_>,
    link: Link,
    mut take: impl FnMut(&ibpack::packet::Packet<'_>),
) -> PyResult<()> {
    // An item of the wrong type is found before any has had an effect.
    for frame in frames::each("packets", packets)?.collect::<PyResult<Vec<_>>>()? {
        let _ = with_packet(&frame, link, &mut take);
    }
    Ok(())
}

fn advance(now: &mut Duration, now_ns: &Any<'_>) -> PyResult<Duration> {
    let time = nanoseconds("now_ns", now_ns)?;
    if time < *now {
        let [from, to] = [*now, time].map(|it| it.as_nanos());
        return Err(error(format_args!("now_ns: time cannot go back from {from} to {to}")));
    }
    *now = time;
    Ok(time)
}

/// Copies `data` to the address `va` of a memory that starts at `base`.
fn write_memory(memory: &mut [u8], base: u64, va: &Any<'_>, data: &Any<'_>) -> PyResult<()> {
    let va: u64 = convert::number("va", va)?;
    let data = convert::bytes("data", data)?;
    let data = data.as_bytes();
    let size = memory.len();
    let start = va.checked_sub(base).and_then(|it| usize::try_from(it).ok());
    let Some(place) = start.and_then(|start| memory.get_mut(start..)?.get_mut(..data.len())) else {
        return Err(error(format_args!(
            "va: {} bytes at {va:#x} are not within the memory, which is {size} bytes at {base:#x}",
            data.len()
        )));
    };
    place.copy_from_slice(data);
    Ok(())
}

enum Model {
    Requester(Box<Requester>),
    Responder(Box<Responder>),
}

impl Model {
    fn device(&mut self) -> &mut dyn Device {
        match self {
            Self::Requester(it) => &mut **it,
            Self::Responder(it) => &mut **it,
        }
    }
}

/// A requester or a responder, with its clock.
#[pyclass(module = "ibpack._native")]
pub struct End {
    model: Model,
    link: Link,
    va: u64,
    now: Duration,
}

#[pymethods]
impl End {
    #[new]
    fn new(role: &Any, config: &Any) -> PyResult<Self> {
        let config = config::read(config)?;
        let model = match config::role(role)? {
            Role::Requester => Model::Requester(Requester::new(&config).map_err(error)?.into()),
            Role::Responder => Model::Responder(Responder::new(&config).map_err(error)?.into()),
        };
        let link = config.envelope.framing().into();
        Ok(Self { model, link, va: config.va, now: Duration::ZERO })
    }

    #[getter]
    fn now_ns(&self) -> u128 {
        self.now.as_nanos()
    }

    #[getter]
    fn deadline_ns(&mut self) -> Option<u128> {
        self.model.device().poll_timeout().map(|it| it.as_nanos())
    }

    #[getter]
    fn has_failed(&self) -> bool {
        match &self.model {
            Model::Requester(it) => it.has_failed(),
            Model::Responder(it) => it.has_failed(),
        }
    }

    #[getter]
    fn memory<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.model.device().memory())
    }

    fn advance(&mut self, now_ns: &Any) -> PyResult<()> {
        advance(&mut self.now, now_ns).map(drop)
    }

    fn wait(&mut self, ns: &Any) -> PyResult<()> {
        let end = self.now.saturating_add(nanoseconds("ns", ns)?);
        let device = self.model.device();
        match device.poll_timeout() {
            Some(due) if due <= end => {
                self.now = self.now.max(due);
                device.handle_timeout(self.now);
            }
            _ => self.now = end,
        }
        Ok(())
    }

    fn handle_packets(&mut self, packets: &Any) -> PyResult<()> {
        deliver(packets, self.link, |packet| self.model.device().handle_packet(self.now, packet))
    }

    fn post(&mut self, id: &Any, work: &Any) -> PyResult<()> {
        let Model::Requester(requester) = &mut self.model else {
            return Err(error("a responder takes no work"));
        };
        requester.post(convert::number("id", id)?, read_work(work)?).map_err(error)
    }

    fn post_receive(&mut self, id: &Any, length: &Any) -> PyResult<()> {
        let id = convert::number("id", id)?;
        self.model.device().post_receive(id, convert::number("length", length)?);
        Ok(())
    }

    fn write_memory(&mut self, va: &Any, data: &Any) -> PyResult<()> {
        let Model::Responder(responder) = &mut self.model else {
            return Err(error("a requester has no memory"));
        };
        write_memory(responder.memory_mut(), self.va, va, data)
    }

    fn frames<'py>(&mut self, py: Python<'py>) -> Vec<Bound<'py, PyBytes>> {
        let device = self.model.device();
        iter::from_fn(|| Some(PyBytes::new(py, device.poll_transmit(self.now)?))).collect()
    }

    fn completions<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let device = self.model.device();
        iter::from_fn(|| Some(write_completion(py, device.poll_completion()?))).collect()
    }
}

/// The rules for one end.
#[pyclass(module = "ibpack._native")]
pub struct Judge {
    rules: Rules,
    role: Role,
    link: Link,
    va: u64,
    now: Duration,
}

fn breach(it: rc::Breach) -> PyErr {
    let rule = it.rule;
    Breach::new_err((format!("{it}\n{} ({})", rule.sentence(), rule.source()), rule.name()))
}

#[pymethods]
impl Judge {
    #[new]
    fn new(role: &Any, config: &Any) -> PyResult<Self> {
        let config = config::read(config)?;
        let role = config::role(role)?;
        Ok(Self {
            rules: Rules::new(&config, role).map_err(error)?,
            role,
            link: config.envelope.framing().into(),
            va: config.va,
            now: Duration::ZERO,
        })
    }

    #[getter]
    fn deadline_ns(&self) -> Option<u128> {
        self.rules.deadline().map(|it| it.as_nanos())
    }

    fn post(&mut self, id: &Any, work: &Any, now_ns: &Any) -> PyResult<()> {
        self.only_for(Role::Requester, "post")?;
        let now = advance(&mut self.now, now_ns)?;
        self.rules.post(now, convert::number("id", id)?, read_work(work)?).map_err(error)
    }

    fn post_receive(&mut self, id: &Any, length: &Any) -> PyResult<()> {
        self.only_for(Role::Responder, "post_receive")?;
        self.rules.post_receive(convert::number("id", id)?, convert::number("length", length)?);
        Ok(())
    }

    fn write_memory(&mut self, va: &Any, data: &Any) -> PyResult<()> {
        self.only_for(Role::Responder, "write_memory")?;
        write_memory(self.rules.memory_mut(), self.va, va, data)
    }

    fn receives(&mut self, packets: &Any, now_ns: &Any) -> PyResult<()> {
        let now = advance(&mut self.now, now_ns)?;
        deliver(packets, self.link, |packet| self.rules.receives(now, packet))
    }

    fn sends(&mut self, packets: &Any, now_ns: &Any) -> PyResult<()> {
        let now = advance(&mut self.now, now_ns)?;
        frames::each("packets", packets)?.try_for_each(|frame| {
            with_packet(&frame?, self.link, |packet| self.rules.sends(now, packet))?.map_err(breach)
        })
    }

    fn completes(&mut self, completion: &Any, now_ns: &Any) -> PyResult<()> {
        let now = advance(&mut self.now, now_ns)?;
        self.rules.completes(now, &read_completion(completion)?).map_err(breach)
    }

    fn waits(&mut self, now_ns: &Any) -> PyResult<()> {
        self.rules.waits(advance(&mut self.now, now_ns)?).map_err(breach)
    }

    fn ends(&mut self, memory: &Any) -> PyResult<()> {
        self.rules.ends(convert::bytes("memory", memory)?.as_bytes()).map_err(breach)
    }
}

impl Judge {
    fn only_for(&self, role: Role, method: &str) -> PyResult<()> {
        if self.role != role {
            return Err(error(format_args!(
                "{method}: is only for the rules of a {}",
                role.name()
            )));
        }
        Ok(())
    }
}
