//! The types that values come in, and the search for those that are not finite.

use ndarray::ArrayView2;

/// A float that widens to `f64` exactly.
pub trait Value: Copy + PartialEq + Into<f64> + Send + Sync {
    /// The same rows, if they need no widening.
    fn as_wide(rows: ArrayView2<'_, Self>) -> Option<ArrayView2<'_, f64>>;
}

impl Value for f32 {
    fn as_wide(_: ArrayView2<'_, Self>) -> Option<ArrayView2<'_, f64>> {
        None
    }
}

impl Value for f64 {
    fn as_wide(rows: ArrayView2<'_, Self>) -> Option<ArrayView2<'_, f64>> {
        Some(rows)
    }
}

/// The rows that hold a value that is not finite, in order.
#[inline(always)]
pub fn unusable_rows<T: Value>(rows: ArrayView2<'_, T>) -> impl Iterator<Item = usize> {
    let is_clean = match rows.as_slice_memory_order() {
        Some(values) => all_finite(values),
        None => has_finite_columns(rows),
    };
    let suspects = if is_clean { 0 } else { rows.nrows() };
    (0..suspects).filter(move |&row| !rows.row(row).iter().all(|&value| value.into().is_finite()))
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
