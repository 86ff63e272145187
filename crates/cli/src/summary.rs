//! The run's figures as JSON.

use std::time::Instant;

use anyhow::Result;
use isogrove_detect::{Accuracy, Tally};
use isogrove_table::Output;
use serde::Serialize;

/// The wall time of each phase.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    pub read: f64,
    pub fit: f64,
    pub score: f64,
    /// Sorting, counting and judging against labels.
    pub rank: f64,
    pub write: f64,
}

impl Seconds {
    pub fn phases(&self) -> [(&'static str, f64); 5] {
        let Self {
            read,
            fit,
            score,
            rank,
            write,
        } = *self;
        [
            ("read", read),
            ("fit", fit),
            ("score", score),
            ("rank", rank),
            ("write", write),
        ]
    }
}

/// Adds the time that `work` takes to `phase`.
pub fn timed<T>(phase: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *phase += start.elapsed().as_secs_f64();
    result
}

#[derive(Serialize)]
pub struct Summary {
    rows: usize,
    unscored: usize,
    flagged: usize,
    threshold: f64,
    mean_score: Option<f64>,
    seconds: Seconds,
    model: serde_json::Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    accuracy: Option<Accuracy>,
}

impl Summary {
    pub fn new(
        tally: &Tally,
        threshold: f64,
        seconds: Seconds,
        model: serde_json::Value,
        accuracy: Option<Accuracy>,
    ) -> Self {
        Self {
            rows: tally.rows,
            unscored: tally.unscored,
            flagged: tally.flagged,
            threshold,
            mean_score: tally.mean_score(),
            seconds,
            model,
            accuracy,
        }
    }

    pub fn write(&self, mut output: Output) -> Result<()> {
        output.write_bytes(format!("{}\n", serde_json::to_string_pretty(self)?).as_bytes())?;
        Ok(output.commit()?)
    }
}
