//! The samples, and the kernel that measures rows against them.
//!
//! Each row has a vector lane to itself, and meets only subtractions, additions and comparisons in
//! an order that the samples decide. So its distance has the same bits in every batch and on every
//! instruction set.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use isogrove_data::incomplete_rows;
use isogrove_data::random::{Sampler, stream};
use isogrove_data::simd::{Aligned, InstructionSet, MAX_LANES, store};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::column::{Column, FAR};
use crate::rows::fill_columns;
use crate::{Columns, Error};

/// The vectors of rows that are measured together, so that additions need not wait for each other.
const STRIP: usize = 4;
/// About the coordinates in a task: a few hundred microseconds of work.
const TASK_VALUES: usize = 8192;

/// The shape of a [`ReferenceSamples`].
#[derive(Clone, Copy)]
pub(super) struct Round {
    pub(super) samples: usize,
    /// The rows in each.
    pub(super) sample: usize,
    /// Each sample has a random stream of its own, counted from this one.
    pub(super) first_stream: usize,
}

/// Samples of training rows, and the coordinates that they are measured in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReferenceSamples {
    columns: Vec<Column>,
    /// The coordinates of each row that is in any sample, point after point.
    points: Vec<f32>,
    /// The points in each sample.
    sample: usize,
    /// The numbers of those points, sample after sample.
    members: Vec<u32>,
}

impl ReferenceSamples {
    /// Draws the samples from `rows` of `survey`.
    pub(super) fn draw(
        columns: Vec<Column>,
        survey: ArrayView2<f64>,
        rows: &[usize],
        round: Round,
        seed: u64,
    ) -> Self {
        let sample = round.sample.min(rows.len());
        // Samples that each held every row would all be the same.
        let samples = if sample < rows.len() { round.samples } else { 1 };
        let (mut sampler, mut points, mut members) = (Sampler::default(), Vec::new(), Vec::new());
        let mut numbers = vec![None; rows.len()];
        for index in 0..samples {
            let rng = &mut stream(seed, round.first_stream + index);
            for drawn in sampler.draw(sample, rows.len(), rng) {
                members.push(*numbers[drawn].get_or_insert_with(|| {
                    let number = points.len() / columns.len();
                    let values = columns.iter().zip(survey.row(rows[drawn]));
                    points.extend(values.map(|(column, &value)| column.coordinate(value)));
                    number as u32
                }));
            }
        }
        Self { columns, points, sample, members }
    }

    pub(super) fn is_valid(&self) -> bool {
        let divides = |length: usize, part: usize| length > 0 && length.is_multiple_of(part);
        let count = || self.points.len() / self.features();
        divides(self.points.len(), self.features())
            && divides(self.members.len(), self.sample)
            && self.columns.iter().all(Column::is_valid)
            && self.points.iter().all(|coordinate| coordinate.abs() <= FAR)
            && self.members.iter().all(|&member| (member as usize) < count())
    }

    pub(super) fn features(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn sample(&self) -> usize {
        self.sample
    }

    pub(super) fn samples(&self) -> std::slice::ChunksExact<'_, u32> {
        self.members.chunks_exact(self.sample)
    }

    /// `finish` of each row's mean distance to the nearest point of a sample, or NaN for a row that
    /// is not finite.
    pub(super) fn measure(
        &self,
        rows: ArrayView2<f64>,
        instructions: InstructionSet,
        pool: &Pool,
        finish: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        let mut results = vec![0.0; rows.nrows()];
        Error::check_width(self.features(), rows.ncols())?;
        let task_rows = (TASK_VALUES.div_ceil(self.features()))
            .min(rows.nrows().div_ceil(pool.workers()).max(1))
            .next_multiple_of(STRIP * MAX_LANES);
        let tasks = (rows.axis_chunks_iter(Axis(0), task_rows)).zip(results.chunks_mut(task_rows));
        let task = |buffer: &mut _, (rows, results): (_, &mut [f64])| {
            dispatch!(instructions.0, simd => self.measure_task(simd, rows, results, buffer));
            results.iter_mut().for_each(|result| *result = finish(*result));
            incomplete_rows(rows).for_each(|row| results[row] = f64::NAN);
            Ok::<_, Error>(())
        };
        pool.try_map_with("score", tasks, Aligned::default, task)?;
        Ok(results)
    }

    /// Each feature's part of the distances that [`measure`](Self::measure) finds, over `unit`.
    pub(super) fn measure_by_feature(
        &self,
        rows: ArrayView2<f64>,
        unit: f64,
        pool: &Pool,
    ) -> Result<Columns, Error> {
        let features = self.features();
        Error::check_width(features, rows.ncols())?;
        let weight = 1.0 / (unit * self.samples().len() as f64);
        fill_columns("explain", rows.nrows(), features, STRIP * MAX_LANES, pool, |part| {
            let mut parts = vec![vec![0.0; part.len()]; features];
            for (place, row) in part.enumerate() {
                let values = self.columns.iter().zip(rows.row(row));
                let own = Vec::from_iter(values.map(|(column, &value)| column.coordinate(value)));
                let differences = |member: u32| {
                    let point = &self.points[member as usize * features..];
                    own.iter().zip(point).map(|(own, other)| (own - other).abs())
                };
                for sample in self.samples() {
                    let mut found = Vec::from_iter(
                        sample.iter().map(|&member| (differences(member).sum::<f32>(), member)),
                    );
                    if let Some(itself) = found.iter().position(|&(far, _)| far == 0.0) {
                        found.swap_remove(itself);
                    }
                    let nearest = found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
                    for (part, far) in parts
                        .iter_mut()
                        .zip(nearest.into_iter().flat_map(|(_, member)| differences(member)))
                    {
                        part[place] += weight * f64::from(far);
                    }
                }
            }
            Ok(parts)
        })
    }

    #[inline(always)]
    fn measure_task<S: Simd>(
        &self,
        simd: S,
        rows: ArrayView2<f64>,
        distances: &mut [f64],
        buffer: &mut Aligned,
    ) {
        let width = STRIP * S::f32s::LEN;
        let strips = rows.axis_chunks_iter(Axis(0), width);
        for (rows, distances) in strips.zip(distances.chunks_mut(width)) {
            if rows.nrows() <= S::f32s::LEN {
                self.measure_strip::<S, 1>(simd, rows, distances, buffer);
            } else {
                self.measure_strip::<S, STRIP>(simd, rows, distances, buffer);
            }
        }
    }

    /// Measures up to `N` vectors of rows. Spare lanes hold whatever the buffer held.
    #[simd]
    fn measure_strip<S: Simd, const N: usize>(
        &self,
        simd: S,
        rows: ArrayView2<f64>,
        distances: &mut [f64],
        buffer: &mut Aligned,
    ) {
        let (features, width) = (self.features(), N * S::f32s::LEN);
        let strip = &mut buffer.resized(features * width)[..features * width];
        for (feature, lanes) in strip.chunks_exact_mut(width).enumerate() {
            for (lane, &value) in lanes.iter_mut().zip(rows.column(feature)) {
                *lane = self.columns[feature].coordinate(value);
            }
        }

        let zero = S::f32s::splat(simd, 0.0);
        let mut totals = [zero; N];
        for sample in self.samples() {
            let mut nearest = [S::f32s::splat(simd, f32::MAX); N];
            // A sample of one point has no second to turn to.
            let mut second = if sample.len() > 1 { nearest } else { [zero; N] };
            for &member in sample {
                let point = &self.points[member as usize * features..][..features];
                let found = manhattan::<S, N>(simd, strip, point);
                for vector in 0..N {
                    second[vector] = second[vector].min(nearest[vector].max(found[vector]));
                    nearest[vector] = nearest[vector].min(found[vector]);
                }
            }
            // One equal point is passed over, or training rows would find themselves and score
            // lower than fresh ones.
            for vector in 0..N {
                let is_itself = nearest[vector].simd_eq(zero);
                totals[vector] += is_itself.select(second[vector], nearest[vector]);
            }
        }

        let mut lanes = [0.0; STRIP * MAX_LANES];
        store(totals, &mut lanes);
        for (distance, total) in distances.iter_mut().zip(lanes) {
            *distance = f64::from(total) / self.samples().len() as f64;
        }
    }
}

/// The sum of the absolute differences between `point` and each row of `strip`, which has its rows'
/// first coordinates, then their second ones, and so on.
#[inline(always)]
fn manhattan<S: Simd, const N: usize>(simd: S, strip: &[f32], point: &[f32]) -> [S::f32s; N] {
    let lanes = S::f32s::LEN;
    let mut sums = [S::f32s::splat(simd, 0.0); N];
    for (column, &coordinate) in strip.chunks_exact(N * lanes).zip(point) {
        for (vector, sum) in sums.iter_mut().enumerate() {
            let rows = S::f32s::from_slice(simd, &column[vector * lanes..][..lanes]);
            *sum += (rows - coordinate).abs();
        }
    }
    sums
}
