//! What a model remembers of its training scores, so that any threshold can be applied later.

use serde::{Deserialize, Serialize};

use crate::calibration::{CLEAN_SHARE, Calibration};
use crate::{Cutoff, Error, Threshold};

/// Every percentile with two decimals is kept.
const PERCENTILE_STEPS: u32 = 100 * 100;
/// So are this many of the highest scores, where finer percentiles fall.
const TOP_SCORES: u64 = 1000;
/// More tied rows than this are no outliers.
const MOST_TIED: f64 = 0.05;
const CLEAN_PERCENT: f64 = 100.0 * (1.0 - CLEAN_SHARE);

/// The spread of one detector's training scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ScoreQuantiles {
    /// Places in the ascending order of the training scores, with the score at each. The first and
    /// the last are always among them.
    marks: Vec<(u64, f64)>,
    ceiling: f64,
    /// For new rows. Flagging the training rows themselves does without it.
    calibration: Option<Calibration>,
}

fn place(last: u64, percent: f64) -> u64 {
    (last as f64 * percent / 100.0) as u64
}

/// The scores at `places` in their ascending order, given their `ranking` from the highest down.
pub(crate) fn select(scores: &[f64], ranking: &[u32], places: &[u64]) -> Vec<f64> {
    let score = |&place: &u64| scores[ranking[ranking.len() - 1 - place as usize] as usize];
    places.iter().map(score).collect()
}

impl ScoreQuantiles {
    /// Of `count` scores, which `select` looks up by their ascending places in ascending order.
    /// `threshold` will be exact.
    pub(crate) fn new(
        count: usize,
        select: impl FnOnce(&[u64]) -> Result<Vec<f64>, Error>,
        ceiling: f64,
        threshold: Threshold,
    ) -> Result<Self, Error> {
        let last = count.checked_sub(1).ok_or(Error::NoRows)? as u64;
        let top = last.saturating_sub(TOP_SCORES);
        let mut places: Vec<_> = if last <= PERCENTILE_STEPS.into() {
            (0..=last).collect()
        } else {
            let steps = (0..PERCENTILE_STEPS).map(|step| place(last, f64::from(step) / 100.0));
            steps.take_while(|&place| place < top).chain(top..=last).collect()
        };
        let mut keep = |place| {
            if let Err(gap) = places.binary_search(&place) {
                places.insert(gap, place);
            }
        };
        keep(last.min(place(last, CLEAN_PERCENT) + 1));
        if let Threshold::Percentile(percent) = threshold {
            keep(place(last, percent));
        }
        let scores = select(&places)?;
        Ok(Self {
            ceiling: ceiling.max(scores[scores.len() - 1]),
            marks: places.into_iter().zip(scores).collect(),
            calibration: None,
        })
    }

    /// Of the `scores` that `ranking` lists, from the highest down.
    pub(crate) fn of_ranked(
        scores: &[f64],
        ranking: &[u32],
        ceiling: f64,
        threshold: Threshold,
    ) -> Result<Self, Error> {
        let ranking = &ranking[..ranking.partition_point(|&row| !scores[row as usize].is_nan())];
        Self::new(ranking.len(), |places| Ok(select(scores, ranking, places)), ceiling, threshold)
    }

    /// Makes [`Threshold::Auto`] suit new rows: by `held_out` scores, or else by the training scores.
    pub(crate) fn calibrated(mut self, held_out: Option<Vec<f64>>) -> Self {
        let count = self.last().0 + 1;
        let above = |cutoff| (self.share_above(cutoff) * count as f64).round() as u64;
        let by_training = || Calibration::new(count, |at| self.score_at(at), above, self.ceiling);
        let by_held_out = held_out.and_then(|scores| Calibration::of(scores, self.ceiling));
        // Where many rows are alike, a fit on part of them can put a cutoff under a whole tie.
        let holds =
            |own: &Calibration| self.share_above(own.cutoff) <= 3.0 * CLEAN_SHARE.max(own.share);
        self.calibration = Some(by_held_out.filter(holds).unwrap_or_else(by_training));
        if let Some(own) = self.calibration {
            let mut cutoff = self.below_outlying_tie(own.cutoff);
            // Held out, each of a few tied outliers scores higher than a new copy of it will.
            let top = self.interpolated(CLEAN_PERCENT);
            let below = self.below_outlying_tie(top);
            if below < top && self.share_above(below) <= 2.0 * CLEAN_SHARE {
                cutoff = cutoff.min(below);
            }
            self.calibration = Some(Calibration { cutoff, ..own });
        }
        self
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.marks.first().is_some_and(|mark| mark.0 == 0)
            && self.marks.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1)
            && self.last().1 <= self.ceiling
            && self.calibration.is_some_and(|found| found.is_sound())
    }

    fn last(&self) -> (u64, f64) {
        self.marks[self.marks.len() - 1]
    }

    /// The score at the last mark up to `place`.
    fn score_at(&self, place: u64) -> f64 {
        self.marks[self.marks.partition_point(|mark| mark.0 <= place) - 1].1
    }

    /// Lies between two training scores, so that the highest of a few rows is above it.
    fn interpolated(&self, percent: f64) -> f64 {
        let position = self.last().0 as f64 * percent / 100.0;
        let [low, high] = [0, 1].map(|step| self.score_at(position as u64 + step));
        low + position.fract() * (high - low)
    }

    /// A few rows that share the score at `cutoff` would all stay unflagged. If they stand apart from
    /// the rest, the cutoff goes below them.
    fn below_outlying_tie(&self, cutoff: f64) -> f64 {
        let (below, upper) = (cutoff.next_down(), self.interpolated(90.0));
        let is_tie =
            self.share_above(below) > self.share_above(cutoff) + 1.5 / (self.last().0 + 1) as f64;
        let next =
            self.marks[self.marks.partition_point(|mark| mark.1 < cutoff).saturating_sub(1)].1;
        let stands_apart =
            cutoff - next > (next - self.interpolated(50.0)).max(upper - self.marks[0].1) / 2.0;
        if is_tie && stands_apart && self.share_above(below) <= MOST_TIED { below } else { cutoff }
    }

    /// What `threshold` comes to.
    pub(crate) fn cutoff(&self, threshold: Threshold) -> Cutoff {
        let range @ [floor, ceiling] = [self.marks[0].1, self.ceiling];
        let score = match (threshold, self.calibration) {
            (Threshold::Raw(score), _) => score,
            (Threshold::Scaled(fraction), _) => floor + fraction * (ceiling - floor),
            (Threshold::Percentile(percent), _) => self.score_at(place(self.last().0, percent)),
            (Threshold::Auto, None) => self.below_outlying_tie(self.interpolated(CLEAN_PERCENT)),
            (Threshold::Auto, Some(Calibration { cutoff, share })) => {
                return Cutoff { score: cutoff, expected_share: share, range };
            }
        };
        Cutoff { score, expected_share: self.share_above(score), range }
    }

    /// The share of the training rows that score above `cutoff`.
    fn share_above(&self, cutoff: f64) -> f64 {
        let within = self.marks.partition_point(|mark| mark.1 <= cutoff);
        let last = self.last().0;
        let above = |mark: usize| (last - self.marks[mark].0) as f64 / (last as f64 + 1.0);
        within.checked_sub(1).map_or(1.0, above)
    }
}
