//! Path lengths in fixed point, and the score that follows from their sum.

use isogrove_data::math::{exp2, log2};

/// The expected path length in a tree of a whole sample is this many units. Rounding each leaf to
/// a unit moves a score by less than ln 2 / 2²¹, which is 3.4e-7, whatever the settings.
pub const UNITS_PER_EXPECTED_PATH: u32 = 1 << 20;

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

/// The mean path length behind each of `scores`, for trees that were grown on `sample` rows.
pub fn mean_path_lengths(scores: &[f64], sample: usize, lengths: &mut [f64]) {
    let expected = expected_path_length(sample);
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
        for (length, &score) in lengths.iter_mut().zip(scores) {
            *length = (expected * log2(score)).abs();
        }
    });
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
    fn the_longest_path_is_within_the_bound() {
        for sample in (1..3000).chain([crate::MAX_SAMPLE]) {
            let units = LeafValues::new(sample).units(crate::grow::depth_limit(sample), sample);
            assert!(units < LEAF_UNITS_BOUND, "for a sample of {sample}");
        }
    }
}
