//! Ranks a block's values among one feature's thresholds, by a binary search in every lane.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use isogrove_data::simd::MAX_LANES;
use ndarray::ArrayView1;

use super::keys::key;
use super::lookup::{gather, lookup};
use super::mask::{BLOCK_ROWS, Mask};

/// Vectors searched side by side, to fill the wait for each comparison.
const INTERLEAVED: usize = 4;

/// One feature's thresholds.
#[derive(Clone, Debug)]
pub(super) struct Thresholds {
    sorted: Vec<f64>,
    /// A perfect search tree of their keys, with level *k* from index 2^*k*. A search finds its
    /// place in a level by setting bit *k* whenever it goes right at level *k*. The places beyond
    /// the last threshold hold NaN, which sends every key left.
    tree: Vec<f32>,
}

impl Thresholds {
    /// `sorted` is in ascending order, and not empty.
    pub(super) fn new(sorted: Vec<f64>) -> Self {
        let mut this = Self { sorted, tree: Vec::new() };
        let (levels, centre) = (this.levels(), this.centre());
        this.tree = vec![f32::NAN; (1 << levels) + MAX_LANES];
        for (rank, &threshold) in (1u32..).zip(&this.sorted) {
            // From the top, a rank's bits are the turns on the way to its threshold, then a one.
            let place = rank.reverse_bits() >> (u32::BITS as usize - levels);
            this.tree[place as usize] = key(threshold, centre);
        }
        this
    }

    pub(super) fn centre(&self) -> f64 {
        self.sorted[self.sorted.len() / 2]
    }

    /// The number of bits in a rank.
    fn levels(&self) -> usize {
        self.sorted.len().ilog2() as usize + 1
    }

    /// For each of `values`, counts the thresholds below it. Returns the bits of those counts, the
    /// highest first.
    #[simd]
    pub(super) fn rank<'a, S: Simd>(
        &self,
        simd: S,
        keys: &[f32; BLOCK_ROWS],
        values: ArrayView1<f64>,
        bits: &'a mut [Mask],
    ) -> &'a [Mask] {
        let bits = &mut bits[..self.levels()];
        let tree = &self.tree[..];
        let group_rows = INTERLEAVED * S::f32s::LEN;
        for (group, keys) in keys.chunks_exact(group_rows).enumerate() {
            let mut search = Search::new(simd, keys);
            'levels: {
                // Unrolled, so that each level gets its own look-up and the state stays in registers.
                macro_rules! unroll {
                    ($($level:literal)*) => {$(
                        let Some(bit) = bits.get_mut($level) else { break 'levels };
                        let table = &tree[1 << $level..];
                        let turns = search.step($level, #[inline(always)] |place| lookup(simd, table, 1 << $level, place));
                        bit.set_group(group, S::f32s::LEN, turns);
                    )*};
                }
                unroll!(0 1 2 3 4 5 6 7 8 9);
                for (level, bit) in bits.iter_mut().enumerate().skip(10) {
                    let table = &tree[1 << level..2 << level];
                    let turns = search.step(
                        level,
                        #[inline(always)]
                        |place| gather(simd, table, place),
                    );
                    bit.set_group(group, S::f32s::LEN, turns);
                }
            }
            let ties = search.ties();
            if ties != 0 {
                self.settle(ties, group * group_rows, values, bits);
            }
        }
        bits
    }

    /// Ranks again, on the values themselves, the rows whose key equals a threshold's.
    #[cold]
    fn settle(&self, mut ties: u64, first_row: usize, values: ArrayView1<f64>, bits: &mut [Mask]) {
        while ties != 0 {
            let row = first_row + ties.trailing_zeros() as usize;
            let Some(&value) = values.get(row) else {
                return;
            };
            let rank = self.sorted.partition_point(|&threshold| threshold < value);
            for (power, bit) in bits.iter_mut().rev().enumerate() {
                bit.set(row, rank >> power & 1 == 1);
            }
            ties &= ties - 1;
        }
    }
}

/// The searches of a few vectors of keys, part of the way down the tree.
struct Search<S: Simd> {
    keys: [S::f32s; INTERLEAVED],
    places: [S::u32s; INTERLEAVED],
    /// The last pivot at which each search went right. A key that equals any pivot equals this one.
    passed: [S::f32s; INTERLEAVED],
}

impl<S: Simd> Search<S> {
    #[inline(always)]
    fn new(simd: S, keys: &[f32]) -> Self {
        let nowhere = [S::f32s::splat(simd, f32::NAN); INTERLEAVED];
        let mut search =
            Self { keys: nowhere, places: [S::u32s::splat(simd, 0); INTERLEAVED], passed: nowhere };
        for (vector, keys) in search.keys.iter_mut().zip(keys.chunks_exact(S::f32s::LEN)) {
            *vector = S::f32s::from_slice(simd, keys);
        }
        search
    }

    /// Goes down one level, and returns the lanes of each vector that went right.
    #[inline(always)]
    fn step(&mut self, level: usize, pivot_at: impl Fn(S::u32s) -> S::f32s) -> [u64; INTERLEAVED] {
        let mut turns = [0; INTERLEAVED];
        // Spelled out, because the compiler leaves a loop over large look-ups rolled, in memory.
        macro_rules! each {
            ($($i:literal)*) => {$(
                let pivot = pivot_at(self.places[$i]);
                let right = self.keys[$i].simd_ge(pivot);
                self.places[$i] = right.select(self.places[$i] | 1 << level, self.places[$i]);
                self.passed[$i] = right.select(pivot, self.passed[$i]);
                turns[$i] = right.to_bitmask();
            )*};
        }
        each!(0 1 2 3);
        turns
    }

    /// One bit for each key that met its equal.
    #[inline(always)]
    fn ties(&self) -> u64 {
        let mut ties = 0;
        for (i, (key, &passed)) in self.keys.iter().zip(&self.passed).enumerate() {
            ties |= key.simd_eq(passed).to_bitmask() << (i * S::f32s::LEN);
        }
        ties
    }
}
