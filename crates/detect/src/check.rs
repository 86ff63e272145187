//! A verdict on a whole batch of rows.

use std::fmt;

use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::Serialize;

use crate::calibration::Calibration;
use crate::fence::Fence;
use crate::{Categories, Error, Expert, Model, Scored, Tally, Threshold};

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
        let rule = format_args!("at most --fail, which is {}", self.fail);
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
    fences: Vec<Fence>,
    tally: Tally,
}

impl<'a> Check<'a> {
    /// Refuses a model by which no batch could fail.
    pub fn new(model: &'a Model, limits: Limits) -> Result<Self, Error> {
        if model.judge.experts().all(|(_, expert)| !expert.can_check()) {
            return Err(Error::CannotCheck);
        }
        let fences = model.kept_rows().map(Fence::around).collect();
        Ok(Self { model, limits: limits.check()?, fences, tally: Tally::default() })
    }

    /// Counts `rows`, and returns the scores that they were judged by, without details. A model that
    /// was fitted by category needs their `categories`.
    pub fn add(
        &mut self,
        rows: ArrayView2<f64>,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        let judge = &self.model.judge;
        let mut columns = judge.by_expert(rows, categories, 2, pool, |group, expert, rows| {
            Ok(match expert.fitted.scorer().screen() {
                Some(screen) => screen.scores_and_weights(rows, pool)?,
                None => {
                    let mut scores = expert.fitted.score(rows, pool)?;
                    let flagged = expert.check_calibration().cutoff.next_up();
                    self.fences[group].raise(rows, &mut scores, flagged, pool)?;
                    vec![scores, vec![1.0; rows.nrows()]]
                }
            })
        })?;
        let mut scored = Scored::new(judge, columns.swap_remove(0), Vec::new(), categories);
        for (group, expert) in judge.experts() {
            let Calibration { cutoff, share } = expert.check_calibration();
            scored.cutoffs[group] = (cutoff, share);
        }
        let weight =
            |row: usize| Some(columns[0][row]).filter(|weight| !weight.is_nan()).unwrap_or(1.0);
        let total: f64 = (0..rows.nrows()).map(weight).sum();
        self.tally.add_sample(&scored, total as usize, weight, pool)?;
        Ok(scored)
    }

    /// The counts so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The verdict so far.
    pub fn finding(&self) -> Finding {
        let (figures, limits) = (self.tally.figures(), self.limits);
        let (rows, flagged, unscored) = (figures.rows, figures.flagged, figures.unscored);
        let fraction = match (rows, self.tally.examined()) {
            (0, 0) => 0.0,
            (0, _) => 1.0,
            _ => flagged.saturating_add(unscored) as f64 / rows as f64,
        };
        let verdict = limits.verdict(fraction);

        let percent = |share: f64| (share * 1e4 + 1e-6).floor() / 100.0;
        let screen = self.model.judge.first_expert().fitted.scorer().screen();
        let units = screen.map_or("rows", |screen| screen.units());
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

/// What a batch is checked by, for a detector whose own scores would not do.
pub(crate) trait Screen {
    /// What the weights count, in the plural.
    fn units(&self) -> &'static str;

    fn calibration(&self) -> Calibration;

    /// Two columns: a score for each row, and the whole number of units that the row stands for.
    fn scores_and_weights(
        &self,
        rows: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error>;
}

impl Expert {
    fn check_calibration(&self) -> Calibration {
        match self.fitted.scorer().screen() {
            Some(screen) => screen.calibration(),
            None => Calibration {
                cutoff: self.scale.cutoff(Threshold::Auto),
                share: self.scale.expected_share(Threshold::Auto),
            },
        }
    }

    /// False if it had so few rows that clean ones often get the highest score there is. A
    /// [`Check`] then flags only those of its rows that are far out of range.
    pub fn can_check(&self) -> bool {
        self.check_calibration().share > 0.0
    }
}
