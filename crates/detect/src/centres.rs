//! Explains odd rows against ordinary ones: the middles of a model's clusters.

use std::sync::OnceLock;

use isogrove_data::{column_ranges, gather};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};

use crate::{Error, get_or_try_init, rank};

const MOST_CENTRES: usize = 256;
/// The share of rows, the most ordinary ones, that take part.
const ORDINARY_SHARE: f64 = 0.975;
/// The values in the probes of one task.
const TASK_VALUES: usize = 1 << 16;

/// Gives the scores of rows.
pub type ScoreFn<'a> = dyn Fn(ArrayView2<f64>) -> Result<Vec<f64>, Error> + Sync + 'a;

/// The middles of the clusters of a model's training rows, which are found when first needed.
pub struct Centres<'a> {
    pub(crate) sample: &'a (dyn Fn() -> Result<Array2<f64>, Error> + Sync),
    pub(crate) cluster_size: f64,
    pub(crate) found: &'a OnceLock<Array2<f64>>,
}

impl Centres<'_> {
    /// The centres, a row each. Rows with a low `score` are preferred.
    pub fn get(&self, score: &ScoreFn, pool: &Pool) -> Result<&Array2<f64>, Error> {
        get_or_try_init(self.found, || {
            let sample = (self.sample)()?;
            find(sample.view(), &score(sample.view())?, self.cluster_size, pool)
        })
    }

    /// For each feature and each of `rows`, the lowest score that any centre gets when that one
    /// value is put into it. It is high only if no ordinary row could have such a value.
    pub fn probe(
        &self,
        rows: ArrayView2<f64>,
        score: &ScoreFn,
        pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let centres = self.get(score, pool)?;
        let column = |feature| probe(centres, feature, rows.column(feature), score, pool);
        (0..rows.ncols()).map(column).collect()
    }
}

/// Covers the ordinary part of `rows` with balls that do not overlap, each around the most ordinary
/// row that is left, and returns the centres of the well-filled ones.
fn find(
    rows: ArrayView2<f64>,
    scores: &[f64],
    cluster_size: f64,
    pool: &Pool,
) -> Result<Array2<f64>, Error> {
    let ranking = rank(scores, pool)?;
    let count = (ORDINARY_SHARE * rows.nrows() as f64).ceil() as usize;
    let ordinary =
        gather(rows, &Vec::from_iter(ranking.iter().rev().take(count).map(|&row| row as usize)));
    let points = in_unit_box(&ordinary);
    let points: Vec<_> = points.chunks(rows.ncols()).collect();

    let farthest =
        points.iter().map(|point| squared_distance(point, points[0])).fold(0.0, f64::max);
    let squared_radius = cluster_size * cluster_size * farthest;
    let mut centres: Vec<usize> = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let is_clear =
            |&centre: &usize| squared_distance(point, points[centre]) > 4.0 * squared_radius;
        if centres.len() < MOST_CENTRES && centres.iter().all(is_clear) {
            centres.push(index);
        }
    }

    let members = pool.map("cluster", &centres, |&centre| {
        let is_within = |point: &&&[f64]| squared_distance(point, points[centre]) <= squared_radius;
        points.iter().filter(is_within).count()
    })?;
    let total: usize = members.iter().sum();
    let above_half_the_mean = |&(_, members): &(usize, usize)| 2 * members * centres.len() > total;
    let filled = centres.iter().copied().zip(members).filter(above_half_the_mean);
    Ok(gather(ordinary.view(), &Vec::from_iter(filled.map(|(centre, _)| centre))))
}

/// Each column scaled to run from 0 to 1, so that its unit does not decide the distances.
fn in_unit_box(rows: &Array2<f64>) -> Vec<f64> {
    // Halves, because a range can overflow.
    let scaled = |(value, [low, high]): (&f64, &[f64; 2])| {
        (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE)
    };
    rows.iter().zip(column_ranges(rows.view()).iter().cycle()).map(scaled).collect()
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn probe(
    centres: &Array2<f64>,
    feature: usize,
    values: ArrayView1<f64>,
    score: &ScoreFn,
    pool: &Pool,
) -> Result<Vec<f64>, Error> {
    let (count, width) = centres.dim();
    let task_values = (TASK_VALUES / width).max(1024).div_ceil(count).min(values.len()).max(1);
    let copies = || gather(centres.view(), &Vec::from_iter(0..count).repeat(task_values));
    let tasks = values.axis_chunks_iter(Axis(0), task_values);
    let parts = pool.try_map_with("explain", tasks, copies, |probes, values| {
        let mut probes = probes.slice_mut(s![..values.len() * count, ..]);
        for (row, place) in probes.column_mut(feature).iter_mut().enumerate() {
            *place = values[row / count];
        }
        let lowest = |scores: &[f64]| scores.iter().copied().fold(f64::NAN, f64::min);
        Ok::<_, Error>(Vec::from_iter(score(probes.view())?.chunks(count).map(lowest)))
    })?;
    Ok(parts.concat())
}
