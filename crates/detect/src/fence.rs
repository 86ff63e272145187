//! Values so far beyond the training rows that no score is needed to call them unusual.
//!
//! Most detectors score a value just beyond the range as they do one a thousand ranges away, so a
//! column in the wrong unit could pass a check.

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};

use crate::{Error, LIGHT_TASK_ROWS};

/// How many times its range a value must lie beyond it. Even a heavy tail seldom gets that far.
const RANGES: f64 = 3.0;

/// The lowest and the highest value of each feature that are not far out.
#[derive(Debug)]
pub(crate) struct Fence(Vec<[f64; 2]>);

impl Fence {
    /// A constant feature has no range to measure in, and so no fence.
    pub(crate) fn around(rows: ArrayView2<f64>) -> Self {
        let ends = rows.columns().into_iter().map(|column| {
            let (low, high) =
                (column.fold(f64::MAX, |a, &b| a.min(b)), column.fold(f64::MIN, |a, &b| a.max(b)));
            let reach = if low < high { RANGES * (high - low) } else { f64::INFINITY };
            [low - reach, high + reach]
        });
        Self(ends.collect())
    }

    /// Raises the score of each row that lies outside to at least `least`. NaN stays.
    pub(crate) fn raise(
        &self,
        rows: ArrayView2<f64>,
        scores: &mut [f64],
        least: f64,
        pool: &Pool,
    ) -> Result<(), Error> {
        let tasks =
            rows.axis_chunks_iter(Axis(0), LIGHT_TASK_ROWS).zip(scores.chunks_mut(LIGHT_TASK_ROWS));
        pool.map("fence", tasks, |(rows, scores)| {
            for (row, score) in rows.rows().into_iter().zip(scores) {
                let is_outside = |(feature, &[low, high]): (usize, &[f64; 2])| {
                    (row[feature] < low) | (row[feature] > high)
                };
                if self.0.iter().enumerate().any(is_outside) && *score < least {
                    *score = least;
                }
            }
        })?;
        Ok(())
    }
}
