//! A straight-line program over masks, and the loop that runs it.

use std::marker::PhantomData;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use isogrove_data::simd::prefetch;

use super::digits::Test;
use super::mask::{Bits, Mask, Slot};

/// The bits of a group's sums.
pub(super) const SUM_BITS: usize = 32;

/// Four splits add four leaves and a count takes four masks away, so the two keep pace. A fixed
/// pattern leaves no branch to mispredict.
pub(super) const SPLITS_PER_ROUND: usize = 4;

/// Sends the rows that reach a node on to its children.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    pub(super) parent: Slot,
    pub(super) test: Test,
    pub(super) left: Slot,
    pub(super) right: Slot,
}

/// Counts, for each row, how many of seven masks hold it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub(super) masks: [Slot; 7],
    /// The bits of the count, the lowest first.
    pub(super) bits: [Slot; 3],
}

impl Split {
    pub(super) const IDLE: Self = Self {
        parent: Slot::NONE,
        test: Test { high: Slot::NONE, low: Slot::NONE },
        left: Slot::DISCARD,
        right: Slot::DISCARD,
    };
    const OPERANDS: usize = 5;

    /// Until [`Circuit::link`], its test holds its number plus one, so zero is an idle split's.
    #[inline]
    pub(super) fn unlinked(parent: Slot, number: usize, left: Slot, right: Slot) -> Self {
        Self { parent, test: Test { high: Slot::at(number + 1), low: Slot::NONE }, left, right }
    }

    fn operands(&self) -> [Slot; Self::OPERANDS] {
        let Test { high, low } = self.test;
        [self.parent, high, low, self.left, self.right]
    }
}

impl Count {
    pub(super) const IDLE: Self = Self { masks: [Slot::NONE; 7], bits: [Slot::DISCARD; 3] };
    const OPERANDS: usize = 10;

    fn operands(&self) -> [Slot; Self::OPERANDS] {
        std::array::from_fn(|i| if i < 7 { self.masks[i] } else { self.bits[i - 7] })
    }
}

/// Slots, four to a word. The loop is bound by its loads, and shifts come free.
#[derive(Clone, Copy, Debug)]
struct Packed<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Packed<WORDS> {
    const EMPTY: Self = Self([0; WORDS]);

    /// Exclusive or, which fills places that are empty.
    #[inline(always)]
    fn toggle<const N: usize>(&mut self, start: usize, slots: [Slot; N]) {
        for (place, slot) in (start..).zip(slots) {
            self.0[place / 4] ^= u64::from(slot.0) << (place % 4 * 16);
        }
    }

    #[inline(always)]
    fn get<const N: usize>(&self, start: usize) -> [Slot; N] {
        let mut slots = [Slot::NONE; N];
        for (place, slot) in (start..).zip(&mut slots) {
            slot.0 = (self.0[place / 4] >> (place % 4 * 16)) as u16;
        }
        slots
    }
}

/// Where a round's count starts among its operands.
const ROUND_COUNT: usize = SPLITS_PER_ROUND * Split::OPERANDS;

/// Rounds of splits and counts, then counts alone.
#[derive(Clone, Debug)]
pub(super) struct Circuit {
    rounds: Vec<Packed<8>>,
    last_counts: Vec<Packed<3>>,
    /// Where the bits of the sums end up, the lowest first.
    pub(super) sum_bits: [Slot; SUM_BITS],
    /// More than the index of any slot that an instruction touches.
    slots: usize,
}

impl Circuit {
    /// An empty circuit with room for `splits` splits.
    pub(super) fn new(splits: usize) -> Self {
        Self {
            rounds: Vec::with_capacity(splits / SPLITS_PER_ROUND + 1),
            last_counts: Vec::new(),
            sum_bits: [Slot::NONE; _],
            slots: Slot::RESERVED,
        }
    }

    pub(super) fn push_round(&mut self, splits: &[Split; SPLITS_PER_ROUND], count: &Count) {
        let mut round = Packed::EMPTY;
        for (place, split) in splits.iter().enumerate() {
            self.admit([split.parent, split.left, split.right]);
            round.toggle(place * Split::OPERANDS, split.operands());
        }
        round.toggle(ROUND_COUNT, self.admit(count.operands()));
        self.rounds.push(round);
    }

    pub(super) fn push_count(&mut self, count: &Count) {
        let mut packed = Packed::EMPTY;
        packed.toggle(0, self.admit(count.operands()));
        self.last_counts.push(packed);
    }

    /// Gives each split its test, whose tables take `table_slots` slots from zero on. Returns the
    /// slot that they are moved to. No circuit may run before this.
    pub(super) fn link(&mut self, tests: &[Test], table_slots: usize) -> usize {
        let (tables, mut highest) = (self.slots, Slot::NONE);
        for round in &mut self.rounds {
            for split in 0..SPLITS_PER_ROUND {
                let place = split * Split::OPERANDS + 1;
                let [number] = round.get(place);
                if let Some(index) = number.index().checked_sub(1) {
                    let Test { high, low } = tests[index];
                    let [high, low] = [high, low].map(|slot| Slot::at(tables + slot.index()));
                    highest = highest.max(high).max(low);
                    round.toggle(place, [Slot(high.0 ^ number.0), low]);
                }
            }
        }
        self.slots += table_slots;
        self.admit([highest]);
        tables
    }

    /// Makes room for `operands`, and for the slot after each, which a test also reads.
    #[inline(always)]
    fn admit<const N: usize>(&mut self, operands: [Slot; N]) -> [Slot; N] {
        let highest = operands.into_iter().fold(Slot::NONE, Slot::max);
        self.slots = self.slots.max(highest.index() + 2);
        operands
    }

    /// Makes `slots` long enough for this circuit and the tables that it reads.
    pub(super) fn prepare(&self, slots: &mut Vec<Mask>) {
        if slots.len() < self.slots {
            slots.resize(self.slots, Mask::NONE);
            slots[Slot::ALL.index()] = Mask::ALL;
        }
    }

    /// Runs on filled tables, and leaves the bits of the sums in `sum_bits`. It touches no memory
    /// beyond the caches, so it fetches `upcoming` meanwhile.
    #[simd]
    pub(super) fn run<S: Simd>(
        &self,
        simd: S,
        slots: &mut [Mask],
        sum_bits: &mut [Mask; SUM_BITS],
        upcoming: &[f64],
    ) {
        let mut machine =
            Machine { simd, slots: slots[..self.slots].as_mut_ptr(), borrow: PhantomData };
        // A few cache lines each round. More than these would be evicted before they are used.
        let (lines, _) = upcoming.as_chunks::<8>();
        let mut lines = &lines[..lines.len().min(8192)];
        let per_round = lines.len().div_ceil(self.rounds.len().max(1));
        for &round in &self.rounds {
            for split in 0..SPLITS_PER_ROUND {
                machine.split(round.get(split * Split::OPERANDS));
            }
            machine.count(round.get(ROUND_COUNT));
            if let Some(now) = lines.split_off(..per_round) {
                now.iter().for_each(|line| prefetch(line));
            }
        }
        for &count in &self.last_counts {
            machine.count(count.get(0));
        }
        for (bit, slot) in sum_bits.iter_mut().zip(self.sum_bits) {
            *bit = slots[slot.index()];
        }
    }
}

/// Runs the instructions of one circuit, on as many masks as that circuit asked for.
struct Machine<'a, S> {
    simd: S,
    slots: *mut Mask,
    borrow: PhantomData<&'a mut [Mask]>,
}

impl<S: Simd> Machine<'_, S> {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn mask(&mut self, index: usize) -> &mut Mask {
        // SAFETY: `index` is an instruction's slot or the one after it. Every operand of a linked circuit
        // has been through `Circuit::admit`, and `run` borrowed exclusively as many masks as that counted.
        unsafe { &mut *self.slots.add(index) }
    }

    #[inline(always)]
    fn load(&mut self, slot: Slot) -> Bits<S> {
        let simd = self.simd;
        self.mask(slot.index()).load(simd)
    }

    #[inline(always)]
    fn split(&mut self, [parent, high, low, left, right]: [Slot; Split::OPERANDS]) {
        let simd = self.simd;
        let higher = self.mask(high.index() + 1).load(simd);
        let arrived = self.load(parent);
        let turned = arrived & (higher | self.load(high) & self.load(low));
        self.mask(left.index()).store(arrived ^ turned);
        self.mask(right.index()).store(turned);
    }

    #[inline(always)]
    fn count(&mut self, [a, b, c, d, e, f, g, bits @ ..]: [Slot; Count::OPERANDS]) {
        let (first, first_carry) = full_add(self.load(a), self.load(b), self.load(c));
        let (second, second_carry) = full_add(self.load(d), self.load(e), self.load(f));
        let (ones, third_carry) = full_add(first, second, self.load(g));
        let (twos, fours) = full_add(first_carry, second_carry, third_carry);
        for (slot, bits) in bits.into_iter().zip([ones, twos, fours]) {
            self.mask(slot.index()).store(bits);
        }
    }
}

/// The sum and the carry.
#[inline(always)]
fn full_add<S: Simd>(a: Bits<S>, b: Bits<S>, c: Bits<S>) -> (Bits<S>, Bits<S>) {
    let odd = a ^ b;
    (odd ^ c, (a & b) | (odd & c))
}
