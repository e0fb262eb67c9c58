//! From the crates' errors to Python's exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyRuntimeError, PyValueError};

/// For a wrong argument.
pub fn value_error(error: anyhow::Error) -> PyErr {
    PyValueError::new_err(format!("{error:#}"))
}

/// For any other failure. An exception that came from Python, such as that of Ctrl-C, goes back as it was.
pub fn runtime_error(error: anyhow::Error) -> PyErr {
    error.downcast().unwrap_or_else(|error| PyRuntimeError::new_err(format!("{error:#}")))
}
