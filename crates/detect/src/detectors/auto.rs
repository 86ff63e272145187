//! The default detector: the isolation forest, together with checks of each cell.
//!
//! A tree looks at one column of many in few of its paths, and cannot tell far from very far, so one
//! wrong cell barely moves a forest's score. The checks find those cells, and the forest finds rows
//! that are odd as a whole. `docs/auto.md` gives the rules.

mod checks;
mod inputs;
mod key;
mod level;
mod level_relation;
mod number_relation;
mod order;
mod regression;
mod relations;
mod tail;
mod value;

use isogrove_data::{Population, Schema, Strata, gather, incomplete_rows};
use isogrove_forest::{Forest, Params};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use self::checks::Checks;
use super::iforest::{PATH_LENGTH, forest_policy, path_lengths};
use crate::encoder::{Encode, Encoder, is_numeric};
use crate::oddity::OddCell;
use crate::profile::{ColumnProfile, LevelNames};
use crate::rows::{fill_columns, task_rows};
use crate::survey::{quantile, sort, survey};
use crate::{
    Columns, Description, Detail, Details, Detector, Error, Missing, Policy, Rows, Scorer,
    Threshold,
};

/// Rows above this are flagged. Up to [`PLAIN`], a score is the forest's own.
const THRESHOLD: f64 = 0.6;
const PLAIN: f64 = 0.5;
/// The rows that it is fitted on, unless its trees need more.
const SAMPLE_ROWS: usize = 1 << 15;
/// The rows that show how the scores are spread.
const SPREAD_ROWS: usize = 4096;
/// No more than this share of the training rows are flagged by findings of less than this strength.
const WEAK_SHARE: f64 = 0.005;
const WEAK_STRENGTH: f64 = 1.2;
/// The strength of a forest's score that is one above its cutoff.
const FOREST_WEIGHT: f64 = 3.0;

/// The isolation forest, together with checks of each cell. It is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Auto {
    trees: usize,
    sample: usize,
    seed: u64,
}

impl Default for Auto {
    fn default() -> Self {
        let Params { trees, sample, seed, .. } = Params::default();
        Self { trees, sample, seed }
    }
}

impl Auto {
    setters! {
        /// The number of trees; 100 by default.
        trees(trees: usize) => trees = trees;
        /// The rows drawn for each tree, or all of them if there are fewer; 256 by default.
        sample(rows: usize) => sample = rows;
        /// Decides every random choice; 42 by default.
        seed(seed: u64) => seed = seed;
    }

    fn params(self) -> Params {
        Params { trees: self.trees, sample: self.sample, seed: self.seed, ..Params::default() }
    }
}

impl Detector for Auto {
    built_in!("auto");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        self.params().check()?;
        let usual = forest_policy(self.trees, self.sample, self.seed, features);
        Ok(Policy {
            threshold: Threshold::Raw(THRESHOLD),
            sample_limit: usual.sample_limit.min(SAMPLE_ROWS.max(4 * self.sample)),
            cross_validate_up_to: 2000,
            takes_cells: true,
            ..usual
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        let (matrix, source) = (rows.matrix()?, rows.source.expect("its policy asks for cells"));
        let (cells, names) = (matrix.as_standard_layout(), &|id| source.names.get(id));
        let (schema, missing) = (source.schema, source.missing);
        let mut surveys = survey(cells.view(), schema, pool)?;
        let cells = if missing == Missing::Median && incomplete_rows(cells.view()).next().is_some()
        {
            let profiles = Vec::from_iter(surveys.iter().map(|own| ColumnProfile::of(own, names)));
            let cells = filled(cells.view(), &profiles, |value| !value.is_finite());
            surveys = survey(cells.view(), schema, pool)?;
            cells.into()
        } else {
            cells
        };
        let cells = cells.view();
        let are_all = source.rows_seen == cells.nrows() as u64;
        let checks = Checks::fit(cells, schema, &surveys, names, are_all, pool)?;
        let (encoder, is_numeric) =
            (Encoder::new(schema, &checks.profiles, false), is_numeric(schema));
        let forest = if is_numeric && incomplete_rows(cells).next().is_none() {
            Forest::grow(Population::all(cells), self.params(), pool)?
        } else {
            let encoded = encoder.encode_for_training(cells, missing, pool)?;
            Forest::grow(Population::all(encoded.view()), self.params(), pool)?
        };
        let mut fitted =
            FittedAuto { forest, encoder, is_numeric, checks, cutoff: THRESHOLD, bar: 0.0 };

        let strata = Strata::new(cells.nrows(), SPREAD_ROWS, self.seed);
        let some = gather(cells, &Vec::from_iter((0..strata.count()).map(|at| strata.member(at))));
        fitted.cutoff =
            forest_cutoff(fitted.forest_scores(some.view(), missing, pool)?, cells.ncols());
        let parts = pool.map("calibrate", some.axis_chunks_iter(Axis(0), 512), |cells| {
            let found = fitted.checks.find(cells, names);
            Vec::from_iter(found.chunk_by(|a, b| a.row == b.row).map(|row| row[0].strength))
        })?;
        fitted.bar = bar(parts.concat(), some.nrows());
        Ok(Box::new(fitted))
    }
}

/// `cells`, with each column's typical value in place of those that are `missing`.
fn filled(
    cells: ArrayView2<f64>,
    profiles: &[ColumnProfile],
    missing: fn(f64) -> bool,
) -> Array2<f64> {
    Array2::from_shape_fn(cells.dim(), |(row, feature)| match cells[[row, feature]] {
        value if missing(value) => profiles[feature].typical(),
        value => value,
    })
}

/// The forest's score from which a row stands out from how the `scores` of all are spread.
fn forest_cutoff(scores: Vec<f64>, features: usize) -> f64 {
    let scores = sort(scores.into_iter());
    let [middle, high, top] = [0.5, 0.9, 0.98].map(|share| quantile(&scores, share));
    // The fewer the features, the farther the edge of a clean table scores from the rest.
    let clear_of_top = top + 0.04 + 0.12 / features as f64;
    (high + 2.5 * (high - middle)).max(clear_of_top).clamp(THRESHOLD, 0.99)
}

/// The strength that a row must exceed. It is zero, unless so many of `rows` rows have findings, with
/// these `strengths`, that the weak ones must be in the nature of the table.
fn bar(strengths: Vec<f64>, rows: usize) -> f64 {
    let allowed = ((WEAK_SHARE * rows as f64) as usize).max(1);
    let weak = sort(strengths.into_iter().filter(|&strength| strength < WEAK_STRENGTH));
    weak.len().checked_sub(allowed + 1).map_or(0.0, |place| weak[place])
}

/// A fitted [`Auto`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FittedAuto {
    pub(crate) forest: Forest,
    pub(crate) encoder: Encoder,
    is_numeric: bool,
    checks: Checks,
    /// The forest's score that becomes [`THRESHOLD`].
    cutoff: f64,
    /// Findings of no more strength than this count for nothing.
    bar: f64,
}

impl FittedAuto {
    pub(crate) fn features(&self) -> usize {
        self.checks.profiles.len()
    }

    pub(crate) fn profiles(&self) -> &[ColumnProfile] {
        &self.checks.profiles
    }

    pub(crate) fn is_sound(&self, schema: &Schema) -> bool {
        self.checks.clone().is_sound()
            && self.is_numeric == is_numeric(schema)
            && self.encoder.is_sound(self.features())
            && self.encoder.columns.len() == self.forest.features()
            && (PLAIN..1.0).contains(&self.cutoff.next_down())
    }

    fn forest_scores(
        &self,
        cells: ArrayView2<f64>,
        missing: Missing,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        let encoder = &|| Ok(&self.encoder);
        Encode { is_numeric: self.is_numeric, missing, encoder }.score(&self.forest, cells, pool)
    }

    /// By row, the likeliest to be wrong first. A row's first cell carries the strength of them all.
    pub(crate) fn odd_cells(
        &self,
        cells: ArrayView2<f64>,
        names: &LevelNames,
        missing: Missing,
    ) -> Vec<OddCell> {
        let found = match missing {
            Missing::Median => {
                self.checks.find(filled(cells, self.profiles(), f64::is_nan).view(), names)
            }
            _ => self.checks.find(cells, names),
        };
        let rows = found.chunk_by(|a, b| a.row == b.row).filter(|row| row[0].strength > self.bar);
        rows.flatten().cloned().collect()
    }

    pub(crate) fn score_cells(
        &self,
        cells: ArrayView2<f64>,
        names: &LevelNames,
        missing: Missing,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        // Both look at a part while it is in the cache.
        let mut columns =
            fill_columns("score", cells.nrows(), 1, task_rows(cells.ncols()), pool, |part| {
                let cells = cells.slice_axis(Axis(0), part.into());
                let forest = self.forest_scores(cells, missing, &Pool::sequential())?;
                let mut scores =
                    Vec::from_iter(forest.iter().map(|&forest| self.combined(forest, 0.0)));
                for row in self.odd_cells(cells, names, missing).chunk_by(|a, b| a.row == b.row) {
                    scores[row[0].row] = self.combined(forest[row[0].row], row[0].strength);
                }
                Ok(vec![scores])
            })?;
        Ok(columns.remove(0))
    }

    /// A row's score, from the forest's and from the `strength` of its odd cells.
    #[inline(always)]
    fn combined(&self, forest: f64, strength: f64) -> f64 {
        if strength == 0.0 && forest <= self.cutoff {
            return forest
                .min(PLAIN + (forest - PLAIN) * (THRESHOLD - PLAIN) / (self.cutoff - PLAIN))
                .min(THRESHOLD);
        }
        let beyond =
            if forest > self.cutoff { FOREST_WEIGHT * (forest - self.cutoff) } else { 0.0 };
        let evidence = strength * libm::exp(forest - self.cutoff) + beyond + 1e-4;
        THRESHOLD + (1.0 - THRESHOLD) * evidence / (evidence + 1.0)
    }
}

impl Scorer for FittedAuto {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.score_cells(rows, &|_| None, Missing::Score, pool)
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(1.0)
    }

    fn describe(&self, rows: usize) -> Description {
        let mut found = self.forest.describe(rows.min(task_rows(self.features())));
        found.parameters["forest_cutoff"] = self.cutoff.into();
        found.parameters["relations"] = self.checks.relations.count().into();
        found
    }

    fn as_details(&self) -> Option<&dyn Details> {
        Some(self)
    }
}

impl Details for FittedAuto {
    fn headings(&self) -> &'static [Detail] {
        PATH_LENGTH
    }

    fn values(
        &self,
        cells: ArrayView2<f64>,
        scores: &[f64],
        pool: &Pool,
    ) -> Result<Columns, Error> {
        self.path_lengths(cells, scores, Missing::Score, pool)
    }
}

impl FittedAuto {
    /// The forest's score is worked back from that of a row that is not flagged, and out again for the rest.
    pub(crate) fn path_lengths(
        &self,
        cells: ArrayView2<f64>,
        scores: &[f64],
        missing: Missing,
        pool: &Pool,
    ) -> Result<Columns, Error> {
        let stretch = (self.cutoff - PLAIN) / (THRESHOLD - PLAIN);
        fill_columns("describe", scores.len(), 1, 1 << 14, pool, |part| {
            let (first, scores, alone) = (part.start, &scores[part], &Pool::sequential());
            let mut forest = Vec::from_iter(
                scores
                    .iter()
                    .map(|&own| if own > PLAIN { PLAIN + (own - PLAIN) * stretch } else { own }),
            );
            let flagged = Vec::from_iter(
                (first..first + scores.len()).filter(|row| scores[row - first] > THRESHOLD),
            );
            let again = self.forest_scores(gather(cells, &flagged).view(), missing, alone)?;
            flagged.iter().zip(again).for_each(|(row, score)| forest[row - first] = score);
            path_lengths(&forest, self.forest.sample(), alone)
        })
    }
}
