//! Finds the anomalous rows of a matrix.
//!
//! ```
//! use isogrove_detect::{Detector, Rows, Tally, rank};
//! use isogrove_scheduler::{Mode, Pool};
//! use ndarray::Array2;
//!
//! let mut matrix = Array2::from_shape_fn((200, 2), |(row, column)| (row % (5 + column)) as f64);
//! matrix[[17, 0]] = 60.0;
//! matrix[[3, 1]] = f64::NAN;
//!
//! let pool = Pool::new(Mode::WorkStealing, 2)?;
//! let fitted = Detector::default().fit(&Rows::scan(matrix.view(), &pool)?, &pool)?;
//! let scores = fitted.score(matrix.view(), &pool)?;
//!
//! let ranking = rank(&scores, &pool)?;
//! assert_eq!((ranking[0], ranking[199]), (17, 3));
//! assert_eq!(Tally::of(&scores, 0.6, &pool)?.unscored, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod detectors;
mod error;
mod metrics;
mod ranking;
mod rows;
mod tally;
mod threshold;

pub use detectors::{Detector, Fitted, IsolationForest};
pub use error::Error;
pub use metrics::Accuracy;
pub use ranking::rank;
pub use rows::Rows;
pub use tally::Tally;
pub use threshold::Threshold;

/// The rows in a task that does a nanosecond or two of work on each.
const LIGHT_TASK_ROWS: usize = 1 << 15;
