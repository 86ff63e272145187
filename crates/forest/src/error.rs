use isogrove_data::memory::OutOfMemory;
use isogrove_scheduler::Cancelled;

use crate::{MAX_SAMPLE, MAX_TREES};

/// Why a forest could not be grown or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The number of trees is out of range.
    #[error("the number of trees must be from 1 to {MAX_TREES}, not {0}")]
    Trees(usize),
    /// The sample size is out of range.
    #[error("the sample size must be from 2 to {MAX_SAMPLE}, not {0}")]
    Sample(usize),
    /// There is nothing to learn from.
    #[error("there are no usable rows to train on")]
    NoRows,
    /// The rows have no columns.
    #[error("there are no features to train on")]
    NoFeatures,
    /// Training met a value that is not a finite number.
    #[error("row {row}, column {column} is not a finite number; leave that row out of training")]
    NotFinite {
        /// Counted from zero.
        row: usize,
        /// Counted from zero.
        column: usize,
    },
    /// The rows to score are not as wide as the training rows.
    #[error("the forest was grown on {expected} features, but these rows have {found}")]
    Width {
        /// Features in training.
        expected: usize,
        /// Features now.
        found: usize,
    },
    /// The members to train on were chosen from a table of another length.
    #[error("the training rows were chosen among {expected} rows, but the matrix has {found}")]
    Members {
        /// Rows that the members were chosen among.
        expected: usize,
        /// Rows of the matrix.
        found: usize,
    },
    /// The buffer for the scores has the wrong length.
    #[error("{rows} rows need as many scores, but there is room for {scores}")]
    Length {
        /// Rows to score.
        rows: usize,
        /// The length of the buffer.
        scores: usize,
    },
    /// The work does not fit in memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The pool was told to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    pub(crate) fn check_width(expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Width { expected, found }) }
    }
}
