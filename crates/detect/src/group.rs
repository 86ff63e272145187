//! One fitted detector, with what it remembers of its training rows.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use isogrove_data::{Values, level_id};
use ndarray::{Array2, ArrayView2};

use crate::encoder::Encoder;
use crate::profile::ColumnProfile;
use crate::{Error, ScoreQuantiles, Scorer};

/// The rows of one category that a model has seen, or all its rows if it has no categories.
#[derive(Clone, Debug)]
pub struct Group {
    pub(crate) name: Vec<u8>,
    pub(crate) rows_seen: u64,
    pub(crate) sample: Option<Values<'static>>,
}

impl Group {
    /// A category with fewer usable rows gets no detector: its scores would mean little.
    pub const LEAST_ROWS: u64 = 24;

    /// The category's name as the table spelled it, or nothing. In a model that was saved, the name
    /// of a category of under five rows is replaced by a number.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// How many usable rows it has been trained on, updates included.
    pub fn rows_seen(&self) -> u64 {
        self.rows_seen
    }

    /// A uniform sample of those rows, if the model keeps one and it is not sparse.
    pub fn sample(&self) -> Option<ArrayView2<'_, f64>> {
        match &self.sample {
            Some(Values::Double(rows)) => Some(rows.view()),
            _ => None,
        }
    }

    /// That sample, in any form.
    pub(crate) fn kept(&self) -> Result<Values<'_>, Error> {
        self.sample.as_ref().map(Values::reborrow).ok_or(Error::NoSample)
    }

    /// What stands for the name of a rare category in a model file.
    pub(crate) fn masked(name: &[u8]) -> Vec<u8> {
        format!("#{:013x}", level_id(name) as u64).into_bytes()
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
    pub(crate) columns: OnceLock<(Vec<ColumnProfile>, Encoder)>,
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
        let (columns, quantiles, centres) = Default::default();
        Self { group, scorer, rows_fitted, columns, quantiles, centres }
    }

    /// What was fitted.
    pub fn scorer(&self) -> &dyn Scorer {
        &*self.scorer
    }

    /// The same, if it is a `T`: a [`FittedCopula`](crate::detectors::FittedCopula), for instance.
    pub fn scorer_as<T: Scorer>(&self) -> Option<&T> {
        (self.scorer() as &dyn Any).downcast_ref()
    }

    /// Called once its training rows need no more scores.
    pub(crate) fn turn_to_new_rows(&mut self) {
        if let Some(scorer) = self.scorer.as_held_out().and_then(|own| own.for_new_rows()) {
            self.scorer = scorer.into();
        }
    }
}
