//! NumPy's arrays as the detectors' rows. `f32` is widened a block at a time, never whole.

use isogrove_detect::Error;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis, CowArray, Ix2, ShapeBuilder};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

/// The values that a task widens and scores: they stay in the second-level cache.
const TASK_VALUES: usize = 1 << 15;
/// The values that are widened for a whole pool to work on.
const BATCH_VALUES: usize = 1 << 20;
/// Blocks are whole multiples of this, which the kernels work through at a time.
const KERNEL_ROWS: usize = 512;

/// A borrowed array, which keeps its buffer alive.
pub enum Array<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

// Deriving this would build an error message for each type that does not match.
impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object.extract().map(Self::Double).or_else(|_| object.extract().map(Self::Single))
    }
}

impl Array<'_> {
    pub fn matrix(&self) -> Matrix<'_> {
        match self {
            Self::Double(array) => Matrix::Double(array.as_array()),
            Self::Single(array) => Matrix::Single(array.as_array()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Matrix<'a> {
    Double(ArrayView2<'a, f64>),
    Single(ArrayView2<'a, f32>),
}

impl<'a> Matrix<'a> {
    pub fn dim(self) -> (usize, usize) {
        match self {
            Self::Double(rows) => rows.dim(),
            Self::Single(rows) => rows.dim(),
        }
    }

    pub fn values(self) -> usize {
        self.dim().0 * self.dim().1
    }

    /// All of it as `f64`, in the order that it is stored in.
    pub fn widened(self) -> CowArray<'a, f64, Ix2> {
        match self {
            Self::Double(rows) => rows.into(),
            Self::Single(rows) => {
                let by_column = rows.stride_of(Axis(0)).abs() < rows.stride_of(Axis(1)).abs();
                let mut wide = ndarray::Array2::zeros(rows.dim().set_f(by_column));
                wide.zip_mut_with(&rows, |wide, &narrow| *wide = narrow.into());
                wide.into()
            }
        }
    }

    fn block_rows(self, values: usize) -> usize {
        values.div_ceil(self.dim().1.max(1)).next_multiple_of(KERNEL_ROWS)
    }

    /// Hands `visit` the rows in order, some at a time.
    pub fn each_batch(
        self,
        mut visit: impl FnMut(ArrayView2<f64>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Double(rows) => visit(rows),
            Self::Single(rows) => (rows.axis_chunks_iter(Axis(0), self.block_rows(BATCH_VALUES)))
                .try_for_each(|batch| visit(Matrix::Single(batch).widened().view())),
        }
    }

    /// The negative of each row's `score`, since scikit-learn has lower as more anomalous.
    pub fn negated(
        self,
        pool: &Pool,
        score: impl Fn(ArrayView2<f64>) -> Result<Vec<f64>, Error> + Sync,
    ) -> Result<Vec<f64>, Error> {
        let task_rows = self.block_rows(TASK_VALUES);
        match self {
            Self::Single(rows) if rows.nrows() > task_rows => {
                let mut scores = vec![0.0; rows.nrows()];
                let tasks =
                    rows.axis_chunks_iter(Axis(0), task_rows).zip(scores.chunks_mut(task_rows));
                pool.try_map("score", tasks, |(rows, places)| {
                    let scores = score(Matrix::Single(rows).widened().view())?;
                    places.iter_mut().zip(scores).for_each(|(place, score)| *place = -score);
                    Ok::<_, Error>(())
                })?;
                Ok(scores)
            }
            _ => Ok(score(self.widened().view())?.into_iter().map(|score| -score).collect()),
        }
    }
}
