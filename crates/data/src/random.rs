//! Random draws that are the same on every platform and in every release.

use std::hint::select_unpredictable;

use rand::{Rng, SeedableRng};
pub use rand_pcg::Pcg64;

/// The random stream of task number `task`, such as a tree.
pub fn stream(seed: u64, task: usize) -> Pcg64 {
    // PCG streams that start from one state are correlated, so each gets a state of its own too.
    let mut states = Pcg64::seed_from_u64(seed);
    states.advance(2 * task as u128);
    let state = u128::from(states.next_u64()) << 64 | u128::from(states.next_u64());
    Pcg64::new(state, task as u128)
}

/// A number below `bound`. `rand` does not promise the same numbers in its next release, and the
/// bias of skipping rejection is only `bound` / 2⁶⁴.
#[inline]
pub fn below(bound: usize, rng: &mut Pcg64) -> usize {
    scaled(rng.next_u64(), bound)
}

#[inline]
pub(crate) fn scaled(random: u64, bound: usize) -> usize {
    ((u128::from(random) * bound as u128) >> 64) as usize
}

/// A uniform draw from `0.0..1.0`.
#[inline]
pub fn fraction(rng: &mut Pcg64) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64
}

/// Draws samples without replacement by Floyd's algorithm, whose time depends on the size of the
/// sample and not on the population's.
#[derive(Default)]
pub struct Sampler {
    /// A set with open addressing. The numbers are random already, so they need no hashing.
    taken: Vec<usize>,
}

impl Sampler {
    const VACANT: usize = usize::MAX;

    /// `count` distinct numbers below `population`.
    #[inline]
    pub fn draw(
        &mut self,
        count: usize,
        population: usize,
        rng: &mut Pcg64,
    ) -> impl Iterator<Item = usize> {
        // Sparse, where that is cheap, because each collision is a mispredicted branch.
        let room = if count <= 1024 { 8 * count } else { 2 * count };
        self.taken.clear();
        self.taken.resize(room.next_power_of_two(), Self::VACANT);
        (population - count..population).map(
            #[inline(always)]
            move |newest| {
                let drawn = below(newest + 1, rng);
                let member =
                    select_unpredictable(self.taken[self.place(drawn)] == drawn, newest, drawn);
                let place = self.place(member);
                self.taken[place] = member;
                member
            },
        )
    }

    /// Where `number` is, or would go.
    #[inline]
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
/// pair of `seed` and `purpose` draws independently of every other, and of every task.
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
    fn a_huge_population_costs_nothing() {
        let sample = Sampler::default().draw(256, usize::MAX / 2, &mut stream(1, 0)).count();
        assert_eq!(sample, 256);
    }
}
