//! Reasons to doubt a study.

use crate::stats::outliers;
use crate::{Analysis, Config, LEAST_RUNS, Machine, Row, Study};

/// A symptom, with its likely cause and what to try.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Warning {
    #[error("This study was interrupted. Resume the sweep to finish it.")]
    Unfinished,
    #[error(
        "Intervals need {LEAST_RUNS} runs, but each configuration had {0}. Nothing is called faster without them."
    )]
    TooFewRuns(usize),
    #[error(
        "Noisy: the median of {config} is uncertain by {percent:.1}%. Close other programs, or give the study more seconds."
    )]
    Noisy { config: Config, percent: f64 },
    #[error(
        "{count} of {total} samples are outliers, probably because other programs ran. Medians resist a few."
    )]
    Outliers { count: usize, total: usize },
    #[error(
        "The sequential runs had a CPU for only {percent:.0}% of their time. The machine is busy, or they wait for a disk."
    )]
    Starved { percent: f64 },
    #[error(
        "{0} has a speedup above its worker count. More cores bring more cache, or the baseline was disturbed."
    )]
    Superlinear(Config),
    #[error("Above {0} workers, some share a physical core, so the ideal speedup is out of reach.")]
    SharedCores(usize),
}

impl Warning {
    /// All that apply to a study and its analysis.
    pub fn about(study: &Study, analysis: &Analysis, machine: &Machine) -> Vec<Self> {
        let mut warnings = Vec::new();
        let mut warn = |applies: bool, warning| warnings.extend(applies.then_some(warning));
        let rows = || analysis.rows.iter().filter(|row| !row.oversubscribed);
        warn(study.ending.is_none(), Self::Unfinished);
        warn(study.rounds() < LEAST_RUNS, Self::TooFewRuns(study.rounds()));

        let uncertainties = rows().filter_map(|row| Some((row.time.uncertainty()?, row.config)));
        if let Some((share, config)) = uncertainties.max_by(|a, b| a.0.total_cmp(&b.0)) {
            warn(
                share > study.method.noise_limit(),
                Self::Noisy { config, percent: 100.0 * share },
            );
        }

        let series = || rows().filter_map(|row| study.series_of(row.config));
        let count = series().map(|series| outliers(&series.wall)).sum();
        let total = series().count() * study.rounds();
        warn(20 * count > total, Self::Outliers { count, total });

        if let Some(baseline) = rows().rfind(|row| row.config.is_baseline()) {
            let percent = 100.0 * baseline.cpu / baseline.time.value;
            warn(percent < 90.0, Self::Starved { percent });
        }
        let is_superlinear = |row: &&Row| row.efficiency().is_surely_above(1.03);
        if let Some(row) = rows().find(is_superlinear) {
            warn(true, Self::Superlinear(row.config));
        }
        if let Some(cores) = machine.cores {
            warn(rows().any(|row| row.config.workers > cores), Self::SharedCores(cores));
        }
        warnings
    }
}
