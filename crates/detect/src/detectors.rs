//! The detectors, and the one interface to them.
//!
//! A detector is a module with a [`Method`] and its [`Scorer`], and a line in `registry!`.
//! Thresholds, model files, categories, explanations, maps and streaming need no more from it.

mod copula;
mod ensemble;
mod extended;
mod fusionrp;
mod hbos;
mod iforest;

use std::fmt::Debug;

use isogrove_forest::Forest;
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

pub use self::copula::{Copula, Correlations, Family, FamilyFit, FittedCopula, Law, Margin};
pub use self::ensemble::{Ensemble, NeighbourEnsemble};
pub use self::extended::ExtendedIsolationForest;
pub(crate) use self::fusionrp::GREATEST_COUNT;
pub use self::fusionrp::{FittedFusionRp, FusionRp};
pub use self::hbos::{Bins, Hbos};
pub use self::iforest::IsolationForest;
use crate::check::Screen;
use crate::{Error, Rows, Threshold};

/// The settings of one detector.
pub(crate) trait Method: Default {
    type Scorer: Scorer;

    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    fn default_threshold(&self) -> Threshold;

    /// Decides which training rows a model keeps, besides any random choice of the method's own.
    fn seed(&self) -> u64;

    /// How many training rows a model should keep, to be fitted again on them at an update.
    fn rows_to_keep(&self) -> usize;

    /// How many rows `fit` needs at once. Of more, it gets an even sample, so that any table can be
    /// trained on in bounded memory.
    fn needs(&self, features: usize) -> Needs {
        Needs::Reads(TRAINING_VALUES / features)
    }

    /// Why `job` makes no sense for this method, if it does not.
    fn objection(&self, _job: Job) -> Option<&'static str> {
        None
    }

    /// There is at least one usable row. The result must be that of fitting on the usable rows
    /// alone, and the same on any pool.
    fn fit(&self, rows: &Rows, pool: &Pool) -> Result<Self::Scorer, Error>;

    /// Called before `scorer` meets rows other than its training rows.
    fn turn_to_new_rows(&self, _scorer: &mut Self::Scorer) {}

    /// Given the training rows or a uniform sample of them, the scores that they would get had they
    /// not been trained on, unless the training scores are near enough.
    fn held_out_scores(
        &self,
        _scorer: &Self::Scorer,
        _rows: &Rows,
        _pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        Ok(None)
    }
}

/// Something that not every detector can do.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Job {
    Categorize,
    Explain,
    Map,
    Update,
}

/// About 100 MB.
const TRAINING_VALUES: usize = 12 << 20;

/// The most rows that a [`Method`] is fitted on, and how it gets at them.
#[derive(Clone, Copy)]
pub(crate) enum Needs {
    /// It goes through the whole matrix.
    Reads(usize),
    /// It only draws from [`Rows::population`], so its rows need not be copied out of a larger one.
    Draws(usize),
}

impl Needs {
    pub(crate) fn rows(self) -> usize {
        let (Self::Reads(rows) | Self::Draws(rows)) = self;
        rows.max(1024)
    }
}

/// One fitted detector. It is stored in model files, and must check itself as it is deserialised.
pub(crate) trait Scorer: Debug + Send + Sync {
    fn features(&self) -> usize;

    /// Higher is more anomalous, and a row that is not finite gets NaN. A row's score must not
    /// depend on the other rows or on the pool.
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error>;

    /// About the highest score that any row can get: the top of the scaled scores. Where there is no
    /// such bound, zero makes the highest training score the top.
    fn ceiling(&self, pool: &Pool) -> Result<f64, Error>;

    /// What was fitted, as a JSON object.
    fn parameters(&self) -> serde_json::Value;

    /// What a person should read about the fit, if anything.
    fn report(&self) -> Report {
        Report::default()
    }

    /// The share of clean rows above the detector's own threshold, where theory fixes it.
    fn clean_share(&self) -> Option<f64> {
        None
    }

    /// The columns that follow the score in the score table.
    fn details(&self) -> &'static [Detail] {
        &[]
    }

    /// The values of each of those columns, for rows that have been given these scores.
    fn detail_values(
        &self,
        _rows: ArrayView2<f64>,
        _scores: &[f64],
        _pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error> {
        Ok(Vec::new())
    }

    /// How `rows` rows would be scored, for the curious.
    fn kernel(&self, rows: usize) -> String;

    /// Scores that put the middles of clusters first, if the usual ones would not.
    fn score_for_centres(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.score(rows, pool)
    }

    /// By feature and then by row, the terms that add up to the scores, if there are such. They
    /// then serve as the explanation.
    fn contributions(
        &self,
        _rows: ArrayView2<f64>,
        _pool: &Pool,
    ) -> Result<Option<Vec<Vec<f64>>>, Error> {
        Ok(None)
    }

    /// What a batch is checked by, if not by the scores.
    fn screen(&self) -> Option<&dyn Screen> {
        None
    }

    /// For each feature, the ascending values just above which the score can change, if it is
    /// constant in between. That lets explanations be looked up.
    fn steps(&self) -> Option<Vec<Vec<f64>>> {
        None
    }
}

/// An account of a fit, for a person.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Findings that take a line each.
    pub lines: Vec<String>,
    /// The headings of a table, if there is one.
    pub header: &'static [&'static str],
    /// Its cells.
    pub rows: Vec<Vec<String>>,
    /// What is unusual about the data or the fit.
    pub notes: Vec<String>,
}

/// A column of the score table that is particular to a detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    /// Its heading.
    pub name: &'static str,
    /// What its values stand for.
    pub form: Form,
}

/// How the values of a [`Detail`] are shown. NaN is always an empty cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As numbers, with this many digits after the point.
    Decimals(u8),
    /// As words: a value is a place in this list.
    Words(&'static [&'static str]),
}

macro_rules! registry {
    ($($(#[$doc:meta])* $name:literal => $method:ident,)*) => {
        /// A method of finding anomalies, with its settings.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Detector {
            $($(#[$doc])* #[serde(rename = $name)] $method($method),)*
        }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "a model holds only one kind")]
        enum AnyScorer {
            $(#[serde(rename = $name)] $method(<$method as Method>::Scorer),)*
        }

        impl Detector {
            /// Every detector with its default settings, the default one first.
            pub fn all() -> Vec<Self> {
                vec![$(Self::$method($method::default()),)*]
            }

            /// The name that the command line knows it by.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$method(_) => $name,)* }
            }

            /// Says what is wrong with the settings, if anything, before any rows are read.
            pub fn check(&self) -> Result<(), Error> {
                match self { $(Self::$method(method) => Method::check(method),)* }
            }

            /// The threshold to use when the user gives none.
            pub fn default_threshold(&self) -> Threshold {
                match self { $(Self::$method(method) => method.default_threshold(),)* }
            }

            pub(crate) fn seed(&self) -> u64 {
                match self { $(Self::$method(method) => method.seed(),)* }
            }

            pub(crate) fn needs(&self, features: usize) -> Needs {
                match self { $(Self::$method(method) => method.needs(features.max(1)),)* }
            }

            fn objection(&self, job: Job) -> Option<&'static str> {
                match self { $(Self::$method(method) => method.objection(job),)* }
            }

            pub(crate) fn rows_to_keep(&self) -> usize {
                match self { $(Self::$method(method) => method.rows_to_keep(),)* }
            }

            pub(crate) fn turn_to_new_rows(&self, fitted: &mut Fitted) {
                match (self, &mut fitted.0) {
                    $((Self::$method(method), AnyScorer::$method(scorer)) => {
                        method.turn_to_new_rows(scorer);
                    })*
                    _ => unreachable!("an expert is fitted by its judge's detector"),
                }
            }

            pub(crate) fn held_out_scores(
                &self,
                fitted: &Fitted,
                rows: &Rows,
                pool: &Pool,
            ) -> Result<Option<Vec<f64>>, Error> {
                match (self, &fitted.0) {
                    $((Self::$method(method), AnyScorer::$method(scorer)) => {
                        method.held_out_scores(scorer, rows, pool)
                    })*
                    _ => unreachable!("an expert is fitted by its judge's detector"),
                }
            }

            fn fit_on_all(&self, rows: &Rows, pool: &Pool) -> Result<Fitted, Error> {
                Ok(Fitted(match self {
                    $(Self::$method(method) => AnyScorer::$method(method.fit(rows, pool)?),)*
                }))
            }
        }

        impl Fitted {
            pub(crate) fn scorer(&self) -> &dyn Scorer {
                match &self.0 { $(AnyScorer::$method(scorer) => scorer,)* }
            }

            /// The name of the detector that was fitted.
            pub fn name(&self) -> &'static str {
                match self.0 { $(AnyScorer::$method(_) => $name,)* }
            }
        }
    };
}

registry! {
    /// The isolation forest of Liu, Ting and Zhou. The default.
    "iforest" => IsolationForest,
    /// The forest with slanted splits, and distances at its leaves.
    "extended" => ExtendedIsolationForest,
    /// A histogram for each column.
    "hbos" => Hbos,
    /// Conditional quantiles of a copula, for two columns that move together.
    "copula" => Copula,
    /// A model of counts of events, which finds cells with too many entities or too few.
    "fusionrp" => FusionRp,
    /// Distances to the nearest row of many small samples, with no settings to choose.
    "ensemble" => Ensemble,
}

impl Detector {
    /// An error if this detector cannot do `job`.
    pub(crate) fn allow(&self, job: Job) -> Result<(), Error> {
        let Some(why) = self.objection(job) else {
            return Ok(());
        };
        let job = match job {
            Job::Categorize => "categorize",
            Job::Explain => "--explain",
            Job::Map => "map",
            Job::Update => "update",
        };
        let detector = self.name();
        Err(Error::Inapplicable { job, detector, why })
    }

    /// Learns what is normal from the usable rows.
    pub fn fit(&self, rows: &Rows, pool: &Pool) -> Result<Fitted, Error> {
        self.check()?;
        let (usable, needs) = (rows.population()?.len(), self.needs(rows.matrix().ncols()));
        let sample = rows.at_most(needs.rows(), self.seed());
        match needs {
            _ if usable == 0 => Err(Error::NoRows),
            Needs::Reads(_) if usable > needs.rows() => {
                self.fit_on_all(&Rows::all(sample.members()?.view()), pool)
            }
            _ => self.fit_on_all(&sample, pool),
        }
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self::IsolationForest(IsolationForest::default())
    }
}

/// A [`Detector`] that has been fitted, without a threshold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fitted(AnyScorer);

impl From<Forest> for Fitted {
    fn from(forest: Forest) -> Self {
        Self(AnyScorer::IsolationForest(forest))
    }
}

impl Fitted {
    /// The score of each row; higher is more anomalous. A row with a value that is not finite gets
    /// NaN.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Error::check_width(self.scorer().features(), rows.ncols())?;
        self.scorer().score(rows, pool)
    }

    /// What was fitted, as a JSON object.
    pub fn parameters(&self) -> serde_json::Value {
        self.scorer().parameters()
    }

    /// What a person should read about the fit. It is empty for most detectors.
    pub fn report(&self) -> Report {
        self.scorer().report()
    }

    pub(crate) fn forest(&self) -> Option<&Forest> {
        match &self.0 {
            AnyScorer::IsolationForest(forest) => Some(forest),
            _ => None,
        }
    }

    /// FusionRP, if that is what was fitted.
    pub fn fusionrp(&self) -> Option<&FittedFusionRp> {
        match &self.0 {
            AnyScorer::FusionRp(fitted) => Some(fitted),
            _ => None,
        }
    }

    /// The copula, if that is what was fitted.
    pub fn copula(&self) -> Option<&FittedCopula> {
        match &self.0 {
            AnyScorer::Copula(copula) => Some(copula),
            _ => None,
        }
    }

    /// The name of the code that would score `rows` rows.
    pub fn kernel(&self, rows: usize) -> String {
        self.scorer().kernel(rows)
    }
}
