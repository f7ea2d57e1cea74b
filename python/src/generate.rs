//! Packets and conversations from a seed.

use ibpack::conversation::{self, Connection, Direction};
use ibpack::header::{Bth, Operation};
use ibpack::interop::arbitrary::{Fault, Frame};
use ibpack::named::names;
use ibpack::named::seeded;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::build::recipe;
use crate::config;
use crate::convert::{self, Any, Keywords, Maybe};
use crate::dialect::Dialect;
use crate::error::{error, wrong_type};
use crate::packet::Packet;

const MAX_PAYLOAD: usize = 1024;

/// Packets from a seed, as an iterator.
#[pyclass(generic, module = "ibpack")]
pub struct RandomPackets {
    packets: seeded::Packets,
    /// `None` for valid packets, and otherwise their fault if it is fixed.
    faulty: Option<Option<Fault>>,
    left: Option<u64>,
    dialect: Option<Py<Dialect>>,
}

#[pymethods]
impl RandomPackets {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        // `list` of an endless one runs no Python code that would notice Ctrl-C.
        py.check_signals()?;
        if self.left == Some(0) {
            return Ok(None);
        }
        self.left = self.left.map(|left| left - 1);
        let rules = Dialect::rules(&self.dialect);
        let packet = |frame: Frame| {
            let dialect = self.dialect.as_ref().map(|it| it.clone_ref(py));
            Packet::checked(PyBytes::new(py, &frame.bytes), frame.link, dialect)
        };
        Ok(Some(match self.faulty {
            None => packet(self.packets.valid(rules).map_err(error)?)?.into_bound_py_any(py)?,
            Some(fault) => {
                let (fault, frame) = self.packets.faulty(rules, fault).map_err(error)?;
                (fault.name(), packet(frame)?).into_bound_py_any(py)?
            }
        }))
    }
}

/// Valid packets whose addresses, keys, VLAN tags and reserved bits are random. The same seed gives the same ones.
///
/// `framing` and `opcodes` are one name or several to choose from. The opcodes are otherwise all that are
/// defined, and `max_payload` is otherwise 1024. Without a `count` there is no end. Fields, given as for
/// `build`, have that value in every packet that has their header. A `dialect` adds its own opcodes and headers.
#[pyfunction]
#[pyo3(signature = (framing, fields=None, *, seed, count=None, opcodes=None, max_payload=None, dialect=None, **keywords))]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn random_packets(
    framing: &Any,
    fields: Maybe,
    seed: &Any,
    count: Maybe,
    opcodes: Maybe,
    max_payload: Maybe,
    dialect: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<RandomPackets> {
    let framings = convert::items("framing", framing, convert::framing)?;
    let dialect = Dialect::of(dialect)?;
    let rules = Dialect::rules(&dialect);
    let opcode = |it: &Any| convert::opcode(rules, it);
    let opcodes = opcodes.map(|it| convert::items("opcodes", it, opcode)).transpose()?;
    let max_payload =
        max_payload.map_or(Ok(MAX_PAYLOAD), |it| convert::number("max_payload", it))?;
    let mut packets =
        seeded::Packets::new(rules, convert::number("seed", seed)?, framings, opcodes, max_payload)
            .map_err(error)?;
    convert::each_field(None, fields, keywords, |name, value| packets.fix(rules, name, value))?;
    Ok(RandomPackets {
        packets,
        faulty: None,
        left: count.map(|it| convert::number("count", it)).transpose()?,
        dialect,
    })
}

/// Like `random_packets`, but each is a pair of a fault's name and a packet that has that one fault.
///
/// `fault` is otherwise any of "lying-length", "bad-pad", "cut", "bad-icrc", "reserved-opcode" and, on native
/// InfiniBand, "bad-vcrc".
#[pyfunction]
#[pyo3(signature = (framing, fields=None, *, seed, count=None, fault=None, opcodes=None, max_payload=None, dialect=None, **keywords))]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn faulty_packets(
    framing: &Any,
    fields: Maybe,
    seed: &Any,
    count: Maybe,
    fault: Maybe,
    opcodes: Maybe,
    max_payload: Maybe,
    dialect: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<RandomPackets> {
    let fault =
        fault.map(|it| convert::choice("fault", it, Fault::ALL, Fault::name)).transpose()?;
    Ok(RandomPackets {
        faulty: Some(fault),
        ..random_packets(framing, fields, seed, count, opcodes, max_payload, dialect, keywords)?
    })
}

const OPERATIONS: [(Operation, &str); 7] = [
    (Operation::Send, "send"),
    (Operation::RdmaWrite, "write"),
    (Operation::RdmaReadRequest, "read"),
    (Operation::CompareSwap, "compare-swap"),
    (Operation::FetchAdd, "fetch-add"),
    (Operation::Flush, "flush"),
    (Operation::AtomicWrite, "atomic-write"),
];

type Completion = (&'static str, usize, Vec<u8>, Option<u32>);
type Conversation = (u32, Vec<(bool, Packet)>, Vec<Completion>, Vec<u8>);

/// The first PSN, each packet with whether it is a request, the completions and the memory.
#[pyfunction]
pub fn converse(
    framing: &Any,
    fields: Maybe,
    keywords: Option<&Keywords>,
    seed: &Any,
    settings: &Any,
) -> PyResult<Conversation> {
    let (py, seed) = (framing.py(), convert::number("seed", seed)?);
    let dialect = settings.get_item("dialect")?;
    let dialect = Dialect::of(Some(&dialect).filter(|it| !it.is_none()))?;
    let rules = Dialect::rules(&dialect);
    let own: Vec<String> =
        settings.try_iter()?.map(|name| name?.extract()).collect::<PyResult<_>>()?;
    for name in keywords.iter().flat_map(|keywords| keywords.keys()) {
        let name = convert::text("a keyword", &name)?;
        if !name.contains("__") && !name.contains('.') {
            return Err(error(names::unknown("keyword", name, &own)));
        }
    }
    let mut recipe = recipe(framing, rules, fields, keywords)?;
    let mut additions = recipe.take_additions().map_err(error)?;
    let envelope = recipe.envelope().map_err(error)?;
    let connection = connection(Connection::new(envelope), settings)?;
    let mut all = Vec::new();
    let keep = |sent| {
        all.push(sent);
        Ok::<(), ibpack::Error>(())
    };
    let conversation =
        py.detach(|| connection.stream_in(rules, seed, |it| Ok(additions.apply(it)), keep));
    let conversation = conversation.map_err(error)?;
    additions.finish().map_err(error)?;
    let packets = (1..).zip(all).map(|(number, sent)| {
        let dialect = dialect.as_ref().map(|it| it.clone_ref(py));
        let packet =
            Packet::checked(PyBytes::new(py, &sent.bytes), envelope.framing().into(), dialect)?;
        Ok((
            sent.direction == Direction::Request,
            Packet { number: Some(number), time: Some(sent.time), ..packet },
        ))
    });
    let completed = conversation.completed.into_iter().map(|it| {
        let name = OPERATIONS
            .iter()
            .find(|(operation, _)| *operation == it.operation)
            .map_or("other", |(_, name)| name);
        (name, it.len, it.data, it.immediate)
    });
    Ok((
        conversation.first_psn,
        packets.collect::<PyResult<_>>()?,
        completed.collect(),
        conversation.memory,
    ))
}

fn connection(mut it: Connection, settings: &Any) -> PyResult<Connection> {
    let get = |name: &str| {
        settings.get_item(name).map(|value| Some(value).filter(|value| !value.is_none()))
    };
    macro_rules! numbers {
        ($($field:ident),*) => {$(
            if let Some(value) = get(stringify!($field))? {
                it.$field = convert::number(stringify!($field), &value)?;
            }
        )*};
    }
    numbers!(requester_qp, responder_qp, p_key, r_key, va, memory_len);
    for (name, qp) in [("requester_qp", it.requester_qp), ("responder_qp", it.responder_qp)] {
        Bth::dest_qp.check(qp).map_err(|cause| error(format_args!("{name}: {cause}")))?;
    }
    for (field, name) in [
        (&mut it.loss, "loss"),
        (&mut it.repeat, "repeat"),
        (&mut it.reorder, "reorder"),
        (&mut it.rnr, "rnr"),
    ] {
        let value = settings.get_item(name)?;
        *field = value.extract().map_err(|_| wrong_type(name, "a float", &value))?;
    }
    let messages = convert::number("messages", &settings.get_item("messages")?)?;
    (it.messages, it.mtu) = (messages..=messages, convert::mtu(&settings.get_item("mtu")?)?);
    it.first_psn = get("psn")?.map(|value| convert::number("psn", &value)).transpose()?;
    it.max_len = get("max_len")?.map(|value| convert::number("max_len", &value)).transpose()?;
    let fault = |value| {
        convert::choice("fault", &value, conversation::Fault::ALL, conversation::Fault::name)
    };
    it.fault = get("fault")?.map(fault).transpose()?;
    it.transport = config::transport(&settings.get_item("transport")?)?;
    if let Some(names) = get("operations")? {
        let operation =
            |name: &Any| Ok(convert::choice("operation", name, &OPERATIONS, |it| it.1)?.0);
        it.operations = convert::items("operations", &names, operation)?;
    }
    it.handshake = settings.get_item("handshake")?.is_truthy()?;
    it.immediates = settings.get_item("immediates")?.is_truthy()?;
    Ok(it)
}
