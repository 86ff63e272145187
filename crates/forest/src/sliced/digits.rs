//! The masks of "rank ≥ *r*" for every *r*, kept as two short tables.
//!
//! A mask for each threshold would not fit the first-level cache. But cut a rank into a high digit
//! and a low one, and it is at least (*h*, *l*) when its high digit is at least *h* + 1, or is at
//! least *h* with a low digit of at least *l*. So 1,000 thresholds need 65 masks.

use fearless_simd::Simd;

use super::mask::{Mask, Slot};

/// Where one feature's two tables are kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digits {
    start: usize,
    low_bits: usize,
    /// The largest high digit of any rank.
    top_digit: usize,
}

/// The rows that go right at a split: `high + 1 | (high & low)`, with the slot after `high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    pub(super) high: Slot,
    pub(super) low: Slot,
}

impl Digits {
    /// Tables for ranks among `thresholds` thresholds, in the slots from `start` on.
    pub(super) fn new(start: usize, thresholds: usize) -> Self {
        let low_bits = thresholds.ilog2().div_ceil(2) as usize;
        Self { start, low_bits, top_digit: thresholds >> low_bits }
    }

    pub(super) fn move_up(&mut self, slots: usize) {
        self.start += slots;
    }

    fn high_start(&self) -> usize {
        self.start + (1 << self.low_bits)
    }

    /// The first slot after the tables.
    pub(super) fn end(&self) -> usize {
        self.high_start() + self.top_digit + 2
    }

    pub(super) fn at_least(&self, rank: usize) -> Test {
        Test {
            high: Slot::at(self.high_start() + (rank >> self.low_bits)),
            low: Slot::at(self.start + rank % (1 << self.low_bits)),
        }
    }

    /// Fills the tables from the bits of a block's ranks, the highest first.
    #[inline(always)]
    pub(super) fn fill<S: Simd>(&self, simd: S, rank_bits: &[Mask], slots: &mut [Mask]) {
        let (high_bits, low_bits) = rank_bits.split_at(rank_bits.len() - self.low_bits);
        let (low, high) = slots[self.start..self.end()].split_at_mut(1 << self.low_bits);
        fill_at_least(simd, low_bits, low);
        high[self.top_digit + 1] = Mask::NONE;
        fill_at_least(simd, high_bits, &mut high[..=self.top_digit]);
    }
}

/// Sets `table[n]` to the rows whose digit is at least *n*, doubling the table for each bit.
#[inline(always)]
fn fill_at_least<S: Simd>(simd: S, bits: &[Mask], table: &mut [Mask]) {
    table[0] = Mask::ALL;
    for (power, bit) in bits.iter().rev().enumerate() {
        let bit = bit.load(simd);
        let (without, with) = table.split_at_mut(1 << power);
        for (n, entry) in without.iter_mut().enumerate() {
            let lower_bits_suffice = entry.load(simd);
            entry.store(bit | lower_bits_suffice);
            if let Some(entry) = with.get_mut(n) {
                entry.store(bit & lower_bits_suffice);
            }
        }
    }
}
