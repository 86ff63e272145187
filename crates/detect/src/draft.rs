//! An isolation forest that is ready to score before it is a whole model.

use std::sync::OnceLock;

use isogrove_forest::{Forest, Population, Value};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};

use crate::medians::{fill_from_own, filled, medians, score_filling};
use crate::rows::{gather, unusable_in};
use crate::{
    Detector, Error, Expert, Fitted, Group, IsolationForest, Judge, Model, Rows, Schema, Settings,
    reservoir,
};

/// A plain forest and a sample of its training rows.
///
/// Growing a forest takes a fraction of the time that a [`Model`] spends on its thresholds. A draft
/// gives that model's scores at once, and puts the rest off until [`finish`](Self::finish).
/// Missing values are filled with medians.
#[derive(Debug)]
pub struct Draft {
    detector: Detector,
    fitted: Fitted,
    /// Those of the kept rows, when first needed, unless the training rows had gaps.
    medians: OnceLock<Vec<f64>>,
    kept: Array2<f64>,
    rows_seen: usize,
}

impl Draft {
    /// Grows the forest. With `earlier`, that forest's trees take the first places.
    pub fn fit<T: Value>(
        params: IsolationForest,
        rows: ArrayView2<T>,
        earlier: Option<&Fitted>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let (detector, (rows_seen, features)) = (Detector::IsolationForest(params), rows.dim());
        let population =
            Population::all(rows).at_most(detector.needs(features).rows(), params.seed);
        let has_gaps = !unusable_in(rows, pool)?.is_empty();
        let (mut forest, medians) = if has_gaps {
            let members = gather(rows, (0..population.len()).map(|member| population.row(member)));
            let medians = medians(members.view(), pool)?;
            let members = filled(members.view(), Some(&medians));
            (Forest::grow(Population::all(members.view()), params, pool)?, medians.into())
        } else {
            (Forest::grow(population, params, pool)?, OnceLock::new())
        };
        if let Some(earlier) = earlier.and_then(Fitted::forest) {
            forest = forest.after(earlier)?;
        }
        let (_, drawn) = reservoir::draw(0, 0, rows_seen, &detector, features)?;
        let kept = gather(rows, drawn.into_iter());
        let kept = if has_gaps { fill_from_own(kept)? } else { kept };
        Ok(Self { detector, fitted: forest.into(), medians, kept, rows_seen })
    }

    /// The forest.
    pub fn fitted(&self) -> &Fitted {
        &self.fitted
    }

    /// The score of each row.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        score_filling(&self.fitted, rows, || self.medians(pool), pool)
    }

    /// The model. As after an update, its thresholds come from the rows that it keeps.
    pub fn finish(&self, schema: Schema, pool: &Pool) -> Result<Model, Error> {
        Error::check_width(self.kept.ncols(), schema.features.len())?;
        let detector = self.detector.clone();
        let settings = Settings { detector, fill_missing: true, ..Settings::default() };
        let (fitted, medians) = (self.fitted.clone(), Some(self.medians(pool)?.to_vec()));
        let mut expert = Expert::train(&settings, fitted, medians, self.kept.view(), pool)?.expert;
        expert.calibrate(&self.detector, &Rows::all(self.kept.view()), pool)?;
        let group =
            Group { name: Vec::new(), rows_seen: self.rows_seen as u64, expert: Some(expert) };
        Ok(Model {
            judge: Judge::new(settings, vec![group])?,
            schema,
            reservoirs: vec![self.kept.clone()],
        })
    }

    fn medians(&self, pool: &Pool) -> Result<&[f64], Error> {
        Ok(crate::get_or_try_init(&self.medians, || medians(self.kept.view(), pool))?)
    }
}
