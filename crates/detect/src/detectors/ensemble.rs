mod column;
mod neighbours;
mod samples;

use isogrove_data::simd::InstructionSet;
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde_json::json;

use self::neighbours::SURVEY_ROWS;
pub use self::neighbours::{Ensemble, NeighbourEnsemble};
use crate::{Centres, Columns, Description, Detector, Error, Explain, Policy, Rows, Scorer};

impl Detector for Ensemble {
    built_in!("ensemble");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        Ok(Policy {
            seed: self.seed,
            rows_to_keep: SURVEY_ROWS,
            holds_rows: true,
            ..Policy::new(features)
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        Ok(Box::new(rows.with_doubles(|rows| NeighbourEnsemble::fit(rows, *self, pool))??))
    }
}

impl Scorer for NeighbourEnsemble {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.score(rows, pool)
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(1.0)
    }

    fn describe(&self, _: usize) -> Description {
        let figures = json!({
            "samples": self.samples(),
            "sample": self.sample(),
            "typical_distance": self.typical_distance(),
        });
        Description::new(figures, format_args!("nearest-row {}", InstructionSet::best().name()))
    }

    fn as_explain(&self) -> Option<&dyn Explain> {
        Some(self)
    }
}

impl Explain for NeighbourEnsemble {
    fn explain(&self, rows: ArrayView2<f64>, _: &Centres, pool: &Pool) -> Result<Columns, Error> {
        self.distance_by_feature(rows, pool)
    }
}
