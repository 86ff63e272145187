//! Checks a level against those that go with another cell of its row.

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::key::{Key, NO_CLASS};
use super::tail::rarity;
use crate::oddity::{OddCell, Oddity};
use crate::profile::COMMON_ROWS;

/// A class with fewer rows rules nothing out.
const LEAST_CONTEXT_ROWS: usize = 8;
const MOST_PAIRS: usize = 1 << 18;
/// Shuffling the target must make this many times the exceptions that training has.
const LEAST_LIFT: f64 = 30.0;
/// Beside a level that is rare by itself.
const WEIGHT: f64 = 0.5;
/// See [`LevelRelation::power`].
const LEAST_POWER: f64 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LevelRelation {
    pub(super) target: usize,
    pub(super) context: usize,
    /// For each class of the context, the target's that go with it, the commonest first. Where there
    /// are none, any does.
    allowed: Vec<Vec<u16>>,
    /// For each class of the target. A rare one is odd by itself or not at all.
    is_common: Vec<bool>,
    strength: f64,
    /// The share of wrong levels that it would notice.
    pub(super) power: f64,
}

impl LevelRelation {
    /// `None` unless the context rules out many of the target's levels, with hardly an exception.
    pub(super) fn fit(
        target: usize,
        context: usize,
        keys: &[Key],
        inputs: &Inputs,
    ) -> Option<Self> {
        let (levels, contexts) = (keys[target].values.len(), keys[context].classes());
        if levels * contexts > MOST_PAIRS {
            return None;
        }
        let (mut pairs, mut totals) = (vec![0u16; levels * contexts], vec![0; levels]);
        for (&level, &class) in inputs.classes[target].iter().zip(&inputs.classes[context]) {
            if (level as usize) < levels && class != NO_CLASS {
                pairs[class as usize * levels + level as usize] += 1;
                totals[level as usize] += 1;
            }
        }
        let is_common = Vec::from_iter(totals.iter().map(|&total| total >= COMMON_ROWS));
        let all = totals.iter().sum::<usize>() as f64;
        let (mut rows, mut exceptions, mut shuffled) = (0, 0, 0.0);
        let allowed = Vec::from_iter(pairs.chunks(levels).map(|counts| {
            let own: usize = counts.iter().map(|&count| usize::from(count)).sum();
            let mut allowed = Vec::new();
            if own < LEAST_CONTEXT_ROWS {
                return allowed;
            }
            rows += own;
            for (level, count) in counts.iter().map(|&count| usize::from(count)).enumerate() {
                if !is_common[level] {
                    continue;
                } else if count <= 4
                    && LEAST_CONTEXT_ROWS * count * count <= own.min(2 * totals[level])
                {
                    exceptions += count;
                    shuffled += own as f64 * totals[level] as f64 / all;
                } else {
                    allowed.push(level as u16);
                }
            }
            allowed.sort_by_key(|&level| std::cmp::Reverse(counts[level as usize]));
            allowed
        }));
        let (strength, power) = (WEIGHT * rarity(exceptions, rows), shuffled / all);
        let is_telling = shuffled >= LEAST_LIFT * exceptions.max(1) as f64 && power >= LEAST_POWER;
        (strength > 0.0 && is_telling).then_some(Self {
            target,
            context,
            allowed,
            is_common,
            strength,
            power,
        })
    }

    pub(super) fn find(
        &self,
        target: &Key,
        context: &Key,
        inputs: &Inputs,
        found: &mut Vec<OddCell>,
    ) {
        let pairs = inputs.classes[self.target].iter().zip(&inputs.classes[self.context]);
        for (row, (level, &class)) in pairs.enumerate() {
            if let Some(allowed @ [usual, ..]) = self.allowed.get(class as usize).map(Vec::as_slice)
                && !allowed.contains(level)
                && self.is_common.get(*level as usize) == Some(&true)
                && let Some(&expected) = target.values.get(*usual as usize)
            {
                let oddity =
                    Oddity::Mismatch { given: vec![(context.feature, context.part)], expected };
                found.push(OddCell {
                    row,
                    feature: target.feature,
                    oddity,
                    strength: self.strength,
                });
            }
        }
    }
}
