//! Finds the anomalous rows of a table.
//!
//! ```
//! use isogrove_detect::{IsolationForest, Model};
//!
//! let mut x = Vec::from_iter((0..200).map(|row| [f64::from(row % 5), f64::from(row % 7)]));
//! x[17] = [60.0, 3.0];
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("m.iso");
//!
//! let model = IsolationForest::new().trees(200).fit(&x)?;
//! let scores = model.score(&x)?;
//! model.save(&path)?;
//!
//! assert!(scores.iter().all(|&score| score <= scores[17]));
//! assert_eq!(Model::load(&path)?.score(&x)?, scores);
//! # Ok::<(), isogrove_detect::Error>(())
//! ```
//!
//! A [`Dataset`] is rows in memory, [`Files`], or a source of your own. [`Settings`] hold a
//! [`Detector`], and fitting them gives a [`Model`]. `docs/library.md` is the guide.

/// Builder methods, each of which sets one field.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($argument:ident: $type:ty) => $($field:tt).+ = $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $argument: $type) -> Self {
            self.$($field).+ = $value;
            self
        }
    )*};
}

mod apply;
mod built_in;
mod calendar;
mod calibration;
mod categorize;
mod centres;
mod check;
mod cutoffs;
mod detector;
pub mod detectors;
mod encoder;
mod error;
pub mod evaluation;
mod explain;
#[cfg(feature = "export")]
mod export;
pub mod extend {
    //! What a detector of your own implements.
    pub use crate::calibration::Calibration;
    pub use crate::centres::Centres;
    pub use crate::detector::{
        BatchScorer, Columns, Description, Detail, Details, Detector, Explain, HeldOut, Policy,
        Scorer,
    };
    pub use crate::rows::Rows;
}
pub mod files;
mod fit;
mod group;
mod grouping;
mod map;
mod model;
mod oddity;
mod profile;
mod quantiles;
mod ranking;
mod reason;
#[cfg(feature = "report")]
mod report;
mod rows;
mod score;
mod score_table;
mod scored;
mod settings;
mod stored;
mod summary;
mod survey;
mod thinning;
mod threshold;
mod top_k;
mod vocabulary;

use std::sync::{LazyLock, OnceLock};

pub use categorize::BestFit;
pub use check::{Check, ColumnFinding, Finding, Limits, Verdict};
pub use detectors::{
    Auto, Copula, Ensemble, ExtendedIsolationForest, FusionRp, Hbos, IsolationForest,
};
pub use error::Error;
pub use explain::Explanation;
#[cfg(feature = "export")]
pub use export::Export;
use extend::*;
pub use files::Files;
pub use fit::Detection;
pub use group::{FittedGroup, Group};
pub use isogrove_data::Dataset;
pub use isogrove_scheduler::{Mode, Pool};
pub use map::Grid;
pub use model::Model;
use quantiles::ScoreQuantiles;
pub use ranking::rank;
pub use reason::{OddValue, Reason};
#[cfg(feature = "report")]
pub use report::Report;
pub use score_table::ScoreTable;
pub use scored::Scored;
pub use settings::{Missing, Settings};
pub use summary::{Summary, SummaryBuilder};
pub use thinning::Thinning;
pub use threshold::{Cutoff, Threshold};
pub use top_k::TopK;
pub use {isogrove_data as data, isogrove_table as table, ndarray};

/// The rows in a task that does a nanosecond or two of work on each.
const LIGHT_TASK_ROWS: usize = 1 << 15;

/// Fewer than [`LIGHT_TASK_ROWS`], where that would leave workers without a task.
fn light_task_rows(rows: usize, pool: &Pool) -> usize {
    rows.div_ceil(2 * pool.workers()).clamp(LIGHT_TASK_ROWS / 16, LIGHT_TASK_ROWS)
}

/// Work stealing on every CPU, for the calls that are given no pool.
fn default_pool() -> &'static Pool {
    static POOL: LazyLock<Pool> = LazyLock::new(|| {
        let pool = Pool::builder(Mode::WorkStealing).statistics(false).build();
        pool.unwrap_or_else(|_| Pool::sequential())
    });
    &POOL
}

/// Two tasks may both make the value. One waiting for the other could stall the pool.
fn get_or_try_init<T>(
    cell: &OnceLock<T>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
