//! The sample of training rows that a model keeps.

use isogrove_forest::draw_members;
use ndarray::{Array2, ArrayView2, Axis, concatenate};

use crate::rows::gather;
use crate::{Detector, Error};

/// Bounds a reservoir to 32 MB, where that leaves [`LEAST_ROWS`].
const MOST_VALUES: usize = 1 << 22;
const LEAST_ROWS: usize = 1024;

/// How many rows of `features` values a model keeps for each group.
pub(crate) fn capacity(detector: &Detector, features: usize) -> usize {
    detector
        .rows_to_keep()
        .min(MOST_VALUES / features)
        .max(LEAST_ROWS)
}

/// Given `kept`, a uniform sample of `seen` rows, returns a uniform sample of those rows and `added`
/// more, in their order. The *i*th added row is `matrix`'s row `row(i)`.
pub(crate) fn extended(
    kept: ArrayView2<f64>,
    seen: u64,
    matrix: ArrayView2<f64>,
    added: usize,
    row: impl Fn(usize) -> usize,
    detector: &Detector,
) -> Result<Array2<f64>, Error> {
    let total = usize::try_from(seen)
        .ok()
        .and_then(|seen| seen.checked_add(added));
    let total = total.ok_or_else(|| Error::Damaged("it has seen impossibly many rows".into()))?;
    let (seed, purpose) = (detector.seed(), (total as u64).wrapping_mul(2));

    // Draw as though every row were still at hand. The earlier rows that this asks for are a uniform
    // sample of them, and so is any uniform choice of as many from those that were kept.
    let drawn = draw_members(capacity(detector, matrix.ncols()), total, seed, purpose);
    let (earlier, later) = drawn.split_at(drawn.partition_point(|&member| member < total - added));
    let earlier = gather(
        kept,
        draw_members(earlier.len(), kept.nrows(), seed, purpose + 1).into_iter(),
    );
    let later = gather(
        matrix,
        later.iter().map(|member| row(member - (total - added))),
    );
    Ok(concatenate![Axis(0), earlier, later])
}
