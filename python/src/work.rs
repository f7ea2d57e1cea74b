//! Work requests and completions, which are data classes in Python.

use ibpack::rc::{Completion, Status, Work};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::convert::{self, Any};
use crate::error::{error, wrong_type};

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE
        .get_or_try_init(py, || py.import("ibpack._work").map(Bound::unbind))?
        .bind(py)
        .getattr(name)
}

fn make<'py>(py: Python<'py>, name: &str, fields: impl PyCallArgs<'py>) -> PyResult<Any<'py>> {
    class(py, name)?.call1(fields)
}

/// An instance of one of the data classes.
struct Record<'a, 'py>(&'a Any<'py>);

impl Record<'_, '_> {
    fn is(&self, name: &str) -> PyResult<bool> {
        self.0.is_instance(&class(self.0.py(), name)?)
    }

    fn number<T: TryFrom<i128>>(&self, name: &str) -> PyResult<T> {
        convert::number(name, &self.0.getattr(name)?)
    }

    fn immediate(&self) -> PyResult<Option<u32>> {
        let is_there = !self.0.getattr("immediate")?.is_none();
        is_there.then(|| self.number("immediate")).transpose()
    }

    fn data<T: for<'a> From<&'a [u8]>>(&self) -> PyResult<T> {
        Ok(convert::bytes("data", &self.0.getattr("data")?)?.as_bytes().into())
    }
}

pub fn read_work(value: &Any<'_>) -> PyResult<Work> {
    let it = Record(value);
    let va = || it.number("va");
    let r_key = || it.number("r_key");
    Ok(if it.is("Send")? {
        Work::Send { data: it.data()?, immediate: it.immediate()? }
    } else if it.is("Write")? {
        Work::Write { va: va()?, r_key: r_key()?, data: it.data()?, immediate: it.immediate()? }
    } else if it.is("Read")? {
        Work::Read { va: va()?, r_key: r_key()?, len: it.number("length")? }
    } else if it.is("CompareSwap")? {
        let compare = it.number("compare")?;
        Work::CompareSwap { va: va()?, r_key: r_key()?, compare, swap: it.number("swap")? }
    } else if it.is("FetchAdd")? {
        Work::FetchAdd { va: va()?, r_key: r_key()?, add: it.number("add")? }
    } else if it.is("SendWithInvalidate")? {
        Work::SendWithInvalidate { data: it.data()?, r_key: r_key()? }
    } else if it.is("Flush")? {
        Work::Flush { va: va()?, r_key: r_key()?, len: it.number("length")? }
    } else if it.is("AtomicWrite")? {
        let wrong = |data: Vec<u8>| error(format_args!("data: takes 8 bytes, not {}", data.len()));
        let data = it.data::<Vec<u8>>()?.try_into().map_err(wrong)?;
        Work::AtomicWrite { va: va()?, r_key: r_key()?, data }
    } else {
        return Err(wrong_type("work", "a work request, such as rc.Send or rc.Write", value));
    })
}

pub fn write_work<'py>(py: Python<'py>, work: &Work) -> PyResult<Any<'py>> {
    match work {
        Work::Send { data, immediate } => make(py, "Send", (&**data, immediate)),
        Work::SendWithInvalidate { data, r_key } => {
            make(py, "SendWithInvalidate", (&**data, r_key))
        }
        Work::Write { va, r_key, data, immediate } => {
            make(py, "Write", (va, r_key, &**data, immediate))
        }
        Work::Read { va, r_key, len } => make(py, "Read", (va, r_key, len)),
        Work::CompareSwap { va, r_key, compare, swap } => {
            make(py, "CompareSwap", (va, r_key, compare, swap))
        }
        Work::FetchAdd { va, r_key, add } => make(py, "FetchAdd", (va, r_key, add)),
        Work::Flush { va, r_key, len } => make(py, "Flush", (va, r_key, len)),
        Work::AtomicWrite { va, r_key, data } => make(py, "AtomicWrite", (va, r_key, data)),
        _ => Err(error(format_args!("Python has no class for {:?}", work.operation()))),
    }
}

pub fn read_completion(value: &Any<'_>) -> PyResult<Completion> {
    let it = Record(value);
    if !it.is("Completion")? {
        return Err(wrong_type("completion", "an rc.Completion", value));
    }
    Ok(Completion {
        id: it.number("id")?,
        status: Status(it.number("status")?),
        len: it.number("length")?,
        immediate: it.immediate()?,
        data: it.data()?,
    })
}

pub fn write_completion(py: Python<'_>, it: Completion) -> PyResult<Any<'_>> {
    make(py, "Completion", (it.id, it.status.0, it.len, it.immediate, it.data))
}
