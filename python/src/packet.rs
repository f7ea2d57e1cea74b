//! The class `Packet`.

use std::fmt::Write;
use std::time::Duration;

use ibpack::flow::Address;
use ibpack::inspect::{FieldValue, Section, Sections};
use ibpack::named::{self, Given, framing_name, names, summary};
use ibpack::packet::{Link, Report};
use ibpack::survey;
use ibpack::tunnel::{self, Inner, Tunnel};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{self, Any, Keywords, Maybe};
use crate::dialect::Dialect;
use crate::error::{MissingAttributeError, MissingKeyError, error};
use crate::header::Header;

/// A parsed packet, which never changes.
///
/// A field is `packet["bth.psn"]` or `packet.bth.psn`, and `"reth" in packet` says whether it has a header.
/// `bytes(packet)` is the whole frame. Two packets are equal if their bytes, links and dialects are.
#[pyclass(frozen, mapping, module = "ibpack")]
pub struct Packet {
    pub frame: Py<PyBytes>,
    pub link: Link,
    pub dialect: Option<Py<Dialect>>,
    /// Its place among all the frames of its file, counted from 1, if it came from one.
    #[pyo3(get)]
    pub number: Option<u64>,
    pub time: Option<Duration>,
    /// Whether it was captured or dumped, so that bytes which it lacks may have been there.
    pub may_be_cut: bool,
}

/// Finds the RDMA packet in a frame, inside any tunnels.
///
/// `link` is what the bytes start with: "ethernet", "infiniband", "ip" or "bth". It is otherwise
/// "ethernet", or that of a `Packet` that is parsed again. Other traffic raises `Error`.
/// A packet with a wrong CRC or length does not: see `Packet.good`.
#[pyfunction]
#[pyo3(signature = (data, link=None, *, dialect=None))]
pub fn parse(data: &Any, link: Maybe, dialect: Maybe) -> PyResult<Packet> {
    let before = data.cast::<Packet>().ok().map(Bound::get);
    let link = link.map(|link| convert::link(convert::text("link", link)?)).transpose()?;
    let link = link.or(before.map(|it| it.link)).unwrap_or(Link::Ethernet);
    let dialect =
        Dialect::of(dialect)?.or_else(|| Some(before?.dialect.as_ref()?.clone_ref(data.py())));
    Packet::checked(convert::bytes("data", data)?, link, dialect)
}

#[pyfunction]
pub fn restore_packet(
    data: &Any,
    link: Maybe,
    dialect: Maybe,
    number: Option<u64>,
    time: Option<(u64, u32)>,
    may_be_cut: bool,
) -> PyResult<Packet> {
    let time = time.map(|(seconds, nanos)| {
        Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanos.into()))
    });
    Ok(Packet { number, time, may_be_cut, ..parse(data, link, dialect)? })
}

#[pymethods]
impl Packet {
    /// Whether the packet is whole and every check has passed, the ICRC among them.
    #[getter]
    fn good(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.packet(py)?.verify().is_good())
    }

    /// "good", "bad", "cut", "trimmed", or "unchecked" if the ICRC covers headers that were not given.
    #[getter]
    fn verdict(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.packet(py)?.verify().verdict().to_string())
    }

    /// Everything that is wrong with the packet.
    #[getter]
    fn problems<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let packet = self.packet(py)?;
        problems(py, &packet, packet.verify())
    }

    /// The same, and also what no right sender would send, such as a FIRST that is not an MTU long.
    #[getter]
    fn strict_problems<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let packet = self.packet(py)?;
        problems(py, &packet, packet.verify().strict())
    }

    /// The payload without its pad. A packet that is cut has only what is there.
    #[getter]
    fn payload<'a>(&'a self, py: Python<'a>) -> PyResult<&'a [u8]> {
        Ok(self.packet(py)?.payload())
    }

    /// The payload's length as the headers state it, which is more than `len(payload)` if the packet is cut.
    #[getter]
    fn payload_len(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        Ok(self.packet(py)?.payload_len())
    }

    /// Every field by its name, in wire order. Reserved bits are among them unless they are zero.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        for found in ibpack::inspect::fields(&self.packet(py)?).filter(FieldValue::is_notable) {
            fields.set_item(found.name().to_string(), value(py, found)?)?;
        }
        Ok(fields)
    }

    /// The name of the opcode, such as "RC_SEND_ONLY", if it has one. `bth.opcode` is its number.
    #[getter]
    fn opcode<'a>(&'a self, py: Python<'a>) -> PyResult<Option<&'a str>> {
        let packet = self.packet(py)?;
        let bth = packet.header::<ibpack::header::Bth>().ok();
        Ok(bth.and_then(|bth| packet.dialect().opcode_name(bth.opcode)))
    }

    /// The ICRC in wire order, unless the packet is cut before its end.
    #[getter]
    fn icrc(&self, py: Python<'_>) -> PyResult<Option<[u8; 4]>> {
        Ok(self.packet(py)?.icrc())
    }

    /// The VCRC in wire order. Only native InfiniBand has one.
    #[getter]
    fn vcrc(&self, py: Python<'_>) -> PyResult<Option<[u8; 2]>> {
        Ok(self.packet(py)?.vcrc())
    }

    /// The framing, as `build` takes it.
    #[getter]
    fn framing(&self, py: Python<'_>) -> PyResult<&'static str> {
        Ok(framing_name(&self.packet(py)?))
    }

    /// What the frame starts with, as `parse` takes it.
    #[getter(link)]
    fn link_name(&self) -> String {
        self.link.to_string()
    }

    /// The source: an IP address, a GID or a LID.
    #[getter]
    fn src(&self, py: Python<'_>) -> PyResult<Option<String>> {
        Ok(Address::of(&self.packet(py)?).map(|[src, _]| src.to_string()))
    }

    /// The destination: an IP address, a GID or a LID.
    #[getter]
    fn dst(&self, py: Python<'_>) -> PyResult<Option<String>> {
        Ok(Address::of(&self.packet(py)?).map(|[_, dst]| dst.to_string()))
    }

    /// When it was captured, in seconds, if that is known.
    #[getter(time)]
    fn seconds(&self) -> Option<f64> {
        self.time.map(|time| time.as_secs_f64())
    }

    /// The same in nanoseconds, which is exact.
    #[getter]
    fn time_ns(&self) -> Option<u128> {
        self.time.map(|time| time.as_nanos())
    }

    /// The tunnels that the packet is in, outermost first. Their fields are `packet.outer.vxlan.vni` and the like.
    #[getter]
    fn tunnels(&self, py: Python<'_>) -> PyResult<Vec<&'static str>> {
        Ok(self.find(py)?.tunnels().map(Tunnel::name).collect())
    }

    /// The packet without its tunnels.
    #[getter]
    fn inner(&self, py: Python<'_>) -> PyResult<Self> {
        let inner = self.find(py)?;
        self.with_frame(py, inner.packet().as_bytes(), inner.link())
    }

    /// A packet with these fields or this payload, whose checksums and CRCs are repaired.
    ///
    /// The packet's lengths and pad follow the payload, but `reth.dma_length`, which is the message's, does not.
    /// The payload's length cannot change inside a tunnel. No header is added or moved, even for another
    /// opcode. An `icrc` that you give is written even if it is wrong.
    #[pyo3(signature = (fields=None, *, payload=None, **keywords))]
    fn replace(
        &self,
        py: Python<'_>,
        fields: Maybe,
        payload: Maybe,
        keywords: Option<&Keywords>,
    ) -> PyResult<Self> {
        let mut settings = Vec::new();
        convert::each_field(None, fields, keywords, |name, value| {
            settings.push((name.to_owned(), value.into_owned()));
            Ok(())
        })?;
        if let Some(payload) = payload {
            let payload = convert::bytes("payload", payload)?.as_bytes().to_vec();
            settings.push(("payload".into(), Given::from(payload)));
        }
        let dialect = Dialect::rules(&self.dialect);
        let frame = named::replace_in(dialect, self.link, self.frame.as_bytes(py), settings);
        self.with_frame(py, &frame.map_err(error)?, self.link)
    }

    /// Every field on a line of its own, with codes by their names.
    fn dump(&self, py: Python<'_>) -> PyResult<String> {
        let mut text = self.__str__(py)?;
        for found in self.notable_fields(py)? {
            write!(text, "\n  {found}").map_err(error)?;
        }
        Ok(text)
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, name: &Any<'py>) -> PyResult<Any<'py>> {
        let name = convert::text("a field's name", name)?;
        if matches!(name, "icrc" | "vcrc" | "payload") {
            return this.getattr(name);
        }
        let absent = || MissingKeyError::new_err(this.get().why_absent(this.py(), name));
        Header::child(this, name)?.ok_or_else(absent)
    }

    fn __contains__(&self, name: &Any) -> PyResult<bool> {
        let py = name.py();
        let name = convert::text("a field's name", name)?;
        let is_present = self.field(py, name)?.is_some() || self.has_fields_under(py, name)?;
        // A misspelt name would make `not in` pass.
        if !is_present {
            names::field_or_header(Dialect::rules(&self.dialect), name).map_err(error)?;
        }
        Ok(is_present)
    }

    fn __getattr__<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Any<'py>> {
        let name = name.replace("__", ".");
        Header::child(this, &name)?.ok_or_else(|| {
            let is_header = name == "outer" || names::layout(&Default::default(), &name).is_ok();
            let own = Self::__dir__(this)
                .unwrap_or_default()
                .into_iter()
                .filter(|it| !it.starts_with('_'));
            MissingAttributeError::new_err(match is_header {
                true => this.get().why_absent(this.py(), &name),
                false if name.contains('.') && !name.starts_with('.') => {
                    this.get().why_absent(this.py(), &name)
                }
                false => names::unknown("header or attribute", &name, own).to_string(),
            })
        })
    }

    fn __dir__(this: &Bound<'_, Self>) -> PyResult<Vec<String>> {
        let mut all: Vec<String> = this.get_type().dir()?.extract()?;
        all.extend(this.get().names_under(this.py(), "")?);
        Ok(all)
    }

    fn __bytes__(&self) -> &Py<PyBytes> {
        &self.frame
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.frame.as_bytes(py).len()
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> bool {
        (self.frame.as_bytes(py), self.link, Dialect::rules(&self.dialect))
            == (other.frame.as_bytes(py), other.link, Dialect::rules(&other.dialect))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.frame.bind(py).hash()
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        let inner = self.find(py)?;
        let tunnels = String::from_iter(inner.tunnels().map(|tunnel| format!("[{tunnel}] ")));
        Ok(format!("{tunnels}{} {}", summary(&inner.packet()), inner.packet().verify()))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Packet {}>", self.__str__(py)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, Any<'py>)> {
        let time = self.time.map(|time| (time.as_secs(), time.subsec_nanos()));
        let arguments = (
            &self.frame,
            self.link_name(),
            self.dialect.as_ref(),
            self.number,
            time,
            self.may_be_cut,
        );
        Ok((
            py.import("ibpack._native")?.getattr("restore_packet")?,
            arguments.into_pyobject(py)?.into_any(),
        ))
    }
}

impl Packet {
    pub fn checked(
        frame: Bound<'_, PyBytes>,
        link: Link,
        dialect: Option<Py<Dialect>>,
    ) -> PyResult<Self> {
        let py = frame.py();
        let packet = Self {
            frame: frame.unbind(),
            link,
            dialect,
            number: None,
            time: None,
            may_be_cut: false,
        };
        packet.find(py)?;
        Ok(packet)
    }

    fn with_frame(&self, py: Python<'_>, frame: &[u8], link: Link) -> PyResult<Self> {
        let dialect = self.dialect.as_ref().map(|it| it.clone_ref(py));
        Ok(Self {
            number: self.number,
            time: self.time,
            may_be_cut: self.may_be_cut,
            ..Self::checked(PyBytes::new(py, frame), link, dialect)?
        })
    }

    /// Parsing takes less time than a call from Python does, so its result is not kept.
    fn find<'a>(&'a self, py: Python<'_>) -> PyResult<Inner<'a>> {
        let dialect = Dialect::rules(&self.dialect);
        let frame = self.frame.as_bytes(py);
        tunnel::find(dialect, self.link, frame)
            .map_err(|skipped| error(survey::why_not_rdma(dialect, self.link, frame, skipped)))
    }

    pub fn packet<'a>(&'a self, py: Python<'_>) -> PyResult<ibpack::packet::Packet<'a>> {
        Ok(self.find(py)?.packet())
    }

    fn sections<'a>(&'a self, py: Python<'_>) -> PyResult<impl Iterator<Item = Section<'a>>> {
        Ok(Sections::from(self.find(py)?).iter().filter(|section| section.layout().is_some()))
    }

    pub fn notable_fields<'a>(
        &'a self,
        py: Python<'_>,
    ) -> PyResult<impl Iterator<Item = FieldValue<'a>>> {
        Ok(self.sections(py)?.flat_map(|section| section.fields()).filter(FieldValue::is_notable))
    }

    pub fn field<'a>(&'a self, py: Python<'_>, name: &str) -> PyResult<Option<FieldValue<'a>>> {
        let inner = self.find(py)?;
        Ok(names::find_field(Dialect::rules(&self.dialect), name)
            .and_then(|name| name.find_in_frame(&inner)))
    }

    pub fn why_absent(&self, py: Python<'_>, name: &str) -> String {
        if let Err(unknown) = names::field_or_header(Dialect::rules(&self.dialect), name) {
            return unknown.to_string();
        }
        let cut = self.packet(py).ok().and_then(|packet| survey::cut_at(&packet));
        let cut = cut.map_or(String::new(), |place| format!("; it is {place}"));
        format!("{name}: this packet has no such header{cut}")
    }

    /// Whether `prefix` names a header, a table within one or an array.
    pub fn has_fields_under(&self, py: Python<'_>, prefix: &str) -> PyResult<bool> {
        let is_under = |name: &str, prefix: &str| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        Ok(self.sections(py)?.any(|section| {
            let name = section.to_string();
            name == prefix
                || is_under(&name, prefix)
                || (is_under(prefix, &name)
                    && section.fields().any(|it| is_under(&it.name().to_string(), prefix)))
        }))
    }

    /// The next part of each field's name that starts with `prefix`.
    pub fn names_under(&self, py: Python<'_>, prefix: &str) -> PyResult<Vec<String>> {
        let fields = self.notable_fields(py)?;
        let next =
            |name: String| Some(name.strip_prefix(prefix)?.split(['.', '[']).next()?.to_owned());
        let mut all = Vec::from_iter(fields.filter_map(|it| next(it.name().to_string())));
        all.dedup();
        Ok(all)
    }
}

pub fn value<'py>(py: Python<'py>, found: FieldValue<'_>) -> PyResult<Any<'py>> {
    convert::field_value(py, found.field(), found.value())
}

/// A testbench that asserts that there is no problem must not pass a frame whose end is missing.
fn problems<'py>(
    py: Python<'py>,
    packet: &ibpack::packet::Packet<'_>,
    report: Report<'_>,
) -> PyResult<Vec<Any<'py>>> {
    let cut = survey::cut_at(packet).map(|place| (format!("the frame is {place}"), "cut"));
    let trimmed = packet.is_trimmed().then(|| ("the packet was trimmed".to_owned(), "trimmed"));
    let others = report.problems().map(|problem| (problem.to_string(), problem.kind.name()));
    others
        .chain(cut)
        .chain(trimmed)
        .map(|it| py.import("ibpack._types")?.call_method1("Problem", it))
        .collect()
}
