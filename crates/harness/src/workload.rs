//! What can be timed, and the workload that every detector gets.

use std::time::{Duration, Instant};

use isogrove_detect::Settings;
use isogrove_scheduler::Pool;
use isogrove_table::Table;

use crate::{Case, Kind};

/// Why a workload failed.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What one run gave.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// They must have the same bits on every pool.
    pub scores: Vec<f64>,
    /// Parts of the run that were timed apart: the same ones each time, or none.
    pub phases: Vec<(&'static str, Duration)>,
}

/// Work that runs on any pool.
pub trait Workload {
    /// Does the work once. `size` is that of the [`Config`](crate::Config), which only a workload
    /// that is scaled weakly needs to heed.
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure>;

    /// Removes what a run left behind. It is not timed.
    fn tidy(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A table in memory. As a workload, it fits a detector on the first rows and scores them.
#[derive(Debug)]
pub struct Data {
    /// The rows.
    pub table: Table,
    /// What is fitted.
    pub detector: Settings,
    /// The detector's settings, in words.
    pub settings: String,
}

impl Data {
    /// Its description in the results.
    pub fn case(&self, workload: Kind, name: &str) -> Case {
        let ((size, features), settings) = (self.table.matrix().dim(), self.settings.clone());
        let detector = self.detector.detector().name().into();
        Case { workload, data: name.into(), size, features, detector, settings }
    }
}

impl Workload for Data {
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let schema = isogrove_detect::data::Schema::new(self.table.layout().features.clone(), None);
        let rows = (&schema, self.table.block().with_categories(None).first_rows(size));
        let start = Instant::now();
        let fitted = self.detector.clone().keep_sample(false).fit_on(&rows, pool)?;
        let fit = start.elapsed();
        let scores = fitted.score_on(&rows, pool)?;
        let phases = vec![("fit", fit), ("score", start.elapsed() - fit)];
        Ok(Outcome { scores, phases })
    }
}
