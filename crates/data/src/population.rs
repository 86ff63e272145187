//! The rows that training may draw from.

use ndarray::ArrayView2;

use crate::random::scaled;

/// The rows of a matrix that training may draw from. Their values must be finite.
///
/// A draw depends only on how many rows there are, so leaving rows out gives the same model as
/// deleting them would.
#[derive(Clone, Copy, Debug)]
pub struct Population<'a, T = f64> {
    matrix: ArrayView2<'a, T>,
    left_out: &'a [usize],
    strata: Strata,
}

impl<'a, T> Population<'a, T> {
    /// Every row of `matrix`.
    pub fn all(matrix: ArrayView2<'a, T>) -> Self {
        Self::without(matrix, &[])
    }

    /// The rows of `matrix` but those in `left_out`, which must be distinct and ascending.
    pub fn without(matrix: ArrayView2<'a, T>, left_out: &'a [usize]) -> Self {
        debug_assert!(left_out.is_sorted_by(|a, b| a < b));
        let left_out = &left_out[..left_out.partition_point(|&row| row < matrix.nrows())];
        let total = matrix.nrows().saturating_sub(left_out.len());
        Self { matrix, left_out, strata: Strata::new(total, usize::MAX, 0) }
    }

    /// Keeps no more than `most` of the rows, as [`Strata`] picks them.
    #[must_use]
    pub fn at_most(self, most: usize, seed: u64) -> Self {
        let strata = Strata::new(self.strata.total, most, seed);
        Self { strata, ..self }
    }

    /// All the rows, whether they may be drawn or not.
    pub fn matrix(&self) -> ArrayView2<'a, T> {
        self.matrix
    }

    /// How many rows may be drawn.
    pub fn len(&self) -> usize {
        self.strata.count()
    }

    /// Whether no row may be drawn.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The matrix row of each member, in order.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.len()).map(|member| self.row(member)).collect()
    }

    /// The matrix row of the population's member number `member`.
    pub fn row(&self, member: usize) -> usize {
        let member = self.strata.member(member);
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
    fn members_skip_the_rows_left_out() {
        let matrix = Array2::<f64>::zeros((10, 1));
        assert_eq!(
            Population::without(matrix.view(), &[0, 1, 4, 7, 8, 10]).rows(),
            [2, 3, 5, 6, 9]
        );
    }
}
