//! The class `Table`, and where tables come from.

use ibpack::named::{descriptor, names};
use ibpack::schema::{self, Schema};
use ibpack::table::{Layout, Order, OwnedLayout};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{self, Any, Keywords, Maybe};
use crate::error::error;

/// A header or a descriptor, as rows of bits.
///
/// Each of `rows` is `(name, width)`, `(name, offset, width)` or a dict as in `to_json`. A name of None is
/// reserved. `size` is in bytes, and is otherwise where the last row ends. `order` is "network",
/// "little-endian" or "dword-lsb-first". See also `table` and `load_tables`.
#[pyclass(frozen, module = "ibpack")]
#[derive(Clone)]
pub struct Table(pub OwnedLayout);

#[pymethods]
impl Table {
    #[new]
    #[pyo3(signature = (name, rows, *, size=None, order="network"))]
    fn new(name: &Any, rows: &Any, size: Maybe, order: &str) -> PyResult<Self> {
        let json = name
            .py()
            .import("ibpack._tables")?
            .call_method1("rows_as_json", (name, rows, size, order))?;
        let mut schema = Schema::default();
        let loaded = schema.load("", convert::text("rows", &json)?.as_bytes());
        loaded.map_err(|cause| error(cause.to_string().trim_start_matches(": line 1: ")))?;
        schema.owned_layout(convert::text("name", name)?).map(Self).map_err(error)
    }

    /// The table's name, such as "bth".
    #[getter]
    fn name(&self) -> &str {
        self.layout().name()
    }

    /// The packed size in bytes, without any tail.
    #[getter]
    fn size(&self) -> usize {
        self.layout().size()
    }

    /// The name, the bit offset and the width of each field.
    #[getter]
    fn rows(&self) -> Vec<(&str, u32, u32)> {
        self.layout()
            .fields()
            .iter()
            .filter_map(|row| Some((row.name()?, row.offset(), row.width())))
            .collect()
    }

    /// The numbers that have names in a field, by those names: `table("bth").codes("opcode")`.
    fn codes<'py>(&self, field: &Any<'py>) -> PyResult<Bound<'py, PyDict>> {
        let name = convert::text("field", field)?;
        let codes = PyDict::new(field.py());
        let row = self
            .layout()
            .row(name)
            .ok_or_else(|| error(names::unknown_row(self.layout(), name)))?;
        self.layout().fields()[row]
            .codes()
            .try_for_each(|(number, name)| codes.set_item(name, number))?;
        Ok(codes)
    }

    /// The bytes of the table with these fields, and with its defaults for the others.
    #[pyo3(signature = (fields=None, /, **keywords))]
    fn pack(&self, fields: Maybe, keywords: Option<&Keywords>) -> PyResult<Vec<u8>> {
        let mut all = Vec::new();
        convert::each_field(Some(self.name()), fields, keywords, |name, value| {
            all.push((name.to_owned(), value.into_owned()));
            Ok(())
        })?;
        descriptor::pack(self.layout(), &all).map_err(error)
    }

    /// The fields of the table that `data` starts with. Reserved bits are among them unless they are zero.
    fn unpack<'py>(&self, data: &Any<'py>) -> PyResult<Bound<'py, PyDict>> {
        let py = data.py();
        let data = convert::bytes(self.name(), data)?;
        let len = descriptor::packed_len(self.layout(), data.as_bytes()).map_err(error)?;
        let fields = PyDict::new(py);
        // A tail's padding may have been left off.
        let bytes = data.as_bytes().get(..len).unwrap_or(data.as_bytes());
        for (row, value) in descriptor::rows(self.layout(), bytes).map_err(error)? {
            fields.set_item(row.to_string(), convert::field_value(py, row, value)?)?;
        }
        for (name, bytes) in descriptor::after_rows(self.layout(), bytes).map_err(error)? {
            fields.set_item(name, bytes)?;
        }
        Ok(fields)
    }

    /// The table as a line of JSON, which `load_tables` and the command's `--tables` read.
    fn to_json(&self) -> String {
        schema::json(self.layout())
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.name().into_pyobject(py)?.hash()
    }

    fn __repr__(&self) -> String {
        format!("<Table {}: {} bytes>", self.name(), self.size())
    }

    fn __str__(&self) -> String {
        self.layout().diagram().to_string()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, (String,))> {
        Ok(match ibpack::inspect::layout(self.name()) {
            Some(_) => (py.import("ibpack._native")?.getattr("table")?, (self.name().into(),)),
            None => (py.import("ibpack._tables")?.getattr("restore_table")?, (self.to_json(),)),
        })
    }
}

impl Table {
    pub fn layout(&self) -> &Layout<'_> {
        self.0.layout()
    }

    /// An argument that is a table, or the name of a built-in one.
    pub fn named(value: &Any) -> PyResult<Self> {
        value.cast::<Self>().map_or_else(|_| table(value), |table| Ok(table.get().clone()))
    }
}

/// The built-in table with this name, such as "deth" or "mlx5.err_cqe".
#[pyfunction]
pub fn table(name: &Any) -> PyResult<Table> {
    let built_in = Schema::default();
    let layout = names::layout(&built_in, convert::text("table", name)?).map_err(error)?;
    Ok(Table(layout.into()))
}

/// Every built-in table, by its name.
#[pyfunction]
pub fn tables(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let pairs = ibpack::inspect::layouts().map(|layout| (layout.name(), Table(layout.into())));
    pyo3::types::IntoPyDict::into_py_dict(pairs, py)
}

/// The tables in files, each of which is a name and a content, and the notes about them.
#[pyfunction]
pub fn load_layouts(
    py: Python<'_>,
    files: Vec<(String, Bound<'_, PyBytes>)>,
    bit_order: Option<&str>,
) -> PyResult<(Vec<Table>, Vec<String>)> {
    let order = bit_order.map(str::parse::<Order>).transpose();
    let order = order.map_err(|cause| error(format!("bit_order: {cause}")))?;
    let files = Vec::from_iter(files.iter().map(|(name, content)| (name, content.as_bytes())));
    let load = || {
        let mut schema = Schema::default().bit_order(order);
        let mut notes = Vec::new();
        for (name, content) in files {
            notes.extend(schema.load(name, content)?);
        }
        let tables = schema.names().map(|name| schema.owned_layout(name).map(Table));
        Ok::<_, schema::Error>((tables.collect::<Result<_, _>>()?, notes))
    };
    py.detach(load).map_err(|cause| match cause.kind() {
        schema::ErrorKind::NoBitOrder => error(format!("{cause}, so give it as bit_order")),
        _ => error(cause),
    })
}
