use isogrove_data::simd::InstructionSet;
use isogrove_forest::extended::{ExtendedForest, Params, Scoring};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::iforest::{PATH_LENGTH, forest_policy, path_lengths};
use crate::{
    Centres, Columns, Description, Detail, Details, Detector, Error, Explain, Policy, Rows, Scorer,
    Threshold,
};

/// The forest with slanted splits, and distances at its leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtendedIsolationForest(Params);

impl ExtendedIsolationForest {
    setters! {
        /// The number of trees; 100 by default.
        trees(trees: usize) => 0.trees = trees;
        /// The rows drawn for each tree, or all of them if there are fewer; 256 by default.
        sample(rows: usize) => 0.sample = rows;
        /// Decides every random choice; 42 by default.
        seed(seed: u64) => 0.seed = seed;
        /// A split combines at most this many features and one more. By default it combines them all.
        extension_level(level: usize) => 0.extension_level = Some(level);
        /// Whether each feature is measured in units of its own range; true by default.
        auto_scale(on: bool) => 0.auto_scale = on;
        /// Whether the distance to the nearest training row counts; true by default.
        nearest(on: bool) => 0.nearest = on;
    }
}

impl Detector for ExtendedIsolationForest {
    built_in!("extended");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        self.0.check()?;
        let Params { trees, sample, seed, .. } = self.0;
        // A tree also has a normal and some tables for each level, however few its rows.
        let tree_bytes = 4096 + 64 * features;
        Ok(Policy {
            threshold: Threshold::Scaled(0.5),
            holds_rows: true,
            rows_to_keep: self.0.rows_to_draw(),
            trees: (trees, sample, 20 + tree_bytes / sample.min(24)),
            ..forest_policy(trees, sample, seed, features)
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        Ok(Box::new(rows.with_doubles(|rows| ExtendedForest::grow(rows, self.0, pool))??))
    }
}

impl Scorer for ExtendedForest {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Ok(self.score(rows, pool)?)
    }

    fn ceiling(&self, _: &Pool) -> Result<f64, Error> {
        Ok(self.ceiling())
    }

    fn describe(&self, _: usize) -> Description {
        let params = self.params();
        let figures = json!({
            "trees": params.trees,
            "sample": self.sample(),
            "extension_level": self.extension_level(),
            "auto_scale": params.auto_scale,
            "nearest": params.nearest,
        });
        Description::new(figures, format_args!("hyperplane {}", InstructionSet::best().name()))
    }

    fn as_details(&self) -> Option<&dyn Details> {
        Some(self)
    }

    fn as_explain(&self) -> Option<&dyn Explain> {
        Some(self)
    }
}

impl Details for ExtendedForest {
    fn headings(&self) -> &'static [Detail] {
        PATH_LENGTH
    }

    fn values(&self, _: ArrayView2<f64>, scores: &[f64], pool: &Pool) -> Result<Columns, Error> {
        path_lengths(scores, self.sample(), pool)
    }
}

impl Explain for ExtendedForest {
    fn adds_up(&self) -> bool {
        false
    }

    fn explain(&self, rows: ArrayView2<f64>, of: &Centres, pool: &Pool) -> Result<Columns, Error> {
        // As a centre, the correction would favour any two rows that happen to lie close together.
        let uncorrected = |rows: ArrayView2<f64>| {
            let mut scores = vec![0.0; rows.nrows()];
            self.score_into(
                rows,
                &mut scores,
                Scoring { nearest: false, ..Scoring::default() },
                pool,
            )?;
            Ok(scores)
        };
        let scores =
            self.probe(of.get(&uncorrected, pool)?.view(), rows, Scoring::default(), pool)?;
        Ok(scores.columns().into_iter().map(|column| column.to_vec()).collect())
    }
}
