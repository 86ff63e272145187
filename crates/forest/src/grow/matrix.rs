//! What growing reads from a dense or a sparse matrix.

use fearless_simd::{Level, dispatch};
use isogrove_data::simd::{prefetch, prefetch_row};
use isogrove_data::{Sparse, Value};
use ndarray::ArrayView2;
use rustc_hash::FxHashMap;

use crate::features::{EntryFilter, Features};

/// A matrix that trees are grown on.
pub(crate) trait TrainingMatrix: Copy + Sync {
    /// Whether the time of [`varying`](Self::varying) follows the number of features.
    const IS_DENSE: bool;

    /// Rows and columns.
    fn shape(self) -> (usize, usize);

    /// Gives the value of `feature` in any row. It is zero outside the [`EntryFilter`]'s `mask`.
    fn feature(self, feature: u32, mask: u64) -> impl Fn(usize) -> f64;

    /// Those of `features` that are not the same in all `rows`, of which there is at least one.
    fn varying(self, rows: &[usize], features: &Features) -> Features;

    /// The entries of `rows`, if the matrix lists them.
    fn entries(self, _rows: &[usize]) -> Option<EntryFilter> {
        None
    }

    /// Called when a row is drawn for a tree.
    fn prefetch_row(self, _row: usize) {}

    /// Called when a feature is drawn for a node with these rows.
    fn prefetch_feature(self, _feature: u32, _rows: &[usize]) {}
}

/// A tree reads too little of a longer row to make it worth fetching whole.
const MOST_FETCHED_WHOLE: usize = 32;

impl<T: Value> TrainingMatrix for ArrayView2<'_, T> {
    const IS_DENSE: bool = true;

    fn shape(self) -> (usize, usize) {
        self.dim()
    }

    #[inline(always)]
    fn feature(self, feature: u32, _: u64) -> impl Fn(usize) -> f64 {
        let column = self.index_axis_move(ndarray::Axis(1), feature as usize);
        move |row| column[row].into()
    }

    fn varying(self, rows: &[usize], features: &Features) -> Features {
        /// With more features, few are likely to vary, so that whole rows are quicker to compare.
        const MOST_BY_COLUMN: usize = 64;
        let (first, others) = (self.row(rows[0]), &rows[1..]);
        match first.as_slice() {
            Some(first) if features.len() > MOST_BY_COLUMN.max(self.ncols() / 8) => {
                let mut differs = vec![0u8; first.len()];
                dispatch!(Level::new(), _ => for &row in others {
                    let row = self.row(row).to_slice().expect("all rows have one layout");
                    for ((differs, first), value) in differs.iter_mut().zip(first).zip(row) {
                        *differs |= u8::from(first != value);
                    }
                });
                features.filter(|feature| differs[feature] != 0)
            }
            _ => features.filter(|at| others.iter().any(|&row| self[[row, at]] != first[at])),
        }
    }

    #[inline(always)]
    fn prefetch_row(self, row: usize) {
        if self.ncols() <= MOST_FETCHED_WHOLE {
            prefetch_row(self, row);
        }
    }

    #[inline(always)]
    fn prefetch_feature(self, feature: u32, rows: &[usize]) {
        if self.ncols() > MOST_FETCHED_WHOLE {
            let column = self.column(feature as usize);
            rows.iter().for_each(|&row| prefetch(&column[row]));
        }
    }
}

impl<T: Value> TrainingMatrix for &Sparse<'_, T> {
    const IS_DENSE: bool = false;

    fn shape(self) -> (usize, usize) {
        (self.nrows(), self.ncols())
    }

    #[inline(always)]
    fn feature(self, feature: u32, mask: u64) -> impl Fn(usize) -> f64 {
        #[inline(always)]
        move |row| if mask >> (row % 64) & 1 == 0 { 0.0 } else { self.get(row, feature as usize) }
    }

    fn varying(self, rows: &[usize], features: &Features) -> Features {
        // For each feature, its first value other than zero, and how many rows have that value.
        let mut firsts = FxHashMap::<u32, (T, usize)>::default();
        for (indices, values) in rows.iter().map(|&row| self.row(row)) {
            for (&feature, &value) in indices.iter().zip(values) {
                if value != T::default() {
                    let (first, count) = firsts.entry(feature).or_insert((value, 0));
                    *count += usize::from(*first == value);
                }
            }
        }
        firsts.retain(|&feature, (_, count)| *count < rows.len() && features.contains(feature));
        let mut varying = Vec::from_iter(firsts.into_keys());
        varying.sort_unstable();
        Features::Listed(varying)
    }

    fn entries(self, rows: &[usize]) -> Option<EntryFilter> {
        let rows = rows.iter().map(|&row| (row, self.row(row).0));
        let entries: usize = rows.clone().map(|(_, features)| features.len()).sum();
        Some(EntryFilter::new(self.ncols().min(2 * entries), rows))
    }
}
