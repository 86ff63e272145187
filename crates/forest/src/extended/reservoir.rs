//! The bounded sample that gives the features their ranges and the trees their rows.

use isogrove_data::random::{self, Sampler};
use isogrove_data::simd::{MAX_LANES, prefetch_row};
use isogrove_data::{column_ranges, gather, incomplete_rows, merge_ranges, order_statistic};
use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use super::Params;
use super::space::{Column, Space};
use crate::{Error, MAX_TREES, Population};

/// A feature's centre is its median over this many rows.
const CENTRE_ROWS: usize = 31;
const TASK_ROWS: usize = 2048;

pub(super) struct Reservoir<'a> {
    matrix: ArrayView2<'a, f64>,
    /// In random order.
    rows: Vec<usize>,
    /// The rows that the trees need between them.
    pub(super) wanted: usize,
}

impl<'a> Reservoir<'a> {
    pub(super) fn draw(population: Population<'a>, params: &Params) -> Self {
        // No tree has this stream.
        let rng = &mut random::stream(params.seed, MAX_TREES);
        let count = params.rows_to_draw().min(population.len());
        let mut sampler = Sampler::default();
        let members = sampler.draw(count, population.len(), rng);
        let mut rows = Vec::from_iter(members.map(|member| population.row(member)));
        for last in 1..count {
            rows.swap(last, random::below(last + 1, rng));
        }
        Self {
            matrix: population.matrix(),
            rows,
            wanted: params.trees.saturating_mul(params.sample).min(count),
        }
    }

    pub(super) fn columns(&self, pool: &Pool) -> Result<Vec<Column>, Error> {
        let parts =
            pool.try_map("measure", self.rows.chunks(TASK_ROWS), |rows| self.ranges(rows))?;
        let first = gather(self.matrix, &self.rows[..CENTRE_ROWS.min(self.rows.len())]);
        let column = |(feature, [low, high]): (usize, [f64; 2])| {
            let centre = order_statistic(&mut first.column(feature).to_vec(), first.nrows() / 2);
            Column { low, high, centre }
        };
        Ok(merge_ranges(self.matrix.ncols(), parts).into_iter().enumerate().map(column).collect())
    }

    /// Copies a few rows at a time, so that they stay in the cache.
    fn ranges(&self, rows: &[usize]) -> Result<Vec<[f64; 2]>, Error> {
        let features = self.matrix.ncols();
        rows.chunks(((1 << 14) / features).max(32)).try_fold(Vec::new(), |ranges, rows| {
            let copy = gather(self.matrix, rows);
            if let Some(place) = incomplete_rows(copy.view()).next() {
                let column = copy.row(place).iter().take_while(|value| value.is_finite()).count();
                return Err(Error::NotFinite { row: rows[place], column });
            }
            Ok(merge_ranges(features, [ranges, column_ranges(copy.view())]))
        })
    }

    /// The coordinates of the rows that the trees draw from, point after point, and a spare vector.
    pub(super) fn points(&self, space: &Space, pool: &Pool) -> Result<Vec<f32>, Error> {
        let mut points = vec![0.0; self.wanted * space.axes() + MAX_LANES];
        let axes = space.axes().max(1);
        let tasks =
            (points.chunks_mut(TASK_ROWS * axes)).zip(self.rows[..self.wanted].chunks(TASK_ROWS));
        pool.map("scale", tasks, |(points, rows)| {
            for (index, (point, &row)) in points.chunks_exact_mut(axes).zip(rows).enumerate() {
                prefetch_row(self.matrix, *rows.get(index + 16).unwrap_or(&row));
                space.place(self.matrix.row(row), point);
            }
        })?;
        Ok(points)
    }
}
