use isogrove_detect::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};

/// The exception for `error`, which names settings as the command line spells them.
pub fn exception(error: Error) -> PyErr {
    PyValueError::new_err(match error {
        Error::Io(error) | Error::Spool(error) => return error.into(),
        Error::OutOfMemory { .. } => return PyMemoryError::new_err(error.to_string()),
        Error::Setting { option, rule, value } => {
            format!("{} must be {}, not {value}", option.replace('-', "_"), rule.replace("--", ""))
        }
        Error::NotAPair(features) => format!("a copula needs exactly two features, not {features}"),
        Error::Constant { feature, .. } | Error::NotACount { feature, .. } => {
            format!("column {feature}: {error}")
        }
        _ => error.to_string().replace("--", ""),
    })
}
