//! Writes a [`Circuit`]: gives each mask a slot, and adds up the leaves.
//!
//! A row's sum is a weighted sum of leaf masks. Masks of equal weight, from whichever trees, are
//! counted first, seven at a time, so that the twenty bits of a weight are paid for only a few
//! times and not at every leaf.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Count, SPLITS_PER_ROUND, SUM_BITS, Split};
use super::mask::Slot;

/// Full buckets are held back by this many, so that their masks are written before they are read.
const BUCKETS_HELD_BACK: usize = 4;

/// Masks of one weight that are yet to be counted.
#[derive(Clone, Copy)]
struct Bucket {
    masks: [Slot; 7],
    len: u16,
}

impl Bucket {
    const EMPTY: Self = Self { masks: [Slot::NONE; 7], len: 0 };

    fn masks(&self) -> &[Slot] {
        &self.masks[..self.len.into()]
    }
}

/// Hands out slots, and takes each back after its last read.
struct Slots {
    /// For each slot, the reads that are still to come.
    readers: Vec<u32>,
    /// The last freed is reused first, while it is still in the cache.
    free: Vec<Slot>,
}

impl Slots {
    /// The first `reserved` slots are never handed out.
    fn new(reserved: usize) -> Self {
        Self { readers: vec![u32::MAX / 2; reserved], free: Vec::new() }
    }

    fn allocate(&mut self) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.readers.push(0);
            Slot::at(self.readers.len() - 1)
        });
        self.share(slot);
        slot
    }

    fn share(&mut self, slot: Slot) {
        self.readers[slot.index()] += 1;
    }

    fn release(&mut self, slot: Slot) {
        self.readers[slot.index()] -= 1;
        if self.readers[slot.index()] == 0 {
            self.free.push(slot);
        }
    }
}

pub(super) struct Assembler {
    circuit: Circuit,
    slots: Slots,
    round: [Split; SPLITS_PER_ROUND],
    round_len: usize,
    /// By weight.
    buckets: FxHashMap<u64, Bucket>,
    full: VecDeque<(u64, Bucket)>,
}

impl Assembler {
    /// For a group with `splits` splits.
    pub(super) fn new(splits: usize) -> Self {
        Self {
            circuit: Circuit::new(splits),
            slots: Slots::new(Slot::RESERVED),
            round: [Split::IDLE; _],
            round_len: 0,
            buckets: FxHashMap::with_capacity_and_hasher(splits.min(800), Default::default()),
            full: VecDeque::new(),
        }
    }

    /// Divides the rows of `parent` by split `number`, and returns those that go left and right.
    #[inline]
    pub(super) fn split(&mut self, parent: Slot, number: usize) -> (Slot, Slot) {
        self.slots.release(parent);
        let (left, right) = (self.slots.allocate(), self.slots.allocate());
        self.round[self.round_len] = Split::unlinked(parent, number, left, right);
        self.round_len += 1;
        if self.round_len == SPLITS_PER_ROUND {
            self.end_round();
        }
        (left, right)
    }

    fn end_round(&mut self) {
        let count = self.count_full_bucket(BUCKETS_HELD_BACK).unwrap_or(Count::IDLE);
        self.round[self.round_len..].fill(Split::IDLE);
        self.circuit.push_round(&self.round, &count);
        self.round_len = 0;
    }

    /// Adds `weight` to the sums of the rows in `mask`.
    #[inline]
    pub(super) fn add(&mut self, mask: Slot, weight: u64) {
        // No sum is that large, so such a mask is empty.
        if weight >> SUM_BITS != 0 {
            return self.slots.release(mask);
        }
        let bucket = self.buckets.entry(weight).or_insert(Bucket::EMPTY);
        bucket.masks[usize::from(bucket.len)] = mask;
        bucket.len += 1;
        if usize::from(bucket.len) == bucket.masks.len() {
            self.full.push_back((weight, std::mem::replace(bucket, Bucket::EMPTY)));
        }
    }

    fn count(&mut self, weight: u64, bucket: Bucket) -> Count {
        bucket.masks().iter().for_each(|&mask| self.slots.release(mask));
        let mut bits = Count::IDLE.bits;
        let used = &mut bits[..=bucket.len.ilog2() as usize];
        used.fill_with(|| self.slots.allocate());
        for (power, &bit) in used.iter().enumerate() {
            self.add(bit, weight << power);
        }
        let masks = bucket.masks;
        Count { masks, bits }
    }

    fn count_full_bucket(&mut self, held_back: usize) -> Option<Count> {
        if self.full.len() <= held_back {
            return None;
        }
        let (weight, bucket) = self.full.pop_front()?;
        Some(self.count(weight, bucket))
    }

    fn count_full_buckets(&mut self, held_back: usize) {
        while let Some(count) = self.count_full_bucket(held_back) {
            self.circuit.push_count(&count);
        }
    }

    /// Counts the bucket of `weight` until it has at most `most` masks, and takes it away.
    fn take_bucket(&mut self, weight: u64, most: u16) -> Bucket {
        loop {
            self.count_full_buckets(0);
            let bucket = self.buckets.remove(&weight).unwrap_or(Bucket::EMPTY);
            if bucket.len <= most {
                return bucket;
            }
            let count = self.count(weight, bucket);
            self.circuit.push_count(&count);
        }
    }

    /// Cuts each weight into pieces of at most `width` bits, and adds its masks once for each. Many
    /// weights have pieces in common, whose masks are then counted together.
    fn spread(&mut self, width: u32) {
        self.count_full_buckets(0);
        let mut weights: Vec<_> = self.buckets.keys().copied().collect();
        // Lightest first, because a count feeds heavier buckets. Counting two masks gives two again.
        weights.sort_unstable();
        let mut buckets: Vec<_> = weights.iter().map(|&w| (w, self.take_bucket(w, 2))).collect();
        buckets.extend(self.buckets.drain());
        for (weight, bucket) in buckets {
            for &mask in bucket.masks() {
                let mut bits = weight;
                while bits != 0 {
                    self.slots.share(mask);
                    let piece = bits & (((1 << width) - 1) << bits.trailing_zeros());
                    self.add(mask, piece);
                    bits -= piece;
                }
                self.slots.release(mask);
            }
            self.count_full_buckets(BUCKETS_HELD_BACK);
        }
    }

    pub(super) fn finish(mut self) -> Circuit {
        self.end_round();
        self.spread(4);
        self.spread(1);
        self.circuit.sum_bits = std::array::from_fn(|bit| self.take_bucket(1 << bit, 1).masks[0]);
        self.circuit
    }
}
