//! The isolation forest of Liu, Ting and Zhou (ICDM 2008): grow trees, score rows.
//!
//! ```
//! use isogrove_forest::{Forest, Params, Population};
//! use isogrove_scheduler::Pool;
//! use ndarray::Array2;
//!
//! let mut rows = Array2::from_shape_fn((500, 2), |(row, column)| ((row * (column + 3)) % 17) as f64);
//! rows[[123, 0]] = 90.0;
//!
//! let pool = Pool::sequential();
//! let params = Params { sample: 500, ..Params::default() };
//! let forest = Forest::grow(Population::all(rows.view()), params, &pool)?;
//! let scores = forest.score(rows.view(), &pool)?;
//!
//! assert!(scores.iter().all(|&score| score <= scores[123]));
//! # Ok::<(), isogrove_forest::Error>(())
//! ```
//!
//! Path lengths are summed as integers, so a score has the same bits in every scheduling mode, at
//! every worker count and on every [`Kernel`].

mod error;
pub mod extended;
mod features;
mod forest;
mod grow;
mod kernel;
mod order;
mod path;
mod score;
mod shapley;
mod sliced;
mod sparse;
mod stored;
mod tree;
mod walk;

pub use error::Error;
pub use forest::{Forest, MAX_SAMPLE, MAX_TREES, Params};
pub use isogrove_data::simd::InstructionSet;
pub use isogrove_data::{Members, Population, Sparse, Weights};
pub use kernel::Kernel;
pub use path::{UNITS_PER_EXPECTED_PATH, expected_path_length, mean_path_lengths};
pub use tree::{Node, Tree};
