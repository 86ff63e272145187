//! The accuracy of one run, with what other thresholds would have flagged.

use isogrove_data::memory;
use isogrove_scheduler::Pool;
use serde::Serialize;

use super::metrics::{self, Accuracy, Tie};
use crate::{Error, Scored};

/// The other thresholds flag up to these shares of the rows.
const SHARES: [f64; 6] = [0.001, 0.005, 0.01, 0.02, 0.05, 0.1];

/// How well a model's scores and flags agree with known labels.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Performance {
    /// Of the ranking.
    #[serde(flatten)]
    pub accuracy: Accuracy,
    /// The threshold in use and a few others, from the fewest flagged rows to the most.
    pub thresholds: Vec<OperatingPoint>,
}

/// What one threshold flags.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// The score that a row must exceed, unless each category has its own.
    pub threshold: Option<f64>,
    /// Whether it is the model's.
    pub in_use: bool,
    /// The rows above it.
    pub flagged: usize,
    /// The share of them that are anomalies, if there are any.
    pub precision: Option<f64>,
    /// The share of the anomalies that are among them, if there are any.
    pub recall: Option<f64>,
}

/// What the model's own threshold flags.
#[derive(Clone, Copy, Debug, Default)]
struct Flagged {
    threshold: Option<f64>,
    rows: usize,
    anomalies: usize,
}

impl Flagged {
    fn add(&mut self, scored: &Scored, labels: &[bool], pool: &Pool) -> Result<(), Error> {
        let rows = scored.flagged_on(pool)?;
        self.threshold = scored.common_threshold();
        self.rows += rows.len();
        self.anomalies += rows.iter().filter(|&&row| labels[row]).count();
        Ok(())
    }
}

impl Performance {
    /// `ranking` is what [`rank`](crate::rank) gave for the scores, and `labels` tell the anomalies.
    pub fn of(
        scored: &Scored,
        ranking: &[u32],
        labels: &[bool],
        top: usize,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let (scores, mut flagged) = (&scored.scores, Flagged::default());
        flagged.add(scored, labels, pool)?;
        let ranking = metrics::scored(scores, ranking);
        let ties = metrics::ties(scores, ranking, |row| labels[row], pool)?;
        let top = top.min(ranking.len());
        let hits = ranking[..top].iter().filter(|&&row| labels[row as usize]).count();
        let accuracy = Accuracy::of_ties(&ties, ranking.len(), top, hits);
        Ok(Self::new(accuracy, &ties, flagged, ranking, |&row| scores[row as usize]))
    }

    fn new<T>(
        accuracy: Accuracy,
        ties: &[Tie],
        own: Flagged,
        ranking: &[T],
        score: impl Fn(&T) -> f64,
    ) -> Self {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let point = |flagged: Flagged, in_use| OperatingPoint {
            threshold: flagged.threshold,
            in_use,
            flagged: flagged.rows,
            precision: share(flagged.anomalies, flagged.rows),
            recall: share(flagged.anomalies, accuracy.anomalies),
        };
        let other = |share: f64| {
            let first_below = score(ranking.get((share * ranking.len() as f64) as usize)?);
            // With no more digits than are shown, so that typing it in flags these very rows.
            let threshold = (first_below * 1e6).ceil() / 1e6;
            let rows = ranking.partition_point(|row| score(row) > threshold);
            let above = ties.iter().take_while(|tie| tie.end <= rows);
            let anomalies = above.map(|tie| tie.anomalies).sum();
            (rows > 0)
                .then(|| point(Flagged { threshold: Some(threshold), rows, anomalies }, false))
        };
        let mut thresholds = vec![point(own, true)];
        thresholds.extend(SHARES.into_iter().filter_map(other));
        thresholds.sort_by_key(|point| point.flagged);
        thresholds.dedup_by_key(|point| point.flagged);
        Self { accuracy, thresholds }
    }
}

/// Gathers the [`Performance`] of a stream, in 8 bytes for each row and 32 more for an anomaly.
#[derive(Clone, Debug, Default)]
pub struct LabelledScores {
    all: Vec<f64>,
    anomalies: Vec<f64>,
    top: usize,
    /// The `top` highest scores with their labels, and of equal ones the first.
    highest: Vec<(f64, bool)>,
    flagged: Flagged,
}

impl LabelledScores {
    /// For precision and recall among the `top` highest rows.
    pub fn new(top: usize) -> Self {
        Self { top, ..Self::default() }
    }

    /// Takes in a batch, unless memory has no room for it.
    pub fn add(&mut self, scored: &Scored, labels: &[bool], pool: &Pool) -> Result<(), Error> {
        let rows = self.all.len() + labels.len();
        if rows > self.all.capacity() {
            let more = labels.len().max(rows / 4);
            let bytes = 8 * more + (8 + size_of::<Tie>()) * self.anomalies.len();
            memory::ensure(bytes as u64, format_args!("the scores of {rows} rows"))?;
            self.all.reserve_exact(more);
        }
        self.flagged.add(scored, labels, pool)?;
        let last = self.highest.last().filter(|_| self.highest.len() == self.top);
        let bar = last.map(|&(score, _)| score);
        for (&score, &is_anomaly) in scored.scores.iter().zip(labels).filter(|own| !own.0.is_nan())
        {
            self.all.push(score);
            self.anomalies.extend(is_anomaly.then_some(score));
            self.highest.extend(bar.is_none_or(|bar| score > bar).then_some((score, is_anomaly)));
        }
        self.highest.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.highest.truncate(self.top);
        Ok(())
    }

    /// What [`Performance::of`] would give for all the batches as one.
    pub fn finish(self) -> Performance {
        let Self { mut all, mut anomalies, highest, flagged, .. } = self;
        for scores in [&mut all, &mut anomalies] {
            scores.sort_unstable_by(|a, b| b.total_cmp(a));
        }
        let ties = Vec::from_iter(anomalies.chunk_by(|a, b| a == b).map(|tied| Tie {
            start: all.partition_point(|&score| score > tied[0]),
            end: all.partition_point(|&score| score >= tied[0]),
            anomalies: tied.len(),
        }));
        let hits = highest.iter().filter(|&&(_, is_anomaly)| is_anomaly).count();
        let accuracy = Accuracy::of_ties(&ties, all.len(), highest.len(), hits);
        Performance::new(accuracy, &ties, flagged, &all, |&score| score)
    }
}
