//! Which columns make a row odd.

use isogrove_data::{Block, Values, incomplete_rows};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use crate::detectors::FittedAuto;
use crate::{Centres, Columns, Error, FittedGroup, Model, Scorer};

/// In `auto`'s explanation, what a cell that its checks find odd adds, in steps of a path.
const ODD_CELL_STEPS: f64 = 10.0;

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
            let group = &self.groups[part.group];
            let mut scores = self.explain_cells(group, part.rows, part.pool)?;
            if let Some(auto) = group.scorer_as::<FittedAuto>() {
                let odd = auto.odd_cells(part.rows, &|id| block.level_text(id), self.missing());
                for row in odd.chunk_by(|a, b| a.row == b.row) {
                    scores[row[0].feature][row[0].row] += ODD_CELL_STEPS;
                }
            }
            Ok(scores)
        })?;
        Ok(Explanation { scores })
    }

    /// By the group's forest or other scorer alone.
    pub(crate) fn explain_cells(
        &self,
        group: &FittedGroup,
        cells: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Columns, Error> {
        let scorer = group
            .scorer_as::<FittedAuto>()
            .map_or(group.scorer(), |auto| &auto.forest as &dyn Scorer);
        let sample = &|| match self.encoded_sample(group, pool)? {
            Values::Double(rows) => Ok(rows.into_owned()),
            rows => Ok(rows.dense()?.into_owned()),
        };
        let centres = Centres { sample, cluster_size: self.cluster_size(), found: &group.centres };
        let rows = self.encode(group, cells, pool)?;
        let (mut scores, adds_up) = match scorer.as_explain() {
            Some(own) => (own.explain(rows.view(), &centres, pool)?, own.adds_up()),
            None => (centres.probe(rows.view(), &|rows| scorer.score(rows, pool), pool)?, false),
        };
        if !rows.is_view() {
            let mut by_feature = vec![vec![0.0; cells.nrows()]; cells.ncols()];
            for (column, scores) in self.columns(group, pool)?.1.columns.iter().zip(scores) {
                for (all, own) in by_feature[column.feature].iter_mut().zip(scores) {
                    *all = if adds_up { *all + own } else { all.max(own) };
                }
            }
            scores = by_feature;
        }
        for row in incomplete_rows(rows.view()) {
            scores.iter_mut().for_each(|column| column[row] = f64::NAN);
        }
        Ok(scores)
    }
}
