//! What a batch is checked by: how improbable each entity's cell is. Unlike a cell's count, that
//! does not depend on the size of the batch.

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use rustc_hash::FxHashMap;

use super::census::TASK_ROWS;
use super::law::Law;
use super::{FittedFusionRp, FusionRp};
use crate::calibration::{CLEAN_SHARE, Calibration};
use crate::{BatchScorer, Columns, Error};

/// Rarities are rounded down to steps, so that those of any number of entities can be counted.
const STEPS_PER_UNIT: f64 = 64.0;

fn step(log_probability: f64) -> i64 {
    (-log_probability * STEPS_PER_UNIT) as i64
}

/// The log-likelihood of the training `rows`, and the rarity that 1% of their entities exceed.
pub(super) fn survey(
    form: FusionRp,
    law: &Law,
    rows: ArrayView2<f64>,
    pool: &Pool,
) -> Result<(f64, Calibration), Error> {
    let parts = pool.try_map("calibrate", rows.axis_chunks_iter(Axis(0), TASK_ROWS), |rows| {
        let (mut log_likelihood, mut steps) = (0.0, FxHashMap::<i64, u64>::default());
        form.for_each_entry(rows, |_, entry| {
            if entry.is_modelled() {
                let log_probability = law.log_probability(entry.cell);
                log_likelihood += entry.count * log_probability;
                *steps.entry(step(log_probability)).or_default() += entry.count as u64;
            }
        })?;
        Ok::<_, Error>((log_likelihood, steps))
    })?;
    let log_likelihood = parts.iter().map(|part| part.0).sum();

    let mut steps = Vec::from_iter(parts.into_iter().flat_map(|part| part.1));
    steps.sort_unstable();
    let mut entities = 0;
    let running = Vec::from_iter(steps.into_iter().map(|(step, count)| {
        entities += count;
        (step as f64 / STEPS_PER_UNIT, entities)
    }));
    let rarity_at = |place| running[running.partition_point(|&(_, upto)| upto <= place)].0;
    let above = |cutoff| {
        let within = &running[..running.partition_point(|&(rarity, _)| rarity <= cutoff)];
        entities - within.last().map_or(0, |&(_, upto)| upto)
    };
    Ok((log_likelihood, Calibration::new(entities, rarity_at, above, f64::MAX)))
}

impl BatchScorer for FittedFusionRp {
    fn units(&self) -> &'static str {
        "entities"
    }

    fn calibration(&self) -> Calibration {
        self.rarity
    }

    /// Entities without events are left out if they were common in training, and else unscored.
    fn scores_and_weights(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Columns, Error> {
        self.columns(rows, pool, |entry, _| match entry.is_modelled() {
            true => Some([
                step(self.law.log_probability(entry.cell)) as f64 / STEPS_PER_UNIT,
                entry.count,
            ]),
            false if self.without_events > CLEAN_SHARE * self.entities => Some([f64::NAN, 0.0]),
            false => Some([f64::NAN, entry.count]),
        })
    }
}
