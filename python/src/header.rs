//! The class `Header`, which gives a packet's fields as attributes.

use pyo3::prelude::*;

use crate::convert::{self, Any};
use crate::error::{MissingAttributeError, MissingKeyError};
use crate::packet::{Packet, value};

/// One header of a packet, whose fields are its attributes. An array or a later record takes an index.
#[pyclass(frozen, mapping, module = "ibpack")]
pub struct Header {
    packet: Py<Packet>,
    name: String,
}

#[pymethods]
impl Header {
    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
        let name = format!("{}.{}", self.name, name.replace("__", "."));
        Self::child(self.packet.bind(py), &name)?
            .ok_or_else(|| MissingAttributeError::new_err(self.packet.get().why_absent(py, &name)))
    }

    fn __setattr__(&self, name: &str, _value: &Any) -> PyResult<()> {
        let advice = format!("use `packet.replace({}__{name}=...)`", self.name.replace('.', "__"));
        Err(MissingAttributeError::new_err(format!("a packet never changes; {advice}")))
    }

    fn __getitem__<'py>(&self, index: &Any<'py>) -> PyResult<Any<'py>> {
        if let Ok(field) = index.extract::<&str>() {
            return self.packet.bind(index.py()).get_item(format!("{}.{field}", self.name));
        }
        let packet = self.packet.bind(index.py());
        let index = convert::number::<usize>(&self.name, index)?;
        let name = format!("{}[{index}]", self.name);
        // The first record has no index in its name.
        let first = || if index == 0 { Self::child(packet, &self.name) } else { Ok(None) };
        let found = Self::child(packet, &name)?.map_or_else(first, |found| Ok(Some(found)))?;
        found.ok_or_else(|| {
            MissingKeyError::new_err(format!("{name}: this packet has no such element"))
        })
    }

    fn __dir__(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.packet.get().names_under(py, &format!("{}.", self.name))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        Ok(self.name == other.name && self.lines(py)? == other.lines(py)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Header {}: {}>", self.name, self.lines(py)?.join(", ")))
    }
}

impl Header {
    /// The field, or else the header or array, with this full name.
    pub fn child<'py>(packet: &Bound<'py, Packet>, name: &str) -> PyResult<Option<Any<'py>>> {
        let py = packet.py();
        if let Some(found) = packet.get().field(py, name)? {
            return value(py, found).map(Some);
        }
        let header = || {
            Ok(Bound::new(py, Self { packet: packet.clone().unbind(), name: name.into() })?
                .into_any())
        };
        packet.get().has_fields_under(py, name)?.then(header).transpose()
    }

    fn lines(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let own = |line: String| {
            let rest = line.strip_prefix(&self.name).filter(|rest| rest.starts_with(['.', '[']))?;
            Some(rest.trim_start_matches('.').replacen(" = ", "=", 1))
        };
        Ok(self.packet.get().notable_fields(py)?.filter_map(|it| own(it.to_string())).collect())
    }
}
