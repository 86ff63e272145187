//! What a model remembers of its training scores, so that any threshold can be applied later.

use serde::{Deserialize, Serialize};

use crate::Threshold;

/// Every percentile with two decimals is kept.
const PERCENTILE_STEPS: u32 = 100 * 100;
/// So are this many of the highest scores, where finer percentiles fall.
const TOP_SCORES: u64 = 1000;

/// The spread of one detector's training scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// Places in the ascending order of the training scores, with the score at each. The first and
    /// the last are always among them.
    marks: Vec<(u64, f64)>,
    ceiling: f64,
}

fn place(last: u64, percent: f64) -> u64 {
    (last as f64 * percent / 100.0) as u64
}

impl Scale {
    /// `ranking` orders `scores`, of which at least one is a number. `threshold` will be exact.
    pub(crate) fn new(scores: &[f64], ranking: &[u32], ceiling: f64, threshold: Threshold) -> Self {
        let last = ranking.partition_point(|&row| !scores[row as usize].is_nan()) as u64 - 1;
        let top = last.saturating_sub(TOP_SCORES);
        let mut places: Vec<_> = if last <= PERCENTILE_STEPS.into() {
            (0..=last).collect()
        } else {
            let steps = (0..PERCENTILE_STEPS).map(|step| place(last, f64::from(step) / 100.0));
            steps
                .take_while(|&place| place < top)
                .chain(top..=last)
                .collect()
        };
        if let Threshold::Percentile(percent) = threshold
            && let Err(gap) = places.binary_search(&place(last, percent))
        {
            places.insert(gap, place(last, percent));
        }
        let score_at = |place| scores[ranking[(last - place) as usize] as usize];
        Self {
            marks: places
                .into_iter()
                .map(|place| (place, score_at(place)))
                .collect(),
            ceiling: ceiling.max(score_at(last)),
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.marks.first().is_some_and(|mark| mark.0 == 0)
            && self.marks.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1)
            && self.last().1 <= self.ceiling
    }

    fn last(&self) -> (u64, f64) {
        self.marks[self.marks.len() - 1]
    }

    /// The lowest training score: 0 among scaled scores.
    pub fn floor(&self) -> f64 {
        self.marks[0].1
    }

    /// About the highest score that any row can get: 1 among scaled scores.
    pub fn ceiling(&self) -> f64 {
        self.ceiling
    }

    /// Where `score` lies from the floor to the ceiling. It can lie a little beyond them.
    pub fn scaled(&self, score: f64) -> f64 {
        (score - self.floor()) / (self.ceiling - self.floor()).max(f64::MIN_POSITIVE)
    }

    /// The score that `threshold` stands for.
    pub fn cutoff(&self, threshold: Threshold) -> f64 {
        match threshold {
            Threshold::Raw(score) => score,
            Threshold::Scaled(fraction) => self.floor() + fraction * (self.ceiling - self.floor()),
            Threshold::Percentile(percent) => {
                let wanted = place(self.last().0, percent);
                self.marks[self.marks.partition_point(|mark| mark.0 <= wanted) - 1].1
            }
        }
    }

    /// The share of the training rows that score above `cutoff`.
    pub fn share_above(&self, cutoff: f64) -> f64 {
        let within = self.marks.partition_point(|mark| mark.1 <= cutoff);
        let last = self.last().0;
        let above = |mark: usize| (last - self.marks[mark].0) as f64 / (last as f64 + 1.0);
        within.checked_sub(1).map_or(1.0, above)
    }
}
