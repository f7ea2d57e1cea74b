//! Makes packets from the names of their fields.

use ibpack::checksum::Icrc;
use ibpack::header::{Bth, Mtu};
use ibpack::lso;
use ibpack::named::{MAX_UNSPLIT, Recipe, change};
use ibpack::packet::{BuilderIn, Dialect as Fixed, DialectRef};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use self_cell::self_cell;

use crate::convert::{self, Any, Keywords, Maybe};
use crate::dialect::Dialect;
use crate::error::error;

pub fn recipe<'d>(
    framing: &Any,
    dialect: impl Into<DialectRef<'d>>,
    fields: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<Recipe<'d>> {
    let mut recipe = Recipe::new_in(dialect, convert::framing(framing)?);
    convert::each_field(None, fields, keywords, |name, value| recipe.set(name, value).map(drop))?;
    Ok(recipe)
}

fn packed(
    py: Python<'_>,
    len: usize,
    pack: impl FnOnce(&mut [u8]) -> ibpack::Result<usize>,
) -> PyResult<Bound<'_, PyBytes>> {
    PyBytes::new_with(py, len, |buf| pack(buf).map(drop).map_err(error))
}

/// The bytes of one packet, with its lengths, pad, checksums and CRCs filled in.
///
/// `framing` is "rocev2-ipv4", "rocev2-ipv6", "rocev1", "ib-local" or "ib-global". Fields come in a mapping,
/// or as keywords with `__` for the dot. `bth.opcode` chooses the extension headers, and is UD SEND Only
/// unless it is given. A field of `vlan` adds a tag, and the fields of a MAD make the payload. A length or a
/// checksum that is given is written even if it is wrong, and so are `pad`, `icrc` and `vcrc`.
/// `any_payload` allows a payload that the opcode forbids.
#[pyfunction]
#[pyo3(signature = (framing, fields=None, payload=None, *, any_payload=false, dialect=None, **keywords))]
pub fn build<'py>(
    framing: &Any<'py>,
    fields: Maybe,
    payload: Maybe,
    any_payload: bool,
    dialect: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyBytes>> {
    let dialect = Dialect::of(dialect)?;
    let mut recipe = recipe(framing, Dialect::rules(&dialect), fields, keywords)?;
    recipe.any_payload = any_payload;
    let given = payload.map(|it| convert::bytes("payload", it)).transpose()?;
    let payload = recipe.payload(given.as_ref().map(|it| it.as_bytes())).map_err(error)?;
    one_packet(framing.py(), &recipe.builder(&payload).map_err(error)?, &payload)
}

fn one_packet<'py>(
    py: Python<'py>,
    builder: &BuilderIn<'_>,
    payload: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    if payload.len() > MAX_UNSPLIT {
        return Err(error(format_args!(
            "payload: {} bytes are too many for one packet",
            payload.len()
        )));
    }
    packed(py, builder.packet_len(payload.len()), |buf| builder.pack(payload, buf))
}

self_cell!(
    struct BuilderWithDialect {
        owner: Option<Py<Dialect>>,
        #[covariant]
        dependent: BuilderIn,
    }
);

/// Headers that have been looked up and checked once, for many packets.
#[pyclass(frozen, module = "ibpack")]
pub struct Prepared {
    builder: BuilderWithDialect,
    /// What a packet without a payload gets.
    zeros: Vec<u8>,
}

#[pymethods]
impl Prepared {
    /// The bytes of one packet. Any fields, such as a RETH's `va`, hold for this packet alone.
    #[pyo3(signature = (psn, payload=None, fields=None, **keywords))]
    fn pack<'py>(
        &self,
        psn: &Any<'py>,
        payload: Maybe,
        fields: Maybe,
        keywords: Option<&Keywords>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let builder = self.builder.borrow_dependent().set(Bth::psn, convert::number("psn", psn)?);
        let mut builder = builder.map_err(error)?;
        convert::each_field(None, fields, keywords, |name, value| {
            change(&mut builder, name, &value)
        })?;
        let given = payload.map(|it| convert::bytes("payload", it)).transpose()?;
        one_packet(psn.py(), &builder, given.as_ref().map_or(&self.zeros, |it| it.as_bytes()))
    }
}

/// Takes the fields of `build` but for the PSN, and gives an object whose `pack` makes each packet.
///
/// That is several times as fast as `build`, which looks up every name and reads every address again.
#[pyfunction]
#[pyo3(signature = (framing, fields=None, *, dialect=None, **keywords))]
pub fn prepare(
    framing: &Any,
    fields: Maybe,
    dialect: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<Prepared> {
    let mut zeros = Vec::new();
    let builder = BuilderWithDialect::try_new(Dialect::of(dialect)?, |dialect| {
        let recipe = recipe(framing, Dialect::rules(dialect), fields, keywords)?;
        let builder = recipe.prepared().map_err(error)?;
        zeros = recipe.payload(None).map_err(error)?.into();
        PyResult::Ok(builder)
    })?;
    Ok(Prepared { builder, zeros })
}

/// The packets of one message, as bytes. Each is made when it is asked for.
#[pyclass(module = "ibpack")]
pub struct Segments {
    builder: BuilderWithDialect,
    message: Py<PyBytes>,
    mtu: Mtu,
    next: usize,
}

#[pymethods]
impl Segments {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let segment = self
            .builder
            .borrow_dependent()
            .segments(self.message.as_bytes(py), self.mtu)
            .map_err(error)?
            .nth(self.next);
        self.next += usize::from(segment.is_some());
        segment.map(|segment| packed(py, segment.packet_len(), |buf| segment.pack(buf))).transpose()
    }
}

/// Splits a message into packets that have at most `mtu` bytes of payload.
///
/// The fields are those of `build`, for the ONLY opcode of a SEND, a WRITE or a READ response. The opcodes,
/// the PSNs and `reth.dma_length` follow from them.
#[pyfunction]
#[pyo3(signature = (framing, fields=None, *, payload, mtu, dialect=None, **keywords))]
pub fn segments(
    framing: &Any,
    fields: Maybe,
    payload: &Any,
    mtu: &Any,
    dialect: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<Segments> {
    let message = convert::bytes("payload", payload)?;
    let mtu = convert::mtu(mtu)?;
    let builder = BuilderWithDialect::try_new(Dialect::of(dialect)?, |dialect| {
        let recipe = recipe(framing, Dialect::rules(dialect), fields, keywords)?;
        recipe.message_builder(message.as_bytes()).map_err(error)
    })?;
    // What cannot be split is refused now, and not at the first packet.
    let _ = builder.borrow_dependent().segments(message.as_bytes(), mtu).map_err(error)?;
    Ok(Segments { builder, message: message.unbind(), mtu, next: 0 })
}

/// Cuts a large TCP send over IPoIB into UD packets that have at most `mss` bytes of TCP payload.
///
/// `header` is the template of IPoIB, IP and TCP headers. The fields are those of `build`. `mtu` is 4096
/// unless it is given.
#[pyfunction]
#[pyo3(signature = (framing, fields=None, *, header, payload, mss, mtu=None, **keywords))]
pub fn large_send<'py>(
    framing: &Any<'py>,
    fields: Maybe,
    header: &Any,
    payload: &Any,
    mss: &Any,
    mtu: Maybe,
    keywords: Option<&Keywords>,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let header = convert::bytes("header", header)?;
    let payload = convert::bytes("payload", payload)?;
    let builder = recipe(framing, Fixed::STANDARD, fields, keywords)?
        .message_builder(payload.as_bytes())
        .map_err(error)?;
    let request =
        lso::Request::new(header.as_bytes(), header.as_bytes().len(), convert::number("mss", mss)?);
    let mtu = mtu.map_or(Ok(Mtu::MTU_4096), convert::mtu)?;
    let segments =
        request.and_then(|it| it.segments(&builder, payload.as_bytes(), mtu)).map_err(error)?;
    let py = framing.py();
    segments
        .map(|it| py.check_signals().and_then(|()| packed(py, it.packet_len(), |buf| it.pack(buf))))
        .collect()
}

/// The ICRC of a packet in wire order. The pieces may be cut anywhere.
///
/// Together they run from the IP header, the GRH of RoCEv1 or the LRH through the pad.
#[pyfunction]
#[pyo3(signature = (framing, *pieces))]
pub fn icrc(framing: &Any, pieces: &Bound<'_, PyTuple>) -> PyResult<[u8; 4]> {
    let mut crc = Icrc::new(convert::framing(framing)?);
    for piece in pieces {
        crc.update(convert::bytes("pieces", &piece)?.as_bytes());
    }
    crc.finish().map_err(error)
}
