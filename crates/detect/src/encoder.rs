//! Turns rows as they come into the finite numbers that a detector takes.

use isogrove_data::{gather, incomplete_rows, median};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::{Error, Scorer};

/// The most values that are copied at a time to have their gaps filled.
const COPIED_VALUES: usize = 1 << 19;

#[derive(Clone, Debug)]
pub(crate) struct Encoder {
    pub(crate) medians: Vec<f64>,
}

impl Encoder {
    pub(crate) fn fit(rows: ArrayView2<f64>, pool: &Pool) -> Result<Self, Error> {
        let medians = pool.map("medians", rows.columns(), |column| {
            median(&mut Vec::from_iter(column.iter().copied().filter(|value| value.is_finite())))
        })?;
        Ok(Self { medians })
    }

    /// An infinity would stretch its column's range without end, so here it is a gap.
    pub(crate) fn encode_for_training(&self, mut rows: Array2<f64>) -> Array2<f64> {
        rows.zip_mut_with(&ndarray::aview1(&self.medians), |value, &median| {
            *value = if value.is_finite() { *value } else { median };
        });
        rows
    }

    /// Copies only a matrix that is not finite.
    pub(crate) fn encode<'a>(&self, rows: ArrayView2<'a, f64>) -> CowArray<'a, f64, Ix2> {
        match incomplete_rows(rows).next() {
            Some(_) => self.encode_for_training(rows.clamp(f64::MIN, f64::MAX)).into(),
            None => rows.into(),
        }
    }
}

/// Scores `rows` as they are, and then again those that have gaps, filled. So complete rows cost no
/// extra pass and need no encoder.
pub(crate) fn score_filling<'a>(
    scorer: &dyn Scorer,
    rows: ArrayView2<f64>,
    encoder: impl Fn() -> Result<&'a Encoder, Error>,
    pool: &Pool,
) -> Result<Vec<f64>, Error> {
    let mut scores = scorer.score(rows, pool)?;
    // Without an early exit, this vectorises.
    if scores.iter().fold(false, |any, score| any | score.is_nan()) {
        let unscored = Vec::from_iter((0..scores.len()).filter(|&row| scores[row].is_nan()));
        for part in unscored.chunks(COPIED_VALUES.div_ceil(rows.ncols())) {
            let own = gather(rows, part);
            let again = scorer.score(encoder()?.encode(own.view()).view(), pool)?;
            part.iter().zip(again).for_each(|(&row, score)| scores[row] = score);
        }
    }
    Ok(scores)
}
