//! The settings of a connection, which Python holds as a dict.

use std::time::Duration;

use ibpack::header::{Bth, Transport};
use ibpack::named::names;
use ibpack::packet::{Builder, Dialect};
use ibpack::rc::{Choice, Config, Requester, Role};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::build::recipe;
use crate::convert::{self, Any, Keywords};
use crate::error::error;
use crate::packet::Packet;

const TRANSPORTS: [(Transport, &str); 2] = [(Transport::RC, "rc"), (Transport::UC, "uc")];

/// Calls a macro with the settings that are plain numbers of the same name on both sides.
macro_rules! numbers {
    ($each:ident) => {
        $each!(requester_qp, responder_qp, p_key, r_key, va, memory_len);
        $each!(rd_atomic, retry, rnr_retry, rnr_timer, window);
    };
}

pub fn transport(value: &Any<'_>) -> PyResult<Transport> {
    Ok(convert::choice("transport", value, &TRANSPORTS, |it| it.1)?.0)
}

pub fn role(value: &Any<'_>) -> PyResult<Role> {
    convert::choice("role", value, &[Role::Requester, Role::Responder], Role::name)
}

pub fn nanoseconds(name: &str, value: &Any<'_>) -> PyResult<Duration> {
    convert::number(name, value).map(Duration::from_nanos)
}

/// Reads `framing`, `fields` and any settings. Those that are absent or `None` keep their defaults.
pub fn read(settings: &Any<'_>) -> PyResult<Config> {
    let fields = settings.get_item("fields")?;
    let recipe = recipe(&settings.get_item("framing")?, Dialect::STANDARD, Some(&fields), None)?;
    let mut config = Config::new(recipe.envelope().map_err(error)?);
    for (name, value) in settings.cast::<PyDict>()? {
        set(&mut config, convert::text("a keyword", &name)?, &value)?;
    }
    Ok(config)
}

fn set(config: &mut Config, name: &str, value: &Any<'_>) -> PyResult<()> {
    if value.is_none() && write(value.py(), config)?.contains(name)? {
        return Ok(());
    }
    macro_rules! set {
        ($($field:ident),*) => {$(
            if name == stringify!($field) {
                config.$field = convert::number(name, value)?;
                return Ok(());
            }
        )*};
    }
    numbers!(set);
    match name {
        "framing" | "fields" => {}
        "transport" => config.transport = transport(value)?,
        "psn" => config.first_psn = convert::number(name, value)?,
        "mtu" => config.mtu = convert::mtu(value)?,
        "timeout_ns" => config.timeout = nanoseconds(name, value)?,
        "latency_ns" => config.latency = nanoseconds(name, value)?,
        "choices" => {
            let choice = |it: &Any| convert::choice("choice", it, Choice::ALL, Choice::name);
            config.choices = convert::items(name, value, choice)?;
        }
        _ => {
            let nearest = names::nearest(name, write(value.py(), config)?.keys());
            let hint = nearest.map_or("see rc.Config".into(), |it| format!("did you mean `{it}`?"));
            return Err(error(format_args!("unknown keyword `{name:.256}`; {hint}")));
        }
    }
    Ok(())
}

/// Every setting but the envelope.
pub fn write<'py>(py: Python<'py>, config: &Config) -> PyResult<Keywords<'py>> {
    let settings = PyDict::new(py);
    macro_rules! get {
        ($($field:ident),*) => {$(settings.set_item(stringify!($field), config.$field)?;)*};
    }
    numbers!(get);
    let transport = TRANSPORTS.iter().find(|it| it.0 == config.transport);
    settings.set_item("transport", transport.map(|it| it.1))?;
    settings.set_item("psn", config.first_psn)?;
    settings.set_item("mtu", config.mtu.bytes().map_err(error)?)?;
    settings.set_item("timeout_ns", config.timeout.as_nanos())?;
    settings.set_item("latency_ns", config.latency.as_nanos())?;
    settings.set_item("choices", PyTuple::new(py, config.choices.iter().map(|it| it.name()))?)?;
    Ok(settings)
}

pub const fn qp_of(config: &Config, role: Role) -> u32 {
    match role {
        Role::Requester => config.requester_qp,
        Role::Responder => config.responder_qp,
    }
}

/// Checks the settings, and adds the defaults.
#[pyfunction]
pub fn complete_config<'py>(config: &Any<'py>) -> PyResult<Keywords<'py>> {
    let py = config.py();
    let config = read(config)?;
    Requester::new(&config).map_err(error)?;
    write(py, &config)
}

/// A packet with the addresses, the queue pair and the P_Key of those that an end sends.
#[pyfunction]
pub fn sample_packet(config: &Any, role: &Any) -> PyResult<Packet> {
    let py = config.py();
    let config = read(config)?;
    let role = self::role(role)?;
    let envelope = if role == Role::Requester { config.envelope } else { config.envelope.reply() };
    let bth = Bth { dest_qp: qp_of(&config, role.peer()), p_key: config.p_key, ..Bth::default() };
    let frame = Builder::new(&envelope, bth).and_then(|it| it.to_vec(&[])).map_err(error)?;
    Packet::checked(PyBytes::new(py, &frame), envelope.framing().into(), None)
}
