//! A verdict on a whole batch of rows.

use std::fmt;

use isogrove_data::{Block, column_ranges};
use isogrove_scheduler::Pool;
use serde::Serialize;

use crate::{Cutoff, Error, FittedGroup, Model, SummaryBuilder, Threshold};

/// How many times its range a value must lie beyond it to be unusual whatever its score. Even a
/// heavy tail seldom gets that far, and most detectors cannot tell such a value from one just outside.
const RANGES: f64 = 3.0;

/// The shares of a batch from which it gets a worse verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limits {
    /// 0.05 by default.
    pub warn: f64,
    /// 0.1 by default.
    pub fail: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { warn: 0.05, fail: 0.1 }
    }
}

impl Limits {
    /// Says what is wrong with them, if anything.
    pub fn check(self) -> Result<Self, Error> {
        for (option, share) in [("fail", self.fail), ("warn", self.warn)] {
            let rule = "above 0 and at most 1, or a percentage such as 5%";
            Error::check_setting(share > 0.0 && share <= 1.0, option, rule, share)?;
        }
        let rule = format_args!("at most the share that fails, which is {}", self.fail);
        Error::check_setting(self.warn <= self.fail, "warn", rule, self.warn)?;
        Ok(self)
    }

    /// The verdict on a batch of which `fraction` is flagged.
    pub fn verdict(self, fraction: f64) -> Verdict {
        if fraction >= self.fail {
            Verdict::Fail
        } else if fraction >= self.warn {
            Verdict::Warn
        } else {
            Verdict::Pass
        }
    }
}

/// How a batch compares with the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Below both limits.
    Pass,
    /// From [`Limits::warn`].
    Warn,
    /// From [`Limits::fail`].
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a [`Check`] comes to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// By `fraction` and `limits`.
    pub verdict: Verdict,
    /// The share of the batch that is flagged or cannot be scored; 0 of an empty one.
    pub fraction: f64,
    /// What that was held against.
    pub limits: Limits,
    /// The same, for a person.
    pub sentence: String,
}

/// Judges a batch, which may arrive in parts. Rows are flagged by the cutoff that about 1% of clean
/// rows exceed, whatever the model's threshold, or by a value far beyond the training rows.
#[derive(Debug)]
pub struct Check<'a> {
    model: &'a Model,
    limits: Limits,
    /// For each group.
    cutoffs: Vec<Cutoff>,
    /// For each group and feature, the lowest and the highest value that are not far out.
    bounds: Vec<Vec<[f64; 2]>>,
    counts: SummaryBuilder,
}

impl<'a> Check<'a> {
    /// Refuses a model by which no batch could fail.
    pub fn new(model: &'a Model, limits: Limits, pool: &Pool) -> Result<Self, Error> {
        let cutoffs = model.groups.iter().zip(model.quantiles(pool)?).map(|(group, quantiles)| {
            let usual = quantiles.cutoff(Threshold::Auto);
            let own = group.scorer.as_batch_scorer().map(|own| own.calibration());
            own.map_or(usual, |own| Cutoff {
                score: own.cutoff,
                expected_share: own.share,
                ..usual
            })
        });
        let widened = |[low, high]: [f64; 2]| {
            let reach = if low < high { RANGES * (high - low) } else { f64::INFINITY };
            [low - reach, high + reach]
        };
        let bounds = |group: &FittedGroup| {
            Vec::from_iter(group.sample().into_iter().flat_map(column_ranges).map(widened))
        };
        let (cutoffs, bounds) =
            (Vec::from_iter(cutoffs), model.groups.iter().map(bounds).collect());
        if cutoffs.iter().all(|cutoff| cutoff.expected_share == 0.0) {
            return Err(Error::CannotCheck);
        }
        Ok(Self { model, limits: limits.check()?, cutoffs, bounds, counts: Default::default() })
    }

    /// Counts the rows of a block whose features are in the model's order.
    pub fn add(&mut self, block: &Block, pool: &Pool) -> Result<(), Error> {
        let mut scored = self.model.assign_groups(block, None, pool)?;
        let mut columns = self.model.by_group(block, &scored, 2, pool, |part| {
            let group = &self.model.groups[part.group];
            let rows = group.encode(part.rows, self.model.missing(), part.pool)?;
            if let Some(own) = group.scorer.as_batch_scorer() {
                return own.scores_and_weights(rows.view(), part.pool);
            }
            let mut scores = group.scorer.score(rows.view(), part.pool)?;
            let (bounds, flagged) =
                (&self.bounds[part.group], self.cutoffs[part.group].score.next_up());
            for (row, score) in rows.outer_iter().zip(&mut scores) {
                let is_outside =
                    |(value, [low, high]): (&f64, &[f64; 2])| (value < low) | (value > high);
                if *score < flagged && row.iter().zip(bounds).any(is_outside) {
                    *score = flagged;
                }
            }
            Ok(vec![scores, vec![1.0; rows.nrows()]])
        })?;
        (scored.scores, scored.cutoffs) = (columns.swap_remove(0), self.cutoffs.clone());
        let weight =
            |row: usize| Some(columns[0][row]).filter(|weight| !weight.is_nan()).unwrap_or(1.0);
        let total: f64 = (0..scored.scores.len()).map(weight).sum();
        self.counts.add_weighted(&scored, total as usize, weight, pool)
    }

    /// The counts so far.
    pub fn counts(&self) -> &SummaryBuilder {
        &self.counts
    }

    /// The categories in the batch that had so few training rows that clean ones often get the
    /// highest score there is. Only those of their rows that are far out of range are flagged.
    pub fn blind_groups(&self) -> impl Iterator<Item = &'a FittedGroup> {
        let groups = self.counts.by_group().map(|(group, _)| group);
        let blind = groups.filter(|&group| self.cutoffs[group].expected_share == 0.0);
        blind.map(|group| &self.model.groups[group])
    }

    /// The verdict so far.
    pub fn finding(&self) -> Finding {
        let (figures, limits) = (self.counts.summary(), self.limits);
        let (rows, flagged, unscored) = (figures.rows, figures.flagged, figures.unscored);
        let fraction = match (rows, self.counts.examined()) {
            (0, 0) => 0.0,
            (0, _) => 1.0,
            _ => flagged.saturating_add(unscored) as f64 / rows as f64,
        };
        let verdict = limits.verdict(fraction);

        let percent = |share: f64| (share * 1e4 + 1e-6).floor() / 100.0;
        let own = self.model.groups[0].scorer.as_batch_scorer();
        let units = own.map_or("rows", |own| own.units());
        let found = match unscored {
            0 => format!("{flagged} of {rows} {units} are unusual"),
            _ => format!("{flagged} of {rows} {units} are unusual and {unscored} cannot be scored"),
        };
        let against = match verdict {
            Verdict::Pass => format!("below the {}% that warns", percent(limits.warn)),
            Verdict::Warn => format!("at or above the {}% that warns", percent(limits.warn)),
            Verdict::Fail => format!("at or above the {}% that fails", percent(limits.fail)),
        };
        let (share, expected) = (percent(fraction), figures.expected_flagged);
        let sentence = match rows {
            0 if fraction > 0.0 => {
                format!("The batch has rows, but no {units} that can be scored.")
            }
            0 => format!("The batch has no {units}."),
            _ => format!(
                "{found}, which is {share}% and {against}; unchanged data would give about {expected:.0}."
            ),
        };
        Finding { verdict, fraction, limits, sentence }
    }
}
