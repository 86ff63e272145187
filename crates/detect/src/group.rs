//! One fitted detector, with what it remembers of its training rows.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use isogrove_data::incomplete_rows;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::encoder::{Encoder, score_filling};
use crate::{Error, Missing, ScoreQuantiles, Scorer, get_or_try_init};

/// The rows of one category that a model has seen, or all its rows if it has no categories.
#[derive(Clone, Debug)]
pub struct Group {
    pub(crate) name: Vec<u8>,
    pub(crate) rows_seen: u64,
    pub(crate) sample: Option<Array2<f64>>,
}

impl Group {
    /// A category with fewer usable rows gets no detector: its scores would mean little.
    pub const LEAST_ROWS: u64 = 24;

    /// The category's name as the table spelled it, or nothing.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// How many usable rows it has been trained on, updates included.
    pub fn rows_seen(&self) -> u64 {
        self.rows_seen
    }

    /// A uniform sample of those rows, if the model keeps one.
    pub fn sample(&self) -> Option<ArrayView2<'_, f64>> {
        self.sample.as_ref().map(|rows| rows.view())
    }
}

/// A [`Group`] that was large enough to get a detector.
#[derive(Clone, Debug)]
pub struct FittedGroup {
    pub(crate) group: Group,
    pub(crate) scorer: Arc<dyn Scorer>,
    /// How many rows the scorer was fitted on.
    pub(crate) rows_fitted: usize,
    // Each of these comes from the sample when first needed, unless fitting had to make it.
    pub(crate) encoder: OnceLock<Encoder>,
    pub(crate) quantiles: OnceLock<ScoreQuantiles>,
    pub(crate) centres: OnceLock<Array2<f64>>,
}

impl std::ops::Deref for FittedGroup {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.group
    }
}

impl FittedGroup {
    pub(crate) fn new(group: Group, scorer: Arc<dyn Scorer>, rows_fitted: usize) -> Self {
        let (encoder, quantiles, centres) = Default::default();
        Self { group, scorer, rows_fitted, encoder, quantiles, centres }
    }

    /// What was fitted.
    pub fn scorer(&self) -> &dyn Scorer {
        &*self.scorer
    }

    /// The same, if it is a `T`: a [`FittedCopula`](crate::detectors::FittedCopula), for instance.
    pub fn scorer_as<T: Scorer>(&self) -> Option<&T> {
        (self.scorer() as &dyn Any).downcast_ref()
    }

    pub(crate) fn encoder(&self, pool: &Pool) -> Result<&Encoder, Error> {
        get_or_try_init(&self.encoder, || Encoder::fit(self.sample().ok_or(Error::NoSample)?, pool))
    }

    /// `rows` as the scorer takes them.
    pub(crate) fn encode<'a>(
        &self,
        rows: ArrayView2<'a, f64>,
        missing: Missing,
        pool: &Pool,
    ) -> Result<CowArray<'a, f64, Ix2>, Error> {
        if missing == Missing::Skip || incomplete_rows(rows).next().is_none() {
            return Ok(rows.into());
        }
        Ok(self.encoder(pool)?.encode(rows))
    }

    pub(crate) fn score(
        &self,
        rows: ArrayView2<f64>,
        missing: Missing,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        match missing {
            Missing::Skip => self.scorer.score(rows, pool),
            Missing::Median => score_filling(self.scorer(), rows, || self.encoder(pool), pool),
        }
    }

    /// Called once its training rows need no more scores.
    pub(crate) fn turn_to_new_rows(&mut self) {
        if let Some(scorer) = self.scorer.as_held_out().and_then(|own| own.for_new_rows()) {
            self.scorer = scorer.into();
        }
    }
}
