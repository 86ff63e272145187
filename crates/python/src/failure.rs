use isogrove_detect::{Error, table};
use pyo3::PyErr;
use pyo3::exceptions::{PyFileExistsError, PyMemoryError, PyValueError};

/// The exception that Python's users expect for `error`.
pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Io(cause) | Error::TemporaryFile(cause) => cause.into(),
        Error::Table(table::Error::Write { cause, .. }) => {
            std::io::Error::new(cause.kind(), message).into()
        }
        Error::Weights(_) => PyValueError::new_err(format!("sample_weight: {message}")),
        Error::OutOfMemory(_) => PyMemoryError::new_err(message),
        Error::WouldReplace(_) => PyFileExistsError::new_err(message),
        Error::NotCells => {
            PyValueError::new_err(message + "; if each row is one entity, set entities=True")
        }
        Error::NoSample => PyValueError::new_err(message + "; fit it with updatable=True"),
        Error::Table(table::Error::Read {
            fault: table::ReadFault::AmbiguousDate { .. }, ..
        }) => PyValueError::new_err(
            message + "; convert the column to dates, or give AutoDetector a date_order",
        ),
        _ => PyValueError::new_err(message),
    }
}
