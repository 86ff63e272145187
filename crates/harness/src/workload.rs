//! What can be timed, and the workload that every detector gets.

use std::time::{Duration, Instant};

use isogrove_detect::{Detector, Rows};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, s};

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

/// Fits a detector on the first rows of a matrix, and scores them.
#[derive(Clone, Copy, Debug)]
pub struct FitAndScore<'a> {
    /// With its settings.
    pub detector: &'a Detector,
    /// The data.
    pub matrix: ArrayView2<'a, f64>,
    /// The rows with a value that is not finite, in ascending order.
    pub unusable: &'a [usize],
}

impl Workload for FitAndScore<'_> {
    fn run(&self, size: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let matrix = self.matrix.slice(s![..size.min(self.matrix.nrows()), ..]);
        let unusable = &self.unusable[..self.unusable.partition_point(|&row| row < size)];
        let start = Instant::now();
        let fitted = self.detector.fit(&Rows::with_unusable(matrix, unusable), pool)?;
        let fit = start.elapsed();
        let scores = fitted.score(matrix, pool)?;
        let phases = vec![("fit", fit), ("score", start.elapsed() - fit)];
        Ok(Outcome { scores, phases })
    }
}
