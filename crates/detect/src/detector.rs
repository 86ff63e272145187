//! What a detector is: something that fits and scores. All else is optional.

use std::any::Any;
use std::fmt::Debug;

use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde_json::{Value, json};

use crate::calibration::Calibration;
use crate::centres::Centres;
use crate::{Error, Rows, Threshold};

/// Columns of numbers, each with a value for every row.
pub type Columns = Vec<Vec<f64>>;

/// A method of finding anomalies, with its settings.
pub trait Detector: Debug + Send + Sync + 'static {
    /// What messages and summaries call it.
    fn name(&self) -> &'static str;

    /// Learns what is normal. The result must be the same on any pool.
    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error>;

    /// How it wants rows of `features` values handled, or what is wrong with its settings.
    fn policy(&self, features: usize) -> Result<Policy, Error> {
        Ok(Policy::new(features))
    }

    /// Its settings, as a JSON object.
    fn options(&self) -> Value {
        json!({})
    }
}

/// How a [`Detector`] wants its rows and scores handled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Policy {
    /// The threshold, unless the user gives one. [`Threshold::Auto`] by default.
    pub threshold: Threshold,
    /// The share of clean rows above that threshold, where theory fixes it.
    pub clean_share: Option<f64>,
    /// Decides which rows of a long table are trained on and kept.
    pub seed: u64,
    /// The most rows to fit on: by default, about 100 MB of them. A longer table is sampled evenly.
    pub sample_limit: usize,
    /// How many training rows a model keeps, to be fitted on again at an update.
    pub rows_to_keep: usize,
    /// Up to this many rows, [`Threshold::Auto`] is set by cross-validation. Among more, a training
    /// row scores as a new one would.
    pub cross_validate_up_to: usize,
    /// Whether it takes only columns of numbers, and skips rows with gaps unless told otherwise.
    /// By default, categories, dates and gaps are encoded as numbers for it.
    pub numbers_only: bool,
    /// Whether its method defines the verdict on a batch, by the share of cells that are out of
    /// bounds. A shift among the usual values is then reported, and decides nothing.
    pub(crate) defines_verdict: bool,
    /// Whether it gets the cells as they are.
    pub(crate) takes_cells: bool,
    /// Whether what it fits holds training rows, so that a model file may as well keep its sample.
    pub(crate) holds_rows: bool,
    /// The trees that fitting grows, with the most rows in each and the bytes that such a row takes.
    pub(crate) trees: (usize, usize, usize),
    /// The jobs that make no sense for it, each with the reason.
    pub(crate) unsupported: &'static [(&'static str, &'static str)],
}

impl Policy {
    /// The defaults for rows of `features` values.
    pub fn new(features: usize) -> Self {
        Self {
            threshold: Threshold::Auto,
            clean_share: None,
            seed: 42,
            sample_limit: ((12 << 20) / features.max(1)).max(1024),
            rows_to_keep: 25_600,
            cross_validate_up_to: 2000,
            numbers_only: false,
            defines_verdict: false,
            takes_cells: false,
            holds_rows: false,
            trees: (0, 0, 0),
            unsupported: &[],
        }
    }
}

/// A fitted [`Detector`].
pub trait Scorer: Any + Debug + Send + Sync {
    /// Higher is more anomalous, and a row that is not finite gets NaN. A row's score must not
    /// depend on the other rows or on the pool.
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error>;

    /// About the highest score that any row can get: the top of the scaled scores. Where there is no
    /// such bound, zero makes the highest training score the top.
    fn ceiling(&self, _pool: &Pool) -> Result<f64, Error> {
        Ok(0.0)
    }

    /// What was fitted, and how `rows` rows would be scored.
    fn describe(&self, _rows: usize) -> Description {
        Description::new(json!({}), "")
    }

    /// Itself, if it adds columns to the score table.
    fn as_details(&self) -> Option<&dyn Details> {
        None
    }

    /// Itself, if it explains its scores. Otherwise they are explained by [`Centres::probe`].
    fn as_explain(&self) -> Option<&dyn Explain> {
        None
    }

    /// Itself, if a batch is checked by something other than its scores.
    fn as_batch_scorer(&self) -> Option<&dyn BatchScorer> {
        None
    }

    /// Itself, if it knows how its training rows differ from new ones.
    fn as_held_out(&self) -> Option<&dyn HeldOut> {
        None
    }
}

/// A [`Scorer`] that adds columns to the score table.
pub trait Details {
    /// Those columns.
    fn headings(&self) -> &'static [Detail];

    /// Their values, for rows that have been given these scores.
    fn values(&self, rows: ArrayView2<f64>, scores: &[f64], pool: &Pool) -> Result<Columns, Error>;
}

/// A [`Scorer`] that can say which features make a row odd.
pub trait Explain {
    /// A column for each feature, in which higher is odder.
    fn explain(&self, rows: ArrayView2<f64>, of: &Centres, pool: &Pool) -> Result<Columns, Error>;

    /// Whether those are terms of a sum. A category is several columns to a detector, and gets
    /// the sum of their terms, or else the highest of their scores.
    fn adds_up(&self) -> bool {
        true
    }
}

/// A [`Scorer`] whose scores depend on the size of a batch, and so cannot judge one.
pub trait BatchScorer {
    /// What the weights count, in the plural.
    fn units(&self) -> &'static str;

    /// The batch score that few clean units exceed.
    fn calibration(&self) -> Calibration;

    /// Two columns: a score for each row, and the whole number of units that the row stands for.
    fn scores_and_weights(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Columns, Error>;
}

/// A [`Scorer`] that scores its own training rows differently from new ones.
pub trait HeldOut {
    /// The scores that these training rows would get had they not been trained on, if it can tell
    /// and they would differ.
    fn scores(&self, _rows: &Rows, _pool: &Pool) -> Result<Option<Vec<f64>>, Error> {
        Ok(None)
    }

    /// The scorer to use once the training rows are scored, if that is another.
    fn for_new_rows(&self) -> Option<Box<dyn Scorer>> {
        None
    }
}

/// An account of a fit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// What was fitted, as a JSON object.
    pub parameters: Value,
    /// The name of the code that scores.
    pub kernel: String,
    /// Findings for a person, a line each.
    pub lines: Vec<String>,
    /// A table for a person, headings first, or nothing.
    pub table: Vec<Vec<String>>,
    /// What is unusual about the data or the fit.
    pub notes: Vec<String>,
}

impl Description {
    /// With nothing for a person to read.
    pub fn new(parameters: Value, kernel: impl ToString) -> Self {
        Self { parameters, kernel: kernel.to_string(), ..Self::default() }
    }
}

/// A column of the score table that is particular to a detector. NaN is an empty cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A heading, over numbers with this many digits after the point.
    Number(&'static str, u8),
    /// A heading, over words. A value is a place in this list.
    Word(&'static str, &'static [&'static str]),
}

impl Detail {
    /// Its heading.
    pub fn name(self) -> &'static str {
        let (Self::Number(name, _) | Self::Word(name, _)) = self;
        name
    }
}
