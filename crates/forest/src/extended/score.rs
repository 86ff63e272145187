//! Scoring: cuts the rows into blocks and takes each through every tree.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};

use super::ExtendedForest;
use super::lanes::{LANES, Line, STRIP, Vectors, to_strips};
use super::nearest::{MOST_TILED_AXES, Nearest, Neighbours};
use super::space::FAR;
use crate::path::sums_to_scores;
use crate::{Error, InstructionSet, unusable_rows};

/// The most rows that go through one tree before the next is fetched.
const BLOCK_ROWS: usize = 1024;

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
        Self {
            nearest: true,
            instructions: InstructionSet::best(),
        }
    }
}

/// A worker's buffers, reused from block to block.
#[derive(Default)]
struct Workspace {
    /// The block's points, each padded with zeros to whole lines.
    points: Vec<Line>,
    strips: Vec<Line>,
    landings: Landings,
}

/// Where each point of a block ends in one tree.
#[derive(Default)]
struct Landings {
    leaves: Vec<u32>,
    depths: Vec<f32>,
    rows: Vec<f32>,
    nearest: Vec<Nearest>,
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
        let block_rows = self.block_rows(rows.nrows(), pool.workers());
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
        /// Each axis is far below, central or far above. Later axes repeat these few.
        const FREE_AXES: usize = 5;
        let axes = self.shape.space.axes();
        if self.shape.levels == 0 {
            return 1.0;
        }
        let mut scores = vec![0.0; 3usize.pow(axes.min(FREE_AXES) as u32)];
        let mut workspace = Workspace::default();
        let points = self.blank_points(scores.len(), &mut workspace.points);
        for (probe, point) in points.enumerate() {
            for (axis, coordinate) in point[..axes].iter_mut().enumerate() {
                *coordinate = [-FAR, 0.0, FAR][probe / 3usize.pow((axis % FREE_AXES) as u32) % 3];
            }
        }
        dispatch!(InstructionSet::best().0, simd => {
            self.score_points(simd, &mut scores, false, &mut workspace);
        });
        (1.01 * scores.into_iter().fold(0.0, f64::max)).min(1.0)
    }

    /// Enough blocks to balance the workers, and none whose points overflow the second cache.
    fn block_rows(&self, rows: usize, workers: usize) -> usize {
        const BLOCK_LINES: usize = 4096;
        let shares = if workers == 1 { 1 } else { 4 * workers };
        let rows = rows.div_ceil(shares).min(BLOCK_LINES / self.point_lines());
        rows.next_multiple_of(STRIP).clamp(STRIP, BLOCK_ROWS)
    }

    fn point_lines(&self) -> usize {
        self.shape.space.axes().div_ceil(LANES).max(1)
    }

    fn blank_points<'a>(
        &self,
        count: usize,
        buffer: &'a mut Vec<Line>,
    ) -> impl Iterator<Item = &'a mut [f32]> + use<'a> {
        buffer.resize(count * self.point_lines(), Line::default());
        (buffer.chunks_exact_mut(self.point_lines())).map(bytemuck::cast_slice_mut)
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
        let space = &self.shape.space;
        let points = self.blank_points(rows.nrows(), &mut workspace.points);
        for (row, point) in rows.rows().into_iter().zip(points) {
            space.place(row, point);
        }
        for row in unusable_rows(rows) {
            // A NaN would go right at every slot, even at those that have no right side.
            workspace.points[row * self.point_lines()..][..self.point_lines()]
                .fill(Line::default());
        }
        self.score_points(simd, scores, nearest, workspace);
        if space.axes() < self.features() {
            for (row, score) in rows.rows().into_iter().zip(&mut *scores) {
                *score = if space.is_outside(row) { 1.0 } else { *score };
            }
        }
        for row in unusable_rows(rows) {
            scores[row] = f64::NAN;
        }
    }

    /// Scores the points in `workspace`.
    #[simd]
    fn score_points<S: Simd>(
        &self,
        simd: S,
        scores: &mut [f64],
        nearest: bool,
        workspace: &mut Workspace,
    ) {
        let neighbours = self.neighbours.as_ref().filter(|_| nearest);
        let mut sums = [0.0; BLOCK_ROWS];
        if scores.len() <= LANES {
            self.add_units::<S, LANES>(simd, neighbours, &mut sums, workspace);
        } else {
            self.add_units::<S, STRIP>(simd, neighbours, &mut sums, workspace);
        }
        scores.copy_from_slice(&sums[..scores.len()]);
        sums_to_scores(scores, self.compiled.len());
    }

    /// Adds each point's path length in every tree to its sum, in strips of `N` points.
    #[simd]
    fn add_units<S: Simd, const N: usize>(
        &self,
        simd: S,
        neighbours: Option<&Neighbours>,
        sums: &mut [f64; BLOCK_ROWS],
        workspace: &mut Workspace,
    ) {
        let (shape, axes) = (&self.shape, self.shape.space.axes());
        let points = workspace.points.chunks_exact(self.point_lines());
        let (count, landings) = (points.len(), &mut workspace.landings);
        let coordinates = points.clone().map(bytemuck::cast_slice);
        let strips = to_strips::<N>(coordinates, axes, &mut workspace.strips);
        let strip = |index: usize| &strips[index * axes..][..axes];
        let sums = &mut sums[..count.next_multiple_of(N)];
        landings.leaves.resize(sums.len(), 0);
        landings.depths.resize(sums.len(), 0.0);
        landings.rows.resize(sums.len(), 0.0);
        landings.nearest.resize(sums.len(), Nearest::default());

        for (tree, compiled) in self.stored.trees.iter().zip(&self.compiled) {
            let routes = &compiled.routes;
            let Some(neighbours) = neighbours else {
                for (index, sums) in sums.as_chunks_mut::<N>().0.iter_mut().enumerate() {
                    let leaves = routes.descend(simd, tree, shape, strip(index));
                    let [vectors] = routes.look_up::<S, N, 1>(simd, [routes.units], &leaves);
                    let mut units = [0.0; N];
                    store(&vectors, &mut units);
                    for (sum, units) in sums.iter_mut().zip(units) {
                        *sum += f64::from(units);
                    }
                }
                continue;
            };
            for first in (0..count).step_by(N) {
                let leaves = routes.descend(simd, tree, shape, strip(first / N));
                let tables = [routes.depths, routes.rows];
                let [depths, rows] = routes.look_up::<S, N, 2>(simd, tables, &leaves);
                store(&leaves, &mut landings.leaves[first..][..N]);
                store(&depths, &mut landings.depths[first..][..N]);
                store(&rows, &mut landings.rows[first..][..N]);
            }
            let searches = points.clone().zip(&landings.leaves);
            for ((point, &leaf), nearest) in searches.zip(&mut landings.nearest) {
                *nearest = if axes <= MOST_TILED_AXES {
                    let point = &bytemuck::cast_slice(point)[..axes];
                    compiled.tiles.search(simd, leaf as usize, point)
                } else {
                    let members = &tree.members[routes.leaves[leaf as usize].members()];
                    neighbours.search(simd, members, point)
                };
            }
            let ends = (landings.depths.iter().zip(&landings.rows)).zip(&landings.nearest);
            for (sum, ((&depth, &rows), &nearest)) in sums.iter_mut().zip(ends) {
                *sum += f64::from(neighbours.units(depth, rows, nearest));
            }
        }
    }
}

#[inline(always)]
fn store<S: Simd, V: SimdBase<S>>(vectors: &Vectors<V>, out: &mut [V::Element]) {
    for (out, vector) in out.chunks_exact_mut(V::LEN).zip(vectors) {
        vector.store_slice(out);
    }
}
