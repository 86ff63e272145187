use isogrove_data::simd::InstructionSet;
pub use isogrove_forest::extended::Params as ExtendedIsolationForest;
use isogrove_forest::extended::{ExtendedForest, Scoring};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use super::iforest::{PATH_LENGTH, SAMPLES_TO_FORGET, forest_needs, path_lengths};
use super::{Detail, Method, Needs, Scorer};
use crate::calibration::cross_validated;
use crate::{Error, Rows, Threshold};

impl Method for ExtendedIsolationForest {
    type Scorer = ExtendedForest;

    fn check(&self) -> Result<(), Error> {
        Ok(self.check()?)
    }

    fn default_threshold(&self) -> Threshold {
        Threshold::Scaled(0.5)
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn rows_to_keep(&self) -> usize {
        self.rows_to_draw()
    }

    fn needs(&self, features: usize) -> Needs {
        forest_needs(self.sample, features)
    }

    fn fit(&self, rows: &Rows, pool: &Pool) -> Result<ExtendedForest, Error> {
        Ok(ExtendedForest::grow(rows.population()?, *self, pool)?)
    }

    fn held_out_scores(
        &self,
        _: &ExtendedForest,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        cross_validated(self, rows, self.sample.saturating_mul(SAMPLES_TO_FORGET), pool)
    }
}

impl Scorer for ExtendedForest {
    fn features(&self) -> usize {
        self.features()
    }

    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Ok(self.score(rows, pool)?)
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(self.ceiling())
    }

    fn parameters(&self) -> serde_json::Value {
        let params = self.params();
        serde_json::json!({
            "trees": params.trees,
            "sample": self.sample(),
            "extension_level": self.extension_level(),
            "auto_scale": params.auto_scale,
            "nearest": params.nearest,
        })
    }

    fn details(&self) -> &'static [Detail] {
        PATH_LENGTH
    }

    fn detail_values(
        &self,
        _: ArrayView2<f64>,
        scores: &[f64],
        pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error> {
        path_lengths(scores, self.sample(), pool)
    }

    fn kernel(&self, _: usize) -> String {
        format!("hyperplane {}", InstructionSet::best().name())
    }

    /// The correction would favour any two rows that happen to lie close together.
    fn score_for_centres(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let mut scores = vec![0.0; rows.nrows()];
        let scoring = Scoring { nearest: false, ..Scoring::default() };
        self.score_into(rows, &mut scores, scoring, pool)?;
        Ok(scores)
    }
}
