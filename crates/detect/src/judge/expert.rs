use std::time::Duration;

use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use super::timed;
use crate::{Detector, Error, Fitted, Rows, Scale, Settings, rank};

/// One fitted detector, and how its training rows scored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expert {
    /// Gives scores.
    pub fitted: Fitted,
    /// Turns thresholds into scores.
    pub scale: Scale,
}

/// An expert, and what was worked out on the way to it.
pub(super) struct Training {
    pub(super) expert: Expert,
    pub(super) scores: Vec<f64>,
    pub(super) ranking: Vec<u32>,
    pub(super) fit_time: Duration,
    pub(super) score_time: Duration,
}

impl Expert {
    /// Readies it for new rows. `rows` are its training rows, or a uniform sample of them.
    pub(crate) fn calibrate(
        &mut self,
        detector: &Detector,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<(), Error> {
        let held_out = detector.held_out_scores(&mut self.fitted, rows, pool)?;
        self.scale.calibrate(held_out);
        Ok(())
    }

    pub(super) fn fit(settings: &Settings, rows: &Rows, pool: &Pool) -> Result<Training, Error> {
        let (fitted, fit_time) = timed(|| settings.detector.fit(rows, pool))?;
        let (scores, score_time) = timed(|| fitted.score(rows.matrix(), pool))?;
        let ranking = rank(&scores, pool)?;
        if scores[ranking[0] as usize].is_nan() {
            return Err(Error::NoRows);
        }
        let scale = Scale::new(
            &scores,
            &ranking,
            fitted.scorer().ceiling(pool)?,
            settings.threshold(),
        );
        let expert = Self { fitted, scale };
        Ok(Training {
            expert,
            scores,
            ranking,
            fit_time,
            score_time,
        })
    }
}
