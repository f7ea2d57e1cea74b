//! Python's values to the library's, and back.

use std::borrow::Cow;

use ibpack::header::{Framing, Mtu, Opcode};
use ibpack::named::{self, Given, names, value};
use ibpack::packet::Link;
use ibpack::table::{Field, Format, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyMemoryView, PyString};
use pyo3::{IntoPyObjectExt, intern};

use crate::error::{error, wrong_type};

pub type Any<'py> = Bound<'py, PyAny>;
/// An argument that may be left out.
pub type Maybe<'a, 'py> = Option<&'a Any<'py>>;
pub type Keywords<'py> = Bound<'py, PyDict>;

/// The value's buffer, if it has one.
fn view<'py>(value: &Any<'py>) -> PyResult<Option<View<'py>>> {
    let py = value.py();
    let Ok(memory) = PyMemoryView::from(value) else { return Ok(None) };
    Ok(Some(View {
        dimensions: memory.getattr(intern!(py, "ndim"))?.extract()?,
        format: memory.getattr(intern!(py, "format"))?.extract()?,
        memory,
    }))
}

struct View<'py> {
    memory: Bound<'py, PyMemoryView>,
    dimensions: usize,
    /// As the module `struct` writes it.
    format: String,
}

impl View<'_> {
    /// A number of NumPy's has a buffer too, and that of an array of objects holds their addresses.
    fn holds_data(&self) -> bool {
        let is_struct = self.format.starts_with("T{");
        // Between colons are the names of a struct's members.
        let mut codes = self.format.split(':').step_by(2);
        (self.dimensions > 0 || is_struct || self.format.ends_with('s'))
            && !codes.any(|codes| codes.contains(['O', 'w', 'u']))
    }
}

/// A value as `bytes`, if it is bytes-like. What could change later is copied.
pub fn try_bytes<'py>(value: &Any<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let py = value.py();
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(Some(bytes.clone()));
    }
    // `bytes()` would also take a number or a list, and makes zeros of an array with one element.
    let bytes = match view(value)? {
        Some(view) if view.holds_data() => view.memory.call_method0(intern!(py, "tobytes"))?,
        None if value.get_type().hasattr(intern!(py, "__bytes__"))? => {
            value.call_method0(intern!(py, "__bytes__"))?
        }
        _ => return Ok(None),
    };
    Ok(Some(bytes.cast_into()?))
}

/// Whether the value is an array of rows.
pub fn is_matrix(value: &Any<'_>) -> PyResult<bool> {
    Ok(view(value)?.is_some_and(|view| view.dimensions > 1))
}

/// The value as an `int`, if it is a whole number or a boolean of any library.
#[pyfunction(name = "as_int")]
pub fn try_int<'py>(value: &Any<'py>) -> PyResult<Option<Any<'py>>> {
    if let Ok(number) = value.call_method0(intern!(value.py(), "__index__")) {
        return Ok(Some(number));
    }
    let is_boolean = view(value)?.is_some_and(|view| view.dimensions == 0 && view.format == "?");
    is_boolean.then(|| u8::from(value.is_truthy()?).into_bound_py_any(value.py())).transpose()
}

#[pyfunction(name = "as_bytes")]
pub fn bytes<'py>(name: &str, value: &Any<'py>) -> PyResult<Bound<'py, PyBytes>> {
    try_bytes(value)?.ok_or_else(|| wrong_type(name, "a bytes-like object", value))
}

pub fn text<'a>(name: &str, value: &'a Any<'_>) -> PyResult<&'a str> {
    let text = value.cast::<PyString>().map_err(|_| wrong_type(name, "a str", value))?;
    text.to_str().map_err(|_| error(format_args!("{name}: the text is not valid Unicode")))
}

/// An argument that is a whole number of this type.
pub fn number<T: TryFrom<i128>>(name: &str, value: &Any<'_>) -> PyResult<T> {
    let number = match value.extract::<i64>() {
        Ok(small) => Some(small.into()),
        Err(_) => {
            try_int(value)?.ok_or_else(|| wrong_type(name, "an int", value))?.extract::<i128>().ok()
        }
    };
    number.and_then(|it| it.try_into().ok()).ok_or_else(|| match number {
        Some(number @ ..0) => error(format_args!("{name}: {number} is negative")),
        _ => error(format_args!("{name}: the number does not fit in {} bits", 8 * size_of::<T>())),
    })
}

/// The value that was given for the field `name`.
pub fn given<'a>(name: &str, value: &'a Any<'_>) -> PyResult<Given<'a>> {
    let py = value.py();
    if value.is_instance_of::<PyString>() {
        return text(name, value).map(Given::from);
    }
    if let Ok(number) = value.extract::<i64>() {
        return Ok(Given::Number(number.into()));
    }
    if let Some(int) = try_int(value)? {
        return int.extract().map(Given::Number).or_else(|_| wide(name, &int));
    }
    if let Some(bytes) = try_bytes(value)? {
        return Ok(Given::Bytes(bytes.as_bytes().to_vec().into()));
    }
    let addresses = py.import(intern!(py, "ipaddress"))?;
    if value.is_instance(&addresses.getattr("IPv4Address")?)?
        || value.is_instance(&addresses.getattr("IPv6Address")?)?
    {
        return Ok(Given::Text(value.str()?.to_string().into()));
    }
    Err(wrong_type(name, "an int, a str, bytes or an IP address", value))
}

/// A number of 128 bits or more, which only a row of bytes can take.
fn wide(name: &str, int: &Any<'_>) -> PyResult<Given<'static>> {
    if int.lt(0)? {
        return Err(error(format_args!("{name}: the number is negative")));
    }
    let bits: usize = int.call_method0("bit_length")?.extract()?;
    Ok(Given::Wide(int.call_method1("to_bytes", (bits.div_ceil(8), "big"))?.extract()?))
}

/// Visits the fields of a mapping and then those of the keywords, in which `__` stands for a dot. `table`
/// is what the names belong to, if they do not say so themselves.
pub fn each_field(
    table: Option<&str>,
    mapping: Maybe<'_, '_>,
    keywords: Option<&Keywords>,
    mut visit: impl FnMut(&str, Given<'_>) -> Result<(), named::Error>,
) -> PyResult<()> {
    let mut pair = |name: Any<'_>, value: Any<'_>, is_keyword: bool| {
        let name = text("a field's name", &name)?;
        let name = if is_keyword { name.replace("__", ".").into() } else { Cow::from(name) };
        let full_name = table.map_or(Cow::from(&*name), |table| format!("{table}.{name}").into());
        visit(&name, given(&full_name, &value)?).map_err(error)
    };
    if let Some(mapping) = mapping {
        // A value's own code may change the mapping, so its items are taken first.
        let items: Vec<(Any, Any)> = match mapping.cast::<PyDict>() {
            Ok(dict) => dict.iter().collect(),
            Err(_) => {
                let wrong = |_| wrong_type("fields", "a mapping from names to values", mapping);
                mapping.cast::<PyMapping>().map_err(wrong)?.items()?.extract()?
            }
        };
        items.into_iter().try_for_each(|(name, value)| pair(name, value, false))?;
    }
    keywords.into_iter().flatten().try_for_each(|(name, value)| pair(name, value, true))
}

/// A field's value: an int, bytes, or the usual text of an address.
pub fn field_value<'py>(
    py: Python<'py>,
    field: &Field<'_>,
    value: Value<'_>,
) -> PyResult<Any<'py>> {
    match (value, field.format()) {
        (Value::Int(bits), Format::Signed) => field.signed(bits).into_bound_py_any(py),
        (Value::Int(int), _) => int.into_bound_py_any(py),
        (Value::Bytes(bytes), Format::Bytes | Format::Text) => bytes.into_bound_py_any(py),
        _ => field.display(value).to_string().into_bound_py_any(py),
    }
}

/// Each item of an iterable. A str or an int stands for itself alone.
pub fn items<T>(
    name: &str,
    value: &Any<'_>,
    read: impl Fn(&Any<'_>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    if value.is_instance_of::<PyString>() || try_int(value)?.is_some() {
        return Ok(vec![read(value)?]);
    }
    let items = value.try_iter().map_err(|_| wrong_type(name, "a list", value))?;
    items.map(|item| read(&item?)).collect()
}

/// The one of `all` that the argument `name` names.
pub fn choice<T: Copy>(
    name: &str,
    value: &Any<'_>,
    all: &[T],
    name_of: fn(T) -> &'static str,
) -> PyResult<T> {
    names::choice(name, text(name, value)?, all, name_of).map_err(error)
}

pub fn framing(value: &Any<'_>) -> PyResult<Framing> {
    choice("framing", value, Framing::ALL, Framing::name)
}

pub fn link(name: &str) -> PyResult<Link> {
    names::link(name).map_err(error)
}

pub fn opcode(dialect: ibpack::packet::DialectRef<'_>, value: &Any<'_>) -> PyResult<Opcode> {
    value::opcode(dialect, given("opcode", value)?).map_err(|cause| error(cause.within("opcode")))
}

pub fn mtu(value: &Any<'_>) -> PyResult<Mtu> {
    value::mtu(number("mtu", value)?).map_err(|cause| error(cause.within("mtu")))
}
