//! The origin and the unit of each feature.
//!
//! Values are halved before they are subtracted, because a whole difference could overflow.

use isogrove_data::order_statistic;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

/// No coordinate is larger, so that no sum of distances overflows.
pub(super) const FAR: f32 = 1e18;

/// A unit is at most this many times the ninth decile of the deviations from the median. For a
/// Gaussian that is 33 standard deviations, so only a wild value or a long tail reaches it.
const WIDEST_UNIT: f64 = 20.0;

/// What all the surveyed rows say of one feature.
pub(super) struct Spread {
    median: f64,
    /// Both are zero if fewer than two rows differ from the median, since one could be wild.
    half_range: f64,
    widest_half_unit: f64,
}

impl Spread {
    /// There is at least one value.
    pub(super) fn of(values: ArrayView1<f64>, range: [f64; 2]) -> Self {
        let mut values = Vec::from_iter((0..values.len()).map(|row| values[row]));
        let median = quantile(&mut values, 50);
        let deviations = values.iter().map(|value| (0.5 * value - 0.5 * median).abs());
        let mut deviations = Vec::from_iter(deviations.filter(|&deviation| deviation > 0.0));
        let widest_half_unit = match deviations.len() {
            0 | 1 => 0.0,
            _ => WIDEST_UNIT * quantile(&mut deviations, 90),
        };
        Self { median, half_range: half_range(range), widest_half_unit }
    }
}

/// It rounds down, so is never the highest of several values.
fn quantile(values: &mut [f64], percent: usize) -> f64 {
    order_statistic(values, (values.len() - 1) * percent / 100)
}

fn half_range([low, high]: [f64; 2]) -> f64 {
    0.5 * high - 0.5 * low
}

/// Turns a feature's values into coordinates.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Column {
    centre: f64,
    /// Zero for a feature that is constant, and so has no unit.
    half_unit: f64,
}

impl Column {
    /// The unit is the `trusted` range, or that of all the surveyed values if it is empty.
    pub(super) fn new(spread: &Spread, trusted: [f64; 2]) -> Self {
        let half_range = Some(half_range(trusted)).filter(|&half| half > 0.0);
        Self {
            centre: spread.median,
            half_unit: (half_range.unwrap_or(spread.half_range)).min(spread.widest_half_unit),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.centre.is_finite() && self.half_unit.is_finite() && self.half_unit >= 0.0
    }

    /// It is rounded only after the origin and the unit are gone, so neither decides how.
    #[inline(always)]
    pub(super) fn coordinate(&self, value: f64) -> f32 {
        let half = 0.5 * value - 0.5 * self.centre;
        let exact = if self.half_unit > 0.0 {
            half / self.half_unit
        } else if half == 0.0 {
            0.0
        } else {
            // Any change counts as a whole range, as a rare flag's would, and a wild one as more.
            libm::cbrt(2.0 * half.abs()).max(1.0).copysign(half)
        };
        (exact as f32).clamp(-FAR, FAR)
    }
}
