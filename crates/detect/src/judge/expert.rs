use std::time::Duration;

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use super::timed;
use crate::medians::{filled, medians, score_filling};
use crate::spool::select;
use crate::{Detector, Error, Fitted, Rows, Scale, Settings, rank};

/// One fitted detector, and how its training rows scored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expert {
    /// Gives scores.
    pub fitted: Fitted,
    /// Turns thresholds into scores.
    pub scale: Scale,
    /// What stands in for each feature's missing values, if rows that have them are scored.
    pub medians: Option<Vec<f64>>,
}

/// An expert, and what was worked out on the way to it.
pub(crate) struct Training {
    pub(crate) expert: Expert,
    pub(super) scores: Vec<f64>,
    pub(super) ranking: Vec<u32>,
    pub(super) fit_time: Duration,
    pub(super) score_time: Duration,
}

impl Expert {
    /// The score of each row, after any [`medians`](Self::medians) are filled in.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        match &self.medians {
            Some(medians) => score_filling(&self.fitted, rows, || Ok(medians), pool),
            None => self.fitted.score(rows, pool),
        }
    }

    pub(crate) fn filled<'a>(&self, rows: ArrayView2<'a, f64>) -> CowArray<'a, f64, Ix2> {
        filled(rows, self.medians.as_deref())
    }

    /// Readies it for new rows. `rows` are its training rows, or a uniform sample of them.
    pub(crate) fn calibrate(
        &mut self,
        detector: &Detector,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<(), Error> {
        let matrix = self.filled(rows.matrix());
        let rows =
            if self.medians.is_some() { &Rows::all(matrix.view()) } else { &rows.borrowed() };
        detector.turn_to_new_rows(&mut self.fitted);
        let held_out = detector.held_out_scores(&self.fitted, rows, pool)?;
        self.scale.calibrate(held_out);
        Ok(())
    }

    pub(super) fn fit(settings: &Settings, rows: &Rows, pool: &Pool) -> Result<Training, Error> {
        let detector = &settings.detector;
        let sample = rows.at_most(detector.needs(rows.matrix().ncols()).rows(), detector.seed());
        let medians =
            settings.fill_missing.then(|| medians(sample.members()?.view(), pool)).transpose()?;
        let matrix = filled(rows.matrix(), medians.as_deref());
        let rows = if medians.is_some() { &Rows::all(matrix.view()) } else { &rows.borrowed() };

        let (fitted, fit_time) = timed(|| detector.fit(rows, pool))?;
        Ok(Training { fit_time, ..Self::train(settings, fitted, medians, rows.matrix(), pool)? })
    }

    /// Learns how `fitted` scores its training `rows`, whose gaps have been filled.
    pub(crate) fn train(
        settings: &Settings,
        fitted: Fitted,
        medians: Option<Vec<f64>>,
        rows: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Training, Error> {
        let (scores, score_time) = timed(|| fitted.score(rows, pool))?;
        let ranking = rank(&scores, pool)?;
        let count = ranking.partition_point(|&row| !scores[row as usize].is_nan());
        let select = |places: &[u64]| Ok(select(&scores, &ranking, places));
        let scale =
            Scale::new(count, select, fitted.scorer().ceiling(pool)?, settings.threshold())?;
        let expert = Self { fitted, scale, medians };
        Ok(Training { expert, scores, ranking, fit_time: Duration::ZERO, score_time })
    }
}
