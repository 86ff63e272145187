//! Giving rows the category that they fit best.

use isogrove_data::Block;
use isogrove_scheduler::Pool;

use crate::rows::ensure_room;
use crate::{Error, Model, Threshold};

/// Few enough rows to stay in the cache while every category scores them.
const TASK_ROWS: usize = 4096;

/// For each row, the category in which its scaled score is lowest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BestFit {
    /// A place among [`Model::groups`], or `None` for a row that is not finite or beyond the limit.
    pub groups: Vec<Option<u32>>,
    /// That lowest scaled score, from 0 to 1, or NaN for a row that is not finite.
    pub scaled_scores: Vec<f64>,
}

impl Model {
    /// Scores a block's rows in every category. Of equal fits, the first by name wins. A row gets no
    /// category if `limit` would flag it in the one that fits best.
    pub fn categorize(
        &self,
        block: &Block,
        limit: Option<Threshold>,
        pool: &Pool,
    ) -> Result<BestFit, Error> {
        self.allow("categorize")?;
        if !self.has_categories() {
            return Err(Error::NoCategories);
        }
        let (rows, features) = block.dim();
        Error::check_width(self.schema.features.len(), features)?;
        ensure_room(rows, 2, "for the results")?;
        let limit = limit.map_or(Ok(Threshold::Raw(f64::INFINITY)), Threshold::check)?;
        let cutoffs = Vec::from_iter(self.quantiles(pool)?.iter().map(|own| own.cutoff(limit)));
        let mut best = BestFit { groups: vec![None; rows], scaled_scores: vec![0.0; rows] };
        let results =
            best.groups.chunks_mut(TASK_ROWS).zip(best.scaled_scores.chunks_mut(TASK_ROWS));
        let tasks = (0..).step_by(TASK_ROWS).zip(results);
        pool.try_map("categorize", tasks, |(first, (groups, lowest))| {
            // Told of several workers, a detector would cut these rows finer than it scores best.
            let (rows, alone) = (block.rows(first..first + groups.len()), Pool::sequential());
            lowest.fill(f64::NAN);
            for (group, cutoff) in cutoffs.iter().enumerate() {
                let scores = self.score_cells(
                    &self.groups[group],
                    rows.view(),
                    &|id| block.level_text(id),
                    &alone,
                )?;
                for ((best, lowest), score) in groups.iter_mut().zip(&mut *lowest).zip(scores) {
                    let scaled = cutoff.scaled(score);
                    let wins = (scaled < *lowest) | lowest.is_nan();
                    let choice = (score <= cutoff.score).then_some(group as u32);
                    (*best, *lowest) =
                        std::hint::select_unpredictable(wins, (choice, scaled), (*best, *lowest));
                }
            }
            // Only now, so that rows beyond the ends of two scales do not tie.
            lowest.iter_mut().for_each(|scaled| *scaled = scaled.clamp(0.0, 1.0));
            Ok::<_, Error>(())
        })?;
        Ok(best)
    }
}
