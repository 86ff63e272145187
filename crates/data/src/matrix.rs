//! Dense matrices: finding their incomplete rows, and copying rows out of them.

use std::ops::Add;

use fearless_simd::{Level, dispatch};
use isogrove_scheduler::{Cancelled, Pool};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::simd::prefetch_row;

/// A float that widens to `f64` exactly.
pub trait Value:
    Copy + Default + PartialEq + Add<Output = Self> + Into<f64> + Send + Sync + 'static
{
}

impl Value for f32 {}
impl Value for f64 {}

/// The rows that hold a value that is not finite, in order.
#[inline(always)]
pub fn incomplete_rows<T: Value>(rows: ArrayView2<'_, T>) -> impl Iterator<Item = usize> {
    let is_clean = match rows.as_slice_memory_order() {
        Some(values) => all_finite(values),
        None => has_finite_columns(rows),
    };
    let suspects = if is_clean { 0 } else { rows.nrows() };
    (0..suspects).filter(move |&row| !rows.row(row).iter().all(|&value| value.into().is_finite()))
}

/// [`incomplete_rows`], on the workers of `pool`.
pub fn incomplete_rows_on<T: Value>(
    rows: ArrayView2<T>,
    pool: &Pool,
) -> Result<Vec<usize>, Cancelled> {
    let task_rows = rows_holding(1 << 17, rows);
    let tasks = rows.axis_chunks_iter(Axis(0), task_rows).enumerate();
    let found = pool.map("scan", tasks, |(task, rows)| {
        let incomplete = dispatch!(Level::new(), _ => incomplete_rows(rows));
        Vec::from_iter(incomplete.map(|row| task * task_rows + row))
    })?;
    Ok(found.concat())
}

/// Only a block of a column-major matrix is quick to tell; any other is not vouched for.
#[inline(always)]
fn has_finite_columns<T: Value>(rows: ArrayView2<T>) -> bool {
    for column in rows.columns() {
        match column.as_slice() {
            Some(values) if all_finite(values) => {}
            _ => return false,
        }
    }
    true
}

#[inline(always)]
fn all_finite<T: Value>(values: &[T]) -> bool {
    // Only an exponent of all ones carries into the sign bit. There is no early exit, so that the
    // loop vectorises.
    let exponent = f64::INFINITY.to_bits();
    let mut carries = 0;
    for &value in values {
        carries |= (value.into().to_bits() & exponent) + f64::MIN_POSITIVE.to_bits();
    }
    carries >> 63 == 0
}

/// A row-major copy of `rows` of `matrix`.
pub fn gather<T: Value>(matrix: ArrayView2<T>, rows: &[usize]) -> Array2<f64> {
    let mut copy = Array2::zeros((rows.len(), matrix.ncols()));
    copy_rows(matrix, rows, copy.view_mut());
    copy
}

/// [`gather`], on the workers of `pool`. Most of the time goes to new pages, which they share.
pub fn gather_on<T: Value>(
    matrix: ArrayView2<T>,
    rows: &[usize],
    pool: &Pool,
) -> Result<Array2<f64>, Cancelled> {
    let mut copy = Array2::zeros((rows.len(), matrix.ncols()));
    let task_rows = rows_holding(1 << 16, matrix);
    let tasks = rows.chunks(task_rows).zip(copy.axis_chunks_iter_mut(Axis(0), task_rows));
    pool.map("copy", tasks, |(rows, copy)| copy_rows(matrix, rows, copy))?;
    Ok(copy)
}

pub(crate) fn copy_rows<T: Value>(matrix: ArrayView2<T>, rows: &[usize], copy: ArrayViewMut2<f64>) {
    const AHEAD: usize = 16;
    let places = copy.into_slice().expect("the copy is row-major");
    for (index, places) in places.chunks_exact_mut(matrix.ncols().max(1)).enumerate() {
        if let Some(&later) = rows.get(index + AHEAD) {
            prefetch_row(matrix, later);
        }
        let row = matrix.row(rows[index]);
        match row.as_slice() {
            Some(row) => places.iter_mut().zip(row).for_each(|(to, &from)| *to = from.into()),
            None => places.iter_mut().zip(0..).for_each(|(to, at)| *to = row[at].into()),
        }
    }
}

/// How many rows of `matrix` hold `values` values between them; at least one.
pub(crate) fn rows_holding<T>(values: usize, matrix: ArrayView2<T>) -> usize {
    values.div_ceil(matrix.ncols().max(1))
}
