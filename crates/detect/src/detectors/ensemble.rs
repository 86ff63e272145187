mod column;
mod neighbours;
mod samples;

use isogrove_data::simd::InstructionSet;
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use self::neighbours::SURVEY_ROWS;
pub use self::neighbours::{Ensemble, NeighbourEnsemble};
use super::{Method, Scorer};
use crate::calibration::cross_validated;
use crate::{Error, Rows, Threshold};

impl Method for Ensemble {
    type Scorer = NeighbourEnsemble;

    fn default_threshold(&self) -> Threshold {
        Threshold::Auto
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn rows_to_keep(&self) -> usize {
        SURVEY_ROWS
    }

    fn fit(&self, rows: &Rows, pool: &Pool) -> Result<NeighbourEnsemble, Error> {
        NeighbourEnsemble::fit(rows.population()?, *self, pool)
    }

    /// A training row does not find itself, but one of few helps to set the units.
    fn held_out_scores(
        &self,
        _: &NeighbourEnsemble,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        const MOST_ROWS: usize = 2000;
        cross_validated(self, rows, MOST_ROWS, pool)
    }
}

impl Scorer for NeighbourEnsemble {
    fn features(&self) -> usize {
        self.features()
    }

    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.score(rows, pool)
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(1.0)
    }

    fn parameters(&self) -> serde_json::Value {
        serde_json::json!({
            "samples": self.samples(),
            "sample": self.sample(),
            "typical_distance": self.typical_distance(),
        })
    }

    fn kernel(&self, _: usize) -> String {
        format!("nearest-row {}", InstructionSet::best().name())
    }
}
