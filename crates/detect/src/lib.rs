//! Finds the anomalous rows of a matrix.
//!
//! A [`Detector`] is a method with its settings. Fitting it gives a [`Judge`], which scores and
//! flags rows, by category if there are any. A [`Model`] is a judge that also remembers its columns
//! and a sample of its training rows, so that it can be saved, updated, explained and mapped.
//!
//! ```
//! use isogrove_detect::{Judge, Model, Rows, Schema, Settings};
//! use isogrove_scheduler::{Mode, Pool};
//! use ndarray::{Array2, array};
//!
//! let mut matrix = Array2::from_shape_fn((200, 2), |(row, column)| (row % (5 + column)) as f64);
//! matrix[[17, 0]] = 60.0;
//! matrix[[3, 1]] = f64::NAN;
//!
//! let pool = Pool::new(Mode::WorkStealing, 2)?;
//! let rows = Rows::scan(matrix.view(), &pool)?;
//! let found = Judge::detect(Settings::default(), &rows, None, &pool)?;
//! assert_eq!((found.ranking[0], found.ranking[199]), (17, 3));
//!
//! let saved = Model::new(found.judge, Schema::unnamed(2), &rows, None)?.to_bytes();
//! let model = Model::from_reader(&saved[..])?;
//! let scored = model.judge().score(array![[2.0, 3.0], [55.0, 0.0]].view(), None, &pool)?;
//! assert!(!scored.is_flagged(0) && scored.is_flagged(1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calibration;
mod categories;
mod categorize;
mod centres;
mod check;
mod detectors;
mod draft;
mod error;
mod explain;
mod fence;
mod file;
mod judge;
mod map;
mod medians;
mod metrics;
mod model;
mod ranking;
mod reservoir;
mod rows;
mod scale;
mod source;
mod spool;
mod tally;
mod thinning;
mod threshold;

pub use categories::Categories;
pub use categorize::BestFit;
pub use check::{Check, Finding, Limits, Verdict};
pub use detectors::*;
pub use draft::Draft;
pub use error::Error;
pub use explain::{Explainer, Explanation};
pub use file::FORMAT_VERSION;
pub use isogrove_data::Value;
#[cfg(target_os = "linux")]
pub use isogrove_data::memory::HugePages;
pub use judge::{Detection, Expert, Group, Judge, LEAST_CATEGORY_ROWS, Scored, Settings};
pub use map::{Grid, MAX_RESOLUTION};
pub use metrics::{Accuracy, Curves};
pub use model::{Column, Model, Schema};
pub use ranking::rank;
pub use rows::Rows;
pub use scale::Scale;
pub use source::{Source, Visit};
pub use tally::{Figures, Tally};
pub use thinning::Thinning;
pub use threshold::Threshold;

/// The rows in a task that does a nanosecond or two of work on each.
const LIGHT_TASK_ROWS: usize = 1 << 15;

/// Two tasks may both make the value. One waiting for the other could stall the pool.
fn get_or_try_init<T>(
    cell: &std::sync::OnceLock<T>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
