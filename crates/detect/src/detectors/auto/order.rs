//! Checks a number or a date that is never above another of its row, as a start is never after its end.

use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Variable};
use super::tail::rarity;
use crate::oddity::{OddCell, Oddity};

/// The rule is no accident of two ranges if this share of the rows would break it beside another row.
const LEAST_POWER: f64 = 0.08;
/// And if that is this many times the rows that do.
const LEAST_LIFT: usize = 30;
/// Beside a value that is odd by itself.
const WEIGHT: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) lower: usize,
    pub(super) upper: usize,
    strength: f64,
    /// The share of rows that would break it beside another row.
    pub(super) power: f64,
}

impl Order {
    pub(super) fn fit(lower: usize, upper: usize, inputs: &Inputs) -> Option<Self> {
        let [lows, highs] = [lower, upper].map(|feature| inputs.values(Variable::plain(feature)));
        let above = |lows: &[f64], highs: &[f64]| {
            lows.iter().zip(highs).filter(|(low, high)| low > high).count()
        };
        // Most pairs fail within their first rows.
        if above(&lows[..lows.len().min(128)], highs) > 16 {
            return None;
        }
        let rows = lows.iter().zip(highs).filter(|&(low, high)| !(low + high).is_nan()).count();
        let (exceptions, (first, second)) = (above(lows, highs), highs.split_at(highs.len() / 2));
        let shuffled = above(lows, second) + above(&lows[second.len()..], first);
        let (strength, power) = (WEIGHT * rarity(exceptions, rows), shuffled as f64 / rows as f64);
        let is_telling = power >= LEAST_POWER && shuffled >= LEAST_LIFT * exceptions.max(1);
        (strength > 0.0 && is_telling).then_some(Self { lower, upper, strength, power })
    }

    /// Either cell may be the wrong one, so it adds both.
    pub(super) fn find(&self, inputs: &Inputs, found: &mut Vec<OddCell>) {
        let [lows, highs] =
            [self.lower, self.upper].map(|feature| inputs.values(Variable::plain(feature)));
        for row in (0..inputs.rows).filter(|&row| lows[row] > highs[row]) {
            for (feature, other, is_above) in
                [(self.upper, self.lower, false), (self.lower, self.upper, true)]
            {
                let oddity = Oddity::Order { other, is_above };
                found.push(OddCell { row, feature, oddity, strength: self.strength });
            }
        }
    }
}
