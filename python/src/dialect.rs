//! The class `Dialect`.

use ibpack::packet::{self, DialectRef, OwnedDialect};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyMapping, PyType};

use crate::convert::{self, Any, Maybe};
use crate::error::{error, wrong_type};
use crate::table::Table;

/// A variant of the protocol: another UDP port, or other headers after the BTH.
///
/// With the `base` "dc", the RD opcodes are Mellanox's DC. `extensions` maps an opcode to the tables, or the
/// names of built-in tables, that follow its BTH.
#[pyclass(frozen, module = "ibpack")]
pub struct Dialect {
    rules: OwnedDialect,
    is_dc: bool,
    extensions: Vec<(u8, Vec<Table>)>,
}

#[pymethods]
impl Dialect {
    #[new]
    #[pyo3(signature = (base=None, udp_port=None, extensions=None))]
    fn new(base: Maybe, udp_port: Maybe, extensions: Maybe) -> PyResult<Self> {
        let is_dc = base.map(check_base).transpose()?.is_some();
        let udp_port = udp_port.map(|port| convert::number("udp_port", port)).transpose()?;
        let mut pairs = Vec::new();
        if let Some(mapping) = extensions {
            let mapping = mapping
                .cast::<PyMapping>()
                .map_err(|_| wrong_type("extensions", "a mapping", mapping))?;
            for item in mapping.items()? {
                let (opcode, tables): (Any, Any) = item.extract()?;
                let tables = match tables.cast::<Table>() {
                    Ok(table) => vec![table.get().clone()],
                    Err(_) => convert::items("extensions", &tables, Table::named)?,
                };
                pairs.push((convert::opcode(&opcode)?, tables));
            }
        }
        let base = if is_dc { packet::Dialect::DC } else { packet::Dialect::STANDARD };
        let base = base.with_udp_port(udp_port.unwrap_or(base.udp_port()));
        let layouts = pairs
            .iter()
            .map(|(opcode, tables)| (*opcode, tables.iter().map(|it| it.0.clone()).collect()));
        let rules = OwnedDialect::new(&base, layouts).map_err(error)?;
        Ok(Self {
            rules,
            is_dc,
            extensions: pairs.into_iter().map(|(opcode, tables)| (opcode.0, tables)).collect(),
        })
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.rules == other.rules
    }

    fn __hash__(&self) -> u16 {
        self.rules.dialect().udp_port()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Dialect{}", self.arguments(py)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Any<'py>)> {
        Ok((py.get_type::<Self>(), self.arguments(py)?))
    }
}

impl Dialect {
    /// The argument `dialect`, which is a `Dialect`, the name of a base or `None`.
    pub fn of(value: Maybe) -> PyResult<Option<Py<Self>>> {
        // Making a dialect takes far longer than parsing a packet does.
        static DC: PyOnceLock<Py<Dialect>> = PyOnceLock::new();
        let Some(value) = value else { return Ok(None) };
        if let Ok(dialect) = value.cast::<Self>() {
            return Ok(Some(dialect.clone().unbind()));
        }
        let py = value.py();
        check_base(value)?;
        let dc = DC.get_or_try_init(py, || Py::new(py, Self::new(Some(value), None, None)?))?;
        Ok(Some(dc.clone_ref(py)))
    }

    pub fn owned(dialect: &Option<Py<Self>>) -> &OwnedDialect {
        static STANDARD: OwnedDialect = OwnedDialect::STANDARD;
        dialect.as_ref().map_or(&STANDARD, |it| &it.get().rules)
    }

    pub fn rules(dialect: &Option<Py<Self>>) -> DialectRef<'_> {
        Self::owned(dialect).dialect()
    }

    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let extensions = PyDict::from_sequence(&self.extensions.clone().into_pyobject(py)?)?;
        Ok((self.is_dc.then_some("dc"), self.rules.dialect().udp_port(), extensions)
            .into_pyobject(py)?
            .into_any())
    }
}

fn check_base(name: &Any) -> PyResult<()> {
    convert::choice("dialect", name, &["dc"], |it| it).map(drop)
}
