//! One detector on one table, once for each seed.

use isogrove_detect::{Accuracy, Curves, Detector, Error, rank};
use isogrove_scheduler::Pool;
use serde::Serialize;

use super::sets::Labelled;
use crate::input;
use crate::summary::timed;

/// No picture shows finer steps than this share of an axis.
const CURVE_STEP: f64 = 1.0 / 1000.0;

/// The figures by which detectors are compared.
#[derive(Serialize)]
pub struct Measures<T> {
    pub roc_auc: T,
    pub average_precision: T,
    /// N is the number of anomalies.
    pub precision_at_n: T,
    /// To fit and to score.
    pub seconds: T,
}

impl<T> Measures<T> {
    pub fn all(&self) -> [&T; 4] {
        [&self.roc_auc, &self.average_precision, &self.precision_at_n, &self.seconds]
    }

    /// From each measure's place in [`all`](Self::all).
    pub fn from_fn(measure: impl Fn(usize) -> T) -> Self {
        let [roc_auc, average_precision, precision_at_n, seconds] = std::array::from_fn(measure);
        Self { roc_auc, average_precision, precision_at_n, seconds }
    }
}

/// One measure over the seeds.
#[derive(Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which one seed does not give.
    pub sd: Option<f64>,
    pub by_seed: Vec<f64>,
}

impl Spread {
    pub fn of(by_seed: Vec<f64>) -> Self {
        let mean = mean(&by_seed);
        let squares: f64 = by_seed.iter().map(|value| (value - mean).powi(2)).sum();
        let sd = (by_seed.len() > 1).then(|| (squares / (by_seed.len() - 1) as f64).sqrt());
        Self { mean, sd, by_seed }
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[derive(Serialize)]
pub struct Trial {
    pub detector: &'static str,
    #[serde(flatten)]
    pub measures: Measures<Spread>,
    /// The curves are the first seed's.
    #[serde(skip)]
    pub roc: Vec<[f64; 2]>,
    #[serde(skip)]
    pub precision_recall: Vec<[f64; 2]>,
}

impl Trial {
    /// `seeded` is one detector with each of the seeds, of which there is at least one.
    pub fn run(seeded: &[Detector], data: &Labelled, pool: &Pool) -> Result<Self, Error> {
        let (first, curves) = measure(&seeded[0], data, pool)?;
        let mut runs = vec![first];
        for detector in &seeded[1..] {
            runs.push(measure(detector, data, pool)?.0);
        }
        Ok(Self {
            detector: seeded[0].name(),
            measures: Measures::from_fn(|place| {
                Spread::of(runs.iter().map(|run| *run.all()[place]).collect())
            }),
            roc: thinned(curves.roc()),
            precision_recall: thinned(curves.precision_recall()),
        })
    }
}

fn measure(
    detector: &Detector,
    data: &Labelled,
    pool: &Pool,
) -> Result<(Measures<f64>, Curves), Error> {
    let (rows, mut seconds) = (input::rows(&data.table), 0.0);
    let scores = timed(&mut seconds, || detector.fit(&rows, pool)?.score(rows.matrix(), pool))?;
    let (ranking, is_anomaly) = (rank(&scores, pool)?, |row: usize| data.labels[row]);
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
