//! Which rows a tree is grown on.

use std::hint::select_unpredictable;

use ndarray::ArrayView2;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::Error;

/// The rows of a matrix that training may draw from. Their values must be finite.
///
/// A draw depends only on how many rows there are, so leaving rows out gives the same forest as
/// deleting them would.
#[derive(Clone, Copy, Debug)]
pub struct Population<'a, T = f64> {
    pub(crate) matrix: ArrayView2<'a, T>,
    left_out: &'a [usize],
    strata: Strata,
}

impl<'a, T> Population<'a, T> {
    /// Every row of `matrix`.
    pub fn all(matrix: ArrayView2<'a, T>) -> Self {
        Self { matrix, left_out: &[], strata: Strata::new(matrix.nrows(), usize::MAX, 0) }
    }

    /// The rows of `matrix` but those in `left_out`, which must be in ascending order.
    pub fn without(matrix: ArrayView2<'a, T>, left_out: &'a [usize]) -> Result<Self, Error> {
        let within = left_out.last().is_none_or(|&row| row < matrix.nrows());
        if within && left_out.is_sorted_by(|a, b| a < b) {
            let strata = Strata::new(matrix.nrows() - left_out.len(), usize::MAX, 0);
            Ok(Self { matrix, left_out, strata })
        } else {
            Err(Error::Exclusions)
        }
    }

    /// Keeps no more than `most` of the rows, as [`Strata`] picks them.
    #[must_use]
    pub fn at_most(self, most: usize, seed: u64) -> Self {
        let strata = Strata::new(self.strata.total, most, seed);
        Self { strata, ..self }
    }

    /// How many rows may be drawn.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.strata.count()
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

/// The random stream of tree number `tree`.
pub(crate) fn stream(seed: u64, tree: usize) -> Pcg64 {
    // PCG streams that start from one state are correlated, so each gets a state of its own too.
    let mut states = Pcg64::seed_from_u64(seed);
    states.advance(2 * tree as u128);
    let state = u128::from(states.next_u64()) << 64 | u128::from(states.next_u64());
    Pcg64::new(state, tree as u128)
}

/// A number below `bound`. `rand` does not promise the same numbers in its next release, and the
/// bias of skipping rejection is only `bound` / 2⁶⁴.
pub(crate) fn below(bound: usize, rng: &mut Pcg64) -> usize {
    scaled(rng.next_u64(), bound)
}

fn scaled(random: u64, bound: usize) -> usize {
    ((u128::from(random) * bound as u128) >> 64) as usize
}

/// A uniform draw from `0.0..1.0`.
pub(crate) fn fraction(rng: &mut Pcg64) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64
}

/// Draws samples without replacement by Floyd's algorithm, whose time depends on the size of the
/// sample and not on the population's.
#[derive(Default)]
pub(crate) struct Sampler {
    /// A set with open addressing. The numbers are random already, so they need no hashing.
    taken: Vec<usize>,
}

impl Sampler {
    const VACANT: usize = usize::MAX;

    /// `count` distinct numbers below `population`.
    pub(crate) fn draw(
        &mut self,
        count: usize,
        population: usize,
        rng: &mut Pcg64,
    ) -> impl Iterator<Item = usize> {
        // Sparse, where that is cheap, because each collision is a mispredicted branch.
        let room = if count <= 1024 { 8 * count } else { 2 * count };
        self.taken.clear();
        self.taken.resize(room.next_power_of_two(), Self::VACANT);
        (population - count..population).map(move |newest| {
            let drawn = below(newest + 1, rng);
            let member =
                select_unpredictable(self.taken[self.place(drawn)] == drawn, newest, drawn);
            let place = self.place(member);
            self.taken[place] = member;
            member
        })
    }

    /// Where `number` is, or would go.
    fn place(&self, number: usize) -> usize {
        let mut place = number & (self.taken.len() - 1);
        // An odd stride visits every place, and leaves a run of consecutive numbers at once.
        let stride = number.wrapping_mul(0x9e37_79b9) >> 8 | 1;
        while (self.taken[place] != number) & (self.taken[place] != Self::VACANT) {
            place = place.wrapping_add(stride) & (self.taken.len() - 1);
        }
        place
    }
}

/// `count` of the numbers below `population`, or all if they are fewer, in ascending order. Each
/// pair of `seed` and `purpose` draws independently of every other, and of every tree.
pub fn draw_members(count: usize, population: usize, seed: u64, purpose: u64) -> Vec<usize> {
    if count >= population {
        return (0..population).collect();
    }
    let rng = &mut stream(seed, !purpose as usize);
    let mut members: Vec<_> = Sampler::default().draw(count, population, rng).collect();
    members.sort_unstable();
    members
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn samples_are_distinct_and_every_member_is_equally_likely() {
        let mut sampler = Sampler::default();
        let mut counts = [0u32; 20];
        for tree in 0..8000 {
            let mut sample: Vec<_> = sampler.draw(5, 20, &mut stream(1, tree)).collect();
            sample.sort_unstable();
            sample.dedup();
            assert_eq!(sample.len(), 5);
            sample.into_iter().for_each(|member| counts[member] += 1);
        }
        // Each count is binomial with mean 2000 and deviation 39.
        assert!(counts.iter().all(|count| count.abs_diff(2000) < 160));
    }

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
    fn a_huge_population_costs_nothing() {
        let sample = Sampler::default().draw(256, usize::MAX / 2, &mut stream(1, 0)).count();
        assert_eq!(sample, 256);
    }

    #[test]
    fn members_skip_the_rows_left_out() {
        let matrix = Array2::<f64>::zeros((10, 1));
        let population = Population::without(matrix.view(), &[0, 1, 4, 7, 8]).unwrap();
        let rows: Vec<_> = (0..population.len()).map(|m| population.row(m)).collect();
        assert_eq!(rows, [2, 3, 5, 6, 9]);
        for wrong in [&[3, 3][..], &[4, 2], &[10]] {
            assert!(Population::without(matrix.view(), wrong).is_err());
        }
    }
}
