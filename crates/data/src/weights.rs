//! Rows that count for more or less than one.

/// How many times each row of a table counts in training.
///
/// A whole number repeats its row, and zero leaves it out. A fractional weight is rounded up or
/// down afresh for each sample, so that it is right on average. If the weights above zero average
/// less than one, they are first scaled to average one: only their ratios then matter.
#[derive(Clone, Debug)]
pub struct Weights {
    /// For each row, the sum of the weights up to its own.
    ends: Vec<f64>,
    /// The last of those, which is a whole number.
    total: usize,
}

/// Why some numbers cannot serve as [`Weights`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidWeights {
    /// There are more or fewer weights than rows.
    #[error("{rows} rows need as many weights, not {weights}")]
    Count {
        /// In the table.
        rows: usize,
        /// Given.
        weights: usize,
    },
    /// A weight is negative or not finite.
    #[error("a weight must be a finite number of zero or more, but row {0} has {1}")]
    Value(usize, f64),
    /// No row would be left.
    #[error("the weight of every usable row is zero")]
    AllZero,
}

/// Up to this total, sums of whole weights are exact.
const MAX_TOTAL: f64 = (1u64 << 52) as f64;

impl Weights {
    /// One weight for each of `rows` rows. Those in `left_out` count as zero.
    pub fn new(weights: &[f64], rows: usize, left_out: &[usize]) -> Result<Self, InvalidWeights> {
        if weights.len() != rows {
            return Err(InvalidWeights::Count { rows, weights: weights.len() });
        }
        if let Some(row) = weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
            return Err(InvalidWeights::Value(row, weights[row]));
        }
        let mut ends = weights.to_vec();
        left_out.iter().filter(|&&row| row < rows).for_each(|&row| ends[row] = 0.0);
        let counted = ends.iter().filter(|&&weight| weight > 0.0).count();
        if counted == 0 {
            return Err(InvalidWeights::AllZero);
        }
        // Vast weights are scaled down first, or their sum could overflow.
        let unit = (ends.iter().copied().fold(0.0, f64::max) / MAX_TOTAL).max(1.0);
        let mut sum = 0.0;
        for end in &mut ends {
            sum += *end / unit;
            *end = sum;
        }
        let total = sum.round().clamp(counted as f64, MAX_TOTAL.min(usize::MAX as f64));
        if total != sum {
            ends.iter_mut().for_each(|end| *end = *end / sum * total);
        }
        Ok(Self { ends, total: total as usize })
    }

    /// How many rows the table has.
    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    /// How many rows it stands for.
    pub fn total(&self) -> usize {
        self.total
    }

    /// The row at `member + offset`, with the weights laid end to end and `offset` in `0.0..1.0`.
    pub(crate) fn row(&self, member: usize, offset: f64) -> usize {
        // The difference is exact for whole weights, where the sum could round.
        self.ends.partition_point(|&end| end - member as f64 <= offset)
    }
}
