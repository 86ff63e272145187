//! Giving rows the category that they fit best.

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};

use crate::{Error, Job, Judge, Threshold};

/// Few enough rows to stay in the cache while every category scores them.
const TASK_ROWS: usize = 4096;

/// For each row, the category in which its scaled score is lowest.
#[derive(Clone, Debug)]
pub struct BestFit {
    /// A place among [`Judge::groups`], or `None` for a row that is not finite or beyond the limit.
    pub groups: Vec<Option<u32>>,
    /// That lowest scaled score, from 0 to 1, or NaN for a row that is not finite.
    pub scaled_scores: Vec<f64>,
}

impl Judge {
    /// Scores `rows` in every category. Of equal fits, the first by name wins. A row gets no
    /// category if `limit` would flag it in the one that fits best.
    pub fn categorize(
        &self,
        rows: ArrayView2<f64>,
        limit: Option<Threshold>,
        pool: &Pool,
    ) -> Result<BestFit, Error> {
        self.settings.detector.allow(Job::Categorize)?;
        if !self.has_categories() {
            return Err(Error::NoCategories);
        }
        limit.map(Threshold::check).transpose()?;
        let mut best =
            BestFit { groups: vec![None; rows.nrows()], scaled_scores: vec![0.0; rows.nrows()] };
        let results =
            best.groups.chunks_mut(TASK_ROWS).zip(best.scaled_scores.chunks_mut(TASK_ROWS));
        let tasks = rows.axis_chunks_iter(Axis(0), TASK_ROWS).zip(results);
        pool.try_map("categorize", tasks, |(rows, (groups, lowest))| {
            // Told of several workers, a detector would cut these rows finer than it scores best.
            let alone = Pool::sequential();
            lowest.fill(f64::NAN);
            for (group, expert) in self.experts() {
                let cutoff = limit.map_or(f64::INFINITY, |limit| expert.scale.cutoff(limit));
                let scores = expert.score(rows, &alone)?;
                for ((best, lowest), score) in groups.iter_mut().zip(&mut *lowest).zip(scores) {
                    let scaled = expert.scale.scaled(score);
                    let wins = (scaled < *lowest) | lowest.is_nan();
                    let choice = (score <= cutoff).then_some(group as u32);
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
