use std::collections::BTreeSet;

use isogrove_data::{Population, Sparse, Values};
use isogrove_forest::{Forest, Node, Params, Tree, mean_path_lengths};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::rows::{fill_columns, task_rows};
use crate::{
    Centres, Columns, Description, Detail, Details, Detector, Error, Explain, Policy, Rows, Scorer,
    Threshold, light_task_rows,
};

/// With this many samples' worth of rows, so few trees saw any one row that it scores as a new one.
const SAMPLES_TO_FORGET: usize = 32;

/// Of more features, the corners of the space list only those that the trees split on.
const MOST_DENSE_CORNER_FEATURES: usize = 1 << 15;

/// What any forest adds to the score table.
pub(crate) const PATH_LENGTH: &[Detail] = &[Detail::Number("AvgPathLength", 4)];

/// The values of [`PATH_LENGTH`], for trees that were grown on `sample` rows.
pub(crate) fn path_lengths(scores: &[f64], sample: usize, pool: &Pool) -> Result<Columns, Error> {
    let parts = Vec::from_iter(scores.chunks(light_task_rows(scores.len(), pool)));
    let describe = |(): &mut (), part: usize, lengths: &mut [f64]| {
        mean_path_lengths(parts[part], sample, lengths);
        Ok::<_, Error>(())
    };
    Ok(vec![pool.try_fill_with(
        "describe",
        parts.iter().map(|part| part.len()),
        || (),
        describe,
    )?])
}

/// For `trees` trees on `sample` rows each. More rows to draw from would make them no less alike.
pub(super) fn forest_policy(trees: usize, sample: usize, seed: u64, features: usize) -> Policy {
    let usual = Policy::new(features);
    Policy {
        seed,
        sample_limit: usual.sample_limit.min(1 << 18).max(4 * sample),
        rows_to_keep: trees.saturating_mul(sample),
        cross_validate_up_to: sample.saturating_mul(SAMPLES_TO_FORGET),
        trees: (trees, sample, 20),
        ..usual
    }
}

/// The isolation forest of Liu, Ting and Zhou.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IsolationForest(Params);

impl IsolationForest {
    setters! {
        /// The number of trees; 100 by default.
        trees(trees: usize) => 0.trees = trees;
        /// The rows drawn for each tree, or all of them if there are fewer; 256 by default.
        sample(rows: usize) => 0.sample = rows;
        /// Decides every random choice; 42 by default.
        seed(seed: u64) => 0.seed = seed;
        /// Whether a tree may draw a row more than once; false by default.
        bootstrap(on: bool) => 0.bootstrap = on;
        /// How many features are drawn for each tree to split on; all by default.
        max_features(count: usize) => 0.max_features = Some(count);
    }
}

impl Detector for IsolationForest {
    built_in!("iforest");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        self.0.check()?;
        let Params { trees, sample, seed, .. } = self.0;
        Ok(Policy {
            threshold: Threshold::Raw(0.6),
            ..forest_policy(trees, sample, seed, features)
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        let (members, params) = (rows.members(), self.0);
        Ok(Box::new(match &rows.values {
            Values::Double(all) => Forest::grow(Population::of(all.view(), members), params, pool),
            Values::Single(all) => Forest::grow(Population::of(all.view(), members), params, pool),
            Values::Sparse(all) => Forest::grow_sparse(all, members, params, pool),
        }?))
    }
}

impl Scorer for Forest {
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
        let scores = if self.features() <= MOST_DENSE_CORNER_FEATURES {
            self.score(Array2::from_shape_fn(shape, side).view(), pool)?
        } else {
            let used =
                BTreeSet::from_iter(self.trees().iter().flat_map(Tree::nodes).filter_map(|node| {
                    match node {
                        Node::Split { feature, .. } => Some(feature),
                        Node::Leaf { .. } => None,
                    }
                }));
            let cells = (0..shape.0).flat_map(|corner| used.iter().map(move |&at| (corner, at)));
            let (indices, values): (Vec<_>, Vec<_>) =
                cells.map(|cell| (cell.1 as i64, side(cell))).unzip();
            let offsets = Vec::from_iter((0..=shape.0).map(|corner| (corner * used.len()) as i64));
            self.score_sparse(&Sparse::from_csr(shape, &offsets, &indices, &values)?, pool)?
        };
        Ok((1.01 * scores.into_iter().fold(0.0, f64::max)).min(1.0))
    }

    fn describe(&self, rows: usize) -> Description {
        let splits: usize = self.trees().iter().map(Tree::splits).sum();
        let figures =
            json!({ "trees": self.trees().len(), "sample": self.sample(), "splits": splits });
        Description::new(figures, self.kernel_for(rows))
    }

    fn as_explain(&self) -> Option<&dyn Explain> {
        Some(self)
    }

    fn as_details(&self) -> Option<&dyn Details> {
        Some(self)
    }
}

impl Details for Forest {
    fn headings(&self) -> &'static [Detail] {
        PATH_LENGTH
    }

    fn values(&self, _: ArrayView2<f64>, scores: &[f64], pool: &Pool) -> Result<Columns, Error> {
        path_lengths(scores, self.sample(), pool)
    }
}

/// How much each feature shortens the mean path: the negative of its exact Shapley value.
impl Explain for Forest {
    fn explain(&self, rows: ArrayView2<f64>, _: &Centres, pool: &Pool) -> Result<Columns, Error> {
        fill_columns(
            "explain",
            rows.nrows(),
            rows.ncols(),
            task_rows(8 * rows.ncols()),
            pool,
            |part| {
                let values = self.shapley_values(rows.slice_axis(Axis(0), part.into()), pool)?;
                Ok(values
                    .columns()
                    .into_iter()
                    .map(|own| own.iter().map(|value| 0.0 - value).collect())
                    .collect())
            },
        )
    }
}
