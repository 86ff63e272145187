//! A detector that is ready to score before it is a whole model.

use std::sync::OnceLock;

use isogrove_data::{Population, Value};
use isogrove_forest::Forest;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};

use crate::medians::{fill_from_own, filled, medians, score_filling};
use crate::rows::unusable_in;
use crate::{
    Detector, Error, Expert, Fitted, Group, Judge, Model, Rows, Schema, Settings, reservoir,
};

/// A fitted detector and a sample of its training rows.
///
/// Fitting takes a fraction of the time that a [`Model`] spends on its thresholds. A draft gives
/// that model's scores at once, and puts the rest off until [`finish`](Self::finish). Missing values
/// are filled with medians.
#[derive(Debug)]
pub struct Draft {
    detector: Detector,
    fitted: Fitted,
    /// Those of the kept rows, when first needed, unless the training rows had gaps.
    medians: OnceLock<Vec<f64>>,
    had_gaps: bool,
    kept: Array2<f64>,
    rows_seen: usize,
}

impl Draft {
    /// Fits `detector`. The trees of an `earlier` plain forest take the first places in a new one.
    pub fn fit<T: Value>(
        detector: Detector,
        rows: ArrayView2<T>,
        earlier: Option<&Fitted>,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let (rows_seen, features) = rows.dim();
        let population =
            Population::all(rows).at_most(detector.needs(features).rows(), detector.seed());
        let members = || {
            copy(rows, &Vec::from_iter((0..population.len()).map(|at| population.row(at))), pool)
        };
        let fit = |rows: ArrayView2<f64>| detector.fit(&Rows::all(rows), pool);

        let has_gaps = !unusable_in(rows, pool)?.is_empty();
        let own_medians = OnceLock::new();
        let mut fitted = match (&detector, T::as_wide(rows)) {
            _ if has_gaps => {
                let members = members()?;
                let found = medians(members.view(), pool)?;
                fit(filled(members.view(), Some(own_medians.get_or_init(|| found))).view())?
            }
            (_, Some(rows)) => fit(rows)?,
            (Detector::IsolationForest(params), _) => {
                Forest::grow(population, *params, pool)?.into()
            }
            _ => fit(members()?.view())?,
        };
        if let Some((forest, earlier)) = fitted.forest().zip(earlier.and_then(Fitted::forest)) {
            fitted = forest.after(earlier)?.into();
        }
        detector.turn_to_new_rows(&mut fitted);

        let (_, drawn) = reservoir::draw(0, 0, rows_seen, &detector, features)?;
        let kept = copy(rows, &drawn, pool)?;
        let kept = if has_gaps { fill_from_own(kept)? } else { kept };
        Ok(Self { detector, fitted, medians: own_medians, had_gaps: has_gaps, kept, rows_seen })
    }

    /// What gives the scores.
    pub fn fitted(&self) -> &Fitted {
        &self.fitted
    }

    /// The score of each row.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        score_filling(&self.fitted, rows, || self.medians(pool), pool)
    }

    /// Whether the training rows had missing values.
    pub fn had_gaps(&self) -> bool {
        self.had_gaps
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
        crate::get_or_try_init(&self.medians, || medians(self.kept.view(), pool)).map(Vec::as_slice)
    }
}

/// `rows` of `matrix`, widened. Most of the time goes to new pages, so the workers share it.
fn copy<T: Value>(
    matrix: ArrayView2<T>,
    rows: &[usize],
    pool: &Pool,
) -> Result<Array2<f64>, Error> {
    const TASK_VALUES: usize = 1 << 16;
    let mut copy = Array2::zeros((rows.len(), matrix.ncols()));
    let task_rows = TASK_VALUES.div_ceil(matrix.ncols().max(1));
    let tasks = rows.chunks(task_rows).zip(copy.axis_chunks_iter_mut(Axis(0), task_rows));
    pool.map("copy", tasks, |(rows, mut places)| {
        for (&row, mut place) in rows.iter().zip(places.rows_mut()) {
            place.zip_mut_with(&matrix.row(row), |place, &value| *place = value.into());
        }
    })?;
    Ok(copy)
}
