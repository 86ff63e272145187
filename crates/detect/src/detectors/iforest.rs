pub use isogrove_forest::Params as IsolationForest;
use isogrove_forest::{Forest, Node, Tree, mean_path_lengths};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};

use super::{Detail, Form, Method, Needs, Scorer, TRAINING_VALUES};
use crate::calibration::cross_validated;
use crate::{Error, LIGHT_TASK_ROWS, Rows, Threshold};

/// With this many samples' worth of rows, so few trees saw any one row that it scores as a new one.
pub(super) const SAMPLES_TO_FORGET: usize = 32;

/// What any forest adds to the score table.
pub(super) const PATH_LENGTH: &[Detail] =
    &[Detail { name: "AvgPathLength", form: Form::Decimals(4) }];

/// The values of [`PATH_LENGTH`], for trees that were grown on `sample` rows.
pub(super) fn path_lengths(
    scores: &[f64],
    sample: usize,
    pool: &Pool,
) -> Result<Vec<Vec<f64>>, Error> {
    let mut lengths = vec![0.0; scores.len()];
    let parts = scores.chunks(LIGHT_TASK_ROWS).zip(lengths.chunks_mut(LIGHT_TASK_ROWS));
    pool.map("describe", parts, |(scores, lengths)| mean_path_lengths(scores, sample, lengths))?;
    Ok(vec![lengths])
}

/// What a forest draws its samples of `sample` rows from. With more, its trees would be no less alike.
pub(super) fn forest_needs(sample: usize, features: usize) -> Needs {
    Needs::Draws((TRAINING_VALUES / features).min(1 << 18).max(sample.saturating_mul(4)))
}

impl Method for IsolationForest {
    type Scorer = Forest;

    fn check(&self) -> Result<(), Error> {
        Ok(self.check()?)
    }

    fn default_threshold(&self) -> Threshold {
        Threshold::Raw(0.6)
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn rows_to_keep(&self) -> usize {
        self.trees.saturating_mul(self.sample)
    }

    fn needs(&self, features: usize) -> Needs {
        forest_needs(self.sample, features)
    }

    fn fit(&self, rows: &Rows, pool: &Pool) -> Result<Forest, Error> {
        Ok(Forest::grow(rows.population()?, *self, pool)?)
    }

    fn held_out_scores(
        &self,
        _: &Forest,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        cross_validated(self, rows, self.sample.saturating_mul(SAMPLES_TO_FORGET), pool)
    }
}

impl Scorer for Forest {
    fn features(&self) -> usize {
        self.features()
    }

    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Ok(self.score(rows, pool)?)
    }

    /// A little above the highest score among the far corners of the space. Of more than six
    /// features, every sixth moves together.
    fn ceiling(&self, pool: &Pool) -> Result<f64, Error> {
        const FREE: usize = 6;
        let shape = (1 << self.features().min(FREE), self.features());
        let side = |(corner, feature): (usize, usize)| {
            [f64::MIN, f64::MAX][corner >> (feature % FREE) & 1]
        };
        let scores = self.score(Array2::from_shape_fn(shape, side).view(), pool)?;
        Ok((1.01 * scores.into_iter().fold(0.0, f64::max)).min(1.0))
    }

    fn parameters(&self) -> serde_json::Value {
        let splits: usize = self.trees().iter().map(Tree::splits).sum();
        serde_json::json!({ "trees": self.trees().len(), "sample": self.sample(), "splits": splits })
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

    fn kernel(&self, rows: usize) -> String {
        self.kernel_for(rows).to_string()
    }

    fn steps(&self) -> Option<Vec<Vec<f64>>> {
        let mut steps = vec![Vec::new(); self.features()];
        for node in self.trees().iter().flat_map(Tree::nodes) {
            if let Node::Split { feature, threshold, .. } = node {
                steps[feature].push(threshold);
            }
        }
        steps.iter_mut().for_each(|steps| steps.sort_unstable_by(f64::total_cmp));
        Some(steps)
    }
}
