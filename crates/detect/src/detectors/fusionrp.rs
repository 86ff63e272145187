//! FusionRP: a model of how many events of each kind an entity has, which finds the cells that hold
//! too many entities or too few.

mod census;
mod estimate;
mod law;
mod rarity;

use std::collections::BTreeMap;

use isogrove_data::math::{exp, ln};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::census::{Census, Entry, TASK_ROWS};
use self::estimate::{CONCENTRATIONS, LEAST_ALPHA};
use self::law::{Law, Parameters};
use crate::rows::fill_columns;
use crate::{
    BatchScorer, Calibration, Columns, Description, Detail, Details, Detector, Error, HeldOut,
    Policy, Rows, Scorer, Threshold,
};

/// The standard normal's 99.5% point.
const DEVIATIONS: f64 = 2.575_829_303_548_900_4;
/// The surprise that adds a half to a score.
const HALF_SURPRISE: f64 = 10.0;
/// Entities are counted exactly up to here.
const MOST_ENTITIES: f64 = (1u64 << 53) as f64;

const DETAILS: &[Detail] = &[
    Detail::Number("Observed", 0),
    Detail::Number("Expected", 6),
    Detail::Number("Lower", 6),
    Detail::Number("Upper", 6),
    Detail::Number("Surprise", 4),
    Detail::Word("Direction", &["excess", "deficit"]),
];

/// The settings of FusionRP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FusionRp {
    entities: bool,
}

impl FusionRp {
    setters! {
        /// Whether a row is one entity. By default it is a cell, and its last feature counts the
        /// entities in it.
        entities(on: bool) => entities = on;
    }
}

const UNSUPPORTED: &[(&str, &str)] = &[
    ("explain", "it judges a cell's count as a whole; see the Observed and Expected columns"),
    ("map", "it scores whole counts, not points of a plane"),
    ("update", "a sample of the earlier rows would give wrong counts; fit again on all rows"),
    ("categorize", "it judges how many entities share a cell, not where one belongs"),
];

impl Detector for FusionRp {
    built_in!("fusionrp");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        Ok(Policy {
            // A score is above 1 exactly when the expected count is outside the interval.
            threshold: Threshold::Raw(1.0),
            seed: 0,
            sample_limit: usize::MAX,
            rows_to_keep: 0,
            numbers_only: true,
            unsupported: UNSUPPORTED,
            ..Policy::new(features)
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        let (matrix, unfit) = (rows.matrix()?, |why| Err(Error::UnfitCounts(why)));
        match (self.dimensions(matrix.ncols()), self.entities) {
            (2.., _) => {}
            (_, true) => return unfit("it needs two or more columns of events"),
            (_, false) => return Err(Error::NotCells),
        }
        let census = Census::take(*self, matrix.view(), pool)?;
        let (entities, events) = (census.totals.entities(), census.totals.events());
        let Some(&(largest, _)) = census.totals.0.last() else {
            return unfit("every row is the all-zero cell or has a count of zero");
        };
        if entities > MOST_ENTITIES {
            return unfit("there are more than 2^53 entities");
        } else if entities == events {
            return unfit("every entity has exactly one event, which leaves alpha undetermined");
        } else if census.columns.iter().filter(|column| !column.0.is_empty()).count() < 2 {
            return unfit("all events are in one column, which leaves alpha undetermined");
        }
        let (alpha, is_bounded) = estimate::alpha(&census.columns, &census.totals, pool)?;
        let s = entities / events;
        let tabled = largest.min(census.cells as f64);
        let law = Law::try_from(Parameters { s, alpha, tabled })
            .map_err(|_| Error::NoConvergence("FusionRP"))?;
        let (log_likelihood, rarity) = rarity::survey(*self, &law, matrix.view(), pool)?;
        Ok(Box::new(FittedFusionRp {
            form: *self,
            law,
            is_bounded,
            entities,
            events,
            cells: census.cells,
            without_events: census.without_events,
            log_likelihood,
            rarity,
            repeated: census.repeated,
        }))
    }
}

/// FusionRP, fitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FittedFusionRp {
    form: FusionRp,
    law: Law,
    /// Whether the sum of alpha stopped at one of its limits.
    is_bounded: bool,
    entities: f64,
    events: f64,
    cells: u64,
    without_events: f64,
    log_likelihood: f64,
    rarity: Calibration,
    /// The counts of the cells that were on several training rows. They override a row's own.
    repeated: BTreeMap<Vec<u64>, f64>,
}

/// A cell's count beside the model's.
struct Comparison {
    observed: f64,
    expected: f64,
    interval: [f64; 2],
    /// The log-likelihood ratio of a Poisson count with its own mean against the expected one.
    surprise: f64,
}

impl Comparison {
    fn new(observed: f64, log_expected: f64) -> Self {
        let expected = exp(log_expected);
        let (below, above) = (observed - 0.5, observed + 0.5);
        Self {
            observed,
            expected,
            interval: [below - DEVIATIONS * below.sqrt(), above + DEVIATIONS * above.sqrt()],
            surprise: (observed * (ln(observed) - log_expected) + (expected - observed)).max(0.0),
        }
    }

    /// A place among the words of the last detail, or NaN within the interval.
    fn direction(&self) -> f64 {
        match self.interval {
            [lower, _] if self.expected < lower => 0.0,
            [_, upper] if self.expected > upper => 1.0,
            _ => f64::NAN,
        }
    }

    fn score(&self) -> f64 {
        f64::from(!self.direction().is_nan()) + self.surprise / (self.surprise + HALF_SURPRISE)
    }
}

impl FittedFusionRp {
    /// Whether a row is one entity.
    pub fn takes_entities(&self) -> bool {
        self.form.entities
    }

    pub(crate) fn features(&self) -> usize {
        self.alpha().len() + usize::from(!self.form.entities)
    }

    /// The chance that an event founds an entity.
    pub fn s(&self) -> f64 {
        self.law.parameters.s
    }

    /// How an entity's events divide among the columns.
    pub fn alpha(&self) -> &[f64] {
        &self.law.parameters.alpha
    }

    /// How many of the training entities the model puts in `cell`, which is not all zero.
    pub fn expected(&self, cell: &[f64]) -> f64 {
        self.entities * libm::exp(self.law.log_probability(cell))
    }

    /// Gives a function that compares an entry with the model. Its second argument is scratch.
    fn comparer(&self) -> impl Fn(Entry, &mut Vec<u64>) -> Option<Comparison> + Sync {
        let log_entities = libm::log(self.entities);
        move |entry, key| {
            entry.is_modelled().then(|| {
                key.clear();
                key.extend(entry.key());
                let observed = self.repeated.get(key).copied().unwrap_or(entry.count);
                Comparison::new(observed, log_entities + self.law.log_probability(entry.cell))
            })
        }
    }

    /// `N` columns of the `values` of each row, with NaN where there are none.
    fn columns<const N: usize>(
        &self,
        rows: ArrayView2<f64>,
        pool: &Pool,
        values: impl Fn(Entry, &mut Vec<u64>) -> Option<[f64; N]> + Sync,
    ) -> Result<Columns, Error> {
        fill_columns("score", rows.nrows(), N, TASK_ROWS, pool, |part| {
            let (mut columns, mut key) = (vec![vec![f64::NAN; part.len()]; N], Vec::new());
            self.form.for_each_entry(rows.slice_axis(Axis(0), part.into()), |place, entry| {
                let found = values(entry, &mut key).unwrap_or([f64::NAN; N]);
                columns.iter_mut().zip(found).for_each(|(column, value)| column[place] = value);
            })?;
            Ok(columns)
        })
    }
}

impl HeldOut for FittedFusionRp {
    /// The training rows of a cell were added up, but a new row's count is its own.
    fn for_new_rows(&self) -> Option<Box<dyn Scorer>> {
        let repeated = BTreeMap::new();
        (!self.form.entities).then(|| Box::new(Self { repeated, ..self.clone() }) as _)
    }
}

impl Details for FittedFusionRp {
    fn headings(&self) -> &'static [Detail] {
        DETAILS
    }

    fn values(&self, rows: ArrayView2<f64>, _: &[f64], pool: &Pool) -> Result<Columns, Error> {
        let compare = self.comparer();
        self.columns(rows, pool, |entry, key| {
            let found = compare(entry, key)?;
            let [lower, upper] = found.interval;
            Some([found.observed, found.expected, lower, upper, found.surprise, found.direction()])
        })
    }
}

impl Scorer for FittedFusionRp {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let compare = self.comparer();
        Ok(self.columns(rows, pool, |entry, key| Some([compare(entry, key)?.score()]))?.remove(0))
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(2.0)
    }

    fn as_details(&self) -> Option<&dyn Details> {
        Some(self)
    }

    fn as_batch_scorer(&self) -> Option<&dyn BatchScorer> {
        Some(self)
    }

    fn as_held_out(&self) -> Option<&dyn HeldOut> {
        Some(self)
    }

    fn describe(&self, _: usize) -> Description {
        let parameters = json!({
            "s": self.s(),
            "alpha": self.alpha(),
            "alpha_bounded": self.is_bounded,
            "log_likelihood": self.log_likelihood,
            "cells": self.cells,
            "entities": self.entities as u64,
            "events": self.events,
            "entities_without_events": self.without_events as u64,
        });
        let alpha = Vec::from_iter(self.alpha().iter().map(|alpha| format!("{alpha:.6}")));
        let lines = vec![
            format!(
                "{} entities with {} events in {} cells",
                self.entities, self.events, self.cells
            ),
            format!(
                "s {:.6}, alpha {}, log-likelihood {:.3}",
                self.s(),
                alpha.join(" "),
                self.log_likelihood
            ),
        ];
        let mut notes = Vec::new();
        if self.without_events > 0.0 {
            notes.push(format!(
                "the all-zero cell is outside the model, so it is left out and unscored; its entities: {}",
                self.without_events
            ));
        }
        if let Some(column) = self.alpha().iter().position(|&alpha| alpha == LEAST_ALPHA) {
            notes.push(format!(
                "feature {} of {} is all zero, so its alpha is next to zero",
                column + 1,
                self.features()
            ));
        }
        if self.is_bounded {
            let (why, limit) = match self.alpha().iter().sum::<f64>() < 1.0 {
                true => ("each entity keeps to one column", CONCENTRATIONS[0]),
                false => ("entities differ no more than chance would make them", CONCENTRATIONS[1]),
            };
            notes.push(format!(
                "alpha does not converge, because {why}; its sum is held at the bound of {limit}"
            ));
        }
        Description { lines, notes, ..Description::new(parameters, "tabled log-gamma") }
    }
}
