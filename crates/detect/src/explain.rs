//! Which columns make a row odd.

use isogrove_data::{Block, incomplete_rows};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use crate::{Centres, Columns, Error, Model};

/// A score for each feature of each row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// By feature, then by row. NaN for a row that has no score.
    pub scores: Columns,
}

impl Explanation {
    /// The feature with the highest score in `row`, and the first of equals.
    pub fn leading(&self, row: usize) -> Option<usize> {
        let score = |feature: &usize| self.scores[*feature][row];
        let features = (0..self.scores.len()).rev().filter(|feature| !score(feature).is_nan());
        features.max_by(|a, b| score(a).total_cmp(&score(b)))
    }

    /// The features of `row`, from the highest score down.
    pub fn ranked(&self, row: usize) -> Vec<usize> {
        let mut features: Vec<_> = (0..self.scores.len()).collect();
        features.sort_by(|&a, &b| self.scores[b][row].total_cmp(&self.scores[a][row]));
        features
    }
}

impl Model {
    /// Says which features make rows odd: those of the block's rows that are `picked`, or else all.
    pub fn explain(
        &self,
        block: &Block,
        picked: Option<&[u32]>,
        pool: &Pool,
    ) -> Result<Explanation, Error> {
        self.allow("explain")?;
        let assigned = self.assign_groups(block, picked, pool)?;
        let scores = self.by_group(block, &assigned, block.dim().1, pool, |part| {
            let (group, cluster_size, pool) =
                (&self.groups[part.group], self.cluster_size(), part.pool);
            let centres = Centres { sample: group.sample(), cluster_size, found: &group.centres };
            let rows = group.encode(part.rows, self.missing(), pool)?;
            let score = |rows: ArrayView2<f64>| group.scorer.score(rows, pool);
            let mut scores = match group.scorer.as_explain() {
                Some(own) => own.explain(rows.view(), &centres, pool)?,
                None => centres.probe(rows.view(), &score, pool)?,
            };
            for row in incomplete_rows(rows.view()) {
                scores.iter_mut().for_each(|column| column[row] = f64::NAN);
            }
            Ok(scores)
        })?;
        Ok(Explanation { scores })
    }
}
