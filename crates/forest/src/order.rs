//! Floats as integers that sort as `f64::total_cmp` does, but compare in one cycle.

#[inline(always)]
pub(crate) fn key(value: f64) -> i64 {
    flipped(value.to_bits() as i64)
}

#[inline(always)]
pub(crate) fn value(key: i64) -> f64 {
    f64::from_bits(flipped(key) as u64)
}

#[inline(always)]
fn flipped(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}
