//! The detectors, and the one interface to them.

mod iforest;

use isogrove_forest::Forest;
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

pub use self::iforest::IsolationForest;
use crate::{Error, Rows, Threshold};

/// A method of finding anomalies, with its settings.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Detector {
    /// The isolation forest of Liu, Ting and Zhou. The default.
    IsolationForest(IsolationForest),
}

impl Default for Detector {
    fn default() -> Self {
        Self::IsolationForest(IsolationForest::default())
    }
}

impl Detector {
    /// Says what is wrong with the settings, if anything, before any rows are read.
    pub fn check(&self) -> Result<(), Error> {
        let Self::IsolationForest(params) = self;
        Ok(params.check()?)
    }

    /// The threshold to use when the user gives none.
    pub fn default_threshold(&self) -> Threshold {
        Threshold::Raw(0.6)
    }

    /// Learns what is normal from the usable rows.
    pub fn fit(&self, rows: &Rows, pool: &Pool) -> Result<Fitted, Error> {
        let Self::IsolationForest(params) = self;
        Ok(Fitted(Forest::grow(rows.population()?, *params, pool)?))
    }
}

/// A [`Detector`] that has been fitted.
#[derive(Clone, Debug)]
pub struct Fitted(Forest);

impl Fitted {
    /// The score of each row; higher is more anomalous. A row with a value that is not finite gets
    /// NaN.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Ok(self.0.score(rows, pool)?)
    }

    /// The trees behind the scores.
    pub fn forest(&self) -> &Forest {
        &self.0
    }

    /// The highest score that any row is likely to get.
    pub(crate) fn ceiling(&self, pool: &Pool) -> Result<f64, Error> {
        iforest::ceiling(&self.0, pool)
    }
}
