//! How well a ranking agrees with known labels.

use isogrove_scheduler::Pool;

use crate::{Error, LIGHT_TASK_ROWS};

/// Rows of equal score, of which at least one is an anomaly.
#[derive(Clone, Copy, Debug)]
struct Tie {
    /// Its places in the ranking.
    start: usize,
    end: usize,
    anomalies: usize,
}

/// The accuracy of a ranking. Rows without a score take no part, and tied scores are handled as
/// scikit-learn handles them.
///
/// ```
/// use isogrove_detect::{Accuracy, rank};
///
/// let pool = isogrove_scheduler::Pool::sequential();
/// let (scores, labels) = ([0.1, 0.4, 0.35, 0.8], [false, false, true, true]);
/// let ranking = rank(&scores, &pool)?;
/// let accuracy = Accuracy::of(&scores, &ranking, |row| labels[row], 2, &pool)?;
///
/// assert_eq!(accuracy.roc_auc, Some(0.75));
/// assert_eq!(accuracy.precision, Some(0.5));
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Accuracy {
    /// The scored rows that are labelled as anomalies.
    pub anomalies: usize,
    /// The N of precision and recall at N: the one asked for, or all scored rows if they are fewer.
    pub top: usize,
    /// The share of the top N that are anomalies, if N is not zero.
    pub precision: Option<f64>,
    /// The share of the anomalies that are in the top N, if there are any.
    pub recall: Option<f64>,
    /// The chance that an anomaly outranks a normal row, if there are both.
    pub roc_auc: Option<f64>,
    /// The mean precision at each anomaly's score, if there are any.
    pub average_precision: Option<f64>,
}

impl Accuracy {
    /// Judges `ranking`, which is what [`rank`](crate::rank) gave for `scores`.
    pub fn of(
        scores: &[f64],
        ranking: &[u32],
        is_anomaly: impl Fn(usize) -> bool + Sync,
        top: usize,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let score = |row: &u32| scores[*row as usize];
        let ranking = &ranking[..ranking.partition_point(|row| !score(row).is_nan())];
        let top = top.min(ranking.len());
        let hits = ranking[..top]
            .iter()
            .filter(|&&row| is_anomaly(row as usize))
            .count();

        let stretches = (0..ranking.len()).step_by(LIGHT_TASK_ROWS);
        let ties = pool.map("judge", stretches, |first| {
            let mut ties: Vec<Tie> = Vec::new();
            let places = first..ranking.len().min(first + LIGHT_TASK_ROWS);
            for place in places.filter(|&place| is_anomaly(ranking[place] as usize)) {
                if let Some(tie) = ties.last_mut().filter(|tie| place < tie.end) {
                    tie.anomalies += 1;
                    continue;
                }
                let own = score(&ranking[place]);
                let tied = |other: usize| score(&ranking[other]) == own;
                ties.push(Tie {
                    start: place - run_length(place, |back| tied(place - 1 - back)),
                    end: place + run_length(ranking.len() - place, |on| tied(place + on)),
                    anomalies: 1,
                });
            }
            ties
        })?;
        let mut ties = ties.concat();
        // A tie that spans stretches was counted in parts.
        ties.dedup_by(|part, tie| {
            let same = part.start == tie.start;
            tie.anomalies += if same { part.anomalies } else { 0 };
            same
        });

        let (mut anomalies, mut normals_above, mut precisions) = (0, 0.0, 0.0);
        for tie in ties {
            let (above, level) = (tie.start - anomalies, tie.end - tie.start - tie.anomalies);
            normals_above += tie.anomalies as f64 * (above as f64 + level as f64 / 2.0);
            anomalies += tie.anomalies;
            precisions += tie.anomalies as f64 * anomalies as f64 / tie.end as f64;
        }
        let pairs = anomalies as f64 * (ranking.len() - anomalies) as f64;
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        Ok(Self {
            anomalies,
            top,
            precision: share(hits as f64, top as f64),
            recall: share(hits as f64, anomalies as f64),
            roc_auc: share(pairs - normals_above, pairs),
            average_precision: share(precisions, anomalies as f64),
        })
    }
}

/// How many of `0..limit` satisfy `holds`, which holds for a prefix of them. It gallops, so a short
/// run costs little and a long one its logarithm.
fn run_length(limit: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut length, mut step) = (0, 1);
    while step > 0 {
        if length + step <= limit && holds(length + step - 1) {
            length += step;
            step *= 2;
        } else {
            step /= 2;
        }
    }
    length
}
