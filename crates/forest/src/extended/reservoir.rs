//! The bounded sample that gives the features their ranges and the trees their rows.

use isogrove_scheduler::Pool;
use ndarray::{ArrayView1, ArrayView2};

use super::Params;
use super::space::{Column, Space};
use crate::prefetch::prefetch_short;
use crate::sample::{self, Sampler};
use crate::sliced::lookup::MAX_LANES;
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
        let rng = &mut sample::stream(params.seed, MAX_TREES);
        let count = params.rows_to_draw().min(population.len());
        let mut sampler = Sampler::default();
        let members = sampler.draw(count, population.len(), rng);
        let mut rows = Vec::from_iter(members.map(|member| population.row(member)));
        for last in 1..count {
            rows.swap(last, sample::below(last + 1, rng));
        }
        Self {
            matrix: population.matrix,
            rows,
            wanted: params.trees.saturating_mul(params.sample).min(count),
        }
    }

    /// The values of `rows`, fetched ahead because they lie anywhere in the matrix.
    fn read(&self, rows: &[usize]) -> impl Iterator<Item = ArrayView1<'_, f64>> {
        const AHEAD: usize = 16;
        rows.iter().enumerate().map(move |(index, &row)| {
            if let Some(&later) = rows.get(index + AHEAD) {
                prefetch_short(self.matrix.row(later).as_slice().unwrap_or_default());
            }
            self.matrix.row(row)
        })
    }

    pub(super) fn columns(&self, pool: &Pool) -> Result<Vec<Column>, Error> {
        let tasks = self.rows.chunks(TASK_ROWS);
        let ranges = pool.try_map_with("measure", tasks, || (), |(), rows| self.ranges(rows))?;
        let column = |feature: usize| {
            let rows = self.rows.iter().take(CENTRE_ROWS);
            let mut values = Vec::from_iter(rows.map(|&row| self.matrix[[row, feature]]));
            let middle = values.len() / 2;
            let centre = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
            let ranges = ranges.iter().map(|ranges| ranges[feature]);
            let (low, high) = ranges.fold((centre, centre), widen);
            Column { low, high, centre }
        };
        Ok((0..self.matrix.ncols()).map(column).collect())
    }

    /// The lowest and highest value of each feature.
    fn ranges(&self, rows: &[usize]) -> Result<Vec<(f64, f64)>, Error> {
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); self.matrix.ncols()];
        for (&row, values) in rows.iter().zip(self.read(rows)) {
            for (column, range) in ranges.iter_mut().enumerate() {
                let value = values[column];
                if !value.is_finite() {
                    return Err(Error::NotFinite { row, column });
                }
                *range = widen(*range, (value, value));
            }
        }
        Ok(ranges)
    }

    /// The coordinates of the rows that the trees draw from, point after point, and a spare vector.
    pub(super) fn points(&self, space: &Space, pool: &Pool) -> Result<Vec<f32>, Error> {
        let mut points = vec![0.0; self.wanted * space.axes() + MAX_LANES];
        let axes = space.axes().max(1);
        let tasks =
            (points.chunks_mut(TASK_ROWS * axes)).zip(self.rows[..self.wanted].chunks(TASK_ROWS));
        let place = |(): &mut (), (points, rows): (&mut [f32], _)| {
            for (point, row) in points.chunks_exact_mut(axes).zip(self.read(rows)) {
                space.place(row, point);
            }
            Ok::<_, Error>(())
        };
        pool.try_map_with("scale", tasks, || (), place)?;
        Ok(points)
    }
}

fn widen((low, high): (f64, f64), (other_low, other_high): (f64, f64)) -> (f64, f64) {
    (
        if other_low < low { other_low } else { low },
        if other_high > high { other_high } else { high },
    )
}
