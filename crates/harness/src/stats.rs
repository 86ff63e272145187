//! Medians, their ratios, and percentile bootstrap intervals for both (Efron 1979).

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// With fewer runs, not even the least and greatest enclose the median with 95% confidence.
pub const LEAST_RUNS: usize = 6;
const RESAMPLES: usize = 1000;
/// The resamples left out at each end of a 95% interval.
const TAIL: usize = RESAMPLES / 40;

/// A figure and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// From the samples as they are.
    pub value: f64,
    /// With 95% confidence. None for fewer than [`LEAST_RUNS`] samples.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The median of `samples`, which must not be empty.
    pub fn median(samples: &[u64]) -> Self {
        let runs = samples.len();
        Self::bootstrap(median(samples.to_vec()), runs, |rng| median_at(samples, &draw(runs, rng)))
    }

    /// The ratio of two medians, where equal positions were measured in the same round. Rounds are
    /// resampled whole, so that drift which slows both does not widen the interval.
    pub fn paired_ratio(above: &[u64], below: &[u64]) -> Self {
        let runs = above.len().min(below.len());
        Self::bootstrap(median(above.to_vec()) / median(below.to_vec()), runs, |rng| {
            let rounds = draw(runs, rng);
            median_at(above, &rounds) / median_at(below, &rounds)
        })
    }

    /// The ratio of the medians of two separate runs.
    pub fn ratio(above: &[u64], below: &[u64]) -> Self {
        let runs = above.len().min(below.len());
        Self::bootstrap(median(above.to_vec()) / median(below.to_vec()), runs, |rng| {
            median_at(above, &draw(above.len(), rng)) / median_at(below, &draw(below.len(), rng))
        })
    }

    fn bootstrap(value: f64, runs: usize, mut resample: impl FnMut(&mut Pcg64Mcg) -> f64) -> Self {
        let interval = (runs >= LEAST_RUNS).then(|| {
            // Seeded, so that the same results give the same report.
            let mut rng = Pcg64Mcg::seed_from_u64(0);
            let mut values = Vec::from_iter((0..RESAMPLES).map(|_| resample(&mut rng)));
            values.sort_by(f64::total_cmp);
            [values[TAIL], values[RESAMPLES - 1 - TAIL]]
        });
        Self { value, interval }
    }

    /// The figure and its interval, times a positive `factor`.
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            interval: self.interval.map(|ends| ends.map(|end| end * factor)),
        }
    }

    /// Half the interval's width, as a share of the figure.
    pub fn uncertainty(&self) -> Option<f64> {
        self.interval.map(|[low, high]| (high - low) / (2.0 * self.value))
    }

    /// Whether the whole interval lies above `bound`.
    pub fn is_surely_above(&self, bound: f64) -> bool {
        self.interval.is_some_and(|[low, _]| low > bound)
    }

    /// Whether the whole interval lies below `bound`.
    pub fn is_surely_below(&self, bound: f64) -> bool {
        self.interval.is_some_and(|[_, high]| high < bound)
    }
}

fn draw(runs: usize, rng: &mut Pcg64Mcg) -> Vec<usize> {
    (0..runs).map(|_| rng.random_range(0..runs)).collect()
}

fn median_at(samples: &[u64], positions: &[usize]) -> f64 {
    median(positions.iter().map(|&at| samples[at]).collect())
}

/// NaN if there are no samples.
pub(crate) fn median(mut samples: Vec<u64>) -> f64 {
    let count = samples.len();
    if count == 0 {
        return f64::NAN;
    }
    let (lower, &mut upper, _) = samples.select_nth_unstable(count / 2);
    match lower.iter().max() {
        Some(&lower) if count.is_multiple_of(2) => f64::midpoint(lower as f64, upper as f64),
        _ => upper as f64,
    }
}

/// How many samples have a modified z-score above 3.5 (Iglewicz and Hoaglin 1993), and are also a
/// tenth away from the median: in a very steady series the score alone flags harmless samples.
pub(crate) fn outliers(samples: &[u64]) -> usize {
    /// The median absolute deviation of a normal distribution, in standard deviations.
    const MAD: f64 = 0.6745;
    let middle = median(samples.to_vec());
    let deviations = Vec::from_iter(samples.iter().map(|&sample| sample.abs_diff(middle as u64)));
    let limit = (3.5 * median(deviations.clone()) / MAD).max(0.1 * middle);
    deviations.iter().filter(|&&deviation| deviation as f64 > limit).count()
}

/// The serial fraction that would explain `speedup` on `workers` (Karp and Flatt 1990).
pub(crate) fn karp_flatt(speedup: f64, workers: usize) -> f64 {
    let share = 1.0 / workers as f64;
    (1.0 / speedup - share) / (1.0 - share)
}
