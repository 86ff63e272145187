//! The rows that training may draw from.

use std::ops::Deref;

use ndarray::ArrayView2;

use crate::Weights;
use crate::random::{fraction, scaled, stream};

/// The rows of a dense matrix that training may draw from. Their values must be finite.
#[derive(Clone, Copy, Debug)]
pub struct Population<'a, T = f64> {
    matrix: ArrayView2<'a, T>,
    members: Members<'a>,
}

impl<'a, T> Population<'a, T> {
    /// Every row of `matrix`.
    pub fn all(matrix: ArrayView2<'a, T>) -> Self {
        Self::without(matrix, &[])
    }

    /// The rows of `matrix` but those in `left_out`, which must be distinct and ascending.
    pub fn without(matrix: ArrayView2<'a, T>, left_out: &'a [usize]) -> Self {
        Self { matrix, members: Members::without(matrix.nrows(), left_out) }
    }

    /// The rows of `matrix` that are `members`.
    ///
    /// # Panics
    /// If those are of a table with another number of rows.
    pub fn of(matrix: ArrayView2<'a, T>, members: Members<'a>) -> Self {
        assert_eq!(members.table_rows, matrix.nrows(), "the members are of another table");
        Self { matrix, members }
    }

    /// The rows of `matrix`, each as often as `weights` says.
    ///
    /// # Panics
    /// If `weights` was made for another number of rows.
    pub fn weighted(matrix: ArrayView2<'a, T>, weights: &'a Weights) -> Self {
        Self::of(matrix, Members::weighted(weights))
    }

    /// Keeps no more than `most` of the rows, as [`Strata`] picks them.
    #[must_use]
    pub fn at_most(self, most: usize, seed: u64) -> Self {
        Self { members: self.members.at_most(most, seed), ..self }
    }

    /// All the rows, whether they may be drawn or not.
    pub fn matrix(&self) -> ArrayView2<'a, T> {
        self.matrix
    }
}

impl<'a, T> Deref for Population<'a, T> {
    type Target = Members<'a>;

    fn deref(&self) -> &Members<'a> {
        &self.members
    }
}

/// The numbers of the rows that training may draw from, in a table of any kind.
///
/// A draw depends only on how many members there are. So leaving rows out gives the same model as
/// deleting them would, and whole weights give the same as repeating them.
#[derive(Clone, Copy, Debug)]
pub struct Members<'a> {
    table_rows: usize,
    left_out: &'a [usize],
    weights: Option<&'a Weights>,
    /// Decides which way fractional weights are rounded.
    offset: f64,
    strata: Strata,
}

impl<'a> Members<'a> {
    /// Every one of `rows` rows.
    pub fn all(rows: usize) -> Self {
        Self::without(rows, &[])
    }

    /// Each of `rows` rows but those in `left_out`, which must be distinct and ascending.
    pub fn without(rows: usize, left_out: &'a [usize]) -> Self {
        debug_assert!(left_out.is_sorted_by(|a, b| a < b));
        let left_out = &left_out[..left_out.partition_point(|&row| row < rows)];
        let strata = Strata::new(rows.saturating_sub(left_out.len()), usize::MAX, 0);
        Self { table_rows: rows, left_out, weights: None, offset: 0.5, strata }
    }

    /// Each row as often as `weights` says.
    pub fn weighted(weights: &'a Weights) -> Self {
        Self { table_rows: weights.rows(), weights: Some(weights), ..Self::all(weights.total()) }
    }

    /// Keeps no more than `most` of the members, as [`Strata`] picks them.
    #[must_use]
    pub fn at_most(self, most: usize, seed: u64) -> Self {
        Self { strata: Strata::new(self.strata.total, most, seed), ..self }
    }

    /// The same members, with fractional weights rounded afresh for sample number `sample`.
    #[must_use]
    pub fn rounded_for(self, seed: u64, sample: usize) -> Self {
        let offset = self.weights.map_or(0.5, |_| fraction(&mut stream(!seed, sample)));
        Self { offset, ..self }
    }

    /// How many rows the table has.
    pub fn table_rows(&self) -> usize {
        self.table_rows
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        self.strata.count()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row of each member, in order.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.len()).map(|member| self.row(member)).collect()
    }

    /// The row of member number `member`.
    #[inline(always)]
    pub fn row(&self, member: usize) -> usize {
        let member = self.strata.member(member);
        if let Some(weights) = self.weights {
            return weights.row(member, self.offset);
        }
        // `left_out[i] - i` members come before gap `i`, and that never decreases.
        let (mut low, mut high) = (0, self.left_out.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.left_out[middle] - middle <= member {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        member + low
    }
}

/// A sample that needs no list: one member, picked at random, from each of equal stretches of a
/// population. A reader can collect it in one pass, and a table in memory need not copy it.
#[derive(Clone, Copy, Debug)]
pub struct Strata {
    total: usize,
    stretch: usize,
    seed: u64,
}

impl Strata {
    /// All of `total` members if they are no more than `most`, and otherwise over half of `most`.
    pub fn new(total: usize, most: usize, seed: u64) -> Self {
        let stretch = total.div_ceil(most.max(1)).max(1);
        Self { total, stretch, seed }
    }

    /// How many members are picked.
    #[inline]
    pub fn count(&self) -> usize {
        self.total.div_ceil(self.stretch)
    }

    /// The member that is picked from stretch number `stratum`.
    #[inline]
    pub fn member(&self, stratum: usize) -> usize {
        if self.stretch == 1 {
            return stratum;
        }
        let start = stratum * self.stretch;
        // Two rounds of multiplying and folding are enough to scatter consecutive numbers.
        let mixed = |bits: u64| {
            let product = u128::from(bits) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let random = mixed(mixed(stratum as u64 + 1) ^ self.seed);
        start + scaled(random, self.stretch.min(self.total - start))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn strata_favour_no_place_in_a_pattern() {
        let strata = Strata::new(60_001, 25_000, 7);
        let members = Vec::from_iter((0..strata.count()).map(|stratum| strata.member(stratum)));
        assert!(members.is_sorted_by(|a, b| a < b));
        assert_eq!((members.len(), members[20_000]), (20_001, 60_000));
        let mut counts = [0u32; 12];
        members.iter().for_each(|member| counts[member % 12] += 1);
        // Each count has mean 1667 and deviation 33.
        assert!(counts.iter().all(|count| count.abs_diff(1667) < 130), "{counts:?}");
    }

    #[test]
    fn fractional_weights_are_rounded_either_way_and_right_on_average() {
        let small = [0.01, 0.0, 0.07, 0.02, 5.0];
        let cases = [
            ([0.25, 0.0, 2.5, 1.25, 5.0], [0.25, 0.0, 2.5, 1.25, 0.0]),
            (small, [0.3, 0.0, 2.1, 0.6, 0.0]),
        ];
        for (given, expected) in cases {
            let (weights, mut sums) = (Weights::new(&given, 5, &[4]).unwrap(), [0.0; 5]);
            for sample in 0..4000 {
                let rows = Members::weighted(&weights).rounded_for(1, sample).rows();
                for row in 0..5 {
                    let copies = rows.iter().filter(|&&drawn| drawn == row).count() as f64;
                    assert!((copies - expected[row]).abs() < 1.0);
                    sums[row] += copies / 4000.0;
                }
            }
            assert!(sums.iter().zip(expected).all(|(mean, weight)| (mean - weight).abs() < 0.03));
        }
    }

    #[test]
    fn extreme_weights_keep_their_ratios_and_wrong_ones_are_refused() {
        for unit in [5e-324, f64::MAX] {
            let weights = Weights::new(&[0.0, unit, unit, 0.0], 4, &[]).unwrap();
            let (members, half) = (Members::weighted(&weights), weights.total() / 2);
            assert_eq!([0, half - 1, half, 2 * half - 1].map(|at| members.row(at)), [1, 1, 2, 2]);
        }
        for wrong in
            [&[1.0][..], &[1.0, -1.0], &[f64::NAN, 1.0], &[f64::INFINITY, 1.0], &[0.0, 0.0]]
        {
            assert!(Weights::new(wrong, 2, &[]).is_err());
        }
    }

    #[test]
    fn members_skip_the_rows_left_out() {
        let matrix = Array2::<f64>::zeros((10, 1));
        assert_eq!(
            Population::without(matrix.view(), &[0, 1, 4, 7, 8, 10]).rows(),
            [2, 3, 5, 6, 9]
        );
    }
}
