//! The one form in which rows reach a detector: a [`Dataset`] has a [`Schema`], and gives its rows in
//! [`Block`]s. Here too are the sampling, statistics and memory guard that all detectors share.

mod block;
mod dataset;
mod levels;
pub mod math;
mod matrix;
pub mod memory;
mod population;
pub mod random;
mod schema;
pub mod simd;
mod sparse;
mod stats;
mod text;
mod values;
mod weights;

pub use block::{Block, CellText, INVALID, is_invalid};
pub use dataset::{BoxError, Dataset, InMemory, Visit, Weighted};
pub use levels::level_id;
pub use matrix::{Value, gather, gather_on, incomplete_rows, incomplete_rows_on};
pub use population::{Members, Population, Strata};
pub use random::draw_members;
pub use schema::{Column, DateOrder, Kind, Notation, Schema};
pub use sparse::{Sparse, SparseError};
pub use stats::{EMPTY_RANGE, column_ranges, cover, median, merge_ranges, order_statistic};
pub use text::{TextColumn, excerpt, listed, printable};
pub use values::Values;
pub use weights::{InvalidWeights, Weights};
