//! How well a ranking agrees with known labels.

use isogrove_scheduler::Pool;

use crate::{Error, LIGHT_TASK_ROWS};

/// Rows of equal score, of which at least one is an anomaly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tie {
    /// Its places in the ranking.
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) anomalies: usize,
}

/// The accuracy of a ranking. Rows without a score take no part, and tied scores are handled as
/// scikit-learn handles them.
///
/// ```
/// use isogrove_detect::evaluation::Accuracy;
/// use isogrove_detect::rank;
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
#[non_exhaustive]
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
        let ranking = scored(scores, ranking);
        let top = top.min(ranking.len());
        let hits = ranking[..top].iter().filter(|&&row| is_anomaly(row as usize)).count();
        Ok(Self::of_ties(&ties(scores, ranking, is_anomaly, pool)?, ranking.len(), top, hits))
    }

    /// Of so many `rows`, with `hits` anomalies among the first `top`.
    pub(super) fn of_ties(ties: &[Tie], rows: usize, top: usize, hits: usize) -> Self {
        let (mut anomalies, mut normals_above, mut precisions) = (0, 0.0, 0.0);
        for tie in ties {
            let (above, level) = (tie.start - anomalies, tie.end - tie.start - tie.anomalies);
            normals_above += tie.anomalies as f64 * (above as f64 + level as f64 / 2.0);
            anomalies += tie.anomalies;
            precisions += tie.anomalies as f64 * anomalies as f64 / tie.end as f64;
        }
        let pairs = anomalies as f64 * (rows - anomalies) as f64;
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        Self {
            anomalies,
            top,
            precision: share(hits as f64, top as f64),
            recall: share(hits as f64, anomalies as f64),
            roc_auc: share(pairs - normals_above, pairs),
            average_precision: share(precisions, anomalies as f64),
        }
    }
}

/// The ROC and precision-recall curves of a ranking, as the corners of lines to draw.
///
/// ```
/// use isogrove_detect::evaluation::Curves;
/// use isogrove_detect::rank;
///
/// let pool = isogrove_scheduler::Pool::sequential();
/// let (scores, labels) = ([0.9, 0.5, 0.5, 0.1], [true, true, false, false]);
/// let curves = Curves::of(&scores, &rank(&scores, &pool)?, |row| labels[row], &pool)?;
///
/// assert_eq!(curves.roc(), [[0.0, 0.0], [0.0, 0.5], [0.5, 1.0], [1.0, 1.0]]);
/// assert_eq!(curves.precision_recall(), [[0.0, 1.0], [0.5, 1.0], [0.5, 2.0 / 3.0], [1.0, 2.0 / 3.0]]);
/// assert_eq!(curves.precision_at_anomalies(), 0.75);
/// # Ok::<(), isogrove_detect::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Curves {
    ties: Vec<Tie>,
    anomalies: usize,
    normals: usize,
}

impl Curves {
    /// For `ranking`, which is what [`rank`](crate::rank) gave for `scores`. A share of no rows is
    /// NaN.
    pub fn of(
        scores: &[f64],
        ranking: &[u32],
        is_anomaly: impl Fn(usize) -> bool + Sync,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let ranking = scored(scores, ranking);
        let ties = ties(scores, ranking, is_anomaly, pool)?;
        let anomalies = ties.iter().map(|tie| tie.anomalies).sum();
        let normals = ranking.len() - anomalies;
        Ok(Self { ties, anomalies, normals })
    }

    /// Each tie, with the numbers of anomalies down to its start and its end.
    fn steps(&self) -> impl Iterator<Item = (Tie, usize, usize)> {
        self.ties.iter().scan(0, |found, &tie| {
            *found += tie.anomalies;
            Some((tie, *found - tie.anomalies, *found))
        })
    }

    /// False and true positive rates. The area below is [`Accuracy::roc_auc`].
    pub fn roc(&self) -> Vec<[f64; 2]> {
        let corner = |place: usize, found: usize| {
            [(place - found) as f64 / self.normals as f64, found as f64 / self.anomalies as f64]
        };
        let mut corners = vec![[0.0; 2]];
        for (tie, before, after) in self.steps() {
            corners.extend([corner(tie.start, before), corner(tie.end, after)]);
        }
        corners.push([1.0; 2]);
        corners.dedup();
        corners
    }

    /// Recall and precision, in steps. The area below is [`Accuracy::average_precision`].
    pub fn precision_recall(&self) -> Vec<[f64; 2]> {
        let step = |(tie, before, after): (Tie, usize, usize)| {
            let precision = after as f64 / tie.end as f64;
            [before, after].map(|found| [found as f64 / self.anomalies as f64, precision])
        };
        self.steps().flat_map(step).collect()
    }

    /// The precision among as many top rows as there are anomalies. A tie across that line counts
    /// in proportion, so the order of the rows does not matter.
    pub fn precision_at_anomalies(&self) -> f64 {
        let hits = |tie: &Tie| {
            let within = tie.end.min(self.anomalies).saturating_sub(tie.start);
            tie.anomalies as f64 * within as f64 / (tie.end - tie.start) as f64
        };
        self.ties.iter().map(hits).sum::<f64>() / self.anomalies as f64
    }
}

/// `ranking` without the rows that have no score.
pub(super) fn scored<'a>(scores: &[f64], ranking: &'a [u32]) -> &'a [u32] {
    &ranking[..ranking.partition_point(|&row| !scores[row as usize].is_nan())]
}

/// The ties that hold anomalies, from the top of a ranking of scored rows.
pub(super) fn ties(
    scores: &[f64],
    ranking: &[u32],
    is_anomaly: impl Fn(usize) -> bool + Sync,
    pool: &Pool,
) -> Result<Vec<Tie>, Error> {
    let score = |row: &u32| scores[*row as usize];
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
    Ok(ties)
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
