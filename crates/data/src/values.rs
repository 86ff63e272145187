//! A matrix in any of the forms in which rows are held.

use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::memory::{self, OutOfMemory};
use crate::{Sparse, gather};

/// A block's features: a row for each row, and NaN for a gap.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// Read in place, whatever its strides.
    Double(CowArray<'a, f64, Ix2>),
    /// Widened a few rows at a time.
    Single(ArrayView2<'a, f32>),
    /// Read in place by the plain forest, and made dense a few rows at a time for other work.
    Sparse(Sparse<'a>),
}

impl Values<'_> {
    /// The same values, for a shorter time.
    pub fn reborrow(&self) -> Values<'_> {
        match self {
            Self::Double(values) => values.view().into(),
            Self::Single(values) => values.view().into(),
            Self::Sparse(values) => values.view().into(),
        }
    }

    /// The number of rows, and of features.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Double(values) => values.dim(),
            Self::Single(values) => values.dim(),
            Self::Sparse(values) => (values.nrows(), values.ncols()),
        }
    }

    /// A copy of some rows, which is sparse if these are.
    pub fn select<'b>(&self, rows: &[usize]) -> Result<Values<'b>, OutOfMemory> {
        match self {
            Self::Sparse(values) => Ok(Values::Sparse(values.select(rows)?)),
            _ => Ok(self.gather(rows)?.into()),
        }
    }

    /// A dense copy of some rows.
    pub fn gather(&self, rows: &[usize]) -> Result<Array2<f64>, OutOfMemory> {
        let (count, columns) = (rows.len(), self.dim().1);
        let bytes = (count as u64).saturating_mul(8 * columns as u64);
        memory::ensure(bytes, format_args!("{count} rows of {columns} numbers"))?;
        match self {
            Self::Double(values) => Ok(gather(values.view(), rows)),
            Self::Single(values) => Ok(gather(values.view(), rows)),
            Self::Sparse(values) => values.gather(rows),
        }
    }

    /// All the rows, which are copied unless they are a dense matrix of `f64`.
    pub fn dense(&self) -> Result<CowArray<'_, f64, Ix2>, OutOfMemory> {
        match self {
            Self::Double(values) => Ok(values.view().into()),
            _ => Ok(self.gather(&Vec::from_iter(0..self.dim().0))?.into()),
        }
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Values<'a> {
    fn from(values: ArrayView2<'a, f64>) -> Self {
        Self::Double(values.into())
    }
}

impl From<Array2<f64>> for Values<'_> {
    fn from(values: Array2<f64>) -> Self {
        Self::Double(values.into())
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Values<'a> {
    fn from(values: ArrayView2<'a, f32>) -> Self {
        Self::Single(values)
    }
}

impl<'a> From<Sparse<'a>> for Values<'a> {
    fn from(values: Sparse<'a>) -> Self {
        Self::Sparse(values)
    }
}
