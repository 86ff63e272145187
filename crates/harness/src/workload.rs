//! What can be timed, and the workload that every detector gets.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use isogrove_detect::data::{Block, Schema};
use isogrove_detect::{Model, Settings};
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
pub trait Workload: Sync {
    /// Does the work once. `size` is that of the [`Config`](crate::Config), which only a workload
    /// that is scaled weakly needs to heed.
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure>;

    /// Follows each run, untimed. It removes what the run left behind, and may add to its scores.
    fn conclude(&self, _scores: &mut Vec<f64>) -> Result<(), Failure> {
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
    /// With the detector's options as its `settings`.
    pub fn new(table: Table, detector: Settings) -> Self {
        let options = detector.detector().options();
        let options =
            options.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let words = options.map(|(name, value)| {
            format!(
                "{} {}",
                name.replace('_', " "),
                value.as_str().map_or(value.to_string(), Into::into)
            )
        });
        Self { table, detector, settings: Vec::from_iter(words).join(", ") }
    }

    /// Its description in the results.
    pub fn case(&self, workload: Kind, name: &str) -> Case {
        let ((size, features), settings) = (self.table.matrix().dim(), self.settings.clone());
        let detector = self.detector.detector().name().into();
        Case { workload, data: name.into(), size, features, detector, settings }
    }

    /// How many rows that cannot be used the table begins with.
    pub(crate) fn unusable_start(&self) -> usize {
        self.table.incomplete().iter().zip(0..).take_while(|&(&row, place)| row == place).count()
    }

    fn schema(&self) -> Schema {
        Schema::new(self.table.layout().features.clone(), None)
    }

    fn first_rows(&self, count: usize) -> Block<'_> {
        self.table.block().with_categories(None).first_rows(count)
    }

    fn fit(&self, rows: &(&Schema, Block), pool: &Pool) -> Result<Model, Failure> {
        Ok(self.detector.clone().keep_sample(false).fit_on(rows, pool)?)
    }
}

impl Workload for Data {
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let rows = (&self.schema(), self.first_rows(size));
        let start = Instant::now();
        let fitted = self.fit(&rows, pool)?;
        let fit = start.elapsed();
        let scores = fitted.score_on(&rows, pool)?;
        let phases = vec![("fit", fit), ("score", start.elapsed() - fit)];
        Ok(Outcome { scores, phases })
    }
}

/// Fits a detector and no more. A few rows are scored afterwards, to check the fit.
#[derive(Debug)]
pub struct Build<'a> {
    data: &'a Data,
    fitted: Mutex<Option<Model>>,
}

impl<'a> Build<'a> {
    /// On all rows of `data`.
    pub fn new(data: &'a Data) -> Self {
        Self { data, fitted: Mutex::default() }
    }

    fn replace(&self, fitted: Option<Model>) -> Option<Model> {
        std::mem::replace(&mut *self.fitted.lock().ok()?, fitted)
    }
}

impl Workload for Build<'_> {
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let rows = (&self.data.schema(), self.data.first_rows(size));
        self.replace(Some(self.data.fit(&rows, pool)?));
        Ok(Outcome { scores: Vec::new(), phases: Vec::new() })
    }

    fn conclude(&self, scores: &mut Vec<f64>) -> Result<(), Failure> {
        let model = self.replace(None).ok_or("nothing was fitted")?;
        let rows = (&self.data.schema(), self.data.first_rows(self.data.unusable_start() + 64));
        *scores = model.score_on(&rows, &Pool::sequential())?;
        Ok(())
    }
}
