//! A model's verdict on a block of rows.

use isogrove_scheduler::Pool;

use crate::{Columns, Cutoff, Detail, Error, LIGHT_TASK_ROWS};

/// Stands for the group of a row that has no detector.
pub(crate) const NO_GROUP: u32 = u32::MAX;

/// The scores of a block's rows, and which of them are flagged.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scored {
    /// Higher is more anomalous. NaN for a row that was skipped, or whose category has no detector.
    pub scores: Vec<f64>,
    /// The values of each of [`Model::details`](crate::Model::details).
    pub details: Columns,
    /// For each of [`Model::groups`](crate::Model::groups).
    pub cutoffs: Vec<Cutoff>,
    /// The categories that have no detector, in order of name, with the number of their rows.
    pub unknown_categories: Vec<(Vec<u8>, usize)>,
    /// The rows that were asked for, if not all.
    pub(crate) picked: Option<Vec<u32>>,
    pub(crate) headings: &'static [Detail],
    /// Each row's place among the model's groups, if it has categories.
    pub(crate) groups: Option<Vec<u32>>,
}

impl Scored {
    /// Whether every row of the block is scored, and by the same group.
    pub(crate) fn is_of_all_rows(&self) -> bool {
        self.groups.is_none() && self.picked.is_none()
    }

    /// The place among [`Model::groups`](crate::Model::groups) of the one that scored `row`.
    #[inline]
    pub fn group(&self, row: usize) -> Option<usize> {
        let group = self.groups.as_ref().map_or(0, |groups| groups[row]);
        (group != NO_GROUP).then_some(group as usize)
    }

    /// Whether `row` scores above the threshold.
    #[inline]
    pub fn is_flagged(&self, row: usize) -> bool {
        self.group(row).is_some_and(|group| self.scores[row] > self.cutoffs[group].score)
    }

    /// The rows that score above the threshold, in order.
    pub fn flagged(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.scores.len()).filter(|&row| self.is_flagged(row))
    }

    /// The same, on the workers of `pool`.
    pub(crate) fn flagged_on(&self, pool: &Pool) -> Result<Vec<usize>, Error> {
        let count = self.scores.len();
        let parts = pool.map("flag", (0..count).step_by(LIGHT_TASK_ROWS), |first| {
            Vec::from_iter(
                (first..count.min(first + LIGHT_TASK_ROWS)).filter(|&row| self.is_flagged(row)),
            )
        })?;
        Ok(parts.concat())
    }

    /// The score above which a row is flagged, if that is the same in every group.
    pub(crate) fn common_threshold(&self) -> Option<f64> {
        let first = self.cutoffs.first()?.score;
        self.cutoffs.iter().all(|cutoff| cutoff.score == first).then_some(first)
    }

    /// Where the score of `row` lies from the lowest in training, 0, to the highest there can be, 1.
    pub fn scaled(&self, row: usize) -> f64 {
        let scaled = |group: usize| self.cutoffs[group].scaled(self.scores[row]);
        self.group(row).map_or(f64::NAN, scaled).clamp(0.0, 1.0)
    }
}
