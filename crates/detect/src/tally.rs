use isogrove_scheduler::Pool;

use crate::{Error, LIGHT_TASK_ROWS};

/// The figures that sum up a batch of scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// All rows, scored or not.
    pub rows: usize,
    /// Rows whose score is NaN.
    pub unscored: usize,
    /// Rows that score strictly above the cutoff.
    pub flagged: usize,
    sum: f64,
}

impl Tally {
    /// Counts `scores` against `cutoff`.
    pub fn of(scores: &[f64], cutoff: f64, pool: &Pool) -> Result<Self, Error> {
        let parts = pool.map("tally", scores.chunks(LIGHT_TASK_ROWS), |scores| Self {
            rows: scores.len(),
            unscored: scores.iter().filter(|score| score.is_nan()).count(),
            flagged: scores.iter().filter(|&&score| score > cutoff).count(),
            sum: scores.iter().filter(|score| !score.is_nan()).sum(),
        })?;
        Ok(parts.into_iter().fold(Self::default(), Self::merged))
    }

    /// The tally of both batches together.
    pub fn merged(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            unscored: self.unscored + other.unscored,
            flagged: self.flagged + other.flagged,
            sum: self.sum + other.sum,
        }
    }

    /// Rows that have a score.
    pub fn scored(&self) -> usize {
        self.rows - self.unscored
    }

    /// The mean of the scores, if there are any.
    pub fn mean_score(&self) -> Option<f64> {
        (self.scored() > 0).then(|| self.sum / self.scored() as f64)
    }
}
