//! Standing in for missing values.

use isogrove_forest::unusable_rows;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, CowArray, Ix2};

use crate::Error;

/// The median of `values`, which must be numbers, or zero if there are none.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    let count = values.len();
    if count == 0 {
        return 0.0;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    let lower = below.iter().copied().max_by(f64::total_cmp);
    lower
        .filter(|_| count.is_multiple_of(2))
        .map_or(upper, |lower| lower.midpoint(upper))
}

/// The median of each column's finite values.
pub(crate) fn medians(rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
    Ok(pool.map("medians", rows.columns(), |column| {
        median(
            column
                .iter()
                .copied()
                .filter(|value| value.is_finite())
                .collect(),
        )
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
        for row in unusable_rows(rows) {
            for (value, &median) in filled.row_mut(row).iter_mut().zip(medians) {
                *value = if value.is_finite() { *value } else { median };
            }
        }
    }
    filled
}
