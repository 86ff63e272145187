//! Standing in for missing values.

use isogrove_data::incomplete_rows;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::rows::gather;
use crate::{Error, Fitted};

/// The median of `values`, which must be numbers, or zero if there are none.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    let count = values.len();
    if count == 0 {
        return 0.0;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    let lower = below.iter().copied().max_by(f64::total_cmp);
    lower.filter(|_| count.is_multiple_of(2)).map_or(upper, |lower| lower.midpoint(upper))
}

/// The median of each column's finite values.
pub(crate) fn medians(rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
    Ok(pool.map("medians", rows.columns(), |column| {
        median(column.iter().copied().filter(|value| value.is_finite()).collect())
    })?)
}

/// `rows` with `medians`, if there are any, in place of the values that are not finite. It copies
/// only a matrix that has such values.
pub(crate) fn filled<'a>(
    rows: ArrayView2<'a, f64>,
    medians: Option<&[f64]>,
) -> CowArray<'a, f64, Ix2> {
    let mut filled = CowArray::from(rows);
    if let Some(medians) = medians {
        for row in incomplete_rows(rows) {
            for (value, &median) in filled.row_mut(row).iter_mut().zip(medians) {
                *value = if value.is_finite() { *value } else { median };
            }
        }
    }
    filled
}

/// `rows`, with their own medians in their gaps.
pub(crate) fn fill_from_own(rows: Array2<f64>) -> Result<Array2<f64>, Error> {
    let medians = medians(rows.view(), &Pool::sequential())?;
    Ok(filled(rows.view(), Some(&medians)).into_owned())
}

/// Scores `rows` as they are, and then again those that have gaps, filled. So clean rows cost no
/// extra pass, and no more than a few rows are copied at a time. An infinity is no gap: it
/// counts as the farthest number.
pub(crate) fn score_filling<'a>(
    fitted: &Fitted,
    rows: ArrayView2<f64>,
    medians: impl Fn() -> Result<&'a [f64], Error>,
    pool: &Pool,
) -> Result<Vec<f64>, Error> {
    const COPIED_VALUES: usize = 1 << 19;
    let mut scores = fitted.score(rows, pool)?;
    // Without an early exit, this vectorises.
    if scores.iter().fold(false, |any, score| any | score.is_nan()) {
        let unscored = Vec::from_iter((0..scores.len()).filter(|&row| scores[row].is_nan()));
        for part in unscored.chunks(COPIED_VALUES.div_ceil(rows.ncols())) {
            let mut own = gather(rows, part.iter().copied());
            own.mapv_inplace(|value| value.clamp(f64::MIN, f64::MAX));
            let again = fitted.score(filled(own.view(), Some(medians()?)).view(), pool)?;
            part.iter().zip(again).for_each(|(&row, score)| scores[row] = score);
        }
    }
    Ok(scores)
}
