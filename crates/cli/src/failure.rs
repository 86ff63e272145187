//! How a run that failed ends.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::advice;

/// The options are wrong, whatever the files hold.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

impl UsageError {
    pub fn from_error(error: impl Into<anyhow::Error>) -> Self {
        Self(advice::message(&error.into()))
    }
}

/// Prints the one message, and gives the exit status: 2 for a wrong call, and otherwise 1.
pub fn report(error: &anyhow::Error) -> ExitCode {
    let of_table = match error.downcast_ref() {
        Some(isogrove_detect::Error::Table(error)) => Some(error),
        _ => error.downcast_ref::<isogrove_table::Error>(),
    };
    let io_kind = error.downcast_ref().map(io::Error::kind);
    if io_kind == Some(io::ErrorKind::BrokenPipe) || of_table.is_some_and(|e| e.is_closed_pipe()) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {}", advice::message(error));
    let wrong_call = error.is::<UsageError>() || of_table.is_some_and(|e| e.is_wrong_call());
    ExitCode::from(if wrong_call { 2 } else { 1 })
}
