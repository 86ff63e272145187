use std::borrow::Cow;

use fearless_simd::{Level, dispatch};
use isogrove_data::{Population, Value, incomplete_rows};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, CowArray, Ix2};

use crate::{Categories, Error};

/// A matrix to train on, and which of its rows cannot be used because a value is not finite.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    matrix: ArrayView2<'a, f64>,
    unusable: Cow<'a, [usize]>,
    /// The most rows that a detector may draw from, and the seed that picks them.
    limit: (usize, u64),
}

impl<'a> Rows<'a> {
    /// Reads all of `matrix` to find the unusable rows.
    pub fn scan(matrix: ArrayView2<'a, f64>, pool: &Pool) -> Result<Self, Error> {
        let unusable = unusable_in(matrix, pool)?.into();
        Ok(Self { unusable, ..Self::all(matrix) })
    }

    /// For a caller who already knows every unusable row, as a reader does. They must be in
    /// ascending order.
    pub fn with_unusable(matrix: ArrayView2<'a, f64>, unusable: &'a [usize]) -> Self {
        Self { matrix, unusable: unusable.into(), limit: (usize::MAX, 0) }
    }

    /// Every row, usable or not.
    pub fn matrix(&self) -> ArrayView2<'a, f64> {
        self.matrix
    }

    /// For a matrix that is known to be finite.
    pub(crate) fn all(matrix: ArrayView2<'a, f64>) -> Self {
        Self::with_unusable(matrix, &[])
    }

    /// The usable rows of each category that has any, in order of name.
    pub(crate) fn by_category<'b>(
        &self,
        categories: &'b Categories,
    ) -> Vec<(&'b [u8], Vec<usize>)> {
        let is_usable = |row: &usize| self.unusable.binary_search(row).is_err();
        let usable = |rows: &[usize]| Vec::from_iter(rows.iter().copied().filter(is_usable));
        let all = categories.named().map(|(name, rows)| (name, usable(rows)));
        all.filter(|(_, rows)| !rows.is_empty()).collect()
    }

    /// For each `task_rows` rows in turn, the unbroken runs of usable rows among them.
    pub(crate) fn usable_runs(&self, task_rows: usize) -> Vec<Vec<ArrayView2<'a, f64>>> {
        let mut unusable = self.unusable.iter().copied().peekable();
        let task = |mut start: usize| {
            let (end, mut runs) = (self.matrix.nrows().min(start + task_rows), Vec::new());
            while start < end {
                let stop = unusable.next_if(|&row| row < end).unwrap_or(end);
                if start < stop {
                    runs.push(self.matrix.slice_axis_move(Axis(0), (start..stop).into()));
                }
                start = stop + 1;
            }
            runs
        };
        (0..self.matrix.nrows()).step_by(task_rows).map(task).collect()
    }

    pub(crate) fn population(&self) -> Result<Population<'_>, Error> {
        let (most, seed) = self.limit;
        Ok(Population::without(self.matrix.view(), &self.unusable).at_most(most, seed))
    }

    /// The same rows, for a shorter time.
    pub(crate) fn borrowed(&self) -> Rows<'_> {
        self.at_most(self.limit.0, self.limit.1)
    }

    /// The same matrix, with no more than `most` rows in its [`population`](Self::population).
    pub(crate) fn at_most(&self, most: usize, seed: u64) -> Rows<'_> {
        let limit = (most, seed);
        Rows { limit, ..Rows::with_unusable(self.matrix.view(), &self.unusable) }
    }

    /// The rows of the population, copied unless they are the whole matrix.
    pub(crate) fn members(&self) -> Result<CowArray<'a, f64, Ix2>, Error> {
        let population = self.population()?;
        Ok(if population.len() == self.matrix.nrows() {
            self.matrix.into()
        } else {
            gather(self.matrix, (0..population.len()).map(|member| population.row(member))).into()
        })
    }
}

/// The rows of `matrix` that hold a value that is not finite, in order.
pub(crate) fn unusable_in<T: Value>(
    matrix: ArrayView2<T>,
    pool: &Pool,
) -> Result<Vec<usize>, Error> {
    const TASK_VALUES: usize = 1 << 17;
    let task_rows = (TASK_VALUES / matrix.ncols().max(1)).max(1);
    let tasks = matrix.axis_chunks_iter(Axis(0), task_rows).enumerate();
    let found = pool.map("scan", tasks, |(task, rows)| {
        let unusable = dispatch!(Level::new(), _ => incomplete_rows(rows));
        Vec::from_iter(unusable.map(|row| task * task_rows + row))
    })?;
    Ok(found.concat())
}

/// A row-major copy of some rows of `matrix`.
pub(crate) fn gather<T: Value>(
    matrix: ArrayView2<T>,
    rows: impl ExactSizeIterator<Item = usize>,
) -> Array2<f64> {
    let shape = (rows.len(), matrix.ncols());
    let mut values = Vec::with_capacity(shape.0 * shape.1);
    rows.for_each(|row| push_row(&mut values, matrix.row(row)));
    Array2::from_shape_vec(shape, values).expect("the values fit the shape")
}

#[inline]
pub(crate) fn push_row<T: Value>(values: &mut Vec<f64>, row: ArrayView1<T>) {
    match row.as_slice() {
        Some(row) => values.extend(row.iter().map(|&value| value.into())),
        None => values.extend((0..row.len()).map(|column| row[column].into())),
    }
}
