//! The cutoff that about 1% of new, clean rows exceed.

use isogrove_data::{Values, draw_members};
use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The share of clean rows that [`Threshold::Auto`](crate::Threshold::Auto) aims to flag.
pub(crate) const CLEAN_SHARE: f64 = 0.01;

/// When more clean rows than this reach the ceiling, reaching it is no sign of anything.
const MOST_AT_CEILING: f64 = 0.05;

const FOLDS: usize = 5;

/// A cutoff for rows that were not trained on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The score that a row must exceed.
    pub cutoff: f64,
    /// The chance that a clean row does.
    pub share: f64,
}

impl Calibration {
    /// From scores that are distributed as those of new rows will be, of which there are `count`.
    /// `score_at` gives them in ascending order, and `above` counts those over a score.
    ///
    /// A new row is as likely to fall in any of the `count + 1` gaps between them as in any other,
    /// whatever their distribution.
    pub(crate) fn new(
        count: u64,
        score_at: impl Fn(u64) -> f64,
        above: impl Fn(f64) -> u64,
        ceiling: f64,
    ) -> Self {
        let gaps = count as f64 + 1.0;
        let gaps_above = (CLEAN_SHARE * gaps) as u64;
        let highest = score_at(count - gaps_above.max(1));
        if highest >= ceiling {
            let below = ceiling.next_down();
            let share = above(below) as f64 / count as f64;
            return if share <= MOST_AT_CEILING {
                Self::at(below, share)
            } else {
                Self::at(ceiling, 0.0)
            };
        }
        if gaps_above > 0 {
            return Self::at(highest, (above(highest) + 1) as f64 / gaps);
        }
        // Even the top gap is too likely. Go on into it, as though the top quarter of the scores
        // fell off exponentially.
        let start = count - 1 - count / 4;
        let excess: f64 = (start..count).map(|at| score_at(at) - score_at(start)).sum();
        let beyond = -excess / (count / 4).max(1) as f64 * libm::log(CLEAN_SHARE * gaps);
        let cutoff = (highest + beyond).min(highest.midpoint(ceiling));
        Self::at(cutoff, CLEAN_SHARE)
    }

    fn at(cutoff: f64, share: f64) -> Self {
        Self { cutoff, share }
    }

    /// The same, from the scores in any order. `None` if none is a number.
    pub(crate) fn of(mut scores: Vec<f64>, ceiling: f64) -> Option<Self> {
        scores.retain(|score| !score.is_nan());
        scores.sort_unstable_by(f64::total_cmp);
        let above = |cutoff| (scores.len() - scores.partition_point(|&s| s <= cutoff)) as u64;
        let count = scores.len() as u64;
        (count > 0).then(|| Self::new(count, |at| scores[at as usize], above, ceiling))
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.cutoff.is_finite() && (0.0..=1.0).contains(&self.share)
    }
}

/// The score of each row when `fit_and_score` is fitted on four fifths of the others. `None` if they
/// are too few to divide.
pub(crate) fn cross_validated(
    rows: &Values,
    seed: u64,
    pool: &Pool,
    fit_and_score: impl Fn(Values, Values) -> Result<Vec<f64>, Error> + Sync,
) -> Result<Option<Vec<f64>>, Error> {
    let count = rows.dim().0;
    if count < FOLDS {
        return Ok(None);
    }
    // The folds are random, because the order of the rows may follow a pattern.
    let mut left = Vec::from_iter(0..count);
    let folds = (1..=FOLDS).rev().map(|folds| {
        let drawn = draw_members(left.len() / folds, left.len(), seed, folds as u64);
        let fold = Vec::from_iter(drawn.into_iter().map(|place| left[place]));
        left.retain(|row| fold.binary_search(row).is_err());
        fold
    });
    let scores = pool.try_map("calibrate", folds, |fold| {
        let others = Vec::from_iter((0..count).filter(|row| fold.binary_search(row).is_err()));
        fit_and_score(rows.select(&others)?, rows.select(&fold)?)
    })?;
    Ok(Some(scores.concat()))
}
