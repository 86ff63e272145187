use ndarray::ArrayView2;

/// The rows that hold a value that is not finite, in order.
#[inline(always)]
pub fn unusable_rows(rows: ArrayView2<'_, f64>) -> impl Iterator<Item = usize> {
    let clean = rows.as_slice_memory_order().is_some_and(all_finite);
    let suspects = if clean { 0 } else { rows.nrows() };
    (0..suspects).filter(move |&row| !rows.row(row).iter().all(|value| value.is_finite()))
}

#[inline(always)]
fn all_finite(values: &[f64]) -> bool {
    // Only an exponent of all ones carries into the sign bit. There is no early exit, so that the
    // loop vectorises.
    let exponent = f64::INFINITY.to_bits();
    let mut carries = 0;
    for value in values {
        carries |= (value.to_bits() & exponent) + f64::MIN_POSITIVE.to_bits();
    }
    carries >> 63 == 0
}
