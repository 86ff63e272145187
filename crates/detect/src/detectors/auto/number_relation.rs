//! Checks a number against what the rest of its row predicts.

use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Variable};
use super::key::Key;
use super::regression::{Regression, Source};
use super::tail::Tail;
use crate::calendar::Part;
use crate::oddity::{OddCell, Oddity};
use crate::survey::{quantile, sort};

/// Misses are measured apart for this many ranges of the prediction, since they often grow with it.
const RANGES: usize = 8;
const LEAST_RANGE_ROWS: usize = 150;
const LEAST_ROWS: usize = 30;
/// See [`NumberRelation::looseness`].
const MOST_LOOSENESS: f64 = 0.5;
/// A prediction within this share of a value accounts for it.
const NEAR_MISS: f64 = 0.2;
/// Beside a value that is odd by itself.
const WEIGHT: f64 = 0.7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NumberRelation {
    pub(super) regression: Regression,
    /// The features that it predicts by.
    pub(super) given: Vec<(usize, Part)>,
    /// For each range, its highest prediction and its usual miss.
    ranges: Vec<[f64; 2]>,
    /// Of the misses, as multiples of the usual one.
    tail: Tail,
    /// How widely the target itself varies.
    spread: f64,
    /// A large miss as a share of that: the lower, the more the relation tells.
    pub(super) looseness: f64,
    /// The dates that it follows a trend in, each with its latest value. The trend may not go on.
    pub(super) latest: Vec<(usize, f64)>,
}

impl NumberRelation {
    /// `None` if the prediction is too loose to rule anything out. The target's values lie at least
    /// a `grain` apart.
    pub(super) fn fit(
        regression: Regression,
        grain: f64,
        keys: &[Key],
        inputs: &Inputs,
    ) -> Option<Self> {
        let (targets, misses) = (inputs.values(regression.target), regression.misses(inputs));
        let known = targets.iter().zip(&misses).filter(|(_, miss)| miss.is_finite());
        let mut pairs =
            Vec::from_iter(known.clone().map(|(target, miss)| [target - miss, miss.abs()]));
        let (targets, sizes) =
            (sort(known.map(|(&target, _)| target)), sort(pairs.iter().map(|pair| pair[1])));
        let width = |share: f64| quantile(&targets, 1.0 - share) - quantile(&targets, share);
        let spread = width(0.1).max(width(0.01) / 4.0);
        let looseness = (quantile(&sizes, 0.9) + quantile(&sizes, 0.99)) / 2.0 / spread;
        if pairs.len() < LEAST_ROWS || !(0.0..MOST_LOOSENESS).contains(&looseness) {
            return None;
        }

        // Rounding makes a small value miss by a larger ratio.
        let grain_at = |size: f64| {
            if regression.target.is_log { (grain / libm::exp(size)).min(1.0) } else { grain }
        };
        let least = (0.5 * quantile(&sizes, 0.9)).max(0.002 * spread);
        pairs.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        let range_rows = pairs.len().div_ceil((pairs.len() / LEAST_RANGE_ROWS).clamp(1, RANGES));
        let range = |own: &[[f64; 2]]| {
            let usual = quantile(&sort(own.iter().map(|pair| pair[1])), 0.95);
            [own[own.len() - 1][0], usual.max(least).max(grain_at(own[0][0]) / 2.0)]
        };
        let ranges = Vec::from_iter(pairs.chunks(range_rows).map(range));
        let multiples =
            sort(pairs.iter().map(|&[prediction, miss]| miss / usual_miss(&ranges, prediction)));
        let tail =
            Tail::fit(multiples.len(), |rank| multiples[multiples.len() - 1 - rank], 1.0, 0.5);

        let mut given = Vec::new();
        for term in &regression.terms {
            let source = match term.source {
                Source::Number(Variable { feature, .. }) => (feature, Part::Whole),
                Source::Key(key) => (keys[key].feature, keys[key].part),
            };
            given.extend((!given.contains(&source)).then_some(source));
        }
        Some(Self { regression, given, ranges, tail, spread, looseness, latest: Vec::new() })
    }

    /// Adds the cells that it rules out, and hands `vouch` the place of each earlier finding whose
    /// value it predicts well.
    pub(super) fn find(
        &self,
        inputs: &Inputs,
        found: &mut Vec<OddCell>,
        mut vouch: impl FnMut(&mut OddCell),
    ) {
        let (target, misses) = (self.regression.target, self.regression.misses(inputs));
        let least =
            self.tail.reach() * self.ranges.iter().map(|range| range[1]).fold(f64::MAX, f64::min);
        for cell in found.iter_mut().filter(|cell| cell.feature == target.feature) {
            if misses[cell.row].abs()
                <= least.max(
                    NEAR_MISS * (inputs.values(target)[cell.row].abs()) * f64::from(!target.is_log),
                )
            {
                vouch(cell);
            }
        }
        for (row, &miss) in misses.iter().enumerate().filter(|(_, miss)| miss.abs() > least) {
            let is_later =
                |&(date, latest): &(usize, f64)| inputs.values(Variable::plain(date))[row] > latest;
            let prediction = inputs.values(target)[row] - miss;
            let apart = self.tail.strength(miss.abs() / usual_miss(&self.ranges, prediction));
            // A miss that is small beside the column's own spread seldom matters.
            let strength = WEIGHT * apart * (miss.abs() / self.spread / 0.5).sqrt().clamp(0.2, 1.0);
            if strength > 0.0 && prediction.is_finite() && !self.latest.iter().any(is_later) {
                let expected = if target.is_log { libm::exp(prediction) } else { prediction };
                let oddity = Oddity::Mismatch { given: self.given.clone(), expected };
                found.push(OddCell { row, feature: target.feature, oddity, strength });
            }
        }
    }
}

fn usual_miss(ranges: &[[f64; 2]], prediction: f64) -> f64 {
    let range = ranges.iter().find(|range| prediction <= range[0]).or(ranges.last());
    range.map_or(f64::NAN, |range| range[1])
}
