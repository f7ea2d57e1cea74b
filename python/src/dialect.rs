//! The class `Dialect`.

use ibpack::named::{dialect, names};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyType};

use crate::convert::{self, Any, Maybe};
use crate::error::{error, wrong_type};
use crate::table::Table;

pub type Rules = &'static ibpack::packet::Dialect;

/// A variant of the protocol: another UDP port, or other headers after the BTH.
///
/// With the `base` "dc", the RD opcodes are Mellanox's DC. `extensions` maps an opcode to the tables, or the
/// names of built-in tables, that follow its BTH.
#[pyclass(frozen, module = "ibpack")]
pub struct Dialect {
    rules: Rules,
    is_dc: bool,
    extensions: Vec<(u8, Vec<Table>)>,
}

#[pymethods]
impl Dialect {
    #[new]
    #[pyo3(signature = (base=None, udp_port=None, extensions=None))]
    fn new(base: Maybe, udp_port: Maybe, extensions: Maybe) -> PyResult<Self> {
        let base = base.map(|base| {
            names::choice("dialect", convert::text("dialect", base)?, &["dc"], |it| it)
                .map_err(error)
        });
        let is_dc = base.transpose()?.is_some();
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
        let layouts =
            pairs.iter().map(|(opcode, tables)| (*opcode, tables.iter().map(|it| it.0).collect()));
        let rules = dialect::new(is_dc, udp_port, layouts.collect()).map_err(error)?;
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
        self.rules.udp_port()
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
        let read = |value: &Any| match value.cast::<Self>() {
            Ok(dialect) => Ok(dialect.clone().unbind()),
            Err(_) => Py::new(value.py(), Self::new(Some(value), None, None)?),
        };
        value.map(read).transpose()
    }

    pub fn rules(dialect: &Option<Py<Self>>) -> Rules {
        dialect.as_ref().map_or(ibpack::packet::Dialect::STANDARD, |it| it.get().rules)
    }

    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let extensions = PyDict::from_sequence(&self.extensions.clone().into_pyobject(py)?)?;
        Ok((self.is_dc.then_some("dc"), self.rules.udp_port(), extensions)
            .into_pyobject(py)?
            .into_any())
    }
}
