//! The class `Dialect`.

use ibpack::packet::{Definition, DialectRef, OwnedDialect};
use ibpack::schema::{Schema, built_in_dialect};
use ibpack::table::Field;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyString, PyTuple};

use crate::convert::{self, Any, Maybe};
use crate::error::{error, wrong_type};
use crate::table::{Table, table};

const BASES: [&str; 2] = ["dc", "mrc"];

/// A variant of the protocol: another UDP port, or other headers after the BTH.
///
/// `base` is "mrc" for multipath RoCE, "dc" if the RD opcodes are Mellanox's DC, or another `Dialect`.
/// `extensions` maps an opcode to the tables, or the names of built-in tables, that follow its BTH. In such a
/// list, `(table, "a.flag")` is there if that field is not 0, and `(table, "a.kind=2")` if it has that value.
/// `bth` maps a name to the offset and the width of reserved bits of the BTH. See also `load_dialect`.
#[pyclass(frozen, module = "ibpack")]
pub struct Dialect {
    rules: OwnedDialect,
    origin: Origin,
}

/// What makes the same dialect again.
enum Origin {
    Arguments(Py<PyTuple>),
    File(String, Vec<u8>),
}

/// A table, and any condition on which it is there.
type Header = (Table, Option<String>);

#[pymethods]
impl Dialect {
    #[new]
    #[pyo3(signature = (base=None, udp_port=None, extensions=None, bth=None))]
    fn new(
        py: Python<'_>,
        base: Maybe,
        udp_port: Maybe,
        extensions: Maybe,
        bth: Maybe,
    ) -> PyResult<Self> {
        let start = Self::owned(&Self::of(base)?).clone();
        let udp_port = udp_port.map(|port| convert::number("udp_port", port)).transpose()?;
        let udp_port = udp_port.unwrap_or(start.dialect().udp_port());
        let mut places = Vec::new();
        for (name, place) in pairs("bth", bth)? {
            let name = convert::text("a field's name", &name)?.to_owned();
            let wrong = |_| wrong_type(&name, "an offset and a width", &place);
            let (offset, width): (u32, u32) = place.extract().map_err(wrong)?;
            places.push((name, (offset, width)));
        }
        let mut lists = Vec::new();
        for (opcode, headers) in pairs("extensions", extensions)? {
            let headers = match headers.cast::<Table>() {
                Ok(table) => vec![(table.get().clone(), None)],
                Err(_) => convert::items("extensions", &headers, header)?,
            };
            lists.push((convert::opcode(start.dialect(), &opcode)?, headers));
        }

        let fields = places.iter().map(|(name, (offset, width))| Field::new(name, *offset, *width));
        let borrowed = Vec::from_iter(lists.iter().map(|(_, headers)| {
            Vec::from_iter(headers.iter().map(|(table, when)| (table.layout(), when.as_deref())))
        }));
        let definitions =
            lists.iter().zip(&borrowed).map(|((opcode, _), it)| Definition::new(*opcode, it));
        let rules = start.with_definitions(&Vec::from_iter(fields), &Vec::from_iter(definitions));
        let rules = rules.map_err(error)?.with_udp_port(udp_port);

        let extensions = PyDict::new(py);
        for (opcode, headers) in lists {
            let shown = headers.into_iter().map(|(table, when)| match when {
                Some(when) => Ok((table, when).into_pyobject(py)?.into_any()),
                None => Ok(Bound::new(py, table)?.into_any()),
            });
            extensions.set_item(opcode.0, shown.collect::<PyResult<Vec<_>>>()?)?;
        }
        let arguments = match places.is_empty() {
            true => (base, udp_port, extensions).into_pyobject(py)?,
            false => {
                let bth = PyDict::from_sequence(&places.into_pyobject(py)?)?;
                (base, udp_port, extensions, bth).into_pyobject(py)?
            }
        };
        Ok(Self { rules, origin: Origin::Arguments(arguments.unbind()) })
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.rules == other.rules
    }

    fn __hash__(&self) -> u16 {
        self.rules.dialect().udp_port()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(match &self.origin {
            Origin::Arguments(arguments) => format!("Dialect{}", arguments.bind(py)),
            Origin::File(name, _) => format!("load_dialect({})", PyString::new(py, name).repr()?),
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, Bound<'py, PyTuple>)> {
        Ok(match &self.origin {
            Origin::Arguments(arguments) => {
                (py.get_type::<Self>().into_any(), arguments.bind(py).clone())
            }
            Origin::File(name, content) => (
                py.import("ibpack._tables")?.getattr("restore_dialect")?,
                (name, PyBytes::new(py, content)).into_pyobject(py)?,
            ),
        })
    }
}

impl Dialect {
    /// The argument `dialect`, which is a `Dialect`, the name of a base or `None`.
    pub fn of(value: Maybe) -> PyResult<Option<Py<Self>>> {
        // Making a dialect takes far longer than parsing a packet does.
        static MADE: [PyOnceLock<Py<Dialect>>; BASES.len()] =
            [const { PyOnceLock::new() }; BASES.len()];
        let Some(value) = value else { return Ok(None) };
        if let Ok(dialect) = value.cast::<Self>() {
            return Ok(Some(dialect.clone().unbind()));
        }
        let py = value.py();
        let name = convert::choice("dialect", value, &BASES, |it| it)?;
        let index = BASES.iter().position(|it| *it == name).unwrap_or_default();
        let made = MADE[index].get_or_try_init(py, || {
            let rules = built_in_dialect(name).map_or(OwnedDialect::STANDARD, OwnedDialect::from);
            let origin = Origin::Arguments((name,).into_pyobject(py)?.unbind());
            Py::new(py, Self { rules, origin })
        })?;
        Ok(Some(made.clone_ref(py)))
    }

    pub fn owned(dialect: &Option<Py<Self>>) -> &OwnedDialect {
        static STANDARD: OwnedDialect = OwnedDialect::STANDARD;
        dialect.as_ref().map_or(&STANDARD, |it| &it.get().rules)
    }

    pub fn rules(dialect: &Option<Py<Self>>) -> DialectRef<'_> {
        Self::owned(dialect).dialect()
    }
}

/// The dialect in a JSON file.
#[pyfunction]
pub fn dialect_from_json(name: String, content: Vec<u8>) -> PyResult<Dialect> {
    let rules = Schema::default().load_dialect(&name, &content[..]).map_err(error)?;
    Ok(Dialect { rules, origin: Origin::File(name, content) })
}

fn pairs<'py>(argument: &str, mapping: Maybe<'_, 'py>) -> PyResult<Vec<(Any<'py>, Any<'py>)>> {
    let Some(mapping) = mapping else { return Ok(Vec::new()) };
    let wrong = |_| wrong_type(argument, "a mapping", mapping);
    mapping.cast::<PyMapping>().map_err(wrong)?.items()?.extract()
}

fn header(item: &Any) -> PyResult<Header> {
    if let Ok((table, condition)) = item.extract::<(Any, Any)>() {
        return Ok((Table::named(&table)?, Some(convert::text("a condition", &condition)?.into())));
    }
    match item.extract::<&str>().ok().and_then(|text| text.split_once('?')) {
        Some((name, condition)) => {
            Ok((table(PyString::new(item.py(), name.trim()).as_any())?, Some(condition.into())))
        }
        None => Ok((Table::named(item)?, None)),
    }
}
