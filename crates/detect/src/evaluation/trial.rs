//! Detectors on one table, once for each seed.

use std::time::Instant;

use isogrove_scheduler::Pool;
use isogrove_table::Table;
use serde::Serialize;

use super::metrics::{Accuracy, Curves};
use crate::{Error, Settings, rank};

/// No picture shows finer steps than this share of an axis.
const CURVE_STEP: f64 = 1.0 / 1000.0;

/// The figures by which detectors are compared.
#[derive(Debug, Serialize)]
pub struct Measures<T> {
    /// The chance that an anomaly outranks a normal row.
    pub roc_auc: T,
    /// The mean precision at each anomaly's score.
    pub average_precision: T,
    /// N is the number of anomalies.
    pub precision_at_n: T,
    /// To fit and to score.
    pub seconds: T,
}

impl<T> Measures<T> {
    /// In the order above.
    pub fn all(&self) -> [&T; 4] {
        [&self.roc_auc, &self.average_precision, &self.precision_at_n, &self.seconds]
    }

    /// From each measure's place in [`all`](Self::all).
    pub(super) fn from_fn(measure: impl Fn(usize) -> T) -> Self {
        let [roc_auc, average_precision, precision_at_n, seconds] = std::array::from_fn(measure);
        Self { roc_auc, average_precision, precision_at_n, seconds }
    }
}

/// One measure over the seeds.
#[derive(Debug, Serialize)]
pub struct Spread {
    /// Their mean.
    pub mean: f64,
    /// The sample standard deviation, which one seed does not give.
    pub sd: Option<f64>,
    /// Each one's.
    pub by_seed: Vec<f64>,
}

impl Spread {
    pub(super) fn of(by_seed: Vec<f64>) -> Self {
        let mean = mean(&by_seed);
        let squares: f64 = by_seed.iter().map(|value| (value - mean).powi(2)).sum();
        let sd = (by_seed.len() > 1).then(|| (squares / (by_seed.len() - 1) as f64).sqrt());
        Self { mean, sd, by_seed }
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// What the detectors made of one table.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Set {
    /// What it was called.
    pub name: String,
    /// Its rows.
    pub rows: usize,
    /// Its columns.
    pub features: usize,
    /// Those of the rows that are labelled as anomalies.
    pub anomalies: usize,
    /// One for each detector that applies.
    pub results: Vec<Trial>,
    /// One for each of the others.
    pub not_applicable: Vec<Refusal>,
}

/// A detector that does not apply to a table.
#[derive(Debug, Serialize)]
pub struct Refusal {
    /// Its name.
    pub detector: &'static str,
    /// Its error.
    pub reason: String,
}

impl Set {
    pub(super) fn new(
        name: String,
        table: &Table,
        labels: &[bool],
        detectors: &[Vec<Settings>],
        pool: &Pool,
    ) -> Result<Self, Error> {
        let (rows, anomalies) = (labels.len(), labels.iter().filter(|&&label| label).count());
        if !(1..rows).contains(&anomalies) {
            return Err(Error::OneClass { anomalies, rows });
        }
        let (mut results, mut not_applicable) = (Vec::new(), Vec::new());
        for seeded in detectors.iter().filter(|seeded| !seeded.is_empty()) {
            let detector = seeded[0].detector().name();
            match Trial::run(seeded, table, labels, pool) {
                Ok(trial) => results.push(trial),
                Err(error @ Error::Cancelled(_)) => return Err(error),
                Err(error) => not_applicable.push(Refusal { detector, reason: error.to_string() }),
            }
        }
        Ok(Self {
            name,
            rows,
            features: table.matrix().ncols(),
            anomalies,
            results,
            not_applicable,
        })
    }
}

/// One detector on one table.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its name.
    pub detector: &'static str,
    /// How well it did.
    #[serde(flatten)]
    pub measures: Measures<Spread>,
    /// The corners of the first seed's ROC curve.
    #[serde(skip)]
    pub roc: Vec<[f64; 2]>,
    /// Those of its precision-recall curve.
    #[serde(skip)]
    pub precision_recall: Vec<[f64; 2]>,
}

impl Trial {
    fn run(
        seeded: &[Settings],
        table: &Table,
        labels: &[bool],
        pool: &Pool,
    ) -> Result<Self, Error> {
        let (first, curves) = measure(&seeded[0], table, labels, pool)?;
        let mut runs = vec![first];
        for settings in &seeded[1..] {
            runs.push(measure(settings, table, labels, pool)?.0);
        }
        Ok(Self {
            detector: seeded[0].detector().name(),
            measures: Measures::from_fn(|place| {
                Spread::of(runs.iter().map(|run| *run.all()[place]).collect())
            }),
            roc: thinned(curves.roc()),
            precision_recall: thinned(curves.precision_recall()),
        })
    }
}

fn measure(
    settings: &Settings,
    table: &Table,
    labels: &[bool],
    pool: &Pool,
) -> Result<(Measures<f64>, Curves), Error> {
    let start = Instant::now();
    let scores = settings.clone().keep_sample(false).fit_on(table, pool)?.score_on(table, pool)?;
    let seconds = start.elapsed().as_secs_f64();
    let (ranking, is_anomaly) = (rank(&scores, pool)?, |row: usize| labels[row]);
    let accuracy = Accuracy::of(&scores, &ranking, is_anomaly, 0, pool)?;
    let curves = Curves::of(&scores, &ranking, is_anomaly, pool)?;
    let measures = Measures {
        roc_auc: accuracy.roc_auc.unwrap_or(f64::NAN),
        average_precision: accuracy.average_precision.unwrap_or(f64::NAN),
        precision_at_n: curves.precision_at_anomalies(),
        seconds,
    };
    Ok((measures, curves))
}

/// Leaves out the points that would be drawn on top of the one before.
fn thinned(mut points: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    points.dedup_by(|next, kept| (0..2).all(|axis| (next[axis] - kept[axis]).abs() < CURVE_STEP));
    points.shrink_to_fit();
    points
}
