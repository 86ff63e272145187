use std::borrow::Cow;

use isogrove_forest::Population;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};

use crate::Error;

/// A matrix to train on, and which of its rows cannot be used because a value is not finite.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    matrix: ArrayView2<'a, f64>,
    unusable: Cow<'a, [usize]>,
}

impl<'a> Rows<'a> {
    /// Reads all of `matrix` to find the unusable rows.
    pub fn scan(matrix: ArrayView2<'a, f64>, pool: &Pool) -> Result<Self, Error> {
        const TASK_VALUES: usize = 1 << 17;
        let task_rows = (TASK_VALUES / matrix.ncols().max(1)).max(1);
        let tasks = matrix.axis_chunks_iter(Axis(0), task_rows).enumerate();
        let found = pool.map("scan", tasks, |(task, rows)| {
            let first = task * task_rows;
            Vec::from_iter(isogrove_forest::unusable_rows(rows).map(|row| first + row))
        })?;
        let unusable = found.concat().into();
        Ok(Self { matrix, unusable })
    }

    /// For a caller who already knows every unusable row, as a reader does. They must be in
    /// ascending order.
    pub fn with_unusable(matrix: ArrayView2<'a, f64>, unusable: &'a [usize]) -> Self {
        let unusable = unusable.into();
        Self { matrix, unusable }
    }

    /// Every row, usable or not.
    pub fn matrix(&self) -> ArrayView2<'a, f64> {
        self.matrix
    }

    pub(crate) fn population(&self) -> Result<Population<'_>, Error> {
        Ok(Population::without(self.matrix.view(), &self.unusable)?)
    }
}
