//! Matrices that list only their non-zeros.

use std::borrow::Cow;

use bytemuck::Pod;
use fearless_simd::{Level, dispatch};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis};

use crate::memory::{self, OutOfMemory};
use crate::{Value, incomplete_rows};

/// A matrix in compressed sparse row (CSR) form, with each row's columns distinct and ascending.
///
/// It is made from the three arrays that SciPy calls `indptr`, `indices` and `data`. Their entries
/// may be in any order or zero, and those for one cell are added up, as SciPy adds them. Rows that
/// are in order already are borrowed.
#[derive(Clone, Debug)]
pub struct Sparse<'a, T: Value = f64> {
    columns: usize,
    /// Where each row starts among the entries, and where the last one ends.
    starts: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    values: Cow<'a, [T]>,
}

/// Why some arrays do not make a [`Sparse`] matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SparseError {
    /// The offsets do not fit the shape or the entries.
    #[error(
        "a sparse matrix's offsets must match its shape, and rise from 0 to its number of entries"
    )]
    Offsets,
    /// An index is negative or too large.
    #[error("a sparse matrix has an entry outside its shape")]
    Index,
    /// Rows and columns are numbered in 31 bits.
    #[error("a sparse matrix may have at most {most} rows or columns, not {0}", most = i32::MAX)]
    Shape(usize),
    /// Its rows do not fit in memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl<'a, T: Value> Sparse<'a, T> {
    /// From compressed rows. `shape` is rows and columns, and `I` is `i32` or `i64`.
    pub fn from_csr<I: Pod + Into<i64>>(
        shape: (usize, usize),
        offsets: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self, SparseError> {
        let (rows, columns) = shape;
        if rows.max(columns) > i32::MAX as usize {
            return Err(SparseError::Shape(rows.max(columns)));
        }
        // A negative offset becomes a vast one.
        let starts = Vec::from_iter(offsets.iter().map(|&offset| offset.into() as usize));
        let is_sound = starts.len() == rows + 1 && starts[0] == 0 && starts.is_sorted();
        if !is_sound || starts[rows] > indices.len().min(values.len()) {
            return Err(SparseError::Offsets);
        }
        let (indices, values) = (&indices[..starts[rows]], values[..starts[rows]].into());
        let indices = if size_of::<I>() == size_of::<u32>() {
            Cow::Borrowed(bytemuck::cast_slice(indices))
        } else {
            indices.iter().map(|&index| index.into().try_into().unwrap_or(u32::MAX)).collect()
        };
        let matrix = Self { columns, starts: starts.into(), indices, values };
        match dispatch!(Level::new(), _ => matrix.check_indices())? {
            true => Ok(matrix),
            false => matrix.sorted(),
        }
    }

    /// From compressed columns, which are copied. `shape` is rows and columns.
    pub fn from_csc<I: Pod + Into<i64>>(
        (rows, columns): (usize, usize),
        offsets: &[I],
        indices: &[I],
        values: &[T],
    ) -> Result<Self, SparseError> {
        Ok(Sparse::from_csr((columns, rows), offsets, indices, values)?.transposed()?)
    }

    /// The entries of a matrix whose rows or columns are contiguous, unless more than about
    /// `most_share` of its cells have one. It gives up as soon as that shows.
    pub fn from_dense(matrix: ArrayView2<T>, most_share: f64) -> Option<Self> {
        i32::try_from(matrix.nrows().max(matrix.ncols())).ok()?;
        match matrix.strides() {
            [_, 1] => Self::from_rows(matrix, most_share),
            _ => Self::from_rows(matrix.t(), most_share)?.transposed().ok(),
        }
    }

    fn from_rows(matrix: ArrayView2<T>, most_share: f64) -> Option<Self> {
        const RUN: usize = 32;
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let columns = matrix.ncols();
        for row in matrix.rows() {
            let (runs, rest) = row.to_slice()?.as_chunks::<RUN>();
            let mut last = [T::default(); RUN];
            last[..rest.len()].copy_from_slice(rest);
            dispatch!(Level::new(), _ => for (number, run) in runs.iter().chain([&last]).enumerate() {
                let mut entries = 0u32;
                for (place, &value) in run.iter().enumerate() {
                    entries |= u32::from(value != T::default()) << place;
                }
                while entries != 0 {
                    indices.push((number * RUN) as u32 + entries.trailing_zeros());
                    values.push(run[entries.trailing_zeros() as usize]);
                    entries &= entries - 1;
                }
            });
            starts.push(indices.len());
            if indices.len() as f64
                > most_share * ((starts.len() + matrix.nrows() / 4) * columns) as f64
            {
                return None;
            }
        }
        Some(Self {
            columns,
            starts: starts.into(),
            indices: indices.into(),
            values: values.into(),
        })
    }

    /// A copy whose rows are this one's columns.
    pub fn transposed<'b>(&self) -> Result<Sparse<'b, T>, OutOfMemory> {
        let (rows, columns) = (self.columns, self.nrows());
        let mut matrix = self.with_room(rows, columns)?;
        let starts = matrix.starts.to_mut();
        starts.resize(rows + 1, 0);
        self.indices.iter().for_each(|&row| starts[row as usize] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        // Each row is filled from its end, which leaves its offset at its start.
        let entries = self.values.len();
        let (mut indices, mut values) = (vec![0; entries], vec![T::default(); entries]);
        for column in (0..columns).rev() {
            let (rows, own_values) = self.row(column);
            for (&row, &value) in rows.iter().zip(own_values) {
                let place = &mut starts[row as usize];
                *place -= 1;
                (indices[*place], values[*place]) = (column as u32, value);
            }
        }
        Ok(Sparse { indices: indices.into(), values: values.into(), ..matrix })
    }

    /// An empty matrix, if one with these entries in `rows` rows fits in memory.
    fn with_room<'b>(&self, rows: usize, columns: usize) -> Result<Sparse<'b, T>, OutOfMemory> {
        let bytes = 8 * rows as u64 + (4 + size_of::<T>() as u64) * self.values.len() as u64;
        memory::ensure(bytes, format_args!("{rows} sparse rows"))?;
        Ok(Sparse {
            columns,
            starts: vec![0].into(),
            indices: Cow::default(),
            values: Cow::default(),
        })
    }

    /// Whether every row is in order. It makes one pass over all the entries, which vectorises.
    #[inline(always)]
    fn check_indices(&self) -> Result<bool, SparseError> {
        let indices = &self.indices[..];
        let (mut highest, mut falls) = (indices.first().copied(), 0);
        if let Some(highest) = &mut highest {
            for (&before, &index) in indices.iter().zip(&indices[1..]) {
                *highest = index.max(*highest);
                falls += usize::from(index <= before);
            }
        }
        if highest.is_some_and(|index| index as usize >= self.columns) {
            return Err(SparseError::Index);
        }
        let between_rows = self
            .starts
            .windows(2)
            .filter(|row| 0 < row[0] && row[0] < row[1] && indices[row[0]] <= indices[row[0] - 1]);
        Ok(falls == between_rows.count())
    }

    fn sorted(&self) -> Result<Self, SparseError> {
        let mut sorted = self.with_room(self.nrows(), self.columns)?;
        let (indices, values) = (sorted.indices.to_mut(), sorted.values.to_mut());
        indices.reserve_exact(self.indices.len());
        values.reserve_exact(self.values.len());
        let mut entries = Vec::new();
        for (own_indices, own_values) in (0..self.nrows()).map(|row| self.row(row)) {
            entries.clear();
            entries.extend(own_indices.iter().copied().zip(own_values.iter().copied()));
            entries.sort_by_key(|entry| entry.0);
            for cell in entries.chunk_by(|a, b| a.0 == b.0) {
                indices.push(cell[0].0);
                values.push(cell.iter().fold(T::default(), |sum, entry| sum + entry.1));
            }
            sorted.starts.to_mut().push(indices.len());
        }
        Ok(sorted)
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Sparse<'_, T> {
        let Self { columns, starts, indices, values } = self;
        Sparse {
            columns: *columns,
            starts: starts[..].into(),
            indices: indices[..].into(),
            values: values[..].into(),
        }
    }

    /// Keeps only the first `count` rows.
    pub(crate) fn truncate(&mut self, count: usize) {
        self.starts.to_mut().truncate(count.saturating_add(1));
        let entries = self.starts[self.nrows()];
        self.indices.to_mut().truncate(entries);
        self.values.to_mut().truncate(entries);
    }

    /// A sparse copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Result<Sparse<'static, T>, OutOfMemory> {
        let entries: usize = rows.iter().map(|&row| self.row(row).0.len()).sum();
        memory::ensure(12 * entries as u64, format_args!("{} sparse rows", rows.len()))?;
        let (mut indices, mut values) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
        let mut starts = vec![0];
        for (own_indices, own_values) in rows.iter().map(|&row| self.row(row)) {
            indices.extend_from_slice(own_indices);
            values.extend_from_slice(own_values);
            starts.push(indices.len());
        }
        Ok(Sparse {
            columns: self.columns,
            starts: starts.into(),
            indices: indices.into(),
            values: values.into(),
        })
    }

    /// Replaces each entry by what `change` makes of its column and its value.
    pub fn change_entries(&mut self, change: impl Fn(usize, T) -> T) {
        for (value, &column) in self.values.to_mut().iter_mut().zip(&*self.indices) {
            *value = change(column as usize, *value);
        }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.columns
    }

    /// The columns and the values of a row's entries, some of which may be zero.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[T]) {
        let entries = self.starts[row]..self.starts[row + 1];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// The value of one cell.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let (indices, values) = self.row(row);
        indices.binary_search(&(column as u32)).map_or(0.0, |place| values[place].into())
    }

    /// The rows that hold a value that is not finite, in order.
    pub fn incomplete_rows(&self) -> Vec<usize> {
        let entries = ArrayView1::from(&self.values[..]).insert_axis(Axis(1));
        let entries = dispatch!(Level::new(), _ => incomplete_rows(entries));
        let row_of = |entry| self.starts.partition_point(|&start| start <= entry) - 1;
        let mut rows = Vec::from_iter(entries.map(row_of));
        rows.dedup();
        rows
    }

    /// A dense copy of some rows.
    pub fn gather(&self, rows: &[usize]) -> Result<Array2<f64>, OutOfMemory> {
        let bytes = (8 * self.columns as u64).saturating_mul(rows.len() as u64);
        memory::ensure(bytes, format_args!("{} rows of {} columns", rows.len(), self.columns))?;
        let mut dense = Array2::zeros((rows.len(), self.columns));
        self.scatter(rows.iter().copied(), dense.view_mut());
        Ok(dense)
    }

    /// Writes the entries of `rows` over `zeros`.
    pub(crate) fn scatter(&self, rows: impl Iterator<Item = usize>, mut zeros: ArrayViewMut2<f64>) {
        for (mut dense, row) in zeros.rows_mut().into_iter().zip(rows) {
            let (indices, values) = self.row(row);
            indices.iter().zip(values).for_each(|(&at, &value)| dense[at as usize] = value.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn entries_may_be_unsorted_repeated_or_zero() {
        let expected = array![[3.0, 0.0, 1.5], [0.0, 0.0, 0.0], [0.0, 4.0, 0.0], [5.0, 0.0, 0.0]];
        let matrices = [
            Sparse::from_csr((4, 3), &[0, 2, 2, 3, 4], &[0, 2, 1, 0], &[3.0f32, 1.5, 4.0, 5.0]),
            Sparse::from_csr(
                (4, 3),
                &[0, 2, 2, 3, 5],
                &[0, 2, 1, 0, 0],
                &[3.0, 1.5, 4.0, 2.0, 3.0],
            ),
            Sparse::from_csr(
                (4, 3),
                &[0i64, 2, 3, 4, 5],
                &[2, 0, 1, 1, 0],
                &[1.5, 3.0, 0.0, 4.0, 5.0],
            ),
            Sparse::from_csc((4, 3), &[0, 2, 3, 5], &[3, 0, 2, 0, 0], &[5.0, 3.0, 4.0, 1.0, 0.5]),
        ];
        for matrix in matrices.map(Result::unwrap) {
            assert_eq!(matrix.gather(&[0, 1, 2, 3]).unwrap(), expected);
            assert!(
                expected.indexed_iter().all(|((row, at), &value)| matrix.get(row, at) == value)
            );
        }
    }

    #[test]
    fn malformed_arrays_are_refused() {
        let refusal = |offsets: &[i64], indices: &[i64]| {
            Sparse::from_csr((2, 3), offsets, indices, &[1.0, 2.0]).unwrap_err()
        };
        for offsets in [&[][..], &[0, 2], &[1, 1, 2], &[0, 2, 1], &[0, 1, 3], &[0, 1, -1]] {
            assert_eq!(refusal(offsets, &[0, 1]), SparseError::Offsets);
        }
        for indices in [[3, 0], [0, -1], [0, 1 << 32]] {
            assert_eq!(refusal(&[0, 1, 2], &indices), SparseError::Index);
        }
        let negative = Sparse::from_csr((1, 3), &[0, 1], &[-1i32], &[1.0]);
        assert_eq!(negative.unwrap_err(), SparseError::Index);
    }

    #[test]
    fn incomplete_rows_are_found_among_empty_ones() {
        let values = [f64::NAN, f64::NAN, 1.0, f64::INFINITY];
        let matrix = Sparse::from_csr((5, 2), &[0, 0, 2, 3, 3, 4], &[0, 1, 0, 1], &values).unwrap();
        assert_eq!(matrix.incomplete_rows(), [1, 4]);
    }
}
