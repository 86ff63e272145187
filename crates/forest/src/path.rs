//! Path lengths in fixed point, and the score that follows from their sum.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

/// The expected path length in a tree of a whole sample is this many units. Rounding each leaf to
/// a unit moves a score by less than ln 2 / 2²¹, which is 3.4e-7, whatever the settings.
const UNITS_PER_EXPECTED_PATH: u32 = 1 << 20;

/// No leaf is worth this much: a path is never four times the expected one.
pub(crate) const LEAF_UNITS_BOUND: u32 = 4 * UNITS_PER_EXPECTED_PATH;

/// The paper's c(n): the mean depth at which one of `rows` rows ends up alone in a random tree.
///
/// ```
/// use isogrove_forest::expected_path_length;
///
/// assert_eq!(expected_path_length(2), 1.0);
/// assert!((expected_path_length(256) - 10.244771).abs() < 1e-6);
/// ```
pub fn expected_path_length(rows: usize) -> f64 {
    const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;
    match rows {
        0 | 1 => 0.0,
        2 => 1.0,
        _ => {
            let others = (rows - 1) as f64;
            2.0 * (libm::log(others) + EULER_GAMMA) - 2.0 * others / rows as f64
        }
    }
}

/// What one step down a tree of `sample` rows, two or more, is worth.
pub(crate) fn units_per_step(sample: usize) -> f64 {
    f64::from(UNITS_PER_EXPECTED_PATH) / expected_path_length(sample)
}

/// Values the leaves of trees that were grown on samples of one size.
pub(crate) struct LeafValues {
    /// c(n) for the small nodes, which are nearly all of them.
    expected: Vec<f64>,
    expected_for_sample: f64,
}

impl LeafValues {
    pub(crate) fn new(sample: usize) -> Self {
        Self {
            expected: (0..=sample.min(1024)).map(expected_path_length).collect(),
            expected_for_sample: expected_path_length(sample),
        }
    }

    /// The path length of a leaf that holds `rows` rows at `depth`, in units.
    pub(crate) fn units(&self, depth: u32, rows: usize) -> u32 {
        if self.expected_for_sample == 0.0 {
            // A lone training row is neither odd nor typical.
            return UNITS_PER_EXPECTED_PATH;
        }
        let below = self.expected.get(rows).copied();
        let path = f64::from(depth) + below.unwrap_or_else(|| expected_path_length(rows));
        (path / self.expected_for_sample * f64::from(UNITS_PER_EXPECTED_PATH) + 0.5) as u32
    }
}

/// Replaces each sum of units over `trees` trees with its score, 2^(-mean path / c).
///
/// The sums are whole numbers below 2⁵³, which an `f64` holds exactly.
#[inline(always)]
pub(crate) fn sums_to_scores(sums: &mut [f64], trees: usize) {
    let expected_sum = trees as f64 * f64::from(UNITS_PER_EXPECTED_PATH);
    for sum in sums {
        *sum = exp2(-*sum / expected_sum);
    }
}

/// 2^x for moderate x, to 1e-14. A library's version would not vectorise, and its last bits could
/// differ between platforms; this one uses only operations that IEEE 754 defines exactly.
#[inline(always)]
fn exp2(x: f64) -> f64 {
    /// Adding this leaves the nearest integer in the low bits of the sum.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const TAYLOR: [f64; 12] = {
        let mut terms = [1.0; 12];
        let mut power = 1;
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f64;
            power += 1;
        }
        terms
    };
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let power = TAYLOR.iter().rfold(0.0, |sum, term| sum * fraction + term);
    power * f64::from_bits((rounded.to_bits() << 52).wrapping_add(1f64.to_bits()))
}

/// The mean path length behind each of `scores`, for trees that were grown on `sample` rows.
pub fn mean_path_lengths(scores: &[f64], sample: usize, lengths: &mut [f64]) {
    let expected = expected_path_length(sample);
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
        for (length, &score) in lengths.iter_mut().zip(scores) {
            *length = (expected * log2(score)).abs();
        }
    });
}

/// The inverse of [`exp2`], for the same reasons. NaN stays NaN.
#[inline(always)]
fn log2(x: f64) -> f64 {
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let z = (near_one - 1.0) / (near_one + 1.0);
    let series = (0..8).rfold(0.0, |sum, term| sum * z * z + 1.0 / f64::from(2 * term + 1));
    f64::from(exponent as i32) + 2.0 / LN_2 * z * series + 0.0 * x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expected_path_length_matches_scikit_learn() {
        // From sklearn.ensemble._iforest._average_path_length.
        let reference = [
            (0, 0.0),
            (1, 0.0),
            (2, 1.0),
            (3, 1.207_392_357_589_623),
            (256, 10.244_770_920_119_917),
        ];
        for (rows, length) in reference {
            assert!((expected_path_length(rows) - length).abs() < 1e-14);
        }
    }

    #[test]
    fn exp2_is_accurate_and_exact_at_integers() {
        for step in 0..=40_000 {
            let x = -f64::from(step) / 10_000.0;
            assert!((exp2(x) / x.exp2() - 1.0).abs() < 1e-14, "at {x}");
        }
        assert_eq!([0.0, -1.0, -2.0].map(exp2), [1.0, 0.5, 0.25]);
    }

    #[test]
    fn log2_is_accurate() {
        for step in 1..=40_000 {
            let x = f64::from(step) / 40_000.0;
            assert!((log2(x) - x.log2()).abs() < 1e-13, "at {x}");
        }
        assert!(log2(f64::NAN).is_nan() && log2(-f64::NAN).is_nan());
    }

    #[test]
    fn the_longest_path_is_within_the_bound() {
        for sample in (1..3000).chain([crate::MAX_SAMPLE]) {
            let units = LeafValues::new(sample).units(crate::grow::depth_limit(sample), sample);
            assert!(units < LEAF_UNITS_BOUND, "for a sample of {sample}");
        }
    }
}
