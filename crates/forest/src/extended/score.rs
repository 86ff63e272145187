//! Scoring: cuts the rows into blocks and takes each through every tree.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use isogrove_data::simd::{Aligned, MAX_LANES, store};
use isogrove_data::{incomplete_rows, random};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};

use super::ExtendedForest;
use super::lanes::{Points, STRIP};
use super::nearest::{Queues, Search};
use super::space::FAR;
use crate::path::sums_to_scores;
use crate::{Error, InstructionSet};

/// The points of a full strip of the widest vectors.
const STRIP_ROWS: usize = STRIP * MAX_LANES;

/// How [`ExtendedForest::score_into`] scores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scoring {
    /// Whether to make the nearest-row correction, if the forest was grown for it; true by default.
    pub nearest: bool,
    /// All give the same bits; the best by default.
    pub instructions: InstructionSet,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { nearest: true, instructions: InstructionSet::best() }
    }
}

/// A worker's buffers, reused from block to block.
#[derive(Default)]
struct Workspace {
    points: Aligned,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    strips: Aligned,
    /// Each point's leaf in the current tree.
    ends: Vec<u32>,
    /// Each point's path lengths so far.
    sums: Vec<f64>,
    queues: Queues,
}

impl ExtendedForest {
    /// The score of each row, from 0 to 1; higher is more anomalous. A row with a value that is not
    /// finite gets NaN, and one that differs in a feature that never varied in training gets 1.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let mut scores = vec![0.0; rows.nrows()];
        self.score_into(rows, &mut scores, Scoring::default(), pool)?;
        Ok(scores)
    }

    /// Like [`score`](Self::score), into the caller's buffer and in the caller's way.
    pub fn score_into(
        &self,
        rows: ArrayView2<f64>,
        scores: &mut [f64],
        scoring: Scoring,
        pool: &Pool,
    ) -> Result<(), Error> {
        crate::score::check_batch(self.features(), rows, scores)?;
        let block_rows = self.block_rows(rows.nrows(), scoring.nearest, pool.workers());
        let tasks = (rows.axis_chunks_iter(Axis(0), block_rows)).zip(scores.chunks_mut(block_rows));
        let score = |workspace: &mut _, (rows, scores)| {
            dispatch!(scoring.instructions.0, simd => {
                self.score_block(simd, rows, scores, scoring.nearest, workspace);
            });
            Ok::<_, Error>(())
        };
        pool.try_map_with("score", tasks, Workspace::default, score)?;
        Ok(())
    }

    /// The top of the scale for scaled scores: a little above the highest score, without the
    /// correction, among points that are far away in many directions.
    pub fn ceiling(&self) -> f64 {
        const DIRECTIONS: usize = 256;
        if self.shape.levels == 0 {
            return 1.0;
        }
        let rng = &mut random::stream(0, 0);
        let far = |_| FAR * (2.0 * random::fraction(rng) - 1.0) as f32;
        let coordinates =
            Vec::from_iter((0..DIRECTIONS * self.shape.space.axes() + MAX_LANES).map(far));
        let mut scores = [0.0; DIRECTIONS];
        dispatch!(InstructionSet::best().0, simd => {
            self.score_points(simd, &coordinates, &mut scores, false, &mut Buffers::default());
        });
        (1.01 * scores.into_iter().fold(0.0, f64::max)).min(1.0)
    }

    /// How many rows go through one tree before the next is fetched.
    fn block_rows(&self, rows: usize, nearest: bool, workers: usize) -> usize {
        const TASKS_PER_WORKER: usize = 4;
        // Plain blocks fit the first cache. The correction gains more from queues that fill.
        let (most_rows, most_coordinates) = match self.correction {
            Some(_) if nearest => (4096, 1 << 17),
            _ => (1024, 1 << 12),
        };
        let tasks = if workers == 1 { 1 } else { TASKS_PER_WORKER * workers };
        let rows = rows.div_ceil(tasks).min(most_coordinates / self.shape.space.axes().max(1));
        rows.next_multiple_of(STRIP_ROWS).clamp(STRIP_ROWS, most_rows)
    }

    #[simd]
    fn score_block<S: Simd>(
        &self,
        simd: S,
        rows: ArrayView2<f64>,
        scores: &mut [f64],
        nearest: bool,
        workspace: &mut Workspace,
    ) {
        let (space, axes) = (&self.shape.space, self.shape.space.axes());
        if self.shape.levels == 0 {
            // With no split, every path is the expected one.
            scores.fill(0.5);
        } else {
            let coordinates = workspace.points.resized(rows.nrows() * axes);
            for (row, point) in (rows.rows().into_iter()).zip(coordinates.chunks_exact_mut(axes)) {
                space.place(row, point);
            }
            self.score_points(simd, coordinates, scores, nearest, &mut workspace.buffers);
        }
        if axes < self.features() {
            for (row, score) in rows.rows().into_iter().zip(&mut *scores) {
                *score = if space.is_outside(row) { 1.0 } else { *score };
            }
        }
        for row in incomplete_rows(rows) {
            scores[row] = f64::NAN;
        }
    }

    #[simd]
    fn score_points<S: Simd>(
        &self,
        simd: S,
        coordinates: &[f32],
        scores: &mut [f64],
        nearest: bool,
        buffers: &mut Buffers,
    ) {
        let (count, axes) = (scores.len(), self.shape.space.axes());
        let points = Points { coordinates, axes };
        // A strip is read at every level, so it should stay in the first cache.
        let fits = STRIP * size_of::<S::f32s>() * axes <= 32 * 1024;
        match count.div_ceil(S::f32s::LEN) {
            1 => self.sum_units::<S, 1>(simd, points, count, nearest, buffers),
            5.. if fits => self.sum_units::<S, STRIP>(simd, points, count, nearest, buffers),
            _ => self.sum_units::<S, 4>(simd, points, count, nearest, buffers),
        }
        scores.copy_from_slice(&buffers.sums[..count]);
        sums_to_scores(scores, self.routes.len());
    }

    /// Sums the path lengths of `count` points over the trees, in strips of `N` vectors.
    #[simd]
    fn sum_units<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: Points,
        count: usize,
        nearest: bool,
        buffers: &mut Buffers,
    ) {
        let (shape, width) = (&self.shape, N * S::f32s::LEN);
        let Buffers { strips, ends, sums, queues } = buffers;
        let strips = points.to_strips::<S, N>(simd, count, |point| point, strips);
        sums.clear();
        sums.resize(strips.len() * width, 0.0);
        ends.resize(sums.len(), 0);

        for (tree, routes) in self.stored.trees.iter().zip(&self.routes) {
            if let Some(correction) = self.correction.filter(|_| nearest) {
                for (strip, ends) in strips.clone().zip(ends.chunks_exact_mut(width)) {
                    store(routes.descend::<S, N>(simd, tree, shape, strip), ends);
                }
                let search = Search {
                    correction,
                    leaves: &routes.leaves,
                    members: &tree.members,
                    rows: &self.stored.points,
                    points,
                };
                search.add_units(simd, &ends[..count], sums, queues);
            } else {
                for (strip, sums) in strips.clone().zip(sums.chunks_exact_mut(width)) {
                    let leaves = routes.descend::<S, N>(simd, tree, shape, strip);
                    let [units] = routes.look_up(simd, [routes.units], &leaves);
                    for (sums, units) in sums.chunks_exact_mut(S::f32s::LEN).zip(&units) {
                        let (low, high) = units.widen();
                        let (first, second) = sums.split_at_mut(S::f64s::LEN);
                        (S::f64s::from_slice(simd, first) + low).store_slice(first);
                        (S::f64s::from_slice(simd, second) + high).store_slice(second);
                    }
                }
            }
        }
    }
}
