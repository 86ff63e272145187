//! Scores rows that differ from a few centres in one value each.
//!
//! A centre's projections and distances are taken once for each tree, and then corrected for the
//! one coordinate that changes. A projection only rises or only falls with that coordinate, so a
//! tree cuts an axis's sorted values into runs, and each run meets one leaf.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use isogrove_data::simd::MAX_LANES;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};

use super::route::{Leaf, Routes};
use super::tree::Tree;
use super::{ExtendedForest, Scoring};
use crate::Error;
use crate::path::sums_to_scores;

/// The values that are probed together: they and their sums stay in the second-level cache.
const BLOCK_VALUES: usize = 1 << 16;

/// A worker's buffers.
#[derive(Default)]
struct Workspace {
    /// The centre's projection at each level of the current tree.
    projections: Vec<f32>,
    /// Each axis's weight at each level, axis after axis.
    weights: Vec<f32>,
    /// The centre's squared distance to each member of the tree, or NaN until it is needed.
    squares: Vec<f64>,
    /// Slots of the current level and of the next, each with the values that reach it.
    runs: [Vec<(usize, Range<usize>)>; 2],
    /// A leaf's rows: the coordinate on the probed axis, and the squared distance along the others.
    near: Vec<[f32; 2]>,
    /// Each value's path length in the current tree.
    units: Vec<f32>,
}

impl ExtendedForest {
    /// For each cell of `rows`, the lowest score that any of `centres` gets when that one value is
    /// put into it, or NaN if the value is not finite. The time is linear in the features, and the
    /// results are those of [`score`](Self::score) but for rounding.
    pub fn probe(
        &self,
        centres: ArrayView2<f64>,
        rows: ArrayView2<f64>,
        scoring: Scoring,
        pool: &Pool,
    ) -> Result<Array2<f64>, Error> {
        let (space, axes) = (&self.shape.space, self.shape.space.axes());
        let mut own = vec![0.0; centres.nrows()];
        self.score_into(centres, &mut own, scoring, pool)?;
        crate::score::check_batch(self.features(), rows, &vec![0.0; rows.nrows()])?;
        let mut scores = Array2::from_elem(rows.dim(), own.iter().copied().fold(1.0, f64::min));

        // A centre that scores 1 or NaN would do so with any value.
        let usable = centres.rows().into_iter().zip(own).filter(|&(_, score)| score < 1.0);
        let centres = Vec::from_iter(usable.map(|(centre, _)| {
            let mut point = vec![0.0; axes];
            space.place(centre, &mut point);
            point
        }));
        if self.shape.levels > 0 {
            let block = (BLOCK_VALUES / axes).max(256);
            let blocks = rows.axis_chunks_iter(Axis(0), block);
            for (rows, mut scores) in blocks.zip(scores.axis_chunks_iter_mut(Axis(0), block)) {
                let values = Vec::from_iter((0..axes).map(|axis| {
                    let (feature, coordinate) = space.axis(axis);
                    sorted_and_padded(rows.column(feature).iter().map(|&value| coordinate(value)))
                }));
                let lowest = self.lowest_scores(&centres, &values, scoring, pool)?;
                for (axis, (values, lowest)) in values.iter().zip(lowest).enumerate() {
                    let (feature, coordinate) = space.axis(axis);
                    let place = |value| values.partition_point(|&own| own < coordinate(value));
                    (scores.column_mut(feature)).zip_mut_with(
                        &rows.column(feature),
                        |score, &value| {
                            *score = lowest[place(value)];
                        },
                    );
                }
            }
        }
        for (row, mut scores) in rows.rows().into_iter().zip(scores.rows_mut()) {
            space.changed_constants(row).for_each(|feature| scores[feature] = 1.0);
            scores.zip_mut_with(&row, |score, value| {
                *score = if value.is_finite() { *score } else { f64::NAN };
            });
        }
        Ok(scores)
    }

    /// The lowest score of each of the `values` of each axis.
    fn lowest_scores(
        &self,
        centres: &[Vec<f32>],
        values: &[Vec<f32>],
        scoring: Scoring,
        pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let zeros = || Vec::from_iter(values.iter().map(|own| vec![0.0; own.len() - MAX_LANES]));
        let keep_longer = |longest: &mut [Vec<f64>], sums: Vec<Vec<f64>>| {
            let pairs = longest.iter_mut().flatten().zip(sums.into_iter().flatten());
            pairs.for_each(|(longest, sum)| *longest = longest.max(sum));
        };
        let tasks = centres.chunks(centres.len().div_ceil(4 * pool.workers()).max(1));
        let parts = pool.try_map_with("explain", tasks, Workspace::default, |work, centres| {
            let mut longest = zeros();
            for centre in centres {
                let mut sums = zeros();
                dispatch!(scoring.instructions.0, simd => {
                    self.sum_paths(simd, centre, values, scoring.nearest, &mut sums, work);
                });
                keep_longer(&mut longest, sums);
            }
            Ok::<_, Error>(longest)
        })?;
        let mut longest = zeros();
        parts.into_iter().for_each(|part| keep_longer(&mut longest, part));
        longest.iter_mut().for_each(|sums| sums_to_scores(sums, self.routes.len()));
        Ok(longest)
    }

    /// Sums the path lengths of `centre` over the trees, with each of `values` in turn.
    #[simd]
    fn sum_paths<S: Simd>(
        &self,
        simd: S,
        centre: &[f32],
        values: &[Vec<f32>],
        nearest: bool,
        sums: &mut [Vec<f64>],
        work: &mut Workspace,
    ) {
        let lanes = S::f32s::LEN;
        for (tree, routes) in self.stored.trees.iter().zip(&self.routes) {
            self.enter(tree, centre, work);
            for (axis, (values, sums)) in values.iter().zip(&mut *sums).enumerate() {
                work.units.resize(values.len(), 0.0);
                work.route(routes, axis, centre[axis], &values[..sums.len()]);
                for run in 0..work.runs[0].len() {
                    let (slot, run) = work.runs[0][run].clone();
                    let Some(correction) = self.correction.filter(|_| nearest) else {
                        work.units[run].fill(routes.plain_units(slot));
                        continue;
                    };
                    let (leaf, span) =
                        (routes.leaves[slot], [values[run.start], values[run.end - 1]]);
                    self.find_near(tree, leaf, centre, axis, span, work);
                    // What is written past a run is overwritten by the next.
                    for first in run.step_by(lanes) {
                        let values = S::f32s::from_slice(simd, &values[first..first + lanes]);
                        let [mut least, mut second] = [S::f32s::splat(simd, f32::INFINITY); 2];
                        for &[along, across] in &work.near {
                            let square = (values - along) * (values - along) + across;
                            second = second.min(least.max(square));
                            least = least.min(square);
                        }
                        let mut units = [0.0; MAX_LANES];
                        for (lane, units) in units[..lanes].iter_mut().enumerate() {
                            *units = correction.units(leaf, least[lane], second[lane]);
                        }
                        work.units[first..first + lanes].copy_from_slice(&units[..lanes]);
                    }
                }
                sums.iter_mut().zip(&work.units).for_each(|(sum, &own)| *sum += f64::from(own));
            }
        }
    }

    /// Readies `work` for `centre` in `tree`.
    fn enter(&self, tree: &Tree, centre: &[f32], work: &mut Workspace) {
        let levels = self.shape.levels;
        work.weights.clear();
        work.weights.resize(centre.len() * levels, 0.0);
        work.projections.clear();
        for level in 0..levels {
            let (normal, mut projection) = (tree.normal(level, &self.shape), 0.0);
            for (&axis, &weight) in normal.axes.iter().zip(normal.weights) {
                work.weights[axis as usize * levels + level] += weight;
                projection += centre[axis as usize] * weight;
            }
            work.projections.push(projection);
        }
        work.squares.clear();
        work.squares.resize(tree.members.len(), f64::NAN);
    }

    /// Lists the rows of `leaf` that can be the nearest unequal one for a value from `low` to `high`.
    #[inline(always)]
    fn find_near(
        &self,
        tree: &Tree,
        leaf: Leaf,
        centre: &[f32],
        axis: usize,
        [low, high]: [f32; 2],
        work: &mut Workspace,
    ) {
        let square = |difference: f32| difference * difference;
        let mut bound = f32::INFINITY;
        work.near.clear();
        for (&member, whole) in
            tree.members[leaf.members()].iter().zip(&mut work.squares[leaf.members()])
        {
            let point = &self.stored.points[member as usize * centre.len()..][..centre.len()];
            if whole.is_nan() {
                *whole = point.iter().zip(centre).map(|(a, b)| f64::from(square(a - b))).sum();
            }
            let along = point[axis];
            let across = (*whole - f64::from(square(along - centre[axis]))) as f32;
            if across <= bound {
                work.near.push([along, across]);
                if across > 0.0 {
                    bound = bound.min(square(low - along).max(square(high - along)) + across);
                }
            }
        }
        work.near.retain(|&[_, across]| across <= bound);
    }
}

impl Workspace {
    /// Cuts the ascending `values` of `axis` into runs, in order, that each end in one leaf.
    #[inline(always)]
    fn route(&mut self, routes: &Routes, axis: usize, origin: f32, values: &[f32]) {
        let [runs, below] = &mut self.runs;
        let weights = &self.weights[axis * self.projections.len()..];
        runs.clear();
        runs.push((0, 0..values.len()));
        for (level, (&projection, &weight)) in self.projections.iter().zip(weights).enumerate() {
            for (slot, run) in runs.drain(..) {
                let (cut, left) = routes.split(level, slot);
                let side =
                    |value: f32| left + usize::from(projection + (value - origin) * weight >= cut);
                let (first, last) = (side(values[run.start]), side(values[run.end - 1]));
                if first == last {
                    below.push((first, run));
                } else {
                    let middle =
                        run.start + values[run.clone()].partition_point(|&own| side(own) == first);
                    below.extend([(first, run.start..middle), (last, middle..run.end)]);
                }
            }
            std::mem::swap(runs, below);
        }
    }
}

/// The distinct `values` in ascending order, and then a spare vector that keeps the order.
fn sorted_and_padded(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f32::total_cmp);
    values.dedup();
    values.extend([f32::MAX; MAX_LANES]);
    values
}
