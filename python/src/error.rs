//! Turns the library's errors into `ibpack.Error`.

use std::fmt::Display;

use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(ibpack._types, Error);
import_exception!(ibpack._types, WrongTypeError);
import_exception!(ibpack._types, NothingComparedError);
import_exception!(ibpack._types, MissingKeyError);
import_exception!(ibpack._types, MissingAttributeError);

pub fn error(cause: impl Display) -> PyErr {
    Error::new_err(cause.to_string())
}

pub fn wrong_type(name: &str, wanted: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let found = value.get_type().name().map_or("?".into(), |name| name.to_string());
    WrongTypeError::new_err(format!("{name}: takes {wanted}, not {found}"))
}
