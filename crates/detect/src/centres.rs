//! The middles of a model's clusters: ordinary rows, against which odd ones are explained.

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};

use crate::rows::gather;
use crate::{Error, Fitted, rank};

const MOST_CENTRES: usize = 256;

/// The share of rows, the most ordinary ones, that take part.
const ORDINARY_SHARE: f64 = 0.975;

/// Covers the ordinary part of `rows` with balls that do not overlap, each around the most ordinary
/// row that is left, and returns the centres of the well-filled ones.
pub(crate) fn centres(
    fitted: &Fitted,
    rows: ArrayView2<f64>,
    cluster_size: f64,
    pool: &Pool,
) -> Result<Array2<f64>, Error> {
    let ranking = rank(&fitted.scorer().score_for_centres(rows, pool)?, pool)?;
    let count = (ORDINARY_SHARE * rows.nrows() as f64).ceil() as usize;
    let ordinary = gather(rows, ranking.iter().rev().take(count).map(|&row| row as usize));
    let points = in_unit_box(&ordinary);
    let points: Vec<_> =
        points.as_slice().expect("a copy is contiguous").chunks(rows.ncols()).collect();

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
    let filled: Vec<_> = centres.iter().copied().zip(members).filter(above_half_the_mean).collect();
    Ok(gather(ordinary.view(), filled.into_iter().map(|(centre, _)| centre)))
}

/// Each column scaled to run from 0 to 1, so that its unit does not decide the distances.
fn in_unit_box(rows: &Array2<f64>) -> Array2<f64> {
    // Halves, because a range can overflow.
    let lows = rows.fold_axis(Axis(0), f64::INFINITY, |low, value| low.min(value / 2.0));
    let highs = rows.fold_axis(Axis(0), f64::NEG_INFINITY, |high, value| high.max(value / 2.0));
    let ranges = (highs - &lows).mapv(|range| range.max(f64::MIN_POSITIVE));
    (rows / 2.0 - lows) / ranges
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
